"""Reply and traits_of, for AskServe's model and for a user's own."""

import asyncio
import gc

import pytest
from langchain_core.caches import InMemoryCache
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.globals import set_llm_cache
from langchain_core.language_models import FakeListChatModel, GenericFakeChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGenerationChunk
from langchain_openai import ChatOpenAI
from openai import DefaultAsyncHttpxClient

from chains import errors
from chains.models import Reply, total_usage, traits_of
from chains.runtime.blocking import iterate, wait_for
from tests.models.helpers import HELLO, calculator, streamed, whole
from tests.support.scripted_model import Fail, Say

both_ways = pytest.mark.parametrize("ask", [streamed, whole])


@pytest.fixture
def own(scripted):
    """With a pool of its own: the default one is shared, and outlives a test's event loop."""
    return ChatOpenAI(
        model="m",
        base_url=scripted.url,
        api_key="plain-key",
        max_retries=0,
        stream_usage=True,
        http_async_client=DefaultAsyncHttpxClient(),
    )


@pytest.fixture(params=["ours", "own"])
def model(request, hosted):
    return hosted(retries=0) if request.param == "ours" else request.getfixturevalue("own")


@both_ways
async def test_text_calls_and_usage(scripted, model, ask):
    scripted.say(Say("<think>hm</think>\nOn it", calls=[("calculator", {"expression": "1"})]))
    reply = await ask(model.bind_tools([calculator]))
    assert (reply.text, reply.message.content, reply.cut_off) == ("On it", "On it", False)
    assert type(reply.message) is AIMessage
    assert [call["args"] for call in reply.tool_calls] == [{"expression": "1"}]
    usage = total_usage([reply, reply.message])
    assert (usage["model_calls"], usage["output_tokens"]) == (2, 40)
    assert usage["total_tokens"] == usage["input_tokens"] + 40 > 40
    assert scripted.requests[0]["stream"] == (ask is streamed)


class Listener(BaseCallbackHandler):
    def __init__(self):
        self.tokens, self.whole = [], None

    def on_llm_new_token(self, token, **_):
        self.tokens.append(token)

    def on_llm_end(self, response, **_):
        self.whole = response.generations[0][0].text


@pytest.mark.parametrize("place", ["call", "binding", "model"])
async def test_a_callback_hears_every_token_wherever_it_is_set(scripted, hosted, place):
    scripted.say(Say("one two three", token_delay=0.03))
    listener, model = Listener(), hosted()
    config = {"callbacks": [listener]}
    model = {
        "call": model,
        "binding": model.with_config(config),
        "model": model.model_copy(update=config),
    }[place]
    await streamed(model, config=config if place == "call" else None)
    assert "".join(listener.tokens) == listener.whole == "one two three"
    assert "lean" not in scripted.requests[0]


async def test_a_whole_reply_reaches_a_callback_and_langchains_cache(scripted, hosted):
    scripted.say("one", "two", "three")
    listener, model = Listener(), hosted()
    await whole(model, config={"callbacks": [listener]})
    assert listener.whole == "one"
    set_llm_cache(InMemoryCache())
    try:
        assert [(await whole(model)).text for _ in range(2)] == ["two", "two"]
    finally:
        set_llm_cache(None)
    assert (await whole(model)).text == "three"
    assert not any("lean" in request for request in scripted.requests)


async def test_a_stream_that_no_callback_hears_keeps_no_chunks(scripted, hosted):
    scripted.say(Say("kept " * 8, token_delay=0.05))
    counts = [
        sum(type(each) is ChatGenerationChunk and "kept" in each.text for each in gc.get_objects())
        async for _ in Reply(hosted(), HELLO)
    ]
    assert len(counts) > 1
    assert max(counts) == 1


@both_ways
async def test_a_call_cut_off_by_the_cap_is_dropped(scripted, model, ask):
    scripted.say(Say(calls=[("sql_execute", '{"sql": "SELECT * FROM t')], finish_reason="length"))
    reply = await ask(model)
    assert (reply.cut_off, reply.tool_calls, reply.invalid_tool_calls) == (True, [], [])


@both_ways
async def test_broken_arguments_are_not_repaired(scripted, model, ask):
    scripted.say(Say(calls=[("sql_execute", '{"sql": "SELECT * FROM t')]))
    reply = await ask(model)
    assert reply.tool_calls == []
    assert [call["name"] for call in reply.invalid_tool_calls] == ["sql_execute"]


@pytest.mark.parametrize(
    ("reply", "code"),
    [
        (Say("Half", fault="end_early"), "model_stream_broken"),
        (Say("Half", fault={"code": "data_inspection_failed"}), "content_filtered"),
        (Say("Half", finish_reason="content_filter"), "content_filtered"),
        (Fail(429), "rate_limited"),
        (Fail(402), "model_balance_empty"),
        (Fail(401), "model_key_rejected"),
        (Fail(400, code="context_length_exceeded"), "context_too_long"),
    ],
)
async def test_faults_have_the_same_codes(scripted, model, reply, code):
    scripted.say(reply)
    with pytest.raises(errors.AskServeError) as caught:
        await streamed(model)
    assert caught.value.code == code


async def test_an_own_models_error_keeps_the_wait_and_loses_the_key(scripted, own):
    scripted.say(Fail(503, "plain-key is busy", headers={"Retry-After": "7"}))
    with pytest.raises(errors.ModelUnavailableError, match=r"\*\*\* is busy") as caught:
        await whole(own)
    assert caught.value.retry_after == 7


@both_ways
async def test_an_own_model_gets_a_deadline(scripted, own, ask):
    scripted.say(Say(delay=60))
    with pytest.raises(errors.ModelTimeoutError):
        await ask(own, timeout=0.2)


def test_an_own_model_survives_mixed_sync_and_async_use(scripted, own):
    scripted.say("ok then")
    assert asyncio.run(whole(own)).text == "ok then"
    assert wait_for(whole(own)).text == "ok then"
    assert list(iterate(aiter(Reply(own, HELLO)))) == ["ok", " then"]


@both_ways
async def test_a_model_with_no_finish_reason_or_usage(ask):
    reply = await ask(FakeListChatModel(responses=["<think>a</think>b <think>"]))
    assert reply.text == "b <think>"
    assert total_usage([reply])["total_tokens"] == 0


async def test_another_providers_cut_off_and_content_blocks():
    blocks = [{"type": "thinking", "thinking": "hm"}, {"type": "text", "text": "Half"}]
    message = AIMessage(blocks, response_metadata={"stop_reason": "max_tokens"})
    reply = await whole(GenericFakeChatModel(messages=iter([message])))
    assert (reply.text, reply.cut_off) == ("Half", True)


async def test_an_unknown_exception_becomes_a_model_error():
    with pytest.raises(errors.ModelError, match="FakeListChatModelError"):
        await streamed(FakeListChatModel(responses=["abc"], error_on_chunk_number=1))


def test_traits(own, hosted):
    wrapped = own.bind_tools([calculator]).with_retry().with_fallbacks([own])
    assert (traits_of(wrapped).name, traits_of(wrapped).tool_calling) == ("m", True)
    assert not traits_of(FakeListChatModel(responses=[""])).tool_calling
    assert traits_of(hosted(context_tokens=4096).bind(stop=["x"])).context_tokens == 4096
