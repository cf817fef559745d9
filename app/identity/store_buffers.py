"""Reading and writing who is signed in, through a store that may be busy or down."""

import asyncio
import contextvars
import time
from collections.abc import Callable, Coroutine, Iterable, Sequence
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import Any, Generic, TypeVar

import sqlalchemy as sa

from app.store.connection import Store, StoreUnavailableError
from chains.errors import UnavailableError
from chains.notices import Notice

T = TypeVar("T")
Write = Callable[[sa.Connection], object]

GRACE_SECONDS = 60.0
SECONDS_BETWEEN_ROUNDS = 2.0
_SECONDS_WHILE_DOWN = 1.0
_SECONDS_BETWEEN_WRITES = 1.0
_MOST_HELD = 10_000
_KEYS_AT_ONCE = 500
_WRITES_AT_ONCE = 50


def in_background(work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
    """A task that outlives the request that starts it, and has no caller."""
    task = asyncio.create_task(work, context=contextvars.Context())
    task.add_done_callback(lambda task: task.cancelled() or task.exception())
    return task


class BatchedLookup(Generic[T]):
    """Every answer is read after it was asked for, so a change holds at once on every replica.

    One query runs at a time, for all who wait: no flood of requests becomes a queue at the store.
    While the store is down, an answer from the last `GRACE_SECONDS` stands in.
    """

    def __init__(
        self, store: Store, find: Callable[[sa.Connection, Sequence[str]], dict[str, T]]
    ) -> None:
        self._store, self._find = store, find
        self._reading: asyncio.Task[dict[str, T]] | None = None
        # The keys of a reading that has not begun.
        self._asked: set[str] | None = None
        self._is_down = False
        # Each with the end of its grace.
        self._known: dict[str, tuple[float, T]] = {}
        self._following: asyncio.Task[None] | None = None

    async def get(self, key: str) -> T | None:
        with suppress(StoreUnavailableError, TimeoutError):
            async with asyncio.timeout(_SECONDS_WHILE_DOWN if self._is_down else None):
                found = (await asyncio.shield(self._ask([key]))).get(key)
            if found is not None:
                self._remember(key, found)
            return found
        if (known := self._known.get(key)) and time.monotonic() < known[0]:
            return known[1]
        raise UnavailableError(
            Notice(
                "access.session_unchecked",
                "Sign-ins cannot be checked, because the store is down. Keys still work.",
            ),
            code="session_unchecked",
            retry_after=5,
        )

    def _ask(self, keys: Iterable[str]) -> asyncio.Task[dict[str, T]]:
        if self._asked is None or self._reading is None or self._reading.done():
            self._asked = set()
            self._reading = in_background(self._read(self._asked, self._reading))
        self._asked.update(keys)
        return self._reading

    async def _read(self, asked: set[str], earlier: asyncio.Task[Any] | None) -> dict[str, T]:
        was_down = self._is_down
        if earlier and not earlier.done():
            await asyncio.wait([earlier])
        self._asked = None
        if self._is_down and not was_down:
            # These have waited out one deadline already.
            raise TimeoutError
        keys, found = sorted(asked), dict[str, T]()
        try:
            for start in range(0, len(keys), _KEYS_AT_ONCE):
                some = keys[start : start + _KEYS_AT_ONCE]
                found |= await self._store.read(partial(self._find_in, some), urgent=True)
        except StoreUnavailableError:
            self._is_down = True
            raise
        self._is_down = False
        for key in asked & self._known.keys():
            if key in found:
                self._known[key] = self._known[key][0], found[key]
            else:
                del self._known[key]
        return found

    def _find_in(self, keys: Sequence[str], connection: sa.Connection) -> dict[str, T]:
        return self._find(connection, keys)

    def _remember(self, key: str, value: T) -> None:
        if key in self._known or len(self._known) < _MOST_HELD:
            self._known[key] = time.monotonic() + GRACE_SECONDS, value
        if self._following is None or self._following.done():
            self._following = in_background(self._follow())

    async def _follow(self) -> None:
        """Keeps the cache fresh, or an outage would bring back a session ended elsewhere."""
        while self._known:
            await asyncio.sleep(SECONDS_BETWEEN_ROUNDS)
            now = time.monotonic()
            self._known = {key: known for key, known in self._known.items() if now < known[0]}
            await asyncio.wait([self._ask(self._known)])


class WriteBehind:
    """Writes that no request waits for, tried until the store takes them. One for each key."""

    def __init__(self, write: Callable[[Write], Coroutine[Any, Any, object]]) -> None:
        self._write = write
        self._waiting: dict[str, Write] = {}
        self._writing: asyncio.Task[None] | None = None

    def __contains__(self, key: str) -> bool:
        return key in self._waiting

    @property
    def has_room(self) -> bool:
        return len(self._waiting) < _MOST_HELD

    def add(self, key: str, write: Write) -> None:
        self._waiting[key] = write
        if self._writing is None or self._writing.done():
            self._writing = in_background(self._work())

    async def flush(self) -> None:
        with suppress(StoreUnavailableError):
            while some := dict(islice(self._waiting.items(), _WRITES_AT_ONCE)):
                await self._write(partial(_each, list(some.values())))
                for key, write in some.items():
                    if self._waiting.get(key) is write:
                        del self._waiting[key]

    async def _work(self) -> None:
        while self._waiting:
            await self.flush()
            await asyncio.sleep(_SECONDS_BETWEEN_WRITES)


def _each(writes: list[Write], connection: sa.Connection) -> None:
    for write in writes:
        write(connection)
