"""Row filters: whether real queries keep their meaning, and what the filter costs.

    python -m benchmarks.row_filters [--spider FOLDER]

With a folder, each Spider gold query runs with a filter on every table, and on a real copy with the
other rows deleted. With none, an indexed lookup on 2 million rows runs beside the same query
filtered by hand, on each engine, and 1,000 callers with different values ask a question each.
Exits with 1 if it misses a target.
"""

import argparse
import asyncio
import gc
import json
import shutil
import sqlite3
import statistics
import sys
import tempfile
import time
import tracemalloc
from contextlib import AbstractContextManager, closing
from pathlib import Path

from chains.caller import Caller, RoleScope, acting_as
from chains.database import Database, QueryLimits, QueryResult
from chains.errors import QueryError
from chains.knowledge.retrieval.index_cache import IndexCache
from chains.sql import SqlAgentOptions
from tests.support.database_servers import MariaDB, PostgreSQL, run_sql

LIMITS = QueryLimits(max_rows=100_000, timeout=120)
DIGITS = " UNION ALL ".join(f"SELECT {n} AS n" for n in range(10))

# Each as a role asks it, and as it would be filtered by hand.
LOOKUPS = {
    "own": (
        "SELECT id, amount FROM orders WHERE customer_id = {}",
        "SELECT id, amount FROM orders WHERE customer_id = {} AND region = 'east'",
    ),
    "inherited": (
        "SELECT id FROM items WHERE product = {}",
        "SELECT i.id FROM items i JOIN orders o ON o.id = i.order_id "
        "WHERE product = {} AND region = 'east'",
    ),
}


def member(filters: dict[str, str], **attributes: str | int) -> AbstractContextManager[None]:
    scope = RoleScope(row_filters=tuple(filters.items()))
    return acting_as(Caller(scopes={"default": scope}, attributes=attributes))


async def outcome(database: Database, sql: str) -> QueryResult | str:
    try:
        return await database.query(sql)
    except QueryError as error:
        return str(error)


def cut_down(file: Path, copy: Path) -> dict[str, str]:
    shutil.copyfile(file, copy)
    with closing(sqlite3.connect(copy)) as connection, connection:
        names = "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite%'"
        tables = [name for (name,) in connection.execute(names)]
        for table in tables:
            connection.execute(f'DELETE FROM "{table}" WHERE rowid % 3 = 1')
    return dict.fromkeys(tables, "rowid % 3 <> :part")


async def spider(folder: Path, scratch: Path) -> bool:
    lines = [
        json.loads(line) for line in (folder / "questions.jsonl").read_text("utf-8").splitlines()
    ]
    same = changed = 0
    for name in sorted({line["db"] for line in lines}):
        file = folder / "databases" / f"{name}.sqlite"
        filters = cut_down(file, scratch / name)
        whole, copy = (Database(f"sqlite:///{f}", limits=LIMITS) for f in (file, scratch / name))
        with closing(whole), closing(copy):
            for sql in (line["sql"] for line in lines if line["db"] == name):
                with member(filters, part=1):
                    filtered = await outcome(whole, sql)
                expected, unfiltered = await outcome(copy, sql), await outcome(whole, sql)
                changed += expected != unfiltered
                if (
                    not isinstance(filtered, str)
                    and not isinstance(expected, str)
                    and (filtered.columns, filtered.rows) == (expected.columns, expected.rows)
                ):
                    same += 1
                else:
                    print("Differs:", name, sql)
    print(f"{same} of {len(lines)} give the copy's columns and rows. The filter changes {changed}.")
    return same == len(lines)


def fill(url: str) -> None:
    number = " + ".join(f"d{n}.n * {10**n}" for n in range(7))
    digits = ", ".join(f"({DIGITS}) d{n}" for n in range(6))
    run_sql(
        url,
        "CREATE TABLE orders (id INT PRIMARY KEY, customer_id INT, region VARCHAR(9), amount INT)",
        "INSERT INTO orders SELECT n, n % 99991, CASE n % 4 WHEN 0 THEN 'east' ELSE 'west' END, n "
        f"FROM (SELECT {number} AS n FROM {digits}, (SELECT 0 AS n UNION SELECT 1) d6) t "
        "ORDER BY n",
        "CREATE INDEX by_customer ON orders (customer_id)",
        "CREATE TABLE items (id INT PRIMARY KEY, order_id INT, product INT,"
        " FOREIGN KEY (order_id) REFERENCES orders (id))",
        "INSERT INTO items SELECT id, id, id % 9973 FROM orders WHERE id < 200000 ORDER BY id",
        "CREATE INDEX by_product ON items (product)",
        *(f"ANALYZE {'TABLE ' * url.startswith('mysql')}{name}" for name in ("orders", "items")),
    )


async def lookup(label: str, url: str) -> bool:
    fill(url)
    with closing(Database(url)) as database:
        return max([await ratio(database, label, kind) for kind in LOOKUPS]) <= 1.3


async def ratio(database: Database, label: str, kind: str) -> float:
    by_role, by_hand = [], []
    for number in range(600):
        asked, written = (sql.format(number) for sql in LOOKUPS[kind])
        started = time.perf_counter()
        with member({"orders": "region = :region"}, region="east"):
            filtered = await database.query(asked)
        between = time.perf_counter()
        expected = await database.query(written)
        by_role.append(between - started)
        by_hand.append(time.perf_counter() - between)
        assert sorted(filtered.rows) == sorted(expected.rows) != []
    role, hand = (1000 * statistics.median(each) for each in (by_role, by_hand))
    print(f"| {label} | {kind} | {role:.2f} | {hand:.2f} | {role / hand:.2f} |", flush=True)
    return role / hand


async def memory(scratch: Path) -> bool:
    url = f"sqlite:///{scratch}/many"
    rows = ", ".join(f"('r{n % 1000}', 'Buyer {n}')" for n in range(20_000))
    run_sql(
        url,
        "CREATE TABLE orders (region TEXT, buyer TEXT)",
        f"INSERT INTO orders VALUES {rows}",
        "CREATE INDEX i ON orders (region)",
    )
    held = []
    with closing(Database(url)) as database:
        indexes = IndexCache(database, SqlAgentOptions(), None)
        tracemalloc.start()
        for number in range(1, 1_001):
            with member({"orders": "region = :region"}, region=f"r{number - 1}"):
                assert (await indexes.open("", "orders")).schema.profiles["orders"].rows == 20
            if number in (100, 1_000):
                gc.collect()
                held.append(tracemalloc.get_traced_memory()[0] / 2**20)
    print("\nMemory held after 100 callers: {:.1f} MB. After 1,000: {:.1f} MB.".format(*held))
    return held[1] <= 1.5 * held[0]


async def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--spider", type=Path)
    folder = parser.parse_args().spider
    with tempfile.TemporaryDirectory() as scratch:
        if folder:
            sys.exit(not await spider(folder, Path(scratch)))
        print("| Engine | Filter | By role, ms | By hand | Ratio |\n" + "| --- " * 5 + "|")
        met = [await lookup("SQLite", f"sqlite:///{scratch}/orders")]
        for kind in (MariaDB, PostgreSQL):
            with kind() as server:
                met.append(await lookup(kind.__name__, server.create_database()))
        met.append(await memory(Path(scratch)))
    sys.exit(not all(met))


if __name__ == "__main__":
    asyncio.run(main())
