import json

import pytest
from langchain_core.tools import tool

from chains.assistant import create_assistant, create_tools
from chains.assistant.tools.ask_database import ask_database_tool
from chains.sql import Knowledge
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


@pytest.mark.parametrize(
    ("question", "prose", "passes"),
    [
        ("How tall is Mount Everest?", "Everest is 8,849 metres tall.", True),
        ("珠穆朗玛峰有多高？", "珠穆朗玛峰高8848米。", True),
        ("Describe Everest briefly", "We have 8,849 lamps.", False),
        ("And in Shanghai shops?", "Shanghai has 1,900.", False),
        ("What was the average price?", "About 23.75.", False),
    ],
)
async def test_a_question_on_another_subject_is_answered_freely(ask, question, prose, passes):
    history = [
        {"role": "user", "content": "How many lamps?"},
        {"role": "assistant", "content": "There are 2,500.", "private": True},
    ]
    assert ((await ask(prose, question=question, history=history))["answer"] == prose) is passes


@pytest.mark.parametrize("prose", ["", "Shall I break down the 2,500?", "```sql\n-- 2,500\n```"])
async def test_a_doubted_figure_leaves_in_no_form(ask, prose):
    result = await ask(asks(), run_sql(MISSPELT), run_sql(MISSPELT), prose)
    assert result["answer"].startswith(result["queries"][0]["findings"][0])
    assert "500" not in result["answer"]


async def test_code_says_what_each_of_several_figures_answers(ask):
    def of(name):
        sql = f"SELECT stock FROM products WHERE product_name = '{name}'"
        return asks(f"Stock of {name}?"), run_sql(sql)

    assert (await ask(*of("Kettle"), *of("Lamp"), "We have 777."))["answer"] == (
        "Stock of Kettle? The query returned 1 row. It gives stock: 1,200.\n\n"
        "Stock of Lamp? The query returned 1 row. It gives stock: 2,500."
    )


async def test_rows_come_with_their_units(ask):
    knowledge = Knowledge(tables={"products": {"columns": {"price": "In thousands of euros"}}})
    sql, prose = "SELECT product_name, price FROM products", "Lamp costs €45. Lamp costs €45,000."
    result = await ask(asks(), run_sql(sql), prose, knowledge=knowledge)
    assert result["answer"] == "Lamp costs €45,000."


async def test_the_tool_s_own_answer_is_masked_like_its_rows(ask, prompt):
    call = Say(calls=[("ask_database", {"question": "Whose passport?"})])
    sql = "SELECT 'G' || (7654300 + id) AS passport_no FROM products WHERE id = 1"
    await ask(call, run_sql(sql), "It is <ID_1>.", "Done.")
    assert "It is <ID_1>." in prompt(-1)
    assert "7654301" not in prompt(-1)


async def test_a_calculation_may_be_told_with_the_number_that_was_asked(ask):
    history = [{"role": "assistant", "content": "There are 2,500.", "private": True}]
    prose, question = "15% of 2,500 is 375.", "What is 15% of that?"
    result = await ask(calculates("2500*0.15"), prose, question=question, history=history)
    assert result["answer"] == prose
