"""Each metric as a formula over aggregates, and which metrics exist for a caller."""

from collections.abc import Iterator, Sequence, Set
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from sqlglot import exp

from chains.database import own_queries
from chains.database.access.withheld import withholds_anything
from chains.database.engines.dialect import Dialect
from chains.errors import InputError
from chains.knowledge.file.definitions import Metric, meanings
from chains.knowledge.retrieval.index_cache import OpenDatabase
from chains.metrics.names import nearest
from chains.metrics.routes import reachable
from chains.metrics.rows import (
    Field,
    Rows,
    UnknownDimensionError,
    expression,
    find_table,
    grouped,
    outer_columns,
)
from chains.metrics.schemas import NamedMetric
from chains.notices import NONE

_MAX_PARTS, _CHOICES, _CANDIDATES = 100, 10, 200


class Source(NamedTuple):
    """The rows that an aggregate is over. Aggregates with the same source share one read."""

    table: str
    filters: tuple[str, ...]
    time: str
    balance: str
    per: tuple[str, ...] | None
    window: str


class Aggregate(NamedTuple):
    metric: str
    source: Source
    call: exp.Expr
    # Whether it is 0 over no rows: on its own, and within a formula.
    is_zero_alone: bool
    is_zero_in_formula: bool


class Formula(NamedTuple):
    """Each placeholder of `tree` is named for a place in `aggregates`."""

    name: str
    tree: exp.Expr
    aggregates: Sequence[Aggregate]
    # The `grain` of each metric that it is made of.
    grains: Set[str]
    # False for a metric that has its own `sql`.
    is_of_metrics: bool


class Definitions:
    """One that needs what the caller may not see is unknown, just as one that is not defined."""

    def __init__(self, database: OpenDatabase, given: Sequence[NamedMetric] = ()) -> None:
        self._view, self._schema = database.view, database.schema
        self._defined = self._schema.knowledge.metrics
        self._given: dict[str, Metric] = {each.name: each for each in given}

    def metric(self, typed: str) -> Formula:
        return self._formula(self._name_of(typed, sees_given=True))

    def rows(self, table: str) -> Rows:
        return Rows(self._schema.tables[table], self._schema, self._has_dimension)

    def dimension(self, typed: str, rows: Rows) -> Field:
        dimensions = self._schema.knowledge.dimensions
        with suppress(UnknownDimensionError):
            return rows.dimension(typed)
        tables = (self._schema.tables[name] for name in reachable(rows.table, self._schema))
        columns = [f"{t.qualified_name}.{c.name}" for t in islice(tables, 20) for c in t.columns]
        names = islice(nearest(typed, [*dimensions, *columns]), _CANDIDATES)
        known = (each for each in names if each not in dimensions or self._has_dimension(each))
        raise InputError.of(
            "metrics.unknown_dimension",
            "{name!r} names no one dimension. The nearest are: {choices}.",
            name=typed[:80],
            choices=list(islice(known, _CHOICES)),
        )

    def _name_of(self, typed: str, *, sees_given: bool) -> str:
        if sees_given and typed in self._given:
            return typed
        found = list(filter(self._has_metric, meanings(typed, self._defined)))
        if len(found) == 1:
            return found[0]
        near = filter(self._has_metric, islice(nearest(typed, self._defined), _CANDIDATES))
        raise InputError.of(
            "metrics.unknown_metric",
            "{name!r} names no one metric. The nearest are: {choices}.",
            name=typed[:80],
            choices=found or list(islice(near, _CHOICES)) or [NONE],
        )

    def _has_metric(self, name: str) -> bool:
        if not withholds_anything(self._view):
            return True
        with suppress(InputError):
            formula = self._formula(name, sees_given=False)
            return all(map(self._may_run, map(self._trial, formula.aggregates)))
        return False

    def _has_dimension(self, name: str) -> bool:
        if not withholds_anything(self._view):
            return True
        entry = self._schema.knowledge.dimensions[name]
        with suppress(InputError):
            for table in (entry.table, *filter(self._schema.table, entry.also)):
                rows = Rows(find_table(table, self._schema), self._schema)
                if not self._may_run(rows.select(rows.dimension(name).sql)):
                    return False
            return True
        return False

    def _trial(self, aggregate: Aggregate) -> exp.Select:
        """A query that reads all that the aggregate needs."""
        source = aggregate.source
        rows = self.rows(source.table)
        columns = [rows.column(each).sql for each in (source.time, *(source.per or ())) if each]
        filters = list(map(rows.condition, source.filters))
        return rows.select(rows.own(aggregate.call), *columns, filters=filters)

    def _may_run(self, query: exp.Select) -> bool:
        return self._view.tables_read_by(own_queries.write(query, self._view.dialect)) is not None

    def _formula(self, name: str, *, sees_given: bool = True) -> Formula:
        aggregates: list[Aggregate] = []
        grains, budget = set[str](), iter(range(_MAX_PARTS))

        def expand(name: str, is_given: bool, filters: tuple[str, ...], window: str) -> exp.Expr:
            metric = (self._given if is_given else self._defined)[name]
            if next(budget, None) is None:
                raise InputError.of(
                    "metrics.circular",
                    "The formula of {name} leads back to itself, or has over {most} parts.",
                    name=name,
                    most=_MAX_PARTS,
                )
            if (window and metric.window) or (metric.balance and (window or metric.window)):
                raise InputError.of(
                    "metrics.window_twice",
                    "{name} is a balance or has a window, so it takes no further window.",
                    name=name,
                )
            grains.add(metric.grain)
            filters, window = (*filters, *filter(None, [metric.filter])), window or metric.window
            tree = exp.Paren(this=expression(metric.formula or metric.sql, self._schema))
            calls = list(_aggregate_calls(tree, self._schema.dialect))
            for place, call in enumerate(calls, len(aggregates)):
                call.replace(exp.Placeholder(this=str(place)))
            columns = outer_columns(tree)
            is_plain = not tree.find(exp.Query, exp.Window)
            if not is_plain or (calls or not columns if metric.formula else columns or not calls):
                raise InputError.of(
                    "metrics.not_an_aggregate",
                    "{name} is no metric: `sql` is made of aggregates, such as SUM(total), and a "
                    "`formula` of other metrics' names.",
                    name=name,
                )
            _divide_exactly(tree, self._schema.dialect)
            aggregates.extend(self._aggregate(name, metric, c, filters, window) for c in calls)
            for column in columns:
                typed = ".".join(part.name for part in column.parts)
                if is_given:
                    part = self._name_of(typed, sees_given=typed != name)
                elif len(found := meanings(typed, self._defined)) == 1:
                    part = found[0]
                else:
                    raise InputError.of(
                        "metrics.unknown_part",
                        "The formula of {name} has {part!r}, which names no one metric.",
                        name=name,
                        part=typed[:80],
                    )
                # A request's own definitions never change what a defined metric means.
                is_own = is_given and typed != name and typed in self._given
                column.replace(grouped(expand(part, is_own, filters, window)))
            if isinstance(metric.empty, str):
                return tree.unnest()
            return exp.Coalesce(this=tree.this, expressions=[exp.Literal.number(metric.empty)])

        is_given = sees_given and name in self._given
        is_of_metrics = bool((self._given if is_given else self._defined)[name].formula)
        return Formula(name, expand(name, is_given, (), ""), aggregates, grains, is_of_metrics)

    def _aggregate(
        self, name: str, metric: Metric, call: exp.Expr, filters: tuple[str, ...], window: str
    ) -> Aggregate:
        table = find_table(metric.table, self._schema).qualified_name
        source = Source(table, filters, metric.time, metric.balance, metric.per, window)
        function = call.this if isinstance(call, exp.Filter) else call
        # A balance that was not recorded is unknown.
        may_be_zero = metric.empty == "default" and not metric.balance
        is_count = may_be_zero and isinstance(function, exp.Count | exp.CountIf)
        is_sum = may_be_zero and isinstance(function, exp.Sum)
        return Aggregate(name, source, call, is_count, is_count or is_sum)


def _aggregate_calls(tree: exp.Expr, dialect: Dialect) -> Iterator[exp.Expr]:
    def is_call(node: exp.Expr) -> bool:
        if isinstance(node, exp.Max | exp.Min) and node.expressions:
            return False  # Of several arguments, it picks within a row.
        is_listed = isinstance(node, exp.Anonymous) and node.name.lower() in dialect.aggregates
        return is_listed or isinstance(node, exp.AggFunc | exp.Filter | exp.WithinGroup)

    return filter(is_call, tree.walk(bfs=False, prune=is_call))


def _divide_exactly(tree: exp.Expr, dialect: Dialect) -> None:
    """Never in whole numbers, nor to MySQL's four places. Over zero, the result is NULL."""
    for node in list(tree.find_all(exp.Div)):
        above, below = grouped(node.this), node.expression
        if dialect.divides_integers_whole:
            node.set("this", exp.Mul(this=above, expression=exp.Literal.number("1.0")))
        else:
            node.set("this", exp.Cast(this=node.this, to=exp.DataType.build("double")))
        if not (below.is_number and below.to_py()):
            node.set("expression", exp.Nullif(this=below, expression=exp.Literal.number(0)))
