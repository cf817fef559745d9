"""How often `find_tables` returns every table that a question needs, and how fast.

    python -m benchmarks.retrieval DATA_FOLDER

DATA_FOLDER holds any of these:

    spider/  wide.sqlite, in which each table is named DB__TABLE, and questions.jsonl with `db`,
             `question`, `question_zh` and `tables`
    bird/    tables.json and queries.jsonl; its tables are added to Spider's wide schema
    beaver/  schemas/DB.sql, and questions.jsonl with `db`, `question` and `tables`
    mall/mall.sql, ruoyi/ruoyi.sql  MySQL dumps, whose table comments serve as questions

The baseline is plain BM25 with plurals stripped. The halves are split by database.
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
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

import sqlglot

from benchmarks import renamed_schemas as habits
from benchmarks.schemas import tables_of
from chains.database import Database
from chains.database.catalog.schema import Table
from chains.database.engines import dialect_named
from chains.knowledge.retrieval.indexed_schema import IndexedSchema
from chains.sql import Knowledge
from chains.text.words import words

FIRST_HALF = {
    *("battle_death", "dog_kennels", "orchestra", "singer", "world_1"),
    *("california_schools", "european_football_2", "toxicology"),
    *("cinder", "dw", "neutron", "mall"),
}

Search = Callable[[str], list[str]]


class Question(NamedTuple):
    db: str
    text: str
    tables: set[str]


class Case(NamedTuple):
    tables: Sequence[Table]
    questions: list[Question]

    def on(self, renamed: Sequence[Table]) -> "Case":
        names = {
            old.name.lower(): new.name.lower()
            for old, new in zip(self.tables, renamed, strict=True)
        }
        return Case(
            renamed, [q._replace(tables={names[t] for t in q.tables}) for q in self.questions]
        )


def read_lines(file: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in file.read_text(encoding="utf-8").split("\n") if line]


def tables_in(file: Path) -> Sequence[Table]:
    with closing(Database(f"sqlite:///{file.resolve()}")) as database:
        return asyncio.run(database.catalog()).tables


def find_tables(tables: Sequence[Table]) -> Search:
    dialect = dialect_named("mysql")
    schema = IndexedSchema(dialect, tables, Knowledge())
    return lambda text: [table.name for table in schema.search(text, 20).tables]


def plain_bm25(tables: Sequence[Table]) -> Search:
    def singular(text: str) -> list[str]:
        return [word.removesuffix("s") for word in words(text)]

    counts = {
        table.name: Counter(
            singular(" ".join(f"{part.name} {part.comment}" for part in (table, *table.columns)))
        )
        for table in tables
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


def report(label: str, cases: list[Case], tops: tuple[int, int] = (10, 20)) -> None:
    results, baseline, milliseconds = [], [], []
    for tables, questions in cases:
        search, plain = find_tables(tables), plain_bm25(tables)
        for question in questions:
            started = time.process_time()
            results.append((question, search(question.text)))
            milliseconds.append(1000 * (time.process_time() - started))
            baseline.append((question, plain(question.text)))

    def found(pairs: list[tuple[Question, list[str]]]) -> str:
        shares = (
            sum(q.tables <= set(map(str.lower, names[:top])) for q, names in pairs) / len(pairs)
            for top in tops
        )
        return " / ".join(f"{100 * share:.1f}" for share in shares) if pairs else "-"

    first, second = (
        [r for r in results if (r[0].db in FIRST_HALF) == side] for side in (True, False)
    )
    print(
        f"| {label} | {len(results)} | {found(results)} | {found(first)} | {found(second)} "
        f"| {found(baseline)} | {statistics.median(milliseconds):.1f} | {max(milliseconds):.1f} |"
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


def spider(data: Path) -> Iterator[tuple[str, Case]]:
    lines, tables = (
        read_lines(data / "spider/questions.jsonl"),
        tables_in(data / "spider/wide.sqlite"),
    )
    english, chinese = (
        Case(
            tables,
            [
                Question(q["db"], q[key], {f"{q['db']}__{t}".lower() for t in q["tables"]})
                for q in lines
            ],
        )
        for key in ("question", "question_zh")
    )
    yield "Spider", english
    yield "Spider in Chinese", chinese
    if (data / "bird").is_dir():
        with tempfile.TemporaryDirectory() as scratch:
            wide = Path(shutil.copyfile(data / "spider/wide.sqlite", Path(scratch) / "wide"))
            questions = add_bird(data / "bird", wide)
            yield "BIRD", Case(tables_in(wide), questions)
    translate = habits.into_chinese(
        (part.name for table in tables for part in (table, *table.columns)),
        " ".join(question.text for question in chinese.questions),
    )
    for label, habit in {
        "prefixed": habits.prefixed,
        "run together": habits.run_together,
        "abbreviated": habits.abbreviated,
        "in Chinese": translate,
        "in pinyin": lambda name: habits.in_pinyin(translate(name)),
        "in initials": lambda name: habits.in_pinyin(translate(name), 1),
    }.items():
        renamed = habits.renamed(tables, habit)
        yield f"Synthetic: names {label}, English questions", english.on(renamed)
        yield f"Synthetic: names {label}, Chinese questions", chinese.on(renamed)


def beaver(folder: Path) -> list[Case]:
    questions = [
        Question(line["db"], line["question"], set(map(str.lower, line["tables"])))
        for line in read_lines(folder / "questions.jsonl")
    ]
    return [
        Case(tables_of(file), [question for question in questions if question.db == file.stem])
        for file in sorted(folder.glob("schemas/*.sql"))
    ]


def commented(file: Path) -> Case:
    tables = tables_of(file)
    return Case(
        tables, [Question(file.stem, t.comment, {t.name.lower()}) for t in tables if t.comment]
    )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    print("Per cent in the top 10 / top 20\n")
    print("| Set | Questions | All | First half | Second half | Plain BM25 | Median ms | Slowest |")
    print("| --- " * 8 + "|")
    if (data / "beaver").is_dir():
        report("BEAVER", beaver(data / "beaver"))
    for label, case in spider(data) if (data / "spider").is_dir() else ():
        report(label, [case])
    dumps = (data / "mall/mall.sql", data / "ruoyi/ruoyi.sql")
    if cases := [commented(file) for file in dumps if file.is_file()]:
        report("Synthetic: comments as questions (top 1 / 3)", cases, (1, 3))
        for label, habit in {
            "comments removed": None,
            "comments removed, names in pinyin": habits.in_pinyin,
            "comments removed, names in initials": lambda name: habits.in_pinyin(name, 1),
        }.items():
            bare = [case.on(habits.without_comments(case.tables, habit)) for case in cases]
            report(f"Synthetic: {label} (top 3 / 10)", bare, (3, 10))


if __name__ == "__main__":
    main()
