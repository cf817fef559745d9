import pytest

from chains.database import Column, Table
from chains.database.catalog.shards import Clutter
from chains.sql import Knowledge, create_sql_tools

MONTHS = [f"orders_{year}_{month:02}" for year in (2024, 2025) for month in range(1, 13)]
SHOP = "".join(
    f"CREATE TABLE {name} (id INTEGER PRIMARY KEY, buyer_id INT, paid_amount REAL);"
    for name in (*MONTHS, "orders_2025_01_bak")
) + "".join(
    f"CREATE TABLE {name} (id INTEGER PRIMARY KEY, nickname TEXT);"
    for name in ("buyers_bak", "buyers", "a_buyers_old")
)


def clutter(*names, columns=("id", "total")):
    made = tuple(Column(name, "INT", "integer") for name in columns)
    return Clutter([Table(name, made) for name in names])


@pytest.mark.parametrize(
    ("names", "pattern", "period", "remark"),
    [
        (
            MONTHS,
            "orders_*",
            "month",
            "24 tables orders_*, one a month, orders_2024_01 to orders_2025_12. Query",
        ),
        (["log20251231", "log20260101"], "log*", "day", "log20251231 to log20260101. Query"),
        (["s_2024_q4", "s_2025_q1"], "s_*", "quarter", "those that the period touches"),
        (["y2023_sales", "y2025_sales"], "y*_sales", "year", "(only 2023, 2025)"),
        ([f"user_{n}" for n in range(16)], "user_*", None, "user_0 to user_15. Query all of them"),
        (["订单_202502", "订单_202501"], "订单_*", "month", "订单_202501 to 订单_202502"),
    ],
)
def test_tables_of_one_shape_that_differ_by_a_number_are_a_family(names, pattern, period, remark):
    [family] = set(clutter(*names).families.values())
    assert (family.pattern, family.period, len(family.members)) == (pattern, period, len(names))
    assert remark in family.description


@pytest.mark.parametrize(
    "names", [["address1", "address2"], ["api_v1", "api_v2", "api_v3"], ["s3"]]
)
def test_a_number_alone_makes_no_family(names):
    assert clutter(*names).families == {}


def test_numbered_tables_about_different_things_are_no_family():
    columns = (Column("field1", "TEXT", "text"),)
    for comments, count in (
        (["请假单", "报销单", "出差单"], 0),
        (["用户 0", "用户 1", "用户 2"], 3),
    ):
        forms = [Table(f"form_{n}", columns, comment=text) for n, text in enumerate(comments)]
        assert len(Clutter(forms).families) == count


def test_a_shard_may_gain_a_column_but_another_shape_is_no_shard():
    def table(name, *columns):
        return Table(name, tuple(Column(each, "INT", "integer") for each in columns))

    found = Clutter(
        [
            table("t_2023", "x"),
            table("t_2024", *"abcd"),
            table("t_2025", *"abcde"),
            table("t", *"abcde"),
        ]
    )
    assert set(found.families) == {"t_2024", "t_2025"}
    assert "Older ones lack e. t has the same columns" in found.families["t_2024"].description


@pytest.mark.parametrize(
    "name",
    "orders_bak orders_old ORDERS_TMP orders_copy1 orders_bak_20240105 orders_20240105_bak "  # noqa: SIM905
    "bak_orders tmp_orders_0105 ordersbak _orders_old orders_备份 orders_20240105".split(),
)
def test_a_copy_is_known_by_its_name_and_its_original(name):
    assert {k: v.name for k, v in clutter("orders", name).originals.items()} == {name: "orders"}


def test_a_copy_of_a_copy_is_one_of_the_live_table():
    found = clutter("orders_copy1_copy1", "orders_copy1", "orders").originals
    assert [table.name for table in found.values()] == ["orders", "orders"]


def test_a_table_that_refers_to_another_is_no_copy_of_it():
    def table(name, *columns):
        return Table(name, tuple(Column(each, "INT", "integer") for each in ("id", "at", *columns)))

    assert Clutter([table("book", "title"), table("book_copy", "book_id")]).originals == {}


def test_a_name_that_only_sounds_like_a_copy_is_none():
    assert clutter("thresh", "threshold", "tmp_import", "g", "gold").originals == {}
    other = Table("price_old", (Column("reason", "TEXT", "text"),))
    assert Clutter([Table("price", (Column("id", "INT", "integer"),)), other]).originals == {}


async def test_the_search_has_a_family_once_and_a_copy_below_its_original(make_database):
    [find] = [t for t in create_sql_tools(make_database(SHOP)) if t.name == "find_tables"]
    found = {t["name"]: t["comment"] for t in await find.ainvoke({"query": "orders of buyers"})}
    assert [name for name in found if name in MONTHS] == ["orders_2025_12"]
    assert "orders_2024_01 to orders_2025_12" in found["orders_2025_12"]
    assert list(found).index("buyers") < list(found).index("buyers_bak")
    assert found["buyers_bak"] == "A copy of buyers, not live data"


@pytest.mark.parametrize("budget", [48_000, 700])
async def test_the_prompt_has_a_family_once(first_prompt, make_database, budget):
    knowledge = Knowledge(tables={"orders_*": {"notes": "Paid only"}})
    database = make_database(SHOP, exclude_tables=["a_*"])
    text = await first_prompt(database, "Orders", schema_budget=budget, knowledge=knowledge)
    assert "24 tables orders_*, one a month" in text and "UNION ALL" in text
    assert "Paid only" in text and "A copy of buyers" in text
    assert "orders_2025_06" not in text and "a_buyers_old" not in text


async def test_a_family_is_profiled_through_its_newest_shard_with_rows(make_database, known):
    schema = await known(make_database(SHOP, extra="INSERT INTO orders_2025_07 VALUES (1, 1, 9.5)"))
    text = schema.descriptions.of(schema.table("orders_2024_03"))
    assert "buyer_id INT -> buyers.id" in text
    assert "e.g. 9.5" in text
