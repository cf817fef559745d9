"""What the first prompt holds on real warehouses, and what a large schema costs.

    python -m benchmarks.prompts [BEAVER_FOLDER]

BEAVER_FOLDER holds schemas/DB.sql and questions.jsonl, with `db`, `question`, `sql` and `tables`.
The schemas are loaded into SQLite. With no folder, invented schemas of 500 and 5,000 tables are
compared. No model is called. Exits with 1 if it misses a target.
"""

import argparse
import asyncio
import gc
import json
import random
import re
import sqlite3
import statistics
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Iterable
from contextlib import closing
from os.path import commonprefix
from pathlib import Path
from unittest import mock

import sqlglot
from sqlglot import exp

from benchmarks.schemas import tables_of
from chains.database import Column, Database, Table
from chains.knowledge.retrieval import survey
from chains.models import ModelOptions, create_model
from chains.sql import SqlAgentOptions, create_sql_agent

MODEL = create_model(
    ModelOptions(provider="compatible", model="unused", base_url="http://127.0.0.1:9/v1")
)
UNKNOWN_TO_SQLITE = re.compile("^(enum|set).*| unsigned")
PATIENT = SqlAgentOptions(sampling_wait=600)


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


async def beaver(folder: Path, scratch: Path) -> bool:
    lines = (folder / "questions.jsonl").read_text("utf-8").splitlines()
    questions = [json.loads(line) for line in lines]
    print(
        "| Schema | Questions | Tables and columns | All in detail | Characters | Stable prefix |"
    )
    print("| --- " * 6 + "|")
    totals: list[tuple[bool, bool, int, float]] = []
    for name in sorted({question["db"] for question in questions}):
        tables = tables_of(folder / "schemas" / f"{name}.sql")
        columns = {t.name.lower(): {c.name.lower() for c in t.columns} for t in tables}
        asked = [question for question in questions if question["db"] == name]
        with closing(Database(create(scratch / name, tables))) as database:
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
    return complete >= 0.98 and prefix >= 0.6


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


async def scaling(scratch: Path) -> bool:
    print(
        "\n| Tables | Profile, CPU s | Peak MB | A question, CPU ms | Queries | After a restart |"
    )
    print("| --- " * 6 + "|")
    figures = []
    for count in (500, 5_000):
        tables = invented(count)
        url, question = create(scratch / f"{count}", tables, rows=10), f"Status of {tables[1].name}"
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
    print("\nTen times the tables: {:.1f} times the time, {:.1f} times the memory.".format(*ratios))
    return max(ratios) <= 12


async def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("beaver", type=Path, nargs="?")
    folder = parser.parse_args().beaver
    with (
        tempfile.TemporaryDirectory() as scratch,
        mock.patch.object(survey, "user_cache_path", lambda _: Path(scratch)),
        # So that both sizes are read whole, and their costs can be compared.
        mock.patch("chains.knowledge.retrieval.survey.TOTAL_SECONDS", 600),
    ):
        met = await (beaver(folder, Path(scratch)) if folder else scaling(Path(scratch)))
    sys.exit(not met)


if __name__ == "__main__":
    asyncio.run(main())
