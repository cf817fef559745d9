import json

import pytest
from langchain_core.messages import HumanMessage, ToolMessage
from langchain_core.tools import tool

from chains.models import Reply

HELLO = [HumanMessage("hello")]
DONE = b"data: [DONE]\n\n"


@tool
def calculator(expression: str) -> str:
    """Work out arithmetic."""
    return {"10+20*3": "70"}.get(expression.replace(" ", ""), "unknown")


async def streamed(model, messages=HELLO, **options):
    reply = Reply(model, messages, **options)
    pieces = [text async for text in reply]
    assert "".join(pieces) == reply.text
    return reply


async def whole(model, messages=HELLO, **options):
    return await Reply(model, messages, **options).read()


both_ways = pytest.mark.parametrize("ask", [streamed, whole])


def answered(reply):
    """The conversation once each of the reply's calls has a result."""
    calls = [*reply.tool_calls, *reply.invalid_tool_calls]
    return [*HELLO, reply.message, *(ToolMessage("70", tool_call_id=c["id"]) for c in calls)]


def event(delta, finish_reason=None):
    body = {"choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}]}
    return f"data: {json.dumps(body, ensure_ascii=False)}\n\n".encode()
