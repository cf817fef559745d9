"""The facts of a whole result, so that a model needs no arithmetic and no rows beyond its view."""

from collections.abc import Iterator
from decimal import ROUND_HALF_UP, Decimal
from typing import Any

from sqlglot import exp

from chains.database.query_run import Fact, FactName, QueryRun
from chains.sql.answering.facts.columns import Label, Measure
from chains.sql.answering.facts.table import ResultTable, Rows
from chains.sql.answering.facts.total_rows import are_totals
from chains.text.dates import Period

_MEASURES, _TIED, _SHARES, _GROUPS = 4, 3, 5, 12


def facts_of(table: ResultTable) -> list[Fact]:
    facts = [Fact(name="row_count", value=len(table.rows))]
    if len(table.body) < 2:
        return facts
    for measure in main_measures(table)[:_MEASURES]:
        facts += _of_measure(table, measure)
    for time in table.times[:2]:
        if dated := sorted((p, row) for row in table.body if (p := time.periods[row])):
            ends: dict[FactName, tuple[Period, int]] = {"first": dated[0], "last": dated[-1]}
            for name, (period, row) in ends.items():
                if period.year and dated[0][0] != dated[-1][0]:
                    facts.append(_in_row(table, name, time.index, row))
    return facts


def with_facts(run: QueryRun, tree: exp.Expr | None = None) -> ResultTable:
    """A run has its facts only if an answer was written for it."""
    table = ResultTable(run, tree)
    if "facts" not in run and table.is_whole:
        table.facts = facts_of(table)
    return table


def main_measures(table: ResultTable) -> list[Measure]:
    """First the one that the rows are ordered by."""
    ordered_by = (table.sql.ordering or (None,))[0]
    return sorted(table.measures, key=lambda each: each.index != ordered_by)


def written(value: Decimal) -> int | str:
    """As JSON. A quotient that does not end keeps six decimals, or six digits if it is small."""
    if value == value.to_integral_value() and abs(value) < 2**53:
        return int(value)
    places = max(6, 5 - value.adjusted())
    if -int(value.as_tuple().exponent) > places and value.adjusted() < 20:
        value = value.quantize(Decimal(1).scaleb(-places), ROUND_HALF_UP).normalize()
    return f"{value:f}"


def percent_change(after: Decimal, before: Decimal) -> Decimal | None:
    return (after - before) / abs(before) * 100 if before else None


def _of_measure(table: ResultTable, measure: Measure) -> Iterator[Fact]:
    filled = {
        row: value for row in sorted(table.body) if (value := measure.values[row]) is not None
    }
    # With an infinite value among them, the others have no largest and no total.
    if len(filled) < 2 or len(filled) < sum(measure.cells[row] is not None for row in table.body):
        return
    column, is_once = measure.index, _counts_each_once(table, measure, filled)
    total = table.amount(measure, table.body) if is_once else None
    extremes: dict[FactName, Decimal] = {
        "largest": max(filled.values()),
        "smallest": min(filled.values()),
    }
    for name, extreme in extremes.items():
        tied = [row for row, value in filled.items() if value == extreme]
        for row in tied[:_TIED]:
            fact = _in_row(table, name, column, row)
            yield {**fact, "tied": len(tied)} if len(tied) > 1 else fact
    if total is not None:
        yield Fact(name="total", column=column, value=written(total))
    # An average of averages or of rates is not that of what lies beneath them.
    is_stored = isinstance(table.sql.core(table.sql.of(column)), exp.Column)
    if total is not None or (is_once and is_stored and not measure.percent_factors):
        mean = sum(filled.values(), Decimal()) / len(filled)
        yield Fact(name="average", column=column, value=written(mean))
    yield from _change(table, measure, may_add=is_once)
    if total is not None:
        is_of_all = not table.sql.keeps_only_some(len(table.rows))
        has_shares = total > 0 and extremes["smallest"] >= 0 and is_of_all
        yield from _parts(table, measure, filled, total if has_shares else None)


def _counts_each_once(table: ResultTable, measure: Measure, filled: dict[int, Decimal]) -> bool:
    """Code offers a sum of the rows only where it is sure that none of them overlap."""
    sql = table.sql
    if sql.is_stacked(measure.index):
        return are_totals(table.totals, measure)
    has_repeats = len(set(filled.values())) < len(filled)
    is_distinct = bool(sql.tree.args.get("distinct")) and not measure.aggregate
    return not (is_distinct or (has_repeats and sql.may_repeat(measure.index)))


def _change(table: ResultTable, measure: Measure, *, may_add: bool) -> Iterator[Fact]:
    periods = table.by_period(table.body)
    if not may_add and len(periods) < len(table.body):
        return
    if len(periods) < 2 or measure.change or table.is_top_only or not table.timeline:
        return
    first, last = table.amount(measure, periods[0]), table.amount(measure, periods[-1])
    if first is None or last is None:
        return
    ends: dict[FactName, tuple[Rows, Decimal]] = {
        "first": (periods[0], first),
        "last": (periods[-1], last),
    }
    for name, (rows, value) in ends.items():
        if len(rows) == 1:
            yield _in_row(table, name, measure.index, min(rows))
        else:
            group = [table.timeline.index, table.timeline.cells[min(rows)]]
            yield Fact(name=name, column=measure.index, value=written(value), group=group)
    yield Fact(name="change", column=measure.index, value=written(last - first))
    if first > 0 and not measure.percent_factors and (percent := percent_change(last, first)):
        yield Fact(name="percent_change", column=measure.index, value=written(percent))


def _parts(
    table: ResultTable, measure: Measure, filled: dict[int, Decimal], total: Decimal | None
) -> Iterator[Fact]:
    """Totals by a label that repeats, or else the shares of the largest rows."""
    column, keys = measure.index, table.keys
    is_split = False
    for key in keys if measure is main_measures(table)[0] else ():
        groups = table.groups(key.index, filled)
        if 1 < len(groups) <= _GROUPS and len(groups) < len(filled) and not table.is_top_only:
            is_split = True
            for label, rows in groups.items():
                part, group = sum(map(filled.__getitem__, rows), Decimal()), [key.index, label]
                yield Fact(name="total", column=column, value=written(part), group=group)
                if total:
                    share = written(part / total * 100)
                    yield Fact(name="share", column=column, value=share, group=group)
    if total and not is_split and any(isinstance(key, Label) for key in keys):
        for row in sorted(filled, key=lambda row: -filled[row])[:_SHARES]:
            share = written(filled[row] / total * 100)
            yield Fact(name="share", column=column, value=share, row=table.rows[row])


def _in_row(table: ResultTable, name: FactName, column: int, row: int) -> Fact:
    cells: list[Any] = table.rows[row]
    return Fact(name=name, column=column, value=cells[column], row=cells)
