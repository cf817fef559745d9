"""Imported metrics against the rows that MetricFlow's own cases expect."""

import tempfile
from collections import Counter
from contextlib import closing
from pathlib import Path

from app.cli.knowledge.importing import imported
from benchmarks import rig
from benchmarks.rig.datasets import LIMITS, read_lines
from chains.database import Database
from chains.errors import InputError
from chains.knowledge.file.format import load_knowledge
from chains.metrics import create_measurer
from tests.support.database_servers import run_sql

SAME = 0.9


def comparable(names, rows):
    def cell(value, is_metric):
        return f"{float(value):.9g}" if is_metric and value is not None else value

    return Counter(
        frozenset((name, cell(v, names[name])) for name, v in zip(names, row, strict=True))
        for row in rows
    )


def outcome(measurer, case):
    request = case["request"]
    try:
        result = measurer.invoke(request)
    except InputError as error:
        print(f"Refused {request['metrics']}: {str(error)[:70]}")
        return "refused"
    ours = [each["name"] for each in result["columns"]]
    theirs = ["period" if each.startswith("metric_time") else each for each in case["columns"]]
    got, expected = (
        comparable({name: name in request["metrics"] for name in names}, rows)
        for names, rows in ((ours, result["rows"]), (theirs, case["rows"]))
    )
    if got != expected:
        print(f"Differs {request}: {list(got - expected)[:2]} for {list(expected - got)[:2]}")
    return "same" if got == expected else "differs"


def metricflow():
    """Imports its test model, and runs each of its cases on DuckDB."""
    folder = rig.data("metricflow")
    with tempfile.TemporaryDirectory() as scratch:
        url, file = f"duckdb:///{scratch}/cases.duckdb", Path(scratch, "knowledge.toml")
        run_sql(url, (folder / "tables.sql").read_text("utf-8"))
        with closing(Database(url, limits=LIMITS)) as database:
            source = folder / "semantic_manifest.json"
            drafted, report = imported(source, file, database.view(), dry_run=False)
            drafted.save()
            print(f"{report[-1]} Left out: {len(report) - 1}.")
            measurer = create_measurer(database, knowledge={"default": load_knowledge(file)})
            counts = Counter(outcome(measurer, c) for c in read_lines(folder / "cases.jsonl"))
    print(dict(counts))
    rig.check(f"{SAME:.0%} give the same rows", counts["same"] >= SAME * counts.total())
    rig.check("none differs", not counts["differs"])


if __name__ == "__main__":
    rig.run(metricflow)
