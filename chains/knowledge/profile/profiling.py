"""Reads a table's profile, within limits that hold for any size of table."""

import re
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from sqlglot import exp

from chains.database import own_queries
from chains.database.catalog.references import key_of
from chains.database.catalog.schema import Column, Table
from chains.database.results import QueryResult
from chains.database.view import View
from chains.errors import (
    AmbiguousFileError,
    ForbiddenError,
    QueryError,
    QueryTimeoutError,
    TooLargeError,
)
from chains.knowledge.joins import Guess, Join, Layout
from chains.knowledge.profile.codes import dictionary_columns
from chains.knowledge.profile.facts import (
    MAX_LISTED,
    MAX_VALUE_CHARACTERS,
    RANGED,
    ColumnProfile,
    TableProfile,
    holds_names,
    is_name,
    is_sampled,
    may_be_listed,
    shape_of,
    summarize,
)
from chains.text.personal_data import has_personal_data, may_identify, personal_kind

SCANNED_ROWS = 50_000
TABLE_SECONDS = 6.0

_MAX_COLUMNS = 200
_DATES = ("date", "datetime")
_WHOLE_NUMBER = re.compile(r"-?[0-9]{1,30}")
# Where in a large table's keys its slices start. New values are likeliest near the end.
_SLICE_STARTS = (0, 0.25, 0.5, 0.75, 0.9, 0.95, 0.965, 0.98)

SAMPLE_ROWS = 200
WHOLE_ROWS = 200_000

_DICTIONARY_ROWS = 5_000
_LOOKUP_COLUMNS = 4
_LOOKUP = re.compile(
    r"type|status|state|kind|categor|_cat$|code|level|reason|^ref_|类型|状态|分类", re.I
)

_OVERLAP_ROWS = 5_000
_OVERLAP_VALUES = 50


class TableSource:
    """A query that fails or runs out of time costs only what it would have found."""

    def __init__(self, view: View, table: Table, *, masks: bool) -> None:
        self.view = view
        self.table = table
        self.masks = masks
        read = view.source.files.reading_of(table) if view.source.files else None
        doubts = read.doubts if read else ()
        self.has_rows_in_doubt = any(each.is_about_rows for each in doubts)
        in_doubt = {name for each in doubts for name in each.columns}
        self.columns = [
            c
            for c in table.columns
            if is_sampled(c) and c.type != "json" and c.name not in in_doubt
        ][:_MAX_COLUMNS]
        self.started = time.monotonic()
        self.has_timed_out = False

    @classmethod
    def of_entry(
        cls, view: View, layout: Layout, name: str, estimates: Mapping[str, int], *, masks: bool
    ) -> "TableSource":
        """A family is read through its newest shard that has rows: some are made in advance."""
        family = layout.clutter.families.get(name)
        shards = reversed(family.members) if family else ()
        filled = (shard for shard in shards if estimates.get(shard.qualified_name))
        return cls(view, next(filled, layout.entries[name]), masks=masks)

    @property
    def whole(self) -> exp.Table:
        return own_queries.table(*self.table.key)

    def slices(self, names: Iterable[str], profile: TableProfile) -> exp.Subquery:
        """SCANNED_ROWS rows: the newest, and runs from all over the table if its key allows."""
        listed = exp.select(*map(own_queries.column, names))
        select, order = listed.from_(self.whole), self.newest_first()
        if not order:
            return select.limit(SCANNED_ROWS).subquery("s")
        key = self.table.primary_key[:1]
        seen = profile.columns.get(key[0]) if key else None
        share = SCANNED_ROWS * 2 // 5
        parts = [select.order_by(*order).limit(share)]
        if seen and isinstance(seen.low, int) and isinstance(seen.high, int):
            name, size = own_queries.column(key[0]), (SCANNED_ROWS - share) // len(_SLICE_STARTS)
            starts = (int(seen.low + (seen.high - seen.low) * place) for place in _SLICE_STARTS)
            parts += (select.where(name >= start).order_by(name).limit(size) for start in starts)
        else:
            parts.append(select.limit(SCANNED_ROWS - share))
        each = (listed.from_(part.subquery(f"p{n}")) for n, part in enumerate(parts))
        return own_queries.union_all(*each).subquery("s")

    def newest_first(self) -> list[exp.Ordered]:
        """An order that an index gives. A date's is surer than that of a key which is no number."""
        table, dialect = self.table, self.view.dialect
        names = table.primary_key
        dates = [c.name for c in table.columns if c.type in _DATES and c.name in table.indexed]
        if dates and not (names and self.column(names[0]).type == "integer"):
            names = (dates[0],)
        key = list(map(own_queries.column, names))
        if not key and dialect.row_order and not (table.is_view or self.view.is_filtered(table)):
            key = [exp.column(dialect.row_order)]
        return [own_queries.descending(each, dialect) for each in key]

    def select(self) -> exp.Select:
        listed = [self.stored(c) if c.type in RANGED else self.cut(c) for c in self.columns]
        return exp.select(*listed or [exp.convert(1)]).from_(self.whole)

    def stored(self, column: Column, function: type[exp.AggFunc] | None = None) -> exp.Expr:
        """Where dates are compared as the text that is stored, they must not be tidied into ISO."""
        name = own_queries.column(column.name)
        value = function(this=name) if function else name
        is_text = self.view.dialect.stores_dates_as_text and column.type in _DATES
        return exp.Coalesce(this=value, expressions=[exp.null()]) if is_text else value

    def cut(self, column: Column) -> exp.Expr:
        """Long enough to tell a cell that is too long, and to see personal data at the cut."""
        name, declared = own_queries.column(column.name), column.declared_type.lower()
        is_long = column.type == "text" and declared.endswith(("text", "clob"))
        return own_queries.beginning(name, 2 * MAX_VALUE_CHARACTERS) if is_long else name

    def column(self, name: str) -> Column:
        return next(column for column in self.table.columns if column.name == name)

    def may_keep(self, column: str, *cells: Any) -> bool:
        """For cells beyond the first rows, which may not have shown what the column is for."""
        return not self.masks or not any(
            has_personal_data(str(cell)) or (may_identify(cell) and personal_kind(column))
            for cell in cells
        )

    async def run(self, query: exp.Query, limit: int) -> QueryResult | None:
        if limit < 1 or time.monotonic() - self.started > TABLE_SECONDS:
            return None
        try:
            result = await own_queries.run(self.view, query, limit, heeds_doubts=True)
        except QueryTimeoutError:
            self.has_timed_out = True
            return None
        except (AmbiguousFileError, QueryError, ForbiddenError, TooLargeError):
            return None
        # Warehouses keep keys and codes as NUMERIC, which a result gives as text.
        for place, column in enumerate(result.columns):
            for row in result.rows if column["type"] in ("decimal", "integer") else ():
                if isinstance(row[place], str) and _WHOLE_NUMBER.fullmatch(row[place]):
                    row[place] = int(row[place])
        return result


async def read_profile(source: TableSource, estimate: int | None, room: int) -> TableProfile:
    """`room` is how many names each column may keep."""
    if source.has_rows_in_doubt:
        # A count, a range or a list of values would be a guess, which a model could repeat.
        return TableProfile(shape_of(source.table), time.time())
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
    else:
        profile = await _scanned(source, profile)
    profile = await _with_codes(source, profile, rows)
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
    if source.table.is_view:
        # A view has no estimate of its size, and may never end.
        names = (own_queries.column(column.name) for column in ranged or source.table.columns[:1])
        bounded = exp.select(*names).from_(source.whole)
        totals = await source.run(totalling.from_(bounded.limit(WHOLE_ROWS + 1).subquery("s")), 1)
        if not totals or totals.rows[0][0] > WHOLE_ROWS:
            return _without_ranges(profile)
    elif (profile.rows or 0) <= WHOLE_ROWS or not source.newest_first():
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

    if ranged and not totals and source.newest_first():
        within = source.slices((c.name for c in ranged), profile)
        totals = await source.run(totalling.from_(within), 1)
    for place, column in enumerate(ranged if totals else ()):
        low, high = totals.rows[0][1 + 2 * place : 3 + 2 * place] if totals else (None, None)
        seen = replace(columns[column.name], low=None, high=None, is_null=low is None)
        is_kept = source.may_keep(column.name, low, high)
        columns[column.name] = replace(seen, low=low, high=high) if is_kept else seen
    profile = replace(profile, rows=rows, is_whole=is_whole, columns=columns)
    return profile if totals or source.newest_first() else _without_ranges(profile)


def _without_ranges(profile: TableProfile) -> TableProfile:
    """For rows of which only the first were read: their range would pass for that of all."""
    columns = {
        name: replace(seen, low=None, high=None, is_null=False)
        for name, seen in profile.columns.items()
    }
    return replace(profile, columns=columns)


def _with_values(
    source: TableSource, column: Column, seen: ColumnProfile, found: QueryResult
) -> ColumnProfile:
    """The column is known to repeat its values, so each counts several times."""
    cells = [*seen.values, *(cell for (cell,) in found.rows)] * 3
    fuller = summarize(column, cells, is_key=False, masks=source.masks, room=MAX_LISTED + 2)
    has_more = not fuller.is_listed and bool(fuller.names)
    if len(found.rows) == MAX_LISTED + 2:  # There are others, so these give no range.
        fuller = replace(fuller, low=None, high=None)
    return replace(
        fuller,
        has_more_names=has_more,
        has_null=seen.has_null or fuller.has_null,
        repeats=seen.repeats,
    )


async def _with_codes(
    source: TableSource, profile: TableProfile, rows: Sequence[Sequence[Any]]
) -> TableProfile:
    """For a table that explains codes: a dictionary of many kinds, or a short list of one."""
    key, sampled = key_of(source.table), [column.name for column in source.columns]
    if (roles := dictionary_columns(source.table)) and set(filter(None, roles)) <= set(sampled):
        third = roles.code or (key.name if key else roles.kind)
        listed = map(own_queries.column, (roles.kind, third, roles.label))
        found = await source.run(exp.select(*listed).from_(source.whole), _DICTIONARY_ROWS)
        codes: dict[str, dict[str, str]] = {}
        kind_names = {}
        for row in found.rows if found else ():
            kind, code, label = (str(cell)[:MAX_VALUE_CHARACTERS] for cell in row)
            if None in row or not source.may_keep(roles.label, code, label):
                continue
            if roles.code:
                codes.setdefault(kind, {})[code] = label
            else:
                kind_names[kind] = kind_names[code] = kind, label
        return replace(profile, codes=codes, kind_names=kind_names)
    is_lookup = (
        _LOOKUP.search(source.table.name)
        and len(source.table.columns) <= _LOOKUP_COLUMNS
        and 1 < len(rows) <= MAX_LISTED
    )
    labels = [
        name
        for name, seen in profile.columns.items()
        if len(seen.names) == len(rows) and (not key or name != key.name)
    ]
    if (
        is_lookup
        and key
        and key.name in profile.columns
        and labels
        and not profile.columns[key.name].personal_format
    ):
        code_at, label_at = sampled.index(key.name), sampled.index(labels[0])
        return replace(profile, codes={"": {str(row[code_at]): row[label_at] for row in rows}})
    return profile


async def with_overlaps(
    source: TableSource, profile: TableProfile, guesses: Iterable[Guess], layout: Layout
) -> TableProfile:
    """Tests guessed joins: does the target hold the columns' values, and each of them once?"""
    overlaps, repeating = dict(profile.overlaps), set(profile.repeating)
    for guess in guesses:
        # A shard holds only some of the keys, so a miss there would prove nothing.
        if any(join.key.target_table in layout.clutter.families for join in guess.rivals):
            continue
        for join in guess.rivals:
            columns = map(profile.columns.get, join.key.columns)
            if all(seen and (seen.values or seen.personal_format) for seen in columns):
                target = layout.entries[join.key.target_table]
                held, matched, most = await _overlap(source, join, target)
                if most and held >= (1 if guess.is_likely else 2):
                    overlaps[join.condition] = matched / held
                    repeating |= {join.condition} if most > 1 else set()
                    if guess.is_likely and matched == held and most == 1:
                        break
    return replace(profile, overlaps=overlaps, repeating=tuple(sorted(repeating)))


def most_rows_of_a_value(table: Table, columns: Sequence[str]) -> exp.Select:
    """Among its first SCANNED_ROWS. NULL if it has no value there."""
    names = list(map(own_queries.column, columns))
    filled = (own_queries.is_not(name, None) for name in names)
    rows = exp.select(*names).from_(own_queries.table(*table.key)).where(*filled)
    groups = exp.select(own_queries.count().as_("n")).from_(rows.limit(SCANNED_ROWS).subquery("s"))
    return exp.select(exp.Max(this=exp.column("n"))).from_(groups.group_by(*names).subquery("g"))


async def _overlap(source: TableSource, join: Join, target: Table) -> Sequence[int]:
    """How many values were tried, how many the target holds, and its most rows of any value."""
    own, far = join.key.columns, join.key.target_columns
    values = [exp.column(f"v{place}", "d") for place in range(len(own))]
    keys = [own_queries.column(name, "t") for name in far]
    # Zero and the empty text often stand for "none".
    are_set = (
        {"integer": value > 0, "decimal": value > 0, "text": value.neq("")}.get(
            source.column(name).type, own_queries.is_not(value, None)
        )
        for name, value in zip(own, values, strict=True)
    )
    named = (own_queries.column(name).as_(f"v{place}") for place, name in enumerate(own))
    first_rows = exp.select(*named).from_(source.whole).limit(_OVERLAP_ROWS)
    tried = exp.select(*values).distinct().from_(first_rows.subquery("d")).where(*are_set)
    on = exp.and_(*(key.eq(value) for key, value in zip(keys, values, strict=True)))
    matches = (
        exp.select(own_queries.count(keys[0]).as_("n"))
        .from_(tried.limit(_OVERLAP_VALUES).subquery("d"))
        .join(exp.Join(this=own_queries.table(*target.key, alias="t"), side="LEFT", on=on))
        .group_by(*values)
    )
    if target.is_unique(far):
        any_row = exp.select(exp.convert(1).as_("one")).from_(own_queries.table(*target.key))
        most = exp.select(own_queries.count()).from_(any_row.limit(1).subquery("e"))
    else:
        most = most_rows_of_a_value(target, far)
    matched = own_queries.count(exp.case().when(exp.column("n") > 0, exp.convert(1)))
    counts = exp.select(own_queries.count(), matched, most.subquery())
    result = await source.run(counts.from_(matches.subquery("m")), 1)
    return result.rows[0] if result else (0, 0, 0)
