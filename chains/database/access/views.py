"""Judges a database's views by their definitions. One that cannot be judged is closed."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Set
from contextlib import suppress
from functools import lru_cache

from sqlglot import exp

from chains.database.access.scope import Scope, ScopeRules, VisibleTable, loosely
from chains.database.catalog.lineage import reachable
from chains.database.catalog.schema import Table
from chains.database.engines.base import Session, TableKey
from chains.database.engines.dialect import Dialect
from chains.database.guard.admission import Admitted, admit
from chains.database.guard.columns import check_hidden_columns
from chains.database.guard.from_items import FromItems, table_name
from chains.database.guard.functions import Call, called_names, is_allowed
from chains.database.guard.lexing import without_comments
from chains.database.guard.parsing import parse
from chains.errors import QueryError
from chains.notices import Notice


def admitted_definitions(
    session: Session, views: list[Table], dialect: Dialect, scope: Scope, functions: Set[str]
) -> Iterator[tuple[Table, Admitted]]:
    """Only those that a caller could send as a query, so that none names what is hidden."""
    texts = session.view_definitions(views) if views else {}
    for view in views:
        session.check_wanted()
        with suppress(QueryError):
            query = parse(without_comments(texts.get(view.key, ""), dialect), dialect)
            yield view, admit(query, dialect, scope, functions)


class Definitions:
    """What each view reads. The `over_` methods give the views to close, each with the cause."""

    def __init__(
        self, texts: Mapping[TableKey, str], dialect: Dialect, whole: Scope, functions: Set[str]
    ) -> None:
        self.texts, self._dialect, self._whole = texts, dialect, whole
        # A function of the database's own may read any table.
        self._functions = functions - whole.schema.routines
        self.views = {table.key: table for table in whole.schema.tables if table.is_view}
        self._unknown: dict[TableKey, str] = {}
        self._readers: dict[TableKey, list[Table]] = defaultdict(list)
        self._views_read: dict[TableKey, list[TableKey]] = defaultdict(list)
        # Tables that a view may or may not mean, so that no column of them can be traced.
        self._doubtful: set[tuple[TableKey, TableKey]] = set()
        for view in self.views.values():
            self._read(view)

    def beneath(self, views: Iterable[Table]) -> list[Table]:
        """With every view that they read, directly or through others."""
        given = {view.key: view for view in views}
        keys = reachable(given, self._views_read.__getitem__)
        return [given.get(key) or self.views[key] for key in keys]

    def over_hidden(self, rules: ScopeRules) -> dict[TableKey, str]:
        scope = Scope(self._whole.schema, rules)
        absent = {each.key for each in scope.schema.tables if not scope.find(each.key)}
        exposing = {
            view.key: Notice(
                "database.view_reads_hidden", "reads a hidden column of {table}", table=key[-1]
            )
            for key, hidden in scope.hidden_columns.items()
            for view in (self._readers[key] if hidden else ())
            if (visible := scope.find(view.key))
            and ((view.key, key) in self._doubtful or not self._keeps_hidden(visible, scope))
        }
        return self.over_tables(absent, rules, exposing)

    def over_tables(
        self, guarded: Set[TableKey], rules: ScopeRules, exposing: Mapping[TableKey, str]
    ) -> dict[TableKey, str]:
        """Adds to `exposing` each view that reads one of them, or one of `guarded`."""
        allowed = rules.allowed_views_in(self._whole.schema)
        found = {
            key: why for key, why in {**exposing, **self._unknown}.items() if key not in allowed
        }
        waiting = sorted({*guarded, *found})
        while waiting:
            source = waiting.pop()
            for view in self._readers[source]:
                if view.key not in found and view.key not in allowed:
                    found[view.key] = Notice(
                        "database.view_reads", "reads {table}", table=source[-1]
                    )
                    waiting.append(view.key)
        return found

    def _read(self, view: Table) -> None:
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
        for name, may_be_no_table in tables:
            # The parts that a name leaves out may be the connection's, or the view's own.
            meant, nearby = self._whole.find(name), self._whole.find(view.key[: -len(name)] + name)
            for each in filter(None, (meant, nearby)):
                self._readers[each.whole.key].append(view)
                self._views_read[view.key] += [each.whole.key] * each.whole.is_view
                if may_be_no_table or each is not meant:
                    self._doubtful.add((view.key, each.whole.key))
            if not (meant or nearby or may_be_no_table):
                self._unknown[view.key] = Notice(
                    "database.view_reads_unlisted",
                    "reads {table}, which is not listed",
                    table=".".join(name),
                )

    def _keeps_hidden(self, view: VisibleTable, scope: Scope) -> bool:
        """False when in doubt. What the view puts in a column that is hidden too does not count."""
        dialect = self._dialect
        try:
            query = parse(without_comments(self.texts[view.whole.key], dialect), dialect)
            if items := list(_hidden_outputs(query.root, view)):
                for item in items:
                    item.replace(exp.Null())
                query = parse(query.root.sql(dialect.sqlglot), dialect)
            check_hidden_columns(query, FromItems(query, dialect, scope))
        except (QueryError, RecursionError):
            return False
        return True


def _hidden_outputs(root: exp.Expr, view: VisibleTable) -> Iterator[exp.Expr]:
    """The select items behind hidden columns, unless they could decide the rows or their order."""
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
def _names_in(text: str, dialect: Dialect) -> tuple[Set[tuple[TableKey, bool]], Set[Call]] | None:
    """A definition's tables, each with whether it may be a CTE or a function, and its calls."""
    try:
        query = parse(without_comments(text, dialect), dialect)
    except QueryError:
        return None
    ctes = {loosely(cte.alias) for cte in query.find(exp.CTE)} | {dialect.dummy_table}
    tables = {
        (
            table_name(table, dialect),
            not table.db and (loosely(table.this.name) in ctes or isinstance(table.this, exp.Func)),
        )
        for table in query.find(exp.Table)
        if table.this and not isinstance(table.this, exp.Values)
    }
    return tables, set(called_names(query, dialect).values())
