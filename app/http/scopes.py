"""Reading an ASGI scope."""

from starlette.types import Scope


def route_path(scope: Scope) -> str:
    """The path as the router sees it: without a proxy's prefix."""
    path: str = scope["path"]
    prefix = scope.get("root_path", "")
    return path[len(prefix) :] if prefix and f"{path}/".startswith(f"{prefix}/") else path
