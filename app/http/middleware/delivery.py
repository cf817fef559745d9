"""Hands a reply over as fast as it is read, and bounds the memory of those that wait."""

import asyncio
from collections import Counter

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from chains.caller import current_caller
from chains.errors import OverloadedError
from chains.notices import Notice

PIECE_BYTES = 64 << 10
# All callers together may hold this many times what one may.
SHARES = 4
RETRY_AFTER = 2
# `Connection` should be first, since only it can close the socket at once.
_TIMEOUT_FACTOR = 1.25


class Delivery:
    def __init__(self, app: ASGIApp, max_unread_bytes: int, timeout: float) -> None:
        self.app = app
        self._unread = _UnreadBytes(max_unread_bytes)
        self._timeout = timeout * _TIMEOUT_FACTOR

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self.app(scope, receive, send)
            return
        deadline = asyncio.timeout(None)
        reply = scope["reply"] = _Reply(send, self._unread, deadline, self._timeout)
        try:
            async with deadline:
                await self.app(scope, receive, reply.send)
        except TimeoutError:
            if not deadline.expired():
                raise
        finally:
            # The server's `send` holds the scope, so this would be a cycle.
            del scope["reply"]
            reply.release()


def make_room(scope: Scope, size: int) -> None:
    """For a route that must hear of a refusal before it sends, to put it in its own words."""
    if reply := scope.get("reply"):
        reply.make_room(size)


class _UnreadBytes:
    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._held: Counter[str] = Counter()

    def exchange(self, caller: str, old: int, new: int) -> None:
        """A reply that is alone always fits, whatever its size."""
        own, everyones = self._held[caller] - old, self._held.total() - old
        if new > old and own and own + new > self._limit:
            raise OverloadedError(
                Notice(
                    "http.unread_replies",
                    "Your unread replies would pass the limit of {limit:,} bytes. Read or close "
                    "them, and try again.",
                    limit=self._limit,
                ),
                retry_after=RETRY_AFTER,
            )
        if new > old and everyones and everyones + new > self._limit * SHARES:
            raise OverloadedError(
                Notice(
                    "http.replies_waiting",
                    "Too many large replies are waiting to be read. Try again shortly.",
                ),
                retry_after=RETRY_AFTER,
            )
        self._held[caller] = own + new
        if not self._held[caller]:
            del self._held[caller]


class _Reply:
    def __init__(
        self, send: Send, unread: _UnreadBytes, deadline: asyncio.Timeout, timeout: float
    ) -> None:
        self._send = send
        self._unread = unread
        self._deadline = deadline
        self._timeout = timeout
        self._caller = current_caller().id
        self._room = 0
        self._start: Message | None = None
        # A stream's pings come from another task, and must not land inside an event.
        self._sending = asyncio.Lock()

    def make_room(self, size: int) -> None:
        """A stream keeps the room of its largest event, since its run keeps what was in it."""
        if size > max(self._room, PIECE_BYTES):
            self._unread.exchange(self._caller, self._room, size)
            self._room = size

    def release(self) -> None:
        if self._room:
            self._unread.exchange(self._caller, self._room, 0)

    async def send(self, message: Message) -> None:
        if _announces_a_large_body(message):
            # Held back, so that a refusal can still have a status.
            self._start = message
            return
        body = message.get("body", b"")
        self.make_room(len(body))
        async with self._sending:
            if self._start:
                await self._send_in_time(self._start)
                self._start = None
            if len(body) > PIECE_BYTES:
                starts = range(0, len(body), PIECE_BYTES)
                for start in starts[:-1]:
                    piece = body[start : start + PIECE_BYTES]
                    await self._send_in_time({**message, "body": piece, "more_body": True})
                message = {**message, "body": body[starts[-1] :]}
            await self._send_in_time(message)

    async def _send_in_time(self, message: Message) -> None:
        """The server makes this wait while the caller is behind."""
        if self._deadline.expired():
            raise asyncio.CancelledError
        self._deadline.reschedule(asyncio.get_running_loop().time() + self._timeout)
        try:
            await self._send(message)
        finally:
            if not self._deadline.expired():
                self._deadline.reschedule(None)


def _announces_a_large_body(message: Message) -> bool:
    return int(dict(message.get("headers", ())).get(b"content-length", 0)) > PIECE_BYTES
