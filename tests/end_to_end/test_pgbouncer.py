"""The store and a queried database, behind Debian's PgBouncer in transaction mode."""

import asyncio
import subprocess
import sys
from contextlib import closing

import pytest

from app.store import counts
from app.store.connection import Store
from app.store.counts import Charge
from app.store.tables import now
from chains.database import Database, QueryLimits
from chains.errors import QueryTimeoutError
from tests.support.database_servers import connect, run_sql
from tests.support.notices import notice
from tests.support.waiting import eventually, wait_until

ENDLESS = "SELECT count(*) FROM numbers a, numbers b, numbers c"
SESSIONS = "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND "
OPEN_THE_STORE = """import sys
from app.store import connection, counts
connection.Store(sys.argv[1]).run(counts.read_all, writes=False)"""


@pytest.fixture
def pooled(pgbouncer, postgres_url):
    run_sql(postgres_url, "CREATE TABLE numbers AS SELECT generate_series(1, 20000) AS n")
    return pgbouncer.before(postgres_url)


async def test_the_store_can_repeat_its_statements_on_any_connection(pooled):
    charge = Charge("ann", 1, now() + 3_600_000)

    async def work(store):
        for _ in range(15):
            await store.write(lambda connection: counts.post(connection, [charge]))
            await store.read(counts.read_all)

    with closing(Store(pooled)) as one, closing(Store(pooled)) as other:
        await asyncio.gather(*map(work, [one, other] * 2))
        assert (await one.read(counts.read_all))["ann"].total() == 60


def test_replicas_that_wait_to_migrate_leave_a_connection_for_the_one_that_does(
    pooled, postgres_url
):
    run_sql(
        postgres_url,
        "CREATE TABLE askserve_store_lock (id integer PRIMARY KEY)",
        "INSERT INTO askserve_store_lock VALUES (1)",
    )
    with closing(connect(postgres_url)) as holder:
        holder.execute("BEGIN; SELECT * FROM askserve_store_lock FOR UPDATE")
        replicas = [subprocess.Popen([sys.executable, "-c", OPEN_THE_STORE, pooled]) for _ in "ab"]
        wait_until(lambda: run_sql(postgres_url, SESSIONS + "wait_event_type = 'Lock'") == [(2,)])
    try:
        assert [each.wait(60) for each in replicas] == [0, 0]
    finally:
        for each in replicas:
            each.kill()


async def test_queries_get_their_own_rows_and_leave_no_setting_behind(pooled):
    async def ask(number):
        # Those past the cap on size are cut short, by a cancel that must reach no other query.
        width = 2000 * (number % 2)
        sql = f"SELECT {number}, repeat('x', {width}), extract(timezone FROM now()) FROM numbers"
        first = (await database.query(sql)).rows[0]
        return first[0], float(first[2])

    limits = QueryLimits(max_result_bytes=100_000)
    with closing(Database(pooled, limits=limits, timezone="Asia/Shanghai")) as database:
        assert await asyncio.gather(*map(ask, range(40))) == [(n, 8 * 3600) for n in range(40)]
    left = "SELECT name FROM pg_settings WHERE source = 'session' AND name <> 'application_name'"
    assert run_sql(pooled, left) == run_sql(pooled, left) == []


async def test_a_caller_who_leaves_stops_the_query_in_the_server(pooled, postgres_url):
    def running():
        return run_sql(postgres_url, SESSIONS + "state = 'active' AND query LIKE 'FETCH%'")[0][0]

    with closing(Database(pooled, limits=QueryLimits(timeout=600))) as database:
        query = asyncio.create_task(database.query(ENDLESS))
        await eventually(running)
        query.cancel()
        await eventually(lambda: not running())
        assert (await database.query("SELECT 1")).rows == [[1]]


async def test_a_locked_table_is_called_locked(pooled, postgres_url):
    with (
        closing(Database(pooled, limits=QueryLimits(timeout=1))) as database,
        closing(connect(postgres_url)) as holder,
    ):
        await database.catalog()
        holder.execute("BEGIN; LOCK TABLE numbers")
        with pytest.raises(QueryTimeoutError, match=notice("database.timeout_locked")):
            await database.query("SELECT n FROM numbers")
