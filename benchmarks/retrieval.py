"""How often `find_tables` returns every table that a question needs, and how fast.

    python benchmarks/retrieval.py SPIDER_FOLDER [--bird BIRD_FOLDER]

SPIDER_FOLDER holds wide.sqlite, in which each table is named DB__TABLE, and questions.jsonl with
`db`, `question`, `question_zh` and `tables`. BIRD_FOLDER holds tables.json and queries.jsonl; its
tables are added to the same wide schema. The baseline is plain BM25 with plurals stripped.
"""

import argparse
import asyncio
import json
import math
import shutil
import sqlite3
import statistics
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple
from unittest import mock

import sqlglot

from chains.database import Database
from chains.sql import Knowledge
from chains.sql.retrieval.indexed_schema import IndexedSchema
from chains.sql.retrieval.vocabulary import SYNONYMS
from chains.text.words import words

Search = Callable[[str], list[str]]


class Question(NamedTuple):
    db: str
    text: str
    tables: set[str]


def read_lines(file: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in file.read_text(encoding="utf-8").split("\n") if line]


def schema_of(file: Path) -> IndexedSchema:
    with closing(Database(f"sqlite:///{file.resolve()}")) as database:
        return IndexedSchema(database.dialect, asyncio.run(database.catalog()).tables, Knowledge())


def find_tables(schema: IndexedSchema) -> Search:
    return lambda text: [table.name for table in schema.search(text, 20).tables]


def plain_bm25(schema: IndexedSchema) -> Search:
    def singular(text: str) -> list[str]:
        return [word.removesuffix("s") for word in words(text)]

    counts = {
        name: Counter(singular(" ".join([name, *(column.name for column in table.columns)])))
        for name, table in schema.tables.items()
    }
    usual = statistics.mean(count.total() for count in counts.values())
    postings: dict[str, dict[str, float]] = defaultdict(dict)
    for name, count in counts.items():
        for word, times in count.items():
            postings[word][name] = times / (times + 1.2 * (0.25 + 0.75 * count.total() / usual))

    def search(text: str) -> list[str]:
        scores: dict[str, float] = defaultdict(float)
        for holders in (postings[word] for word in dict.fromkeys(singular(text))):
            rarity = math.log(1 + (len(counts) - len(holders) + 0.5) / (len(holders) + 0.5))
            for name, weight in holders.items():
                scores[name] += rarity * weight
        return sorted(scores, key=lambda name: -scores[name])[:20]

    return search


def report(label: str, search: Search, questions: list[Question]) -> None:
    found, milliseconds = [], []
    for question in questions:
        started = time.process_time()
        found.append([name.lower() for name in search(question.text)])
        milliseconds.append(1000 * (time.process_time() - started))
    top_10, top_20 = (
        statistics.mean(q.tables <= set(f[:n]) for q, f in zip(questions, found, strict=True))
        for n in (10, 20)
    )
    print(
        f"| {label} | {len(questions)} | {top_10:.1%} | {top_20:.1%} "
        f"| {statistics.median(milliseconds):.2f} | {max(milliseconds):.2f} |"
    )


def add_bird(folder: Path, wide: Path) -> list[Question]:
    with closing(sqlite3.connect(wide)) as connection:
        known = set()
        for schema in json.loads((folder / "tables.json").read_text(encoding="utf-8")):
            names = [f"bird_{schema['db_id']}__{name}" for name in schema["table_names_original"]]
            columns, keys = schema["column_names_original"], dict(schema["foreign_keys"])
            for place, name in enumerate(names):
                definitions = [
                    f'"{column}"'
                    + (
                        f' REFERENCES "{names[columns[keys[n]][0]]}" ("{columns[keys[n]][1]}")'
                        if n in keys
                        else ""
                    )
                    for n, (table, column) in enumerate(columns)
                    if table == place
                ]
                connection.execute(f'CREATE TABLE "{name}" ({", ".join(definitions)})')
                known.add(name.lower())
    questions = []
    for line in read_lines(folder / "queries.jsonl"):
        if line["dialect"] == "sqlite":
            used = sqlglot.parse_one(line["sql"], "sqlite").find_all(sqlglot.exp.Table)
            tables = {f"bird_{line['db']}__{table.name}".lower() for table in used}
            questions.append(Question(line["db"], line["question"], tables & known))
    return questions


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("spider", type=Path)
    parser.add_argument("--bird", type=Path)
    folders = parser.parse_args()
    lines = read_lines(folders.spider / "questions.jsonl")
    english, chinese = (
        [Question(q["db"], q[key], {f"{q['db']}__{t}".lower() for t in q["tables"]}) for q in lines]
        for key in ("question", "question_zh")
    )
    schema = schema_of(folders.spider / "wide.sqlite")
    search = find_tables(schema)

    print(f"{len(schema.tables)} tables\n")
    print(
        "| Search | Questions | Top 10 | Top 20 | Median CPU ms | Slowest |\n" + "| --- " * 6 + "|"
    )
    report("Spider, plain BM25", plain_bm25(schema), english)
    report("Spider, find_tables", search, english)
    with mock.patch.dict(SYNONYMS, clear=True):
        report("Spider, find_tables without synonyms", search, english)
    names = sorted({question.db for question in english})
    for label, half in (("first", names[0::2]), ("second", names[1::2])):
        report(f"Spider, {label} half", search, [q for q in english if q.db in half])
    report("Spider in Chinese", search, chinese)
    if folders.bird:
        with tempfile.TemporaryDirectory() as scratch:
            wide = Path(shutil.copyfile(folders.spider / "wide.sqlite", Path(scratch) / "wide"))
            questions = add_bird(folders.bird, wide)
            both = schema_of(wide)
        report("BIRD, plain BM25", plain_bm25(both), questions)
        report("BIRD, find_tables", find_tables(both), questions)
    print()
    for label, asked in (("English", english), ("Chinese", chinese)):
        weak = statistics.mean(schema.search(question.text, 20).weak for question in asked)
        print(f"{label} questions whose prompt calls the search weak: {weak:.1%}")


if __name__ == "__main__":
    main()
