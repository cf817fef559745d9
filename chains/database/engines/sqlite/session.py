"""SQLite, opened read-only and behind an authorizer."""

import re
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from datetime import date, datetime, time, timedelta, tzinfo
from decimal import Decimal
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Engine, create_engine

from chains.database.catalog.schema import Column, Table
from chains.database.engines.base import (
    CONNECT_SECONDS,
    Activity,
    ConnectionLostError,
    Connector,
    Encoding,
    Pages,
    Schema,
    Server,
    Statement,
    TableKey,
    result_of,
)
from chains.database.engines.file_session import FileSession
from chains.database.engines.sqlite import catalog, worker
from chains.database.engines.sqlite.dialect import DIALECT
from chains.database.execution import capping, json_cells, paging
from chains.database.limits import QueryLimits
from chains.database.results import QueryResult
from chains.errors import QueryFailedError, QueryRefusedError
from chains.notices import Notice
from chains.runtime.child_process import ChildProcess

_LEAST_MEMORY = 128 * 2**20
_UNAVAILABLE = ("BUSY", "CANTOPEN", "CORRUPT", "IOERR", "NOTADB")
# What a build lacks, with the version that added it.
_ADDED_IN = {
    "This SQLite has no RIGHT or FULL JOIN: use LEFT JOIN.": (3, 39),
    "This SQLite has no concat() or string_agg(): use || and group_concat().": (3, 44),
}


def _stored(value: Any) -> Any:
    encode = _STORED[type(value)][1]
    return encode(value) if encode else value


def _decimal(value: float, scale: int) -> str:
    """Pads to the declared scale, and never rounds to it."""
    whole, _, fraction = f"{Decimal(repr(value)):f}".partition(".")
    return f"{whole}.{fraction.rstrip('0').ljust(scale, '0')}".rstrip(".")


def _all_parse(cells: list[Any], shape: str, parse: Callable[[str], object]) -> bool:
    try:
        return all(re.match(shape, cell) and parse(cell) is not None for cell in cells)
    except (TypeError, ValueError):
        return False


_STORED: dict[type, Encoding] = {
    int: ("integer", json_cells.integer),
    float: ("float", json_cells.floating),
    str: ("text", None),
    bytes: ("bytes", json_cells.binary),
}


def encoding_of(cells: list[Any], origin: Column | None) -> Encoding:
    """Any column may hold anything, so its declared type counts only if every value fits it."""
    stored = set(map(type, cells))
    declared = origin.type if origin else "unknown"
    if not cells:
        return declared, None
    if origin and declared == "decimal" and stored <= {int, float}:
        scale = re.search(r",\s*(\d{1,2})\s*\)", origin.declared_type)
        places = int(scale[1]) if scale else 0
        return (
            "decimal",
            lambda cell: (
                str(_stored(cell)) if abs(cell) == float("inf") else _decimal(cell, places)
            ),
        )
    if declared == "boolean" and stored == {int} and set(cells) <= {0, 1}:
        return "boolean", bool
    if declared in ("date", "datetime"):
        if _all_parse(cells, r"\d{4}-\d\d-\d\d\Z", date.fromisoformat):
            return "date", None
        if _all_parse(cells, r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d", datetime.fromisoformat):
            return "datetime", json_cells.clock
    if declared == "time" and _all_parse(cells, r"\d\d:\d\d", time.fromisoformat):
        return "time", json_cells.clock
    if declared == "json" and stored == {str}:
        return "json", None
    return _STORED[stored.pop()] if len(stored) == 1 else ("unknown", _stored)


def _origins(statement: Statement, reply: dict[str, Any]) -> Sequence[Column | None]:
    count = len(reply["names"])
    return statement.origins if len(statement.origins) == count else [None] * count


def _result(
    statement: Statement, reply: dict[str, Any], rows: list[list[Any]], cuts: Sequence[str] = ()
) -> QueryResult:
    encodings = [
        encoding_of([row[index] for row in rows if row[index] is not None], origin)
        for index, origin in enumerate(_origins(statement, reply))
    ]
    result = result_of(reply["names"], encodings, rows, cuts)
    if not reply["has_invalid_text"]:
        return result
    note = Notice(
        "database.invalid_utf8",
        "Some text is not valid UTF-8 and shows �. Select hex() of it for its bytes.",
    )
    return replace(result, warnings=(*cuts, note))


class SQLiteSession(FileSession):
    """Its own connection reads only the schema. Callers' queries go to its process."""

    def __init__(self, url: URL, limits: QueryLimits, zone: tzinfo | None) -> None:
        super().__init__(url, limits, zone)
        self._uri = f"{self._path.as_uri()}?mode=ro"
        self._file = self._identify_file()
        lock_seconds = min(limits.timeout, CONNECT_SECONDS)
        self._memory = max(_LEAST_MEMORY, 8 * limits.max_result_bytes)
        self._settings = self._uri, lock_seconds, self._memory
        # A large sort goes to a temporary file.
        self._child = ChildProcess(
            worker.__file__, memory=self._memory, reserves_addresses=True, writes_large_files=True
        )
        with self._translated():
            self._connection = sqlite3.connect(
                self._uri,
                uri=True,
                timeout=lock_seconds,
                isolation_level=None,
                check_same_thread=False,
            )
        self._connection.text_factory = lambda data: data.decode(errors="replace")

    def fetch(self, statement: Statement, limits: QueryLimits) -> QueryResult:
        prefix = "EXPLAIN QUERY PLAN " if statement.wants_plan else ""
        reply = self._ask(prefix, statement, limits.max_rows + 1, limits)
        rows, cuts = capping.take(reply["rows"], reply["names"], limits)
        return _result(statement, reply, rows, cuts)

    def pages(self, statement: Statement, limits: QueryLimits) -> Pages:
        # The first part is one row, since only it tells how wide the rest are.
        reply = self._ask("", statement, 1, limits, stays_open=True)

        def every_row() -> Iterator[Sequence[Any]]:
            nonlocal reply
            at_once = paging.rows_in_a_page(len(reply["names"]))
            while reply["rows"]:
                yield from reply["rows"]
                reply = self._request(limits, more=(at_once, paging.PAGE_BYTES))

        for rows in paging.split(every_row(), limits):
            page = _result(statement, reply, rows)
            # One stray value must not make text of the dates that share its page.
            for column, origin in zip(page.columns, _origins(statement, reply), strict=True):
                if origin and origin.type in ("date", "datetime", "time"):
                    column["type"] = origin.type
            yield page

    def validate(self, statement: Statement) -> None:
        self._ask("EXPLAIN ", statement, 0, self._limits)

    def schema_version(self, schemas: Sequence[str]) -> object:
        with self._translated():
            return self._file, self._connection.execute("PRAGMA schema_version").fetchall()

    def read_schema(self, schemas: Sequence[str]) -> Schema:
        with self._translated():
            return catalog.read(self._connection)

    def describe_server(self) -> Server:
        version = sqlite3.sqlite_version_info
        conventions = [text for text, since in _ADDED_IN.items() if version < since]
        offset = datetime.now(self._zone).utcoffset() or timedelta()
        if minutes := int(offset.total_seconds() / 60):
            shift = f"{minutes:+} minutes" if minutes % 60 else f"{minutes // 60:+} hours"
            conventions.append(
                f"'now' and CURRENT_DATE are in UTC. Today is date('now', '{shift}'), "
                "and other modifiers go after that one."
            )
        return Server(f"SQLite {version[0]}.{version[1]}", timedelta(), conventions)

    def row_estimates(self, tables: Sequence[Table]) -> dict[TableKey, int]:
        with self._translated():
            return catalog.row_estimates(self._connection, tables)

    def view_definitions(self, views: Sequence[Table]) -> dict[TableKey, str]:
        with self._translated():
            return catalog.view_definitions(self._connection)

    def activity(self) -> Activity:
        try:
            with closing(sqlite3.connect(self._uri, uri=True, timeout=0)) as other:
                other.execute("PRAGMA schema_version")
        except sqlite3.Error as error:
            return "locked" if error.sqlite_errorcode == sqlite3.SQLITE_BUSY else "working"
        return "working"

    def interrupt(self) -> None:
        self._connection.interrupt()
        super().interrupt()

    def close(self) -> None:
        super().close()
        self._connection.close()

    def _ask(
        self,
        prefix: str,
        statement: Statement,
        rows: int,
        limits: QueryLimits,
        *,
        stays_open: bool = False,
    ) -> dict[str, Any]:
        sizes = capping.cell_limit(limits), limits.max_result_bytes, capping.LEAST_CELL_BYTES
        return self._request(
            limits,
            statement,
            query=(prefix + statement.text, *sizes),
            more=(rows, limits.max_result_bytes),
            closes=not stays_open,
        )

    def _request(
        self, limits: QueryLimits, started: Statement | None = None, **request: object
    ) -> dict[str, Any]:
        with self._translated():
            reply: dict[str, Any] = self._call(limits.timeout, self._settings, request)
            if started:
                # Afterwards, so that any column that the query could have seen is seen here too.
                started.check_columns(catalog.live_columns(self._connection, started.relies_on))
        if "error" in reply:
            raise self._error(reply["error"], reply["message"])
        return reply

    def _error(self, kind: str, message: str) -> Exception:
        kind = kind.removeprefix("SQLITE_")
        if kind in ("MemoryError", "NOMEM", "TOOBIG"):
            self._child.close()
            return QueryFailedError.of(
                "database.value_too_big",
                "A value or a row is too big: a query may use {megabytes:,} MiB. Select "
                "length() or substr() of long values.",
                megabytes=self._memory >> 20,
            )
        if kind.startswith(_UNAVAILABLE):
            return ConnectionLostError(message)
        return (QueryRefusedError if kind in ("AUTH", "READONLY") else QueryFailedError)(message)

    def _identify_file(self) -> int:
        with self._file_errors():
            return self._path.stat().st_ino

    @contextmanager
    def _translated(self) -> Iterator[None]:
        if self._identify_file() != self._file:
            raise ConnectionLostError(Notice("database.file_replaced", "its file was replaced"))
        try:
            yield
        except sqlite3.Error as error:
            raise self._error(getattr(error, "sqlite_errorname", ""), str(error)) from None


def open_for_loading(url: URL) -> Engine:
    file = Path(str(url.database)).expanduser()
    return create_engine(url.set(drivername="sqlite", database=str(file)))


CONNECTOR = Connector(
    dialect=DIALECT,
    open_session=SQLiteSession,
    open_for_loading=open_for_loading,
    can_hold_the_store=True,
    has_default_database=False,
    database_is_a_path=True,
    keeps_comments_by="source text",
)
