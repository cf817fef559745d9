"""A database as one caller may see it. Every read goes through a view, and keys its caches by it.

A query passes the guard, then runs in a read-only session, within limits.
"""

import asyncio
import json
import time
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, replace
from datetime import date, datetime, timezone
from functools import partial
from hashlib import sha256
from inspect import isawaitable
from typing import Any, Generic, TypeVar

from chains.database.access import listings, plans
from chains.database.access.definitions import admitted_definitions
from chains.database.access.rights import FilteredScope, Rights
from chains.database.access.row_filters import running
from chains.database.access.row_filters.attributes import Values, for_digest
from chains.database.access.row_filters.policy import RowPolicy
from chains.database.access.row_filters.running import UntrustedFailureError
from chains.database.access.scope import Scope
from chains.database.catalog.schema import Catalog, Table
from chains.database.engines.base import (
    CATALOG_SECONDS,
    Pages,
    RunAgainError,
    Session,
    StaleSchemaError,
    Statement,
)
from chains.database.execution.paging import WholeResult
from chains.database.execution.pool import Pool
from chains.database.files import for_result, on_table
from chains.database.guard.admission import Admitted, admit, with_strict_quotes
from chains.database.guard.cte_names import in_own_names
from chains.database.guard.from_items import UnknownNameError
from chains.database.guard.lexing import classify
from chains.database.guard.parsing import parse
from chains.database.limits import QueryLimits
from chains.database.results import QueryResult
from chains.database.source import QueryEvent, Source
from chains.errors import (
    AskServeError,
    DatabaseUnavailableError,
    QueryError,
    QueryFailedError,
    QueryRefusedError,
    QueryTimeoutError,
)
from chains.notices import Notice
from chains.runtime.fair_queue import Party
from chains.spreadsheets.reading import Note

T = TypeVar("T")
_ATTEMPTS = 3


@dataclass(frozen=True)
class _Reading(Generic[T]):
    """How to get a statement's result from a session, and what to make of it."""

    limits: QueryLimits
    pages: Callable[[Session, Statement], Pages]
    use: Callable[[Session, Iterator[QueryResult]], T]
    strict_quotes: bool = False
    internal: bool = False


class View:
    """It carries its rights with it, so background work needs no caller."""

    def __init__(
        self,
        source: Source,
        rights: Rights,
        values: Values,
        whole: "View | None" = None,
    ) -> None:
        """`values` holds the caller's for each attribute that a filter names."""
        self.name = source.name
        self.dialect = source.dialect
        self.limits = source.limits
        self.extra_functions = source.extra_functions
        settings = source.schema.schemas, sorted(source.extra_functions), str(source.zone)
        identity = repr((source.location, rights.rules, rights.role, values, settings))
        self._fingerprint = sha256(identity.encode()).hexdigest()[:32]
        # One person's own, of which nothing may be kept or shown to another.
        self.is_private = bool(source.files and source.files.is_private)
        self._whole = whole
        # Stored with results, so it holds only what is set, and stays the same in later releases.
        role = rights.role and {**vars(rights.role), "literals": for_digest(values, self.dialect)}
        own = vars(rights.rules)
        self.rights_digest: str = ":".join(_digest(each or {}) for each in (own, role))
        if schemas := source.schema.schemas:
            self.rights_digest += f":{_digest({'schemas': sorted(schemas)})}"
        self._source = source
        self._rights: Rights = rights
        self._values = values
        self._bound: tuple[RowPolicy, dict[str, str]] | None = None
        self.is_of_role = rights.role is not None
        self.has_row_filters = bool(rights.role and rights.role.row_filters)
        # Set once no new request is given this view, so that background work for it can stop.
        self.is_retired = False

    @property
    def fingerprint(self) -> str:
        """Keys a cache: it changes with the address, account, scope, zone and any files' cells."""
        return self._fingerprint + (self._source.files.version if self._source.files else "")

    @property
    def whole(self) -> "View":
        """The database as it is without the role. Show nothing of it to the caller."""
        return self._whole or self

    @property
    def latest_scope(self) -> Scope | None:
        """That of the latest catalog. It knows what is hidden, so show nothing of it."""
        return self._rights.latest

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
        return self.now().date()

    def now(self) -> datetime:
        """In the zone of the database's own date functions."""
        server = self._source.schema.server
        own_zone = timezone(server.utc_offset) if server else None
        return datetime.now(self._source.zone or own_zone)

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

        def fetch(session: Session, statement: Statement) -> Pages:
            yield session.fetch(statement, limits)

        reading = _Reading(limits, fetch, lambda _, pages: next(pages), strict_quotes, internal)
        watch = partial(self._observed, sql, internal=internal, count=lambda done: len(done.rows))
        return await self._read(sql, reading, seconds, watch)

    async def export(self, sql: str, write: Callable[[WholeResult], T]) -> T:
        """Runs `write` in a thread, on a connection that is kept for exports.

        It is called afresh if the query must run again, and its work counts only once it returns.
        """
        limits = self.limits.for_exports()
        whole = WholeResult(iter(()), lambda: None)

        def use(session: Session, pages: Iterator[QueryResult]) -> T:
            nonlocal whole
            whole = WholeResult(pages, session.check_wanted)
            return write(whole)

        reading = _Reading(limits, lambda session, each: session.pages(each, limits), use)
        watch = partial(self._observed, sql, pool=self._source.exports, count=lambda _: whole.rows)
        try:
            return await self._read(sql, reading, limits.timeout, watch)
        except QueryTimeoutError:
            if not whole.rows:
                raise
            raise QueryTimeoutError(
                Notice(
                    "export.timeout",
                    "The export was stopped after {seconds:g} s, at row {rows:,}. Filter it, and "
                    "export it in parts.",
                    seconds=limits.timeout,
                    rows=whole.rows,
                )
            ) from None

    async def check(self, sql: str, *, strict_quotes: bool = False, internal: bool = False) -> None:
        """Raise what `query` would for a fault in the SQL, without running it."""

        def validate(session: Session, query: Admitted, scope: Scope) -> None:
            if isinstance(scope, FilteredScope):
                running.validate(session, query, scope.policy)
            else:
                session.validate(query.statement)

        def work(session: Session) -> None:
            kind, text = classify(sql, self.dialect)
            if kind == "listing":
                self._list(session, text, self.limits)
            else:
                self._guarded(session, text, strict_quotes, validate)

        await self._observed(sql, work, self.limits.timeout, internal=internal)

    async def catalog(self) -> Catalog:
        await self._source.refresh()
        scope = self._rights.latest
        is_current = scope and scope.schema is self._source.schema.fresh()
        if scope and is_current and "catalog" in vars(scope) and not scope.unmatched_hidden_columns:
            self._literals(scope)
            return scope.catalog
        return await self._describe(lambda session: self.scope(session).catalog)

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
            found = admitted_definitions(session, views, self.dialect, scope, self.extra_functions)
            return {scope.short_name(view): query.parsed.text for view, query in found}

        return await self._describe(read, internal=True)

    def scope(self, session: Session, *, checked_after: float | None = None) -> Scope:
        """What is visible now. It blocks, so it is for work that the pool runs."""
        scope = self._rights.scope(session, checked_after=checked_after)
        self._literals(scope)
        return scope

    def shows_all_that(self, rights_digest: str) -> bool:
        """Whether it may see whatever a view with that digest could."""
        now, then = self.rights_digest.split(":"), rights_digest.split(":")
        # Naming schemas widens one engine's view and narrows another's, so any change counts.
        return now[2:] == then[2:] and all(now[part] in ("", then[part]) for part in (0, 1))

    async def has_filters_that_read_tables(self) -> bool:
        """Such as a table of who sees what, which changes rights with no setting changing."""
        if not self.has_row_filters:
            return False
        await self.catalog()
        scope = self._rights.latest
        return not isinstance(scope, FilteredScope) or scope.policy.reads_unfiltered_tables

    async def fails_for_all(self, sql: str) -> bool:
        """Whether the query is at fault, and not a role's limits. It is not run."""
        try:
            await self.whole.check(sql, strict_quotes=True, internal=True)
        except QueryError:
            return True
        return False

    def is_filtered(self, table: Table) -> bool:
        """For a table of the latest catalog."""
        scope = self._rights.latest
        if not isinstance(scope, FilteredScope):
            return False
        visible = scope.find(table.schema, table.name)
        return visible is None or scope.policy.filters(visible)

    def notes_on(self, table: Table) -> list[Note]:
        """What was assumed in reading its file. For a table of the latest catalog."""
        files, scope = self._source.files, self._rights.latest
        if not (files and scope and (visible := scope.find(table.schema, table.name))):
            return []
        is_narrowed = visible.hidden or self.is_filtered(table)
        return files.notes_on(table, is_whole=not is_narrowed)

    def notes(self, tables: Iterable[Table] = ()) -> list[Note]:
        """Those on the tables, each under its name, and those on what is in no table."""
        files, scope = self._source.files, self._rights.latest
        notes = [
            Note(on_table(name, text), column)
            for name, table in {each.name: each for each in tables}.items()
            for text, column in self.notes_on(table)
        ]
        # They name files and sheets, which a caller who is kept from some tables may not know of.
        if files and scope and not scope.limits_tables:
            notes += map(Note, files.reading.notes)
        return notes

    def tables_read_by(self, sql: str) -> list[Table] | None:
        """By the latest catalog, and without the server. None if the guard would refuse it."""
        if scope := self._rights.latest:
            with suppress(QueryError, UnknownNameError):
                query = admit(parse(sql, self.dialect), self.dialect, scope, self.extra_functions)
                return [each.table for each in query.tables]
        return None

    def withheld_names(self) -> set[str]:
        """Names of tables and columns that exist but are in no visible table. Never show them."""
        if not (scope := self._rights.latest):
            return set()
        every, shown = (
            {name for table in tables for name in (table.name, *(c.name for c in table.columns))}
            for tables in (scope.schema.tables, scope.catalog.tables)
        )
        return every - shown

    def _literals(self, scope: Scope) -> dict[str, str]:
        """The caller's attributes as SQL. Raises if one does not fit its place in a filter."""
        if not isinstance(scope, FilteredScope):
            return {}
        bound = self._bound
        if not (bound and bound[0] is scope.policy):
            bound = self._bound = scope.policy, scope.policy.literals(self._values)
        return bound[1]

    async def _describe(self, work: Callable[[Session], T], *, internal: bool = False) -> T:
        seconds = max(self.limits.timeout, CATALOG_SECONDS)
        return await self._source.pool.run(work, seconds, Party.current(internal=internal))

    async def _read(
        self,
        sql: str,
        reading: "_Reading[T]",
        seconds: float,
        watch: Callable[[Callable[[Session], T], float], Awaitable[T]],
    ) -> T:
        started, fenced = time.monotonic(), False

        def fetch(session: Session, query: Admitted, scope: Scope) -> T:
            with ExitStack() as stack:
                as_asked: Callable[[QueryResult], QueryResult] = query.sent.as_asked
                statement = query.statement
                if isinstance(scope, FilteredScope):
                    statement, as_asked = stack.enter_context(
                        running.filtered(
                            session, query, scope.policy, self._literals(scope), fenced=fenced
                        )
                    )
                pages: Iterator[QueryResult]
                pages = stack.enter_context(closing(reading.pages(session, statement)))
                pages = map(as_asked, pages)
                if self._source.files and not reading.internal:
                    notes = for_result(self.notes(each.table for each in query.tables), sql)
                    pages = (replace(p, warnings=(*p.warnings, *notes), notes=notes) for p in pages)
                return reading.use(session, pages)

        def explain(session: Session, query: Admitted, scope: Scope) -> T:
            if isinstance(scope, FilteredScope):
                raise QueryRefusedError(
                    Notice(
                        "database.explain_counts_rows",
                        "EXPLAIN is not allowed where your role's rows are limited: a plan "
                        "counts every row. Run the query itself.",
                    )
                )
            functions = self.extra_functions
            plan = plans.explain(session, query, self.dialect, scope, functions, reading.limits)
            return reading.use(session, iter([plan]))

        def work(session: Session) -> T:
            kind, text = classify(sql, self.dialect)
            if kind == "listing":
                return reading.use(session, iter([self._list(session, text, reading.limits)]))
            run = explain if kind == "plan" else fetch
            return self._guarded(session, text, reading.strict_quotes, run)

        with suppress(UntrustedFailureError):
            return await watch(work, seconds)
        fenced = True
        return await watch(work, max(seconds - (time.monotonic() - started), 1))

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
            except QueryFailedError as error:
                raise in_own_names(error, query.parsed, query.sent) from None
            except RunAgainError:
                continue
            except StaleSchemaError:
                self._source.schema.distrust(scope.schema)
                self.scope(session, checked_after=time.monotonic())
        raise DatabaseUnavailableError(
            Notice(
                "database.tables_changing",
                "The tables of the database {name!r} are being changed. Try again shortly.",
                name=self.name,
            )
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
        views = [each.table for each in admitted.tables if each.table.is_view]
        if views and self._rights.with_current_views(session, scope, views) is not scope:
            return self._admit(session, sql, strict_quotes)
        if strict_quotes and (strict := with_strict_quotes(admitted.text, self.dialect)):
            try:
                session.validate(replace(admitted.statement, text=strict))
            except QueryFailedError as failure:
                error = in_own_names(failure, query, admitted.sent)
                if not str(error).startswith("no such column"):
                    raise error from None
                raise QueryFailedError(
                    Notice(
                        "database.double_quotes",
                        "{cause}. Double quotes are for names; put text in single quotes.",
                        cause=error,
                    )
                ) from None
        return admitted, scope

    async def _observed(
        self,
        sql: str,
        work: Callable[[Session], T],
        seconds: float,
        *,
        internal: bool = False,
        pool: Pool | None = None,
        count: Callable[[Any], int] = lambda _: 0,
    ) -> T:
        started = time.monotonic()
        rows = 0
        code: str | None = AskServeError.code
        try:
            if self._source.before_query and not internal:
                await self._source.before_query(self.name, sql)
            await self._source.refresh()
            result = await (pool or self._source.pool).run(
                work, seconds, Party.current(internal=internal)
            )
            rows, code = count(result), None
            return result
        except AskServeError as error:
            code = error.code
            raise
        except asyncio.CancelledError:
            code = "cancelled"
            raise
        finally:
            if (on_query := self._source.on_query) and code != UntrustedFailureError.code:
                elapsed = time.monotonic() - started
                event = QueryEvent(self.name, sql, rows, elapsed, code, internal, self.dialect.name)
                if isawaitable(recording := on_query(event)):
                    await recording


def _digest(settings: Mapping[str, object]) -> str:
    """Empty if nothing is narrowed. An empty list of tables allows none, so it counts."""
    given = {k: v for k, v in settings.items() if v or (k == "tables" and v is not None)}
    return sha256(json.dumps(given, sort_keys=True).encode()).hexdigest()[:32] if given else ""
