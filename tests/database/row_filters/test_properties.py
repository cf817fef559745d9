"""Any query gives what it gives on a real copy that holds only the permitted rows."""

import random

import pytest

from chains.database.execution.query import Execution
from chains.errors import QueryError
from tests.database.helpers import default_schema, own_catalog
from tests.database.row_filters.shop import CUT_DOWN, member, statements

pytestmark = pytest.mark.slow

TABLES = ["orders", "orders", "order_items", "customers", "goods"]
QUERIES = 250


class Writer:
    """Every table, and so every query made here, has the columns id and amount."""

    def __init__(self, seed, engine):
        self.draw = random.Random(seed)
        self.engine = engine
        self.aliases = 0

    def pick(self, *choices):
        return self.draw.choice(choices)

    def table(self):
        name, mark = self.pick(*TABLES), "`" if self.engine == "mysql" else '"'
        forms = [name, name, f"{mark}{name}{mark}", f"@.{name}", f"@ . /* x */ {mark}{name}{mark}"]
        forms += {
            "mysql": [],
            "postgresql": [name.upper(), f"ONLY {name}", f"%.@.{name}"],
            "sqlite": [name.title(), f"[{name}]"],
            "duckdb": [f'"{name.upper()}"', f"(FROM {name})", f"%.@.{name}"],
        }[self.engine]
        return self.pick(*forms)

    def source(self, depth):
        self.aliases += 1
        alias = f"t{self.aliases}"
        what = f"({self.query(depth - 1)})" if depth and self.draw.random() < 0.3 else self.table()
        return f"{what} {self.pick('AS ', '')}{alias}", alias

    def condition(self, alias, depth):
        inner, other = self.source(depth and depth - 1)
        return self.pick(
            f"{alias}.amount > {self.draw.randint(0, 6)}",
            f"{alias}.id < 9 OR 1 = 1",
            f"{alias}.id {self.pick('', 'NOT')} IN (SELECT {other}.id FROM {inner})",
            self.pick("", "NOT ")
            + f"EXISTS (SELECT 1 FROM {inner} WHERE {other}.id = {alias}.amount)",
            f"{alias}.amount < (SELECT COUNT(*) FROM {inner}) - 9",
        )

    def select(self, depth):
        sources, first = self.source(depth)
        last = first
        if self.draw.random() < 0.6:
            joined, last = self.source(depth)
            outer = ["LEFT JOIN", "RIGHT JOIN"] + ["FULL JOIN"] * (self.engine != "mysql")
            sources = self.pick(
                f"{sources} {self.pick('JOIN', *outer)} {joined} ON {first}.id = {last}.amount",
                f"({sources} LEFT JOIN {joined} ON {first}.amount = {last}.id)",
                f"{sources} JOIN {joined} USING (id)",
                f"{sources} NATURAL JOIN {joined}",
                f"{sources} {self.pick(',', 'CROSS JOIN')} {joined}",
            )
        body = f"FROM {sources}" + self.pick("", f" WHERE {self.condition(last, depth)}")
        return self.pick(
            f"SELECT {first}.id AS id, {last}.amount AS amount {body}",
            f"SELECT DISTINCT {last}.id AS id, {first}.amount AS amount {body}",
            f"SELECT {first}.amount AS id, COUNT(*) AS amount {body} GROUP BY {first}.amount",
            f"SELECT {first}.id AS id, RANK() OVER (ORDER BY {last}.amount) AS amount {body}",
            f"SELECT MAX({last}.id) AS id, (SELECT COUNT(*) FROM {self.table()}) AS amount {body}",
        )

    def query(self, depth):
        roll = self.draw.random()
        if depth and roll < 0.3:
            names = self.draw.sample(sorted(set(TABLES)), self.pick(1, 1, 2))
            ctes = (f"{self.pick(n, n, n.title())} AS ({self.query(depth - 1)})" for n in names)
            recursive = self.pick("", "", "", "RECURSIVE ")
            return f"WITH {recursive}{', '.join(ctes)} {self.select(depth - 1)}"
        if depth and roll < 0.45:
            operator = self.pick("UNION", "UNION ALL", "INTERSECT", "EXCEPT")
            return f"{self.select(depth - 1)} {operator} {self.select(depth - 1)}"
        return self.select(depth)


WRITTEN = [
    "SELECT * FROM orders",
    "SELECT orders.*, customers.name FROM orders JOIN customers ON customers.id = customer_id",
    "SELECT @.orders.id FROM @.orders WHERE @.orders.amount > 2",
    "SELECT (SELECT COUNT(*) FROM orders), (SELECT MAX(id) FROM order_items i)",
    "SELECT(SELECT COUNT(*)FROM(SELECT id FROM orders)t)AS n",
    "SELECT c.name, COUNT(*) FROM customers c JOIN orders o ON o.customer_id = c.id GROUP BY c.id",
    "SELECT c.id AS k, c.name FROM customers c GROUP BY 1",
    "SELECT * FROM customers GROUP BY id",
    "SELECT id, code FROM orders GROUP BY (id, region)",
    "SELECT id, code, region, SUM(amount) FROM orders GROUP BY id, ROLLUP (region)",
    "SELECT o.code, o.region AS r FROM orders o GROUP BY (o.id), CUBE (2, amount)",
    "SELECT region, SUM(amount) FROM orders GROUP BY region WITH ROLLUP",
    "SELECT c.id, n FROM customers c, LATERAL (SELECT COUNT(*) n FROM orders WHERE id < c.id) x",
    "SELECT a, b FROM (VALUES (1), (2), (5)) v(a) LEFT JOIN orders o(id, b) ON o.id = v.a",
    "WITH orders AS (SELECT id FROM goods) SELECT * FROM order_items",
    "WITH orders AS (SELECT id FROM goods) SELECT orders.id FROM orders",
    "WITH RECURSIVE orders(id) AS (SELECT 1 UNION ALL SELECT id + 1 FROM orders WHERE id < 40) "
    "SELECT COUNT(*) FROM order_items JOIN orders ON orders.id = order_id",
    "WITH RECURSIVE orders AS (SELECT id FROM orders UNION SELECT 99) SELECT * FROM orders",
    "WITH a AS (SELECT * FROM orders), orders AS (SELECT 1 AS id) SELECT * FROM a",
    "WITH Orders AS (SELECT * FROM orders WHERE amount > 5) SELECT count(*) FROM orders",
    "SELECT id FROM orders WHERE code = 'orders' OR region <> 'FROM orders'",
    "SELECT * FROM orders ORDER BY id DESC LIMIT 3 OFFSET 1",
    "SELECT SUM(amount) FROM orders WHERE CAST(code AS DECIMAL) > 0",
]


@pytest.fixture
def pair(create, engine, opened):
    """Asks the whole database as a member of the role, and the copy with no role."""
    urls = create(engine, *statements()), create(engine, *statements(), *CUT_DOWN)
    whole, copy = (opened(url, max_rows=50_000) for url in urls)

    async def outcome(database, url, sql):
        sql = sql.replace("%", own_catalog(engine, url)).replace("@", default_schema(engine, url))
        try:
            result = await database.query(sql)
        except QueryError as error:
            return error
        return result.columns, sorted(result.rows, key=repr)

    async def ask(sql):
        with member():
            filtered = await outcome(whole, urls[0], sql)
        return filtered, await outcome(copy, urls[1], sql)

    return ask


@pytest.mark.parametrize("form", ["open", "fenced"])
async def test_a_query_gives_what_it_gives_on_the_copy(pair, engine, form, monkeypatch):
    monkeypatch.setattr(Execution, "_is_fenced", form == "fenced")
    writer = Writer(form, engine)
    drawn = [writer.query(2) for _ in range(QUERIES if form == "open" else QUERIES // 4)]
    answered, differing = 0, []
    for sql in (*WRITTEN, *drawn):
        filtered, expected = await pair(sql)
        if isinstance(expected, QueryError):
            assert "secret" not in repr(filtered)
        elif filtered != expected:
            differing.append((sql, filtered if isinstance(filtered, QueryError) else "rows"))
        else:
            answered += bool(expected[1])
    assert differing == []
    assert answered > len(drawn) * 0.5
