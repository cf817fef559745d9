"""The pairs of values that a change, a comparison or a ratio in a sentence may be between."""

import re
from collections.abc import Iterator
from decimal import Decimal
from itertools import pairwise, permutations
from typing import NamedTuple

from chains.sql.answering.claims.reading.binding import Topic
from chains.sql.answering.claims.reading.cues import AVERAGE, wording
from chains.sql.answering.claims.reading.groups import Group
from chains.sql.answering.claims.reading.reading import Reading
from chains.sql.answering.facts.columns import Measure
from chains.sql.answering.facts.table import ResultTable, Rows, united

# The rows of a value and of its base, and whether they are surely that way round.
RowPair = tuple[Rows, Rows, bool]
_MOST_MEASURES = 8
_LATER = wording(
    "this|current|curr?|now|new|after|actuals?|cy|ty|benyue|jinnian|shiji",
    "[本今当][年月周季期]|实际",
)
_EARLIER = wording(
    """last|prev|previous|prior|old|before|target|budget|plan|planned|goal|quota|ly|py|shangyue
    |qunian|yusuan""",
    "上个?[年月周季期]|去年|同期|目标|预算|计划",
)
_EARLIEST = wording("prev|previous|prior")
_OF_THE_LAST = wording(
    r"latest|last|previous|prior|final|over-\w+|mom|qoq", "[环同]比|上[月周年季]|最[近后新]"
)
_OF_ONE_STEP = wording(
    r"previous|prior|another|again|further|\w+-over-\w+", "环比|[上前]一?个?[天日周月季]|继续|再"
)
_OF_ALL_STEPS = wording(
    r"overall|by|end\w*|finish\w*|reach\w*|since|steadily|trend\w*|over|through\w*",
    "总体|整体|累计|全年|趋势|一路|持续|以来|已",
)
_OF_A_YEAR = wording(
    r"year[- ]o\w+[- ]year|yoy|(?:last|a|previous|prior) year", "同比|同期|去年|上年"
)


class Pair(NamedTuple):
    """How `value` stands to `base`. Unless it `is_ordered`, it may be the other way round."""

    value: Decimal
    base: Decimal
    measure: Measure
    rows: Rows
    is_ordered: bool = True
    # The measure of the base, if that is another.
    other: Measure | None = None

    @property
    def sign(self) -> int:
        return int((self.value - self.base).compare(0))


def between_rows(
    reading: Reading, topic: Topic, measure: Measure, at: int, *, in_time: bool = False
) -> Iterator[Pair]:
    table = reading.table
    for rows, base, is_ordered in _row_pairs(reading, topic, None if in_time else measure, at):
        value, other = table.amount(measure, rows), table.amount(measure, base)
        if value is not None and other is not None and rows != base:
            yield Pair(value, other, measure, rows | base, is_ordered)


def against_the_average(
    reading: Reading, topic: Topic, measure: Measure, at: int
) -> Iterator[Pair]:
    table = reading.table
    values = table.values(measure, table.body) if table.is_whole else []
    for row in (
        reading.scope(topic) if values and topic.groups and reading.says(AVERAGE, at) else ()
    ):
        if (value := measure.values[row]) is not None:
            yield Pair(value, sum(values, Decimal()) / len(values), measure, frozenset([row]))


def between_columns(table: ResultTable, rows: Rows) -> Iterator[Pair]:
    """As this year's against last year's, or the actual against the target."""
    measures = table.measures if len(table.measures) <= _MOST_MEASURES else []
    for one, other in permutations(measures, 2):
        value, base = table.amount(one, rows), table.amount(other, rows)
        order = _order_of(one, other)
        if value is not None and base is not None and order >= 0:
            yield Pair(value, base, one, rows, order > 0, other)


def steps(table: ResultTable, measure: Measure, rows: Rows) -> list[Pair]:
    """From each period to the next. A step has the rows of the later."""
    periods = table.by_period(rows) if table.is_whole else []
    amounts = pairwise((table.amount(measure, each), each) for each in periods)
    return [
        Pair(value, base, measure, own)
        for (base, _), (value, own) in amounts
        if value is not None and base is not None
    ]


def is_of_time(group: Group, reading: Reading) -> bool:
    return reading.table.timeline is not None and group.members[0].column in reading.times


def _order_of(one: Measure, other: Measure) -> int:
    """Positive if `one` is the later of two columns of one thing, and 0 if that is unknown."""
    rests = [re.sub(r"\d+", "", _EARLIER.sub("", _LATER.sub("", m.title))) for m in (one, other)]
    is_alike = rests[0].strip() == rests[1].strip() or not all(map(str.strip, rests))
    if one.change or other.change or not is_alike or one.percent_factors != other.percent_factors:
        return 0
    return _recency(one.title) - _recency(other.title)


def _recency(title: str) -> int:
    if numbers := re.findall(r"\d+", title):
        return int("".join(numbers)[:9])
    return bool(_LATER.search(title)) - bool(_EARLIER.search(title)) - bool(_EARLIEST.search(title))


def _row_pairs(
    reading: Reading, topic: Topic, measure: Measure | None, at: int
) -> Iterator[RowPair]:
    """With no measure to rank labels by, only those in time."""
    table = reading.table
    dimensions = {each.dimension: each for each in (*reading.groups, *topic.groups.values())}
    for dimension, example in dimensions.items():
        scope, group = reading.scope(topic, but=dimension), topic.groups.get(dimension)
        others = [g for g in reading.groups if g.dimension == dimension and g is not group]
        earlier = (each for each in reading.subject.earlier if each.dimension == dimension)
        others = others or [Group([each]) for each in earlier]
        if is_of_time(example, reading):
            yield from _in_time(reading, table.by_period(scope), group, others, at)
        elif measure:
            yield from _among_labels(table, measure, scope, group, others)
    periods = table.by_period(reading.scope(topic))
    if len(periods) > 1 and not any(is_of_time(each, reading) for each in dimensions.values()):
        yield periods[-1], periods[0], True
        if reading.says(_OF_THE_LAST, at):
            yield periods[-1], periods[-2], True
            yield periods[-1], _a_year_before(table, periods[-1], united(periods)), True
    if (
        measure
        and not topic.groups
        and not (periods and any(cue.kind == "trend" for cue in reading.cues))
    ):
        first, last = (table.first_by(measure, 1, sign) for sign in (1, -1))
        yield first, last, False
        yield first, table.first_by(measure, 2, 1) - first, False


def _in_time(
    reading: Reading, periods: list[Rows], group: Group | None, others: list[Group], at: int
) -> Iterator[RowPair]:
    scope = united(periods)

    def place(rows: Rows) -> int:
        return next((number for number, each in enumerate(periods) if each & rows), -1)

    def in_order(one: Rows, other: Rows) -> RowPair:
        return (one, other, True) if place(one) > place(other) else (other, one, True)

    if not periods:
        return
    if group is None:
        for origin in (reading.rows_of(each) & scope for each in others):
            later = periods[place(origin) + 1 :]
            yield from ((each, origin, True) for each in (*later[-1:], *later[:1]))
            yield from [(origin, periods[0], True)] * (not any(each.is_origin for each in others))
        return
    members = [each.rows & scope for each in group.members]
    if group.is_range or len(members) == 2:
        yield in_order(members[0], members[-1])
    near = reading.within(at, (each for each in others if each in reading.groups))
    for other in near or others:
        for rows in (each.rows & scope for each in other.members):
            is_compared = other.is_base and not other.is_origin
            yield (members[-1], rows, True) if is_compared else in_order(members[-1], rows)
    for rows in members if not (group.is_range or any(each.is_base for each in near)) else ():
        own, start = [each for each in periods if each & rows], place(rows)
        if len(own) > 1:
            yield own[-1], own[0], True
        if own and start > 0 and reading.table.is_whole:
            is_unbroken = periods[start : start + len(own)] == own
            size = len(own) if is_unbroken else 1
            for end in [start] if is_unbroken else map(place, own):
                before = periods[max(end - size, 0) : end]
                yield united(periods[end : end + size]), united(before), True
        # "Rose in June" is since May. Only a figure or a word such as "overall" looks further back.
        is_of_all = _OF_ALL_STEPS.search(reading.text) or any(
            n.start == at for n in reading.numbers
        )
        if (
            own
            and (start == 0 or (rows >= periods[-1] and is_of_all))
            and not reading.says(_OF_ONE_STEP, at)
        ):
            yield periods[-1], periods[0], True
        if reading.says(_OF_A_YEAR, at):
            yield rows, _a_year_before(reading.table, rows, scope), True


def _a_year_before(table: ResultTable, rows: Rows, scope: Rows) -> Rows:
    periods = getattr(table.timeline, "periods", None)
    own = {periods[row] for row in rows} - {None} if periods else set()
    before = {period._replace(year=period.year - 1) for period in own}
    return frozenset(row for row in scope if periods and periods[row] in before)


def _among_labels(
    table: ResultTable, measure: Measure, scope: Rows, group: Group | None, others: list[Group]
) -> Iterator[RowPair]:
    first = table.first_by(measure, 1, 1, scope)
    second = table.first_by(measure, 2, 1, scope) - first
    members = [each.rows & scope for each in group.members] if group else [first]
    if len(members) == 2:
        yield members[0], members[1], False
    for other in others:
        bases = [each.rows & scope for each in other.members]
        # Of two that are only named in turn, either may be the one that is ahead.
        is_ordered = other.is_base and group is not None and not group.is_base
        for base in {*bases, united(bases)}:
            yield from ((rows, base, is_ordered) for rows in members)
    if not any(each.is_base for each in others):
        # As in "twice the runner-up" and "half of the leader".
        for base in (
            second if members[0] == first else first,
            table.first_by(measure, 1, -1, scope),
        ):
            yield members[0], base, True
