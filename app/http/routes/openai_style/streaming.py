"""Server-sent events whose status waits for the first of them, so that an early error has one."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Any

import orjson
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from app.http.errors import failure_of

PING_SECONDS = 15
_HEADERS = [
    (b"content-type", b"text/event-stream; charset=utf-8"),
    (b"cache-control", b"no-store"),
    (b"x-accel-buffering", b"no"),
]


class EventStream(Response):
    def __init__(self, events: AsyncGenerator[dict[str, Any], None]) -> None:
        super().__init__()
        self._events = events

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started = False

        async def write(frame: bytes, *, more: bool = True) -> None:
            nonlocal started
            if not started:
                started = True
                await send({"type": "http.response.start", "status": 200, "headers": [*_HEADERS]})
            await send({"type": "http.response.body", "body": frame, "more_body": more})

        async def keep_alive() -> None:
            while True:
                await asyncio.sleep(PING_SECONDS)
                await write(b": ping\n\n")

        pings, last = asyncio.create_task(keep_alive()), b"data: [DONE]\n\n"
        try:
            async with aclosing(self._events) as events:
                async for event in events:
                    await write(_frame(event))
        except Exception as error:
            if not started:
                raise
            failure = failure_of(error)
            scope["error_code"], last = failure.code, _frame(failure.for_openai(scope))
        finally:
            pings.cancel()
        await write(last, more=False)


def _frame(event: object) -> bytes:
    # Some clients also end a line at these.
    data = orjson.dumps(event)
    for character in "\u2028\u2029\x85":
        data = data.replace(character.encode(), b"\\u%04x" % ord(character))
    return b"data: %b\n\n" % data
