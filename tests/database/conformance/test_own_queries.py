"""Every kind of sample and probe succeeds, on awkward names and on every type.

Besides what each test asserts, any that fails is logged, and `conftest.py` fails the test for it.
"""

from contextlib import nullcontext
from datetime import date

import pytest

from chains.database import own_queries
from chains.knowledge.file.format import Knowledge
from chains.knowledge.learning.row_reader import RowReader
from chains.knowledge.learning.usage import Side
from chains.knowledge.options import KnowledgeOptions
from chains.knowledge.own_rows import names, probing
from chains.knowledge.own_rows.values import NUMERIC, TEXTUAL, Value, places_in
from chains.knowledge.profile import profiling
from chains.knowledge.retrieval.index_cache import IndexCache
from chains.sql.querying.checks import review
from chains.sql.querying.checks.case import Case
from chains.sql.querying.exploration import FindValues, find_values
from chains.sql.querying.standing_filters.reads import filtered_query
from tests.database.conformance.awkward import NAMES, ORDERS, written
from tests.database.conformance.values import TEXT, cases_for, table_of_cases
from tests.database.row_filters.shop import member

JOINED = "FROM {orders} o JOIN {items} i ON i.{order} = o.{id}"
OUTER = JOINED.replace("JOIN", "LEFT JOIN")
# For each check that probes, queries that have its fault.
FAULTS = {
    "fan-out": [
        "SELECT SUM(o.{total}) " + JOINED,
        "WITH j AS (SELECT o.{total}, o.{status} " + JOINED + ")"
        " SELECT {status}, AVG({total}) FROM j GROUP BY {status}",
        "SELECT SUM(o.t) FROM (SELECT {id} AS {city}, SUM({total}) AS t FROM {orders}"
        " GROUP BY {id}) o JOIN {items} i ON i.{order} = o.{city}",
        "SELECT SUM(a.{order}) FROM {items} a JOIN {items} b ON a.{order} = b.{order}",
    ],
    "missing join": ["SELECT {name}, {sku} FROM {customers}, {items}"],
    "missing shards": [
        "SELECT SUM({total}) FROM {january} WHERE {sold} BETWEEN '2025-01-01' AND '2025-03-31'"
    ],
    "epoch": ["SELECT COUNT(*) FROM {orders} WHERE {paid} > 1736067600"],
    "last day": ["SELECT COUNT(*) FROM {orders} WHERE {placed} <= '2025-01-15'"],
    "integer division": ["SELECT {total} / {status} FROM {orders}"],
    "NOT IN over NULL": [
        "SELECT 1 FROM {customers} WHERE {id} NOT IN (SELECT {referrer} FROM {customers})"
    ],
    "absent value": [
        "SELECT 1 FROM {customers} WHERE {city} = 'O''slo'",
        "SELECT 1 FROM {customers} WHERE LOWER({name}) LIKE 'zed%'",
    ],
    "standing filter": ["SELECT COUNT(*) FROM {customers}"],
    "filter conflict": [
        "SELECT 1 FROM {customers} WHERE {city} = 'Rome' AND {city} <> 'Rome'",
    ],
    "soft delete": ["SELECT COUNT(*) FROM {orders}"],
    "distinct sum": ["SELECT SUM(DISTINCT o.{status}) " + JOINED],
    "unmatched count": ["SELECT o.{id}, COUNT(*) " + OUTER + " GROUP BY o.{id}"],
    "unmatched arithmetic": ["SELECT o.{total} - i.{order} " + OUTER],
    "unmatched dropped": ["SELECT o.{id} " + OUTER + " WHERE i.{order} > 1"],
    "window after filter": ["SELECT RANK() OVER (ORDER BY {total}) FROM {orders} WHERE {id} = 2"],
    "unasked limit": ["SELECT * " + JOINED + " LIMIT 7"],
    "numbers as text": [
        "SELECT MAX({sku}) FROM {sizes}",
        "SELECT * FROM {sizes} ORDER BY {sku} DESC",
    ],
    "NULL at the top": [
        "SELECT {id}, RANK() OVER (ORDER BY {referrer}{nulls}) FROM {customers}",
        "SELECT {name} FROM {customers} ORDER BY {referrer}{nulls} LIMIT 1",
    ],
    "tie": [
        "SELECT {id} FROM {orders} ORDER BY {status} LIMIT 1",
        "SELECT * FROM (SELECT * FROM {orders} ORDER BY {status} LIMIT 1) t",
    ],
}


@pytest.fixture(autouse=True)
def _small_samples_and_no_hurry(monkeypatch):
    """So that these small tables are read as large ones are."""
    monkeypatch.setattr(profiling, "SAMPLE_ROWS", 20)
    monkeypatch.setattr(profiling, "TABLE_SECONDS", 60)
    monkeypatch.setattr(own_queries, "QUERY_SECONDS", 60)
    monkeypatch.setattr(probing, "TOTAL_SECONDS", 60)
    monkeypatch.setattr(names, "_PATIENCE", 60)
    monkeypatch.setattr(review, "SECONDS", 60)


async def profiled(database, knowledge=None):
    options = KnowledgeOptions(sampling_wait=120, mask_personal_data=False)
    opened = await IndexCache(database, options, knowledge and {"default": knowledge}).open("")
    return await opened.with_profiles(opened.schema.tables.values())


def every_order(engine):
    """A filter that keeps every row, so that queries are rewritten and results stay the same."""
    condition = written("{customer} <> :other", engine)
    return member({NAMES["orders"]: condition}, {"other": 9}, open_tables=("*",))


@pytest.mark.parametrize("reading", ["whole", "in slices", "filtered"])
async def test_profiles_joins_and_codes(engine, shop_of, opened, monkeypatch, reading):
    if reading == "in slices":
        monkeypatch.setattr(profiling, "WHOLE_ROWS", -1)
        monkeypatch.setattr(profiling, "SCANNED_ROWS", 30)
    with every_order(engine) if reading == "filtered" else nullcontext():
        schema = (await profiled(opened(shop_of(engine)))).schema
    for name, table in schema.entries.items():
        assert list(schema.profiles[name].columns) == [column.name for column in table.columns]
    orders = schema.profiles[NAMES["orders"]]
    total, status = orders.columns[NAMES["total"]], orders.columns[NAMES["status"]]
    assert (total.low, total.high, status.values) == (1, ORDERS, (1, 2))
    assert orders.is_whole == (reading != "in slices")
    assert orders.columns[NAMES["paid"]].epoch_unit == "milliseconds"
    [join] = schema.joins.held_by(NAMES["orders"])
    assert (join.basis, join.key.target_table) == ("values", NAMES["customers"])
    assert schema.profiles[NAMES["codes"]].codes == {"order_status": {"1": "open", "2": "paid"}}
    skus = schema.profiles[NAMES["items"]].columns[NAMES["sku"]].names
    assert len(skus) >= (30 if reading == "in slices" else 58)


async def test_each_check_proves_its_fault(engine, shop_of, opened):
    # PostgreSQL has no way to write the second.
    assert FAULTS.keys() == review.CHECKS.keys() - {"backup table", "row of an extreme"}
    events, usual = [], written("{city} <> 'Rome'", engine)
    knowledge = Knowledge(tables={NAMES["customers"]: {"filter": usual}})
    database = await profiled(opened(shop_of(engine), on_query=events.append), knowledge)
    nulls = "" if database.view.dialect.name == "mysql" else " NULLS FIRST"
    for kind, queries in FAULTS.items():
        if kind == "integer division" and not database.view.dialect.divides_integers_whole:
            continue
        for sql in (written(each.replace("{nulls}", nulls), engine) for each in queries):
            result = await database.view.query(sql)
            case = Case(sql, database.schema, ["How much, even if none?"], date(2025, 4, 1), result)
            case.filters = filtered_query(sql, database)
            found = {finding.kind for finding in await review.examine(case, database)}
            assert kind in found, sql
            assert review.UNCHECKED not in found, sql
    assert not [event for event in events if event.error_code]


async def test_searching_a_column_and_learning(engine, shop_of, opened):
    database = await profiled(opened(shop_of(engine)))
    for text, cell in (("o'n", "O'Neil"), ("%_", "50%_off"), ("王", "王芳")):
        asked = FindValues(query=text, table=NAMES["customers"], column=NAMES["name"])
        assert (await find_values(asked, database))[0]["value"] == cell
    reader = RowReader(database.view, database.schema, 120)
    await reader.profile((), lambda *_: None)
    many, one = Side(NAMES["items"], (NAMES["order"],)), Side(NAMES["orders"], (NAMES["id"],))
    assert (await reader.repeats(many), await reader.repeats(one)) == (True, False)
    assert await reader.overlap(many, one) == 1
    live = await reader.kept((NAMES["orders"], NAMES["deleted"]), written("{deleted} = 0", engine))
    assert live == (ORDERS, ORDERS - 1, 0)


async def test_looking_for_values_among_a_roles_rows(engine, shop_of, opened):
    database = opened(shop_of(engine))
    own = {NAMES["customers"]: written("{city} = :city", engine)}
    with member(own, {"city": "Oslo"}, open_tables=("*",)):
        view = database.view()
    catalog = await view.catalog()
    [place] = [each for each in places_in(catalog.tables) if each.column.name == NAMES["name"]]
    values = [Value(place, "O'Neil"), Value(place, "50%_off"), Value(place, "王%", True)]
    answers = await probing.look_up(view, values)
    assert [answers[value][:2] for value in values] == [
        ("O'Neil", True),
        (None, True),
        ("王%", True),
    ]
    assert list((await names.names_for(view, catalog)).mentioned_in("Is it 50% off?"))


@pytest.mark.parametrize("reading", ["whole", "in slices"])
async def test_every_type_is_sampled_searched_and_looked_up(
    engine, create, opened, monkeypatch, reading
):
    if reading == "in slices":
        monkeypatch.setattr(profiling, "WHOLE_ROWS", -1)
    url = create(engine, *table_of_cases(engine), *["INSERT INTO t SELECT * FROM t"] * 4)
    database = await profiled(opened(url))
    table, profile = database.schema.tables["t"], database.schema.profiles["t"]
    sampled = [column for column in table.columns if column.type not in ("bytes", "json")]
    assert list(profile.columns) == [column.name for column in sampled]
    assert not [name for name, seen in profile.columns.items() if seen.is_null]
    assert TEXT in database.schema.values.like(TEXT, 1)[0]
    if reading == "in slices":
        return
    for column in table.columns:
        await find_values(FindValues(query="a", table="t", column=column.name), database)
    held = [
        Value(place, str(case[3]))
        for place, case in zip(places_in([table])[1:], cases_for(engine), strict=True)
        if place.column.type in (*TEXTUAL, *NUMERIC)
    ]
    patterns = [Value(each.place, "%", True) for each in held if each.place.column.type in TEXTUAL]
    answers = await probing.look_up(database.view, [*held, *patterns])
    assert all(answer.is_known for answer in answers.values())
    assert all(answers[pattern].spelling for pattern in patterns)
