"""Requests for each caller, in a window that moves with the clock."""

from itertools import accumulate

from starlette.types import ASGIApp, Receive, Scope, Send

from app import registry
from app.http.middleware.access import ABOUT_THE_CALLER
from app.http.scopes import route_path
from app.identity.ledgers import Ledger
from app.store.counts import Charge
from app.store.tables import now
from chains.caller import Caller, current_caller
from chains.errors import RateLimitedError, TooLargeError, UnavailableError
from chains.notices import Notice

_MILLISECONDS = {"second": 1_000, "minute": 60_000, "hour": 3_600_000, "day": 86_400_000}
# Requests in one such part of the window share a count, so a caller has no more counts than this.
_PARTS = 100
# The page reads a glossary as it is typed.
_NOT_COUNTED = (*ABOUT_THE_CALLER, "/read-glossary")


class RateLimits:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger

    async def spend(self, count: int) -> None:
        caller = current_caller()
        if not (rate := caller.rate_limit):
            return
        most, period = (part.strip() for part in rate.casefold().split("/"))
        if (ceiling := int(most) - count) < 0:
            raise TooLargeError(
                Notice(
                    "access.batch_over_rate",
                    "A batch of {count} can never fit the rate limit of {rate}.",
                    count=count,
                    rate=rate,
                )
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


class RateLimiting:
    """Only a POST runs something, so only a POST counts; a batch counts once for each item."""

    def __init__(self, app: ASGIApp, limits: RateLimits) -> None:
        self.app = app
        self.limits = limits
        # The model refuses a spent budget anywhere. These are refused before a stream has its 200.
        routes = (
            route for each in registry.CHAINS if each.needs_model for route in each.all_routes
        )
        self._need_a_model = Caller(routes=frozenset({*routes, "/v1/chat/completions"}))

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("method") == "POST" and (path := route_path(scope)) not in _NOT_COUNTED:
            if (meter := current_caller().meter) and self._need_a_model.may_use_route(path):
                await meter.reserve(0)
            if not path.endswith("/batch"):
                await self.limits.spend(1)
        await self.app(scope, receive, send)
