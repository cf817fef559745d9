"""DuckDB, opened read-only and with no way to other files, in a process of its own."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime, timedelta, tzinfo
from importlib.metadata import version
from typing import Any

from sqlalchemy import URL

from chains.database.catalog.schema import Table
from chains.database.engines.base import (
    CATALOG_SECONDS,
    CONNECT_SECONDS,
    NO_ROWS,
    ConnectionLostError,
    Connector,
    Pages,
    RunAgainError,
    Schema,
    Server,
    StaleSchemaError,
    Statement,
    TableKey,
    result_of,
)
from chains.database.engines.duckdb import catalog, cells, worker
from chains.database.engines.duckdb.dialect import DIALECT
from chains.database.engines.duckdb.loading import open_for_loading
from chains.database.engines.duckdb.process import MEMORY_MB, process_for
from chains.database.engines.file_session import FileSession
from chains.database.execution import capping, paging
from chains.database.limits import QueryLimits
from chains.database.results import QueryResult
from chains.errors import ConfigurationError, QueryFailedError, QueryRefusedError
from chains.notices import Notice
from chains.text.time_zones import current_offset

_LEAST_MEMORY_MB, _SCANNING_MB = 64, 40
_UNAVAILABLE = ("UnreadableError", "FatalException", "IOException", "FileNotFoundError")
_CONVENTIONS = (
    "Dates are not text: use date_trunc('month', d), year(d), strftime(d, '%Y-%m'), "
    "d - INTERVAL 7 DAY and date_diff('day', earlier, later).",
    "Division by zero gives infinity: divide by nullif(x, 0).",
)


class _OutOfMemoryError(QueryFailedError):
    """The process has been ended. The next one has all of its memory."""


def _memory_mb(url: URL) -> int:
    given = str(url.query.get("memory_mb", MEMORY_MB))
    if url.query.keys() - {"memory_mb"} or not given.isdecimal() or int(given) < _LEAST_MEMORY_MB:
        raise ConfigurationError.of(
            "duckdb.bad_option",
            "A DuckDB URL takes one option, memory_mb, a number from {least} up.",
            least=_LEAST_MEMORY_MB,
        )
    return int(given)


def _zone_name(zone: tzinfo | None) -> str:
    return "" if zone is None else getattr(zone, "key", "") or f"GMT{current_offset(zone)}"


class DuckDBSession(FileSession):
    def __init__(self, url: URL, limits: QueryLimits, zone: tzinfo | None) -> None:
        super().__init__(url, limits, zone)
        self._memory_mb = _memory_mb(url)
        self._needs_all_memory = False
        self._live: tuple[object, dict[TableKey, set[str]]] | None = None
        self.schema_version(())
        lock_seconds = min(limits.timeout / 2, CONNECT_SECONDS)
        memory = self._memory_mb * 2**20
        self._settings = str(self._path), memory, _zone_name(zone), lock_seconds
        self._child = process_for(self._path, self._memory_mb)

    def fetch(self, statement: Statement, limits: QueryLimits) -> QueryResult:
        with self._checked(statement):
            names, declared = self._describe(statement, limits)
            longest, most = capping.cell_limit(limits), limits.max_rows + 1
            if statement.wants_plan:
                names, declared = ["plan"], ["VARCHAR"]
                plans = self._ask(limits.timeout, "rows", f"EXPLAIN {statement.text}")
                found = [[line] for _, plan in plans for line in plan.splitlines()]
            else:
                readable = cells.readable(statement.text, declared, longest)
                self._ask(limits.timeout, "start", f"{readable} LIMIT {most}")
                found, _ = self._ask(limits.timeout, "more", most, limits.max_result_bytes, longest)
                self._ask(limits.timeout, "finish")
        kinds = [cells.type_of(each) for each in declared]
        rows, cuts = capping.take(found, names, limits, kinds)
        return result_of(names, [(kind, cells.ENCODERS.get(kind)) for kind in kinds], rows, cuts)

    def pages(self, statement: Statement, limits: QueryLimits) -> Pages:
        """DuckDB keeps what it has scanned until its memory is full, so it first gets little."""
        if not self._needs_all_memory:
            self._ask(limits.timeout, "hold_to", _SCANNING_MB * 2**20)
        try:
            with self._checked(statement):
                names, declared = self._describe(statement, limits)
                encodings = [
                    (kind, cells.ENCODERS.get(kind)) for kind in map(cells.type_of, declared)
                ]
                for rows in paging.split(self._every_row(statement, declared, limits), limits):
                    yield result_of(names, encodings, rows)
        except _OutOfMemoryError:
            if self._needs_all_memory:
                raise
            self._needs_all_memory = True
            raise RunAgainError from None

    def validate(self, statement: Statement) -> None:
        with self._checked(statement):
            self._describe(statement, self._limits)

    def schema_version(self, schemas: Sequence[str]) -> object:
        with self._file_errors():
            return worker.version_of(str(self._path))

    def read_schema(self, schemas: Sequence[str]) -> Schema:
        return catalog.read(self._rows)

    def describe_server(self) -> Server:
        offset = datetime.now().astimezone(self._zone).utcoffset() or timedelta()
        return Server(f"DuckDB {'.'.join(version('duckdb').split('.')[:2])}", offset, _CONVENTIONS)

    def row_estimates(self, tables: Sequence[Table]) -> dict[TableKey, int]:
        return catalog.row_estimates(self._rows)

    def view_definitions(self, views: Sequence[Table]) -> dict[TableKey, str]:
        return catalog.view_definitions(self._rows)

    def _every_row(
        self, statement: Statement, declared: Sequence[str], limits: QueryLimits
    ) -> Iterator[Sequence[Any]]:
        longest, at_once = capping.cell_limit(limits), paging.rows_in_a_page(len(declared))
        self._ask(limits.timeout, "start", cells.readable(statement.text, declared, longest))
        is_last = False
        while not is_last:
            rows, is_last = self._ask(limits.timeout, "more", at_once, paging.PAGE_BYTES, longest)
            yield from rows
        self._ask(limits.timeout, "finish")

    def _describe(self, statement: Statement, limits: QueryLimits) -> tuple[list[str], list[str]]:
        columns = self._ask(limits.timeout, "describe", statement.text)
        named = columns
        if statement.named_like not in ("", statement.text):
            named = self._ask(limits.timeout, "describe", statement.named_like)
        return [name for name, _ in named], [declared for _, declared in columns]

    @contextmanager
    def _checked(self, statement: Statement) -> Iterator[None]:
        """Neither rows nor an error count unless the file was as checked all along."""
        if not statement.relies_on:
            yield
            return
        before = self.schema_version(())
        if self._live is None or self._live[0] != before:
            self._live = before, catalog.live_columns(self._rows)
        statement.check_columns(self._live[1])
        try:
            yield
        finally:
            if self.schema_version(()) != before:
                raise StaleSchemaError

    def _rows(self, sql: str) -> Any:
        return self._ask(max(self._limits.timeout, CATALOG_SECONDS), "rows", sql)

    def _ask(self, seconds: float, method: str, *arguments: object) -> Any:
        return self._call(seconds, self._settings, method, *arguments)

    def _error(self, kind: str, message: str) -> Exception:
        # The later lines suggest names, hidden ones among them, and quote the rewritten query.
        message = re.sub(r"^[\w ]+ Error: ", "", message.partition("\n")[0])
        message = message.replace(str(self._path), self._path.name)
        if kind == "LockedError":
            return ConnectionLostError(
                Notice(
                    "duckdb.locked",
                    "another program has {name} open for writing. Close it there.",
                    name=self._path.name,
                )
            )
        if kind in _UNAVAILABLE:
            return ConnectionLostError(message)
        if kind in ("OutOfMemoryException", "MemoryError") or "bad_alloc" in message:
            self._child.close()
            return _OutOfMemoryError.of(
                "duckdb.out_of_memory",
                "The query is too big: it may use {megabytes:,} MiB of memory. Filter or "
                "aggregate more narrowly, and select length() or left() of long values.",
                megabytes=self._memory_mb,
            )
        if kind == "PermissionException":
            return QueryRefusedError.of(
                "duckdb.other_files", "Other files may not be read, not even through a view."
            )
        if kind == "NotAQueryError":
            return QueryRefusedError(NO_ROWS)
        if kind == "NotATableError":
            return QueryRefusedError.of(
                "duckdb.only_tables", "A query may read only this database's tables."
            )
        return (QueryRefusedError if "read-only mode" in message else QueryFailedError)(message)


CONNECTOR = Connector(
    dialect=DIALECT,
    open_session=DuckDBSession,
    open_for_loading=open_for_loading,
    can_hold_the_store=False,
    has_default_database=False,
    database_is_a_path=True,
    keeps_comments_by="statement",
)
