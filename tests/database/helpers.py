import asyncio
from contextlib import closing, contextmanager

import pytest
from sqlalchemy import make_url

from chains.database import QueryLimits
from chains.database.engines import ENGINES, read_url
from chains.database.engines.base import Statement
from chains.errors import QueryError
from chains.export import export
from tests.export.files import read_csv, read_workbook
from tests.support.database_servers import connect, run_sql

FILES = [engine for engine in ENGINES if read_url(f"{engine}:///name")[1].database_is_a_path]
SERVERS = [engine for engine in ENGINES if engine not in FILES]

OFFICE = [
    "CREATE TABLE teams (id INTEGER PRIMARY KEY, title VARCHAR(40) NOT NULL)",
    "CREATE TABLE staff (id INTEGER PRIMARY KEY, name VARCHAR(40), team_id INTEGER,"
    " boss_id INTEGER, hired DATE, bonus DECIMAL(8,2), profile JSON, salary INTEGER,"
    " FOREIGN KEY (team_id) REFERENCES teams (id))",
    "CREATE TABLE vault (id INTEGER PRIMARY KEY, passcode VARCHAR(40))",
    "CREATE TABLE 订单 (编号 INTEGER, 城市 VARCHAR(20), 金额 DECIMAL(8,2))",
    "CREATE VIEW names AS SELECT id, name FROM staff",
    "INSERT INTO teams VALUES (1, 'Sales'), (2, 'Tools')",
    """INSERT INTO staff VALUES
        (1, 'Ann', 1, NULL, '2020-01-15', 10.50, '{"city": "Oslo", "tags": ["a", "b"]}', 987001),
        (2, 'Bob', 1, 1, '2021-06-01', 20.25, '{"city": "Lima", "tags": []}', 987002),
        (3, '王芳', 2, 2, '2024-02-29', NULL, NULL, 987003)""",
    "INSERT INTO vault VALUES (1, 'code-987004')",
    "INSERT INTO 订单 VALUES (1, '北京', 12.50), (2, '上海', 7.25)",
]


DIGITS = " UNION ALL ".join(f"SELECT {n} AS n" for n in range(10))


def product(selected, tables):
    """A query over 10 ** `tables` rows."""
    return f"WITH d AS ({DIGITS}) SELECT {selected} FROM " + ", ".join(
        f"d d{n}" for n in range(tables)
    )


SUM = " + ".join(f"d{n}.n" for n in range(11))
SLOW = product(f"sum({SUM}) AS running_marker", 11)
NUMBER = "d0.n + 10 * d1.n + 100 * d2.n + 1000 * d3.n"
NUMBERS = product(f"{NUMBER} AS n", 4)
ENDLESS = product(f"{SUM} AS running_marker", 11)


async def exported(database, sql, format="csv"):
    done = await export(database.view(), sql, format)
    with done.file:
        data = done.file.read()
    rows = read_csv(data) if format == "csv" else read_workbook(data)["Result"]
    assert (done.size, done.rows) == (len(data), len(rows) - 1)
    return rows


def default_schema(engine, url):
    return {"mysql": make_url(url).database, "postgresql": "public"}.get(engine, "main")


def own_catalog(engine, url):
    return "test" if engine == "duckdb" else make_url(url).database


def on(*engines):
    return pytest.mark.parametrize("engine", engines)


def lines(text):
    return [line.strip() for line in text.strip().splitlines() if line.strip()]


def for_engine(engine, by_engines):
    """The lines under every key that names the engine, or is "all"."""
    keys = [key for key in by_engines if key == "all" or engine in key.split()]
    return [line for key in keys for line in lines(by_engines[key])]


def contents(url):
    return [
        run_sql(url, f"SELECT * FROM {table} ORDER BY 1")
        for table in ("teams", "staff", "vault", "订单", "names")
    ]


async def outcome(database, sql):
    """The rows, or the error. Lets a test of many queries report all that went wrong."""
    try:
        return (await database.query(sql)).rows
    except QueryError as error:
        return error


async def refreshed(database, old):
    """The first catalog that is not `old`."""
    async with asyncio.timeout(30):
        while (catalog := await database.catalog()) is old:  # noqa: ASYNC110
            await asyncio.sleep(0.02)
    return catalog


@contextmanager
def direct(url):
    """Runs queries past the product, on one connection."""
    with closing(connect(url, only_reads=True)) as connection:
        cursor = connection.cursor()
        if url.startswith("sqlite"):
            # Any CTE may recurse there, and a random one may never end.
            connection.set_progress_handler(lambda: True, 200_000)
        if url.startswith("duckdb"):
            cursor.execute("SET threads = 1")  # Or the order of rows would vary.

        def rows(sql):
            cursor.execute(sql)
            return cursor.fetchall()

        yield rows


def session_for(url, **limits):
    """The second wall, with no guard in front of it."""
    address, connector = read_url(url)
    return closing(connector.open_session(address, QueryLimits(**limits), None))


def unguarded(session, sql, **limits):
    return session.fetch(Statement(sql), QueryLimits(**limits))


def running(url, marker="running_marker"):
    """How many statements that hold `marker` the server is working on."""
    if url.startswith("mysql"):
        listed = run_sql(url, "SELECT info FROM information_schema.processlist")
        return sum(marker in (text or "") for (text,) in listed)
    # The list shows FETCH, not the cursor's query.
    return run_sql(
        url,
        "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database()"
        " AND application_name = 'askserve' AND state = 'active' AND query LIKE 'FETCH%'",
    )[0][0]


@contextmanager
def reader(url, grant):
    """The URL of the account that `grant` makes."""
    run_sql(url, *grant)
    try:
        address = make_url(url).set(username="askserve_reader", password="choose-a-password")
        yield address.render_as_string(hide_password=False)
    finally:
        owned = ["DROP OWNED BY askserve_reader"] if url.startswith("postgresql") else []
        run_sql(url, *owned, "DROP USER askserve_reader")
