"""A database as one caller may see it. Every read goes through a view, and keys its caches by it.

A query passes the guard, then runs in a read-only session, within limits.
"""

import asyncio
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TypeVar

from chains.database.catalog import Catalog
from chains.database.dialects.base import (
    CATALOG_SECONDS,
    ConnectionLostError,
    Dialect,
    Session,
    Statement,
)
from chains.database.guard.admission import admit, with_strict_quotes
from chains.database.guard.from_items import UnknownNameError
from chains.database.guard.parsing import parse
from chains.database.limits import QueryLimits
from chains.database.pool import Pool
from chains.database.results import QueryResult
from chains.database.schema_cache import SchemaCache
from chains.errors import AskServeError, QueryFailedError

T = TypeVar("T")


@dataclass(frozen=True)
class QueryEvent:
    """`error_code` is None after a success. `internal` marks the service's own sampling."""

    database: str
    sql: str
    rows: int
    seconds: float
    error_code: str | None
    internal: bool


@dataclass(eq=False)
class View:
    """It carries its rights with it, so background work needs no caller."""

    name: str
    dialect: Dialect
    limits: QueryLimits
    extra_functions: frozenset[str]
    _schema: SchemaCache
    _pool: Pool
    _on_query: Callable[[QueryEvent], None] | None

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
            if session.abandoned:
                raise ConnectionLostError("the query was abandoned")
            return session.fetch(statement, limits)

        return await self._observed(sql, fetch, seconds, internal)

    async def check(self, sql: str, *, strict_quotes: bool = False) -> None:
        """Raise what `query` would for a fault in the SQL, without running it."""

        def validate(session: Session) -> None:
            session.validate(self._admit(session, sql, strict_quotes).text)

        await self._observed(sql, validate, self.limits.timeout, internal=False)

    async def catalog(self) -> Catalog:
        scope = self._schema.fresh()
        if scope and "catalog" in vars(scope):
            return scope.catalog
        return await self._pool.run(
            lambda session: self._schema.get(session).catalog,
            max(self.limits.timeout, CATALOG_SECONDS),
        )

    def _admit(self, session: Session, sql: str, strict_quotes: bool) -> Statement:
        started = time.monotonic()
        query = parse(sql, self.dialect)
        try:
            statement = admit(query, self.dialect, self._schema.get(session), self.extra_functions)
        except UnknownNameError:
            scope = self._schema.get(session, checked_after=started)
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
            result = await self._pool.run(work, seconds)
            rows, code = len(result.rows) if isinstance(result, QueryResult) else 0, None
            return result
        except AskServeError as error:
            code = error.code
            raise
        except asyncio.CancelledError:
            code = "cancelled"
            raise
        finally:
            if self._on_query:
                elapsed = time.monotonic() - started
                self._on_query(QueryEvent(self.name, sql, rows, elapsed, code, internal))
