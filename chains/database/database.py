"""One database: every query passes the guard, then runs in a read-only session, within limits."""

import asyncio
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import TypeVar

from chains.database.catalog import Catalog, Table
from chains.database.dialects import read_url
from chains.database.dialects.base import (
    CATALOG_SECONDS,
    CONNECT_SECONDS,
    Account,
    ConnectionLostError,
    Session,
    Statement,
)
from chains.database.guard.admission import admit, with_strict_quotes
from chains.database.guard.parsing import parse
from chains.database.guard.sources import UnknownNameError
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


@dataclass(frozen=True)
class Review:
    """What `askserve doctor` reports of a database."""

    account: Account
    warnings: list[str]


class Database:
    """Usable from any event loop, and from several at once.

    `tables` lists what may be queried (None: all), and `hidden_columns` what may not, as
    `table.column`; both take `*`. `schemas` adds MySQL databases, or narrows PostgreSQL's schemas.
    """

    def __init__(
        self,
        url: str,
        *,
        name: str = "default",
        limits: QueryLimits = QueryLimits(),  # noqa: B008
        tables: Iterable[str] | None = None,
        hidden_columns: Iterable[str] = (),
        extra_functions: Iterable[str] = (),
        schemas: Iterable[str] = (),
        on_query: Callable[[QueryEvent], None] | None = None,
    ) -> None:
        address, self.dialect = read_url(url)
        self.name = name
        self.limits = limits
        # Options are left out too: a password may be among them.
        self.safe_url = address.set(query={}).render_as_string(hide_password=True)
        self._extra_functions = frozenset(each.strip().lower() for each in extra_functions)
        self._on_query = on_query
        self._schema = SchemaCache(
            tuple(schemas), None if tables is None else tuple(tables), tuple(hidden_columns)
        )
        self._pool = Pool(name, lambda: self.dialect.open_session(address, limits), limits)

    def quote(self, identifier: str) -> str:
        """The name as SQL, in quotes only if it needs them."""
        return self.dialect.quote(identifier)

    def quote_table(self, table: Table) -> str:
        return ".".join(self.quote(part) for part in (table.schema, table.name) if part)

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

    async def ping(self) -> None:
        """Raise unless the database can answer. One that is busy with our queries can."""

        def probe(session: Session) -> None:
            session.validate("SELECT 1")
            self._schema.get(session)

        if not self._pool.fully_connected_and_busy:
            await self._pool.run(probe, CONNECT_SECONDS + 1)

    async def review(self) -> Review:
        def work(session: Session) -> Review:
            scope = self._schema.get(session)
            narrowed = scope.limits_tables or any(each.hidden for each in scope.visible)
            tables = [each.table for each in scope.visible]
            schemas = self._schema.schemas
            shadowed = (scope.schema.routines & self.dialect.functions) - self._extra_functions
            return Review(
                session.account(tables if narrowed else None, schemas),
                [
                    f"`tables` lists {name!r}, which matches no table."
                    for name in scope.unmatched_tables
                ]
                + [
                    f"{name}() is refused, because the database defines a function of that name. "
                    "If it is harmless, add it to `functions`."
                    for name in sorted(shadowed)
                ],
            )

        return await self._pool.run(work, CATALOG_SECONDS)

    def close(self) -> None:
        self._pool.close()

    def _admit(self, session: Session, sql: str, strict_quotes: bool) -> Statement:
        started = time.monotonic()
        query = parse(sql, self.dialect)
        try:
            statement = admit(query, self.dialect, self._schema.get(session), self._extra_functions)
        except UnknownNameError:
            scope = self._schema.get(session, checked_after=started)
            try:
                statement = admit(query, self.dialect, scope, self._extra_functions)
            except UnknownNameError as unknown:
                raise unknown.error from None
        if (
            strict_quotes
            and self.dialect.name == "sqlite"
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
