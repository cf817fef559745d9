"""Values from real databases, through a service that needs a key."""

from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from uuid import UUID

import pytest

from askserve_client import AskServe, ForbiddenError, UnauthenticatedError
from tests.support.database_servers import run_sql
from tests.support.service import Service

IDENTIFIER = "123e4567-e89b-12d3-a456-426614174000"


@pytest.fixture(scope="module")
def service(scripted_server, mariadb_server, postgres_server, tmp_path_factory):
    urls = {
        "mysql": mariadb_server.create_database(),
        "postgresql": postgres_server.create_database(),
        "sqlite": f"sqlite:///{tmp_path_factory.mktemp('client')}/stray.db",
    }
    run_sql(
        urls["mysql"],
        "SET sql_mode = ''",
        "CREATE TABLE t (price DECIMAL(30,2), big BIGINT UNSIGNED, day DATE, at DATETIME(6),"
        " span TIME(1), data BLOB)",
        "INSERT INTO t VALUES ('1234567890123456789012.10', 18446744073709551615, '2024-02-29',"
        " '2024-02-29 08:30:00.000001', '-838:00:00.5', x'00ff'),"
        " (NULL, 1, '0000-00-00', '2024-00-00 00:00:00', '08:30:00', '')",
    )
    run_sql(
        urls["sqlite"],
        "CREATE TABLE t (price DECIMAL(10,2), amount INTEGER, day DATE, data BLOB)",
        "INSERT INTO t VALUES (19.9, 1, '2024-02-29', x'00ff'), ('n/a', 'many', 'soon', 'text')",
    )
    toml = "".join(f'[databases.{name}]\nurl = "{url}"\n' for name, url in urls.items())
    toml += '[keys.confined]\nkey = "confined"\ndatabases = ["sqlite"]\n'
    with Service(scripted_server, toml=toml, ASKSERVE_API_KEYS="sesame") as service:
        yield service


@pytest.fixture
def rows(service):
    with AskServe(service.url, api_key="sesame", trust_env=False) as client:
        yield lambda database, sql: client.sql.invoke({"sql": sql, "database": database})["rows"]


async def test_a_key_decides_what_is_listed_and_served(service):
    with pytest.raises(UnauthenticatedError, match="key"):
        await AskServe(service.url, trust_env=False).sql.ainvoke("SELECT 1")
    async with AskServe(service.url, api_key="confined", trust_env=False) as client:
        only = [{"name": "sqlite", "dialect": "sqlite"}]
        assert client.list_databases() == await client.alist_databases() == only
        with pytest.raises(ForbiddenError):
            await client.sql.ainvoke({"sql": "SELECT 1", "database": "mysql"})


def test_mysql_values(rows):
    assert rows("mysql", "SELECT * FROM t") == [
        [
            Decimal("1234567890123456789012.10"),
            2**64 - 1,
            date(2024, 2, 29),
            datetime(2024, 2, 29, 8, 30, 0, 1),
            -timedelta(hours=838, milliseconds=500),
            b"\x00\xff",
        ],
        [None, 1, "0000-00-00", "2024-00-00 00:00:00.000000", timedelta(hours=8, minutes=30), b""],
    ]


@pytest.mark.parametrize(
    ("literal", "value"),
    [
        ("1.10::numeric", Decimal("1.10")),
        ("'-Infinity'::float8", float("-inf")),
        ("'2024-02-29 08:30+08'::timestamptz", datetime(2024, 2, 29, 0, 30, tzinfo=UTC)),
        ("'08:30:00.25'::time", time(8, 30, 0, 250_000)),
        ("'1 day -2 hours -0.5 seconds'::interval", timedelta(days=1, hours=-2, seconds=-0.5)),
        (f"'{IDENTIFIER}'::uuid", UUID(IDENTIFIER)),
        ("'\\x00ff'::bytea", b"\x00\xff"),
        ("'infinity'::date", "infinity"),
        ("'24:00'::time", "24:00:00"),
        ("'1 month 2 days'::interval", "P1M2D"),
        ("""'{"type": "human", "content": 1.10}'::json""", '{"type": "human", "content": 1.10}'),
    ],
)
def test_postgresql_values(rows, literal, value):
    assert repr(rows("postgresql", f"SELECT {literal}")) == repr([[value]])


def test_sqlite_keeps_stray_values(rows):
    clean = [Decimal("19.9"), 1, date(2024, 2, 29), b"\x00\xff"]
    assert rows("sqlite", "SELECT * FROM t LIMIT 1") == [clean]
    assert rows("sqlite", "SELECT * FROM t")[1] == ["n/a", "many", "soon", "text"]


def test_a_metric_takes_and_gives_dates(service):
    total = {"name": "total", "table": "t", "sql": "SUM(price)", "time": "day"}
    days = {"from": date(2024, 2, 1), "to": date(2024, 2, 29)}
    with AskServe(service.url, api_key="sesame", trust_env=False) as client:
        asked = {"metrics": [total], "grain": "month", "period": days, "database": "mysql"}
        result = client.measure.invoke(asked)
    assert result["rows"] == [[date(2024, 2, 1), Decimal("1234567890123456789012.10")]]
    assert result["period"] == {**days, "unfinished": False}
