"""A bare date as the end of a range of times, where it means that day's first instant."""

import re
from collections.abc import Iterator
from datetime import date, timedelta

from sqlglot import exp

from chains.notices import Notice
from chains.sql.querying.checks.blocks import Origin
from chains.sql.querying.checks.case import Case, Suspicion, any_row
from chains.sql.querying.checks.comparisons import Comparison, written_text
from chains.sql.querying.checks.periods import periods_in

_DAY = re.compile(r"(\d{4})-(\d\d?)-(\d\d?)( 00:00:00| 23:59:59)?")
_DAY_FUNCTIONS = (exp.CurrentDate, exp.LastDay, exp.Date, exp.TsOrDsToDate)
_SHIFTS = (exp.DateAdd, exp.DateSub, exp.Add, exp.Sub)


def check(case: Case) -> Iterator[Suspicion]:
    for block, test in case.comparisons:
        if test.operator not in ("<=", "=") or not (origins := block.origins(test.subject)):
            continue
        if origins[0][1].type == "integer":
            lost = _lost_unix_times(case, test)
        else:
            lost = _lost_rows(case, test, origins[0]) if _may_hold_times(case, origins[0]) else None
        if lost:
            name, day = origins[0][1].name, case.show(test.value)
            yield Suspicion(
                Notice(
                    "sql.last_day",
                    "{column} holds times of day, so comparing it with {day} misses rows from "
                    "later on that day.",
                    column=name,
                    day=day,
                ),
                f"End the range with {name} < the next day.",
                (any_row(origins, lost),),
            )


def _may_hold_times(case: Case, origin: Origin) -> bool:
    kind, newest = origin[1].type, case.schema.seen(*origin).high
    if kind in ("text", "unknown") or (kind == "date" and case.has_loose_types):
        return newest is None or len(str(newest)) > len("2025-01-31")
    return kind == "datetime"


def _lost_rows(case: Case, test: Comparison, origin: Origin) -> exp.Expr | None:
    """The condition that they meet. None if the value is no bare date."""
    column, bound = test.subject, test.value
    if not (found := _DAY.fullmatch(written_text(test.value))):
        is_day = not written_text(test.value) and _is_a_day(test.value)
        # "30 days ago or earlier" is a cut-off, and promises no whole day.
        is_shifted = isinstance(test.value, _SHIFTS) or test.value.args.get("zone")
        if is_shifted and test.operator == "<=" and not isinstance(test.node, exp.Between):
            return None
        return (column > bound) & exp.Date(this=column.copy()).eq(bound) if is_day else None
    if found[4] and test.operator == "=":
        return None
    # As text, 2025-01-31T09:00 comes after 2025-01-31 23:59:59.
    if found[4] == " 23:59:59" and not (
        case.has_loose_types and "T" in str(case.schema.seen(*origin).high or "T")
    ):
        return None
    day = date(*map(int, found.groups()[:3]))
    if test.operator == "<=" and day.day == 1 and not _is_asked_for(case, day):
        return None  # It stands for the end of the month before.
    start = f"{day} 24" if found[4] == " 23:59:59" else bound
    return (column > start) & (column < str(day + timedelta(1)))


def _lost_unix_times(case: Case, test: Comparison) -> exp.Expr | None:
    """As with `created <= UNIX_TIMESTAMP('2025-01-31') * 1000`."""
    later = test.value.copy()
    texts = [each for each in later.find_all(exp.Literal) if _DAY.fullmatch(each.name)]
    days = [found for each in texts if (found := _DAY.fullmatch(each.name))]
    if len(days) != 1 or days[0][4] or test.value.is_string:
        return None
    day = date(*map(int, days[0].groups()[:3]))
    if day.day == 1 and not _is_asked_for(case, day):
        return None
    texts[0].set("this", str(day + timedelta(1)))
    return (test.subject > test.value) & (test.subject < later)


def _is_a_day(value: exp.Expr) -> bool:
    while isinstance(value, _SHIFTS):
        value = value.this.unnest()
    return isinstance(value, _DAY_FUNCTIONS) or (
        isinstance(value, exp.Cast) and value.is_type("date")
    )


def _is_asked_for(case: Case, day: date) -> bool:
    return any(span.start <= day < span.end for span in periods_in(case.asked, case.today))
