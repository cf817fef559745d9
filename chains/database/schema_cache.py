"""Keeps the visible schema current at a small, fixed share of the database's time."""

import threading
import time
from collections.abc import Sequence

from chains.database.dialects.base import Session
from chains.database.scope import Scope, UnmatchedHiddenColumnError

# A check is trusted for this many times as long as it took: milliseconds for a small schema.
_TRUST_FACTOR = 20
_LONGEST_TRUST_SECONDS = 10


class SchemaCache:
    def __init__(
        self, schemas: Sequence[str], tables: Sequence[str] | None, hidden_columns: Sequence[str]
    ) -> None:
        self.schemas = schemas
        self._tables = tables
        self._hidden_columns = hidden_columns
        self._lock = threading.Lock()
        self._scope: Scope | None = None
        self._version: object = None
        self._checked_at = self._trusted_until = float("-inf")

    def fresh(self) -> Scope | None:
        scope = self._scope
        is_fresh = time.monotonic() < self._trusted_until
        return scope if scope and is_fresh and not scope.unmatched_hidden_columns else None

    def get(self, session: Session, *, checked_after: float | None = None) -> Scope:
        """While one thread checks, others go on with what is known, unless they need newer."""
        scope = self.fresh() if checked_after is None else None
        if scope is None:
            if self._scope and checked_after is None and self._lock.locked():
                scope = self._scope
            else:
                scope = self._check(session, checked_after or time.monotonic())
        if scope.unmatched_hidden_columns:
            raise UnmatchedHiddenColumnError(scope.unmatched_hidden_columns)
        return scope

    def _check(self, session: Session, after: float) -> Scope:
        with self._lock:
            if self._scope and self._checked_at >= after:
                return self._scope
            started = time.monotonic()
            version = session.schema_version(self.schemas)
            trust = min((time.monotonic() - started) * _TRUST_FACTOR, _LONGEST_TRUST_SECONDS)
            if self._scope is None or version != self._version:
                schema = session.read_schema(self.schemas)
                if self._scope is None or schema != self._scope.schema:
                    self._scope = Scope(schema, self._tables, self._hidden_columns)
            self._version, self._checked_at = version, started
            self._trusted_until = time.monotonic() + trust
            return self._scope
