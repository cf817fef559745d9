"""Listing and matching with 100,000 turns and 10,000 verified queries, beside a tenth of that.

    python -m benchmarks.store

All of it belongs to one person and one database, which is the worst case. Exits with 1 if any
measure takes more than twice as long.
"""

import asyncio
import random
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial

from app.records.library import Library
from app.store import conversations, tables, verified
from app.store.connection import Store
from chains.caller import UNCONFINED

OWNER, SHELF = "owner", "shop/shop"
TURNS_EACH = 10
WORDS = [f"{a}{b}{c}" for a in "bdgklmnprt" for b in ("al", "en", "ir", "os") for c in "aeiou"]


def question(draw: random.Random) -> str:
    """A few words are in most questions, as in real ones."""
    words = draw.choices(WORDS, [1 / rank for rank in range(1, len(WORDS) + 1)], k=5)
    return f"Total of {' '.join(words)} {draw.randrange(10**6)}?"


def fill(store: Store, turns: int) -> list[str]:
    draw = random.Random(0)
    result = {"answer": "There.", "sql": "SELECT 1", "rows": [[n, "text"] for n in range(20)]}
    heads, rows = [], []
    for number in range(turns // TURNS_EACH):
        key, asked = (
            conversations.key_of(OWNER, str(number)),
            [question(draw) for _ in range(TURNS_EACH)],
        )
        own = {"owner": OWNER, "kind": "sql-agent", "created": number}
        heads.append(
            {
                **own,
                "key": key,
                "id": str(number),
                "title": asked[0],
                "searched": "\n".join(asked).lower(),
                "updated": number,
            }
        )
        own |= {"conversation": key, "database": "shop", "recap": "There.", "size": 300}
        own |= {"is_follow_up": False, "result": result, "rights": {}}
        rows += ({**own, "id": f"{number}-{n}", "question": text} for n, text in enumerate(asked))
    pairs = [(question(draw), "SELECT 1") for _ in range(turns // 10)]

    def write(connection):
        connection.execute(tables.conversations.insert(), heads)
        connection.execute(tables.turns.insert(), rows)
        verified.put(connection, SHELF, UNCONFINED, pairs)

    store.run(write, writes=True)
    return [text for text, _ in pairs]


def measures(folder: str, turns: int) -> dict[str, Callable[[], object]]:
    store = Store(f"sqlite:///{folder}/{turns}")
    known, draw = fill(store, turns), random.Random(1)
    library = Library(store, {"shop": SHELF}, lambda: None)
    library.refresh()
    index = asyncio.run(library.of("shop"))
    read, page = (
        partial(store.run, writes=False),
        partial(conversations.page, owner=OWNER, kinds=["sql-agent"], limit=50),
    )
    return {
        "List conversations": lambda: read(partial(page, search="", cursor="")),
        "Their last page": lambda: read(partial(page, search="", cursor="60.z")),
        "Search them, finding none": lambda: read(partial(page, search="absent", cursor="")),
        "Open one": lambda: read(lambda c: conversations.turns_of(c, OWNER, "7", None, 50)),
        "List verified queries": lambda: read(lambda c: verified.page(c, SHELF, None, 51)),
        "Match the same question": lambda: index.same(draw.choice(known).upper()),
        "Find similar ones": lambda: index.similar(question(draw), 8),
    }


def milliseconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return 1000 * (time.perf_counter() - started)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        small, large = measures(folder, 10_000), measures(folder, 100_000)
        print("| Measure | A tenth, ms | All, ms | Ratio |\n" + "| --- " * 4 + "|")
        ratios = []
        for name in small:
            pairs = [(milliseconds(small[name]), milliseconds(large[name])) for _ in range(200)]
            few, many = (statistics.median(each) for each in zip(*pairs, strict=True))
            ratios.append(many / few)
            print(f"| {name} | {few:.2f} | {many:.2f} | {ratios[-1]:.2f} |")
    sys.exit(max(ratios) > 2)


if __name__ == "__main__":
    main()
