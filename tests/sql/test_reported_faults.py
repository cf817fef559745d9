"""Kinds of fault that users of similar products have reported."""

from contextlib import closing

import pytest
from sqlalchemy import NullPool, create_engine, make_url

from chains.database import Database
from chains.errors import QueryRefusedError
from chains.sql import Knowledge, create_sql_tools
from tests.support.scripted_model import run_sql

ASK = {"question": "What is there?", "mode": "rows"}


@pytest.fixture(params=["mariadb_url", "postgres_url"])
def server(request):
    """The same small schema, with comments, on a real server."""
    url = request.getfixturevalue(request.param)
    is_mysql = request.param == "mariadb_url"
    comment = "'状态：1 未完成，2 已完成'"
    statements = [
        f"""CREATE TABLE jobs (
            id INT PRIMARY KEY, status INT {f"COMMENT {comment}" if is_mysql else ""},
            city VARCHAR(40), `order` INT)""".replace("`", "`" if is_mysql else '"'),
        *([] if is_mysql else [f"COMMENT ON COLUMN jobs.status IS {comment}"]),
        "INSERT INTO jobs VALUES " + ", ".join(f"({n}, 2, 'Town {n}', 7)" for n in range(60)),
        "INSERT INTO jobs VALUES (60, 1, '北京市', 7), (61, 1, '100% O''Fallon', 7)",
    ]
    driver = "mysql+pymysql" if is_mysql else "postgresql+psycopg"
    with create_engine(make_url(url).set(drivername=driver), poolclass=NullPool).begin() as admin:
        for statement in statements:
            admin.exec_driver_sql(statement, execution_options={"no_parameters": True})
    with closing(Database(url)) as database:
        yield database


async def test_sql_after_prose_runs_whole(agent, scripted):
    sql = "WITH a AS (SELECT 1), b AS (SELECT 2) SELECT * FROM a, b"
    scripted.say(f"I will select from two tables, with a join.\n{sql}")
    result = await agent.ainvoke(ASK)
    assert (result["sql"], result["rows"]) == (sql, [[1, 2]])


@pytest.mark.parametrize("reply", ["```sql\nSELECT 1;\n```", run_sql("```sql\nSELECT 1;\n```")])
async def test_fences_never_reach_the_database(agent, scripted, reply):
    scripted.say(reply)
    result = await agent.ainvoke(ASK)
    assert (result["sql"], result["rows"], len(scripted.requests)) == ("SELECT 1;", [[1]], 1)


async def test_a_cte_is_not_a_forbidden_table(make_agent, make_database, scripted, prompt):
    scripted.say(run_sql("WITH t AS (SELECT * FROM orders) SELECT * FROM t"))
    result = await make_agent(make_database(tables=["orders"])).ainvoke(ASK)
    assert len(result["rows"]) == 2
    assert "customers" not in prompt()


async def test_retrieval_is_not_permission(make_agent, make_database, scripted, prompt):
    database = make_database(extra="CREATE TABLE zebras (n INT); INSERT INTO zebras VALUES (1)")
    scripted.say(run_sql("SELECT product_name FROM products JOIN zebras ON n = id"))
    agent = make_agent(database, schema_budget=150)
    result = await agent.ainvoke(ASK | {"question": "List product prices"})
    assert "TABLE zebras" not in prompt()
    assert result["rows"] == [["Kettle"]]


async def test_durations_are_iso(make_agent, server, scripted):
    sql, expected = {
        "mysql": ("SELECT CAST('-01:30:00' AS TIME)", "-PT1H30M"),
        "postgresql": ("SELECT TIMESTAMP '2025-01-01 01:30' - TIMESTAMP '2025-01-01'", "PT1H30M"),
    }[server.dialect.name]
    scripted.say(run_sql(sql), "An hour and a half.")
    result = await make_agent(server).ainvoke({"question": "How long?"})
    assert (result["rows"], result["columns"][0]["type"]) == ([[expected]], "duration")


async def test_samples_show_units(agent, scripted, prompt):
    scripted.say("Pardon?")
    await agent.ainvoke(ASK)
    assert "INTEGER from 1735689600000 to 1738368000000 (Unix time in milliseconds)" in prompt()


async def test_a_comment_explains_coded_values(make_agent, server, scripted, prompt, feedback):
    scripted.say(
        run_sql("SELECT id FROM jobs WHERE status = 1 AND city = '北京'"),
        run_sql("SELECT id FROM jobs WHERE status = 1 AND city = '北京市'"),
    )
    result = await make_agent(server).ainvoke(ASK | {"question": "北京的未完成订单"})
    assert "1 未完成，2 已完成" in prompt()
    assert "jobs.city = '北京市'" in prompt()
    assert "Nearest values: '北京市'" in feedback()
    assert result["rows"] == [[60]]


async def test_a_glossary_explains_coded_values(make_agent, shop, scripted, prompt):
    others = [{"term": f"术语{n}号", "meaning": "别的东西" * 10} for n in range(200)]
    entry = {"term": "未完成订单", "meaning": "orders.status = 1"}
    scripted.say("Pardon?")
    agent = make_agent(shop, knowledge=Knowledge(glossary=[*others, entry]))
    await agent.ainvoke({"question": "有多少未完成订单？"})
    assert "未完成订单: orders.status = 1" in prompt()
    assert "术语" not in prompt()


@pytest.mark.parametrize("reply", ["DROP TABLE jobs", run_sql("DROP TABLE jobs")])
async def test_the_chat_cannot_drop_a_table(make_agent, server, scripted, reply):
    scripted.say(reply)
    with pytest.raises(QueryRefusedError, match="DROP TABLE jobs"):
        await make_agent(server).ainvoke(ASK)
    assert (await server.query("SELECT COUNT(*) FROM jobs")).rows == [[62]]


async def test_searched_text_stays_text(server):
    tool = {tool.name: tool for tool in create_sql_tools(server)}["find_values"]
    for query, found in (("% o'f", ["100% O'Fallon"]), ("\\' OR 1=1 -- ", []), ("_", [])):
        values = await tool.ainvoke({"query": query, "table": "jobs", "column": "city"})
        assert [each["value"] for each in values] == found


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("Which products are out of stock?", "Nothing matched: the query returned no rows."),
        ("哪些产品缺货？", "没有找到符合条件的记录。"),
    ],
)
async def test_no_answer_is_invented_from_no_rows(agent, scripted, question, answer):
    scripted.say(run_sql("SELECT * FROM products WHERE stock = 0"), "The teapot is out of stock.")
    assert (await agent.ainvoke({"question": question}))["answer"] == answer


async def test_in_other_languages_the_model_says_that_nothing_matched(agent, scripted, prompt):
    scripted.say(run_sql("SELECT * FROM products WHERE stock = 0"), "Keine.")
    await agent.ainvoke({"question": "Welche Produkte sind ausverkauft?"})
    assert "Say that nothing matched" in prompt(1)


async def test_no_row_is_lost_in_prose(agent, scripted):
    scripted.say(run_sql("SELECT name FROM customers"), "Ann and others.")
    assert len((await agent.ainvoke({"question": "List all 50 customers"}))["rows"]) == 50


@pytest.mark.parametrize(
    ("question", "language"),
    [
        ("列出供应商名称", "Chinese"),
        ("The Lord of the Rings 的销量是多少", "Chinese"),
        ("How many customers live in 北京?", "English"),
        ("仕入先の名前を教えて", "the language of the question"),
    ],
)
async def test_the_answer_is_asked_for_in_the_questions_language(
    agent, scripted, prompt, question, language
):
    scripted.say(run_sql("SELECT name FROM customers"), "…")
    await agent.ainvoke({"question": question})
    assert f"query result, in {language}" in prompt(1)
