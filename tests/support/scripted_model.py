"""An OpenAI-protocol server on a real socket, with replies that a test writes."""

import asyncio
import json
import re
import socket
import threading
from dataclasses import dataclass, field

from aiohttp import web

from tests.support import scripted_responses


@dataclass
class Say:
    """One reply. `calls` holds (tool name, arguments as a dict or raw text) pairs.

    `fields` are a provider's own on the message, and `call_fields` on its first call. A stream
    sends both after all else.
    """

    text: str = ""
    calls: list = field(default_factory=list)
    reasoning: str = ""
    finish_reason: str | None = None
    delay: float = 0
    token_delay: float = 0
    # "end_early" closes the stream with no finish reason, "stall" goes silent after the text,
    # "keep_alive" sends only comments after it, and a dict is sent as a mid-stream error.
    # "no_reason" is a complete reply that gives no finish reason.
    fault: str | dict | None = None
    held_until: threading.Event | None = None
    fields: dict = field(default_factory=dict)
    call_fields: dict = field(default_factory=dict)


@dataclass
class Fail:
    status: int
    message: str = "scripted failure"
    code: str | None = None
    type: str | None = None
    headers: dict = field(default_factory=dict)


@dataclass
class Raw:
    """A body sent as it is, piece by piece. A piece that is a function is awaited instead."""

    pieces: list
    content_type: str = "text/event-stream"
    status: int = 200


def run_sql(sql, **options):
    return Say(calls=[("sql_execute", {"sql": sql})], **options)


def tokens_of(text):
    return re.findall(r"\s*[A-Za-z0-9]+|\s*\S|\s+", text)


class ScriptedModel:
    """Give it replies with `say(...)`, or set `script` to a function of the request's body.

    It also serves the Responses API, whose bodies have `input`, and any path below /openai.
    """

    def __init__(self, script=None, *, port=0, record=True):
        self.script = script
        self.requests = []
        self.headers = []
        self.paths = []
        self.open_calls = 0
        self.most_open_calls = 0
        self._record = record
        self._socket = socket.create_server(("127.0.0.1", port), backlog=2048)
        self.url = f"http://127.0.0.1:{self._socket.getsockname()[1]}/v1"

    def say(self, *replies):
        """Reply with each in turn; the last one repeats."""
        waiting = list(replies)
        self.script = lambda body: waiting.pop(0) if len(waiting) > 1 else waiting[0]

    def reset(self):
        self.script = None
        self.requests, self.headers, self.paths, self.most_open_calls = [], [], [], 0

    def __enter__(self):
        application = web.Application(client_max_size=64 << 20)
        for path in ("/v1/chat/completions", "/v1/responses", "/openai/{rest:.*}"):
            application.router.add_post(path, self._complete)
        self._runner = web.AppRunner(
            application, handler_cancellation=True, shutdown_timeout=0.1, access_log=None
        )
        self._loop = asyncio.new_event_loop()
        self._loop.run_until_complete(self._runner.setup())
        self._loop.run_until_complete(web.SockSite(self._runner, self._socket).start())
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *_):
        asyncio.run_coroutine_threadsafe(self._runner.cleanup(), self._loop).result(10)
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join(10)
        self._loop.close()

    async def _complete(self, request):
        body = await request.json()
        if self._record:
            self.requests.append(body)
            self.headers.append(dict(request.headers))
            self.paths.append(request.path_qs)
        reply = self.script(body) if self.script else Fail(400, "the test set no script")
        if isinstance(reply, Fail):
            error = {"message": reply.message, "code": reply.code, "type": reply.type}
            return web.json_response({"error": error}, status=reply.status, headers=reply.headers)
        if isinstance(reply, Raw):
            return await _raw(request, reply)
        reply = Say(reply) if isinstance(reply, str) else reply
        if request.path.endswith("/responses"):
            pieces, content_type = scripted_responses.render(body, reply, tokens_of)
            return await _raw(request, Raw(pieces, content_type))
        self.open_calls += 1
        self.most_open_calls = max(self.most_open_calls, self.open_calls)
        try:
            await asyncio.sleep(reply.delay)
            while reply.held_until and not reply.held_until.is_set():  # noqa: ASYNC110
                await asyncio.sleep(0.01)
            if body.get("stream"):
                return await _stream(request, body, reply)
            await asyncio.sleep(reply.token_delay * len(tokens_of(reply.text)))
            return web.json_response(_whole(body, reply))
        finally:
            self.open_calls -= 1


async def _raw(request, reply):
    response = web.StreamResponse(status=reply.status, headers={"Content-Type": reply.content_type})
    await response.prepare(request)
    for piece in reply.pieces:
        await (piece() if callable(piece) else response.write(piece))
        await asyncio.sleep(0.001)
    return response


def _envelope(body, reply, kind):
    return {"id": f"scripted-{id(reply)}", "object": kind, "created": 1, "model": body["model"]}


def _usage(body, reply):
    read = len(json.dumps([body["messages"], body.get("tools")], ensure_ascii=False)) // 4
    written = len(tokens_of(reply.text)) + 10 * len(reply.calls)
    return {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written}


def _finish_reason(reply):
    if reply.fault == "no_reason":
        return None
    return reply.finish_reason or ("tool_calls" if reply.calls else "stop")


def _tool_calls(body, reply):
    return [
        {
            "id": f"call_{len(body['messages'])}_{index}",
            "type": "function",
            "function": {
                "name": name,
                "arguments": arguments if isinstance(arguments, str) else json.dumps(arguments),
            },
        }
        for index, (name, arguments) in enumerate(reply.calls)
    ]


def _whole(body, reply):
    message = {"role": "assistant", "content": reply.text, **reply.fields}
    if reply.calls:
        message["tool_calls"] = _tool_calls(body, reply)
        message["tool_calls"][0] |= reply.call_fields
    if reply.reasoning:
        message["reasoning_content"] = reply.reasoning
    choice = {"index": 0, "message": message, "finish_reason": _finish_reason(reply)}
    envelope = _envelope(body, reply, "chat.completion")
    return {**envelope, "choices": [choice], "usage": _usage(body, reply)}


async def _stream(request, body, reply):
    response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
    await response.prepare(request)
    envelope = _envelope(body, reply, "chat.completion.chunk")

    async def send(event):
        await response.write(f"data: {json.dumps(event)}\n\n".encode())

    async def send_delta(delta, finish_reason=None):
        choice = {"index": 0, "delta": delta, "finish_reason": finish_reason}
        await send({**envelope, "choices": [choice]})

    await send_delta({"role": "assistant", "content": ""})
    for token in tokens_of(reply.reasoning):
        await send_delta({"reasoning_content": token})
    for token in tokens_of(reply.text):
        await send_delta({"content": token})
        if reply.token_delay:
            await asyncio.sleep(reply.token_delay)
    for index, call in enumerate(_tool_calls(body, reply)):
        # As DashScope does: the continuation has an empty id and a null name.
        arguments = call["function"]["arguments"]
        half = len(arguments) // 2
        opening = {**call, "function": {**call["function"], "arguments": arguments[:half]}}
        rest = {"id": "", "function": {"name": None, "arguments": arguments[half:]}}
        for fragment in (opening, rest):
            await send_delta({"tool_calls": [{"index": index, **fragment}]})
    if reply.call_fields:
        await send_delta({"tool_calls": [{"index": 0, **reply.call_fields}]})
    if reply.fields:
        await send_delta(reply.fields)

    if reply.fault == "stall":
        await asyncio.sleep(600)
    elif reply.fault == "keep_alive":
        for _ in range(12_000):
            await response.write(b": keep-alive\n\n")
            await asyncio.sleep(0.05)
    elif isinstance(reply.fault, dict):
        await send({"error": reply.fault})
    elif reply.fault in (None, "no_reason"):
        await send_delta({}, _finish_reason(reply))
        if body.get("stream_options", {}).get("include_usage"):
            await send({**envelope, "choices": [], "usage": _usage(body, reply)})
        await response.write(b"data: [DONE]\n\n")
    return response
