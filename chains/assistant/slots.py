"""A cap on work that costs a process or a connection."""

import asyncio

from anyio.lowlevel import RunVar


class Slots:
    """A semaphore for each event loop, since a tool is shared between loops."""

    def __init__(self, count: int) -> None:
        self._count = count
        self._semaphore: RunVar[asyncio.Semaphore] = RunVar("slots")

    def take(self) -> asyncio.Semaphore:
        if self._semaphore.get(None) is None:
            self._semaphore.set(asyncio.Semaphore(self._count))
        return self._semaphore.get()
