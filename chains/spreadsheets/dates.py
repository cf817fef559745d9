"""Reads a column as dates or times, however they are written."""

from datetime import date
from typing import Literal

from chains.notices import Notice
from chains.spreadsheets.cells import literal, matches, narrow
from chains.spreadsheets.column import Column, Conventions
from chains.spreadsheets.patterns import (
    DATE,
    DATE_HEADING,
    DURATION,
    ISO_DATE,
    ISO_DATETIME,
    MONTH_NAMED,
    SHORT_YEAR,
    TIME,
    YEAR_FIRST,
    YEAR_LAST,
    ZONED_DATETIME,
)
from chains.spreadsheets.reading import Choice, Doubt

_PLAIN = {ISO_DATE: "DATE", ISO_DATETIME: "TIMESTAMP", ZONED_DATETIME: "TIMESTAMPTZ"}
_DAY_FIRST, _MONTH_FIRST, _YEAR_FIRST = "%d %m %Y", "%m %d %Y", "%Y %m %d"
_ORDERS: dict[str, Literal["day_first", "month_first", "year_first"]] = {
    _DAY_FIRST: "day_first",
    _MONTH_FIRST: "month_first",
    _YEAR_FIRST: "year_first",
}
_ORDER_NAMES = {
    "day_first": Notice("files.day_first", "Day first"),
    "month_first": Notice("files.month_first", "Month first"),
    "year_first": Notice("files.year_first", "Year first"),
}
_NAMED = ["%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y"]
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
_CLOCKS = ["%H:%M:%S", "%H:%M", "%H:%M:%S.%f", "%I:%M%p", "%I:%M:%S%p", "%p%I:%M", "%p%I:%M:%S"]
_DAY = rf"^({YEAR_FIRST}|{YEAR_LAST}|{SHORT_YEAR}|{MONTH_NAMED})(?:(?:,? |T)?({TIME}))?$"


def read_dates(column: Column, conventions: Conventions, sample: str) -> None:
    """`sample` is one of its cells."""
    cell = column.source
    for pattern, kind in _PLAIN.items():
        fits = f"{matches(cell, pattern)} AND try_cast({cell} AS {kind}) IS NOT NULL"
        if _is_like(column, sample, pattern) and column.count(fits) == [column.filled]:
            column.value, column.plain = f"CAST({cell} AS {kind})", pattern
            return
    if _is_like(column, sample, ZONED_DATETIME):
        _read_as(column, f"try_cast({_where(cell, ZONED_DATETIME)} AS TIMESTAMPTZ)")
    elif _is_like(column, sample, DATE):
        _read_written(column, conventions, sample)
    elif column.count(matches(cell, r"(?:2[4-9]|[3-9]\d|\d{3,}):\d\d:.*"))[0]:
        _read_as(column, f"try_cast({_where(cell, DURATION)} AS INTERVAL)")
    elif _is_like(column, sample, r".*\d[:时点]\d\d.*"):
        _read_as(column, _clock(_where(column.text, TIME)))


def read_digits_as_dates(column: Column) -> bool:
    """Reads 20260105 as a date if the heading names one. Otherwise it may be an amount."""
    if not DATE_HEADING.search(column.name):
        return False
    cell = column.source
    eight_digits = _where(cell, r"(?:19|20)\d{6}")
    day = f"try_strptime({eight_digits}, '%Y%m%d')::DATE"
    days, serials = column.count(f"{day} IS NOT NULL", matches(cell, r"[345]\d{4}(?:\.\d+)?"))
    if serials == column.filled:
        column.notes.append(
            Notice(
                "files.serial_dates",
                "{column} is read as numbers, such as {cell}. If they are dates, format them as "
                "dates and save the file again.",
                column=column.name,
                cell=column.examples("true", 1),
            )
        )
    if days == column.filled:
        column.value = day
    return days == column.filled


def _is_like(column: Column, sample: str, pattern: str) -> bool:
    return bool(column.cells.one(f"SELECT {matches(literal(sample), pattern)}")[0])


def _where(value: str, pattern: str) -> str:
    return f"CASE WHEN {matches(value, pattern)} THEN {value} END"


def _read_as(column: Column, value: str) -> bool:
    fits = f"{value} IS NOT NULL"
    if is_admitted := column.admits(fits, *column.count(fits)):
        column.value = value
    return is_admitted


def _clock(text: str) -> str:
    text = f"replace(replace(upper({text}), '上午', 'AM'), '下午', 'PM')"
    text = f"rtrim(regexp_replace(replace({text}, ' ', ''), '[时点分秒]', ':', 'g'), ':')"
    return f"try_strptime({text}, {_CLOCKS})::TIME"


def _day(order: str) -> str:
    """SQL that parses the column `day`, which is the part of a cell before any time."""
    spaced = r"regexp_replace(day, '(\d)(?:st|nd|rd|th)?[-/.,年月日号 ]+|[-., ]+', '\1 ', 'g')"
    words = f"replace(trim({spaced}), 'Sept ', 'Sep ')"
    formats = {
        YEAR_FIRST: [_YEAR_FIRST],
        YEAR_LAST: [_DAY_FIRST if order == _YEAR_FIRST else order],
        SHORT_YEAR: [order.replace("Y", "y")],
        r".*\d{4}": _NAMED,
        ".+": [each.replace("Y", "y") for each in _NAMED],
    }
    cases = " ".join(
        f"WHEN {matches('day', pattern)} THEN try_strptime({words}, {each})"
        for pattern, each in formats.items()
    )
    return f"(CASE {cases} END)::DATE"


def _read_written(column: Column, conventions: Conventions, sample: str) -> None:
    """A column has few different days, so each is worked out once."""
    cells, table = column.cells, f"days_{column.source}"
    day, time = (f"regexp_extract({column.text}, {literal(_DAY)}, {part})" for part in (1, 2))
    is_day_first = conventions.day_first
    if is_day_first is None:
        is_day_first = conventions.has_semicolons or "/" not in sample
    orders = [_DAY_FIRST, _MONTH_FIRST][:: 1 if is_day_first else -1]
    orders.insert(0 if not column.name.isascii() and "/" in sample else 2, _YEAR_FIRST)
    chosen = column.chosen.get("date_order")
    orders.sort(key=lambda order: _ORDERS[order] != chosen)
    is_settled = chosen or conventions.day_first is not None
    readings = ", ".join(f"{_day(order)} AS d{place}" for place, order in enumerate(orders))
    cells.db.execute(
        f"CREATE OR REPLACE TEMP TABLE {table} AS SELECT day, has_time, {readings} FROM "
        f"(SELECT {day} AS day, bool_or({time} <> '') AS has_time FROM cells GROUP BY 1)"
    )
    *counts, possible, has_time, has_short_years = cells.one(
        "SELECT count(d0), count(d1), count(d2), count(coalesce(d0, d1, d2)), bool_or(has_time), "
        f"bool_or({matches('day', SHORT_YEAR)}) FROM {table}"
    )
    usable = [at for at, order in enumerate(orders) if has_short_years or order != _YEAR_FIRST]
    best = max(usable, key=counts.__getitem__)
    if counts[best] < possible:
        odd = f"{day} IN (SELECT day FROM {table} WHERE d{best} IS NULL AND day <> '')"
        column.notes.append(
            Notice(
                "files.mixed_dates",
                "{column} is read as text, because some of its dates have the day first and some "
                "the month: {cells}. Write them as 2026-01-31.",
                column=column.name,
                cells=column.examples(odd),
            )
        )
        return
    value = f"(SELECT d{best} FROM {table} WHERE day = {day})"
    if has_time:
        value = f"({value} + if({time} = '', TIME '00:00', {_clock(time)}))"
    if not _read_as(column, value):
        return
    rivals = [at for at in usable if counts[at] == counts[best]]
    differs = " OR ".join(f"d{at} <> d{best}" for at in rivals)
    found = column.found(f"{day} IN (SELECT day FROM {table} WHERE {differs})", 3)
    if not found or is_settled:
        return
    read = cells.one(
        f"SELECT d0, d1, d2 FROM {table} WHERE day = "
        f"regexp_extract({narrow(literal(found[0].text))}, {literal(_DAY)}, 1)"
    )
    choices = [
        Choice(
            _label(_ORDERS[orders[at]], found[0].text, read[at]),
            {"columns": {column.name: {"date_order": _ORDERS[orders[at]]}}},
        )
        for at in rivals
    ]
    question = Notice(
        "files.which_date_order", "How are the dates in {column} written?", column=column.name
    )
    column.doubts.append(Doubt(question, [column.name], found, choices))


def _label(order: str, cell: str, day: date) -> Notice:
    said = Notice(
        "files.day",
        "{day} {month_name} {year}",
        day=day.day,
        month_name=_MONTHS[day.month - 1],
        year=day.year,
    )
    return Notice(
        "files.date_reading",
        "{order}: {cell} is {date}",
        order=_ORDER_NAMES[order],
        cell=cell,
        date=said,
    )
