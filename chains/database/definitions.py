"""What the definitions of a database's views give away."""

import re
from collections.abc import Iterator, Mapping, Set
from contextlib import suppress

from sqlglot import exp

from chains.database.catalog import Table
from chains.database.dialects.base import Dialect, Session
from chains.database.guard.admission import Admitted, admit
from chains.database.guard.columns import HiddenColumns
from chains.database.guard.from_items import FromItems, UnknownNameError
from chains.database.guard.lexing import without_comments
from chains.database.guard.parsing import parse
from chains.database.scope import Scope, ScopeRules, VisibleTable, loosely
from chains.errors import QueryError
from chains.notices import Notice


def admitted_definitions(
    session: Session, views: list[Table], dialect: Dialect, scope: Scope, functions: Set[str]
) -> Iterator[tuple[Table, Admitted]]:
    """Only those that a caller could send as a query, so that none names what is hidden."""
    texts = session.view_definitions(views) if views else {}
    for view in views:
        session.check_wanted()
        with suppress(QueryError, UnknownNameError):
            query = parse(
                without_comments(texts.get((view.schema, view.name), ""), dialect), dialect
            )
            yield view, admit(query, dialect, scope, functions)


def exposing_views(session: Session, dialect: Dialect, scope: Scope) -> dict[Table, str]:
    """Visible views that read a hidden column, directly or through others, and how to say so."""
    if not any(scope.hidden_columns.values()):
        return {}
    # A view over a table that `tables` leaves out is the way to show a part of that table.
    whole = Scope(scope.schema, ScopeRules(hidden_columns=scope.rules.hidden_columns))
    views = {(each.table.schema, each.table.name): each for each in whole.visible}
    views = {key: each for key, each in views.items() if each.table.is_view}
    texts = session.view_definitions([each.table for each in views.values()]) if views else {}
    texts = {key: text for key, text in texts.items() if key in views}
    holders = {name for (_, name), hidden in whole.hidden_columns.items() if hidden}
    found: dict[tuple[str, str], str] = {}
    for key, text in texts.items():
        session.check_wanted()
        named = _mentioned(holders, text)
        if named and not _keeps_hidden(text, views[key], dialect, whole):
            found[key] = Notice(
                "database.view_reads_hidden",
                "reads a hidden column of {tables}",
                tables=", ".join(named),
            )
    _add_dependants(found, texts)
    # With no definition to read, a column's name is the only sign.
    hidden = {loosely(name) for names in whole.hidden_columns.values() for name in names}
    for key in views.keys() - texts.keys():
        if alike := [
            each.name for each in views[key].table.columns if loosely(each.name) in hidden
        ]:
            found[key] = Notice(
                "database.view_has_hidden_name",
                "has a column {column}, which is hidden elsewhere",
                column=alike[0],
            )
    return {
        each.table: found[key]
        for each in scope.visible
        if (key := (each.table.schema, each.table.name)) in found
    }


def _add_dependants(
    found: dict[tuple[str, str], str], texts: Mapping[tuple[str, str], str]
) -> None:
    newest = set(found)
    while newest:
        names = {name for _, name in newest}
        newest = set()
        for key in texts.keys() - found.keys():
            if named := _mentioned(names, texts[key]):
                found[key] = Notice(
                    "database.view_reads_view",
                    "reads {view}, and so may show a hidden column",
                    view=named[0],
                )
                newest.add(key)


def _mentioned(names: Set[str], text: str) -> list[str]:
    lower = text.lower()
    return sorted(
        name
        for name in names
        if name.lower() in lower and re.search(rf"(?<!\w){re.escape(name.lower())}(?!\w)", lower)
    )


def _keeps_hidden(text: str, view: VisibleTable, dialect: Dialect, scope: Scope) -> bool:
    """False when in doubt. What the view puts in a column that is hidden too does not count."""
    try:
        query = parse(text, dialect)
        root, columns = query.root, view.whole.columns
        if view.hidden and isinstance(root, exp.Select) and len(root.expressions) == len(columns):
            for item, column in zip(list(root.expressions), columns, strict=True):
                if loosely(column.name) in view.hidden and not item.is_star:
                    item.replace(exp.Null())
            query = parse(root.sql(dialect.sqlglot), dialect)
        sources = FromItems(query, dialect, scope)
        if any(table.hidden for table in sources.tables.values()):
            HiddenColumns(query, sources).check()
    except (QueryError, UnknownNameError, RecursionError):
        return False
    return True
