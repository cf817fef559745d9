"""Times that are misread: Unix time taken for a date, and a range that loses its last day."""

import re
from collections.abc import Iterator
from datetime import date, timedelta

from sqlglot import exp

from chains.knowledge.profile.facts import EPOCH_SECONDS, EPOCH_UNITS, epoch_unit
from chains.notices import Notice
from chains.sql.querying.checks.blocks import Block, Origin
from chains.sql.querying.checks.case import Case, Comparison, Suspicion, any_row, written_text
from chains.text.periods import periods_in

# In place of a scale, where the query takes the column for a date.
_READINGS = {
    "": Notice("sql.a_date", "calendar dates"),
    "seconds": Notice("sql.seconds", "seconds"),
    "milliseconds": Notice("sql.milliseconds", "milliseconds"),
    "microseconds": Notice("sql.microseconds", "microseconds"),
}
_AS_DATE = 0
_NOW = (exp.CurrentDate, exp.CurrentTimestamp, exp.CurrentDatetime)
_OF_DATES = (
    *(exp.Date, exp.TsOrDsToDate, exp.TsOrDsToTimestamp, exp.TimeToStr),
    *(exp.Year, exp.Month, exp.Day, exp.Quarter, exp.DateDiff),
)
_PER_SECOND = {None: 1, "_ms": 10**3, "_us": 10**6, "_ns": 10**9}
_EPOCH_SHIFTS = (exp.DateAdd, exp.DateSub, exp.Add, exp.Sub)
_DAY = re.compile(r"(\d{4})-(\d\d?)-(\d\d?)( 00:00:00| 23:59:59)?")
_DAY_FUNCTIONS = (exp.CurrentDate, exp.LastDay, exp.Date, exp.TsOrDsToDate)
_DAY_SHIFTS = (exp.DateAdd, exp.DateSub, exp.Add, exp.Sub)


def check_epoch(case: Case) -> Iterator[Suspicion]:
    """A column of Unix times that is read as a date, or in the wrong unit."""
    for block, test in case.comparisons:
        column, factor = _scaled(test.subject)
        if (origins := _numeric(case, block, column)) and test.operator != "LIKE":
            scale = _scale_of(case, test.value, origins[0], factor)
            yield from _check_use(case, origins, scale, test.node)
    for block in case.blocks:
        for call in block.find(exp.Func):
            if not isinstance(call, (*_OF_DATES, exp.UnixToTime, exp.Anonymous)):
                continue
            first = call.expressions[:1] if isinstance(call, exp.Anonymous) else [call.this]
            column, factor = _scaled(first[0]) if first and first[0] else (call, 1)
            if origins := _numeric(case, block, column):
                yield from _check_use(case, origins, _scale_read_by(case, call, factor), call)


def _check_use(
    case: Case, origins: list[Origin], scale: float | None, node: exp.Expr
) -> Iterator[Suspicion]:
    name, unit = origins[0][1].name, case.schema.seen(*origins[0]).epoch_unit
    assumed = next((each for each, size in EPOCH_UNITS.items() if size == scale), "")
    if not (assumed or scale == _AS_DATE) or (assumed and assumed == unit):
        return
    low, high = EPOCH_SECONDS
    ranges: dict[str, exp.Expr] = {
        each: exp.column(name).between(low * size, high * size)
        for each, size in EPOCH_UNITS.items()
    }
    as_assumed = ranges.pop(assumed, None)
    # To prove that no row is as assumed takes a whole scan, which the profile can save.
    probes = [any_row(origins, as_assumed, must_find=False)] if as_assumed and not unit else []
    probes.append(any_row(origins, exp.or_(*ranges.values())))
    stored: str = Notice("sql.in_another_unit", " in another unit") if assumed else ""
    if unit:
        stored = Notice("sql.in_unit", " in {unit}", unit=_READINGS.get(unit, unit))
    yield Suspicion(
        Notice(
            "sql.epoch",
            "{column} stores times as numbers{stored}, but the query reads them as {assumed}, "
            "so it gets the dates wrong.",
            column=name,
            stored=stored,
            assumed=_READINGS.get(assumed, assumed),
        ),
        f"It is Unix time. Convert one side of {case.show(node)}.",
        tuple(probes),
    )


def _numeric(case: Case, block: Block, column: exp.Expr) -> list[Origin]:
    origins = block.origins(column)
    if origins and (origins[0][1].type == "integer" or case.schema.seen(*origins[0]).epoch_unit):
        return origins
    return []


def _scaled(node: exp.Expr) -> tuple[exp.Expr, float]:
    """`created / 1000` as `created` and 0.001."""
    node = node.unnest()
    if isinstance(node, (exp.Mul, exp.Div, exp.IntDiv)):
        one, other = node.this, node.expression
        if isinstance(node, exp.Mul) and one.is_number:
            one, other = other, one
        if isinstance(other, exp.Literal) and other.is_number and (size := float(other.name)):
            inner, factor = _scaled(one)
            return inner, factor * size if isinstance(node, exp.Mul) else factor / size
    return node, 1


def _scale_of(case: Case, value: exp.Expr, origin: Origin, factor: float) -> float | None:
    """How many of the column's units the comparison takes a second to be. None if unclear."""
    if isinstance(value, exp.Literal) and value.name.isdecimal():
        unit = epoch_unit(origin[1], [int(value.name)])
        return round(EPOCH_UNITS[unit] / factor) if unit else None
    value, size = _scaled(value)
    while isinstance(value, (exp.Cast, *_EPOCH_SHIFTS)) and not written_text(value):
        value, more = _scaled(value.this)
        size *= more
    if not isinstance(value, exp.Func) and not value.is_string:
        return None
    written = case.write(value).lower()
    if re.match(
        r"unix_timestamp\(|unixepoch\(|strftime\('%s'|(extract|date_part)\('?epoch", written
    ):
        return round(size / factor)
    if call := re.match(r"epoch(_ms|_us|_ns)?\(", written):
        return round(_PER_SECOND[call[1]] * size / factor)
    is_date = re.match(r"\d{4}-\d\d", written_text(value)) or written.startswith(("now(", "date"))
    return _AS_DATE if is_date or isinstance(value, _NOW) else None


def _scale_read_by(case: Case, call: exp.Func, factor: float) -> float | None:
    # The parser wraps some arguments in a conversion of its own.
    whole = call.parent if isinstance(call.parent, exp.TimeToStr) else call
    written = case.write(whole).lower()
    if isinstance(call, exp.UnixToTime) or re.search("'(unixepoch|auto)'", written):
        places = call.args.get("scale")
        return round((10 ** int(places.name) if places and places.is_int else 1) / factor)
    is_dated = isinstance(call, _OF_DATES) or call.name.lower() in (
        "datetime",
        "julianday",
        "strftime",
    )
    return _AS_DATE if is_dated and factor == 1 else None


def check_last_day(case: Case) -> Iterator[Suspicion]:
    """A bare date as the end of a range of times, where it means that day's first instant."""
    for block, test in case.comparisons:
        if test.operator not in ("<=", "=") or not (origins := block.origins(test.subject)):
            continue
        if origins[0][1].type == "integer":
            lost = _lost_unix_times(case, test)
        else:
            lost = _lost_rows(case, test, origins[0]) if _may_hold_times(case, origins[0]) else None
        if lost:
            name = origins[0][1].name
            written = re.match(r"[\d-]+", written_text(test.value))
            day = written[0] if written else Notice("sql.final_day", "its last day")
            yield Suspicion(
                Notice(
                    "sql.last_day",
                    "The query stops at the start of {day}, so it misses rows from later on "
                    "that day, going by {column}.",
                    column=name,
                    day=day,
                ),
                f"{name} holds times of day. End the range with {name} < the next day.",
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
        is_shifted = isinstance(test.value, _DAY_SHIFTS) or test.value.args.get("zone")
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
    while isinstance(value, _DAY_SHIFTS):
        value = value.this.unnest()
    return isinstance(value, _DAY_FUNCTIONS) or (
        isinstance(value, exp.Cast) and value.is_type("date")
    )


def _is_asked_for(case: Case, day: date) -> bool:
    return any(span.start <= day < span.end for span in periods_in(case.asked, case.today))
