"""The rows of one table, with the joins that its metrics and their breakdown need."""

import re
from collections.abc import Callable, Sequence, Set
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from sqlglot import exp

from chains.database.catalog.schema import Column, Table
from chains.database.results import ColumnType
from chains.errors import InputError
from chains.knowledge.file.definitions import meanings
from chains.knowledge.known_schema import KnownSchema
from chains.knowledge.retrieval.parsed_query import parse
from chains.metrics.names import Namespace, identifier
from chains.metrics.routes import Route, route_to
from chains.notices import Notice
from chains.text.characters import fold, shorten

_VIA = re.compile(r"\s+via\s+", re.IGNORECASE)


class Field(NamedTuple):
    """A dimension as SQL over some `Rows`. `column` is set if it is just that one of `table`."""

    name: str
    sql: exp.Expr
    table: Table
    column: Column | None
    # What `sql` calls the table.
    alias: exp.Identifier
    # As declared, or as a sample shows.
    type: ColumnType


class UnknownDimensionError(InputError):
    pass


def expression(text: str, schema: KnownSchema) -> exp.Expr:
    tree = _parsed(text, schema.dialect.sqlglot)
    if (
        tree is None
        or isinstance(tree, exp.Query | exp.Tuple | exp.Alias)
        or tree.find(exp.Placeholder, exp.Parameter)
    ):
        raise InputError.of(
            "metrics.not_an_expression", "{sql!r} is not one SQL expression.", sql=shorten(text, 80)
        )
    return tree.copy()


@lru_cache(maxsize=1024)
def _parsed(text: str, dialect: str) -> exp.Expr | None:
    tree = parse(f"({text}\n)", dialect)
    return tree and tree.unnest()


def outer_columns(tree: exp.Expr) -> list[exp.Column]:
    """Those outside its subqueries."""
    nodes = tree.walk(prune=lambda node: isinstance(node, exp.Query))
    return [node for node in nodes if isinstance(node, exp.Column)]


def grouped(tree: exp.Expr) -> exp.Expr:
    """Safe to put beside any operator."""
    is_whole = isinstance(tree, exp.Column | exp.Func | exp.Literal | exp.Paren | exp.Placeholder)
    return tree if is_whole and not isinstance(tree, exp.Binary) else exp.Paren(this=tree)


def find_table(name: str, schema: KnownSchema) -> Table:
    if table := schema.table(name):
        return table
    raise InputError.of("metrics.unknown_table", "There is no table {name!r}.", name=name[:80])


def find_column(name: str, table: Table) -> Column | None:
    alike = [each for each in table.columns if fold(each.name) == fold(name)]
    return next((each for each in alike if each.name == name), alike[0] if alike else None)


class Rows:
    """Every join is a LEFT JOIN to one row, so the table's rows are neither lost nor repeated."""

    def __init__(
        self, table: Table, schema: KnownSchema, has_dimension: Callable[[str], bool] = bool
    ) -> None:
        self.table, self._schema, self._has_dimension = table, schema, has_dimension
        self._names = Namespace(schema.dialect)
        self._aliases: dict[Route, exp.Identifier] = {(): self._names.new(table.name)}
        # The parts of standing filters, by table: those that hold, and those set aside.
        self.standing: dict[str, list[exp.Expr]] = {}
        self.set_aside: dict[str, list[exp.Expr]] = {}

    @property
    def alias(self) -> exp.Identifier:
        return self._aliases[()].copy()

    @property
    def routes(self) -> list[Route]:
        return list(filter(None, self._aliases))

    def own(self, tree: exp.Expr) -> exp.Expr:
        """An expression over the table's own columns."""
        return self._bound(tree, self.table, self.alias)

    def condition(self, text: str) -> exp.Expr:
        """It may also name dimensions, and columns of the tables that this one refers to."""
        return self._bound(expression(text, self._schema), self.table, self.alias, may_join=True)

    def column(self, name: str) -> Field:
        """One of its own, or `table.column`."""
        table_name, _, column = name.rpartition(".")
        if find_column(name, self.table):
            table_name, column = "", name
        table = find_table(table_name, self._schema) if table_name else self.table
        return self._field(column, table, exp.column(column), None, name)

    def dimension(self, typed: str) -> Field:
        """A defined one, or `table.column`. Either may be followed by `via` and joins' columns."""
        name, *way = _VIA.split(typed, maxsplit=1)
        via = [each.strip() for each in re.split("[,，]", way[0])] if way else None
        dimensions = self._schema.knowledge.dimensions
        if len(found := list(filter(self._has_dimension, meanings(name, dimensions)))) == 1:
            entry = dimensions[found[0]]
            held = {self._schema.table(each): sql for each, sql in entry.also.items()}
            if via is None and self.table in held:
                table, sql = self.table, held[self.table]
            else:
                table, sql = find_table(entry.table, self._schema), entry.sql
            tree = expression(sql, self._schema)
            return self._field(found[0], table, tree, via or entry.via, found[0])
        table_name, _, column = name.rpartition(".")
        holder = self._schema.table(table_name)
        if not (holder and (stored := find_column(column.strip('"` '), holder))):
            raise UnknownDimensionError(no_column(name, self.table))
        return self._field(stored.name, holder, exp.column(stored.name), via, name)

    def select(self, *values: exp.Expr, filters: Sequence[exp.Expr] = ()) -> exp.Select:
        """Call it last. A standing filter gives way on a column whose values `filters` list."""
        tests = (part for each in filters for part in _conjuncts(each))
        tested = {test.this for test in tests if isinstance(test, exp.EQ | exp.In)}
        query = exp.Select(expressions=list(values))
        query.from_(self.named(self.table, self.alias), copy=False)
        for route in self.routes:
            key, alias = route[-1].key, self._aliases[route]
            target = self._schema.tables[key.target_table]
            pairs = zip(key.columns, key.target_columns, strict=True)
            on: list[exp.Expr] = [
                self._column(far, alias).eq(self._column(near, self._aliases[route[:-1]]))
                for near, far in pairs
            ]
            on += self._standing_filter(target, alias, tested)
            query.join(self.named(target, alias), on=exp.and_(*on), join_type="left", copy=False)
        standing = self._standing_filter(self.table, self.alias, tested)
        return query.where(*standing, *filters, copy=False)

    def named(self, table: Table, alias: exp.Identifier) -> exp.Table:
        parts = (identifier(part, self._schema.dialect) for part in reversed(table.key))
        node = exp.Table(**dict(zip(("this", "db", "catalog"), parts, strict=False)))
        if alias.name != table.name:
            node.set("alias", exp.TableAlias(this=alias.copy()))
        return node

    def _standing_filter(
        self, table: Table, alias: exp.Identifier, tested: Set[exp.Expr]
    ) -> list[exp.Expr]:
        name = table.qualified_name
        if name in self._schema.partly_filtered_tables:
            raise InputError.of(
                "metrics.filter_withheld",
                "The standing filter on {table} cannot be applied for you, so it is not measured.",
                table=name,
            )
        if not (text := self._schema.filters.get(name)):
            return []
        held = self.standing[name] = []
        for part in _conjuncts(self._bound(expression(text, self._schema), table, alias)):
            columns = set(outer_columns(part))
            gives_way = columns and columns <= tested and not part.find(exp.Query)
            (self.set_aside.setdefault(name, []) if gives_way else held).append(part)
        return [part.copy() for part in held]

    def _field(
        self, name: str, table: Table, tree: exp.Expr, via: Sequence[str] | None, sought: str
    ) -> Field:
        route = route_to(table, self.table, via, self._schema, sought)
        for size, join in enumerate(route, 1):
            if route[:size] not in self._aliases:
                target = self._schema.tables[join.key.target_table]
                self._aliases[route[:size]] = self._names.new(target.name)
        alias = self._aliases[route]
        sql = self._bound(tree, table, alias)
        column = find_column(sql.name, table) if isinstance(sql, exp.Column) else None
        return Field(name, sql, table, column, alias, column.type if column else "unknown")

    def _bound(
        self, tree: exp.Expr, table: Table, alias: exp.Identifier, *, may_join: bool = False
    ) -> exp.Expr:
        holder = exp.Paren(this=tree.copy())
        outer = outer_columns(holder)
        if fold(table.name) not in {fold(t.alias_or_name) for t in holder.find_all(exp.Table)}:
            for node in holder.find_all(exp.Column):
                if fold(node.table) == fold(table.name) and node.find_ancestor(exp.Query):
                    node.set("table", alias.copy())
        for node in outer:
            is_own = fold(node.table) in ("", fold(table.name))
            name = ".".join(part.name for part in node.parts)
            if is_own and (stored := find_column(node.name, table)):
                node.replace(self._column(stored.name, alias))
            elif may_join:
                node.replace(grouped(self.dimension(name).sql))
            else:
                raise InputError(no_column(name, table))
        bound: exp.Expr = holder.this.pop()
        return bound

    def _column(self, name: str, alias: exp.Identifier) -> exp.Column:
        return exp.Column(this=identifier(name, self._schema.dialect), table=alias.copy())


def _conjuncts(condition: exp.Expr) -> list[exp.Expr]:
    if not isinstance(condition := condition.unnest(), exp.And):
        return [condition]
    return [*_conjuncts(condition.this), *_conjuncts(condition.expression)]


def no_column(name: str, table: Table) -> Notice:
    return Notice(
        "metrics.unknown_column",
        "{table} has no column {name!r}. It has: {choices}.",
        table=table.qualified_name,
        name=name[:80],
        choices=[column.name for column in islice(table.columns, 30)],
    )
