"""Turns a chat completions request into one for the Responses API."""

from typing import Any

from chains.models.calls import provider_fields
from chains.models.calls.partial_reply import split_content

MIN_OUTPUT_TOKENS = 16

_TRANSLATED = {
    *("messages", "tools", "tool_choice", "max_tokens", "max_completion_tokens"),
    *("reasoning_effort", "response_format", "verbosity"),
}
_CHAT_ONLY = {
    *("stream_options", "chat_template_kwargs", "enable_thinking", "stop", "n", "seed"),
    *("frequency_penalty", "presence_penalty", "logit_bias", "logprobs"),
}
_NOT_COPIED = _TRANSLATED | _CHAT_ONLY

Json = dict[str, Any]


def translate(chat: Json) -> Json:
    """The provider stores nothing, so its reasoning travels, encrypted, with the conversation."""
    body: Json = {"store": False, "include": ["reasoning.encrypted_content"]}
    body |= {name: chat[name] for name in chat if name not in _NOT_COPIED}
    body["input"] = [item for turn in chat["messages"] for item in _items_of(turn)]
    if cap := chat.get("max_completion_tokens") or chat.get("max_tokens"):
        body["max_output_tokens"] = max(cap, MIN_OUTPUT_TOKENS)
    if effort := chat.get("reasoning_effort"):
        body["reasoning"] = {"effort": effort, **body.get("reasoning", {})}
    if tools := chat.get("tools"):
        body["tools"] = [_tool(tool) for tool in tools]
    if choice := chat.get("tool_choice"):
        body["tool_choice"] = _flat(choice) if isinstance(choice, dict) else choice
    if shape := chat.get("response_format"):
        body["text"] = {"format": _flat(shape), **body.get("text", {})}
    if verbosity := chat.get("verbosity"):
        body["text"] = {"verbosity": verbosity, **body.get("text", {})}
    return body


def _flat(typed: Json) -> Json:
    """The chat protocol nests a thing's fields under the name of its type."""
    kind = typed["type"]
    return {"type": kind, **typed[kind]} if kind in typed else typed


def _tool(tool: Json) -> Json:
    # Here a function is strict unless told otherwise, which makes every argument required.
    defaults = {"strict": False, "parameters": {"type": "object", "properties": {}}}
    return defaults | _flat(tool) if tool["type"] == "function" else _flat(tool)


def _items_of(turn: Json) -> list[Json]:
    content = turn.get("content") or ""
    if turn["role"] == "assistant":
        text = content if isinstance(content, str) else split_content(content)[0]
        return _own_items(turn, text)
    content = content if isinstance(content, str) else [_part(part) for part in content]
    if turn["role"] == "tool":
        return [
            {"type": "function_call_output", "call_id": turn["tool_call_id"], "output": content}
        ]
    return [{"type": "message", "role": turn["role"], "content": content}]


def _part(part: Json | str) -> Json:
    match part:
        case str(text) | {"type": "text", "text": text}:
            return {"type": "input_text", "text": text}
        case {"type": "image_url", "image_url": {"url": url} as image}:
            return {"type": "input_image", "image_url": url, "detail": image.get("detail", "auto")}
        case {"type": "file", "file": file}:
            return {"type": "input_file", **file}
    return part


def _own_items(turn: Json, text: str) -> list[Json]:
    calls = [
        {
            "type": "function_call",
            "call_id": call["id"],
            "name": call["function"]["name"],
            "arguments": call["function"]["arguments"],
        }
        for call in turn.get("tool_calls") or ()
    ]
    written = turn.get(provider_fields.RESPONSE_ITEMS, [])
    if written and _still_says(written, text, len(calls)):
        return _replayed(written, calls)
    return [{"type": "message", "role": "assistant", "content": text}] * bool(text) + calls


def _still_says(written: list[Json], text: str, call_count: int) -> bool:
    """False for a turn that was edited since, or that holds nothing but reasoning."""
    said = [_text_of(item) for item in written if item["type"] == "message"]
    same_calls = call_count == sum(item["type"] == "function_call" for item in written)
    return bool(text or call_count) and same_calls and "\n\n".join(filter(None, said)) == text


def _text_of(message: Json) -> str:
    return split_content(message.get("content") or [])[0]


def _replayed(written: list[Json], calls: list[Json]) -> list[Json]:
    """In the model's order. Ids tie items to their reasoning, so they go only if that does."""
    is_whole = all(item.get("encrypted_content") for item in written if item["type"] == "reasoning")
    waiting = iter(calls)
    items = []
    for item in written:
        filled = {name: value for name, value in item.items() if value is not None}
        if item["type"] == "function_call":
            own_id = {"id": item["id"]} if is_whole and item.get("id") else {}
            items.append(next(waiting) | own_id)
        elif item["type"] == "reasoning":
            filled.pop("status", None)
            items += [filled] * is_whole
        elif is_whole:
            items.append(filled)
        elif item["type"] == "message":
            phase = {"phase": item["phase"]} if item.get("phase") else {}
            items.append(
                {"type": "message", "role": "assistant", "content": _text_of(item)} | phase
            )
    return items
