"""How a column keeps its times, and the SQL for a day or a grain in it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime, time, timedelta, tzinfo
from statistics import median_low
from typing import Any

from sqlglot import exp

from chains.database import own_queries
from chains.database.catalog.schema import Column, Table
from chains.database.engines.dialect import Dialect
from chains.database.view import View
from chains.errors import InputError
from chains.knowledge.file.definitions import Calendar
from chains.knowledge.profile.facts import EPOCH_SECONDS, EPOCH_UNITS
from chains.metrics.calendar import DAY, STEPS, Period, first_month, first_weekday
from chains.metrics.phrases import EARLIEST, LATEST

_SAMPLE = 200
_LOCAL_TIME = r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?)?"
# Unix times before this stand for "never".
_FIRST_UNIX_DAY = date(1971, 1, 1)


@dataclass(frozen=True)
class Clock:
    """`ticks` is how many a Unix time has in a second, and 0 for dates and timestamps."""

    dialect: Dialect
    zone: tzinfo
    ticks: int = 0
    is_text: bool = False
    # Whether a sample has several times on one day.
    varies_by_day: bool = False

    def start_of(self, day: date, *, is_typed: bool = False) -> exp.Expr:
        """A bare value, so that an index can serve a comparison with it."""
        if self.ticks:
            return exp.Literal.number(self._unix(day))
        is_bare = self.is_text or not is_typed
        return exp.Literal.string(day.isoformat()) if is_bare else date_literal(day, self.dialect)

    def within(self, column: exp.Expr, start: date, end: date) -> exp.Expr:
        until = column.copy() < self.start_of(end)
        return (
            until if start == EARLIEST else exp.and_(column.copy() >= self.start_of(start), until)
        )

    def truncated(
        self, column: exp.Expr, grain: str, calendar: Calendar, period: Period | None
    ) -> exp.Expr:
        """The first day of the period of that grain. A Unix time is right within `period`."""
        dates, size = self.dialect.dates, STEPS[grain].months
        if self.ticks:
            seconds = own_queries.write(column, self.dialect)
            seconds += f" / 1e{len(str(self.ticks)) - 1}" * (self.ticks > 1)
            offset = own_queries.write(self._offset(column, period), self.dialect)
            value = dates.from_unix.format(seconds=f"{seconds} + {offset}")
        else:
            value = own_queries.write(column, self.dialect)
            if self.is_text and not self.dialect.stores_dates_as_text:
                value = dates.day.format(time=f"NULLIF({value}, '')")
        template = dates.months if size > 1 else getattr(dates, grain)
        first, shift = (first_weekday(calendar) + 1) % 7, 12 - first_month(grain, calendar)
        return exp.var(template.format(time=value, first=first, size=size, shift=shift))

    def day_of(self, cell: Any) -> date:
        if self.ticks:
            return datetime.fromtimestamp(float(cell) / self.ticks, self.zone).date()
        return date.fromisoformat(cell[:10])

    def _unix(self, day: date, hour: int = 0) -> int:
        return int(datetime.combine(day, time(hour), self.zone).timestamp()) * self.ticks

    def _offset(self, column: exp.Expr, period: Period | None) -> exp.Expr:
        """Engines differ in the zones that they know, so each change of the clocks is spelt out.

        Only the date matters, so the change may be made at that day's noon.
        """

        def seconds(day: date) -> int:
            offset = datetime.combine(day, time(), self.zone).utcoffset() or timedelta()
            return int(offset.total_seconds())

        day, end = period[:2] if period else (date.today(), date.today())
        changes = exp.case()
        while day < end:
            if seconds(day) != seconds(day + DAY):
                changes.when(column.copy() < self._unix(day, 12), str(seconds(day)), copy=False)
            day += DAY
        last = exp.Literal.number(seconds(end))
        return changes.else_(last) if changes.args["ifs"] else last


def date_literal(day: date, dialect: Dialect) -> exp.Expr:
    text = exp.Literal.string(day.isoformat())
    return text if dialect.stores_dates_as_text else exp.cast(text, exp.DType.DATE)


async def read_clock(view: View, table: Table, column: Column, *, samples: bool) -> Clock:
    """Where the type does not tell, or if it `samples`, the first rows do."""
    zone = view.now().tzinfo or datetime.now().astimezone().tzinfo
    assert zone
    clock = Clock(view.dialect, zone)
    is_native = column.type in ("date", "datetime") and not view.dialect.stores_dates_as_text
    if is_native and not samples:
        return clock
    cells = await _select(view, table, column, own_queries.column(column.name), rows=_SAMPLE)
    known = [cell for [cell] in cells if cell not in ("", 0, -1)]
    texts = [cell for cell in known if isinstance(cell, str)]
    # A time in UTC is a local one only where the clocks always show UTC.
    is_utc = not any(datetime(2020, month, 1, tzinfo=zone).utcoffset() for month in (1, 7))
    shape = re.compile(_LOCAL_TIME + r"(?:Z|\+00:00)?" * is_utc)
    if is_native:
        known = [cell for cell in texts if re.match(r"[12]\d{3}-", cell)]
    elif column.type in ("integer", "decimal", "float") or (known and not texts):
        clock = replace(clock, ticks=_ticks(known, table, column))
    elif texts == known and all(map(shape.fullmatch, texts)):
        clock = replace(clock, is_text=True)
    else:
        raise _not_a_time(table, column)
    days = {cell[:10] if not clock.ticks else clock.day_of(cell) for cell in known}
    return replace(clock, varies_by_day=len(days) < len(set(known)))


async def days_covered(view: View, table: Table, column: Column, clock: Clock) -> list[date]:
    """The first and the last, or none if the table has no dated row."""
    value = own_queries.column(column.name)
    start = _FIRST_UNIX_DAY if clock.ticks else EARLIEST + DAY
    extremes = exp.Min(this=value.copy()), exp.Max(this=value.copy())
    [cells] = await _select(view, table, column, *extremes, test=clock.within(value, start, LATEST))
    try:
        return [clock.day_of(cell) for cell in cells if cell is not None]
    except ValueError:
        raise _not_a_time(table, column) from None


async def _select(
    view: View,
    table: Table,
    column: Column,
    *values: exp.Expr,
    test: exp.Expr | None = None,
    rows: int = 1,
) -> list[list[Any]]:
    test = test or own_queries.is_not(own_queries.column(column.name), None)
    query = exp.select(*values).from_(own_queries.table(*table.key)).where(test)
    return (await own_queries.run(view, query, rows, view.limits.timeout, heeds_doubts=True)).rows


def _ticks(cells: Sequence[Any], table: Table, column: Column) -> int:
    try:
        numbers = sorted(map(float, cells)) or [EPOCH_SECONDS[0]]
    except (TypeError, ValueError):
        raise _not_a_time(table, column) from None
    for ticks in EPOCH_UNITS.values():
        is_usual = EPOCH_SECONDS[0] <= median_low(numbers) / ticks < EPOCH_SECONDS[1]
        # Otherwise the column mixes units.
        if is_usual and EPOCH_SECONDS[1] / 500 < numbers[0] / ticks <= numbers[-1] / ticks < 2**33:
            return ticks
    raise _not_a_time(table, column)


def _not_a_time(table: Table, column: Column) -> InputError:
    return InputError.of(
        "metrics.not_a_time",
        "{column} cannot be read as a time. It must hold dates, timestamps, Unix times in one "
        "unit, or text such as 2026-03-31 09:30 with no zone.",
        column=f"{table.qualified_name}.{column.name}",
    )
