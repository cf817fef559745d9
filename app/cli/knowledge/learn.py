"""`askserve learn`: draft a knowledge file from the database and from past queries."""

import asyncio
import difflib
import json
import os
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from app.cli.common import (
    ConfigOption,
    DatabaseOption,
    ReadingOption,
    allow_only_one,
    note,
    open_services,
    printable,
    progress_bars,
)
from chains.errors import InputError, UnavailableError
from chains.notices import Notice

if TYPE_CHECKING:
    from rich.progress import TaskID

    from chains.knowledge.learning.learner import LearningResult, Progress


def learn(
    queries: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="FILE",
            help="Past queries: SQL, JSON Lines, CSV or a MySQL log, up to 64 MiB. Repeatable.",
        ),
    ] = None,
    source: Annotated[
        Path | None,
        typer.Option(
            "--from", metavar="FILE", help="Import dbt's semantic_manifest.json, and read no rows."
        ),
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="The file to add to.",
            show_default="the database's knowledge file, or NAME.knowledge.toml",
        ),
    ] = None,
    with_model: Annotated[
        bool, typer.Option("--with-model", help="Let the model write questions and table notes.")
    ] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Print what would be added, and write nothing.")
    ] = False,
    seconds: Annotated[int, typer.Option(min=1, help="How long rows may be read for.")] = 300,
    database: DatabaseOption = None,
    reading: ReadingOption = None,
    config: ConfigOption = None,
) -> None:
    """Draft a knowledge file from the data, the views and past queries. It only ever adds."""
    from app.chain_options import choose_databases, is_configured
    from app.cli.knowledge.importing import imported
    from chains.database.files import own_name
    from chains.knowledge.learning import learner

    allow_only_one(
        {"--from": source, "--with-model" if with_model else "--queries": with_model or queries}
    )
    with open_services(config, database, reading) as services:
        view = services.databases.get().view()
        entry = choose_databases(services.settings)[view.name]
        is_named = is_configured(view.name, services.settings)
        in_url = Path(own_name(entry.url.get_secret_value()) or view.name).stem
        name = in_url if view.name == "default" and not is_named else view.name
        file = output or entry.knowledge or Path(re.sub(r"[^\w-]", "_", name) + ".knowledge.toml")
        if not dry_run:
            _check_writable(file)
        model_fault: object = None
        if source:
            drafted, report = imported(source, file, view, dry_run=dry_run)
        else:
            options = learner.LearningOptions(
                query_files=queries or (),
                seconds=seconds,
                share_values=services.sql_options.share_values,
                database_names=[name, in_url],
            )
            model = services.model if with_model else None
            note(f"Learning from {name}. Rows are read for up to {seconds} s.")
            with _progress() as progress:
                lesson = asyncio.run(learner.learn(view, file, options, model, progress))
            drafted, model_fault = lesson.file, lesson.model_fault
            report = list(_report(lesson, file, dry_run=dry_run, with_model=with_model))

    if dry_run:
        before, after = drafted.before.splitlines(), drafted.after.splitlines()
        for line in difflib.unified_diff(before, after, str(file), str(file), n=2, lineterm=""):
            print(printable(line))
    elif drafted.after != drafted.before:
        drafted.save()
    for line in report:
        note(line)
    is_in_use = entry.knowledge and entry.knowledge.resolve() == file.resolve()
    if not dry_run and not is_in_use and file.exists():
        path = file.resolve()
        note(
            f"To use it, add this under [databases.{view.name}] in {config or 'askserve.toml'}:\n"
            f"  knowledge = {json.dumps(str(path), ensure_ascii=False)}"
            if is_named
            else f"To use it, set:\n  ASKSERVE_KNOWLEDGE={path}"
        )
    if model_fault:
        raise UnavailableError.of(
            "terminal.model_unfinished",
            "The model's part is unfinished: {problem}",
            problem=model_fault,
        )


def _check_writable(file: Path) -> None:
    folder = file.resolve().parent
    if not folder.is_dir():
        raise InputError.of(
            "terminal.no_folder",
            "Cannot write {file}: there is no folder {folder}.",
            file=file,
            folder=folder,
        )
    if not os.access(folder, os.W_OK) or (file.exists() and not os.access(file, os.W_OK)):
        raise InputError.of(
            "terminal.no_permission",
            "Cannot write {file}: permission denied. Set --output.",
            file=file,
        )


@contextmanager
def _progress() -> Iterator["Progress"]:
    with progress_bars() as bars:
        tasks: dict[str, TaskID] = {}

        def advance(step: str, done: int, total: int) -> None:
            if step not in tasks:
                tasks[step] = bars.add_task(step, total=total)
            bars.update(tasks[step], completed=done)

        yield advance


def _report(
    lesson: "LearningResult", file: Path, *, dry_run: bool, with_model: bool
) -> Iterator[str]:
    from chains.knowledge.learning.drafts import counted

    def reasons(counts: Counter[str]) -> list[str]:
        return [
            Notice("terminal.times_for_reason", "{count:,} {reason}", count=count, reason=reason)
            for reason, count in counts.most_common()
        ]

    def kinds(is_doubtful: bool) -> str:
        found = Counter(d.kind for d in lesson.file.added if d.is_doubtful == is_doubtful)
        return ", ".join(counted(count, kind) for kind, count in found.items())

    yield (
        f"Read {lesson.profiled:,} of {counted(lesson.tables, 'table')}, "
        f"{counted(lesson.views, 'view definition')} and "
        f"{counted(lesson.queries, 'past query', 'past queries')}."
    )
    if lesson.ran_out_of_time:
        yield Notice(
            "terminal.time_ran_out",
            "The time ran out. Run it again with more --seconds for the rest.",
        )
    if lesson.skipped:
        yield Notice(
            "terminal.statements_skipped",
            "Statements skipped: {reasons:; }.",
            reasons=reasons(lesson.skipped),
        )
    if lesson.examples_left_out:
        yield Notice(
            "terminal.examples_left_out",
            "Examples left out: {reasons:; }.",
            reasons=reasons(lesson.examples_left_out),
        )
    if lesson.without_question and not with_model:
        yield Notice(
            "terminal.without_question",
            "Queries with no question, and so no example: {count:,}. "
            "Write a comment above each, or use --with-model.",
            count=lesson.without_question,
        )
    if sure := kinds(False):
        yield f"{'Would add' if dry_run else 'Added'} to {file}: {sure}."
    if filters := [d for d in lesson.file.added if d.kind == "filter" and not d.is_doubtful]:
        yield Notice(
            "terminal.check_filters",
            "A standing filter changes every answer about its table, so check these:",
        )
        yield from (f"  {draft.table}: {draft.text} ({draft.evidence})" for draft in filters)
    if doubtful := kinds(True):
        yield f"Suggested in {file}, commented out: {doubtful}."
    if not lesson.file.added:
        yield f"Nothing to add to {file}."
