"""Runs callers' queries on one SQLite file, as a process of its own.

SQLite cannot be interrupted inside a function call, and its memory limit is for a whole process.
This file is run by its path, and imports only the standard library, so that it starts at once.
"""

import codecs
import marshal
import signal
import sqlite3
from contextlib import suppress
from io import BufferedIOBase

_READING = {sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_RECURSIVE}
_LONGEST_MESSAGE = 1000


def send(pipe: BufferedIOBase, message: dict[str, object]) -> None:
    data = marshal.dumps(message)
    pipe.write(len(data).to_bytes(8))
    pipe.write(data)
    pipe.flush()


def receive(pipe: BufferedIOBase) -> bytes:
    """Empty once the other end has gone."""
    size = int.from_bytes(pipe.read(8))
    data = pipe.read(size)
    return data if len(data) == size else b""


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
    with suppress(ImportError, ValueError, OSError):
        import resource

        resource.setrlimit(resource.RLIMIT_DATA, (memory, memory))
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


def _die_after(seconds: float) -> None:
    """Holds if the service dies while a query runs. Zero lifts it."""
    if hasattr(signal, "setitimer"):
        signal.setitimer(signal.ITIMER_REAL, seconds)


def main(requests: BufferedIOBase, replies: BufferedIOBase) -> None:
    connection = None
    query: _Query | None = None
    while data := receive(requests):
        request = marshal.loads(data)
        _die_after(request["seconds"])
        try:
            connection = connection or _connect(*request["file"])
            if query is None or "query" in request:
                query = _Query(connection, *request["query"])
            reply = query.more(*request["more"])
            if request.get("closes"):
                query.cursor.close()
            send(replies, reply)
            del reply
        except sqlite3.Error as error:
            query = None  # An open cursor would hold its lock on the file.
            name = getattr(error, "sqlite_errorname", "")
            send(replies, {"error": name, "message": str(error)[:_LONGEST_MESSAGE]})
        except MemoryError:
            send(replies, {"error": "SQLITE_NOMEM", "message": ""})
        _die_after(0)


if __name__ == "__main__":
    with open(0, "rb") as from_service, open(1, "wb") as to_service:
        main(from_service, to_service)
