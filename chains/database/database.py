"""One database: its connections and schema, and each caller's view of it."""

import threading
from collections import OrderedDict
from collections.abc import Awaitable, Callable, Iterable
from os import PathLike, fspath

from chains.caller import RoleScope, caller_for
from chains.database.access.row_filters.attributes import values_for
from chains.database.access.scope import ScopeRules
from chains.database.access.visibility import Rights
from chains.database.catalog.schema import Catalog, Table
from chains.database.engines import location_of, read_url
from chains.database.engines.base import (
    CATALOG_SECONDS,
    CONNECT_SECONDS,
    Session,
    Statement,
)
from chains.database.execution.pool import Pool
from chains.database.files import Files, locate
from chains.database.limits import QueryLimits
from chains.database.results import QueryResult
from chains.database.review import Review, RoleReview, review, review_role
from chains.database.source import QueryEvent, SchemaCache, Source
from chains.database.view import View
from chains.errors import ConfigurationError, InputError
from chains.runtime.fair_queue import Party
from chains.spreadsheets.choices import Choices
from chains.spreadsheets.given_choices import checked_choices
from chains.text.time_zones import find_zone

# Each has caches of its own. One that has been dropped is made again when its caller is back.
KEPT_VIEWS = 64
_HEALTH_CHECKS = Party(object(), None)


class Database:
    """Usable from any event loop, and from several at once.

    `url` may also be the path of a file, or of a folder of spreadsheets.
    `tables` lists what may be queried (None: all), and `exclude_tables` and `hidden_columns` (as
    `table.column`) what may not. `allowed_views` may be queried although they read what is hidden.
    All take `*`. `schemas` names the MySQL databases or PostgreSQL schemas to show beside the
    default one. `timezone` is the zone of the database's date functions ("": its own).
    `reading` says how spreadsheets are read, as in `{"date_order": "day_first"}`.
    """

    requires_caller = False

    def __init__(
        self,
        url: str | PathLike[str] | Files,
        *,
        name: str = "default",
        limits: QueryLimits = QueryLimits(),  # noqa: B008
        tables: Iterable[str] | None = None,
        hidden_columns: Iterable[str] = (),
        extra_functions: Iterable[str] = (),
        schemas: Iterable[str] = (),
        on_query: Callable[[QueryEvent], Awaitable[None] | None] | None = None,
        exclude_tables: Iterable[str] = (),
        timezone: str = "",
        before_query: Callable[[str, str], Awaitable[None]] | None = None,
        allowed_views: Iterable[str] = (),
        reading: Choices | None = None,
    ) -> None:
        place = _place_of(url, name, reading or {})
        self.files = files = None if isinstance(place, str) else place
        address, connector = read_url(place if isinstance(place, str) else place.url)
        self.dialect = connector.dialect
        self.name = name
        self.limits = limits
        # Options are left out too: a password may be among them.
        self.safe_url = address.set(query={}).render_as_string(hide_password=True)
        self.safe_url = files.title if files else self.safe_url
        self._extra_functions = frozenset(each.strip().lower() for each in extra_functions)
        try:
            zone = find_zone(timezone) if timezone.strip() else None
        except ValueError as error:
            raise ConfigurationError.of(
                "database.bad_timezone",
                "The timezone of the database {name!r}: {problem}",
                name=name,
                problem=error,
            ) from None
        self._schema = SchemaCache(tuple(schemas))
        self._pool = Pool(name, lambda: connector.open_session(address, limits, zone), limits)

        def connect_for_export() -> Session:
            return connector.open_session(address, limits.for_exports(), zone)

        self._exports = Pool(name, connect_for_export, limits.for_exports(), keeps_idle=False)
        self._source = source = Source(
            name=name,
            location=location_of(address, connector),
            dialect=self.dialect,
            limits=limits,
            extra_functions=self._extra_functions,
            zone=zone,
            schema=self._schema,
            pool=self._pool,
            exports=self._exports,
            files=files,
            on_query=on_query,
            before_query=before_query,
        )
        allowed = None if tables is None else tuple(tables)
        self.rules = ScopeRules(
            allowed, tuple(exclude_tables), tuple(hidden_columns), tuple(allowed_views)
        )
        self._view = View(source, Rights(source, self.rules), {})
        self._rights: dict[RoleScope, Rights] = {}
        self._views: OrderedDict[tuple[RoleScope, str], View] = OrderedDict()
        self._lock = threading.Lock()

    def view(self) -> View:
        """The database as the current caller may see it. Those with equal rights share one."""
        caller = caller_for(self)
        if (role := caller.scopes.get(self.name)) is None:
            return self._view
        rights = self._rights_of(role)
        values = values_for(rights.places, caller.attributes)
        key = role, repr(values)
        with self._lock:
            if key not in self._views:
                self._views[key] = View(self._source, rights, values, self._view)
            self._views.move_to_end(key)
            if len(self._views) > KEPT_VIEWS:
                self._views.popitem(last=False)[1].is_retired = True
            return self._views[key]

    def quote(self, identifier: str) -> str:
        """The name as SQL, in quotes only if it needs them."""
        return self.dialect.quote(identifier)

    def quote_table(self, table: Table) -> str:
        return self.dialect.quote_table(table)

    async def query(
        self,
        sql: str,
        *,
        max_rows: int | None = None,
        timeout: float | None = None,  # noqa: ASYNC109
        strict_quotes: bool = False,
        internal: bool = False,
    ) -> QueryResult:
        return await self.view().query(
            sql, max_rows=max_rows, timeout=timeout, strict_quotes=strict_quotes, internal=internal
        )

    async def check(self, sql: str, *, strict_quotes: bool = False) -> None:
        await self.view().check(sql, strict_quotes=strict_quotes)

    async def catalog(self) -> Catalog:
        return await self.view().catalog()

    async def ping(self) -> None:
        """Raise unless the database can answer. One that is busy with our queries can."""

        def probe(session: Session) -> None:
            session.validate(Statement("SELECT 1"))
            self._view.scope(session)

        if self.files and self.files.is_being_read:
            return
        await self._source.refresh()
        if self._pool.fully_connected_and_busy:
            await self._pool.require_answer()
        else:
            await self._pool.run(probe, CONNECT_SECONDS + 1, _HEALTH_CHECKS)

    async def review(self) -> Review:
        caller_for(self)

        def work(session: Session) -> Review:
            scope = self._view.scope(session)
            return review(session, self.dialect, scope, self._schema.schemas, self._extra_functions)

        await self._source.refresh()
        return await self._pool.run(work, CATALOG_SECONDS, Party.current())

    async def review_role(self, role: RoleScope) -> RoleReview:
        """Raises what the role's queries would, for a fault in its scope."""
        caller_for(self)
        rights = self._rights_of(role)

        def work(session: Session) -> RoleReview:
            scopes = rights.scope(session), self._view.scope(session)
            return review_role(session, self.dialect, *scopes, role, rights.places)

        await self._source.refresh()
        return await self._pool.run(work, CATALOG_SECONDS, Party.current())

    def close_idle(self) -> None:
        """Queries that are running go on."""
        self._pool.close_idle()

    def close(self) -> None:
        self._pool.close()
        self._exports.close()
        if self.files:
            self.files.close()

    def _rights_of(self, role: RoleScope) -> Rights:
        with self._lock:
            if role not in self._rights:
                self._rights[role] = Rights(self._source, self.rules, role)
            return self._rights[role]


def _place_of(url: str | PathLike[str] | Files, name: str, reading: Choices) -> str | Files:
    try:
        choices = checked_choices(reading)
    except InputError as error:
        raise ConfigurationError.of(
            "database.bad_reading", "The database {name!r}: {problem}", name=name, problem=error
        ) from None
    place = url if isinstance(url, Files) else locate(fspath(url), choices)
    if choices and (isinstance(place, str) or place is url):
        raise ConfigurationError.of(
            "database.reading_needs_files",
            "The database {name!r} takes no `reading`: that says how spreadsheets are read, and "
            "it is not a spreadsheet or a folder of them.",
            name=name,
        )
    return place
