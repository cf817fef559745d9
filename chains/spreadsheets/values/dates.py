"""Reads a column as dates or times, however they are written."""

import re
from datetime import date
from typing import NamedTuple

from chains.notices import Notice
from chains.spreadsheets.cells import literal, matches, narrow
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
from chains.spreadsheets.values.column import Column, Guess
from chains.spreadsheets.values.date_doubts import century_label, century_starts, order_label
from chains.spreadsheets.values.misfits import convert, is_nothing

_PLAIN = {
    ISO_DATE: "DATE",
    ISO_DATETIME: "TIMESTAMP",
    UTC_DATETIME: "TIMESTAMPTZ",
    ZONED_DATETIME: "TIMESTAMPTZ",
}
_ORDERS = {"day_first": "%d %m %Y", "month_first": "%m %d %Y", "year_first": "%Y %m %d"}
_NAMED = ["%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y"]
_CLOCKS = ["%H:%M:%S", "%H:%M", "%H:%M:%S.%f", "%I:%M%p", "%I:%M:%S%p", "%p%I:%M", "%p%I:%M:%S"]
_DAY = rf"^({YEAR_FIRST}|{YEAR_LAST}|{SHORT_YEAR}|{MONTH_NAMED})(?:(?:,? |T)?({TIME}))?$"
_HAS_SHORT_YEAR = r"NOT regexp_matches(day, '\d{4}')"
# A spreadsheet's count of days, from 1927 to 2173.
_SERIAL = r"[1-9]\d{4}(?:\.\d+)?"
_EIGHT_DIGITS = r"(?:19|20)\d{6}"


class _Outcome(NamedTuple):
    """What one order makes of a column's different days."""

    days: int
    span: int
    # Equal for two orders that give the same dates.
    checksum: int
    short_years: list[int] | None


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
    elif column.count(matches(cell, r"(?:2[4-9]|[3-9]\d|\d{3,}):\d\d:.*"))[0]:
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


def _day(order: str) -> str:
    """SQL that parses the column `day`, which is the part of a cell before any time."""
    spaced = r"regexp_replace(day, '(\d)(?:st|nd|rd|th)?[-/.,年月日号 ]+|[-., ]+', '\1 ', 'g')"
    words = f"replace(trim({spaced}), 'Sept ', 'Sep ')"
    formats = {
        YEAR_FIRST: [_ORDERS["year_first"]],
        YEAR_LAST: [] if order == "year_first" else [_ORDERS[order]],
        SHORT_YEAR: [_ORDERS[order].replace("Y", "y")],
        r".*\d{4}": _NAMED,
        ".+": [each.replace("Y", "y") for each in _NAMED],
    }
    cases = " ".join(
        f"WHEN {matches('day', pattern)} THEN "
        + (f"try_strptime({words}, {each})" if each else "NULL")
        for pattern, each in formats.items()
    )
    return f"(CASE {cases} END)::DATE"


def _part(text: str, number: int) -> str:
    return f"regexp_extract({text}, {literal(_DAY)}, {number})"


def _read_written(column: Column, first: str) -> None:
    """A column has few different days, so each is worked out once, in each order."""
    cells, table = column.cells, f"days_{column.source}"
    day, time = _part(column.text, 1), _part(column.text, 2)
    readings = ", ".join(f"{_day(order)} AS {order}" for order in _ORDERS)
    cells.db.execute(
        f"CREATE OR REPLACE TEMP TABLE {table} AS SELECT day, has_time, {readings} FROM "
        f"(SELECT {day} AS day, bool_or({time} <> '') AS has_time FROM cells GROUP BY 1)"
    )
    summaries = ", ".join(
        f"(count({order}), max({order}) - min({order}), sum(hash(day, {order})), "
        f"list(DISTINCT year({order}) % 100) FILTER ({_HAS_SHORT_YEAR} AND {order} IS NOT NULL))"
        for order in _ORDERS
    )
    possible, has_time, *found = cells.one(
        f"SELECT count(coalesce({', '.join(_ORDERS)})), bool_or(has_time), {summaries} FROM {table}"
    )
    outcomes = {order: _Outcome(*each) for order, each in zip(_ORDERS, found, strict=True)}
    if not (orders := _fitting_orders(column, first, outcomes, possible)):
        best = max(outcomes, key=lambda order: outcomes[order].days)
        _note_mixed(column, f"{day} IN (SELECT day FROM {table} WHERE {best} IS NULL AND day > '')")
        return
    years, starts = outcomes[orders[0]].short_years or [], []
    if chosen := column.chosen.get("years_from"):
        starts = [chosen]
    elif years:
        starts = century_starts(years, are_births=bool(BIRTH_HEADING.search(column.name)))

    def dated(order: str, start: int) -> str:
        shift = f"{start} + (year({order}) + 10000 - {start}) % 100 - year({order})"
        return f"if({_HAS_SHORT_YEAR}, ({order} + to_years(({shift})::INTEGER))::DATE, {order})"

    def differing(*readings: str) -> str:
        differs = " OR ".join(f"{each} IS DISTINCT FROM {readings[0]}" for each in readings[1:])
        return f"{day} IN (SELECT day FROM {table} WHERE {differs})"

    def read_as(readings: list[str], cell: str) -> list[date]:
        own = _part(narrow(literal(cell)), 1)
        return list(cells.one(f"SELECT {', '.join(readings)} FROM {table} WHERE day = {own}"))

    by_order = [dated(order, starts[0]) if years else order for order in orders]
    value = f"(SELECT {by_order[0]} FROM {table} WHERE day = {day})"
    if has_time:
        # 24:00 is the end of its day.
        end = matches(time, "24:00(?::00)?")
        clock = f"if({time} = '' OR {end}, TIME '00:00', {_clock(time)})"
        value = f"({value} + ({end})::INTEGER + {clock})"
    value = _or_digits(column, value) if column.has_chosen_type else value
    if not convert(column, value, ["TRY_CAST({} AS DATE)", "TRY_CAST({} AS TIMESTAMP)"]):
        return
    if orders[1:]:
        odd = column.found(differing(*by_order), 3)
        labels = {
            order: order_label(order, odd[0].text, read)
            for order, read in zip(orders, read_as(by_order, odd[0].text), strict=True)
        }
        column.guess = Guess("date_order", labels, odd)
    if starts[1:]:
        by_start = [dated(orders[0], start) for start in starts]
        odd = column.found(differing(*by_start), 3)
        centuries = {
            start: century_label(years, start, odd[0].text, read)
            for start, read in zip(starts, read_as(by_start, odd[0].text), strict=True)
        }
        question = Notice(
            "files.which_century", "Which century are the dates of {column} in?", column=column.name
        )
        column.ask(question, odd, "years_from", centuries)


def _fitting_orders(
    column: Column, first: str, outcomes: dict[str, _Outcome], possible: int
) -> list[str]:
    """The orders that give different dates, the likeliest first. None if the column mixes them."""
    orders = [order for order in outcomes if outcomes[order].days == possible]
    if not orders and column.has_chosen_type:
        orders = [order for order in outcomes if outcomes[order].days]
    if (chosen := column.chosen.get("date_order")) in orders:
        orders, is_shown = [chosen], len(orders) == 1
    else:
        spans = [outcomes[order].span or 0 for order in orders if order != "year_first"]
        # 26-01-05, 26-01-06 are more likely two days running than two years.
        is_closer = (outcomes["year_first"].span or 0) < min(spans, default=1)
        if "year_first" in orders and spans and not (is_closer or column.has_cjk_headings):
            orders.remove("year_first")
        is_shown = len(orders) == 1
    if is_shown:
        column.shows["date_order"] = orders[0]
    likeliest = "month_first" if "/" in first and column.cells.sheet.separator != ";" else ""
    orders.sort(key=lambda order: (order != "year_first", order != likeliest))
    return sorted(
        {outcomes[each].checksum: each for each in orders[::-1]}.values(), key=orders.index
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
