"""Counts requests and tokens for all workers and replicas: in the store, or in Redis."""

import asyncio
import logging
import threading
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import islice

from app.records.maintenance import Maintenance
from app.settings import Settings
from app.store import counts
from app.store.connection import SECONDS, Store
from app.store.counts import Charge, Held
from app.store.tables import now
from chains.errors import UnavailableError

_OWED_AT_ONCE = 5_000
logger = logging.getLogger("askserve")


def open_ledger(settings: Settings, store: Store, maintenance: Maintenance) -> "Ledger":
    if url := settings.redis_url.get_secret_value():
        from app.identity.redis_counts import RedisCounts

        return Ledger(RedisCounts(url).post)
    ledger = StoreLedger(store)
    maintenance.jobs.append(ledger.catch_up)
    return ledger


class Ledger:
    """One thread posts all the charges that wait, together. Any event loop may add one."""

    def __init__(self, post: Callable[[Sequence[Charge]], list[Held]]) -> None:
        self._post = post
        self._waiting: list[tuple[Charge, Future[Held]]] = []
        # What is spent already, and stays here until it has been posted.
        self._owed: defaultdict[str, Held] = defaultdict(Counter)
        self._last_read: dict[str, Held] = {}
        self._lock = threading.RLock()
        self._has_work = self._is_posting = False

    async def add(self, charge: Charge) -> Held:
        """Gives what the account held before. A charge with no ceiling is always made."""
        if charge.ceiling is None:
            self._owe(charge)
            charge = replace(charge, amount=0)
        return await self._ask(charge)

    async def _ask(self, charge: Charge) -> Held:
        outcome: Future[Held] = Future()
        with self._lock:
            self._waiting.append((charge, outcome))
        self._wake()
        try:
            async with asyncio.timeout(SECONDS):
                return await asyncio.wrap_future(outcome)
        except (asyncio.CancelledError, TimeoutError) as error:
            outcome.add_done_callback(partial(self._take_back, charge))
            if isinstance(error, TimeoutError):
                raise UnavailableError("no answer in time") from None
            raise

    def _take_back(self, charge: Charge, outcome: Future[Held]) -> None:
        """Refunds a charge whose caller had stopped waiting by the time that it was posted."""
        if not (outcome.cancelled() or outcome.exception()) and charge.fits(outcome.result()):
            self._owe(replace(charge, amount=-charge.amount))
            self._wake()

    def _owe(self, charge: Charge) -> None:
        with self._lock:
            self._owed[charge.account][charge.ends] += charge.amount
            if live := _live(self._owed.pop(charge.account)):
                self._owed[charge.account] = live

    def _wake(self) -> None:
        with self._lock:
            self._has_work = True
            if not self._is_posting:
                threading.Thread(target=self._work, name="askserve-ledger", daemon=True).start()
                self._is_posting = True

    def _work(self) -> None:
        while True:
            with self._lock:
                self._is_posting, self._has_work = self._has_work, False
                if not self._is_posting:
                    return
                waiting, self._waiting = self._waiting, []
                debts = (
                    Charge(account, amount, ends)
                    for account, held in self._owed.items()
                    for ends, amount in held.items()
                )
                owed = list(islice(debts, _OWED_AT_ONCE))
            asked = [pair for pair in waiting if pair[1].set_running_or_notify_cancel()]
            try:
                answers = self._post_with(owed, [charge for charge, _ in asked])
            except Exception as error:
                if not isinstance(error, UnavailableError):
                    logger.exception("Rates and budgets could not be counted.")
                for _, outcome in asked:
                    outcome.set_exception(UnavailableError("not posted"))
            else:
                for (_, outcome), held in zip(asked, answers, strict=True):
                    outcome.set_result(held)

    def _post_with(self, owed: list[Charge], asked: list[Charge]) -> list[Held]:
        before = self._post(owed + asked)
        with self._lock:
            for charge in owed:
                self._owe(replace(charge, amount=-charge.amount))
            for charge, held in zip(owed + asked, before, strict=True):
                after = self._last_read[charge.account] = held.copy()
                after[charge.ends] += charge.amount if charge.fits(held) else 0
        return before[len(owed) :]


class StoreLedger(Ledger):
    """While the store is down or full, this process counts on alone from what it last read."""

    def __init__(self, store: Store) -> None:
        super().__init__(self._post_to_store)
        self._store = store
        self._is_offline = False

    def catch_up(self) -> None:
        """Tries the store again, so that no request has to wait for it."""
        if self._is_offline or self._owed:
            self._wake()

    async def _ask(self, charge: Charge) -> Held:
        if not self._is_offline:
            with suppress(UnavailableError):
                return await super()._ask(charge)
            self._is_offline = True
        with self._lock:
            held = _live(self._last_read.get(charge.account, {}))
            held.update(_live(self._owed.get(charge.account, {})))
            if charge.fits(held):
                self._owe(charge)
        return held

    def _post_to_store(self, charges: Sequence[Charge]) -> list[Held]:
        writes = any(each.amount for each in charges)
        try:
            before = self._store.run(partial(counts.post, charges=charges), writes=writes)
        except UnavailableError:
            # A full store can still be read.
            self._last_read = dict(self._store.run(counts.read_all, writes=False))
            raise
        self._is_offline = False
        return before


def _live(held: Mapping[int, int]) -> Held:
    moment = now()
    return Counter({ends: amount for ends, amount in held.items() if amount and ends > moment})
