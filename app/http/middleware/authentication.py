"""Finds who sent a request: by a key, a proxy's header, a token or a session, in that order."""

import base64
import re
from typing import TYPE_CHECKING, Literal
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.types import Scope

from app.http.browsers import SESSION, Cookies, check_origin
from app.http.scopes import MCP, route_path, sign_of_proxy, socket_peer
from app.identity.directory import PeopleDirectory
from app.identity.keys import Keys
from app.identity.proxy import NO_USER_HEADER, Proxy
from app.identity.roles import Person, Roles, kind_of
from app.identity.sessions import Sessions, session_ended
from app.settings import Settings
from app.store.connection import Store
from chains.caller import Caller
from chains.errors import AskServeError, ForbiddenError, UnauthenticatedError
from chains.notices import Notice
from chains.runtime.addresses import is_loopback

if TYPE_CHECKING:
    from app.identity.oidc.confirming import OidcSessions
    from app.identity.oidc.sign_in import OidcSignIn

Method = Literal["none", "key", "token", "proxy", "key_session", "oidc_session"]
# These must not wait for the store or the provider. The first read the cookie themselves, and the
# page's files are the same for everyone.
_WITHOUT_SESSION = re.compile(r"/sign-in|/sign-in/callback|/sign-out|/playground(/.*)?")


class Authenticator:
    def __init__(self, settings: Settings, store: Store) -> None:
        self.settings = settings
        self.keys = Keys(settings)
        self.sessions = Sessions(store, settings.session_hours)
        self.oidc: OidcSignIn | None = None
        self.oidc_sessions: OidcSessions | None = None
        self.public_url = settings.oidc.public_url.rstrip("/") if settings.oidc else ""
        self._roles = Roles(settings)
        self._directory = PeopleDirectory(store, self._roles)
        self._proxy = Proxy(settings.proxy) if settings.proxy else None
        # "*" lets any site send a key that it holds. It never lends a site its visitor's session.
        own = "/".join(self.public_url.split("/")[:3])
        self._trusted_sites = {*settings.cors_origins, own} - {"*", ""}
        self._keyless = Caller(
            name="anonymous",
            id="anonymous" if settings.allow_anonymous else "local",
            curator=not settings.allow_anonymous,
            rate_limit=settings.rate_limit,
        )
        if settings.oidc:
            from app.identity.oidc import confirming, sign_in

            self.oidc = sign_in.OidcSignIn(settings, settings.oidc)
            self.oidc_sessions = confirming.OidcSessions(
                self.oidc, store, self.sessions, self._directory
            )

    async def close(self) -> None:
        """Writes what is waiting."""
        if self.oidc_sessions:
            await self.oidc_sessions.close()
        await self.sessions.close()
        await self._directory.close()

    async def identify(self, scope: Scope) -> tuple[Caller, Method]:
        headers = Headers(scope=scope)
        if not self.settings.needs_sign_in:
            if not self.settings.allow_anonymous:
                _check_is_local(scope, headers)
            check_origin(scope, self.settings.cors_origins)
            return self._keyless, "none"
        scheme, key = credentials_in(headers)
        if scheme == "basic":
            # A browser adds remembered Basic credentials to other sites' requests too.
            check_origin(scope, self.settings.cors_origins)
        if caller := self.keys.find(key):
            return caller, "key"
        # Before tokens and wrong keys, because a proxy may pass on credentials of its own.
        if person := self._named_by_proxy(scope, headers):
            check_origin(scope, self._trusted_sites)
            self._directory.note(person)
            return self._roles.caller_of(person), "proxy"
        if scheme == "bearer":
            if self.oidc and key.count(".") == 2:
                # An MCP client asks for a token for that address. A Host header cannot name it.
                is_for_mcp = self.public_url and route_path(scope) == MCP
                resources = [self.public_url + MCP] if is_for_mcp else []
                person, issued = await self.oidc.person_of_token(key, resources)
                await self._directory.admit_token(person, issued)
                return self._roles.caller_of(person), "token"
        elif not _WITHOUT_SESSION.fullmatch(route_path(scope)) and (
            cookie := self.cookie_in(scope)
        ):
            try:
                return await self._resume(scope, cookie)
            except AskServeError as error:
                # The page must tell a session that waits from one that has ended.
                if error.code != UnauthenticatedError.code:
                    scope["has_session"] = True
                raise
        raise UnauthenticatedError(
            Notice("access.bad_key", "The key is not valid. Ask the operator for one.")
            if scheme
            else self._advice()
        )

    def cookie_in(self, scope: Scope) -> str:
        """The session's id, if this site sent it."""
        if cookie := Cookies(scope, self.public_url).get(SESSION):
            self.check_site(scope)
        return cookie

    def check_site(self, scope: Scope) -> None:
        check_origin(scope, self._trusted_sites)

    async def _resume(self, scope: Scope, cookie: str) -> tuple[Caller, Method]:
        if not (row := await self.sessions.live(cookie)):
            raise session_ended()
        if self.oidc_sessions and kind_of(row.owner) == "oidc":
            person, scope["confirmation"] = await self.oidc_sessions.resume(cookie, row)
            return self._roles.caller_of(person), "oidc_session"
        if caller := self.keys.of_session(row.owner, cookie, row.sealed):
            return caller, "key_session"
        raise session_ended()

    def _named_by_proxy(self, scope: Scope, headers: Headers) -> Person | None:
        if self._proxy and self._proxy.is_at(socket_peer(scope)):
            return self._proxy.person_in(headers)
        return None

    def _advice(self) -> str:
        if self.oidc:
            return Notice(
                "access.sign_in_needed",
                "Sign in, or send a key or a token as 'Authorization: Bearer ...'.",
            )
        if self.settings.proxy and not self.settings.proxy.user_header:
            return NO_USER_HEADER
        if self.settings.proxy:
            return Notice(
                "access.proxy_needed",
                "Come through the sign-in proxy. {header} counts only on a connection from "
                "proxy.addresses.",
                header=self.settings.proxy.user_header,
            )
        return Notice(
            "access.key_needed", "A key is needed: send it as 'Authorization: Bearer KEY'."
        )


def credentials_in(headers: Headers) -> tuple[str, str]:
    """The scheme, and the key or token. Both are empty if there are none of a known kind."""
    scheme, _, credentials = headers.get("authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        return "bearer", credentials.strip()
    if scheme.lower() != "basic":
        return "", ""
    try:
        return "basic", base64.b64decode(credentials).decode().partition(":")[2]
    except ValueError:
        return "basic", ""


def _check_is_local(scope: Scope, headers: Headers) -> None:
    peer = (scope.get("client") or [""])[0]
    try:
        host = urlsplit(f"//{headers.get('host', '')}").hostname or ""
    except ValueError:
        host = ""
    # Starlette's in-process client. Headers can set the peer and the host, but not the server.
    if (peer, host) == ("testclient", "testserver") and (scope.get("server") or [""])[0] == host:
        return
    if sign := sign_of_proxy(scope):
        raise ForbiddenError(
            Notice(
                "access.proxied_caller",
                "With no keys set, only this machine is served, and {sign} shows that this request "
                "came through a proxy. Set ASKSERVE_API_KEYS, or ASKSERVE_ALLOW_ANONYMOUS=true to "
                "serve everyone whom the proxy admits.",
                sign=sign,
            ),
            code="foreign_caller",
        )
    if not is_loopback(peer):
        raise ForbiddenError(
            Notice(
                "access.foreign_caller",
                "With no keys set, only this machine is served. Set ASKSERVE_API_KEYS.",
            ),
            code="foreign_caller",
        )
    # A site can point its own name at 127.0.0.1, but cannot change the Host that a browser sends.
    if not is_loopback(host):
        raise ForbiddenError(
            Notice(
                "access.foreign_host",
                "With no keys set, call this server as localhost or 127.0.0.1, or set "
                "ASKSERVE_API_KEYS.",
            ),
            code="foreign_host",
        )
