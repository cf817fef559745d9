"""Reads one DuckDB file, as a process of its own.

DuckDB cannot be interrupted inside a function call, and its own memory limit leaves out what
functions build. This file imports nothing of the service, so that it starts quickly.
"""

import json
import os
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib import import_module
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
        self._is_streaming = False
        self._busy, self._asked = threading.Lock(), threading.Event()
        threading.Thread(target=self._release_when_idle, daemon=True).start()

    def answer(self, method: str, *arguments: object) -> object:
        with self._busy:
            try:
                return getattr(self, method)(*arguments)
            except Exception:
                self._is_streaming = False
                raise
            finally:
                self._asked.set()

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
        self._is_streaming = True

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
        self._is_streaming = False
        self._held().execute("SELECT 1").fetchall()

    def hold_to(self, memory: int) -> None:
        """Settings are locked, so the file is opened anew."""
        self._is_streaming = False
        self.release()
        self._memory = memory

    def release(self) -> None:
        if self._open and not self._is_streaming:
            self._open.close()
            self._open = None

    def _release_when_idle(self) -> None:
        """First the file, and later the process with its memory."""
        while True:
            was_asked = self._asked.wait(_IDLE_SECONDS)
            self._asked.clear()
            time.sleep(_RELEASE_SECONDS)
            with self._busy:
                if not (self._asked.is_set() or self._is_streaming):
                    self.release()
                    if not was_asked:
                        os._exit(0)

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


_reader = cache(_Reader)


def main(settings: tuple[str, int, str, float] | None, *request: Any) -> object:
    """With no settings, it only loads DuckDB."""
    if settings is None:
        return import_module("duckdb").__name__
    return _reader(*settings).answer(*request)
