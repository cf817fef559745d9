"""What every engine provides for connecting: a `Connector`, and the `Session` that it opens."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Generator, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from datetime import timedelta, tzinfo
from typing import Any, Literal

from sqlalchemy import URL, Engine

from chains.database.catalog.schema import Column, Table
from chains.database.engines.dialect import Dialect
from chains.database.limits import QueryLimits
from chains.database.results import ColumnType, QueryResult
from chains.notices import Notice

CONNECT_SECONDS = 5
# Reading a large schema may take longer than an operator allows one query.
CATALOG_SECONDS = 30

LOCK_TIMEOUT = Notice(
    "database.lock_timeout",
    "The database stopped the query: it waited too long for another session's lock.",
)
RAN_TOO_LONG = Notice("database.ran_too_long", "The database stopped the query: it ran too long.")
NO_ROWS = Notice("database.returns_no_rows", "Only a query that returns rows is allowed.")
ABANDONED = Notice("database.abandoned", "the query was abandoned")
LONGEST_MESSAGE = 1000

Activity = Literal["working", "locked", "idle"]
# A result column's type, and what makes JSON of its cells, if they need it.
Encoding = tuple[ColumnType, Callable[[Any], Any] | None]
# Runs one of an engine's own statements.
Rows = Callable[..., Sequence[Any]]
Pages = Generator[QueryResult, None, None]
# A table's dotted name in its parts: (name,), (schema, name) or (catalog, schema, name).
TableKey = tuple[str, ...]
# An index's columns, with "" for an expression, and whether it is unique.
Index = tuple[tuple[str, ...], bool]


class ConnectionLostError(Exception):
    """The connection could not be made, or broke."""


class RunAgainError(Exception):
    """The session has made room for a query that failed. Whatever it gave so far is void."""


class StaleSchemaError(Exception):
    """A table has a column that the guard did not know of."""


@dataclass(frozen=True)
class Statement:
    """`origins` holds, where known, the table column behind each result column.

    `relies_on` are tables, with all their columns, as the guard knew them. A session gives them
    to `check_columns`, in such a way that no change to them can slip in before the query.
    """

    text: str
    origins: Sequence[Column | None] = ()
    relies_on: Sequence[Table] = ()
    wants_plan: bool = False
    # If so, a warning of the server's must fail it: it may be about a row that is kept back.
    fails_on_warning: bool = False
    # The query as its caller wrote it, where the columns should have the names that it gives.
    named_like: str = ""

    def check_columns(self, live: Mapping[TableKey, Set[str]]) -> None:
        for table in self.relies_on:
            known = {column.name for column in table.columns}
            if not known.issuperset(live.get(table.key, ())):
                raise StaleSchemaError


@dataclass(frozen=True)
class Schema:
    """All that the account can see. Here every table, and every key's target, has its schema.

    `bare_names` are the (schema, table) pairs that need no qualifier. `routines` are functions that
    the database's users wrote, and `field_functions` those that `row.name` would call.
    `restricted` are the tables that the account was not granted whole. `ancestors` gives all that
    a table inherits from. `partitions` are not among `tables`, and lead to the table they are of.
    """

    tables: Sequence[Table]
    bare_names: frozenset[TableKey]
    # Which CTEs of its WITH clause a CTE can read. With RECURSIVE, "earlier" includes itself.
    cte_reach: Literal["earlier", "earlier, and itself after UNION", "all if recursive", "all"]
    # The connection's own, where a name may have one. Its tables' keys leave it out.
    catalog: str = ""
    case_sensitive: bool = False
    # Even where tables' names do not.
    ctes_ignore_case: bool = False
    # On a value, it makes any comparison of texts exact. Empty where it must go on the column.
    exact_collation: str = ""
    routines: frozenset[str] = frozenset()
    field_functions: frozenset[str] = frozenset()
    value_types: frozenset[str] = frozenset()
    restricted: frozenset[TableKey] = frozenset()
    ancestors: Mapping[TableKey, Sequence[TableKey]] = field(default_factory=dict)
    partitions: Mapping[TableKey, TableKey] = field(default_factory=dict)
    # The SQL of each generated column, by its table and name.
    formulas: Mapping[tuple[TableKey, str], str] = field(default_factory=dict)


@dataclass(frozen=True)
class Account:
    """`excess` says what the account may do beyond reading; `grant` makes one that may not."""

    excess: Sequence[str] = ()
    grant: Sequence[str] = ()


@dataclass(frozen=True)
class Server:
    """`utc_offset` is that of its date functions. `conventions` are sentences for a prompt."""

    title: str
    utc_offset: timedelta
    conventions: Sequence[str] = ()


class Session(ABC):
    """One read-only connection. Raises QueryError, QueryTimeoutError or ConnectionLostError."""

    reusable = True
    # Set from another thread once nobody waits for the work in hand.
    abandoned = False
    reads_schema = False

    def check_wanted(self) -> None:
        if self.abandoned:
            raise ConnectionLostError(ABANDONED)

    @abstractmethod
    def fetch(self, statement: Statement, limits: QueryLimits) -> QueryResult: ...

    @abstractmethod
    def pages(self, statement: Statement, limits: QueryLimits) -> Pages:
        """The whole result. No page counts until the last has come without an error."""

    @abstractmethod
    def validate(self, statement: Statement) -> None:
        """Have the server resolve the query without running it."""

    @abstractmethod
    def schema_version(self, schemas: Sequence[str]) -> object:
        """A cheap value that changes when the schema does."""

    @abstractmethod
    def read_schema(self, schemas: Sequence[str]) -> Schema: ...

    @abstractmethod
    def describe_server(self) -> Server: ...

    @abstractmethod
    def row_estimates(self, tables: Sequence[Table]) -> dict[TableKey, int]:
        """From the server's statistics. It may leave tables out, and name others."""

    @abstractmethod
    def view_definitions(self, views: Sequence[Table]) -> dict[TableKey, str]:
        """The query of each view. It may leave views out, and name others."""

    def account(self, tables: Sequence[Table] | None, schemas: Sequence[str]) -> Account:
        """`tables` is what the suggested account should read; None means all of `schemas`."""
        return Account()

    def activity(self) -> Activity:
        """What the server is doing for this session. Called from another thread."""
        return "working"

    @abstractmethod
    def interrupt(self) -> None:
        """Stop the running statement. Called from another thread."""

    @abstractmethod
    def sever(self) -> None:
        """Stop waiting for a server that does not answer. Called from another thread."""

    @abstractmethod
    def close(self) -> None: ...


@dataclass(frozen=True, kw_only=True, eq=False)
class Connector:
    """How an engine is reached. No member has a default, so a new engine answers every question."""

    dialect: Dialect
    open_session: Callable[[URL, QueryLimits, tzinfo | None], Session]
    # A connection that may write, which only loading the sample shop uses.
    open_for_loading: Callable[[URL], Engine]
    can_hold_the_store: bool
    has_default_database: bool
    database_is_a_path: bool
    keeps_comments_by: Literal["clause", "statement", "source text"]


def with_indexes(table: Table, indexes: Iterable[Index]) -> Table:
    every = [(table.primary_key, False), *indexes]
    unique = [
        columns
        for columns, is_unique in every
        if is_unique and all(columns) and set(columns) != set(table.primary_key)
    ]
    leading = {columns[0] for columns, _ in every if columns}
    return replace(
        table,
        unique_keys=tuple(sorted(set(unique))),
        indexed=tuple(column.name for column in table.columns if column.name in leading),
    )


def columns_by_table(rows: Iterable[Sequence[str]]) -> dict[TableKey, set[str]]:
    """From rows of a schema, a table and a column."""
    found: dict[TableKey, set[str]] = defaultdict(set)
    for schema, table, column in rows:
        found[schema, table].add(column)
    return found


def result_of(
    names: Sequence[str],
    encodings: Sequence[Encoding],
    rows: list[list[Any]],
    cuts: Sequence[str] = (),
) -> QueryResult:
    """Encodes `rows` in place."""
    for index, (_, encode) in enumerate(encodings):
        if encode is not None:
            for row in rows:
                if row[index] is not None:
                    row[index] = encode(row[index])
    return QueryResult(
        [{"name": name, "type": kind} for name, (kind, _) in zip(names, encodings, strict=True)],
        rows,
        bool(cuts),
        tuple(cuts),
    )
