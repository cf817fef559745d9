"""Cuts streamed Markdown into sentences, list items and the lines of tables."""

import re

MAX_CHARACTERS = 2_000
_END = re.compile(r"(?=[\r\n])|[。！？]++[”’」』）)*_]*+(?=[\s\S])|[.!?][\"'”’)*_]*(?=\s)")
_NO_END = re.compile(
    r"(?:\b(?:[A-Z]|Mrs?|Ms|Dr|Prof|St|Mt|No|Nos|Inc|Ltd|Co|Corp|Bros|Jr|Sr|vs|approx|est|avg|e\.g|i\.e"
    r"|[ap]\.m|Jan|Feb|Mar|Apr|Jun|Jul|Aug|Sept?|Oct|Nov|Dec)|^\s*(?:[-+*>#] *)*\d{1,3})\.\Z"
)
_GAP = re.compile(r"[\s，；、]")
_PAIRS = {"(": ")", "（": "）", "“": "”", "「": "」", "《": "》"}


class Sentences:
    """Each begins with the blank space before it, so that together they are the text."""

    def __init__(self) -> None:
        self._held = ""
        # No sentence ends before here, whatever comes next.
        self._searched = 0

    def feed(self, text: str) -> list[str]:
        self._held += text
        done = []
        while end := self._first_end():
            done.append(self._held[:end])
            self._held, self._searched = self._held[end:], 0
        return done

    def flush(self) -> list[str]:
        rest, self._held, self._searched = self._held.rstrip(), "", 0
        return [rest] if rest else []

    def _first_end(self) -> int:
        held = self._held[: 2 * MAX_CHARACTERS]
        start = len(held) - len(held.lstrip())
        for found in _END.finditer(held, max(start, self._searched)):
            text = held[: found.end()]
            if not found[0] or not (_NO_END.search(text) or _is_open(text)):
                return len(text.rstrip())
            self._searched = found.end()
        if len(held) < 2 * MAX_CHARACTERS:
            return 0
        # Only at a blank: the halves of a number, a link or a tag would each be read alone.
        if gap := _GAP.search(held, MAX_CHARACTERS):
            return gap.start()
        self._held = f"{held} {self._held[len(held) :]}"
        return len(held)


def _is_open(text: str) -> bool:
    """Within a table's line, brackets or emphasis."""
    is_unclosed = any(
        text.count(opening) > text.count(closing) for opening, closing in _PAIRS.items()
    )
    return is_unclosed or text.count("**") % 2 == 1 or text.lstrip().startswith("|")
