"""What one role may see of a database. The views of all its members share it."""

import logging
import threading
import time
from collections.abc import Sequence

from chains.caller import RoleScope
from chains.database.access.closed_views import Definitions
from chains.database.access.row_filters.attributes import places_in
from chains.database.access.row_filters.policy import FaultyRowFilterError, RowPolicy
from chains.database.access.scope import Closure, Scope, ScopeRules, UnmatchedHiddenColumnError
from chains.database.catalog.schema import Table
from chains.database.engines.base import Schema, Session, TableKey
from chains.database.source import Source

_logger = logging.getLogger(__name__)


class FilteredScope(Scope):
    def __init__(
        self,
        schema: Schema,
        *layers: ScopeRules,
        closed: dict[TableKey, Closure],
        policy: RowPolicy,
    ) -> None:
        super().__init__(schema, *layers, closed=closed | policy.closed)
        self.policy = policy


class Rights:
    """`role` narrows the database's own `rules`, and never widens them."""

    def __init__(self, source: Source, rules: ScopeRules, role: RoleScope | None = None) -> None:
        self.role = role
        self.rules = rules
        self._layers = [rules]
        if role:
            self._layers.append(
                ScopeRules(
                    role.tables, role.exclude_tables, role.hidden_columns, role.allowed_views
                )
            )
        self._filters = role.row_filters if role else ()
        self.places = places_in((condition for _, condition in self._filters), source.dialect)
        self.latest: Scope | None = None
        self._definitions: Definitions | None = None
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
                self.latest = self._work_out(session, schema, self._policy(session, schema))
                _log_unmatched(self.latest)
                checked_after = None
            scope = self.latest
        scope = self.with_current_views(session, scope) if checked_after else scope
        if scope.unmatched_hidden_columns:
            raise UnmatchedHiddenColumnError(scope.unmatched_hidden_columns)
        return scope

    def with_current_views(
        self, session: Session, scope: Scope, views: Sequence[Table] | None = None
    ) -> Scope:
        """A view can be given another query without any change to the schema. None means all."""
        if (known := self._definitions) is None:
            return scope
        asked = known.beneath(_views_of(scope.schema) if views is None else views)
        texts = session.view_definitions(asked) if asked else {}
        is_same = all(texts.get(each.key) == known.texts.get(each.key) for each in asked)
        with self._lock:
            if self.latest is scope and not is_same:
                policy = scope.policy if isinstance(scope, FilteredScope) else None
                self.latest = self._work_out(session, scope.schema, policy)
            return self.latest or scope

    def _policy(self, session: Session, schema: Schema) -> RowPolicy | None:
        if not (self.role and self._filters):
            return None
        if self._fault and self._fault[0] is schema:
            raise FaultyRowFilterError(self._fault[1])
        try:
            policy = RowPolicy(session, self._source.dialect, schema, self.role)
        except FaultyRowFilterError as error:
            _logger.error("A role's queries are refused. %s", error.fault)
            self._fault = schema, error.fault
            raise
        self._fault = None
        return policy

    def _work_out(self, session: Session, schema: Schema, policy: RowPolicy | None) -> Scope:
        hiding = [rules for rules in self._layers if rules.hides_anything]
        definitions, causes = None, {}
        if (hiding or policy) and (views := _views_of(schema)):
            source, texts = self._source, session.view_definitions(views)
            definitions = Definitions(texts, source.dialect, Scope(schema), source.extra_functions)
            # Leave for a view lifts only what is hidden or filtered where that leave is given.
            if policy:
                over = definitions.over_tables({*policy.filtered, *policy.closed}, self._layers[-1])
                causes = {key: cause for key, cause in over.items() if key not in policy.filtered}
            for rules in reversed(hiding):
                causes |= definitions.over_hidden(rules)
        self._definitions = definitions
        closed = {key: Closure("view", cause) for key, cause in causes.items()}
        if policy:
            return FilteredScope(schema, *self._layers, closed=closed, policy=policy)
        return Scope(schema, *self._layers, closed=closed)


def _views_of(schema: Schema) -> list[Table]:
    return [table for table in schema.tables if table.is_view]


def _log_unmatched(scope: Scope) -> None:
    if unmatched := scope.unmatched_tables:
        _logger.warning("These entries of `tables` match no table: %s", unmatched)
    if unmatched := scope.unmatched_hidden_columns:
        _logger.error("These entries of `hidden_columns` match nothing: %s", unmatched)
