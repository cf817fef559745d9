"""Every type reaches the caller exactly, and as JSON."""

import json

import pytest

from tests.database.conformance.values import cases_for, table_of_cases


async def test_each_type_and_its_null(engine, create, opened):
    cases, url = cases_for(engine), create(engine, *table_of_cases(engine))
    database = opened(url, timezone="UTC" * (engine == "duckdb"))
    result = await database.query("SELECT * FROM t ORDER BY n")
    filled, empty = json.loads(json.dumps(result.rows, allow_nan=False))
    types = [column["type"] for column in result.columns]
    assert list(zip(types, map(repr, filled), strict=True))[1:] == [
        (kind, repr(value)) for _, _, kind, value in cases
    ]
    assert empty == [2] + [None] * len(cases)
    assert (result.truncated, result.warnings) == (False, ())
    [table] = (await database.catalog()).tables
    assert [column.type for column in table.columns] == types
    assert (await database.query("SELECT * FROM t WHERE n = 0")).columns == result.columns


@pytest.mark.parametrize("text", ["a%b", "%s %(x)s", "x :y", '{"a":1}', "$1 ?", "😀", "a　b；"])
async def test_a_literal_is_no_parameter(office, opened, text):
    assert (await opened(office).query(f"SELECT '{text}', 7 % 4")).rows == [[text, 3]]


async def test_duplicate_names_and_the_order_of_cut_rows_are_kept(office, opened):
    sql = "SELECT s.id, t.id FROM staff s JOIN teams t ON t.id = s.team_id ORDER BY s.id DESC"
    result = await opened(office, max_rows=2).query(sql)
    assert [column["name"] for column in result.columns] == ["id", "id"]
    assert result.rows == [[3, 2], [2, 1]]
