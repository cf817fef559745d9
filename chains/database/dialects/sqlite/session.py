"""SQLite, opened read-only and behind an authorizer."""

import re
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from datetime import date, datetime, time, timedelta, tzinfo
from decimal import Decimal
from pathlib import Path
from typing import Any

from sqlalchemy import URL

from chains.database import json_cells
from chains.database.catalog import Column, Table
from chains.database.dialects.base import (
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
from chains.database.dialects.sqlite import catalog
from chains.database.limits import QueryLimits
from chains.database.results import ColumnType, QueryResult
from chains.errors import QueryFailedError, QueryRefusedError

_READING = {sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_RECURSIVE}
_LONGEST_VALUE = 128 * 2**20
_UNAVAILABLE = ("BUSY", "CANTOPEN", "CORRUPT", "IOERR", "NOTADB")
# What a build lacks, with the version that added it.
_ADDED_IN = {
    "This SQLite has no RIGHT or FULL JOIN: use LEFT JOIN.": (3, 39),
    "This SQLite has no concat() or string_agg(): use || and group_concat().": (3, 44),
}


def _authorize(action: int, first: str | None, second: str | None, *_: str | None) -> int:
    allowed = (
        action in _READING
        or (
            action == sqlite3.SQLITE_FUNCTION and second not in ("load_extension", "fts3_tokenizer")
        )
        # SQLite asks for these two itself when json_each or a full-text table is first used.
        or (action, first) == (sqlite3.SQLITE_UPDATE, "sqlite_master")
        or (action, first) == (sqlite3.SQLITE_PRAGMA, "data_version")
    )
    return sqlite3.SQLITE_OK if allowed else sqlite3.SQLITE_DENY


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


_Reading = tuple[ColumnType, Callable[[Any], Any] | None]
_STORED: dict[type, _Reading] = {
    int: ("integer", json_cells.integer),
    float: ("float", json_cells.floating),
    str: ("text", None),
    bytes: ("bytes", json_cells.binary),
}


def _reading(cells: list[Any], origin: Column | None) -> _Reading:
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


class SQLiteSession(Session):
    def __init__(self, url: URL, limits: QueryLimits, zone: tzinfo | None) -> None:
        self._path = Path(str(url.database)).expanduser().absolute()
        self._zone = zone
        self._file = self._identify_file()
        self._met_invalid_text = False
        with self._translated():
            self._connection = sqlite3.connect(
                f"{self._path.as_uri()}?mode=ro",
                uri=True,
                timeout=min(limits.timeout, CONNECT_SECONDS),
                isolation_level=None,
                check_same_thread=False,
            )
            self._connection.execute("PRAGMA query_only = ON")
        self._connection.text_factory = self._decode
        self._connection.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)
        self._connection.setlimit(
            sqlite3.SQLITE_LIMIT_LENGTH, min(max(_LONGEST_VALUE, limits.max_cell_bytes), 10**9)
        )
        self._connection.set_authorizer(_authorize)

    def fetch(self, statement: Statement, limits: QueryLimits) -> QueryResult:
        self._met_invalid_text = False
        with self._translated(), closing(self._connection.execute(statement.text)) as cursor:
            names = [description[0] for description in cursor.description or ()]
            rows, cuts = json_cells.take(cursor, names, limits)
        origins = statement.origins if len(statement.origins) == len(names) else [None] * len(names)
        readings = [
            _reading([row[index] for row in rows if row[index] is not None], origin)
            for index, origin in enumerate(origins)
        ]
        encode_rows(rows, [encode for _, encode in readings])
        notes = ["Some text is not valid UTF-8 and shows \ufffd. Select hex() of it for its bytes."]
        return QueryResult(
            [{"name": name, "type": kind} for name, (kind, _) in zip(names, readings, strict=True)],
            rows,
            bool(cuts),
            tuple(cuts + notes if self._met_invalid_text else cuts),
        )

    def validate(self, sql: str) -> None:
        with self._translated():
            self._connection.execute(f"EXPLAIN {sql}").close()

    def schema_version(self, schemas: Sequence[str]) -> object:
        with self._trusted():
            return self._file, self._connection.execute("PRAGMA schema_version").fetchall()

    def read_schema(self, schemas: Sequence[str]) -> Schema:
        with self._trusted():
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

    def account(
        self, tables: Sequence[Table] | None, schemas: Sequence[str], quote: Quote
    ) -> Account:
        return Account()

    def interrupt(self) -> None:
        self._connection.interrupt()

    def close(self) -> None:
        self._connection.close()

    def _decode(self, data: bytes) -> str:
        try:
            return data.decode()
        except UnicodeDecodeError:
            self._met_invalid_text = True
            return data.decode(errors="replace")

    def _identify_file(self) -> int:
        try:
            return self._path.stat().st_ino
        except OSError as error:
            raise ConnectionLostError(f"{self._path.name}: {error.strerror}") from None

    @contextmanager
    def _trusted(self) -> Iterator[None]:
        """Lifts the authorizer for our own PRAGMAs. Restoring it expires cached statements."""
        self._connection.set_authorizer(None)
        try:
            with self._translated():
                yield
        finally:
            self._connection.set_authorizer(_authorize)

    @contextmanager
    def _translated(self) -> Iterator[None]:
        if self._identify_file() != self._file:
            raise ConnectionLostError("its file was replaced")
        try:
            yield
        except sqlite3.Error as error:
            name = getattr(error, "sqlite_errorname", "").removeprefix("SQLITE_")
            if name.startswith(_UNAVAILABLE):
                raise ConnectionLostError(str(error)) from None
            refused = name in ("AUTH", "READONLY")
            raise (QueryRefusedError if refused else QueryFailedError)(str(error)) from None
