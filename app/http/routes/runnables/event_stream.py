"""Sends LangServe's events, ends with a true error, and stops when the reader does."""

import asyncio
from collections.abc import AsyncGenerator, Awaitable, Callable
from contextlib import aclosing, suppress
from typing import Any

import anyio
from sse_starlette.event import ServerSentEvent
from sse_starlette.sse import AppStatus, EventSourceResponse
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from app.http.errors import failure_of
from app.http.middleware.delivery import make_room
from app.http.routes.runnables.serialization import Unwritten, to_json
from chains.runtime.large_json import encode

# Within the minute after which proxies close a silent connection.
SECONDS_BETWEEN_PINGS = 15

# Otherwise sse-starlette ends MCP's streams at SIGTERM; uvicorn's deadline does that instead.
AppStatus.enable_automatic_graceful_drain = False


class EventStream(Response):
    """Spares sse-starlette's four tasks a stream. `Intake` cancels it when its caller leaves."""

    def __init__(self, original: EventSourceResponse) -> None:
        self.status_code = original.status_code
        self.raw_headers = original.raw_headers
        self.background = None
        self._events = original.body_iterator

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def write(body: bytes, *, more: bool = True) -> None:
            await send({"type": "http.response.body", "body": body, "more_body": more})

        async def ping() -> None:
            while True:
                await asyncio.sleep(SECONDS_BETWEEN_PINGS)
                await write(b": ping\r\n\r\n")

        async def write_events() -> None:
            async with aclosing(_frames(self._events, scope)) as frames:
                async for frame in frames:
                    await write(frame)

        await send(
            {"type": "http.response.start", "status": self.status_code, "headers": self.raw_headers}
        )
        pinging = asyncio.create_task(ping())
        try:
            # Cancelled only once, LangChain's `astream_log` waits for its run to finish.
            is_log = scope["path"].endswith("/stream_log")
            await (_cancelled_until_it_ends(write_events) if is_log else write_events())
        finally:
            pinging.cancel()
        await write(b"", more=False)


async def _cancelled_until_it_ends(work: Callable[[], Awaitable[None]]) -> None:
    cancelling = anyio.CancelScope()

    async def run() -> None:
        with cancelling:
            await work()

    task = asyncio.create_task(run())
    try:
        await asyncio.shield(task)
    finally:
        cancelling.cancel()
        await task


async def _frames(events: Any, scope: Scope) -> AsyncGenerator[bytes, None]:
    try:
        async for event in events:
            if isinstance(data := event.get("data"), Unwritten):
                frame = b"event: data\r\ndata: %b\r\n\r\n" % await encode(data.value, to_json)
                make_room(scope, len(frame))
                yield frame
            # LangServe sends a generic error event and then raises the real error.
            elif event["event"] != "error":
                yield ServerSentEvent(**event).encode()
    except Exception as error:
        failure = failure_of(error)
        scope["error_code"] = failure.code
        yield b"event: error\r\ndata: %b\r\n\r\n" % to_json(failure.as_json("message"))
    finally:
        # LangServe's generators ignore being closed, but do stop when cancelled as they wait.
        with anyio.CancelScope() as cancelled, suppress(Exception):
            cancelled.cancel()
            async for _ in events:
                pass
