"""Imported metrics against MetricFlow's own cases, and compiled SQL against SQL by hand."""

import statistics
import tempfile
import time
from collections import Counter
from contextlib import closing
from pathlib import Path

from app.cli.knowledge.importing import imported
from benchmarks import rig
from benchmarks.rig.datasets import LIMITS, read_lines
from benchmarks.rig.servers import ENGINE_FLAG, engines, numbers
from chains.database import Database, QueryLimits
from chains.errors import InputError
from chains.knowledge.file.format import Knowledge, load_knowledge
from chains.metrics import create_measurer
from chains.runtime.blocking import wait_for
from tests.support.database_servers import run_sql

SAME, SLOWEST, ROUNDS = 0.9, 1.2, 5
KNOWLEDGE = Knowledge(
    dimensions={"region": {"table": "customers", "sql": "region"}},
    metrics={
        "gross": {"table": "orders", "sql": "SUM(total)", "filter": "state > 0", "time": "placed"},
        "refunded": {"table": "refunds", "sql": "SUM(amount)", "time": "orders.placed"},
        "net": {"formula": "gross - refunded"},
    },
)
_JOINED = "JOIN customers c ON c.id = o.customer_id "
_JOINED += "WHERE placed >= '2025-01-01' AND placed < '2026-01-01'"
_GROSS = f"SELECT region, SUM(total) AS n FROM orders o {_JOINED} AND state > 0 GROUP BY region"
BY_HAND = {
    "gross": f"{_GROSS} ORDER BY region",
    "net": f"SELECT g.region, g.n - COALESCE(r.n, 0) FROM ({_GROSS}) g LEFT JOIN (SELECT region, "
    f"SUM(amount) AS n FROM refunds JOIN orders o ON o.id = order_id {_JOINED} GROUP BY region) r "
    "ON r.region = g.region ORDER BY g.region",
}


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


def fill(url, rows):
    days = " ".join(f"WHEN {n} THEN '{2024 + n // 12}-{n % 12 + 1:02}-15'" for n in range(24))
    day = f"CASE id % 24 {days} END"
    run_sql(
        url,
        "CREATE TABLE digits (n INT PRIMARY KEY)",
        "INSERT INTO digits VALUES " + ", ".join(f"({n})" for n in range(10)),
        "CREATE TABLE customers (id INT PRIMARY KEY, region INT)",
        "CREATE TABLE orders (id INT PRIMARY KEY, customer_id INT, total INT, state INT,"
        " placed DATE)",
        "CREATE TABLE refunds (order_id INT, amount INT)",
        f"INSERT INTO customers SELECT id, id % 7 FROM {numbers(1000)}",
        "INSERT INTO orders SELECT id, id % 1000, id % 97, id % 5, "
        f"{day if url.startswith('sqlite') else f'CAST({day} AS DATE)'} FROM {numbers(rows)}",
        f"INSERT INTO refunds SELECT id * 19, 3 FROM {numbers(rows // 20)}",
        "ANALYZE TABLE customers, orders, refunds" if url.startswith("mysql") else "ANALYZE",
    )


def speed():
    """A year by region on 2 million orders, in alternating rounds."""
    joins = [("orders.customer_id", "customers.id"), ("refunds.order_id", "orders.id")]
    known = Knowledge(**dict(KNOWLEDGE) | {"joins": [{"from": a, "to": b} for a, b in joins]})
    for engine, create in engines():
        fill(url := create(), rig.scaled(2_000_000, least=2_000))
        with closing(Database(url, limits=QueryLimits(timeout=120))) as database:
            measurer = create_measurer(database, knowledge={"default": known})
            for metric, by_hand in BY_HAND.items():
                result = measurer.invoke({"metrics": [metric], "by": ["region"], "period": "2025"})
                seconds = {result["sql"]: [], by_hand: []}
                for sql in [*seconds] * ROUNDS:
                    started = time.perf_counter()
                    assert wait_for(database.query(sql)).rows == result["rows"]
                    seconds[sql].append(time.perf_counter() - started)
                compiled, written = map(statistics.median, seconds.values())
                said = f"{engine}, {metric}: {compiled / written:.2f} times {written * 1000:.0f} ms"
                rig.check(said, compiled <= SLOWEST * written)


if __name__ == "__main__":
    rig.run(metricflow, speed, engine=ENGINE_FLAG)
