"""A number as a difference, a change or a ratio between two values."""

from collections.abc import Iterator
from decimal import Decimal
from itertools import combinations

from chains.database.query_run import FactName
from chains.sql.answering.claims.figures import pairs
from chains.sql.answering.claims.figures.figure import Figure, Value
from chains.sql.answering.claims.figures.pairs import Pair
from chains.sql.answering.claims.reading.binding import Tie
from chains.sql.answering.claims.reading.cues import REST, TOTAL, wording
from chains.sql.answering.facts.columns import Measure
from chains.sql.answering.facts.summary import percent_change

_GAP = wording(
    r"gap|differen\w+|chang\w+|spread|apart|margin|lead|by(?= *\x02| about| roughly)"
    r"|swing|variance|added|points?",
    "差|变[化动]|[同环]比|百分点",
)
_PER = wording(r"per|each|apiece|averag\w+", "每|均|单价")


def changes(figure: Figure) -> Iterator[Value]:
    number, cue = figure.number, figure.cue
    direction = number.sign or (cue.sign if cue and figure.is_change else 0)
    is_a_gap = (
        figure.is_change or number.sign or _GAP.search(figure.reading.text) or figure.says(REST)
    )
    is_a_gap = is_a_gap or any(each.kind == "compare" for each in figure.reading.cues)
    # As in "that leaves 36,624", of two counts in one row.
    is_a_gap = is_a_gap or (figure.is_specific and len(figure.table.rows) == 1 and not figure.named)
    # Two columns of one thing at two times are the likeliest pair.
    for pair in sorted(_pairs(figure), key=lambda each: not (each.is_ordered and each.other)):
        is_directed = pair.is_ordered and bool(direction)
        ways = [(pair.value, pair.base), *[(pair.base, pair.value)] * (not is_directed)]
        for value, base in ways:
            if direction and (value - base) * direction < 0:
                continue
            for name, amount, size in _readings(figure, pair, value, base, bool(is_a_gap)):
                if number.fits(abs(size)):
                    yield Value(amount, pair.rows, pair.measure, name, is_directed)


def _pairs(figure: Figure) -> Iterator[Pair]:
    reading, table, topic, at = figure.reading, figure.table, figure.topic, figure.number.start
    for measure in figure.measures:
        yield from pairs.between_rows(reading, topic, measure, at)
        yield from pairs.against_the_average(reading, topic, measure, at)
    scopes = [figure.rows]
    if figure.says(TOTAL) and not topic.tied(Tie.OWN).groups:
        scopes.append(table.body)
    if not topic.groups:
        scopes += (each.rows for each in reading.carried[:1])
    for scope in [] if any(each.is_base for each in reading.within(at, reading.groups)) else scopes:
        yield from pairs.between_columns(table, scope)
    # Between figures that were just given, which may be of two queries.
    given = [*(figure.before[-3:] if len(figure.found) < 2 else ()), *figure.found]
    levels = [each for each in given if each.fact in (None, "total", "average")]
    for one, other in combinations(levels, 2):
        if isinstance(one.column, Measure) and isinstance(other.column, Measure):
            is_of_one_table = {one.column, other.column} <= set(table.measures)
            rows = one.rows | other.rows if is_of_one_table else frozenset()
            if not (is_of_one_table and figure.is_change and _is_ordered(figure, one, other)):
                yield Pair(one.amount, other.amount, one.column, rows, is_ordered=False)


def _is_ordered(figure: Figure, one: Value, other: Value) -> bool:
    """Then the two have been tried already, the right way round."""
    table = figure.table
    if one.column is other.column:
        is_compared = any(each.is_base for each in figure.reading.groups)
        return is_compared or len(table.by_period(one.rows | other.rows)) > 1
    between = pairs.between_columns(table, one.rows)
    return any(p.is_ordered and {p.measure, p.other} == {one.column, other.column} for p in between)


def _readings(
    figure: Figure, pair: Pair, value: Decimal, base: Decimal, is_a_gap: bool
) -> Iterator[tuple[FactName, Decimal, Decimal]]:
    """Each with its size as the number would give it."""
    kind, measure = figure.number.kind, pair.measure
    is_a_rise = figure.is_change and figure.cue is not None and figure.cue.kind == "trend"
    if kind == "times":
        if base:
            yield "ratio", value / base, value / base
        if base and figure.is_change and not figure.reading.sentence.text.isascii():
            # 增长了两倍 is three times as much.
            yield "ratio", value / base, value / base - 1
        return
    if is_a_gap:
        for factor in figure.factors(measure):
            yield "change", value - base, (value - base) * factor
        if measure.percent_factors and kind == "amount":
            # As in "4.2 points".
            yield "change", value - base, (value - base) * measure.percent_factors[0]
    if not base:
        return
    if kind == "percent" and (is_a_gap or figure.is_specific):
        percent = percent_change(value, base) or Decimal()
        yield "percent_change", percent, percent
    is_a_part = not is_a_rise and (figure.is_specific or _is_of_a_base(figure, pair))
    if (
        kind == "percent"
        and is_a_part
        and (not pair.other or (measure.is_additive and pair.other.is_additive))
    ):
        yield "ratio", value / base, value / base * 100
        if pair.other and value + base:
            yield "share", value / (value + base) * 100, value / (value + base) * 100
    if kind == "amount" and pair.other and figure.says(_PER) and not figure.is_change:
        yield "ratio", value / base, value / base


def _is_of_a_base(figure: Figure, pair: Pair) -> bool:
    """A round percentage is near too many ratios, unless the sentence points to the two."""
    reading = figure.reading
    is_pointed_to = len(figure.found) > 1 or len(reading.groups) > 1
    is_pointed_to |= any(each.is_base for each in reading.groups) or figure.has_a_rank
    return is_pointed_to or (
        pair.other is not None
        and (
            len(figure.table.rows) == 1
            or bool(figure.found)
            or (figure.says(TOTAL) and not reading.groups)
        )
    )
