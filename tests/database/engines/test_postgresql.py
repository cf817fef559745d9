"""What only PostgreSQL has."""

import json

import pytest

from chains.database.engines.postgresql import catalog
from chains.errors import QueryFailedError
from tests.database.helpers import outcome


@pytest.fixture
def engine():
    return "postgresql"


async def test_domains_enums_and_arrays(engine, create, opened):
    url = create(
        engine,
        "CREATE DOMAIN cents AS BIGINT; CREATE TYPE mood AS ENUM ('sad', 'glad')",
        "CREATE TABLE t AS SELECT 5::cents AS c, 'glad'::mood AS m, ARRAY[1] AS a",
    )
    database = opened(url)
    [table] = (await database.catalog()).tables
    assert [(each.declared_type, each.type) for each in table.columns] == [
        ("cents", "integer"),
        ("mood", "text"),
        ("integer[]", "json"),
    ]
    assert await outcome(database, "SELECT * FROM t WHERE m > 'sad'::mood") == [[5, "glad", "[1]"]]


async def test_stale_statistics_cannot_make_the_catalog_quadratic(
    engine, create, opened, monkeypatch
):
    plans, read = [], catalog.read

    def explained(rows, schemas):
        return read(lambda sql: plans.extend(rows(f"EXPLAIN {sql}")) or rows(sql), schemas)

    monkeypatch.setattr(catalog, "read", explained)
    await opened(create(engine, "CREATE TABLE t (id INT)")).catalog()
    assert plans
    assert not [line for (line,) in plans if "Nested Loop" in line]


@pytest.mark.parametrize(
    ("value", "whole"),
    [
        ("n", list(range(1, 100))),
        (r"'\x0001'::bytea", ["AAE="] * 99),
        ("""'say "a,b"'::text""", ['say "a,b"'] * 99),
    ],
)
async def test_a_cut_array_is_the_beginning_of_its_json(office, opened, value, whole):
    sql = f"SELECT array_agg({value}) FROM generate_series(1, 99) n"
    for size in range(30, 45):
        database = opened(office, max_cell_bytes=size)
        result = await database.query(sql)
        database.close()
        assert json.dumps(whole).startswith(result.rows[0][0])
        assert len(result.rows[0][0]) > 10
        assert result.truncated


async def test_an_error_that_quotes_a_huge_value_is_not_taken_in(office, opened):
    database = opened(office, max_result_bytes=2**20)
    assert len(str(await outcome(database, "SELECT repeat('x', 100000)::int"))) <= 1000
    with pytest.raises(QueryFailedError, match="too large to read"):
        await database.query("SELECT repeat('x', 150000000)::int")
    assert await outcome(database, "SELECT 1") == [[1]]


async def test_the_servers_output_settings_change_nothing(engine, create, opened):
    url = create(engine)
    settings = "DateStyle=German IntervalStyle=sql_standard bytea_output=escape"
    settings += " extra_float_digits=-5"
    options = "+".join(f"-c{each}" for each in settings.split())
    sql = r"SELECT DATE '2024-02-29', INTERVAL '1 day', '\x00'::bytea, 0.1::float8 + 0.2"
    result = await opened(f"{url}?options={options}").query(sql)
    assert result.rows == [["2024-02-29", "P1D", "AA==", 0.1 + 0.2]]


async def test_a_value_that_could_be_cut_keeps_its_own_text(office, opened):
    sql = r"""SELECT 'a'::char(2000), '10.0.0.1'::inet, ROW(NULL), NULL::inet, ARRAY[]::int[],
        '[2:3]={t,f}'::bool[], ARRAY[box '(1,1),(0,0)', box '(2,2),(0,0)'], ARRAY['"\', '', '}']"""
    assert (await opened(office).query(sql)).rows == [
        [
            *("a".ljust(2000), "10.0.0.1", "()", None, "[]", "[true, false]"),
            *('["(1,1),(0,0)", "(2,2),(0,0)"]', json.dumps(['"\\', "", "}"])),
        ]
    ]
