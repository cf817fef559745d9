"""Each read of a table that has a filter, with names resolved as the guard resolves them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from sqlglot import exp

from chains.database.access.scope import Scope, VisibleTable, loosely
from chains.database.catalog.schema import Table
from chains.database.engines.base import TableKey
from chains.database.guard.from_items import FromItems, from_items
from chains.database.guard.lexing import comments_in
from chains.database.guard.parsing import parse
from chains.errors import QueryError
from chains.knowledge.retrieval.index_cache import OpenDatabase
from chains.knowledge.retrieval.indexed_schema import IndexedSchema
from chains.sql.querying.checks.syntax import conjuncts
from chains.sql.querying.standing_filters import set_aside
from chains.sql.querying.standing_filters.parts import Part, Reader, parts_of

_USUAL_KINDS = ("", "INNER", "OUTER", "CROSS", "STRAIGHT_JOIN")


@dataclass(eq=False)
class Read:
    """`title` is the table's name, or its family's. Each usable part is in one of the lists."""

    node: exp.Table
    # As the schema has it. For a partition, the table that it is of.
    table: Table
    title: str
    # A part is broken, or is withheld from this caller, or could not be added.
    is_lacking: bool
    is_all_set_aside: bool
    held: list[Part] = field(default_factory=list)
    missing: list[Part] = field(default_factory=list)
    set_aside: list[Part] = field(default_factory=list)
    # Parts that are set aside, and that the query has here all the same.
    chosen: list[Part] = field(default_factory=list)

    @cached_property
    def joins(self) -> list[exp.Join | None] | None:
        """Its own, which is None after FROM, and those after it.

        None if a condition of its SELECT would not see the table's rows as they are stored.
        """
        clause, select = self.node.parent, self.node.parent_select
        if not (select and clause and clause.parent is select) or self.node.alias_column_names:
            return None
        joins = select.args.get("joins") or []
        is_usual = all(j.kind in _USUAL_KINDS and j.method in ("", "NATURAL") for j in joins)
        is_reshaped = any(each.args.get("pivots") for each in (*joins, *from_items(select)))
        if not is_usual or is_reshaped or select.args.get("sample") or self.node.args.get("joins"):
            return None
        return joins[clause.index :] if isinstance(clause, exp.Join) else [None, *joins]

    def conditions(self) -> Iterator[tuple[exp.Expr, bool]]:
        """Those that its rows must meet, each with whether an outer join may put NULLs there."""
        if self.joins is None or not (select := self.node.parent_select):
            return
        own, *later = self.joins
        clauses = [(own.args.get("on"), False)] if own and own.side in ("", "LEFT") else []
        is_optional = bool(own and own.side in ("LEFT", "FULL"))
        for join in filter(None, later):
            clauses += [(join.args.get("on"), is_optional)] * (join.side in ("", "RIGHT"))
            is_optional |= join.side in ("RIGHT", "FULL")
        if where := select.args.get("where"):
            clauses.append((where.this, is_optional))
        for clause, may_be_null in clauses:
            yield from ((each, may_be_null) for each in (conjuncts(clause) if clause else ()))


class FilteredQuery:
    """Raises QueryError for a query that the guard cannot read."""

    def __init__(self, sql: str, schema: IndexedSchema, scope: Scope) -> None:
        self._schema, self._scope = schema, scope
        self.parsed = parse(sql, schema.dialect)
        self.sources = FromItems(self.parsed, schema.dialect, scope)
        self.names_set_aside = set_aside.names_in(comments_in(sql, schema.dialect))
        self._set_aside = {self._meaning(name) for name in self.names_set_aside}
        self._parts: dict[TableKey, tuple[list[Part], bool]] = {}
        # Where the names within the filters' own conditions begin.
        self._places: set[int] = set()
        self.reads: list[Read] = []
        # The outer first: a filter's own subqueries read their tables whole.
        for node in sorted(self.parsed.find(exp.Table), key=lambda each: each.depth):
            visible = self.sources.tables.get(id(node))
            if visible and not self.is_in_a_filter(node) and (read := self._read(node, visible)):
                self.reads.append(read)

    def is_in_a_filter(self, node: exp.Expr) -> bool:
        """For a node of any tree of the same text."""
        places = {each.meta.get("start") for each in node.find_all(exp.Identifier)}
        return bool(places) and places <= self._places

    def _read(self, node: exp.Table, visible: VisibleTable) -> Read | None:
        name = self._scope.short_name(visible.whole)
        if name not in self._schema.filtered_tables:
            return None
        parts, is_whole = self._parts_for(visible, name)
        title, reader = self._title(name), Reader(node, self.sources)
        is_all_aside = (title, "") in self._set_aside
        read = Read(
            node, self._schema.tables[name], title, not (is_whole or is_all_aside), is_all_aside
        )
        conditions = [(reader.shape(each), each, is_null) for each, is_null in read.conditions()]
        for part in parts:
            found = [each for each in conditions if each[0] in part.shapes]
            # After an outer join, `deleted_at IS NULL` drops the rows that were joined to it too.
            counted = {s for s, _, is_null in found if not is_null or part.rejects_missing_rows}
            is_aside = is_all_aside or any((title, c) in self._set_aside for c in part.columns)
            if counted == part.shapes:
                (read.chosen if is_aside else read.held).append(part)
            else:
                (read.set_aside if is_aside else read.missing).append(part)
            names = (name for _, each, _ in found for name in each.find_all(exp.Identifier))
            self._places.update(name.meta.get("start", -1) for name in names)
        return read

    def _parts_for(self, visible: VisibleTable, name: str) -> tuple[list[Part], bool]:
        schema, key = self._schema, visible.table.key
        if key not in self._parts:
            parts, is_whole = list[Part](), True
            if text := schema.filters.get(name):
                family = schema.clutter.families.get(name)
                names = {loosely(t.name) for t in (family.members if family else [visible.whole])}
                parts, is_whole = parts_of(text, visible, names, schema.dialect, self._scope)
            self._parts[key] = parts, is_whole and name not in schema.partly_filtered_tables
        return self._parts[key]

    def _title(self, name: str) -> str:
        family = self._schema.clutter.families.get(name)
        return family.pattern if family else name

    def _meaning(self, written: str) -> tuple[str, str]:
        """A table's title, and a column or nothing. A table may be named by its alias."""
        name = re.sub('["`]', "", written)
        table, _, column = name.rpartition(".")
        if title := self._title_named(name):
            return title, ""
        return self._title_named(table), loosely(column)

    def _title_named(self, name: str) -> str:
        if "*" in name:
            patterns = {family.pattern for family in self._schema.clutter.families.values()}
            return next((each for each in patterns if loosely(each) == loosely(name)), "")
        aliased = (
            t for t in self.parsed.find(exp.Table) if name and loosely(t.alias) == loosely(name)
        )
        visible = self._scope.find(tuple(name.split(".")))
        visible = visible or next((self.sources.tables.get(id(each)) for each in aliased), None)
        table = self._schema.table(self._scope.short_name(visible.whole) if visible else name)
        return self._title(table.qualified_name) if table else ""


def filtered_query(
    sql: str, database: OpenDatabase, *, by_model: bool = False
) -> FilteredQuery | None:
    """None if it reads no table with a filter, or is no query that could run.

    One that is `by_model` has been given its filters, so any that it lacks could not be added.
    """
    if not (scope := database.view.latest_scope):
        return None
    try:
        query = FilteredQuery(sql, database.schema, scope)
    except QueryError:
        return None
    for read in query.reads:
        read.is_lacking |= by_model and bool(read.missing)
    return query if query.reads else None
