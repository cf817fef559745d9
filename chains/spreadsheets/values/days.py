"""What day a written date may be: the order of its parts, its century, and how each is asked."""

import re
from collections.abc import Collection, Iterable
from datetime import date

from chains.notices import Notice

# A year of two digits is taken to be at most this far ahead. Up to the second, it may be.
_SURELY_AHEAD, _PERHAPS_AHEAD = 5, 25
# Years this close belong together, so a century that changes between them is in doubt.
_CLOSE_YEARS = 10
# A day ahead is as unusual in a table as one this many times as long ago.
_AHEAD_WEIGHT = 5
ORDERS = {
    "day_first": Notice("files.day_first", "Day first"),
    "month_first": Notice("files.month_first", "Month first"),
    "year_first": Notice("files.year_first", "Year first"),
}
_MONTHS = [
    Notice("files.january", "January"),
    Notice("files.february", "February"),
    Notice("files.march", "March"),
    Notice("files.april", "April"),
    Notice("files.may", "May"),
    Notice("files.june", "June"),
    Notice("files.july", "July"),
    Notice("files.august", "August"),
    Notice("files.september", "September"),
    Notice("files.october", "October"),
    Notice("files.november", "November"),
    Notice("files.december", "December"),
]
_MONTH_NUMBERS = {
    name.lower(): number
    for number, month in enumerate(map(str, _MONTHS), 1)
    for name in (month, month[:3])
} | {"sept": 9}
_NUMBERS, _NAME, _FULL_YEAR = re.compile(r"\d+"), re.compile("[A-Za-z]{3,}"), re.compile(r"\d{4}")


def read_days(texts: Iterable[str], order: str, start: int) -> dict[str, date]:
    """Those that are a day in this order. Years of two digits are from `start` on."""
    return {text: day for text in texts if (day := _day(text, order, start))}


def _day(text: str, order: str, start: int) -> date | None:
    parts = _NUMBERS.findall(text)
    if name := _NAME.search(text):
        (day, year), month = parts, _MONTH_NUMBERS.get(name[0].lower(), 0)
    elif len(parts[0]) == 4 or (order == "year_first" and len(parts[0]) == len(parts[2]) == 2):
        year, month, day = parts
    elif order == "year_first":
        return None
    else:
        day, month, year = parts if order == "day_first" else (parts[1], parts[0], parts[2])
    try:
        return date(int(year) if year[2:] else full_year(int(year), start), int(month), int(day))
    except ValueError:
        return None


def short_years(days: dict[str, date]) -> set[int]:
    return {day.year % 100 for text, day in days.items() if not _FULL_YEAR.search(text)}


def is_likelier(days: Collection[date], others: Collection[date]) -> bool:
    """In either way: they are closer together, or nearer to today, where few are far ahead."""
    today = date.today()

    def distance(of: Collection[date]) -> int:
        return max((today - min(of)).days, (max(of) - today).days * _AHEAD_WEIGHT)

    return max(days) - min(days) < max(others) - min(others) or distance(days) < distance(others)


def usual_start(*, are_births: bool) -> int:
    return date.today().year - 99 + (0 if are_births else _SURELY_AHEAD)


def order_label(order: str, cell: str, day: date | None) -> Notice:
    return _label(ORDERS[order], cell, day)


def century_label(years: Collection[int], start: int, cell: str, day: date | None) -> Notice:
    every = sorted(full_year(year, start) for year in years)
    name = Notice("files.years", "Years {first} to {last}", first=every[0], last=every[-1])
    if every[0] == every[-1]:
        name = Notice("files.year", "The year {year}", year=every[0])
    return _label(name, cell, day)


def full_year(year: int, start: int) -> int:
    return start + (year - start) % 100


def century_starts(years: Collection[int], *, are_births: bool) -> list[int]:
    """Where the hundred years of these two-digit years may begin: the usual, and any rival.

    A rival keeps the years closer together, as 1922 to 1958 does against 1931 to 2025.
    """
    now = date.today().year
    usual = usual_start(are_births=are_births)

    def read(start: int) -> list[int]:
        return sorted(full_year(year, start) for year in years)

    def span(start: int) -> int:
        return read(start)[-1] - read(start)[0]

    first, last = read(usual)[0], read(usual)[-1]
    rivals: list[int] = []
    if not are_births and first + 100 <= now + _PERHAPS_AHEAD:
        later = range(first + 1, now + 2 * _PERHAPS_AHEAD - 98)
        rivals += (start for start in later if span(start) <= span(usual))
    if last > now or first + 100 - last <= _CLOSE_YEARS:
        rivals += (start for start in range(1900, usual) if span(start) < span(usual))
    return [usual, min(rivals, key=span)] if rivals else [usual]


def _label(reading: Notice, cell: str, day: date | None) -> Notice:
    said = Notice("files.no_day", "no date")
    if day:
        month = _MONTHS[day.month - 1]
        said = Notice("files.day", "{day} {month} {year}", day=day.day, month=month, year=day.year)
    return Notice(
        "files.date_reading", "{reading}: {cell} is {date}", reading=reading, cell=cell, date=said
    )
