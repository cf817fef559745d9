"""The service on MariaDB under load."""

import asyncio
import json
import random
import re
import time
from collections import Counter, defaultdict
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

import aiohttp
import psutil

from benchmarks import rig
from benchmarks.rig import check, megabytes, options, scaled
from benchmarks.rig.faulty_model import MODEL_FAULTS, REPLY, UNSTREAMED
from benchmarks.rig.servers import call, connections, kill_a_connection, on_mariadb, tracebacks_in
from benchmarks.rig.team_actions import Soak
from benchmarks.rig.team_deployment import Deployment, act_under_faults, mixed_prompts
from chains.runtime.base import add_up
from tests.support.scripted_model import Say, run_sql

MEMORY_LIMIT_MB = 500
STOCKED = "SELECT product_name, price, stock FROM products WHERE stock > 1000"
TEXT = " ".join(["The stock is high."] * 40)
LONG_REPLY = " ".join(["Le stock est haut."] * 40)
SECONDS_BETWEEN_STARTS = 0.02
# 200 tokens take 2 minutes, so that the first stream is still open when the last one starts.
TOKEN_DELAY = 0.6
REQUESTS = [
    ("/translate/stream", {"text": TEXT, "language": "French"}),
    ("/sql-agent/stream", {"question": "Which products have stock greater than 1000?"}),
]

CALLERS = 32
ROUNDS = 5
DISCONNECTING_SHARE = 0.1
# aiohttp closes an idle connection to the model after 15 to 30 s.
SETTLE_SECONDS = 35
SQL = "SELECT id, product_name, price FROM products WHERE id <= 3 ORDER BY id"
SLOW_SQL = "SELECT SUM(a.id * b.id * c.id) FROM order_items a, order_items b, order_items c"
# Name: (weight, the query, the status).
SQL_FAULTS = {
    "none": (80, SQL, 200),
    "write": (8, "DELETE FROM products", 422),
    "misspelt": (8, "SELECT nothing FROM products", 422),
    "slow": (1, SLOW_SQL, 504),
    "invalid": (3, SQL, 422),
}


def slowly(body):
    delay = TOKEN_DELAY * max(options.scale, 0.1)
    return run_sql(STOCKED) if body.get("tools") else Say(LONG_REPLY, token_delay=delay)


async def run_streams(url, count, rows):
    async def stream(number):
        await asyncio.sleep(number * SECONDS_BETWEEN_STARTS)
        path, input = REQUESTS[number % 2]
        outcome = await call(session, path, {"input": input})
        if outcome.code != "ok":
            return f"{outcome.status} {outcome.code}"
        match add_up(outcome.parts):
            case str(text) if text == LONG_REPLY:
                return "complete"
            case {"answer": answer, "rows": found} if (answer, found) == (LONG_REPLY, rows):
                return "complete"
        return "wrong output"

    async with aiohttp.ClientSession(
        url, connector=aiohttp.TCPConnector(limit=0), timeout=aiohttp.ClientTimeout(600)
    ) as session:
        return Counter(await asyncio.gather(*map(stream, range(count))))


def streams():
    """2,000 streams at once through one worker: is each complete, and in how much memory?"""
    count = scaled(2000, 2)
    limits = {"ASKSERVE_MAX_MODEL_CALLS": count, "ASKSERVE_MODEL_TIMEOUT": 600}
    with on_mariadb(slowly, **limits) as (service, model, _):
        rows = service.invoke("/sql", {"sql": STOCKED})["rows"]
        idle = megabytes("VmRSS", service.process.pid)
        outcomes = asyncio.run(run_streams(service.url, count, rows))
        peak = megabytes("VmHWM", service.process.pid)
    print(f"{count} streams, half of them SQL questions with {len(rows)} rows: {dict(outcomes)}")
    print(f"Model calls open at once: {model.most_open_calls}")
    print(
        f"Resident memory: {idle:.0f} MB idle, {peak:.0f} MB at the peak ({peak / idle:.2f} times)"
    )
    check("every stream is complete and right", outcomes["complete"] == count)
    check("all were open at once", model.most_open_calls >= count)
    check(f"the peak is under {MEMORY_LIMIT_MB} MB", peak < MEMORY_LIMIT_MB)


def open_sockets(service):
    count = 0
    for descriptor in Path(f"/proc/{service.process.pid}/fd").iterdir():
        with suppress(FileNotFoundError):
            count += str(descriptor.readlink()).startswith("socket:")
    return count


def faulty(body):
    marker = re.search(r"fault-([a-z]+)", json.dumps(body["messages"]))
    if fault := marker and MODEL_FAULTS[marker[1]][1]:
        return fault if body.get("stream") else UNSTREAMED.get(marker[1], fault)
    tools = {tool["function"]["name"] for tool in body.get("tools", ())}
    if "sql_execute" in tools:
        return run_sql(SQL, delay=0.05)
    if tools and body["messages"][-1]["role"] != "tool":
        return Say(calls=[("calculator", {"expression": "6 * 7"})], delay=0.05)
    return Say(REPLY, token_delay=0.02)


@dataclass
class Planned:
    route: str
    endpoint: str
    fault: str
    input: dict
    status: int
    leave_after: float | None


def plan(chance, number):
    route = chance.choice(["/translate", "/sql-agent", "/assistant", "/sql"])
    faults = SQL_FAULTS if route == "/sql" else MODEL_FAULTS
    [fault] = chance.choices(list(faults), [weight for weight, *_ in faults.values()])
    _, action, status = faults[fault]
    text = f"The stock is high today, fault-{fault} {number}."
    if route == "/sql":
        input = {"sql": f"{action} LIMIT {number + 3}"}
    elif route == "/translate":
        input = {"text": text, "language": "French"}
    else:
        input = {"question": text}
    if fault == "invalid":
        input["unknown"] = 1
    [endpoint] = chance.choices(["invoke", "stream", "batch", "stream_events"], [8, 8, 2, 1])
    leaves = chance.random() < DISCONNECTING_SHARE
    return Planned(route, endpoint, fault, input, status, chance.random() / 2 if leaves else None)


def is_right(request, parts, rows):
    if request.endpoint == "stream_events":
        parts = [parts[-1]["data"]["output"]]
    outputs = [add_up(parts)] if request.endpoint == "stream" else parts
    wanted = {
        "/sql": {"rows": rows},
        "/sql-agent": {"rows": rows, "answer": REPLY},
        "/assistant": {"answer": REPLY},
    }.get(request.route)
    return len(outputs) == (2 if request.endpoint == "batch" else 1) and all(
        {key: output[key] for key in wanted} == wanted if wanted else output == REPLY
        for output in outputs
    )


async def send(session, request, rows):
    """How the request ended. A name that starts with "!" is a failure of the benchmark."""
    is_batch = request.endpoint == "batch"
    body = {"inputs": [request.input] * 2} if is_batch else {"input": request.input}
    try:
        async with asyncio.timeout(request.leave_after or 120):
            outcome = await call(session, f"{request.route}/{request.endpoint}", body)
    except TimeoutError:
        return "caller left" if request.leave_after else "! no reply"
    except (aiohttp.ClientError, ValueError, KeyError) as error:
        return f"! {type(error).__name__} at {request.route}/{request.endpoint}"
    if outcome.status == request.status == 200:
        return "right result" if is_right(request, outcome.parts, rows) else "! wrong result"
    name = f"{outcome.status} {outcome.code}"
    # Any query may meet a killed connection.
    expected = outcome.status == request.status or outcome.code == "database_unavailable"
    if expected and outcome.detail:
        return name
    return f"! {name} for {request.fault} at {request.route}: {outcome.detail}"


async def run_round(service, server, requests, rows):
    outcomes, waiting = Counter(), iter(requests)

    async def caller():
        for request in waiting:
            outcomes[await send(session, request, rows)] += 1

    async def killer():
        chance = random.Random(0)
        while True:
            await asyncio.sleep(2)
            await asyncio.to_thread(kill_a_connection, server, chance)

    killing = asyncio.create_task(killer())
    async with aiohttp.ClientSession(service.url) as session:
        await asyncio.gather(*(caller() for _ in range(CALLERS)))
    killing.cancel()
    return outcomes


def gauges(service, model, server):
    time.sleep(SETTLE_SECONDS)
    inside = service.invoke("/tools/probe", {})
    # Counted at the service's end: it holds a killed connection until that one's next turn.
    sockets = psutil.Process(service.process.pid).net_connections()
    pool = [each for each in sockets if each.raddr and each.raddr.port == server.port]
    return {
        **inside,
        "model calls": model.open_calls,
        "queries": sum(command != "Sleep" for _, command in connections(server)),
        "pooled": len(pool),
        "other sockets": open_sockets(service) - len(pool),
        "MB": megabytes("VmRSS", service.process.pid),
    }


def faults():
    """10,000 requests with faults and disconnects: does each end clearly, and is anything left?"""
    size = scaled(10_000 // ROUNDS, 10)
    chance, outcomes = random.Random(1), Counter()
    limits = {"MODEL_TIMEOUT": 10, "MODEL_STALL_TIMEOUT": 5, "QUERY_TIMEOUT": 3, "POOL_SIZE": 8}
    variables = {f"ASKSERVE_{name}": value for name, value in limits.items()}
    with on_mariadb(faulty, **variables) as (service, model, server):
        rows = service.invoke("/sql", {"sql": SQL})["rows"]
        readings = [gauges(service, model, server)]
        print(f"{0:>6}: {readings[0]}", flush=True)
        for first in range(0, size * ROUNDS, size):
            requests = [plan(chance, number) for number in range(first, first + size)]
            outcomes += asyncio.run(run_round(service, server, requests, rows))
            readings.append(gauges(service, model, server))
            print(f"{first + size:>6}: {readings[-1]}", flush=True)
        tracebacks = tracebacks_in(service.log())
    for name, count in outcomes.most_common():
        print(f"{count:>6}  {name}")
    print(*tracebacks[:3], sep="\n")
    # The first round fills caches and pools, so memory is compared with the reading after it.
    start, warm, *_, end = readings
    check("each request ended as it should", not any(name[0] == "!" for name in outcomes))
    check("the log holds no traceback", not tracebacks)
    check("no model call or query runs on", end["model calls"] == end["queries"] == 0)
    check("no task is left", end["tasks"] <= start["tasks"])
    check("the pool is within its size", end["pooled"] <= limits["POOL_SIZE"])
    check("no other socket is left", end["other sockets"] <= start["other sockets"])
    check(
        "objects grew by under 1 in 10 requests",
        end["objects"] - warm["objects"] < size * (ROUNDS - 1) / 10,
    )
    check("resident memory grew by under 5%", end["MB"] < warm["MB"] * 1.05)


def team():
    """3,000 actions of a team on two replicas: is anything lost, or shown to the wrong caller?"""
    with ExitStack() as stack:
        deployment = Deployment(stack, options.store)
        soak = Soak([deployment.start_replica(), deployment.start_replica()])
        lost = asyncio.run(act_under_faults(soak, scaled(3_000, 300), deployment))
        recorded = defaultdict(list)
        for record in map(json.loads, deployment.command("audit", "--json").splitlines()):
            recorded[record["request_id"]].append(record["outcome"])
        logs = "".join(replica.log() for replica in deployment.replicas)
    for (action, outcome), count in sorted(soak.outcomes.items()):
        print(f"{count:>6}  {action}: {outcome}")
    print(*tracebacks_in(logs)[:3], sep="\n")
    print(
        f"Acknowledged: {len(soak.turns)} turns, {len(soak.uploads)} uploads, "
        f"{len(soak.queries)} queries and {len(soak.ended)} sign-outs"
    )
    amiss = [
        (recorded[each], seen) for each, seen in soak.queries.items() if recorded[each] != ["ok"]
    ]
    print(*amiss[:5], sep="\n")
    check("no acknowledged turn or upload is lost", soak.turns and soak.uploads and (not lost))
    check("each query whose rows were sent is in the audit, once", soak.queries and (not amiss))
    check("no ended session is served", soak.ended and (not soak.ended_but_served))
    check("no reply holds another's row", not soak.foreign_rows)
    check("no prompt holds the rows of two members", not mixed_prompts)
    check("each action ended as it should", not any((name[0] == "!" for _, name in soak.outcomes)))
    check("the logs hold no traceback", "Traceback" not in logs)


if __name__ == "__main__":
    rig.run(
        streams,
        faults,
        team,
        store={"choices": ["postgresql", "sqlite"], "default": "postgresql", "help": "the team's"},
    )
