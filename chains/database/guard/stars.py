"""Follows stored columns through `*`, which only passes them on, to wherever they are read."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from sqlglot import exp

from chains.database.access.scope import ascii_lower
from chains.database.engines.base import TableKey
from chains.database.guard.from_items import FromItems, from_items

QUERIES = (exp.Select, exp.SetOperation, exp.Subquery)
# Enough to pass 2,000 columns through dozens of CTEs.
_MOST_STEPS = 300_000

Origins = frozenset[tuple[TableKey, str]]


class TooIntricateError(Exception):
    pass


class Field(NamedTuple):
    """`origins` are the stored columns that `*` passes to it. An empty `name` is not known."""

    name: str
    origins: Origins = frozenset()


@dataclass
class Rows:
    """`is_complete`: `fields` are all of its columns, in order."""

    fields: Sequence[Field] = ()
    is_complete: bool = False

    @cached_property
    def by_name(self) -> dict[str, list[Field]]:
        found = defaultdict(list)
        for each in self.fields:
            found[each.name].append(each)
        return found


class Stars:
    """Columns that it cannot follow any further count as `read`."""

    def __init__(self, sources: FromItems) -> None:
        self.read: set[tuple[TableKey, str]] = set()
        # The nodes of each `*` that it has followed.
        self.followed: set[int] = set()
        self._sources = sources
        self._steps = 0
        self._rows: dict[int, Rows] = {}
        self._items: dict[int, list[tuple[str, exp.Expr]]] = {}

    def spend(self, steps: int) -> None:
        self._steps += steps
        if self._steps > _MOST_STEPS:
            raise TooIntricateError

    def mark_read(self, fields: Sequence[Field]) -> None:
        self.spend(len(fields))
        for each in fields:
            self.read |= each.origins

    def items_of(self, select: exp.Expr) -> list[tuple[str, exp.Expr]]:
        """Each with the name that it goes by."""
        if id(select) not in self._items:
            items = from_items(select)
            self._items[id(select)] = [(ascii_lower(each.alias_or_name), each) for each in items]
        return self._items[id(select)]

    def rows_of(self, node: exp.Expr) -> Rows:
        """Of a query, or of an item of FROM."""
        if id(node) not in self._rows:
            self._rows[id(node)] = Rows()  # What a recursive CTE sees of itself.
            rows = self._find_rows(node)
            if _reads_own_output(node):
                self.mark_read(rows.fields)
            self.spend(len(rows.fields))
            self._rows[id(node)] = rows
        return self._rows[id(node)]

    def _find_rows(self, node: exp.Expr) -> Rows:
        if isinstance(node, exp.Select):
            return self._selected(node)
        if isinstance(node, exp.SetOperation):
            return self._combined(node)
        rows = Rows()
        if visible := self._sources.tables.get(id(node)):
            key, names = visible.whole.key, (each.name for each in visible.table.columns)
            rows = Rows([Field(ascii_lower(n), frozenset({(key, n)})) for n in names], True)
        elif cte := self._sources.ctes.get(id(node)):
            rows = self._renamed(self.rows_of(cte.this), cte)
        elif isinstance(node, exp.Subquery) and is_passed_on(node.this):
            rows = self.rows_of(node.this)
        return self._renamed(rows, node)

    def _given_up(self, *each: Rows) -> Rows:
        for rows in each:
            self.mark_read(rows.fields)
        return Rows()

    def _renamed(self, rows: Rows, item: exp.Expr) -> Rows:
        names = list(map(ascii_lower, item.alias_column_names))
        if item.args.get("pivots") or (names and not rows.is_complete):
            return self._given_up(rows)
        renamed = [each._replace(name=name) for each, name in zip(rows.fields, names, strict=False)]
        return Rows(_distinct([*renamed, *rows.fields[len(names) :]]), True) if names else rows

    def _combined(self, union: exp.SetOperation) -> Rows:
        left, right = self.rows_of(union.this), self.rows_of(union.expression)
        if not (isinstance(union, exp.Union) and left.is_complete and right.is_complete):
            return self._given_up(left, right)
        if union.args.get("by_name"):
            origins: dict[str, Origins] = defaultdict(frozenset)
            for each in (*left.fields, *right.fields):
                origins[each.name] |= each.origins
            return Rows([Field(*each) for each in origins.items()], "" not in origins)
        pairs = zip(left.fields, right.fields, strict=False)
        return Rows([Field(one.name, one.origins | other.origins) for one, other in pairs], True)

    def _selected(self, select: exp.Select) -> Rows:
        fields: list[Field] = []
        is_complete = True
        for output in select.expressions:
            if (rows := self._starred(output, select)) is None:
                parts = output.walk(prune=lambda node: isinstance(node, QUERIES))
                is_one = not any(map(_may_give_several, parts))
                is_named = is_one and isinstance(output, (exp.Alias, exp.Column))
                rows = Rows([Field(ascii_lower(output.alias_or_name) if is_named else "")], is_one)
            fields += rows.fields
            is_complete &= rows.is_complete
        return Rows(_distinct(fields), is_complete)

    def _starred(self, output: exp.Expr, select: exp.Select) -> Rows | None:
        """None for all but a `*` or `t.*` that can be followed."""
        star, table = (output.this, output.table) if type(output) is exp.Column else (output, "")
        if not isinstance(star, exp.Star) or star.args.get("rename") or star.args.get("ilike"):
            return None
        items = [each for each in self.items_of(select) if ascii_lower(table) in ("", each[0])]
        self.spend(len(self.items_of(select)))
        if not items or output.args.get("db"):
            return None
        excluded = star.args.get("except_") or ()
        self.followed.update(map(id, (output, star, *excluded)))
        gone = {(ascii_lower(each.text("table")), ascii_lower(each.name)) for each in excluded}
        replaced = {ascii_lower(each.alias) for each in star.args.get("replace") or ()}
        sides = [(alias, self.rows_of(item)) for alias, item in items]
        self.spend(sum(len(rows.fields) for _, rows in sides))
        fields = [
            Field(each.name) if each.name in replaced and len(sides) == 1 else each
            for alias, rows in sides
            for each in rows.fields
            if gone.isdisjoint({("", each.name), (alias, each.name)})
        ]
        # USING, NATURAL and SEMI leave columns out, so only one item's places are sure.
        is_complete = len(sides) == 1 and sides[0][1].is_complete
        return Rows(fields, is_complete and not (gone and "" in sides[0][1].by_name))


def is_passed_on(node: exp.Expr) -> bool:
    """Whether it is a query whose columns go to another, which may not read them."""
    if not isinstance(node, QUERIES) or node.arg_key not in ("this", "expression"):
        return False
    if isinstance(node.parent, exp.CTE):
        return not (node.parent.parent and node.parent.parent.args.get("recursive"))
    # In parentheses, the first item of a join holds the others.
    is_group = isinstance(node, exp.Subquery) and bool(node.args.get("joins"))
    holders = (exp.From, exp.Join, exp.Exists, exp.SetOperation, exp.Subquery)
    return isinstance(node.parent, holders) and not is_group


def is_counted(star: exp.Expr) -> bool:
    return isinstance(star.parent, exp.Anonymous) and star.parent.name.lower() == "count"


def _distinct(fields: Iterable[Field]) -> list[Field]:
    """The server renames the second column of one name."""
    seen, named = set[str](), []
    for each in fields:
        named.append(each._replace(name="") if each.name in seen else each)
        seen.add(each.name)
    return named


def _may_give_several(node: exp.Expr) -> bool:
    if isinstance(node, exp.Anonymous):
        return node.name.lower() in ("columns", "unnest", "unpack")
    return isinstance(node, (exp.Star, exp.Columns, exp.Unnest)) and not is_counted(node)


def _reads_own_output(query: exp.Expr) -> bool:
    """As DISTINCT, GROUP BY ALL and ORDER BY 2 do."""
    order = query.args.get("order")
    keys = [each.this for each in order.expressions] if order else []
    is_by_name = isinstance(query, exp.Select) and all(each.find(exp.Column) for each in keys)
    return bool(query.args.get("distinct") or query.args.get("group") or (keys and not is_by_name))
