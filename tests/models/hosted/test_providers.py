"""Each profile's requests, as the scripted server receives them."""

import pytest
from langchain_core.messages import ToolMessage

from chains.errors import ConfigurationError, ModelError
from chains.models import ModelOptions, create_model
from chains.models.hosted.providers import PROVIDERS, completions_url, provider_for
from tests.models.helpers import HELLO, calculator, streamed, whole
from tests.support.scripted_model import Fail, Say

WARM = {"temperature": 0.1}
CAP, OPENAI_CAP = {"max_tokens": 4096}, {"max_completion_tokens": 4096}
THINKING_OFF = {"chat_template_kwargs": {"enable_thinking": False}, "reasoning_effort": "none"}


@pytest.mark.parametrize(
    ("provider", "model", "expected"),
    [
        ("dashscope", "", {"model": "qwen-plus", "enable_thinking": False} | WARM | CAP),
        (
            "deepseek",
            "",
            {"model": "deepseek-flash", "thinking": {"type": "disabled"}} | WARM | CAP,
        ),
        ("openai", "", {"model": "gpt-5.4-mini", "reasoning_effort": "none"} | WARM | OPENAI_CAP),
        ("openai", "gpt-4.1", {"model": "gpt-4.1"} | WARM | OPENAI_CAP),
        ("openai", "o3", {"model": "o3"} | OPENAI_CAP),
        ("openai", "nova", {"model": "nova", "reasoning_effort": "none"} | WARM | OPENAI_CAP),
        ("compatible", "qwen3:8b", {"model": "qwen3:8b"} | THINKING_OFF | WARM | CAP),
    ],
)
async def test_request_fields(scripted, hosted, provider, model, expected):
    scripted.say("ok")
    await streamed(hosted(provider=provider, model=model, api_key=" secret-key\r\n"))
    assert scripted.requests == [
        {
            "messages": [{"role": "user", "content": "hello"}],
            "stream": True,
            "stream_options": {"include_usage": True},
            **expected,
        }
    ]
    assert scripted.headers[0]["Authorization"] == "Bearer secret-key"


async def test_a_bound_cap_can_only_lower_the_configured_one(scripted, hosted):
    scripted.say("ok")
    model = hosted(max_tokens=100, extra_body={"top_k": 5, "temperature": None})
    await whole(model.bind(max_tokens=7, stop=[";"]))
    await whole(model.bind(max_tokens=7000))
    assert [request["max_tokens"] for request in scripted.requests] == [7, 100]
    assert (scripted.requests[0]["stop"], scripted.requests[0]["top_k"]) == ([";"], 5)
    assert "temperature" not in scripted.requests[0]


@pytest.mark.parametrize("ask", [streamed, whole])
@pytest.mark.parametrize("provider", ["deepseek", "dashscope"])
async def test_thoughts_go_back_to_the_provider_and_never_into_text(
    scripted, hosted, provider, ask
):
    scripted.say(Say(reasoning="I should add", calls=[("calculator", {"expression": "1"})]), "one")
    model = hosted(provider=provider, thinking=True).bind_tools([calculator], tool_choice="any")
    first = await ask(model)
    await ask(
        model, [*HELLO, first.message, ToolMessage("1", tool_call_id=first.tool_calls[0]["id"])]
    )
    assert first.text == ""
    assert scripted.requests[1]["messages"][1]["reasoning_content"] == "I should add"
    assert "tool_choice" not in scripted.requests[1]
    assert scripted.requests[1]["stream"] == (provider == "dashscope" or ask is streamed)


@pytest.mark.parametrize("provider", ["openai", "compatible"])
@pytest.mark.parametrize(
    "options", [{"thinking": True}, {"extra_body": {"reasoning": {"effort": "high"}}}]
)
async def test_reasoning_that_is_asked_for_stays_on(scripted, hosted, provider, options):
    scripted.say("ok")
    await whole(hosted(provider=provider, model="gpt-6-sol", **options).bind_tools([calculator]))
    assert "reasoning_effort" not in scripted.requests[0]


@pytest.mark.parametrize("ask", [streamed, whole])
async def test_ollama_does_not_think_from_the_first_call(scripted, hosted, ask):
    thoughts = Say(fields={"reasoning": "Let me see"}, finish_reason="length")
    scripted.script = lambda body: "ok" if body.get("reasoning_effort") == "none" else thoughts
    assert ((await ask(hosted())).text, len(scripted.requests)) == ("ok", 1)


@pytest.mark.parametrize(
    "refusal",
    [
        Fail(400, "Unrecognized request argument supplied: reasoning_effort"),
        Fail(400, "{'loc': ('body', 'reasoning_effort'), 'msg': \"Input should be 'low'\"}"),
        Fail(400, "invalid reasoning value: 'none'"),
        Fail(400, "Reasoning is mandatory for this endpoint and cannot be disabled."),
        Fail(400, "Budget 0 is invalid. This model only works in thinking mode."),
        Fail(422, "请求参数有误"),
        Fail(500, "Jinja Exception: Unexpected reasoning effort none."),
        Say(fault={"code": 400, "message": "reasoning_effort is not allowed"}),
    ],
    ids=lambda refusal: getattr(refusal, "message", "in a stream")[:24],
)
async def test_a_server_that_refuses_ollamas_switch_keeps_the_other(scripted, hosted, refusal):
    scripted.script = lambda body: refusal if "reasoning_effort" in body else "ok"
    model = hosted(retries=0)
    assert [(await streamed(model)).text for _ in range(2)] == ["ok", "ok"]
    assert len(scripted.requests) == 3
    assert scripted.requests[-1]["chat_template_kwargs"] == {"enable_thinking": False}


async def test_a_server_that_refuses_the_other_switch_keeps_ollamas(scripted, hosted):
    refusal = Fail(400, 'Unknown name "chat_template_kwargs": Cannot find field.')
    scripted.script = lambda body: refusal if "chat_template_kwargs" in body else "ok"
    await whole(hosted())
    assert [request["reasoning_effort"] for request in scripted.requests] == ["none", "none"]


async def test_a_refusal_that_names_nothing_is_guessed_at_only_until_a_call_succeeds(
    scripted, hosted
):
    model, counts = hosted(), []
    for _ in range(2):
        scripted.reset()
        scripted.say(Fail(400, "No."))
        with pytest.raises(ModelError, match=r"It said: No\."):
            await whole(model)
        counts.append(len(scripted.requests))
        scripted.say("ok")
        await whole(model)
        assert THINKING_OFF.items() <= scripted.requests[-1].items()
    assert counts == [3, 1]


async def test_refused_fields_are_left_out_from_then_on(scripted, hosted):
    def strict(body):
        refused = {"temperature", "chat_template_kwargs", "max_tokens"} & body.keys()
        return Fail(400, f"Unsupported parameter: '{min(refused)}'") if refused else "ok"

    scripted.script = strict
    model = hosted(retries=0)
    assert [(await whole(model)).text for _ in range(2)] == ["ok", "ok"]
    assert len(scripted.requests) == 5
    assert scripted.requests[-1]["max_completion_tokens"] == 4096


async def test_a_field_is_kept_when_leaving_it_out_did_not_help(scripted, hosted):
    bad = Fail(400, "bad input: {'temperature': 0.1}")
    scripted.say(bad, bad, "ok")
    model = hosted()
    with pytest.raises(ModelError):
        await whole(model)
    await whole(model)
    assert ["temperature" in request for request in scripted.requests] == [True, False, True]


async def test_a_cap_beyond_a_small_context_is_dropped_for_that_request(scripted, hosted):
    complaint = "'max_tokens' is too large: 4096. This model's maximum context length is 4096"
    scripted.say(Fail(400, complaint), "ok")
    model = hosted()
    await whole(model)
    await whole(model)
    assert ["max_tokens" in request for request in scripted.requests] == [True, False, True]


async def test_a_key_in_the_environment_goes_to_no_other_server(scripted, hosted, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-for-openai-only")
    scripted.say("ok")
    await whole(hosted())
    assert "Authorization" not in scripted.headers[0]


@pytest.mark.parametrize(
    ("url", "provider"),
    [
        ("https://API.deepseek.com/v1", "deepseek"),
        ("https://ws-1.cn-beijing.maas.aliyuncs.com/compatible-mode/v1", "dashscope"),
        ("https://api.openai.com.example/v1", "compatible"),
    ],
)
def test_a_known_host_gets_its_profile(url, provider):
    assert provider_for(ModelOptions(provider="compatible", base_url=url)) is PROVIDERS[provider]


@pytest.mark.parametrize("path", ["/v1", "/v1/", "/v1/chat/completions"])
def test_base_urls_as_people_paste_them(path):
    url = completions_url(f" http://localhost:8000{path}?api-version=1\n")
    assert str(url) == "http://localhost:8000/v1/chat/completions?api-version=1"


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"provider": "deepseek"}, "DEEPSEEK_API_KEY"),
        ({"provider": "qwen"}, "Unknown model provider"),
        ({"provider": "compatible", "base_url": "http://localhost/v1"}, "ASKSERVE_MODEL"),
        ({"provider": "compatible", "base_url": "localhost:11434", "model": "m"}, "http://"),
        ({"provider": "openai", "api_key": "sk-密钥"}, "non-ASCII"),
        ({"timeout": 0}, "timeout"),
    ],
)
def test_wrong_options_name_their_cause(options, complaint):
    with pytest.raises(ConfigurationError, match=complaint):
        create_model(ModelOptions(**options))
