"""Measures the row cap, the catalog of 1,000 tables, huge values and fair turns, on each engine.

    python -m benchmarks.database_bounds [--engine NAME] [--only caps|service]

caps: a query on 2 million rows with no LIMIT is timed against the same query with LIMIT 1000, turn
about. Memory is the rise in the peak of a fresh process. Exits with 1 past 3 times, 30 MB or 1 s.

service: see database_stress.py. Exits with 1 past 150 MB, a stall of 100 ms or a wait of 1 s.
"""

import argparse
import asyncio
import multiprocessing
import re
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path

from benchmarks import database_stress
from benchmarks.load_rig import forget_own_settings
from chains.database import Database
from tests.support.database_servers import MariaDB, PostgreSQL, run_sql

SERVERS = {"mysql": MariaDB, "postgresql": PostgreSQL}
ENGINES = [*SERVERS, "sqlite", "duckdb"]
ROWS, TABLES, ROUNDS = 2_000_000, 1000, 21
QUERIES = {
    "scan": "SELECT * FROM big",
    "own LIMIT": "SELECT * FROM big LIMIT 1999999",
    "by key": "SELECT * FROM big ORDER BY id DESC",
    "by index": "SELECT * FROM big ORDER BY shuffled",
    "join": "SELECT b.id, b.label, d.n FROM big b JOIN digits d ON d.n = b.id % 10",
}


def fill(url: str) -> None:
    number = " + ".join(f"d{place}.n * {10**place}" for place in range(7))
    run_sql(
        url,
        "CREATE TABLE digits (n INT PRIMARY KEY)",
        "INSERT INTO digits VALUES " + ", ".join(f"({n})" for n in range(10)),
        "CREATE TABLE big (id INT PRIMARY KEY, shuffled INT, label TEXT, price DECIMAL(9,2))",
        f"INSERT INTO big SELECT id, id * 997 % {ROWS}, '{'x' * 50}', id % 1000 FROM"
        f" (SELECT {number} AS id FROM {', '.join(f'digits d{place}' for place in range(7))}"
        f" WHERE d6.n < {ROWS // 10**6}) numbers ORDER BY id",
        "CREATE INDEX by_shuffled ON big (shuffled)",
        "ANALYZE TABLE big" if url.startswith("mysql") else "ANALYZE",
    )


def peak_megabytes() -> float:
    # Unlike ru_maxrss, this does not start from the parent's peak.
    return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


async def timed(database: Database, sql: str, truncated: bool) -> float:
    started = time.perf_counter()
    result = await database.query(sql)
    assert (len(result.rows), result.truncated) == (1000, truncated), sql
    return time.perf_counter() - started


async def compare(url: str, sql: str) -> tuple[float, float, float]:
    """Median seconds with LIMIT and without, and the extra megabytes."""
    limited = f"{sql.partition(' LIMIT')[0]} LIMIT 1000"
    with closing(Database(url)) as database:
        await timed(database, limited, truncated=False)
        before = peak_megabytes()
        pairs = []
        for _ in range(ROUNDS):
            # The second run counts, so that a connection lost by a cut is not charged to LIMIT.
            await timed(database, limited, truncated=False)
            baseline = await timed(database, limited, truncated=False)
            started = time.perf_counter()
            await timed(database, sql, truncated=True)
            await database.query("SELECT 1")
            pairs.append((baseline, time.perf_counter() - started))
            if sum(seconds for _, seconds in pairs) > 10:
                break
    with_limit, without = map(statistics.median, zip(*pairs, strict=True))
    return with_limit, without, peak_megabytes() - before


def compare_afresh(url: str, sql: str) -> tuple[float, float, float]:
    return asyncio.run(compare(url, sql))


def make_tables(url: str) -> None:
    statements = ["PRAGMA synchronous = OFF"] if url.startswith("sqlite") else []
    for number in range(TABLES):
        note = {"m": " COMMENT 'a note'", "s": " /* a note */"}.get(url[0], "")
        columns = ", ".join(f"c{index} VARCHAR(20){note}" for index in range(8))
        statements.append(
            f"CREATE TABLE t{number} (id INT PRIMARY KEY, parent INT, {columns},"
            f" FOREIGN KEY (parent) REFERENCES t{number // 2} (id))"
        )
        if url.startswith(("postgresql", "duckdb")):
            statements += [f"COMMENT ON COLUMN t{number}.c{n} IS 'a note'" for n in range(8)]
    run_sql(url, *statements)


async def read_catalog(url: str) -> tuple[float, float]:
    """Seconds for a new Database's first catalog, connecting included, and for its second."""
    with closing(Database(url)) as database:
        started = time.perf_counter()
        catalog = await database.catalog()
        middle = time.perf_counter()
        assert await database.catalog() is catalog
        ended = time.perf_counter()
    assert len(catalog.tables) == TABLES
    assert all(table.foreign_keys and table.columns[-1].comment for table in catalog.tables)
    return middle - started, ended - middle


def measure(name: str, big: str, wide: str) -> bool:
    passed = True
    fill(big)
    for shape, sql in QUERIES.items():
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
            with_limit, without, extra = fresh.submit(compare_afresh, big, sql).result()
        passed &= without <= 3 * with_limit and extra < 30
        print(
            f"{name:10} {shape:9} {without * 1000:7.1f} ms, with LIMIT {with_limit * 1000:6.1f} ms:"
            f" {without / with_limit:5.1f} times, {extra:4.1f} MB more",
            flush=True,
        )
    make_tables(wide)
    runs = [asyncio.run(read_catalog(wide)) for _ in range(5)]
    first, cached = map(statistics.median, zip(*runs, strict=True))
    print(f"{name:10} catalog of {TABLES:,} tables {first:.2f} s, cached {cached * 1000:.2f} ms")
    return passed and first < 1


@contextmanager
def creator(engine: str) -> Iterator[Callable[[], str]]:
    """Gives a function that makes an empty database."""
    if engine not in SERVERS:
        with tempfile.TemporaryDirectory() as scratch:
            yield lambda: f"{engine}:///{tempfile.mkdtemp(dir=scratch)}/bounds.db"
    else:
        with SERVERS[engine]() as server:
            yield server.create_database


def main() -> None:
    forget_own_settings()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--engine", action="append", choices=ENGINES)
    parser.add_argument("--only", choices=["caps", "service"])
    options = parser.parse_args()
    passed = []
    for engine in options.engine or ENGINES:
        with creator(engine) as create:
            if options.only != "service":
                passed.append(measure(engine, create(), create()))
            if options.only != "caps":
                passed.append(database_stress.measure(engine, create(), create()))
    sys.exit(0 if all(passed) else 1)


if __name__ == "__main__":
    main()
