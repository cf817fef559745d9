"""Runs published gold queries through the database layer, on servers that it starts.

    python -m benchmarks.gold_queries DATA_FOLDER

DATA_FOLDER holds spider/ (questions.jsonl, databases/), bird/ (queries.jsonl, tables.json),
chinook/ (the three SQL scripts) and beaver/ (questions.jsonl, schemas/). BEAVER needs MySQL itself,
named by TEST_MYSQLD. Exits with 1 if a query is refused or a result differs.
"""

import argparse
import asyncio
import json
import os
import re
import sqlite3
import sys
import tempfile
from collections.abc import Callable
from contextlib import closing
from datetime import datetime
from decimal import Decimal
from pathlib import Path

import pymysql

from chains.database import Database, QueryLimits
from chains.database.engines import read_url
from chains.errors import QueryError, QueryRefusedError
from tests.support.database_servers import MariaDB, PostgreSQL, run_sql

LIMITS = QueryLimits(max_rows=1_000_000, max_result_bytes=2**28)
BIRD_TYPES = {"integer": "BIGINT", "real": "DOUBLE PRECISION", "datetime": "TIMESTAMP NULL"}
CHINOOK_SCRIPTS = {"sqlite": "Sqlite", "mysql": "MySql", "postgres": "PostgreSql"}
CHINOOK_TABLES = """Album Artist Customer Employee Genre Invoice InvoiceLine MediaType Playlist
    PlaylistTrack Track"""
# Names are in PascalCase and all else in one case, so that PostgreSQL's names can be derived.
CHINOOK_QUERIES = [
    *(f"SELECT * FROM {table} ORDER BY 1, 2" for table in CHINOOK_TABLES.split()),
    "SELECT g.GenreId, g.Name, count(*) FROM Track t JOIN Genre g ON g.GenreId = t.GenreId"
    " GROUP BY g.GenreId, g.Name ORDER BY 3 DESC, 1",
    "SELECT min(InvoiceDate), max(InvoiceDate), min(Total), max(Total) FROM Invoice",
    "SELECT InvoiceId, Total, rank() OVER (PARTITION BY CustomerId ORDER BY Total DESC)"
    " FROM Invoice ORDER BY 1",
    "WITH RECURSIVE r AS (SELECT EmployeeId, 0 AS depth FROM Employee WHERE ReportsTo IS NULL"
    " UNION ALL SELECT e.EmployeeId, depth + 1 FROM Employee e"
    " JOIN r ON e.ReportsTo = r.EmployeeId) SELECT * FROM r ORDER BY 1",
    "SELECT a.ArtistId, a.Name, b.Title FROM Artist a LEFT JOIN Album b ON b.ArtistId = a.ArtistId"
    " WHERE b.AlbumId IS NULL ORDER BY 1",
    "SELECT TrackId FROM Track EXCEPT SELECT TrackId FROM InvoiceLine ORDER BY 1",
    "SELECT TrackId, Name FROM Track WHERE Name LIKE '%!%%' ESCAPE '!' OR Name LIKE '%: %'"
    " ORDER BY 1",
    "SELECT c.LastName, e.LastName, c.Company FROM Customer c"
    " JOIN Employee e ON e.EmployeeId = c.SupportRepId ORDER BY c.CustomerId",
    "SELECT InvoiceId, Total FROM Invoice i WHERE Total > (SELECT avg(Total) FROM Invoice"
    " WHERE CustomerId = i.CustomerId) ORDER BY 1 LIMIT 50 OFFSET 10",
]

Creator = Callable[[str], str]


def read_lines(path: Path) -> list[dict]:
    with path.open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def report(title: str, total: int, faults: list[str]) -> bool:
    print(f"{title}: {total - len(faults)} of {total}")
    for fault in faults:
        print(f"  {fault}")
    return not faults


def same(kind: str, ours: object, stored: object) -> bool:
    """Whether a value written per the contract is the one that SQLite holds."""
    if ours is not None and kind == "decimal":
        return Decimal(str(ours)) == Decimal(repr(stored))
    if ours is not None and kind == "datetime":
        return datetime.fromisoformat(str(ours)) == datetime.fromisoformat(str(stored))
    return ours == stored


async def spider(folder: Path) -> bool:
    cases, faults = read_lines(folder / "questions.jsonl"), []
    for name in sorted({case["db"] for case in cases}):
        path = folder / "databases" / f"{name}.sqlite"
        with (
            closing(Database(f"sqlite:///{path}", limits=LIMITS)) as database,
            closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as own,
        ):
            for sql in (case["sql"] for case in cases if case["db"] == name):
                expected = own.execute(sql).fetchall()
                try:
                    result = await database.query(sql)
                except QueryError as error:
                    faults.append(f"{sql}: {error}")
                    continue
                if len(result.rows) != len(expected) or not all(
                    same(column["type"], *pair)
                    for rows in zip(result.rows, expected, strict=True)
                    for column, *pair in zip(result.columns, *rows, strict=True)
                ):
                    faults.append(f"{sql}: the rows differ")
    return report("Spider, rows equal to SQLite's own", len(cases), faults)


def bird_tables(schema: dict, url: str) -> list[str]:
    """Empty tables, each with one more column to hide."""
    dialect = read_url(url)[1].dialect

    def quoted(name: str) -> str:
        folds = dialect.name == "postgresql" and re.fullmatch(r"[A-Za-z]\w*", name)
        return dialect.quote(name.lower() if folds else name)

    columns = list(zip(schema["column_names_original"], schema["column_types"], strict=True))
    return [
        f"CREATE TABLE {quoted(table)} (to_hide INT, "
        + ", ".join(
            f"{quoted(name)} {BIRD_TYPES.get(kind, kind)}"
            for (owner, name), kind in columns
            if owner == number
        )
        + ")"
        for number, table in enumerate(schema["table_names_original"])
    ]


async def objection(database: Database, sql: str) -> str | None:
    """What the guard has against the query. The server's own errors do not count."""
    try:
        await database.query(sql)
    except QueryError as error:
        if isinstance(error, QueryRefusedError) or str(error).startswith("No such table"):
            return f"{sql}: {str(error)[:120]}"
    return None


async def bird(folder: Path, create: Creator) -> bool:
    cases = read_lines(folder / "queries.jsonl")
    found: dict[tuple[str, ...], list[str | None]] = {(): [], ("to_hide",): []}
    for schema in json.loads((folder / "tables.json").read_text("utf-8")):
        for dialect in CHINOOK_SCRIPTS:
            url = create(dialect)
            run_sql(url, *bird_tables(schema, url))
            key = schema["db_id"], dialect
            queries = [case["sql"] for case in cases if (case["db"], case["dialect"]) == key]
            for hidden, objections in found.items():
                with closing(Database(url, hidden_columns=hidden)) as database:
                    objections.extend([await objection(database, sql) for sql in queries])
    plain, hiding = ([each for each in objections if each] for objections in found.values())
    passed = report("BIRD, admitted in three dialects", len(found[()]), plain)
    return passed & report("BIRD, admitted when every table hides a column", len(found[()]), hiding)


def load_chinook(folder: Path, dialect: str, url: str) -> None:
    script = (folder / f"Chinook_{CHINOOK_SCRIPTS[dialect]}.sql").read_text("utf-8-sig")
    # What comes earlier drops and creates a database.
    script = script[script.index("CREATE TABLE") :]
    if dialect == "postgres":
        # N'...' is char(n) there, which drops the trailing spaces that the other two keep.
        script = re.sub(r"N?('(?:[^']|'')*')", r"\1", script)
    # The script does not escape its backslashes.
    mode = ["SET sql_mode = 'NO_BACKSLASH_ESCAPES'"] if dialect == "mysql" else []
    run_sql(url, *mode, *re.findall(r"(?ms)^(?:CREATE|ALTER|INSERT) .*?;$", script))


def snake_case(sql: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])", "_", sql)


async def chinook(folder: Path, create: Creator) -> bool:
    results = []
    for dialect in CHINOOK_SCRIPTS:
        url = create(dialect)
        load_chinook(folder, dialect, url)
        spell = snake_case if dialect == "postgres" else str
        with closing(Database(url, limits=LIMITS)) as database:
            results.append([(await database.query(spell(sql))).rows for sql in CHINOOK_QUERIES])
    faults = []
    for sql, *alike in zip(CHINOOK_QUERIES, *results, strict=True):
        if not alike[0] or not alike[0] == alike[1] == alike[2]:
            pairs = (rows for rows in zip(*alike, strict=False) if rows.count(rows[0]) < 3)
            faults.append(f"{sql}: {next(pairs, [len(rows) for rows in alike])}")
    title = f"Chinook, alike on three engines ({sum(map(len, results[0])):,} rows)"
    return report(title, len(CHINOOK_QUERIES), faults)


async def beaver(folder: Path) -> bool:
    cases, faults, invalid = read_lines(folder / "questions.jsonl"), [], []
    # The schemas have foreign keys to columns that are not unique, as MySQL allowed before 8.4.
    options = "--lower-case-table-names=1", "--loose-restrict-fk-on-non-standard-key=OFF"
    with MariaDB(*options) as server:
        for name in sorted({case["db"] for case in cases}):
            run_sql(server.url(), f"CREATE DATABASE {name}")
            script = (folder / "schemas" / f"{name}.sql").read_text("utf-8")
            run_sql(server.url(name), *filter(str.strip, script.split(";\n")))
            with closing(Database(server.url(name))) as database:
                for sql in (case["sql"] for case in cases if case["db"] == name):
                    try:
                        await database.query(sql)
                    except QueryError as error:
                        is_ours = runs_directly(server.url(name), sql)
                        (faults if is_ours else invalid).append(f"{sql[:60]}: {error}")
    noted = [f"(fails without AskServe too) {text}" for text in invalid]
    report("BEAVER, admitted and run", len(cases), faults + noted)
    return not faults


def runs_directly(url: str, sql: str) -> bool:
    try:
        run_sql(url, sql)
    except pymysql.Error:
        return False
    return True


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data.resolve()
    with MariaDB() as mysql, PostgreSQL() as postgres, tempfile.TemporaryDirectory() as scratch:

        def create(dialect: str) -> str:
            if dialect == "sqlite":
                return f"sqlite:///{tempfile.mkdtemp(dir=scratch)}/gold.db"
            return (mysql if dialect == "mysql" else postgres).create_database()

        passed = [
            asyncio.run(spider(data / "spider")),
            asyncio.run(bird(data / "bird", create)),
            asyncio.run(chinook(data / "chinook", create)),
        ]
    if os.environ.get("TEST_MYSQLD"):
        passed.append(asyncio.run(beaver(data / "beaver")))
    else:
        print("BEAVER: skipped, since TEST_MYSQLD is not set")
    sys.exit(0 if all(passed) else 1)


if __name__ == "__main__":
    main()
