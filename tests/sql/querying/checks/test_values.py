from contextlib import closing

import pytest

from chains.database import Database
from chains.sql import Knowledge
from tests.support.database_servers import run_sql

ORDERS = "SELECT id FROM orders WHERE"
CODES = Knowledge.model_validate(
    {"tables": {"orders": {"columns": {"status": "1 待付款, 2 已完成, 3 已取消"}}}}
)


@pytest.mark.parametrize(
    ("condition", "kind"),
    [
        ("placed BETWEEN '2025-01-01' AND '2025-01-31'", "last day"),
        ("placed <= '2025-01-31'", "last day"),
        ("'2025-01-31' >= placed", "last day"),
        ("placed = '2025-01-05'", "last day"),
        ("placed <= DATE('2025-01-31')", "last day"),
        ("placed <= '2025-01-31 23:59:59'", None),
        ("placed < '2025-01-31'", None),
        ("placed <= '2025-01-30'", None),
        ("placed <= CURRENT_DATE", None),
        ("placed BETWEEN '2025-01-01' AND '2025-02-01'", None),
        ("DATE(placed) <= '2025-01-31'", None),
        ("due <= '2025-01-31'", None),
        ("id NOT IN (SELECT referrer FROM customers)", "NOT IN over NULL"),
        ("NOT (id IN (1, NULL))", "NOT IN over NULL"),
        (
            "id NOT IN (SELECT v.id FROM orders o LEFT JOIN invoices v ON v.order_id = o.id)",
            "NOT IN over NULL",
        ),
        (
            "id NOT IN (SELECT id FROM items UNION SELECT referrer FROM customers)",
            "NOT IN over NULL",
        ),
        ("id NOT IN (SELECT referrer FROM customers WHERE referrer IS NOT NULL)", None),
        ("id NOT IN (SELECT referrer FROM customers WHERE id > 1)", None),
        ("id IN (SELECT referrer FROM customers)", None),
        ("status = 7", "absent value"),
        ("status IN (1, 7)", "absent value"),
        ("status <> 7", "absent value"),
        ("status IN (1, 2)", None),
        ("total = 7", None),
        (
            "customer_id IN (SELECT id FROM customers WHERE city IN ('Oslo', 'Olso'))",
            "absent value",
        ),
        ("customer_id IN (SELECT id FROM customers WHERE LOWER(city) = 'rome')", None),
        ("EXISTS (SELECT 1 FROM drafts WHERE title = 'any')", None),
        ("paid_time > 1735689600", "epoch"),
        ("paid_time / 1000 > 1735689600000", "epoch"),
        ("paid_time > 1735689600000", None),
        ("total > 1735689600", None),
    ],
)
async def test_conditions(kinds, condition, kind):
    found = await kinds(f"{ORDERS} {condition}")
    assert found - {"integer division"} == ({kind} if kind else set())


async def test_the_first_of_a_month_is_lost_when_it_is_asked_for(kinds):
    sql = f"{ORDERS} placed BETWEEN '2025-01-01' AND '2025-02-01'"
    assert await kinds(sql, "Orders from 1 January to 1 February 2025") == {"last day"}
    assert await kinds(sql, "Orders in January 2025") == set()


async def test_times_and_their_units_in_each_dialect(kinds, engine):
    wrong, right = {
        "sqlite": (
            [
                "paid_time >= '2025-01-01'",
                "paid_time > strftime('%s', '2025-01-01')",
                "date(paid_time, 'unixepoch') > '2025-01-01'",
                "strftime('%Y', paid_time) = '2025'",
                "paid_time > date('now', '-7 day')",
            ],
            [
                "paid_time > strftime('%s', '2025-01-01') * 1000",
                "date(paid_time / 1000, 'unixepoch') > '2025-01-01'",
                "strftime('%Y', paid_time / 1000, 'unixepoch') = '2025'",
            ],
        ),
        "mariadb": (
            [
                "paid_time >= '2025-01-01'",
                "paid_time > UNIX_TIMESTAMP('2025-01-01')",
                "paid_time > NOW() - INTERVAL 7 DAY",
                "YEAR(FROM_UNIXTIME(paid_time)) = 2025",
                "YEAR(paid_time) = 2025",
                "DATE_FORMAT(paid_time, '%Y') = '2025'",
            ],
            [
                "paid_time > UNIX_TIMESTAMP('2025-01-01') * 1000",
                "paid_time > (UNIX_TIMESTAMP() - 86400) * 1000",
                "FROM_UNIXTIME(paid_time / 1000, '%Y') = '2025'",
            ],
        ),
        "duckdb": (
            [
                "paid_time > epoch(now())",
                "to_timestamp(paid_time) > now()",
                "paid_time > EXTRACT(EPOCH FROM now())",
            ],
            [
                "paid_time > epoch_ms(now())",
                "paid_time > epoch(now()) * 1000",
                "year(epoch_ms(paid_time)) = 2025",
                "to_timestamp(paid_time / 1000) > now()",
            ],
        ),
        "postgres": (
            ["paid_time > EXTRACT(EPOCH FROM NOW())", "TO_TIMESTAMP(paid_time) > NOW()"],
            [
                "paid_time > 1000 * EXTRACT(EPOCH FROM NOW())",
                "TO_TIMESTAMP(paid_time / 1000) > NOW()",
            ],
        ),
    }[engine]
    for condition in (*wrong, *right):
        expected = {"epoch"} if condition in wrong else set()
        assert await kinds(f"{ORDERS} {condition}") == expected, condition


@pytest.mark.parametrize(
    ("value", "is_cut"),
    [
        ("SUM(total) / COUNT(*)", True),
        ("ROUND(100 * SUM(CASE WHEN status = 1 THEN 1 ELSE 0 END) / NULLIF(COUNT(*), 0), 2)", True),
        ("COUNT(*) / (SELECT COUNT(*) FROM items) * 100.0", True),
        ("CAST(total / 4 AS FLOAT)", True),
        ("AVG(total / status)", True),
        ("SUM(total) * 1.0 / COUNT(*)", False),
        ("CAST(total AS FLOAT) / 4", False),
        ("price / 2", False),
        ("AVG(total) / 2", False),
        ("total / 10 * 10", False),
        ("FLOOR(total / 4)", False),
        ("total / 60, total % 60", False),
    ],
)
async def test_integer_division(kinds, engine, value, is_cut):
    expected = {"integer division"} if is_cut and engine in ("sqlite", "postgres") else set()
    assert await kinds(f"SELECT {value} FROM orders") == expected


async def test_division_through_a_subquery(kinds, engine):
    counts = "(SELECT COUNT(*) AS n FROM items GROUP BY order_id) t"
    assert bool(await kinds(f"SELECT n / 3 FROM {counts}")) == (engine in ("sqlite", "postgres"))
    # PostgreSQL sums 64-bit integers as decimals.
    assert bool(await kinds(f"SELECT SUM(n) / 3 FROM {counts}")) == (engine == "sqlite")


async def test_codes(found, engine):
    assert await found(f"{ORDERS} status = 3", knowledge=CODES) == []
    [finding] = await found(f"{ORDERS} status = 4", knowledge=CODES)
    assert "'3' for '已取消'" in finding.text
    if engine in ("sqlite", "mariadb"):  # The others refuse the query itself.
        [finding] = await found(f"{ORDERS} status = '已完成'", knowledge=CODES)
        assert finding.text.endswith("status = '已完成'. It holds codes: '2' for '已完成'.")


async def test_a_stored_value_is_named_only_where_values_are_shared(found, share_values):
    [value] = await found("SELECT id FROM customers WHERE city <> 'Osloo'")
    [unit] = await found(f"{ORDERS} paid_time > 1735689600")
    assert ("'Oslo'" in value.text, "milliseconds" in unit.text) == (share_values, share_values)


async def test_rows_prove_the_values_that_they_needed(found):
    assert await found("SELECT id FROM customers WHERE city = 'Oslo' AND name LIKE 'A%'") == []
    assert found.probes == []


async def test_times_kept_as_text(make_agent, make_database, scripted):
    database = make_database(
        "CREATE TABLE logs (at TEXT); INSERT INTO logs VALUES ('2025-01-31T09:00:00')"
    )
    for bound in ("2025-01-31", "2025-01-31 23:59:59"):
        scripted.say(*[f"SELECT * FROM logs WHERE at <= '{bound}'"] * 2)
        result = await make_agent(database).ainvoke({"question": "Logs?", "mode": "rows"})
        assert "misses rows from later on that day" in result["warnings"][0]


async def test_a_range_of_unix_times_loses_its_last_day_too(kinds, engine):
    midnight = {
        "sqlite": "strftime('%s', '{}')",
        "duckdb": "epoch(DATE '{}')",
        "mariadb": "UNIX_TIMESTAMP('{}')",
        "postgres": "EXTRACT(EPOCH FROM DATE '{}')",
    }[engine]
    sql = f"{ORDERS} paid_time <= {midnight} * 1000"
    assert await kinds(sql.format("2025-01-05")) == {"last day"}
    assert await kinds(sql.format("2025-01-20")) == set()


async def test_a_value_that_came_after_the_profile(make_agent, tmp_path, scripted):
    url = f"sqlite:///{tmp_path}/late.db"
    run_sql(url, "CREATE TABLE jobs (state TEXT)", "INSERT INTO jobs VALUES ('new'), ('new')")
    scripted.say(*["SELECT * FROM jobs WHERE state IN ('new', 'done')"] * 3)
    with closing(Database(url)) as database:
        agent, asked = make_agent(database), {"question": "Jobs?", "mode": "rows"}
        assert "'done'" in (await agent.ainvoke(asked))["warnings"][0]
        run_sql(url, "INSERT INTO jobs VALUES ('done')")
        assert (await agent.ainvoke(asked))["warnings"] == []


async def test_a_label_of_an_enum_needs_no_row(make_agent, postgres_url, mariadb_url, scripted):
    labels = "ENUM ('new', 'done')"
    run_sql(postgres_url, f"CREATE TYPE stage AS {labels}", "CREATE TABLE jobs (state stage)")
    run_sql(mariadb_url, f"CREATE TABLE jobs (state {labels})")
    scripted.say(*["SELECT * FROM jobs WHERE state = 'done'"] * 4)
    for url in (postgres_url, mariadb_url):
        run_sql(url, "INSERT INTO jobs VALUES ('new')")
        with closing(Database(url)) as database:
            result = await make_agent(database).ainvoke({"question": "Done?", "mode": "rows"})
        assert result["warnings"] == []
