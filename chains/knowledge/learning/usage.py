"""What one query does with the visible tables: how it joins them, and which rows it keeps."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from sqlglot import exp
from sqlglot.optimizer.scope import Scope, traverse_scope

from chains.database.catalog.schema import Column, Table
from chains.knowledge.known_schema import KnownSchema
from chains.knowledge.learning.statements import PARAMETER
from chains.knowledge.profile.facts import Place
from chains.text.characters import fold


class Side(NamedTuple):
    table: str
    columns: tuple[str, ...]


Link = tuple[Side, Side]


class Condition(NamedTuple):
    """On one column. `sql` is empty if it has a parameter. `is_plain`: =, <>, IN or IS."""

    place: Place
    sql: str
    is_plain: bool


class _Origin(NamedTuple):
    source: int  # Tells two uses of one table apart.
    table: Table
    column: Column


def link_of(one: Side, other: Side) -> Link:
    """The same whichever way round, and in whichever order, it was written."""
    first, second = sorted((one, other), key=lambda side: (side.table, sorted(side.columns)))
    own, far = zip(*sorted(set(zip(first.columns, second.columns, strict=True))), strict=True)
    return Side(first.table, own), Side(second.table, far)


@dataclass
class Usage:
    """A shard counts as its family's entry."""

    tables: set[str] = field(default_factory=set)
    links: set[Link] = field(default_factory=set)
    conditions: set[Condition] = field(default_factory=set)


class UsageReader:
    """`own_schemas` are the qualifiers that mean the default schema, as `shop` in `shop.orders`."""

    def __init__(self, schema: KnownSchema, own_schemas: Collection[str]) -> None:
        self._schema = schema
        self._own_schemas = own_schemas
        self._found: dict[tuple[int, str], _Origin | None] = {}

    def read(self, tree: exp.Expr) -> Usage:
        usage = Usage()
        self._found.clear()
        for scope in traverse_scope(tree):
            if not isinstance(scope.expression, exp.Select):
                continue
            tables = (self._table(source) for source in self._sources(scope).values())
            usage.tables |= {table.qualified_name for table in tables if table}
            pairs = list(self._using(scope))
            for test in _tests(scope.expression):
                if pair := self._pair(test, scope):
                    pairs.append(pair)
                elif condition := self._condition(test, scope):
                    usage.conditions.add(condition)
            usage.links |= set(_links(pairs))
        return usage

    def _table(self, source: object) -> Table | None:
        if not isinstance(source, exp.Table):
            return None
        is_own = not source.db or source.db in self._own_schemas
        table = self._schema.table(source.name if is_own else f"{source.db}.{source.name}")
        return table and self._schema.entry_for(table)

    def _sources(self, scope: Scope) -> dict[str, exp.Table | Scope]:
        known = {fold(name): source for name, source in scope.sources.items()}
        ctes = {fold(name): source for name, source in scope.cte_sources.items()}
        return {
            fold(name): (
                ctes.get(fold(node.name), node)
                if isinstance(node, exp.Table) and not node.db
                else known[fold(name)]
            )
            for name, node in scope.references
            if fold(name) in known
        }

    def _origin(self, node: exp.Expr, scope: Scope | None) -> _Origin | None:
        """The stored column that `node` is, through subqueries and CTEs. None if in doubt."""
        node = node.unnest()
        while scope and isinstance(node, exp.Column):
            sources = self._sources(scope)
            if fold(node.table) in sources:
                return self._within(sources[fold(node.table)], node.name)
            if not node.table:
                found = [o for each in sources.values() if (o := self._within(each, node.name))]
                # It may be a hidden column, or a computed one, of this query's own tables.
                return found[0] if len(found) == 1 else None
            scope = scope.parent
        return None

    def _within(self, source: exp.Table | Scope, name: str) -> _Origin | None:
        """Remembered, as the ways through a chain of CTEs double with each."""
        if (key := (id(source), name)) not in self._found:
            self._found[key] = None  # A recursive CTE leads back here.
            self._found[key] = self._look_within(source, name)
        return self._found[key]

    def _look_within(self, source: exp.Table | Scope, name: str) -> _Origin | None:
        if isinstance(source, exp.Table):
            table = self._table(source)
            columns = (c for c in (table.columns if table else ()) if fold(c.name) == fold(name))
            column = next(columns, None)
            return _Origin(id(source), table, column) if table and column else None
        if not isinstance(source.expression, exp.Select) or source.outer_columns:
            return None
        for output in source.expression.selects:
            if output.is_star:
                inner: exp.Expr = exp.column(name, output.text("table") or None)
            elif fold(output.alias_or_name) == fold(name):
                inner = output.unalias()
            else:
                continue
            if origin := self._origin(inner, source):
                return origin._replace(source=hash((id(source), origin.source)))
        return None

    def _using(self, scope: Scope) -> Iterator[tuple[_Origin, _Origin]]:
        sources = self._sources(scope)
        names = list(sources)
        for join in scope.expression.args.get("joins") or ():
            if (joined := fold(join.this.alias_or_name)) not in sources:
                continue
            for column in join.args.get("using") or ():
                earlier = (
                    self._within(sources[name], column.name)
                    for name in names[: names.index(joined)]
                )
                one = next(filter(None, earlier), None)
                if one and (other := self._within(sources[joined], column.name)):
                    yield one, other

    def _pair(self, test: exp.Expr, scope: Scope) -> tuple[_Origin, _Origin] | None:
        other = None
        if isinstance(test, exp.EQ):
            other = self._origin(test.expression, scope)
        elif isinstance(test, exp.In) and (query := test.args.get("query")):
            inner = next((s for s in scope.subquery_scopes if s.expression is query.unnest()), None)
            if inner and isinstance(inner.expression, exp.Select):
                other = self._origin(inner.expression.selects[0].unalias(), inner)
        one = other and self._origin(test.this, scope)
        return (one, other) if one and other and one.source != other.source else None

    def _condition(self, test: exp.Expr, scope: Scope) -> Condition | None:
        origins = {self._origin(column, scope) for column in test.find_all(exp.Column)}
        if len(origins) != 1 or not (origin := origins.pop()) or test.find(exp.Query):
            return None
        place, dialect = (origin.table.qualified_name, origin.column.name), self._schema.dialect
        if any(literal.name == PARAMETER for literal in test.find_all(exp.Literal)):
            return Condition(place, "", False)
        name = exp.var(dialect.quote(origin.column.name))
        tidy = test.transform(lambda n: name.copy() if isinstance(n, exp.Column) else n)
        core = tidy.this.unnest() if isinstance(tidy, exp.Not) else tidy
        _standardize(core, origin.column)
        is_plain = isinstance(core, (exp.EQ, exp.NEQ, exp.In, exp.Is, exp.Var))
        sql = tidy.sql(dialect.sqlglot, comments=False)
        sql = f"({sql})" if isinstance(tidy, exp.Connector) else sql
        return Condition(place, sql, is_plain and not tidy.find(exp.Func))


def _standardize(test: exp.Expr, column: Column) -> None:
    """So that `'0' = flag` and `flag = 0`, or two orders of one list, count as one condition."""
    if isinstance(test, (exp.EQ, exp.NEQ)) and isinstance(test.expression, exp.Var):
        test.args["this"], test.args["expression"] = test.expression, test.this
    if isinstance(test, (exp.EQ, exp.NEQ, exp.In)) and isinstance(test.this, exp.Var):
        for value in test.expressions or [test.expression]:
            is_digits = isinstance(value, exp.Literal) and value.name.isdecimal()
            if is_digits and column.type in ("text", "integer", "decimal"):
                value.set("is_string", column.type == "text")
        if test.expressions:
            test.set("expressions", sorted(test.expressions, key=lambda value: value.sql()))


def _tests(select: exp.Select) -> Iterator[exp.Expr]:
    """What every row must pass. One arm of an OR is not that."""
    where = select.args.get("where")
    # MySQL stores a view's joins in parentheses.
    joins = (join for join in select.find_all(exp.Join) if join.parent_select is select)
    waiting = [where and where.this, *(join.args.get("on") for join in joins)]
    while waiting:
        if test := waiting.pop():
            test = test.unnest()
            if isinstance(test, exp.And):
                waiting += [test.this, test.expression]
            else:
                yield test


def _links(pairs: list[tuple[_Origin, _Origin]]) -> Iterator[Link]:
    """Several equalities between the same two tables are one join."""
    groups = defaultdict(list)
    for pair in pairs:
        one, other = sorted(pair, key=lambda origin: origin.source)
        groups[one.source, other.source].append((one, other))
    for group in groups.values():
        first, second = (
            Side(side[0].table.qualified_name, tuple(origin.column.name for origin in side))
            for side in zip(*group, strict=True)
        )
        if first != second:
            yield link_of(first, second)
