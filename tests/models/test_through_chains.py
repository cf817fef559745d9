"""Providers' habits, end to end through the SQL agent and the assistant."""

import json
import sqlite3
from contextlib import closing
from dataclasses import replace

import pytest

from app.http.routes.runnables.serialization import to_json
from chains.assistant import create_assistant, create_tools
from chains.database import Database
from chains.errors import RateLimitedError
from chains.runtime.base import add_up
from chains.sql import create_sql_agent
from tests.models.helpers import DONE, event
from tests.models.strict_servers import reasoning_model
from tests.support.scripted_model import Raw, Say, run_sql

QUESTION = {"question": "What is the total?"}
SIGNED = {
    "fields": {"reasoning_details": [{"type": "reasoning.encrypted", "data": "ZW5j"}]},
    "call_fields": {"extra_content": {"google": {"thought_signature": "c2ln"}}},
}


@pytest.fixture(params=["sql", "assistant"])
def task(request, hosted, tmp_path):
    """A chain, a call that fails and so goes back to the model, and a call that gives 70."""
    if request.param == "assistant":
        calls = [Say(calls=[("calculator", {"expression": text})]) for text in ("1/0", "10+60")]
        yield create_assistant(hosted(retries=0), create_tools()), *calls
        return
    with closing(sqlite3.connect(tmp_path / "sales.db")) as connection:
        connection.executescript("CREATE TABLE sales (total); INSERT INTO sales VALUES (70);")
    with closing(Database(f"sqlite:///{tmp_path}/sales.db")) as database:
        calls = run_sql("SELECT total FROM gone"), run_sql("SELECT total FROM sales")
        yield create_sql_agent(hosted(retries=0), database), *calls


@pytest.fixture(params=["invoke", "stream"])
def run(request):
    async def stream(chain):
        return add_up([chunk async for chunk in chain.astream(QUESTION)])

    return stream if request.param == "stream" else lambda chain: chain.ainvoke(QUESTION)


def failures_in(result):
    return ["error" in step for step in result["steps"]]


async def test_signatures_go_back_and_stay_out_of_the_result(scripted, task, run):
    chain, failing, working = task
    scripted.say(replace(failing, **SIGNED), working, "It is 70.")
    result = await run(chain)
    turn = scripted.requests[1]["messages"][-2]
    assert SIGNED["fields"].items() <= turn.items()
    assert SIGNED["call_fields"].items() <= turn["tool_calls"][0].items()
    assert result["answer"] == "It is 70."
    assert "c2ln" not in repr(result) and "ZW5j" not in repr(result)


async def test_they_stay_out_of_event_streams(scripted, task):
    chain, failing, working = task
    scripted.say(replace(failing, **SIGNED), working, "It is 70.")
    sent = to_json([each async for each in chain.astream_events(QUESTION)])
    assert b"on_chat_model_end" in sent and "c2ln" in json.dumps(scripted.requests[1])
    assert b"c2ln" not in sent and b"ZW5j" not in sent


async def test_events_have_the_text_only_of_a_programs_own_calls(scripted, hosted, task):
    chain, _, working = task
    scripted.say(working, "It is 70.", "Il est 70.")
    program = chain | (lambda result: result["answer"]) | hosted()
    events = [each async for each in program.astream_events(QUESTION)]
    chunks = (each["data"]["chunk"] for each in events if each["event"] == "on_chat_model_stream")
    assert "".join(chunk.text for chunk in chunks) == "Il est 70."


async def test_calls_that_share_an_id_keep_their_own_signatures(scripted, hosted):
    calls = [
        {"index": n, "id": "same", "mark": text, "function": {"name": "f", "arguments": text}}
        for n, text in enumerate(['{"a', "{}"])
    ]
    scripted.say(Raw([event({"tool_calls": calls}, "stop")]), "Sorry.")
    await create_assistant(hosted(), create_tools()).ainvoke(QUESTION)
    sent = scripted.requests[1]["messages"][-3]["tool_calls"]
    assert [(call["id"], call["mark"]) for call in sent] == [("same_1", '{"a'), ("same", "{}")]


async def test_parts_and_no_finish_reason(scripted, task, run):
    chain, _, working = task
    cut = Say(calls=[(working.calls[0][0], "")], fault="no_reason")
    parts = [{"type": "thinking", "thinking": "hm"}, {"type": "text", "text": "It is 70."}]
    scripted.say(cut, replace(working, fault="no_reason"), Raw([event({"content": parts}), DONE]))
    result = await run(chain)
    assert (result["answer"], failures_in(result)) == ("It is 70.", [True, False])
    assert "JSON" in result["steps"][0]["error"]


async def test_an_error_in_an_array(scripted, task, run):
    scripted.say(Raw([b'data: [{"error": {"code": 429}}]\n\n']))
    with pytest.raises(RateLimitedError):
        await run(task[0])


async def test_a_model_that_takes_tools_only_through_responses(scripted, task, run):
    chain, failing, working = task
    scripted.script = reasoning_model(replace(failing, reasoning="try"), working, "It is 70.")
    result = await run(chain)
    assert (result["answer"], failures_in(result)) == ("It is 70.", [True, False])
    reasoning, call, output = scripted.requests[-2]["input"][-3:]
    assert (reasoning["encrypted_content"], call["call_id"]) == ("sealed try", output["call_id"])
    assert (result["usage"]["model_calls"], result["usage"]["input_tokens"]) == (3, 270)
    assert "sealed" not in repr(result)
