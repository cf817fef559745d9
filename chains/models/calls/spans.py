"""A model call as OpenTelemetry's GenAI conventions describe it."""

import json
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

from langchain_core.messages import AIMessage, BaseMessage, ToolMessage

from chains.runtime import tracing

if TYPE_CHECKING:
    from opentelemetry.trace import Span

_ROLES = {"human": "user", "system": "system", "tool": "tool"}


def note_request(span: "Span", provider: str, model: str, messages: list[BaseMessage]) -> None:
    span.set_attribute("gen_ai.operation.name", "chat")
    span.set_attribute("gen_ai.provider.name", provider)
    span.set_attribute("gen_ai.request.model", model)
    if tracing.wants_content():
        span.set_attribute("gen_ai.input.messages", _as_json(messages))
        calls = {call["id"]: call for each in messages for call in getattr(each, "tool_calls", ())}
        for each in messages:
            if isinstance(each, ToolMessage) and (call := calls.get(each.tool_call_id)):
                arguments = json.dumps(call["args"], ensure_ascii=False, default=str)
                tracing.note_shown(call["name"], each.tool_call_id, arguments, each.text)


def note_reply(span: "Span", reply: AIMessage, streamed: list[str]) -> None:
    """`reply` holds only the text that was not streamed."""
    reason = str(reply.response_metadata.get("finish_reason"))
    span.set_attribute("gen_ai.response.finish_reasons", [reason])
    if usage := reply.usage_metadata:
        span.set_attribute("gen_ai.usage.input_tokens", usage["input_tokens"])
        span.set_attribute("gen_ai.usage.output_tokens", usage["output_tokens"])
    if tracing.wants_content():
        whole = AIMessage("".join([*streamed, reply.text]), tool_calls=reply.tool_calls)
        span.set_attribute("gen_ai.output.messages", _as_json([whole], finish_reason=reason))
        arguments = (value for call in reply.tool_calls for value in call["args"].values())
        tracing.note_written([whole.text, *(each for each in arguments if isinstance(each, str))])


def _as_json(messages: Iterable[BaseMessage], **more: str) -> str:
    written = [
        {"role": _ROLES.get(each.type, "assistant"), "parts": list(_parts(each)), **more}
        for each in messages
    ]
    return json.dumps(written, ensure_ascii=False, default=str)


def _parts(message: BaseMessage) -> Iterator[dict[str, Any]]:
    if isinstance(message, ToolMessage):
        yield {"type": "tool_call_response", "id": message.tool_call_id, "response": message.text}
    elif message.text:
        yield {"type": "text", "content": message.text}
    for call in getattr(message, "tool_calls", ()):
        yield {
            "type": "tool_call",
            "id": call["id"],
            "name": call["name"],
            "arguments": call["args"],
        }
