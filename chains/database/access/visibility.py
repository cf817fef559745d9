"""What a caller may see of a database. Nothing here runs a caller's query."""

import json
import logging
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from hashlib import sha256

from chains.caller import RoleScope
from chains.database.access.row_filters.attributes import Values, for_digest, places_in
from chains.database.access.row_filters.policy import FaultyRowFilterError, RowPolicy
from chains.database.access.scope import (
    Closure,
    Scope,
    ScopeRules,
    UnmatchedHiddenColumnError,
    VisibleTable,
)
from chains.database.access.views import Definitions
from chains.database.catalog.schema import Catalog, Table
from chains.database.doubts import OpenDoubt, in_full, without_cells
from chains.database.engines.base import Schema, Session
from chains.database.guard.admission import admit
from chains.database.guard.parsing import parse
from chains.database.source import Source
from chains.errors import QueryError
from chains.notices import Notice
from chains.spreadsheets.reading import Doubt, Note, TableReading

_logger = logging.getLogger(__name__)


class Rights:
    """A role's scope, kept current for all its members. It only ever narrows `rules`."""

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
                self.latest = self._build_scope(session, schema, self._policy(session, schema))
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
        asked = known.beneath(known.views.values() if views is None else views)
        texts = session.view_definitions(asked) if asked else {}
        is_same = all(texts.get(each.key) == known.texts.get(each.key) for each in asked)
        with self._lock:
            if self.latest is scope and not is_same:
                self.latest = self._build_scope(session, scope.schema, scope.policy)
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

    def _build_scope(self, session: Session, schema: Schema, policy: RowPolicy | None) -> Scope:
        hiding = [rules for rules in self._layers if rules.hides_anything]
        definitions, causes = None, {}
        if (hiding or policy) and (views := [each for each in schema.tables if each.is_view]):
            source, texts = self._source, session.view_definitions(views)
            definitions = Definitions(texts, source.dialect, Scope(schema), source.extra_functions)
            # A database's `allowed_views` lifts only its own rules, and a role's only the role's.
            if policy:
                limited = {*policy.filtered, *policy.closed}
                over = definitions.over_tables(limited, self._layers[-1], {})
                causes = {key: cause for key, cause in over.items() if key not in policy.filtered}
            for rules in reversed(hiding):
                causes |= definitions.over_hidden(rules)
        self._definitions = definitions
        closed = {key: Closure("view", cause) for key, cause in causes.items()}
        has_titles = bool(self._source.files)
        return Scope(schema, *self._layers, closed=closed, policy=policy, has_titles=has_titles)


class Visibility:
    """A role's rights with one caller's attributes. Background work needs no caller beside it."""

    def __init__(self, source: Source, rights: Rights, values: Values) -> None:
        """`values` holds the caller's for each attribute that a filter names."""
        self.source, self.rights, self._values = source, rights, values
        self.name, self.dialect, self.limits = source.name, source.dialect, source.limits
        self.is_of_role = rights.role is not None
        self.has_row_filters = bool(rights.role and rights.role.row_filters)
        # One person's own, of which nothing may be kept or shown to another.
        self.is_private = bool(source.files and source.files.is_private)
        settings = source.schema.schemas, sorted(source.extra_functions), str(source.zone)
        identity = repr((source.location, rights.rules, rights.role, values, settings))
        self._fingerprint = sha256(identity.encode()).hexdigest()[:32]
        # Stored with results, so it holds only what is set, and stays the same in later releases.
        role = rights.role and {**vars(rights.role), "literals": for_digest(values, self.dialect)}
        own = vars(rights.rules)
        self.rights_digest: str = ":".join(_digest(each or {}) for each in (own, role))
        if schemas := source.schema.schemas:
            self.rights_digest += f":{_digest({'schemas': sorted(schemas)})}"
        self._bound: tuple[RowPolicy, dict[str, str]] | None = None

    @property
    def fingerprint(self) -> str:
        """Keys a cache: it changes with the address, account, scope, zone and any files' cells."""
        return self._fingerprint + (self.source.files.version if self.source.files else "")

    @property
    def latest_scope(self) -> Scope | None:
        """The scope of the latest catalog. It knows what is hidden, so show nothing of it."""
        return self.rights.latest

    def scope(self, session: Session, *, checked_after: float | None = None) -> Scope:
        """What is visible now. It blocks, so it is for work that the pool runs."""
        scope = self.rights.scope(session, checked_after=checked_after)
        self.literals(scope)
        return scope

    def current_catalog(self) -> Catalog | None:
        """None unless it is known to be current, and is already worked out."""
        scope = self.rights.latest
        is_current = scope and scope.schema is self.source.schema.fresh()
        if scope and is_current and "catalog" in vars(scope) and not scope.unmatched_hidden_columns:
            self.literals(scope)
            return scope.catalog
        return None

    def literals(self, scope: Scope) -> dict[str, str]:
        """The caller's attributes as SQL. Raises if one does not fit its place in a filter."""
        if not scope.policy:
            return {}
        bound = self._bound
        if not (bound and bound[0] is scope.policy):
            bound = self._bound = scope.policy, scope.policy.literals(self._values)
        return bound[1]

    def shows_all_that(self, rights_digest: str) -> bool:
        """Whether it may see whatever a view with that digest could."""
        now, then = self.rights_digest.split(":"), rights_digest.split(":")
        # Naming schemas widens one engine's view and narrows another's, so any change counts.
        return now[2:] == then[2:] and all(now[part] in ("", then[part]) for part in (0, 1))

    def is_filtered(self, table: Table) -> bool:
        """For a table of the latest catalog."""
        if not ((scope := self.rights.latest) and scope.policy):
            return False
        visible = scope.find(table.key)
        return visible is None or scope.is_filtered(visible)

    def notes_on(self, table: Table) -> list[Note]:
        """What was assumed in reading its file. For a table of the latest catalog."""
        read, visible = self._reading_of(table)
        return self.as_shown(read.notes, visible) if read and visible else []

    def doubts_on(self, table: Table) -> list[OpenDoubt]:
        """What must be chosen before all of it can be asked. For a table of the latest catalog."""
        read, visible = self._reading_of(table)
        if not (read and visible):
            return []
        told = ((doubt, self.as_told(doubt, read, visible)) for doubt in read.doubts)
        return [t for doubt, t in told if t["columns"] or doubt.is_about_rows or not doubt.columns]

    def notes(self) -> list[Note]:
        """Those on the files as a whole."""
        files, scope = self.source.files, self.rights.latest
        # They name files and sheets, which a caller who is kept from some tables may not know of.
        return files.reading.notes if files and scope and not scope.limits_tables else []

    def as_shown(self, notes: list[Note], visible: VisibleTable) -> list[Note]:
        """Notes quote cells, so they are for those who see the whole table."""
        if not notes or self._sees_whole(visible):
            return notes
        note = Notice(
            "files.notes_withheld",
            "Some things were assumed in reading its file. The operator can list them with "
            "`askserve doctor`.",
        )
        return [Note(note)]

    def as_told(self, doubt: Doubt, read: TableReading, visible: VisibleTable | None) -> OpenDoubt:
        """`visible` is None for a table that only the caller's row filter reads."""
        whole = in_full(doubt, read, self.name)
        if visible and self._sees_whole(visible):
            return whole
        shown = {column.name for column in visible.table.columns} if visible else set()
        columns = [each for each in doubt.columns if each in shown]
        return without_cells({**whole, "table": read.name if visible else "", "columns": columns})

    def _sees_whole(self, visible: VisibleTable) -> bool:
        return not (visible.hidden or self.is_filtered(visible.table))

    def _reading_of(self, table: Table) -> tuple[TableReading | None, VisibleTable | None]:
        files, scope = self.source.files, self.rights.latest
        return (files.reading_of(table), scope.find(table.key)) if files and scope else (None, None)

    def tables_read_by(self, sql: str) -> list[Table] | None:
        """By the latest catalog, and without the server. None if the guard would refuse it."""
        if scope := self.rights.latest:
            with suppress(QueryError):
                query = admit(
                    parse(sql, self.dialect), self.dialect, scope, self.source.extra_functions
                )
                return [each.table for each in query.tables]
        return None

    def withheld_names(self) -> set[str]:
        """Names of tables and columns that exist but are in no visible table. Never show them."""
        if not (scope := self.rights.latest):
            return set()
        every, shown = (
            {name for table in tables for name in (table.name, *(c.name for c in table.columns))}
            for tables in (scope.schema.tables, scope.catalog.tables)
        )
        return every - shown


def _digest(settings: Mapping[str, object]) -> str:
    """Empty if nothing is narrowed. An empty list of tables allows none, so it counts."""
    given = {k: v for k, v in settings.items() if v or (k == "tables" and v is not None)}
    return sha256(json.dumps(given, sort_keys=True).encode()).hexdigest()[:32] if given else ""


def _log_unmatched(scope: Scope) -> None:
    if unmatched := scope.unmatched_tables:
        _logger.warning("These entries of `tables` match no table: %s", unmatched)
    if unmatched := scope.unmatched_hidden_columns:
        _logger.error("These entries of `hidden_columns` match nothing: %s", unmatched)
