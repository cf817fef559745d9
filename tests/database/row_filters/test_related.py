"""A row filter is closed by default: what goes with a filtered table follows it, or is absent."""

import random

import pytest

from chains.caller import RoleScope
from chains.errors import QueryRefusedError
from tests.database.helpers import on, outcome
from tests.database.row_filters.shop import member

BY_REGION = {"orders": "region = :region"}
EAST = {"region": "east"}


def table(name, *columns):
    """`order_id>orders` is a declared key, and `id` the primary one."""
    parts, keys = [], []
    for column, _, target in (each.partition(">") for each in columns):
        is_number = column.endswith("id") or column in ("total", "price")
        parts.append(
            f"{column} {'INT' if is_number else 'VARCHAR(9)'}{' PRIMARY KEY' * (column == 'id')}"
        )
        keys += [f"FOREIGN KEY ({column}) REFERENCES {target} (id)"] * bool(target)
    return f"CREATE TABLE {name} ({', '.join(parts + keys)})"


SHOP = [
    table("products", "id", "name", "price"),
    table("customers", "id", "name", "region"),
    table("orders", "id", "region", "status", "total", "customer_id>customers"),
    table("lines_sold", "id", "order_id>orders", "product_id>products"),
    table("returned", "id", "line_id>lines_sold"),
    table("swaps", "id", "old_id>orders", "new_id>orders"),
    table("orders_archive", "id", "region", "total"),
    table("archived_orders", "id", "total"),
    table("sales_by_region", "region", "total"),
    table("shipments", "id", "order_id"),
    table("parcels", "id", "shipment_id>shipments"),
    table("regions", "region", "name"),
    table("order_statuses", "code", "label"),
    "INSERT INTO orders (id, region) VALUES (1, 'east'), (2, 'west'), (3, 'east')",
    "INSERT INTO lines_sold (id, order_id) VALUES (1, 1), (2, 2), (3, NULL)",
    "INSERT INTO returned VALUES (1, 1), (2, 2), (3, 3)",
    "INSERT INTO swaps VALUES (1, 1, 3), (2, 1, 2), (3, NULL, 3), (4, NULL, 2), (5, NULL, NULL)",
    "INSERT INTO shipments VALUES (1, 1), (2, 2)",
    "CREATE VIEW sold AS SELECT id FROM lines_sold",
    "CREATE VIEW shipped AS SELECT id FROM shipments",
]
OPEN = {"products", "regions", "order_statuses"}
HEIRS = {"lines_sold", "returned", "swaps"}


async def names(database):
    return {each.name for each in (await database.catalog()).tables}


async def ids(database, name):
    return [row[0] for row in (await database.query(f"SELECT id FROM {name} ORDER BY id")).rows]


async def test_each_table_follows_the_filter_or_is_absent(engine, create, opened):
    shop = opened(create(engine, *SHOP))
    with member(BY_REGION, EAST):
        assert await names(shop) == {"orders", *HEIRS, *OPEN}
        assert [await ids(shop, name) for name in sorted(HEIRS)] == [[1], [1], [1, 3]]
        assert (await shop.query("SELECT id FROM returned")).is_limited
        refusal = await outcome(shop, "SELECT * FROM sales_by_region")
        assert isinstance(refusal, QueryRefusedError)
        assert "`open_tables`" in str(refusal) and "orders" not in str(refusal)


@on("sqlite")
async def test_an_open_table_is_whole_and_passes_nothing_on(engine, create, opened):
    shop = opened(create(engine, *SHOP, "CREATE TABLE orders_2024 AS SELECT * FROM orders"))
    with member(BY_REGION, EAST, open_tables=("lines_*", "shipments")):
        assert await ids(shop, "returned") == await ids(shop, "sold") == [1, 2, 3]
        assert {"parcels", "shipped"} <= await names(shop)
    with member(BY_REGION, EAST, open_tables=("*",)):
        assert await ids(shop, "orders") == await ids(shop, "orders_2024") == [1, 3]
    with member(BY_REGION, EAST, open_tables=("orders_2024",)):
        assert await ids(shop, "orders_2024") == [1, 2, 3]


@on("sqlite")
async def test_a_filter_reads_the_inherited_rows_unless_they_depend_on_it(engine, create, opened):
    shop = opened(create(engine, *SHOP))
    with member(BY_REGION | {"shipments": "id IN (SELECT id FROM lines_sold)"}, EAST):
        assert await ids(shop, "shipments") == [1]
    with member({"orders": "id IN (SELECT order_id FROM lines_sold WHERE id = 2)"}):
        assert await ids(shop, "orders") == await ids(shop, "lines_sold") == [2]


async def test_the_suggested_filters_work(engine, create, opened):
    shop = opened(create(engine, *SHOP, "CREATE TABLE odd (order_id VARCHAR(9))"))
    review = await shop.review_role(RoleScope(row_filters=tuple(BY_REGION.items())))
    suggested = {name: each.condition for name, each in review.closed.items() if each.condition}
    assert suggested["shipments"] == "order_id IN (SELECT id FROM orders)"
    assert suggested["customers"] == suggested["sales_by_region"] == "region = :region"
    with member(BY_REGION | suggested, EAST):
        assert await ids(shop, "shipments") == [1]
        assert {"parcels", *suggested} <= await names(shop)


@on("sqlite")
@pytest.mark.parametrize(
    ("filtered", "condition", "closed", "left_open"),
    [
        (
            "orders id region_id deleted",
            "region_id = :region AND deleted = 0",
            ["targets region total", "trips id from_region_id", "kpis RegionName total"],
            ["regions id name", "products id name deleted price", "categories id name sort_order"],
        ),
        (
            "orders id region status created_at",
            "region = :region AND status <> 'draft' AND created_at >= '2024-01-01'",
            ["refunds order_no total", "customer_regions id name region"],
            ["products id price status created_at", "order_statuses code label color is_default"],
        ),
        (
            "orders id customer_id",
            "customer_id = :region",
            ["customers id name phone", "addresses id customer_id"],
            ["countries id name"],
        ),
        (
            "customers id name",
            "id = :region",
            [
                "vip_customers id name",
                "calls customer_no",
                "customer_names id name",
            ],
            ["products id name price"],
        ),
        (
            "tbl_order id sales_region",
            "sales_region = :region",
            ["rpt_order_daily day total", "stores id region", "orderdetails total", "pay OrderID"],
            ["tbl_product id price"],
        ),
        (
            "销售明细 单号 区域 金额",
            "区域 = :region",
            ["回款 单号 金额", "客户 姓名 所属区域", "销售明细汇总 月份 金额"],
            ["产品 名称 单价", "区域表 区域编码 区域名称"],
        ),
        (
            "orders id region",
            "id IN (SELECT order_id FROM grants_held WHERE team = :region)",
            ["grants_held order_id team", "budgets team total"],
            ["products id price"],
        ),
    ],
)
async def test_a_look_alike_is_told_from_a_look_up(
    engine, create, opened, filtered, condition, closed, left_open
):
    url = create(engine, *(table(*each.split()) for each in (filtered, *closed, *left_open)))
    with member({filtered.split()[0]: condition}, {"region": "1"}):
        assert await names(opened(url)) == {each.split()[0] for each in (filtered, *left_open)}


@on("sqlite", "postgresql")
async def test_no_row_is_shown_that_refers_to_one_kept_back(engine, create, opened):
    """Keys are drawn at random, circles and self-references among them."""
    draw = random.Random(3)
    for _ in range(6):
        parents = {
            n: [draw.randrange(n), *draw.sample(range(6), draw.randrange(2))] for n in range(1, 6)
        }
        rows = {
            n: {
                k: [draw.choice([None, *[k] * 4, draw.randrange(12)]) for _ in own]
                for k in range(12)
            }
            for n, own in parents.items()
        }
        statements = [table("t0", "id", "region")]
        statements += (
            f"INSERT INTO t0 VALUES ({k}, '{'west' if k % 3 == 0 else 'east'}')" for k in range(12)
        )
        later = []
        for n, own in parents.items():
            columns = [f"k{at}id{f'>t{p}' * (engine == 'sqlite')}" for at, p in enumerate(own)]
            values = ", ".join(
                str((k, *keys)).replace("None", "NULL") for k, keys in rows[n].items()
            )
            statements += [table(f"t{n}", "id", *columns), f"INSERT INTO t{n} VALUES {values}"]
            later += (
                f"ALTER TABLE t{n} ADD FOREIGN KEY (k{at}id) REFERENCES t{p}"
                for at, p in enumerate(own)
            )
        database = opened(create(engine, *statements, *later * (engine != "sqlite")))
        with member({"t0": "region = :region"}, EAST):
            seen = {n: await ids(database, f"t{n}") for n in range(6)}
        for n, own in parents.items():
            is_in_circle = any(p >= n for p in own) or any(
                p > m for m, ps in parents.items() for p in ps
            )
            permitted = [
                k
                for k, keys in rows[n].items()
                if any(key is not None for key in keys)
                and all(key is None or key in seen[p] for key, p in zip(keys, own, strict=True))
            ]
            assert is_in_circle or seen[n] == permitted
            assert all(
                any(key in seen[p] for key, p in zip(rows[n][k], own, strict=True)) for k in seen[n]
            )
        assert seen[1]


@on("sqlite")
async def test_inheriting_one_filter_is_no_excuse_from_another(engine, create, opened):
    tables = ["targets region product_id>products", "picks id order_id product_id>products"]
    shop = opened(create(engine, *SHOP, *(table(*each.split()) for each in tables)))
    with member(BY_REGION | {"products": "price > 0"}, EAST):
        assert await names(shop) == {"orders", *HEIRS, *OPEN}


@on("sqlite", "mysql")
async def test_a_filter_that_is_the_same_for_all_adds_to_an_inherited_one(engine, create, opened):
    shop = opened(create(engine, *SHOP))
    with member(BY_REGION | {"lines_sold": "id > 0"}, EAST):
        assert await ids(shop, "lines_sold") == await ids(shop, "returned") == [1]
    with member(BY_REGION | {"lines_sold": "id = :line"}, EAST | {"line": 2}):
        assert await ids(shop, "lines_sold") == [2]


@on("sqlite")
async def test_inheritance_never_changes_what_a_filter_means(engine, create, opened):
    url = create(
        engine,
        table("users", "id"),
        table("teams", "boss_id>users", "member_id>users"),
        table("bans", "deal_id", "by_id>users"),
        table("deals", "id", "owner_id"),
        "INSERT INTO users VALUES (1), (2)",
        "INSERT INTO teams VALUES (1, 2)",
        "INSERT INTO bans VALUES (7, 2)",
        "INSERT INTO deals VALUES (7, 2), (8, 1)",
    )
    for condition, expected in (
        ("id NOT IN (SELECT deal_id FROM bans)", [8]),
        ("owner_id IN (SELECT member_id FROM teams WHERE boss_id = :me)", [7]),
    ):
        with member({"users": "id = :me", "deals": condition}, {"me": 1}):
            assert await ids(opened(url), "deals") == expected


@on("sqlite")
async def test_a_key_to_the_tenant_spares_tracing_every_other(engine, create, opened):
    keys = {"users": "", "buyers": "users users", "sites": "users users buyers"}
    keys["deals"] = "users users buyers sites sites"
    statements = [table("tenants", "id"), "INSERT INTO tenants VALUES (1), (2)"]
    for name, parents in keys.items():
        others = (f"k{n}id>{each}" for n, each in enumerate(parents.split()))
        created = table(name, "id", "tenant_id>tenants", *others)
        statements.append(created.replace("tenant_id INT", "tenant_id INT NOT NULL"))
    statements.append("INSERT INTO deals (id, tenant_id) VALUES (1, 1), (2, 2)")
    with member({"tenants": "id = :me"}, {"me": 2}):
        assert await ids(opened(create(engine, *statements)), "deals") == [2]


@on("sqlite")
async def test_a_join_is_seen_whatever_word_ends_its_key(engine, create, opened):
    insurer = create(
        engine,
        table("Policy", "Policy_Identifier", "region"),
        table("Claim", "Claim_Identifier", "Policy_Identifier"),
        table("Loss_Payment", "Claim_Identifier"),
        table("Peril", "Peril_Identifier", "name"),
    )
    with member({"Policy": "region = :region"}, EAST):
        assert await names(opened(insurer)) == {"Policy", "Peril"}


@on("sqlite")
@pytest.mark.parametrize("word", ["id", "Identifier"])
async def test_any_key_word_closes_what_a_usual_one_does(engine, create, opened, word):
    database = create(
        engine,
        table("Peril", f"Peril_{word}", "name"),
        table("Client_Records", f"Client_{word}", "region"),
        table("Sales_Orders", f"Order_{word}", f"Client_{word}"),
        table("Rush_Orders", f"Order_{word}"),
        table("Targets", f"Region_{word}", "total"),
    )
    with member({"Client_Records": "region = :region"}, EAST):
        assert await names(opened(database)) == {"Client_Records", "Peril"}
