"""Model tokens for each caller and period of the calendar."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta, tzinfo
from typing import Any

from app.identity.ledgers import Account, Ledger, MemoryLedger, RedisLedger
from app.settings import Settings
from chains.caller import Caller
from chains.errors import ConfigurationError, RateLimitedError, UnavailableError
from chains.notices import Notice
from chains.text.time_zones import find_zone

_DAYS_AHEAD: dict[str, Callable[[datetime], int]] = {
    "day": lambda now: 1,
    "week": lambda now: 7 - now.weekday(),
    "month": lambda now: ((now.replace(day=28) + timedelta(4)).replace(day=1) - now).days,
}
logger = logging.getLogger("askserve")
_EACH = {
    "minute": Notice("access.each_minute", "each minute"),
    "hour": Notice("access.each_hour", "each hour"),
    "day": Notice("access.each_day", "each day"),
    "week": Notice("access.each_week", "each week"),
    "month": Notice("access.each_month", "each month"),
}


def end_of(period: str, now: datetime) -> datetime:
    if period in _DAYS_AHEAD:
        midnight = now.replace(hour=0, minute=0, second=0, microsecond=0, fold=0)
        return midnight + timedelta(_DAYS_AHEAD[period](now))
    start = now.replace(minute=0 if period == "hour" else now.minute, second=0, microsecond=0)
    seconds = 3600 if period == "hour" else 60
    return datetime.fromtimestamp(start.timestamp() + seconds, now.tzinfo)


@dataclass(frozen=True)
class Budget:
    """One caller's. It is the `chains.caller.Meter` that each of their model calls goes through."""

    owner: str
    limit: int
    period: str
    ledger: Ledger
    zone: tzinfo

    async def reserve(self, tokens: int) -> Callable[[int], Awaitable[None]]:
        """A prompt counts from the start, so that many calls at once cannot all slip under."""
        account, resets = self._account()
        adding = self.ledger.add(account, tokens, below=self.limit)

        def give_back(done: Future[int]) -> None:
            if not done.exception() and done.result() < self.limit:
                self.ledger.add(account, -tokens)

        try:
            before = await _outcome(adding)
        except asyncio.CancelledError:
            adding.add_done_callback(give_back)
            raise
        if before >= self.limit:
            raise RateLimitedError(
                Notice(
                    "access.budget_spent",
                    "The budget of {limit:,} tokens {period} is used up. It resets at {resets}.",
                    limit=self.limit,
                    period=_EACH[self.period],
                    resets=resets.isoformat(),
                ),
                code="budget_spent",
                retry_after=max(account.ends_at - time.time(), 1),
            )

        async def settle(billed: int) -> None:
            with suppress(UnavailableError):
                await _outcome(self.ledger.add(account, billed - tokens))

        return settle

    async def report(self) -> dict[str, Any]:
        """`used` and `left` are None while Redis is down."""
        account, resets = self._account()
        used = left = None
        with suppress(UnavailableError):
            used = max(await _outcome(self.ledger.add(account, 0)), 0)
            left = max(self.limit - used, 0)
        terms = {"limit": self.limit, "period": self.period, "resets_at": resets.isoformat()}
        return {**terms, "used": used, "left": left}

    def _account(self) -> tuple[Account, datetime]:
        resets = end_of(self.period, datetime.now(self.zone))
        return Account(f"{self.owner}:{self.period}", int(resets.timestamp())), resets


class Budgets:
    def __init__(self, settings: Settings) -> None:
        self._ledger: Ledger = MemoryLedger()
        self._zone: tzinfo = UTC
        of_keys = any(key.token_budget for key in settings.keys.values())
        if not (of_keys or any(role.token_budget for role in settings.roles.values())):
            return
        if url := settings.redis_url.get_secret_value():
            self._ledger = RedisLedger(url)
        elif settings.workers > 1:
            logger.warning("Each worker counts token budgets alone. Set ASKSERVE_REDIS_URL.")
        try:
            self._zone = find_zone(settings.timezone) if settings.timezone else UTC
        except ValueError as error:
            raise ConfigurationError(
                Notice("settings.timezone", "ASKSERVE_TIMEZONE: {problem}", problem=error)
            ) from None

    def metered(self, caller: Caller) -> Caller:
        if not caller.token_budget:
            return caller
        limit, _, period = caller.token_budget.partition("/")
        budget = Budget(caller.id, int(limit), period, self._ledger, self._zone)
        return replace(caller, meter=budget)


async def _outcome(work: Future[int]) -> int:
    if work.done():
        return work.result()
    # Shielded, so that a caller who leaves is still counted.
    waiting = asyncio.wrap_future(work)
    waiting.add_done_callback(lambda done: done.cancelled() or done.exception())
    return await asyncio.shield(waiting)
