"""Runs callers' queries on one SQLite file, as a process of its own.

SQLite cannot be interrupted inside a function call, and its memory limit is for a whole process.
This file imports only the standard library, so that it starts at once.
"""

import codecs
import sqlite3

TYPE_CHECKING = False  # Importing `typing` would take a tenth of the time to start.
if TYPE_CHECKING:
    from typing import Any

_READING = {sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_RECURSIVE}
_LONGEST_MESSAGE = 1000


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


def _connect(uri: str, lock_seconds: float, memory: int) -> sqlite3.Connection:
    connection = sqlite3.connect(uri, uri=True, timeout=lock_seconds, isolation_level=None)
    connection.execute("PRAGMA query_only = ON")
    connection.execute(f"PRAGMA hard_heap_limit = {memory}")
    connection.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)
    connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, min(memory, 10**9))
    connection.set_authorizer(_authorize)
    return connection


class _Query:
    """Gives a little more than the limits allow. Making the exact cuts is left to the service."""

    def __init__(
        self, connection: sqlite3.Connection, sql: str, cell: int, room: int, least_cell: int
    ) -> None:
        self._sizes = cell, room, least_cell
        invalid = self._invalid = set[bool]()
        keep = cell + 4

        def decode(data: bytes) -> str:
            try:
                return codecs.utf_8_decode(data[:keep], "strict", len(data) <= keep)[0]
            except UnicodeDecodeError:
                invalid.add(True)
                return data[:keep].decode(errors="replace")

        connection.text_factory = decode
        self.cursor = connection.execute(sql)

    def more(self, rows: int, room: int) -> dict[str, object]:
        cell, whole_room, least_cell = self._sizes
        keep = cell + 4
        kept: list[object] = []
        for row in self.cursor if rows else ():
            size = 0
            for value in row:
                length = len(value) if isinstance(value, (str, bytes)) else 0
                size += least_cell if length < least_cell else min(length, cell)
            if size >= cell:
                # Of a row that cannot fit, enough is kept to show that it does not.
                row = _cut(
                    row, keep, min(keep, whole_room // len(row) + 2 * least_cell), whole_room
                )
            kept.append(row)
            if len(kept) == rows or (room < size and len(kept) > 1):
                break
            room -= size
        names = [description[0] for description in self.cursor.description or ()]
        return {"names": names, "rows": kept, "has_invalid_text": bool(self._invalid)}


def _cut(row: tuple[object, ...], first: int, later: int, room: int) -> list[object]:
    """Cells are cut to `first` until they have filled `room`, and to `later` from there on."""
    cells = []
    for value in row:
        if isinstance(value, (str, bytes)):
            value = value[: first if room >= 0 else later]
            room -= min(len(value), first - 4)
        cells.append(value)
    return cells


_connection: sqlite3.Connection | None = None
_query: _Query | None = None


def main(settings: tuple[str, float, int], request: "dict[str, Any]") -> dict[str, object]:
    """Starts the request's query, or goes on with the last."""
    global _connection, _query
    try:
        _connection = _connection or _connect(*settings)
        if _query is None or "query" in request:
            _query = _Query(_connection, *request["query"])
        reply = _query.more(*request["more"])
        if request.get("closes"):
            _query.cursor.close()
        return reply
    except sqlite3.Error as error:
        _query = None  # An open cursor would hold its lock on the file.
        name = getattr(error, "sqlite_errorname", "")
        return {"error": name, "message": str(error)[:_LONGEST_MESSAGE]}
    except MemoryError:
        return {"error": "SQLITE_NOMEM", "message": ""}
