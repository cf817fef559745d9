"""The assistant, the tools' routes and /mcp on a real server, with a user's own tools loaded."""

import asyncio
import json
from contextlib import asynccontextmanager

import httpx
import httpx2
import pytest
from jsonschema import Draft202012Validator
from mcp import Client, MCPError
from mcp.client.streamable_http import streamable_http_client

from chains.assistant import McpServer, create_tool_runner, load_mcp_tools
from chains.runtime.base import add_up
from tests.support.scripted_model import Say, run_sql
from tests.support.service import ROOT, Service
from tests.support.waiting import eventually

FULL, NARROW = "full-key-0123456789", "narrow-key-0123456789"
SUM = Say(calls=[("calculator", {"expression": "0.1+0.2"})])
both_protocols = pytest.mark.parametrize("mode", ["auto", "legacy"])


@pytest.fixture(scope="module")
def running(scripted_server):
    from chains.database import sample_database_url

    toml = f"""
        [databases.open]
        url = "{sample_database_url()}"
        [databases.closed]
        url = "{sample_database_url()}"
        [keys.full]
        key = "{FULL}"
        [keys.narrow]
        key = "{NARROW}"
        databases = ["open"]
        routes = ["/mcp", "/sql", "/tools/calculator"]
    """
    files = {"own.py": (ROOT / "tests/assistant/own_tools.py").read_text("utf-8")}
    settings = {"ASKSERVE_TOOLS": "own:ALL", "ASKSERVE_TOOL_TIMEOUT": 300}
    with Service(scripted_server, toml=toml, files=files, **settings) as service:
        service.http.headers.update(bearer(FULL))
        yield service


@pytest.fixture
def server(running, scripted):
    return running


def bearer(key):
    return {"Authorization": f"Bearer {key}"}


@asynccontextmanager
async def connect(server, key=FULL, mode="auto"):
    async with httpx2.AsyncClient(headers=bearer(key), timeout=120, trust_env=False) as http:
        transport = streamable_http_client(f"{server.url}/mcp", http_client=http)
        async with Client(transport, mode=mode) as client:
            yield client


@both_protocols
async def test_the_chains_and_tools_are_served(server, scripted, mode):
    async with connect(server, mode=mode) as client:
        tools = {tool.name: tool for tool in (await client.list_tools()).tools}
        assert {"assistant", "translate", "ask_database", "sql_execute", "greet"} <= set(tools)
        assert tools["calculator"].input_schema["required"] == ["expression"]

        async def call(name, **arguments):
            return (await client.call_tool(name, arguments)).structured_content

        assert await call("calculator", expression="0.1+0.2") == {"result": 0.3}
        assert await call("shout", tool_input="a\u2028字") == {"result": "A\u2028字"}
        scripted.say("Hello")
        assert await call("translate", text="你好", language="en") == {"result": "Hello"}
        scripted.say(run_sql("SELECT 1"))
        assert (await call("ask_database", question="One?", mode="rows"))["rows"] == [[1]]
        scripted.say(SUM, "0.3")
        history = [{"role": "user", "content": "Hi"}]
        assert (await call("assistant", question="Sum?", history=history))["answer"] == "0.3"

        refused = await client.call_tool("sql_execute", {"sql": "DROP TABLE products"})
        assert (refused.is_error, refused.structured_content["code"]) == (True, "sql_refused")
        assert (await call("calculator"))["code"] == "invalid_input"
        assert "etavirp" not in str(await client.call_tool("crash", {"text": "private"}))


async def test_a_tool_says_what_it_may_do_and_what_it_gives(server):
    async with connect(server) as client:
        tools = {tool.name: tool for tool in (await client.list_tools()).tools}
        refused = await client.call_tool("sql_execute", {"sql": "DROP TABLE products"})
        # The client holds each result to its tool's schema.
        for name, arguments in [
            ("sql_execute", {"sql": "SELECT 1, NULL"}),
            ("find_tables", {"query": "products"}),
            ("describe_tables", {"tables": ["products"]}),
            ("find_values", {"query": "耳机"}),
            ("count_text", {"text": "a b"}),
            ("calculator", {"expression": "2^70"}),
        ]:
            assert not (await client.call_tool(name, arguments)).is_error

    def hints(name):
        said = tools[name].annotations
        return said.read_only_hint, said.destructive_hint, said.open_world_hint

    assert hints("sql_execute") == hints("ask_database") == (True, False, False)
    assert hints("web_search") == (True, False, True)
    # Nothing is known of the user's own tool, which the assistant may call.
    assert hints("greet") == hints("assistant") == (False, True, True)
    for tool in tools.values():
        assert tool.output_schema or not tool.annotations.read_only_hint
    schema = Draft202012Validator(tools["sql_execute"].output_schema)
    assert schema.is_valid(refused.structured_content)
    assert not schema.is_valid({"rows": []})


@both_protocols
async def test_a_confined_key_stays_confined(server, mode):
    async with connect(server, NARROW, mode) as narrow, connect(server, FULL, mode) as full:
        listed = (await narrow.list_tools()).tools
        assert {tool.name for tool in listed} == {"calculator", "sql_execute"}
        for name in ("python", "assistant"):
            with pytest.raises(MCPError, match="no tool"):
                await narrow.call_tool(name, {})
        query = {"sql": "SELECT 1", "database": "closed"}
        clients = [narrow, full] * 4
        results = await asyncio.gather(*(c.call_tool("sql_execute", query) for c in clients))
    assert [result.structured_content.get("code") for result in results] == ["forbidden", None] * 4


def test_a_key_is_needed(server):
    refused = httpx.post(f"{server.url}/mcp", json={}, trust_env=False)
    assert refused.status_code == 401
    assert "resource_metadata" not in refused.headers["WWW-Authenticate"]


@both_protocols
async def test_a_disconnect_cancels_the_work(server, mode, tmp_path):
    marker = tmp_path / "marker"

    async def call():
        async with connect(server, mode=mode) as client:
            await client.call_tool("wait", {"marker": str(marker)})

    task = asyncio.create_task(call())
    await eventually(lambda: marker.exists() and marker.read_text() == "started")
    task.cancel()
    await asyncio.wait([task])
    await eventually(lambda: marker.read_text() == "stopped")
    assert "Traceback" not in server.log()


async def test_its_tools_can_join_another_assistant(server):
    remote = McpServer(name="r", url=f"{server.url}/mcp", headers=bearer(NARROW), prefix="r_")
    tools = {tool.name: tool for tool in load_mcp_tools([remote], timeout=120)}
    assert set(tools) == {"r_calculator", "r_sql_execute"}
    assert await create_tool_runner(tools["r_calculator"]).ainvoke({"expression": "6*7"}) == 42


def test_each_tool_has_a_route(server):
    assert server.invoke("/tools/calculator", {"expression": "10+20*3"}) == 70
    assert server.invoke("/tools/ship", {"to": {"city": "Oslo"}})["fee"] == "1.10"
    assert server.invoke("/tools/current_time", {})["weekday"].endswith("day")
    for name, arguments, status, code in [
        ("calculator", {"expression": "1", "x": 1}, 422, "invalid_input"),
        ("calculator", {"expression": "9^9^9"}, 422, "tool_failed"),
        ("crash", {"text": "private"}, 500, "tool_crashed"),
    ]:
        response = server.post(f"/tools/{name}/invoke", arguments)
        assert (response.status_code, response.json()["code"]) == (status, code)
    assert server.post("/tools/read_file/invoke", {"path": "a"}).status_code == 404
    schema = server.http.get("/tools/ship/input_schema").json()
    assert schema["properties"]["to"]["required"] == ["city"]


def test_the_assistant_streams_and_hides_a_crash_everywhere(server, scripted):
    turn = Say(calls=[*SUM.calls, ("crash", {"text": "private"})])
    streams = {}
    for kind in ("stream", "stream_events", "stream_log"):
        scripted.say(turn, "It is 0.3.")
        streams[kind] = list(server.events(f"/assistant/{kind}", {"input": "Sum?"}))
        assert streams[kind][-1][0] == "end"
    scripted.say(turn, "It is 0.3.")
    result = server.invoke("/assistant", {"question": "Sum?"})
    assert add_up([data for name, data in streams["stream"] if name == "data"]) == result
    events = {(data["event"], data["name"]) for _, data in streams["stream_events"] if data}
    assert ("on_tool_end", "calculator") in events
    assert "etavirp" not in json.dumps(streams) + server.log()
