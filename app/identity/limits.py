"""Each caller's limits: model tokens in a period of the calendar, requests in a moving window."""

import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta, tzinfo
from itertools import accumulate
from typing import Any

from app.identity.ledgers import Ledger
from app.settings import Settings
from app.store.counts import Charge
from app.store.tables import now
from chains.caller import Caller, current_caller
from chains.errors import ConfigurationError, RateLimitedError, TooLargeError, UnavailableError
from chains.notices import Notice
from chains.text.time_zones import find_zone

_DAYS_AHEAD: dict[str, Callable[[datetime], int]] = {
    "day": lambda now: 1,
    "week": lambda now: 7 - now.weekday(),
    "month": lambda now: ((now.replace(day=28) + timedelta(4)).replace(day=1) - now).days,
}
_EACH = {
    "minute": Notice("access.each_minute", "each minute"),
    "hour": Notice("access.each_hour", "each hour"),
    "day": Notice("access.each_day", "each day"),
    "week": Notice("access.each_week", "each week"),
    "month": Notice("access.each_month", "each month"),
}
_MILLISECONDS = {"second": 1_000, "minute": 60_000, "hour": 3_600_000, "day": 86_400_000}
# Requests in one such part of the window share a count, so a caller has no more counts than this.
_PARTS = 100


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
        nothing, resets = self._empty_charge()
        charge = replace(nothing, amount=tokens, ceiling=self.limit - 1)
        try:
            held = await self.ledger.add(charge)
        except UnavailableError:
            raise UnavailableError(
                Notice(
                    "access.budget_unchecked",
                    "The token budget cannot be checked because Redis does not answer.",
                ),
                code="budget_unavailable",
                retry_after=1,
            ) from None
        if not charge.fits(held):
            raise RateLimitedError(
                Notice(
                    "access.budget_spent",
                    "The budget of {limit:,} tokens {period} is used up. It resets at {resets}.",
                    limit=self.limit,
                    period=_EACH[self.period],
                    resets=resets.isoformat(),
                ),
                code="budget_spent",
                retry_after=max(resets.timestamp() - time.time(), 1),
            )

        async def settle(billed: int) -> None:
            with suppress(UnavailableError):
                await self.ledger.add(replace(nothing, amount=billed - tokens))

        return settle

    async def report(self) -> dict[str, Any]:
        """`used` and `left` are None while Redis is down."""
        nothing, resets = self._empty_charge()
        used = left = None
        with suppress(UnavailableError):
            used = max((await self.ledger.add(nothing)).total(), 0)
            left = max(self.limit - used, 0)
        terms = {"limit": self.limit, "period": self.period, "resets_at": resets.isoformat()}
        return {**terms, "used": used, "left": left}

    def _empty_charge(self) -> tuple[Charge, datetime]:
        resets = end_of(self.period, datetime.now(self.zone))
        return Charge(
            f"tokens/{self.period}:{self.owner}", 0, int(resets.timestamp()) * 1000
        ), resets


class Budgets:
    def __init__(self, settings: Settings, ledger: Ledger) -> None:
        self._ledger = ledger
        self._zone: tzinfo = UTC
        of_keys = any(key.token_budget for key in settings.keys.values())
        if not (of_keys or any(role.token_budget for role in settings.roles.values())):
            return
        try:
            self._zone = find_zone(settings.timezone) if settings.timezone else UTC
        except ValueError as error:
            raise ConfigurationError.of(
                "settings.timezone", "ASKSERVE_TIMEZONE: {problem}", problem=error
            ) from None

    def metered(self, caller: Caller) -> Caller:
        if not caller.token_budget:
            return caller
        limit, _, period = caller.token_budget.partition("/")
        budget = Budget(caller.id, int(limit), period, self._ledger, self._zone)
        return replace(caller, meter=budget)


class RateLimits:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger

    async def spend(self, count: int) -> None:
        caller = current_caller()
        if not (rate := caller.rate_limit):
            return
        most, period = (part.strip() for part in rate.casefold().split("/"))
        if (ceiling := int(most) - count) < 0:
            raise TooLargeError.of(
                "access.batch_over_rate",
                "A batch of {count} can never fit the rate limit of {rate}.",
                count=count,
                rate=rate,
            )
        window = _MILLISECONDS[period]
        ends = now() + window
        ends -= ends % (window // _PARTS)
        charge = Charge(f"requests/{period}:{caller.id}", count, ends, ceiling)
        try:
            held = await self._ledger.add(charge)
        except UnavailableError:
            raise UnavailableError(
                Notice(
                    "access.rate_unchecked",
                    "The rate limit cannot be checked because Redis does not answer.",
                ),
                retry_after=1,
            ) from None
        if charge.fits(held):
            return
        times, excess = sorted(held), held.total() - ceiling
        lapsed = zip(times, accumulate(held[each] for each in times), strict=True)
        fits_at = next(time for time, amount in lapsed if amount >= excess)
        raise RateLimitedError(
            Notice(
                "access.rate_spent",
                "The rate limit of {rate} is used up. Try again later.",
                rate=rate,
            ),
            retry_after=max((fits_at - now()) / 1000, 1),
        )
