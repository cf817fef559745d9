"""What one caller can cost the others over HTTP: `python -m benchmarks.http_bounds [PART...]`.

Each measure starts `askserve serve` anew on SQLite, with a scripted model. Linux only.
"""

import asyncio
import json
import socket
import sys
import time
from contextlib import ExitStack, contextmanager

import psutil
from langchain_core.tools import tool

from benchmarks.load_rig import forget_own_settings, megabytes

MAX_MEGABYTES, MAX_STALL_MS, MAX_WAIT_SECONDS, MAX_CPU_AFTER_LEAVING = 150, 100, 1, 1

COUNTING = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {}) "
LONG = COUNTING.format(8) + "SELECT hex(zeroblob(500000)) FROM n"
WIDE = COUNTING.format(1000) + f"SELECT {', '.join(['i'] * 1600)} FROM n"
SIZE = 1_900_000
DOCUMENTS = {
    "markdown": "Some *marked* words with `code` and a [link](a.md) in a sentence.\n\n",
    "markdown, one paragraph": "Some *marked* words and a [link](a.md) in a sentence. ",
    "html": "<p>Some <b>marked</b> words &amp; more.</p>",
    "text": "Some words for {name} in a sentence. ",
}
_ticks = {"longest": 0.0}


@tool
async def longest_turn() -> float:
    """The most CPU time, in ms, that the process spent between two turns of its event loop."""

    async def watch():
        while True:
            before = time.process_time()
            await asyncio.sleep(0.002)
            _ticks["longest"] = max(_ticks["longest"], time.process_time() - before)

    if "task" not in _ticks:
        _ticks["task"] = asyncio.create_task(watch())
    longest, _ticks["longest"] = _ticks["longest"], 0.0
    return round(longest * 1000)


@contextmanager
def serving(sql="SELECT 1"):
    from tests.support.scripted_model import Say, ScriptedModel, run_sql
    from tests.support.service import Service

    def script(body):
        names = [each["function"]["name"] for each in body.get("tools", ())]
        if "sql_execute" in names:
            return run_sql(sql)
        if "ask_database" in names and body["messages"][-1]["role"] == "user":
            return Say(calls=[("ask_database", {"question": "How many?"})])
        return Say("Here are the rows that you asked for.")

    tools = "benchmarks.http_bounds:longest_turn"
    with (
        ScriptedModel(script, record=False) as model,
        Service(model, ASKSERVE_TOOLS=tools) as service,
    ):
        yield service


def send(service, path, body):
    """A caller that has sent its request, and reads nothing."""
    data = json.dumps(body).encode()
    head = f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(data)}\r\n\r\n"
    connection = socket.create_connection(("127.0.0.1", service.port))
    connection.sendall(head.encode() + data)
    return connection


def cpu_until_idle(service):
    process = psutil.Process(service.process.pid)
    first = last = sum(process.cpu_times()[:2])
    for _ in range(120):
        time.sleep(1)
        before, last = last, sum(process.cpu_times()[:2])
        if last - before < 0.05:
            break
    return last - first


def parsing():
    """Six callers send a document each, and leave after 3 s."""
    for name, piece in DOCUMENTS.items():
        document = {"text": piece * (SIZE // len(piece)), "format": name.partition(",")[0]}
        with serving() as service:
            service.invoke("/sql-agent", {"question": "How many?"})
            with ExitStack() as callers:
                for _ in range(6):
                    body = {"input": {**document, "language": "en"}}
                    callers.enter_context(send(service, "/translate/invoke", body))
                time.sleep(3)
            process = psutil.Process(service.process.pid)
            started, cpu = time.perf_counter(), sum(process.cpu_times()[:2])
            service.invoke("/sql-agent", {"question": "How many?"})
            wait = time.perf_counter() - started
            cpu = sum(process.cpu_times()[:2]) - cpu + cpu_until_idle(service)
        print(f"{name}: the next question takes {wait:.2f} s; {cpu:.2f} s of CPU after they left")
        yield wait <= MAX_WAIT_SECONDS and cpu <= MAX_CPU_AFTER_LEAVING


def results():
    """One request for a large result, after the same request for a small one."""
    question = {"input": {"question": "How many?"}}

    def mcp(sql):
        call = {"name": "sql_execute", "arguments": {"sql": sql}}
        return {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}

    cases = [
        ("/sql/batch", "64 of 8 MB", LONG, lambda sql: {"inputs": [{"sql": sql}] * 64}),
        ("/sql/batch", "64 wide", WIDE, lambda sql: {"inputs": [{"sql": sql}] * 64}),
        (
            "/sql/batch",
            "8 small, then 56 of 8 MB",
            LONG,
            lambda sql: {"inputs": [{"sql": "SELECT 1"}] * 8 + [{"sql": sql}] * 56},
        ),
        ("/sql-agent/batch", "64 of 8 MB", LONG, lambda _: {"inputs": [question["input"]] * 64}),
        ("/mcp", "8 MB", LONG, mcp),
        ("/mcp", "wide", WIDE, mcp),
    ]
    for endpoint in ("invoke", "stream", "stream_events", "stream_log"):
        for route in ("/sql", "/tools/sql_execute"):
            cases.append((f"{route}/{endpoint}", "wide", WIDE, lambda sql: {"input": {"sql": sql}}))
        for route in ("/sql-agent", "/assistant"):
            cases.append((f"{route}/{endpoint}", "wide", WIDE, lambda _: question))
    headers = {"Accept": "application/json, text/event-stream"}
    for path, name, sql, body in cases:
        if not any(wanted in path for wanted in PATHS):
            continue
        with serving(sql) as service:
            service.post("/assistant/invoke", {"question": "Hello", "run_tools": False})
            service.invoke("/tools/sql_execute", {"sql": "SELECT 1"})
            service.http.post("/mcp", json=mcp("SELECT 1"), headers=headers)
            service.invoke("/tools/longest_turn", {})
            before = megabytes(service, "VmRSS")
            reply = service.http.post(path, json=body(sql), headers=headers)
            stall = service.invoke("/tools/longest_turn", {})
            added = megabytes(service, "VmHWM") - before
        print(
            f"{path}, {name}: status {reply.status_code}, {len(reply.content) / 1e6:.1f} MB sent, "
            f"{added:.0f} MB more memory, longest turn {stall:.0f} ms"
        )
        yield reply.status_code in (200, 413) and added <= MAX_MEGABYTES and stall <= MAX_STALL_MS


def unread():
    """Twenty callers ask for 24 MB each, one after another, and read nothing."""
    with serving() as service, ExitStack() as callers:
        service.invoke("/sql", {"sql": "SELECT 1"})
        before = megabytes(service, "VmRSS")
        for _ in range(20):
            connection = send(service, "/sql/batch", {"inputs": [{"sql": LONG}] * 3})
            callers.enter_context(connection).recv(1, socket.MSG_PEEK)
        held = megabytes(service, "VmRSS") - before
    print(f"20 unread replies hold {held:.0f} MB")
    yield held <= MAX_MEGABYTES


PATHS = [word for word in sys.argv[1:] if word.startswith("/")] or ["/"]

if __name__ == "__main__":
    forget_own_settings()
    parts = [parsing, results, unread]
    parts = [part for part in parts if part.__name__ in sys.argv] or parts
    outcomes = [met for part in parts for met in part()]
    sys.exit(not all(outcomes))
