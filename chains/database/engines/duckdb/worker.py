"""Reads one DuckDB file, as a process of its own.

DuckDB cannot be interrupted inside a function call, and its own memory limit leaves out what
functions build. This file is run by its path, and imports nothing of the service.
"""

import json
import marshal
import os
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from io import BufferedIOBase
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

# Every other one reads files or settings, changes them, or runs a text as a query.
TABLE_FUNCTIONS = frozenset({"generate_series", "json_each", "json_tree", "range", "unnest"})
_SETTINGS = {
    "allow_community_extensions": False,
    "allow_persistent_secrets": False,
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "python_enable_replacements": False,
    "temp_directory": "",
    "threads": min(os.cpu_count() or 1, 4),
}
_LOCKS = "SET enable_external_access = false; SET lock_configuration = true"
# Nobody can write to a DuckDB file while it is open for reading.
_RELEASE_SECONDS = 1
_IDLE_SECONDS = 60
# For the program itself, and its threads' stacks.
_OWN_MEMORY = 384 * 2**20
_LONGEST_MESSAGE = 1000


class NotAQueryError(Exception):
    pass


class NotATableError(Exception):
    pass


class LockedError(Exception):
    pass


class UnreadableError(Exception):
    pass


def version_of(path: str) -> list[tuple[int, int, int]]:
    """Changes when the file is replaced, or written to, directly or through its log."""
    found = [Path(path).stat()]
    with suppress(OSError):
        found.append(Path(f"{path}.wal").stat())
    return [(each.st_ino, each.st_size, each.st_mtime_ns) for each in found]


def _parts(tree: Any) -> Iterator[dict[str, Any]]:
    waiting = [tree]
    while waiting:
        if isinstance(node := waiting.pop(), dict):
            yield node
            waiting += node.values()
        elif isinstance(node, list):
            waiting += node


class _Reader:
    """Each request names one of its public methods."""

    def __init__(self, path: str, memory: int, zone: str, lock_seconds: float) -> None:
        self._path, self._memory, self._zone, self._lock_seconds = path, memory, zone, lock_seconds
        self._open: DuckDBPyConnection | None = None
        self._version: object = None
        self.is_streaming = False

    def rows(self, sql: str) -> list[Any]:
        """For the service's own statements."""
        return self._connection().execute(sql).fetchall()

    def describe(self, sql: str) -> list[tuple[str, str]]:
        """A query's columns and their types. Raises unless DuckDB's own parser finds it plain."""
        connection = self._connection()
        statements = connection.extract_statements(sql)
        serialized = connection.execute("SELECT system.main.json_serialize_sql(?)", [sql])
        tree = json.loads(serialized.fetchall()[0][0])
        if len(statements) != 1 or tree["error"]:
            raise NotAQueryError
        for node in _parts(tree):
            if node.get("type") == "SHOW_REF" or (
                node.get("type") == "TABLE_FUNCTION"
                and node["function"].get("function_name", "").lower() not in TABLE_FUNCTIONS
            ):
                raise NotATableError
        return [(row[0], row[1]) for row in connection.execute(f"DESCRIBE {sql}").fetchall()]

    def start(self, sql: str) -> None:
        """On the file as `describe` found it."""
        self._held().execute(sql)
        self.is_streaming = True

    def more(self, rows: int, room: int, cell: int) -> tuple[list[Any], bool]:
        """Rows until either limit is passed, and whether they are the last."""
        kept: list[Any] = []
        fetch = self._held().fetchone
        while len(kept) < rows and (room >= 0 or len(kept) < 2):
            if (row := fetch()) is None:
                return kept, True
            kept.append(row)
            for value in row:
                if isinstance(value, (str, bytes)):
                    room -= min(len(value), cell)
        return kept, False

    def finish(self) -> None:
        self.is_streaming = False
        self._held().execute("SELECT 1").fetchall()

    def hold_to(self, memory: int) -> None:
        """Settings are locked, so the file is opened anew."""
        self.is_streaming = False
        self.release()
        self._memory = memory

    def release(self) -> None:
        if self._open and not self.is_streaming:
            self._open.close()
            self._open = None

    def _held(self) -> "DuckDBPyConnection":
        return self._open or self._connection()

    def _connection(self) -> "DuckDBPyConnection":
        import duckdb

        deadline = time.monotonic() + self._lock_seconds
        if self._open and version_of(self._path) != self._version:
            self.release()
        while not self._open:
            self._version = version_of(self._path)
            settings: dict[str, Any] = {"memory_limit": f"{self._memory}B", **_SETTINGS}
            try:
                # The prefix keeps a file of another kind from being handed to an extension.
                connection = duckdb.connect(f"duckdb:{self._path}", read_only=True, config=settings)
            except duckdb.Error as error:
                if "lock" not in str(error).replace(self._path, "").split():
                    raise UnreadableError(str(error)) from None
                if time.monotonic() > deadline:
                    raise LockedError from None
                time.sleep(0.05)
                continue
            if self._zone:
                connection.execute("SET TimeZone = ?", [self._zone])
            connection.execute(f"SET enable_progress_bar = false; {_LOCKS}")
            self._open = connection
        return self._open


def _die_after(seconds: float) -> None:
    """Holds if the service dies while a query runs."""
    if hasattr(signal, "setitimer"):
        signal.setitimer(signal.ITIMER_REAL, seconds)


def _limit_memory(size: int) -> None:
    with suppress(ImportError, ValueError, OSError):
        import resource

        resource.setrlimit(resource.RLIMIT_DATA, (size, size))


def main(requests: BufferedIOBase, replies: BufferedIOBase) -> None:
    reader: _Reader | None = None
    busy, asked = threading.Lock(), threading.Event()

    def release_when_idle() -> None:
        while asked.wait():
            asked.clear()
            time.sleep(_RELEASE_SECONDS)
            with busy:
                if reader and not asked.is_set():
                    reader.release()

    threading.Thread(target=release_when_idle, daemon=True).start()
    while size := int.from_bytes(requests.read(8)):
        request = marshal.loads(requests.read(size))
        _die_after(request["seconds"])
        with busy:
            if reader is None:
                _limit_memory(request["file"][1] + _OWN_MEMORY)
                reader = _Reader(*request["file"])
            try:
                reply = {"value": getattr(reader, request["method"])(*request["arguments"])}
                data = marshal.dumps(reply)
            except Exception as error:
                reader.is_streaming = False
                message = str(error)[:_LONGEST_MESSAGE]
                data = marshal.dumps({"error": type(error).__name__, "message": message})
            asked.set()
        replies.write(len(data).to_bytes(8))
        replies.write(data)
        replies.flush()
        _die_after(0 if reader.is_streaming else _IDLE_SECONDS)


if __name__ == "__main__":
    sys.path[:] = sys.argv[1:]
    with open(0, "rb") as from_service, os.fdopen(os.dup(1), "wb") as to_service:
        os.dup2(2, 1)  # Whatever DuckDB prints must not be taken for a reply.
        main(from_service, to_service)
    os._exit(0)
