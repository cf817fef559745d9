"""How often `find_tables` returns every table that a question needs, and at what cost."""

import asyncio
import gc
import json
import math
import random
import shutil
import sqlite3
import statistics
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from pathlib import Path
from types import FunctionType
from typing import Any, NamedTuple

import sqlglot

from benchmarks import rig
from benchmarks.rig import renamed_schemas as habits
from benchmarks.rig import sampled, scaled, scratch
from benchmarks.rig.datasets import read_lines, sqlite_tables, tables_of
from chains.database.catalog.schema import Column, ForeignKey, Table
from chains.database.engines import dialect_named
from chains.knowledge.joins import Join, JoinGraph
from chains.knowledge.retrieval.indexed_schema import IndexedSchema
from chains.knowledge.retrieval.table_index import TableIndex
from chains.sql import Knowledge
from chains.text import english
from chains.text.business_words import BUSINESS_WORDS
from chains.text.chinese import Dictionary, dictionary
from chains.text.words import words

FIRST_HALF = {
    *("battle_death", "dog_kennels", "orchestra", "singer", "world_1"),
    *("california_schools", "european_football_2", "toxicology"),
    *("cinder", "dw", "neutron", "mall"),
}

Search = Callable[[str], list[str]]

SIZES = (1_000, 5_000)
QUESTIONS = (
    "Which customers placed the most orders last month, and what was their total refund amount?",
    "上个月每个地区下单最多的客户是谁，他们的退款金额和优惠券数量是多少？",
)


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
        for question in sampled(questions):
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
    lines = read_lines(data / "spider/questions.jsonl")
    tables = asyncio.run(sqlite_tables(data / "spider/wide.sqlite"))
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
        wide = shutil.copyfile(data / "spider/wide.sqlite", scratch() / "wide")
        questions = add_bird(data / "bird", wide)
        yield "BIRD", Case(asyncio.run(sqlite_tables(wide)), questions)
    translate = habits.into_chinese(
        (part.name for table in tables for part in (table, *table.columns)),
        " ".join(question.text for question in chinese.questions),
    )
    for label, habit in sampled(
        {
            "prefixed": habits.prefixed,
            "run together": habits.run_together,
            "abbreviated": habits.abbreviated,
            "in Chinese": translate,
            "in pinyin": lambda name: habits.in_pinyin(translate(name)),
            "in initials": lambda name: habits.in_pinyin(translate(name), 1),
        }.items()
    ):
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
        for file in sampled(sorted(folder.glob("schemas/*.sql")))
    ]


def commented(file: Path) -> Case:
    tables = tables_of(file)
    return Case(
        tables, [Question(file.stem, t.comment, {t.name.lower()}) for t in tables if t.comment]
    )


def recall() -> None:
    """The per cent of questions with all their tables in the top 10 / top 20.

    BIRD's tables are added to Spider's wide schema. The comments of mall and RuoYi serve as
    questions. The baseline is plain BM25 with plurals stripped. The halves are split by database.
    """
    data = rig.data()
    halves = "First half", "Second half"
    rig.table("Set", "Questions", "All", *halves, "Plain BM25", "Median ms", "Slowest")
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


def generated(size: int, spell: Callable[[str], str]) -> list[Table]:
    """Twelve columns a table, nearly all of distinct names; half of the tables join one hub."""
    chance = random.Random(0)
    spelled = {word: spell(word) for word in BUSINESS_WORDS}
    vocabulary = list(spelled)

    def name() -> tuple[str, str]:
        picked = chance.sample(vocabulary, 2)
        return chance.choice(("_", "")).join(map(spelled.__getitem__, picked)), "".join(picked)

    tables: list[Table] = []
    for place in range(size):
        columns = tuple(
            Column(own, "text", "text", comment=said) for own, said in (name() for _ in range(12))
        )
        targets = [chance.choice(tables), *tables[: place % 2]] if tables else []
        keys = tuple(ForeignKey((columns[0].name,), target.name, ("id",)) for target in targets)
        tables.append(Table(f"t_{name()[0]}_{place}", columns, foreign_keys=keys))
    return tables


def held_by(build: Callable[[], Any]) -> tuple[Any, float, float]:
    """What is built, its CPU seconds, and the megabytes that it holds beside the tables."""
    started = time.process_time()
    built = build()
    seconds = time.process_time() - started
    seen, waiting, size = set(), [built], 0
    while waiting:
        held = waiting.pop()
        if id(held) not in seen and not isinstance(held, Table | type | FunctionType):
            seen.add(id(held))
            size += sys.getsizeof(held)
            waiting += [*held, *held.values()] if isinstance(held, dict) else gc.get_referents(held)
    return built, seconds, size / 1e6


def measure(tables: list[Table]) -> list[float]:
    joins = JoinGraph(tables, [Join(t.name, key) for t in tables for key in t.foreign_keys])
    index, seconds, megabytes = held_by(lambda: TableIndex(tables, joins))
    searches = []
    for question in QUESTIONS:
        milliseconds = []
        for turn in range(9):
            started = time.process_time()
            index.search(f"{question} {turn}", 20)
            milliseconds.append(1000 * (time.process_time() - started))
        searches.append(statistics.median(milliseconds))
    return [seconds, megabytes, *searches]


def cost() -> None:
    """What table search costs: its word lists on first use, and its index as a schema grows."""
    sizes = [scaled(size, 10) for size in SIZES]
    for label, load in (("English words", english.read_ranks), ("Chinese dictionary", Dictionary)):
        print("{}, on first use: {:.2f} s, {:.0f} MB".format(label, *held_by(load)[1:]))
    dictionary()
    rig.table("Names, with Chinese comments", "Tables", "Build s", "MB", "English ms", "Chinese ms")
    for label, spell in (
        ("English", lambda word: BUSINESS_WORDS[word][0]),
        ("Pinyin", habits.in_pinyin),
    ):
        small, large = (measure(generated(size, spell)) for size in sizes)
        ratios = [after / before for before, after in zip(small, large, strict=True)]
        for size, figures in zip((*sizes, "ratio"), (small, large, ratios), strict=True):
            print(f"| {label} | {size} |", *(f"{figure:.1f} |" for figure in figures))


if __name__ == "__main__":
    rig.run(recall, cost)
