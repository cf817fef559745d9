"""The tools of other MCP servers. Each call connects anew, so nothing is left to close or mend."""

import asyncio
import logging
import re
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import AsyncExitStack, asynccontextmanager
from typing import TYPE_CHECKING, Any

import anyio
from langchain_core.tools import BaseTool

from chains.assistant.options import McpServer
from chains.errors import ToolError, UnavailableError
from chains.notices import Notice
from chains.runtime.blocking import wait_for
from chains.runtime.fair_queue import FairQueue

if TYPE_CHECKING:
    from mcp import Client, types

logger = logging.getLogger(__name__)

MAX_CONNECTIONS = 8
MAX_LISTING_PAGES = 100


def load_mcp_tools(
    servers: Iterable[McpServer],
    *,
    timeout: float = 20.0,
    report: Callable[[str], None] = logger.warning,
) -> list[BaseTool]:
    """Ask all servers at once. One that fails, or is silent past `timeout`, is left out."""
    servers = list(servers)

    async def tools_of(server: McpServer) -> list[BaseTool]:
        try:
            with anyio.fail_after(timeout):
                listed = await _list_tools(server)
        except Exception as error:
            report(
                Notice(
                    "assistant.mcp_left_out",
                    "{failure} Its tools are left out until a restart.",
                    failure=_describe_failure(server, error),
                )
            )
            return []
        slots = FairQueue(MAX_CONNECTIONS)
        return [_as_tool(server, remote, slots) for remote in listed]

    async def load() -> list[BaseTool]:
        return [tool for tools in await asyncio.gather(*map(tools_of, servers)) for tool in tools]

    return wait_for(load()) if servers else []


@asynccontextmanager
async def _connect(server: McpServer) -> AsyncIterator["Client"]:
    from mcp import Client, StdioServerParameters
    from mcp.client.streamable_http import streamable_http_client
    from mcp.shared._httpx_utils import create_mcp_http_client

    # Its client's INFO lines hold the URL, where some servers take their key.
    logging.getLogger("httpx2").setLevel(logging.WARNING)
    async with AsyncExitStack() as stack:
        if server.url:
            # Making a client reads certificates from the disk.
            http = await asyncio.to_thread(create_mcp_http_client, dict(server.headers))
            http.timeout = None  # The caller sets the deadline.
            await stack.enter_async_context(http)
            client = Client(streamable_http_client(server.url, http_client=http))
        else:
            client = Client(
                StdioServerParameters(
                    command=server.command, args=list(server.args), env=dict(server.env)
                )
            )
        yield await stack.enter_async_context(client)


async def _list_tools(server: McpServer) -> list["types.Tool"]:
    tools, cursor = [], None
    async with _connect(server) as client:
        for _ in range(MAX_LISTING_PAGES):
            page = await client.list_tools(cursor=cursor)
            tools += page.tools
            if not (cursor := page.next_cursor):
                break
    return tools


def _as_tool(server: McpServer, remote: "types.Tool", slots: FairQueue) -> BaseTool:
    async def call(arguments: dict[str, Any]) -> Any:
        try:
            async with slots.slot(), _connect(server) as client:
                result = await client.call_tool(remote.name, arguments)
        except Exception as error:
            message = _describe_failure(server, error)
            raise UnavailableError(message, code="tool_unavailable") from None
        return _read_result(result)

    return _RemoteTool(
        name=re.sub(r"[^A-Za-z0-9_-]", "_", server.prefix + remote.name)[:64],
        description=remote.description or remote.title or remote.name,
        args_schema=remote.input_schema,
        metadata={"outside": server.outside, "private": server.private, "mcp_server": server.name},
        call=call,
    )


class _RemoteTool(BaseTool):
    """Hands the arguments on as one value, so that one may be named `config` or `callbacks`."""

    call: Callable[[dict[str, Any]], Any]

    def _run(self, /, **arguments: Any) -> Any:
        return wait_for(self.call(arguments))

    async def _arun(self, /, **arguments: Any) -> Any:
        return await self.call(arguments)


def _read_result(result: "types.CallToolResult") -> Any:
    text = "\n".join(
        getattr(getattr(part, "resource", part), "text", None) or f"[{part.type} left out]"
        for part in result.content
        if getattr(part, "text", None) != ""
    )
    if result.is_error:
        raise ToolError(
            text or Notice("assistant.no_reason", "The tool failed and gave no reason.")
        )
    match result.structured_content:
        case None:
            return text
        # Servers wrap a value that is not an object in this way.
        case {"result": value, **others} if not others:
            return value
    return result.structured_content


def _describe_failure(server: McpServer, error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    check = "url and headers" if server.url else "command"
    return Notice(
        "assistant.mcp_failed",
        "The MCP server '{name}' failed ({kind}); check its {settings}.",
        name=server.name,
        kind=type(error).__name__,
        settings=check,
    )
