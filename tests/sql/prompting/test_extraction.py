import pytest

from chains.sql.prompting.extraction import find_sql, unfenced

STATEMENTS = [
    "SELECT 1",
    "select name from users",
    "SELECT a,\nb\nFROM t\n\nWHERE x = 'a;b' AND y = 'Done.\n\nReally.'\nORDER BY a DESC",
    "WITH RECURSIVE a(n) AS (\nSELECT 1\n),\n\nb AS (SELECT 2)\n\nSELECT * FROM a, b;",
    "(SELECT a FROM t) UNION (SELECT a FROM u)",
    "SELECT `名称` FROM `产品` -- it's all; really\nWHERE `库存` > 10",
    "SELECT a FROM t\nQUALIFY rank() OVER () = 1",
    "SELECT a FROM t\nWHER b = 1",
    "SELECT 1; DROP TABLE users",
    "DROP TABLE users",
    "delete from users where id = 1",
]
WRAPPINGS = [
    "{}",
    "```sql\n{}\n```",
    "Here it is:\r\n```MySQL\r\n{}\r\n```\r\nIt selects what you asked for.",
    "```\n{}\n```\nThe output:\n```\n| a |\n```",
    "```sql\nSELECT wrong\n```\nSorry, I mean:\n~~~sql\n{}\n~~~",
    "```sql\n{}",
    "```sql {}```",
    "I will select the rows with a query.\n\n{}\n\nThis lists them all.",
    "查询如下：{}\n这条语句会列出结果。",
    "{}\nIn short, it lists them.",
]


@pytest.mark.parametrize("wrapping", WRAPPINGS)
@pytest.mark.parametrize("sql", STATEMENTS)
def test_the_whole_statement_is_found(sql, wrapping):
    assert find_sql(wrapping.format(sql)) == sql


@pytest.mark.parametrize(
    ("text", "sql"),
    [
        ("Run `SELECT a FROM t` to see them.", "SELECT a FROM t"),
        ("The query is SELECT a FROM t; it lists them.", "SELECT a FROM t;"),
        ("可以用SELECT a FROM t。", "SELECT a FROM t"),
        ("SELECT * FROM t WHERE a = 1.", "SELECT * FROM t WHERE a = 1."),
        ("```sql\nSELECT '```' AS fence\n```", "SELECT '```' AS fence"),
        ("```SELECT\n1```", "SELECT\n1"),
        (
            '<tool_call>{"name":"sql_execute","arguments":{"sql": "SELECT \\"a\\""}}</tool_call>',
            'SELECT "a"',
        ),
    ],
)
def test_other_places(text, sql):
    assert find_sql(text) == sql


@pytest.mark.parametrize(
    "text",
    [
        "",
        "Select one from these: price or stock",
        "Select the year you mean (2024 or 2025).",
        "With which customer should I start?",
        "I can only run SELECT statements.",
        "I can run `SELECT` queries only, so DELETE FROM orders is not possible.",
        "Update: the data cannot answer that.",
        "Delete from which table?",
        "Show tables or columns? Tell me which.",
        "Sorry, I am limited to:\nSELECT queries.",
        "我只能执行 SELECT 查询，不能删除数据。",
        "```python\nprint('select')\n```",
    ],
)
def test_prose_is_not_sql(text):
    assert find_sql(text) == ""


@pytest.mark.parametrize("text", ["`" * 20_000, "(" * 20_000, "select " * 4_000, "\n" * 20_000])
def test_a_model_stuck_in_a_loop_yields_nothing_to_run(text):
    assert "FROM" not in find_sql(text + "?")


@pytest.mark.parametrize(
    "text",
    ["SELECT 1", "\ufeff SELECT 1\n", "```SELECT 1```", "```sql SELECT 1```", "~~~\nSELECT 1\n~~~"],
)
def test_an_argument_loses_only_its_fence(text):
    assert unfenced(text) == "SELECT 1"
