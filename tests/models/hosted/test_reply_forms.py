"""Replies and errors in the less usual forms that servers give them."""

import json

import pytest

from chains.errors import AskServeError
from tests.models.helpers import DONE, both_ways, calculator, event, streamed, whole
from tests.support.scripted_model import Raw, Say

THOUGHT = {"type": "thinking", "thinking": [{"type": "text", "text": "hmm"}]}
CLOCK = {"name": "clock", "parameters": {"type": "object", "properties": {}}}


def as_json(body, status=200):
    return Raw([json.dumps(body).encode()], "application/json", status)


@pytest.mark.parametrize(
    "thought",
    [
        THOUGHT,
        {"type": "thinking", "thinking": "hmm"},
        {"type": "reasoning", "summary": [{"type": "summary_text", "text": "hmm"}]},
    ],
)
async def test_content_in_parts(scripted, hosted, thought):
    text = [{"type": "text", "text": "Bon"}, {"type": "reference", "reference_ids": [1]}]
    deltas = [event({"content": content}) for content in ([thought], [], text, "jour")]
    message = {"content": [thought, *text, "jour"]}
    scripted.say(Raw([*deltas, event({}, "stop")]), as_json({"choices": [{"message": message}]}))
    for reply in (await streamed(hosted()), await whole(hosted())):
        assert reply.text == "Bonjour"
        assert reply.message.additional_kwargs == {"reasoning_content": "hmm"}


@pytest.mark.parametrize("done", [DONE, DONE.strip()])
async def test_text_and_then_done_is_the_text(scripted, hosted, done):
    scripted.say(Raw([event({"content": "Hello"}), done]))
    reply = await streamed(hosted())
    assert (reply.text, reply.cut_off, len(scripted.requests)) == ("Hello", False, 1)


@both_ways
@pytest.mark.parametrize(
    ("call", "runs"),
    [
        (("calculator", '{"expression": "1"}'), True),
        (("calculator", '{"expression": "1'), False),
        (("calculator", ""), False),
        (("clock", ""), True),
        (("clock", "{"), False),
    ],
)
async def test_with_no_finish_reason_only_a_complete_call_runs(scripted, hosted, ask, call, runs):
    scripted.say(Say(calls=[call], fault="no_reason"))
    reply = await ask(hosted().bind_tools([calculator, CLOCK]))
    assert (len(reply.tool_calls), len(reply.invalid_tool_calls)) == (runs, not runs)


@both_ways
async def test_with_no_finish_reason_a_reply_at_the_cap_is_cut_off(scripted, hosted, ask):
    scripted.say(Say("SELECT a FROM", fault="no_reason"))
    assert [(await ask(hosted(max_tokens=cap))).cut_off for cap in (3, 4)] == [True, False]


@pytest.mark.parametrize(
    "reply", [Say(calls=[("clock", {})], fault="end_early"), Raw([event({}), DONE])]
)
async def test_a_stream_that_only_closes_or_holds_nothing_is_broken(scripted, hosted, reply):
    scripted.say(reply)
    with pytest.raises(AskServeError) as caught:
        await streamed(hosted())
    assert caught.value.code == "model_stream_broken"


@pytest.mark.parametrize(
    "form",
    [
        lambda body: as_json(body, body[0]["error"]["code"]),
        as_json,
        lambda body: Raw([event({"content": "a"}), f"data: {json.dumps(body)}\n\n".encode()]),
        lambda body: Raw([event({"content": "a"}), json.dumps(body, indent=1).encode()]),
        lambda body: Raw([f"error: {json.dumps(body[0]['error'])}\n\n".encode(), DONE]),
    ],
    ids=["status", "with 200", "event", "bare in a stream", "error line"],
)
@pytest.mark.parametrize(
    ("status", "message", "code", "shown"),
    [
        (429, "Resource exhausted", "rate_limited", "limiting"),
        (503, "Busy, secret-key", "model_unavailable", "It said: Busy, ***"),
        (400, "API key not valid.", "model_key_rejected", "rejected"),
        (400, "The input token count (9) exceeds the maximum", "context_too_long", "(9)"),
    ],
)
async def test_an_error_in_an_array(scripted, hosted, form, status, message, code, shown):
    scripted.say(form([{"error": {"code": status, "message": message}}]))
    with pytest.raises(AskServeError) as caught:
        await streamed(hosted(retries=0, api_key="secret-key"))
    assert caught.value.code == code
    assert shown in str(caught.value)
