"""/docs, from files in a package, and the OpenAPI document behind it."""

import re
from functools import lru_cache
from importlib.resources import files
from typing import Any

import orjson
from fastapi import FastAPI, Request, Response
from fastapi.openapi.docs import get_swagger_ui_html
from fastapi.openapi.utils import get_openapi
from fastapi.routing import APIRoute
from fastapi.staticfiles import StaticFiles

from app.http.middleware.access import may_use
from app.http.routes.runnables.mounting import mounted_in
from chains.caller import current_caller

_REFERENCE = re.compile(r'"#/components/schemas/([^"]+)"')


def add_docs(app: FastAPI) -> None:
    @lru_cache(maxsize=1)
    def document(route_count: int) -> dict[str, Any]:
        """Keyed by the number of routes, so that a later `mount` shows."""
        endpoints = [
            route
            for mounted in mounted_in(app)
            for route in mounted.router().routes
            if isinstance(route, APIRoute) and "{config_hash}" not in route.path
        ]
        schema = get_openapi(
            title=app.title, version=app.version, summary=app.summary, routes=endpoints + app.routes
        )
        schema["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
        return {**schema, "security": [{"key": []}, {}]}

    app.openapi = lambda: document(len(app.routes))  # type: ignore[method-assign]

    # Not async: the first call builds every Runnable's routes.
    @app.get("/openapi.json", include_in_schema=False)
    def openapi(request: Request) -> Response:
        servers = [{"url": request.scope.get("root_path") or "/"}]
        body = orjson.dumps({**_for_caller(app.openapi()), "servers": servers})
        return Response(body, media_type="application/json")

    # Relative addresses work behind a proxy's path prefix.
    @app.get("/docs", include_in_schema=False)
    async def docs() -> Response:
        return get_swagger_ui_html(
            title=f"{app.title} API",
            openapi_url="openapi.json",
            swagger_js_url="docs/assets/swagger-ui-bundle.js",
            swagger_css_url="docs/assets/swagger-ui.css",
            swagger_favicon_url="docs/assets/favicon.png",
            swagger_ui_parameters={"docExpansion": "none", "validatorUrl": None},
        )

    app.mount("/docs/assets", StaticFiles(directory=str(files("fastapi_offline") / "static")))


def _for_caller(document: dict[str, Any]) -> dict[str, Any]:
    """Only the routes that the caller may use, and the schemas that those refer to."""
    caller = current_caller()
    paths = {path: item for path, item in document["paths"].items() if may_use(caller, path)}
    if len(paths) == len(document["paths"]):
        return document
    every, kept, unread = document["components"]["schemas"], {}, [paths]
    while unread:
        for name in _REFERENCE.findall(orjson.dumps(unread.pop()).decode()):
            if name in every and name not in kept:
                kept[name] = every[name]
                unread.append(every[name])
    return {**document, "paths": paths, "components": {**document["components"], "schemas": kept}}
