"""Scope holds for columns that are newer than the catalog, and along lines of inheritance."""

import asyncio
from contextlib import closing

import pytest

from chains.errors import QueryError, QueryRefusedError
from tests.database.helpers import on, outcome
from tests.support.database_servers import connect, run_sql
from tests.support.waiting import eventually

USERS = "CREATE TABLE users (id INT)", "INSERT INTO users VALUES (1)"
PASSWORDS = "CREATE TABLE admins (id INT, password TEXT)"
ADD = "ALTER TABLE users ADD COLUMN password VARCHAR(9) DEFAULT 'hunter2'"


@pytest.fixture
def trusting(monkeypatch):
    """A catalog that is trusted for as long as that of a huge schema, and longer."""
    monkeypatch.setattr("chains.database.source._TRUST_FACTOR", 10**9)
    monkeypatch.setattr("chains.database.source._LONGEST_TRUST_SECONDS", 600)


@pytest.mark.usefixtures("trusting")
async def test_a_new_column_is_hidden_at_once(engine, create, opened):
    url = create(engine, *USERS, PASSWORDS)
    queries = [
        "SELECT * FROM users",
        "SELECT password FROM users",
        "SELECT id FROM users WHERE password LIKE 'h%'",
        "EXPLAIN SELECT * FROM users",
        {
            "mysql": "SELECT extractvalue(1, concat('~', password)) FROM users",
            "postgresql": "SELECT u::text::int FROM users u",
            "duckdb": "SELECT #2::int FROM users",
            "sqlite": "SELECT json_extract('1', password) FROM users",
        }[engine],
    ]
    databases = [opened(url, hidden_columns=["*.password"]) for _ in queries]
    for database in databases:
        assert await outcome(database, "SELECT * FROM users") == [[1]]
    run_sql(url, ADD)
    for database, sql in zip(databases, queries, strict=True):
        assert isinstance(await outcome(database, sql), QueryRefusedError), sql
        assert await outcome(database, "SELECT id FROM users") == [[1]]


@pytest.mark.usefixtures("trusting")
async def test_a_new_harmless_column_is_shown_at_once(engine, create, opened):
    url = create(engine, *USERS, PASSWORDS)
    database = opened(url, hidden_columns=["*.password"])
    await database.catalog()
    run_sql(url, "ALTER TABLE users ADD COLUMN age INT DEFAULT 9")
    assert await outcome(database, "SELECT * FROM users") == [[1, 9]]


@on("mysql", "postgresql")
@pytest.mark.usefixtures("trusting")
async def test_a_query_that_waited_for_the_change_does_not_see_it(engine, create, opened):
    url = create(engine, *USERS, PASSWORDS)
    database = opened(url, hidden_columns=["*.password"])
    await database.catalog()
    lock, unlock, waiting = {
        "mysql": (
            "LOCK TABLES users WRITE",
            "UNLOCK TABLES",
            "SELECT 1 FROM information_schema.processlist WHERE state LIKE 'Waiting%lock'",
        ),
        "postgresql": ("BEGIN; LOCK users", "COMMIT", "SELECT 1 FROM pg_locks WHERE NOT granted"),
    }[engine]
    with closing(connect(url)) as migration:
        migration.cursor().execute(lock)
        query = asyncio.create_task(outcome(database, "SELECT * FROM users"))
        await eventually(lambda: run_sql(url, waiting))
        migration.cursor().execute(ADD)
        migration.cursor().execute(unlock)
    assert isinstance(await query, QueryRefusedError)


FAMILY = """
    CREATE SCHEMA base; CREATE TABLE base.people (id INT, pin INT);
    CREATE TABLE clerks (desk INT) INHERITS (base.people);
    CREATE TABLE heads () INHERITS (clerks);
    INSERT INTO heads VALUES (1, 987, 2);
    CREATE TABLE events (year INT, pin INT) PARTITION BY LIST (year);
    CREATE TABLE events_2024 PARTITION OF events FOR VALUES IN (2024) PARTITION BY LIST (pin);
    CREATE TABLE events_2024_rest PARTITION OF events_2024 DEFAULT;
    INSERT INTO events VALUES (2024, 987)"""


@on("postgresql")
@pytest.mark.parametrize("entry", ["people.pin", "base.people.pin", "clerks.pin", "heads.pin"])
async def test_a_hidden_column_is_hidden_in_parents_and_children(engine, create, opened, entry):
    url = create(engine, FAMILY)
    database = opened(url, hidden_columns=[entry])
    for table in ("base.people", "clerks", "heads"):
        for selected in ("pin", "*"):
            refusal = await outcome(database, f"SELECT {selected} FROM {table}")
            assert isinstance(refusal, QueryRefusedError)
        assert await outcome(database, f"SELECT id FROM {table}") == [[1]]
    without_the_parent = opened(url, hidden_columns=[entry], schemas=["public"])
    assert isinstance(await outcome(without_the_parent, "SELECT pin FROM heads"), QueryError)


@on("postgresql")
async def test_an_excluded_table_takes_its_children_with_it(engine, create, opened):
    database = opened(create(engine, FAMILY), exclude_tables=["clerks", "events"])
    assert [table.name for table in (await database.catalog()).tables] == ["people"]
    for table in ("heads", "events_2024"):
        assert "No such table" in str(await outcome(database, f"SELECT 1 FROM {table}"))
    plan = str(await outcome(database, "EXPLAIN SELECT id FROM base.people"))
    assert "Seq Scan" in plan
    assert "clerks" not in plan


@on("postgresql")
async def test_a_partition_is_read_under_its_parents_scope(engine, create, opened):
    url = create(engine, FAMILY)
    listed, hiding = opened(url, tables=["events"]), opened(url, hidden_columns=["events.pin"])
    assert [table.name for table in (await listed.catalog()).tables] == ["events"]
    for name in ("events_2024", "public.events_2024_rest"):
        sql = f"SELECT * FROM {name}"
        assert await outcome(listed, sql) == [[2024, 987]]
        assert "is a partition of events. Query" in str(await outcome(hiding, sql))
        assert "No such table" in str(await outcome(opened(url, tables=["heads"]), sql))
