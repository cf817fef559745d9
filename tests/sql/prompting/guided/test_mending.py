import pytest

from chains.sql.prompting.guided.mending import mended

TO_CUSTOMERS = "JOIN customers ON orders.customer_id = customers.id"


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        (
            "SELECT status FROM orders WHERE customers.city = 'Shanghai'",
            f"SELECT status FROM orders {TO_CUSTOMERS} WHERE customers.city = 'Shanghai'",
        ),
        (
            "SELECT id, city FROM orders",
            f"SELECT orders.id, city FROM orders {TO_CUSTOMERS}",
        ),
        (
            "SELECT o.city FROM orders AS o JOIN customers AS c ON o.customer_id = c.id",
            "SELECT c.city FROM orders AS o JOIN customers AS c ON o.customer_id = c.id",
        ),
        (
            "SELECT name FROM orders JOIN customers ON orders.buyer = customers.id",
            f"SELECT name FROM orders {TO_CUSTOMERS}",
        ),
        (
            "SELECT products.price FROM orders",
            "SELECT products.price FROM orders "
            "JOIN order_items ON order_items.order_id = orders.id "
            "JOIN products ON order_items.product_id = products.id",
        ),
        ("SELECT name FROM products", "SELECT product_name FROM products"),
        ("SELECT customer_name FROM customers", "SELECT name FROM customers"),
        (
            "SELECT city FROM customers ORDER BY COUNT(*) DESC",
            "SELECT city FROM customers GROUP BY city ORDER BY COUNT(*) DESC",
        ),
        (
            "SELECT id FROM customers WHERE name IN ('jose muller', 'Nobody')",
            "SELECT id FROM customers WHERE name IN ('José Müller', 'Nobody')",
        ),
    ],
)
async def test_what_the_schema_settles_is_mended(schema, shop, written, expected):
    assert mended(written, schema) == expected
    await shop.check(expected)


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT name FROM customers WHERE city = 'Shanghai'",
        "SELECT name FROM customers WHERE city = 'Shanghay'",
        "SELECT colour FROM products",
        # Three joins away, and not asked for by its table's name.
        "SELECT SUM(price) FROM customers",
        "SELECT price AS p FROM products ORDER BY p",
        "SELECT name FROM customers c WHERE EXISTS (SELECT 1 FROM orders WHERE customer_id = c.id)",
        "SELECT name FROM customers WHERE EXISTS (SELECT 1 FROM orders WHERE city = 'Shanghai')",
        "SELECT id FROM orders JOIN customers USING (id)",
        "SELECT c.name FROM customers c LEFT JOIN orders o ON o.buyer = c.id",
        "WITH orders AS (SELECT 1 AS city) SELECT city FROM orders",
        "SELECT n FROM (SELECT stock AS n FROM products)",
        "SELECT * FROM nowhere",
        "DELETE FROM orders WHERE city = 'x'",
        "SELECT FROM WHERE (",
    ],
)
def test_what_is_right_or_open_to_doubt_is_left(schema, sql):
    assert mended(sql, schema) == ""


async def test_tables_that_join_in_two_ways_are_not_joined(make_guided, make_database, scripted):
    database = make_database(
        """CREATE TABLE airports (id INTEGER PRIMARY KEY, city TEXT);
        CREATE TABLE flights (
            origin INTEGER REFERENCES airports (id), goal INTEGER REFERENCES airports (id))"""
    )
    scripted.say("SELECT airports.city FROM flights", "SELECT city FROM airports")
    result = await make_guided(database).ainvoke({"question": "Cities flown to", "mode": "rows"})
    assert result["sql"] == "SELECT city FROM airports"
