"""Who is asking. It is a context variable, so its limits hold through nested chains and tools."""

from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Protocol, TypeVar

from chains.errors import ForbiddenError
from chains.notices import Notice

Scalar = str | int | float | bool
Attribute = Scalar | tuple[Scalar, ...]


@dataclass(frozen=True, kw_only=True)
class RoleScope:
    """Narrows one database's own scope. `row_filters` pairs a table with a condition in SQL."""

    tables: tuple[str, ...] | None = None
    exclude_tables: tuple[str, ...] = ()
    hidden_columns: tuple[str, ...] = ()
    row_filters: tuple[tuple[str, str], ...] = ()
    # Views that may be queried although they read what this scope hides or filters.
    allowed_views: tuple[str, ...] = ()
    # Tables that may be read whole although they are, or look, related to a filtered one.
    open_tables: tuple[str, ...] = ()


class Meter(Protocol):
    """Counts a caller's model tokens."""

    async def reserve(self, tokens: int) -> Callable[[int], Awaitable[None]]:
        """Raises if none are left. What it returns is told what the call was billed in the end."""


@dataclass(frozen=True, kw_only=True)
class Caller:
    """`databases` and `routes` list what the caller may use; None means all."""

    name: str = "local"
    # Lasts, and is no other caller's, as a name may be. Code that gives only a name gets one.
    id: str = ""
    request_id: str = ""
    databases: frozenset[str] | None = None
    routes: frozenset[str] | None = None
    role: str = ""
    # By database name. A row filter's `:name` is bound to the attribute of that name.
    scopes: Mapping[str, RoleScope] = field(default_factory=dict, hash=False)
    attributes: Mapping[str, Attribute] = field(default_factory=dict, hash=False, repr=False)
    # May verify queries and read the review list.
    curator: bool = False
    # May upload files to ask. None leaves that to callers who are not confined.
    uploads: bool | None = None
    # As "60/minute" and "2000000/day"; empty means no limit.
    rate_limit: str = ""
    token_budget: str = ""
    meter: Meter | None = field(default=None, compare=False, repr=False)

    def __post_init__(self) -> None:
        if not self.id:
            object.__setattr__(self, "id", f"name:{self.name}")

    def may_use_database(self, name: str) -> bool:
        return self.databases is None or name in self.databases

    def may_use_route(self, path: str) -> bool:
        """A granted route covers what lies below it: `/tools` covers `/tools/weather`."""
        return self.routes is None or any(
            path == route or path.startswith(f"{route}/") for route in self.routes
        )


UNCONFINED = Caller(id="local", curator=True)
NOBODY = Caller(id="nobody", databases=frozenset(), routes=frozenset())
_caller: ContextVar[Caller | None] = ContextVar("caller", default=None)


class Resource(Protocol):
    """A chain, a model or a database. Unless it requires a caller, none means every right."""

    requires_caller: bool


ResourceT = TypeVar("ResourceT", bound=Resource)


def current_caller() -> Caller:
    """Work that has no caller has no rights."""
    return _caller.get() or NOBODY


def named_caller() -> Caller:
    """Raises if the work has no caller."""
    if caller := _caller.get():
        return caller
    raise ForbiddenError(
        Notice(
            "access.missing_caller",
            "This work has no caller, so it has no rights. Start a thread with "
            "asyncio.to_thread or contextvars.copy_context().run, or name a caller with "
            "chains.caller.acting_as.",
        ),
        code="missing_caller",
    )


def caller_for(used: Resource) -> Caller:
    return named_caller() if used.requires_caller else _caller.get() or UNCONFINED


def requiring_caller(resource: ResourceT) -> ResourceT:
    resource.requires_caller = True
    return resource


@contextmanager
def acting_as(caller: Caller) -> Iterator[None]:
    token = _caller.set(caller)
    try:
        yield
    finally:
        _caller.reset(token)
