"""Errors as HTTP: one status for each class, one shape for every reply."""

import logging
import math
from dataclasses import dataclass, field
from http import HTTPStatus
from urllib.parse import quote

from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.types import Scope

from app.http.notices import with_notices
from app.http.scopes import is_openai_style, route_path
from app.registry import SQL_AGENT
from chains import errors
from chains.caller import current_caller
from chains.database.doubts import OpenDoubt
from chains.notices import Notice, in_chinese
from chains.runtime.schemas import describe_faults

logger = logging.getLogger("askserve")

STATUSES: dict[type, int] = {
    errors.UnauthenticatedError: 401,
    errors.ForbiddenError: 403,
    errors.TooLargeError: 413,
    errors.InputError: 422,
    errors.RateLimitedError: 429,
    errors.ModelError: 502,
    errors.UnavailableError: 503,
    errors.DeadlineError: 504,
}
_ROUTER_NOTICES: dict[str, str] = {
    each: each
    for each in (
        Notice("http.not_found", "Not Found"),
        Notice("http.wrong_method", "Method Not Allowed"),
    )
}
SECONDS_BEFORE_RETRY = 1
ENVELOPE_PATH = SQL_AGENT.route
_OPENAI_TYPES: dict[object, str] = {
    401: "authentication_error",
    403: "permission_error",
    429: "rate_limit_error",
    "budget_spent": "insufficient_quota",
}


class ErrorReply(BaseModel):
    detail: str
    code: str
    doubts: list[OpenDoubt] = Field(default=[], description="Only with the code `ambiguous_file`.")


class OpenAiError(BaseModel):
    message: str
    type: str
    param: None = None
    code: str


class OpenAiErrorReply(BaseModel):
    error: OpenAiError


@dataclass(frozen=True)
class Failure:
    status_code: int
    detail: str
    code: str
    headers: dict[str, str] = field(default_factory=dict)
    # What its body has besides, such as `doubts`.
    extras: dict[str, object] = field(default_factory=dict)

    def as_json(self, text_key: str) -> dict[str, object]:
        """For a failure inside a 200 reply, which cannot have a status or headers of its own."""
        fields = {"status_code": self.status_code, text_key: self.detail, "code": self.code}
        fields |= self.extras
        wait = self.headers.get("Retry-After")
        return dict(with_notices({**fields, "retry_after": int(wait)} if wait else fields))

    def for_openai(self, scope: Scope) -> dict[str, object]:
        kind = "server_error" if self.status_code >= 500 else "invalid_request_error"
        kind = _OPENAI_TYPES.get(self.code) or _OPENAI_TYPES.get(self.status_code, kind)
        message = in_chinese(self.detail) if scope.get("asked_in_chinese") else self.detail
        error = OpenAiError(message=message, type=kind, code=self.code)
        return {"error": error.model_dump() | self.extras}


def failure_of(error: Exception) -> Failure:
    """An error that we did not raise on purpose is logged, and its text is kept from the caller."""
    match error:
        case errors.AmbiguousFileError():
            return Failure(422, str(error), error.code, extras={"doubts": error.doubts})
        case errors.AskServeError():
            status = next((STATUSES[kind] for kind in type(error).mro() if kind in STATUSES), 500)
            headers = {}
            if status == 429 or error.retry_after is not None:
                headers["Retry-After"] = str(math.ceil(error.retry_after or SECONDS_BEFORE_RETRY))
            return Failure(status, str(error), error.code, headers)
        case RequestValidationError():
            return Failure(422, describe_faults(error.errors()), errors.InputError.code)
        case HTTPException():
            status = error.status_code
            name = HTTPStatus(status).name.lower()
            code = errors.InputError.code if status in (400, 422) else name
            detail = _ROUTER_NOTICES.get(str(error.detail), str(error.detail))
            return Failure(status, detail, code, dict(error.headers or {}))
    logger.error("Unexpected error", exc_info=error)
    detail = Notice(
        "http.server_failed",
        "The server failed. Its log has the cause, under request {request}.",
        request=current_caller().request_id,
    )
    return Failure(500, detail, errors.AskServeError.code)


def error_response(scope: Scope, error: Exception) -> JSONResponse:
    failure, path = failure_of(error), route_path(scope)
    scope["error_code"] = failure.code
    headers = failure.headers
    if failure.status_code == 401:
        # Never Basic: a browser would ask for the key, and keep it after a sign-out.
        headers = {"WWW-Authenticate": 'Bearer realm="AskServe"'}
        if address := scope.get("resource_metadata"):
            headers["WWW-Authenticate"] += f', resource_metadata="{quote(address, ":/[]%")}"'
    if is_openai_style(path):
        return _openai_response(scope, failure, headers)
    body: dict[str, object] = {"detail": failure.detail, "code": failure.code}
    if path == ENVELOPE_PATH:
        body = {"code": failure.status_code, "message": failure.detail, "data": None}
    return JSONResponse(with_notices(body | failure.extras), failure.status_code, headers)


def _openai_response(scope: Scope, failure: Failure, headers: dict[str, str]) -> JSONResponse:
    status = {422: 400}.get(failure.status_code, failure.status_code)
    # OpenAI's clients would twice repeat a query that timed out, or calls that we have retried.
    if status in (502, 504) or failure.code == "budget_spent":
        headers = {**headers, "X-Should-Retry": "false"}
    status = 404 if failure.code == "model_not_found" else status
    return JSONResponse(failure.for_openai(scope), status, headers)


async def handle_error(request: Request, error: Exception) -> JSONResponse:
    return error_response(request.scope, error)
