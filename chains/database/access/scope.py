"""Applies the operator's `tables`, `exclude_tables` and `hidden_columns` to a schema."""

import string
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Literal, NamedTuple, TypeVar

from chains.database.access.patterns import Patterns, find_hidden_columns, spellings
from chains.database.access.titles import units_in
from chains.database.catalog.lineage import lineage_of
from chains.database.catalog.schema import Catalog, Column, ForeignKey, Table
from chains.database.engines.base import Schema, TableKey
from chains.errors import ConfigurationError
from chains.notices import Notice

if TYPE_CHECKING:
    from chains.database.access.row_filters.policy import RowPolicy

T = TypeVar("T")
# The tables of the service's own store are in no scope, wherever they are found.
STORE_PREFIX = "askserve_store_"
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
    """A database's or a role's. `tables` of None allows every table, and `exclude_tables` wins."""

    tables: tuple[str, ...] | None = None
    exclude_tables: tuple[str, ...] = ()
    hidden_columns: tuple[str, ...] = ()
    allowed_views: tuple[str, ...] = ()

    @property
    def limits_tables(self) -> bool:
        return self.tables is not None or bool(self.exclude_tables)

    @property
    def hides_anything(self) -> bool:
        return self.limits_tables or bool(self.hidden_columns)

    def allowed_views_in(self, schema: Schema) -> set[TableKey]:
        allowed, listed = Patterns(self.allowed_views, schema), Patterns(self.tables or (), schema)
        views = (table.key for table in schema.tables if table.is_view)
        return {key for key in views if allowed.match(spellings(key)) or listed.name_exactly(key)}


class Closure(NamedTuple):
    """Why a table that the rules would show is left out.

    `cause` is for the operator, and may name what is hidden. `condition` may suit it as a filter.
    """

    kind: Literal["view", "look-alike", "unfit", "parent"]
    cause: str
    condition: str = ""

    def refusal(self, table: str) -> str:
        match self.kind:
            case "view":
                return Notice(
                    "guard.view_closed",
                    "{table} is a view that may read rows or columns which are kept from you, so "
                    "you may not query it. The operator can list it in `allowed_views`.",
                    table=table,
                )
            case "parent":
                return Notice(
                    "guard.parent_closed",
                    "{table} shows the rows of a table that has a filter which it lacks, so you "
                    "may not query it. The operator can give it that filter.",
                    table=table,
                )
        return Notice(
            "guard.table_closed",
            "{table} may hold the same rows as a table that is filtered for your role{unfit}, so "
            "you may not query it. The operator can give it a row filter, or list it in "
            "`open_tables`.",
            table=table,
            unfit=Notice("guard.unfit", ", and that filter does not fit it")
            if self.kind == "unfit"
            else "",
        )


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
        self,
        schema: Schema,
        *layers: ScopeRules,
        closed: Mapping[TableKey, Closure] | None = None,
        policy: "RowPolicy | None" = None,
        has_titles: bool = False,
    ) -> None:
        """A table must pass all `layers`, and not be `closed`. `policy` holds the row filters.

        `has_titles`: the tables' comments are made of a spreadsheet's cells.
        """
        closed = {**(closed or {}), **(policy.closed if policy else {})}
        self.policy = policy
        self.schema = schema
        self.limits_tables = any(rules.limits_tables for rules in layers)
        entries = [entry for rules in layers for entry in rules.hidden_columns]
        self.hides_columns = bool(entries)
        self.hidden_columns, self.unmatched_hidden_columns = find_hidden_columns(schema, entries)
        self.visible: list[VisibleTable] = []
        self.unmatched_tables: list[str] = []
        self.unmatched_exclusions: list[str] = []
        # Those that no entry names, but that have their data from a table that one does.
        self.excluded_copies: list[Table] = []
        self._by_name: dict[TableKey, VisibleTable] = {}
        self._closed_partitions: dict[TableKey, Table] = {}
        self._closures: dict[TableKey, Closure] = {}

        left_out = {key for rules in layers for key in self._left_out_by(rules)}
        for table in schema.tables:
            hidden = self.hidden_columns.get(table.key, set())
            columns = tuple(column for column in table.columns if column.name not in hidden)
            if table.key in left_out or not columns or table.name.lower().startswith(STORE_PREFIX):
                continue
            if table.key in closed:
                self._closures |= self._indexed(table.key, closed[table.key])
            else:
                shown = replace(table, columns=columns)
                if has_titles and (hidden or (policy and table.key in policy.filtered)):
                    shown = replace(shown, comment=units_in(table.comment))
                self.visible.append(VisibleTable(shown, frozenset(map(loosely, hidden)), table))
                self._by_name |= self._indexed(table.key, self.visible[-1])
        for key, root in schema.partitions.items():
            if key not in left_out and (parent := self.find(root)):
                self._add_partition(key, parent)

    def fold(self, name: str) -> str:
        return name if self.schema.case_sensitive else ascii_lower(name)

    def find(self, name: TableKey) -> VisibleTable | None:
        """By any name that a query may give it."""
        return self._by_name.get(self._lookup_key(name))

    def is_filtered(self, visible: VisibleTable) -> bool:
        return self.policy is not None and visible.whole.key in self.policy.filtered

    def has_table(self, name: str) -> bool:
        """Visible or not."""
        return any(self.fold(table.name) == self.fold(name) for table in self.schema.tables)

    def why_closed(self, name: TableKey) -> Closure | None:
        return self._closures.get(self._lookup_key(name))

    def parent_of_closed_partition(self, name: TableKey) -> Table | None:
        return self._closed_partitions.get(self._lookup_key(name))

    @cached_property
    def catalog(self) -> Catalog:
        return Catalog(tuple(self.published(visible.table) for visible in self.visible))

    @cached_property
    def _by_qualified_name(self) -> dict[str, Table]:
        return {self.fold(each.table.qualified_name): each.table for each in self.visible}

    def _left_out_by(self, rules: ScopeRules) -> set[TableKey]:
        if not rules.limits_tables:
            return set()
        schema = self.schema
        allowed = Patterns(rules.tables or (), schema)
        excluded = Patterns(rules.exclude_tables, schema)
        left_out = {
            key
            for key in (*(table.key for table in schema.tables), *schema.partitions)
            for each in (key, *schema.ancestors.get(key, ()))
            if excluded.match(self._names(each))
        }
        lineage = lineage_of(schema) if rules.exclude_tables else None
        for table in schema.tables:
            is_copy = lineage and excluded.match(lineage.inherited_names(table))
            if rules.tables is not None and not allowed.match(self._names(table.key)):
                left_out.add(table.key)
            elif is_copy and not (table.key in left_out or allowed.name_exactly(table.key)):
                self.excluded_copies.append(table)
                left_out.add(table.key)
        self.unmatched_tables += allowed.unmatched
        self.unmatched_exclusions += excluded.unmatched
        return left_out

    def _add_partition(self, key: TableKey, parent: VisibleTable) -> None:
        """Which partition a row is in could tell of a hidden column."""
        if parent.hidden:
            self._closed_partitions |= self._indexed(key, parent.table)
        else:
            partition = replace(parent, table=replace(parent.table, schema=key[-2], name=key[-1]))
            self._by_name |= self._indexed(key, partition)

    def _names(self, key: TableKey) -> list[TableKey]:
        return spellings(key) if key in self.schema.bare_names else [key]

    def _indexed(self, key: TableKey, value: T) -> dict[TableKey, T]:
        return dict.fromkeys(map(self._lookup_key, self._names(key)), value)

    def _lookup_key(self, name: TableKey) -> TableKey:
        """Only the connection's own catalog is dropped, so another never finds a table of ours."""
        key, own = tuple(map(self.fold, name)), self.fold(self.schema.catalog)
        return key[1:] if own and len(key) == 3 and key[0] == own else key

    def short_name(self, table: Table) -> str:
        return ".".join(self._names(table.key)[-1])

    def by_short_name(self, tables: Iterable[Table], facts: Mapping[TableKey, T]) -> dict[str, T]:
        keys = {self.short_name(table): table.key for table in tables}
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
