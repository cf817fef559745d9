"""Reads a table's profile, within limits that hold for any size of table."""

import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from sqlglot import exp

from chains.database import own_queries
from chains.database.catalog.schema import Column
from chains.database.results import QueryResult
from chains.knowledge.profile.code_tables import with_codes
from chains.knowledge.profile.column_summary import (
    MAX_LISTED,
    RANGED,
    holds_names,
    is_name,
    may_be_listed,
    summarize,
)
from chains.knowledge.profile.facts import ColumnProfile, TableProfile, shape_of
from chains.knowledge.profile.table_source import SCANNED_ROWS, TableSource

SAMPLE_ROWS = 200
WHOLE_ROWS = 200_000


async def read_profile(source: TableSource, estimate: int | None, room: int) -> TableProfile:
    """`room` is how many names each column may keep."""
    profile = TableProfile(shape_of(source.table), time.time(), rows=estimate)
    first = await source.run(source.select(), SAMPLE_ROWS + 1)
    if first is None:
        return profile
    is_whole = len(first.rows) <= SAMPLE_ROWS and not first.truncated
    rows: Sequence[Sequence[Any]] = first.rows
    if not is_whole and (order := source.newest_first()):
        newest = await source.run(source.select().order_by(*order), SAMPLE_ROWS)
        # A short table's first and newest rows are partly the same ones.
        rows = list(dict.fromkeys(map(tuple, first.rows + (newest.rows if newest else []))))
    columns = {}
    for column, cells in zip(source.columns, zip(*rows, strict=True), strict=False):
        is_key = source.table.is_unique([column.name])
        seen = summarize(column, cells, is_key=is_key, masks=source.masks, room=room)
        has_more = not (is_whole or seen.personal_format or seen.is_listed) and holds_names(
            column, cells
        )
        columns[column.name] = replace(seen, has_more_names=seen.has_more_names or has_more)
    profile = replace(profile, columns=columns)
    if is_whole:
        profile = replace(profile, rows=len(rows), is_whole=True)
    elif not source.table.is_view:  # A view may compute every row before its last.
        profile = await _scanned(source, profile)
    profile = await with_codes(source, profile, rows)
    return replace(profile, seconds=time.monotonic() - source.started)


async def read_names(
    source: TableSource, column: str, profile: TableProfile, room: int
) -> ColumnProfile:
    """Reads further into a text column."""
    seen = profile.columns[column]
    is_small = profile.is_whole and (profile.rows or 0) <= SCANNED_ROWS
    rows = source.whole if is_small else source.slices([column], profile)
    distinct = exp.select(source.cut(source.column(column))).distinct()
    found = await source.run(distinct.from_(rows), room)
    names = [
        cell
        for (cell,) in (found.rows if found else ())
        if is_name(cell) and source.may_keep(column, cell)
    ]
    kept = tuple(dict.fromkeys([*seen.names, *names]))[: max(room, len(seen.names))]
    return replace(seen, names=kept, has_more_names=False)


async def _scanned(source: TableSource, profile: TableProfile) -> TableProfile:
    """A table of up to WHOLE_ROWS is read whole, and a larger one in slices."""
    columns = dict(profile.columns)
    kept = [c for c in source.columns if c.name in columns and not columns[c.name].personal_format]
    ranged = [c for c in kept if c.type in RANGED or columns[c.name].low is not None]
    extremes = (source.stored(c, extreme) for c in ranged for extreme in (exp.Min, exp.Max))
    totalling = exp.select(own_queries.count(), *extremes)

    # With no order to find the newest rows by, only reading everything finds them.
    totals = None
    if (profile.rows or 0) <= WHOLE_ROWS or not source.newest_first():
        totals = await source.run(totalling.from_(source.whole), 1)
    rows, reads_whole = (totals.rows[0][0], True) if totals else (profile.rows, False)
    is_whole = reads_whole

    for column in kept:
        seen = columns[column.name]
        found = None
        if (seen.is_listed or seen.is_null) and may_be_listed(column, []):
            within = source.whole if reads_whole else source.slices([column.name], profile)
            distinct = exp.select(source.cut(column)).distinct()
            found = await source.run(distinct.from_(within), MAX_LISTED + 2)
            is_whole &= found is not None
        columns[column.name] = (
            _with_values(source, column, seen, found) if found else replace(seen, is_null=False)
        )

    if ranged and not totals:
        within = source.slices((c.name for c in ranged), profile)
        totals = await source.run(totalling.from_(within), 1)
    for place, column in enumerate(ranged if totals else ()):
        low, high = totals.rows[0][1 + 2 * place : 3 + 2 * place] if totals else (None, None)
        seen = replace(columns[column.name], low=None, high=None, is_null=low is None)
        is_kept = source.may_keep(column.name, low, high)
        columns[column.name] = replace(seen, low=low, high=high) if is_kept else seen
    return replace(profile, rows=rows, is_whole=is_whole, columns=columns)


def _with_values(
    source: TableSource, column: Column, seen: ColumnProfile, found: QueryResult
) -> ColumnProfile:
    """The column is known to repeat its values, so each counts several times."""
    cells = [*seen.values, *(cell for (cell,) in found.rows)] * 3
    fuller = summarize(column, cells, is_key=False, masks=source.masks, room=MAX_LISTED + 2)
    has_more = not fuller.is_listed and bool(fuller.names)
    if len(found.rows) == MAX_LISTED + 2:  # There are others, so these give no range.
        fuller = replace(fuller, low=None, high=None)
    return replace(fuller, has_more_names=has_more, has_null=seen.has_null or fuller.has_null)
