"""What one role may see of a database. The views of all its members share it."""

import threading
import time
from dataclasses import replace

from chains.caller import RoleScope
from chains.database.dialects.base import Schema, Session
from chains.database.row_filters.attributes import places_in
from chains.database.row_filters.policy import FaultyRowFilterError, RowPolicy
from chains.database.scope import Scope, ScopeRules, UnmatchedHiddenColumnError
from chains.database.source import Source


class FilteredScope(Scope):
    def __init__(
        self, session: Session, schema: Schema, rules: ScopeRules, policy: RowPolicy
    ) -> None:
        super().__init__(schema, rules, policy.closed_tables(session))
        self.policy = policy


class Rights:
    """`role` narrows the database's own rules, and never widens them."""

    def __init__(self, source: Source, rules: ScopeRules, role: RoleScope | None = None) -> None:
        self.role = role
        self.rules = (
            rules
            if role is None
            else replace(
                rules,
                role_tables=role.tables,
                exclude_tables=(*rules.exclude_tables, *role.exclude_tables),
                hidden_columns=(*rules.hidden_columns, *role.hidden_columns),
            )
        )
        filters = role.row_filters if role else ()
        self.places = places_in((condition for _, condition in filters), source.dialect)
        self.latest: Scope | None = None
        self._source = source
        self._fault: tuple[Schema, str] | None = None
        self._lock = threading.Lock()

    def scope(self, session: Session, *, checked_after: float | None = None) -> Scope:
        """What is visible now. It blocks, so it is for work that the pool runs."""
        if self._fault or (self.latest and self.latest.unmatched_hidden_columns):
            checked_after = time.monotonic()
        schema = self._source.schema.get(session, checked_after=checked_after)
        with self._lock:
            if self.latest is None or self.latest.schema is not schema:
                self.latest = self._work_out(session, schema)
                checked_after = None
            scope = self.latest
        if scope.unmatched_hidden_columns:
            raise UnmatchedHiddenColumnError(scope.unmatched_hidden_columns)
        return self.with_current_views(session, scope) if checked_after else scope

    def with_current_views(self, session: Session, scope: Scope) -> Scope:
        """A view can be given another query without any change to the schema."""
        if isinstance(scope, FilteredScope) and scope.policy.closed_tables(session) != scope.closed:
            scope = self.latest = FilteredScope(session, scope.schema, self.rules, scope.policy)
        return scope

    def _work_out(self, session: Session, schema: Schema) -> Scope:
        if not (self.role and self.role.row_filters):
            return Scope(schema, self.rules)
        if self._fault and self._fault[0] is schema:
            raise FaultyRowFilterError(self._fault[1])
        try:
            policy = RowPolicy(session, self._source.dialect, schema, self.role)
        except FaultyRowFilterError as error:
            self._fault = schema, error.fault
            raise
        self._fault = None
        return FilteredScope(session, schema, self.rules, policy)
