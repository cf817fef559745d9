"""A query that runs out of time is told the real cause."""

import asyncio
from contextlib import closing

import psutil
import pytest

from chains.errors import DatabaseUnavailableError, QueryTimeoutError
from tests.database.helpers import SERVERS, SLOW, on, outcome
from tests.database.relay import Relay
from tests.support.database_servers import connect
from tests.support.waiting import eventually

LOCK = {
    "mysql": "LOCK TABLES t WRITE",
    "postgresql": "BEGIN; LOCK TABLE t",
    "sqlite": "BEGIN EXCLUSIVE",
}


async def test_a_slow_query_is_told_to_narrow(office, opened):
    database = opened(office)
    await database.ping()
    with pytest.raises(QueryTimeoutError, match="more narrowly"):
        await database.query(SLOW, timeout=1)


@on(*LOCK)
async def test_a_locked_table_is_called_locked(engine, create, opened):
    url = create(engine, "CREATE TABLE t (n INT)")
    database = opened(url)
    await database.ping()
    with closing(connect(url)) as other:
        other.cursor().execute(LOCK[engine])
        with pytest.raises(QueryTimeoutError, match="waiting for a lock"):
            await database.query("SELECT n FROM t", timeout=1)
    assert await outcome(database, "SELECT n FROM t") == []


@on(*SERVERS)
async def test_a_frozen_server_is_unavailable_and_not_ready(office, opened, monkeypatch):
    monkeypatch.setattr("chains.database.execution.pool._INTERRUPT_ATTEMPTS", 1)
    with Relay(office) as relay:
        database = opened(relay.url, pool_size=1)
        await database.ping()
        relay.freeze()
        running = asyncio.create_task(database.query("SELECT 1", timeout=0.5))
        await eventually(lambda: database._pool.fully_connected_and_busy)
        calls = running, database.query("SELECT 1", timeout=0.2), database.ping()
        for error in await asyncio.gather(*calls, return_exceptions=True):
            assert isinstance(error, DatabaseUnavailableError)
            assert "did not answer" in str(error)
        relay.thaw()
        assert (await database.query("SELECT 1", timeout=20)).rows == [[1]]


@on(*SERVERS)
async def test_one_stalled_connection_is_called_so_and_replaced(office, opened, monkeypatch):
    monkeypatch.setattr("chains.database.execution.pool._INTERRUPT_ATTEMPTS", 1)
    with Relay(office) as relay:
        database = opened(relay.url, pool_size=1)
        await database.ping()
        relay.stall_open_connections()
        with pytest.raises(QueryTimeoutError, match="has stalled"):
            await database.query("SELECT 1", timeout=0.2)
        assert (await database.query("SELECT 1", timeout=20)).rows == [[1]]


@on("sqlite")
async def test_sqlite_is_stopped_inside_one_long_call(office, opened):
    before = set(psutil.Process().children())
    database = opened(office, pool_size=1)
    await database.ping()
    [reader] = set(psutil.Process().children()) - before
    endless = "SELECT instr(printf('%.*c', 20000000, 'a'), printf('%.*c', 9000000, 'a') || 'b')"
    with pytest.raises(QueryTimeoutError):
        await database.query(endless, timeout=0.5)
    await eventually(lambda: not reader.is_running(), 10)
    assert (await database.query("SELECT 1", timeout=10)).rows == [[1]]
