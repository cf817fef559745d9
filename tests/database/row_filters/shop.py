"""A shop in three regions, and the rights of somebody who may see one."""

import random

from chains.caller import Caller, RoleScope, acting_as

FILTERS = {
    "orders": "region = :region",
    "order_items": "order_id IN (SELECT id FROM orders)",
    "customers": "customers.tier IN (:tiers) OR tier IS NULL -- not :this",
}
ATTRIBUTES = {"region": "华东", "tiers": (1, 3)}
CUT_DOWN = [
    "DELETE FROM orders WHERE region <> '华东' OR region IS NULL",
    "DELETE FROM order_items WHERE order_id NOT IN (SELECT id FROM orders)",
    "DELETE FROM customers WHERE tier = 2",
]


def statements():
    draw = random.Random(0)
    regions = ["'华东'", "'华东'", "'华北'", "'west'", "NULL"]

    def order(n):
        region = draw.choice(regions)
        code = n if region == "'华东'" else f"secret-{n}"
        return f"({n}, {region}, {draw.randint(1, 12)}, {draw.randint(1, 9)}, '{code}')"

    customers = (f"({n}, 'c{n}', {draw.choice([1, 2, 3, 'NULL'])}, {n % 4})" for n in range(1, 13))
    items = (f"({n}, {draw.randint(1, 30)}, {draw.randint(1, 5)})" for n in range(1, 51))
    return [
        "CREATE TABLE customers (id INT PRIMARY KEY, name VARCHAR(9), tier INT, amount INT)",
        "CREATE TABLE orders (id INT PRIMARY KEY, region VARCHAR(9), customer_id INT, amount INT,"
        " code VARCHAR(20))",
        "CREATE TABLE order_items (id INT PRIMARY KEY, order_id INT, amount INT)",
        "CREATE TABLE goods (id INT PRIMARY KEY, amount INT)",
        f"INSERT INTO customers VALUES {', '.join(customers)}",
        f"INSERT INTO orders VALUES {', '.join(map(order, range(1, 31)))}",
        f"INSERT INTO order_items VALUES {', '.join(items)}",
        "INSERT INTO goods VALUES (1, 2), (2, 3), (7, NULL), (40, 1)",
    ]


def member(filters=FILTERS, attributes=ATTRIBUTES, **scope):
    narrowed = RoleScope(row_filters=tuple(filters.items()), **scope)
    return acting_as(Caller(name="east", scopes={"default": narrowed}, attributes=attributes))
