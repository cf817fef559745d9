"""What table search costs: its word lists on first use, and its index as a schema grows.

python -m benchmarks.retrieval_cost
"""

import gc
import random
import statistics
import sys
import time
from collections.abc import Callable
from types import FunctionType
from typing import Any

from benchmarks.renamed_schemas import in_pinyin
from chains.database.catalog.schema import Column, ForeignKey, Table
from chains.knowledge.joins import Join, JoinGraph
from chains.knowledge.retrieval.table_index import TableIndex
from chains.text import english
from chains.text.business_words import BUSINESS_WORDS
from chains.text.chinese import Dictionary, dictionary

SIZES = (1_000, 5_000)
QUESTIONS = (
    "Which customers placed the most orders last month, and what was their total refund amount?",
    "上个月每个地区下单最多的客户是谁，他们的退款金额和优惠券数量是多少？",
)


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


def cost(build: Callable[[], Any]) -> tuple[Any, float, float]:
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
    index, seconds, megabytes = cost(lambda: TableIndex(tables, joins))
    searches = []
    for question in QUESTIONS:
        milliseconds = []
        for turn in range(9):
            started = time.process_time()
            index.search(f"{question} {turn}", 20)
            milliseconds.append(1000 * (time.process_time() - started))
        searches.append(statistics.median(milliseconds))
    return [seconds, megabytes, *searches]


def main() -> None:
    for label, load in (("English words", english.read_ranks), ("Chinese dictionary", Dictionary)):
        print("{}, on first use: {:.2f} s, {:.0f} MB".format(label, *cost(load)[1:]))
    dictionary()
    print("\n| Names, with Chinese comments | Tables | Build s | MB | English ms | Chinese ms |")
    print("| --- " * 6 + "|")
    for label, spell in (("English", lambda word: BUSINESS_WORDS[word][0]), ("Pinyin", in_pinyin)):
        small, large = (measure(generated(size, spell)) for size in SIZES)
        ratios = [after / before for before, after in zip(small, large, strict=True)]
        for size, figures in zip((*SIZES, "ratio"), (small, large, ratios), strict=True):
            print(f"| {label} | {size} |", *(f"{figure:.1f} |" for figure in figures))


if __name__ == "__main__":
    main()
