"""A database as one caller may see it. Every read goes through a view, and keys its caches by it.

A query passes the guard, then runs in a read-only session, within limits.
"""

import asyncio
import threading
import time
from collections.abc import Callable
from dataclasses import replace
from datetime import date, datetime, timezone
from hashlib import sha256
from typing import TypeVar

from chains.database import listings, plans
from chains.database.catalog import Catalog
from chains.database.definitions import admitted_definitions
from chains.database.dialects.base import (
    CATALOG_SECONDS,
    Session,
    StaleSchemaError,
)
from chains.database.guard.admission import Admitted, admit, with_strict_quotes
from chains.database.guard.from_items import UnknownNameError
from chains.database.guard.lexing import classify
from chains.database.guard.parsing import parse
from chains.database.limits import QueryLimits
from chains.database.results import QueryResult
from chains.database.scope import Scope, ScopeRules, UnmatchedHiddenColumnError
from chains.database.source import QueryEvent, Source
from chains.database.turns import Party
from chains.errors import AskServeError, DatabaseUnavailableError, QueryFailedError

T = TypeVar("T")
_ATTEMPTS = 3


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

        def fetch(session: Session, query: Admitted, scope: Scope) -> QueryResult:
            return session.fetch(query.statement, limits)

        def explain(session: Session, query: Admitted, scope: Scope) -> QueryResult:
            return plans.explain(session, query, self.dialect, scope, self.extra_functions, limits)

        def work(session: Session) -> QueryResult:
            kind, text = classify(sql, self.dialect)
            if kind == "listing":
                return self._list(session, text, limits)
            return self._guarded(session, text, strict_quotes, explain if kind == "plan" else fetch)

        return await self._observed(sql, work, seconds, internal)

    async def check(self, sql: str, *, strict_quotes: bool = False) -> None:
        """Raise what `query` would for a fault in the SQL, without running it."""

        def validate(session: Session, query: Admitted, scope: Scope) -> None:
            session.validate(query.statement)

        def work(session: Session) -> None:
            kind, text = classify(sql, self.dialect)
            if kind == "listing":
                self._list(session, text, self.limits)
            else:
                self._guarded(session, text, strict_quotes, validate)

        await self._observed(sql, work, self.limits.timeout, internal=False)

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

        return await self._describe(read, internal=True)

    async def view_definitions(self) -> dict[str, str]:
        """The queries of visible views, but for any that this caller could not send itself."""

        def read(session: Session) -> dict[str, str]:
            scope = self.scope(session)
            views = [each.table for each in scope.visible if each.table.is_view]
            found = admitted_definitions(session, views, self.dialect, scope, self.extra_functions)
            return {scope.short_name(view): query.text for view, query in found}

        return await self._describe(read, internal=True)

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

    async def _describe(self, work: Callable[[Session], T], *, internal: bool = False) -> T:
        seconds = max(self.limits.timeout, CATALOG_SECONDS)
        return await self._source.pool.run(work, seconds, Party.current(internal=internal))

    def _list(self, session: Session, command: str, limits: QueryLimits) -> QueryResult:
        scope = self.scope(session, checked_after=time.monotonic())
        return listings.answer(command, self.dialect, scope, limits)

    def _guarded(
        self,
        session: Session,
        sql: str,
        strict_quotes: bool,
        run: Callable[[Session, Admitted, Scope], T],
    ) -> T:
        """Admits the query again if the session finds that its tables have changed."""
        for _ in range(_ATTEMPTS):
            query, scope = self._admit(session, sql, strict_quotes)
            # The guard, or a wait for the catalog, may outlast every attempt to interrupt.
            session.check_wanted()
            try:
                return run(session, query, scope)
            except StaleSchemaError:
                self._source.schema.distrust(scope.schema)
                self.scope(session, checked_after=time.monotonic())
        raise DatabaseUnavailableError(
            f"The tables of the database {self.name!r} are being changed. Try again shortly."
        )

    def _admit(self, session: Session, sql: str, strict_quotes: bool) -> tuple[Admitted, Scope]:
        started = time.monotonic()
        query = parse(sql, self.dialect)
        scope = self.scope(session)
        try:
            admitted = admit(query, self.dialect, scope, self.extra_functions)
        except UnknownNameError:
            scope = self.scope(session, checked_after=started)
            try:
                admitted = admit(query, self.dialect, scope, self.extra_functions)
            except UnknownNameError as unknown:
                raise unknown.error from None
        if (
            strict_quotes
            and self.dialect.reads_unknown_quoted_name_as_text
            and (strict := with_strict_quotes(query))
        ):
            try:
                session.validate(replace(admitted.statement, text=strict))
            except QueryFailedError as error:
                advice = ". Double quotes are for names; put text in single quotes."
                is_name = str(error).startswith("no such column")
                raise QueryFailedError(f"{error}{advice if is_name else ''}") from None
        return admitted, scope

    async def _observed(
        self, sql: str, work: Callable[[Session], T], seconds: float, internal: bool
    ) -> T:
        started = time.monotonic()
        rows = 0
        code: str | None = AskServeError.code
        try:
            result = await self._source.pool.run(work, seconds, Party.current(internal=internal))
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
