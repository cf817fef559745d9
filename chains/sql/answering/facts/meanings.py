"""What a measure means: whether it adds up, is a change or a rate, and in which unit it is."""

import re
from collections.abc import Sequence
from decimal import Decimal
from itertools import islice

from sqlglot import exp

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
from chains.text.numerals import currencies_in, levelled
from chains.text.units import unit_in

_RATE = named(
    "pct|percent|percentage|rate|ratio|share|margin|growth|yoy|mom|qoq|discount|proportion|roi|ctr"
    "|fraction|conversion|churn|retention|utili[sz]ation|attainment|lv|bili|zhanbi|tongbi|huanbi",
    "%|率|[占同环配]比|比[例重]|百分|[增涨跌降]幅|增速|折扣",
)
_IN_HUNDREDTHS = named("pct|percent|percentage", "%|百分")
_CHANGE = named(
    "change|chg|growth|delta|diff|difference|increase|yoy|mom|qoq|variance|gain|wow|chayi|chae|tongbi|huanbi",
    "[同环]比|增[长幅速量减加]|变[化动]|涨|差[额异值]|净增",
)
_FALL = named(
    "decline|decrease|drop|loss|reduction|shortfall|saving", "下[降跌滑]|降幅|减少|亏损|结余"
)
_NO_SUM = named(
    "price|age|score|rating|grade|level|avg|average|mean|median|^max|^min|per|lat|latitude|lon|lng"
    "|longitude|temp|temperature|height|speed|index|gpa|cumulative|running|cum|expectancy|aov|arpu",
    "[单售均定]价|价格|年龄|[评得均]分|分数|成绩|等级|[平人日月]均|最[高低大小]|累计|温度|指数",
)
_BALANCE = named(
    "balance|stock|inventory|headcount|population|mrr|arr|active|dau|mau",
    "余额|库存|在职|人口|活跃",
)
_POWERS = {
    8: "亿元|[(:] ?亿",
    6: r"\bmillions\b|in million|(?:\$|usd|eur|rmb|cny) ?(?:m|mn|million)\b| (?:mn|million)$|百万",
    4: r"(?<![\d百千])万[元人件吨]|[(: ]万| wan\b",
    3: r"thousands|in thousand|(?:\$|usd|eur|rmb|cny) ?(?:k|thousand|'?000s?)\b| k$|(?<!\d)千元",
    -2: r"\bcents\b|\bfen\b|\(分\)|单位[:为是] ?分(?!钟)|以分(?:为单位|计|存)",
}
_FLOW = named("new|net|added|lost|churned", "新增|净")
_PLAN = named("budget|plan|planned|target|quota", "预算|计划|目标")
_UNIT_OF_EACH_ROW = re.compile(r"currency|^(?:unit|uom|metric)$|币种|^单位$")


def add_meanings(columns: Sequence[Column], sql: Expressions, general: str) -> None:
    """`general` has the notes that name no column."""
    varying = [each for each in columns if len(set(each.cells)) > 1]
    is_mixed = any(isinstance(each, Label) and _gives_units(each) for each in varying)
    is_a_list = any(isinstance(c, Label) and len(set(c.cells)) == len(c.cells) for c in varying)
    has_time = not is_a_list and any(isinstance(each, Time) for each in varying)
    for each in (column for column in columns if isinstance(column, Measure)):
        node = sql.of(each.index)
        (core, factor), parts = sql.scaled(node), sql.parts(node)
        each.change = -1 if _FALL.search(each.title) else int(bool(_CHANGE.search(each.title)))
        each.is_difference = any(isinstance(part, exp.Sub) for part in parts)
        if isinstance(core, exp.Sub) and _PLAN.search(spaced(core.left.sql())):
            # What is left of a budget is positive when the spending is below it.
            each.change = -1
        each.percent_factors = _percent_factors(each, core, parts, general)
        each.is_additive = (
            _adds_up(core, sql)
            and not (is_mixed or each.percent_factors or sql.differs_by_branch(each.index))
            and not (has_time and _is_a_balance(each))
            and (each.aggregate in ("sum", "count") or not _NO_SUM.search(each.title))
        )
        if each.aggregate != "count" and not each.percent_factors:
            _add_units(each, factor, general, is_as_stored=not isinstance(core, (exp.Div, exp.Mul)))


def _gives_units(label: Label) -> bool:
    """As a column of currencies does, whatever its name."""
    codes = (each for each in set(label.cells) if isinstance(each, str) and len(each) <= 3)
    currencies = {found for each in islice(codes, 50) for found in currencies_in(levelled(each))}
    return len(currencies) > 1 or _UNIT_OF_EACH_ROW.search(label.title) is not None


def _is_a_balance(measure: Measure) -> bool:
    """Its value at one time has those of earlier times in it."""
    is_a_flow = measure.change or _FLOW.search(measure.title)
    return not is_a_flow and _BALANCE.search(f"{measure.title} {measure.made_of}") is not None


def power_in(text: str) -> int:
    """3 for "in thousands"."""
    return next((power for power, words in _POWERS.items() if re.search(words, text)), 0)


def _add_units(measure: Measure, factor: Decimal, general: str, *, is_as_stored: bool) -> None:
    """Its name is of the value that the query gives, and its notes of the one that is stored."""
    _, digits, exponent = factor.normalize().as_tuple()
    multiplied = int(exponent) if digits == (1,) else 0
    stored = power_in(measure.notes) or power_in(general)
    # Times 100, a fraction becomes a percentage, which counts in no hundredths of anything.
    scaled = stored - multiplied if stored or multiplied < 0 else 0
    measure.power = power_in(measure.title) or scaled
    measure.has_own_power = bool(power_in(measure.title) or power_in(measure.notes) or multiplied)
    said = (measure.title, measure.notes, general)
    measure.currencies = frozenset(next(filter(None, map(currencies_in, said)), ()))
    of_stored = (measure.made_of, measure.notes, general) if is_as_stored and factor == 1 else ()
    measure.unit = next(filter(None, map(unit_in, (measure.title, *of_stored))), None)


def _percent_factors(
    measure: Measure, core: exp.Expr, parts: list[exp.Expr], general: str
) -> tuple[int, ...]:
    """Both 1 and 100, where neither the SQL nor the values show if it is a fraction."""
    if any(isinstance(cell, str) and "%" in cell for cell in measure.cells[:20]):
        return (1,)
    largest = max((abs(each) for each in measure.values if each is not None), default=Decimal())
    constants = {number_of(part.name) for part in parts if isinstance(part, exp.Literal)}
    has_quotient = any(isinstance(part, (exp.Div, exp.Avg)) for part in parts)
    if has_quotient and 100 in constants and isinstance(core, (exp.Div, exp.Avg, exp.Sub)):
        return (1,)
    is_small = largest <= 1 and not (measure.is_integral and measure.aggregate)
    is_in_hundredths = _IN_HUNDREDTHS.search(f"{measure.title} {measure.notes}")
    is_rate = bool(is_in_hundredths or _RATE.search(measure.title))
    if isinstance(core, exp.Div) and (is_rate or (largest < 2 and not measure.is_integral)):
        return (100,)
    is_an_amount = isinstance(core, exp.Sub) or measure.aggregate == "sum" or largest > 1_000
    may_be_a_rate = (
        is_rate
        or (largest <= 100 and "单位" in general and "%" in general)
        or is_small
        or (measure.change and not is_an_amount)
    )
    is_a_count = (
        measure.is_integral
        and (measure.aggregate == "sum" or largest > 100)
        and not is_in_hundredths
    )
    if measure.aggregate == "count" or is_a_count or not may_be_a_rate:
        return ()
    if not is_small:
        return (1, 100) if largest < 3 else (1,)
    return (1, 100) if is_in_hundredths else (100,)


def _adds_up(node: exp.Expr, sql: Expressions, depth: int = 6) -> bool:
    node, _ = sql.scaled(node)
    if isinstance(node, (exp.Add, exp.Sub)):
        return depth > 0 and all(_adds_up(side, sql, depth - 1) for side in (node.left, node.right))
    if isinstance(node, (exp.Sum, exp.Count)):
        # One customer may be counted in two groups.
        return not isinstance(node.this, exp.Distinct)
    if isinstance(node, exp.Column):
        return not _NO_SUM.search(spaced(node.name))
    # A product or a CASE may have an average or a quotient inside it.
    return isinstance(node, (exp.Mul, exp.Case, exp.Literal, exp.Neg)) and not any(
        isinstance(part, (exp.Window, exp.Distinct))
        or (isinstance(part, exp.AggFunc) and not isinstance(part, (exp.Sum, exp.Count)))
        or (isinstance(part, exp.Div) and not part.right.is_number)
        for part in sql.parts(node)
    )
