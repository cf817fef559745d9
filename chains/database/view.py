"""A database as one caller may see it. Every read goes through a view, and keys its caches by it.

A query passes the guard, then runs in a read-only session, within limits.
"""

import asyncio
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from datetime import date, datetime, timezone
from hashlib import sha256
from typing import TypeVar

from chains.database.catalog import Catalog
from chains.database.dialects.base import (
    CATALOG_SECONDS,
    Session,
    Statement,
)
from chains.database.guard.admission import admit, with_strict_quotes
from chains.database.guard.from_items import UnknownNameError
from chains.database.guard.lexing import lex
from chains.database.guard.parsing import parse
from chains.database.results import QueryResult
from chains.database.scope import Scope, ScopeRules, UnmatchedHiddenColumnError
from chains.database.source import QueryEvent, Source
from chains.errors import AskServeError, QueryError, QueryFailedError

T = TypeVar("T")


class View:
    """It carries its rights with it, so background work needs no caller."""

    def __init__(self, source: Source, rules: ScopeRules) -> None:
        self.name = source.name
        self.dialect = source.dialect
        self.limits = source.limits
        self.extra_functions = source.extra_functions
        # Keys a cache on disk: it changes with the address, the account, the scope and the zone.
        settings = source.schema.schemas, sorted(source.extra_functions), str(source.zone)
        identity = repr((source.location, rules, settings))
        self.fingerprint = sha256(identity.encode()).hexdigest()[:32]
        self._source = source
        self._rules = rules
        self._scope: Scope | None = None
        self._scope_lock = threading.Lock()

    @property
    def server(self) -> str:
        """Such as "MariaDB 10.11". Only the engine's name, before any connection."""
        server = self._source.schema.server
        return server.title if server else self.dialect.title

    def conventions(self) -> list[str]:
        """What a model should know of this server. Complete once `catalog` has been called."""
        server = self._source.schema.server
        return list(server.conventions) if server else []

    def today(self) -> date:
        """The day that the database's own date functions give."""
        server = self._source.schema.server
        own_zone = timezone(server.utc_offset) if server else None
        return datetime.now(self._source.zone or own_zone).date()

    async def query(
        self,
        sql: str,
        *,
        max_rows: int | None = None,
        timeout: float | None = None,  # noqa: ASYNC109
        strict_quotes: bool = False,
        internal: bool = False,
    ) -> QueryResult:
        """`strict_quotes` keeps SQLite from reading a misspelt "column" as a string."""
        limits = replace(self.limits, max_rows=max_rows or self.limits.max_rows)
        seconds = min(timeout or limits.timeout, limits.timeout)

        def fetch(session: Session) -> QueryResult:
            statement = self._admit(session, sql, strict_quotes)
            # The guard, or a wait for the catalog, may outlast every attempt to interrupt.
            session.check_wanted()
            return session.fetch(statement, limits)

        return await self._observed(sql, fetch, seconds, internal)

    async def check(self, sql: str, *, strict_quotes: bool = False) -> None:
        """Raise what `query` would for a fault in the SQL, without running it."""

        def validate(session: Session) -> None:
            session.validate(self._admit(session, sql, strict_quotes).text)

        await self._observed(sql, validate, self.limits.timeout, internal=False)

    async def catalog(self) -> Catalog:
        scope = self._scope
        is_current = scope and scope.schema is self._source.schema.fresh()
        if scope and is_current and "catalog" in vars(scope) and not scope.unmatched_hidden_columns:
            return scope.catalog
        return await self._describe(lambda session: self.scope(session).catalog)

    async def row_estimates(self) -> dict[str, int]:
        """The server's own statistics for visible tables, by qualified name, where it has any."""

        def read(session: Session) -> dict[str, int]:
            scope = self.scope(session)
            tables = [each.table for each in scope.visible if not each.table.is_view]
            return scope.by_short_name(tables, session.row_estimates(tables)) if tables else {}

        return await self._describe(read)

    async def view_definitions(self) -> dict[str, str]:
        """The queries of visible views, but for any that this caller could not send itself."""

        def read(session: Session) -> dict[str, str]:
            scope = self.scope(session)
            views = [each.table for each in scope.visible if each.table.is_view]
            texts = scope.by_short_name(views, session.view_definitions(views)) if views else {}
            admitted = {}
            for name, text in texts.items():
                session.check_wanted()
                with suppress(QueryError, UnknownNameError):
                    # A comment could name what is hidden.
                    query = parse(lex(text, self.dialect).bare.strip(), self.dialect)
                    admitted[name] = admit(query, self.dialect, scope, self.extra_functions).text
            return admitted

        return await self._describe(read)

    def scope(self, session: Session, *, checked_after: float | None = None) -> Scope:
        """What is visible now. It blocks, so it is for work that the pool runs."""
        if self._scope and self._scope.unmatched_hidden_columns:
            checked_after = time.monotonic()
        schema = self._source.schema.get(session, checked_after=checked_after)
        with self._scope_lock:
            if self._scope is None or self._scope.schema is not schema:
                self._scope = Scope(schema, self._rules)
            scope = self._scope
        if scope.unmatched_hidden_columns:
            raise UnmatchedHiddenColumnError(scope.unmatched_hidden_columns)
        return scope

    async def _describe(self, work: Callable[[Session], T]) -> T:
        return await self._source.pool.run(work, max(self.limits.timeout, CATALOG_SECONDS))

    def _admit(self, session: Session, sql: str, strict_quotes: bool) -> Statement:
        started = time.monotonic()
        query = parse(sql, self.dialect)
        try:
            statement = admit(query, self.dialect, self.scope(session), self.extra_functions)
        except UnknownNameError:
            scope = self.scope(session, checked_after=started)
            try:
                statement = admit(query, self.dialect, scope, self.extra_functions)
            except UnknownNameError as unknown:
                raise unknown.error from None
        if (
            strict_quotes
            and self.dialect.reads_unknown_quoted_name_as_text
            and (strict := with_strict_quotes(query))
        ):
            try:
                session.validate(strict)
            except QueryFailedError as error:
                advice = ". Double quotes are for names; put text in single quotes."
                is_name = str(error).startswith("no such column")
                raise QueryFailedError(f"{error}{advice if is_name else ''}") from None
        return statement

    async def _observed(
        self, sql: str, work: Callable[[Session], T], seconds: float, internal: bool
    ) -> T:
        started = time.monotonic()
        rows = 0
        code: str | None = AskServeError.code
        try:
            result = await self._source.pool.run(work, seconds)
            rows, code = len(result.rows) if isinstance(result, QueryResult) else 0, None
            return result
        except AskServeError as error:
            code = error.code
            raise
        except asyncio.CancelledError:
            code = "cancelled"
            raise
        finally:
            if on_query := self._source.on_query:
                elapsed = time.monotonic() - started
                on_query(QueryEvent(self.name, sql, rows, elapsed, code, internal))
