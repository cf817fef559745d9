"""Splits a whole result into pages. Where `capping` would cut, this raises."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from chains.database.execution import capping
from chains.database.limits import QueryLimits
from chains.database.results import QueryResult
from chains.errors import TooLargeError

PAGE_BYTES = 2**20


class WholeResult:
    """Its pages, of which there is at least one. It counts their rows, and keeps their warnings."""

    def __init__(self, pages: Iterator[QueryResult], check_wanted: Callable[[], None]) -> None:
        self._pages = pages
        self._check_wanted = check_wanted
        self.rows = 0
        self.warnings: dict[str, None] = {}

    def __iter__(self) -> Iterator[QueryResult]:
        for page in self._pages:
            self._check_wanted()
            if page.truncated:  # A listing or a plan, which is read at once.
                raise TooLargeError.of(
                    "export.cut", "This cannot be exported whole. {cause}", cause=page.warnings[0]
                )
            self.rows += len(page.rows)
            self.warnings |= dict.fromkeys(page.warnings)
            yield page


def rows_in_a_page(columns: int) -> int:
    return max(PAGE_BYTES // (capping.LEAST_CELL_BYTES * max(columns, 1)), 1)


def split(rows: Iterable[Sequence[Any]], limits: QueryLimits) -> Iterator[list[list[Any]]]:
    """The last page may be empty, so there is always one."""
    page: list[list[Any]] = []
    room, largest = PAGE_BYTES, capping.cell_limit(limits)
    for count, row in enumerate(rows):
        if count == limits.max_rows:
            raise TooLargeError.of(
                "export.too_many_rows",
                "The result has more than {limit:,} rows, the limit of an export. Filter "
                "it, and export it in parts.",
                limit=limits.max_rows,
            )
        texts = [cell for cell in row if isinstance(cell, (str, bytes))]
        size = sum(map(len, texts))
        # A character takes up to 4 bytes, and an array's JSON may be far shorter than its source.
        is_cut = isinstance(row, capping.Oversized) or capping.Beginning in map(type, texts)
        if is_cut or (size * 4 > largest and sum(map(_bytes_in, texts)) > largest):
            raise TooLargeError.of(
                "export.row_too_large",
                "Row {row:,} is larger than {limit:,} bytes, the limit of an export. Leave "
                "out its long values, or select their beginning.",
                row=count + 1,
                limit=largest,
            )
        page.append(list(row))
        room -= size + capping.LEAST_CELL_BYTES * (len(row) + 1)
        if room < 0:
            yield page
            page, room = [], PAGE_BYTES
    yield page


def _bytes_in(cell: str | bytes) -> int:
    return len(cell.encode() if isinstance(cell, str) else cell)
