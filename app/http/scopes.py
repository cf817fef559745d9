"""Reading an ASGI scope."""

import re

from starlette.types import Scope

SOCKET_PEER = "socket_peer"
_OPENAI_STYLE = re.compile(r"/v1/(chat/completions|models(/(?!invoke|batch|stream)[^/]+)?)")
_FORWARDING = (b"x-forwarded-for", b"forwarded", b"x-real-ip")


def socket_peer(scope: Scope) -> str:
    """The address at the connection's other end, or "" if that cannot be known.

    A server may replace `client` with what a header claims, so our `Connection` keeps the real one.
    """
    if SOCKET_PEER in scope:
        peer = scope[SOCKET_PEER]
    else:
        is_forwarded = any(name in _FORWARDING for name, _ in scope["headers"])
        peer = None if is_forwarded else scope.get("client")
    return str(peer[0]) if peer else ""


def is_openai_style(path: str) -> bool:
    """Not all of /v1: a Runnable of the operator's may be mounted there."""
    return bool(_OPENAI_STYLE.fullmatch(path))


def route_path(scope: Scope) -> str:
    """The path as the router sees it: without a proxy's prefix."""
    path: str = scope["path"]
    prefix = scope.get("root_path", "")
    return path[len(prefix) :] if prefix and f"{path}/".startswith(f"{prefix}/") else path
