"""The definitions of views that a caller may read."""

from collections.abc import Iterator, Set
from contextlib import suppress

from chains.database.access.scope import Scope
from chains.database.catalog.schema import Table
from chains.database.engines.base import Session
from chains.database.engines.dialect import Dialect
from chains.database.guard.admission import Admitted, admit
from chains.database.guard.from_items import UnknownNameError
from chains.database.guard.lexing import without_comments
from chains.database.guard.parsing import parse
from chains.errors import QueryError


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
