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
from chains.sql.answering.facts.columns import Label, Measure, Time, number_of, read_columns
from chains.sql.answering.facts.expressions import Expressions
from chains.text.dates import Period

Rows = frozenset[int]
_TOTAL = re.compile(r"(?:grand |sub)?total|all|overall|[合总小]计|全部|汇总", re.IGNORECASE)


class ResultTable:
    """Of a cut result it has the first rows, and then those that the run's facts name."""

    def __init__(self, run: QueryRun, tree: exp.Expr | None = None) -> None:
        self.run = run
        self.facts = run.get("facts", [])
        self.rows = list(run["rows"])
        self.delivered = len(self.rows)
        count = self.fact("row_count")
        self.row_count = int(count["value"]) if count else None if run["truncated"] else len(self.rows)  # fmt: skip
        self.is_whole = self.row_count == self.delivered
        for fact in () if self.is_whole else self.facts:
            if "row" in fact and fact["row"] not in self.rows:
                self.rows.append(fact["row"])
        grammar = dialect_named(run["engine"]).sqlglot if "engine" in run else ""
        names = [column["name"] for column in run["columns"]]
        self.sql = Expressions(tree or parse(run["sql"], grammar), names)
        self.columns = read_columns(run["columns"], self.rows, self.sql, run.get("notes", ()))
        self.measures = [each for each in self.columns if isinstance(each, Measure)]
        self.labels = [each for each in self.columns if isinstance(each, Label)]
        self.times = [each for each in self.columns if isinstance(each, Time)]
        self.totals = frozenset(self._rows_of_totals())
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
    def timeline(self) -> Time | None:
        """The column along which the measures change. A list of events has none."""
        varying = [each for each in self.times if len(set(filter(None, each.periods))) > 1]
        if not varying or not self.measures:
            return None
        time = min(varying, key=lambda each: next(filter(None, each.periods)).grain)
        keys = [[row[each.index] for row in self.rows] for each in (*self.times, *self.labels)]
        is_a_list = any(len(set(each.cells)) == len(self.rows) for each in self.labels)
        return (
            time if len(set(zip(*keys, strict=True))) == len(self.rows) and not is_a_list else None
        )

    def by_period(self, rows: Iterable[int]) -> list[Rows]:
        """The rows of each period of the timeline, in order."""
        groups: dict[Period, set[int]] = defaultdict(set)
        for row in sorted(rows) if (time := self.timeline) else ():
            if time and (period := time.periods[row]):
                groups[period].add(row)
        # Months with no year may run from November to February.
        has_years = all(period.year for period in groups)
        is_by_time = self.sql.ordering is None or self.columns[self.sql.ordering[0]] in self.times
        keeps_order = not has_years and is_by_time and (self.sql.ordering or (0, -1))[1] < 0
        return [frozenset(groups[each]) for each in (groups if keeps_order else sorted(groups))]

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

    def _known_total(self, measure: Measure, rows: Collection[int]) -> Decimal | None:
        for fact in self.facts:
            if fact["name"] == "total" and fact.get("column") == measure.index:
                column, label = fact.get("group", (None, None))
                summed = self.body if column is None else self.groups(column, self.body).get(label)
                if summed == rows:
                    return number_of(fact["value"])
        return None

    def _rows_of_totals(self) -> Iterable[int]:
        """Counted with the rest, they would double every sum."""
        tree, keys = self.sql.tree, [*self.labels, *self.times]
        is_rolled_up = tree.find(exp.Rollup, exp.Cube, exp.GroupingSets) is not None
        if len(self.rows) < 3 or not (is_rolled_up or tree.find(exp.Union)):
            return
        sums = {each: sum(self.values(each, range(len(self.rows)))) for each in self.measures}
        for place, row in enumerate(self.rows):
            cells = [row[each.index] for each in keys]
            is_named = any(isinstance(cell, str) and _TOTAL.fullmatch(cell) for cell in cells)
            is_the_sum = place in (0, len(self.rows) - 1) and any(
                (value := each.values[place]) and abs(2 * value - total) <= abs(value) / 10**6
                for each, total in sums.items()
            )
            if is_named or (None in cells if is_rolled_up else is_the_sum):
                yield place
