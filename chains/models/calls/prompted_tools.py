"""Tool calls for a model that has no format of its own: one JSON object as its whole reply."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from langchain_core.messages import (
    AIMessage,
    BaseMessage,
    HumanMessage,
    SystemMessage,
    ToolMessage,
    merge_message_runs,
)

Function = Mapping[str, Any]

# A chat template that holds this has a tool format of its own.
CALL_TAG = "<tool_call>"

_HOW_TO_CALL = (
    'To use a tool, reply with only {"tool": NAME, "arguments": {...}}. '
    "When you have its result, or need no tool, answer in plain words. The tools:"
)
_OPENING = re.compile(r'\s*(?:```(?:json)?\s*)?(?=\{\s*"tool"\s*:\s*"([^"]*)")')


def offered(arguments: Mapping[str, Any]) -> tuple[list[Function], bool]:
    """The bound tools that the model may call now, and whether it must call one."""
    functions = [tool["function"] for tool in arguments.get("tools") or ()]
    match arguments.get("tool_choice"):
        case "none":
            return [], False
        case None | False | "auto":
            return functions, False
        case True | "any" | "required":
            return functions, True
        case {"function": {"name": name}} | name:
            return [function for function in functions if function["name"] == name], True


def rewrite(messages: Sequence[BaseMessage], functions: Iterable[Function]) -> list[BaseMessage]:
    """The conversation in plain turns, with the tools described in the system message."""
    turns = [_plain(message) for message in messages]
    if listing := "\n".join(map(_describe, functions)):
        after_system = 1 if turns and isinstance(turns[0], SystemMessage) else 0
        turns.insert(after_system, SystemMessage(f"{_HOW_TO_CALL}\n{listing}"))
    return merge_message_runs(turns)


def _plain(message: BaseMessage) -> BaseMessage:
    if isinstance(message, ToolMessage):
        return HumanMessage(f"Tool result: {message.text}")
    if isinstance(message, AIMessage) and (calls := calls_of(message)):
        lines = (_dump({"tool": name, "arguments": arguments}) for name, arguments in calls)
        return AIMessage("\n".join(lines))
    return message


def calls_of(message: AIMessage) -> list[tuple[str | None, dict[str, Any]]]:
    broken = [(call["name"], dict[str, Any]()) for call in message.invalid_tool_calls]
    return [*((call["name"], call["args"]) for call in message.tool_calls), *broken]


def _describe(function: Function) -> str:
    parameters = function.get("parameters", {})
    fields = []
    for name, schema in parameters.get("properties", {}).items():
        optional = "" if name in parameters.get("required", ()) else "?"
        simple = "enum" not in schema and schema.get("type") in ("string", "number", "integer")
        fields.append(f"{name}{optional}: {schema['type'] if simple else _dump(schema)}")
    description = " ".join(function.get("description", "").split())
    return f"- {function['name']}({', '.join(fields)}): {description}"


def grammar(functions: Iterable[Function], *, must_call: bool) -> str:
    """A Lark grammar that admits one well-formed call or, unless `must_call`, plain words."""
    calls = [
        f"{json.dumps(_dump({'tool': function['name'], 'arguments': None})[: -len('null}')])} "
        f'%json {json.dumps(_closed(function.get("parameters", {})))} "}}"'
        for function in functions
    ]
    words = [] if must_call else [r"/[^{`\s](.|\n)*/"]
    return "start: " + "\n  | ".join([*calls, *words])


def _closed(parameters: Mapping[str, Any]) -> dict[str, Any]:
    """No invented arguments, and no free whitespace for a weak model to get lost in."""
    spacing = {"whitespace_flexible": False, "item_separator": ", ", "key_separator": ": "}
    closed = {"type": "object", **parameters, "additionalProperties": False}
    return closed | {"x-guidance": spacing | {"lenient": True}}


def may_be_call(text: str) -> bool:
    return text.lstrip()[:1] in ("", "{", "`")


def parse(text: str) -> list[tuple[str, str]]:
    """Each call's name and arguments. Arguments that are not JSON are passed on as they are."""
    calls: list[tuple[str, str]] = []
    position = 0
    while opening := _OPENING.match(text, position):
        try:
            call, position = json.JSONDecoder(strict=False).raw_decode(text, opening.end())
        except (ValueError, RecursionError):
            return [*calls, (opening[1], text[opening.end() :])]
        calls.append((opening[1], _dump(call.get("arguments", {}))))
    return calls


def _dump(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)
