"""A database as one caller may see it. Every read goes through a view, which keys its caches."""

import time
from collections.abc import Callable
from dataclasses import replace
from datetime import date, datetime, timezone
from typing import TypeVar

from chains.database.access.row_filters.attributes import Values
from chains.database.access.views import admitted_definitions
from chains.database.access.visibility import Rights, Visibility
from chains.database.catalog.schema import Catalog
from chains.database.engines.base import CATALOG_SECONDS, Session
from chains.database.execution.paging import WholeResult
from chains.database.execution.query import Execution
from chains.database.results import QueryResult
from chains.database.source import Source
from chains.errors import QueryError
from chains.runtime.fair_queue import Party

T = TypeVar("T")


class View(Visibility):
    """`Visibility` says what the caller may see, and an `Execution` runs each query within that."""

    def __init__(
        self, source: Source, rights: Rights, values: Values, whole: "View | None" = None
    ) -> None:
        super().__init__(source, rights, values)
        # The database as it is without the role. Show nothing of it to the caller.
        self.whole: View = whole or self
        # Set once no new request is given this view, so that background work for it can stop.
        self.is_retired = False

    @property
    def server(self) -> str:
        """Such as "MariaDB 10.11". Only the engine's name, before any connection."""
        server = self.source.schema.server
        return server.title if server else self.dialect.title

    def conventions(self) -> list[str]:
        """What a model should know of this server. Complete once `catalog` has been called."""
        server = self.source.schema.server
        return list(server.conventions) if server else []

    def today(self) -> date:
        return self.now().date()

    def now(self) -> datetime:
        """In the zone of the database's own date functions."""
        server = self.source.schema.server
        own_zone = timezone(server.utc_offset) if server else None
        return datetime.now(self.source.zone or own_zone)

    async def query(
        self,
        sql: str,
        *,
        max_rows: int | None = None,
        timeout: float | None = None,  # noqa: ASYNC109
        strict_quotes: bool = False,
        internal: bool = False,
        heeds_doubts: bool = False,
    ) -> QueryResult:
        """`strict_quotes` keeps SQLite from reading a misspelt "column" as a string.

        An `internal` query reads a column in doubt by its first reading, unless it `heeds_doubts`.
        """
        limits = replace(self.limits, max_rows=max_rows) if max_rows else self.limits
        seconds = min(timeout or limits.timeout, limits.timeout)
        execution = Execution(self, sql, limits, strict_quotes, internal, heeds_doubts)
        started = time.monotonic()
        return replace(await execution.fetch(seconds), seconds=time.monotonic() - started)

    async def export(self, sql: str, write: Callable[[WholeResult], T]) -> T:
        """Runs `write` in a thread, on a connection that is kept for exports.

        It is called afresh if the query must run again, and its work counts only once it returns.
        """
        return await Execution(self, sql, self.limits.for_exports()).export(write)

    async def check(self, sql: str, *, strict_quotes: bool = False, internal: bool = False) -> None:
        """Raise what `query` would for a fault in the SQL, without running it."""
        await Execution(self, sql, self.limits, strict_quotes, internal).check()

    async def catalog(self) -> Catalog:
        await self.source.refresh()
        return self.current_catalog() or await self._describe(
            lambda session: self.scope(session).catalog
        )

    async def row_estimates(self) -> dict[str, int]:
        """The server's own statistics for visible tables, but for those with a row filter."""

        def read(session: Session) -> dict[str, int]:
            scope = self.scope(session)
            stored = (each.table for each in scope.visible if not each.table.is_view)
            tables = [table for table in stored if not self.is_filtered(table)]
            return scope.by_short_name(tables, session.row_estimates(tables)) if tables else {}

        return await self._describe(read, internal=True)

    async def view_definitions(self) -> dict[str, str]:
        """The queries of visible views, but for any that this caller could not send itself."""

        def read(session: Session) -> dict[str, str]:
            scope = self.scope(session)
            views = [each.table for each in scope.visible if each.table.is_view]
            found = admitted_definitions(
                session, views, self.dialect, scope, self.source.extra_functions
            )
            return {scope.short_name(view): query.parsed.text for view, query in found}

        return await self._describe(read, internal=True)

    async def has_filters_that_read_tables(self) -> bool:
        """Such as a table of who sees what, which changes rights with no setting changing."""
        if not self.has_row_filters:
            return False
        await self.catalog()
        scope = self.latest_scope
        return not (scope and scope.policy) or scope.policy.reads_unfiltered_tables

    async def fails_for_all(self, sql: str) -> bool:
        """Whether the query is at fault, and not a role's limits. It is not run."""
        try:
            await self.whole.check(sql, strict_quotes=True, internal=True)
        except QueryError:
            return True
        return False

    async def _describe(self, work: Callable[[Session], T], *, internal: bool = False) -> T:
        seconds = max(self.limits.timeout, CATALOG_SECONDS)
        return await self.source.pool.run(work, seconds, Party.current(internal=internal))
