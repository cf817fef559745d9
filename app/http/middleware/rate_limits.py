"""Requests per caller and period, counted in memory or, across replicas, in Redis."""

import time
from typing import TYPE_CHECKING

from starlette.types import ASGIApp, Receive, Scope, Send

from app.http.middleware.access import ABOUT_THE_CALLER
from app.http.scopes import route_path
from app.settings import Settings
from chains.caller import Caller, current_caller
from chains.errors import ConfigurationError, RateLimitedError, TooLargeError, UnavailableError
from chains.notices import Notice

if TYPE_CHECKING:
    from limits.aio.strategies import RateLimiter

REDIS_TIMEOUT = 2
# The model refuses a spent budget on any route. These are refused before a stream has its 200.
_NEED_A_MODEL = Caller(
    routes=frozenset(
        {"/sql-agent", "/assistant", "/translate", "/tools/ask_database", "/tools/translate"}
        | {"/v1/chat/completions"}
    )
)
# What is already translated can still be made into a file when the budget is spent.
_MAY_NEED_NONE = Caller(routes=frozenset({"/translate-file"}))
# The page reads a glossary as it is typed.
_NOT_COUNTED = (*ABOUT_THE_CALLER, "/read-glossary")


class RateLimits:
    def __init__(self, settings: Settings) -> None:
        is_used = (
            settings.rate_limit
            or any(key.rate_limit for key in settings.keys.values())
            or any(role.rate_limit for role in settings.roles.values())
        )
        self._limiter = _open_limiter(settings.redis_url.get_secret_value()) if is_used else None

    async def spend(self, count: int) -> None:
        caller = current_caller()
        rate = caller.rate_limit
        if not (self._limiter and rate):
            return
        from limits import parse
        from limits.errors import StorageError

        limit = parse(rate)
        if count > limit.amount:
            raise TooLargeError(
                Notice(
                    "access.batch_over_rate",
                    "A batch of {count} can never fit the rate limit of {rate}.",
                    count=count,
                    rate=rate,
                )
            )
        try:
            if await self._limiter.hit(limit, "askserve", caller.id, cost=count):
                return
            window = await self._limiter.get_window_stats(limit, "askserve", caller.id)
        except StorageError:
            raise UnavailableError(
                Notice(
                    "access.rate_unchecked",
                    "The rate limit cannot be checked because Redis does not answer.",
                ),
                retry_after=1,
            ) from None
        raise RateLimitedError(
            Notice(
                "access.rate_spent",
                "The rate limit of {rate} is used up. Try again later.",
                rate=rate,
            ),
            retry_after=max(window.reset_time - time.time(), 1),
        )


class RateLimiting:
    """Only a POST runs something, so only a POST counts; a batch counts once for each item."""

    def __init__(self, app: ASGIApp, limits: RateLimits) -> None:
        self.app = app
        self.limits = limits

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("method") == "POST" and (path := route_path(scope)) not in _NOT_COUNTED:
            needs_a_model = _NEED_A_MODEL.may_use_route(path)
            if (
                needs_a_model
                and not _MAY_NEED_NONE.may_use_route(path)
                and (meter := current_caller().meter)
            ):
                await meter.reserve(0)
            if not path.endswith("/batch"):
                await self.limits.spend(1)
        await self.app(scope, receive, send)


def _open_limiter(redis_url: str) -> "RateLimiter":
    from limits.aio.storage import MemoryStorage, RedisStorage
    from limits.aio.strategies import MovingWindowRateLimiter

    if not redis_url:
        return MovingWindowRateLimiter(MemoryStorage())
    from redis.asyncio import BlockingConnectionPool

    try:
        pool = BlockingConnectionPool.from_url(
            redis_url,
            timeout=REDIS_TIMEOUT,
            socket_timeout=REDIS_TIMEOUT,
            socket_connect_timeout=REDIS_TIMEOUT,
        )
    except ValueError:
        raise ConfigurationError(
            Notice("settings.redis_url", "ASKSERVE_REDIS_URL must look like redis://HOST:6379/0")
        ) from None
    storage = RedisStorage(
        f"async+{redis_url}",
        wrap_exceptions=True,
        implementation="redispy",
        connection_pool=pool,  # type: ignore[arg-type]
    )
    return MovingWindowRateLimiter(storage)
