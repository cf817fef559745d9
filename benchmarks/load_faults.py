"""Mixed requests with faults and disconnects: does each end clearly, and is anything left behind?

python -m benchmarks.load_faults [--requests 10000]
"""

import argparse
import asyncio
import json
import random
import re
import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass

import aiohttp
import psutil
import pymysql

from benchmarks.load_rig import call, conclude, megabytes, open_sockets, serving
from chains.runtime.base import add_up
from tests.support.database_servers import run_sql as administer
from tests.support.scripted_model import Fail, Raw, Say, run_sql

CALLERS = 32
ROUNDS = 5
DISCONNECTING_SHARE = 0.1
# aiohttp closes an idle connection to the model after 15 to 30 s.
SETTLE_SECONDS = 35
REPLY = "Le stock est haut aujourd'hui."
SQL = "SELECT id, product_name, price FROM products WHERE id <= 3 ORDER BY id"
SLOW_SQL = "SELECT SUM(a.id * b.id * c.id) FROM order_items a, order_items b, order_items c"

# Name: (weight, what the model does, the status that the caller must get).
MODEL_FAULTS = {
    "none": (80, None, 200),
    "throttled": (3, Fail(429, headers={"Retry-After": "3600"}), 429),
    "broken": (3, Fail(500), 502),
    "filtered": (3, Fail(400, code="data_inspection_failed"), 422),
    "cut": (3, Say(REPLY, fault="end_early"), 502),
    "erring": (3, Say(REPLY, fault={"message": "scripted failure"}), 502),
    "stalled": (1, Say(REPLY, fault="stall"), 504),
    "pinging": (1, Say(REPLY, fault="keep_alive"), 504),
    "invalid": (3, None, 422),
}
# The same faults in a call that is not streamed.
UNSTREAMED = {
    "cut": Raw([b'{"choices": [{"message": {"content": "Le'], "application/json"),
    "erring": Raw([b'{"error": {"message": "scripted failure"}}'], "application/json"),
    "stalled": Say(delay=600),
    "pinging": Raw([b"\n", lambda: asyncio.sleep(1)] * 600, "application/json"),
}
# Name: (weight, the query, the status).
SQL_FAULTS = {
    "none": (80, SQL, 200),
    "write": (8, "DELETE FROM products", 422),
    "misspelt": (8, "SELECT nothing FROM products", 422),
    "slow": (1, SLOW_SQL, 504),
    "invalid": (3, SQL, 422),
}


def script(body):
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


def connections(server):
    """The service's connections to MariaDB, as (id, command)."""
    sql = "SELECT id, command FROM information_schema.processlist WHERE db IS NOT NULL"
    return administer(server.url(), sql)


def kill_a_connection(server, chance):
    with suppress(IndexError, pymysql.MySQLError):
        administer(server.url(), f"KILL {chance.choice(connections(server))[0]}")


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
        "MB": megabytes(service, "VmRSS"),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--requests", type=int, default=10_000)
    size = parser.parse_args().requests // ROUNDS
    chance, outcomes = random.Random(1), Counter()
    limits = {"MODEL_TIMEOUT": 10, "MODEL_STALL_TIMEOUT": 5, "QUERY_TIMEOUT": 3, "POOL_SIZE": 8}
    with serving(script, **{f"ASKSERVE_{name}": value for name, value in limits.items()}) as rig:
        service, _, server = rig
        rows = service.invoke("/sql", {"sql": SQL})["rows"]
        readings = [gauges(*rig)]
        print(f"{0:>6}: {readings[0]}", flush=True)
        for first in range(0, size * ROUNDS, size):
            requests = [plan(chance, number) for number in range(first, first + size)]
            outcomes += asyncio.run(run_round(service, server, requests, rows))
            readings.append(gauges(*rig))
            print(f"{first + size:>6}: {readings[-1]}", flush=True)
        tracebacks = re.findall(r"^Traceback.*\n(?: .*\n)+.*", service.log(), re.MULTILINE)
    for name, count in outcomes.most_common():
        print(f"{count:>6}  {name}")
    print(*tracebacks[:3], sep="\n")
    # The first round fills caches and pools, so memory is compared with the reading after it.
    start, warm, *_, end = readings
    conclude(
        {
            "each request ended as it should": not any(name[0] == "!" for name in outcomes),
            "the log holds no traceback": not tracebacks,
            "no model call or query runs on": end["model calls"] == end["queries"] == 0,
            "no task is left": end["tasks"] <= start["tasks"],
            "the pool is within its size": end["pooled"] <= limits["POOL_SIZE"],
            "no other socket is left": end["other sockets"] <= start["other sockets"],
            "objects grew by under 1 in 10 requests": end["objects"] - warm["objects"]
            < size * (ROUNDS - 1) / 10,
            "resident memory grew by under 5%": end["MB"] < warm["MB"] * 1.05,
        }
    )


if __name__ == "__main__":
    main()
