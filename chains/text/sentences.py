"""Cuts streamed Markdown into sentences, list items and the lines of tables."""

import re

MAX_CHARACTERS = 2_000
_END = re.compile(r"(?=[\r\n])|[。！？]+[”’」』）)*_]*|[.!?][\"'”’)*_]*(?=\s)")
_NO_END = re.compile(
    r"(?:\b(?:[A-Z]|Mrs?|Ms|Dr|Prof|St|Mt|No|Nos|Inc|Ltd|Co|Corp|Bros|Jr|Sr|vs|approx|est|avg|e\.g|i\.e"
    r"|[ap]\.m|Jan|Feb|Mar|Apr|Jun|Jul|Aug|Sept?|Oct|Nov|Dec)|^\s*(?:[-+*>#] *)*\d{1,3})\.\Z"
)
_PAIRS = {"(": ")", "（": "）", "“": "”", "「": "」", "《": "》"}


class Sentences:
    """Each begins with the blank space before it, so that together they are the text."""

    def __init__(self) -> None:
        self._held = ""

    def feed(self, text: str) -> list[str]:
        self._held += text
        done = []
        while end := self._first_end():
            done.append(self._held[:end])
            self._held = self._held[end:]
        return done

    def flush(self) -> list[str]:
        rest, self._held = self._held.rstrip(), ""
        return [rest] if rest else []

    def _first_end(self) -> int:
        held = self._held[: 2 * MAX_CHARACTERS]
        start = len(held) - len(held.lstrip())
        for found in _END.finditer(held, start):
            text = held[: found.end()]
            if not found[0] or not (_NO_END.search(text) or _is_open(text)):
                return len(text.rstrip())
        if len(held) < 2 * MAX_CHARACTERS:
            return 0
        # Not within a number, or its halves would be read as two.
        gaps = re.finditer(r"[^\d,.]", held[MAX_CHARACTERS:])
        return MAX_CHARACTERS + next((gap.start() for gap in gaps), MAX_CHARACTERS)


def sentences_in(text: str) -> list[str]:
    cutter = Sentences()
    return [*cutter.feed(text), *cutter.flush()]


def _is_open(text: str) -> bool:
    """Within a table's line, brackets or emphasis."""
    is_unclosed = any(
        text.count(opening) > text.count(closing) for opening, closing in _PAIRS.items()
    )
    return is_unclosed or text.count("**") % 2 == 1 or text.lstrip().startswith("|")
