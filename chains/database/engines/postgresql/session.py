"""PostgreSQL, through psycopg. Every setting is local to a transaction, as PgBouncer needs."""

from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from datetime import timedelta, tzinfo
from typing import Any

import psycopg
from sqlalchemy import URL

from chains.database.catalog.schema import Table
from chains.database.engines.base import (
    CATALOG_SECONDS,
    CONNECT_SECONDS,
    LOCK_TIMEOUT,
    LONGEST_MESSAGE,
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
from chains.database.engines.postgresql import catalog, cells
from chains.database.engines.postgresql.connecting import connect, open_for_loading
from chains.database.engines.postgresql.dialect import DIALECT
from chains.database.engines.postgresql.wire import Wire
from chains.database.execution import capping, paging
from chains.database.limits import QueryLimits
from chains.database.results import QueryResult
from chains.errors import QueryFailedError, QueryRefusedError, QueryTimeoutError
from chains.notices import Notice
from chains.text.time_zones import current_offset

_BEGIN = (
    "BEGIN ISOLATION LEVEL READ COMMITTED, READ ONLY; "
    "SET LOCAL statement_timeout = {milliseconds}; "
    "SET LOCAL standard_conforming_strings = on; SET LOCAL cursor_tuple_fraction = 1; "
    "SET LOCAL DateStyle = ISO; SET LOCAL IntervalStyle = iso_8601; "
    "SET LOCAL bytea_output = hex; SET LOCAL extra_float_digits = 3; "
    # Compiling is priced for the whole result, though only its start is read, and ignores a cancel.
    "SET LOCAL jit = off"
)
_TIMED_OUT, _READ_ONLY, _UNKNOWN_FUNCTION, _LOCK_WAIT = "57014", "25006", "42883", "55P03"
# What a socket may hold besides the row that is being read.
_BUFFERED_BYTES = 8 * 2**20
_FETCHED_AT_ONCE = 5000


class PostgreSQLSession(Session):
    def __init__(self, url: URL, limits: QueryLimits, zone: tzinfo | None) -> None:
        self._url = url
        self._connection = connect(url)
        self._backend = self._connection.info.backend_pid
        self._wire = Wire(self._connection.fileno())
        self._limits = limits
        self._zone = zone
        self._zone_name = self._known_name(zone)

    def fetch(self, statement: Statement, limits: QueryLimits) -> QueryResult:
        with self._checked(statement, limits) as fields, self._connection.cursor() as cursor:
            if statement.wants_plan:
                names, formats = ["QUERY PLAN"], [cells.CellFormat("text", None, None)]
                command = f"EXPLAIN (ANALYZE false) {statement.text}"
            else:
                names = [field.name for field in fields]
                formats = [cells.format_of(field) for field in fields]
                self._declare(cells.with_cut_cells(statement.text, fields, limits))
                command = f"FETCH {limits.max_rows + 1} FROM result"

            # Row by row, so that the size cap also bounds memory.
            stream: Any = cursor.stream(command.encode())
            with closing(stream):
                kinds = [cell_format.kind for cell_format in formats]
                arriving = cells.unpacked(formats, self._wire.counted(stream))
                rows, cuts = capping.take(arriving, names, limits, kinds)
                if len(rows) == limits.max_rows:
                    next(stream, None)  # Reaching its end spares a cancel request.
        return result_of(names, [(each.kind, each.encode) for each in formats], rows, cuts)

    def pages(self, statement: Statement, limits: QueryLimits) -> Pages:
        with self._checked(statement, limits) as fields, closing(self._declared_rows()) as every:
            names = [field.name for field in fields]
            formats = [cells.format_of(field) for field in fields]
            self._declare(cells.with_cut_cells(statement.text, fields, limits))
            for rows in paging.split(cells.unpacked(formats, self._wire.counted(every)), limits):
                yield result_of(names, [(each.kind, each.encode) for each in formats], rows)

    def validate(self, statement: Statement) -> None:
        with self._checked(statement, self._limits):
            self._declare(statement.text)

    def schema_version(self, schemas: Sequence[str]) -> object:
        with self._translated():
            return self._rows(catalog.VERSION)

    def read_schema(self, schemas: Sequence[str]) -> Schema:
        with self._catalog_transaction():
            return catalog.read(self._rows, schemas)

    def describe_server(self) -> Server:
        with self._transaction(self._limits.timeout):
            [(seconds,)] = self._rows("SELECT extract(timezone FROM now())::int")
        major = self._connection.info.server_version // 10_000
        return Server(f"PostgreSQL {major}", timedelta(seconds=int(seconds)))

    def row_estimates(self, tables: Sequence[Table]) -> dict[TableKey, int]:
        with self._catalog_transaction():
            listed = self._rows(catalog.ROW_ESTIMATES)
        return {(schema, name): int(count) for schema, name, count in listed}

    def view_definitions(self, views: Sequence[Table]) -> dict[TableKey, str]:
        with self._catalog_transaction():
            return catalog.view_definitions(self._rows, views)

    def account(self, tables: Sequence[Table] | None, schemas: Sequence[str]) -> Account:
        with self._catalog_transaction():
            return catalog.account(self._rows, tables, schemas)

    def activity(self) -> Activity:
        listed = f"SELECT wait_event_type, state FROM pg_stat_activity WHERE pid = {self._backend}"
        with connect(self._url) as other, suppress(psycopg.Error):
            for waits_for, state in other.execute(listed.encode()):
                if waits_for == "Lock":
                    return "locked"
                if (state or "").startswith("idle"):
                    return "idle"
        return "working"

    def interrupt(self) -> None:
        self._connection.cancel_safe(timeout=CONNECT_SECONDS)

    def sever(self) -> None:
        self._wire.sever()

    def close(self) -> None:
        self._connection.close()
        self._wire.close()

    def _known_name(self, zone: tzinfo | None) -> str:
        """Empty for an offset, and for a zone newer than the server's list."""
        if name := getattr(zone, "key", ""):
            with suppress(QueryFailedError), self._translated():
                self._rows(f"SELECT now() AT TIME ZONE '{name}'")
                return name
        return ""

    def _zone_setting(self) -> str:
        if self._zone is None:
            return ""
        # As a plain string, an offset would be read with POSIX's opposite sign.
        offset = f"INTERVAL '{current_offset(self._zone)}' HOUR TO MINUTE"
        return "; SET LOCAL TIME ZONE " + (f"'{self._zone_name}'" if self._zone_name else offset)

    def _declare(self, sql: str) -> None:
        # A cursor takes only a query, and the binary protocol only one statement.
        self._connection.execute(f"DECLARE result NO SCROLL CURSOR FOR {sql}".encode(), binary=True)

    def _declared_rows(self) -> Generator[Sequence[Any], None, None]:
        """In parts, since the server stores all that one FETCH asks for before it sends any."""
        count = _FETCHED_AT_ONCE
        while count == _FETCHED_AT_ONCE:
            count = 0
            with self._connection.cursor() as cursor:
                stream: Any = cursor.stream(f"FETCH {_FETCHED_AT_ONCE} FROM result".encode())
                with closing(stream):
                    for row in stream:
                        count += 1
                        yield row

    def _rows(self, sql: str) -> Sequence[Any]:
        return self._connection.execute(sql.encode()).fetchall()

    @contextmanager
    def _checked(self, statement: Statement, limits: QueryLimits) -> Iterator[list[psycopg.Column]]:
        """Gives the query's columns. Asking for them locks its tables against any change."""
        # Bytes travel as hexadecimal.
        largest_row = 2 * limits.max_result_bytes + _BUFFERED_BYTES
        with self._transaction(limits.timeout), self._wire.limited_to(largest_row):
            probe = cells.columns_only(statement.text).encode()
            fields = self._connection.execute(probe, binary=True).description or []
            if statement.relies_on:
                statement.check_columns(catalog.live_columns(self._rows, statement.relies_on))
            yield fields

    @contextmanager
    def _catalog_transaction(self) -> Iterator[None]:
        with self._transaction(CATALOG_SECONDS):
            # After a migration the catalog's statistics are stale, and its joins turn quadratic.
            self._connection.execute("SET LOCAL enable_nestloop = off")
            yield

    @contextmanager
    def _transaction(self, seconds: float) -> Iterator[None]:
        with self._translated():
            try:
                # The pool's deadline comes first. This one holds if our process dies.
                begin = _BEGIN.format(milliseconds=int(seconds * 1000) + 500)
                # A pooler makes up a process id, and may lend another process each time.
                begin += f"{self._zone_setting()}; SELECT pg_catalog.pg_backend_pid()"
                [(backend,)] = self._connection.execute(begin.encode()).set_result(-1)
                self._backend = int(backend)
                yield
            finally:
                if not self._connection.closed:
                    self._backend = self._connection.info.backend_pid
                    self._connection.execute("ROLLBACK")

    @contextmanager
    def _translated(self) -> Iterator[None]:
        try:
            yield
        except psycopg.Error as error:
            message = error.diag.message_primary or str(error).partition("\n")[0]
            message = message[:LONGEST_MESSAGE]
            if self._wire.flooded:
                self.reusable = False
                raise QueryFailedError.of(
                    "database.reply_too_large",
                    "The database's reply is too large to read. It may be an error that "
                    "quotes a huge value: use left() or length() on long values.",
                ) from None
            if error.sqlstate == _LOCK_WAIT:
                raise QueryTimeoutError(LOCK_TIMEOUT) from None
            if self._connection.closed:
                self.reusable = False
                raise ConnectionLostError(message) from None
            if error.sqlstate == _TIMED_OUT:
                raise QueryTimeoutError(RAN_TOO_LONG) from None
            # The server's hints are left out: they suggest names, and hidden ones among them.
            if error.sqlstate == _UNKNOWN_FUNCTION:
                message = Notice(
                    "database.may_need_cast", "{cause}. An argument may need a cast.", cause=message
                )
            refused = error.sqlstate == _READ_ONLY
            raise (QueryRefusedError if refused else QueryFailedError)(message) from None


CONNECTOR = Connector(
    dialect=DIALECT,
    open_session=PostgreSQLSession,
    open_for_loading=open_for_loading,
    can_hold_the_store=True,
    has_default_database=True,
    database_is_a_path=False,
    keeps_comments_by="statement",
)
