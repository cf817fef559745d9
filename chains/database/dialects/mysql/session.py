"""MySQL and MariaDB, through PyMySQL."""

import ssl
import struct
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import timedelta, tzinfo
from functools import cache
from typing import Any

import pymysql
from pymysql.constants import COMMAND, FIELD_TYPE
from pymysql.converters import encoders
from sqlalchemy import URL
from sqlalchemy.dialects.mysql.pymysql import MySQLDialect_pymysql

from chains.database import json_cells
from chains.database.catalog import Table
from chains.database.dialects.base import (
    CATALOG_SECONDS,
    CONNECT_SECONDS,
    Account,
    ConnectionLostError,
    Quote,
    Schema,
    Server,
    Session,
    Statement,
    TableKey,
    encode_rows,
)
from chains.database.dialects.mysql import catalog
from chains.database.dialects.mysql.server import Product
from chains.database.limits import QueryLimits
from chains.database.results import ColumnType, QueryResult
from chains.errors import QueryFailedError, QueryRefusedError, QueryTimeoutError
from chains.text.time_zones import current_offset

# Under these modes the server would read quotes, or the whole grammar, unlike the guard.
_MISREADING_MODES = {"ANSI", "ANSI_QUOTES", "NO_BACKSLASH_ESCAPES"}
_MISREADING_MODES |= {"DB2", "MAXDB", "MSSQL", "ORACLE", "POSTGRESQL"}
_TIMED_OUT = {1969, 3024}
_READ_ONLY = 1792
_DISCONNECTED = {1053, 1927, 4031, *range(2000, 3000)}
# GROUP_CONCAT cut, a value past max_allowed_packet, recursion ended early: each only a warning.
_CUT_BY_SERVER = {"1260", "1301", "1931"}
_BINARY_CHARSET = 63


def _duration(text: str) -> str:
    hours, minutes, seconds = text.lstrip("-").split(":")
    size = timedelta(hours=int(hours), minutes=int(minutes), seconds=float(seconds))
    return json_cells.duration(-size if text.startswith("-") else size)


_Reading = tuple[ColumnType, Callable[[Any], Any] | None]
_READINGS: dict[int, _Reading] = {
    getattr(FIELD_TYPE, name): reading
    for names, reading in dict[str, _Reading](
        {
            "TINY SHORT INT24 LONG LONGLONG YEAR": ("integer", json_cells.integer),
            "FLOAT DOUBLE": ("float", json_cells.floating),
            "DECIMAL NEWDECIMAL": ("decimal", None),
            "DATE NEWDATE": ("date", None),
            "DATETIME TIMESTAMP": ("datetime", json_cells.clock),
            "TIME": ("duration", _duration),
            "JSON": ("json", None),
            "NULL": ("unknown", None),
        }
    ).items()
    for name in names.split()
}


def _reading(field: Any) -> _Reading:
    is_binary = field.charsetnr == _BINARY_CHARSET
    return _READINGS.get(
        field.type_code, ("bytes", json_cells.binary) if is_binary else ("text", None)
    )


@cache
def _unverified_tls() -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = False
    context.verify_mode = ssl.CERT_NONE
    return context


class _Connection(pymysql.Connection):
    def _create_ssl_ctx(self, options: Any) -> Any:
        # With no TLS options nothing is verified, yet PyMySQL loads every root certificate.
        return super()._create_ssl_ctx(options or _unverified_tls())  # type: ignore[misc]


def _connect(url: URL, read_seconds: float) -> Any:
    _, options = MySQLDialect_pymysql().create_connect_args(url)
    fixed: dict[str, Any] = {
        "password": (url.password or options.get("password", "")).encode(),
        "charset": "utf8mb4",
        "use_unicode": True,
        "conv": encoders,  # No decoders: cells arrive as the server's own text.
        "client_flag": 0,
        "local_infile": False,
        "autocommit": None,
        "read_timeout": CONNECT_SECONDS,
    }
    waits: dict[str, Any] = {"connect_timeout": CONNECT_SECONDS, "write_timeout": CONNECT_SECONDS}
    try:
        connection: Any = _Connection(**{**waits, **options, **fixed})
    except (pymysql.Error, OSError, TypeError, ValueError) as error:
        raise ConnectionLostError(str(error.args[-1])) from None
    connection._read_timeout = read_seconds
    return connection


class MySQLSession(Session):
    def __init__(self, url: URL, limits: QueryLimits, zone: tzinfo | None) -> None:
        self._url = url
        self._connection = _connect(url, max(limits.timeout, CATALOG_SECONDS) + CONNECT_SECONDS)
        self._settings = ""
        self._catalog_limits = replace(limits, timeout=max(limits.timeout, CATALOG_SECONDS))
        [(modes, version)] = self._rows("SELECT @@sql_mode, VERSION()")
        self._product = Product.of(version)
        self._zone_by_offset = None if zone is None or self._set_named_zone(zone) else zone
        kept_modes = ",".join(mode for mode in modes.split(",") if mode not in _MISREADING_MODES)
        self._rows(f"SET sql_mode = '{kept_modes}', group_concat_max_len = {16 * 2**20}")
        self._limit(limits)
        # The session's mode stops DDL; the open transaction stops `SET STATEMENT tx_read_only=0`.
        self._rows("SET SESSION TRANSACTION READ ONLY")
        self._rows("START TRANSACTION READ ONLY")

    def fetch(self, statement: Statement, limits: QueryLimits) -> QueryResult:
        self._limit(limits)
        with self._transaction():
            self._describe(statement.text)
            self._connection.query(statement.text, unbuffered=True)
            result = self._connection._result
            if not result.unbuffered_active:
                self.reusable = False
                raise QueryRefusedError("Only a query that returns rows is allowed.")
            names = [field.name for field in result.fields]
            readings = [_reading(field) for field in result.fields]
            try:
                stream = iter(result._read_rowdata_packet_unbuffered, None)
                rows, cuts = json_cells.take(stream, names, limits, [kind for kind, _ in readings])
                # If sql_select_limit applied, the end of the result comes next.
                if len(rows) == limits.max_rows and "limit" not in statement.text.lower():
                    next(stream, None)
                if result.unbuffered_active:
                    self._abandon()
            finally:
                result.unbuffered_active = False  # Otherwise PyMySQL drains the rest.
            if self.reusable and result.warning_count:
                warnings = self._rows("SHOW WARNINGS")
                cuts += [text for _, code, text in warnings if code in _CUT_BY_SERVER][:1]
        encode_rows(rows, [encode for _, encode in readings])
        return QueryResult(
            [{"name": name, "type": kind} for name, (kind, _) in zip(names, readings, strict=True)],
            rows,
            bool(cuts),
            tuple(cuts),
        )

    def validate(self, sql: str) -> None:
        with self._transaction():
            self._describe(sql)

    def schema_version(self, schemas: Sequence[str]) -> object:
        self._limit(self._catalog_limits)
        with self._transaction():
            return catalog.version(self._rows, self._schemas(schemas))

    def read_schema(self, schemas: Sequence[str]) -> Schema:
        self._limit(self._catalog_limits)
        with self._transaction():
            return catalog.read(self._rows, self._schemas(schemas))

    def describe_server(self) -> Server:
        [(seconds,)] = self._rows("SELECT TIMESTAMPDIFF(SECOND, UTC_TIMESTAMP(), NOW())")
        offset = timedelta(minutes=round(int(seconds) / 60))
        return Server(self._product.title, offset, self._product.conventions)

    def row_estimates(self, tables: Sequence[Table]) -> dict[TableKey, int]:
        self._limit(self._catalog_limits)
        with self._transaction():
            return catalog.row_estimates(self._rows, sorted({each.schema for each in tables}))

    def view_definitions(self, views: Sequence[Table]) -> dict[TableKey, str]:
        self._limit(self._catalog_limits)
        with self._transaction():
            return catalog.view_definitions(self._rows, sorted({each.schema for each in views}))

    def account(
        self, tables: Sequence[Table] | None, schemas: Sequence[str], quote: Quote
    ) -> Account:
        with self._transaction():
            return catalog.account(self._rows, quote, tables, self._schemas(schemas))

    def interrupt(self) -> None:
        with _connect(self._url, CONNECT_SECONDS) as other, suppress(pymysql.OperationalError):
            other.query(f"KILL QUERY {self._connection.thread_id()}")

    def close(self) -> None:
        with suppress(pymysql.Error):
            self._connection.close()

    def _schemas(self, others: Sequence[str]) -> list[str]:
        return [str(self._url.database), *others]

    def _set_named_zone(self, zone: tzinfo) -> bool:
        """A server knows zones by name only once its zone tables are loaded."""
        try:
            self._rows("SET time_zone = %s", [getattr(zone, "key", "")])
        except QueryFailedError:
            return False
        return True

    def _limit(self, limits: QueryLimits) -> None:
        # The pool's deadline comes first. This one holds if our process dies.
        seconds = limits.timeout + 0.5
        deadline = (
            f"max_statement_time = {seconds:f}"
            if self._product.name == "MariaDB"
            else f"max_execution_time = {int(seconds * 1000)}"
        )
        settings = f"SET {deadline}, sql_select_limit = {limits.max_rows + 1}"
        if self._zone_by_offset:
            settings += f", time_zone = '{current_offset(self._zone_by_offset)}'"
        if settings != self._settings:
            self._rows(settings)
            self._settings = settings

    def _describe(self, sql: str) -> None:
        """Ask the server what `sql` would return. SET, DO, LOCK and INTO OUTFILE return nothing."""
        connection = self._connection
        connection._execute_command(COMMAND.COM_STMT_PREPARE, sql)
        handle, columns, parameters = struct.unpack("<xIHH", connection._read_packet().read(9))
        for _ in range(columns + bool(columns) + parameters + bool(parameters)):
            connection._read_packet()
        connection._execute_command(COMMAND.COM_STMT_CLOSE, struct.pack("<I", handle))
        if not columns:
            raise QueryRefusedError("Only a query that returns rows is allowed.")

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

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        """Ends by opening the next one, which holds no lock or snapshot until it reads."""
        try:
            with self._translated():
                yield
        finally:
            if self.reusable:
                self._rows("ROLLBACK AND CHAIN")

    @contextmanager
    def _translated(self) -> Iterator[None]:
        try:
            yield
        except UnicodeDecodeError:
            self.reusable = False
            raise QueryFailedError("A value is not valid text. Select HEX() of it.") from None
        except pymysql.Error as error:
            code, message = error.args[0], str(error.args[-1])
            if code in _TIMED_OUT:
                raise QueryTimeoutError(
                    "The database stopped the query: it ran too long."
                ) from None
            if code in _DISCONNECTED or not self._connection.open:
                self.reusable = False
                raise ConnectionLostError(message or "the connection is closed") from None
            raise (QueryRefusedError if code == _READ_ONLY else QueryFailedError)(message) from None
