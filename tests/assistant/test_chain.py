import asyncio
import json
import logging

import pytest
from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI

from chains.agent.loop import REPEATED
from chains.assistant import AssistantLimits, create_assistant, create_tools
from chains.caller import Caller, acting_as
from chains.errors import InputError, RateLimitedError, UnusableOutputError
from chains.models import ModelOptions, create_model
from chains.runtime.base import add_up
from tests.support.scripted_model import Fail, Say
from tests.support.waiting import eventually

ASK = {"question": "Well?"}
SUM = ("calculator", {"expression": "(25+18)/2"})
SUM_STEP = {"tool": "calculator", "arguments": SUM[1], "result": 21.5}


def results_in(request):
    return [message["content"] for message in request["messages"] if message["role"] == "tool"]


def offered(request):
    return [entry["function"]["name"] for entry in request.get("tools", [])]


@pytest.fixture(params=["ours", "a user's"])
def any_model(request, model, scripted):
    if request.param == "ours":
        return model
    return ChatOpenAI(base_url=scripted.url, api_key="k", max_retries=0, stream_usage=True)


async def test_calls_of_one_turn_run_together_and_keep_their_order(model, scripted):
    second_ran = asyncio.Event()

    @tool
    async def first() -> str:
        """Ends only after the second."""
        await second_ran.wait()
        return "one"

    @tool
    async def second() -> str:
        """Lets the first end."""
        second_ran.set()
        return "two"

    scripted.say(Say(calls=[("first", {}), ("second", {})]), "Done.")
    result = await create_assistant(model, [first, second]).ainvoke(ASK)
    assert [step["result"] for step in result["steps"]] == ["one", "two"]
    assert results_in(scripted.requests[1]) == ["one", "two"]


async def test_chunks_add_up_to_the_result(any_model, scripted):
    assistant = create_assistant(any_model, create_tools())
    replies = [
        Say("<think>hm</think>\nOne moment.\n", calls=[SUM]),
        Say("<think>so</think>\n\nIt is 21.5 in all.\n", token_delay=0.03),
    ]
    scripted.say(*replies)
    chunks = [chunk async for chunk in assistant.astream(ASK)]
    scripted.say(*replies)
    result = await assistant.ainvoke(ASK)
    assert add_up(chunks) == result
    assert result["answer"] == "One moment.\n\nIt is 21.5 in all."
    assert (result["steps"], result["warnings"]) == ([SUM_STEP], [])
    assert result["usage"]["model_calls"] == 2
    assert result["usage"]["total_tokens"] > result["usage"]["output_tokens"] > 0


async def test_steps_and_tokens_arrive_before_the_end_and_leaving_stops_the_model(model, scripted):
    scripted.say(Say(calls=[SUM]), Say("It is", fault="stall"))
    stream = create_assistant(model, create_tools()).astream(ASK)
    assert await anext(stream) == {"steps": [SUM_STEP]}
    assert (await anext(stream))["answer"].startswith("It")
    assert scripted.open_calls == 1
    await stream.aclose()
    await eventually(lambda: scripted.open_calls == 0)


async def test_cancelling_stops_a_running_tool(model, scripted):
    seen = []

    @tool
    async def slow() -> None:
        """Never ends."""
        seen.append("started")
        try:
            await asyncio.sleep(600)
        finally:
            seen.append("stopped")

    scripted.say(Say(calls=[("slow", {})]))
    limits = AssistantLimits(tool_timeout=600)
    task = asyncio.create_task(create_assistant(model, [slow], limits=limits).ainvoke(ASK))
    await eventually(lambda: seen)
    task.cancel()
    await eventually(lambda: seen == ["started", "stopped"])


def test_synchronous_use(any_model, scripted):
    assistant = create_assistant(any_model, create_tools())
    scripted.say(Say(calls=[SUM]), "21.5", Say(calls=[SUM]), "21.5")
    result = assistant.invoke({"input": "Well?"})
    assert (result["answer"], result["steps"]) == ("21.5", [SUM_STEP])
    assert add_up(list(assistant.stream(ASK))) == result


async def test_history_reaches_the_model_and_old_turns_give_way(scripted):
    options = ModelOptions(
        provider="compatible", base_url=scripted.url, model="m", context_tokens=8000
    )
    assistant = create_assistant(create_model(options), [])
    history = [{"role": "user", "content": "I am Li."}, {"role": "assistant", "content": "Hi."}]
    old = [{"role": "user", "content": "x" * 5000}, {"role": "assistant", "content": "y"}]
    scripted.say("Li.")
    for turns, warnings in ((history, 0), (old + history, 1)):
        result = await assistant.ainvoke({"question": "Who am I?", "history": turns})
        sent = scripted.requests[-1]["messages"][1:]
        assert sent == [*history, {"role": "user", "content": "Who am I?"}]
        assert len(result["warnings"]) == warnings


async def test_planning_runs_nothing(model, scripted):
    scripted.say(Say(calls=[SUM, ("python", {"code": "1"})]))
    result = await create_assistant(model, create_tools()).ainvoke({**ASK, "run_tools": False})
    assert result["steps"] == [
        {"tool": "calculator", "arguments": SUM[1]},
        {"tool": "python", "arguments": {"code": "1"}},
    ]
    assert (result["answer"], len(scripted.requests)) == ("", 1)


async def test_a_direct_result_is_the_answer_but_a_direct_failure_goes_back(model, scripted):
    @tool(return_direct=True)
    def receipt(number: int) -> str:
        """Print a receipt."""
        return f"Receipt {number}"

    scripted.say(*(Say(calls=[("receipt", {"number": n})]) for n in ("x", 7)), "Never asked.")
    result = await create_assistant(model, [receipt]).ainvoke(ASK)
    assert (result["answer"], len(scripted.requests)) == ("Receipt 7", 2)


async def test_every_failure_goes_back_to_the_model(any_model, scripted, caplog):
    caplog.set_level(logging.INFO)
    secret = "p4ss-private"

    @tool
    def crash() -> str:
        """Raises."""
        raise OSError(f"cannot log in with {secret}")

    @tool
    async def hang() -> None:
        """Never ends."""
        await asyncio.sleep(600)

    hang.metadata = {"timeout": 0.05}
    failures = [
        ("calculator", {"formula": "1"}, "formula: unknown field"),
        ("calculator", {"expression": "1/0"}, "divides by zero"),
        ("convert_units", {"value": "many"}, "value: Input should be a valid number"),
        ("teleport", {}, "There is no tool 'teleport'. The tools are: calculator"),
        ("crash", {}, "failed with OSError"),
        ("hang", {}, "did not finish within 0.05 seconds"),
        ("calculator", '{"expression": "1+', "not a JSON object"),
    ]
    scripted.say(Say(calls=[failure[:2] for failure in failures]), "Sorry.")
    result = await create_assistant(any_model, [*create_tools(), crash, hang]).ainvoke(ASK)
    told = results_in(scripted.requests[1])
    for (*_, cause), step, message in zip(failures, result["steps"], told, strict=True):
        assert cause in step["error"]
        assert "result" not in step
        assert message == f"Error: {step['error']}"
    assert result["answer"] == "Sorry."
    assert "in crash" in caplog.text
    assert secret not in json.dumps([result, scripted.requests]) + caplog.text


async def test_at_the_budget_it_answers_with_what_it_has(model, scripted):
    scripted.script = lambda body: Say(calls=[SUM]) if offered(body) else "So far, 21.5."
    limits = AssistantLimits(max_model_calls=3)
    result = await create_assistant(model, create_tools(), limits=limits).ainvoke(ASK)
    assert (result["answer"], result["steps"]) == ("So far, 21.5.", [SUM_STEP] * 2)
    assert "limit of 3 model calls" in result["warnings"][0]
    assert results_in(scripted.requests[-1]) == ["21.5", f"21.5\n{REPEATED}"]


async def test_a_loop_that_repeats_itself_is_stopped(model, scripted):
    scripted.script = lambda body: Say(calls=[SUM]) if offered(body) else "It is 21.5."
    result = await create_assistant(model, create_tools()).ainvoke(ASK)
    assert (result["answer"], result["steps"]) == ("It is 21.5.", [SUM_STEP] * 3)
    assert "kept repeating" in result["warnings"][0]


async def test_a_model_that_only_ever_calls_tools_still_ends(model, scripted):
    scripted.say(Say(calls=[SUM] * 3))
    limits = AssistantLimits(max_tool_calls=4)
    result = await create_assistant(model, create_tools(), limits=limits).ainvoke(ASK)
    assert ["result" in step for step in result["steps"]] == [True] * 4 + [False] * 2
    assert result["answer"].startswith("21.5")
    assert "limit of 4 tool calls" in result["warnings"][0]
    assert len(scripted.requests) == 3


async def test_results_are_capped(model, scripted):
    @tool
    def flood() -> list[str]:
        """Gives too much."""
        return ["字"] * 100_000

    scripted.say(Say(calls=[("flood", {})]), "Much.")
    result = await create_assistant(model, [flood]).ainvoke(ASK)
    [told] = results_in(scripted.requests[1])
    assert 20_000 < len(told) < 20_100
    assert result["steps"][0]["result"] == told
    assert "cut to 20000 characters" in result["warnings"][0]


async def test_a_cut_off_call_is_never_run(any_model, scripted):
    assistant = create_assistant(any_model, create_tools())
    scripted.say(Say("Let me", calls=[SUM], finish_reason="length"))
    result = await assistant.ainvoke(ASK)
    assert (result["answer"], result["steps"]) == ("Let me", [])
    assert "cut off" in result["warnings"][0]
    scripted.say(Say(calls=[SUM], finish_reason="length"))
    with pytest.raises(UnusableOutputError, match="cut off"):
        await assistant.ainvoke(ASK)


async def test_a_providers_error_keeps_its_kind(any_model, scripted):
    scripted.say(Say(calls=[SUM]), Fail(429))
    with pytest.raises(RateLimitedError):
        await create_assistant(any_model, create_tools()).ainvoke(ASK)


async def test_a_confined_caller_is_offered_and_runs_only_its_tools(model, scripted):
    scripted.say(Say(calls=[SUM, ("python", {"code": "1"})]), "Done.")
    with acting_as(Caller(routes=frozenset({"/assistant", "/tools/calculator"}))):
        result = await create_assistant(model, create_tools()).ainvoke(ASK)
    assert offered(scripted.requests[0]) == ["calculator"]
    assert result["steps"][0] == SUM_STEP
    assert result["steps"][1]["error"] == "There is no tool 'python'. The tools are: calculator."


async def test_with_tool_calling_off_the_tools_are_in_the_prompt(scripted):
    options = ModelOptions(
        provider="compatible", base_url=scripted.url, model="m", tool_calling=False
    )
    scripted.say(json.dumps({"tool": SUM[0], "arguments": SUM[1]}), "21.5")
    result = await create_assistant(create_model(options), create_tools()).ainvoke(ASK)
    assert (result["answer"], result["steps"]) == ("21.5", [SUM_STEP])
    assert not any(offered(request) for request in scripted.requests)


async def test_a_model_that_cannot_bind_tools_answers_alone():
    model = GenericFakeChatModel(messages=iter(["Hello there."]))
    result = await create_assistant(model, create_tools()).ainvoke(ASK)
    assert result["answer"] == "Hello there."
    assert "cannot call tools" in result["warnings"][0]


async def test_bad_input_is_named(model):
    with pytest.raises(InputError, match="question"):
        await create_assistant(model, []).ainvoke({"question": "  "})
