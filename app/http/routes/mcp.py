"""The tools and the assistant as an MCP server, over stateless streamable HTTP."""

import asyncio
import importlib
import logging
import re
import secrets
from collections.abc import Sequence
from contextvars import ContextVar
from functools import cache, cached_property
from importlib.metadata import version
from typing import TYPE_CHECKING, Any

from fastapi import FastAPI
from pydantic import TypeAdapter
from starlette.routing import Route
from starlette.types import Message, Receive, Scope, Send

from app import registry
from app.http.errors import failure_of
from app.http.middleware.delivery import make_room
from app.http.scopes import MCP
from app.wiring import Services
from chains.assistant import ToolRunner, create_tool_runner
from chains.assistant.reach import is_outside, is_read_only, keeps_values
from chains.assistant.served_results import steps_without_rows
from chains.assistant.tool_runner import as_text, compact
from chains.assistant.tools.common import chain_as_tool
from chains.caller import current_caller
from chains.database.doubts import for_a_model
from chains.database.query_run import answer_first, without_repeated_rows
from chains.errors import AmbiguousFileError, AskServeError
from chains.runtime.lanes import compute
from chains.runtime.large_json import encode, is_large, pieces_of

if TYPE_CHECKING:
    from mcp import types
    from mcp.server import Server


def add_mcp(app: FastAPI, services: Services) -> None:
    app.router.routes.append(Route(MCP, _Endpoint(services), include_in_schema=False))


class _Endpoint:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._tools = services.tool_runners

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if "_server" not in vars(self):
            await asyncio.to_thread(importlib.import_module, "mcp.server")
        from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
        from mcp.server.transport_security import TransportSecuritySettings

        # With a manager for each request, its handlers are children of the request's task: they
        # see its caller, and end when it does. Host, Origin and size are checked before this.
        manager = StreamableHTTPSessionManager(
            self._server,
            stateless=True,
            security_settings=TransportSecuritySettings(enable_dns_rebinding_protection=False),
            max_request_body_size=1 << 40,
        )
        _large_result.set(large := _LargeResult(scope, send))
        async with manager.run():
            await manager.handle_request(scope, receive, large.send)

    @cached_property
    def _server(self) -> "Server[Any]":
        from mcp.server import Server

        # The SDK announces each manager's start and end.
        logging.getLogger("mcp").setLevel(logging.WARNING)
        return Server(
            "askserve",
            version=version("askserve"),
            on_list_tools=self._list_tools,
            on_call_tool=self._call_tool,
        )

    @cached_property
    def _chains(self) -> dict[str, ToolRunner]:
        """Those that are served as tools of their own name."""
        runners = {}
        for entry in (each for each in registry.CHAINS if each.mcp_description):
            metadata = {"outside": False}
            if entry.gives_rows:
                metadata["shares_values"] = self._services.sql_options.share_values
            chain = self._services.chain(entry)
            tool = chain_as_tool(chain, entry.name, entry.mcp_description, None, **metadata)
            runners[entry.name] = create_tool_runner(tool)
        return runners

    def _permitted(self) -> dict[str, ToolRunner]:
        tools = {tool.name: tool for tool in self._tools if tool.permitted()}
        for entry in registry.usable_by(current_caller()):
            if entry.mcp_description:
                tools.setdefault(entry.name, self._chains[entry.name])
        return tools

    def _is_assistant(self, tool: ToolRunner) -> bool:
        return tool is self._chains[registry.ASSISTANT.name]

    async def _list_tools(self, *_: Any) -> "types.ListToolsResult":
        from mcp import types

        tools = self._permitted().values()
        others = [tool for tool in tools if not self._is_assistant(tool)]

        def describe() -> list[types.Tool]:
            return [_described(tool, () if tool in others else others) for tool in tools]

        return types.ListToolsResult(tools=await compute(describe, characters=0))

    async def _call_tool(
        self, _: Any, call: "types.CallToolRequestParams"
    ) -> "types.CallToolResult":
        from mcp import MCPError, types

        tool = self._permitted().get(call.name)
        if tool is None:
            message = f"There is no tool '{call.name[:64]}' that this key may use."
            raise MCPError(types.INVALID_PARAMS, message)
        keeping = {each.name for each in self._tools if keeps_values(each.tool)}
        try:
            result = await tool.serve(call.arguments or {}, {})
            if self._is_assistant(tool):
                result = answer_first(without_repeated_rows(result))
                result = steps_without_rows(result, keeping) if keeping else result
            structured = result if isinstance(result, dict) else {"result": result}
            if is_large(result):
                text, structured = await _large_result.get().stand_ins(result, structured)
            else:
                text = await as_text(result)
        except AskServeError as error:
            if keeping and isinstance(error, AmbiguousFileError):
                error = for_a_model(error)
            failure = failure_of(error)
            return types.CallToolResult(
                content=[types.TextContent(text=failure.detail)],
                structured_content={"detail": failure.detail, "code": failure.code}
                | failure.extras,
                is_error=True,
            )
        return types.CallToolResult(
            content=[types.TextContent(text=text)], structured_content=structured
        )


class _LargeResult:
    """The SDK copies and checks a result many times over, with the event loop held throughout.

    So it is given stand-ins, and the result takes their place in the bytes that it sends.
    """

    def __init__(self, scope: Scope, send: Send) -> None:
        self._scope = scope
        self._send = send
        self._written: dict[bytes, bytes] = {}

    async def stand_ins(self, result: Any, structured: Any) -> tuple[str, dict[str, Any]]:
        """For the text and for the structured content."""
        if isinstance(result, str):
            as_string = compact(result)
        else:
            quoted = [compact(piece.decode())[1:-1] async for piece in pieces_of(result, compact)]
            as_string = b"".join([b'"', *quoted, b'"'])
        as_object = await encode(structured, compact)
        make_room(self._scope, len(as_string) + len(as_object))
        text, content = secrets.token_hex(16), {secrets.token_hex(16): 0}
        self._written = {compact(text): as_string, compact(content): as_object}
        return text, content

    async def send(self, message: Message) -> None:
        if self._written and "headers" in message:
            headers = [pair for pair in message["headers"] if pair[0] != b"content-length"]
            message = {**message, "headers": headers}
        elif self._written and "body" in message:
            parts = re.split(b"(%b)" % b"|".join(map(re.escape, self._written)), message["body"])
            message = {**message, "body": b"".join(self._written.get(each, each) for each in parts)}
        await self._send(message)


_large_result: ContextVar[_LargeResult] = ContextVar("large_result")


def _described(runner: ToolRunner, may_call: Sequence[ToolRunner] = ()) -> "types.Tool":
    """It may do whatever the tools that it calls may. Clients take silence for "destructive"."""
    from mcp import types

    tools = [each.tool for each in (runner, *may_call)]
    only_reads = all(map(is_read_only, tools))
    returns = (runner.tool.metadata or {}).get("returns")
    return types.Tool(
        name=runner.name,
        description=runner.description,
        input_schema=runner.arguments_schema,
        output_schema=None if returns is None else _output_schema(returns),
        annotations=types.ToolAnnotations(
            read_only_hint=only_reads,
            destructive_hint=not only_reads,
            open_world_hint=any(map(is_outside, tools)),
        ),
    )


@cache
def _output_schema(returns: Any) -> dict[str, Any]:
    schema = TypeAdapter(returns).json_schema(mode="serialization")
    shared = {"$defs": schema.pop("$defs")} if "$defs" in schema else {}
    if schema.get("type") != "object":
        schema = {"properties": {"result": schema}, "required": ["result"]}
    # Some clients hold an error's structured content to the schema too.
    either = [{"required": schema.get("required", [])}, {"required": ["detail", "code"]}]
    return {"type": "object", "properties": schema.get("properties", {}), "anyOf": either, **shared}
