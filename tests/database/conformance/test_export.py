"""A whole result, from each engine."""

import asyncio
import threading
from datetime import datetime, time

import pytest

from chains.caller import Caller, acting_as
from chains.errors import (
    QueryFailedError,
    QueryRefusedError,
    QueryTimeoutError,
    TooLargeError,
)
from tests.database.helpers import (
    ENDLESS,
    ENGINES,
    NUMBER,
    NUMBERS,
    SERVERS,
    SLOW,
    exported,
    on,
    product,
    running,
)
from tests.database.row_filters.shop import member, statements
from tests.support.database_servers import run_sql
from tests.support.waiting import eventually


async def test_every_row_comes_in_order_past_the_limits_of_a_query(office, opened):
    events = []
    database = opened(office, max_rows=5, max_cell_bytes=9, on_query=events.append)
    sql = product(f"{NUMBER} AS n, '{'中' * 200}' AS n", 4) + " ORDER BY 1 DESC"
    header, *rows = await exported(database, sql)
    assert header == ["n", "n"]
    assert rows == [[str(n), "中" * 200] for n in reversed(range(10_000))]
    assert [(each.sql, each.rows, each.error_code) for each in events] == [(sql, 10_000, None)]
    assert await exported(database, "SELECT id FROM teams WHERE id < 0", "xlsx") == [["id"]]


async def test_values_look_as_they_do_in_the_database(engine, create, opened):
    moment = "DATETIME" if engine == "mysql" else "TIMESTAMP"
    database = opened(
        create(
            engine,
            f"CREATE TABLE t (a {moment}, b TIME, c DECIMAL(9,2), d BIGINT, e TEXT, f DATE)",
            "INSERT INTO t VALUES"
            " ('2026-01-05 09:30:00', '09:30:00', -19.90, 110101199003070011, '-3.1%', NULL)",
        )
    )
    shown = ["2026-01-05 09:30:00", "09:30:00", "-19.90", "110101199003070011", "-3.1%", ""]
    assert (await exported(database, "SELECT * FROM t"))[1] == shown
    typed = [datetime(2026, 1, 5, 9, 30), time(9, 30), -19.9, *shown[3:5], None]
    assert (await exported(database, "SELECT * FROM t", "xlsx"))[1] == typed


async def test_it_has_the_guard_and_the_scope_of_a_query(office, opened):
    database = opened(office, tables=["staff"], hidden_columns=["salary"])
    for sql in ("DELETE FROM staff", "SELECT * FROM staff", "SELECT * FROM vault"):
        with pytest.raises(QueryRefusedError):
            await exported(database, sql)
    assert (await exported(database, "SHOW TABLES"))[1:] == [["staff"]]


async def test_row_filters_hold_even_when_the_query_must_run_again(engine, create, opened):
    url = create(engine, *statements())
    own = run_sql(url, "SELECT code FROM orders WHERE region = '华东' ORDER BY id")
    failing = "json(code) IS NOT NULL" if engine == "sqlite" else "CAST(code AS DECIMAL) > 0"
    # It is costly, so that the server tests the caller's condition first.
    costly = "(SELECT COUNT(*) FROM orders o WHERE o.id = orders.id AND o.region = :region) > 0"
    with member({"orders": costly}):
        rows = await exported(opened(url), f"SELECT code FROM orders WHERE {failing} ORDER BY id")
    assert rows[1:] == [list(each) for each in own]


async def test_past_a_limit_there_is_no_file(engine, office, opened):
    database = opened(office, max_export_rows=10_000, max_result_bytes=3000)
    assert len(await exported(database, NUMBERS)) == 10_001
    with pytest.raises(TooLargeError, match="more than 10,000 rows"):
        await exported(database, ENDLESS)
    assert (await exported(database, f"SELECT '{'中' * 1000}' AS a"))[1] == ["中" * 1000]
    for cells in (f"'{'中' * 1001}' AS a", f"'{'x' * 1501}' AS a, '{'y' * 1501}' AS b"):
        with pytest.raises(TooLargeError, match="Row 1 is larger than 3,000 bytes"):
            await exported(database, f"SELECT {cells}")
    if engine in SERVERS:
        await eventually(lambda: not running(office), 10)


@on(*(engine for engine in ENGINES if engine != "mysql"))
async def test_a_late_error_fails_it(engine, office, opened):
    text = f"CASE WHEN {NUMBER} = 9999 THEN 'x' ELSE '1' END"
    failing = f"json({text})" if engine == "sqlite" else f"CAST({text} AS INT)"
    with pytest.raises(QueryFailedError):
        await exported(opened(office), product(f"{failing}, '{'x' * 500}'", 4))


async def test_it_has_a_deadline_of_its_own(engine, office, opened):
    database = opened(office, timeout=0.01, export_timeout=1.5, max_export_rows=10**12)
    with pytest.raises(QueryTimeoutError, match=r"stopped after 1\.5 s"):
        await exported(database, ENDLESS)
    await eventually(lambda: not database._exports._jobs, 10)
    if engine in SERVERS:
        await eventually(lambda: not running(office), 10)


async def test_exports_starve_no_question_and_no_other_caller(engine, office, opened):
    database = opened(office, pool_size=1)
    greedy = [asyncio.create_task(exported(database, SLOW)) for _ in range(4)]
    await eventually(lambda: database._exports._busy_sessions())
    assert (await database.query("SELECT 1")).rows == [[1]]
    with acting_as(Caller(name="other")):
        assert await exported(database, "SELECT 2 AS n") == [["n"], ["2"]]
    for task in greedy:
        assert task.cancel()
    await asyncio.wait(greedy)
    await eventually(lambda: not database._exports._jobs, 10)
    if engine in SERVERS:
        await eventually(lambda: not running(office), 10)


async def test_rows_are_read_only_as_they_are_written(office, opened):
    def write(result):
        assert threading.current_thread() is not threading.main_thread()
        return next(iter(result)).rows

    first = await opened(office, max_export_rows=10**12).view().export(ENDLESS, write)
    assert 0 < len(first) < 20_000
