"""Cells that the service gave out, sent back by every way in, against what the model was sent."""

import asyncio
import html
import json
import re
import sqlite3
import textwrap
from contextlib import closing

import pytest
from mcp import Client

from app.http.routes.openai_style import markdown
from chains.runtime.schemas import Turn
from chains.sql import SqlAgentOptions
from chains.sql.prompting.quoted_results import is_for_no_model, without_results
from tests.support.scripted_model import Say, run_sql
from tests.support.service import Service

pytestmark = pytest.mark.slow

PEOPLE = "SELECT name, passport AS document, tel FROM people"
PERSONAL = ("E7654321", "13912345678")
# The last is the title of a file's table.
CELLS = (*PERSONAL, "Zelda", "Quimby", "01/02/2026", "Xanadu")
SHEET = "Xanadu report\n\nname,amount,day\nZelda,1,01/02/2026\nQuimby,2,\nYork,4,01/03/2026\n"
OFF = SqlAgentOptions(share_values=False)
ASK = "Who is there?"

QUOTINGS = {
    "summary": lambda reply: f"<chat_history>\n<assistant>{reply}</assistant>\n</chat_history>",
    "tools": lambda reply: f'History:\nUSER: """{ASK}"""\nASSISTANT: """{reply}"""\nQuery: more',
    "json": lambda reply: json.dumps([{"role": "assistant", "content": reply}]),
    "json twice": lambda reply: json.dumps(json.dumps(reply)),
    "entities": lambda reply: html.escape(reply).replace("\n", "&#10;"),
    "blockquote": lambda reply: textwrap.indent(reply, "> ", bool) + "\nAnd the others?",
    "one line": lambda reply: " ".join(reply.split()),
    "no line ends": lambda reply: reply.replace("\n", ""),
    "crlf": lambda reply: "AI: " + reply.replace("\n", "\r\n"),
    "wrapped": lambda reply: textwrap.fill(reply, 30),
    "head": lambda reply: reply[: reply.index("Quimby") + 6],
    "tail": lambda reply: reply[reply.index("Zelda |") :],
}


@pytest.fixture(scope="module")
def settings(tmp_path_factory):
    """Both services have one store, as one service has before and after a change of setting."""
    folder = tmp_path_factory.mktemp("values")
    with closing(sqlite3.connect(folder / "a.db")) as connection, connection:
        connection.execute("CREATE TABLE people (name TEXT, passport TEXT, tel TEXT)")
        rows = [("Zelda", *PERSONAL), ("Quimby", None, None)]
        connection.executemany("INSERT INTO people VALUES (?, ?, ?)", rows)
    (folder / "sheet.csv").write_text(SHEET)
    toml = f'[databases.a]\nurl = "sqlite:///{folder}/a.db"\n'
    toml += f'[databases.sheet]\nurl = "{folder}/sheet.csv"\n'
    return {"toml": toml, "ASKSERVE_STORE_URL": f"sqlite:///{folder}/store.db"}


@pytest.fixture(scope="module")
def keeping(scripted_server, settings):
    with Service(scripted_server, ASKSERVE_SHARE_VALUES="false", **settings) as service:
        yield service


@pytest.fixture(scope="module")
def sharing(scripted_server, settings):
    with Service(scripted_server, **settings) as service:
        yield service


def asking(sql=PEOPLE, database="a"):
    """A model that queries, and repeats in its prose the placeholders that it is shown."""

    def script(body):
        tools, last = json.dumps(body.get("tools")), body["messages"][-1]
        if "sql_execute" in tools:
            return run_sql(sql)
        if "ask_database" in tools and last["role"] != "tool":
            return Say(calls=[("ask_database", {"question": ASK, "database": database})])
        return " or ".join(["Found", *re.findall(r"<[A-Z]+_\d+>", last["content"])]) + "."

    return script


def complete(service, model, *said, **options):
    messages = [{"role": role, "content": text} for role, text in said]
    body = {"model": model, "messages": messages, **options}
    response = service.http.post("/v1/chat/completions", json=body)
    assert response.is_success, response.text
    return response.json()["choices"][0]["message"]["content"]


def found(cells, value):
    return [cell for cell in cells if cell in json.dumps(value, ensure_ascii=False)]


@pytest.mark.parametrize("model", ["sql-agent", "assistant"])
@pytest.mark.parametrize(("setting", "kept"), [("keeping", CELLS), ("sharing", PERSONAL)])
def test_a_reply_that_comes_back_gives_the_model_nothing_new(
    request, scripted, model, setting, kept
):
    service, scripted.script = request.getfixturevalue(setting), asking()
    reply = complete(service, model, ("user", ASK))
    assert found(CELLS, reply) == list(CELLS[:4])
    scripted.say("Fine.")
    for name, quoting in {"as it is": str, **QUOTINGS}.items():
        quoted, asked = quoting(reply), ("user", "And then?")
        complete(service, model, ("user", quoted))
        complete(service, model, ("system", quoted), ("user", quoted), ("assistant", "No."), asked)
        complete(service, model, ("user", ASK), ("assistant", quoted), asked)
        history = [{"role": "user", "content": ASK}, {"role": "assistant", "content": quoted}]
        service.invoke(f"/{model}", {"question": "And then?", "history": history})
        assert not found(kept, scripted.requests), name
    complete(service, "translate:zh", ("user", reply))
    complete(service, model, ("user", ASK), ("assistant", reply), asked)
    assert not found(kept, scripted.requests)
    assert found([ASK, PEOPLE], scripted.requests[-1]) == [ASK, PEOPLE]


def test_no_piece_of_a_reply_that_holds_a_whole_line_is_read():
    columns = [{"name": "name", "type": "text"}]
    result = {"sql": "SELECT 1", "columns": columns, "rows": [["Zelda"]], "truncated": True}
    reply = "\n\n".join([*markdown.query_blocks(result, str), markdown.warning_block("Xanadu")])
    for start in range(len(reply)):
        for end in range(start, len(reply) + 1):
            if "| Zelda |" in (piece := reply[start:end]) or "⚠ Xanadu" in piece:
                assert is_for_no_model(piece, OFF) and is_for_no_model(json.dumps(piece), OFF)
                turn = Turn(role="assistant", content=piece)
                assert not found(CELLS, without_results(turn, OFF))


def test_a_side_request_is_answered_with_no_model(sharing, scripted):
    scripted.script = asking("SELECT name FROM people")
    chat = f"User: {ASK}\nAI: {complete(sharing, 'sql-agent', ('user', ASK))}"
    scripted.reset()
    as_json = {"response_format": {"type": "json_schema"}}
    reply = complete(sharing, "sql-agent", ("user", f"Name this:\n{chat}"), **as_json)
    assert json.loads(reply) == {"title": ASK}
    assert "not given to the model" in complete(sharing, "assistant", ("user", chat))
    assert not scripted.requests


def test_a_persons_own_words_are_read(keeping, sharing, scripted):
    scripted.say("好的。")
    table = "Add these up:\n\n| city | sales |\n| --- | ---: |\n| Oslo | 1234567 |"
    for service, model, text in [
        (sharing, "assistant", table),
        (sharing, "translate:zh", table),
        (sharing, "assistant", f"{table}\n\n```sql\nSELECT city, sales FROM t\n```\n\nWhy?"),
        (keeping, "sql-agent", "⚠️ How many of Shirt | Blue | XL? Use a || b || c."),
    ]:
        complete(service, model, ("user", text))
        assert found(["1234567", "Shirt | Blue"], scripted.requests.pop())
    back = [("user", "Sales?"), ("assistant", "Of which year?"), ("user", "2025")]
    complete(keeping, "sql-agent", *back)
    assert found(["Of which year?"], scripted.requests[-1])


def test_a_reply_saved_while_values_were_shared_is_not_recalled(keeping, sharing, scripted):
    call = Say(calls=[("ask_database", {"question": ASK, "mode": "rows"})])
    asked = {"question": ASK, "conversation": "before and after"}
    for service, answer in [(sharing, "Zelda is."), (keeping, "Two are."), (keeping, "Still.")]:
        scripted.reset()
        scripted.say(call, run_sql(PEOPLE), answer)
        service.invoke("/assistant", asked)
    assert found([*CELLS, "Two are.", "saw no"], scripted.requests) == ["Two are."]


def test_a_follow_up_can_use_a_value_that_its_model_does_not_see(sharing, scripted):
    sql = "SELECT * FROM people WHERE passport = 'E7654321' AND rowid < 20240105"
    history = [{"role": "assistant", "content": f"She spent 1234.567.\n\n```sql\n{sql}\n```"}]

    def script(body):
        shown = re.search(r"passport = ('<ID_\d+>')", json.dumps(body["messages"]))
        return run_sql(f"SELECT name FROM people WHERE passport = {shown[1]}")

    scripted.script = script
    asked = {"question": "Her name?", "history": history, "mode": "rows"}
    assert sharing.invoke("/sql-agent", asked)["rows"] == [["Zelda"]]
    assert found([*PERSONAL, "20240105", "1234.567"], scripted.requests) == ["20240105", "1234.567"]


@pytest.mark.parametrize(
    ("database", "sql"),
    [
        ("a", PEOPLE),
        ("a", "SELECT json_extract('{}', name) FROM people"),
        ("a", "SELECT name FROM people WHERE name = 'zelda'"),
        ("a", "SELECT MIN(name), MAX(tel), 1 / 2 FROM people LIMIT 1"),
        ("a", "SELECT name, tel FROM people ORDER BY tel LIMIT 1"),
        ("sheet", "SELECT name FROM sheet"),
        ("sheet", "SELECT day FROM sheet"),
        ("sheet", "SELECT CAST(name AS INTEGER) FROM sheet"),
    ],
)
def test_no_route_gives_a_cell_to_any_model(keeping, scripted, database, sql):
    scripted.script = asking(sql, database)
    calls = {
        "ask_database": {"question": ASK, "database": database},
        "sql_execute": {"sql": sql, "database": database},
        "describe_tables": {"tables": [sql.split("FROM ")[1].split()[0]], "database": database},
        "find_tables": {"query": "name", "database": database},
        "find_values": {"query": "zel", "database": database},
    }

    async def over_mcp():
        async with Client(f"{keeping.url}/mcp") as client:
            asked = {**calls, "assistant": {"question": ASK, "progress": True}}
            return [(await client.call_tool(*call)).model_dump() for call in asked.items()]

    assert not found(CELLS, asyncio.run(over_mcp()))
    for name, arguments in calls.items():
        for endpoint in ("invoke", "stream", "stream_events", "stream_log"):
            assert not found(CELLS, keeping.post(f"/tools/{name}/{endpoint}", arguments).text)
    for route, more in {"/sql-agent": {"database": database}, "/assistant": {}}.items():
        for _ in range(2):
            saved = {"question": ASK, "conversation": f"{route[1:]} {sql}", **more}
            keeping.post(f"{route}/invoke", saved)
    assert not found(CELLS, scripted.requests)


def test_the_person_gets_the_rows_and_a_callers_model_their_number(keeping, scripted):
    scripted.script = asking("SELECT name FROM sheet", "sheet")
    asked = {"question": ASK, "database": "sheet"}
    assert found(CELLS, keeping.invoke("/sql-agent", asked)) == list(CELLS[2:4])
    assert found(CELLS, keeping.invoke("/assistant", {"question": ASK})) == list(CELLS[2:4])
    served = keeping.invoke("/tools/ask_database", asked)
    assert (served["rows"], served["row_count"]) == ([], 3) and "withheld" in served["warnings"][-1]


def test_a_plan_is_shown_to_no_model(keeping, scripted):
    """Some engines write cells into a plan."""
    scripted.say(run_sql(f"DESCRIBE /* it */ {PEOPLE}"))
    assert "SCAN" in str(keeping.invoke("/sql-agent", {"question": ASK})["rows"])
    assert not found(["SCAN"], scripted.requests)
