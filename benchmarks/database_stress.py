"""Huge values and a greedy caller, against the running service. database_bounds.py runs it.

Each case gets a fresh service. Memory is the sum of its own peak and its children's, over what they
held before. A stall is the slowest /healthz meanwhile.
"""

import re
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from multiprocessing import get_context
from pathlib import Path

import httpx
import psutil

from tests.database.helpers import SLOW, product
from tests.support.database_servers import run_sql
from tests.support.scripted_model import ScriptedModel
from tests.support.scripted_model import run_sql as run_query
from tests.support.service import Service

MOST_MEGABYTES, LONGEST_STALL, LONGEST_WAIT = 150, 0.1, 1.0
KEYS = {name: name * 32 for name in "ab"}


def times(count: int, cell: str) -> str:
    return ", ".join([cell] * count)


WIDE = {"1,600 columns by 1,000 rows": product(times(1600, "d0.n"), 3)}
CASES = {
    "mysql": {
        **WIDE,
        "control characters": product("repeat(char(1 USING utf8mb4), 8000)", 3),
        "20 cells of 16 MB": "SELECT " + times(20, "repeat('x', 16000000)"),
        "300 cells of 1 MB": "SELECT " + times(300, "repeat('x', 1000000)"),
    },
    "postgresql": {
        **WIDE,
        "control characters": product("repeat(chr(1), 8000)", 3),
        "a value of 200 MB": "SELECT repeat('x', 200000000)",
        "an array of 10 million": "SELECT array_agg(n) FROM generate_series(1, 10000000) n",
        "300 cells of 1 MB": "SELECT " + times(300, "repeat('x', 1000000)"),
        "an error of 200 MB": "SELECT repeat('x', 200000000)::int",
    },
    "sqlite": {
        **WIDE,
        "control characters": product("printf('%.*c', 8000, char(1))", 3),
        "8 cells of 100 MB": f"SELECT {times(8, 'zeroblob(100000000)')}",
        "50 cells of 1 MB": f"SELECT {times(50, 'zeroblob(1000000)')}",
    },
    "duckdb": {
        **WIDE,
        "control characters": product("repeat(chr(1), 8000)", 3),
        "a value of 200 MB": "SELECT repeat('x', 200000000)",
        "50 cells of 1 MB": "SELECT " + times(50, "repeat('x', 1000000)"),
    },
}
STORED = {
    "mysql": "repeat('x', 16000000)",
    "postgresql": "repeat('x', 200000000)",
    "sqlite": "printf('%.*c', 100000000, 'x')",
    "duckdb": "repeat('x', 100000000)",
}


def megabytes(pid: int, field: str) -> float:
    with suppress(OSError, IndexError):
        return (
            int(re.findall(rf"{field}:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) / 1e3
        )
    return 0


def family(pid: int) -> list[int]:
    return [pid, *(child.pid for child in psutil.Process(pid).children())]


def post(url: str, path: str, body: dict, key: str = "a") -> str:
    headers = {"Authorization": f"Bearer {KEYS[key]}"}
    reply = httpx.post(url + path, json=body, headers=headers, timeout=120, trust_env=False)
    return f"{reply.status_code}, {len(reply.content) / 1e6:.1f} MB"


def watched(service: Service, has_ended: Callable[[], bool]) -> tuple[float, float]:
    """The peak of memory and the slowest health check."""
    pid, peak, stall = service.process.pid, 0.0, 0.0
    for each in family(pid):
        Path(f"/proc/{each}/clear_refs").write_text("5")
    service.http.get("/healthz")  # The first one pays for its connection.
    while True:
        is_last = has_ended()
        started = time.perf_counter()
        service.http.get("/healthz")
        stall = max(stall, time.perf_counter() - started)
        peak = max(peak, sum(megabytes(each, "VmHWM") for each in family(pid)))
        if is_last:
            return peak, stall
        time.sleep(0.005)


def measure(engine: str, empty: str, stored: str) -> bool:
    run_sql(empty, "CREATE TABLE notes (id INT)")
    run_sql(
        stored,
        f"CREATE TABLE notes (id INT, body {'LONGTEXT' if engine == 'mysql' else 'TEXT'})",
        f"INSERT INTO notes VALUES (1, {STORED[engine]})",
    )
    toml = f'[databases.empty]\nurl = "{empty}"\n[databases.stored]\nurl = "{stored}"\n'
    toml += "".join(f'[keys.{name}]\nkey = "{key}"\n' for name, key in KEYS.items())
    question = {"question": "How many notes are there?", "mode": "sql"}
    cases = {name: ("/sql/invoke", {"sql": sql}) for name, sql in CASES[engine].items()}
    cases["a huge stored cell"] = (
        "/sql/invoke",
        {"sql": "SELECT * FROM notes", "database": "stored"},
    )
    cases["a question beside it"] = "/sql-agent/invoke", {**question, "database": "stored"}
    passed = True
    # Another process takes in the replies, so that reading them delays no health check.
    with (
        ScriptedModel(lambda _: run_query("SELECT count(*) FROM notes")) as model,
        get_context("spawn").Pool(1) as client,
    ):
        for name, (path, body) in cases.items():
            with Service(model, toml=toml, ASKSERVE_QUERY_TIMEOUT=60) as service:
                client.apply(post, (service.url, "/sql-agent/invoke", {"input": question}))
                before = sum(megabytes(each, "VmRSS") for each in family(service.process.pid))
                call = client.apply_async(post, (service.url, path, {"input": body}))
                peak, stall = watched(service, call.ready)
            passed &= peak - before <= MOST_MEGABYTES and stall <= LONGEST_STALL
            print(
                f"{engine:10} {name:28} {peak - before:5.0f} MB more, stall {stall * 1000:4.0f} ms"
                f" (reply {call.get()})",
                flush=True,
            )
    return measure_turns(engine, toml) and passed


def measure_turns(engine: str, toml: str) -> bool:
    """One key sends a batch of slow queries, and as many one by one."""
    with (
        ScriptedModel() as model,
        Service(model, toml=toml, ASKSERVE_QUERY_TIMEOUT=5) as service,
        ThreadPoolExecutor(17) as greedy,
    ):

        def wait_of_another() -> float:
            started = time.perf_counter()
            post(service.url, "/sql/invoke", {"input": {"sql": "SELECT 1"}}, key="b")
            return time.perf_counter() - started

        wait_of_another()
        alone = wait_of_another()
        greedy.submit(post, service.url, "/sql/batch", {"inputs": [{"sql": SLOW}] * 16})
        for _ in range(16):
            greedy.submit(post, service.url, "/sql/invoke", {"input": {"sql": SLOW}})
        time.sleep(2)
        beside = wait_of_another()
    print(f"{engine:10} SELECT 1 beside 32 slow queries {beside:.2f} s, alone {alone:.2f} s")
    return beside <= LONGEST_WAIT
