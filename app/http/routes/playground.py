"""Serves the web page's files. They hold no data, so they need no key."""

import mimetypes
from pathlib import Path
from urllib.parse import urlsplit

from fastapi import APIRouter, Request, Response
from fastapi.responses import JSONResponse, RedirectResponse
from fastapi.staticfiles import StaticFiles

from chains.notices import chinese_texts

_POLICY = (
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    "font-src 'self'",
    "img-src 'self'",
    "connect-src 'self'",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    # Only the sanitiser may turn a string into elements.
    "require-trusted-types-for 'script'",
    "trusted-types dompurify",
)
_HEADERS = {
    "Content-Security-Policy": "; ".join(_POLICY),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    # A browser would look up the host of a model's link unasked, and a host's name can carry data.
    "X-DNS-Prefetch-Control": "off",
    # File names carry no version, so the browser must revalidate them after an upgrade.
    "Cache-Control": "no-cache",
}

# Some Windows registries call .js text/plain, which browsers refuse to run as a module.
mimetypes.add_type("text/javascript", ".js")
_files = StaticFiles(directory=Path(__file__).parents[2] / "playground")

# The page and its redirects use relative addresses, which hold behind a proxy's path prefix.
router = APIRouter(include_in_schema=False)


@router.api_route("/", methods=["GET", "HEAD"])
async def home() -> Response:
    return RedirectResponse("playground")


@router.api_route("/playground", methods=["GET", "HEAD"])
async def page(request: Request) -> Response:
    response = await _send("index.html", request)
    if oidc := request.app.state.oidc:
        # A session with no refresh token is confirmed in a hidden frame.
        scheme, host, *_ = urlsplit(oidc.issuer)
        host = host.rpartition("@")[2].encode("idna").decode()
        response.headers["Content-Security-Policy"] += f"; frame-src 'self' {scheme}://{host}"
    return response


@router.get("/playground/notices/zh.json")
def chinese_notices() -> Response:
    return JSONResponse(chinese_texts(), headers=_HEADERS)


@router.api_route("/playground/{path:path}", methods=["GET", "HEAD"])
async def page_file(path: str, request: Request) -> Response:
    if path in ("", "index.html"):
        return RedirectResponse("../playground")
    return await _send(path, request)


async def _send(path: str, request: Request) -> Response:
    response = await _files.get_response(path, request.scope)
    response.headers.update(_HEADERS)
    return response
