"""The agent as it guides a small model. The model is scripted, so these show mechanics alone."""

import re
import sqlite3
from contextlib import closing
from datetime import date

import pytest

from chains.errors import QueryRefusedError
from chains.sql import Knowledge
from chains.sql.prompting.guided.worked_examples import EXAMPLES


def rows(question, **more):
    return {"question": question, "mode": "rows", **more}


async def test_only_the_last_turn_changes_and_it_has_only_the_tables_needed(
    make_guided, shop, scripted, feedback
):
    scripted.say("SELECT 1")
    agent = make_guided(shop)
    await agent.ainvoke(rows("Which products have stock over 1000?"))
    await agent.ainvoke(rows("Which products did jose muller buy last month?"))
    first, second = scripted.requests
    assert first["messages"][:-1] == second["messages"][:-1] and "tools" not in first
    assert feedback(0) == (
        "products(id, product_name, price, stock)\nQuestion: Which products have stock over 1000?"
    )
    for part in (
        *("customers(", "orders(", "order_items(", "orders.customer_id = customers.id"),
        f"Hint: customers.name = 'José Müller', today is {date.today()}",
    ):
        assert part in feedback(1)


@pytest.mark.parametrize("question", ["How many products are there?", "一共有多少个商品？"])
async def test_a_word_that_other_tables_hold_by_chance_brings_none(
    make_guided, make_database, scripted, feedback, question
):
    scripted.say("SELECT 1")
    database = make_database(
        extra="CREATE TABLE menus (title TEXT); INSERT INTO menus VALUES ('/product/**'), ('商品')"
    )
    notes = {"products": {"notes": "商品"}, "customers": {"columns": {"city": "住了多少年"}}}
    agent = make_guided(database, knowledge=Knowledge.model_validate({"tables": notes}))
    await agent.ainvoke(rows(question))
    assert re.findall(r"^(\w+)\(", feedback(0), re.MULTILINE) == ["products"]
    assert "Hint" not in feedback(0)


def test_the_worked_examples_run():
    tables = {line for each in EXAMPLES for line in each.tables if "=" not in line}
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.executescript(";".join(f"CREATE TABLE {table}" for table in tables))
        assert all(connection.execute(each.sql).description for each in EXAMPLES)


async def test_knowledge_and_the_last_query_come_along(make_guided, shop, scripted, prompt):
    scripted.say("SELECT 1")
    knowledge = Knowledge.model_validate(
        {
            "notes": "Prices are in yuan.",
            "glossary": [{"term": "open deal", "meaning": "orders.status = 1"}],
            "examples": [{"question": "Count open deals", "sql": "SELECT 'as taught'"}],
        }
    )
    history = [
        {"role": "user", "content": "What is dear?"},
        {"role": "assistant", "content": "Lamp.\n```sql\nSELECT MAX(price) FROM products\n```"},
    ]
    await make_guided(shop, knowledge=knowledge).ainvoke(rows("And open deals?", history=history))
    for part in ("in yuan", "open deal: orders.status = 1", "'as taught'", "MAX(price)"):
        assert part in prompt()
    assert "orders(" in prompt() and "products(" in prompt()


@pytest.mark.parametrize(
    ("comment", "question", "hint"),
    [
        ("1 unpaid 待付款, 4 cancelled 已取消", "Sum of the cancelled orders", "4"),
        ("1 unpaid 待付款, 4 cancelled 已取消", "orders 里待付款的有多少？", "1"),
        ("状态：0->不推荐；1->推荐", "不推荐的 orders", "0"),
        ("状态（0正常 1停用）", "停用的 orders", "1"),
        ("-1 = not paid yet; 2: on its way", "Which orders are on their way?", "2"),
        ("1 unpaid, 4 cancelled", "How many orders are there?", None),
        ("Set after 30 days", "Orders of the last days", None),
    ],
)
async def test_a_code_in_a_comment_is_given_as_a_hint(
    make_guided, shop, scripted, feedback, comment, question, hint
):
    scripted.say("SELECT 1")
    knowledge = Knowledge.model_validate({"tables": {"orders": {"columns": {"status": comment}}}})
    await make_guided(shop, knowledge=knowledge).ainvoke(rows(question))
    assert re.findall(r"orders\.status = (\S+)", feedback(0)) == ([hint] if hint else [])


async def test_no_cell_is_shown_where_values_are_not_shared(make_guided, shop, scripted, prompt):
    scripted.say("SELECT city FROM customers WHERE name = 'jose muller'")
    result = await make_guided(shop, share_values=False).ainvoke({"question": "jose muller's city"})
    assert "Müller" not in prompt(0) + prompt(-1) + result["sql"]


async def test_a_slip_is_mended_with_no_second_call_and_a_warning(make_guided, shop, scripted):
    scripted.say("SELECT status FROM orders WHERE customers.name = 'jose muller'")
    result = await make_guided(shop).ainvoke(rows("Status of Jose's orders"))
    assert (result["rows"], len(scripted.requests)) == ([[1]], 1)
    assert ["error" in step for step in result["steps"]] == [True, False]
    assert result["steps"][1]["arguments"]["sql"] == result["sql"]
    assert "was mended" in result["warnings"][0]


async def test_after_a_failure_it_starts_afresh_with_the_neighbours(
    make_guided, shop, scripted, prompt, feedback
):
    scripted.say("SELECT spending FROM customers", "SELECT COUNT(*) FROM orders")
    result = await make_guided(shop).ainvoke(rows("Which customer spent most?"))
    assert result["rows"] == [[2]]
    assert "orders(" not in feedback(0) and "orders(" in feedback(1)
    assert "spending" not in prompt(1)


async def test_a_write_is_refused(make_guided, shop, scripted):
    scripted.say("DELETE FROM orders")
    with pytest.raises(QueryRefusedError):
        await make_guided(shop).ainvoke(rows("Remove the orders"))


async def test_the_answer_sees_few_rows_of_many(make_guided, shop, scripted, feedback):
    scripted.say("SELECT name FROM customers", "There are 50, among them Buyer 1.")
    result = await make_guided(shop).ainvoke({"question": "List the customers"})
    assert (len(result["rows"]), result["warnings"]) == (50, [])
    assert feedback().endswith("50 rows, starting with\nname = 'Buyer 1'\nname = 'Buyer 2'")


async def test_the_answer_sees_no_noise_in_a_float(make_guided, shop, scripted, feedback):
    scripted.say("SELECT 0.1 + 0.2 AS sum", "It is 0.3.")
    result = await make_guided(shop).ainvoke({"question": "What is the sum?"})
    assert result["rows"] == [[0.1 + 0.2]] and feedback().endswith("sum = 0.3")


async def test_a_question_in_another_language_gets_every_table(
    make_guided, shop, scripted, feedback
):
    scripted.say("SELECT 1")
    await make_guided(shop).ainvoke(rows("王芳买了什么？"))
    for table in ("customers", "orders", "order_items", "products"):
        assert f"{table}(" in feedback(0)


@pytest.mark.parametrize("model", [{"parameters": 8_000_000_000}, {"thinking": True}])
async def test_a_larger_or_thinking_model_gets_the_whole_agent(make_guided, shop, scripted, model):
    scripted.say("SELECT 1")
    await make_guided(shop, **model).ainvoke(rows("How many orders?"))
    assert scripted.requests[0]["tools"]
