"""Signing a browser in and out."""

import logging
import re
from typing import TYPE_CHECKING

from fastapi import APIRouter, Request, Response
from fastapi.responses import JSONResponse, RedirectResponse

from app.http.browsers import SESSION, Cookies, is_navigation, own_address, page_address
from app.http.middleware.identifying import Identifier, credentials_in
from app.http.scopes import route_path
from chains.errors import AskServeError, UnauthenticatedError
from chains.notices import Notice

if TYPE_CHECKING:
    from app.identity.oidc.sign_in import OidcSignIn

ATTEMPT = "attempt"
SIGNED_OUT = "signed_out"
MAX_RETURN_CHARACTERS = 500
_A_YEAR = 365 * 86_400
# Below the service's root: no scheme, host, backslash, escape or dot segment fits in the path.
_RETURN_ADDRESS = re.compile(r"(\w[\w.+$-]*/?)(?:(?<=/)[\w+$-][\w.+$-]*/?)*(#[!-~]*)?", re.ASCII)
logger = logging.getLogger("askserve")


def sign_in_routes(identifier: Identifier) -> APIRouter:
    router, settings = APIRouter(include_in_schema=False), identifier.settings

    @router.post("/sign-in")
    async def sign_in_with_key(request: Request) -> Response:
        """Trades a key for a session, which /docs and LangServe's pages then share."""
        key = credentials_in(request.headers)[1]
        if not (session := identifier.keys.session_for(key, settings.session_hours * 3600)):
            raise UnauthenticatedError(
                Notice("access.bad_key", "The key is not valid. Ask the operator for one.")
            )
        response = JSONResponse({})
        Cookies(request.scope, identifier.public_url).set(response, SESSION, session)
        return response

    @router.post("/sign-out")
    async def sign_out(request: Request) -> Response:
        """`url` is where the browser should go to end the provider's or the proxy's session."""
        method = request.scope["signed_in_with"]
        section = {"oidc_session": settings.oidc, "proxy": settings.proxy}.get(method)
        response = JSONResponse({"url": getattr(section, "sign_out_url", "") or None})
        cookies = Cookies(request.scope, identifier.public_url)
        cookies.drop(response, SESSION)
        if method == "oidc_session":
            # The provider remembers this person, and would sign the next one in as them.
            cookies.set(response, SIGNED_OUT, "1", _A_YEAR)
        return response

    if identifier.oidc:
        _add_oidc(router, identifier.oidc, identifier.public_url)
    return router


def _add_oidc(router: APIRouter, oidc: "OidcSignIn", public_url: str) -> None:
    @router.get("/sign-in")
    async def begin(request: Request, next: str = "") -> Response:
        cookies = Cookies(request.scope, public_url)
        is_safe = len(next) <= MAX_RETURN_CHARACTERS and _RETURN_ADDRESS.fullmatch(next)
        try:
            address, attempt = await oidc.begin(
                # A forged Host gains nothing: a provider sends codes only to a registered address.
                f"{own_address(request.scope, public_url)}/sign-in/callback",
                next if is_safe else "playground",
                ask_again=bool(cookies.get(SIGNED_OUT)),
            )
        except AskServeError as error:
            return _back_to_page(request, error)
        response = RedirectResponse(address, 303)
        cookies.set(response, ATTEMPT, attempt)
        return response

    @router.get("/sign-in/callback")
    async def finish(request: Request) -> Response:
        cookies = Cookies(request.scope, public_url)
        try:
            session, then = await oidc.finish(cookies.get(ATTEMPT), request.query_params)
        except AskServeError as error:
            return _back_to_page(request, error)
        response = RedirectResponse(f"../{then}", 303)
        cookies.set(response, SESSION, session)
        cookies.drop(response, ATTEMPT)
        cookies.drop(response, SIGNED_OUT)
        return response


def _back_to_page(request: Request, error: AskServeError) -> Response:
    """The page gets only a code, so that no link can put words of its own there."""
    logger.warning("A sign-in failed. %s", error)
    if not is_navigation(request.scope):
        raise error
    request.scope["error_code"] = error.code
    return RedirectResponse(page_address(route_path(request.scope), failed=error.code), 303)
