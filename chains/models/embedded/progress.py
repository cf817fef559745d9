"""Progress as plain lines, which suit a terminal and a log alike."""

from collections.abc import Callable

Report = Callable[[str], None]

_STEP = 10
# Less than this is over before a line could be read.
_WORTH_SHOWING_BYTES = 1_000_000


class Progress:
    def __init__(self, doing: str, total_bytes: int, report: Report) -> None:
        self._doing = doing
        self._total = total_bytes
        self._report = report
        self._done = 0.0
        self._shown = 0

    def advance(self, count: float) -> None:
        self._done += count
        if self._total >= _WORTH_SHOWING_BYTES:
            percent = min(int(100 * self._done / self._total) // _STEP * _STEP, 100)
            if percent > self._shown:
                self._shown = percent
                self._report(f"  {self._doing}: {percent}%")
