"""MySQL and MariaDB, through PyMySQL."""

import socket
import threading
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import replace
from datetime import timedelta, tzinfo
from operator import itemgetter
from typing import Any

import pymysql
from sqlalchemy import URL

from chains.database.catalog.schema import Table
from chains.database.engines.base import (
    CATALOG_SECONDS,
    CONNECT_SECONDS,
    LOCK_TIMEOUT,
    NO_ROWS,
    RAN_TOO_LONG,
    Account,
    Activity,
    ConnectionLostError,
    Connector,
    Pages,
    Schema,
    Server,
    Session,
    Statement,
    TableKey,
    result_of,
)
from chains.database.engines.mysql import catalog, grants
from chains.database.engines.mysql.connecting import activity, connect, kill_query, open_for_loading
from chains.database.engines.mysql.dialect import DIALECT
from chains.database.engines.mysql.rows import encoding_of, returns_rows, stream
from chains.database.engines.mysql.server import Product
from chains.database.execution import capping, paging
from chains.database.limits import QueryLimits
from chains.database.results import QueryResult
from chains.errors import QueryFailedError, QueryRefusedError, QueryTimeoutError
from chains.notices import Notice
from chains.text.time_zones import current_offset

# Under these modes the server would read quotes, or the whole grammar, unlike the guard.
_MISREADING_MODES = {"ANSI", "ANSI_QUOTES", "NO_BACKSLASH_ESCAPES"}
_MISREADING_MODES |= {"DB2", "MAXDB", "MSSQL", "ORACLE", "POSTGRESQL"}
_TIMED_OUT = {1969, 3024}
_READ_ONLY = 1792
_DISCONNECTED = {1053, 1927, 4031, *range(2000, 3000)}
# GROUP_CONCAT cut, a value past max_allowed_packet, recursion ended early: each only a warning.
_CUT_BY_SERVER = {"1260", "1301", "1931"}
_LOCK_WAIT = 1205
_BEGIN = "START TRANSACTION READ ONLY"
_CHAIN = "ROLLBACK AND CHAIN"


def _result(fields: Sequence[Any], rows: list[list[Any]], cuts: Sequence[str] = ()) -> QueryResult:
    encodings = [encoding_of(field, map(itemgetter(at), rows)) for at, field in enumerate(fields)]
    return result_of([field.name for field in fields], encodings, rows, cuts)


class MySQLSession(Session):
    def __init__(self, url: URL, limits: QueryLimits, zone: tzinfo | None) -> None:
        self._url = url
        self._connection = connect(url, max(limits.timeout, CATALOG_SECONDS) + CONNECT_SECONDS)
        self._settings = ""
        self._catalog_limits = replace(limits, timeout=max(limits.timeout, CATALOG_SECONDS))
        try:
            self._set_up(zone)
            self._limit(limits)
        except QueryFailedError as error:
            self.close()
            raise ConnectionLostError(
                Notice(
                    "database.setting_refused",
                    "it refused a setting of the session: {cause}",
                    cause=error,
                )
            ) from None

    def _set_up(self, zone: tzinfo | None) -> None:
        [(modes, version)] = self._rows("SELECT @@sql_mode, VERSION()")
        self._product = Product.of(version)
        # A server knows zones by name only once its zone tables are loaded.
        is_named = zone and self._accepts(f"SET time_zone = '{getattr(zone, 'key', '')}'")
        self._zone_by_offset = None if is_named else zone
        kept_modes = ",".join(mode for mode in modes.split(",") if mode not in _MISREADING_MODES)
        self._rows(f"SET sql_mode = '{kept_modes}'")
        self._accepts(f"SET group_concat_max_len = {16 * 2**20}")
        # The session's mode stops DDL; the open transaction stops `SET STATEMENT tx_read_only=0`.
        self._is_read_only = not self._product.may_ignore_read_only and all(
            map(self._accepts, ("SET SESSION TRANSACTION READ ONLY", _BEGIN))
        )
        if not self._is_read_only:
            self._ending = ["ROLLBACK"] if self._accepts("ROLLBACK") else []
        else:
            self._ending = [_CHAIN] if self._accepts(_CHAIN) else ["ROLLBACK", _BEGIN]

    def fetch(self, statement: Statement, limits: QueryLimits) -> QueryResult:
        with self._running(statement, limits) as (fields, cut_by_server):
            names = [field.name for field in fields]
            kinds = [encoding_of(field)[0] for field in fields]
            unread = stream(self._connection, limits)
            rows, cuts = capping.take(unread, names, limits, kinds)
            # If sql_select_limit applied, the end of the result comes next.
            if len(rows) == limits.max_rows and "limit" not in statement.text.lower():
                next(unread, None)
        return _result(fields, rows, cuts + cut_by_server)

    def pages(self, statement: Statement, limits: QueryLimits) -> Pages:
        with self._running(replace(statement, fails_on_warning=True), limits) as (fields, _):
            for rows in paging.split(stream(self._connection, limits), limits):
                yield _result(fields, rows)

    def validate(self, statement: Statement) -> None:
        with self._transaction():
            self._check(statement)
            if not self._is_read_only:
                self._rows(f"EXPLAIN {statement.text}")

    def schema_version(self, schemas: Sequence[str]) -> object:
        with self._catalog_transaction():
            return catalog.version(self._rows, self._schemas(schemas))

    def read_schema(self, schemas: Sequence[str]) -> Schema:
        with self._catalog_transaction():
            return catalog.read(self._rows, self._schemas(schemas), self._product)

    def describe_server(self) -> Server:
        [(seconds,)] = self._rows("SELECT TIMESTAMPDIFF(SECOND, UTC_TIMESTAMP(), NOW())")
        offset = timedelta(minutes=round(int(seconds) / 60))
        return Server(self._product.title, offset, self._product.conventions)

    def row_estimates(self, tables: Sequence[Table]) -> dict[TableKey, int]:
        with self._catalog_transaction():
            return catalog.row_estimates(self._rows, sorted({each.schema for each in tables}))

    def view_definitions(self, views: Sequence[Table]) -> dict[TableKey, str]:
        with self._catalog_transaction():
            return catalog.view_definitions(self._rows, views)

    def account(self, tables: Sequence[Table] | None, schemas: Sequence[str]) -> Account:
        with self._transaction():
            return grants.account(self._rows, tables, self._schemas(schemas))

    def activity(self) -> Activity:
        return activity(self._url, self._connection.thread_id())

    def interrupt(self) -> None:
        kill_query(self._url, self._connection.thread_id())

    def sever(self) -> None:
        if wire := self._connection._sock:
            with suppress(OSError):
                socket.socket.shutdown(wire, socket.SHUT_RDWR)  # Beneath any TLS.

    def close(self) -> None:
        with suppress(pymysql.Error):
            self._connection.close()

    @contextmanager
    def _running(
        self, statement: Statement, limits: QueryLimits
    ) -> Iterator[tuple[Sequence[Any], list[str]]]:
        """Gives the columns, and a list that is told at the end what the server itself has cut."""
        self._limit(limits)
        with self._transaction():
            self._check(statement)
            prefix = "EXPLAIN " if statement.wants_plan else ""
            self._connection.query(prefix + statement.text, unbuffered=True)
            result = self._connection._result
            if not result.unbuffered_active:
                self.reusable = False
                raise QueryRefusedError(NO_ROWS)
            by_server: list[str] = []
            try:
                yield result.fields, by_server
            finally:
                if result.unbuffered_active:
                    self._abandon()
                result.unbuffered_active = False  # Otherwise PyMySQL drains the rest.
            if self.reusable and result.warning_count:
                warnings = self._rows("SHOW WARNINGS")
                by_server += [text for _, code, text in warnings if code in _CUT_BY_SERVER][:1]
                if by_server and statement.fails_on_warning:
                    raise QueryFailedError(by_server[0])

    def _schemas(self, others: Sequence[str]) -> list[str]:
        return [str(self._url.database), *others]

    def _accepts(self, sql: str) -> bool:
        try:
            self._rows(sql)
        except QueryFailedError:
            return False
        return True

    def _check(self, statement: Statement) -> None:
        if statement.relies_on:
            statement.check_columns(catalog.live_columns(self._rows, statement.relies_on))
        if not self._is_read_only:
            grants.require_read_only(self._rows)
        elif not returns_rows(self._connection, statement.text):
            raise QueryRefusedError(NO_ROWS)

    def _limit(self, limits: QueryLimits) -> None:
        # The pool's deadline comes first. This one holds if our process dies.
        seconds = limits.timeout + 0.5
        deadline = (
            f"max_statement_time = {seconds:f}"
            if self._product.name == "MariaDB"
            else f"max_execution_time = {int(seconds * 1000)}"
        )
        settings = f"sql_select_limit = {limits.max_rows + 1}"
        if self._zone_by_offset:
            settings += f", time_zone = '{current_offset(self._zone_by_offset)}'"
        if deadline + settings != self._settings:
            # Some servers that speak this protocol have no such deadline.
            if not self._accepts(f"SET {deadline}, {settings}"):
                self._rows(f"SET {settings}")
            self._settings = deadline + settings

    def _abandon(self) -> None:
        """Leave a result unread. A closed socket alone stops the server only at its next write."""

        def kill() -> None:
            with suppress(ConnectionLostError):
                self.interrupt()

        self.reusable = False
        threading.Thread(target=kill, name="askserve-interrupt").start()

    def _rows(self, sql: str, arguments: Any = None) -> Sequence[Any]:
        with self._translated(), self._connection.cursor() as cursor:
            cursor.execute(sql, arguments)
            rows: Sequence[Any] = cursor.fetchall()
            return rows

    def _catalog_transaction(self) -> AbstractContextManager[None]:
        self._limit(self._catalog_limits)
        return self._transaction()

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        """Ends by opening the next one, which holds no lock or snapshot until it reads."""
        try:
            with self._translated():
                yield
        finally:
            for sql in self._ending if self.reusable else ():
                self._rows(sql)

    @contextmanager
    def _translated(self) -> Iterator[None]:
        try:
            yield
        except UnicodeDecodeError:
            self.reusable = False
            raise QueryFailedError.of(
                "database.value_not_text", "A value is not valid text. Select HEX() of it."
            ) from None
        except pymysql.Error as error:
            code, message = error.args[0], str(error.args[-1])
            if code in _TIMED_OUT:
                raise QueryTimeoutError(RAN_TOO_LONG) from None
            if code == _LOCK_WAIT:
                raise QueryTimeoutError(LOCK_TIMEOUT) from None
            if code in _DISCONNECTED or not self._connection.open:
                self.reusable = False
                raise ConnectionLostError(
                    message or Notice("database.connection_closed", "the connection is closed")
                ) from None
            raise (QueryRefusedError if code == _READ_ONLY else QueryFailedError)(message) from None


CONNECTOR = Connector(
    dialect=DIALECT,
    open_session=MySQLSession,
    open_for_loading=open_for_loading,
    can_hold_the_store=True,
    has_default_database=False,
    database_is_a_path=False,
    keeps_comments_by="clause",
)
