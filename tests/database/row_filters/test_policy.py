import gc
import weakref

import pytest

from chains.database import database as database_module
from chains.database.access.row_filters.policy import FaultyRowFilterError
from chains.errors import ForbiddenError, QueryFailedError, QueryRefusedError
from tests.database.helpers import ENGINES, on
from tests.database.row_filters.shop import FILTERS, member, statements
from tests.support.database_servers import run_sql

BY_REGION = {"orders": "region = :region"}
COSTLY = "1 = (SELECT COUNT(*) FROM orders o WHERE o.id = orders.id AND o.region = :region)"
EAST = "SELECT COUNT(*) FROM orders WHERE region = '华东'"


@pytest.fixture
def url(create, engine):
    return create(engine, *statements())


@pytest.fixture
def shop(url, opened):
    return opened(url)


async def count(database, table):
    return (await database.query(f"SELECT COUNT(*) FROM {table}")).rows[0][0]


async def test_a_result_says_that_it_is_limited_only_where_it_is(shop):
    with member():
        limited, whole = [await shop.query(f"SELECT * FROM {t}") for t in ("orders", "goods")]
    assert limited.warnings == (
        "This result is limited to the rows of orders that your role may see.",
    )
    assert (limited.is_limited, limited.truncated, whole.is_limited, whole.warnings) == (
        True,
        False,
        False,
        (),
    )
    assert await count(shop, "orders") == 30


async def test_an_attribute_is_only_ever_a_value(shop, url, engine):
    odd = [
        "x' OR '1'='1",
        "\\' OR 1=1 --",
        ":region",
        "%s ? $1 {rows}",
        "'\ue000region\ue000'",
        "😀\n",
    ]
    for number, value in enumerate(odd, 100):
        written = value.replace("\\", "\\\\") if engine == "mysql" else value
        run_sql(
            url,
            "INSERT INTO orders (id, code) VALUES ({}, '{}')".format(
                number, written.replace("'", "''")
            ),
        )
        with member({"orders": "code = :region"}, {"region": value}):
            assert (await shop.query("SELECT id FROM orders")).rows == [[number]]
    for value in (0, False):
        with member(BY_REGION, {"region": value}):
            assert await count(shop, "orders") == 0


@pytest.mark.parametrize(("level", "seen"), [(10, 30), (2, 0), (2.5, 0)])
@pytest.mark.parametrize("condition", [":level >= 3", "id > 0 AND 3.0 <= :level"])
@on("mysql", "sqlite")
async def test_a_number_compares_as_one(shop, condition, level, seen):
    with member({"orders": condition}, {"level": level}):
        assert await count(shop, "orders") == seen


@on("duckdb")
async def test_a_fraction_is_not_rounded_to_an_id(shop):
    with member({"orders": "id = :level"}, {"level": 2.5}):
        assert await count(shop, "orders") == 0


@pytest.mark.parametrize("level", [True, 1.0])
async def test_a_whole_number_fits_a_column_of_them_however_it_is_written(shop, level):
    with member({"orders": "id = :level"}, {"level": level}):
        assert await count(shop, "orders") == 1


@on("sqlite")
async def test_a_name_with_its_schema_is_never_taken_for_another_tables(shop):
    sql = "SELECT (SELECT COUNT(*) FROM goods orders WHERE orders.id < main.orders.id) FROM orders"
    with member(), pytest.raises(QueryRefusedError, match="Give each an alias"):
        await shop.query(sql)


@on("mysql")
async def test_a_columns_name_that_is_cut_short_quotes_no_filter(shop):
    filters = FILTERS | {"orders": f"code <> '{'x' * 300}'"}
    with member(filters):
        [column] = (await shop.query("SELECT (SELECT COUNT(*) FROM order_items)")).columns
    assert column["name"] == "(SELECT COUNT(*) FROM order_items)"


@on("postgresql")
async def test_grouping_by_a_key_passes_over_types_that_cannot_be_grouped(shop, url):
    run_sql(url, "ALTER TABLE orders ADD area box, ADD notes json[]")
    with member():
        sql = "SELECT code, COUNT(area), COUNT(notes) FROM orders WHERE id = 1 GROUP BY id"
        assert (await shop.query(sql)).rows == [["1", 0, 0]]


@on("sqlite")
@pytest.mark.parametrize(
    "given", [{}, {"region": ""}, {"region": ()}, {"region": ("a", "b")}, {"region": "\0"}]
)
async def test_a_missing_or_unusable_attribute_is_a_refusal(shop, given):
    with member(BY_REGION, given), pytest.raises(ForbiddenError, match="attribute 'region'"):
        await shop.query("SELECT * FROM goods")


@pytest.mark.parametrize(
    "filters",
    [
        {"orders": "region = = 1"},
        {"order": "1 = 1"},
        {"orders": "regoin = :region"},
        {"orders": "id IN (SELECT id FROM nowhere)"},
        {"orders": "1 = 0) OR (1 = 1"},
        {"orders": "1 = 0) UNION SELECT (1"},
        {"orders": "id IN (SELECT id FROM goods)", "goods": "id IN (SELECT id FROM orders)"},
    ],
)
async def test_a_faulty_filter_stops_the_role_and_nobody_else(shop, filters, caplog):
    with member(filters):
        for use in (shop.query("SELECT * FROM customers"), shop.catalog()):
            with pytest.raises(FaultyRowFilterError, match="doctor"):
                await use
    assert caplog.text.count("refused. row_filters.") == 1
    assert await count(shop, "orders") == 30


@on("sqlite")
async def test_a_misspelt_quoted_column_does_not_pass_for_a_string(shop):
    with member({"orders": '"regoin" <> :region'}), pytest.raises(FaultyRowFilterError):
        await shop.query("SELECT * FROM orders")


async def test_a_filter_may_read_what_its_role_may_not(shop, url):
    filters = {"orders": "region = :region AND amount NOT IN (SELECT id FROM goods WHERE id > 9)"}
    with member(filters, tables=("orders",), hidden_columns=("orders.region",)):
        assert await count(shop, "orders") == run_sql(url, EAST)[0][0]
        for sql in ("SELECT region FROM orders", "SELECT * FROM orders", "SELECT id FROM goods"):
            with pytest.raises(QueryRefusedError):
                await shop.query(sql)
        assert [table.name for table in (await shop.catalog()).tables] == ["orders"]


@on("sqlite")
async def test_a_role_cannot_widen_the_databases_scope(url, opened):
    shop = opened(url, tables=["orders", "goods"], hidden_columns=["orders.code"])
    with member({}, tables=("orders", "customers")):
        [table] = (await shop.catalog()).tables
    assert (table.name, len(table.columns)) == ("orders", 4)


async def test_a_failing_condition_tells_nothing_of_other_rows(shop, url, engine):
    """The filter is made costly, so that the server tests the caller's condition first."""
    failing = {
        "postgresql": "CAST(code AS INT) > 0",
        "duckdb": "CAST(code AS INT) > 0",
        "mysql": "EXP(IF(code LIKE 'secret%', 9999, 1)) > 0",
        "sqlite": "json(code) IS NOT NULL",
    }[engine]
    costly = {"orders": COSTLY}
    with pytest.raises(QueryFailedError):
        await shop.query(f"SELECT id FROM orders WHERE {failing}")
    with member(costly):
        assert await count(shop, f"orders WHERE {failing}") == run_sql(url, EAST)[0][0]
        with pytest.raises(QueryFailedError) as fault:
            await shop.query("SELECT nothing FROM orders")
    assert "nothing" in str(fault.value) and "region" not in str(fault.value)


@on("mysql")
async def test_nor_does_a_warning(shop):
    huge = "LENGTH(REPEAT('x', IF(code LIKE 'secret%', 2e9, 1))) > 0"
    assert (await shop.query(f"SELECT id FROM orders WHERE {huge}")).truncated
    with member({"orders": COSTLY}):
        assert not (await shop.query(f"SELECT id FROM orders WHERE {huge}")).truncated


async def test_a_view_over_a_filtered_table_needs_a_filter_or_leave(shop, url):
    run_sql(
        url,
        "CREATE VIEW big AS SELECT id, region FROM orders WHERE amount > 0",
        "CREATE VIEW bigger AS SELECT id FROM big",
        "CREATE VIEW total AS SELECT COUNT(*) AS n FROM orders",
        "CREATE VIEW stock AS SELECT id FROM goods",
    )
    with member():
        for view in ("big", "bigger", "total"):
            with pytest.raises(QueryRefusedError, match=f"{view} is a view that may read rows"):
                await count(shop, view)
        assert await count(shop, "stock") == 4
        assert [t.name for t in (await shop.catalog()).tables if t.is_view] == ["stock"]
        run_sql(url, "DROP VIEW stock", "CREATE VIEW stock AS SELECT id FROM orders")
        with pytest.raises(QueryRefusedError):
            await count(shop, "stock")
    with member(FILTERS | {"big": "region = :region"}, allowed_views=("total",)):
        assert await count(shop, "big") == await count(shop, "orders") < 30
        assert (await shop.query("SELECT n FROM total")).rows == [[30]]
        with pytest.raises(QueryRefusedError):
            await count(shop, "bigger")


@on("mysql", "postgresql")
async def test_a_view_that_calls_a_function_of_the_databases_own_is_refused(shop, url, engine):
    body = {"mysql": "READS SQL DATA RETURN (SELECT COUNT(*) FROM orders)"}.get(
        engine, "LANGUAGE sql AS 'SELECT COUNT(*) FROM orders'"
    )
    run_sql(
        url,
        f"CREATE FUNCTION tally() RETURNS BIGINT {body}",
        "CREATE VIEW v AS SELECT tally() AS n",
    )
    with member(), pytest.raises(QueryRefusedError):
        await count(shop, "v")


@pytest.mark.parametrize("entry", ["orders", "orders_*", "orders_2025_01"])
async def test_shards_and_copies_take_the_filter_even_when_new(shop, url, entry):
    def copy(name):
        run_sql(url, f"CREATE TABLE {name} AS SELECT * FROM orders")

    for name in ("orders_2025_01", "orders_2025_02", "orders_bak", "orders_bak_copy1"):
        copy(name)
    with member({entry: "region = :region"}):
        east = await count(shop, "orders_2025_02")
        copy("orders_2025_03")
        for name in ("orders", "orders_bak", "orders_bak_copy1", "orders_2025_03"):
            assert await count(shop, name) == east == run_sql(url, EAST)[0][0]


@on("sqlite")
@pytest.mark.parametrize(
    ("name", "entry"), [("orders", "orders"), ("orders", "orders_2025_01"), ("bakery", "bakery")]
)
async def test_so_does_a_copy_whose_original_has_been_split(shop, url, name, entry):
    east = run_sql(url, EAST)[0][0]
    shards = (f"CREATE TABLE {name}_2025_0{n} AS SELECT * FROM orders" for n in (1, 2))
    run_sql(url, *shards, f"ALTER TABLE orders RENAME TO {name}_old")
    with member({entry: "region = :region"}):
        assert await count(shop, f"{name}_old") == await count(shop, f"{name}_2025_02") == east


@on("sqlite")
async def test_a_copy_that_the_filter_does_not_fit_is_refused(shop, url):
    run_sql(url, "CREATE TABLE orders_old AS SELECT id, customer_id, amount, code FROM orders")
    with member(), pytest.raises(QueryRefusedError, match="filter does not fit"):
        await count(shop, "orders_old")


@on("postgresql")
async def test_partitions_and_children_take_their_parents_filter(shop, url):
    run_sql(
        url,
        "CREATE TABLE events (region TEXT, n INT) PARTITION BY RANGE (n)",
        "CREATE TABLE early PARTITION OF events FOR VALUES FROM (0) TO (9)",
        "INSERT INTO events VALUES ('华东', 1), ('west', 2)",
        "CREATE TABLE rush (fee INT) INHERITS (orders)",
        "INSERT INTO rush (id, region) VALUES (91, '华东'), (92, 'west')",
    )
    with member({"events": "events.region = :region", "orders": "orders.region = :region"}):
        assert [await count(shop, name) for name in ("events", "early", "rush")] == [1, 1, 1]
        assert await count(shop, "orders") == await count(shop, "ONLY orders") + 1
    with member({"rush": "region = :region"}), pytest.raises(QueryRefusedError, match="lacks"):
        await count(shop, "orders")


@on("mysql")
async def test_a_partition_by_name_is_filtered(shop, url):
    run_sql(url, "ALTER TABLE orders PARTITION BY HASH (id) PARTITIONS 2")
    with member():
        odd = await count(shop, "orders PARTITION (p1) o")
    assert odd == run_sql(url, f"{EAST} AND id % 2 = 1")[0][0]


@pytest.mark.parametrize(
    ("engine", "sql"),
    [
        ("postgresql", "SELECT * FROM orders TABLESAMPLE SYSTEM (100)"),
        ("sqlite", "SELECT rowid FROM orders"),
        *((engine, "EXPLAIN SELECT * FROM orders") for engine in ENGINES),
    ],
)
async def test_what_a_filter_cannot_hold_for_is_refused(shop, sql):
    with member(), pytest.raises(QueryRefusedError, match="limited"):
        await shop.query(sql)


@on("sqlite")
async def test_the_servers_row_counts_are_withheld(shop):
    with member():
        assert await shop.view().row_estimates() == {"goods": 4}


@on("sqlite")
def test_views_are_shared_and_their_number_is_bounded(shop):
    def view(region, **unused):
        with member(BY_REGION, {"region": region, **unused}):
            return shop.view()

    assert view("a") is view("a", email="x") is not view("b")
    assert view("a").fingerprint not in (view("b").fingerprint, shop.view().fingerprint)
    views = [weakref.ref(view(f"r{number}")) for number in range(1_000)]
    gc.collect()
    assert sum(each() is not None for each in views) == database_module.KEPT_VIEWS


@pytest.mark.parametrize(
    ("engine", "written"),
    [("mysql", int), ("mysql", str), ("postgresql", str), ("sqlite", int), ("duckdb", int)],
)
async def test_ids_too_long_for_a_float_are_told_apart(shop, url, engine, written):
    own = 1_800_000_000_000_000_001
    run_sql(
        url,
        "CREATE TABLE notes (author BIGINT, reader BIGINT, team DECIMAL(19, 0), code VARCHAR(20))",
        *(f"INSERT INTO notes VALUES ({n}, {n}, {n}, '{n}')" for n in (own, own + 1)),
        "INSERT INTO notes VALUES (1, 1, 1, 'word')",
    )
    seen = {}
    for condition in (
        *("author = :id", "author IN (:id, 5)", "team = :id", "team IN (:id, 5)", "code = :id"),
        *(":id IN (author, reader)", "COALESCE(author, 0) = :id"),
        ":id IN (SELECT reader FROM notes n WHERE n.author = notes.author)",
        *["JSON_CONTAINS(JSON_ARRAY(code), JSON_QUOTE(:id))"] * (engine == "mysql"),
    ):
        with member({"notes": condition}, {"id": written(own)}):
            seen[condition] = await count(shop, "notes")
    assert {condition: n for condition, n in seen.items() if n != 1} == {}
