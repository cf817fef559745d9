"""The real small model. These show that the path works, not that its answers are good."""

import asyncio
import json
import time
from dataclasses import replace
from importlib.util import find_spec

import pytest
from langchain.agents import create_agent
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from pydantic import BaseModel

from chains.errors import ConfigurationError, ModelTimeoutError, TooLargeError
from chains.models import ModelOptions, Reply, create_model, traits_of
from tests.models.helpers import calculator, streamed, whole

pytestmark = pytest.mark.skipif(not find_spec("mistralrs"), reason="needs the local extra")

NAME = "HuggingFaceTB/SmolLM2-135M-Instruct"
STORY = [HumanMessage("Write a long story")]
QUESTION = HumanMessage("What is 10+20*3?")
TOOL_TEMPLATE = (
    "{% if tools %}<|im_start|>system\n{% for tool in tools %}{{ tool | tojson }}\n{% endfor %}"
    'Call with <tool_call>{"name":..}</tool_call><|im_end|>\n{% endif %}'
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}"
    "<|im_start|>assistant\n"
)


@pytest.fixture(scope="module")
def model():
    return create_model(ModelOptions(provider="local", model=NAME, timeout=600, stall_timeout=600))


def folder_with(template, folder):
    """The same weights under another chat template."""
    from chains.models.weights import find_weights

    for file in find_weights(NAME, print).folder.iterdir():
        if file.name == "tokenizer_config.json":
            config = json.loads(file.read_bytes()) | {"chat_template": template}
            (folder / file.name).write_text(json.dumps(config))
        else:
            (folder / file.name).symlink_to(file)
    return ModelOptions(provider="local", model=str(folder), timeout=600, stall_timeout=600)


def examples():
    turns = []
    for expression, result in [("1+2", "3"), ("7*8", "56"), ("9-4", "5")]:
        call = {"name": "calculator", "args": {"expression": expression}, "id": result}
        turns += [HumanMessage(f"What is {expression}?"), AIMessage("", tool_calls=[call])]
        turns += [ToolMessage(result, tool_call_id=result), AIMessage(f"It is {result}.")]
    return turns


def test_traits(model):
    traits = traits_of(model)
    assert (traits.name, traits.tool_calling, traits.needs_examples) == (NAME, False, True)
    assert (traits.context_tokens, traits.too_small) == (8192, True)
    assert "too small to trust" in traits.warnings[0] and "DASHSCOPE_API_KEY" in traits.warnings[0]


async def test_it_streams_the_same_words_each_time_up_to_a_cap_or_stop(model):
    reply = Reply(model.bind(max_tokens=6), STORY)
    pieces = [text async for text in reply]
    assert (len(pieces), reply.cut_off, reply.message.usage_metadata["output_tokens"]) == (
        6,
        True,
        6,
    )
    stopped = model.invoke(STORY, stop=[pieces[3] + pieces[4]], max_tokens=20)
    assert stopped.content == "".join(pieces[:3])


async def test_the_loop_runs_while_it_thinks(model):
    task = asyncio.create_task(whole(model.bind(max_tokens=4), STORY))
    turns = 0
    while not task.done():
        await asyncio.sleep(0)
        turns += 1
    assert task.result().text and turns > 200


async def engine_goes_idle():
    """Whether it falls quiet within a few tokens' worth of CPU. A story takes far more."""
    started = time.process_time()
    while (before := time.process_time()) - started < 8:
        await asyncio.sleep(0.5)
        if time.process_time() - before < 0.02:
            return True
    return False


async def test_cancelling_stops_the_engine(model):
    started = asyncio.Event()

    async def read():
        async for _ in Reply(model, STORY):
            started.set()

    task = asyncio.create_task(read())
    await started.wait()
    task.cancel()
    assert await engine_goes_idle()
    assert model.own_gate.running == 0


async def test_the_deadline_stops_the_engine(model):
    hurried = model.model_copy(update={"options": replace(model.options, timeout=0.3)})
    with pytest.raises(ModelTimeoutError) as kept_alive:
        await whole(hurried, STORY)
    assert await engine_goes_idle(), kept_alive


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
    state = await create_agent(model, [calculator]).ainvoke({"messages": [*examples(), QUESTION]})
    result, answer = state["messages"][-2:]
    assert (result.type, result.content) == ("tool", "70")
    assert answer.content and not answer.tool_calls


def test_structured_output_is_held_to_its_schema(model):
    class Count(BaseModel):
        many: bool

    assert isinstance(model.with_structured_output(Count).invoke("Are ten cats many?"), Count)


async def test_a_template_with_a_tool_format_uses_it(tmp_path):
    native = create_model(folder_with(TOOL_TEMPLATE, tmp_path))
    assert traits_of(native).tool_calling
    reply = await streamed(native.bind_tools([calculator], max_tokens=60), [*examples(), QUESTION])
    assert reply.text == ""
    assert [call["args"] for call in reply.tool_calls] == [{"expression": "10+20*3"}]


def test_a_file_that_makes_the_engine_panic_is_a_configuration_error(model, tmp_path):
    with pytest.raises(ConfigurationError, match="Cannot load"):
        create_model(folder_with(7, tmp_path))


def test_a_base_model_is_refused(model, tmp_path):
    with pytest.raises(ConfigurationError, match="no chat template"):
        create_model(folder_with(None, tmp_path))
