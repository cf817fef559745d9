"""Runs one tool the same way for a route, an MCP client and the assistant."""

import asyncio
import json
import logging
import math
import traceback
from collections.abc import AsyncGenerator
from functools import cached_property
from typing import Any

from langchain_core.messages import BaseMessage
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool, StructuredTool, Tool, ToolException
from pydantic import ValidationError
from pydantic.v1 import ValidationError as ValidationErrorV1
from pydantic_core import to_jsonable_python

from chains.assistant.arguments import JsonSchema, check_arguments, input_type_for, schema_of
from chains.assistant.options import TOOL_TIMEOUT
from chains.assistant.reach import is_ask_database, keeps_values
from chains.assistant.served_results import without_rows
from chains.caller import caller_for
from chains.database.doubts import for_a_model
from chains.database.query_run import answer_first, without_repeated_rows
from chains.errors import AmbiguousFileError, AskServeError, DeadlineError, InputError, ToolError
from chains.notices import Notice, notices_in, with_restored
from chains.runtime import tracing
from chains.runtime.base import Chain
from chains.runtime.lanes import blocking
from chains.runtime.large_json import encode, is_large, slices
from chains.runtime.schemas import describe_faults
from chains.runtime.trace_filter import filtered

logger = logging.getLogger(__name__)

MAX_EXACT_INTEGER = 2**53


class ToolRunner(Chain[Any, Any]):
    """A tool with checked arguments, a deadline, a JSON result and only `chains.errors`."""

    name: str
    output_type = Any

    def __init__(self, tool: BaseTool, timeout: float) -> None:
        self.tool = tool
        self.name = tool.name
        self.description = tool.description
        self.timeout: float = (tool.metadata or {}).get("timeout", timeout)

    @cached_property
    def arguments_schema(self) -> JsonSchema:
        return schema_of(self.tool)

    @cached_property
    def request_type(self) -> Any:  # type: ignore[override]
        return input_type_for(self.name, self.arguments_schema)

    @cached_property
    def definition(self) -> dict[str, Any]:
        """The tool as a model is offered it."""
        about = {"name": self.name, "description": self.description}
        return {"type": "function", "function": {**about, "parameters": self.arguments_schema}}

    def permitted(self) -> bool:
        """Whether the current caller may use this tool, or a route that does the same."""
        same = (self.tool.metadata or {}).get("same_as_routes", ())
        return any(map(caller_for(self).may_use_route, (f"/tools/{self.name}", *same)))

    async def run(self, request: Any, config: RunnableConfig) -> AsyncGenerator[Any, None]:
        yield await self.serve(request.root, config)

    async def serve(self, given: object, config: RunnableConfig) -> Any:
        """The result for another program's model."""
        if keeps_values(self.tool):
            try:
                # The caller's callbacks would stream it the runs within, and their rows.
                return without_rows(await self.call(given, {**config, "callbacks": []}))
            except AmbiguousFileError as error:
                raise for_a_model(error) from None
        result = await self.call(given, config)
        return answer_first(without_repeated_rows(result)) if is_ask_database(self.tool) else result

    async def call(self, given: object, config: RunnableConfig, call_id: str = "") -> Any:
        """The whole result. `call_id` is what the service's own model knows the call by."""
        with tracing.tool_span(self.name, call_id):
            return await self._checked(given, filtered(config) or {})

    async def _checked(self, given: object, config: RunnableConfig) -> Any:
        deadline = asyncio.timeout(self.timeout)
        try:
            arguments = check_arguments(self.tool, self.arguments_schema, given)
            async with deadline:
                result = await self._invoke(arguments, config)
            return await as_json(result.text if isinstance(result, BaseMessage) else result)
        except AskServeError:
            raise
        except ToolException as error:
            raise ToolError(str(error)) from None
        except (ValidationError, ValidationErrorV1) as error:
            raise InputError(describe_faults(error.errors())) from None
        except Exception as error:
            if deadline.expired():
                message = Notice(
                    "assistant.tool_timeout",
                    "The tool '{name}' did not finish within {seconds:g} seconds.",
                    name=self.name,
                    seconds=self.timeout,
                )
                raise DeadlineError(message, code="tool_timeout") from None
            raise crash_of(self.name, error) from None

    async def _invoke(self, arguments: dict[str, Any], config: RunnableConfig) -> Any:
        """LangChain would run a synchronous tool on the few threads that everything shares."""
        if isinstance(self.tool, StructuredTool | Tool):
            is_async = self.tool.coroutine is not None
        else:
            is_async = any(
                getattr(type(self.tool), name) is not getattr(BaseTool, name)
                for name in ("ainvoke", "arun", "_arun")
            )
        if is_async:
            return await self.tool.ainvoke(arguments, config)
        return await blocking.run(lambda: self.tool.invoke(arguments, config))


def create_tool_runner(tool: BaseTool, *, timeout: float = TOOL_TIMEOUT) -> ToolRunner:
    """A tool's own `metadata={"timeout": seconds}` replaces `timeout`."""
    return ToolRunner(tool, timeout)


def crash_of(name: str, error: Exception) -> AskServeError:
    """Log where an unexpected exception arose. Its text may hold a secret, so it goes nowhere."""
    kind = type(error).__name__
    places = [
        f"  {frame.filename}:{frame.lineno} in {frame.name}"
        for frame in traceback.extract_tb(error.__traceback__)
    ]
    logger.error("The tool '%s' raised %s at:\n%s", name, kind, "\n".join(places))
    return AskServeError(
        Notice(
            "assistant.tool_crashed",
            "The tool '{name}' failed with {kind}. The server's log shows where.",
            name=name,
            kind=kind,
        ),
        code="tool_crashed",
    )


async def as_json(value: object) -> Any:
    """Plain JSON values. As in query results, a number that JSON would bend becomes a string."""
    if isinstance(value, dict) and is_large(value) and all(type(key) is str for key in value):
        return {key: await as_json(item) for key, item in value.items()}
    if isinstance(value, list) and is_large(value):
        items: list[Any] = []
        async for part in slices(value):
            items += _plain(part) if len(part) > 1 else [await as_json(part[0])]
        return items
    return _plain(value)


async def as_text(result: Any) -> str:
    return result if isinstance(result, str) else (await encode(result, compact)).decode()


def compact(value: Any) -> bytes:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode()


def _plain(value: object) -> Any:
    plain = _exact(to_jsonable_python(value, bytes_mode="base64", fallback=str))
    return with_restored(plain, notices_in(value))


def _exact(value: Any) -> Any:
    match value:
        case dict():
            return {key: _exact(item) for key, item in value.items()}
        case list():
            return [_exact(item) for item in value]
        case int() if abs(value) > MAX_EXACT_INTEGER:
            return str(value)
        case float() if not math.isfinite(value):
            return "NaN" if math.isnan(value) else "Infinity" if value > 0 else "-Infinity"
    return value
