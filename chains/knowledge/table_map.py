"""Every table, tersely. It holds nothing from the rows, so it changes only with the schema."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from typing import NamedTuple

from chains.database.catalog.schema import Column, Table
from chains.knowledge.known_schema import KnownSchema
from chains.knowledge.literals import one_line

_TABLE_COMMENT_CHARACTERS = 80
_COLUMN_COMMENT_CHARACTERS = 24
# What follows these in a comment is detail, such as a list of codes.
_END_OF_HEADING = re.compile(r"[,;:()，；：（）。]|\.\s|\d+\s*(?:[-=]>|[=:：])")


class Map(NamedTuple):
    text: str
    has_columns: bool
    has_every_table: bool = True


class TableMap:
    def __init__(self, schema: KnownSchema) -> None:
        self._schema = schema
        self._maps: dict[int, Map] = {}
        self.bare_size = sum(
            len(name) + sum(len(column.name) + 2 for column in table.columns)
            for name, table in schema.entries.items()
        )

    def within(self, room: int) -> Map:
        """The fullest form that fits."""
        if room not in self._maps:
            forms = (form for form in self._forms() if len(form.text) <= room)
            self._maps[room] = next(forms, None) or self._by_prefix(room)
        return self._maps[room]

    def line(self, table: Table) -> str:
        return self._line(table, self._with_key, comment=True)

    def _forms(self) -> Iterator[Map]:
        tables = self._schema.entries.values()
        for write, comment in (
            (self._with_comment, True),
            (self._with_key, True),
            (self._bare, True),
            (self._bare, False),
        ):
            yield Map(
                "\n".join(self._line(table, write, comment=comment) for table in tables), True
            )
        for comment in (True, False):
            yield Map(
                "\n".join(self._line(table, None, comment=comment) for table in tables), False
            )

    def _by_prefix(self, room: int) -> Map:
        """Not even the names fit, so it tells how the commonest ones begin."""
        starts = Counter(re.split(r"(?<=[_.])", name)[0] for name in self._schema.entries)
        groups = (
            f"{start}* ({count} tables)" for start, count in starts.most_common(200) if count > 1
        )
        return Map(one_line(", ".join(groups), max(room // 8, 1)), False, False)

    def _line(
        self, table: Table, write: Callable[[Table, Column], str] | None, *, comment: bool
    ) -> str:
        schema, name = self._schema, table.qualified_name
        line = schema.sql_names[name]
        original = schema.clutter.originals.get(name)
        if write and not (original and _names(original) == _names(table)):
            line += f"({', '.join(write(table, column) for column in table.columns)})"
        remarks = [
            one_line(table.comment, _TABLE_COMMENT_CHARACTERS) if comment and not original else "",
            schema.clutter.remark(table),
            f"Unless asked otherwise, keep only: {one_line(schema.filters[name], 2_000)}"
            if write and name in schema.filters
            else "",
        ]
        return f"{line} -- {'. '.join(filter(None, remarks))}" if any(remarks) else line

    def _bare(self, table: Table, column: Column) -> str:
        return self._schema.quote(column.name)

    def _with_key(self, table: Table, column: Column) -> str:
        """Only a join that is certain, which no profile can overrule."""
        targets = (
            f" -> {self._schema.target_name(join)}"
            for join in self._schema.joins.held_by(table.qualified_name)
            if join.basis in ("declared", "stated") and column.name in join.key.columns
        )
        return self._bare(table, column) + next(targets, "")

    def _with_comment(self, table: Table, column: Column) -> str:
        heading = one_line(_END_OF_HEADING.split(column.comment)[0], _COLUMN_COMMENT_CHARACTERS)
        return self._with_key(table, column) + (f": {heading}" if heading else "")


def _names(table: Table) -> list[str]:
    return [column.name for column in table.columns]
