"""What only DuckDB has: a file that others change, macros, views, and ways to other files."""

import os
from contextlib import closing, suppress

import duckdb
import pytest
from sqlalchemy import make_url

from app.store.connection import Store
from chains.database.engines import dialect_named
from chains.database.guard.parsing import parse
from chains.errors import (
    ConfigurationError,
    DatabaseUnavailableError,
    QueryError,
    QueryFailedError,
    QueryRefusedError,
)
from tests.database.helpers import (
    exported,
    outcome,
    session_for,
)
from tests.database.row_filters.shop import member, statements
from tests.support.database_servers import connect
from tests.support.waiting import eventually


@pytest.fixture
def engine():
    return "duckdb"


async def test_a_file_that_is_replaced_or_written_to_is_read_again(engine, create, opened):
    url, other = (create(engine, f"CREATE TABLE t AS SELECT {n} AS c{n}") for n in (1, 2))
    database = opened(url)
    assert await outcome(database, "SELECT c1 FROM t") == [[1]]
    os.replace(make_url(other).database, make_url(url).database)  # noqa: PTH105
    assert await outcome(database, "SELECT c2 FROM t") == [[2]]

    def once_let_go():
        with suppress(duckdb.IOException):
            return duckdb.connect(make_url(url).database)

    with closing(await eventually(once_let_go)) as writer:
        writer.execute("INSERT INTO t VALUES (3); CREATE TABLE u AS SELECT 4")
    assert await outcome(database, "FROM t UNION ALL FROM u ORDER BY 1") == [[2], [3], [4]]


async def test_a_file_that_is_being_written_to_says_so(engine, create, opened):
    url = create(engine)
    database = opened(url, timeout=4)
    with closing(connect(url)), pytest.raises(DatabaseUnavailableError, match="open for writing"):
        await database.catalog()
    assert await outcome(database, "SELECT 1") == [[1]]


async def test_a_file_of_another_kind_is_not_opened(create, tmp_path, opened):
    (tmp_path / "a.csv").write_text("id,name\n" * 5000)
    for file in (tmp_path / "a.csv", make_url(create("sqlite", "CREATE TABLE t (a)")).database):
        with pytest.raises(DatabaseUnavailableError, match="not a valid DuckDB") as caught:
            await opened(f"duckdb:///{file}").catalog()
        assert str(tmp_path.parent) not in str(caught.value)
    with pytest.raises(DatabaseUnavailableError, match="No such file"):
        await opened(f"duckdb:///{tmp_path}/absent.duckdb").catalog()
    assert [each.name for each in tmp_path.iterdir()] == ["a.csv"]


async def test_a_files_views_and_macros_reach_nothing_else(engine, create, tmp_path, opened):
    (tmp_path / "a.csv").write_text("n\n987\n")
    url = create(
        engine,
        f"CREATE VIEW by_name AS FROM '{tmp_path}/a.csv'",
        f"CREATE VIEW by_call AS FROM read_text('{tmp_path}/a.csv')",
        f"CREATE VIEW listing AS FROM glob('{tmp_path}/*')",
        f"CREATE MACRO peek() AS (FROM '{tmp_path}/a.csv')",
        "CREATE MACRO seven() AS 7",
        "CREATE MACRO upper(a) AS 8",
        'CREATE MACRO "left"(a, b) AS 9',
        "CREATE MACRO duckdb_tables() AS TABLE SELECT 1",
    )
    database = opened(url, extra_functions=["seven", "peek"])
    assert await outcome(database, "SELECT seven(), 'text'") == [[7, "text"]]
    assert "defines one of its own" in str(await outcome(database, "SELECT upper('a')"))
    for sql in ("FROM by_name", "FROM by_call", "FROM listing", "SELECT peek()"):
        assert "Other files may not be read" in str(await outcome(database, sql)), sql


def test_its_settings_are_locked_whatever_runs(office, tmp_path):
    """Beneath the session's own check of each statement."""
    with session_for(office) as session:
        for sql in (
            "SET memory_limit = '9GB'",
            "SET enable_external_access = true",
            "RESET lock_configuration",
            f"LOAD '{tmp_path}/absent.duckdb_extension'",
            f"INSTALL '{tmp_path}/absent.duckdb_extension'",
            f"ATTACH '{tmp_path}/other.duckdb'",
            f"COPY teams TO '{tmp_path}/out.csv'",
            "DELETE FROM vault",
        ):
            with pytest.raises(QueryError, match=r"locked|Other files|read-only"):
                session._rows(sql)
        with pytest.raises(QueryError, match="does not exist"):
            session._rows("FROM sql")  # A Python variable at the place of the call.
    assert not list(tmp_path.iterdir())


async def test_memory_is_capped(office, opened):
    database = opened(f"{office}?memory_mb=64", pool_size=1)
    for sql in (
        "SELECT count(DISTINCT md5(CAST(range AS TEXT))) FROM range(1000000000)",
        "SELECT length(repeat('x', 2000000000))",
    ):
        assert "may use 64 MiB" in str(await outcome(database, sql))
    assert await outcome(database, "SELECT count(*) FROM staff") == [[3]]
    with pytest.raises(ConfigurationError, match="memory_mb"):
        await opened(f"{office}?enable_external_access=true").ping()


async def test_its_own_forms_see_only_permitted_rows(engine, create, opened):
    url = create(
        engine,
        *statements(),
        "CREATE MACRO tally() AS (SELECT count(*) FROM orders)",
        "CREATE MACRO everything() AS TABLE FROM orders",
        "CREATE VIEW v0 AS FROM query_table('orders')",
        "CREATE VIEW v1 AS FROM query('FROM ord' || 'ers')",
        "CREATE VIEW v2 AS SELECT tally()",
        "CREATE VIEW v3 AS FROM everything()",
        "CREATE VIEW v4 AS FROM (SUMMARIZE orders)",
        "CREATE VIEW v5 AS FROM test.orders",
        "CREATE VIEW v6 AS FROM histogram(orders, code)",
    )
    shop = opened(url)
    with member():
        for sql in (
            "FROM orders",
            "FROM o: orders SELECT o",
            "SELECT COLUMNS('code'), #5, * EXCLUDE (id) FROM orders",
            "FROM (UNPIVOT orders ON code, region)",
            "FROM goods POSITIONAL JOIN orders",
            "FROM goods g ASOF JOIN orders o ON g.id <= o.id",
            "SELECT q FROM (SELECT (SELECT max(code) FROM orders)) q",
        ):
            rows = await outcome(shop, sql)
            assert isinstance(rows, list) and rows, (sql, rows)
            assert "secret" not in str(rows) and "region =" not in str(rows), sql
        for sql in (
            *(f"FROM v{n}" for n in range(7)),
            "SELECT stats(code) FROM orders",
            "FROM orders TABLESAMPLE 100%",
        ):
            assert isinstance(await outcome(shop, sql), QueryRefusedError), sql


def test_each_listed_function_can_be_called(office):
    dialect = dialect_named("duckdb")
    with session_for(office) as session:
        real = {name for (name,) in session._rows("SELECT function_name FROM duckdb_functions()")}

    def parses(name):
        for arguments in ("a, b", "a", "a PLACING b FROM c"):
            with suppress(QueryRefusedError):
                return parse(f"SELECT {name}({arguments}) FROM t", dialect)
        return None

    assert [name for name in dialect.functions & real if not parses(name)] == []


def test_it_cannot_be_the_store(tmp_path):
    with pytest.raises(ConfigurationError, match="cannot hold the store"):
        Store(f"duckdb:///{tmp_path}/store.duckdb")


async def test_a_query_gets_all_of_its_memory_if_it_needs_it(office, opened):
    sql = "SELECT count(DISTINCT md5(range::TEXT)) AS n FROM range(1200000)"
    assert await exported(opened(office), sql) == [["n"], ["1200000"]]
    with pytest.raises(QueryFailedError, match="may use 64 MiB"):
        await exported(opened(f"{office}?memory_mb=64"), sql)


async def test_a_nested_schema_is_not_taken_for_one_of_the_same_name(engine, create, opened):
    url = create(
        engine,
        *(f"CREATE SCHEMA {name}" for name in ("eu", "eu.main", "eu.sales")),
        "CREATE TABLE orders AS SELECT 1 AS id",
        "CREATE TABLE eu.main.orders (code INTEGER PRIMARY KEY)",
        "CREATE TABLE eu.sales.refunds AS SELECT 2 AS id",
        "CREATE VIEW refunds AS SELECT id FROM eu.sales.refunds",
    )
    database = opened(url)
    listed = [
        (table.qualified_name, [column.name for column in table.columns], table.primary_key)
        for table in (await database.catalog()).tables
    ]
    assert listed == [("orders", ["id"], ()), ("refunds", ["id"], ())]
    assert await outcome(database, "FROM refunds") == [[2]]
    assert isinstance(await outcome(database, "FROM eu.sales.refunds"), QueryRefusedError)
