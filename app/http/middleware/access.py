"""Who may call what, and how often. Everything needs a caller unless it is listed as public."""

from dataclasses import replace

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import RedirectResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app import registry
from app.http.browsers import is_navigation, own_address, page_address
from app.http.middleware.authentication import Authenticator
from app.http.scopes import MCP, MCP_METADATA, is_openai_style, route_path
from app.identity.limits import Budgets, RateLimits
from chains.caller import NOBODY, Caller, acting_as, current_caller
from chains.errors import AskServeError, ForbiddenError, UnauthenticatedError
from chains.notices import Notice

PROBES = ("/healthz", "/readyz")
# Files that are the same in every installation: they run nothing and reveal nothing.
PUBLIC_PAGES = Caller(routes=frozenset({"/playground", "/docs"}))
# Public for GET, and only with [oidc].
OIDC_STEPS = ("/sign-in", "/sign-in/callback", MCP_METADATA)
# Open even to a person with no role, who must be able to learn that, and to leave.
ABOUT_THE_CALLER = ("/me", "/sign-in", "/sign-out")
# Each of these routes finds only what is the caller's, and runs queries with its rights.
OWN_RECORDS = Caller(routes=frozenset({"/conversations", "/turns", "/shared", "/pins"}))
OWN_TRANSLATIONS = Caller(
    routes=frozenset({"/glossaries", "/read-glossary", "/translation-memory"})
)
# These answer with only what the caller may use.
OPEN_TO_EVERY_KEY = ("/openapi.json", "/tools", "/databases")
# The page reads a glossary as it is typed.
_NOT_COUNTED = (*ABOUT_THE_CALLER, "/read-glossary")
# The page names whose text it is showing, since another tab may have changed the session.
EXPECTED_CALLER = "x-askserve-caller"
_ANONYMOUS = replace(NOBODY, name="anonymous")


class Access:
    def __init__(
        self, app: ASGIApp, authenticator: Authenticator, budgets: Budgets, rates: RateLimits
    ) -> None:
        self.app = app
        self.authenticator = authenticator
        self.budgets = budgets
        self.rates = rates
        # The model refuses a spent budget anywhere. These are refused before a stream has its 200.
        routes = [path for each in registry.CHAINS if each.needs_model for path in each.all_routes]
        self._need_a_model = Caller(routes=frozenset([*routes, "/v1/chat/completions"]))

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self.app(scope, receive, send)
            return
        path = route_path(scope)
        if path == MCP and self.authenticator.oidc:
            address = own_address(scope, self.authenticator.public_url)
            scope["resource_metadata"] = address + MCP_METADATA
        try:
            caller, scope["signed_in_with"] = await self.authenticator.identify(scope)
        except AskServeError as error:
            is_page = path == "/docs" or path.endswith("/playground/")
            has_own_sign_in = path != "/playground/" and isinstance(error, UnauthenticatedError)
            if is_page and has_own_sign_in and is_navigation(scope):
                await RedirectResponse(page_address(path, next=path[1:]))(scope, receive, send)
                return
            if not self._is_public(scope, path):
                raise
            caller = _ANONYMOUS
        scope["caller_name"] = caller.name
        if not self._is_public(scope, path):
            _check_may_use(caller, scope, path)
        if scope.get("signed_in_with") in ("proxy", "key_session", "oidc_session"):
            send = _uncached(send)
        caller = self.budgets.metered(caller)
        with acting_as(replace(caller, request_id=current_caller().request_id)):
            if scope.get("method") == "POST" and path not in _NOT_COUNTED:
                await self._charge(caller, path)
            await self.app(scope, receive, send)

    async def _charge(self, caller: Caller, path: str) -> None:
        """Only a POST runs something, so only a POST counts. A batch counts its own items."""
        if caller.meter and self._need_a_model.may_use_route(path):
            await caller.meter.reserve(0)
        if not path.endswith("/batch"):
            await self.rates.spend(1)

    def _is_public(self, scope: Scope, path: str) -> bool:
        if path in OIDC_STEPS and scope.get("method") == "GET":
            return self.authenticator.oidc is not None
        # A session that has ended here may still be open at the provider.
        is_open = _is_public_page(path) or path == "/sign-out"
        return path in PROBES or (is_open and self.authenticator.settings.needs_sign_in)


def may_use(caller: Caller, path: str) -> bool:
    if OWN_RECORDS.may_use_route(path):
        return any(each.saved_in or each.gives_rows for each in registry.usable_by(caller))
    if is_openai_style(path):
        # Each model then needs its own route.
        return bool(registry.chat_models(caller))
    if OWN_TRANSLATIONS.may_use_route(path):
        return caller.may_use_route(registry.TRANSLATE_FILE.route)
    if path.startswith(("/databases/", "/uploads/")) or path == "/uploads":
        return any(each.gives_rows for each in registry.usable_by(caller))
    if path == "/metrics" and caller.role:
        # They tell of everyone's use, so a role has them only by name.
        return path in (caller.routes or ())
    is_open = path in PROBES + OPEN_TO_EVERY_KEY + ABOUT_THE_CALLER or _is_public_page(path)
    return is_open or caller.may_use_route(path)


def _check_may_use(caller: Caller, scope: Scope, path: str) -> None:
    method = scope["signed_in_with"]
    if method != "none" and Headers(scope=scope).get(EXPECTED_CALLER, caller.id) != caller.id:
        raise UnauthenticatedError(
            Notice("access.caller_changed", "Someone else is signed in now."), code="caller_changed"
        )
    is_person = method in ("token", "proxy", "oidc_session")
    if is_person and not caller.role and path not in ABOUT_THE_CALLER:
        raise ForbiddenError(
            Notice(
                "access.no_role",
                "{name!r} is signed in, but in no group that has a role. Ask the operator.",
                name=caller.name,
            ),
            code="no_role",
        )
    if not may_use(caller, path):
        who = (
            Notice("access.role", "role {name!r}", name=caller.role)
            if is_person
            else Notice("access.key", "key {name!r}", name=caller.name)
        )
        raise ForbiddenError.of(
            "access.route_forbidden", "The {who} may not use this route.", who=who
        )


def _is_public_page(path: str) -> bool:
    return path == "/" or PUBLIC_PAGES.may_use_route(path)


def _uncached(send: Send) -> Send:
    """Caches keep replies apart by an Authorization header, but not by a cookie."""

    async def marked(message: Message) -> None:
        if message["type"] == "http.response.start":
            message.setdefault("headers", [])
            MutableHeaders(scope=message).setdefault("Cache-Control", "no-store")
        await send(message)

    return marked
