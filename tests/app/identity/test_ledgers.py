"""Each ledger stands for a worker, with connections of its own."""

import asyncio
import sqlite3
import threading
from contextlib import ExitStack, closing
from datetime import UTC

import pytest

from app.identity import ledgers
from app.identity.ledgers import Ledger, StoreLedger
from app.identity.limits import Budget, RateLimits
from app.identity.redis_counts import RedisCounts
from app.store import counts
from app.store.connection import Store
from app.store.counts import Charge
from app.store.tables import now
from chains.caller import Caller, acting_as
from chains.errors import RateLimitedError
from tests.support.database_servers import run_sql
from tests.support.waiting import eventually

LATER = now() + 86_400_000
STORES = ["file_url", "mariadb_url", "postgres_url"]


@pytest.fixture
def file_url(tmp_path):
    return f"sqlite:///{tmp_path}/store.sqlite"


@pytest.fixture
def worker():
    def open_ledger(url):
        if url.startswith("redis"):
            return Ledger(RedisCounts(url).post)
        store = stack.enter_context(closing(Store(url)))
        store.run(counts.read_all, writes=False)
        return StoreLedger(store)

    with ExitStack() as stack:
        yield open_ledger


async def admitted(ledger, rate="10/hour", count=1, caller="ann"):
    with acting_as(Caller(id=caller, rate_limit=rate)):
        try:
            await RateLimits(ledger).spend(count)
        except RateLimitedError:
            return False
    return True


async def held(ledger, account):
    return (await ledger.add(Charge(account, 0, LATER))).total()


@pytest.mark.parametrize("place", [*STORES, "redis_url"])
async def test_workers_share_one_rate_and_a_restart_keeps_a_budget(request, worker, place):
    url = request.getfixturevalue(place)
    workers = [worker(url) for _ in range(4)]

    async def keep_asking(ledger):
        return sum([await admitted(ledger, "50/hour") for _ in range(10)])

    assert sum(await asyncio.gather(*map(keep_asking, workers * 3))) == 50
    assert await admitted(workers[0], "50/hour", caller="Ann")

    settle = await Budget("ann", 100, "month", workers[0], UTC).reserve(30)
    await settle(120)
    restarted = Budget("ann", 100, "month", worker(url), UTC)
    with pytest.raises(RateLimitedError):
        await restarted.reserve(1)
    assert (await restarted.report())["used"] == 120


@pytest.mark.parametrize("place", ["file_url", "redis_url"])
async def test_the_window_moves_and_a_refusal_costs_nothing(request, worker, place, monkeypatch):
    url, clock = request.getfixturevalue(place), [now() // 36_000 * 36_000]
    for module in ("identity.limits", "store.counts", "identity.redis_counts"):
        monkeypatch.setattr(f"app.{module}.now", lambda: clock[0])
    ledger = worker(url)

    async def wait_for(count):
        with acting_as(Caller(id="bob", rate_limit="10 / Hour")):
            try:
                return await RateLimits(ledger).spend(count)
            except RateLimitedError as error:
                return error.retry_after

    assert await wait_for(6) is None
    clock[0] += 1_800_000
    assert [await wait_for(count) for count in (5, 4, 6, 7)] == [1800, None, 1800, 3600]
    clock[0] += 1_800_000
    assert [await wait_for(count) for count in (6, 1)] == [None, 1800]
    if place == "file_url":
        assert run_sql(url, "SELECT SUM(amount) FROM askserve_store_counts") == [(10,)]


async def test_a_caller_with_no_limit_costs_no_store_work(file_url, tmp_path):
    ledger = StoreLedger(Store(file_url))
    assert await admitted(ledger, rate="")
    ledger.catch_up()
    await asyncio.sleep(0.1)
    assert list(tmp_path.iterdir()) == []


async def test_a_worker_counts_alone_while_it_cannot_write_and_then_catches_up(file_url, worker):
    one, restarted = worker(file_url), worker(file_url)
    assert await admitted(one, count=7)
    refusing = "ON askserve_store_counts BEGIN SELECT RAISE(FAIL, 'full'); END"
    run_sql(
        file_url, *(f"CREATE TRIGGER no_{x} BEFORE {x} {refusing}" for x in ("insert", "update"))
    )
    assert [await admitted(restarted) for _ in range(5)] == [True] * 3 + [False] * 2
    run_sql(file_url, "DROP TRIGGER no_insert", "DROP TRIGGER no_update")
    total = "SELECT SUM(amount) FROM askserve_store_counts"
    await eventually(lambda: restarted.catch_up() or run_sql(file_url, total) == [(10,)])
    assert not await admitted(one)


async def test_a_silent_store_is_waited_for_once_and_counts_nothing_twice(
    file_url, worker, tmp_path, monkeypatch
):
    ledger = worker(file_url)
    assert await admitted(ledger, count=8)
    with closing(sqlite3.connect(tmp_path / "store.sqlite", isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        monkeypatch.setattr(ledgers, "SECONDS", 0.2)
        assert await admitted(ledger)
        monkeypatch.setattr(ledgers, "SECONDS", 600)
        assert [await admitted(ledger) for _ in range(2)] == [True, False]
    ledger.catch_up()
    await eventually(lambda: not ledger._is_posting)
    assert await held(worker(file_url), "requests/hour:ann") == 10


async def test_a_call_that_is_cancelled_while_it_reserves_is_not_charged(file_url):
    has_begun, may_end = threading.Event(), threading.Event()

    def post(charges):
        has_begun.set()
        may_end.wait(60)
        return store.run(lambda connection: counts.post(connection, charges), writes=True)

    with closing(Store(file_url)) as store:
        ledger = Ledger(post)
        adding = asyncio.create_task(ledger.add(Charge("ann", 5, LATER, ceiling=9)))
        await eventually(has_begun.is_set)
        adding.cancel()
        await asyncio.wait([adding])
        may_end.set()
        assert await held(ledger, "ann") == 0
