"""Tells the role of each column from its type, its cells, its name and its SQL."""

import re
from collections.abc import Sequence
from decimal import Decimal
from itertools import pairwise
from typing import Any

from sqlglot import exp

from chains.database.results import ResultColumn
from chains.sql.answering.facts.columns import (
    Column,
    Label,
    Measure,
    Time,
    named,
    number_of,
    spaced,
)
from chains.sql.answering.facts.expressions import Expressions
from chains.sql.answering.facts.meanings import add_meanings
from chains.text.dates import Period, period_in_cell
from chains.text.numerals import levelled, numbers_in
from chains.text.personal_data import may_identify, personal_kind

_AGGREGATES: dict[type[exp.Expr], str] = {
    exp.Sum: "sum",
    exp.Count: "count",
    exp.Avg: "avg",
    exp.Max: "max",
    exp.Min: "min",
}
_NUMERIC = ("integer", "decimal", "float")
_KEY = named(
    "id|no|number|code|key|zip|postcode|phone|tel|status|type|rank|ranking|rn"
    "|^(?:iso )?week$|weekday|^hour(?: of day)?$|dow",
    "编[号码]|[单工学序]号|代码|电话|状态|类型|排名|名次|周次|^周$|^小时$|时段",
)
_CODE = re.compile(r"(?<![\d.])(-?\d{1,4}) ?(?:=|:|->) ?[^\W\d]")
_TIME_PARTS = {
    "year": named("year|yr|fy|nian|nianfen", "^年[份度]?$|年[份度]$"),
    "quarter": named("quarter|qtr|q|jidu", "季度$"),
    "month": named("month|mon|mo|ym|period|yue|yuefen", "^年?月$|月份$"),
    "day": named("day|date|dt|ri|riqi", "^日$|日期$"),
}


def read_columns(
    columns: Sequence[ResultColumn], rows: Sequence[Sequence[Any]], sql: Expressions, notes: str
) -> list[Column]:
    """`notes` are `levelled`. A remark is a column's own if it names it, or what it is made of."""
    remarks, general = _remarks_in(notes), _remarks_in(notes)
    read: list[Column] = []
    for index, column in enumerate(columns):
        stored = [part.name for part in sql.parts(sql.of(index)) if isinstance(part, exp.Column)]
        names = list(filter(None, map(spaced, [column["name"], *stored])))
        own = [remark for remark in remarks if any(_names(remark, name) for name in names)]
        general = [remark for remark in general if remark not in own]
        plain = Column(index, column["name"], [row[index] for row in rows], " ; ".join(own))
        read.append(_with_role(plain, column, sql, " ".join(names[1:])))
    first = read[0] if len(read) > 1 and len(rows) > 1 else None
    is_unlabelled = all(isinstance(each, Measure) for each in read)
    if is_unlabelled and isinstance(first, Measure) and first.is_integral and not first.aggregate:
        # As the number of a ward or a floor, it is all that tells the rows apart.
        read[0] = Label(0, first.name, first.cells, first.notes, first.values)
    _join_parts_of_dates(read)
    add_meanings(read, sql, " ; ".join(general))
    return read


def _remarks_in(notes: str) -> list[str]:
    """A column's comment is one remark, since its name stands only at its start."""
    lines = re.split(r"\n|(?<=[a-z]{2}\.) ", notes)
    parts = ([each] if ": " in each else re.split("[;。]", each) for each in lines)
    return [remark for each in parts for remark in each]


def _names(remark: str, name: str) -> bool:
    return re.search(rf"(?<![a-z]){re.escape(name)}s?(?![a-z])", remark) is not None


def _with_role(plain: Column, column: ResultColumn, sql: Expressions, made_of: str) -> Column:
    fields = (plain.index, plain.name, plain.cells, plain.notes)
    filled = [cell for cell in plain.cells if cell is not None]
    if not filled or column["type"] in ("boolean", "bytes", "json", "uuid"):
        return Label(*fields)
    core, _ = sql.scaled(sql.of(plain.index))
    aggregate = _AGGREGATES.get(type(core), "")
    is_computed = aggregate in ("sum", "count", "avg") or isinstance(core, (exp.Div, exp.Sub))
    if not is_computed and (periods := _periods(plain, filled)):
        return Time(*fields, periods)
    is_numeric = column["type"] in _NUMERIC or not any(isinstance(each, str) for each in filled)
    if not is_numeric and not all(map(_in_text, filled)):
        return Label(*fields)
    values = list(map(number_of if is_numeric else _in_text, plain.cells))
    measure = Measure(*fields, values, aggregate, made_of)
    if is_computed or not measure.is_integral:
        return measure
    is_key = _KEY.search(plain.title) and not re.match("(?:no|number) (?:of|[a-z]+s)", plain.title)
    is_in_digits = not is_numeric and all(str(each).isdigit() for each in filled)
    is_personal = personal_kind(plain.name) and all(map(may_identify, filled))
    is_the_group = plain.index == 0 and sql.is_grouped_by(plain.index)
    if is_key or is_in_digits or is_personal or is_the_group or _is_coded(plain, filled):
        return Label(*fields, values)
    return measure


def _is_coded(column: Column, filled: Sequence[Any]) -> bool:
    """Its notes say what its numbers stand for, and not only what 0 or -1 does."""
    codes = set(_CODE.findall(column.notes))
    if codes <= {"0", "-1"}:
        return False
    return 2 * sum(str(each) in codes for each in filled) >= len(filled)


def _in_text(cell: Any) -> Decimal | None:
    """A number that a query has formatted, such as '12.5%' or '$1,200.00'."""
    if not isinstance(cell, str):
        return number_of(cell)
    text = levelled(cell).strip() if len(cell) < 40 and any(map(str.isdigit, cell)) else ""
    number = next(numbers_in(text), None)
    if number is None or number.hedge or number.outer != (0, len(text)):
        return None
    return number.value * (number.sign or 1)


def _periods(column: Column, filled: Sequence[Any]) -> list[Period | None] | None:
    """One cell may be something else, such as the label of a total."""
    part = next((name for name, named in _TIME_PARTS.items() if named.search(column.title)), "")
    known: dict[Any, Period | None] = {None: None}
    strays = 0
    for cell in dict.fromkeys(filled):
        text = levelled(str(cell))
        is_digits = text.removesuffix(".0").isdecimal() and len(text) < 12
        known[cell] = _in_digits(int(float(text)), part) if is_digits else period_in_cell(text)
        if (strays := strays + (known[cell] is None)) > (isinstance(cell, str) and len(filled) > 2):
            return None
    return [known[cell] for cell in column.cells] if any(known.values()) else None


def _in_digits(number: int, part: str) -> Period | None:
    if part == "year" and 1000 < number < 2200:
        return Period(number)
    if part == "quarter" and 1 <= number <= 4:
        return Period(0, number * 3 - 2, months=3)
    if part == "month" and 1 <= number <= 12:
        return Period(0, number)
    if part == "day" and 1 <= number <= 31:
        return Period(day=number)
    found = re.fullmatch(r"((?:19|20)\d\d)(0[1-9]|1[0-2])([0-3]\d)?", str(number)) if part else None
    return Period(*(int(each or 0) for each in found.groups())) if found else None


def _join_parts_of_dates(columns: list[Column]) -> None:
    """A column of months takes its year from the column of years, and so on."""
    times = [each for each in columns if isinstance(each, Time)]
    times.sort(key=lambda each: -next(filter(None, each.periods)).grain)
    for coarse, fine in pairwise(times):
        if not any(each and each.year for each in fine.periods):
            fine.periods = [
                part and part._replace(year=whole.year, month=part.month or whole.month)
                if whole
                else part
                for whole, part in zip(coarse.periods, fine.periods, strict=True)
            ]
