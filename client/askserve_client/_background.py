"""One event loop that does the I/O of every caller, synchronous or not.

Connections belong to the loop that opened them. Keeping them here lets one client serve threads,
notebooks and any number of `asyncio.run` calls, with the protocol written once.
"""

import asyncio
import os
import threading
from collections.abc import AsyncGenerator, Awaitable, Callable, Coroutine, Generator
from concurrent.futures import Future
from functools import wraps
from typing import Any, ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")

# Keyed by process, because a fork inherits the loop but not its thread.
_loops: dict[int, asyncio.AbstractEventLoop] = {}


def _loop() -> asyncio.AbstractEventLoop:
    if (process := os.getpid()) not in _loops:
        loop = asyncio.new_event_loop()
        if _loops.setdefault(process, loop) is loop:
            threading.Thread(target=loop.run_forever, name="askserve-client", daemon=True).start()
        else:
            loop.close()
    return _loops[process]


def start(work: Awaitable[T]) -> Future[T]:
    async def run() -> T:
        return await work

    return asyncio.run_coroutine_threadsafe(run(), _loop())


def wait_for(work: Awaitable[T]) -> T:
    future = start(work)
    try:
        return future.result()
    finally:
        future.cancel()


async def await_for(work: Awaitable[T]) -> T:
    return await asyncio.wrap_future(start(work))


def both_ways(
    work: Callable[P, Awaitable[T]],
) -> tuple[Callable[P, T], Callable[P, Coroutine[Any, Any, T]]]:
    """A method that waits, and one to await."""

    @wraps(work)
    def waiting(*args: P.args, **kwargs: P.kwargs) -> T:
        return wait_for(work(*args, **kwargs))

    @wraps(work)
    async def awaited(*args: P.args, **kwargs: P.kwargs) -> T:
        return await await_for(work(*args, **kwargs))

    return waiting, awaited


def iterate(stream: AsyncGenerator[T, None]) -> Generator[T, None, None]:
    try:
        while True:
            yield wait_for(anext(stream))
    except StopAsyncIteration:
        return
    except GeneratorExit:
        # Not waited for: the collector may close this generator on the loop's own thread.
        start(stream.aclose())
        raise


async def aiterate(stream: AsyncGenerator[T, None]) -> AsyncGenerator[T, None]:
    try:
        while True:
            yield await await_for(anext(stream))
    except StopAsyncIteration:
        return
    except GeneratorExit:
        start(stream.aclose())
        raise
