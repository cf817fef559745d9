"""A query with its filters gives what it would give if the other rows were not there."""

import random
from collections import Counter
from contextlib import ExitStack, closing

import pytest

from chains.database import Database
from chains.knowledge.retrieval.index_cache import IndexCache
from chains.sql import Knowledge, SqlAgentOptions
from chains.sql.querying.standing_filters.rewriting import with_filters
from tests.support.database_servers import run_sql

QUERIES = 20
TABLES = ["people", "orders", "notes", "tags", "log_2024", "log_2025"]
FILTERS = {
    "people": "gone IS NULL",
    "orders": "(orders.kind = 1 OR kind = 2) AND n BETWEEN 1 AND 3 -- the usual ones",
    "notes": "NOT EXISTS (SELECT 1 FROM people a WHERE a.id = notes.ref AND a.gone = 1)",
    "log_*": "kind <> 0",
}


def rows_of_tables():
    draw = random.Random(1).choice
    return {
        name: [
            (n, draw([1, 2, 3, 4, 9]), draw([0, 1, 1, 2, None]), draw(range(5)), draw([None, 1]))
            for n in range(1, 8)
        ]
        for name in TABLES
    }


def kept(tables):
    gone = {row[0] for row in tables["people"] if row[4]}
    keeps = {
        "people": lambda row: row[4] is None,
        "orders": lambda row: row[2] in (1, 2) and 1 <= row[3] <= 3,
        "notes": lambda row: row[1] not in gone,
        "tags": lambda row: True,
        "log": lambda row: row[2] in (1, 2),
    }
    return {name: list(filter(keeps[name.split("_")[0]], rows)) for name, rows in tables.items()}


def script(tables):
    for name, rows in tables.items():
        yield f"CREATE TABLE {name} (id INT PRIMARY KEY, ref INT, kind INT, n INT, gone INT)"
        yield f"INSERT INTO {name} VALUES {str(rows)[1:-1].replace('None', 'NULL')}"


class Queries:
    """Each selects two numbers, `id` and `n`."""

    def __init__(self, seed, engine):
        self.random, self.engine = random.Random(seed), engine
        self.pick = self.random.choice

    def source(self, alias, depth):
        if depth and self.random.random() < 0.2:
            inner = self.select(depth - 1)
            return f"(SELECT id, n, id AS ref, n AS kind, n AS gone FROM ({inner}) q) {alias}"
        name = self.pick(["", "", "{schema}."]) + self.pick(TABLES)
        return name + self.pick([" ", " AS "]) + alias

    def condition(self, aliases, depth):
        a, b = self.pick(aliases), self.pick(aliases)
        tests = [f"{a}.n > 0", f"{a}.gone IS NULL", f"{a}.kind <> 0", f"{a}.n < 2 OR {b}.kind = 1"]
        tests.append(f"CASE WHEN {a}.n = 1 OR {b}.n = 2 THEN 0 ELSE 1 END = 1 AND ({a}.kind <> 0)")
        if depth:
            tests.append(f"{a}.id IN (SELECT id FROM ({self.select(depth - 1)}) q)")
            tests.append(f"NOT EXISTS (SELECT 1 FROM {self.pick(TABLES)} WHERE ref = {a}.id)")
        return self.pick(tests)

    def select(self, depth):
        aliases = self.random.sample("abc", self.random.randint(1, 3))
        gap = self.pick([" ", "\n  ", " -- and so on\n"])
        text = self.source(aliases[0], depth)
        sides = ["JOIN", "LEFT JOIN", "LEFT OUTER JOIN", "RIGHT JOIN"]
        sides += ["FULL JOIN"] * (self.engine != "mariadb")
        for place, alias in enumerate(aliases[1:], 1):
            side, source = self.pick(sides), self.source(alias, depth)
            on = f"ON {alias}.ref = {self.pick(aliases[:place])}.id"
            if side != "FULL JOIN" and self.random.random() < 0.4:
                on += f" {self.pick(['AND', 'OR'])} {self.condition(aliases[: place + 1], 0)}"
            elif len(aliases) == 2 and self.random.random() < 0.3:
                on = "USING (id)"
            text += f"{gap}{side} {source} {on}"
        if self.random.random() < 0.6:
            text += f"{gap}WHERE {self.condition(aliases, depth)}"
        first, last = aliases[0], aliases[-1]
        if self.random.random() < 0.3:
            return f"SELECT {first}.id, COUNT({last}.id) AS n FROM {text}{gap}GROUP BY {first}.id"
        return f"SELECT {first}.id, {last}.n FROM {text}"

    def query(self):
        body = self.select(1)
        if self.random.random() < 0.3:
            body += f" {self.pick(['UNION ALL', 'UNION', 'EXCEPT'])} {self.select(0)}"
        if self.random.random() < 0.3:
            name = self.pick(TABLES)
            body = f"WITH {name} AS (SELECT * FROM {{schema}}.orders) {body}"
        return body + self.pick(["", ";", " ORDER BY 1", " -- done"])


@pytest.fixture(scope="module", params=["sqlite", "duckdb", "mariadb", "postgres"])
def engine(request):
    return request.param


@pytest.fixture(scope="module")
def databases(engine, request, tmp_path_factory):
    """The whole one and one with only the kept rows, each with the name of its schema."""
    with ExitStack() as stack:
        made = []
        for tables in (rows_of_tables(), kept(rows_of_tables())):
            url = f"{engine}:///{tmp_path_factory.mktemp('filters')}/shop.db"
            if engine in ("mariadb", "postgres"):
                url = request.getfixturevalue(f"{engine}_server").create_database()
            run_sql(url, *script(tables))
            own = url.rpartition("/")[2].partition("?")[0]
            schema = {"mariadb": own, "postgres": "public"}.get(engine, "main")
            made.append((stack.enter_context(closing(Database(url))), schema))
        yield made


@pytest.fixture
async def opened(databases):
    knowledge = Knowledge(tables={name: {"filter": text} for name, text in FILTERS.items()})
    options = SqlAgentOptions(share_values=False)
    return await IndexCache(databases[0][0], options, {"default": knowledge}).open("")


@pytest.fixture
def compare(databases, opened):
    async def rewritten(template):
        (whole, schema), (small, its_schema) = databases
        sql = with_filters(template.format(schema=schema), opened)
        expected = await small.query(template.format(schema=its_schema))
        rows = (await whole.query(sql)).rows
        assert Counter(map(tuple, rows)) == Counter(map(tuple, expected.rows)), sql
        assert with_filters(sql, opened) == sql
        return sql

    return rewritten


async def test_random_queries(compare, engine):
    for seed in range(QUERIES):
        await compare(Queries(f"{engine} {seed}", engine).query())


OWN_SYNTAX = {
    "sqlite": [
        "SELECT COUNT(*) FROM tags LEFT JOIN people",
        'SELECT "P".id FROM "PEOPLE" "P" NOT INDEXED, tags WHERE(tags.n=1)LIMIT 99',
        "WITH a AS (SELECT id FROM people), people AS (SELECT 5 AS id) SELECT * FROM a",
    ],
    "duckdb": [
        "FROM people",
        "FROM tags LEFT JOIN people p ON p.id = tags.ref SELECT p.id",
        "SELECT t.id FROM tags t ANTI JOIN people p ON p.id = t.ref",
        "SELECT t.id, p.id FROM tags t ASOF JOIN people p ON t.id >= p.id",
        "SELECT id FROM people QUALIFY row_number() OVER (ORDER BY id DESC) = 1",
    ],
    "mariadb": [
        "SELECT 1--1, id FROM people WHERE n = 1 || n = 2 XOR id = 3 # so",
        "SELECT p.id FROM tags t LEFT JOIN `people` p ON LEFT(p.id, 1) = t.n STRAIGHT_JOIN orders",
    ],
    "postgres": [
        "SELECT p.id, p.n, COUNT(*) FROM ONLY people p FULL JOIN tags t USING (id) GROUP BY p.id",
        "SELECT a, e FROM people p (a, b, c, e, d)",
        "SELECT o.id FROM tags t, LATERAL (SELECT id FROM orders WHERE ref = t.id OFFSET 0) o",
    ],
}


async def test_rarer_forms(compare, engine):
    for sql in (
        "SELECT {schema}.people.id FROM {schema}.people RIGHT JOIN tags ON people.id = tags.ref",
        "SELECT {schema}.people.id FROM {schema}.people JOIN tags ON people.id = tags.ref",
        "SELECT o.id FROM tags t LEFT JOIN (people p JOIN orders o ON o.ref = p.id) ON t.n = p.n",
        "SELECT t.id FROM tags t NATURAL LEFT JOIN people",
        "WITH RECURSIVE up AS (SELECT id FROM people UNION SELECT p.ref FROM people p JOIN up"
        " ON up.id = p.id) SELECT * FROM up",
        *OWN_SYNTAX[engine],
    ):
        await compare(sql)


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        (
            "SELECT id FROM people WHERE n = 1 OR n = 2 ORDER BY id",
            "SELECT id FROM people WHERE (n = 1 OR n = 2) AND gone IS NULL ORDER BY id",
        ),
        (
            "SELECT l.id\nFROM log_2024 l\nLEFT JOIN people p ON p.id = l.ref\nORDER BY 1",
            "SELECT l.id\nFROM log_2024 l\nLEFT JOIN people p ON p.id = l.ref AND p.gone IS NULL"
            "\nWHERE l.kind <> 0\nORDER BY 1",
        ),
        (
            "SELECT id FROM orders WHERE n BETWEEN 1 AND 3",
            "SELECT id FROM orders WHERE n BETWEEN 1 AND 3 AND (kind = 1 OR kind = 2)",
        ),
        (
            "SELECT id FROM orders; -- unfiltered: orders.kind",
            "-- unfiltered: orders.kind\nSELECT id FROM orders WHERE n BETWEEN 1 AND 3",
        ),
        (
            "SELECT '-- unfiltered: people' FROM people -- unfiltered: orders, people stay",
            "-- unfiltered: orders\nSELECT '-- unfiltered: people' FROM people WHERE gone IS NULL",
        ),
        ("select  P.id from people P where (P.GONE is null) ; -- as it is", None),
        ("SELECT t.id FROM tags t LEFT JOIN log_2025 l ON l.ref = t.id WHERE l.kind != 0", None),
        ("/* Unfiltered: PEOPLE, log_* */ SELECT people.id FROM people, log_2024", None),
        ("WITH people AS (SELECT * FROM tags) SELECT id FROM people", None),
        ("SHOW TABLES", None),
    ],
)
async def test_it_reads_as_a_person_would_write_it(opened, sql, expected):
    assert with_filters(sql, opened) == (expected or sql)
