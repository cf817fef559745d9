"""Who is asking. It is a context variable, so its limits hold through nested chains and tools."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Caller:
    """`databases` and `routes` list what the caller may use; None means all."""

    name: str = "local"
    request_id: str = ""
    databases: frozenset[str] | None = None
    routes: frozenset[str] | None = None

    def may_use_database(self, name: str) -> bool:
        return self.databases is None or name in self.databases

    def may_use_route(self, path: str) -> bool:
        """A granted route covers what lies below it: `/tools` covers `/tools/weather`."""
        return self.routes is None or any(
            path == route or path.startswith(f"{route}/") for route in self.routes
        )


_UNCONFINED = Caller()
_caller: ContextVar[Caller] = ContextVar("caller", default=_UNCONFINED)


def current_caller() -> Caller:
    return _caller.get()


@contextmanager
def acting_as(caller: Caller) -> Iterator[None]:
    token = _caller.set(caller)
    try:
        yield
    finally:
        _caller.reset(token)
