"""Runs the async code for synchronous callers, so that nothing is written twice."""

import asyncio
import os
import threading
from collections.abc import AsyncGenerator, Awaitable, Iterator
from contextvars import ContextVar
from functools import cache
from typing import TypeVar

T = TypeVar("T")

# A model's async client belongs to the caller's own event loop, so work done for a synchronous
# caller reads this and uses the model's synchronous side instead.
called_synchronously: ContextVar[bool] = ContextVar("called_synchronously", default=False)


@cache
def _background_loop(process_id: int) -> asyncio.AbstractEventLoop:
    """Keyed by process, because a fork inherits the loop but not its thread."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="askserve-blocking", daemon=True).start()
    return loop


def wait_for(work: Awaitable[T]) -> T:
    """Block until `work` is done. Works inside a running loop too, as in a notebook."""

    async def marked() -> T:
        called_synchronously.set(True)
        return await work

    future = asyncio.run_coroutine_threadsafe(marked(), _background_loop(os.getpid()))
    try:
        return future.result()
    finally:
        future.cancel()


def iterate(stream: AsyncGenerator[T, None]) -> Iterator[T]:
    """Yield from an async generator, and close it if the caller stops early."""
    try:
        while True:
            yield wait_for(anext(stream))
    except StopAsyncIteration:
        return
    except GeneratorExit:
        # Not waited for: the collector may close this generator on the loop's own thread.
        asyncio.run_coroutine_threadsafe(stream.aclose(), _background_loop(os.getpid()))
        raise
