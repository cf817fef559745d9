"""Deadlines, cancellation, caps and the pool. How fast they are is measured in benchmarks/."""

import asyncio
import gc
import socket
import sys
import threading

import httpx
import pytest

from chains.database import QueryLimits
from chains.database.execution.query import Execution
from chains.errors import (
    ConfigurationError,
    DatabaseUnavailableError,
    OverloadedError,
    QueryError,
    QueryTimeoutError,
)
from tests.database.helpers import (
    ENDLESS,
    ENGINES,
    SERVERS,
    SLOW,
    on,
    outcome,
    product,
    running,
    session_for,
    unguarded,
)
from tests.support.database_servers import PASSWORD, run_sql
from tests.support.service import Service
from tests.support.waiting import eventually, free_port


async def assert_stopped(engine, url, database):
    if engine in SERVERS:
        # Well before the server's own limit, which would stop the query too.
        await eventually(lambda: not running(url), 10)
    # With a pool of one, this answers only if the query has let go of its thread.
    assert (await database.query("SELECT 1", timeout=10)).rows == [[1]]


async def started(engine, url, database):
    await database.ping()
    task = asyncio.create_task(database.query(SLOW))
    await eventually(lambda: database._pool.fully_connected_and_busy)
    if engine in SERVERS:
        await eventually(lambda: running(url))
    return task


async def test_the_deadline_stops_the_query_in_the_server(engine, office, opened):
    database = opened(office, pool_size=1)
    await database.ping()
    with pytest.raises(QueryTimeoutError, match=r"0\.4 s"):
        await database.query(SLOW, timeout=0.4)
    await assert_stopped(engine, office, database)


async def test_cancelling_stops_the_query_in_the_server(engine, office, opened):
    events = []
    database = opened(office, pool_size=1, on_query=events.append)
    (await started(engine, office, database)).cancel()
    await assert_stopped(engine, office, database)
    assert {(each.error_code, each.rows) for each in events} == {("cancelled", 0), (None, 1)}


async def test_a_query_given_up_before_it_starts_never_runs(engine, office, opened, monkeypatch):
    monkeypatch.setattr("chains.database.execution.pool._INTERRUPT_ATTEMPTS", 1)
    database = opened(office, pool_size=1)
    await database.ping()
    admit, release = Execution._admit, threading.Event()
    monkeypatch.setattr(Execution, "_admit", lambda *given: release.wait(30) and admit(*given))
    with pytest.raises(QueryTimeoutError):
        await database.query(SLOW, timeout=0.2)
    await eventually(lambda: all("interrupt" not in each.name for each in threading.enumerate()))
    release.set()
    await assert_stopped(engine, office, database)


@on(*SERVERS)
def test_the_server_has_a_deadline_of_its_own(office):
    with session_for(office) as session:
        with pytest.raises(QueryTimeoutError):
            unguarded(session, SLOW, timeout=0.01)
        assert unguarded(session, "SELECT 1").rows == [[1]]


@pytest.mark.parametrize("ending", ["", " LIMIT 90000000000"])
async def test_the_first_rows_come_without_the_rest(engine, office, opened, ending, monkeypatch):
    complaints = []
    monkeypatch.setattr(sys, "unraisablehook", complaints.append)
    database = opened(office, pool_size=1)
    result = await database.query(ENDLESS + ending)
    assert (len(result.rows), result.truncated) == (1000, True)
    assert result.warnings == ("Only the first 1,000 rows are returned; there are more.",)
    await assert_stopped(engine, office, database)
    gc.collect(1)
    assert not complaints


async def test_a_result_that_just_fits_is_not_called_cut(office, opened):
    database = opened(office)
    for cap, truncated in ((4, False), (3, False), (2, True)):
        result = await database.query("SELECT id FROM staff ORDER BY id", max_rows=cap)
        assert (result.rows, result.truncated) == ([[1], [2], [3]][:cap], truncated)


async def test_a_long_cell_is_cut_between_characters(engine, office, opened):
    data = {"postgresql": r"'\x{}'::bytea", "duckdb": "unhex('{}')"}.get(engine, "x'{}'")
    data = data.format("0001020304050607")
    sql = f"SELECT '1234567' AS fits, '中文字' AS long_text, {data} AS long_data"
    result = await opened(office, max_cell_bytes=7).query(sql)
    assert (result.rows, result.truncated) == ([["1234567", "中文", "AAECAwQFBg=="]], True)
    assert [warning.split("'")[1] for warning in result.warnings] == ["long_text", "long_data"]


@on(*(engine for engine in ENGINES if engine != "sqlite"))
async def test_a_small_cell_cap_bends_no_number_or_date(office, opened):
    sql = "SELECT 123456789, 12345.678, hired, 'abcdef' FROM staff WHERE id = 1"
    result = await opened(office, max_cell_bytes=4).query(sql)
    assert result.rows == [[123456789, "12345.678", "2020-01-15", "abcd"]]


async def test_the_size_of_a_result_is_capped(engine, office, opened):
    database = opened(office, max_result_bytes=1000, pool_size=1)
    result = await database.query(product(f"'{'x' * 300}' AS running_marker", 11))
    assert (len(result.rows), result.truncated) == (3, True)
    assert "1,000 bytes" in result.warnings[0]
    await assert_stopped(engine, office, database)


async def test_an_error_among_the_rows_is_raised_and_the_session_lives(engine, office, opened):
    failing = {
        "mysql": "(SELECT t.id FROM teams t WHERE t.id < s.id)",
        "postgresql": "1 / (3 - id)",
        "sqlite": "json(iif(id = 3, 'x', 1))",
    }.get(engine, "CAST(CASE WHEN id = 3 THEN 'x' ELSE '1' END AS INT)")
    database = opened(office, pool_size=1)
    assert isinstance(await outcome(database, f"SELECT {failing} FROM staff s"), QueryError)
    assert await outcome(database, "SELECT count(*) FROM staff") == [[3]]


@on(*SERVERS)
async def test_many_callers_share_a_few_connections(engine, create, opened):
    url = create(engine)
    database = opened(url, pool_size=3)
    results = await asyncio.gather(*(outcome(database, f"SELECT {n}") for n in range(100)))
    assert results == [[[n]] for n in range(100)]
    others = {
        "mysql": "information_schema.processlist WHERE db = DATABASE() AND id <> CONNECTION_ID()",
        "postgresql": "pg_stat_activity WHERE datname = current_database()"
        " AND application_name = 'askserve'",
    }
    count = f"SELECT count(*) FROM {others[engine]}"
    assert 1 <= run_sql(url, count)[0][0] <= 3
    database.close()
    await eventually(lambda: run_sql(url, count) == [(0,)])


@on("sqlite")
async def test_a_full_queue_refuses_at_once_and_a_long_wait_ends(engine, office, opened):
    database = opened(office, pool_size=1, max_waiting=1)
    slow = await started(engine, office, database)
    waiting = asyncio.create_task(database.query("SELECT 1", timeout=0.2))
    await asyncio.sleep(0)
    with pytest.raises(OverloadedError):
        await database.query("SELECT 1")
    assert not waiting.done()
    with pytest.raises(OverloadedError):
        await waiting
    await database.ping()
    slow.cancel()
    await assert_stopped(engine, office, database)


@on(*SERVERS)
async def test_the_pool_recovers_from_a_restart(engine, office, opened, server_of):
    busy, idle, late = (opened(office, pool_size=size) for size in (1, 3, 1))
    await asyncio.gather(*(idle.query("SELECT 1") for _ in range(9)))
    slow = await started(engine, office, busy)
    with server_of(engine).stopped():
        for call in (slow, late.query("SELECT 1"), late.catalog(), late.ping()):
            with pytest.raises(DatabaseUnavailableError) as caught:
                await call
            assert PASSWORD not in str(caught.value)
    for database in (busy, idle, idle, idle, late):
        assert await outcome(database, "SELECT count(*) FROM staff") == [[3]]


@on(*SERVERS)
async def test_a_silent_server_and_a_wrong_password_are_unavailable(engine, office, opened):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        database = opened(f"{engine}://me@127.0.0.1:{silent.getsockname()[1]}/x", timeout=0.2)
        with pytest.raises(DatabaseUnavailableError, match="did not answer"):
            await database.query("SELECT 1")
    database = opened(office.replace(PASSWORD, "not-the-pw"))
    with pytest.raises(DatabaseUnavailableError, match="password") as caught:
        await database.ping()
    assert "not-the-pw" not in str(caught.value) + database.safe_url


async def test_a_missing_or_foreign_file_is_unavailable_and_left_alone(tmp_path, opened):
    path = tmp_path / "shop.db"
    database = opened(f"sqlite:///{path}")
    with pytest.raises(DatabaseUnavailableError, match="No such file"):
        await database.query("SELECT 1")
    assert not path.exists()
    path.write_text("id,name\n" * 100)
    with pytest.raises(DatabaseUnavailableError, match="not a database"):
        await database.query("SELECT 1")


async def test_over_http_a_disconnect_stops_the_query_and_an_outage_is_503(office_of, scripted):
    urls = {engine: office_of(engine) for engine in SERVERS}
    down = {"down": f"mysql://me@127.0.0.1:{free_port()}/x"}
    toml = "".join(f'[databases.{name}]\nurl = "{url}"\n' for name, url in (down | urls).items())
    with Service(scripted, toml=toml) as service:
        reply = service.post("/sql/invoke", {"sql": "SELECT 1"})
        assert (reply.status_code, reply.json()["code"]) == (503, "database_unavailable")
        async with httpx.AsyncClient(base_url=service.url, trust_env=False, timeout=60) as client:
            for name, url in urls.items():
                body = {"input": {"sql": SLOW, "database": name}}
                call = asyncio.create_task(client.post("/sql/invoke", json=body))
                await eventually(lambda url=url: running(url))
                call.cancel()
                await eventually(lambda url=url: not running(url), 10)


def test_a_limit_must_be_positive():
    with pytest.raises(ConfigurationError, match="max_rows"):
        QueryLimits(max_rows=0)
