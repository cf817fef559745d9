import json

import pytest
from langchain_core.tools import tool

from chains.assistant import create_assistant, create_tools
from chains.assistant.tools.ask_database import ask_database_tool
from tests.support.agents import *  # noqa: F403
from tests.support.scripted_model import Say, run_sql

STOCK = "SELECT product_name, stock FROM products ORDER BY id"
MISSPELT = "SELECT SUM(stock) FROM products WHERE product_name IN ('Lamp', 'Ketle')"


def asks(question="What is in stock?"):
    return Say(calls=[("ask_database", {"question": question, "mode": "rows"})])


def calculates(expression):
    return Say(calls=[("calculator", {"expression": expression})])


@pytest.fixture
def ask(model, make_agent, shop, scripted):
    async def ask(*replies, question="How is our stock?", history=(), tools=(), **options):
        scripted.say(*replies)
        own = [ask_database_tool(make_agent(shop, **options)), *create_tools(), *tools]
        result = await create_assistant(model, own).ainvoke(
            {"question": question, "history": history}
        )
        for claim in result["claims"]:
            assert result["answer"][claim["start"] : claim["end"]] == claim["text"]
        return result

    return ask


async def test_prose_is_free_until_data_is_read(ask):
    result = await ask("A year has 365 days.", history=[{"role": "assistant", "content": "Hi."}])
    assert (result["answer"], result["claims"]) == ("A year has 365 days.", [])


async def test_once_data_is_read_each_sentence_is_checked(ask, prompt):
    first = Say("I will look.", calls=asks().calls)
    prose = "Lamp has 2,500. Kettle has 2,500. There are 3,730 in all."
    result = await ask(first, run_sql(STOCK), prose)
    assert result["answer"] == "I will look.\n\nLamp has 2,500. There are 3,730 in all."
    assert [(each["query"], each.get("row")) for each in result["claims"]] == [
        ("result_1", 2),
        ("result_1", None),
    ]
    assert [each.code for each in result["warnings"]] == ["sql.sentences_withheld"]
    assert "stock, total: 3,730" in prompt(-1)


async def test_code_answers_if_nothing_is_left(ask):
    result = await ask(asks(), run_sql(STOCK), "我们有 777 件。", question="库存有多少？")
    assert result["answer"].startswith("查询到 3 行结果。其中 stock 最高为 2,500（Lamp）")


async def test_a_figure_belongs_to_what_its_query_asked_about(ask):
    def of(name):
        return asks(f"Stock of {name}?"), run_sql(
            f"SELECT stock FROM products WHERE product_name = '{name}'"
        )

    prose = "Lamp has 1,200. Kettle has 1,200 and Lamp 2,500."
    result = await ask(*of("Kettle"), *of("Lamp"), prose)
    assert result["answer"] == "Kettle has 1,200 and Lamp 2,500."
    assert [each["query"] for each in result["claims"]] == ["result_1", "result_2"]


@pytest.mark.parametrize(("figure", "passes"), [(2500, True), (2570, False)])
async def test_a_calculation_counts_if_its_figures_do(ask, figure, passes):
    prose = f"That is {figure * 12:,} a year."
    result = await ask(asks(), run_sql(STOCK), calculates(f"{figure}*12"), prose)
    assert (result["answer"] == prose) is passes
    assert (result["claims"][0].get("step") == 1) is passes


async def test_a_standing_finding_opens_the_answer(ask):
    prose = "We have 2,500 in stock. Anything else?"
    result = await ask(asks(), run_sql(MISSPELT), run_sql(MISSPELT), prose)
    assert result["answer"].startswith(result["queries"][0]["findings"][0])
    assert result["answer"].endswith("Anything else?")
    assert "2,500" not in result["answer"]


async def test_a_finding_is_settled_by_asking_again(ask):
    doubted = asks(), run_sql(MISSPELT), run_sql(MISSPELT)
    result = await ask(*doubted, asks("And by product?"), run_sql(STOCK), "Kettle has 1,200.")
    assert result["answer"] == "Kettle has 1,200."


async def test_a_guess_at_hidden_rows_is_never_confirmed(ask):
    result = await ask(asks(), run_sql(STOCK), "Lamp has 2,500.", share_values=False)
    assert result["answer"] == "The query returned 3 rows."
    assert "2500" not in json.dumps(result["claims"])


async def test_a_follow_up_may_repeat_earlier_figures_and_make_up_none(ask):
    history = [
        {"role": "user", "content": "How many lamps?"},
        {"role": "assistant", "content": "There are 2,500.", "private": True},
    ]
    result = await ask("As I said, 2,500. Last year it was 1,900.", history=history)
    assert result["answer"] == "As I said, 2,500."


async def test_the_result_of_a_private_tool_is_data_too(ask):
    @tool
    def payroll() -> str:
        """This month's payroll."""
        return "Payroll: 48,250.75, change -3.5%"

    prose = (
        "Payroll is about 48,000, down 3.5%. It grew 3.5%. Tax is 9,650.\n```python\nx = 77\n```"
    )
    result = await ask(Say(calls=[("payroll", {})]), prose, tools=[payroll])
    assert result["answer"] == "Payroll is about 48,000, down 3.5%.\n```python\nx = 77\n```"
