"""Ten times the tables, rows, batch items or text: how much more time and memory?

python -m benchmarks.scaling

Each request goes through the whole application in this process, so that tracemalloc sees it.
"""

import asyncio
import gc
import sqlite3
import tempfile
import time
import tracemalloc
from contextlib import closing
from pathlib import Path
from statistics import median

import httpx

from app.server import create_app
from app.settings import Settings
from benchmarks.load_rig import conclude, forget_own_settings
from benchmarks.workload import SENTENCE, TRANSLATED_SENTENCE, model_process
from tests.support.scripted_model import run_sql

MOST_GROWTH = 12
ROUNDS = 5


def script(body):
    if body.get("tools"):
        return run_sql("SELECT name FROM ledger_0")
    text = body["messages"][-1]["content"]
    return TRANSLATED_SENTENCE if text == SENTENCE else text.replace("warehouse", "entrepôt")


def database(folder, tables, rows):
    path = Path(folder) / f"{tables}-{rows}.db"
    with closing(sqlite3.connect(path)) as connection, connection:
        for number in range(tables):
            connection.execute(
                f"CREATE TABLE ledger_{number} (id INTEGER PRIMARY KEY, name TEXT, "
                f"price DECIMAL(10, 2), parent INTEGER REFERENCES ledger_{number // 2} (id), "
                # Tables of one shape would be a family of shards, and cost as little as one.
                f"debit_{number} INTEGER, credit_{number} INTEGER)"
            )
            values = [(f"item {number} {row}", row + 0.25) for row in range(rows)]
            connection.executemany(
                f"INSERT INTO ledger_{number} VALUES (NULL, ?, ?, 1, 0, 0)", values
            )
    return str(path)


def tables(folder, size):
    """The first question, which reads and indexes the schema."""
    input = {"question": "Which names are in ledger 0?", "mode": "rows"}
    return database(folder, size, 5), "/sql-agent/invoke", {"input": input}


def rows(folder, size):
    return database(folder, 1, size), "/sql/invoke", {"input": {"sql": "SELECT * FROM ledger_0"}}


def batch_items(folder, size):
    return "", "/translate/batch", {"inputs": [{"text": SENTENCE, "language": "en"}] * size}


def paragraphs(folder, size):
    sentence = "The **warehouse** number {} sent its [list](https://example.com) before winter. "
    text = "\n\n".join((sentence.format(number) * 5).strip() for number in range(size))
    input = {"text": text, "language": "French", "format": "markdown"}
    return "", "/translate/invoke", {"input": input}


async def cost(model, database_url, path, body, *, traced):
    """Seconds, or with `traced` the peak of newly allocated bytes."""
    settings = Settings(
        base_url=model.url,
        model="scripted",
        database_url=database_url,
        max_rows=100_000,
        log_level="warning",
    )
    app = create_app(settings)
    client = httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://localhost")
    async with app.router.lifespan_context(app), client:
        await client.get(f"{path.rpartition('/')[0]}/input_schema")
        gc.collect()
        if traced:
            tracemalloc.start()
        started = time.perf_counter()
        response = await client.post(path, json=body)
        seconds, peak = time.perf_counter() - started, tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert response.status_code == 200, response.text
    return peak if traced else seconds


def main():
    forget_own_settings()
    checks = {}
    with model_process(script) as model, tempfile.TemporaryDirectory() as folder:
        for case, size in ((tables, 100), (rows, 2000), (batch_items, 25), (paragraphs, 400)):
            pair = [case(folder, size), case(folder, size * 10)]

            def both(traced, pair=pair):
                return [asyncio.run(cost(model, *request, traced=traced)) for request in pair]

            both(traced=False)
            times = zip(*(both(traced=False) for _ in range(ROUNDS)), strict=True)
            (short, long), (small, large) = map(median, times), both(traced=True)
            claim = (
                f"{size:,} to {size * 10:,} {case.__name__.replace('_', ' ')}: "
                f"{short * 1000:,.0f} to {long * 1000:,.0f} ms ({long / short:.1f} times), "
                f"{small / 1e6:.1f} to {large / 1e6:.1f} MB ({large / small:.1f} times)"
            )
            checks[claim] = max(long / short, large / small) <= MOST_GROWTH
    conclude(checks)


if __name__ == "__main__":
    main()
