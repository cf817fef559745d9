import asyncio
import json
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from app.identity.ledgers import Ledger
from app.identity.limits import Budget, end_of
from app.identity.redis_counts import RedisCounts
from askserve_client import AskServe
from chains.caller import Caller, acting_as
from chains.errors import AskServeError, RateLimitedError, UnavailableError
from chains.models import ModelOptions, create_model
from tests.support.scripted_model import Fail, Raw, Say, run_sql
from tests.support.service import Service
from tests.support.waiting import free_port, wait_until

SETTINGS = (
    "[roles.small]\ntoken_budget = '10/month'\n[roles.large]\ntoken_budget = '900000/month'\n"
)
SETTINGS += "".join(
    f"[keys.{name}]\nkey = '{name}'\nrole = '{role}'\n"
    for name, role in (("ann", "small"), ("bob", "small"), ("cyd", "large"), ("dan", "small"))
)
SETTINGS += "[keys.admin]\nkey = 'admin'"
HELLO = {"text": "Hello", "language": "zh"}
MCP = {"Accept": "application/json, text/event-stream"}


@pytest.fixture(scope="module")
def replica(scripted_server, redis_url):
    with Service(scripted_server, toml=SETTINGS, ASKSERVE_REDIS_URL=redis_url) as service:
        yield service


@pytest.fixture
def budget_of(redis_url, request):
    ledger = Ledger(RedisCounts(redis_url).post)
    return lambda limit: Budget(request.node.name, limit, "month", ledger, UTC)


def key(name):
    return {"Authorization": f"Bearer {name}"}


def used(service, name):
    return service.http.get("/me", headers=key(name)).json()["token_budget"]["used"]


def call_tool(name, arguments):
    params = {"name": name, "arguments": arguments}
    return {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}


def test_a_spent_budget_stops_the_model_on_every_replica_and_nothing_else(
    replica, redis_url, scripted
):
    scripted.say("你好")
    replica.invoke("/translate", HELLO, headers=key("ann"))
    with Service(scripted, toml=SETTINGS, ASKSERVE_REDIS_URL=redis_url) as other:
        with AskServe(other.url, api_key="ann", trust_env=False) as client:
            budget = client.me()["token_budget"]
        assert budget["left"] == 0 and budget["used"] > budget["limit"] == 10
        for path in ("/translate/invoke", "/translate/stream", "/tools/translate/invoke"):
            refused = other.post(path, HELLO, headers=key("ann"))
            assert (refused.status_code, refused.json()["code"]) == (429, "budget_spent")
        assert budget["resets_at"] in refused.json()["detail"]
        wait = datetime.fromisoformat(budget["resets_at"]).timestamp() - time.time()
        assert int(refused.headers["Retry-After"]) == pytest.approx(wait, abs=120)
        by_mcp = other.http.post(
            "/mcp", json=call_tool("translate", HELLO), headers=key("ann") | MCP
        )
        assert "budget_spent" in by_mcp.text
        assert len(scripted.requests) == 1
        assert other.invoke("/sql", {"sql": "SELECT 1"}, headers=key("ann"))["rows"] == [[1]]
        assert other.invoke("/translate", HELLO, headers=key("bob")) == "你好"


def test_every_route_counts_what_the_provider_billed(replica, scripted):
    def billed():
        lines = replica.http.get("/metrics", headers=key("admin")).text.splitlines()
        return sum(float(x.split()[-1]) for x in lines if x.startswith("askserve_tokens_total"))

    before, headers = billed(), key("cyd")
    asking = Say(calls=[("ask_database", {"question": "How many?"})])
    scripted.say(asking, run_sql("SELECT COUNT(*) FROM products"), "Some.")
    replica.invoke("/assistant", {"question": "How many?"}, headers=headers)
    scripted.say("你好")
    replica.http.post("/translate/batch", json={"inputs": [HELLO] * 3}, headers=headers)
    list(replica.events("/translate/stream", HELLO, headers=headers))
    replica.http.post("/mcp", json=call_tool("translate", HELLO), headers=headers | MCP)
    assert len(scripted.requests) >= 8
    assert used(replica, "cyd") == billed() - before


def test_a_cancelled_stream_counts_its_prompt_and_what_was_written(replica, scripted):
    def cost_of(text):
        before = used(replica, "cyd")
        scripted.say(Say(text, fault="stall"))
        events = replica.events("/assistant/stream", {"question": "Hi"}, headers=key("cyd"))
        next(data for _, data in events if "。" in data.get("answer", ""))
        reserved = before + len(json.dumps(scripted.requests[-1])) // 8
        assert used(replica, "cyd") > reserved
        reserved = used(replica, "cyd")
        events.close()
        wait_until(lambda: used(replica, "cyd") > reserved)
        return used(replica, "cyd") - before

    assert cost_of("长" * 200 + "。") - cost_of("。") == 200


def test_calls_at_once_cannot_all_slip_under_the_budget(replica, scripted):
    scripted.say(Say("你好", delay=0.3))
    with ThreadPoolExecutor(12) as pool:
        replies = pool.map(
            lambda _: replica.post("/translate/invoke", HELLO, headers=key("dan")), range(12)
        )
        assert sorted(reply.status_code for reply in replies) == [200] + [429] * 11


WITHOUT_USAGE = {"choices": [{"message": {"content": "a" * 400}, "finish_reason": "stop"}]}
THOUGHTFUL = WITHOUT_USAGE | {
    "usage": {"prompt_tokens": 100, "completion_tokens": 100, "total_tokens": 900}
}


@pytest.mark.parametrize(
    ("reply", "least", "most"),
    [
        (Fail(500), 0, 0),
        (Fail(429, headers={"Retry-After": "0"}), 0, 0),
        (Raw([json.dumps(WITHOUT_USAGE).encode()], "application/json"), 200, 220),
        (Raw([json.dumps(THOUGHTFUL).encode()], "application/json"), 900, 900),
        # Billed and then tried again, so twice.
        (Raw([b""], "application/json"), 200, 240),
        (Say("no", finish_reason="content_filter"), 100, 120),
    ],
    ids=[
        "failure",
        "throttled",
        "no usage",
        "thoughts only in the total",
        "broken off",
        "filtered",
    ],
)
def test_a_call_counts_if_the_provider_would_bill_it(scripted, budget_of, reply, least, most):
    options = ModelOptions(provider="compatible", model="m", base_url=scripted.url, retries=1)
    budget = budget_of(1000)
    scripted.say(reply)
    with acting_as(Caller(meter=budget)), suppress(AskServeError):
        create_model(options).invoke("b" * 400)
    assert least <= asyncio.run(budget.report())["used"] <= most


def test_the_fallback_model_counts_and_is_no_way_round_the_budget(scripted, budget_of):
    options = ModelOptions(provider="compatible", model="m", base_url=scripted.url, retries=0)
    model = create_model(options, fallback=options)
    scripted.say(Fail(500), "Hello.")
    with acting_as(Caller(meter=budget_of(1))):
        assert model.invoke("Hi").content == "Hello."
        with pytest.raises(RateLimitedError):
            model.invoke("Hi")
    assert len(scripted.requests) == 2


async def test_while_redis_is_down_calls_are_refused_and_no_charge_is_lost(redis_at, tmp_path):
    port = free_port()
    budget = Budget("ann", 100, "month", Ledger(RedisCounts(f"redis://127.0.0.1:{port}").post), UTC)
    with redis_at(port, tmp_path):
        settle = await budget.reserve(0)
    await settle(150)
    with pytest.raises(UnavailableError, match="Redis"):
        await budget.reserve(1)
    assert (await budget.report())["left"] is None
    with redis_at(port, tmp_path), pytest.raises(RateLimitedError):
        await budget.reserve(1)


@pytest.mark.parametrize(
    ("period", "end"),
    [
        ("minute", "2026-03-08T01:31:00-05:00"),
        ("hour", "2026-03-08T03:00:00-04:00"),
        ("day", "2026-03-09T00:00:00-04:00"),
        ("week", "2026-03-09T00:00:00-04:00"),
        ("month", "2026-04-01T00:00:00-04:00"),
    ],
)
def test_a_period_ends_by_the_local_calendar_across_a_change_of_clocks(period, end):
    now = datetime(2026, 3, 8, 1, 30, 15, tzinfo=ZoneInfo("America/New_York"))
    assert end_of(period, now).isoformat() == end
