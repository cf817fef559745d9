"""Published queries through the database layer: any false refusal, or changed value?"""

import itertools
import json
import os
import re
import shutil
import sqlite3
import sys
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from datetime import datetime
from decimal import Decimal
from pathlib import Path

import pymysql

from benchmarks import rig
from benchmarks.rig import check, sampled, scaled, scratch
from benchmarks.rig.datasets import (
    CHINOOK_SCRIPTS,
    LIMITS,
    beaver_schemas,
    load_chinook,
    read_lines,
    spider_databases,
    statements_in,
)
from benchmarks.rig.servers import as_member
from chains.database import Database, QueryResult
from chains.database.engines import read_url
from chains.errors import QueryError, QueryRefusedError
from tests.support.database_servers import MariaDB, PostgreSQL, run_sql
from tests.support.scripted_model import ScriptedModel
from tests.support.scripted_model import run_sql as reply_with
from tests.support.service import run_cli

BIRD_TYPES = {"integer": "BIGINT", "real": "DOUBLE PRECISION", "datetime": "TIMESTAMP NULL"}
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


def report(title: str, total: int, faults: list[str]) -> None:
    check("\n  ".join([f"{title}: {total - len(faults)} of {total}", *faults]), not faults)


@contextmanager
def creator() -> Iterator[Callable[[str], str]]:
    """Gives a function from a dialect to the URL of a new, empty database."""
    with MariaDB() as mysql, PostgreSQL() as postgres:
        servers = {"mysql": mysql, "postgres": postgres}
        yield (
            lambda name: (
                servers[name].create_database()
                if name in servers
                else f"sqlite:///{scratch()}/gold.db"
            )
        )


def same(kind: str, ours: object, stored: object) -> bool:
    """Whether a value written per the contract is the one that SQLite holds."""
    if ours is not None and kind == "decimal":
        return Decimal(str(ours)) == Decimal(repr(stored))
    if ours is not None and kind == "datetime":
        return datetime.fromisoformat(str(ours)) == datetime.fromisoformat(str(stored))
    return ours == stored


async def spider() -> None:
    """Do the rows equal SQLite's own?"""
    total, faults = 0, []
    for path, cases in spider_databases():
        total += len(cases)
        with (
            closing(Database(f"sqlite:///{path}", limits=LIMITS)) as database,
            closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as own,
        ):
            for sql in (case["sql"] for case in cases):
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
    report("Spider, rows equal to SQLite's own", total, faults)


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


async def bird() -> None:
    """Is each query admitted in three dialects, on empty tables?"""
    folder = rig.data("bird")
    cases = read_lines(folder / "queries.jsonl")
    found: dict[tuple[str, ...], list[str | None]] = {(): [], ("to_hide",): []}
    schemas = sampled(json.loads((folder / "tables.json").read_text("utf-8")))
    with creator() as create:
        for schema, dialect in itertools.product(schemas, CHINOOK_SCRIPTS):
            url = create(dialect)
            run_sql(url, *bird_tables(schema, url))
            key = schema["db_id"], dialect
            queries = sampled(case["sql"] for case in cases if (case["db"], case["dialect"]) == key)
            for hidden, objections in found.items():
                with closing(Database(url, hidden_columns=hidden)) as database:
                    objections.extend([await objection(database, sql) for sql in queries])
    plain, hiding = ([each for each in objections if each] for objections in found.values())
    report("BIRD, admitted in three dialects", len(found[()]), plain)
    report("BIRD, admitted when every table hides a column", len(found[()]), hiding)


def snake_case(sql: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])", "_", sql)


async def chinook() -> None:
    """Do portable queries give the same rows on three engines?"""
    folder, queries, results = rig.data("chinook"), sampled(CHINOOK_QUERIES), []
    with creator() as create:
        for dialect in CHINOOK_SCRIPTS:
            load_chinook(folder, dialect, url := create(dialect))
            spell = snake_case if dialect == "postgres" else str
            with closing(Database(url, limits=LIMITS)) as database:
                results.append([(await database.query(spell(sql))).rows for sql in queries])
    faults = []
    for sql, *alike in zip(queries, *results, strict=True):
        if not alike[0] or not alike[0] == alike[1] == alike[2]:
            pairs = (rows for rows in zip(*alike, strict=False) if rows.count(rows[0]) < 3)
            faults.append(f"{sql}: {next(pairs, [len(rows) for rows in alike])}")
    title = f"Chinook, alike on three engines ({sum(map(len, results[0])):,} rows)"
    report(title, len(queries), faults)


async def beaver() -> None:
    """Is each query admitted and run, on empty tables? It needs MySQL itself, in TEST_MYSQLD."""
    if not os.environ.get("TEST_MYSQLD"):
        raise rig.SkippedError("it needs TEST_MYSQLD.")
    schemas, faults = beaver_schemas(), []
    # The schemas have foreign keys to columns that are not unique, as MySQL allowed before 8.4.
    flags = "--lower-case-table-names=1", "--loose-restrict-fk-on-non-standard-key=OFF"
    with MariaDB(*flags) as server:
        for script, cases in schemas:
            run_sql(server.url(), f"CREATE DATABASE {script.stem}")
            run_sql(url := server.url(script.stem), *statements_in(script))
            with closing(Database(url)) as database:
                for sql in (case["sql"] for case in cases):
                    try:
                        await database.query(sql)
                    except QueryError as error:
                        if runs_directly(url, sql):
                            faults.append(f"{sql[:60]}: {error}")
                        else:
                            print(f"Fails without AskServe too: {sql[:60]}: {error}")
    report("BEAVER, with no fault of ours", sum(len(cases) for _, cases in schemas), faults)


def runs_directly(url: str, sql: str) -> bool:
    try:
        run_sql(url, sql)
    except pymysql.Error:
        return False
    return True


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


async def row_filters() -> None:
    """Each gold query with a filter on every table, and on a copy with the other rows deleted."""
    total = same = changed = 0
    for file, cases in spider_databases():
        total += len(cases)
        filters = cut_down(file, smaller := scratch() / file.name)
        whole, copy = (Database(f"sqlite:///{each}", limits=LIMITS) for each in (file, smaller))
        with closing(whole), closing(copy):
            for sql in (case["sql"] for case in cases):
                with as_member(filters, part=1):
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
                    print("Differs:", file.stem, sql)
    check(f"{same} of {total} give the copy's rows. The filter changes {changed}.", same == total)


def score(replies: dict[str, str]) -> float:
    folder = rig.data("spider")

    def script(body: dict) -> object:
        return reply_with(replies[body["messages"][1]["content"].rpartition("Question: ")[2]])

    with ScriptedModel(script, record=False) as model:
        arguments = folder / "questions.jsonl", "--databases", folder / "databases", "--json"
        run = run_cli("eval", *arguments, "--sample", scaled(515, 4), model=model)
    if run.returncode:
        sys.exit(run.stderr)
    summary = json.loads(run.stdout)
    return summary["correct"] / summary["questions"]


def replay() -> None:
    """Checks `askserve eval` itself: a model replays Spider's queries, then spoils half."""
    cases = read_lines(rig.data("spider") / "questions.jsonl")
    gold = {case["question"].strip(): case["sql"] for case in cases}
    less_one_row = {
        question: f"SELECT * FROM ({sql.rstrip('; ')}) LIMIT -1 OFFSET 1"
        for question, sql in list(gold.items())[1::2]
    }
    replayed, spoilt = score(gold), score(gold | less_one_row)
    check(f"Known queries replayed: {replayed:.1%}", replayed == 1)
    check(f"Every second one made to drop its first row: {spoilt:.1%}", spoilt < replayed)


if __name__ == "__main__":
    rig.run(spider, bird, chinook, beaver, row_filters, replay)
