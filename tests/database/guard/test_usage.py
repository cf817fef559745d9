"""The columns that a query is said to use, against those that change what DuckDB returns."""

import asyncio

import duckdb
import pytest

from chains.database import Database
from chains.database.engines import dialect_named
from chains.database.guard.admission import admit
from chains.database.guard.parsing import parse
from chains.database.guard.usage import usage_of

DIALECT = dialect_named("duckdb")
# Only sales.day differs between the two.
DAYS = ("(1, 2, 2)", "(3, 1, 4)")


def fill(db, days):
    db.execute(f"""
        CREATE TABLE sales AS SELECT i AS id, [{days[1:-1]}][i] AS "Day", 10 * i AS amount,
            {{'x': i}} AS sales FROM range(1, 4) AS r(i);
        CREATE TABLE visits AS SELECT i AS id, i AS day, 7 AS n, {{'x': i}} AS s
            FROM range(1, 4) AS r(i);
        CREATE TABLE people AS SELECT i AS id FROM range(1, 4) AS r(i)""")
    return db


@pytest.fixture(scope="module")
def use_of(tmp_path_factory):
    file = tmp_path_factory.mktemp("usage") / "shop.duckdb"
    fill(duckdb.connect(file), DAYS[0]).close()
    database = Database(file)
    asyncio.run(database.catalog())
    scope = database.view().latest_scope
    database.close()

    def use(sql):
        query = admit(parse(sql, DIALECT), DIALECT, scope, frozenset())
        return {key[-1]: each for key, each in usage_of(query.parsed, query.sources).items()}

    return use


@pytest.fixture(scope="module")
def depends_on_day():
    both = [fill(duckdb.connect(config={"threads": 1}), days) for days in DAYS]
    return lambda sql: len({repr(db.execute(sql).fetchall()) for db in both}) > 1


USES = """
SELECT day FROM sales
SELECT "DAY" FROM SALES
SELECT main.sales.day FROM main.sales
SELECT id FROM sales WHERE day = 1
SELECT count(*) FROM sales GROUP BY day
SELECT id FROM sales GROUP BY id HAVING max(day) > 2
SELECT id FROM sales ORDER BY day, id
SELECT id FROM sales QUALIFY rank() OVER (ORDER BY day) = 1
SELECT rank() OVER w FROM sales WINDOW w AS (ORDER BY day)
SELECT sum(amount) FILTER (day = 1) FROM sales
SELECT DISTINCT ON (day) id FROM sales ORDER BY id
SELECT amount FROM sales s JOIN people p ON p.id = s.day
SELECT amount FROM sales JOIN visits USING (day)
SELECT amount FROM sales NATURAL JOIN visits
SELECT amount FROM (sales JOIN people ON people.id = day)
SELECT j.day FROM (sales JOIN people USING (id)) j
SELECT * FROM sales
FROM sales
FROM sales SELECT day
SELECT s.* FROM sales s, people
SELECT * EXCLUDE (amount) FROM sales
SELECT * EXCLUDE (v.day) FROM visits v, sales
SELECT * REPLACE (day + 1 AS day) FROM sales
SELECT d FROM (SELECT * RENAME (day AS d) FROM sales)
SELECT * LIKE 'D%' FROM sales
SELECT s FROM sales s
SELECT to_json(s) FROM sales s
SELECT s['day'] FROM sales s
SELECT (s).day FROM sales s
SELECT unnest(s) FROM sales s
SELECT x FROM (SELECT * FROM sales) x
SELECT COLUMNS('D.*') FROM sales
SELECT max(COLUMNS(*)) FROM sales
SELECT greatest(*COLUMNS('id|Day')) FROM sales
SELECT #2 FROM sales
WITH x AS (FROM sales) SELECT #2 FROM x
SELECT b FROM sales AS t(a, b)
SELECT b FROM (FROM sales) t(a, b)
WITH x(a, b) AS (FROM sales) SELECT b FROM x
SELECT a FROM (SELECT * EXCLUDE (id) FROM sales) t(a)
SELECT b FROM (FROM people JOIN sales USING (id)) t(a, b)
SELECT d FROM (SELECT unnest({'p': 1, 'q': 2}), * FROM sales) t(a, b, c, d)
SELECT day_1 FROM (FROM visits, sales)
SELECT count(*) FROM (FROM (SELECT * EXCLUDE (id, amount, sales) FROM sales) GROUP BY ALL)
SELECT count(*) FROM (SELECT DISTINCT * EXCLUDE (id, amount, sales) FROM sales)
SELECT id FROM (FROM sales ORDER BY 2 LIMIT 1)
SELECT amount FROM (SELECT * EXCLUDE (id) FROM sales ORDER BY ALL LIMIT 1)
SELECT id FROM ((FROM sales) ORDER BY 2 LIMIT 1)
(SELECT id FROM sales) ORDER BY day, id
WITH x AS (FROM sales), y AS (FROM x) SELECT day FROM y
WITH x AS (SELECT day AS d FROM sales) SELECT d FROM x
WITH RECURSIVE x AS (FROM sales UNION ALL FROM x WHERE false) SELECT day FROM x
SELECT b FROM (SELECT 1 a, 2 b, 3 c, NULL d UNION ALL FROM sales)
SELECT day FROM (SELECT 1 a UNION ALL BY NAME FROM sales)
SELECT count(*) FROM (SELECT 1, 1, 10, {'x': 1} UNION FROM sales)
SELECT count(*) FROM (FROM sales EXCEPT ALL SELECT 1, 1, 10, {'x': 1})
SELECT id FROM people WHERE id IN (SELECT * EXCLUDE (id, amount, sales) FROM sales) ORDER BY 1
SELECT (SELECT count(*) FROM people WHERE people.id = day) FROM sales
SELECT (SELECT day FROM (SELECT day)) FROM sales
SELECT (SELECT max(day) + max(id) FROM (SELECT * EXCLUDE (day) FROM visits)) FROM sales
SELECT (SELECT day FROM people SEMI JOIN visits USING (id) LIMIT 1) FROM sales
SELECT (SELECT t.day FROM people t LIMIT 1) FROM sales t
SELECT d FROM sales, (SELECT day AS d) ORDER BY id
SELECT d FROM sales, unnest([day]) AS u(d) ORDER BY id
SELECT list_transform([1], lambda x: x + day) FROM sales
SELECT [x + day FOR x IN [1]] FROM sales
SELECT amount AS day FROM sales ORDER BY -day, id
SELECT count(*) FROM (SELECT * EXCLUDE (id, sales) FROM sales) PIVOT (count(*) FOR amount IN (10))
FROM (PIVOT sales ON id IN (1) USING sum(amount)) ORDER BY ALL
SELECT v FROM sales UNPIVOT (v FOR k IN (COLUMNS('D.*')))
"""
DOES_NOT_USE = """
SELECT count(*) FROM sales
SELECT 'day' AS day, sum(amount) FROM sales -- day
SELECT sum(amount) AS day FROM sales GROUP BY id ORDER BY day
SELECT extract(day FROM DATE '2026-01-02' + INTERVAL 1 day) FROM sales
SELECT sales, sales.x, sales.amount FROM sales
SELECT * EXCLUDE (DAY) FROM sales
SELECT s.* EXCLUDE (day), v.* FROM sales s, visits v
SELECT * EXCLUDE (s.day) FROM sales s, visits v
SELECT * REPLACE (0 AS day) FROM sales
SELECT v.day, amount FROM sales JOIN visits v USING (id)
SELECT amount FROM sales NATURAL JOIN people
SELECT amount FROM sales WHERE id IN (SELECT id FROM visits WHERE day = 1)
SELECT id FROM people WHERE EXISTS (SELECT * FROM sales WHERE sales.id = people.id)
SELECT day FROM visits UNION ALL SELECT amount FROM sales
SELECT a, c FROM sales AS t(a, b, c)
SELECT day FROM sales AS t(day, b)
WITH x AS (SELECT * FROM sales WHERE amount > 0 ORDER BY id) SELECT sum(amount) FROM x
WITH x AS (FROM sales), y AS (SELECT *, amount * 2 AS b FROM x) SELECT b FROM y
WITH x AS (FROM sales UNION ALL FROM sales) SELECT sum(amount) FROM x
WITH x AS (FROM sales UNION ALL BY NAME FROM visits) SELECT sum(amount) FROM x
WITH v AS (SELECT day FROM visits) SELECT v.day, amount FROM v, sales
WITH sales AS (FROM visits) SELECT day FROM sales, (SELECT id AS i FROM main.sales)
SELECT sum(amount) FROM (SELECT * FROM sales JOIN visits USING (id))
SELECT count(*) FROM (FROM sales)
SELECT (SELECT max(COLUMNS('day')) FROM visits) FROM sales
"""


@pytest.mark.parametrize("sql", USES.strip().splitlines())
def test_a_column_that_changes_the_result_is_used(sql, use_of, depends_on_day):
    assert depends_on_day(sql)
    assert "Day" in use_of(sql)["sales"].columns


@pytest.mark.parametrize("sql", DOES_NOT_USE.strip().splitlines())
def test_a_query_of_other_columns_does_not_use_it(sql, use_of, depends_on_day):
    assert not depends_on_day(sql)
    assert "Day" not in use_of(sql)["sales"].columns


@pytest.mark.parametrize(
    ("sql", "aggregated"),
    [
        ("SELECT count(*) FROM sales", "sales"),
        ("SELECT fsum(amount) FROM sales", "sales"),
        ("SELECT string_agg(id) FROM sales", "sales"),
        ("SELECT sum(1) FROM sales", "sales"),
        ("SELECT sum(coalesce(amount, 1)) FROM sales", "sales"),
        ("SELECT sum(amount), count(*) FROM sales", "sales"),
        ("SELECT sum(amount) OVER () FROM sales", "sales"),
        ("SELECT sum(amount) FROM sales JOIN people USING (id)", "people sales"),
        ("SELECT sum(amount) FROM sales AS t(amount, b, c)", "sales"),
        ("SELECT sum(amount) FROM (SELECT 1 AS amount FROM sales)", "sales"),
        ("SELECT sum(amount) FROM sales WHERE id IN (SELECT id FROM sales)", "sales"),
        ("SELECT count(*) FROM (SELECT sum(amount) FROM sales GROUP BY id)", "sales"),
        ("SELECT (SELECT sum(p.id) FROM sales) FROM people p", "sales"),
        ("SELECT row_number() OVER () FROM sales", "sales"),
        ("SELECT id FROM sales ORDER BY amount DESC LIMIT 1", "sales"),
        ("SELECT id FROM sales ORDER BY amount FETCH FIRST 1 ROWS ONLY", "sales"),
        ("FROM (FROM sales ORDER BY amount) LIMIT 1", "sales"),
        ("SELECT id FROM sales WHERE amount >= ALL (SELECT amount FROM sales)", "sales"),
        ("WITH x AS (FROM sales), y AS (FROM x) SELECT sum(id) FROM y", "sales"),
        ("SELECT count(*) FROM people WHERE id IN (SELECT id FROM sales)", "people sales"),
        ("FROM sales WHERE id = (SELECT count(*) FROM people)", "people"),
        ("WITH x AS (SELECT count(*) m FROM people) FROM sales, x", "people"),
        ("SELECT DISTINCT round(amount), list_sum([id]) FROM sales ORDER BY 1", ""),
        ("SELECT COLUMNS('id') FROM sales, range(3) WHERE id IN (1, 2) LIMIT 5", ""),
    ],
)
def test_whose_rows_are_aggregated_or_ranked(sql, aggregated, use_of):
    assert sorted(name for name, use in use_of(sql).items() if use.is_aggregated) == (
        aggregated.split()
    )


def test_a_sum_is_of_its_columns_alone(use_of):
    use = use_of("SELECT id, sum(2 * s.amount), max(day) FROM sales s GROUP BY id")["sales"]
    assert (use.summed, use.is_aggregated) == ({"amount", "Day"}, False)


def test_every_aggregate_of_duckdb_is_listed_as_one():
    found = duckdb.execute("SELECT function_name, function_type FROM duckdb_functions()").fetchall()
    aggregates = {name for name, kind in found if kind == "aggregate"}
    assert aggregates & DIALECT.functions <= DIALECT.aggregates


def test_a_query_too_large_to_follow_uses_everything(use_of):
    doubling = ", ".join(f"c{n + 1} AS (FROM c{n} a, c{n} b)" for n in range(40))
    for sql in (
        f"WITH c0 AS (FROM sales), {doubling} SELECT 1 FROM c40",
        f"SELECT {', '.join(['id'] * 600)} FROM {', '.join(f'sales t{n}' for n in range(600))}",
        f"SELECT id FROM ({' UNION ALL '.join(['FROM sales'] * 1500)})",
    ):
        assert "Day" in use_of(sql)["sales"].columns
