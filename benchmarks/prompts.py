"""What a first prompt knows of a schema, and what that costs. No model is called."""

import gc
import os
import random
import re
import sqlite3
import statistics
import time
import tracemalloc
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import closing
from dataclasses import replace
from itertools import product
from os.path import commonprefix
from pathlib import Path
from unittest import mock

import sqlglot
from sqlglot import exp

from benchmarks import rig
from benchmarks.rig import check, options, sampled, scaled, scratch
from benchmarks.rig.datasets import beaver_schemas, spider_databases, sqlite_tables, tables_of
from chains.database import Column, Database, Table
from chains.knowledge.joins import Join, Layout, declared_joins
from chains.knowledge.retrieval.index_cache import IndexCache
from chains.models import ModelOptions, create_model
from chains.sql import SqlAgentOptions, create_sql_agent

MODEL = create_model(
    ModelOptions(provider="compatible", model="unused", base_url="http://127.0.0.1:9/v1")
)
UNKNOWN_TO_SQLITE = re.compile("^(enum|set).*| unsigned")
PATIENT = SqlAgentOptions(sampling_wait=600)

UNLISTED = {"id": "marke", "code": "sigel", "key": "clave", "number": "ziffer", "no": "ordinal"}
KEY_ENDING = re.compile("(id|code|key|number|(?<![a-z])no)$", re.IGNORECASE)
QUOTED = re.compile(r"""(["'])(.*?)\1""")
HINT = re.compile(r"(?m)^(\S+ = '(.*)')$")

Pairs = set[frozenset[str]]
Spelling = Callable[[Table], Table]


def create(file: Path, tables: Iterable[Table], rows: int = 0) -> str:
    with closing(sqlite3.connect(file)) as connection:
        connection.execute("BEGIN")
        for table in tables:
            parts = [
                f'"{c.name}" {UNKNOWN_TO_SQLITE.sub("", c.declared_type)}' for c in table.columns
            ]
            if table.primary_key:
                parts.append(f"PRIMARY KEY ({quoted(table.primary_key)})")
            parts += (
                f"FOREIGN KEY ({quoted(key.columns)}) "
                f'REFERENCES "{key.target_table}" ({quoted(key.target_columns)})'
                for key in table.foreign_keys
            )
            connection.execute(f'CREATE TABLE "{table.name}" ({", ".join(parts)})')
            cells = [
                [n if c.type == "integer" else f"{c.name} {n % 5}" for c in table.columns]
                for n in range(1, rows + 1)
            ]
            connection.executemany(
                f'INSERT INTO "{table.name}" VALUES ({", ".join("?" * len(table.columns))})', cells
            )
        connection.commit()
    return f"sqlite:///{file}"


def quoted(names: Iterable[str]) -> str:
    return ", ".join(f'"{name}"' for name in names)


def shown(prompt: str, table: str) -> tuple[set[str], bool]:
    """The words that the prompt has under this table's own name, and whether it is in detail."""
    name = rf'"?{re.escape(table)}"?'
    detail = re.findall(rf"(?im)^TABLE {name}(?: --.*)?$((?:\n  .*)*)", prompt)
    entries = re.findall(rf"(?im)^{name}\((.*)", prompt)
    return set(re.findall(r"\w+", " ".join(detail + entries).lower())), bool(detail)


async def beaver() -> None:
    """What the first prompt holds on real warehouses, whose schemas are loaded into SQLite."""
    schemas = beaver_schemas()
    rig.table("Schema", "Questions", "Tables and columns", "In detail", "Characters", "Stable")
    totals: list[tuple[bool, bool, int, float]] = []
    for script, asked in schemas:
        name, tables = script.stem, tables_of(script)
        columns = {t.name.lower(): {c.name.lower() for c in t.columns} for t in tables}
        with closing(Database(create(scratch() / name, tables))) as database:
            agent = create_sql_agent(MODEL, database, options=PATIENT)
            sent = [await agent.afirst_prompt({"question": each["question"]}) for each in asked]
            other = await agent.afirst_prompt({"question": "Anything else?"})
        *prompts, _ = every = ["\n".join(m.text for m in messages) for messages in (*sent, other)]
        stable, rows = len(commonprefix(every)), []  # noqa: RUF071
        for question, prompt in zip(asked, prompts, strict=True):
            tree = sqlglot.parse_one(question["sql"], "mysql")
            used = {column.name.lower() for column in tree.find_all(exp.Column)}
            seen = {table.lower(): shown(prompt, table) for table in question["tables"]}
            has_all = all(words and used & columns[t] <= words for t, (words, _) in seen.items())
            rows.append(
                (has_all, all(d for _, d in seen.values()), len(prompt), stable / len(prompt))
            )
        totals += rows
        summary(name, rows)
    complete, _, _, prefix = summary("All", totals)
    check(
        "98% have all that they need, and 60% of a prompt is stable",
        complete >= 0.98 and prefix >= 0.6,
    )


def summary(label: str, rows: list[tuple[bool, bool, int, float]]) -> list[float]:
    means = [statistics.mean(each) for each in zip(*rows, strict=True)]
    print("| {} | {} | {:.1%} | {:.1%} | {:,.0f} | {:.1%} |".format(label, len(rows), *means))
    return means


def invented(count: int) -> list[Table]:
    """Prefixed tables that refer to one another by name, with shards and copies among them."""
    draw = random.Random(0)
    nouns = [
        "".join(draw.choices("bdgklmnprt", k=2)).join(draw.choices("aeiou", k=3))
        + "".join(draw.choices("bdgklmnprtaeiou", k=4))
        for _ in range(count)
    ]
    tables: list[Table] = []
    for number, noun in enumerate(nouns):
        names = ["id", *dict.fromkeys(f"{each}_id" for each in draw.sample(nouns, 2))]
        columns = [Column(name, "INTEGER", "integer") for name in names]
        columns += (Column(name, "TEXT", "text") for name in ("status", "title", f"{noun}_note"))
        table = Table(f"m{'abcdefgh'[number % 8]}_{noun}", tuple(columns), primary_key=("id",))
        if number % 10 in (7, 8, 9):
            suffix = {7: "bak", 8: "2025_01", 9: "2025_02"}[number % 10]
            model = tables[number - number % 10]
            table = Table(f"{model.name}_{suffix}", model.columns, primary_key=("id",))
        tables.append(table)
    return list({table.name: table for table in tables}.values())


async def first_question(url: str, question: str) -> tuple[float, float, int]:
    """CPU seconds until the whole profile is read, those of a later question, and the queries."""
    events: list[object] = []
    with closing(Database(url, on_query=events.append)) as database:
        agent = create_sql_agent(MODEL, database, options=PATIENT)
        started = time.process_time()
        await agent.afirst_prompt({"question": question})
        first, started = time.process_time() - started, time.process_time()
        for _ in range(20):
            await agent.afirst_prompt({"question": question})
        return first, (time.process_time() - started) / 20, len(events)


# So that both sizes are read whole, and their costs can be compared.
@mock.patch("chains.knowledge.retrieval.survey.TOTAL_SECONDS", 600)
async def growth() -> None:
    """Invented schemas of 500 and 5,000 tables."""
    os.environ["XDG_CACHE_HOME"] = str(scratch())
    rig.table("Tables", "Profile, CPU s", "Peak MB", "A question, CPU ms", "Queries", "Restarted")
    figures = []
    for count in (scaled(500, 5), 10 * scaled(500, 5)):
        tables = invented(count)
        url, question = create(scratch() / "db", tables, rows=10), f"Status of {tables[1].name}"
        gc.collect()
        first, later, queries = await first_question(url, question)
        tracemalloc.start()
        _, _, again = await first_question(url, question)
        peak = tracemalloc.get_traced_memory()[1] / 2**20
        tracemalloc.stop()
        print(
            f"| {count:,} | {first:.1f} | {peak:.0f} | {1000 * later:.1f} | {queries:,} | {again} |"
        )
        figures.append((first, peak))
    ratios = [large / small for small, large in zip(*figures, strict=True)]
    said = "Ten times the tables: {:.1f} times the time, {:.1f} times the memory".format(*ratios)
    check(said, max(ratios) <= 12)


def pairs(joins: Iterable[Join], database: str) -> Pairs:
    return {
        frozenset(
            f"{database}:{side}".lower()
            for side in (f"{join.table}.{own}", f"{join.key.target_table}.{far}")
        )
        for join in joins
        for own, far in zip(join.key.columns, join.key.target_columns, strict=True)
    }


def with_unlisted_words(table: Table) -> Table:
    """`StuID` as `StuMarke` and `order_no` as `order_ziffer`."""

    def respelt(match: re.Match[str]) -> str:
        word = UNLISTED[match[0].lower()]
        return word.capitalize() if match[0][0].isupper() else word

    def renamed(names: Iterable[str]) -> tuple[str, ...]:
        return tuple(KEY_ENDING.sub(respelt, name) for name in names)

    return replace(
        table,
        columns=tuple(replace(c, name=renamed([c.name])[0]) for c in table.columns),
        primary_key=renamed(table.primary_key),
        unique_keys=tuple(map(renamed, table.unique_keys)),
        foreign_keys=tuple(
            replace(key, columns=renamed(key.columns), target_columns=renamed(key.target_columns))
            for key in table.foreign_keys
        ),
    )


def copy_without_keys(file: Path, tables: Iterable[Table], copy: Path) -> None:
    copy.unlink(missing_ok=True)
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


async def with_rows(files: list[Path], spell: Spelling) -> tuple[Pairs, Pairs]:
    declared: Pairs = set()
    inferred: Pairs = set()
    for file in files:
        tables = list(map(spell, await sqlite_tables(file)))
        declared |= pairs(declared_joins(tables), file.stem)
        copy_without_keys(file, tables, copy := scratch() / file.name)
        with closing(Database(f"sqlite:///{copy}")) as database:
            schema = (await IndexCache(database, PATIENT, None).open("")).schema
        inferred |= pairs(
            (j for name in schema.entries for j in schema.joins.held_by(name)), file.stem
        )
    return declared, inferred


async def by_names_alone(wide: Path, known: set[str], spell: Spelling) -> tuple[Pairs, Pairs]:
    """On the schemas that have no rows here."""
    schemas = defaultdict(list)
    for table in await sqlite_tables(wide):
        database, _, name = table.name.partition("__")
        keys = tuple(
            replace(k, target_table=k.target_table.partition("__")[2]) for k in table.foreign_keys
        )
        schemas[database].append(spell(replace(table, name=name, foreign_keys=keys)))
    declared: Pairs = set()
    inferred: Pairs = set()
    for database in sampled(sorted(schemas.keys() - known)):
        declared |= pairs(declared_joins(schemas[database]), database)
        bare = [replace(table, foreign_keys=()) for table in schemas[database]]
        inferred |= pairs(Layout(bare).joins({}), database)
    return declared, inferred


def report(label: str, declared: Pairs, inferred: Pairs) -> None:
    right = len(declared & inferred)
    print(
        f"| {label} | {len(declared)} | {right / len(inferred):.1%} | {right / len(declared):.1%} |"
    )
    for kind, wrong in (
        (("missed", declared - inferred), ("extra", inferred - declared)) if options.verbose else ()
    ):
        print(*sorted(f"{kind}: {' = '.join(sorted(pair))}" for pair in wrong), sep="\n")


async def joins() -> None:
    """Precision and recall of inferred joins, against Spider's declared keys with those removed."""
    files = sorted(rig.data("spider").glob("databases/*.sqlite"))
    rig.table("Schemas", "Declared", "Precision", "Recall")
    known, wide = {file.stem for file in files}, rig.data("spider") / "wide.sqlite"
    for label, spell in (("", replace), (", key words renamed", with_unlisted_words)):
        report(f"With rows{label}", *await with_rows(sampled(files), spell))
        report(f"Empty{label}", *await by_names_alone(wide, known, spell))


async def values() -> None:
    """The stored values that Spider's questions are hinted, by whether the gold query has them."""
    rig.table("Questions", "Hints that it uses", "Hints that it does not")
    counts = {"question": [0, 0], "question_zh": [0, 0]}
    for file, cases in spider_databases():
        with closing(Database(f"sqlite:///{file}")) as database:
            agent = create_sql_agent(MODEL, database, options=PATIENT)
            for case, field in product(cases, counts):
                prompt = (await agent.afirst_prompt({"question": case[field]}))[-1].text
                used = {text.strip("% ").lower() for _, text in QUOTED.findall(case["sql"])}
                for hint, value in HINT.findall(prompt):
                    is_unused = value.strip().lower() not in used
                    counts[field][is_unused] += 1
                    if options.verbose:
                        print("unused:" if is_unused else "used:", hint, "|", case[field])
    for label, (right, wrong) in zip(("English", "Chinese"), counts.values(), strict=True):
        print(f"| {label} | {right} | {wrong} |")


if __name__ == "__main__":
    rig.run(
        beaver,
        growth,
        joins,
        values,
        verbose={"action": "store_true", "help": "print each wrong join, and each hint"},
    )
