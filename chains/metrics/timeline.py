"""The days that each value of a result is of."""

from collections.abc import Iterator
from datetime import date
from typing import NamedTuple

from chains.errors import InputError
from chains.knowledge.file.definitions import WINDOW, Calendar
from chains.metrics.calendar import DAY, STEPS, Period, Step, around
from chains.metrics.phrases import EARLIEST, read_period
from chains.metrics.schemas import MeasureRequest
from chains.text.characters import fold

# Each is a line of the query, and SQLite takes no more than 500 of those.
MAX_LISTED_PERIODS = 400
_SLACK_DAYS, _SLACK_SHARE = 3, 0.05
_PREVIOUS, _YEAR = ("previous", "previous period", "环比", "上期"), ("year", "同比", "去年同期")


class Range(NamedTuple):
    """The rows from `start` until before `end` give the value that is shown for `label`."""

    label: date
    start: date
    end: date


class Timeline:
    """A comparison is like for like: both periods end as early as today, or the data, do."""

    def __init__(self, request: MeasureRequest, calendar: Calendar, today: date) -> None:
        self.grain, self.calendar, self.today = request.grain, calendar, today
        self.period = read_period(request.period, calendar, today) if request.period else None
        # How far back the earlier values lie, and the period that was named for them.
        self.step: Step | None = None
        self.named: Period | None = None
        # Found only where there is no period, and the SQL needs one.
        self.days_with_data: Period | None = None
        # Set where the data do not cover a comparison.
        self.data_start: date | None = None
        self.data_end: date | None = None
        self._is_cut = False
        compare = request.compare
        word = fold(compare) if isinstance(compare, str) else ""
        if word in (*_PREVIOUS, *_YEAR) and self.grain:
            self.step = STEPS["year" if word in _YEAR else self.grain]
        elif compare and not self.period:
            raise InputError.of("metrics.compare_needs_period", "`compare` needs a `period`.")
        elif compare and self.period:
            if word in (*_PREVIOUS, *_YEAR):
                self.step = STEPS["year"] if word in _YEAR else self.period.step
            else:
                self.named = read_period(compare, calendar, today)
                self.step = _step_between(self.named, self.period)
        if self.period:
            self.cover(self.period)

    def cover(self, period: Period) -> None:
        self.period = period
        if self.step and period.start <= self.today < period.end:
            self.period, self._is_cut = period._replace(end=self.today + DAY), True

    def fit(self, first: date, last: date) -> None:
        """To the days that have data. A few days with none may be a weekend, and are no gap."""
        period = self.period
        if not (period and self.compared):
            return
        whole = around(last, self.grain, self.calendar) if self.grain else period
        slack = max(_SLACK_DAYS * DAY, (whole.end - whole.start) * _SLACK_SHARE)
        if period.end - DAY - last > slack:
            self.data_end = last
            if period.start <= last:
                self.period, self._is_cut = period._replace(end=last + DAY), True
        if first - self.compared.start > slack and not self.grain:
            self.data_start = first

    @property
    def is_used(self) -> bool:
        return bool(self.grain or self.period)

    @property
    def is_unfinished(self) -> bool:
        return self.period is not None and self.today < self.period.end

    @property
    def compared(self) -> Period | None:
        if not (self.period and self.step):
            return None
        if self.named and not (self._is_cut and self.named.step == self.period.step):
            return self.named
        start, end, _ = self.period
        if start.day == end.day == 1 and not self._is_cut:
            return Period.between(self.step.before(start), self.step.before(end))
        first, last = map(self.step.same_day_before, (start, end - DAY))
        return Period.between(first, last + DAY)

    def cuts_into(self, grain: str) -> bool:
        """Whether a value would be of part of a month, or of another period of that grain."""
        edges = [day for each in (self.period, self.compared) if each for day in each[:2]]
        if self.grain:
            first = around(self.today, self.grain, self.calendar)
            edges += [first.start, first.end, first.step.after(first.end)]
        # Nothing is cut off a period that is asked for up to today.
        edges = [day for day in edges if day != self.today + DAY or self.step is not None]
        return any(around(day, grain, self.calendar).start != day for day in edges)

    def ranges(self, window: str, *, is_before: bool) -> list[Range]:
        """One for each period of the grain, or one in all. Empty if no day is left out."""
        if not self.period and window in ("", "all"):
            return []
        period = self.period or around(self.today, "day", self.calendar)
        ranges = list(self._split(period))
        if is_before:
            ranges = list(map(self._earlier, ranges))
        return [self._widened(each, window) for each in ranges] if window else ranges

    def _split(self, period: Period) -> Iterator[Range]:
        if not self.grain:
            yield Range(period.start, period.start, period.end)
            return
        day = period.start
        for _ in range(MAX_LISTED_PERIODS):
            whole = around(day, self.grain, self.calendar)
            yield Range(whole.start, day, min(whole.end, period.end))
            if (day := whole.end) >= period.end:
                return
        raise InputError.of(
            "metrics.too_many_periods",
            "A comparison or a window covers at most {most} periods. Choose a shorter `period` or "
            "a longer `grain`.",
            most=MAX_LISTED_PERIODS,
        )

    def _earlier(self, now: Range) -> Range:
        step, whole = self.step, self.compared
        assert step and whole
        if not self.grain:
            return Range(now.label, whole.start, whole.end)
        start, end = step.same_day_before(now.start), step.before(now.end)
        if not STEPS[self.grain].months:
            # Months differ in length, and a day or a week must not take up the difference.
            end = start + (now.end - now.start)
        return Range(now.label, start, min(end, whole.end))

    def _widened(self, days: Range, window: str) -> Range:
        """A window ends with its period, or today if that is unfinished."""
        found = WINDOW.fullmatch(window)
        assert found
        if days.start >= days.end:
            return days
        end = self.today + DAY if days.start <= self.today < days.end else days.end
        if found["count"]:
            start = STEPS[found["unit"]].times(int(found["count"])).before(end)
        elif found["since"]:
            start = around(end - DAY, found["since"].replace(" ", "_"), self.calendar).start
        else:
            start = EARLIEST
        return Range(days.label, start, end)


def _step_between(earlier: Period, later: Period) -> Step:
    if earlier.step.months and later.step.months:
        return Period.between(earlier.start, later.start).step
    return Step(days=(later.start - earlier.start).days)
