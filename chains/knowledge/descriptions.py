"""A schema as text for a prompt: a map of every table, and each table in detail."""

import re
import time
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from functools import cached_property
from typing import Any, NamedTuple

from chains.database.catalog.references import key_of
from chains.database.catalog.schema import Column, Table
from chains.knowledge.joins import Join
from chains.knowledge.known_schema import KnownSchema
from chains.knowledge.literals import literal, one_line
from chains.knowledge.profile.codes import Codes, codes_in, is_deletion_flag, live_rows
from chains.knowledge.profile.facts import ColumnProfile, TableProfile

_TABLE_COMMENT_CHARACTERS = 80
_COLUMN_COMMENT_CHARACTERS = 24
# What follows these in a comment is detail, such as a list of codes.
_END_OF_HEADING = re.compile(r"[,;:()，；：（）。]|\.\s|\d+\s*(?:[-=]>|[=:：])")

_VALUE_CHARACTERS = 40
_COMMENT_CHARACTERS = 1_000
_MAX_CODES = 40
_CURRENT_SECONDS = 3_600


class Map(NamedTuple):
    text: str
    has_columns: bool
    has_every_table: bool = True


class TableMap:
    """Every table, tersely. It holds nothing from the rows, so only the schema changes it."""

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
            f"Standing filter, keep only: {one_line(schema.filters[name], 2_000)}"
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


class Descriptions:
    """A table in detail: types, comments, joins, row count, values, ranges and codes.

    Each is written when it is first needed: a question needs few of a large schema's.
    """

    def __init__(self, schema: KnownSchema) -> None:
        self._schema = schema
        self._written: dict[str, str] = {}

    @cached_property
    def whole(self) -> str:
        copies = self._schema.clutter.originals
        return "\n".join(
            self.of_columns(table, ()) if name in copies else self.of(table)
            for name, table in self._schema.entries.items()
        )

    def of(self, table: Table) -> str:
        if table.qualified_name not in self._written:
            self._written[table.qualified_name] = self.of_columns(table, None)
        return self._written[table.qualified_name]

    def of_columns(self, table: Table, names: Collection[str] | None) -> str:
        """The other columns are only named. None means all."""
        schema, name = self._schema, table.qualified_name
        joins = schema.joins.held_by(name)
        heading = f"{'VIEW' if table.is_view else 'TABLE'} {schema.sql_names[name]}"
        remark = schema.clutter.remark(table)
        lines = [_commented(heading, table.comment), *([f"  ! {remark}."] if remark else [])]
        if name in schema.filters:
            lines.append(f"  ! Standing filter, keep only: {one_line(schema.filters[name], 2_000)}")
        others = []
        for column in table.columns:
            if names is None or column.name in names:
                line = " ".join(filter(None, self._parts(table, column, joins)))
                lines.append(_commented(f"  {line}", column.comment))
            else:
                others.append(schema.quote(column.name))
        label = "also" if names else "columns"
        lines += [f"  {label}: {', '.join(others)}" if others else "", self._size(table)]
        return "\n".join(filter(None, lines))

    def _size(self, table: Table) -> str:
        profile = self._schema.profile(table)
        if profile is None or profile.rows is None:
            return ""
        if table.qualified_name in self._schema.clutter.families:
            return f"  (~{_rounded(profile.rows):,} rows in a recent one)" if profile.rows else ""
        if not profile.rows:
            return "  (empty)" if _is_complete(profile) else ""
        # Rounded, so that the prompt does not change with every new row.
        rows = _rounded(profile.rows)
        return f"  ({'~' * (rows >= 100)}{rows:,} {'row' if rows == 1 else 'rows'})"

    def _parts(self, table: Table, column: Column, joins: list[Join]) -> Iterator[str]:
        schema, seen = self._schema, self._schema.seen(table, column)
        yield from (schema.quote(column.name), one_line(column.declared_type, 300))
        yield "PK" * (column.name in table.primary_key)
        held = [join for join in joins if column.name in join.key.columns]
        yield from (self._reference(join, column) for join in held)
        is_row_number = column.type == "integer" and (held or table.primary_key == (column.name,))
        labels = self._labels(table, column, held)
        if not is_row_number:
            yield self._values(table, column, seen)
        if labels:
            shown = list(labels.items())[:_MAX_CODES]
            yield f"codes: {', '.join(f'{_code(code)}={_code(label)}' for code, label in shown)}"
        if is_deletion_flag(column):
            test = live_rows(column, schema.codes(table, column), seen)
            live = f": live rows have {schema.quote(column.name)} {test}" if test else ""
            yield f"[soft delete{live}]"

    def _reference(self, join: Join, column: Column) -> str:
        target = join.key.target_columns[join.key.columns.index(column.name)]
        others = [self._schema.quote(name) for name in join.key.columns if name != column.name]
        table = self._schema.tables[join.table]
        is_single = join.is_one_to_one or (
            target == column.name and not self._schema.seen(table, column).repeats
        )
        is_a_subtype = len(table.columns) == 1 and is_single and not join.target_repeats
        holding = {
            f"together with {' and '.join(others)}": bool(others),
            "one to one": join.is_one_to_one and not join.target_repeats,
            "not unique there": join.target_repeats,
            "by name only": join.basis == "names",
        }
        remarks = [remark for remark, holds in holding.items() if holds]
        place = f"{self._schema.target_name(join)}.{self._schema.quote(target)}"
        reference = f"-> {place}" + (f" ({', '.join(remarks)})" if remarks else "")
        return reference + " [marks which of those rows are of this kind]" * is_a_subtype

    def _labels(self, table: Table, column: Column, held: list[Join]) -> Codes:
        """Those that the comment does not give, from a dictionary or a short joined table."""
        codes = self._schema.dictionary_codes(table, column)
        for join in () if codes else held:
            if (
                target := self._schema.profiles.get(join.key.target_table)
            ) and join.basis != "names":
                key = key_of(self._schema.tables[join.key.target_table])
                if key and join.key.target_columns == (key.name,):
                    codes = target.codes.get("", {})
        return {} if codes.keys() <= codes_in(column.comment).keys() else codes

    def _values(self, table: Table, column: Column, seen: ColumnProfile) -> str:
        profile = self._schema.profile(table)
        is_shard = table.qualified_name in self._schema.clutter.families
        is_whole = bool(profile and _is_complete(profile)) and not is_shard
        values = ", ".join(
            _cell(column, cell, 100 if seen.is_listed else _VALUE_CHARACTERS)
            for cell in seen.values
        )
        unit = f" (Unix time in {seen.epoch_unit})" if seen.epoch_unit else ""
        if seen.personal_format:
            return f"personal, written {literal(seen.personal_format)}"
        # A view's first rows may be its oldest, or all of one kind.
        is_a_glimpse = table.is_view and not (profile and profile.is_whole)
        if seen.is_listed and not unit and not is_a_glimpse:
            return f"{'one of' if is_whole else 'seen:'} {values}{', NULL' * seen.has_null}"
        if seen.low != seen.high and not is_shard:
            low, high = _cell(column, seen.low), _cell(column, seen.high)
            return f"{'from' if is_whole else 'seen from'} {low} to {high}{unit}"
        if seen.is_null and is_whole:
            return "all NULL"
        return f"e.g. {values}{unit}" if values else ""


def _is_complete(profile: TableProfile) -> bool:
    """One that was kept on disk for days knows nothing of the rows since."""
    return profile.is_whole and time.time() - profile.read_at < _CURRENT_SECONDS


def _rounded(count: int) -> int:
    return round(count, min(2 - len(str(count)), 0))


def _cell(column: Column, cell: Any, limit: int = _VALUE_CHARACTERS) -> str:
    is_number = str(cell).removeprefix("-").replace(".", "", 1).isdigit()
    return (
        str(cell) if column.type in ("decimal", "integer") and is_number else literal(cell, limit)
    )


def _code(text: str) -> str:
    return (
        text
        if text.isalnum() and len(text) <= _VALUE_CHARACTERS
        else literal(text, _VALUE_CHARACTERS)
    )


def _commented(line: str, comment: str) -> str:
    comment = one_line(comment, _COMMENT_CHARACTERS)
    return f"{line} -- {comment}" if comment else line
