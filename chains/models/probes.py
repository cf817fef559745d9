"""Short real calls that show whether a model can do what the chains need."""

from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import BaseMessage, HumanMessage, ToolMessage

from chains.errors import AskServeError, UnusableOutputError
from chains.models.calls.reply import Reply, traits_of
from chains.notices import Notice

_TOOL = {
    "name": "get_weather",
    "description": "Gives the weather in a city.",
    "parameters": {
        "type": "object",
        "properties": {"city": {"type": "string"}},
        "required": ["city"],
    },
}
_BRIEF_TEXT_TOKENS, _BRIEF_CALL_TOKENS = 12, 64


class ProbeError(UnusableOutputError):
    """`code` is `cut_off`, `empty`, `no_call` or `bad_call`."""


async def stream(model: BaseChatModel, *, brief: bool) -> Reply:
    """`brief` is for a slow model. Any other keeps its cap, as it may think before it writes."""
    reply = Reply(model.bind(**_cap(brief, _BRIEF_TEXT_TOKENS)), [HumanMessage("Say hello.")])
    async for _ in reply:
        pass
    _expect_words(reply)
    return reply


async def call_tool(model: BaseChatModel, *, brief: bool) -> list[BaseMessage]:
    """The conversation so far, which ends with the call's result."""
    question = HumanMessage("What is the weather in Paris? Call get_weather.")
    # The chains never force a native call, and some servers take only a forced one.
    choice = None if traits_of(model).tool_calling else "required"
    asked = model.bind_tools([_TOOL], tool_choice=choice, **_cap(brief, _BRIEF_CALL_TOKENS))
    reply = await Reply(asked, [question]).read()
    if reply.cut_off and not brief:
        raise _cut_off()
    if reply.invalid_tool_calls or any(call["name"] != _TOOL["name"] for call in reply.tool_calls):
        raise ProbeError(
            Notice("model.probe_bad_call", "Its call names no such tool, or has broken arguments."),
            code="bad_call",
        )
    if not reply.tool_calls:
        raise ProbeError(
            Notice("model.probe_no_call", "It was asked to call a tool, and made no call."),
            code="no_call",
        )
    results = [ToolMessage("Sunny", tool_call_id=call["id"]) for call in reply.tool_calls]
    return [question, reply.message, *results]


async def return_result(model: BaseChatModel, turns: list[BaseMessage], *, brief: bool) -> None:
    """This is where a provider misses its signatures."""
    asked = model.bind_tools([_TOOL], **_cap(brief, _BRIEF_TEXT_TOKENS))
    reply = await Reply(asked, turns).read()
    # A brief reply may be cut off in a second call, which leaves nothing to see.
    if not (reply.tool_calls or (brief and reply.cut_off)):
        _expect_words(reply)


def _cap(brief: bool, tokens: int) -> dict[str, Any]:
    return {"max_tokens": tokens} if brief else {}


def _expect_words(reply: Reply) -> None:
    if not reply.text.strip():
        raise (
            _cut_off()
            if reply.cut_off
            else ProbeError(Notice("model.probe_empty", "Its reply was empty."), code="empty")
        )


def _cut_off() -> AskServeError:
    return ProbeError(
        Notice("model.probe_cut_off", "Its reply reached the token cap before it was of use."),
        code="cut_off",
    )
