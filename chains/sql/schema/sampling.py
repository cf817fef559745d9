"""Reads sample values and names from a database, within limits that hold for any table size."""

import re
import threading
import time
from collections.abc import Sequence
from typing import Any

from chains.database.catalog import Column, Table
from chains.database.view import View
from chains.errors import ForbiddenError, QueryError, QueryTimeoutError, TooLargeError
from chains.text.words import words

SAMPLE_ROWS = 50
SCANNED_ROWS = 50_000
MAX_VALUES = 100_000
MAX_VALUE_CHARACTERS = 100
QUERY_SECONDS = 2.0
TOTAL_SECONDS = 30.0

_SAMPLES_KEPT = 3
_CATEGORIES_KEPT = 8
_TEMPORAL = ("date", "time", "datetime")
_CONTACT_WORDS = frozenset({"email", "phone", "mobile", "fax", "手机", "电话", "邮箱"})
_SECRET = re.compile(
    r"\b(pass(word|wd|phrase)?|pwd|secret|token|salt|hash|(api|private|access) ?key|ssn|cvv"
    r"|(id|credit) ?card|card (no|number)|密码|密钥|份证)\b"
)

Place = tuple[str, str]  # a table's qualified name, and a column


def is_sampled(column: Column) -> bool:
    """Credentials stay out of prompts even where nobody thought of hiding their column."""
    return column.type != "bytes" and not _SECRET.search(" ".join(words(column.name)))


class Sampler:
    """Runs one query at a time. None sorts, groups or filters a whole table."""

    def __init__(self, view: View, stop: threading.Event) -> None:
        self._view = view
        self._stop = stop
        self.samples: dict[Place, list[Any]] = {}
        self.names: dict[Place, list[str]] = {}
        self._unfinished: list[tuple[Table, Column]] = []
        self._room = MAX_VALUES
        self._started = time.monotonic()

    async def read_first_rows(self, tables: Sequence[Table]) -> None:
        # A view may compute for long before its first row, so views take what time is left.
        for table in sorted(tables, key=lambda table: table.is_view):
            if not (columns := [column for column in table.columns if is_sampled(column)]):
                continue
            listed = ", ".join(map(self._as_stored, columns))
            source = self._view.dialect.quote_table(table)
            rows = await self._rows(f"SELECT {listed} FROM {source}", SAMPLE_ROWS)
            for column, cells in zip(columns, zip(*rows, strict=True), strict=False):
                self._keep(table, column, cells)
                if len(rows) == SAMPLE_ROWS and _holds_names(column, cells):
                    self._unfinished.append((table, column))

    async def read_names(self) -> None:
        """Reads further into the text columns. Each has a fair share of what room is left."""
        for done, (table, column) in enumerate(self._unfinished):
            share = 2 * self._room // (len(self._unfinished) - done + 1)
            name, source = (
                self._view.dialect.quote(column.name),
                self._view.dialect.quote_table(table),
            )
            first_rows = f"SELECT {name} FROM {source} LIMIT {SCANNED_ROWS}"
            if rows := await self._rows(f"SELECT DISTINCT {name} FROM ({first_rows}) AS t", share):
                self._keep(table, column, [cell for (cell,) in rows], repeats=len(rows) < share)

    def _as_stored(self, column: Column) -> str:
        """SQLite compares dates as the text it stores, so a sample must not be tidied into ISO."""
        name = self._view.dialect.quote(column.name)
        is_text = self._view.dialect.stores_dates_as_text and column.type in _TEMPORAL
        return f"COALESCE({name}, NULL)" if is_text else name

    def _keep(
        self, table: Table, column: Column, cells: Sequence[Any], *, repeats: bool = False
    ) -> None:
        place = table.qualified_name, column.name
        distinct = list(dict.fromkeys(cell for cell in cells if cell is not None))
        is_category = len(distinct) <= _CATEGORIES_KEPT and (repeats or len(cells) > len(distinct))
        # Somebody's phone number teaches the model nothing.
        if _CONTACT_WORDS.isdisjoint(words(column.name)):
            self.samples[place] = [
                cell[:MAX_VALUE_CHARACTERS] if isinstance(cell, str) else cell
                for cell in distinct[: _CATEGORIES_KEPT if is_category else _SAMPLES_KEPT]
            ]
        if _holds_names(column, distinct):
            self._room += len(self.names.get(place, ()))
            names = [cell for cell in distinct if _is_name(cell)]
            self.names[place] = list(dict.fromkeys(self.names.get(place, []) + names))[: self._room]
            self._room -= len(self.names[place])

    async def _rows(self, sql: str, limit: int) -> list[list[Any]]:
        if limit < 1 or self._stop.is_set() or time.monotonic() - self._started > TOTAL_SECONDS:
            return []
        try:
            result = await self._view.query(
                f"{sql} LIMIT {limit}", max_rows=limit, timeout=QUERY_SECONDS, internal=True
            )
        except (QueryError, QueryTimeoutError, ForbiddenError, TooLargeError):
            return []  # One slow or unreadable table does not cost the others their samples.
        return result.rows


def _is_name(cell: Any) -> bool:
    return (
        isinstance(cell, str) and len(cell) <= MAX_VALUE_CHARACTERS and any(map(str.isalpha, cell))
    )


def _holds_names(column: Column, cells: Sequence[Any]) -> bool:
    filled = [cell for cell in cells if cell not in (None, "")]
    return column.type in ("text", "unknown") and 2 * sum(map(_is_name, filled)) >= len(filled)
