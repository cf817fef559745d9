"""Keeps a result within its limits, by what it will cost in memory and as JSON.

No driver hands over a huge value whole. Each keeps a little more of a cell than `cell_limit`, and
of a row that is still too large, a little more of each cell than `share`.
"""

from collections.abc import Iterable, Sequence
from json.encoder import encode_basestring
from typing import Any

from chains.database.limits import QueryLimits
from chains.database.results import ColumnType
from chains.notices import Notice

# About what the smallest value takes in memory, and it bounds the time to write a result out.
LEAST_CELL_BYTES = 32
_NAMED_COLUMNS = 5


class Oversized(list[Any]):
    """A row larger than a whole result may be."""


class Beginning(str):
    """Text that is known to be cut, however short it is."""

    __slots__ = ()


def cell_limit(limits: QueryLimits) -> int:
    return min(limits.max_cell_bytes, limits.max_result_bytes)


def share(limits: QueryLimits, columns: int) -> int:
    """A quarter of an even share: a server may cut by characters, of up to 4 bytes each."""
    even = limits.max_result_bytes // (4 * max(columns, 1))
    return min(max(even, LEAST_CELL_BYTES), cell_limit(limits))


def take(
    rows: Iterable[Sequence[Any]],
    names: Sequence[str],
    limits: QueryLimits,
    kinds: Sequence[ColumnType] = (),
) -> tuple[list[list[Any]], list[str]]:
    """Read rows until a limit is passed. Returns them, and a sentence for each kind of cut.

    The first row is always returned, so that a result with no rows means that there are none.
    """
    kept: list[list[Any]] = []
    cuts: list[str] = []
    cut_columns: set[int] = set()
    limit, room = cell_limit(limits), limits.max_result_bytes
    # Servers send numbers and dates as text too, and part of one would be another value.
    whole = {index for index, kind in enumerate(kinds) if kind not in ("bytes", "json", "text")}
    for row in rows:
        if len(kept) == limits.max_rows:
            cuts.append(
                Notice(
                    "database.more_rows", "{first}; there are more.", first=_only_first(len(kept))
                )
            )
            break
        cells, cost, cut_here = _fitted(row, limit, whole)
        if cost > room or isinstance(row, Oversized):
            if kept:
                cap = limits.max_result_bytes
                cuts.append(
                    Notice(
                        "database.result_too_large",
                        "{first}: a result may hold {limit:,} bytes.",
                        first=_only_first(len(kept)),
                        limit=cap,
                    )
                )
                break
            limit = share(limits, len(names))
            cells, cost, cut_here = _fitted(row, limit, whole)
            if cost > room:  # A control character takes six bytes as JSON.
                limit = max(limit // 2, min(limit, LEAST_CELL_BYTES))
                cells, _, cut_here = _fitted(row, limit, whole)
            cost = room
        room -= cost
        kept.append(cells)
        cut_columns.update(cut_here)
    places: list[str] = [
        Notice("database.column", "column {name!r}", name=names[index])
        for index in sorted(cut_columns)
    ]
    if len(places) > _NAMED_COLUMNS + 1:
        places[_NAMED_COLUMNS:] = [
            Notice(
                "database.more_columns",
                "{count:,} more columns",
                count=len(places) - _NAMED_COLUMNS,
            )
        ]
    return kept, cuts + [
        Notice(
            "database.cells_cut",
            "Long values in {place} are cut to {limit:,} bytes.",
            place=place,
            limit=limit,
        )
        for place in places
    ]


def _only_first(count: int) -> str:
    if count == 1:
        return Notice("database.first_row", "Only the first row is returned")
    return Notice("database.first_rows", "Only the first {count:,} rows are returned", count=count)


def _fitted(row: Sequence[Any], limit: int, whole: set[int]) -> tuple[list[Any], int, list[int]]:
    """The cells within `limit`, their cost, and the places of those that are cut."""
    cells = list(row)
    cost = LEAST_CELL_BYTES * len(cells)
    cut = []
    surely_small = min(limit // 4, 4)
    for index, cell in enumerate(cells):
        if isinstance(cell, str):
            is_cut = type(cell) is Beginning
            if len(cell) <= surely_small and not is_cut:
                continue
            if len(cell) * 4 > limit and index not in whole:
                data = cell[: limit + 1].encode()
                if len(data) > limit:
                    cell, is_cut = data[:limit].decode(errors="ignore"), True
            cells[index] = cell = str(cell)
            size = len(encode_basestring(cell).encode()) + 1
        elif isinstance(cell, bytes):
            is_cut = len(cell) > limit and index not in whole
            if is_cut:
                cells[index] = cell = cell[:limit]
            size = len(cell) * 4 // 3 + 6
        else:
            continue
        if size > LEAST_CELL_BYTES:
            cost += size - LEAST_CELL_BYTES
        if is_cut:
            cut.append(index)
    return cells, cost, cut
