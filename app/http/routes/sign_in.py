"""Signing a browser in and out."""

import logging
import re
from typing import TYPE_CHECKING

from fastapi import APIRouter, Request, Response
from fastapi.responses import HTMLResponse, JSONResponse, RedirectResponse

from app.http.browsers import SESSION, Cookies, is_navigation, own_address, page_address
from app.http.errors import error_response
from app.http.middleware.authentication import Authenticator, credentials_in
from app.http.scopes import MCP, MCP_METADATA, route_path
from app.identity.roles import kind_of
from app.identity.sessions import MAX_PER_KEY, new_cookie
from app.store.tables import Row
from chains.errors import AskServeError, UnauthenticatedError

if TYPE_CHECKING:
    from app.identity.oidc.confirming import OidcSessions
    from app.identity.oidc.sign_in import OidcSignIn

# Each tab's sign-in has a cookie of its own. Together they must fit in a request's headers.
ATTEMPT = "attempt_"
_MAX_ATTEMPTS_CHARACTERS = 4000
_ATTEMPT_NAME = re.compile(ATTEMPT + r"[\w-]{12}", re.ASCII)
SIGNED_OUT = "signed_out"
MAX_RETURN_CHARACTERS = 500
_A_YEAR = 365 * 86_400
# Below the service's root: no scheme, host, backslash, escape or dot segment fits in the path.
_RETURN_ADDRESS = re.compile(r"(\w[\w.+$-]*/?)(?:(?<=/)[\w+$-][\w.+$-]*/?)*(#[!-~]*)?", re.ASCII)
logger = logging.getLogger("askserve")


def sign_in_routes(authenticator: Authenticator) -> APIRouter:
    router, settings = APIRouter(include_in_schema=False), authenticator.settings

    @router.post("/sign-in")
    async def sign_in_with_key(request: Request) -> Response:
        """Trades a key for a session, which /docs and LangServe's pages then share."""
        if not (caller := authenticator.keys.find(credentials_in(request.headers)[1])):
            raise UnauthenticatedError.of(
                "access.bad_key", "The key is not valid. Ask the operator for one."
            )
        cookies, cookie = Cookies(request.scope, authenticator.public_url), new_cookie()
        proof = authenticator.keys.proof_for(caller, cookie)
        await authenticator.sessions.begin(cookie, caller.id, proof, most=MAX_PER_KEY)
        await authenticator.sessions.end(cookies.get(SESSION))
        response = JSONResponse({})
        cookies.set(response, SESSION, cookie)
        return response

    @router.post("/sign-out")
    async def sign_out(request: Request) -> Response:
        """`url` is where the browser should go to end the provider's or the proxy's session."""
        authenticator.check_site(request.scope)
        cookies = Cookies(request.scope, authenticator.public_url)
        row, is_written = await authenticator.sessions.end(cookie := cookies.get(SESSION))
        method, url = request.scope.get("signed_in_with"), None
        # With no session left to say so, it may have been a person's.
        was_person = not method and (row is None or kind_of(row.owner) == "oidc")
        if method == "proxy" and settings.proxy:
            url = settings.proxy.sign_out_url or None
        elif was_person and authenticator.oidc:
            url = await authenticator.oidc.sign_out_address(_id_token(authenticator, cookie, row))
        response = JSONResponse({"url": url}, 200 if is_written else 202)
        cookies.drop(response, SESSION)
        if was_person and authenticator.oidc:
            # The provider may remember this person, and would sign the next one in as them.
            cookies.set(response, SIGNED_OUT, "1", _A_YEAR)
        return response

    if authenticator.oidc and authenticator.oidc_sessions:
        _add_oidc(router, authenticator, authenticator.oidc, authenticator.oidc_sessions)
    return router


def _id_token(authenticator: Authenticator, cookie: str, row: Row | None) -> str:
    if not (row and authenticator.oidc_sessions):
        return ""
    grant = authenticator.oidc_sessions.grant_in(cookie, row)
    return grant.id_token if grant else ""


def _add_oidc(
    router: APIRouter, authenticator: Authenticator, oidc: "OidcSignIn", people: "OidcSessions"
) -> None:
    @router.get("/sign-in")
    async def begin(request: Request, next: str = "", silent: bool = False) -> Response:
        cookies = Cookies(request.scope, authenticator.public_url)
        is_safe = len(next) <= MAX_RETURN_CHARACTERS and _RETURN_ADDRESS.fullmatch(next)
        try:
            attempt = await oidc.begin(
                # A forged Host gains nothing: a provider sends codes only to a registered address.
                f"{own_address(request.scope, authenticator.public_url)}/sign-in/callback",
                next if is_safe else "playground",
                ask_again=bool(cookies.get(SIGNED_OUT)),
                silent=silent,
            )
        except AskServeError as error:
            return _empty_frame() if silent else _failure(request, error)
        response, held = RedirectResponse(attempt.address, 303), len(attempt.sealed)
        cookies.set(response, _attempt_name(attempt.state), attempt.sealed, attempt.seconds)
        for name, sealed in reversed(cookies.starting_with(ATTEMPT).items()):
            held += len(sealed)
            if held > _MAX_ATTEMPTS_CHARACTERS and _ATTEMPT_NAME.fullmatch(name):
                cookies.drop(response, name)
        return response

    @router.get("/sign-in/callback")
    async def finish(request: Request, state: str = "") -> Response:
        silent, answer = oidc.is_silent(state), request.query_params
        if silent and is_navigation(request.scope):
            # A frame that has been at another site may send no cookie, so the page asks again.
            return _empty_frame()
        cookies, name = Cookies(request.scope, authenticator.public_url), _attempt_name(state)
        attempt, cookie = cookies.get(name), cookies.get(SESSION)
        try:
            grant, then = await oidc.finish(attempt, answer)
            cookie = await people.accept(cookie, grant, silent=silent)
        except AskServeError as error:
            is_refused = silent and answer.get("error") == "access_denied"
            if is_refused and oidc.attempt_of(attempt, answer):
                await authenticator.sessions.end(cookie)
            response = _failure(request, error)
        else:
            response = JSONResponse({}) if silent else RedirectResponse(f"../{then}", 303)
            if not silent:
                cookies.set(response, SESSION, cookie)
                cookies.drop(response, SIGNED_OUT)
        if attempt and _ATTEMPT_NAME.fullmatch(name):
            cookies.drop(response, name)
        return response

    @router.get(MCP_METADATA)
    async def metadata(request: Request) -> JSONResponse:
        """Tells an MCP client where people sign in (RFC 9728)."""
        published = await oidc.provider.published()
        document = {
            "resource": own_address(request.scope, authenticator.public_url) + MCP,
            "resource_name": "AskServe",
            # In the provider's own spelling, which a client compares exactly.
            "authorization_servers": [published.metadata["issuer"]],
            "scopes_supported": oidc.settings.scopes,
            "bearer_methods_supported": ["header"],
        }
        return JSONResponse(document, headers={"Cache-Control": "no-store"})


def _attempt_name(state: str) -> str:
    return ATTEMPT + state[-12:]


def _empty_frame() -> Response:
    policy = "default-src 'none'; frame-ancestors 'self'"
    return HTMLResponse(headers={"Content-Security-Policy": policy, "Cache-Control": "no-store"})


def _failure(request: Request, error: AskServeError) -> Response:
    """The page gets only a code, so that no link can put words of its own there."""
    logger.warning("A sign-in failed. %s", error)
    if not is_navigation(request.scope):
        return error_response(request.scope, error)
    request.scope["error_code"] = error.code
    return RedirectResponse(page_address(route_path(request.scope), failed=error.code), 303)
