"""The outermost layers: each request gets an id, a log line, metrics, and a reply if it fails."""

import logging
import re
import secrets
import time
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from typing import TYPE_CHECKING

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.http.errors import error_response
from app.http.middleware.access import PROBES
from app.http.notices import read_notices_header
from app.http.scopes import route_path
from app.records.activity import route
from app.records.auditing import holding_replies
from app.telemetry import metrics
from chains.caller import NOBODY, acting_as, current_caller
from chains.runtime import tracing

if TYPE_CHECKING:
    from opentelemetry.trace import Span

CALLER_LEFT = 499
_PLAIN_ID = re.compile(r"[\w.-]{1,64}", re.ASCII)
logger = logging.getLogger("askserve.requests")


class Observer:
    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self.app(scope, receive, send)
            return
        request_id = Headers(scope=scope).get("x-request-id", "")
        if not _PLAIN_ID.fullmatch(request_id):
            request_id = secrets.token_hex(8)
        started, status, finished = time.perf_counter(), CALLER_LEFT, False

        async def send_with_id(message: Message) -> None:
            nonlocal status, finished
            await until_recorded()
            if message["type"] == "http.response.start":
                status = message["status"]
                id_header = (b"x-request-id", request_id.encode())
                message["headers"] = [*message.get("headers", ()), id_header]
            else:
                finished = not message.get("more_body")
            await send(message)

        called = route.set(route_path(scope)[:200])
        with (
            acting_as(replace(NOBODY, request_id=request_id)),
            _span_for(scope) as span,
            holding_replies() as until_recorded,
        ):
            try:
                await self.app(scope, receive, send_with_id)
            finally:
                status = status if finished else CALLER_LEFT
                _record(scope, status, time.perf_counter() - started)
                if span:
                    _describe(span, scope, status)
                route.reset(called)


def _span_for(scope: Scope) -> AbstractContextManager["Span | None"]:
    if not tracing.is_on() or route_path(scope) in PROBES:
        return nullcontext()
    from opentelemetry import context, propagate, trace

    # An operator's own instrumentation may have begun the trace.
    is_begun = trace.get_current_span().get_span_context().is_valid
    parent = context.get_current() if is_begun else propagate.extract(Headers(scope=scope))
    return tracing.span("HTTP", "SERVER", context=parent)


def _describe(span: "Span", scope: Scope, status: int) -> None:
    """By the route's pattern alone: a path or a query string may hold a token or a question."""
    method, pattern = scope["method"], getattr(scope.get("route"), "path", "")
    span.update_name(f"{method} {pattern}".strip())
    span.set_attributes(
        {
            "http.request.method": method,
            "http.route": pattern,
            "http.response.status_code": status,
            "url.scheme": scope["scheme"],
            "askserve.request_id": current_caller().request_id,
        }
    )
    if code := scope.get("error_code"):
        span.set_attribute("askserve.error", code)
        if status == 200 or status >= 500:
            tracing.mark_failed(span, code)


def _record(scope: Scope, status: int, seconds: float) -> None:
    path, code = route_path(scope), scope.get("error_code", "")
    # The route's pattern, since paths that callers invent would make labels without end.
    metrics.count_request(getattr(scope.get("route"), "path", "other"), status, code, seconds)
    if status == 200 and path in PROBES:
        return
    fields = {
        "method": scope["method"],
        "path": path[:200],
        "status": status,
        "key": scope.get("caller_name"),
        "seconds": round(seconds, 4),
        "error": code or None,
    }
    logger.info("request", extra={"fields": fields})


class ErrorBoundary:
    """Answers for whatever is raised further in, by a route or by another middleware."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started = False

        async def note_start(message: Message) -> None:
            nonlocal started
            started = True
            await send(message)

        if scope["type"] == "http":
            read_notices_header(scope)
        try:
            await self.app(scope, receive, note_start)
        except Exception as error:
            if started or scope["type"] != "http":
                raise
            await error_response(scope, error)(scope, receive, send)
