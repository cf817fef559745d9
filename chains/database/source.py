"""What every view of one database shares."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from datetime import tzinfo

from chains.database.catalog.schema_cache import SchemaCache
from chains.database.engines.dialect import Dialect
from chains.database.execution.pool import Pool
from chains.database.files import Files
from chains.database.limits import QueryLimits


@dataclass(frozen=True)
class QueryEvent:
    """`error_code` is None after a success. `internal` marks the service's own sampling."""

    database: str
    sql: str
    rows: int
    seconds: float
    error_code: str | None
    internal: bool
    engine: str = ""


@dataclass(frozen=True, kw_only=True)
class Source:
    """`location` is the address and the account, without a password."""

    name: str
    location: str
    dialect: Dialect
    limits: QueryLimits
    extra_functions: frozenset[str]
    zone: tzinfo | None
    schema: SchemaCache
    pool: Pool
    # Apart, so that no question waits for an export.
    exports: Pool
    files: Files | None
    # What it returns is awaited before the rows are handed over, and may raise to withhold them.
    on_query: Callable[[QueryEvent], Awaitable[None] | None] | None
    # Given the database's name and the SQL. It may refuse the query by raising.
    before_query: Callable[[str, str], Awaitable[None]] | None

    async def refresh(self) -> None:
        """Before any work. The time that files take to read is not a query's."""
        if self.files:
            await self.files.refresh()
