"""Builds a thing once, off the event loop, however many requests on however many loops need it."""

import asyncio
import threading
from collections.abc import Callable, Hashable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Generic, TypeVar

T = TypeVar("T")

# Agents with different knowledge may share a database, and a file may be edited many times.
_KEPT = 4
_builder = ThreadPoolExecutor(4, thread_name_prefix="askserve-index")


class Builds(Generic[T]):
    def __init__(self) -> None:
        self._latest: dict[Hashable, tuple[object, Future[T]]] = {}
        self._lock = threading.Lock()

    async def get(self, key: Hashable, basis: object, build: Callable[[], T]) -> T:
        """What was built under `key` stands while its `basis` is the same object."""
        with self._lock:
            known, future = self._latest.get(key, (None, None))
            if future is None or known is not basis or (future.done() and future.exception()):
                future = _builder.submit(build)
                self._latest[key] = basis, future
                if len(self._latest) > _KEPT:
                    del self._latest[next(iter(self._latest))]
        return (
            future.result() if future.done() else await asyncio.shield(asyncio.wrap_future(future))
        )
