"""Applies the operator's `tables`, `exclude_tables` and `hidden_columns` to a schema."""

import logging
import re
import string
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

from chains.database.catalog import Catalog, Column, ForeignKey, Table
from chains.database.dialects.base import Schema, TableKey
from chains.errors import ConfigurationError
from chains.text.folding import plain

T = TypeVar("T")
logger = logging.getLogger(__name__)
_ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)


def ascii_lower(name: str) -> str:
    return name.translate(_ASCII_LOWER)


def loosely(name: str) -> str:
    """Equal for any two names that some server might take for the same."""
    if name.isascii():
        return name.lower()[:63]
    letters = unicodedata.normalize("NFKD", name.encode()[:63].decode(errors="ignore").upper())
    return "".join(letter for letter in letters if not unicodedata.combining(letter)).casefold()


class UnmatchedHiddenColumnError(ConfigurationError):
    """Callers see the message, so only `entries` names what was meant to be hidden."""

    def __init__(self, entries: Sequence[str]) -> None:
        super().__init__(
            "An entry of hidden_columns matches no column, so this database answers no query. "
            "The log and `askserve doctor` name it."
        )
        self.entries = entries


@dataclass(frozen=True)
class ScopeRules:
    """`tables` of None allows every table. `exclude_tables` wins over it."""

    tables: tuple[str, ...] | None = None
    exclude_tables: tuple[str, ...] = ()
    hidden_columns: tuple[str, ...] = ()


@dataclass(frozen=True)
class VisibleTable:
    """`table` has its schema and only its visible columns. `hidden` holds loose names."""

    table: Table
    hidden: frozenset[str]


class _Patterns:
    """Dotted names, matched from the right, in any letter case, with `*` for any text."""

    def __init__(self, entries: Iterable[str]) -> None:
        self._patterns = {
            entry: re.compile(re.escape(plain(entry)).replace(r"\*", ".*"), re.DOTALL)
            for entry in entries
        }
        self.unmatched = list(self._patterns)

    def match(self, *spellings: str) -> bool:
        names = [plain(name) for name in spellings] if self._patterns else []
        hits = [
            entry for entry, pattern in self._patterns.items() if any(map(pattern.fullmatch, names))
        ]
        if hits:
            self.unmatched = [entry for entry in self.unmatched if entry not in hits]
        return bool(hits)


class Scope:
    """What callers may see of one version of the schema."""

    def __init__(self, schema: Schema, rules: ScopeRules) -> None:
        tables, hidden_columns = rules.tables, rules.hidden_columns
        self.schema = schema
        self.limits_tables = tables is not None or bool(rules.exclude_tables)
        self.visible: list[VisibleTable] = []
        allowed, hiding = _Patterns(tables or ()), _Patterns(hidden_columns)
        excluded = _Patterns(rules.exclude_tables)
        hidden_names = [
            {
                column.name
                for column in (table.columns if hidden_columns else ())
                if hiding.match(
                    column.name,
                    f"{table.name}.{column.name}",
                    f"{table.qualified_name}.{column.name}",
                )
            }
            for table in schema.tables
        ]
        self.unmatched_hidden_columns: list[str] = []
        for entry in hiding.unmatched:
            owner, _, name = plain(entry).rpartition(".")
            holders = _withholding(owner or "*", schema)
            if holders is None:
                self.unmatched_hidden_columns.append(entry)
            for index in holders or ():
                hidden_names[index].add(name)
        for table, hidden in zip(schema.tables, hidden_names, strict=True):
            columns = tuple(column for column in table.columns if column.name not in hidden)
            names = table.qualified_name, self.short_name(table)
            shown = tables is None or allowed.match(*names)
            if not excluded.match(*names) and shown and columns:
                narrowed = replace(table, columns=columns)
                self.visible.append(VisibleTable(narrowed, frozenset(map(loosely, hidden))))
        self.unmatched_tables = allowed.unmatched
        self.unmatched_exclusions = excluded.unmatched
        if allowed.unmatched:
            logger.warning("These entries of `tables` match no table: %s", allowed.unmatched)
        if unmatched := self.unmatched_hidden_columns:
            logger.error("These entries of `hidden_columns` match nothing: %s", unmatched)
        self._by_name: dict[tuple[str, str], VisibleTable] = {}
        for visible in self.visible:
            table = visible.table
            self._by_name[self.fold(table.schema), self.fold(table.name)] = visible
            if (table.schema, table.name) in schema.bare_names:
                self._by_name["", self.fold(table.name)] = visible

    def fold(self, name: str) -> str:
        return name if self.schema.case_sensitive else ascii_lower(name)

    def find(self, schema: str, name: str) -> VisibleTable | None:
        return self._by_name.get((self.fold(schema), self.fold(name)))

    @cached_property
    def catalog(self) -> Catalog:
        tables = [visible.table for visible in self.visible]
        targets = {self.fold(table.qualified_name): table for table in tables}
        return Catalog(tuple(self._published(table, targets) for table in tables))

    def short_name(self, table: Table) -> str:
        is_bare = (table.schema, table.name) in self.schema.bare_names
        return table.name if is_bare else table.qualified_name

    def by_short_name(self, tables: Iterable[Table], facts: Mapping[TableKey, T]) -> dict[str, T]:
        keys = {self.short_name(table): (table.schema, table.name) for table in tables}
        return {name: facts[key] for name, key in keys.items() if key in facts}

    def _published(self, table: Table, targets: dict[str, Table]) -> Table:
        """Drops the default schema's name, and every key that would name something hidden."""
        shown = {column.name for column in table.columns}
        keys = []
        for key in table.foreign_keys:
            if target := targets.get(self.fold(key.target_table)):
                own = _spelled(key.columns, table.columns)
                far = _spelled(key.target_columns or target.primary_key, target.columns)
                if own and len(own) == len(far):
                    keys.append(ForeignKey(own, self.short_name(target), far))
        return replace(
            table,
            schema="" if self.short_name(table) == table.name else table.schema,
            primary_key=_spelled(table.primary_key, table.columns),
            foreign_keys=tuple(keys),
            unique_keys=tuple(key for key in table.unique_keys if shown.issuperset(key)),
            indexed=tuple(name for name in table.indexed if name in shown),
        )


def _withholding(owner: str, schema: Schema) -> list[int] | None:
    """The tables named `owner`, if column grants explain why a hidden column is not seen in them.

    None if they do not: then the entry is misspelt, or its column has been renamed.
    """
    pattern = _Patterns([owner])
    meant, whole = set(), set()
    for index, table in enumerate(schema.tables):
        if pattern.match(table.name, table.qualified_name):
            meant.add(index)
        if (table.schema, table.name) not in schema.restricted:
            whole.add(index)
    explained = not meant & whole if meant else bool(schema.tables) and not whole
    return sorted(meant) if explained else None


def _spelled(names: Sequence[str], columns: Sequence[Column]) -> tuple[str, ...]:
    """The names as their columns spell them, or nothing if one is not among them."""
    spelling = {column.name.lower(): column.name for column in columns}
    spelling |= {column.name: column.name for column in columns}
    found = tuple(spelling.get(name) or spelling.get(name.lower(), "") for name in names)
    return found if all(found) else ()
