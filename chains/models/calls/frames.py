"""Text on its way from a model call to its reader."""

import asyncio


class Frames:
    """A reader that falls behind takes all that waits as one frame, so load makes frames larger.

    The first token always travels alone.
    """

    def __init__(self) -> None:
        self._waiting: list[str] = []
        self._changed = asyncio.Event()
        self._started = False
        self._closed = False

    def put(self, text: str) -> None:
        self._waiting.append(text)
        self._changed.set()

    def close(self) -> None:
        self._closed = True
        self._changed.set()

    async def take(self) -> str:
        """The next frame, or an empty string at the end."""
        if not self._waiting and not self._closed:
            self._changed.clear()
            await self._changed.wait()
        count = len(self._waiting) if self._started else 1
        self._started = True
        frame, self._waiting = self._waiting[:count], self._waiting[count:]
        return "".join(frame)
