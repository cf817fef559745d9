"""What a sentence states, before it is held against any result."""

import re
from collections.abc import Iterable, Sequence
from typing import Protocol

from chains.sql.answering.claims.cues import cues_in
from chains.text.dates import dates_in
from chains.text.numerals import Number, levelled, numbers_in

# The number of a list's item, of a heading, or of a table's line.
_MARKER = re.compile(r"\s*(?:[-+>#] *)*(?:\(?\d{1,2}(?:[.)](?!\d)|、)|[一二三四五六七八九十]、)")
_ADDRESS = re.compile(r"(?:https?://|www\.)[!-~]+")
# A name with digits in it, such as SKU42, or a time of day.
_CODE = re.compile(
    r"(?<![a-z\d])(?!(?:top|usd|rmb|cny|eur|gbp|jpy|hkd|fy)\d)[a-z]{1,12}\d[a-z\d]*"
    r"|(?<![\d:])\d\d?:\d\d(?::\d\d)?(?![\d:])"
)
_CLAUSE_END = re.compile(
    r"[,;|—。]|\b(?:and|but|while|whereas|followed by|although|though|which|then|before)\b"
    r"|而|但|且|其次|其中",
    re.ASCII,
)


class Spanned(Protocol):
    @property
    def start(self) -> int: ...
    @property
    def end(self) -> int: ...


def covers(outer: Spanned, inner: Spanned) -> bool:
    return outer.start <= inner.start and inner.end <= outer.end


def blanked(text: str, spans: Iterable[tuple[int, int]], mark: str = " ") -> str:
    characters = list(text)
    for start, end in spans:
        characters[start:end] = mark * (end - start)
    return "".join(characters)


def clause_around(text: str, position: int) -> tuple[int, int]:
    """In a text whose names and numbers are blanked out, since those may hold a comma."""
    start = 0
    for found in _CLAUSE_END.finditer(text):
        if found.start() > position:
            return start, found.start()
        start = found.end() if found.end() <= position else found.start()
    return start, len(text)


class Sentence:
    """`headings` are those of the Markdown table that it is a line of."""

    def __init__(self, written: str, headings: Sequence[str] = ()) -> None:
        self.written = written
        self.headings = headings
        text = levelled(written)
        silent = [
            found.span() for found in (_MARKER.match(text), *_ADDRESS.finditer(text)) if found
        ]
        self.text = text = blanked(text, silent)
        self.dates = [each for each in dates_in(text) if self._is_a_date(each.start, each.end)]
        rest = blanked(text, (each[:2] for each in self.dates), "\0")
        self.codes = [found.span() for found in _CODE.finditer(rest)]
        rest = blanked(rest, self.codes, "\0")
        numbers = list(numbers_in(rest))
        hedges = [span for number in numbers for span in _around(number)]
        self.cues = cues_in(blanked(rest, hedges), text)
        ranks = [cue for cue in self.cues if cue.kind in ("extreme", "merit")]
        self.numbers = [each for each in numbers if not any(covers(cue, each) for cue in ranks)]

    def heading_at(self, position: int) -> str:
        place = self.text.count("|", 0, position) - self.text.lstrip().startswith("|")
        return self.headings[place] if 0 <= place < len(self.headings) else ""

    def _is_a_date(self, start: int, end: int) -> bool:
        """The names of months have capitals, and "may" or "march" has none."""
        written = self.written[start:end]
        return not (written.isascii() and written.isalpha() and written.islower())


def _around(number: Number) -> list[tuple[int, int]]:
    """Its hedge, which would read as a comparison. The currency says that an amount follows."""
    return [(number.outer[0], number.start), (number.end, number.outer[1])] if number.hedge else []
