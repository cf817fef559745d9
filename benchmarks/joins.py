"""Precision and recall of inferred joins, against Spider's declared keys with those removed.

    python -m benchmarks.joins SPIDER_FOLDER [--verbose]

SPIDER_FOLDER holds databases/NAME.sqlite, which have rows, and wide.sqlite, whose empty tables are
named DB__TABLE. Each is copied without its foreign keys, and the empty schemas are taken singly.
"""

import argparse
import asyncio
import sqlite3
import tempfile
from collections import defaultdict
from collections.abc import Iterable
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from chains.database import Database, Table
from chains.knowledge.joins import Join, Layout, declared_joins
from chains.knowledge.retrieval.index_cache import IndexCache
from chains.sql import SqlAgentOptions

Pairs = set[frozenset[str]]


def pairs(joins: Iterable[Join], database: str) -> Pairs:
    return {
        frozenset(
            f"{database}:{side}".lower()
            for side in (f"{join.table}.{own}", f"{join.key.target_table}.{far}")
        )
        for join in joins
        for own, far in zip(join.key.columns, join.key.target_columns, strict=True)
    }


async def tables_of(file: Path) -> tuple[Table, ...]:
    with closing(Database(f"sqlite:///{file}")) as database:
        return (await database.catalog()).tables


def copy_without_keys(file: Path, tables: Iterable[Table], copy: Path) -> None:
    with closing(sqlite3.connect(copy.as_uri(), uri=True)) as connection:
        connection.execute("ATTACH ? AS original", [f"file:{file.resolve()}?mode=ro"])
        for table in tables:
            parts = [f'"{column.name}" {column.declared_type}' for column in table.columns]
            if key := ", ".join(f'"{name}"' for name in table.primary_key):
                parts.append(f"PRIMARY KEY ({key})")
            connection.execute(f'CREATE TABLE main."{table.name}" ({", ".join(parts)})')
            connection.execute(
                f'INSERT INTO main."{table.name}" SELECT * FROM original."{table.name}"'
            )
        connection.commit()


async def with_rows(files: list[Path]) -> tuple[Pairs, Pairs]:
    declared: Pairs = set()
    inferred: Pairs = set()
    for file in files:
        tables = await tables_of(file)
        declared |= pairs(declared_joins(tables), file.stem)
        with tempfile.TemporaryDirectory() as scratch:
            copy_without_keys(file, tables, copy := Path(scratch, file.name))
            with closing(Database(f"sqlite:///{copy}")) as database:
                indexes = IndexCache(database, SqlAgentOptions(sampling_wait=120), None)
                schema = (await indexes.open("")).schema
        inferred |= pairs(
            (j for name in schema.entries for j in schema.joins.held_by(name)), file.stem
        )
    return declared, inferred


async def by_names_alone(wide: Path, known: set[str]) -> tuple[Pairs, Pairs]:
    """On the schemas that have no rows here."""
    schemas = defaultdict(list)
    for table in await tables_of(wide):
        database, _, name = table.name.partition("__")
        keys = tuple(
            replace(k, target_table=k.target_table.partition("__")[2]) for k in table.foreign_keys
        )
        schemas[database].append(replace(table, name=name, foreign_keys=keys))
    declared: Pairs = set()
    inferred: Pairs = set()
    for database in schemas.keys() - known:
        declared |= pairs(declared_joins(schemas[database]), database)
        bare = [replace(table, foreign_keys=()) for table in schemas[database]]
        inferred |= pairs(Layout(bare).joins({}), database)
    return declared, inferred


def report(label: str, declared: Pairs, inferred: Pairs, verbose: bool) -> None:
    right = len(declared & inferred)
    print(
        f"| {label} | {len(declared)} | {right / len(inferred):.1%} | {right / len(declared):.1%} |"
    )
    for kind, wrong in (
        (("missed", declared - inferred), ("extra", inferred - declared)) if verbose else ()
    ):
        print(*sorted(f"{kind}: {' = '.join(sorted(pair))}" for pair in wrong), sep="\n")


async def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("spider", type=Path)
    parser.add_argument("--verbose", action="store_true")
    given = parser.parse_args()
    files = sorted(given.spider.glob("databases/*.sqlite"))
    print("| Schemas | Declared | Precision | Recall |\n" + "| --- " * 4 + "|")
    report("With rows", *await with_rows(files), given.verbose)
    known = {file.stem for file in files}
    report("Empty", *await by_names_alone(given.spider / "wide.sqlite", known), given.verbose)


if __name__ == "__main__":
    asyncio.run(main())
