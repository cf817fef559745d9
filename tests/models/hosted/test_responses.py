"""Models that need the Responses API, behind a host and a name that say nothing."""

import asyncio
import json

import pytest
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage

from chains.errors import AskServeError
from chains.models import Reply
from tests.models.helpers import DONE, HELLO, answered, both_ways, calculator, streamed, whole
from tests.models.strict_servers import NO_TOOLS_WHILE_REASONING, reasoning_model
from tests.support.scripted_model import Fail, Raw, Say
from tests.support.scripted_responses import as_line

SUM = ("calculator", {"expression": "10+20*3"})
WORKING = Say("On it.", calls=[SUM], reasoning="add", fields={"phase": "commentary"})
CALL = {"type": "function_call", "call_id": "c", "name": "calculator", "arguments": "{}"}


@pytest.fixture
def direct(scripted, hosted):
    """A model whose address chooses the Responses API."""
    return hosted(base_url=f"{scripted.url}/responses", retries=0)


def events(*each):
    return Raw([one if isinstance(one, bytes) else as_line(one) for one in each])


@both_ways
@pytest.mark.parametrize("provider", ["compatible", "openai"])
@pytest.mark.parametrize(
    ("thinking", "can_stop", "path", "effort"),
    [
        (False, True, "chat/completions", "none"),
        (True, True, "responses", None),
        (False, False, "responses", "low"),
        (True, False, "responses", None),
    ],
)
async def test_it_learns_once(scripted, hosted, ask, provider, thinking, can_stop, path, effort):
    scripted.script = reasoning_model(WORKING, "70", can_stop=can_stop)
    address = f"{scripted.url}?api-version=preview"
    model = hosted(provider=provider, base_url=address, thinking=thinking, retries=0)
    first = await ask(model.bind_tools([calculator]))
    assert (first.text, [(c["name"], c["args"]) for c in first.tool_calls]) == ("On it.", [SUM])
    learning = len(scripted.requests)
    assert (await ask(model.bind_tools([calculator]), answered(first))).text == "70"
    assert (await ask(model)).text == "70"
    assert scripted.paths[learning:] == [f"/v1/{path}?api-version=preview"] * 2
    last = scripted.requests[-1]
    assert last.get("reasoning_effort", last.get("reasoning", {}).get("effort")) == effort


async def test_calls_that_learn_at_the_same_time_all_succeed(scripted, hosted):
    scripted.script = reasoning_model("ok")
    model = hosted(retries=0).bind_tools([calculator])
    replies = await asyncio.gather(*(whole(model) for _ in range(8)))
    assert [reply.text for reply in replies] == ["ok"] * 8


@pytest.mark.parametrize(
    "refusal",
    [
        Fail(404, "This model is only supported in v1/responses and not in v1/chat/completions."),
        Fail(404, "This is not a chat model."),
        Fail(400, "The chatCompletion operation does not work with the specified model, prod."),
        Fail(400, "prod is not accessible via the /chat/completions endpoint"),
        Fail(400, "prod does not support tools here. Use the Responses API."),
        Fail(400, "Tool calling is unavailable while reasoning is enabled."),
    ],
    ids=lambda refusal: refusal.message[:30],
)
async def test_other_wordings(scripted, hosted, refusal):
    scripted.script = lambda body: refusal if "messages" in body else "ok"
    assert (await whole(hosted().bind_tools([calculator]))).text == "ok"
    assert scripted.paths == ["/v1/chat/completions", "/v1/responses"]


@both_ways
async def test_a_turn_goes_back_with_its_reasoning(scripted, direct, ask):
    scripted.say(WORKING, "70")
    first = await ask(direct)
    await ask(direct, answered(first))
    _, reasoning, message, call, result = scripted.requests[1]["input"]
    sealed = {"summary": [], "encrypted_content": "sealed add"}
    assert reasoning == {"type": "reasoning", "id": "rs_1", **sealed}
    assert (message["phase"], message["content"][0]["text"]) == ("commentary", "On it.")
    assert call == CALL | {"id": "fc_1_0", "call_id": "call_1_0", "arguments": json.dumps(SUM[1])}
    assert result == {"type": "function_call_output", "call_id": "call_1_0", "output": "70"}
    assert first.message.usage_metadata == {
        "input_tokens": 90,
        "output_tokens": 9,
        "total_tokens": 99,
        "input_token_details": {"cache_read": 64},
    }


async def test_the_request(scripted, direct):
    scripted.say("ok")
    picture = [{"type": "text", "text": "This?"}, {"type": "image_url", "image_url": {"url": "u"}}]
    model = direct.bind_tools([calculator], tool_choice="calculator").bind(stop=[";"], max_tokens=5)
    await streamed(model, [SystemMessage("Be brief."), AIMessage("Hi."), HumanMessage(picture)])
    [sent] = scripted.requests
    [tool] = sent.pop("tools")
    assert (tool["name"], tool["strict"]) == ("calculator", False)
    assert tool["parameters"]["required"] == ["expression"]
    assert [(item["role"], item["content"]) for item in sent.pop("input")] == [
        ("system", "Be brief."),
        ("assistant", "Hi."),
        (
            "user",
            [
                {"type": "input_text", "text": "This?"},
                {"type": "input_image", "image_url": "u", "detail": "auto"},
            ],
        ),
    ]
    assert sent == {
        "model": "m",
        "stream": True,
        "store": False,
        "include": ["reasoning.encrypted_content"],
        "temperature": 0.1,
        "max_output_tokens": 16,
        "reasoning": {"effort": "none"},
        "tool_choice": {"type": "function", "name": "calculator"},
    }


@pytest.mark.parametrize(
    ("refused", "complaint"),
    [("include", "Unsupported parameter: 'include'"), ("sealed", "Could not decrypt the content")],
)
async def test_reasoning_that_cannot_go_back_takes_its_ids_along(
    scripted, direct, refused, complaint
):
    scripted.script = lambda body: Fail(400, complaint) if refused in json.dumps(body) else WORKING
    await whole(direct, answered(await whole(direct)))
    items = scripted.requests[-1]["input"]
    assert [item["type"] for item in items[1:3]] == ["message", "function_call"]
    assert not any("id" in item for item in items)


async def test_an_edited_turn_goes_as_it_now_reads(scripted, direct):
    scripted.say(WORKING)
    turns = answered(await whole(direct))
    turns[1].content = "Redacted."
    await whole(direct, turns)
    assert scripted.requests[1]["input"][1]["content"] == "Redacted."


@both_ways
async def test_an_incomplete_reply_is_cut_off(scripted, direct, ask):
    scripted.say(Say("Half", calls=[SUM], finish_reason="length"))
    reply = await ask(direct)
    assert (reply.text, reply.cut_off, reply.tool_calls) == ("Half", True, [])


@both_ways
@pytest.mark.parametrize(
    ("reply", "code"),
    [
        (Say("Half", finish_reason="content_filter"), "content_filtered"),
        (Say(fault={"code": "server_error", "message": "boom"}), "model_failed"),
        (Say(fault={"code": "rate_limit_exceeded"}), "rate_limited"),
        (Say(fault={"code": "context_length_exceeded"}), "context_too_long"),
        (Say(fault={"code": "invalid_prompt"}), "model_refused_request"),
        (events({"type": "error", "code": "insufficient_quota"}), "model_balance_empty"),
        (events({"type": "error", "error": {"code": "bio_policy"}}), "content_filtered"),
        (events({"type": "response.refusal.delta", "delta": "No"}), "content_filtered"),
        (events({"type": "response.output_item.done", "item": CALL}), "model_stream_broken"),
        (events({"type": "response.output_item.added", "item": CALL}, DONE), "model_stream_broken"),
        (events({"type": "response.completed", "response": 1}), "model_bad_reply"),
        (Raw([b"{}"], "application/json"), "model_bad_reply"),
        (Fail(404), "model_not_found"),
    ],
)
async def test_faults(scripted, direct, ask, reply, code):
    scripted.say(reply)
    with pytest.raises(AskServeError) as caught:
        await ask(direct)
    assert caught.value.code == code


async def test_a_whole_refusal_is_filtered_content(scripted, direct):
    output = [{"type": "message", "content": [{"type": "refusal", "refusal": "No"}]}]
    scripted.say(Raw([json.dumps({"output": output}).encode()], "application/json"))
    with pytest.raises(AskServeError, match="content filter"):
        await whole(direct)


@pytest.mark.parametrize("end", [DONE, {"type": "response.completed", "response": {"output": []}}])
async def test_text_streams_and_the_end_need_not_repeat_the_items(scripted, direct, end):
    text = {"type": "response.output_text.delta"}
    scripted.say(
        events(
            text | {"output_index": 0, "delta": "One."},
            text | {"output_index": 1, "delta": "Two."},
            {"type": "response.output_item.done", "output_index": 2, "item": CALL},
            end,
        )
    )
    reply = Reply(direct, HELLO)
    assert [piece async for piece in reply] == ["One.", "\n\nTwo."]
    assert [call["id"] for call in reply.tool_calls] == ["c"]


async def test_with_thinking_on_the_text_is_not_held_to_the_end(scripted, hosted):
    scripted.script = reasoning_model(Say("one two", reasoning="hm"))
    pieces = [text async for text in Reply(hosted(thinking=True).bind_tools([calculator]), HELLO)]
    assert pieces == ["one", " two"]


async def test_with_no_responses_api_reasoning_gives_way_to_tools(scripted, hosted, caplog):
    scripted.script = reasoning_model("ok", can_stop=True, has_responses=False)
    model = hosted(thinking=True, temperature=None)
    await whole(model.bind_tools([calculator]))
    learning = len(scripted.requests)
    await whole(model.bind_tools([calculator]))
    await whole(model)
    assert [sent.get("reasoning_effort") for sent in scripted.requests[learning:]] == ["none", None]
    assert caplog.text.count("calls tools without reasoning") == 1


@pytest.mark.parametrize("thinking", [False, True])
async def test_with_no_way_to_call_tools_the_error_names_the_setting(scripted, hosted, thinking):
    scripted.script = reasoning_model("ok", has_responses=False)
    with pytest.raises(AskServeError, match=r"Responses API.*ASKSERVE_TOOL_CALLING=false"):
        await whole(hosted(thinking=thinking).bind_tools([calculator]))
    assert (await whole(hosted(tool_calling=False).bind_tools([calculator]))).text == "ok"


async def test_a_passing_failure_does_not_turn_reasoning_off(scripted, hosted):
    scripted.say(NO_TOOLS_WHILE_REASONING, Fail(500), NO_TOOLS_WHILE_REASONING, "ok")
    await whole(hosted(thinking=True).bind_tools([calculator]))
    assert scripted.paths == ["/v1/chat/completions", "/v1/responses"] * 2


async def test_an_azure_deployment(scripted, hosted):
    behind = reasoning_model("ok")

    def azure(body):
        if scripted.headers[-1].get("api-key") != "azure-key":
            return Fail(401, "Unauthorized.")
        return Fail(404) if "/prod/responses" in scripted.paths[-1] else behind(body)

    scripted.script = azure
    address = scripted.url.replace("/v1", "/openai/deployments/prod?api-version=2026-01-01")
    model = hosted(base_url=address, api_key="azure-key", retries=0).bind_tools([calculator])
    await whole(model)
    learning = len(scripted.requests)
    assert (await streamed(model)).text == "ok"
    assert scripted.paths[learning:] == ["/openai/responses?api-version=2026-01-01"]
    assert scripted.requests[-1]["model"] == "prod"
    assert "Authorization" not in scripted.headers[-1]


async def test_a_wrong_key_behind_an_azure_gateway_is_tried_both_ways(scripted, hosted):
    scripted.say(Fail(401, "Access denied due to invalid subscription key."))
    with pytest.raises(AskServeError, match="rejected the API key"):
        await whole(hosted(api_key="wrong-key"))
    assert ["api-key" in headers for headers in scripted.headers] == [False, True]
