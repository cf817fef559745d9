"""Scope and row filters give what a copy with the rest cut away would."""

import pytest

from chains.errors import QueryError
from tests.database.conformance.awkward import NAMES, written
from tests.database.helpers import exported, outcome
from tests.database.row_filters.shop import member

FILTERS = {"orders": "{customer} = :own", "items": "{order} IN (SELECT {id} FROM {orders})"}
CUT = (
    "DELETE FROM {orders} WHERE {customer} <> 2",
    "DELETE FROM {items} WHERE {order} NOT IN (SELECT {id} FROM {orders})",
)
QUERIES = [
    "SELECT * FROM {orders} ORDER BY 1",
    "SELECT COUNT(*), SUM({total}), MAX({placed}) FROM {orders}",
    "SELECT {sku} FROM {items} ORDER BY 1",
    "SELECT c.{id}, COUNT(o.{id}) FROM {customers} c LEFT JOIN {orders} o"
    " ON o.{customer} = c.{id} GROUP BY c.{id} ORDER BY 1",
    "SELECT {id} FROM {customers} WHERE {id} NOT IN (SELECT {customer} FROM {orders}) ORDER BY 1",
    "WITH w AS (SELECT {id} FROM {orders} UNION ALL SELECT {order} FROM {items})"
    " SELECT COUNT(*) FROM w",
    "SELECT {id}, SUM({total}) OVER (ORDER BY {id}) FROM {orders} ORDER BY 1",
]
OUT_OF_SCOPE = [
    "SELECT * FROM {items}",
    "SELECT * FROM {summary}",
    "SELECT * FROM {orders}",
    "SELECT {total} FROM {orders}",
    "SELECT {id} FROM {orders} WHERE {total} > 1",
    "SELECT {id} FROM {orders} ORDER BY {total}",
    "SELECT {id} FROM {customers} WHERE {id} IN (SELECT {order} FROM {items})",
]


@pytest.fixture
def own_rows(engine):
    filters = {NAMES[table]: written(condition, engine) for table, condition in FILTERS.items()}
    return member(filters, {"own": 2}, open_tables=(NAMES["customers"],))


async def test_row_filters_equal_a_cut_copy(engine, shop_of, opened, own_rows):
    whole, copy = opened(shop_of(engine)), opened(shop_of(engine, *CUT))
    queries = [written(sql, engine) for sql in QUERIES]
    expected = [(await copy.query(sql)).rows for sql in queries]
    file = await exported(copy, queries[0])
    for sql, rows in zip(queries, expected, strict=True):
        assert await outcome(whole, sql) != rows, sql
    with own_rows:
        assert [await outcome(whole, sql) for sql in queries] == expected
        assert await exported(whole, queries[0]) == file


async def test_what_is_out_of_scope_is_neither_listed_nor_read(engine, shop_of, opened):
    whole = opened(shop_of(engine))
    hidden = f"{NAMES['orders']}.{NAMES['total']}"
    narrow = opened(shop_of(engine), exclude_tables=[NAMES["items"]], hidden_columns=[hidden])
    for sql in (written(each, engine) for each in OUT_OF_SCOPE):
        assert (await whole.query(sql)).rows
        assert isinstance(await outcome(narrow, sql), QueryError), sql
    tables = {table.name: table for table in (await narrow.catalog()).tables}
    assert tables.keys().isdisjoint([NAMES["items"], NAMES["summary"]])
    assert NAMES["total"] not in [column.name for column in tables[NAMES["orders"]].columns]
    assert await outcome(narrow, written("SELECT MAX({id}) FROM {orders}", engine)) == [[40]]
