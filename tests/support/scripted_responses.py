"""A scripted reply in the form of the Responses API."""

import json

USAGE = {"input_tokens": 90, "input_tokens_details": {"cached_tokens": 64}, "output_tokens": 9}
_INCOMPLETE = {"length": "max_output_tokens", "content_filter": "content_filter"}


def render(body, reply, tokens_of):
    """The pieces of the HTTP body, and its content type."""
    response = _response(body, reply)
    if not body.get("stream"):
        return [json.dumps(response).encode()], "application/json"
    events = [{"type": "response.created", "response": {"status": "in_progress", "error": None}}]
    for place, item in enumerate(response["output"]):
        events += [{"output_index": place, **each} for each in _events_of(item, tokens_of)]
    if reply.fault != "end_early":
        events.append({"type": f"response.{response['status']}", "response": response})
    return list(map(as_line, events)), "text/event-stream"


def as_line(event):
    return f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode()


def _response(body, reply):
    turn, output = len(body["input"]), []
    if reply.reasoning:
        is_included = "reasoning.encrypted_content" in body.get("include", ())
        sealed = f"sealed {reply.reasoning}" if is_included else None
        output.append(
            {"type": "reasoning", "id": f"rs_{turn}", "summary": [], "encrypted_content": sealed}
        )
    if reply.text:
        content = [{"type": "output_text", "text": reply.text, "annotations": []}]
        message = {"type": "message", "id": f"msg_{turn}", "role": "assistant", "content": content}
        output.append(message | {"status": "completed"} | reply.fields)
    for index, (name, arguments) in enumerate(reply.calls):
        ids = {"id": f"fc_{turn}_{index}", "call_id": f"call_{turn}_{index}"}
        arguments = arguments if isinstance(arguments, str) else json.dumps(arguments)
        output.append({"type": "function_call", **ids, "name": name, "arguments": arguments})
    response = {"status": "completed", "error": None, "output": output, "usage": USAGE}
    if reason := _INCOMPLETE.get(reply.finish_reason):
        response |= {"status": "incomplete", "incomplete_details": {"reason": reason}}
    if isinstance(reply.fault, dict):
        response |= {"status": "failed", "error": reply.fault}
    return response


def _events_of(item, tokens_of):
    yield {"type": "response.output_item.added", "item": {"type": item["type"], "id": item["id"]}}
    if item["type"] == "message":
        for token in tokens_of(item["content"][0]["text"]):
            yield {"type": "response.output_text.delta", "delta": token}
    elif item["type"] == "function_call":
        yield {"type": "response.function_call_arguments.delta", "delta": item["arguments"]}
    yield {"type": "response.output_item.done", "item": item}
