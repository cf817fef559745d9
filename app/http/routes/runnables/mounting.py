"""A Runnable under a path, with LangServe's endpoints and our errors and limits."""

import asyncio
import re
import threading
from collections.abc import Callable, Coroutine
from typing import Any, cast

from fastapi import APIRouter, FastAPI, HTTPException, Request, Response
from fastapi.responses import RedirectResponse
from fastapi.routing import APIRoute
from langchain_core.runnables import Runnable
from langserve import add_routes
from langserve.server import EndpointName
from pydantic import BaseModel
from sse_starlette import EventSourceResponse
from starlette.routing import BaseRoute, Match, NoMatchFound
from starlette.types import Receive, Scope, Send

from app import registry
from app.http.browsers import is_navigation
from app.http.errors import ErrorReply
from app.http.middleware.access import PUBLIC_PAGES
from app.http.routes.runnables.batches import Batches
from app.http.routes.runnables.event_stream import EventStream
from app.http.routes.runnables.serialization import ExactSerializer, parse_body, reply_to, with_body
from app.http.routes.runnables.streams import LeanStreams
from app.http.scopes import route_path
from chains.errors import ConfigurationError

ERROR_REPLIES: dict[int | str, dict[str, Any]] = {
    status: {"model": ErrorReply, "description": "What happened and what to do."}
    for status in (422, "4XX", "5XX")
}
_ENDPOINTS: tuple[EndpointName, ...] = (
    *("invoke", "batch", "stream", "stream_log", "stream_events"),
    *("input_schema", "output_schema", "config_schema", "playground", "config_hashes"),
)
# LangServe keeps a registry of model names for the whole process.
_building = threading.Lock()


def mount(app: FastAPI, runnable: Runnable[Any, Any], path: str) -> None:
    """Serve `runnable` at `path`, with the same errors, access and limits as the built-in ones."""
    if not re.fullmatch(r"(/[\w.-]+)+", path):
        raise ConfigurationError(f"Cannot mount at {path!r}: write a path such as /summarize")
    if PUBLIC_PAGES.may_use_route(path):
        raise ConfigurationError(f"Cannot mount at {path}: paths below it need no key")
    if any(route.path == path for route in mounted_in(app)):
        raise ConfigurationError(f"Cannot mount at {path}: another Runnable is there")
    app.router.routes.append(MountedRunnable(runnable, path, app.state.batches))


def mounted_in(app: FastAPI) -> list["MountedRunnable"]:
    return [route for route in app.routes if isinstance(route, MountedRunnable)]


class MountedRunnable(BaseRoute):
    """Calls `add_routes` on first use: for twenty Runnables that would double the start-up time."""

    def __init__(self, runnable: Runnable[Any, Any], path: str, batches: Batches) -> None:
        self.runnable = runnable
        self.path = path
        self._batches = batches
        self._pattern = re.compile(
            rf"{re.escape(path)}(/c/[^/]+)?/({'|'.join(_ENDPOINTS)}|playground/.*)"
        )
        self._router: APIRouter | None = None

    def matches(self, scope: Scope) -> tuple[Match, Scope]:
        is_ours = scope["type"] == "http" and self._pattern.fullmatch(route_path(scope))
        return Match.FULL if is_ours else Match.NONE, {}

    def url_path_for(self, name: str, /, **path_params: Any) -> Any:
        raise NoMatchFound(name, path_params)

    async def handle(self, scope: Scope, receive: Receive, send: Send) -> None:
        # LangServe's page would show a chat's stream as a JSON object for each token, and no error.
        asked = route_path(scope)
        is_page = asked.endswith(("/playground/", "/playground/index.html"))
        if is_page and is_navigation(scope) and (own := registry.find(self.path[1:])) and own.page:
            address = f"{'../' * (asked.count('/') - 1)}playground#{own.page}"
            await RedirectResponse(address)(scope, receive, send)
            return
        router = self._router or await asyncio.to_thread(self.router)
        await router(scope, receive, send)

    def router(self) -> APIRouter:
        with _building:
            if self._router is None:
                router = APIRouter(route_class=self._route_class(), responses=ERROR_REPLIES)
                add_routes(
                    router,
                    LeanStreams(bound=self.runnable),
                    path=self.path,
                    serializer=ExactSerializer(),
                    enabled_endpoints=_ENDPOINTS,
                )
                self._router = router
        return self._router

    def _route_class(self) -> type[APIRoute]:
        mounted = self

        class Route(APIRoute):
            def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
                handler = super().get_route_handler()

                async def guarded(request: Request) -> Response:
                    body = parse_body(await request.body())
                    if self.path.endswith("/batch"):
                        return await mounted._run_batch(request, body, self.path)
                    if body.get("config", {}) is None:
                        request = with_body(request, body)
                    response = await reply_to(handler(request))
                    if isinstance(response, EventSourceResponse):
                        return EventStream(response)
                    return response

                async def page_file(request: Request) -> Response:
                    try:
                        return await handler(request)
                    except (OSError, ValueError):  # LangServe opens whatever name it is given.
                        raise HTTPException(404) from None

                if "POST" in (self.methods or ()):
                    return guarded
                return page_file if "file_path" in self.param_convertors else handler

        return Route

    async def _run_batch(self, request: Request, body: dict[str, Any], path: str) -> Response:
        invoke_path = path.removesuffix("batch") + "invoke"
        endpoint = next(
            route.endpoint
            for route in self.router().routes
            if isinstance(route, APIRoute) and route.path == invoke_path
        )
        return await self._batches.run(
            request,
            body,
            lambda item: endpoint(item, **request.path_params),
            cast(type[BaseModel], self.runnable.get_input_schema()),
            self.path,
        )
