import pytest

from chains.sql import Knowledge

WITH_ITEMS = "FROM orders o JOIN items i ON i.order_id = o.id"
WITH_BOTH = f"{WITH_ITEMS} JOIN payments p ON p.order_id = o.id"


@pytest.mark.parametrize(
    "sql",
    [
        f"SELECT SUM(o.total) {WITH_ITEMS}",
        f"SELECT customer_id AS who, AVG(total) {WITH_ITEMS} GROUP BY who",
        f"SELECT o.status, COUNT(o.id) {WITH_ITEMS} GROUP BY 1",
        f"SELECT SUM(CASE WHEN i.quantity < 3 THEN o.total ELSE 0 END) {WITH_ITEMS}",
        f"SELECT o.id, SUM(p.amount) {WITH_BOTH} GROUP BY o.id",
        f"SELECT o.id, COUNT(i.id) {WITH_BOTH} GROUP BY o.id",
        f"SELECT COUNT(*) {WITH_BOTH}",
        f"SELECT COUNT(*) {WITH_ITEMS} JOIN (SELECT order_id FROM payments) p ON p.order_id = o.id",
        f"SELECT 1.0 * SUM(i.quantity) / COUNT(o.id) {WITH_ITEMS}",
        "SELECT SUM(total) FROM orders, items WHERE orders.id = items.order_id",
        "SELECT SUM(amount) FROM payments JOIN items USING (order_id)",
        f"WITH j AS (SELECT o.total, i.sku {WITH_ITEMS}) SELECT SUM(total) FROM j",
        f"WITH j AS (SELECT total * 2 AS t {WITH_ITEMS}), k AS (SELECT * FROM j) "
        "SELECT SUM(t) FROM k",
        f"SELECT (SELECT SUM(o.total) {WITH_ITEMS})",
        "SELECT SUM(p.paid) FROM (SELECT order_id, SUM(amount) AS paid FROM payments "
        "GROUP BY order_id) p JOIN items i ON i.order_id = p.order_id",
        "SELECT SUM(b.amount) FROM budgets b JOIN customers c ON c.city = b.city",
    ],
)
async def test_a_multiplied_aggregate(kinds, sql):
    assert await kinds(sql) == {"fan-out"}


@pytest.mark.parametrize(
    "sql",
    [
        f"SELECT SUM(i.quantity), SUM(o.price * i.quantity), COUNT(*), MAX(o.total) {WITH_ITEMS}",
        f"SELECT COUNT(DISTINCT o.id) {WITH_ITEMS}",
        f"SELECT o.id, AVG(o.total) {WITH_ITEMS} GROUP BY o.id",
        f"SELECT 1.0 * SUM(CASE WHEN i.id > 1 THEN 1 ELSE 0 END) / COUNT(o.id) {WITH_ITEMS}",
        f"SELECT o.id, COUNT(o.id) {WITH_ITEMS} GROUP BY o.id",
        f"SELECT SUM(CASE WHEN o.total > 9 THEN 1 ELSE 0 END) {WITH_ITEMS}",
        "SELECT SUM(o.total) FROM orders o JOIN (SELECT order_id, SUM(quantity) AS n FROM items "
        "GROUP BY order_id) i ON i.order_id = o.id",
        "SELECT SUM(o.total) FROM orders o JOIN (SELECT DISTINCT order_id FROM items) i "
        "ON i.order_id = o.id",
        f"SELECT SUM(total) FROM (SELECT DISTINCT o.id, o.total {WITH_ITEMS}) j",
        "SELECT COUNT(*) FROM orders o, (SELECT AVG(total) AS a FROM orders) m WHERE 1 = 1",
        "SELECT c.name, o.id FROM customers c CROSS JOIN (SELECT MAX(id) AS id FROM orders) o",
        "SELECT c.name, p.amount FROM customers c CROSS JOIN payments p",
        "SELECT 1 FROM customers c, orders o WHERE c.id = 1 AND o.customer_id = 1",
        "SELECT 1 FROM customers a JOIN customers b ON a.id < b.id",
        "SELECT 1 FROM customers c, orders o WHERE EXISTS "
        "(SELECT 1 FROM items i WHERE i.order_id = o.id AND i.quantity = c.id)",
    ],
)
async def test_a_join_that_is_plainly_right_costs_no_probe(found, sql):
    assert (await found(sql), found.probes) == ([], [])


@pytest.mark.parametrize(
    "sql",
    [
        f"SELECT SUM(o.total) {WITH_ITEMS} WHERE i.sku = 'pen'",
        f"SELECT i.sku, SUM(o.total) {WITH_ITEMS} GROUP BY i.sku",
        f"SELECT SUM(CASE WHEN i.sku = 'pen' THEN o.total ELSE 0 END) {WITH_ITEMS}",
        "SELECT SUM(o.total) FROM orders o JOIN invoices v ON v.order_id = o.id",
        f"SELECT COUNT(*) {WITH_ITEMS} JOIN invoices v ON v.order_id = o.id",
        "WITH j AS (SELECT o.total, ROW_NUMBER() OVER (PARTITION BY o.id ORDER BY i.id) AS n "
        f"{WITH_ITEMS}) SELECT SUM(total) FROM j WHERE n = 1",
        "SELECT total * rate FROM orders, rates",
    ],
)
async def test_the_data_clears_a_suspicion(found, sql):
    assert await found(sql) == []
    assert found.probes


async def test_the_question_says_which_side_is_counted(found):
    [finding] = await found(f"SELECT COUNT(*) {WITH_ITEMS}", "How many orders have items?")
    assert finding.text == (
        "Some rows of orders are counted more than once: once for each matching row of items."
    )
    assert await found(f"SELECT COUNT(o.id) {WITH_ITEMS}", "How many items were ordered?") == []
    knowledge = Knowledge.model_validate({"tables": {"orders": {"notes": "订单表"}}})
    for question, count in (
        ("有多少笔订单包含商品", 1),
        ("订单数是多少", 1),
        ("有多少订单明细", 0),
    ):
        findings = await found(f"SELECT COUNT(*) {WITH_ITEMS}", question, knowledge=knowledge)
        assert len(findings) == count


@pytest.mark.parametrize(
    "tables",
    [
        "customers c, orders o",
        "customers c CROSS JOIN orders o",
        "customers c JOIN orders o ON o.customer_id = o.customer_id",
        "customers c JOIN orders o ON o.total > 5 WHERE c.id = 1",
        "customers c, items i, orders o WHERE i.order_id = o.id",
    ],
)
async def test_a_missing_join_comes_with_its_condition(found, tables):
    [finding] = await found(f"SELECT c.name FROM {tables}")
    assert finding.advice == "They join by o.customer_id = c.id."


async def test_a_missing_join_of_tables_with_no_known_key(kinds):
    assert await kinds("SELECT name, sku FROM customers, items") == {"missing join"}


async def test_a_list_of_values_multiplies_as_a_table_does(misjudged, engine):
    total = "SELECT SUM(o.total) FROM orders o"
    listed = f"{total} JOIN (SELECT 1 AS id UNION ALL SELECT 1) v ON v.id = o.id"
    assert await misjudged("fan-out", listed) == []
    if engine == "mariadb":
        return  # The guard reads VALUES as MySQL does, and MariaDB does not.
    shapes = [f"WITH v(id) AS (VALUES {{}}) {total} JOIN v ON v.id = o.id"]
    if engine == "sqlite":
        shapes += [f"{total} JOIN (VALUES {{}}) v ON v.column1 = o.id"]
        shapes += [f"{total} JOIN (VALUES {{}}) ON column1 = o.id"]
    else:
        shapes += [f"{total} JOIN (VALUES {{}}) v(id) ON v.id = o.id"]
    assert await misjudged("fan-out", *(each.format("(1), (1)") for each in shapes)) == []
    assert await misjudged(None, *(each.format("(1), (2)") for each in shapes)) == []
    assert await misjudged("fan-out", f"{total} CROSS JOIN (VALUES (1), (2)) v") == []


async def test_probes_of_correlated_subqueries_and_aliases(misjudged, engine):
    of_each = "SELECT c.name, (SELECT SUM(o.total) {} WHERE {}) FROM customers c"
    absent = (
        "SELECT id FROM customers a WHERE id NOT IN (SELECT referrer FROM customers b WHERE {})"
    )
    wrong = [
        of_each.format(WITH_ITEMS, "o.customer_id = c.id"),
        of_each.format(f"{WITH_ITEMS} AND o.customer_id = c.id", "city <> sku"),
        f"SELECT o.status AS s, SUM(o.total) {WITH_ITEMS} GROUP BY s",
    ]
    if engine in ("sqlite", "duckdb"):
        wrong += [f"SELECT o.status + 1 AS s, SUM(o.total) {WITH_ITEMS} WHERE s > 0 GROUP BY s"]
    assert await misjudged("fan-out", *wrong) == []
    assert await misjudged("NOT IN over NULL", absent.format("b.city = a.city")) == []
    right = of_each.format(WITH_ITEMS, "i.quantity = c.id"), absent.format("b.id > a.id")
    assert await misjudged(None, *right) == []


async def test_distinct_loses_equal_values_of_different_rows(misjudged):
    stocked = "FROM goods g JOIN items i ON i.order_id = g.id"
    wrong = [
        "SELECT SUM(DISTINCT cost) FROM goods",
        "SELECT shelf, AVG(DISTINCT stock) FROM goods GROUP BY shelf",
        (f"SELECT SUM(DISTINCT g.stock) {stocked}", "去重后的库存合计"),
        f"SELECT SUM(stock) FROM (SELECT DISTINCT g.stock {stocked}) t",
        ("SELECT SUM(DISTINCT stock) FROM goods", "不同货架的库存合计"),
    ]
    assert await misjudged("distinct sum", *wrong) == []
    right = [
        f"SELECT SUM(DISTINCT o.total) {WITH_ITEMS}",
        "SELECT shelf, SUM(DISTINCT cost) FROM goods GROUP BY shelf",
        "SELECT SUM(DISTINCT id), COUNT(DISTINCT cost) FROM goods",
        ("SELECT AVG(DISTINCT cost) FROM goods", "The average of the distinct costs"),
    ]
    assert await misjudged(None, *right) == []
