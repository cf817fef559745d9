"""A request's `where` as SQL. Each value becomes a literal of its column's type."""

import re
from contextlib import suppress
from datetime import date
from decimal import Decimal, InvalidOperation

from sqlglot import exp

from chains.database import own_queries
from chains.database.view import View
from chains.errors import InputError
from chains.metrics.calendar import DAY
from chains.metrics.clocks import Clock
from chains.metrics.phrases import EARLIEST, LATEST
from chains.metrics.rows import Field, Rows, grouped
from chains.metrics.schemas import Value, Where

_COMPARISONS: dict[str, type[exp.Expr]] = {"<": exp.LT, "<=": exp.LTE, ">": exp.GT, ">=": exp.GTE}
_DATED, _DAY, _SAMPLE = ("date", "datetime"), r"\d{4}-\d\d-\d\d", 50
_TRUTHS = {"true": True, "1": True, "false": False, "0": False}


def needs_clock(field: Field) -> bool:
    """A column that is declared to hold times may keep them in any way."""
    return field.column is not None and field.column.type in _DATED


def is_dated(field: Field) -> bool:
    return field.type in _DATED


async def with_sampled_type(where: Where, field: Field, rows: Rows, view: View) -> Field:
    """An expression has no declared type, and a column of text may hold times."""
    are_days = all(re.fullmatch(_DAY, str(each)) for each in where.values if each is not None)
    if field.type != "unknown" and not (field.type == "text" and are_days):
        return field
    query = exp.select(field.sql.copy()).from_(rows.named(field.table, field.alias))
    query = query.where(own_queries.is_not(field.sql.copy(), None))
    sample = await own_queries.run(view, query, _SAMPLE, view.limits.timeout, heeds_doubts=True)
    cells = [str(cell) for [cell] in sample.rows if cell != ""]
    if are_days and cells and all(re.match(_DAY, cell) for cell in cells):
        return field._replace(type="date")
    return field._replace(type=sample.columns[0]["type"])


def condition(where: Where, field: Field, clock: Clock | None) -> exp.Expr:
    """A date is a whole day. `!=` keeps NULLs, so it is the rest of `=`."""
    subject = grouped(field.sql.copy())

    def compared(op: str, value: Value) -> exp.Expr:
        if not is_dated(field):
            return _COMPARISONS[op](this=subject.copy(), expression=literal(value, field))
        day = _day(value, field) + DAY * (op in ("<=", ">"))
        edge = clock.start_of(day) if clock else exp.Literal.string(day.isoformat())
        return (exp.LT if op[0] == "<" else exp.GTE)(this=subject.copy(), expression=edge)

    if where.op == "between":
        return exp.and_(*map(compared, (">=", "<="), where.values))
    if not where.is_membership:
        return compared(where.op, where.values[0])
    values = [each for each in where.values if each is not None]
    is_null, has_null = subject.is_(exp.null()), None in where.values
    tests: list[exp.Expr] = [is_null] if has_null else []
    if is_dated(field):
        tests += (exp.and_(compared(">=", each), compared("<=", each)) for each in values)
    elif values:
        literals = [literal(each, field) for each in values]
        tests.append(subject.isin(*literals) if literals[1:] else subject.eq(literals[0]))
    if where.op in ("=", "in"):
        return exp.or_(*tests)
    rest = exp.not_(exp.paren(exp.or_(*tests)))
    return rest if has_null else exp.or_(rest, is_null)


def literal(value: Value, field: Field) -> exp.Expr:
    kind = field.type
    if kind == "boolean":
        if (truth := _TRUTHS.get(str(value).lower())) is None:
            raise _wrong_type(value, field)
        return exp.Boolean(this=truth)
    if kind in ("integer", "decimal", "float"):
        with suppress(InvalidOperation):
            number = Decimal(int(value) if isinstance(value, bool) else str(value))
            if number.is_finite() and abs(number.adjusted()) < 100:
                return exp.Literal.number(f"{number:f}")
        raise _wrong_type(value, field)
    if kind == "unknown":
        return exp.convert(value)
    # Beside a number, MySQL would read every text as one.
    return exp.Literal.string(str(value).lower() if isinstance(value, bool) else value)


def _day(value: Value, field: Field) -> date:
    with suppress(ValueError):
        if EARLIEST <= (day := date.fromisoformat(str(value))) < LATEST:
            return day
    raise InputError.of(
        "metrics.not_a_day",
        "{name} is compared with a day, such as 2026-03-31, and not with {value!r}.",
        name=field.name,
        value=str(value)[:80],
    )


def _wrong_type(value: Value, field: Field) -> InputError:
    return InputError.of(
        "metrics.wrong_type",
        "{name} cannot be compared with {value!r}: its type is {type}.",
        name=field.name,
        value=str(value)[:80],
        type=field.type,
    )
