"""An attribute matches exactly, whatever a server would let pass for it."""

import re

import pytest

from chains.database.access.row_filters.policy import FaultyRowFilterError
from chains.database.execution.query import Execution
from chains.errors import ForbiddenError
from tests.database.helpers import SERVERS, on
from tests.database.row_filters.shop import member
from tests.support.database_servers import run_sql

LOOSE_TEXTS = {
    "mysql": ["VARCHAR(9)", "CHAR(9) CHARACTER SET latin1", "ENUM('west', 'east')", "TEXT"],
    "postgresql": ["CHAR(9)", "citext", "TEXT COLLATE folding"],
    "sqlite": ["TEXT COLLATE NOCASE", "TEXT COLLATE RTRIM"],
    "duckdb": ["VARCHAR COLLATE NOCASE.NOACCENT"],
}
FOLDING = [
    "CREATE EXTENSION citext",
    "CREATE COLLATION folding (provider = icu, locale = 'und-u-ks-level1', deterministic = false)",
]
SALES = [
    "CREATE TABLE sales (id INT, shop INT, day DATE, is_open BOOLEAN, code VARCHAR(9))",
    "INSERT INTO sales VALUES (1, 0, '2024-01-05', FALSE, '3'), (2, 3, '2025-06-01', TRUE, '03'),"
    " (3, NULL, NULL, NULL, '3abc')",
]


async def seen(database, condition, value):
    with member({"sales": condition}, {"x": value}):
        try:
            return [
                row[0] for row in (await database.query("SELECT id FROM sales ORDER BY 1")).rows
            ]
        except ForbiddenError as error:
            assert error.code == "missing_attribute"
            return "refused"


async def test_a_value_must_be_of_its_columns_type(engine, create, opened):
    database = opened(create(engine, *SALES))
    conditions = [
        *("shop = :x", "sales.shop IN (:x)", "(:x) IN (shop, 77)", "COALESCE(shop, 9) = :x"),
        *("shop % 10 = :x", "shop BETWEEN :x AND :x", "NOT shop <> :x", "(shop, 1) = (:x, 1)"),
        *("shop = CAST(:x AS DECIMAL(9, 1))", "shop = COALESCE(:x, shop)", "shop + 1 = :x + 1"),
        "CASE shop WHEN :x THEN TRUE ELSE FALSE END",
        ":x IN (SELECT s.shop FROM sales s WHERE s.id = sales.id)",
        ":x = (SELECT MAX(s.shop) FROM sales s WHERE s.id = sales.id)",
    ]
    expected = {3: [2], "3": [2], 2.5: [], "none": "refused", "3abc": "refused", "3 ": "refused"}
    for condition in conditions:
        assert {v: await seen(database, condition, v) for v in expected} == expected, condition


async def test_so_must_a_date_and_a_truth(engine, create, opened):
    database = opened(create(engine, *SALES))
    for condition, value, expected in [
        ("day >= :x", "2025-01-01", [2]),
        ("day >= :x", "0", "refused"),
        ("day >= :x", "2025-02-30", "refused"),
        ("is_open = :x", True, [2]),
        ("is_open = :x", "no way", "refused"),
        (":x OR shop = 3", False, [2]),
        (":x OR shop = 3", "1abc", "refused"),
        (":x >= 3", "2", []),
        (":x >= 3", "guest", "refused"),
        ("code = :x", 3, [1]),
        ("shop IN (:x)", (3, "none"), "refused"),
        (":x = 'all' OR shop = :x", "all", [1, 2, 3]),
        (":x = 'all' OR shop = :x", "ALL", []),
        (":x = 'all' OR shop = :x", "3", [2]),
        (":x = 'all' OR shop <> :x", "none", "refused"),
        ("length(code) <= :x", "1", [1]),
        ("substr(code, 1, 1) >= :x", 3, [1, 3]),
    ]:
        assert await seen(database, condition, value) == expected, (condition, value)


@on("sqlite")
async def test_a_comparison_with_no_type_to_go_by_is_a_fault(engine, create, opened):
    database = opened(
        create(engine, "CREATE TABLE sales (id, level)", "INSERT INTO sales VALUES (1, 5)")
    )
    with pytest.raises(FaultyRowFilterError) as caught:
        await seen(database, "level <= :x", "2")
    assert "CAST :x" in caught.value.fault
    assert await seen(database, "level <= CAST(:x AS INT)", "2") == []


async def test_a_text_matches_only_itself(engine, create, opened):
    kinds = LOOSE_TEXTS[engine]
    url = create(
        engine,
        *FOLDING * (engine == "postgresql"),
        f"CREATE TABLE sales (id INT, {', '.join(f'r{n} {kind}' for n, kind in enumerate(kinds))})",
        "INSERT INTO sales VALUES (1" + ", 'west'" * len(kinds) + ")",
    )
    database, near = opened(url), ["WEST", "wést", "west ", "WÉST "]
    for column in (f"r{n}" for n in range(len(kinds))):
        assert any(run_sql(url, f"SELECT id FROM sales WHERE {column} = '{each}'") for each in near)
        for condition in (
            f"{column} = :x",
            f"sales.{column} IN (:x, 'north')",
            f":x IN (SELECT {column} FROM sales)",
        ):
            found = [await seen(database, condition, each) for each in ("west", *near)]
            assert found == [[1], [], [], [], []], condition
    assert await seen(database, "lower(r0) = lower(:x)", "WEST") == [1]


@on(*SERVERS)
async def test_an_exact_match_still_uses_the_index(engine, create, opened, monkeypatch):
    kind = "citext" if engine == "postgresql" else "VARCHAR(9) CHARACTER SET latin1"
    url = create(
        engine,
        *FOLDING[:1] * (engine == "postgresql"),
        f"CREATE TABLE sales (id INT, region {kind})",
        "CREATE INDEX by_region ON sales (region)",
        "INSERT INTO sales VALUES " + ", ".join(f"({n}, 'r{n}')" for n in range(2000)),
        f"ANALYZE {'TABLE ' * (engine == 'mysql')}sales",
    )
    sent, run = [], Execution._server_pages

    def noted(execution, session, statement):
        sent.append(statement.text)
        return run(execution, session, statement)

    monkeypatch.setattr(Execution, "_server_pages", noted)
    assert await seen(opened(url), "region = :x", "r7") == [7]
    plan = str(run_sql(url, f"EXPLAIN {sent[0]}"))
    assert "'ref', 'by_region', 'by_region'" in plan or re.search("Scan (using|on) by_region", plan)


@on("mysql", "sqlite")
async def test_a_value_is_followed_through_branches_and_functions(engine, create, opened):
    database = opened(create(engine, *SALES))
    for condition, expected in [
        ("shop = CASE WHEN :x = 'all' THEN shop ELSE :x END", [[1, 2], [2], []]),
        ("shop = coalesce(nullif(:x, 'all'), shop)", [[1, 2], [2], "refused"]),
        ("shop = replace(:x, 'S', '')", [[], [2], []]),
    ]:
        found = [await seen(database, condition, each) for each in ("all", "3", "none")]
        assert found == expected, condition


@on("postgresql", "duckdb")
async def test_an_interval_and_a_json_field_are_texts(engine, create, opened):
    added = "ALTER TABLE sales ADD j JSON", """UPDATE sales SET j = '{"t": "a"}' WHERE id = 1"""
    database = opened(create(engine, *SALES, *added))
    assert await seen(database, "day > DATE '2025-06-09' - CAST(:x AS interval)", "9 days") == [2]
    assert await seen(database, "(j->>'t') = :x", "a") == [1]


@on("sqlite")
async def test_a_shard_of_another_type_does_not_stop_the_role(engine, create, opened):
    old = "CREATE TABLE sales_2019 (id INT, shop INT, day DATE, is_open BOOLEAN, code INT)"
    assert await seen(opened(create(engine, *SALES, old)), "code = :x", "3abc") == [3]
