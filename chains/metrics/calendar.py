"""Arithmetic on a team's calendar."""

from datetime import date, timedelta
from typing import NamedTuple, get_args

from chains.knowledge.file.definitions import Calendar, Weekday
from chains.text.periods import months_from

DAY = timedelta(1)


class Step(NamedTuple):
    """A length in months or in days."""

    months: int = 0
    days: int = 0

    def times(self, count: int) -> "Step":
        return Step(self.months * count, self.days * count)

    def after(self, day: date) -> date:
        """A day that the month lacks, such as 30 February, becomes the first of the next."""
        month = months_from(day.year, day.month + self.months, 1)
        return min(month.start + timedelta(day.day - 1), month.end) + timedelta(self.days)

    def before(self, day: date) -> date:
        return self.times(-1).after(day)

    def same_day_before(self, day: date) -> date:
        """A day that the month lacks becomes its last."""
        earlier = self.before(day)
        return earlier - DAY if self.months and earlier.day != day.day else earlier


STEPS = {
    "day": Step(days=1),
    "week": Step(days=7),
    "month": Step(1),
    "quarter": Step(3),
    "year": Step(12),
    "fiscal_quarter": Step(3),
    "fiscal_year": Step(12),
}


class Period(NamedTuple):
    """`end` is the day after its last. The one before it is a `step` earlier."""

    start: date
    end: date
    step: Step

    @classmethod
    def between(cls, start: date, end: date) -> "Period":
        months = (end.year - start.year) * 12 + end.month - start.month
        is_whole = start.day == end.day == 1
        return cls(start, end, Step(months) if is_whole else Step(days=(end - start).days))


def first_weekday(calendar: Calendar) -> int:
    """Monday is 0."""
    return get_args(Weekday).index(calendar.week_starts)


def first_month(grain: str, calendar: Calendar) -> int:
    return calendar.fiscal_year_starts if grain.startswith("fiscal") else 1


def around(day: date, grain: str, calendar: Calendar) -> Period:
    """The week, quarter or other period that holds the day."""
    step = STEPS[grain]
    if step.months:
        month = day.month - (day.month - first_month(grain, calendar)) % step.months
        start = months_from(day.year, month, 1).start
    else:
        start = day - timedelta((day.weekday() - first_weekday(calendar)) % step.days)
    return Period(start, step.after(start), step)
