"""No model is sent personal data, and the caller loses nothing by that."""

import json
import re

import pytest

from chains.assistant import create_assistant, create_tools
from chains.models import ModelOptions, create_model
from tests.support.scripted_model import Say, run_sql

PEOPLE = """
CREATE TABLE people (id INTEGER PRIMARY KEY, name TEXT, c1 TEXT, c2 INT, tel TEXT, note TEXT);
INSERT INTO people VALUES
    (1, 'Ann', 'ann@example.com', 13812345678, '555 01 99', 'Card 4111111111111111 expired'),
    (2, 'Bo', 'bo@example.com', 13900001111, '555 02 88', 'Fine'),
    (3, 'Cy', NULL, NULL, NULL, 'Fine too')
"""
SECRETS = ["example.com", "1234", "13900", "555 0", "41111"]
EVERYTHING = "SELECT c1, c2, x, note FROM (SELECT *, tel AS x FROM people) WHERE id = 1"
ANN = ["ann@example.com", 13812345678, "555 01 99", "Card 4111111111111111 expired"]


def leaked(scripted):
    sent = json.dumps([request["messages"] for request in scripted.requests])
    return [secret for secret in SECRETS if secret in sent]


async def test_it_is_in_no_prompt_and_the_rows_and_answer_are_exact(
    make_agent, make_database, scripted
):
    look = Say(calls=[("find_values", {"query": "ann", "table": "people", "column": "c1"})])
    scripted.say(look, run_sql(EVERYTHING), "Write to <EMAIL_1> or call <PHONE_2>.")
    result = await make_agent(make_database(PEOPLE)).ainvoke({"question": "How to reach Ann?"})
    assert leaked(scripted) == []
    assert result["rows"] == [ANN]
    assert result["answer"] == "Write to ann@example.com or call 13812345678."
    assert result["warnings"] == []


@pytest.mark.parametrize("typed", ["13812345678", "１３８１２３４５６７８", "+86 138-1234-5678"])
async def test_a_question_that_names_a_value_works(
    make_agent, make_database, scripted, prompt, typed
):
    agent, question = make_agent(make_database(PEOPLE)), {"question": f"{typed}是谁的号码？"}
    asked = (await agent.afirst_prompt(question))[-1].text
    tidy = max(re.findall(r"<PHONE_\d>", asked))
    scripted.say(run_sql(f"SELECT name FROM people WHERE c2 = '{tidy}'"), "Ann.")
    result = await agent.ainvoke(question)
    assert (result["rows"], leaked(scripted)) == ([["Ann"]], [])
    assert result["sql"] == "SELECT name FROM people WHERE c2 = '13812345678'"
    assert prompt().endswith(asked)


async def test_history_is_masked_too(make_agent, make_database, scripted):
    history = [
        {"role": "user", "content": "Who has bo@example.com?"},
        {"role": "assistant", "content": "Bo.\n```sql\nSELECT 1 WHERE c2 = 13900001111\n```"},
    ]
    scripted.say("Do you mean <EMAIL_1>?")
    agent = make_agent(make_database(PEOPLE))
    result = await agent.ainvoke({"question": "And?", "history": history})
    assert (result["answer"], leaked(scripted)) == ("Do you mean bo@example.com?", [])


async def test_the_assistants_model_gets_none_either(make_agent, make_database, scripted):
    model = create_model(ModelOptions(provider="compatible", model="m", base_url=scripted.url))
    assistant = create_assistant(model, create_tools(sql_agent=make_agent(make_database(PEOPLE))))
    scripted.say(
        Say(calls=[("ask_database", {"question": "All about <EMAIL_1>"})]),
        run_sql(EVERYTHING.replace("id = 1", "c1 = '<EMAIL_1>'")),
        "Her number is <PHONE_3>.",
        "It is <PHONE_3>.",
    )
    result = await assistant.ainvoke({"question": "Number of ann@example.com?"})
    assert (result["answer"], leaked(scripted)) == ("It is 555 01 99.", [])
    assert result["steps"][0]["arguments"] == {"question": "All about ann@example.com"}
    assert result["steps"][0]["result"]["rows"] == [ANN]


async def test_a_setting_turns_it_off(make_agent, make_database, scripted):
    scripted.say(run_sql(EVERYTHING), "There.")
    agent = make_agent(make_database(PEOPLE), mask_personal_data=False)
    await agent.ainvoke({"question": "How to reach Ann?"})
    assert leaked(scripted) == SECRETS


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT name FROM people UNION SELECT tel FROM people",
        "SELECT COUNT(*) AS n FROM people UNION ALL SELECT c2 FROM people",
        "SELECT x FROM (SELECT tel AS x FROM people) WHERE (SELECT COUNT(*) AS x FROM people)",
    ],
)
async def test_a_value_is_masked_under_any_heading(make_agent, make_database, scripted, sql):
    look = Say(calls=[("find_values", {"query": "5", "table": "people", "column": "tel"})])
    scripted.say(look, run_sql(sql), "There.")
    result = await make_agent(make_database(PEOPLE)).ainvoke({"question": "All of it"})
    assert (result["answer"], leaked(scripted)) == ("There.", [])


@pytest.mark.parametrize(
    ("sql", "shown"),
    [
        ("SELECT SUM(id) * 2500000000 FROM people", '["15,000,000,000"]'),
        ("SELECT * FROM (SELECT SUM(id * 100000) AS iphones FROM people)", "[600000]"),
        ("SELECT id * 100000 AS 手机销售额 FROM people", "[300000]"),
    ],
)
async def test_an_amount_is_not_taken_for_a_phone_number(
    make_agent, make_database, scripted, sql, shown
):
    scripted.say(run_sql(sql), "Much.")
    await make_agent(make_database(PEOPLE)).ainvoke({"question": "How much?"})
    assert shown in scripted.requests[-1]["messages"][-1]["content"]
