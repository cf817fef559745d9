"""AskServe beside its baselines, in alternating rounds against one scripted model."""

import asyncio
import compileall
import json
import re
import sys
import time
from contextlib import ExitStack
from dataclasses import dataclass
from statistics import median
from uuid import uuid4

import aiohttp

from benchmarks import rig
from benchmarks.rig import check, options, scaled
from benchmarks.rig.servers import (
    model_process,
)
from chains.database import load_sample
from chains.runtime.base import add_up
from tests.support.database_servers import MariaDB
from tests.support.scripted_model import Say, run_sql
from tests.support.service import ROOT, Service

TOKEN_DELAY = 0.01
CALL_DELAY = 0.3

SENTENCE, TRANSLATED_SENTENCE = "今天天气真冷", "It is really cold today."
PASSAGE = "仓库里的货物在冬天到来之前已经全部清点完毕，我们随后把清单寄给了每一位客户。" * 10
# 20 tokens a sentence.
TRANSLATED_PASSAGE = " ".join(
    [
        "All the goods in the warehouse were counted before winter came and we then sent each "
        "customer the list."
    ]
    * 10
)
QUESTION = "Which products have stock greater than 1000?"
SQL = "SELECT product_name, price, stock FROM products WHERE stock > 1000"
ANSWER = "Several products have more than 1000 in stock, and the table lists each with its price."

# The shortest path that the toolkit's own instructions allow. Its checker makes one more call.
TOOLKIT_STEPS = [
    ("sql_db_list_tables", {"tool_input": ""}),
    ("sql_db_schema", {"table_names": "products"}),
    ("sql_db_query_checker", {"query": SQL}),
    ("sql_db_query", {"query": SQL}),
]

VERIFIED_QUESTION = "What is well stocked?"
TEAM = """
[roles.buyer]
token_budget = "1000000000/day"
scope.default.row_filters.products = "price < :most"
[keys.member]
key = "member"
role = "buyer"
attributes = { most = 100000 }
"""
# Title, baseline, and the most that AskServe may take: a ratio, or milliseconds over the relay.
TARGETS = {
    "stream": ("Server CPU, 200-token stream", "stock", 0.25),
    "invoke": ("Server CPU, translation invoke", "stock", 0.50),
    "first token": ("First token, one caller", "relay", 10),
    "500 streams": ("500 streams at once, total time", "stock", 0.70),
    "SQL alone": ("SQL answer, alone", "toolkit", 0.40),
    "SQL crowded": ("SQL answer, 50 at a time", "toolkit", 0.45),
    "SQL rows": ("SQL rows, against the toolkit's answer", "toolkit", 0.20),
    "SQL CPU": ("Server CPU, SQL question", "toolkit", 0.20),
    "team CPU": ("The same with a row filter and a saved turn", "toolkit", 0.30),
    "verified": ("A verified question's rows, against /sql", "/sql", 2),
    "ready": ("Start-up to ready", "stock", 1.0),
    "first reply": ("Start-up to the first translation", "stock", 1.3),
}


def script(body):
    tools = {tool["function"]["name"] for tool in body.get("tools", ())}
    last = body["messages"][-1]["content"]
    if last == SENTENCE:
        return TRANSLATED_SENTENCE
    if last == PASSAGE:
        return Say(TRANSLATED_PASSAGE, token_delay=TOKEN_DELAY)
    if "sql_execute" in tools:
        return run_sql(SQL, delay=CALL_DELAY)
    done = sum(message["role"] == "tool" for message in body["messages"])
    if tools and done < len(TOOLKIT_STEPS):
        return Say(calls=[TOOLKIT_STEPS[done]], delay=CALL_DELAY)
    return Say(SQL if re.search("Double check", last) else ANSWER, delay=CALL_DELAY)


@dataclass
class Timing:
    """Seconds until the first text or the rows, and until the end."""

    first: float
    total: float


async def stream(session, path, input):
    started, first, chunks, event = time.perf_counter(), None, [], b""
    async with session.post(path, json={"input": input}) as response:
        async for line in response.content:
            if line.startswith(b"event: "):
                event = line[7:].strip()
            elif line.startswith(b"data: ") and event == b"data":
                chunk = json.loads(line[6:])
                chunks.append(chunk)
                if first is None and chunk and (isinstance(chunk, str) or "rows" in chunk):
                    first = time.perf_counter() - started
    assert event == b"end", f"{path} ended with {event!r}"
    return add_up(chunks), Timing(first, time.perf_counter() - started)


async def stream_passage(session):
    input = {"text": PASSAGE, "language": "English"}
    text, timing = await stream(session, "/translate/stream", input)
    assert text == TRANSLATED_PASSAGE, text
    return timing


async def invoke_sentence(session):
    input = {"text": SENTENCE, "language": "English"}
    async with session.post("/translate/invoke", json={"input": input}) as response:
        assert (await response.json())["output"] == TRANSLATED_SENTENCE


async def ask(session):
    result, timing = await stream(session, "/sql-agent/stream", {"question": QUESTION})
    assert result["answer"] == ANSWER, result
    assert result.get("rows") or "Decimal" in result["result"], result
    return timing


async def ask_and_save(session):
    input = {"question": QUESTION, "conversation": uuid4().hex}
    result, timing = await stream(session, "/sql-agent/stream", input)
    assert result["answer"] == ANSWER and result["rows"] and result["turn"], result
    return timing


async def ask_verified(session):
    result, timing = await stream(session, "/sql-agent/stream", {"question": VERIFIED_QUESTION})
    assert result["verified"] and result["rows"], result
    return timing


async def run_query(session):
    result, timing = await stream(session, "/sql/stream", {"sql": SQL})
    assert result["rows"], result
    return timing


def run(service, request, count, at_once):
    """Each request's timing, and the server's CPU milliseconds for one."""

    async def caller(session):
        return [await request(session) for _ in range(count // at_once)]

    async def callers():
        connector = aiohttp.TCPConnector(limit=0)
        async with aiohttp.ClientSession(
            service.url, connector=connector, headers=service.headers
        ) as session:
            return await asyncio.gather(*(caller(session) for _ in range(at_once)))

    # Fewer than this would be over within a tick of the clock of CPU time.
    count = scaled(count, least=min(count, 10))
    at_once = min(at_once, count)
    count -= count % at_once
    before = rig.cpu_seconds(service.process)
    timings = [timing for own in asyncio.run(callers()) for timing in own]
    return timings, (rig.cpu_seconds(service.process) - before) * 1000 / count


def milliseconds(timings, part):
    return median(getattr(timing, part) for timing in timings) * 1000


def stream_cpu(service):
    return {"stream": run(service, stream_passage, 20, 10)[1]}


def invoke_cpu(service):
    return {"invoke": run(service, invoke_sentence, 300, 10)[1]}


def first_token(service):
    return {"first token": milliseconds(run(service, stream_passage, 3, 1)[0], "first")}


def many_streams(service):
    return {"500 streams": milliseconds(run(service, stream_passage, 500, 500)[0], "total")}


def sql_question(service):
    alone, _ = run(service, ask, 2, 1)
    crowded, cpu = run(service, ask, 100, 50)
    # The toolkit shows no rows before its answer.
    rows = milliseconds(alone, "first" if alone[0].first else "total")
    return {
        "SQL alone": milliseconds(alone, "total"),
        "SQL crowded": milliseconds(crowded, "total"),
        "SQL rows": rows,
        "SQL CPU": cpu,
    }


def team_question(service):
    request = ask_and_save if service.name == "team" else ask
    return {"team CPU": run(service, request, 100, 50)[1]}


def verified_question(service):
    """One server is its own baseline, so a round gives both figures."""
    verified = {"question": VERIFIED_QUESTION, "sql": SQL}
    service.http.post("/databases/default/verified", json=verified).raise_for_status()

    async def both(session):
        # A server that has just slept through a model call is slower, so both follow a pause.
        asked = await ask_verified(session)
        queried = await run_query(session)
        await asyncio.sleep(CALL_DELAY)
        return asked, queried

    asked, queried = zip(*run(service, both, 10, 1)[0], strict=True)
    return {
        ("verified", "askserve"): milliseconds(asked, "first"),
        ("verified", "/sql"): milliseconds(queried, "first"),
    }


def start_up(service):
    """A second copy of `service`, so that nothing is warm but the disk's cache."""
    started = time.perf_counter()
    with service.another() as fresh:
        ready = time.perf_counter()
        run(fresh, invoke_sentence, 1, 1)
        answered = time.perf_counter()
    return {"ready": (ready - started) * 1000, "first reply": (answered - started) * 1000}


MEASURES = [
    (stream_cpu, ("askserve", "stock", "relay")),
    (invoke_cpu, ("askserve", "stock")),
    (first_token, ("askserve", "stock", "relay")),
    (many_streams, ("askserve", "stock", "relay")),
    (sql_question, ("askserve", "toolkit")),
    (team_question, ("team", "toolkit")),
    (verified_question, ("askserve",)),
    (start_up, ("askserve", "stock")),
]


def report(figures):
    for name, servers in figures.items():
        title, baseline, most = TARGETS[name]
        ours, theirs = median(servers.get("askserve") or servers["team"]), median(servers[baseline])
        result = ours - theirs if baseline == "relay" else ours / theirs
        unit = "ms more" if baseline == "relay" else "times"
        check(f"{title}: {result:.2f} {unit} (at most {most})", result <= most)
        for server, values in servers.items():
            print(f"{server:>16} {median(values):,.1f} ms ({min(values):,.1f}-{max(values):,.1f})")


class Contender(Service):
    def __init__(self, name, model, database_url):
        self.another = lambda: Contender(name, model, database_url)
        baseline = [sys.executable, "-m", "uvicorn", f"benchmarks.baselines.{name}:app"]
        self.name = name
        self.headers = {"Authorization": "Bearer member"} if name == "team" else {}
        super().__init__(
            model,
            command=None if name in ("askserve", "team") else baseline,
            toml=TEAM if name == "team" else "",
            PYTHONPATH=ROOT,
            ASKSERVE_DATABASE_URL=database_url,
        )


def compare():
    """Figures are the median of five rounds, and their range."""
    measures = [each for each in MEASURES if options.only in each[0].__name__]
    # pip compiles the baselines' libraries, but not an editable install.
    for package in ("app", "chains", "benchmarks"):
        compileall.compile_dir(ROOT / package, quiet=1)
    figures = {}
    with ExitStack() as stack:
        model = stack.enter_context(model_process(script))
        database_url = stack.enter_context(MariaDB()).create_database()
        load_sample(database_url)
        services = {
            name: stack.enter_context(Contender(name, model, database_url))
            for name in {name for _, names in measures for name in names}
        }
        for measure, names in measures:
            print(f"Measuring {measure.__name__}", file=sys.stderr)
            # Round 0 warms each server up, and is not counted.
            for round_number in range(scaled(5) + 1):
                for name in names if round_number % 2 else reversed(names):
                    for figure, value in measure(services[name]).items():
                        title, server = figure if isinstance(figure, tuple) else (figure, name)
                        values = figures.setdefault(title, {}).setdefault(server, [])
                        values += [value] if round_number else []
    report(figures)


if __name__ == "__main__":
    rig.run(compare, only={"default": "", "help": "run the measures whose name holds this word"})
