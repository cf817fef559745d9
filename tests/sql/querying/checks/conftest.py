from datetime import date

import pytest

from chains.database import Database
from chains.database.view import View
from chains.knowledge.retrieval.index_cache import IndexCache
from chains.sql import SqlAgentOptions
from chains.sql.querying.execution import check as check_query
from chains.sql.querying.execution import execute
from tests.support.database_servers import run_sql

MONTHS = ["2024_11", "2024_12", "2025_01", "2025_02", "2025_03", "2025_04"]
STORE = f"""
CREATE TABLE customers (id INT PRIMARY KEY, name VARCHAR(20), city VARCHAR(20), referrer INT);
CREATE TABLE orders (
    id INT PRIMARY KEY, customer_id INT, total INT, status INT, placed TIMESTAMP NULL, due DATE,
    paid_time BIGINT, price DECIMAL(8, 2), FOREIGN KEY (customer_id) REFERENCES customers (id));
CREATE TABLE items (id INT PRIMARY KEY, order_id INT, sku VARCHAR(9), quantity INT);
CREATE TABLE payments (id INT PRIMARY KEY, order_id INT, amount INT);
CREATE TABLE invoices (id INT PRIMARY KEY, order_id INT, amount INT);
CREATE TABLE budgets (city VARCHAR(20), amount INT);
CREATE TABLE rates (rate INT);
CREATE TABLE drafts (title VARCHAR(9));
CREATE TABLE customers_bak (id INT PRIMARY KEY, name VARCHAR(20), city VARCHAR(20));
CREATE TABLE staff (id INT PRIMARY KEY, name VARCHAR(9), is_deleted INT, is_test INT);
CREATE TABLE shifts (id INT PRIMARY KEY, staff_id INT, deleted_at TIMESTAMP NULL);
CREATE TABLE goods (
    id INT PRIMARY KEY, name VARCHAR(9), shelf VARCHAR(9), cost INT, stock INT NOT NULL,
    weight VARCHAR(9), made VARCHAR(9));
INSERT INTO goods VALUES
    (1, 'pen', 'a', 5, 7, '9', '2021'), (2, 'ink', 'a', NULL, 7, '120', '2023'),
    (3, 'pad', 'b', 8, 3, '15', '2022'), (4, 'cup', 'b', 5, 2, NULL, '2020'),
    (5, 'box', 'c', 2, 2, '', '2020');
INSERT INTO customers VALUES (1, 'Ann', 'Oslo', NULL), (2, 'Bo', 'Oslo', 1), (3, 'Cy', 'Rome', 1);
INSERT INTO orders VALUES
    (1, 1, 10, 1, '2025-01-05 09:00:00', '2025-01-31', 1736067600000, 2.5),
    (2, 1, 25, 2, '2025-01-31 18:30:00', '2025-02-28', 1738348200000, 3.5),
    (3, 2, 30, 2, '2025-02-01 08:00:00', '2025-03-31', 1738396800000, 4.5);
INSERT INTO items VALUES (1, 1, 'pen', 1), (2, 1, 'ink', 2), (3, 2, 'pen', 4), (4, 3, 'pad', 2);
INSERT INTO payments VALUES (1, 1, 4), (2, 1, 6), (3, 2, 25);
INSERT INTO invoices VALUES (1, 1, 10), (2, 2, 25);
INSERT INTO budgets VALUES ('Oslo', 5), ('Rome', 7);
INSERT INTO rates VALUES (2);
INSERT INTO staff VALUES (1, 'Di', 0, 0), (2, 'Ed', 1, 0), (3, 'Fay', 0, 1);
INSERT INTO shifts VALUES (1, 1, NULL), (2, 2, NULL);
{
    "".join(
        f"CREATE TABLE sales_{month} (id INT PRIMARY KEY, sold DATE, kind VARCHAR(9), amount INT);"
        f"INSERT INTO sales_{month} VALUES (1, '{month.replace('_', '-')}-15', 'k{month}', 5);"
        for month in MONTHS
    )
}
{
    "".join(
        f"CREATE TABLE visits_{n} (user_id INT, page INT); INSERT INTO visits_{n} VALUES ({n}, 1);"
        for n in range(3)
    )
}
"""


@pytest.fixture(
    scope="session", params=["sqlite", "sqlite-unshared", "duckdb", "mariadb", "postgres-unshared"]
)
def setting(request):
    """An engine, and whether its values are kept from models, so that it has no profile."""
    return request.param


@pytest.fixture(scope="session")
def engine(setting):
    return setting.partition("-")[0]


@pytest.fixture(scope="session")
def store(engine, request, tmp_path_factory):
    """A database, and the queries that it has been sent."""
    url = f"{engine}:///{tmp_path_factory.mktemp('checks')}/store.db"
    if engine not in ("sqlite", "duckdb"):
        url = request.getfixturevalue(f"{engine}_server").create_database()
    run_sql(url, *filter(str.strip, STORE.split(";")))
    events = []
    database = Database(url, on_query=events.append)
    yield database, events
    database.close()


@pytest.fixture
def share_values(setting):
    return not setting.endswith("unshared")


@pytest.fixture
def found(store, share_values, monkeypatch, caplog):
    """The findings for a query on 20 April 2025. No check may crash, and no probe may fail."""
    database, events = store
    monkeypatch.setattr(View, "today", lambda _: date(2025, 4, 20))
    monkeypatch.setattr("chains.sql.querying.checks.review.SECONDS", 60)
    options = SqlAgentOptions(sampling_wait=60, share_values=share_values)

    plain = IndexCache(database, options, None)

    async def find(sql, *questions, knowledge=None, fetch=True):
        indexes = IndexCache(database, options, {"default": knowledge}) if knowledge else plain
        opened = await indexes.open("")
        opened = await opened.with_profiles(opened.schema.tables.values())
        ran, result = await execute(sql, opened, fetch=fetch)
        events.clear()
        findings = (await check_query(ran, result, opened, questions)).findings
        find.probes = [event for event in events if event.sql.startswith(("SELECT", "WITH"))]
        assert not [event for event in find.probes if event.error_code]
        assert "could not read" not in caplog.text
        assert "sample or probe" not in caplog.text
        return findings

    return find


@pytest.fixture
def kinds(found):
    async def find(*asked, **more):
        return {finding.kind for finding in await found(*asked, **more)}

    return find


@pytest.fixture
def misjudged(kinds):
    """Of queries, each perhaps with its questions, those whose findings are not just `expected`."""

    async def judge(expected, *cases):
        asked = [(case,) if isinstance(case, str) else case for case in cases]
        found = [(each, await kinds(*each)) for each in asked]
        return [(each, got) for each, got in found if got != ({expected} if expected else set())]

    return judge
