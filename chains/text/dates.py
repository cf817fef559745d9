"""Dates and periods as prose and cells write them, with no part filled in by a guess."""

import re
from collections.abc import Iterator
from datetime import date
from typing import NamedTuple

from chains.text.numerals import whole_number
from chains.text.periods import MONTH, MONTHS


class Period(NamedTuple):
    """A part that was not written is 0. A quarter is its first month and three `months`."""

    year: int = 0
    month: int = 0
    day: int = 0
    months: int = 1

    @classmethod
    def of_day(cls, day: date) -> "Period":
        return cls(day.year, day.month, day.day)

    @property
    def grain(self) -> int:
        """Its length in months, and 0 for a day."""
        return 0 if self.day else self.months if self.month else 12

    def includes(self, other: "Period") -> bool:
        """As far as both say: "March" includes 5 March of any year."""
        if other.grain > self.grain or (self.year and other.year and self.year != other.year):
            return False
        if self.day and self.day != other.day:
            return False
        if self.month and other.month:
            return self.month <= other.month < self.month + self.months
        return bool(self.day or (self.year and other.year))


class WrittenDate(NamedTuple):
    start: int
    end: int
    # Two, where the day and the month could be either way round.
    readings: tuple[Period, ...]


class Clock(NamedTuple):
    """Two `hours`, where it may be before noon or after."""

    start: int
    end: int
    hours: tuple[int, ...]
    minute: int


_YEAR = r"(?<![\d.$¥])(?<!\d,)(?:fy ?)?(?P<year>(?:1[5-9]|20)\d\d)(?!\d)"
_OF_YEAR = rf"(?:,? (?:of )?{_YEAR}(?![.,]\d))?"
_IN_YEAR = rf"(?:{_YEAR} ?(?:年度?的?|[-/ ])? ?)?"
_SMALL = r"\d{1,2}|[一二三]?十[一二三四五六七八九]?|[一二三四五六七八九]"
_DAY = r"(?<![\d.,$¥])(?P<day>[0-3]?\d)(?:st|nd|rd|th)?"
_NO_AMOUNT = r"(?![\d%]|[.,]\d)"
_ORDINALS = ["first", "second", "third", "fourth"]
_QUARTER = (
    rf"(?:q(?=[1-4]\b)|(?=\w+[- ]quarter))(?P<quarter>{'|'.join(_ORDINALS)}|[1-4])"
    r"(?:(?:st|nd|rd|th)?[- ]quarter)?"
)
_HALF = r"(?:h(?=[12]\b)|(?=\w+ half))(?P<half>first|second|[12])(?: half(?: of the year)?)?"
_NAMED_MONTH = rf"(?<![a-z])(?P<month>{MONTH})(?![a-z])"
# The more that a form says, the earlier it is tried.
_FORMS = [
    re.compile(form, re.ASCII)
    for form in (
        rf"{_YEAR}([-/.])(?P<month>[01]?\d)\2(?P<day>[0-3]?\d)(?!\d)",
        r"(?<![\d./-])(?P<either>[0-3]?\d)([-/.])(?P<other>[0-3]?\d)\2(?P<year>(?:19|20)\d\d)(?!\d)",
        rf"{_YEAR}[-/](?P<month>0[1-9]|1[0-2]|[1-9]){_NO_AMOUNT}",
        rf"{_IN_YEAR}(?<![\d.])(?P<month>{_SMALL})(?= ?[-—~到至、和] ?(?:{_SMALL}) ?月)",
        rf"{_IN_YEAR}(?<![\d.])(?P<month>{_SMALL}) ?月份?(?: ?(?P<day>{_SMALL}) ?[日号])?",
        rf"{_IN_YEAR}(?<![前新上下这每同后\d])第? ?(?P<quarter>[1-4一二三四]) ?季度?",
        rf"{_IN_YEAR}(?P<half>[上下])半年",
        rf"{_YEAR}(?: ?年 ?|[-/ ])?{_QUARTER}",
        rf"(?<![a-z\d]){_QUARTER}{_OF_YEAR}",
        rf"{_YEAR}[-/ ]?{_HALF}",
        rf"(?<![a-z\d]){_HALF}{_OF_YEAR}",
        rf"{_DAY} (?:of )?{_NAMED_MONTH}(?! [0-3]?\d\b){_OF_YEAR}",
        rf"{_NAMED_MONTH}\.? (?:the )?{_DAY}{_NO_AMOUNT}\b{_OF_YEAR}",
        rf"{_NAMED_MONTH}{_OF_YEAR}",
        rf"{_YEAR} ?(?:年度?|财年)",
        r"(?<![\d.])(?P<day>[0-3]?\d) ?日(?![均元留])",
        r"(?<=\bthe )(?P<day>[0-3]?\d)(?:st|nd|rd|th)\b(?![- ](?!and|to|with|when|at)[a-z])",
    )
]
_CLOCK = re.compile(
    r"""(?:(?P<before>[上中下]午|早上|晚上|凌晨|傍晚)\ *)?(?<![\d:.])(?P<hour>[01]?\d|2[0-4])
    (?::(?P<minute>[0-5]\d)(?::\d\d)?(?!\d)
    | \ *[点时](?![\d间长效段])(?:\ *(?P<past>[0-5]?\d)\ *分)?
    | (?=\ ?[ap]\.?m\b))(?:\ ?(?P<after>[ap])\.?m\b)?""",
    re.VERBOSE | re.ASCII,
)
# Most sentences and names have none, and this is quicker to try than every form.
_MAY_HAVE_A_DATE = re.compile(
    rf"\d\d\d\d|[月季年日]|\b(?:{MONTH}|[qh]\d|quarter|half)|the \d|\d[qh]\d", re.ASCII
)
# "May" is a verb too.
_MODAL = re.compile(
    r"may (?:not|be|have|i|we|also|(?![a-z]*(?:s|d|aw|ght) )[a-z]+ (?:a|an|the|to|that))\b"
)


def dates_in(text: str) -> list[WrittenDate]:
    """`text` is `levelled`. A bare year is left out, since it may be an amount."""
    found: list[WrittenDate] = []
    for form in _FORMS if _MAY_HAVE_A_DATE.search(text) else ():
        for each in list(form.finditer(text)):
            if _MODAL.match(text, each.start()) or not (readings := tuple(_readings(each))):
                continue
            found.append(WrittenDate(*each.span(), readings))
            text = text[: each.start()] + "\0" * len(each[0]) + text[each.end() :]
    return sorted(found)


def clocks_in(text: str) -> list[Clock]:
    clocks = []
    for found in _CLOCK.finditer(text):
        hour, said = int(found["hour"]), found["before"] or found["after"] or ""
        is_late = said.startswith(("p", "下", "晚", "傍"))
        hours = (hour % 12 + 12 * is_late,) if said and said != "中午" else (hour, hour + 12)
        clocks.append(Clock(*found.span(), hours, int(found["minute"] or found["past"] or 0)))
    return clocks


def period_in_cell(text: str) -> Period | None:
    """None unless the cell is a date and no more, but for a time of day."""
    if iso := re.match(r"(\d{4})-(\d\d)(?:-(\d\d)(?:[t ]\d\d:.*)?)?\Z", text):
        return Period(int(iso[1]), int(iso[2]), int(iso[3] or 0))
    dates = dates_in(text) if len(text) < 24 else []
    is_whole = dates and dates[0].start == 0 and dates[0].end == len(text)
    return dates[0].readings[0] if is_whole and len(dates[0].readings) == 1 else None


def _readings(found: re.Match[str]) -> Iterator[Period]:
    parts = found.groupdict()

    def part(name: str) -> int:
        return _number(parts.get(name))

    year = part("year")
    if parts.get("either"):
        ways = {(part("either"), part("other")), (part("other"), part("either"))}
        yield from (Period(year, month, day) for month, day in sorted(ways) if 1 <= month <= 12)
    elif parts.get("quarter"):
        yield Period(year, part("quarter") * 3 - 2, months=3)
    elif parts.get("half"):
        yield Period(year, part("half") * 6 - 5, months=6)
    elif part("month") <= 12 and part("day") <= 31:
        yield Period(year, part("month"), part("day"))


def _number(text: str | None) -> int:
    if not text:
        return 0
    for names in (_ORDINALS, [name[:3] for name in MONTHS.split()], ["上", "下"]):
        if known := [place for place, name in enumerate(names, 1) if text.startswith(name)]:
            return known[0]
    return whole_number(text)
