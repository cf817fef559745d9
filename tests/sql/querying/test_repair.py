import json

import pytest

from chains.errors import QueryFailedError, ToolError
from chains.sql import SqlAgentOptions, create_sql_tools
from tests.support.scripted_model import Fail, Say, run_sql

ASK = {"question": "What is there?", "mode": "rows"}
MISSPELT = "SELECT c.name FROM customers c WHERE c.city = 'Shanghi'"


@pytest.mark.parametrize(
    ("sql", "hint"),
    [
        ("SELECT * FROM product", "Nearest tables: products"),
        ("SELECT * FROM clients", "customers"),
        ("SELECT name FROM products", "Nearest columns: products.product_name"),
        ("SELECT city FROM orders", "customers.city"),
        ("SELECT o.city FROM orders o JOIN customers c ON c.id = o.customer_id", "customers.city"),
        ("WITH t AS (SELECT stok AS s FROM products) SELECT s FROM t", "columns: products.stock"),
        ('SELECT "prodcut_name" FROM products', "Nearest columns: products.product_name"),
        ("SELECT id FROM products WHERE \"prodcut_name\" = 'Lamp'", "products.product_name"),
        ('SELECT id FROM products WHERE price < "stokc"', "products.stock"),
    ],
)
async def test_an_error_returns_with_the_nearest_real_names(agent, scripted, feedback, sql, hint):
    scripted.say(run_sql(sql), run_sql("SELECT 1"))
    assert (await agent.ainvoke(ASK))["rows"] == [[1]]
    assert hint in feedback()


async def test_hidden_names_are_never_suggested(make_agent, make_database, scripted, prompt):
    database = make_database(tables=["customers"], hidden_columns=["customers.city"])
    scripted.say(run_sql("SELECT cty FROM customers"), run_sql("SELECT 1 FROM product"), "Sorry.")
    await make_agent(database).ainvoke(ASK)
    assert not any(hidden in prompt(-1) for hidden in ("city", "products", "Town"))


async def test_a_double_quoted_value_is_read_as_a_string_but_not_silently(agent, scripted):
    scripted.say(run_sql("""SELECT "name" FROM customers WHERE city IN ("北京市", "O'Hare")"""))
    result = await agent.ainvoke(ASK)
    assert result["sql"] == """SELECT "name" FROM customers WHERE city IN ('北京市', 'O''Hare')"""
    assert result["rows"] == [["王芳"]]
    assert '"北京市" is not a column, so it was read as a string.' in result["warnings"]


@pytest.mark.parametrize(
    "sql",
    [
        MISSPELT,
        "SELECT COUNT(*) FROM customers WHERE 'shanghai' = city",
        "SELECT 1 FROM orders WHERE id IN (SELECT id FROM customers WHERE city IN ('Shang'))",
        "SELECT 1 FROM customers WHERE city LIKE '%Shanghi%'",
    ],
)
async def test_an_absent_literal_earns_a_second_look(agent, scripted, feedback, sql):
    scripted.say(run_sql(sql), run_sql("SELECT name FROM customers WHERE city = 'Shanghai'"))
    result = await agent.ainvoke(ASK)
    assert "Nearest values: 'Shanghai'" in feedback()
    assert (result["rows"], result["warnings"]) == ([["Ann"]], [])


@pytest.mark.parametrize("second", [run_sql(MISSPELT), "There is no such city.", Fail(500)])
async def test_there_is_one_second_look_and_then_the_empty_result_stands(agent, scripted, second):
    scripted.say(run_sql(MISSPELT), second)
    result = await agent.ainvoke(ASK | {"mode": "answer"})
    assert (result["sql"], result["rows"], len(scripted.requests)) == (MISSPELT, [], 2)
    assert result["warnings"][0].startswith("No row of customers has city = 'Shanghi'")
    assert result["answer"].startswith(result["warnings"][0])


@pytest.mark.parametrize(
    "condition",
    [
        "city = 'Shanghai' AND name = '王芳'",
        "city NOT LIKE 'Atlantis' AND id < 0",
        "id = 99",
    ],
)
async def test_a_truly_empty_result_costs_no_second_look(agent, scripted, condition):
    scripted.say(run_sql(f"SELECT name FROM customers WHERE {condition}"))
    assert (await agent.ainvoke(ASK))["rows"] == []
    assert len(scripted.requests) == 1


LEAKY = "SELECT json_extract('{}', city) FROM customers WHERE id = 50"


async def test_no_cell_reaches_the_model_when_values_are_kept_from_it(
    make_agent, make_database, scripted
):
    events = []
    agent = make_agent(make_database(on_query=events.append), share_values=False)
    looking = [("find_values", {"query": "shang"}), ("describe_tables", {"tables": ["customers"]})]
    scripted.say(
        Say(calls=looking),
        run_sql(LEAKY),
        run_sql(MISSPELT),
        run_sql("SELECT name, city FROM customers WHERE id = 50"),
    )
    history = [{"role": "assistant", "content": "It is Kettle.\n```sql\nSELECT 1\n```"}]
    result = await agent.ainvoke({"question": "Who is in sao paulo?", "history": history})
    assert (result["rows"], result["answer"]) == (
        [["Ann", "Shanghai"]],
        "The query returned 1 row.",
    )
    sent = json.dumps(scripted.requests, ensure_ascii=False)
    assert not [cell for cell in ("Shanghai", "São", "Town", "Kettle", "17356") if cell in sent]
    assert {event.sql[:8] for event in events if event.internal} == {"SELECT 1"}


async def test_the_tools_keep_cells_from_models_too(shop):
    with pytest.raises(QueryFailedError, match="Shanghai"):
        await shop.query(LEAKY)
    tools = {t.name: t for t in create_sql_tools(shop, options=SqlAgentOptions(share_values=False))}
    result = await tools["sql_execute"].ainvoke({"sql": "SELECT city FROM customers"})
    assert (result["rows"], result["row_count"]) == ([], 50)
    with pytest.raises(QueryFailedError, match=r"^The database rejected the query\.$"):
        await tools["sql_execute"].ainvoke({"sql": LEAKY})
    with pytest.raises(ToolError):
        await tools["find_values"].ainvoke({"query": "shang"})
