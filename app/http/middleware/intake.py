"""Takes a request in: reads its body within the limits, and stops its work if the caller leaves."""

import asyncio
from collections.abc import Callable
from itertools import accumulate

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from chains.errors import InputError, TooLargeError
from chains.notices import Notice

MAX_PATH_CHARACTERS = 2048
MAX_JSON_DEPTH = 32
MAX_JSON_VALUES = 100_000
_NOT_BRACKETS = bytes(set(range(256)) - set(b"[]{}"))
# A body has its time again for each of these, so that a large file can come over a slow line.
_STRIDE_BYTES = 2 << 20

SizeCheck = Callable[[int], None]


class Intake:
    def __init__(self, app: ASGIApp, max_body_bytes: int, timeout: float) -> None:
        self.app = app
        self.max_body_bytes = max_body_bytes
        self.timeout = timeout

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self.app(scope, receive, send)
            return
        # LangServe decompresses the HASH in /c/HASH/, to a size that grows with its square.
        if len(scope["path"]) > MAX_PATH_CHARACTERS:
            raise TooLargeError(
                Notice(
                    "http.path_too_long",
                    "The path is longer than {limit:,} characters.",
                    limit=MAX_PATH_CHARACTERS,
                )
            )
        await self.take_in(scope, receive, send)

    async def take_in(self, scope: Scope, receive: Receive, send: Send) -> None:
        if (read := await self.read_body(scope, receive, self._check_size)) is not None:
            body = bytes(read)
            del read
            check_json_size(body)
            await self.run_while_connected(scope, body, receive, send)

    async def read_body(self, scope: Scope, receive: Receive, check: SizeCheck) -> bytearray | None:
        """None if the caller leaves first."""
        check(int(Headers(scope=scope).get("content-length", 0)))
        body, mark = bytearray(), _STRIDE_BYTES
        try:
            async with asyncio.timeout(self.timeout) as deadline:
                while (message := await receive())["type"] == "http.request":
                    body += message.get("body", b"")
                    check(len(body))
                    if not message.get("more_body"):
                        return body
                    if len(body) > mark:
                        mark += _STRIDE_BYTES
                        deadline.reschedule(asyncio.get_running_loop().time() + self.timeout)
        except TimeoutError:
            raise HTTPException(
                408,
                Notice(
                    "http.body_late",
                    "The body did not arrive in {seconds:g} s.",
                    seconds=self.timeout,
                ),
            ) from None
        return None

    def _check_size(self, size: int) -> None:
        if size > self.max_body_bytes:
            raise TooLargeError(
                Notice(
                    "http.body_too_large",
                    "The body is larger than the limit of {limit:,} bytes. Send it in parts.",
                    limit=self.max_body_bytes,
                )
            )

    async def run_while_connected(
        self, scope: Scope, body: bytes, receive: Receive, send: Send
    ) -> None:
        unread: list[Message] = [{"type": "http.request", "body": body}]
        answered = False

        async def watch() -> Message:
            message = await receive()
            if not answered:
                until_caller_leaves.reschedule(0)
            return message

        async def replay() -> Message:
            return unread.pop() if unread else await asyncio.shield(watcher)

        async def note_end(message: Message) -> None:
            nonlocal answered
            answered = message["type"] == "http.response.body" and not message.get("more_body")
            await send(message)

        try:
            async with asyncio.timeout(None) as until_caller_leaves:
                watcher = asyncio.create_task(watch())
                try:
                    await self.app(scope, replay, note_end)
                finally:
                    watcher.cancel()
        except TimeoutError:
            if not until_caller_leaves.expired():
                raise


def check_json_size(body: bytes) -> None:
    """Counts punctuation outside strings, which costs far less than parsing and validating."""
    if body.count(b"[") + body.count(b"{") <= MAX_JSON_DEPTH and len(body) <= MAX_JSON_VALUES:
        return
    outside = b"".join(body.replace(b"\\\\", b"").replace(b'\\"', b"").split(b'"')[::2])
    brackets = outside.translate(None, _NOT_BRACKETS)
    if outside.count(b",") + len(brackets) // 2 > MAX_JSON_VALUES:
        raise TooLargeError(
            Notice(
                "http.too_many_values",
                "The body holds more than {limit:,} JSON values.",
                limit=MAX_JSON_VALUES,
            )
        )
    depths = accumulate(1 if bracket in b"[{" else -1 for bracket in brackets)
    if max(depths, default=0) > MAX_JSON_DEPTH:
        raise InputError(
            Notice(
                "http.body_too_deep",
                "The body is nested more than {limit} levels deep.",
                limit=MAX_JSON_DEPTH,
            )
        )
