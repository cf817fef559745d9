"""Turns what a provider reports into an error that says what to do."""

import math
import re
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any

from chains.errors import (
    AskServeError,
    ContentFilteredError,
    ModelError,
    ModelTimeoutError,
    ModelUnavailableError,
    RateLimitedError,
    TooLargeError,
)
from chains.notices import Notice

DEFAULT_RETRY_AFTER = 5.0
MAX_QUOTED_CHARACTERS = 300

_KEY = re.compile(r"\bsk-[\w*.-]+|(?<=Bearer )\S+|(?<=://)[^/\s@]+(?=@)")
_FILTERED = re.compile(
    r"data_?inspection_?failed|content_filter|content_policy|content exists risk"
    r"|violating our usage polic|bio_policy|policy_violation",
    re.I,
)
_UNPAID = re.compile(
    r"arrearage|FreeTierOnly|insufficient.balance|credit_balance|(usage|spend)_limit_exceeded"
    r"|billing_(hard_limit|not_active)",
    re.I,
)
_TOO_LONG = re.compile(
    r"context.?(length|size|window)|range of input length|prompt is too long"
    r"|input tokens exceed|maximum model length|input token count.{0,20} exceeds",
    re.I,
)
_THROTTLED = re.compile(r"rate.?limit|limit_requests|limit_burst_rate|throttl", re.I)
_NO_TOOLS = re.compile(
    r"not support (tools|function)|that support tool use|enable-auto-tool-choice|--jinja", re.I
)
_BAD_KEY = re.compile(r"API key not valid|pass a valid API key", re.I)

_TRANSIENT = {"rate_limited", "model_failed", "model_unavailable", "model_stream_broken"}


def is_transient(error: AskServeError) -> bool:
    """Whether the same request can succeed if it is sent again."""
    return error.code in _TRANSIENT


def ensure_retry_after(error: AskServeError) -> None:
    """A throttled caller is always told how long to wait, though the provider may not say."""
    if isinstance(error, RateLimitedError) and error.retry_after is None:
        error.retry_after = DEFAULT_RETRY_AFTER


class NoModelError(ModelUnavailableError):
    """No model is named, and no default can be had. Only the operator can mend that."""

    code = "no_model"


class RefusalError(Exception):
    """A provider's error with its own words, which may hold a secret and never leave a call."""

    def __init__(self, error: AskServeError, status: int | None, complaint: str) -> None:
        super().__init__(error.code)
        self.error = error
        self.status = status
        self.complaint = complaint


class ReportedError(Exception):
    """An error that a reader finds inside a reply, as the provider wrote it."""

    def __init__(self, body: Any) -> None:
        super().__init__()
        self.body = body


def reports_error(event: Any) -> bool:
    return any(
        isinstance(entry, dict) and (entry.get("error") or entry.get("object") == "error")
        for entry in (event if isinstance(event, list) else [event])
    )


def provider_error(
    status: int | None,
    body: Any,
    *,
    retry_after: float | None = None,
    secrets: Iterable[str] = (),
    quota_is_throttling: bool = False,
) -> AskServeError:
    """`status` is None for an error inside a stream. `body` is parsed JSON, or text."""
    if isinstance(body, list):
        body = next(filter(reports_error, body), body[0] if body else "")
    detail = (body.get("error") or body) if isinstance(body, dict) else body
    detail = detail[0] if isinstance(detail, list) and detail else detail
    fields: dict[str, Any] = detail if isinstance(detail, dict) else {"message": detail}
    message = str(fields.get("message") or fields.get("detail") or "")
    if status is None and str(fields.get("code")).isdecimal():
        status = int(fields["code"])
    labels = f"{fields.get('code')} {fields.get('type')}"
    clues = f"{labels} {message}"
    said = (
        Notice("model.said", " It said: {words}", words=quoted)
        if (quoted := quote(message, secrets))
        else ""
    )
    out_of_quota = "insufficient_quota" in labels

    if status == 402 or _UNPAID.search(clues) or (out_of_quota and not quota_is_throttling):
        return ModelError(
            Notice(
                "model.balance_empty",
                "The model provider's account has no balance or quota left. Top it up, or raise "
                "its spending limit.",
            ),
            code="model_balance_empty",
        )
    if status == 401 or "invalid_api_key" in labels or _BAD_KEY.search(message):
        # Not quoted: providers repeat parts of the key here.
        return ModelError(
            Notice(
                "model.key_rejected",
                "The model provider rejected the API key. Check the key, and that the base URL "
                "is for the region that issued it.",
            ),
            code="model_key_rejected",
        )
    if status == 429 or out_of_quota or (status is None and _THROTTLED.search(clues)):
        return RateLimitedError(
            Notice(
                "model.rate_limited",
                "The model provider is limiting the rate of requests. Try again shortly.",
            ),
            retry_after=retry_after,
        )
    if _FILTERED.search(clues):
        return filtered()
    if status == 413 or _TOO_LONG.search(clues):
        return too_long(said)
    if _NO_TOOLS.search(message):
        return ModelError(
            Notice(
                "model.lacks_tools",
                "This model cannot call tools. Set ASKSERVE_TOOL_CALLING=false.{said}",
                said=said,
            ),
            code="model_lacks_tools",
        )
    if status == 404 or "model_not_found" in labels:
        return ModelError(
            Notice(
                "model.not_found",
                "The provider has no such model or address. Check the model's name, and the base "
                "URL, which usually ends in /v1.{said}",
                said=said,
            ),
            code="model_not_found",
        )
    if status in (503, 529):
        return ModelUnavailableError(
            Notice(
                "model.provider_down",
                "The model provider is overloaded or down. Try again shortly.{said}",
                said=said,
            ),
            retry_after=retry_after,
        )
    if status is None and re.search("invalid_(request|prompt)", labels):
        status = 400
    if status is None or status == 408 or (status >= 500 and status != 501):
        how = (
            Notice("model.with_status", "with HTTP {status}", status=status)
            if status
            else Notice("model.while_replying", "while replying")
        )
        return ModelError(
            Notice(
                "model.provider_failed",
                "The model provider failed {how}. Try again.{said}",
                how=how,
                said=said,
            ),
            retry_after=retry_after,
        )
    return ModelError(
        Notice(
            "model.request_refused",
            "The model provider refused the request with HTTP {status}. Check the model's "
            "settings and the key's permissions.{said}",
            status=status,
            said=said,
        ),
        code="model_refused_request",
    )


def quote(text: str, secrets: Iterable[str] = ()) -> str:
    """Another party's words, short, on one line and without keys. An HTML page says nothing."""
    if text.lstrip().startswith("<"):
        return ""
    for secret in secrets:
        # A placeholder such as "x", for a server that needs no key, would blot out every word.
        text = text.replace(secret, "***") if len(secret) >= 4 else text
    return " ".join(_KEY.sub("***", text).split())[:MAX_QUOTED_CHARACTERS]


def retry_after_in(headers: Mapping[str, str]) -> float | None:
    """The wait that a reply asks for, given in milliseconds, in seconds or as a date."""
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1.0)):
        with suppress(ValueError):
            if math.isfinite(seconds := float(headers.get(name, "")) * unit):
                return max(seconds, 0.0)
    with suppress(ValueError):
        moment = parsedate_to_datetime(headers.get("retry-after", ""))
        return max(moment.timestamp() - time.time(), 0.0)
    return None


def filtered() -> ContentFilteredError:
    return ContentFilteredError.of(
        "model.content_filtered",
        "The model provider's content filter blocked the request or its reply. Reword it.",
    )


def too_long(detail: str = "") -> TooLargeError:
    return TooLargeError(
        Notice(
            "model.context_too_long",
            "The request is too long for the model's context. Shorten the text or the history, "
            "or use a model with a longer context.{said}",
            said=detail,
        ),
        code="context_too_long",
    )


def needs_responses_api(failure: AskServeError, *, for_tools: bool) -> ModelError:
    if for_tools:
        return ModelError(
            Notice(
                "model.tools_need_responses",
                "This model calls tools only through the Responses API. Give a base URL that "
                "serves it, or set ASKSERVE_TOOL_CALLING=false. Asking there failed: {problem}",
                problem=failure,
            ),
            code="model_lacks_tools",
        )
    return ModelError(
        Notice(
            "model.needs_responses",
            "This model answers only through the Responses API. Give a base URL that serves "
            "it. Asking there failed: {problem}",
            problem=failure,
        ),
        code="model_not_found",
    )


def ended_early() -> ModelError:
    return ModelError(
        Notice("model.broke_off", "The model's reply broke off before its end. Try again."),
        code="model_stream_broken",
    )


def not_the_protocol() -> ModelError:
    return ModelError(
        Notice(
            "model.wrong_protocol",
            "The model's server did not reply in the OpenAI chat protocol. Check the base URL, "
            "which usually ends in /v1.",
        ),
        code="model_bad_reply",
    )


def engine_failed(reason: str) -> ModelError:
    return ModelError(
        Notice("model.engine_failed", "The embedded model failed: {reason}", reason=reason),
        code="model_crashed",
    )


def timed_out(seconds: float) -> ModelTimeoutError:
    return ModelTimeoutError.of(
        "model.timed_out",
        "The model did not finish within {seconds:g} s. Try again, ask for less, or raise "
        "ASKSERVE_MODEL_TIMEOUT.",
        seconds=seconds,
    )


def stalled(seconds: float) -> ModelTimeoutError:
    return ModelTimeoutError.of(
        "model.stalled",
        "The model went silent for {seconds:g} s in mid-reply. Try again.",
        seconds=seconds,
    )
