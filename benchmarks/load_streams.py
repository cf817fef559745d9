"""Many streams at once through one worker: is each complete, and how much memory do they take?

python -m benchmarks.load_streams [--streams 2000]
"""

import argparse
import asyncio
from collections import Counter

import aiohttp

from benchmarks.load_rig import call, conclude, megabytes, serving
from chains.runtime.base import add_up
from tests.support.scripted_model import Say, run_sql

MEMORY_LIMIT_MB = 500
SQL = "SELECT product_name, price, stock FROM products WHERE stock > 1000"
TEXT = " ".join(["The stock is high."] * 40)
REPLY = " ".join(["Le stock est haut."] * 40)
SECONDS_BETWEEN_STARTS = 0.02
# 200 tokens take 2 minutes, so that the first stream is still open when the last one starts.
TOKEN_DELAY = 0.6
REQUESTS = [
    ("/translate/stream", {"text": TEXT, "language": "French"}),
    ("/sql-agent/stream", {"question": "Which products have stock greater than 1000?"}),
]


def script(body):
    return run_sql(SQL) if body.get("tools") else Say(REPLY, token_delay=TOKEN_DELAY)


async def run_streams(url, count, rows):
    async def stream(number):
        await asyncio.sleep(number * SECONDS_BETWEEN_STARTS)
        path, input = REQUESTS[number % 2]
        outcome = await call(session, path, {"input": input})
        if outcome.code != "ok":
            return f"{outcome.status} {outcome.code}"
        match add_up(outcome.parts):
            case str(text) if text == REPLY:
                return "complete"
            case {"answer": answer, "rows": found} if (answer, found) == (REPLY, rows):
                return "complete"
        return "wrong output"

    async with aiohttp.ClientSession(
        url, connector=aiohttp.TCPConnector(limit=0), timeout=aiohttp.ClientTimeout(600)
    ) as session:
        return Counter(await asyncio.gather(*map(stream, range(count))))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--streams", type=int, default=2000)
    count = parser.parse_args().streams
    with serving(script, ASKSERVE_MAX_MODEL_CALLS=count, ASKSERVE_MODEL_TIMEOUT=600) as (
        service,
        model,
        _,
    ):
        rows = service.invoke("/sql", {"sql": SQL})["rows"]
        idle = megabytes(service, "VmRSS")
        outcomes = asyncio.run(run_streams(service.url, count, rows))
        peak = megabytes(service, "VmHWM")
    print(f"{count} streams, half of them SQL questions with {len(rows)} rows: {dict(outcomes)}")
    print(f"Model calls open at once: {model.most_open_calls}")
    print(f"Resident memory: {idle} MB idle, {peak} MB at the peak ({peak / idle:.2f} times)")
    conclude(
        {
            "every stream is complete and right": outcomes["complete"] == count,
            "all were open at once": model.most_open_calls >= count,
            f"the peak is under {MEMORY_LIMIT_MB} MB": peak < MEMORY_LIMIT_MB,
        }
    )


if __name__ == "__main__":
    main()
