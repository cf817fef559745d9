"""HTTP for tools. It uses aiohttp, which logs no URLs: some services take their key in one."""

import json
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from typing import TYPE_CHECKING, Any

from chains.errors import DeadlineError, RateLimitedError, UnavailableError
from chains.notices import Notice

if TYPE_CHECKING:
    from aiohttp import ClientResponse, ClientSession

SECONDS = 12
MAX_BYTES = 3 << 20
CHECK_KEY = Notice("tools.check_key", "Check its key and quota.")
_REFUSALS = (401, 402, 403, 432, 433)


@cache
def user_agent(contact: str = "") -> str:
    return f"AskServe/{version('askserve')} ({contact or 'self-hosted assistant'})"


@asynccontextmanager
async def connect(service: str) -> AsyncIterator["ClientSession"]:
    """A session whose failures name `service` and never the URL."""
    import aiohttp

    try:
        async with aiohttp.ClientSession(
            headers={"User-Agent": user_agent()},
            timeout=aiohttp.ClientTimeout(total=SECONDS),
            trust_env=True,
        ) as session:
            yield session
    except TimeoutError:
        message = Notice(
            "tools.service_silent",
            "{service} did not answer within {seconds:g} seconds.",
            service=service,
            seconds=SECONDS,
        )
        raise DeadlineError(message, code="tool_timeout") from None
    except aiohttp.ClientError as error:
        raise unavailable(
            Notice(
                "tools.service_unreachable",
                "{service} cannot be reached ({kind}).",
                service=service,
                kind=type(error).__name__,
            )
        ) from None


async def read_body(response: "ClientResponse") -> bytes:
    """The body, decompressed. It is longer than `MAX_BYTES` only if more was left unread."""
    body = bytearray()
    async for chunk in response.content.iter_chunked(1 << 16):
        body += chunk
        if len(body) > MAX_BYTES:
            break
    return bytes(body)


@dataclass(frozen=True)
class ApiReply:
    service: str
    status: int
    body: Any
    retry_after: float | None
    advice: str

    @contextmanager
    def reading(self) -> Iterator[Any]:
        """The body of a good reply. A body of another shape is the service's fault, not ours."""
        if self.status == 429:
            message = Notice(
                "tools.service_limiting",
                "{service} is limiting requests. Try again later. {advice}",
                advice=self.advice,
                service=self.service,
            )
            raise RateLimitedError(message, retry_after=self.retry_after)
        if self.status in _REFUSALS:
            raise unavailable(
                Notice(
                    "tools.service_refused",
                    "{service} refused access (HTTP {status}). {advice}",
                    advice=self.advice,
                    service=self.service,
                    status=self.status,
                )
            )
        if self.status != 200:
            raise unavailable(
                Notice(
                    "tools.service_failed",
                    "{service} failed (HTTP {status}).",
                    service=self.service,
                    status=self.status,
                )
            )
        try:
            yield self.body
        except (LookupError, TypeError, AttributeError, ValueError):
            raise unavailable(
                Notice(
                    "tools.service_bad_reply",
                    "{service} sent a reply that cannot be read.",
                    service=self.service,
                )
            ) from None


async def call_api(
    service: str, method: str, base: str, path: str, *, advice: str = CHECK_KEY, **request: Any
) -> ApiReply:
    """`advice` is what the operator can do when the service refuses or throttles us."""
    async with (
        connect(service) as session,
        session.request(method, base.rstrip("/") + path, **request) as response,
    ):
        raw = await read_body(response)
    try:
        body = json.loads(raw)
    except ValueError:
        body = None
    wait = response.headers.get("Retry-After", "")
    seconds = float(wait) if wait.isdecimal() else None
    return ApiReply(service, response.status, body, seconds, advice)


def unavailable(message: str) -> UnavailableError:
    return UnavailableError(message, code="tool_unavailable")
