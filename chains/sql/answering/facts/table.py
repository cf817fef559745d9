"""A query run as facts and claims read it."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from decimal import Decimal
from functools import cached_property
from typing import Any

from sqlglot import exp

from chains.database.engines import dialect_named
from chains.database.query_run import Fact, QueryRun
from chains.knowledge.retrieval.parsed_query import parse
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
from chains.sql.answering.facts.roles import read_columns
from chains.sql.answering.facts.total_rows import are_totals, total_rows
from chains.text.numerals import levelled

Rows = frozenset[int]
_IN_ORDER = named("week|^hour|version|release", "周次|^周$|^小时$|时段|版本")


def united(sets: Iterable[Rows]) -> Rows:
    return frozenset[int]().union(*sets)


class ResultTable:
    """Of a cut result it has the first rows, and then those that the run's facts name."""

    def __init__(self, run: QueryRun, tree: exp.Expr | None = None) -> None:
        self.run = run
        self.facts = run.get("facts", [])
        self.rows = list(run["rows"])
        self.delivered = len(self.rows)
        count = self.fact("row_count")
        self.row_count: int | None = None if run["truncated"] else self.delivered
        self.row_count = int(count["value"]) if count else self.row_count
        self.is_whole = self.row_count == self.delivered
        for fact in () if self.is_whole else self.facts:
            if "row" in fact and fact["row"] not in self.rows:
                self.rows.append(fact["row"])
        grammar = dialect_named(run["engine"]).sqlglot if "engine" in run else ""
        names = [column["name"] for column in run["columns"]]
        self.sql = Expressions(tree or parse(run["sql"], grammar), names)
        self.notes = levelled("\n".join(run.get("notes", ())))
        self.columns = read_columns(run["columns"], self.rows, self.sql, self.notes)
        self.measures = [each for each in self.columns if isinstance(each, Measure)]
        self.labels = [each for each in self.columns if isinstance(each, Label)]
        self.times = [each for each in self.columns if isinstance(each, Time)]
        self.keys: list[Label | Time] = [*self.labels, *self.times]
        self.totals = total_rows(self.keys, self.measures, self.sql)
        if self.is_whole and self.sql.tree.find(exp.Rollup, exp.Cube, exp.GroupingSets):
            for each in self.measures:
                # Otherwise some total is still among the rows, or some group among the totals.
                each.is_additive &= are_totals(self.totals, each)
        # The rows of data.
        self.body = frozenset(range(len(self.rows))) - self.totals

    def fact(self, name: str, column: int | None = None) -> Fact | None:
        """One that is of all the rows."""
        of_all = (each for each in self.facts if "group" not in each)
        return next((f for f in of_all if f["name"] == name and f.get("column") == column), None)

    @cached_property
    def is_aggregated(self) -> bool:
        return self.sql.tree.find(exp.Group) is not None

    @cached_property
    def is_top_only(self) -> bool:
        """Whether its own LIMIT may have left rows out."""
        return self.row_count is not None and self.sql.limit == self.row_count

    @cached_property
    def is_crossed(self) -> bool:
        """Whether it takes several labels to name a row, as in region by year."""
        return bool(self.measures) and not any(self._is_unique(each) for each in self.keys)

    @cached_property
    def timeline(self) -> Label | Time | None:
        """The column along which the measures change. A list of events has none."""
        ordered: list[Label | Time] = [
            *self.times,
            *(each for each in self.labels if _IN_ORDER.search(each.title)),
        ]
        varying = [each for each in ordered if len(set(each.cells) - {None}) > 1]
        is_a_list = any(self._is_unique(each) for each in self.labels if each not in ordered)
        places = set(zip(*(each.cells for each in self.keys), strict=True))
        if not (varying and self.measures) or is_a_list or len(places) < len(self.rows):
            return None
        return min(varying, key=lambda each: _grain_of(each) or 0)

    @property
    def grain(self) -> int | None:
        """In months. None for weeks and hours."""
        return _grain_of(self.timeline) if self.timeline else None

    @cached_property
    def ranked_by(self) -> list[Measure]:
        """The measures, and what the rows are ordered by if they do not show it."""
        order = self.sql.tree.args.get("order")
        if (
            not order
            or self.sql.ordering
            or self.timeline
            or (self.measures and not self.is_top_only)
        ):
            return self.measures
        key, count = order.expressions[0], len(self.rows)
        places = range(count, 0, -1) if key.args.get("desc") else range(1, count + 1)
        values: list[Decimal | None] = [Decimal(each) for each in places]
        name = " ".join(spaced(each.name) for each in key.find_all(exp.Column))
        return [*self.measures, Measure(-1, name, [], "", values)]

    def by_period(self, rows: Iterable[int]) -> list[Rows]:
        """The rows of each period of the timeline, in order."""
        groups: dict[int, set[int]] = defaultdict(set)
        for row in rows:
            if row in self._place_in_time:
                groups[self._place_in_time[row]].add(row)
        return [frozenset(groups[place]) for place in sorted(groups)]

    def first_by(self, measure: Measure, count: int, sign: int, rows: Rows | None = None) -> Rows:
        """The largest, or with a `sign` of -1 the smallest."""
        values = ((measure.values[row], row) for row in (self.body if rows is None else rows))
        ranked = sorted((-sign * value, row) for value, row in values if value is not None)
        return frozenset(row for _, row in ranked[:count])

    def groups(self, column: int, rows: Iterable[int]) -> dict[Any, Rows]:
        found: dict[Any, set[int]] = defaultdict(set)
        for row in sorted(rows):
            found[self.rows[row][column]].add(row)
        return {label: frozenset(each) for label, each in found.items()}

    def values(self, measure: Measure, rows: Iterable[int]) -> list[Decimal]:
        return [value for row in rows if (value := measure.values[row]) is not None]

    def amount(self, measure: Measure, rows: Collection[int]) -> Decimal | None:
        """One row's cell, or the sum of several where that means something."""
        if len(rows) > 1 and not self.is_whole:
            return self._known_total(measure, rows)
        values = self.values(measure, rows) if len(rows) == 1 or measure.is_additive else []
        return sum(values[1:], values[0]) if values else None

    @cached_property
    def _place_in_time(self) -> dict[int, int]:
        time, ordering = self.timeline, self.sql.ordering
        keys: list[Any] = time.periods if isinstance(time, Time) else []
        if isinstance(time, Label):
            keys = [
                cell and tuple(map(int, re.findall(r"\d{1,9}", str(cell)))) for cell in time.cells
            ]
            keys = [(0,) if cell == 0 else key for cell, key in zip(time.cells, keys, strict=True)]
        dated = {row: key for row, key in enumerate(keys) if key and row in self.body}
        order = list(dict.fromkeys(dated.values()))
        # Months with no year may run from November to February, and then the rows' order holds.
        is_cyclic = isinstance(time, Time) and not all(each.year for each in order)
        if not (is_cyclic and time and ordering in (None, (time.index, -1))):
            order.sort()
        places = {key: place for place, key in enumerate(order)}
        return {row: places[key] for row, key in dated.items()}

    def _is_unique(self, column: Column) -> bool:
        return len(set(column.cells)) == len(self.rows)

    def _known_total(self, measure: Measure, rows: Collection[int]) -> Decimal | None:
        for fact in self.facts:
            if fact["name"] == "total" and fact.get("column") == measure.index:
                column, label = fact.get("group", (None, None))
                summed = self.body if column is None else self.groups(column, self.body).get(label)
                if summed == rows:
                    return number_of(fact["value"])
        return None


def _grain_of(column: Label | Time) -> int | None:
    if not isinstance(column, Time):
        return None
    periods = list(filter(None, column.periods))
    # A month is often given as its first day.
    return max(periods[0].grain, all(each.day == 1 for each in periods))
