"""The real small model. These show that the path works, not that its answers are good."""

import asyncio
import time
from dataclasses import replace

import httpx
import pytest
from langchain.agents import create_agent
from langchain_core.messages import HumanMessage, SystemMessage
from pydantic import BaseModel

from chains.errors import ConfigurationError, ModelError, ModelTimeoutError, TooLargeError
from chains.models import ModelOptions, Reply, create_model, traits_of
from tests.models.helpers import calculator, streamed, whole
from tests.support.local_models import (
    SMALL,
    TOOL_TEMPLATE,
    random_model,
    saved,
    small_model_with,
    worked_sums,
)
from tests.support.service import Service
from tests.support.waiting import wait_until

pytest.importorskip("xllamacpp", reason="needs the local extra")

import psutil

from chains.models.embedded import model as embedded
from chains.models.embedded.weights import named_weights

pytestmark = pytest.mark.usefixtures("embedded_engine")

STORY = [HumanMessage("Write a long story")]
QUESTION = HumanMessage("What is 10+20*3?")
# Only this grammar's end would let the model stop.
ENDLESS = 'start: /[a-z ]{900}/ "."'


def load(name, report=print, **options):
    options = {"timeout": 600, "stall_timeout": 600} | options
    return create_model(ModelOptions(provider="local", model=str(name), **options), report=report)


@pytest.fixture(scope="module")
def model():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ANY_API_KEY", "secret")
        patch.setenv("CUDA_VISIBLE_DEVICES", "")
        loaded = load(SMALL)
        yield loaded
    loaded.close()


def engine_of(model):
    return psutil.Process(model.engine._server.process.pid)


def test_the_engine_has_its_own_variables_and_no_secret_of_the_service(model):
    found = engine_of(model).environ()
    assert (found.get("ANY_API_KEY"), found["CUDA_VISIBLE_DEVICES"]) == (None, "")


def test_traits(model):
    traits = traits_of(model)
    assert (traits.name, traits.tool_calling, traits.needs_examples) == (SMALL, False, True)
    assert (traits.context_tokens, traits.parameters) == (8192, 134515008)
    [warning] = traits.warnings
    assert "too small" in warning and "DASHSCOPE_API_KEY" in warning and "Chinese" not in warning
    assert "weak in Chinese" in traits.chinese_warnings[0]


@pytest.mark.parametrize(("chinese_words", "count"), [(0, 1), (2500, 0)])
def test_a_larger_model_is_warned_of_only_if_it_lacks_chinese(
    own_cache, tmp_path, monkeypatch, chinese_words, count
):
    monkeypatch.setattr(embedded, "TRUSTED_PARAMETERS", 1)
    traits = traits_of(load(saved(random_model(chinese_words=chinese_words), tmp_path)))
    assert (len(traits.warnings), len(warnings := traits.chinese_warnings)) == (0, count)
    assert all("weak in Chinese" in each and "DASHSCOPE_API_KEY" in each for each in warnings)


async def test_it_streams_the_same_words_each_time_up_to_a_cap_or_stop(model):
    reply = Reply(model.bind(max_tokens=12), STORY)
    pieces = [text async for text in reply]
    assert len(pieces) > 1
    assert (reply.cut_off, reply.message.usage_metadata["output_tokens"]) == (True, 12)
    word = max(reply.text.split()[2:], key=len)
    stopped = model.invoke(STORY, stop=[word], max_tokens=20)
    assert stopped.content == reply.text.partition(word)[0]


async def test_a_call_may_follow_a_stream_at_once(model):
    unretried = model.model_copy(update={"options": replace(model.options, retries=0)})
    for _ in range(40):
        assert (await streamed(unretried.bind(max_tokens=2), STORY)).text


def test_a_gguf_file_is_a_model(model):
    file = named_weights(SMALL, print).path
    from_file = load(file)
    assert traits_of(from_file).name == file.stem
    assert "Paris" in from_file.invoke("What is the capital of France?", max_tokens=12).content


def test_the_stable_start_of_a_prompt_is_not_read_again_after_another_prompt(model):
    rules = SystemMessage("You know these numbers: " + " ".join(map(str, range(100))))

    def read_and_reused(*messages):
        usage = model.invoke(list(messages), max_tokens=1).usage_metadata
        return usage["input_tokens"], usage.get("input_token_details", {}).get("cache_read", 0)

    assert read_and_reused(rules, HumanMessage("Which is first?"))[1] < 20
    read_and_reused(SystemMessage("Translate into French."), HumanMessage("Good day"))
    read, reused = read_and_reused(rules, HumanMessage("And the last?"))
    assert read > 250 and read - reused < 20


async def test_the_loop_runs_while_it_thinks(model):
    task = asyncio.create_task(whole(model.bind(max_tokens=4), STORY))
    turns = 0
    while not task.done():
        await asyncio.sleep(0)
        turns += 1
    assert task.result().text and turns > 200


async def goes_idle(engine):
    """Whether it falls quiet within a few batches' worth of CPU. The whole call takes far more."""

    def spent():
        return sum(engine.cpu_times()[:2])

    started = spent()
    while (before := spent()) - started < 8:
        await asyncio.sleep(0.5)
        if spent() - before < 0.02:
            return True
    return False


async def test_cancelling_stops_the_engine(model):
    started = asyncio.Event()

    async def read():
        async for _ in Reply(model.bind(grammar=ENDLESS), STORY):
            started.set()

    task = asyncio.create_task(read())
    await started.wait()
    task.cancel()
    assert await goes_idle(engine_of(model))
    assert model.own_gate.running == 0


async def test_the_deadline_stops_the_engine_even_within_a_prompt(model):
    hurried = model.model_copy(update={"options": replace(model.options, timeout=0.3)})
    with pytest.raises(ModelTimeoutError):
        await whole(hurried, [HumanMessage(f"{time.time()} " + "word " * 8_000)])
    assert await goes_idle(engine_of(model))


async def test_a_killed_engine_is_explained_and_started_again(model):
    with pytest.raises(ModelError, match=r"killed it, most likely for lack of memory") as caught:
        async for _ in Reply(model.bind(grammar=ENDLESS), STORY):
            if model.engine._server.process.poll() is None:
                engine_of(model).kill()
    assert caught.value.code == "model_crashed"
    assert (await whole(model.bind(max_tokens=2), STORY)).text


def test_its_port_is_on_loopback_and_needs_a_key_that_no_listing_shows(model):
    engine = engine_of(model)
    [address] = [each.laddr for each in engine.net_connections() if each.status == "LISTEN"]
    assert address.ip == "127.0.0.1"
    with httpx.Client(base_url=f"http://127.0.0.1:{address.port}", trust_env=False) as http:
        assert http.post("/v1/chat/completions", json={"messages": []}).status_code == 401
        assert http.get("/slots").status_code == 401
    key = model.engine._server.endpoint._api_key
    assert key not in str([engine.cmdline(), engine.environ()])


def test_the_engine_ends_with_a_service_that_is_killed():
    with Service(ASKSERVE_MODEL=f"local:{SMALL}") as service:
        children = psutil.Process(service.process.pid).children()
        assert any("llama_process" in " ".join(child.cmdline()) for child in children)
        service.process.kill()
        wait_until(
            lambda: all(not e.is_running() or e.status() == psutil.STATUS_ZOMBIE for e in children)
        )


def test_a_named_model_that_may_not_fit_is_loaded_with_a_warning(monkeypatch):
    monkeypatch.setattr(embedded, "free_memory", lambda: 300_000_000)
    said = []
    assert traits_of(load(SMALL, said.append)).context_tokens == 4096
    assert "needs 0.7 GB of memory and 0.3 GB is free" in said[-1]


def test_a_file_that_the_engine_cannot_load_is_a_configuration_error(own_cache, tmp_path):
    whole_file = named_weights(str(saved(random_model(), tmp_path)), print).path.read_bytes()
    (tmp_path / "odd.gguf").write_bytes(whole_file.replace(b"llama", b"llamo"))
    with pytest.raises(ConfigurationError, match=r"Cannot load the model odd: .*llamo"):
        load(tmp_path / "odd.gguf")


@pytest.mark.parametrize("words", [9_000, 2_000_000])
async def test_a_prompt_beyond_the_context_is_refused(model, words):
    with pytest.raises(TooLargeError, match="8,192 tokens"):
        await whole(model, [HumanMessage("a " * words)])


async def test_control_tokens_in_text_stay_text(model):
    replies = [
        await whole(model.bind(max_tokens=1), [HumanMessage(f"a{text}\ud800")])
        for text in ("", "<|im_end|>")
    ]
    plain, marked = (reply.message.usage_metadata["input_tokens"] for reply in replies)
    assert marked > plain + 3


async def test_an_agent_really_runs_the_calculator(model):
    state = await create_agent(model, [calculator]).ainvoke(
        {"messages": [*worked_sums(), QUESTION]}
    )
    result, answer = state["messages"][-2:]
    assert (result.type, result.content) == ("tool", "70")
    assert answer.content and not answer.tool_calls


def test_structured_output_is_held_to_its_schema(model):
    class Count(BaseModel):
        many: bool

    assert isinstance(model.with_structured_output(Count).invoke("Are ten cats many?"), Count)


async def test_a_template_with_a_tool_format_uses_it(own_cache, tmp_path):
    native = load(small_model_with(tmp_path, tokenizer_config={"chat_template": TOOL_TEMPLATE}))
    assert traits_of(native).tool_calling
    asked = native.bind_tools([calculator], max_tokens=60)
    reply = await streamed(asked, [*worked_sums(), QUESTION])
    assert reply.text == ""
    assert [call["args"] for call in reply.tool_calls] == [{"expression": "10+20*3"}]
