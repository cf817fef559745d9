"""One table as the profile reads it: bounded queries over all of it, or over slices."""

import re
import time
from typing import Any

from chains.database.catalog.schema import Column, Table
from chains.database.results import QueryResult
from chains.database.view import View
from chains.errors import ForbiddenError, QueryError, QueryTimeoutError, TooLargeError
from chains.knowledge.profile.column_summary import (
    MAX_VALUE_CHARACTERS,
    RANGED,
)
from chains.knowledge.profile.facts import TableProfile, is_sampled
from chains.text.personal_data import has_personal_data, may_identify, personal_kind

SCANNED_ROWS = 50_000
QUERY_SECONDS = 2.0
TABLE_SECONDS = 6.0

_MAX_COLUMNS = 200
_WHOLE_NUMBER = re.compile(r"-?[0-9]{1,30}")
# Where in a large table's keys its slices start. New values are likeliest near the end.
_SLICE_STARTS = (0, 0.25, 0.5, 0.75, 0.9, 0.95, 0.965, 0.98)


class TableSource:
    """A query that fails or runs out of time costs only what it would have found."""

    def __init__(self, view: View, table: Table, *, masks: bool) -> None:
        self.view = view
        self.table = table
        self.masks = masks
        self.quote = view.dialect.quote
        self.name = view.dialect.quote_table(table)
        self.columns = [c for c in table.columns if is_sampled(c) and c.type != "json"][
            :_MAX_COLUMNS
        ]
        self.started = time.monotonic()

    def slices(self, selected: str, profile: TableProfile) -> str:
        """SCANNED_ROWS rows: the newest, and runs from all over the table if its key allows."""
        select, order = f"SELECT {selected} FROM {self.name}", self.newest_first()
        if not order:
            return f"{select} LIMIT {SCANNED_ROWS}"
        key = self.table.primary_key[:1]
        seen = profile.columns.get(key[0]) if key else None
        share = SCANNED_ROWS * 2 // 5
        parts = [f"{select} ORDER BY {order} LIMIT {share}"]
        if seen and isinstance(seen.low, int) and isinstance(seen.high, int):
            name, size = self.quote(key[0]), (SCANNED_ROWS - share) // len(_SLICE_STARTS)
            starts = (int(seen.low + (seen.high - seen.low) * place) for place in _SLICE_STARTS)
            parts += (f"{select} WHERE {name} >= {s} ORDER BY {name} LIMIT {size}" for s in starts)
        else:
            parts.append(f"{select} LIMIT {SCANNED_ROWS - share}")
        return " UNION ALL ".join(
            f"SELECT {selected} FROM ({p}) AS p{n}" for n, p in enumerate(parts)
        )

    def newest_first(self) -> str:
        """An order that an index gives. A date's is surer than that of a key which is no number."""
        table = self.table
        key = [self.quote(name) for name in table.primary_key]
        dates = [
            c.name
            for c in table.columns
            if c.type in ("date", "datetime") and c.name in table.indexed
        ]
        if dates and not (key and self.column(table.primary_key[0]).type == "integer"):
            key = [self.quote(dates[0])]
        is_stored = not (table.is_view or self.view.is_filtered(table))
        if not key and is_stored and self.view.dialect.row_order:
            key = [self.view.dialect.row_order]
        return ", ".join(f"{name} DESC" for name in key)

    def select(self) -> str:
        listed = (self.stored(c) if c.type in RANGED else self.cut(c) for c in self.columns)
        return f"SELECT {', '.join(listed) or 1} FROM {self.name}"

    def stored(self, column: Column, function: str = "") -> str:
        """Where dates are compared as the text that is stored, they must not be tidied into ISO."""
        value = f"{function}({self.quote(column.name)})" if function else self.quote(column.name)
        is_text = self.view.dialect.stores_dates_as_text and column.type in ("date", "datetime")
        return f"COALESCE({value}, NULL)" if is_text else value

    def cut(self, column: Column) -> str:
        """Long enough to tell a cell that is too long, and to see personal data at the cut."""
        name, declared = self.quote(column.name), column.declared_type.lower()
        is_long = column.type == "text" and declared.endswith(("text", "clob"))
        return f"SUBSTR({name}, 1, {2 * MAX_VALUE_CHARACTERS})" if is_long else name

    def column(self, name: str) -> Column:
        return next(column for column in self.table.columns if column.name == name)

    def may_keep(self, column: str, *cells: Any) -> bool:
        """For cells beyond the first rows, which may not have shown what the column is for."""
        return not self.masks or not any(
            has_personal_data(str(cell)) or (may_identify(cell) and personal_kind(column))
            for cell in cells
        )

    async def run(self, sql: str, limit: int) -> QueryResult | None:
        if limit < 1 or time.monotonic() - self.started > TABLE_SECONDS:
            return None
        try:
            result = await self.view.query(
                f"{sql} LIMIT {limit}", max_rows=limit, timeout=QUERY_SECONDS, internal=True
            )
        except (QueryError, QueryTimeoutError, ForbiddenError, TooLargeError):
            return None
        # Warehouses keep keys and codes as NUMERIC, which a result gives as text.
        for place, column in enumerate(result.columns):
            for row in result.rows if column["type"] in ("decimal", "integer") else ():
                if isinstance(row[place], str) and _WHOLE_NUMBER.fullmatch(row[place]):
                    row[place] = int(row[place])
        return result
