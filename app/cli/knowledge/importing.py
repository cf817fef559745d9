"""`askserve learn --from`: add another tool's definitions to a knowledge file."""

from pathlib import Path

from chains.database.view import View
from chains.knowledge.file.format import Knowledge
from chains.knowledge.imports.dbt import import_dbt
from chains.knowledge.imports.dbt_dimensions import Fields
from chains.knowledge.imports.dbt_manifest import read_manifest
from chains.knowledge.known_schema import KnownSchema
from chains.knowledge.learning.drafted_file import DraftedFile
from chains.knowledge.learning.drafts import Draft
from chains.knowledge.learning.toml_text import Keys
from chains.notices import Notice
from chains.runtime.blocking import wait_for


def imported(
    source: Path, file: Path, view: View, *, dry_run: bool
) -> tuple[DraftedFile, list[str]]:
    """The file with what it lacks, and what to tell of it."""
    manifest = read_manifest(source)
    schema = KnownSchema(view.dialect, wait_for(view.catalog()).tables, Knowledge())
    found, drafted = import_dbt(manifest, schema), DraftedFile(file, schema)
    report: list[str] = [
        Notice("metrics.left_out", "Left out {name}: {reason}.", name=name, reason=reason)
        for name, reason in found.left_out.items()
    ]
    entries, differing, counts = dict[Keys, Fields](), list[str](), dict[str, int]()
    for kind, offered in (("metrics", found.metrics), ("dimensions", found.dimensions)):
        held = getattr(drafted.knowledge, kind)
        entries |= {(kind, name): each for name, each in offered.items() if name not in held}
        differing += (n for n in offered if n in held and held[n] != type(held[n])(**offered[n]))
        counts[kind] = len(offered.keys() - held.keys())
    drafted.add(
        (Draft("join", f"an entity in {source.name}", fields=e) for e in found.joins), entries
    )
    if differing:
        report.append(
            Notice(
                "metrics.kept",
                "{file} defines these otherwise, and keeps its own: {names}.",
                file=file,
                names=differing,
            )
        )
    metrics, dimensions, joins = counts["metrics"], counts["dimensions"], len(drafted.added)
    report.append(
        Notice(
            "metrics.would_import",
            "Would add to {file}: metrics {metrics}, dimensions {dimensions}, joins {joins}.",
            file=file,
            metrics=metrics,
            dimensions=dimensions,
            joins=joins,
        )
        if dry_run
        else Notice(
            "metrics.imported",
            "Added to {file}: metrics {metrics}, dimensions {dimensions}, joins {joins}.",
            file=file,
            metrics=metrics,
            dimensions=dimensions,
            joins=joins,
        )
    )
    return drafted, report
