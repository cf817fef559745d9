"""Applies the operator's `tables`, `exclude_tables` and `hidden_columns` to a schema."""

import logging
import string
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

from chains.database.catalog import Catalog, Column, ForeignKey, Table
from chains.database.dialects.base import Schema, TableKey
from chains.database.patterns import Patterns, find_hidden_columns
from chains.errors import ConfigurationError
from chains.notices import Notice

T = TypeVar("T")
# The tables of the service's own store are in no scope, wherever they are found.
STORE_PREFIX = "askserve_store_"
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
            Notice(
                "database.hidden_column_unmatched",
                "An entry of hidden_columns matches no column, so this database answers no "
                "query. The log and `askserve doctor` name it.",
            )
        )
        self.entries = entries


@dataclass(frozen=True)
class ScopeRules:
    """`tables` of None allows every table. `exclude_tables` wins over it."""

    tables: tuple[str, ...] | None = None
    exclude_tables: tuple[str, ...] = ()
    hidden_columns: tuple[str, ...] = ()
    # A table must be among these too.
    role_tables: tuple[str, ...] | None = None


@dataclass(frozen=True)
class VisibleTable:
    """`table` has its schema and only its visible columns. `hidden` holds loose names.

    `whole` is the table with all its columns, and for a partition the table that it is of.
    """

    table: Table
    hidden: frozenset[str]
    whole: Table


class Scope:
    """What callers may see of one version of the schema."""

    def __init__(
        self, schema: Schema, rules: ScopeRules, closed: Mapping[TableKey, str] | None = None
    ) -> None:
        """`closed` holds tables that are left out, each with the reason that a caller is given."""
        self.closed = closed or {}
        self.schema = schema
        self.rules = rules
        self.limits_tables = (rules.tables, rules.role_tables, rules.exclude_tables) != (
            None,
            None,
            (),
        )
        self.hidden_columns, self.unmatched_hidden_columns = find_hidden_columns(
            schema, rules.hidden_columns
        )
        self.visible: list[VisibleTable] = []
        self._by_name: dict[TableKey, VisibleTable] = {}
        self._closed_partitions: dict[TableKey, Table] = {}
        self._reasons: dict[TableKey, str] = {}
        for_role = Patterns(rules.role_tables or ())
        allowed, excluded = Patterns(rules.tables or ()), Patterns(rules.exclude_tables)

        def is_excluded(key: TableKey) -> bool:
            line = [key, *schema.ancestors.get(key, ())]
            return excluded.match(*(name for each in line for name in self._spellings(each)))

        for table in schema.tables:
            key = table.schema, table.name
            hidden = self.hidden_columns.get(key, set())
            columns = tuple(column for column in table.columns if column.name not in hidden)
            shown = rules.tables is None or allowed.match(*self._spellings(key))
            shown &= rules.role_tables is None or for_role.match(*self._spellings(key))
            shown &= not table.name.lower().startswith(STORE_PREFIX)
            if is_excluded(key) or not (shown and columns):
                continue
            if key in self.closed:
                self._reasons |= dict.fromkeys(self._keys(key), self.closed[key])
            else:
                loose = frozenset(map(loosely, hidden))
                self.visible.append(VisibleTable(replace(table, columns=columns), loose, table))
                self._by_name |= dict.fromkeys(self._keys(key), self.visible[-1])
        for key, root in schema.partitions.items():
            if not is_excluded(key) and (parent := self.find(*root)):
                self._add_partition(key, parent)

        self.unmatched_tables = allowed.unmatched + for_role.unmatched
        self.unmatched_exclusions = excluded.unmatched
        if allowed.unmatched:
            logger.warning("These entries of `tables` match no table: %s", allowed.unmatched)
        if unmatched := self.unmatched_hidden_columns:
            logger.error("These entries of `hidden_columns` match nothing: %s", unmatched)

    def fold(self, name: str) -> str:
        return name if self.schema.case_sensitive else ascii_lower(name)

    def find(self, schema: str, name: str) -> VisibleTable | None:
        return self._by_name.get((self.fold(schema), self.fold(name)))

    def has_table(self, name: str) -> bool:
        """Visible or not."""
        return any(self.fold(table.name) == self.fold(name) for table in self.schema.tables)

    def why_closed(self, schema: str, name: str) -> str:
        return self._reasons.get((self.fold(schema), self.fold(name)), "")

    def parent_of_closed_partition(self, schema: str, name: str) -> Table | None:
        return self._closed_partitions.get((self.fold(schema), self.fold(name)))

    @cached_property
    def catalog(self) -> Catalog:
        return Catalog(tuple(self.published(visible.table) for visible in self.visible))

    @cached_property
    def _by_qualified_name(self) -> dict[str, Table]:
        return {self.fold(each.table.qualified_name): each.table for each in self.visible}

    def _add_partition(self, key: TableKey, parent: VisibleTable) -> None:
        """Which partition a row is in could tell of a hidden column."""
        if parent.hidden:
            self._closed_partitions |= dict.fromkeys(self._keys(key), parent.table)
        else:
            partition = replace(parent, table=replace(parent.table, schema=key[0], name=key[1]))
            self._by_name |= dict.fromkeys(self._keys(key), partition)

    def _keys(self, key: TableKey) -> list[TableKey]:
        schemas = [key[0], ""] if key in self.schema.bare_names else [key[0]]
        return [(self.fold(schema), self.fold(key[1])) for schema in schemas]

    def _spellings(self, key: TableKey) -> list[str]:
        return [".".join(key), *([key[1]] if key in self.schema.bare_names else [])]

    def short_name(self, table: Table) -> str:
        is_bare = (table.schema, table.name) in self.schema.bare_names
        return table.name if is_bare else table.qualified_name

    def by_short_name(self, tables: Iterable[Table], facts: Mapping[TableKey, T]) -> dict[str, T]:
        keys = {self.short_name(table): (table.schema, table.name) for table in tables}
        return {name: facts[key] for name, key in keys.items() if key in facts}

    def published(self, table: Table) -> Table:
        """Drops the default schema's name, and every key that would name something hidden."""
        shown = {column.name for column in table.columns}
        keys = []
        for key in table.foreign_keys:
            if target := self._by_qualified_name.get(self.fold(key.target_table)):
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


def _spelled(names: Sequence[str], columns: Sequence[Column]) -> tuple[str, ...]:
    """The names as their columns spell them, or nothing if one is not among them."""
    spelling = {column.name.lower(): column.name for column in columns}
    spelling |= {column.name: column.name for column in columns}
    found = tuple(spelling.get(name) or spelling.get(name.lower(), "") for name in names)
    return found if all(found) else ()
