"""Resolves every table name in a query, and works out which columns each FROM item offers."""

from collections.abc import Iterator
from dataclasses import dataclass
from difflib import get_close_matches
from itertools import dropwhile

from sqlglot import exp

from chains.database.access.scope import Scope, VisibleTable, ascii_lower
from chains.database.catalog.schema import Column
from chains.database.engines.base import TableKey
from chains.database.engines.dialect import Dialect
from chains.database.guard.parsing import Parsed
from chains.errors import QueryError, QueryFailedError, QueryRefusedError
from chains.notices import Notice

# A result column's name, and the table column that it repeats.
Output = tuple[str, Column | None]
_MOST_OUTPUTS = 5000


@dataclass(frozen=True)
class FromItem:
    """One item of a FROM clause. `outputs` may be incomplete, but never invents a column."""

    alias: str
    outputs: list[Output]
    visible: VisibleTable | None = None

    @property
    def hidden(self) -> frozenset[str]:
        return self.visible.hidden if self.visible else frozenset()


class FromItems:
    """Raises unless each table that the query names is a CTE in reach or a visible table."""

    def __init__(self, query: Parsed, dialect: Dialect, scope: Scope) -> None:
        self.dialect = dialect
        self.scope = scope
        self.tables: dict[int, VisibleTable] = {}
        self.ctes: dict[int, exp.CTE] = {}
        self._sources: dict[int, list[FromItem]] = {}
        self._outputs: dict[int, list[Output]] = {}
        for table in query.find(exp.Table):
            if not (isinstance(table.this, (exp.Func, exp.Values)) or table.args.get("rows_from")):
                self._resolve(table)
        for table, call in table_calls(query, dialect):
            if scope.has_table(call.name):
                self._resolve(table)
                if (visible := self.tables.get(id(table))) and visible.hidden:
                    raise QueryRefusedError.of(
                        "guard.whole_table_search",
                        "This table may not be searched whole: use LIKE.",
                    )

    def name(self, node: exp.Expr | None) -> str:
        return stored_name(node, self.dialect)

    def column_key(self, name: str) -> str:
        return name if self.dialect.lowers_unquoted_names else ascii_lower(name)

    def cte_key(self, name: str) -> str:
        return name.lower() if self.scope.schema.ctes_ignore_case else self.scope.fold(name)

    def of(self, select: exp.Expr) -> list[FromItem]:
        if id(select) not in self._sources:
            self._sources[id(select)] = [self._source(item) for item in from_items(select)]
        return self._sources[id(select)]

    def named(self, select: exp.Expr, qualifier: str) -> list[FromItem]:
        fold = self.scope.fold
        return [each for each in self.of(select) if fold(qualifier) in ("", fold(each.alias))]

    def outputs(self, query: exp.Expr) -> list[Output]:
        if id(query) not in self._outputs:
            self._outputs[id(query)] = []  # What a recursive CTE sees of itself.
            self._outputs[id(query)] = self._find_outputs(query)[:_MOST_OUTPUTS]
        return self._outputs[id(query)]

    def _resolve(self, node: exp.Table) -> None:
        name = table_name(node, self.dialect)
        is_bare = len(name) == 1 and isinstance(node.this, exp.Identifier)
        is_dummy = is_bare and not node.this.quoted and name[0].lower() == self.dialect.dummy_table
        if is_bare and (cte := self._find_cte(node, name[0])):
            self.ctes[id(node)] = cte
        elif visible := self.scope.find(name):
            self.tables[id(node)] = visible
        elif not is_dummy:
            raise no_such_table(name, self.dialect, self.scope)

    def _find_cte(self, node: exp.Expr, name: str) -> exp.CTE | None:
        """A CTE shadows a table only where the server lets it be seen."""
        table = node
        while parent := node.parent:
            reach: list[exp.CTE] = []
            if isinstance(parent, exp.With):
                recursive = bool(parent.args.get("recursive"))
                reach = parent.expressions
                rule = self.scope.schema.cte_reach
                if rule == "earlier, and itself after UNION":
                    recursive = recursive and _is_after_union(table, node.this)
                if rule.startswith("earlier") or (rule == "all if recursive" and not recursive):
                    reach = reach[: (node.index or 0) + recursive]
            elif (clause := parent.args.get("with_")) and clause is not node:
                reach = clause.expressions
            for cte in reach:
                if self.cte_key(self.name(cte.args["alias"].this)) == self.cte_key(name):
                    return cte
            node = parent
        return None

    def _source(self, item: exp.Expr) -> FromItem:
        alias = item.args.get("alias")
        name = self.name(
            alias.this if alias else item.this if isinstance(item, exp.Table) else None
        )
        visible = self.tables.get(id(item))
        outputs: list[Output] = []
        if visible:
            outputs = [(column.name, column) for column in visible.table.columns]
        elif cte := self.ctes.get(id(item)):
            outputs = self._renamed(self.outputs(cte.this), cte.args["alias"])
        elif isinstance(item.this, exp.Query):
            outputs = self.outputs(item.this)
        return FromItem(name, self._renamed(outputs, alias), visible)

    def _renamed(self, outputs: list[Output], alias: exp.Expr | None) -> list[Output]:
        columns = alias.args.get("columns") if alias else None
        if not columns:
            return outputs
        # The outputs may be incomplete, so which of them keep their names is unknown.
        return [(self.name(each.find(exp.Identifier)), None) for each in columns]

    def _find_outputs(self, query: exp.Expr) -> list[Output]:
        if isinstance(query, exp.Subquery):
            return self._renamed(self.outputs(query.this), query.args.get("alias"))
        if isinstance(query, exp.SetOperation):
            left, right = self.outputs(query.this), self.outputs(query.expression)
            return [
                (name, origin if _same_type(origin, right[index : index + 1]) else None)
                for index, (name, origin) in enumerate(left)
            ]
        outputs: list[Output] = []
        for item in query.expressions if isinstance(query, exp.Select) else ():
            if isinstance(item, exp.Star) or (isinstance(item.this, exp.Star) and item.is_star):
                qualifier = self.name(item.args.get("table"))
                outputs += [each for one in self.named(query, qualifier) for each in one.outputs]
            else:
                label = item.this if isinstance(item, exp.Column) else item.args.get("alias")
                outputs.append((self.name(label), self.origin(item.unalias(), query)))
        return outputs

    def origin(self, value: exp.Expr, select: exp.Expr) -> Column | None:
        is_extreme = isinstance(value, exp.Anonymous) and value.name.lower() in ("min", "max")
        if is_extreme and len(value.expressions) == 1:
            value = value.expressions[0]
        if not isinstance(value, exp.Column):
            return None
        key = self.column_key(self.name(value.this))
        sources = self.named(select, self.name(value.args.get("table")))
        found = (
            origin
            for one in sources
            for name, origin in one.outputs
            if self.column_key(name) == key
        )
        return next(found, None)


def stored_name(node: exp.Expr | None, dialect: Dialect) -> str:
    """A name as the server stores it: PostgreSQL lowers one that is not quoted."""
    if not node:
        return ""
    is_lowered = dialect.lowers_unquoted_names and not node.args.get("quoted")
    return ascii_lower(node.name) if is_lowered else node.name


def table_name(node: exp.Table | exp.Column, dialect: Dialect) -> TableKey:
    """Every part that was written of a table's name, or of a column's qualifier."""
    parts = ("catalog", "db", "this" if isinstance(node, exp.Table) else "table")
    written = dropwhile(lambda part: part is None, map(node.args.get, parts))
    return tuple(stored_name(part, dialect) for part in written)


def table_calls(query: Parsed, dialect: Dialect) -> Iterator[tuple[exp.Table, exp.Anonymous]]:
    """Each `FROM name(...)` that may be the search of a table rather than a function's call."""
    for table in query.find(exp.Table) if dialect.tables_take_arguments else ():
        if isinstance(table.this, exp.Anonymous):
            yield table, table.this


def no_such_table(name: TableKey, dialect: Dialect, scope: Scope) -> QueryError:
    """The same words for a hidden table as for one that does not exist."""
    written = ".".join(name)
    if closure := scope.why_closed(name):
        return QueryRefusedError(closure.refusal(written))
    if parent := scope.parent_of_closed_partition(name):
        return QueryRefusedError.of(
            "guard.partition",
            "{table} is a partition of {parent}. Query that table instead.",
            table=written,
            parent=scope.short_name(parent),
        )
    names = {table.qualified_name.lower(): table for table in scope.catalog.tables}
    close = list(names) if len(names) <= 20 else get_close_matches(written.lower()[:80], names, 5)
    choices = ", ".join(dialect.quote_table(names[key]) for key in close)
    is_system = written.startswith(dialect.system_table_prefixes)
    is_policy = scope.limits_tables or "." in written or is_system
    such_as = Notice("guard.such_as", ", such as {choices}", choices=choices) if choices else ""
    return (QueryRefusedError if is_policy else QueryFailedError)(
        Notice(
            "guard.no_such_table",
            "No such table: {name}. Only this database's listed tables can be queried{such_as}.",
            name=written[:200],
            such_as=such_as,
        )
    )


def _is_after_union(table: exp.Expr, query: exp.Expr | None) -> bool:
    if not isinstance(query, exp.Union) or query.args.get("by_name"):
        return False
    return any(node is table for node in query.expression.walk())


def _same_type(origin: Column | None, other: list[Output]) -> bool:
    return any(origin and each and each.declared_type == origin.declared_type for _, each in other)


def from_items(node: exp.Expr) -> Iterator[exp.Expr]:
    """The tables, subqueries and functions that a SELECT reads, through parenthesised joins."""
    for clause in [node.args.get("from_"), *(node.args.get("joins") or ())]:
        if clause:
            yield from _joined(clause.this)


def _joined(item: exp.Expr) -> Iterator[exp.Expr]:
    is_group = isinstance(item, exp.Subquery) and isinstance(item.this, (exp.Table, exp.Subquery))
    if is_group and not item.alias:
        yield from _joined(item.this)
    else:
        yield item
    yield from from_items(item)
