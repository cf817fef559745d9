"""Keeps a model's `<think>` text out of its answer."""

import re
from typing import Literal

OPEN, CLOSE = "<think>", "</think>"
_BARE_CLOSE = re.compile(rf"(?:^|\n){CLOSE}[ \t\r]{{0,8}}\n")
# Enough of the earlier text to hold the start of that line.
_OVERLAP = 20


class ThinkFilter:
    """Only a block at the very start is thought: later, `<think>` is the answer's own text.

    Some chat templates write the opening tag into the prompt, so that the reply holds only a
    line with the closing one. `may_be_open` looks for that, and holds all text until it comes.
    """

    def __init__(self, *, may_be_open: bool = False) -> None:
        self.may_be_open = may_be_open
        self._state: Literal["start", "thinking", "after", "answer"] = "start"
        self._held = ""

    def feed(self, text: str) -> str:
        """The part of `text`, and of what was held, that is known to be the answer."""
        if self._state == "answer":
            return text
        self._held += text
        while True:
            start = self._held.lstrip()
            if self._state == "thinking":
                _, closed, rest = self._held.partition(CLOSE)
                if not closed:
                    self._held = self._held[-len(CLOSE) :]
                    return ""
                self._state, self._held = "after", rest
            elif start.startswith(OPEN):
                self._state, self._held = "thinking", start.removeprefix(OPEN)
            elif OPEN.startswith(start):
                return ""
            elif self._state == "start" and self.may_be_open:
                close = _BARE_CLOSE.search(
                    self._held, max(0, len(self._held) - len(text) - _OVERLAP)
                )
                if not close or OPEN in self._held[: close.start()]:
                    return ""
                self._state, self._held = "after", self._held[close.end() :]
            else:
                return self.flush()

    def flush(self) -> str:
        """What is still held. A thought that never closed stays hidden."""
        held = {"thinking": "", "after": self._held.lstrip()}.get(self._state, self._held)
        self._state, self._held = "answer", ""
        return held
