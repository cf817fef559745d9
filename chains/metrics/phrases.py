"""Reads a period in English or Chinese. Every word must be understood, or none is."""

import re
from datetime import date

from chains.errors import InputError
from chains.knowledge.file.definitions import Calendar
from chains.metrics.calendar import DAY, STEPS, Period, Step, around
from chains.metrics.schemas import Days
from chains.text.characters import plain
from chains.text.chinese import simplified
from chains.text.periods import MONTH, months_from, small_number

EARLIEST, LATEST = date(1900, 1, 1), date(2200, 1, 1)
_UNITS = {
    **{grain.replace("_", " "): grain for grain in STEPS},
    "天": "day",
    "日": "day",
    "周": "week",
    "星期": "week",
    "月": "month",
    "年": "year",
    "季": "quarter",
    "季度": "quarter",
    "年度": "year",
    "财季": "fiscal_quarter",
    "财年": "fiscal_year",
}
_UNIT = "|".join(sorted(_UNITS, key=len, reverse=True))
_COUNT = (
    r"[1-9]\d{0,2}|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve"
    "|[一二两三四五六七八九]|[二三四五六七八九]?十[一二三四五六七八九]?"
)
_AGO = {
    **dict.fromkeys(["this", "current", "本", "这", "当", "今"], 0),
    **dict.fromkeys(["last", "previous", "上", "去", "昨"], 1),
    **dict.fromkeys(["上上", "前"], 2),
    **dict.fromkeys(["next", "下", "明"], -1),
}
_SYNONYMS = {
    "today": "this day",
    "yesterday": "last day",
    "年初至今": "year to date",
    **{f"{unit[0]}td": f"{unit} to date" for unit in ("week", "month", "quarter", "year")},
    "近半年": "last 6 months",
    "最近半年": "last 6 months",
    "过去半年": "last 6 months",
}
_NEAR = re.compile(rf"({'|'.join(_AGO)})(?:(?<!前)一?个)? ?({_UNIT})|(上)一({_UNIT})")
_ROLLING = re.compile(rf"(?:last|past|previous|最?近|过去)的? ?({_COUNT}) ?个?({_UNIT})s?")
_SO_FAR = re.compile(r"(.+?)(?:[ -]to[ -]date| so far|至今|以来)|since (.+)")
_RANGE = re.compile(r"(?:from |从)?(.+?) ?(?: to | through |\.\.|~|至|到) ?(.+)")
_NUMERIC = re.compile(r"(\d{4})[-/.年] ?(\d\d?)(?:月份?|(?:[-/.月] ?(\d\d?)[日号]?)?)")
_YEAR = re.compile(r"fy ?(\d{4})|fiscal (?:year )?(\d{4})|(\d{4}) ?财年|(\d{4})(?:年度?)?")
_PART = (
    rf"q(?P<quarter>[1-4])|第?(?P<季>[1-4一二三四])季度?|h(?P<half>[12])|(?P<半>[上下])半年"
    rf"|(?P<month>{MONTH})|(?P<月>{_COUNT})月份?"
)
_PART_LAST = re.compile(rf"(?P<year>.+?)[ -]?(?:{_PART})")
_PART_FIRST = re.compile(rf"(?:{_PART}),? (?:of )?(?P<year>.+)")


def read_period(given: str | Days, calendar: Calendar, today: date) -> Period:
    try:
        if isinstance(given, Days):
            period: Period | None = Period.between(given.first, given.to + DAY)
        else:
            text = " ".join(simplified(plain(given)).replace("_", " ").split())
            period = _Reader(calendar, today).read(text.removeprefix("the "))
    except (ValueError, OverflowError):
        period = None
    if period and EARLIEST <= period.start < period.end <= LATEST:
        return period
    raise InputError.of(
        "metrics.unknown_period",
        "{period!r} is not a period from 1900 to 2199 that ends after it begins. Write it as "
        "2026-03, 2026 Q1, FY2027, last month, last 7 days or 2026-03-01 to 2026-03-15.",
        period=given if isinstance(given, str) else f"{given.first} to {given.to}",
    )


class _Reader:
    def __init__(self, calendar: Calendar, today: date) -> None:
        self._calendar = calendar
        self._today = today

    def read(self, text: str) -> Period | None:
        text = _SYNONYMS.get(text, text)
        if found := _SO_FAR.fullmatch(text):
            name = found[1] or found[2]
            whole = self._single(f"this {name}" if name in _UNITS else name)
            if whole and self._today < whole.end:
                return whole._replace(end=self._today + DAY)
            # "Last year to date" may end a year ago, or today.
            is_unclear = found[1] and name.startswith(("last ", "previous "))
            return (
                Period.between(whole.start, self._today + DAY) if whole and not is_unclear else None
            )
        if found := _RANGE.fullmatch(text):
            first, last = self._single(found[1]), self._single(found[2])
            return first and last and Period.between(first.start, last.end)
        return self._single(text)

    def _single(self, text: str) -> Period | None:
        text = _SYNONYMS.get(text, text)
        if found := _NEAR.fullmatch(text):
            which, unit = filter(None, found.groups())
            return self._ago(_AGO[which], 1, _UNITS[unit])
        if found := _ROLLING.fullmatch(text):
            count = small_number(found[1])
            return self._ago(count, count, _UNITS[found[2]])
        if found := _NUMERIC.fullmatch(text):
            day = date(int(found[1]), int(found[2]), int(found[3] or 1))
            return around(day, "day" if found[3] else "month", self._calendar)
        if found := _YEAR.fullmatch(text):
            year = int(next(filter(None, found.groups())))
            # A fiscal year is named for the year in which it ends, so it holds that 1 January.
            return around(date(year, 1, 1), "year" if found[4] else "fiscal_year", self._calendar)
        if found := _PART_LAST.fullmatch(text) or _PART_FIRST.fullmatch(text):
            whole = self._single(found["year"])
            return _part_of(whole, found) if whole and whole.step == Step(12) else None
        return None

    def _ago(self, ago: int, count: int, grain: str) -> Period:
        """Whole periods, of which the first is `ago` before the present one."""
        start = STEPS[grain].times(ago).before(around(self._today, grain, self._calendar).start)
        step = STEPS[grain].times(count)
        return Period(start, step.after(start), step)


def _part_of(year: Period, found: re.Match[str]) -> Period | None:
    if name := found["month"] or found["月"]:
        if (month := small_number(name)) > 12:
            return None
        size, place = 1, (month - year.start.month) % 12
    elif quarter := found["quarter"] or found["季"]:
        size, place = 3, small_number(quarter) - 1
    else:
        size, place = 6, int((found["half"] or found["半"]) in "2下")
    return Period.between(*months_from(year.start.year, year.start.month + size * place, size))
