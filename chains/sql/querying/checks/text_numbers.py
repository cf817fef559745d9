"""Numbers that are stored as text, and so are put in order by their first digits."""

import re
from collections.abc import Iterable, Iterator
from decimal import Decimal
from functools import reduce

from sqlglot import exp

from chains.database import own_queries
from chains.database.results import QueryResult
from chains.notices import Notice
from chains.sql.querying.checks.blocks import Block, Origin
from chains.sql.querying.checks.case import (
    Case,
    Reading,
    Suspicion,
    joined_rows,
    within,
)
from chains.sql.querying.checks.limits import cut_of
from chains.sql.querying.checks.orderings import Ordering, nulls_last, ordered, orderings
from chains.sql.querying.checks.variants import changed_by
from chains.text.words import words

_NUMBER = re.compile(r"-?[$¥]?(0|[1-9][0-9]*|[1-9]\d{0,2}(,\d{3})+)(\.\d+)?%?")
_CODE_NAME = re.compile(r"^(id|no|sn|code|key|zip|phone|version)$|[号码]$")
_ASKS_FOR_ORDER = re.compile(
    r"\b(sort\w*|order(ed)? (\w+ ){0,3}by|in \w* ?order|rank\w*|(a|de)scending"
    r"|\w{3,}est|most|least)\b|排[序列名行]|[升降倒顺]序|最|从[高低大小多少]"
)
# What is text if its first argument is.
_STILL_TEXT = (exp.Trim, exp.Replace, exp.Nullif, exp.Coalesce)
_SAMPLED_ROWS = 1_000
# What a number may be written with, besides its digits, point and sign.
_MARKS = ", $¥%"


def check(case: Case) -> Iterator[Suspicion]:
    for each in orderings(case):
        if not isinstance(each.query, exp.SetOperation) and each.first < len(each.keys):
            yield from _check_order(case, each)
    for block in case.blocks:
        for call in block.find(exp.Min, exp.Max):
            if not call.expressions and (origin := _text_column(case, block, call.this)):
                yield from _suspicions(origin, _other_extreme(block, call))
        for test in block.find(exp.GT, exp.GTE, exp.LT, exp.LTE, exp.Between):
            yield from _check_comparison(case, block, test)


def _check_order(case: Case, order: Ordering) -> Iterator[Suspicion]:
    before, [key, *after] = order.keys[: order.first], order.keys[order.first :]
    if not (origin := _text_column(case, order.block, key.this)):
        return
    is_shown = order.query is case.query.tree
    cut, result = cut_of(order.query), case.result if is_shown else None
    is_cut = cut and (cut.skipped or not result or len(result.rows) == cut.kept)
    # A whole list is true in any order, and codes are often listed as text on purpose.
    is_asked = not case.questions or key.args.get("desc") or _ASKS_FOR_ORDER.search(case.asked)
    if order.window or before or is_cut or (is_shown and is_asked and not _is_a_code(origin)):
        rest = [nulls_last(key), *after, *order.tie_breakers()]
        number = ordered(_as_number(key.this), descending=bool(key.args.get("desc")))
        as_text, as_number = order.by(*before, *rest), order.by(*before, number, *rest)
        change = changed_by(case, as_number, since=[as_text], in_order=is_shown)
        yield from _suspicions(origin, change)


def _check_comparison(case: Case, block: Block, test: exp.Expr) -> Iterator[Suspicion]:
    sides = list(test.iter_expressions())
    origin = next(filter(None, (_text_column(case, block, each) for each in sides)), None)
    if not origin or any(each.is_string and not _is_number(each.name) for each in sides):
        return
    # With a number on one side, only an engine with loose types compares them as text.
    if case.has_loose_types or not any(each.is_number for each in sides):
        yield from _suspicions(origin, changed_by(case, *((s, _as_number(s)) for s in sides)))


def _text_column(case: Case, block: Block, value: exp.Expr) -> Origin | None:
    """None unless it is one, and may hold numbers for all that its profile says."""
    while isinstance(value, _STILL_TEXT):
        value = value.this
    origins = block.origins(value)
    if not origins or origins[0][1].type != "text":
        return None
    seen = case.schema.seen(*origins[0])
    is_other = seen.values and not any(_is_number(str(each)) for each in seen.values)
    # The few values of a long column may all be words for "unknown".
    is_sure = seen.is_listed or len(seen.values) > 2
    return None if (is_other and is_sure) or seen.personal_format else origins[0]


def _is_a_code(origin: Origin) -> bool:
    return bool(_CODE_NAME.search("".join(words(origin[1].name)[-1:])))


def _suspicions(origin: Origin, proof: Reading) -> Iterator[Suspicion]:
    table, column = origin
    text = Notice(
        "sql.numbers_as_text",
        "{column} stores numbers as text, so the query compares them by their first digits, "
        "as if 9 were more than 10.",
        column=column.name,
    )
    advice = f"CAST {column.name} to a number, and leave out values that are none."
    cell = own_queries.column(column.name)
    sample = exp.select(cell).from_(own_queries.table(*table.key))
    sample = sample.where(own_queries.is_not(cell, None))
    # Where the sample is out of order, it stands even if the whole query is too slow to try again.
    lenient = proof._replace(is_needed=False)
    for judge, last in ((_is_out_of_order, lenient), (_is_numeric, proof)):
        probes = Reading((sample,), _SAMPLED_ROWS, judge), last
        yield Suspicion(text, advice, probes, is_routine=True)


def _is_number(text: str) -> bool:
    return bool(_NUMBER.fullmatch(text.strip()))


def _bare(number: str) -> str:
    return "".join(each for each in number if each not in _MARKS)


def _numbers(cells: Iterable[object]) -> list[str]:
    """Empty unless most are. A word for "unknown" counts once, however often it comes."""
    texts = {str(cell) for cell in cells if cell != ""}
    numbers = sorted(filter(_is_number, texts))
    return numbers if 2 * len(numbers) > len(texts) else []


def _is_numeric(sample: QueryResult) -> bool:
    return bool(_numbers(cell for (cell,) in sample.rows))


def _is_out_of_order(sample: QueryResult) -> bool:
    values = [Decimal(_bare(each)) for each in _numbers(c for (c,) in sample.rows)]
    return values != sorted(values)


def _as_number(value: exp.Expr) -> exp.Expr:
    """NULL where it is no number. Engines share no lenient cast and no pattern syntax."""
    if isinstance(value, exp.Literal):
        return exp.Literal.number(_bare(value.name))

    def without(text: exp.Expr, character: str) -> exp.Expr:
        return exp.Replace(
            this=text, expression=exp.convert(character), replacement=exp.convert("")
        )

    text = reduce(without, _MARKS, exp.cast(value, exp.DType.TEXT).unnest())
    rest = reduce(without, "0123456789", text.copy())
    marks = "", ".", "-", "-."
    is_number = rest.isin(*marks) & text.isin(*marks).not_()
    return exp.case().when(is_number, exp.cast(text, "DECIMAL(38, 10)"))


def _other_extreme(block: Block, call: exp.Expr) -> Reading:
    """Finds a group whose extreme as text is not its extreme as a number."""
    true = type(call)(this=_as_number(call.this))
    taken = _as_number(call)
    differs = exp.or_(taken.neq(true), taken.is_(exp.null()) & own_queries.is_not(true, None))
    window = call.parent if isinstance(call.parent, exp.Window) else None
    groups = block.definition(window, "partition_by") or () if window else block.partitions
    rows = joined_rows(block).select(differs.as_("differs")).group_by(*(g.copy() for g in groups))
    probe = within(block.select, own_queries.rows_of(rows.subquery("probe"), exp.column("differs")))
    return Reading((probe.query,), 1, lambda result: bool(result.rows))
