"""Reads a column as dates or times, however they are written."""

import re
from collections.abc import Iterable
from datetime import date
from itertools import islice

from chains.notices import Notice
from chains.spreadsheets.cells import literal, matches
from chains.spreadsheets.patterns import (
    BIRTH_HEADING,
    DATE,
    DATE_HEADING,
    DURATION,
    ISO_DATE,
    ISO_DATETIME,
    KEY,
    MONTH_NAMED,
    SHORT_YEAR,
    TIME,
    UTC_DATETIME,
    YEAR_FIRST,
    YEAR_LAST,
    ZONED_DATETIME,
    kind_of,
    narrowed,
)
from chains.spreadsheets.reading import EXAMPLES, Cell
from chains.spreadsheets.values import days
from chains.spreadsheets.values.column import Column, Guess
from chains.spreadsheets.values.misfits import convert, is_nothing

_PLAIN = {
    ISO_DATE: "DATE",
    ISO_DATETIME: "TIMESTAMP",
    UTC_DATETIME: "TIMESTAMPTZ",
    ZONED_DATETIME: "TIMESTAMPTZ",
}
_CLOCKS = ["%H:%M:%S", "%H:%M", "%H:%M:%S.%f", "%I:%M%p", "%I:%M:%S%p", "%p%I:%M", "%p%I:%M:%S"]
_DAY = rf"^({YEAR_FIRST}|{YEAR_LAST}|{SHORT_YEAR}|{MONTH_NAMED})(?:(?:,? |T)?({TIME}))?$"
# A spreadsheet's count of days, from 1927 to 2173.
_SERIAL = r"[1-9]\d{4}(?:\.\d+)?"
_NO_TIME_OF_DAY = r"(?:-\d+|2[4-9]|[3-9]\d|\d{3,}):\d\d:.*"
_EIGHT_DIGITS = r"(?:19|20)\d{6}"

_Days = dict[str, date]


def read_dates(column: Column) -> None:
    cell = column.source
    first = next((narrowed(text) for text in column.sample if kind_of(text) == "date"), "")
    for pattern, kind in _PLAIN.items():
        fits = f"{matches(cell, pattern)} AND try_cast({cell} AS {kind}) IS NOT NULL"
        if column.starts_like(pattern) and column.count(fits) == [column.filled]:
            column.value, column.plain = f"CAST({cell} AS {kind})", pattern
            if pattern == ZONED_DATETIME:
                _note_zones(column)
            return
    if re.fullmatch(ZONED_DATETIME, first):
        if convert(column, f"try_cast({_where(cell, ZONED_DATETIME)} AS TIMESTAMPTZ)"):
            _note_zones(column)
    elif re.fullmatch(DATE, first) or not first:
        # 10-11-12 under a heading such as "sort code".
        is_code = KEY.search(column.name) and column.starts_like(SHORT_YEAR)
        if column.has_chosen_type or not is_code or DATE_HEADING.search(column.name):
            _read_written(column, first)
    elif column.count(matches(cell, _NO_TIME_OF_DAY))[0] or column.holds_durations():
        convert(column, f"try_cast({_where(cell, DURATION)} AS INTERVAL)")
    elif column.has_chosen_type or re.search(r"\d[:时点]\d\d", first):
        convert(column, _clock(_where(column.text, TIME)), ["TRY_CAST({} AS TIME)"])


def read_digits_as_dates(column: Column) -> bool:
    """Reads 20260105 as a date if the heading names one. Otherwise it may be an amount."""
    if not DATE_HEADING.search(column.name):
        return False
    if column.starts_like(_EIGHT_DIGITS):
        day = _eight_digits(column.source)
        if column.count(f"{day} IS NOT NULL OR {is_nothing(column)}") == [column.filled]:
            return convert(column, day)
    elif column.starts_like(r"[345]\d{4}(?:\.\d+)?"):
        column.note(
            Notice(
                "files.serial_dates",
                "{column} is read as numbers, such as {cell}. If they are dates, set the "
                "column's type to date.",
                column=column.name,
                cell=column.examples(f"NOT {is_nothing(column)}", 1),
            )
        )
    return False


def _where(value: str, pattern: str) -> str:
    return f"CASE WHEN {matches(value, pattern)} THEN {value} END"


def _eight_digits(cell: str) -> str:
    return f"try_strptime({_where(cell, _EIGHT_DIGITS)}, '%Y%m%d')::DATE"


def _or_digits(column: Column, value: str) -> str:
    """Adds what is a date only because the person says so. A month stands for its first day."""
    text = column.text
    serial = f"TIMESTAMP '1899-12-30' + to_seconds(round({_where(text, _SERIAL)}::DOUBLE * 86400))"
    if column.count(matches(text, r"\d{5}\.\d*[1-9]\d*")) == [0]:
        serial = f"({serial})::DATE"
    month = _where(text, r"(?:19|20)\d\d[-/.年]\d\d?月?")
    month = f"try_strptime(regexp_replace(rtrim({month}, '月'), '[/.年]', '-'), '%Y-%m')::DATE"
    return f"coalesce({value}, {_eight_digits(text)}, {serial}, {month})"


def _note_zones(column: Column) -> None:
    cell = column.source
    zoned = f"{matches(cell, ZONED_DATETIME)} AND NOT {matches(cell, UTC_DATETIME)}"
    if example := column.examples(zoned, 1):
        column.note(
            Notice(
                "files.time_zones",
                "In {column}, times such as {cell} are moved to the database's time zone, so "
                "their hour and day may not be as written.",
                column=column.name,
                cell=example,
            )
        )


def _clock(text: str) -> str:
    text = f"replace(replace(upper({text}), '上午', 'AM'), '下午', 'PM')"
    text = f"rtrim(regexp_replace(replace({text}, ' ', ''), '[时点分秒]', ':', 'g'), ':')"
    return f"try_strptime({text}, {_CLOCKS})::TIME"


def _read_written(column: Column, first: str) -> None:
    """A column has few different days, so each is worked out once, in each order."""
    day, time = (f"regexp_extract({column.text}, {literal(_DAY)}, {part})" for part in (1, 2))
    found = column.select(f"{day}, bool_or({time} <> '')", "GROUP BY 1 ORDER BY min(n)")
    texts = [text for text, _ in found if text]

    def among(odd: Iterable[str]) -> str:
        return f"{day} IN ({', '.join(map(literal, islice(odd, EXAMPLES + 1)))})"

    def differing(readings: list[_Days]) -> tuple[list[Cell], str]:
        odd = [text for text in texts if len({each.get(text) for each in readings}) > 1]
        return column.found(among(odd), EXAMPLES), odd[0]

    are_births = bool(BIRTH_HEADING.search(column.name))
    start = column.chosen.get("years_from") or days.usual_start(are_births=are_births)
    by_order = {order: days.read_days(texts, order, start) for order in days.ORDERS}
    if not (orders := _fitting_orders(column, first, by_order)):
        best = max(by_order.values(), key=len)
        _note_mixed(column, among(text for text in texts if text not in best))
        return
    read = by_order[orders[0]]
    if not column.has_chosen_type and (swapped := _perhaps_swapped(read)):
        _note_swapped(column, among(swapped))
        return
    value = _looked_up(column, day, read)
    if any(has_time for _, has_time in found):
        # 24:00 is the end of its day.
        end = matches(time, "24:00(?::00)?")
        clock = f"if({time} = '' OR {end}, TIME '00:00', {_clock(time)})"
        value = f"({value} + ({end})::INTEGER + {clock})"
    value = _or_digits(column, value) if column.has_chosen_type else value
    if not convert(column, value, ["TRY_CAST({} AS DATE)", "TRY_CAST({} AS TIMESTAMP)"]):
        return
    if orders[1:]:
        cells, text = differing([by_order[order] for order in orders])
        labels = {o: days.order_label(o, cells[0].text, by_order[o].get(text)) for o in orders}
        column.guess = Guess("date_order", labels, cells)
    if "years_from" in column.chosen or not (years := days.short_years(read)):
        return
    if (starts := days.century_starts(years, are_births=are_births))[1:]:
        by_start = [days.read_days(texts, orders[0], each) for each in starts]
        cells, text = differing(by_start)
        centuries = {
            start: days.century_label(years, start, cells[0].text, reading.get(text))
            for start, reading in zip(starts, by_start, strict=True)
        }
        question = Notice(
            "files.which_century", "Which century are the dates of {column} in?", column=column.name
        )
        column.ask(question, cells, "years_from", centuries)


def _looked_up(column: Column, day: str, read: _Days) -> str:
    """SQL for the date of `day`. With a join for each, planning a wide table takes minutes."""
    if not read:
        return "NULL::DATE"
    kind, texts = f"days_{column.source}", ", ".join(map(literal, read))
    column.cells.db.execute(f"CREATE OR REPLACE TEMP TYPE {kind} AS ENUM ({texts})")
    dates = f"'[{','.join(map(str, read.values()))}]'::DATE[]"
    return f"({dates})[enum_code(try_cast({day} AS {kind}))::INTEGER + 1]"


def _fitting_orders(column: Column, first: str, by_order: dict[str, _Days]) -> list[str]:
    """The orders that give different dates, the likeliest first. None if the column mixes them."""
    possible = len(set().union(*by_order.values()))
    orders = [order for order, read in by_order.items() if len(read) == possible]
    if not orders and column.has_chosen_type:
        orders = [order for order, read in by_order.items() if read]
    if (chosen := column.chosen.get("date_order")) in orders:
        orders, is_shown = [chosen], len(orders) == 1
    else:
        others = [by_order[order].values() for order in orders if order != "year_first"]
        # 26-01-05, 26-01-06 are more likely two days running than two years.
        if possible and others and "year_first" in orders and not column.has_cjk_headings:
            own = by_order["year_first"].values()
            if not all(days.is_likelier(own, each) for each in others):
                orders.remove("year_first")
        is_shown = len(orders) == 1
    if is_shown:
        column.shows["date_order"] = orders[0]
    likeliest = "month_first" if "/" in first and column.cells.sheet.separator != ";" else ""
    orders.sort(key=lambda order: (order != "year_first", order != likeliest))
    readings = [by_order[order] for order in orders]
    return [order for at, order in enumerate(orders) if readings[at] not in readings[:at]]


def _perhaps_swapped(read: _Days) -> list[str]:
    """Given day-first dates, a month-first spreadsheet converts those up to the 12th, wrongly."""
    converted = [text for text in read if re.fullmatch(ISO_DATE, text)]
    typed = {text for text in read if re.fullmatch(f"{YEAR_LAST}|{SHORT_YEAR}", text)}
    is_parted = all((read[text].day > 12) == (text in typed) for text in (*converted, *typed))
    changed = [text for text in converted if read[text].day != read[text].month]
    return changed if typed and changed[2:] and is_parted else []


def _note_swapped(column: Column, odd: str) -> None:
    column.note(
        Notice(
            "files.swapped_dates",
            "{column} is read as text. A spreadsheet seems to have converted only its dates up "
            "to the 12th, and may have swapped their day and month: {cells}. Export it again, or "
            "if they are right, set the column's type to date.",
            column=column.name,
            cells=column.examples(odd),
        )
    )


def _note_mixed(column: Column, odd: str) -> None:
    column.note(
        Notice(
            "files.mixed_dates",
            "{column} is read as text, because some of its dates have the day first and some "
            "the month: {cells}. Write them as 2026-01-31.",
            column=column.name,
            cells=column.examples(odd),
        )
    )
