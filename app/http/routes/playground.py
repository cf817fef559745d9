"""Serves the web page's files. They hold no data, so they need no key."""

import asyncio
import mimetypes
from hashlib import sha256
from pathlib import Path
from urllib.parse import urlsplit

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import JSONResponse, RedirectResponse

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
_FOLDER = Path(__file__).parents[2] / "playground"
# Each file's content and ETag. A visit asks for a hundred, and memory is four times quicker.
_files: dict[str, tuple[bytes, str]] = {}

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
    if not _files:
        _files.update(await asyncio.to_thread(_read_files))
    if path not in _files:
        raise HTTPException(404)
    content, etag = _files[path]
    headers = {**_HEADERS, "ETag": etag}
    if etag in request.headers.get("if-none-match", ""):
        return Response(status_code=304, headers=headers)
    return Response(content, headers=headers, media_type=mimetypes.guess_type(path)[0])


def _read_files() -> dict[str, tuple[bytes, str]]:
    paths = filter(Path.is_file, _FOLDER.rglob("*"))
    contents = {path.relative_to(_FOLDER).as_posix(): path.read_bytes() for path in paths}
    return {name: (data, f'"{sha256(data).hexdigest()[:32]}"') for name, data in contents.items()}
