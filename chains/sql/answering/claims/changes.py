"""The pairs of values that a change, a comparison or a ratio in a sentence may be between."""

import re
from collections.abc import Iterator
from decimal import Decimal
from itertools import permutations
from typing import NamedTuple

from chains.sql.answering.claims.cues import AVERAGE, wording
from chains.sql.answering.claims.reading import Group, Reading, Topic
from chains.sql.answering.facts.columns import Measure
from chains.sql.answering.facts.table import ResultTable, Rows

_MOST_MEASURES = 8
_LATER = wording("this|current|curr?|now|new|after|actuals?|cy|ty", "[本今当]|实际")
_EARLIER = wording(
    "last|prev|previous|prior|old|before|target|budget|plan|planned|goal|quota|ly|py",
    "[上去]|同期|目标|预算|计划",
)
_OF_THE_LAST = wording(
    r"latest|last|previous|prior|final|over-\w+|mom|qoq", "环比|上[月周年季]|最[近后新]"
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

    @property
    def sign(self) -> int:
        return int((self.value - self.base).compare(0))


def between_rows(reading: Reading, topic: Topic, measure: Measure, at: int) -> Iterator[Pair]:
    table = reading.table
    for rows, base, is_ordered in _row_pairs(reading, topic, measure, at):
        value, other = table.amount(measure, rows), table.amount(measure, base)
        if value is not None and other is not None and rows != base:
            yield Pair(value, other, measure, rows | base, is_ordered)
    own, values = reading.scope(topic), table.values(measure, table.body)
    if topic.groups and len(own) == 1 and reading.says(AVERAGE, at) and table.is_whole and values:
        if (value := table.amount(measure, own)) is not None:
            yield Pair(value, sum(values, Decimal()) / len(values), measure, table.body)


def between_columns(table: ResultTable, rows: Rows) -> Iterator[Pair]:
    """As this year's against last year's, or the actual against the target."""
    measures = table.measures if len(table.measures) <= _MOST_MEASURES else []
    for one, other in permutations(measures, 2):
        value, base = table.amount(one, rows), table.amount(other, rows)
        order = _recency(one) - _recency(other)
        if value is not None and base is not None and order >= 0:
            yield Pair(value, base, one, rows, is_ordered=order > 0)


def steps(table: ResultTable, measure: Measure, rows: Rows) -> list[Pair]:
    """From each period to the next."""
    periods = table.by_period(rows) if table.is_whole else []
    amounts = [(table.amount(measure, each), each) for each in periods]
    return [
        Pair(value, base, measure, own)
        for (base, _), (value, own) in zip(amounts, amounts[1:], strict=False)
        if value is not None and base is not None
    ]


def is_of_time(group: Group, table: ResultTable) -> bool:
    return group.members[0].period is not None and table.timeline is not None


def _recency(measure: Measure) -> int:
    if numbers := re.findall(r"\d+", measure.title):
        return int("".join(numbers)[:9])
    return bool(_LATER.search(measure.title)) - bool(_EARLIER.search(measure.title))


def _row_pairs(
    reading: Reading, topic: Topic, measure: Measure, at: int
) -> Iterator[tuple[Rows, Rows, bool]]:
    table = reading.table
    dimensions = {each.dimension: each for each in (*reading.groups, *topic.groups.values())}
    has_time = False
    for dimension, any_group in dimensions.items():
        scope, group = reading.scope(topic, but=dimension), topic.groups.get(dimension)
        others = [
            each for each in reading.groups if each.dimension == dimension and each is not group
        ]
        others += [
            Group([each]) for each in reading.earlier if each.dimension == dimension and not others
        ]
        if is_of_time(any_group, table):
            has_time = True
            yield from _in_time(reading, scope, group, others, at)
        elif group:
            yield from _among_labels(reading, scope, group, others, measure)
    periods = table.by_period(reading.scope(topic))
    if len(periods) > 1 and not has_time:
        yield periods[-1], periods[0], True
        if reading.says(_OF_THE_LAST, at):
            yield periods[-1], periods[-2], True
    if len(ranked := _ranked(table, measure, table.body)) > 1 and not topic.groups:
        is_both = len(ranked) == 2 and not periods
        if (
            is_both
            or sum(cue.kind in ("extreme", "merit") for cue in reading.cues) > 1
            or not reading.cues
        ):
            yield ranked[0], ranked[-1], False


def _in_time(
    reading: Reading, scope: Rows, group: Group | None, others: list[Group], at: int
) -> Iterator[tuple[Rows, Rows, bool]]:
    table = reading.table
    periods = table.by_period(scope)

    def place(rows: Rows) -> int:
        return next((number for number, each in enumerate(periods) if each & rows), -1)

    def in_order(one: Rows, other: Rows) -> tuple[Rows, Rows, bool]:
        return (one, other, True) if place(one) > place(other) else (other, one, True)

    if not periods:
        return
    if group is None:
        for origin in (reading.rows_of(each) & scope for each in others):
            yield periods[-1], origin, True
            yield from ((each, origin, True) for each in periods[place(origin) + 1 :][:1])
        return
    members = [each.rows & scope for each in group.members]
    if len(members) > 1:
        yield in_order(members[0], members[-1])
        if group.is_range:
            return
    near = reading.within(at, others)
    for other in near or others:
        for rows in (each.rows & scope for each in other.members):
            if rows != members[-1]:
                is_compared = other.is_base and not other.is_origin
                yield (members[-1], rows, True) if is_compared else in_order(members[-1], rows)
    if any(each.is_base for each in near):
        return
    for rows, member in zip(members, group.members, strict=True):
        own = [each for each in periods if each & rows]
        if not own or not member.period:
            continue
        start, size = place(rows), len(own)
        if size > 1:
            yield own[-1], own[0], True
        if start >= size and table.is_whole:
            yield rows, frozenset[int]().union(*periods[start - size : start]), True
        if group.is_origin or start == 0 or rows >= periods[-1]:
            yield periods[-1], periods[0] if rows >= periods[-1] else rows, True
        if reading.says(_OF_A_YEAR, at) and table.timeline and member.period.year:
            before = member.period._replace(year=member.period.year - 1)
            dated = table.timeline.periods
            yield rows, frozenset(r for r in scope if (p := dated[r]) and before.includes(p)), True


def _among_labels(
    reading: Reading, scope: Rows, group: Group, others: list[Group], measure: Measure
) -> Iterator[tuple[Rows, Rows, bool]]:
    members = [each.rows & scope for each in group.members]
    if len(members) == 2:
        yield members[0], members[1], False
    for other in others:
        bases = [each.rows & scope for each in other.members]
        for base in {*bases, reading.rows_of(other) & scope}:
            # Of two that are only named in turn, either may be the one that is ahead.
            is_ordered = other.is_base or not group.is_base
            yield from ((rows, base, is_ordered) for rows in members)
    ranked = _ranked(reading.table, measure, scope)
    if not others and members[0] in ranked[:2] and len(ranked) > 1:
        yield members[0], ranked[1 - ranked.index(members[0])], True
        yield members[0], ranked[-1], True


def _ranked(table: ResultTable, measure: Measure, rows: Rows) -> list[Rows]:
    filled = sorted(
        ((v, -row) for row in rows if (v := measure.values[row]) is not None), reverse=True
    )
    return [frozenset([-row]) for _, row in filled]
