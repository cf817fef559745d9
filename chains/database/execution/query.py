"""Takes one caller's SQL through the guard and the row filters, into a read-only session."""

import asyncio
import time
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from functools import partial
from inspect import isawaitable
from typing import TypeVar

from chains.database.access import listings, plans
from chains.database.access.visibility import Visibility
from chains.database.engines.base import Pages, RunAgainError, Session, StaleSchemaError, Statement
from chains.database.execution.caveats import check_doubts
from chains.database.execution.paging import WholeResult
from chains.database.guard.admission import Admitted, admit, with_strict_quotes
from chains.database.guard.editing import in_own_names
from chains.database.guard.lexing import classify
from chains.database.guard.parsing import parse
from chains.database.limits import QueryLimits
from chains.database.results import QueryResult
from chains.database.source import FilesChangedError, QueryEvent
from chains.errors import (
    AskServeError,
    DatabaseUnavailableError,
    QueryError,
    QueryFailedError,
    QueryTimeoutError,
)
from chains.notices import Notice
from chains.runtime.fair_queue import Party

T = TypeVar("T")
_ATTEMPTS = 3


class _UntrustedFailureError(QueryFailedError):
    """The query failed, perhaps on a row that the caller may not see. Run it again, fenced."""


@dataclass
class Execution:
    """Good for one call of `fetch`, `export` or `check`."""

    visibility: Visibility
    sql: str
    limits: QueryLimits
    strict_quotes: bool = False
    internal: bool = False
    heeds_doubts: bool = False
    # Unfenced, a filtered query is as quick as one filtered by hand, but only its rows are trusted.
    _is_fenced = False
    _is_export = False
    _rows = 0

    async def fetch(self, seconds: float) -> QueryResult:
        def work(session: Session) -> QueryResult:
            result = self._read(session, next)
            self._rows = len(result.rows)
            return result

        return await self._run(work, seconds)

    async def export(self, write: Callable[[WholeResult], T]) -> T:
        self._is_export = True
        whole = WholeResult(iter(()), lambda: None)

        def work(session: Session) -> T:
            def use(pages: Iterator[QueryResult]) -> T:
                nonlocal whole
                whole = WholeResult(pages, session.check_wanted)
                return write(whole)

            written = self._read(session, use)
            self._rows = whole.rows
            return written

        try:
            return await self._run(work, self.limits.timeout)
        except QueryTimeoutError:
            if not whole.rows:
                raise
            raise QueryTimeoutError.of(
                "export.timeout",
                "The export was stopped after {seconds:g} s, at row {rows:,}. Filter it, and "
                "export it in parts.",
                seconds=self.limits.timeout,
                rows=whole.rows,
            ) from None

    async def check(self) -> None:
        def work(session: Session) -> None:
            kind, text = classify(self.sql, self.visibility.dialect)
            if kind == "listing":
                self._list(session, text)
            else:
                self._guarded(session, text, lambda query: _validate(session, query))

        await self._run(work, self.limits.timeout)

    async def _run(self, work: Callable[[Session], T], seconds: float) -> T:
        """In the pool, between the database's `before_query` and `on_query`."""
        source, started = self.visibility.source, time.monotonic()
        code: str | None = AskServeError.code
        try:
            if source.before_query and not self.internal:
                await source.before_query(source.name, self.sql)
            result = await self._on_one_reading(work, seconds)
            code = None
            return result
        except AskServeError as error:
            code = error.code
            raise
        except asyncio.CancelledError:
            code = "cancelled"
            raise
        finally:
            if source.on_query:
                rows, elapsed = 0 if code else self._rows, time.monotonic() - started
                event = QueryEvent(
                    source.name, self.sql, rows, elapsed, code, self.internal, source.dialect.name
                )
                if isawaitable(recording := source.on_query(event)):
                    await recording

    async def _on_one_reading(self, work: Callable[[Session], T], seconds: float) -> T:
        """Runs it again if the database's files were read again meanwhile."""
        source = self.visibility.source
        pool = source.exports if self._is_export else source.pool
        party = Party.current(internal=self.internal)

        def checked(version: str, session: Session) -> T:
            with source.one_reading(version):
                return work(session)

        for _ in range(_ATTEMPTS):
            attempt, started = partial(checked, await source.refresh()), time.monotonic()
            with suppress(FilesChangedError):
                try:
                    return await pool.run(attempt, seconds, party)
                except _UntrustedFailureError:
                    self._is_fenced = True
                    left = max(seconds - (time.monotonic() - started), 1)
                    return await pool.run(attempt, left, party)
            seconds = max(seconds - (time.monotonic() - started), 1)
        raise self._keeps_changing()

    def _read(self, session: Session, use: Callable[[Iterator[QueryResult]], T]) -> T:
        """`use` is given the result's pages, and is called afresh if the query must run again."""
        source = self.visibility.source
        kind, text = classify(self.sql, source.dialect)
        if kind == "listing":
            return use(iter([self._list(session, text)]))

        def run(query: Admitted) -> T:
            if kind == "plan":
                plan = plans.explain(session, query, source.extra_functions, self.limits)
                return use(iter([plan]))
            with closing(self._pages(session, query)) as pages:
                return use(pages)

        return self._guarded(session, text, run)

    def _list(self, session: Session, command: str) -> QueryResult:
        scope = self.visibility.scope(session, checked_after=time.monotonic())
        return listings.answer(command, self.visibility.dialect, scope, self.limits)

    def _pages(self, session: Session, query: Admitted) -> Pages:
        """The caller's permitted rows, under the names that the query as written would give."""
        scope, statement, sent = query.sources.scope, query.statement, query.sent
        limited = sorted({each.table.name for each in query.tables if scope.is_filtered(each)})
        is_untrusted = bool(limited) and not self._is_fenced
        if scope.policy:
            literals = self.visibility.literals(scope)
            sent = scope.policy.apply(query, literals, "fenced" if self._is_fenced else "open")
            statement = replace(
                statement, text=sent.text, fails_on_warning=is_untrusted, named_like=query.text
            )
            if self._is_fenced:
                _validate(session, query)
        notes: tuple[str, ...] = ()
        if (files := self.visibility.source.files) and (self.heeds_doubts or not self.internal):
            notes = check_doubts(query, self.visibility, files)
        warnings = (_limited_to(limited), *notes) if limited else notes
        try:
            with closing(self._server_pages(session, statement)) as pages:
                for page in map(sent.as_asked, pages):
                    every = (*page.warnings, *warnings)
                    yield replace(page, warnings=every, is_limited=bool(limited), notes=notes)
        except QueryFailedError:
            if is_untrusted:
                failed = Notice("database.query_failed", "The query failed.")
                raise _UntrustedFailureError(failed) from None
            raise

    def _server_pages(self, session: Session, statement: Statement) -> Pages:
        if self._is_export:
            yield from session.pages(statement, self.limits)
        else:
            yield session.fetch(statement, self.limits)

    def _guarded(self, session: Session, sql: str, run: Callable[[Admitted], T]) -> T:
        """Admits the query again if the session finds that its tables have changed."""
        for _ in range(_ATTEMPTS):
            query = self._admit(session, sql)
            # The guard, or a wait for the catalog, may outlast every attempt to interrupt.
            session.check_wanted()
            try:
                if self.strict_quotes:
                    _check_quotes(session, query)
                return run(query)
            except QueryFailedError as error:
                raise in_own_names(error, query.parsed, query.sent) from None
            except RunAgainError:
                continue
            except StaleSchemaError:
                self.visibility.source.schema.distrust(query.sources.scope.schema)
                self.visibility.scope(session, checked_after=time.monotonic())
        raise self._keeps_changing()

    def _keeps_changing(self) -> DatabaseUnavailableError:
        return DatabaseUnavailableError.of(
            "database.tables_changing",
            "The tables of the database {name!r} are being changed. Try again shortly.",
            name=self.visibility.name,
        )

    def _admit(self, session: Session, sql: str) -> Admitted:
        visibility, started = self.visibility, time.monotonic()
        dialect, functions = visibility.dialect, visibility.source.extra_functions
        parsed, scope = parse(sql, dialect), visibility.scope(session)
        try:
            query = admit(parsed, dialect, scope, functions)
        except QueryError:
            # The schema may have changed since it was read, and may now have the name.
            known, scope = scope, visibility.scope(session, checked_after=started)
            if scope is known:
                raise
            query = admit(parsed, dialect, scope, functions)
        views = [each.table for each in query.tables if each.table.is_view]
        if views and visibility.rights.with_current_views(session, scope, views) is not scope:
            return self._admit(session, sql)
        return query


def _validate(session: Session, query: Admitted) -> None:
    """With no filter in the text, an error cannot quote one."""
    policy = query.sources.scope.policy
    text = policy.apply(query, {}, "empty").text if policy else query.text
    session.validate(replace(query.statement, text=text))


def _check_quotes(session: Session, query: Admitted) -> None:
    if not (strict := with_strict_quotes(query.text, query.sources.dialect)):
        return
    try:
        session.validate(replace(query.statement, text=strict))
    except QueryFailedError as error:
        if not str(error).startswith("no such column"):
            raise
        raise QueryFailedError.of(
            "database.double_quotes",
            "{cause}. Double quotes are for names; put text in single quotes.",
            cause=in_own_names(error, query.parsed, query.sent),
        ) from None


def _limited_to(tables: list[str]) -> str:
    return Notice(
        "database.rows_limited",
        "This result is limited to the rows of {tables} that your role may see.",
        tables=tables,
    )
