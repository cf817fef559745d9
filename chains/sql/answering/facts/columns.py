"""The role of each column of a result: a measure, a label or a time."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal, InvalidOperation
from functools import cached_property
from typing import Any

from sqlglot import exp

from chains.database.results import ResultColumn
from chains.sql.answering.facts.expressions import Expressions
from chains.text.dates import Period, period_in_cell
from chains.text.numerals import currencies_in, levelled, numbers_in
from chains.text.words import words

_AGGREGATES = {exp.Sum: "sum", exp.Count: "count", exp.Avg: "avg", exp.Max: "max", exp.Min: "min"}
_NUMERIC = ("integer", "decimal", "float")
_LARGEST_EXPONENT = 400


def _named(english: str, chinese: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![a-z])(?:{english})s?(?![a-z])|{chinese}")


_KEY = _named(
    "id|no|code|key|zip|postcode|phone|tel|status|type|rank|ranking|rn|week|weekday|hour$|dow",
    "编[号码]|[单工学序]号|代码|电话|状态|类型|排名|名次",
)
_TIME_PARTS = {
    "year": _named("year|yr|fy|nian|nianfen", "^年[份度]?$|年[份度]$"),
    "quarter": _named("quarter|qtr|q|jidu", "季度$"),
    "month": _named("month|mon|mo|ym|period|yue|yuefen", "^年?月$|月份$"),
    "day": _named("day|date|dt|ri|riqi", "^日$|日期$"),
}
_RATE = _named(
    "pct|percent|percentage|rate|ratio|share|margin|growth|yoy|mom|qoq|discount|proportion|roi|ctr"
    "|fraction|conversion|churn|retention|utili[sz]ation|attainment|lv|bili|zhanbi|tongbi|huanbi",
    "%|率|[占同环配]比|比[例重]|百分|[增涨跌降]幅|增速|折扣",
)
_IN_HUNDREDTHS = _named("pct|percent|percentage", "%|百分")
_CHANGE = _named(
    "change|chg|growth|delta|diff|difference|increase|yoy|mom|qoq|variance|gain|tongbi|huanbi",
    "[同环]比|增[长幅速量减加]|变[化动]|涨|差[额异值]",
)
_FALL = _named("decline|decrease|drop|loss|reduction|fall|shortfall", "下[降跌滑]|降幅|减少|亏损")
_NO_SUM = _named(
    "price|age|score|rating|grade|level|avg|average|mean|median|max|min|per|lat|latitude|lon|lng"
    "|longitude|temp|temperature|height|speed|index|gpa|cumulative|running|cum|expectancy|aov|arpu",
    "[单售均定]价|价格|年龄|[评得均]分|分数|成绩|等级|[平人日月]均|最[高低大小]|累计|温度|指数",
)
_BALANCE = _named(
    "balance|stock|inventory|headcount|population|mrr|arr|active|dau|mau",
    "余额|库存|在职|人口|活跃",
)
_UNITS = {
    8: "亿元|[(:] ?亿",
    6: r"\bmillions\b|in million|(?:\$|usd|eur|rmb|cny) ?(?:m|mn|million)\b| (?:mn|million)$|百万",
    4: r"(?<![\d百千])万[元人件吨]|[(:] ?万| wan\b",
    3: r"thousands|in thousand|(?:\$|usd|eur|rmb|cny) ?(?:k|thousand|'?000s?)\b| k$|(?<!\d)千元",
    -2: r"\bcents\b|\bfen\b|\(分\)|单位[:为是] ?分(?!钟)|以分(?:为单位|计|存)",
}


@dataclass(eq=False)
class Column:
    index: int
    name: str
    cells: list[Any]
    # What the knowledge file and the comments say of it, `levelled`.
    notes: str

    @cached_property
    def title(self) -> str:
        return spaced(self.name)


@dataclass(eq=False)
class Label(Column):
    """`numbers` are those of a key, or of another column of numbers that names a row."""

    numbers: list[Decimal | None] | None = None


@dataclass(eq=False)
class Time(Column):
    periods: list[Period | None]


@dataclass(eq=False)
class Measure(Column):
    values: list[Decimal | None]
    # The name of the function that made it, such as "sum". Empty for a stored value.
    aggregate: str = ""
    # The words of the stored columns that it is made from.
    made_of: str = ""
    is_additive: bool = False
    # 1 if it is named as a change, and -1 if as a fall, which is then positive.
    change: int = 0
    is_difference: bool = False
    # What to multiply it by for a percentage. Empty if it is none.
    percent_factors: tuple[int, ...] = ()
    # The power of ten that a cell counts in: 3 for thousands.
    unit: int = 0
    currencies: frozenset[str] = frozenset()

    @cached_property
    def is_integral(self) -> bool:
        return all(each == each.to_integral_value() for each in self.values if each is not None)


def spaced(name: str) -> str:
    return levelled(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))


def number_of(cell: Any) -> Decimal | None:
    if cell is None or isinstance(cell, bool):
        return None
    with suppress(InvalidOperation):
        # A float's last digits are noise, as in 0.30000000000000004.
        value = Decimal(f"{cell:.15g}" if isinstance(cell, float) else cell)
        return value if value.is_finite() and abs(value.adjusted()) < _LARGEST_EXPONENT else None
    return None


def read_columns(
    columns: Sequence[ResultColumn],
    rows: Sequence[Sequence[Any]],
    sql: Expressions,
    notes: Sequence[str],
) -> list[Column]:
    lines = [line for note in notes for line in re.split(r"\n|(?<=[.。]) |。", levelled(note))]
    read: list[Column] = []
    for index, column in enumerate(columns):
        stored = [part.name for part in sql.parts(sql.of(index)) if isinstance(part, exp.Column)]
        names = list(filter(None, map(spaced, [column["name"], *stored])))
        own = " ; ".join(line for line in lines if any(_names(line, name) for name in names))
        plain = Column(index, column["name"], [row[index] for row in rows], own)
        read.append(_with_role(plain, column, sql, " ".join(names[1:])))
    _join_parts_of_dates(read)
    _refine([each for each in read if isinstance(each, Measure)], read, " ; ".join(lines), sql)
    return read


def _names(line: str, name: str) -> bool:
    return re.search(rf"(?<![a-z]){re.escape(name)}s?(?![a-z])", line) is not None


def _with_role(plain: Column, column: ResultColumn, sql: Expressions, made_of: str) -> Column:
    fields = (plain.index, plain.name, plain.cells, plain.notes)
    filled = [cell for cell in plain.cells if cell is not None]
    if not filled or column["type"] in ("boolean", "bytes", "json", "uuid"):
        return Label(*fields)
    core, _ = sql.scaled(sql.of(plain.index))
    aggregate = _AGGREGATES.get(type(core), "")  # type: ignore[call-overload]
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
    is_key = _KEY.search(plain.title) and not re.match("(?:no|number) of", plain.title)
    is_in_digits = not is_numeric and all(str(each).isdigit() for each in filled)
    if is_key or is_in_digits or (sql.is_grouped_by(plain.index) and plain.index == 0):
        return Label(*fields, values)
    return measure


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
    for coarse, fine in zip(times, times[1:], strict=False):
        if not any(each and each.year for each in fine.periods):
            fine.periods = [
                part and part._replace(year=whole.year, month=part.month or whole.month)
                if whole
                else part
                for whole, part in zip(coarse.periods, fine.periods, strict=True)
            ]


def _refine(measures: list[Measure], columns: list[Column], notes: str, sql: Expressions) -> None:
    has_time = any(isinstance(each, Time) and len(set(each.cells)) > 1 for each in columns)
    units = [c for c in columns if re.search(r"currency|^(unit|uom|metric)$|币种|^单位$", c.title)]
    is_mixed = any(isinstance(each, Label) and len(set(each.cells)) > 1 for each in units)
    for each in measures:
        node = sql.of(each.index)
        core, factor = sql.scaled(node)
        parts = sql.parts(node)
        each.change = -1 if _FALL.search(each.title) else int(bool(_CHANGE.search(each.title)))
        each.is_difference = any(isinstance(part, exp.Sub) for part in parts)
        each.percent_factors = _percent_factors(each, core, parts)
        each.is_additive = (
            _adds_up(core, sql)
            and not (is_mixed or each.percent_factors or sql.differs_by_branch(each.index))
            and not (has_time and _BALANCE.search(f"{each.title} {each.made_of}"))
            and (each.aggregate in ("sum", "count") or not _NO_SUM.search(each.title))
        )
        if each.aggregate != "count" and not each.percent_factors:
            # A note that names no column is of amounts, which are what a result mostly has.
            said = [each.title, each.notes, notes]
            each.unit = _unit_in(each.title) or (
                next(filter(None, map(_unit_in, said)), 0) - _power_of(factor)
            )
            each.currencies = frozenset(next(filter(None, map(currencies_in, said)), ()))


def _percent_factors(measure: Measure, core: exp.Expr, parts: list[exp.Expr]) -> tuple[int, ...]:
    if any(isinstance(cell, str) and "%" in cell for cell in measure.cells[:20]):
        return (1,)
    sizes = [abs(each) for each in measure.values if each is not None]
    constants = {number_of(part.name) for part in parts if isinstance(part, exp.Literal)}
    is_quotient = isinstance(core, (exp.Div, exp.Avg, exp.Sub)) and any(
        isinstance(part, (exp.Div, exp.Avg)) for part in parts
    )
    if is_quotient and 100 in constants:
        return (1,)
    is_small = max(sizes, default=0) <= 1 and not (measure.is_integral and measure.aggregate)
    is_rate = bool(_RATE.search(measure.title) or re.search("%|percent|百分", measure.notes))
    if isinstance(core, exp.Div) and (is_rate or is_small):
        return (100,)
    if measure.aggregate == "count" or not (is_rate or is_small or measure.change):
        return ()
    if measure.change and not is_rate and (isinstance(core, exp.Sub) or measure.aggregate == "sum"):
        return ()
    if not is_small:
        return (1, 100) if max(sizes, default=0) < 3 else (1,)
    return (1, 100) if _IN_HUNDREDTHS.search(f"{measure.title} {measure.notes}") else (100,)


def _adds_up(node: exp.Expr, sql: Expressions, depth: int = 6) -> bool:
    node, _ = sql.scaled(node)
    if isinstance(node, (exp.Add, exp.Sub)):
        return depth > 0 and all(_adds_up(side, sql, depth - 1) for side in (node.left, node.right))
    if isinstance(node, (exp.Sum, exp.Count)):
        # One customer may be counted in two groups.
        return not isinstance(node.this, exp.Distinct)
    if isinstance(node, exp.Column):
        return not _NO_SUM.search(" ".join(words(node.name)) if node.name.isascii() else node.name)
    return isinstance(node, (exp.Mul, exp.Case, exp.Literal, exp.Neg))


def _unit_in(text: str) -> int:
    return next((power for power, unit in _UNITS.items() if re.search(unit, text)), 0)


def _power_of(factor: Decimal) -> int:
    _, digits, exponent = factor.normalize().as_tuple()
    return int(exponent) if digits == (1,) else 0
