"""Which columns a query's result depends on, and whose rows it aggregates or ranks.

It errs towards "uses": a name counts wherever it stands, and a form that is not followed here reads
all that it can reach.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise

from sqlglot import exp

from chains.database.access.scope import VisibleTable, ascii_lower
from chains.database.engines.base import TableKey
from chains.database.guard.from_items import FromItems
from chains.database.guard.parsing import Parsed
from chains.database.guard.stars import QUERIES, Stars, TooIntricateError, is_counted, is_passed_on

# What the server calls a subquery's second column of one name.
_NUMBERED = re.compile(r"[_:]\d+$")
# A name in one of these can mean any item of its own FROM, and then means nothing further out.
_AFTER_FROM = frozenset({"expressions", "where", "group", "having", "qualify", "order"})
_OVER_ROWS = (exp.AggFunc, exp.Window, exp.Pivot, exp.All)
# These aggregates pass over NULL, and this arithmetic gives NULL for it.
_SKIPS_NULL = frozenset({"sum", "avg", "mean", "median", "min", "max", "count"})
_KEEPS_NULL = (exp.Add, exp.Sub, exp.Mul, exp.Div, exp.Neg, exp.Paren, exp.Literal, exp.Identifier)


@dataclass
class TableUse:
    columns: set[str] = field(default_factory=set)
    # Those under an aggregate to which a row adds nothing if they are empty in it, such as SUM.
    summed: set[str] = field(default_factory=set)
    # Whether any other aggregate, or a ranking, is over its rows.
    is_aggregated: bool = False


Usage = defaultdict[TableKey, TableUse]


def usage_of(query: Parsed, sources: FromItems) -> Usage:
    """It has an entry for each table that the query names."""
    usage = Usage(TableUse, {each.whole.key: TableUse() for each in sources.tables.values()})
    clauses = _clauses(query)
    try:
        for table, column in _Columns(query, sources, clauses).read():
            usage[table].columns.add(column)
    except (RecursionError, TooIntricateError):
        for each in sources.tables.values():
            usage[each.whole.key].columns.update(column.name for column in each.table.columns)
    is_ordered, seen, summing = any(query.find(exp.Order)), set[int](), set[int]()
    for node in query.nodes:
        is_ranking = is_ordered and isinstance(node, (exp.Limit, exp.Fetch, exp.Offset))
        if not (is_ranking or _is_over_rows(node, sources)):
            continue
        over = [select := clauses[id(node)].parent or query.root]
        if summed := _summed(node, select, sources):
            key, names = summed
            usage[key].summed |= names
            # Its subqueries may pick the rows.
            parts = () if id(select) in summing else select.iter_expressions()
            over = [each for each in parts if not isinstance(each, exp.From)]
            summing.add(id(select))
        for each in (table for part in over for table in _tables_under(part, sources, seen)):
            usage[each.whole.key].is_aggregated = True
    return usage


def _summed(
    call: exp.Expr, select: exp.Expr, sources: FromItems
) -> tuple[TableKey, set[str]] | None:
    """The table and columns of a call such as `SUM(price * units)`, if it is over one table."""
    if not (isinstance(call, exp.Anonymous) and call.name.lower() in _SKIPS_NULL):
        return None
    clause = select.args.get("from_")
    if not (clause and (visible := sources.tables.get(id(item := clause.this)))):
        return None
    if select.args.get("joins") or item.args.get("pivots") or item.alias_column_names:
        return None
    own, summed = ascii_lower(item.alias_or_name), set[str]()
    for node in (each for argument in call.expressions for each in argument.walk()):
        if isinstance(node, exp.Column) and ascii_lower(node.table) in ("", own):
            summed.add(ascii_lower(node.name))
        elif not isinstance(node, _KEEPS_NULL):
            return None
    names = {each.name for each in visible.table.columns if ascii_lower(each.name) in summed}
    return (visible.whole.key, names) if 0 < len(names) == len(summed) else None


def _clauses(query: Parsed) -> dict[int, exp.Expr]:
    """For each node, the part of the nearest query that holds it. Parents are listed first."""
    found: dict[int, exp.Expr] = {}
    for node in query.nodes:
        is_clause = node.parent is None or isinstance(node.parent, QUERIES)
        found[id(node)] = node if is_clause else found[id(node.parent)]
    return found


def _is_over_rows(node: exp.Expr, sources: FromItems) -> bool:
    """A function that the operator has allowed may be an aggregate."""
    if isinstance(node, exp.Anonymous) and (name := node.name.lower()) != "columns":
        is_known = name in sources.dialect.functions or isinstance(node.parent, exp.Table)
        return name in sources.dialect.aggregates or not is_known
    return isinstance(node, _OVER_ROWS)


def _tables_under(query: exp.Expr, sources: FromItems, seen: set[int]) -> Iterator[VisibleTable]:
    """Through the CTEs that it reads, and no others. It skips what is `seen`, and adds to that."""
    waiting = [query]
    while waiting:
        if id(node := waiting.pop()) in seen or isinstance(node, exp.With):
            continue
        seen.add(id(node))
        waiting += node.iter_expressions()
        if visible := sources.tables.get(id(node)):
            yield visible
        elif cte := sources.ctes.get(id(node)):
            waiting.append(cte)


class _Columns:
    def __init__(self, query: Parsed, sources: FromItems, clauses: dict[int, exp.Expr]) -> None:
        self._query = query
        self._clauses = clauses
        self._sources = sources
        self._stars = Stars(sources)
        self._read_whole: set[int] = set()

    def read(self) -> set[tuple[TableKey, str]]:
        for node in self._query.nodes:
            if isinstance(node, QUERIES):
                fields = self._stars.rows_of(node).fields
                self._stars.mark_read(() if is_passed_on(node) else fields)
        for node in self._query.nodes:
            if id(node) not in self._stars.followed:
                self._read_node(node)
        return self._stars.read

    def _read_node(self, node: exp.Expr) -> None:
        if isinstance(node, exp.Column):
            names = [each.name for each in node.parts if isinstance(each, exp.Identifier)]
            self._look_up(node, list(map(ascii_lower, names or [node.name])))
        elif isinstance(node, exp.Identifier):
            # As in USING, or in a lambda.
            holders = (exp.Column, exp.Table, exp.TableAlias)
            if not (node.arg_key == "alias" or isinstance(node.parent, holders)):
                self._look_up(node, [ascii_lower(node.name)])
        elif isinstance(node, exp.Join) and node.method == "NATURAL":
            self._join_naturally(node)
        elif _reads_unnamed_columns(node):
            self._read_all_near(node)

    def _read_all_near(self, node: exp.Expr) -> None:
        query = next((select for select, _ in self._scopes(node)), self._query.root)
        for each in _tables_under(query, self._sources, self._read_whole):
            self._stars.read.update((each.whole.key, c.name) for c in each.table.columns)

    def _look_up(self, node: exp.Expr, parts: list[str]) -> None:
        """`a.b` may be a table's column or a column's field, and `a` a column or a whole row."""
        if len(parts) == 1 and self._orders_by_label(node, parts[0]):
            return
        for select, is_final in self._scopes(node):
            items = self._stars.items_of(select)
            self._stars.spend(len(items))
            as_column = [
                self._take(item, name)
                for alias, item in items
                for qualifier, name in pairwise(parts)
                if qualifier == alias
            ]
            as_value = [] if any(as_column) else [self._take(item, parts[0]) for _, item in items]
            if is_final and any((*as_column, *as_value)):
                return
            for alias, item in () if any(as_column) else items:
                if alias == parts[-1]:
                    self._stars.mark_read(self._stars.rows_of(item).fields)

    def _take(self, item: exp.Expr, name: str) -> bool:
        """Whether the item surely gives its query that name."""
        fields = self._stars.rows_of(item).by_name
        self._stars.mark_read(fields.get(name, ()))
        if _NUMBERED.search(name) or not name.isidentifier():
            self._stars.mark_read(fields.get("", ()))
        only_filters = isinstance(item.parent, exp.Join) and item.parent.kind in ("SEMI", "ANTI")
        return name in fields and not only_filters

    def _join_naturally(self, join: exp.Join) -> None:
        items = self._stars.items_of(join.parent_select or join)
        sides = [self._stars.rows_of(item) for _, item in items]
        if not (sides and all(each.is_complete and "" not in each.by_name for each in sides)):
            self._read_all_near(join)
        self._stars.spend(len(sides) + sum(len(each.fields) for each in sides))
        names = Counter(name for each in sides for name in each.by_name)
        self._stars.mark_read([f for each in sides for f in each.fields if names[f.name] > 1])

    def _orders_by_label(self, node: exp.Expr, name: str) -> bool:
        order = node.parent.parent if isinstance(node.parent, exp.Ordered) else None
        if not (order and isinstance(select := order.parent, exp.Select)):
            return False
        self._stars.spend(len(select.expressions))
        labels = (each.alias for each in select.expressions if isinstance(each, exp.Alias))
        return name in map(ascii_lower, labels)

    def _scopes(self, node: exp.Expr) -> Iterator[tuple[exp.Select, bool]]:
        """The SELECTs that a name may refer to, outwards, and whether a match ends the search."""
        while query := (clause := self._clauses[id(node)]).parent:
            self._stars.spend(1)
            if isinstance(query, exp.Select) and clause.arg_key != "with_":
                yield query, clause.arg_key in _AFTER_FROM
            # In `(SELECT ...) ORDER BY name`, the name is looked up inside the parentheses.
            is_outside = isinstance(query, exp.Subquery) and clause.arg_key == "order"
            if is_outside and isinstance(inner := query.unnest(), exp.Select):
                yield inner, False
            node = query


def _reads_unnamed_columns(node: exp.Expr) -> bool:
    if isinstance(node, exp.Star):
        return not is_counted(node)
    if isinstance(node, exp.Subquery):
        # One alias over a join.
        return bool(node.alias) and not is_passed_on(node.this)
    is_pattern = isinstance(node, exp.Anonymous) and node.name.lower() == "columns"
    return is_pattern or isinstance(node, (exp.Columns, exp.PositionalColumn, exp.Pivot))
