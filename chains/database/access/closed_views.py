"""Which views would show what is kept from a caller. One that cannot be judged is among them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Set
from functools import lru_cache
from typing import NamedTuple

from sqlglot import exp

from chains.database.access.scope import Scope, ScopeRules, VisibleTable, ascii_lower, loosely
from chains.database.catalog.schema import Table
from chains.database.engines.base import TableKey
from chains.database.engines.dialect import Dialect
from chains.database.guard.columns import HiddenColumns
from chains.database.guard.from_items import FromItems, UnknownNameError
from chains.database.guard.functions import Call, called_names, is_allowed
from chains.database.guard.lexing import without_comments
from chains.database.guard.parsing import parse
from chains.errors import QueryError
from chains.notices import Notice


class _Name(NamedTuple):
    qualifier: str
    name: str
    may_be_no_table: bool


class Definitions:
    """What each view reads. Every judgement gives, for each view, the cause for the operator."""

    def __init__(
        self, texts: Mapping[TableKey, str], dialect: Dialect, whole: Scope, functions: Set[str]
    ) -> None:
        self.texts, self._dialect, self._whole = texts, dialect, whole
        # A function of the database's own may read any table.
        self._functions = functions - whole.schema.routines
        self._views = [table for table in whole.schema.tables if table.is_view]
        self._unknown: dict[TableKey, str] = {}
        self._readers: dict[TableKey, list[Table]] = defaultdict(list)
        self._sources: dict[TableKey, list[Table]] = defaultdict(list)
        # Tables that a view may or may not mean, so that no column of them can be traced.
        self._doubtful: set[tuple[TableKey, TableKey]] = set()
        for view in self._views:
            self._note(view)

    def beneath(self, views: Iterable[Table]) -> list[Table]:
        """With every view that they read, directly or through others."""
        found = {view.key: view for view in views}
        for view in (waiting := list(found.values())):
            newest = {each.key: each for each in self._sources[view.key] if each.key not in found}
            found |= newest
            waiting += newest.values()
        return waiting

    def over_tables(self, guarded: Set[TableKey], rules: ScopeRules) -> dict[TableKey, str]:
        return self._spread(guarded, {}, rules)

    def over_hidden(self, rules: ScopeRules) -> dict[TableKey, str]:
        scope = Scope(self._whole.schema, rules)
        absent = {each.key for each in scope.schema.tables if not scope.find(*each.key)}
        exposing = {
            view.key: Notice(
                "database.view_reads_hidden", "reads a hidden column of {table}", table=key[1]
            )
            for key, hidden in scope.hidden_columns.items()
            for view in (self._readers[key] if hidden else ())
            if (visible := scope.find(*view.key))
            and ((view.key, key) in self._doubtful or not self._keeps_hidden(visible, scope))
        }
        return self._spread(absent, exposing, rules)

    def _spread(
        self, guarded: Set[TableKey], exposing: Mapping[TableKey, str], rules: ScopeRules
    ) -> dict[TableKey, str]:
        allowed = {view.key for view in self._views if rules.allows_view(view)}
        found = {
            key: why for key, why in {**exposing, **self._unknown}.items() if key not in allowed
        }
        waiting = sorted({*guarded, *found})
        while waiting:
            source = waiting.pop()
            for view in self._readers[source]:
                if view.key not in found and view.key not in allowed:
                    found[view.key] = Notice(
                        "database.view_reads", "reads {table}", table=source[1]
                    )
                    waiting.append(view.key)
        return found

    def _note(self, view: Table) -> None:
        if (named := _names_in(self.texts.get(view.key, ""), self._dialect)) is None:
            self._unknown[view.key] = Notice(
                "database.view_unreadable",
                "has a definition that cannot be read (MySQL needs SHOW VIEW)",
            )
            return
        tables, calls = named
        for call in calls:
            if not is_allowed(call, self._whole, self._functions):
                self._unknown[view.key] = Notice(
                    "database.view_calls", "calls {name}(), which may read anything", name=call.name
                )
        for qualifier, name, may_be_no_table in tables:
            meant = self._whole.find(qualifier, name)
            nearby = None if qualifier else self._whole.find(view.schema, name)
            for each in filter(None, (meant, nearby)):
                self._readers[each.whole.key].append(view)
                self._sources[view.key] += [each.whole] * each.whole.is_view
                if may_be_no_table or each is not meant:
                    self._doubtful.add((view.key, each.whole.key))
            if not (meant or nearby or may_be_no_table):
                self._unknown[view.key] = Notice(
                    "database.view_reads_unlisted", "reads {table}, which is not listed", table=name
                )

    def _keeps_hidden(self, view: VisibleTable, scope: Scope) -> bool:
        """False when in doubt. What the view puts in a column that is hidden too does not count."""
        dialect = self._dialect
        try:
            query = parse(without_comments(self.texts[view.whole.key], dialect), dialect)
            if items := list(_unseen_items(query.root, view)):
                for item in items:
                    item.replace(exp.Null())
                query = parse(query.root.sql(dialect.sqlglot), dialect)
            HiddenColumns(query, FromItems(query, dialect, scope)).check()
        except (QueryError, UnknownNameError, RecursionError):
            return False
        return True


def _unseen_items(root: exp.Expr, view: VisibleTable) -> Iterator[exp.Expr]:
    """None where a column could still decide which rows there are, or their order."""
    plain_parts = {"expressions", "from_", "joins", "with_", "where"}
    parts = {name for name, value in root.args.items() if value}
    if not isinstance(root, exp.Select) or len(root.expressions) != len(view.whole.columns):
        return
    if parts <= plain_parts and not any(item.is_star for item in root.expressions):
        used = {loosely(column.name) for column in root.find_all(exp.Column) if not column.table}
        for item, column in zip(root.expressions, view.whole.columns, strict=True):
            if loosely(column.name) in view.hidden and loosely(item.alias) not in used:
                yield item


@lru_cache(maxsize=10_000)
def _names_in(text: str, dialect: Dialect) -> tuple[frozenset[_Name], frozenset[Call]] | None:
    """A definition's tables and calls. A CTE that is named like a table is taken for both."""
    try:
        query = parse(without_comments(text, dialect), dialect)
    except QueryError:
        return None
    # SQLite reads `x IN name` as `x IN (SELECT * FROM name)`.
    if any(test.args.get("field") for test in query.find(exp.In)):
        return None

    def stored(node: exp.Expr | None) -> str:
        is_lowered = node and dialect.lowers_unquoted_names and not node.args.get("quoted")
        return "" if node is None else ascii_lower(node.name) if is_lowered else node.name

    ctes = {loosely(cte.alias) for cte in query.find(exp.CTE)} | {dialect.dummy_table}
    tables = (
        _Name(
            stored(table.args.get("db")),
            stored(table.this),
            not table.db and (loosely(table.this.name) in ctes or isinstance(table.this, exp.Func)),
        )
        for table in query.find(exp.Table)
        if table.this
    )
    return frozenset(tables), frozenset(called_names(query, dialect).values())
