import duckdb
import pytest

from chains.database import Database
from chains.knowledge.retrieval.parsed_query import parse
from chains.sql.answering.facts.table import ResultTable
from chains.sql.answering.facts.whole import whole_facts
from chains.sql.answering.plain import PlainAnswer

SALES = """
CREATE TABLE sales (id INT, region TEXT, item TEXT, cur TEXT, qty INT, paid BOOLEAN);
INSERT INTO sales VALUES (1, 'East', 'A', 'USD', 1, true), (2, 'East', 'B', 'EUR', 2, false),
    (3, 'West', 'A', 'USD', 3, true), (4, 'West', 'B', 'JPY', 4, true),
    (5, NULL, 'A', 'USD', 9, true);
CREATE TABLE plans AS SELECT * FROM (VALUES ('East', 100), ('West', 200)) AS t(region, target)
"""
BY_ITEM = "SELECT item, SUM(qty) AS n FROM sales GROUP BY item"
TWO_THINGS = (
    "SELECT 'sales' AS k, COUNT(*) AS n FROM sales UNION ALL SELECT 'plans', COUNT(*) FROM plans"
)


@pytest.fixture(scope="module")
def table_of(tmp_path_factory):
    file = tmp_path_factory.mktemp("facts") / "sales.duckdb"
    with duckdb.connect(file) as connection:
        connection.execute(SALES)
    database = Database(f"duckdb:///{file}")

    async def table_of(sql, max_rows=None):
        view, tree = database.view(), parse(sql, "duckdb")
        result = await view.query(sql, max_rows=max_rows)
        run = {"name": "result_1", "sql": sql, "truncated": result.truncated}
        run |= {"columns": result.columns, "rows": result.rows}
        return ResultTable(run | {"facts": await whole_facts(run, view, tree)}, tree)

    yield table_of
    database.close()


def value_of(table, name):
    fact = table.fact(name, len(table.columns) - 1)
    return fact and float(fact["value"])


@pytest.mark.parametrize(
    ("sql", "largest"),
    [
        ("SELECT region, SUM(qty) FROM sales GROUP BY ROLLUP (region)", 9),
        ("SELECT region, item, SUM(qty) FROM sales GROUP BY ROLLUP (region, item)", 9),
        ("SELECT COALESCE(item, 'Both'), SUM(qty) FROM sales GROUP BY ROLLUP (item)", 13),
        (f"{BY_ITEM} UNION ALL SELECT 'Both', SUM(qty) FROM sales", 13),
        (
            "SELECT i.item, SUM(qty) FROM sales JOIN (SELECT 'x' AS item) i ON true GROUP BY 1, id",
            9,
        ),
    ],
)
async def test_each_row_is_counted_once(table_of, sql, largest):
    table = await table_of(sql)
    assert (value_of(table, "total"), value_of(table, "largest")) == (19, largest)


@pytest.mark.parametrize(
    "sql",
    [
        TWO_THINGS,
        f"WITH both_kinds AS ({TWO_THINGS}) SELECT * FROM both_kinds",
        "SELECT id, target FROM sales JOIN plans USING (region)",
        "SELECT item, (SELECT SUM(qty) FROM sales) FROM sales GROUP BY item",
        "SELECT cur, SUM(qty) FROM sales GROUP BY cur",
        "SELECT item, CASE WHEN COUNT(*) > 0 THEN SUM(qty) / COUNT(*) END FROM sales GROUP BY item",
        "WITH t(k, n) AS (SELECT item, AVG(qty) FROM sales GROUP BY item) SELECT k, n FROM t",
        "SELECT * FROM (SELECT item, COUNT(DISTINCT region) FROM sales GROUP BY item)",
        "SELECT item, SUM(qty) FROM sales WHERE item = 'A' GROUP BY ROLLUP (item)",
        "SELECT id, CASE id WHEN 1 THEN 'inf'::DOUBLE ELSE qty END FROM sales",
    ],
)
async def test_what_does_not_add_up_has_no_total(table_of, sql):
    table = await table_of(sql)
    assert (value_of(table, "total"), value_of(table, "average")) == (None, None)


async def test_a_row_that_is_the_sum_of_the_rest_by_chance_is_no_total(table_of):
    each = (f"SELECT 'k{id}', SUM(qty) FROM sales WHERE id = {id}" for id in (1, 2, 3))
    assert value_of(await table_of(" UNION ALL ".join(each)), "largest") == 3


@pytest.mark.parametrize(
    ("sql", "has_shares"),
    [
        (BY_ITEM, True),
        (f"{BY_ITEM} HAVING SUM(qty) > 5", False),
        (f"SELECT * FROM ({BY_ITEM} ORDER BY n DESC LIMIT 2) ORDER BY item", False),
    ],
)
async def test_a_part_of_the_groups_has_no_shares(table_of, sql, has_shares):
    assert bool((await table_of(sql)).fact("share", 1)) is has_shares


async def test_a_cut_result_that_reads_differently_again_has_only_its_count(table_of):
    table = await table_of("SELECT id, random() AS drawn FROM sales", max_rows=2)
    assert table.facts == [{"name": "row_count", "value": 5}]


@pytest.mark.parametrize(
    ("sql", "said"),
    [
        ("SELECT id, qty FROM sales", "The highest qty is 9 (id 5), and the lowest is 1 (id 1)."),
        ("SELECT paid, '' AS memo FROM sales WHERE id = 1", "paid: yes; memo: empty."),
        ("SELECT SUM(qty) / 1000 FROM sales", "result: 0.019."),
        ("SELECT 13812345678 AS contact", "contact: 13812345678."),
    ],
)
async def test_the_plain_answer_says_what_each_number_is(table_of, sql, said):
    assert said in PlainAnswer(await table_of(sql), "en").whole().text
