"""The visible part of a database's schema."""

from collections.abc import Iterable
from dataclasses import dataclass

from chains.database.results import ColumnType


@dataclass(frozen=True, slots=True)
class Column:
    name: str
    declared_type: str
    type: ColumnType
    nullable: bool = True
    comment: str = ""
    # Whether its `=` may ignore case, accents or spaces, where that is not the engine's rule.
    compares_loosely: bool = False


@dataclass(frozen=True, slots=True)
class ForeignKey:
    """`target_table` is the `qualified_name` of a table in the same catalog."""

    columns: tuple[str, ...]
    target_table: str
    target_columns: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Table:
    """`catalog` is empty for the connection's own. So is `schema` for its default, in a `Catalog`.

    `unique_keys` are the unique indexes besides the primary key, and `indexed` the columns that
    lead an index. Neither counts an index over only some rows.
    """

    name: str
    columns: tuple[Column, ...]
    schema: str = ""
    comment: str = ""
    primary_key: tuple[str, ...] = ()
    foreign_keys: tuple[ForeignKey, ...] = ()
    is_view: bool = False
    unique_keys: tuple[tuple[str, ...], ...] = ()
    indexed: tuple[str, ...] = ()
    catalog: str = ""

    @property
    def namespace(self) -> tuple[str, ...]:
        if self.catalog:
            return self.catalog, self.schema
        return (self.schema,) if self.schema else ()

    @property
    def key(self) -> tuple[str, ...]:
        return *self.namespace, self.name

    @property
    def qualified_name(self) -> str:
        return ".".join(self.key) if self.schema else self.name

    def is_unique(self, columns: Iterable[str]) -> bool:
        held = set(columns)
        return any(key and held.issuperset(key) for key in (self.primary_key, *self.unique_keys))


@dataclass(frozen=True, eq=False)
class Catalog:
    """A database returns the same object until its schema changes, so it can key a cache."""

    tables: tuple[Table, ...]
