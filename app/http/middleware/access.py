"""Who may call what. Everything needs a key unless it is listed here as public."""

import base64
from dataclasses import replace
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from app.http.scopes import route_path
from app.identity import caller_of_role
from app.identity.keys import Keys
from app.settings import Settings
from app.wiring import Services
from chains.addresses import is_loopback
from chains.caller import NOBODY, Caller, acting_as, current_caller
from chains.errors import ForbiddenError, UnauthenticatedError

PROBES = ("/healthz", "/readyz")
# Files that are the same in every installation: they run nothing and reveal nothing.
PUBLIC_PAGES = Caller(routes=frozenset({"/playground", "/docs"}))
# These answer with only what the caller may use.
OPEN_TO_EVERY_KEY = ("/openapi.json", "/tools", "/databases")


class Access:
    def __init__(self, app: ASGIApp, settings: Settings, services: Services) -> None:
        # Starlette builds its middleware at start-up, or else for the first request.
        services.start_serving()
        self.app = app
        self.allow_anonymous = settings.allow_anonymous
        self.origins = set(settings.cors_origins)
        self.keys = Keys(settings) if settings.has_keys else None
        self.keyless = Caller(
            name="anonymous",
            id="anonymous" if settings.allow_anonymous else "local",
            curator=not settings.allow_anonymous,
            rate_limit=settings.rate_limit,
        )
        for role in settings.roles:
            caller_of_role(settings, role)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self.app(scope, receive, send)
            return
        path = route_path(scope)
        try:
            caller = self._identify(scope)
        except (UnauthenticatedError, ForbiddenError):
            if path not in PROBES and not (self.keys and _is_public_page(path)):
                raise
            caller = replace(NOBODY, name="anonymous")
        scope["caller_name"] = caller.name
        if not _may_use(caller, path):
            raise ForbiddenError(f"The key {caller.name!r} may not use this route.")
        with acting_as(replace(caller, request_id=current_caller().request_id)):
            await self.app(scope, receive, send)

    def _identify(self, scope: Scope) -> Caller:
        headers = Headers(scope=scope)
        if not self.keys:
            if not self.allow_anonymous:
                _check_is_local(scope, headers)
            self._check_origin(headers)
            return self.keyless
        scheme, _, credentials = headers.get("authorization", "").partition(" ")
        key = credentials.strip()
        if scheme.lower() == "basic":
            # A browser adds remembered Basic credentials to other sites' requests too.
            self._check_origin(headers)
            key = _basic_password(key)
        elif scheme.lower() != "bearer":
            raise UnauthenticatedError("A key is needed: send it as 'Authorization: Bearer KEY'.")
        if caller := self.keys.find(key):
            return caller
        raise UnauthenticatedError("The key is not valid. Ask the operator for one.")

    def _check_origin(self, headers: Headers) -> None:
        origin = headers.get("origin")
        if (
            origin is None
            or origin.partition("://")[2] == headers.get("host")
            or headers.get("sec-fetch-site") == "same-origin"
            or self.origins & {origin, "*"}
        ):
            return
        raise ForbiddenError(
            "Requests from other sites are refused. List the site in ASKSERVE_CORS_ORIGINS.",
            code="foreign_origin",
        )


def _check_is_local(scope: Scope, headers: Headers) -> None:
    peer = (scope.get("client") or [""])[0]
    try:
        host = urlsplit(f"//{headers.get('host', '')}").hostname or ""
    except ValueError:
        host = ""
    # Starlette's in-process client. Headers can set the peer and the host, but not the server.
    if (peer, host) == ("testclient", "testserver") and (scope.get("server") or [""])[0] == host:
        return
    if not is_loopback(peer):
        raise ForbiddenError(
            "With no keys set, only this machine is served. Set ASKSERVE_API_KEYS.",
            code="foreign_caller",
        )
    # A site can point its own name at 127.0.0.1, but cannot change the Host that a browser sends.
    if not is_loopback(host):
        raise ForbiddenError(
            "With no keys set, call this server as localhost or 127.0.0.1, "
            "or set ASKSERVE_API_KEYS.",
            code="foreign_host",
        )


def _is_public_page(path: str) -> bool:
    return path == "/" or PUBLIC_PAGES.may_use_route(path)


def _may_use(caller: Caller, path: str) -> bool:
    if path.startswith("/databases/"):
        return caller.may_use_route("/sql-agent") or caller.may_use_route("/sql")
    return caller.may_use_route(path) or path in PROBES + OPEN_TO_EVERY_KEY or _is_public_page(path)


def _basic_password(credentials: str) -> str:
    try:
        return base64.b64decode(credentials).decode().partition(":")[2]
    except ValueError:
        return ""
