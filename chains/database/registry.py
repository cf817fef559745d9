"""The named databases of one service."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from chains.caller import caller_for
from chains.database.database import Database
from chains.database.view import View
from chains.errors import AskServeError, ConfigurationError, ForbiddenError, UnknownDatabaseError


class Databases:
    """Shows each caller only the databases that it may use. The first of them is its default."""

    requires_caller = False

    def __init__(
        self,
        databases: Iterable[Database],
        on_refusal: Callable[[str, str, str], None] | None = None,
        find_own: Callable[[str], Database | None] = lambda name: None,
    ) -> None:
        """`on_refusal` gets the name, the SQL and the error's code of a query that is kept out.

        `find_own` gives a database of the caller's alone, such as an upload. It is never listed.
        """
        self._find_own = find_own
        self._on_refusal = on_refusal
        self._by_name: dict[str, Database] = {}
        for database in databases:
            if self._by_name.setdefault(database.name, database) is not database:
                raise ConfigurationError.of(
                    "database.duplicate_name",
                    "Two databases are named {name!r}.",
                    name=database.name,
                )
        if not self._by_name:
            raise ConfigurationError.of("database.none_given", "At least one database is needed.")

    def __iter__(self) -> Iterator[Database]:
        caller = caller_for(self)
        return (each for each in self._by_name.values() if caller.may_use_database(each.name))

    def get(self, name: str = "") -> Database:
        usable = list(self)
        if name and name.strip() not in self._by_name and (own := self._find_own(name.strip())):
            return own
        if not usable:
            raise ForbiddenError.of("database.none_allowed", "This key may not use any database.")
        name = name.strip() or usable[0].name
        for spell in (str, str.casefold):
            for database in usable:
                if spell(database.name) == spell(name):
                    return database
        choices = ", ".join(database.name for database in usable)
        # A confined caller gets the same reply whether or not the name exists.
        if caller_for(self).databases is not None:
            raise ForbiddenError.of(
                "database.not_allowed",
                "This key may not use {name!r}. It may use: {choices}.",
                name=name[:80],
                choices=choices,
            )
        raise UnknownDatabaseError.of(
            "database.unknown",
            "There is no database {name!r}. Choose from: {choices}.",
            name=name[:80],
            choices=choices,
        )

    def view_for(self, name: str, sql: str) -> View:
        """The view to run a caller's own SQL through."""
        with self.before_running(name, sql):
            return self.get(name).view()

    @contextmanager
    def before_running(self, name: str, sql: str) -> Iterator[None]:
        """An error in here keeps the query from its database, and is told to `on_refusal`."""
        try:
            yield
        except AskServeError as error:
            if self._on_refusal:
                self._on_refusal(name, sql, error.code)
            raise

    def close(self) -> None:
        for database in self._by_name.values():
            database.close()
