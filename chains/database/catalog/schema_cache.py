"""Keeps the schema current at a small, fixed share of the database's time. All views share it."""

import threading
import time
from collections.abc import Sequence

from chains.database.engines.base import Schema, Server, Session

# A check is trusted for this many times as long as it took: milliseconds for a small schema.
_TRUST_FACTOR = 20
_LONGEST_TRUST_SECONDS = 10
_SERVER_TRUST_SECONDS = 60


class SchemaCache:
    """Gives the same `Schema` object until the schema changes."""

    def __init__(self, schemas: Sequence[str]) -> None:
        self.schemas = schemas
        self.server: Server | None = None
        self._lock = threading.Lock()
        self._schema: Schema | None = None
        self._version: object = None
        self._checked_at = self._trusted_until = self._described_at = float("-inf")

    def fresh(self) -> Schema | None:
        return self._schema if time.monotonic() < self._trusted_until else None

    def get(self, session: Session, *, checked_after: float | None = None) -> Schema:
        """While one thread checks, others go on with what is known, unless they need newer."""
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
