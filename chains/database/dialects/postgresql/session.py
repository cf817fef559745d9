"""PostgreSQL, through psycopg. Every setting is local to a transaction, as PgBouncer needs."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from datetime import timedelta, tzinfo
from typing import Any

import psycopg
from psycopg.adapt import AdaptersMap
from psycopg.types.array import register_all_arrays
from psycopg.types.array import register_default_adapters as register_array_adapters
from psycopg.types.string import TextLoader
from sqlalchemy import URL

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
from chains.database.dialects.postgresql import catalog
from chains.database.limits import QueryLimits
from chains.database.results import ColumnType, QueryResult
from chains.errors import QueryFailedError, QueryRefusedError, QueryTimeoutError
from chains.text.time_zones import current_offset

_BEGIN = (
    "BEGIN READ ONLY; SET LOCAL statement_timeout = {milliseconds}; "
    "SET LOCAL standard_conforming_strings = on; SET LOCAL cursor_tuple_fraction = 1; "
    "SET LOCAL DateStyle = ISO; SET LOCAL IntervalStyle = iso_8601; "
    "SET LOCAL bytea_output = hex; SET LOCAL extra_float_digits = 3; "
    # Compiling is priced for the whole result, though only its start is read, and ignores a cancel.
    "SET LOCAL jit = off"
)
_TIMED_OUT, _READ_ONLY, _UNKNOWN_FUNCTION = "57014", "25006", "42883"
_FIXED_INTERVAL = re.compile(r"P(?:(-?\d{1,8})D)?(?:T(?:(-?\d+)H)?(?:(-?\d+)M)?(?:(-?[\d.]+)S)?)?")


def _duration(text: str) -> str:
    """A month has no fixed length, so an interval that holds one keeps its own parts."""
    if match := _FIXED_INTERVAL.fullmatch(text):
        days, hours, minutes, seconds = map(float, match.groups("0"))
        return json_cells.duration(timedelta(days, seconds, minutes=minutes, hours=hours))
    all_negative = text.startswith("P-") and not re.search(r"[A-Z]\d", text)
    return "-" + text.replace("-", "") if all_negative else text


_ENCODERS: dict[ColumnType, Callable[[Any], Any]] = {
    "boolean": lambda text: text == "t",
    "bytes": json_cells.binary,
    "datetime": json_cells.clock,
    "duration": _duration,
    "float": json_cells.floating,
    "integer": json_cells.integer,
    "time": json_cells.clock,
}


def _reading(
    oid: int,
) -> tuple[ColumnType, Callable[[Any], Any] | None, Callable[[Any], Any] | None]:
    """A type, what is done to a cell before its size is capped, and what after."""
    known = psycopg.postgres.types.get(oid)
    kind = catalog.TYPES.get(known.name, "text") if known else "text"
    unpack = (lambda text: bytes.fromhex(text[2:])) if kind == "bytes" else None
    encode = _ENCODERS.get(kind)
    if not known or oid != known.array_oid:
        return kind, unpack, encode

    def element(value: Any) -> Any:
        if isinstance(value, list):
            return [element(each) for each in value]
        return value if value is None or not encode else encode(unpack(value) if unpack else value)

    return "json", lambda items: json.dumps(element(items), ensure_ascii=False), None


def _text_adapters() -> AdaptersMap:
    """Cells arrive as the server's own text: Python's types cannot hold every value."""
    adapters = AdaptersMap(types=psycopg.postgres.types)
    adapters.register_loader(0, TextLoader)
    register_array_adapters(adapters)
    register_all_arrays(adapters)
    return adapters


class PostgreSQLSession(Session):
    def __init__(self, url: URL, limits: QueryLimits, zone: tzinfo | None) -> None:
        options: dict[str, Any] = {
            "application_name": "askserve",
            "connect_timeout": CONNECT_SECONDS,
            "keepalives_idle": 10,
            "keepalives_interval": 5,
            "tcp_user_timeout": 30_000,
            **url.translate_connect_args(username="user", database="dbname"),
            **url.query,
            "client_encoding": "utf8",
        }
        try:
            self._connection = psycopg.connect(
                autocommit=True, prepare_threshold=None, context=_text_adapters(), **options
            )
        except psycopg.Error as error:
            raise ConnectionLostError(str(error).partition("\n")[0]) from None
        self._timeout = limits.timeout
        self._zone = zone
        self._zone_name = self._known_name(zone)

    def fetch(self, statement: Statement, limits: QueryLimits) -> QueryResult:
        with self._transaction(limits.timeout), self._connection.cursor() as cursor:
            self._declare(statement.text)
            fields = cursor.execute("FETCH 0 FROM result").description or []
            names = [field.name for field in fields]
            readings = [_reading(field.type_code) for field in fields]
            before = [unpack for _, unpack, _ in readings]

            def unpacked(row: Sequence[Any]) -> list[Any]:
                cells = list(row)
                encode_rows([cells], before)
                return cells

            # Row by row, so that the size cap also bounds memory.
            stream: Any = cursor.stream(f"FETCH {limits.max_rows + 1} FROM result".encode())
            with closing(stream):
                rows, cuts = json_cells.take(
                    map(unpacked, stream) if any(before) else stream,
                    names,
                    limits,
                    [kind for kind, _, _ in readings],
                )
                if len(rows) == limits.max_rows:
                    next(stream, None)  # Reaching its end spares a cancel request.
        encode_rows(rows, [encode for _, _, encode in readings])
        return QueryResult(
            [{"name": name, "type": each[0]} for name, each in zip(names, readings, strict=True)],
            rows,
            bool(cuts),
            tuple(cuts),
        )

    def validate(self, sql: str) -> None:
        with self._transaction(self._timeout):
            self._declare(sql)

    def schema_version(self, schemas: Sequence[str]) -> object:
        with self._translated():
            return self._rows(catalog.VERSION)

    def read_schema(self, schemas: Sequence[str]) -> Schema:
        with self._catalog_transaction():
            return catalog.read(self._rows, schemas)

    def describe_server(self) -> Server:
        with self._transaction(self._timeout):
            [(seconds,)] = self._rows("SELECT extract(timezone FROM now())::int")
        major = self._connection.info.server_version // 10_000
        return Server(f"PostgreSQL {major}", timedelta(seconds=int(seconds)))

    def row_estimates(self, tables: Sequence[Table]) -> dict[TableKey, int]:
        with self._catalog_transaction():
            listed = self._rows(catalog.ROW_ESTIMATES)
        return {(schema, name): int(count) for schema, name, count in listed}

    def view_definitions(self, views: Sequence[Table]) -> dict[TableKey, str]:
        with self._catalog_transaction():
            listed = self._rows(catalog.VIEW_DEFINITIONS)
        return {(schema, name): text for schema, name, text in listed if text}

    def account(
        self, tables: Sequence[Table] | None, schemas: Sequence[str], quote: Quote
    ) -> Account:
        with self._catalog_transaction():
            return catalog.account(self._rows, quote, tables, schemas)

    def interrupt(self) -> None:
        self._connection.cancel_safe(timeout=CONNECT_SECONDS)

    def close(self) -> None:
        self._connection.close()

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

    def _rows(self, sql: str) -> Sequence[Any]:
        return self._connection.execute(sql.encode()).fetchall()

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
                self._connection.execute((begin + self._zone_setting()).encode())
                yield
            finally:
                if not self._connection.closed:
                    self._connection.execute("ROLLBACK")

    @contextmanager
    def _translated(self) -> Iterator[None]:
        try:
            yield
        except psycopg.Error as error:
            message = error.diag.message_primary or str(error).partition("\n")[0]
            if self._connection.closed:
                self.reusable = False
                raise ConnectionLostError(message) from None
            if error.sqlstate == _TIMED_OUT:
                raise QueryTimeoutError(
                    "The database stopped the query: it ran too long."
                ) from None
            # The server's hints are left out: they suggest names, and hidden ones among them.
            if error.sqlstate == _UNKNOWN_FUNCTION:
                message += ". An argument may need a cast."
            refused = error.sqlstate == _READ_ONLY
            raise (QueryRefusedError if refused else QueryFailedError)(message) from None
