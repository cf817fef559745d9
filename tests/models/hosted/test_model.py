"""The hosted model as a LangChain chat model."""

import asyncio
import json
import subprocess
import sys
import threading

import pytest
from langchain.agents import create_agent
from langchain_core.messages import ToolMessage
from pydantic import BaseModel

from chains.models import CallGate, Reply, total_usage, traits_of
from chains.models.hosted import endpoint
from tests.models.helpers import HELLO, calculator, event, streamed, whole
from tests.support.scripted_model import Raw, Say

SUM = ("calculator", {"expression": "10+20*3"})


def test_sync_and_async_from_several_loops_in_turn(scripted, hosted):
    scripted.say("<think>hm</think>\n你好 there")
    model = hosted()
    for _ in range(2):
        assert asyncio.run(model.ainvoke("hi")).content == "你好 there"
        assert model.invoke("hi").content == "你好 there"
        assert asyncio.run(streamed(model)).text == "你好 there"
        assert "".join(chunk.content for chunk in model.stream("hi")) == "你好 there"


@pytest.mark.slow
def test_a_script_exits_without_a_word_about_open_connections(scripted):
    scripted.say("ok")
    script = f"""
import asyncio
from chains.models import ModelOptions, create_model
model = create_model(ModelOptions(provider="compatible", model="m", base_url="{scripted.url}"))
print(model.invoke("hi").content, asyncio.run(model.ainvoke("hi")).content)
"""
    command = [sys.executable, "-W", "always::ResourceWarning", "-c", script]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert (done.stdout, done.stderr) == ("ok ok\n", "")


async def test_the_first_token_and_text_before_a_pause_are_not_held(scripted, hosted):
    """The server goes on only once the caller has seen all that it has sent."""
    seen = threading.Semaphore(0)

    def until_seen():
        return asyncio.to_thread(seen.acquire, timeout=60)

    one, two, three = (event({"content": word}) for word in ("one", " two", " three"))
    scripted.say(Raw([one, until_seen, two + three, until_seen, event({}, "stop")]))
    frames = []
    async for text in Reply(hosted(timeout=30), HELLO):
        frames.append(text)
        seen.release()
    assert frames == ["one", " two three"]


async def test_quick_tokens_share_a_frame_and_the_end_does_not_wait(scripted, hosted, monkeypatch):
    monkeypatch.setattr(endpoint, "FRAME_SECONDS", 600)
    scripted.say(Say("a b c d e", token_delay=0.01))
    assert [text async for text in Reply(hosted(timeout=30), HELLO)] == ["a", " b c d e"]


async def test_a_stream_may_be_cut_anywhere(scripted, hosted):
    body = b": hello\n\n" + event({"content": "冷\u2028"}) + event({"content": "😀"}, "stop")
    body = body.replace(b"\n", b"\r\n").replace(b"data: ", b"data:").rstrip()
    scripted.say(Raw([body[at : at + 2] for at in range(0, len(body), 2)]))
    assert (await streamed(hosted())).text == "冷\u2028😀"


async def test_a_server_that_ignores_stream(scripted, hosted):
    body = {"choices": [{"message": {"content": "ok", "reasoning": "hm"}}]}
    scripted.say(Raw([b"\n\n", json.dumps(body).encode()], "application/json"))
    assert (await streamed(hosted())).text == "ok"


async def test_with_thinking_on_a_thought_with_no_opening_tag_is_hidden(scripted, hosted):
    scripted.say("Let me see.\n</think>\n\nAnswer")
    assert (await streamed(hosted(thinking=True))).text == "Answer"
    assert (await whole(hosted())).text == "Answer"


@pytest.mark.parametrize(
    "fragments",
    [
        [(0, "a", "f", '{"x"'), (1, "b", "g", ""), (0, "", None, ": 1}")],
        [(0, "a", "f", '{"x"'), (0, "a", "f", ": 1}"), (0, "b", "g", "{}")],
        [(None, None, "f", {"x": 1}), (None, None, "g", None)],
    ],
    ids=["interleaved", "names repeat and the index does not move", "no index or id"],
)
async def test_tool_call_fragments_join(scripted, hosted, fragments):
    calls = [
        {"index": index, "id": call_id, "function": {"name": name, "arguments": arguments}}
        for index, call_id, name, arguments in fragments
    ]
    scripted.say(Raw([*(event({"tool_calls": [call]}) for call in calls), event({}, "stop")]))
    calls = (await streamed(hosted())).tool_calls
    assert [(call["name"], call["args"]) for call in calls] == [("f", {"x": 1}), ("g", {})]
    assert len({call["id"] for call in calls} - {None, ""}) == 2


async def test_broken_arguments_are_not_sent_back(scripted, hosted):
    scripted.say(Say(calls=[("calculator", '{"expression": "1')]), "ok")
    first = await streamed(hosted())
    result = ToolMessage("not JSON", tool_call_id=first.invalid_tool_calls[0]["id"])
    await whole(hosted(), [*HELLO, first.message, result])
    assert scripted.requests[1]["messages"][1]["tool_calls"][0]["function"]["arguments"] == "{}"


async def test_an_agent_runs_tools_and_streams_events_and_usage(scripted, hosted):
    scripted.say(Say(calls=[SUM]), Say("It is 70."))
    calls = []
    agent = create_agent(hosted(on_call=calls.append, api_key="secret-key"), [calculator])
    events = [event async for event in agent.astream_events({"messages": HELLO})]
    tokens = [e["data"]["chunk"].content for e in events if e["event"] == "on_chat_model_stream"]
    messages = events[-1]["data"]["output"]["messages"]
    assert "".join(tokens) == "It is 70."
    assert [message.content for message in messages] == ["hello", "", "70", "It is 70."]
    usage = total_usage(messages[1::2])
    assert (usage["model_calls"], usage["output_tokens"]) == (2, 14)
    assert usage["input_tokens"] == sum(call.input_tokens for call in calls) > 0
    assert all(0 < call.first_token_seconds <= call.seconds for call in calls)
    assert "secret-key" not in repr(events)


def test_an_agent_never_runs_a_call_that_was_cut_off(scripted, hosted):
    scripted.say(Say(calls=[("calculator", '{"expression": "10+2')], finish_reason="length"))
    messages = create_agent(hosted(), [calculator]).invoke({"messages": HELLO})["messages"]
    assert [message.type for message in messages] == ["human", "ai"]


def test_structured_output(scripted, hosted):
    class City(BaseModel):
        name: str

    scripted.say(Say(calls=[("City", {"name": "北京"})]))
    assert hosted().with_structured_output(City).invoke("where?") == City(name="北京")


@pytest.mark.parametrize("ask", [streamed, whole])
@pytest.mark.parametrize("form", ["{}", "```json\n{}\n```"])
async def test_without_tool_calling_tools_work_through_the_prompt(scripted, hosted, ask, form):
    scripted.say(form.format(json.dumps({"tool": SUM[0], "arguments": SUM[1]})), '{"sum": 70}')
    model = hosted(tool_calling=False).bind_tools([calculator])
    first = await ask(model)
    result = ToolMessage("70", tool_call_id=first.tool_calls[0]["id"])
    second = await ask(model, [*HELLO, first.message, result])
    assert (first.text, first.tool_calls[0]["name"], first.tool_calls[0]["args"]) == ("", *SUM)
    assert (second.text, second.tool_calls) == ('{"sum": 70}', [])
    sent = scripted.requests[1]
    assert "tools" not in sent and not traits_of(model).tool_calling
    assert [turn["role"] for turn in sent["messages"]] == ["system", "user", "assistant", "user"]
    assert "calculator(expression: string)" in sent["messages"][0]["content"]


@pytest.mark.slow
async def test_500_streams_are_open_at_once(scripted, hosted):
    all_open = asyncio.Barrier(500)
    scripted.say(Raw([event({"content": "a"}), all_open.wait, event({"content": "b"}, "stop")]))
    model = hosted(gate=CallGate(500, 0))
    replies = await asyncio.gather(*(streamed(model) for _ in range(500)))
    assert [reply.text for reply in replies] == ["ab"] * 500
