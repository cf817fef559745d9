"""One table as the profile reads it: bounded queries over all of it, or over slices."""

import re
import time
from collections.abc import Iterable, Mapping
from typing import Any

from sqlglot import exp

from chains.database import own_queries
from chains.database.catalog.schema import Column, Table
from chains.database.results import QueryResult
from chains.database.view import View
from chains.errors import ForbiddenError, QueryError, QueryTimeoutError, TooLargeError
from chains.knowledge.layout import Layout
from chains.knowledge.profile.column_summary import (
    MAX_VALUE_CHARACTERS,
    RANGED,
)
from chains.knowledge.profile.facts import TableProfile, is_sampled
from chains.text.personal_data import has_personal_data, may_identify, personal_kind

SCANNED_ROWS = 50_000
TABLE_SECONDS = 6.0

_MAX_COLUMNS = 200
_DATES = ("date", "datetime")
_WHOLE_NUMBER = re.compile(r"-?[0-9]{1,30}")
# Where in a large table's keys its slices start. New values are likeliest near the end.
_SLICE_STARTS = (0, 0.25, 0.5, 0.75, 0.9, 0.95, 0.965, 0.98)


class TableSource:
    """A query that fails or runs out of time costs only what it would have found."""

    def __init__(self, view: View, table: Table, *, masks: bool) -> None:
        self.view = view
        self.table = table
        self.masks = masks
        self.columns = [c for c in table.columns if is_sampled(c) and c.type != "json"][
            :_MAX_COLUMNS
        ]
        self.started = time.monotonic()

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
            result = await own_queries.run(self.view, query, limit)
        except (QueryError, QueryTimeoutError, ForbiddenError, TooLargeError):
            return None
        # Warehouses keep keys and codes as NUMERIC, which a result gives as text.
        for place, column in enumerate(result.columns):
            for row in result.rows if column["type"] in ("decimal", "integer") else ():
                if isinstance(row[place], str) and _WHOLE_NUMBER.fullmatch(row[place]):
                    row[place] = int(row[place])
        return result
