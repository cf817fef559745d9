"""Each ORDER BY of a query, with what its keys stand for."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from sqlglot import exp

from chains.sql.querying.checks.blocks import Block, Field
from chains.sql.querying.checks.case import Case
from chains.sql.querying.checks.syntax import branches_of
from chains.sql.querying.checks.variants import Change
from chains.text.characters import fold

RANKS = (exp.RowNumber, exp.Rank, exp.DenseRank, exp.PercentRank, exp.CumeDist, exp.Ntile)


@dataclass
class Ordering:
    """An ORDER BY of a query or a window. A set operation's `block` is its first SELECT."""

    block: Block
    order: exp.Order
    window: exp.Window | None = None

    @property
    def query(self) -> exp.Expr:
        return self.order.parent or self.block.select

    @cached_property
    def keys(self) -> list[exp.Ordered]:
        """Copies, with positions and aliases written out."""
        keys = []
        for each in self.order.expressions:
            place = self.place_of(each.this)
            value = each.this if place is None else self.shown[place]
            keys.append(key := each.copy())
            key.set("this", self.block.written_out(value).copy())
        return keys

    @cached_property
    def shown(self) -> list[exp.Expr]:
        return [v.column() if isinstance(v, Field) else v for _, v in self.block.outputs]

    @cached_property
    def first(self) -> int:
        """The place of the first key that ranks, after those that DISTINCT ON groups by."""
        distinct = self.query.args.get("distinct")
        on = distinct.args.get("on") if isinstance(distinct, exp.Distinct) else None
        return len(on.expressions) if on else 0

    @cached_property
    def kinds(self) -> list[Literal["time", "label", "measure"]]:
        """Of the keys that rank. A label is a name or an id."""
        return [self._kind(key.this) for key in self.keys[self.first :]]

    def _kind(self, key: exp.Expr) -> Literal["time", "label", "measure"]:
        value = key.this if isinstance(key, (exp.Min, exp.Max)) else key
        for table, column in self.block.origins(value)[:1]:
            if column.type in ("date", "datetime", "time"):
                return "time"
            if column.type == "text" or table.is_unique([column.name]):
                return "label"
            keys = (name for each in table.foreign_keys for name in each.columns)
            return "label" if column.name in keys else "measure"
        return "measure"

    def place_of(self, key: exp.Expr) -> int | None:
        """Among the columns of the result, if a query's key is one."""
        outputs = [] if self.window else self.block.outputs
        if key.is_int and outputs:
            return int(key.name) - 1
        name = fold(key.name) if isinstance(key, exp.Column) and not key.table else None
        named = [place for place, (each, _) in enumerate(outputs) if each == name]
        meant = self.block.field(key) or key
        return next(iter(named or [n for n, (_, v) in enumerate(outputs) if v == meant]), None)

    def by(self, *keys: exp.Ordered) -> Change:
        order = exp.Order(expressions=[key.copy() for key in keys])
        distinct = self.query.args.get("distinct")
        if not isinstance(self.query, exp.Select) or not distinct or self.first:
            return self.order, order
        # DISTINCT allows only keys that are selected, and GROUP BY any that follow from them.
        query = self.query.copy()
        query.set("order", order)
        if not (self.block.groups or self.block.aggregates or self.block.find(exp.Window)):
            query.set("distinct", None)
            query.group_by(*map(exp.convert, range(1, len(self.shown) + 1)), copy=False)
        return self.query, query

    def tie_breakers(self, *, descending: bool = False) -> list[exp.Ordered]:
        """Keys that put in order all rows that a reader could tell apart."""
        return [
            ordered(value, descending=descending)
            for value in map(self.block.written_out, self.shown)
            if value.find(exp.Column, exp.AggFunc)
            and not value.find(exp.Window, exp.Select)
            and all(column.type != "json" for _, column in self.block.origins(value))
        ]


def ordered(value: exp.Expr, *, descending: bool) -> exp.Ordered:
    """With NULLs last."""
    return exp.Ordered(this=value.copy(), desc=descending, nulls_first=False)


def nulls_last(key: exp.Ordered) -> exp.Ordered:
    return ordered(key.this, descending=bool(key.args.get("desc")))


def orderings(case: Case) -> Iterator[Ordering]:
    root = case.query.tree
    if isinstance(root, exp.SetOperation) and root.args.get("order"):
        yield Ordering(case.blocks.of(branches_of(root)[0]), root.args["order"])
    for block in case.blocks:
        if (order := block.select.args.get("order")) and all(s.names for s in block.sources):
            yield Ordering(block, order)
        for window in block.find(exp.Window):
            if window.arg_key != "windows" and (order := block.definition(window, "order")):
                yield Ordering(block, order, window)
