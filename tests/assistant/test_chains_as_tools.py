import json
import sqlite3
from contextlib import closing

import pytest

from chains.assistant import create_assistant, create_tools
from chains.caller import Caller, acting_as
from chains.database import Database, Databases
from chains.sql import SqlAgentOptions, create_sql_agent
from chains.translation import create_translator
from tests.support.scripted_model import Say, run_sql

ASK = {"question": "Well?"}
ASK_DATABASE = Say(calls=[("ask_database", {"question": "Who is there?"})])


@pytest.fixture
def assistant_with(model, tmp_path):
    with closing(sqlite3.connect(tmp_path / "a.db")) as connection:
        connection.executescript("CREATE TABLE people (name); INSERT INTO people VALUES ('Zelda');")
    url = f"sqlite:///{tmp_path / 'a.db'}"
    databases = Databases(Database(url, name=name) for name in ("open", "closed"))

    def create(**options):
        agent = create_sql_agent(model, databases, options=SqlAgentOptions(**options))
        tools = create_tools(translator=create_translator(model), sql_agent=agent)
        return create_assistant(model, tools)

    yield create
    databases.close()


async def test_nested_tokens_stay_out_of_the_answer_but_count(assistant_with, scripted):
    translate = Say(calls=[("translate", {"text": "你好", "language": "en"})])
    select = run_sql("SELECT name FROM people")
    scripted.say(translate, "Hello", ASK_DATABASE, select, "Zelda, and 4711 others.", "All done.")
    result = await assistant_with().ainvoke(ASK)
    assert result["answer"] == "All done."
    assert result["steps"][0]["result"] == "Hello"
    assert result["steps"][1]["result"]["rows"] == [["Zelda"]]
    assert '"rows":[["Zelda"]]' in scripted.requests[-1]["messages"][-1]["content"]
    assert result["usage"]["model_calls"] == len(scripted.requests) == 6
    assert result["usage"]["input_tokens"] == sum(
        len(json.dumps([body["messages"], body.get("tools")], ensure_ascii=False)) // 4
        for body in scripted.requests
    )
    assert result["warnings"][0].code == "sql.sentences_withheld"


@pytest.mark.parametrize(
    "sql", ["SELECT name FROM people", "SELECT json_extract('{}', name) FROM people"]
)
async def test_private_values_reach_the_caller_and_no_model(assistant_with, scripted, sql):
    def script(body):
        if "ask_database" not in json.dumps(body.get("tools")):
            return run_sql(sql)
        return "See the rows." if body["messages"][-1]["role"] == "tool" else ASK_DATABASE

    scripted.script = script
    result = await assistant_with(share_values=False).ainvoke(ASK)
    assert result["answer"] == "See the rows."
    [step] = result["steps"]
    assert "error" in step if "json" in sql else step["result"]["rows"] == [["Zelda"]]
    assert "Zelda" not in json.dumps(scripted.requests)


async def test_the_guard_holds(assistant_with, scripted):
    select = run_sql("SELECT count(*) FROM people")
    scripted.say(ASK_DATABASE, run_sql("DELETE FROM people"), select, "One.")
    found = (await assistant_with().ainvoke(ASK))["steps"][0]["result"]
    assert "error" in found["steps"][0]
    assert found["rows"] == [[1]]


async def test_a_callers_routes_and_databases_hold(assistant_with, scripted):
    scripted.say(Say(calls=[("ask_database", {"question": "Who?", "database": "closed"})]), "No.")
    routes = frozenset({"/assistant", "/tools/ask_database"})
    with acting_as(Caller(routes=routes, databases=frozenset({"open"}))):
        result = await assistant_with().ainvoke(ASK)
    assert [t["function"]["name"] for t in scripted.requests[0]["tools"]] == ["ask_database"]
    assert "closed" in result["steps"][0]["error"]
    assert len(scripted.requests) == 2
