"""Fixtures for the tests of the SQL agent and of what it knows."""

import sqlite3
from contextlib import closing
from itertools import count

import pytest

from chains.database import Database
from chains.knowledge.retrieval import survey
from chains.knowledge.retrieval.index_cache import IndexCache
from chains.models import ModelOptions, create_model
from chains.sql import SqlAgentOptions, create_sql_agent

SHOP = """
CREATE TABLE customers (id INTEGER PRIMARY KEY, name TEXT, city TEXT, password_hash TEXT);
CREATE TABLE products (id INTEGER PRIMARY KEY, product_name TEXT, price REAL, stock INTEGER);
CREATE TABLE orders (
    id INTEGER PRIMARY KEY, customer_id INTEGER REFERENCES customers (id),
    status INTEGER, created INTEGER
);
CREATE TABLE order_items (
    order_id INTEGER REFERENCES orders (id), product_id INTEGER REFERENCES products (id),
    quantity INTEGER
);
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 47)
INSERT INTO customers SELECT i, 'Buyer ' || i, 'Town ' || i, 'pbkdf2-' || i FROM n;
INSERT INTO customers VALUES
    (48, 'José Müller', 'São Paulo', 'x'),
    (49, '王芳', '北京市', 'y'), (50, 'Ann', 'Shanghai', 'z');
INSERT INTO products VALUES (1, 'Kettle', 19.5, 1200), (2, '茶杯', 4.25, 30), (3, 'Lamp', 45, 2500);
INSERT INTO orders VALUES (1, 48, 1, 1735689600000), (2, 49, 2, 1738368000000);
INSERT INTO order_items VALUES (1, 1, 2), (2, 3, 1);
"""


@pytest.fixture
def make_database(tmp_path):
    """A SQLite database made by a script; by default, a small shop."""
    opened, numbers = [], count()

    def make(script=SHOP, *, extra="", **options):
        file = tmp_path / f"{next(numbers)}.sqlite"
        with closing(sqlite3.connect(file)) as connection:
            connection.executescript(f"BEGIN; {script}; {extra}; COMMIT;")
        opened.append(Database(f"sqlite:///{file}", **options))
        return opened[-1]

    yield make
    for database in opened:
        database.close()


@pytest.fixture
def shop(make_database):
    return make_database()


@pytest.fixture
def make_agent(scripted):
    def make(databases, *, knowledge=None, tool_calling=True, **options):
        model = ModelOptions(
            provider="compatible",
            model="scripted",
            base_url=scripted.url,
            retries=0,
            tool_calling=tool_calling,
        )
        return create_sql_agent(
            create_model(model),
            databases,
            options=SqlAgentOptions(**{"sampling_wait": 60} | options),
            knowledge=knowledge and {"default": knowledge},
        )

    return make


@pytest.fixture
def agent(make_agent, shop):
    return make_agent(shop)


@pytest.fixture
def prompt(scripted):
    """All that the model read in one call."""
    return lambda call=0: "\n".join(m["content"] or "" for m in scripted.requests[call]["messages"])


@pytest.fixture
def feedback(scripted):
    """The last message of one call."""
    return lambda call=1: scripted.requests[call]["messages"][-1]["content"]


@pytest.fixture
def first_prompt(make_agent, scripted, prompt):
    async def ask(database, question, *, history=(), **options):
        scripted.say("Pardon?")
        await make_agent(database, **options).ainvoke({"question": question, "history": history})
        return prompt(-1)

    return ask


@pytest.fixture(autouse=True)
def kept_profiles(tmp_path, monkeypatch):
    monkeypatch.setattr(survey, "user_cache_path", lambda _: tmp_path / "cache")
    return tmp_path / "cache" / "profiles"


@pytest.fixture
def known():
    """A database's schema, once it has been profiled."""

    async def open_(database, knowledge=None, question="", **options):
        options = SqlAgentOptions(**{"sampling_wait": 60} | options)
        indexes = IndexCache(database, options, knowledge and {"default": knowledge})
        return (await indexes.open("", question)).schema

    return open_
