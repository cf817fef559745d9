import socket
import sys

import pytest

from chains.assistant import McpServer, create_tool_runner, load_mcp_tools
from chains.errors import ConfigurationError, InputError, ToolError, UnavailableError
from tests.support.waiting import free_port

pytestmark = pytest.mark.slow

SERVER = """
import os
from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError

server = MCPServer("shop")

@server.tool(name="stock.count")
def count(config: str) -> int:
    "Count the stock."
    if config == "none":
        raise ToolError("No such item.")
    return int(os.environ["STOCK"])

server.run()
"""


async def test_tools_of_a_server_started_by_a_command(tmp_path):
    script = tmp_path / "server.py"
    script.write_text(SERVER)
    server = McpServer(
        name="shop", command=sys.executable, args=(str(script),), env={"STOCK": "7"}, prefix="shop_"
    )
    [tool] = load_mcp_tools([server], timeout=120)
    runner = create_tool_runner(tool, timeout=120)
    assert (runner.name, runner.description) == ("shop_stock_count", "Count the stock.")
    assert await runner.ainvoke({"config": "tea"}) == 7
    with pytest.raises(ToolError, match="No such item"):
        await runner.ainvoke({"config": "none"})
    with pytest.raises(InputError, match="config"):
        await runner.ainvoke({})
    script.write_text("")
    with pytest.raises(UnavailableError, match="'shop' failed"):
        await runner.ainvoke({"config": "tea"})


def test_servers_that_fail_or_hang_are_reported_and_left_out(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        servers = [
            McpServer(name="down", url=f"http://127.0.0.1:{free_port()}/mcp?key=s3cret"),
            McpServer(name="silent", url=f"http://127.0.0.1:{silent.getsockname()[1]}/mcp"),
            McpServer(name="missing", command=str(tmp_path / "missing")),
            McpServer(name="mute", command=sys.executable, args=("-c", "open(0).read()")),
        ]
        reports = []
        assert load_mcp_tools(servers, timeout=1, report=reports.append) == []
    assert {line.split("'")[1] for line in reports} == {server.name for server in servers}
    assert "s3cret" not in str(reports) + repr(servers)


def test_a_server_has_a_url_or_a_command():
    with pytest.raises(ConfigurationError, match="either a url or a command"):
        McpServer(name="empty")
