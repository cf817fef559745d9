"""What a sentence states, before it is held against any result."""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import Protocol

from chains.sql.answering.claims.reading.cues import RANKS, cues_in
from chains.text.dates import Period, WrittenDate, clocks_in, dates_in
from chains.text.numerals import Number, levelled, numbers_in

# The number of a list's item, of a heading, or of a table's line.
_MARKER = re.compile(
    r"\s*(?:[-+>#] *)*(?:\(?\d{1,2}(?:[.)](?!\d)|、)|[一二三四五六七八九十]、)"
    r"|\s*\| *\d{1,2} *(?=\|)"
)
_ADDRESS = re.compile(r"(?:https?://|www\.)[!-~]+")
_CODE = re.compile(
    r"(?<![a-z\d])(?!(?:top|usd|rmb|cny|eur|gbp|jpy|hkd|fy)\d)[a-z]{1,12}\d[a-z\d]*(?:\.\d+)*"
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


def as_year(number: Number) -> WrittenDate | None:
    is_in_digits = number.is_bare_integer and number.end - number.start == 4
    is_year = is_in_digits and 1500 <= number.value < 2200
    return WrittenDate(number.start, number.end, (Period(int(number.value)),)) if is_year else None


class Sentence:
    """`headings` are those of the Markdown table that it is a line of."""

    def __init__(
        self,
        written: str,
        headings: Sequence[str] = (),
        is_given: Callable[[tuple[Period, ...]], object] = lambda _: False,
    ) -> None:
        self.written = written
        self.headings = headings
        text = levelled(written)
        is_ranked = not headings or re.search(r"^\W*$|rank|no\b|#|名次|排名|序号", headings[0])
        marker = _MARKER.match(text) if is_ranked else None
        silent = [found.span() for found in (marker, *_ADDRESS.finditer(text)) if found]
        self.text = text = blanked(text, silent)
        self.dates = [each for each in dates_in(text) if self._is_a_date(each)]
        text = blanked(text, (each[:2] for each in self.dates), "\0")
        self.clocks = clocks_in(text)
        text = blanked(text, (each[:2] for each in self.clocks), "\0")
        # Names with digits in them, such as SKU42.
        self.codes = [WrittenDate(*found.span(), ()) for found in _CODE.finditer(text)]
        text = blanked(text, (each[:2] for each in self.codes), "\0")
        numbers = list(numbers_in(text))
        # A number is surely a year if the question or the query has that year.
        years = {n: year for n in numbers if (year := as_year(n)) and is_given(year.readings)}
        self.dates = sorted([*self.dates, *years.values()])
        numbers = [each for each in numbers if each not in years]
        # A hedge would read as a comparison.
        hedged = (each for each in numbers if each.hedge)
        hedges = [span for n in hedged for span in ((n.outer[0], n.start), (n.end, n.outer[1]))]
        self.cues = cues_in(blanked(text, hedges), self.text)
        ranks = [cue for cue in self.cues if cue.kind in RANKS]
        # The 3 of "the top 3" is checked with its rank.
        self.places = [each for each in numbers if any(covers(cue, each) for cue in ranks)]
        self.numbers = [each for each in numbers if each not in self.places]

    def heading_at(self, position: int) -> str:
        place = self.text.count("|", 0, position) - self.text.lstrip().startswith("|")
        return self.headings[place] if 0 <= place < len(self.headings) else ""

    def _is_a_date(self, date: WrittenDate) -> bool:
        """The names of months have capitals, and "may" or "march" has none."""
        written = self.written[date.start : date.end]
        return not (written.isascii() and written.isalpha() and written.islower())
