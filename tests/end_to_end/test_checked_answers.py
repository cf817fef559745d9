"""What comes with an answer, and what is kept out of one, by every way in but the page."""

import asyncio
import io
import json
import re

import httpx2
import openpyxl
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from askserve_client import AskServe, turns
from tests.app.records.team import TOTAL, Team
from tests.support.notices import notice
from tests.support.scripted_model import Say, run_sql
from tests.support.service import run_cli

ASSUMED = "Refunds_paid are not <taken> off."
ASSUMES = Say(calls=[("sql_execute", {"sql": TOTAL, "assumptions": [ASSUMED]})])
ASKS_BACK = "Do you mean this year or last year?"
DELEGATES = Say(calls=[("ask_database", {"question": "What is the total?", "mode": "rows"})])
ENGLISH, CHINESE = "What did each region sell?", "各地区的销售额是多少？"
TRUE = {ENGLISH: "The east sold 10.", CHINESE: "east 的销售额是 10。"}
FALSE = {ENGLISH: "East triumphed with 987,654.", CHINESE: "east 拔得头筹，达 987,654。"}
BOSS = {"Authorization": "Bearer boss"}


@pytest.fixture(scope="module")
def shop(scripted_server, tmp_path_factory):
    with Team(scripted_server, tmp_path_factory.mktemp("answers")) as team:
        team.http.headers.update(BOSS)
        yield team


@pytest.fixture
def client(shop):
    with AskServe(shop.url, api_key="boss") as client:
        yield client


def complete(shop, model, *said, stream=False):
    roles = ["user", "assistant"] * len(said)
    messages = [{"role": role, "content": text} for role, text in zip(roles, said, strict=False)]
    body = {"model": model, "messages": messages, "stream": stream}
    reply = shop.call("boss", "POST", "/v1/chat/completions", body)
    if not stream:
        return reply["choices"][0]["message"]["content"]
    events = (json.loads(line[6:]) for line in reply.splitlines() if line.startswith("data: {"))
    return "".join(event["choices"][0]["delta"].get("content", "") for event in events)


def in_order(text, *parts):
    places = [text.index(part) for part in parts]
    return places == sorted(places)


@pytest.mark.parametrize(
    ("model", "question", "label"),
    [("sql-agent", "总额是多少？", "假设："), ("assistant", "What is the total?", "Assumption: ")],
)
def test_a_chat_client_gets_the_assumptions_after_the_answer(
    shop, scripted, model, question, label
):
    scripted.say(*[DELEGATES] * (model == "assistant"), ASSUMES, "987664.")
    reply = complete(shop, model, question)
    assert reply.startswith(f"987664.\n\n{label}Refunds_paid are not &lt;")
    assert in_order(reply, label, "| 987664 |", "```sql")


def test_assumptions_come_back_as_history_after_a_long_answer(shop, client, scripted):
    script = ASSUMES, "That is all of it. " * 40, "Pardon?"
    scripted.say(*script)
    complete(shop, "sql-agent", "总额？", complete(shop, "sql-agent", "总额？"), "去年呢？")
    assert "Refunds_paid" in json.dumps(scripted.requests[-1]["messages"])
    scripted.reset()
    scripted.say(*script)
    history = turns("Total?", client.sql_agent.invoke("Total?"))
    client.sql_agent.invoke({"question": "And last year?", "history": history})
    assert "Refunds_paid" in json.dumps(scripted.requests[-1]["messages"])


def test_a_chat_client_sees_the_options_once(shop, scripted):
    scripted.say(ASKS_BACK, DELEGATES, ASKS_BACK, "I need the year.")
    assert complete(shop, "sql-agent", "Total?") == ASKS_BACK
    reply = complete(shop, "assistant", "Total?")
    assert reply == "I need the year.\n\n1. this year\n2. last year"


def test_the_terminal_leads_with_the_answer_and_a_number_picks_an_option(shop, scripted):
    scripted.say(DELEGATES, ASKS_BACK, "I need the year.", DELEGATES, ASSUMES, "It is 987664.", "?")
    done = run_cli("chat", model=scripted, cwd=shop.folder, input="Total?\n２\n2\n")
    asked = [scripted.requests[call]["messages"][-1]["content"] for call in (3, 6)]
    assert asked == ["last year", "2"]
    assert in_order(done.stdout, "2. last year", "It is", "Assumption: Ref", "987664 │", TOTAL)


def test_a_workbook_has_the_assumptions(client, tmp_path):
    client.export(TOTAL, file := tmp_path / "a.xlsx", assumptions=["=1+1"], language="zh")
    about = openpyxl.load_workbook(io.BytesIO(file.read_bytes())).worksheets[1]
    [cell] = [value for label, value in about.rows if label.value == "假设"]
    assert (cell.value, cell.data_type) == ("=1+1", "s")


def test_a_link_has_assumptions_only_for_one_who_sees_as_much(shop, scripted):
    def link(key, kind="share"):
        scripted.reset()
        scripted.say(ASSUMES, "There.")
        asked = {"input": {"question": "Total?", "conversation": kind}}
        turn = shop.call(key, "POST", "/sql-agent/invoke", asked)["output"]["turn"]
        made = shop.call(key, "POST", f"/turns/{turn}/{kind}")
        return f"/shared/{made['token']}" if kind == "share" else f"/pins/{made['id']}"

    def viewers(link, *keys):
        return [key for key in keys if "Refunds_paid" in str(shop.call(key, "GET", link))]

    assert viewers(link("boss"), "boss", "asker", "east") == ["boss", "asker"]
    assert viewers(link("east"), "boss", "east2", "west") == ["boss", "east2"]
    pin = link("east", "pin")
    shop.call("east", "DELETE", "/conversations/pin")
    assert viewers(pin, "east") == ["east"]


def misleading(question):
    """A model whose every text has a true sentence, and one with the wrong region."""
    prose = f"{TRUE[question]} {FALSE[question]}"

    def script(body):
        tools = json.dumps(body.get("tools"))
        if "sql_execute" in tools:
            return run_sql("SELECT region, amount FROM orders ORDER BY id")
        if "ask_database" in tools and body["messages"][-1]["role"] != "tool":
            return Say(calls=[("ask_database", {"question": question})])
        return prose

    return script


def assert_withheld(question, text):
    assert TRUE[question] in text and FALSE[question][:8] not in text, text


@pytest.mark.parametrize("question", TRUE)
@pytest.mark.parametrize("chain", ["sql-agent", "assistant"])
def test_a_false_sentence_leaves_by_no_route(shop, client, scripted, chain, question):
    scripted.script = misleading(question)
    for stream in (False, True):
        assert_withheld(question, reply := complete(shop, chain, question, stream=stream))
        assert "> ⚠" in reply

    result = getattr(client, chain.replace("-", "_")).invoke(question)
    assert_withheld(question, str(result))
    [claim] = result["claims"]
    assert result["answer"][claim["start"] : claim["end"]] == claim["text"] == "10"
    assert result["queries"][0]["rows"][claim["row"]][claim["column"]] == 10

    # A word of it is enough, as tokens come one by one.
    for endpoint in ("stream", "stream_events", "stream_log"):
        sent = shop.post(f"/{chain}/{endpoint}", {"question": question}).text
        assert TRUE[question] in sent and not re.search("triumphed|拔", sent)


@pytest.mark.parametrize("tool", ["ask_database", "assistant"])
def test_a_false_sentence_is_withheld_over_mcp(shop, scripted, tool):
    scripted.script = misleading(ENGLISH)

    async def call():
        async with httpx2.AsyncClient(headers=BOSS) as http:
            transport = streamable_http_client(f"{shop.url}/mcp", http_client=http)
            async with Client(transport) as client:
                return await client.call_tool(tool, {"question": ENGLISH})

    result = asyncio.run(call())
    assert_withheld(ENGLISH, str(result))
    assert result.content[0].text.startswith(f'{{"answer":"{TRUE[ENGLISH]}')


@pytest.mark.parametrize(("command", "question"), [("ask", ENGLISH), ("chat", CHINESE)])
def test_a_false_sentence_is_withheld_in_the_terminal(shop, scripted, command, question):
    scripted.script = misleading(question)
    arguments = [command, question] if command == "ask" else [command]
    done = run_cli(*arguments, model=scripted, cwd=shop.folder, input=question)
    assert_withheld(question, done.stdout + done.stderr)
    assert notice("sql.sentences_withheld").search(done.stderr)


def test_a_links_claims_go_with_its_answer(shop, client, scripted):
    scripted.script = misleading(ENGLISH)
    result = client.sql_agent.invoke({"question": ENGLISH, "conversation": "claims"})
    token = client.share(result["turn"])["token"]
    assert client.open_share(token)["claims"] == result["claims"] != []
    assert "claims" not in shop.call("west", "GET", f"/shared/{token}")
