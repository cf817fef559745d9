"""Every failure of a call, whether the service reports it or the network does.

AskServeError
├── InputError                  400, 422
│   ├── AmbiguousFileError
│   ├── QueryRefusedError
│   └── QueryFailedError
├── UnauthenticatedError        401
├── ForbiddenError              403
├── NotFoundError               404
├── TooLargeError               413
├── RateLimitedError            429
├── ModelError                  502
├── UnavailableError            503, or a proxy's 502
│   └── ConnectionFailedError
└── DeadlineError               504, or the client's own timeout
"""

from collections.abc import Mapping, Sequence
from typing import Any

import httpx


class AskServeError(Exception):
    """`detail` says what happened, and `code` is a stable name. With no reply, `status` is None."""

    def __init__(
        self,
        detail: str,
        *,
        code: str = "",
        status: int | None = None,
        retry_after: float | None = None,
        request_id: str | None = None,
        doubts: Sequence[dict[str, Any]] = (),
    ) -> None:
        super().__init__(detail)
        self.detail = detail
        self.code = code
        self.status = status
        self.retry_after = retry_after
        self.request_id = request_id
        self.doubts = list(doubts)


class InputError(AskServeError):
    pass


class AmbiguousFileError(InputError):
    """The query uses a part of a file that has two readings. `doubts` has the choices."""


class QueryRefusedError(InputError):
    pass


class QueryFailedError(InputError):
    pass


class UnauthenticatedError(AskServeError):
    pass


class ForbiddenError(AskServeError):
    pass


class NotFoundError(AskServeError):
    pass


class TooLargeError(AskServeError):
    pass


class RateLimitedError(AskServeError):
    pass


class ModelError(AskServeError):
    pass


class UnavailableError(AskServeError):
    pass


class ConnectionFailedError(UnavailableError):
    """The service cannot be reached, or its reply stops before the end."""


class DeadlineError(AskServeError):
    pass


_BY_CODE: dict[str, type[AskServeError]] = {
    "ambiguous_file": AmbiguousFileError,
    "sql_refused": QueryRefusedError,
    "sql_failed": QueryFailedError,
    # A 502 that is not in the service's shape comes from a proxy, and says nothing of the model.
    "http_502": UnavailableError,
}
_BY_STATUS: dict[int, type[AskServeError]] = {
    400: InputError,
    401: UnauthenticatedError,
    403: ForbiddenError,
    404: NotFoundError,
    413: TooLargeError,
    422: InputError,
    429: RateLimitedError,
    502: ModelError,
    503: UnavailableError,
    504: DeadlineError,
}


def reported_error(report: Mapping[str, Any], response: httpx.Response) -> AskServeError:
    """The error in a reply's body, a stream's `error` event or a batch's failed slot."""
    status = report.get("status_code", response.status_code)
    code = str(report.get("code") or f"http_{status}")
    kind = _BY_CODE.get(code) or _BY_STATUS.get(status, AskServeError)
    return kind(
        str(report.get("detail") or report.get("message") or _describe(response)),
        code=code,
        status=status,
        retry_after=_seconds(report.get("retry_after", response.headers.get("Retry-After"))),
        request_id=response.headers.get("X-Request-ID"),
        doubts=report.get("doubts") or (),
    )


def response_error(response: httpx.Response) -> AskServeError:
    try:
        body = response.json()
    except ValueError:
        body = None
    return reported_error(body if isinstance(body, dict) else {}, response)


def _describe(response: httpx.Response) -> str:
    summary = f"{response.url.path} answered {response.status_code} {response.reason_phrase}"
    if response.has_redirect_location:
        return f"{summary}, pointing to {response.headers['Location']}. Use that address."
    return f"{summary}."


def _seconds(value: Any) -> float | None:
    try:
        return float(value)
    except (TypeError, ValueError):
        return None
