"""What rows, or groups of them, may be ranked by."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping
from decimal import Decimal

from chains.sql.answering.claims.figures import pairs
from chains.sql.answering.claims.reading.cues import Cue
from chains.sql.answering.claims.relations.statement import Statement, may_be_better_low
from chains.sql.answering.facts.columns import Measure, Time
from chains.sql.answering.facts.table import ResultTable, Rows

# The first has the highest value.
Ranking = Mapping[Rows, Decimal]
_OF_A_TIME = re.compile("birth|born|date|year|dob|time|生日|出生|日期|年份")


def rankings(
    statement: Statement, end: Cue, change: Cue | None, scope: Rows, column: int | None
) -> Iterator[Ranking]:
    """From the `end` that is meant, and of a `change` if the rank is of one."""
    table, parts = statement.table, _parts(statement, scope, column)
    for time in table.times if end.kind in ("time", "age") else ():
        yield _by_time(time, parts, end.sign if end.kind == "time" else -end.sign)
    for measure in statement.measures:
        is_a_time = _OF_A_TIME.search(measure.title) is not None
        if (end.kind == "time" and not is_a_time) or (end.kind == "age" and table.times):
            continue
        sign = end.sign or (statement.sign_for(measure) if not change else 0)
        signs = [sign * (-1 if end.kind == "age" and is_a_time else 1)]
        is_open = end.kind == "merit" and may_be_better_low(measure)
        if not sign or is_open or (end.kind == "extreme" and measure.is_never_positive):
            signs = [1, -1]
        if not _has_the_ends(table, measure, end.sign):
            yield {}
            continue
        if change:
            ways = {
                sign * way for sign in signs for way in ([change.sign] if change.sign else [1, -1])
            }
            yield from (
                _turned(each, way) for each in _changes(table, measure, parts) for way in ways
            )
        if not change or change.kind != "trend":
            yield from (_turned(_amounts(table, measure, parts), sign) for sign in signs)
    if len(set(map(len, parts))) > 1 and not table.is_aggregated and table.is_whole:
        # As in "most customers are in Beijing", of a list of customers.
        yield {rows: Decimal(len(rows) * end.sign) for rows in parts}


def _has_the_ends(table: ResultTable, measure: Measure, sign: int) -> bool:
    """Of a cut result, by its facts or by its order."""
    is_first = table.sql.ordering == (measure.index, sign) or measure not in table.measures
    return table.is_whole or is_first or table.fact("largest", measure.index) is not None


def _parts(statement: Statement, scope: Rows, column: int | None) -> list[Rows]:
    table = statement.table
    if column is None:
        return [frozenset([row]) for row in scope]
    members = (m for group in statement.reading.groups for m in group.members if m.column == column)
    time, named = table.columns[column], [each.period for each in members if each.period]
    if not (isinstance(time, Time) and named):
        return list(table.groups(column, scope).values())
    # Days are ranked by the month, if it is a month that is named.
    like, parts = min(named, key=lambda each: each.grain), defaultdict[Hashable, set[int]](set)
    for row in scope:
        if period := time.periods[row]:
            key = (period.month - 1) // like.grain if like.grain else period[1:]
            parts[period.year if like.year else 0, key].add(row)
    return list(map(frozenset, parts.values()))


def _amounts(table: ResultTable, measure: Measure, parts: list[Rows]) -> Ranking:
    return {rows: value for rows in parts if (value := table.amount(measure, rows)) is not None}


def _turned(ranking: Ranking, sign: int) -> Ranking:
    return {rows: value * sign for rows, value in ranking.items()}


def _by_time(time: Time, parts: list[Rows], sign: int) -> Ranking:
    days = {
        rows: [
            sign * (p.year * 10_000 + p.month * 100 + p.day) for r in rows if (p := time.periods[r])
        ]
        for rows in parts
    }
    return {rows: Decimal(max(each)) for rows, each in days.items() if each}


def _changes(table: ResultTable, measure: Measure, parts: list[Rows]) -> Iterator[Ranking]:
    """By a column of changes, or by those over time or between two columns."""
    for each in table.measures:
        if each.may_be_change or (each is measure and each.percent_factors and not table.timeline):
            yield _turned(_amounts(table, each, parts), each.change or 1)
    series = {rows: pairs.steps(table, measure, rows) for rows in parts if len(rows) > 1}
    between = ((rows, p) for rows in parts for p in pairs.between_columns(table, rows))
    for found in (
        {step.rows: step for step in pairs.steps(table, measure, frozenset[int]().union(*parts))},
        {rows: each[-1]._replace(base=each[0].base) for rows, each in series.items() if each},
        {rows: pair for rows, pair in between if pair.is_ordered},
    ):
        if found:
            yield {rows: pair.value - pair.base for rows, pair in found.items()}
            yield {rows: (p.value - p.base) / abs(p.base) for rows, p in found.items() if p.base}
