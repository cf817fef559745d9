import asyncio
import time
from email.utils import formatdate

import pytest

from chains import errors
from chains.models import CallGate, Reply
from chains.models.calls.faults import retry_after_in
from tests.models.helpers import HELLO, calculator, event, streamed, whole
from tests.support.scripted_model import Fail, Raw, Say
from tests.support.waiting import eventually, free_port

KEY = "0a1b2c3d4e5f6789"
QUOTA = {"code": "insufficient_quota", "type": "insufficient_quota"}
SPENT = {"code": "credit_balance_exhausted", "type": "insufficient_quota"}
NGINX = Raw([b"<html><h1>502 Bad Gateway</h1></html>"], "text/html", 502)


@pytest.mark.parametrize("ask", [streamed, whole])
@pytest.mark.parametrize(
    ("provider", "failure", "kind", "code", "attempts"),
    [
        ("openai", Fail(429), errors.RateLimitedError, "rate_limited", 3),
        ("dashscope", Fail(429, **QUOTA), errors.RateLimitedError, "rate_limited", 3),
        ("openai", Fail(429, **QUOTA), errors.ModelError, "model_balance_empty", 1),
        ("openai", Fail(429, **SPENT), errors.ModelError, "model_balance_empty", 1),
        ("deepseek", Fail(402), errors.ModelError, "model_balance_empty", 1),
        ("dashscope", Fail(400, code="Arrearage"), errors.ModelError, "model_balance_empty", 1),
        (
            "dashscope",
            Fail(403, code="AllocationQuota.FreeTierOnly"),
            errors.ModelError,
            "model_balance_empty",
            1,
        ),
        ("openai", Fail(401, f"Bad key {KEY[:8]}"), errors.ModelError, "model_key_rejected", 1),
        ("openai", Fail(403, f"{KEY} may not"), errors.ModelError, "model_refused_request", 1),
        ("openai", Fail(404), errors.ModelError, "model_not_found", 1),
        ("openai", Fail(500, f"header was {KEY}"), errors.ModelError, "model_failed", 3),
        ("openai", NGINX, errors.ModelError, "model_failed", 3),
        ("deepseek", Fail(503), errors.ModelUnavailableError, "model_unavailable", 3),
        (
            "dashscope",
            Fail(400, code="data_inspection_failed"),
            errors.ContentFilteredError,
            "content_filtered",
            1,
        ),
        (
            "openai",
            Say(finish_reason="content_filter"),
            errors.ContentFilteredError,
            "content_filtered",
            1,
        ),
        (
            "openai",
            Fail(400, code="context_length_exceeded"),
            errors.TooLargeError,
            "context_too_long",
            1,
        ),
        (
            "dashscope",
            Fail(400, "Range of input length should be [1, 129024]"),
            errors.TooLargeError,
            "context_too_long",
            1,
        ),
        (
            "compatible",
            Fail(400, "gemma does not support tools"),
            errors.ModelError,
            "model_lacks_tools",
            1,
        ),
        ("compatible", Raw([b"<html>"], "text/html"), errors.ModelError, "model_bad_reply", 1),
        ("compatible", Raw([b"{}"], "application/json"), errors.ModelError, "model_bad_reply", 1),
        ("compatible", Raw([b"data: [1]\n\n"]), errors.ModelError, "model_bad_reply", 1),
        ("compatible", Raw([b'data: {"cho']), errors.ModelError, "model_stream_broken", 3),
    ],
)
async def test_each_fault(scripted, hosted, ask, provider, failure, kind, code, attempts):
    scripted.say(failure)
    with pytest.raises(errors.AskServeError) as caught:
        await ask(hosted(provider=provider, api_key=KEY))
    assert (type(caught.value), caught.value.code) == (kind, code)
    assert len(scripted.requests) == attempts
    assert KEY[:8] not in str(caught.value)
    assert "<html" not in str(caught.value)
    assert (caught.value.retry_after is not None) == (kind is errors.RateLimitedError)


async def test_an_unreachable_server_is_named_without_its_password(hosted):
    port = free_port()
    with pytest.raises(errors.ModelUnavailableError, match=f" 127.0.0.1:{port}") as caught:
        await whole(hosted(base_url=f"http://me:hunter2@127.0.0.1:{port}/v1"))
    assert "hunter2" not in str(caught.value)


async def test_a_retry_waits_as_long_as_the_provider_asks(scripted, hosted):
    arrivals = []

    def script(body):
        arrivals.append(time.monotonic())
        return "ok" if len(arrivals) > 1 else Fail(429, headers={"Retry-After": "0.3"})

    scripted.script = script
    assert (await whole(hosted())).text == "ok"
    assert arrivals[1] - arrivals[0] >= 0.29


async def test_a_long_wait_is_left_to_the_caller(scripted, hosted):
    scripted.say(Fail(429, headers={"Retry-After": "90"}))
    with pytest.raises(errors.RateLimitedError) as caught:
        await whole(hosted())
    assert (caught.value.retry_after, len(scripted.requests)) == (90, 1)


def test_forms_of_retry_after():
    assert retry_after_in({"retry-after-ms": "250", "retry-after": "1"}) == 0.25
    assert 900 < retry_after_in({"retry-after": formatdate(time.time() + 1000)}) <= 1000
    assert [retry_after_in({"retry-after": bad}) for bad in ("soon", "inf", "nan")] == [None] * 3


@pytest.mark.parametrize(
    ("fault", "code"),
    [
        ("end_early", "model_stream_broken"),
        ({"message": "boom"}, "model_failed"),
        ({"code": "data_inspection_failed"}, "content_filtered"),
        ({"code": "limit_burst_rate"}, "rate_limited"),
        ("stall", "model_timeout"),
        ("keep_alive", "model_timeout"),
    ],
)
async def test_nothing_is_asked_again_after_text_was_sent(scripted, hosted, fault, code):
    scripted.say(Say("Half", fault=fault, token_delay=0.01), "never")
    seen = []
    with pytest.raises(errors.AskServeError) as caught:
        async for text in Reply(hosted(stall_timeout=1, fallback="second"), HELLO):
            seen.append(text)
    assert (seen, caught.value.code, len(scripted.requests)) == (["Half"], code, 1)
    await eventually(lambda: scripted.open_calls == 0)


@pytest.mark.parametrize("fault", ["end_early", {"message": "boom"}])
async def test_a_stream_that_fails_before_any_text_is_asked_again(scripted, hosted, fault):
    broken = Say("<think>hm", calls=[("calculator", {"expression": "1"})], fault=fault)
    scripted.say(broken, Say(calls=[("calculator", {"expression": "2"})]))
    reply = await streamed(hosted().bind_tools([calculator]))
    assert [call["args"] for call in reply.tool_calls] == [{"expression": "2"}]


@pytest.mark.parametrize(
    ("ask", "reply"),
    [
        (whole, Say(delay=60)),
        (streamed, Say(delay=60)),
        (streamed, Say(fault="keep_alive")),
        (streamed, Say("on " * 6000, token_delay=0.01)),
    ],
)
async def test_the_deadline_covers_the_whole_call(scripted, hosted, ask, reply):
    scripted.say(reply)
    with pytest.raises(errors.ModelTimeoutError, match=r"within 0\.3 s"):
        await ask(hosted(timeout=0.3))
    await eventually(lambda: scripted.open_calls == 0)


async def test_a_slow_start_is_not_a_stall(scripted, hosted):
    scripted.say(Raw([event({"role": "assistant"}), lambda: asyncio.sleep(1.2), event({}, "stop")]))
    assert (await streamed(hosted(stall_timeout=1))).message.response_metadata["finish_reason"]


@pytest.mark.parametrize("ask", [streamed, whole])
async def test_the_fallback_answers_with_the_same_tools(scripted, hosted, ask):
    scripted.script = lambda body: "rescued" if body["model"] == "second" else Fail(402)
    calls = []
    reply = await ask(hosted(fallback="second", on_call=calls.append).bind_tools([calculator]))
    assert (reply.text, reply.message.response_metadata["model_name"]) == ("rescued", "second")
    assert scripted.requests[1]["tools"] == scripted.requests[0]["tools"]
    assert [(c.model, c.error_code) for c in calls] == [
        ("m", "model_balance_empty"),
        ("second", None),
    ]


async def test_filtered_content_does_not_go_to_the_fallback(scripted, hosted):
    scripted.say(Fail(400, code="content_filter"), "never")
    with pytest.raises(errors.ContentFilteredError):
        await whole(hosted(fallback="second"))


@pytest.mark.parametrize(
    ("ask", "reply"), [(whole, Say(delay=600)), (streamed, Say("Half", fault="stall"))]
)
async def test_cancelling_closes_the_connection_and_frees_the_slot(scripted, hosted, ask, reply):
    scripted.say(reply)
    gate, calls = CallGate(1, 0), []
    task = asyncio.create_task(ask(hosted(gate=gate, on_call=calls.append)))
    await eventually(lambda: scripted.open_calls == 1)
    task.cancel()
    await eventually(lambda: scripted.open_calls == gate.running == 0)
    assert [call.error_code for call in calls] == ["cancelled"]


async def test_walking_away_from_a_stream_closes_the_connection(scripted, hosted):
    scripted.say(Say("Half", fault="stall"))
    async for _ in Reply(hosted().bind(stop=["x"]), HELLO):
        break
    await eventually(lambda: scripted.open_calls == 0)
    for _ in hosted().stream(HELLO):
        break
    await eventually(lambda: scripted.open_calls == 0)


async def test_a_reader_that_falls_behind_holds_no_slot_and_catches_up_at_once(scripted, hosted):
    scripted.say(Say("one two three", token_delay=0.06))
    gate = CallGate(1, 0)
    stream = aiter(Reply(hosted(gate=gate), HELLO))
    first = await anext(stream)
    await eventually(lambda: gate.running == 0)
    assert [first, *[text async for text in stream]] == ["one", " two three"]
