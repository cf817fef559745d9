"""Everything that AskServe raises on purpose. Messages are safe to show to a caller.

AskServeError
├── ConfigurationError
├── InputError
│   ├── UnknownDatabaseError
│   ├── AmbiguousFileError
│   ├── ContentFilteredError
│   ├── ToolError
│   └── QueryError
│       ├── QueryRefusedError
│       └── QueryFailedError
├── TooLargeError
│   └── QuotaError
├── UnauthenticatedError
├── ForbiddenError
├── RateLimitedError
├── ModelError
│   └── UnusableOutputError
├── UnavailableError
│   ├── DatabaseUnavailableError
│   ├── ModelUnavailableError
│   └── OverloadedError
└── DeadlineError
    ├── QueryTimeoutError
    └── ModelTimeoutError
"""

from collections.abc import Mapping, Sequence
from typing import Any, Self

from chains.notices import Notice


class AskServeError(Exception):
    """The message says what happened and what to do; `code` is a stable name for programs."""

    code = "internal_error"

    def __init__(
        self, message: str, *, code: str | None = None, retry_after: float | None = None
    ) -> None:
        super().__init__(message)
        self.code = code or self.code
        self.retry_after = retry_after

    @classmethod
    def of(cls, notice_code: str, template: str, /, **values: object) -> Self:
        """The error whose message is that `Notice`."""
        return cls(Notice(notice_code, template, **values))


class ConfigurationError(AskServeError):
    code = "bad_configuration"


class InputError(AskServeError):
    code = "invalid_input"


class UnknownDatabaseError(InputError):
    code = "unknown_database"


class AmbiguousFileError(InputError):
    """A query uses a column that has two readings. No other query mends that: a person chooses.

    Each of `doubts` has its `question`, `database`, `table`, `columns`, `cells` and `choices`. A
    cell has `text` and `address`, and a choice a `label` and the `reading` that settles it.
    """

    code = "ambiguous_file"

    def __init__(self, message: str, doubts: Sequence[Mapping[str, Any]] = ()) -> None:
        super().__init__(message)
        self.doubts = list(doubts)


class ContentFilteredError(InputError):
    code = "content_filtered"


class ToolError(InputError):
    """A tool cannot do what its arguments ask."""

    code = "tool_failed"


class QueryError(InputError):
    """A fault in the SQL itself, which a rewritten query may mend."""


class QueryRefusedError(QueryError):
    code = "sql_refused"


class QueryFailedError(QueryError):
    code = "sql_failed"


class TooLargeError(AskServeError):
    code = "too_large"


class QuotaError(TooLargeError):
    """The caller has stored all that it may."""

    code = "over_quota"


class UnauthenticatedError(AskServeError):
    code = "unauthenticated"


class ForbiddenError(AskServeError):
    code = "forbidden"


class RateLimitedError(AskServeError):
    code = "rate_limited"


class ModelError(AskServeError):
    code = "model_failed"


class UnusableOutputError(ModelError):
    code = "unusable_output"


class UnavailableError(AskServeError):
    code = "unavailable"


class DatabaseUnavailableError(UnavailableError):
    code = "database_unavailable"


class ModelUnavailableError(UnavailableError):
    code = "model_unavailable"


class OverloadedError(UnavailableError):
    code = "overloaded"


class DeadlineError(AskServeError):
    code = "deadline_exceeded"


class QueryTimeoutError(DeadlineError):
    code = "query_timeout"


class ModelTimeoutError(DeadlineError):
    code = "model_timeout"
