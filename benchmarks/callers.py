"""What one caller can cost the others, by large requests or odd ones."""

import asyncio
import gc
import json
import shutil
import socket
import sqlite3
import subprocess
import threading
import time
import tracemalloc
from collections import Counter
from contextlib import ExitStack, closing, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from statistics import median
from urllib.parse import urlsplit

import httpx

from app.server import create_app
from app.settings import Settings
from benchmarks import rig
from benchmarks.rig import check, megabytes, options, sampled, scaled, scratch
from benchmarks.rig.servers import (
    model_process,
    on_mariadb,
)
from tests.support.scripted_model import Say, ScriptedModel, run_sql
from tests.support.service import ROOT, Service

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

MOST_GROWTH = 12
SENTENCE, TRANSLATED_SENTENCE = "今天天气真冷", "It is really cold today."

PLACE = {"name": "Beijing", "latitude": 39.9, "longitude": 116.4, "country": "China"}
MOCK_REPLIES = {
    "/geocoding/search": {"results": [PLACE]},
    "/open_meteo/forecast": {"current": {"temperature_2m": -3, "weather_code": 71}},
    "/wikipedia/w/api.php": {"query": {"pages": [{"title": "Snow", "index": 1, "extract": "Ice"}]}},
    "/tavily/search": {"results": [{"title": "Snow", "url": "/page", "content": "Ice"}]},
    "/page": "A page",
}
# 502 is the right answer when the scripted reply does not fit the fuzzed text.
CONFIG = """
[checks.not_a_server_error]
expected-statuses = ["2xx", "3xx", "4xx", "502", "503", "504"]
"""
CHECKS = "not_a_server_error,status_code_conformance,response_schema_conformance"


@contextmanager
def serving(sql="SELECT 1"):
    def script(body):
        names = [each["function"]["name"] for each in body.get("tools", ())]
        if "sql_execute" in names:
            return run_sql(sql)
        if "ask_database" in names and body["messages"][-1]["role"] == "user":
            return Say(calls=[("ask_database", {"question": "How many?"})])
        return Say("Here are the rows that you asked for.")

    tools = "benchmarks.rig.probes:longest_turn"
    with (
        ScriptedModel(script, record=False) as model,
        Service(model, ASKSERVE_TOOLS=tools, PYTHONPATH=ROOT) as service,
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
    first = last = rig.cpu_seconds(service.process)
    for _ in range(120):
        time.sleep(1)
        before, last = last, rig.cpu_seconds(service.process)
        if last - before < 0.05:
            break
    return last - first


def parsing():
    """Six callers send a document each, and leave after 3 s."""
    for name, piece in sampled(DOCUMENTS.items()):
        document = {
            "text": piece * (scaled(SIZE, 1000) // len(piece)),
            "format": name.partition(",")[0],
        }
        with serving() as service:
            service.invoke("/sql-agent", {"question": "How many?"})
            with ExitStack() as callers:
                for _ in range(6):
                    body = {"input": {**document, "language": "en"}}
                    callers.enter_context(send(service, "/translate/invoke", body))
                time.sleep(3)
            started, cpu = time.perf_counter(), rig.cpu_seconds(service.process)
            service.invoke("/sql-agent", {"question": "How many?"})
            wait = time.perf_counter() - started
            cpu = rig.cpu_seconds(service.process) - cpu + cpu_until_idle(service)
        check(
            f"{name}: the next question takes {wait:.2f} s; {cpu:.2f} s of CPU after they left",
            wait <= MAX_WAIT_SECONDS and cpu <= MAX_CPU_AFTER_LEAVING,
        )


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
    for path, name, sql, body in sampled(each for each in cases if options.path in each[0]):
        with serving(sql) as service:
            service.post("/assistant/invoke", {"question": "Hello", "run_tools": False})
            service.invoke("/tools/sql_execute", {"sql": "SELECT 1"})
            service.http.post("/mcp", json=mcp("SELECT 1"), headers=headers)
            service.invoke("/tools/longest_turn", {})
            before = megabytes("VmRSS", service.process.pid)
            reply = service.http.post(path, json=body(sql), headers=headers)
            stall = service.invoke("/tools/longest_turn", {})
            added = megabytes("VmHWM", service.process.pid) - before
        check(
            f"{path}, {name}: status {reply.status_code}, {len(reply.content) / 1e6:.1f} MB sent, "
            f"{added:.0f} MB more memory, longest turn {stall:.0f} ms",
            reply.status_code in (200, 413) and added <= MAX_MEGABYTES and stall <= MAX_STALL_MS,
        )


def unread():
    """Twenty callers ask for 24 MB each, one after another, and read nothing."""
    with serving() as service, ExitStack() as callers:
        service.invoke("/sql", {"sql": "SELECT 1"})
        before = megabytes("VmRSS", service.process.pid)
        for _ in range(count := scaled(20)):
            connection = send(service, "/sql/batch", {"inputs": [{"sql": LONG}] * 3})
            callers.enter_context(connection).recv(1, socket.MSG_PEEK)
        held = megabytes("VmRSS", service.process.pid) - before
    check(f"{count} unread replies hold {held:.0f} MB", held <= MAX_MEGABYTES)


def echoing(body):
    if body.get("tools"):
        return run_sql("SELECT name FROM ledger_0")
    text = body["messages"][-1]["content"]
    return TRANSLATED_SENTENCE if text == SENTENCE else text.replace("warehouse", "entrepôt")


def database(tables, rows):
    path = scratch() / "ledgers.db"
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


def of_tables(size):
    """The first question, which reads and indexes the schema."""
    input = {"question": "Which names are in ledger 0?", "mode": "rows"}
    return database(size, 5), "/sql-agent/invoke", {"input": input}


def of_rows(size):
    return database(1, size), "/sql/invoke", {"input": {"sql": "SELECT * FROM ledger_0"}}


def of_batch_items(size):
    return "", "/translate/batch", {"inputs": [{"text": SENTENCE, "language": "en"}] * size}


def of_paragraphs(size):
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


def growth():
    """Ten times the tables, rows, batch items or text: how much more time and memory?

    Each request goes through the whole application in this process, so that tracemalloc sees it.
    """
    sizes = {of_tables: 100, of_rows: 2000, of_batch_items: 25, of_paragraphs: 400}
    with model_process(echoing) as model:
        for case, size in zip(sizes, map(scaled, sizes.values()), strict=True):
            pair = [case(size), case(size * 10)]

            def both(traced, pair=pair):
                return [asyncio.run(cost(model, *request, traced=traced)) for request in pair]

            both(traced=False)
            times = zip(*(both(traced=False) for _ in range(scaled(5))), strict=True)
            (short, long), (small, large) = map(median, times), both(traced=True)
            check(
                f"{size:,} to {size * 10:,} {case.__name__.replace('_', ' ')}: "
                f"{short * 1000:,.0f} to {long * 1000:,.0f} ms ({long / short:.1f} times), "
                f"{small / 1e6:.1f} to {large / 1e6:.1f} MB ({large / small:.1f} times)",
                max(long / short, large / small) <= MOST_GROWTH,
            )


class Mock(BaseHTTPRequestHandler):
    def do_GET(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        path = urlsplit(self.path).path
        self.server.asked[path] += 1
        self.send_response(200 if path in MOCK_REPLIES else 404)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(MOCK_REPLIES.get(path)).encode())

    def do_POST(self):
        self.do_GET()

    def log_message(self, *_):
        pass


@contextmanager
def mocks():
    with ThreadingHTTPServer(("127.0.0.1", 0), Mock) as server:
        server.asked = Counter()
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def tool_settings(host):
    services = ("geocoding", "open_meteo", "weatherapi", "wikipedia", "tavily")
    return {
        **{f"ASKSERVE_{name.upper()}_URL": f"http://{host}/{name}" for name in services},
        # Without a key, search would go to real engines.
        "TAVILY_API_KEY": "not-a-real-key",
        "ASKSERVE_FETCH_HOSTS": host,
        "ASKSERVE_FILES_ROOT": ".",
    }


def agreeing(body):
    tools = {tool["function"]["name"] for tool in body.get("tools", ())}
    return run_sql("SELECT * FROM products LIMIT 2") if "sql_execute" in tools else "D'accord."


def fuzz():
    """Schemathesis on the OpenAPI document, with outside services mocked on loopback: any 500?"""
    if not (schemathesis := shutil.which(options.schemathesis)):
        raise rig.SkippedError("it needs --schemathesis PATH.")
    # The coverage phase has a size of its own.
    phases = "examples,coverage,fuzzing" if options.scale == 1 else "fuzzing"
    with mocks() as mock:
        host = f"127.0.0.1:{mock.server_port}"
        with on_mariadb(
            agreeing,
            files={"schemathesis.toml": CONFIG},
            ASKSERVE_LOG_FORMAT="json",
            ASKSERVE_TOOLS="",
            **tool_settings(host),
        ) as (service, _, _):
            # No generated address names the mock, so one good call shows that fetching works.
            service.invoke("/tools/fetch_url", {"url": f"http://{host}/page"})
            # The first call builds the document, which may outlast Schemathesis's patience.
            service.http.get("/openapi.json").raise_for_status()
            flags = [f"--max-examples={scaled(25)}", f"--checks={CHECKS}", "--seed=1"]
            flags += ["--continue-on-failure", "--suppress-health-check=all", "--max-redirects=1"]
            flags += [f"--phases={phases}", "--request-timeout=60", "--no-shrink"]
            run = subprocess.run(
                [schemathesis, "run", f"{service.url}/openapi.json", *flags],
                cwd=service.folder,
                timeout=3600,
            )
            log = [json.loads(line) for line in service.log().split("\n") if line.startswith("{")]
    # The log also has the failures inside streams, whose status is 200.
    requests = [entry for entry in log if "status" in entry]
    crashes = [e for e in requests if e["status"] == 500 or e.get("error") == "internal_error"]
    statuses = Counter(entry["status"] for entry in requests)
    print(f"{len(requests)} requests, by status: {dict(sorted(statuses.items()))}")
    print(f"Calls to the mocks: {dict(mock.asked)}")
    for cause, count in Counter(e["traceback"] for e in log if "traceback" in e).most_common(20):
        print(f"{count} times: ...{cause[-900:]}")
    check("no 500, in a reply or inside a stream", requests and (not crashes))
    check("every reply fits the document", run.returncode == 0)
    check("every mock was called", mock.asked.keys() >= MOCK_REPLIES.keys())


if __name__ == "__main__":
    rig.run(
        *(parsing, results, unread, growth, fuzz),
        path={"default": "", "help": "for `results`, as /mcp"},
        schemathesis={"default": "schemathesis", "help": "its full path, for `fuzz`"},
    )
