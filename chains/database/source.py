"""What every view of one database shares: its pools, its limits and its cached schema."""

import threading
import time
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import tzinfo

from chains.database.engines.base import Schema, Server, Session
from chains.database.engines.dialect import Dialect
from chains.database.execution.pool import Pool
from chains.database.files import Files
from chains.database.limits import QueryLimits
from chains.errors import InputError

# A check is trusted for this many times as long as it took: milliseconds for a small schema.
_TRUST_FACTOR = 20
_LONGEST_TRUST_SECONDS = 10
_SERVER_TRUST_SECONDS = 60


class FilesChangedError(Exception):
    """They were read again while a query ran."""


class SchemaCache:
    """Gives the same `Schema` until it changes, at a small, fixed share of the database's time."""

    def __init__(self, schemas: Sequence[str]) -> None:
        self.schemas = schemas
        self.server: Server | None = None
        self._lock = threading.Lock()
        self._schema: Schema | None = None
        self._version: object = None
        self._checked_at = self._trusted_until = self._described_at = float("-inf")
        self._files_version, self._changed_at = "", float("-inf")

    def fresh(self) -> Schema | None:
        is_trusted = time.monotonic() < self._trusted_until and self._checked_at >= self._changed_at
        return self._schema if is_trusted else None

    def follow(self, files_version: str) -> None:
        """What was known before the files were read again is not given out."""
        if files_version != self._files_version:
            self._changed_at, self._files_version = time.monotonic(), files_version

    def get(self, session: Session, *, checked_after: float | None = None) -> Schema:
        """While one thread checks, others go on with what is known, unless they need newer."""
        if self._checked_at < self._changed_at:
            checked_after = max(checked_after or 0, self._changed_at)
        if checked_after is None and self._schema and (self.fresh() or self._lock.locked()):
            return self._schema
        after = checked_after or time.monotonic()
        session.reads_schema = True
        try:
            with self._lock:
                if self._schema and self._checked_at >= after:
                    return self._schema
                return self._check(session)
        finally:
            session.reads_schema = False

    def distrust(self, schema: Schema) -> None:
        """Have it read again even if its version is the same, as after a change of roles."""
        if schema is self._schema:
            self._version = None

    def _check(self, session: Session) -> Schema:
        if time.monotonic() > self._described_at + _SERVER_TRUST_SECONDS:
            self.server, self._described_at = session.describe_server(), time.monotonic()
        started = time.monotonic()
        version = session.schema_version(self.schemas)
        trust = min((time.monotonic() - started) * _TRUST_FACTOR, _LONGEST_TRUST_SECONDS)
        if self._schema is None or version != self._version:
            schema = session.read_schema(self.schemas)
            if self._schema is None or schema != self._schema:
                self._schema = schema
        self._version, self._checked_at = version, started
        self._trusted_until = time.monotonic() + trust
        return self._schema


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

    async def refresh(self) -> str:
        """Before any work. The time that files take to read is not a query's.

        It gives their version, for `one_reading`.
        """
        if not self.files:
            return ""
        await self.files.refresh()
        self.schema.follow(version := self.files.version)
        return version

    @contextmanager
    def one_reading(self, version: str) -> Iterator[None]:
        """Neither rows nor an error count unless cells, notes and doubts were of one version."""
        try:
            yield
        except InputError:
            self._require(version)
            raise
        self._require(version)

    def _require(self, version: str) -> None:
        if self.files and not (self.files.version == version and self.files.copy.holds(version)):
            raise FilesChangedError
