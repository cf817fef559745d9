"""The hosted path against a server that others wrote: llama.cpp's, with the 135M model.

It runs on demand, and the usual run leaves it out:

    LLAMA_SERVER=/path/to/llama-server make test ARGS=tests/end_to_end/test_llama_cpp.py
"""

import asyncio
import os
import re
import subprocess

import httpx
import pytest
from langchain_core.messages import HumanMessage, ToolMessage

from chains.errors import ModelError, TooLargeError
from chains.models import ModelOptions, Reply, create_model
from chains.models.embedded.weights import named_weights
from tests.models.helpers import calculator, streamed, whole
from tests.support.local_models import SMALL, TOOL_TEMPLATE, worked_sums
from tests.support.service import run_cli
from tests.support.waiting import eventually, free_port, wait_until

KEY = "only-for-this-test"
CAPITAL = [HumanMessage("What is the capital of France?")]
SUM = [*worked_sums(), HumanMessage("What is 10+20*3?")]


@pytest.fixture(scope="module")
def server(embedded_engine, tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("llama"), free_port()
    (folder / "template").write_text(TOOL_TEMPLATE)
    command = [os.environ["LLAMA_SERVER"], "--model", named_weights(SMALL, print).path]
    command += ["--host", "127.0.0.1", "--port", str(port), "--api-key", KEY, "--parallel", "1"]
    command += ["--ctx-size", "2048", "--threads", "1", "--jinja", "--slots"]
    command += ["--chat-template-file", folder / "template"]
    headers = {"Authorization": f"Bearer {KEY}"}
    with (
        (folder / "log").open("wb") as log,
        subprocess.Popen(command, stdout=log, stderr=log) as process,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", headers=headers, trust_env=False) as http,
    ):

        def is_up():
            assert process.poll() is None, (folder / "log").read_text()
            try:
                return http.get("/health").is_success
            except httpx.TransportError:
                return False

        try:
            wait_until(is_up, 300)
            yield http
        finally:
            process.kill()


def model_on(server, key=KEY):
    address = f"{server.base_url}/v1"
    options = {"model": "smol", "temperature": 0, "timeout": 600, "api_key": key}
    return create_model(ModelOptions(provider="compatible", base_url=address, **options))


def settings(server):
    return {
        "ASKSERVE_BASE_URL": f"{server.base_url}/v1",
        "ASKSERVE_MODEL": "smol",
        "ASKSERVE_MODEL_KEY": KEY,
        "ASKSERVE_MODEL_TIMEOUT": 600,
        "ASKSERVE_MAX_TOKENS": 100,
        "ASKSERVE_TEMPERATURE": 0,
    }


async def test_a_stream_is_the_whole_reply_in_pieces(server):
    model = model_on(server).bind(max_tokens=20)
    reply = Reply(model, CAPITAL)
    pieces = [text async for text in reply]
    assert len(pieces) > 1 and "Paris" in reply.text
    assert reply.text == (await whole(model, CAPITAL)).text
    assert reply.message.usage_metadata["output_tokens"] >= len(pieces)


@pytest.mark.parametrize("read", [streamed, whole])
async def test_a_tool_call_and_its_result(server, read):
    model = model_on(server).bind_tools([calculator], max_tokens=60)
    reply = await read(model, SUM)
    [call] = reply.tool_calls
    assert (call["name"], call["args"], reply.text) == ("calculator", {"expression": "10+20*3"}, "")
    answer = await read(model, [*SUM, reply.message, ToolMessage("70", tool_call_id=call["id"])])
    assert "70" in answer.text


async def test_a_tool_call_that_the_cap_cuts_never_runs(server):
    reply = await streamed(model_on(server).bind_tools([calculator], max_tokens=26), SUM)
    assert (reply.cut_off, reply.tool_calls) == (True, [])


@pytest.mark.parametrize("read", [streamed, whole])
async def test_an_overlong_prompt(server, read):
    with pytest.raises(TooLargeError) as caught:
        await read(model_on(server), [HumanMessage("word " * 3000)])
    assert caught.value.code == "context_too_long"


async def test_a_wrong_key(server):
    with pytest.raises(ModelError) as caught:
        await whole(model_on(server, "another"), CAPITAL)
    assert caught.value.code == "model_key_rejected"


async def test_a_cancelled_call_stops_the_server(server):
    def slot():
        return server.get("/slots", timeout=60).json()[0]

    started = asyncio.Event()

    async def read():
        model = model_on(server).bind(max_tokens=1500, extra_body={"ignore_eos": True})
        async for _ in Reply(model, CAPITAL):
            started.set()

    task = asyncio.create_task(read())
    await started.wait()
    assert slot()["is_processing"]
    task.cancel()
    await eventually(lambda: not slot()["is_processing"], 600)
    assert slot()["next_token"][0]["n_decoded"] < 500


def test_the_doctor_names_the_setting_for_a_model_that_makes_no_call(server):
    report = run_cli("doctor", **settings(server)).stdout
    assert "smol streams an answer" in report
    assert re.search(r"FAILED +smol, calling a tool: .*\n +(Set|Raise) ASKSERVE_", report)
