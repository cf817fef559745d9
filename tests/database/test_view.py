"""What a view tells of its database besides rows: the server, the day, sizes and definitions."""

import re
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from chains.database import Database
from chains.database.engines.mysql.server import Product
from chains.errors import ConfigurationError, QueryRefusedError
from tests.database.helpers import SERVERS, on, outcome
from tests.support.database_servers import run_sql

NOW = {"mysql": "NOW()", "postgresql": "localtimestamp", "duckdb": "localtimestamp"}


async def clock_of(engine, database):
    await database.catalog()
    shift = re.search(r"date\('now'(, '.*?')\)|$", " ".join(database.view().conventions()))[1]
    now = NOW.get(engine, f"datetime('now'{shift or ''})")
    [[text]] = await outcome(database, f"SELECT {now}")
    return datetime.fromisoformat(text)


@pytest.mark.parametrize(
    ("name", "zone"),
    [
        ("+13:00", "Etc/GMT-13"),
        ("-11:00", "Etc/GMT+11"),
        ("asia/kathmandu", "Asia/Kathmandu"),
        ("America/St_Johns", "America/St_Johns"),
    ],
)
async def test_the_database_keeps_the_time_of_its_zone(engine, office, opened, name, zone):
    database = opened(office, timezone=name)
    before = datetime.now(ZoneInfo(zone)).replace(tzinfo=None)
    clock, today = await clock_of(engine, database), database.view().today()
    assert abs(clock - before) < timedelta(minutes=5)
    assert today in (before.date(), datetime.now(ZoneInfo(zone)).date())


@on("mysql")
async def test_an_offset_follows_its_zone_on_an_open_connection(office, opened, monkeypatch):
    database = opened(office, timezone="Europe/Paris", pool_size=1)
    for offset, hours in (("+01:00", 1), ("+02:00", 2)):
        monkeypatch.setattr(
            "chains.database.engines.mysql.session.current_offset", lambda _, now=offset: now
        )
        sql = "SELECT TIMESTAMPDIFF(HOUR, UTC_TIMESTAMP(), NOW())"
        assert await outcome(database, sql) == [[hours]]


@on(*SERVERS)
async def test_with_no_zone_today_is_the_servers(engine, create, opened):
    url = create(engine)
    # One of the two is on another day than UTC.
    hours = 13 if datetime.now(UTC).hour >= 11 else -12
    if engine == "mysql":
        url += f"?init_command=SET time_zone='{hours:+}:00'".replace("+", "%2B")
    else:
        run_sql(url, f"ALTER DATABASE {url.rpartition('/')[2]} SET timezone = {hours}")
    database = opened(url)
    assert (await clock_of(engine, database)).date() == database.view().today()
    assert database.view().today() != datetime.now(UTC).date()


def test_a_bad_zone_is_named():
    with pytest.raises(ConfigurationError, match="Mars/Olympus"):
        Database("sqlite:///x.db", timezone="Mars/Olympus")


async def test_the_server_is_named_and_its_division_known(office, opened):
    database = opened(office)
    assert (database.view().server, database.view().conventions()) == (database.dialect.title, [])
    [[half]] = await outcome(database, "SELECT 5 / 2")
    assert (half == 2) == database.dialect.divides_integers_whole
    assert re.fullmatch(r"(MySQL|MariaDB|PostgreSQL|SQLite|DuckDB) [\d.]+", database.view().server)


@pytest.mark.parametrize(
    ("version", "title", "is_old"),
    [
        ("5.7.44-log", "MySQL 5.7", True),
        ("8.4.2", "MySQL 8.4", False),
        ("5.5.5-10.1.48-MariaDB", "MariaDB 10.1", True),
        ("10.11.6-MariaDB-0+deb12u1", "MariaDB 10.11", False),
    ],
)
def test_an_old_server_is_said_to_lack_with_and_windows(version, title, is_old):
    product = Product.of(version)
    text = " ".join(product.conventions)
    assert (product.title, "no WITH" in text, "no window" in text) == (title, is_old, is_old)


async def test_an_exclusion_wins(office, opened):
    database = opened(office, tables=["staff", "vault", "teams"], exclude_tables=["VAU*", "typo"])
    assert [table.name for table in (await database.catalog()).tables] == ["staff", "teams"]
    assert isinstance(await outcome(database, "SELECT id FROM vault"), QueryRefusedError)
    assert "'typo'" in (await database.review()).warnings[0]


async def test_estimates_cover_visible_tables_only(engine, create, opened):
    url = create(
        engine,
        "CREATE TABLE small (id INTEGER PRIMARY KEY)",
        "INSERT INTO small VALUES " + ", ".join(f"({n * 7})" for n in range(40)),
        "CREATE TABLE large AS SELECT a.id FROM small a, small b",
        "CREATE TABLE secret AS SELECT id FROM small",
        "CREATE VIEW shown AS SELECT id FROM small",
        {"mysql": "ANALYZE TABLE small, large", "postgresql": "ANALYZE"}.get(engine, "SELECT 1"),
    )
    estimates = await opened(url, exclude_tables=["secret"]).view().row_estimates()
    assert estimates == pytest.approx({"small": 40, "large": 1600}, rel=0.2)


async def test_a_definition_that_names_something_hidden_is_left_out(engine, create, opened):
    url = create(
        engine,
        "CREATE TABLE t (a INT, pin INT)",
        "CREATE TABLE secret (a INT)",
        "INSERT INTO t VALUES (1, 2), (5, 6)",
        "CREATE VIEW fine AS SELECT a /* not pin */ FROM t WHERE a > 1",
        "CREATE VIEW by_column AS SELECT a FROM t WHERE pin > 1",
        "CREATE VIEW by_table AS SELECT a FROM secret",
    )
    database = opened(url, exclude_tables=["secret"], hidden_columns=["t.pin"])
    definitions = await database.view().view_definitions()
    assert list(definitions) == ["fine"]
    assert "pin" not in definitions["fine"]
    assert await outcome(database, definitions["fine"]) == [[5]]


async def test_indexes_are_narrowed_like_keys(engine, create, opened):
    url = create(
        engine,
        "CREATE TABLE t (id INTEGER PRIMARY KEY, a INT, b INT, c INT, d INT, pin INT,"
        " UNIQUE (b, a), UNIQUE (pin, d))",
        "CREATE INDEX by_c ON t (c, d)",
        *(
            ["CREATE UNIQUE INDEX few ON t (d) WHERE a = 1"]
            if engine in ("postgresql", "sqlite")
            else []
        ),
    )
    [table] = (await opened(url, hidden_columns=["pin"]).catalog()).tables
    assert (table.unique_keys, table.indexed) == ((("b", "a"),), ("id", "b", "c"))


def test_the_fingerprint_follows_address_account_and_scope_but_no_password():
    def of(url="mysql://me:pw@host/shop", **options):
        return Database(url, **options).view().fingerprint

    assert of() == of("mysql://me:new@host/shop?password=x", name="other")
    others = [
        of("mysql://you:pw@host/shop"),
        of("mysql://me:pw@host/shop?unix_socket=/s"),
        of(tables=[]),
        of(tables=["a"]),
        of(exclude_tables=["a"]),
        of(hidden_columns=["a"]),
        of(schemas=["a"]),
    ]
    assert len({of(), *others}) == 8
