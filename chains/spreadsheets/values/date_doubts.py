"""The questions that written dates can raise: the order of their parts, and their century."""

from collections.abc import Collection
from datetime import date

from chains.notices import Notice

# A year of two digits is taken to be at most this far ahead. Up to the second, it may be.
_SURELY_AHEAD, _PERHAPS_AHEAD = 5, 25
# Years this close belong together, so a century that changes between them is in doubt.
_CLOSE_YEARS = 10
_ORDER_NAMES = {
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


def order_label(order: str, cell: str, day: date | None) -> Notice:
    return _label(_ORDER_NAMES[order], cell, day)


def century_label(years: Collection[int], start: int, cell: str, day: date) -> Notice:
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
    usual = now - 99 + (0 if are_births else _SURELY_AHEAD)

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
