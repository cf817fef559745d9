"""Codes and parameters beside a reply's English errors and warnings, for a caller who asks."""

from contextvars import ContextVar
from typing import Any

from starlette.datastructures import Headers
from starlette.types import Scope

from chains.notices import notices_in

_wanted = ContextVar("wants_notices", default=False)


def read_notices_header(scope: Scope) -> None:
    _wanted.set(Headers(scope=scope).get("x-askserve-notices", "").lower() == "true")


def with_notices(reply: Any) -> Any:
    if _wanted.get() and isinstance(reply, dict) and (found := notices_in(reply)):
        return {**reply, "notices": found}
    return reply
