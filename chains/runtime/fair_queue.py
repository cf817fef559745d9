"""Shares a few slots, such as connections, threads or model calls, fairly among callers."""

import asyncio
import threading
from collections import deque
from collections.abc import AsyncIterator, Callable, Hashable
from concurrent.futures import Future
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from typing import NamedTuple

from chains.caller import current_caller

_BACKGROUND = object()


class Party(NamedTuple):
    """Whose share a piece of work counts against."""

    caller: Hashable
    request: Hashable

    @classmethod
    def current(cls, *, internal: bool = False) -> "Party":
        """All of the service's own work counts as one caller's, whoever caused it."""
        caller = current_caller()
        if internal:
            return cls(_BACKGROUND, (caller.id, caller.request_id))
        return cls(caller.id, caller.request_id or object())

    @property
    def is_background(self) -> bool:
        return self.caller is _BACKGROUND


@dataclass(eq=False)
class Ticket:
    """A place in the queue. `start` or `refuse` is called once, on any thread: neither may wait."""

    party: Party
    start: Callable[["Ticket"], object]
    refuse: Callable[[], object] = lambda: None


class FairQueue:
    """Serves the caller with the fewest slots, then their request with the fewest. Thread-safe.

    With `keeps_room`, the last quarter of the slots is kept for callers who hold none, and one
    more for requests that hold none. Background work gets half of the slots at most.
    """

    def __init__(
        self,
        slots: int,
        *,
        per_caller: int | None = None,
        max_waiting: int | None = None,
        max_wait: float | None = None,
        keeps_room: bool = False,
    ) -> None:
        self.running = self.waiting = 0
        self._slots = slots
        self._per_caller = per_caller or slots
        self._max_waiting = max_waiting
        self._max_wait = max_wait
        self._kept_for_callers = max(1, slots // 4) if keeps_room else 0
        self._kept_for_requests = self._kept_for_callers + (keeps_room and slots >= 4)
        # Slots in use, by caller and by party.
        self._held: dict[Hashable, int] = {}
        self._queues: dict[Hashable, dict[Party, deque[Ticket]]] = {}
        self._lock = threading.RLock()

    @asynccontextmanager
    async def slot(self) -> AsyncIterator[None]:
        """Holds a slot for the current caller, on any event loop."""
        granted: Future[bool] = Future()
        # A running future cannot be cancelled, so only the queue settles it.
        granted.set_running_or_notify_cancel()
        ticket = Ticket(
            Party.current(), lambda _: granted.set_result(True), lambda: granted.set_result(False)
        )
        self.join(ticket)
        try:
            if not granted.done():
                with suppress(TimeoutError):
                    async with asyncio.timeout(self._max_wait):
                        await asyncio.wrap_future(granted)
            if not (granted.done() and granted.result()):
                raise self.refusal()
            yield
        finally:
            if not self.withdraw(ticket) and granted.result():
                self.finish(ticket)

    def refusal(self) -> Exception:
        """What `slot` raises when the queue is full or the wait too long."""
        return TimeoutError()

    def join(self, ticket: Ticket) -> None:
        """When too many wait, the caller with the most of them loses their newest place."""
        party = ticket.party
        with self._lock:
            self._queues.setdefault(party.caller, {}).setdefault(party, deque()).append(ticket)
            self.waiting += 1
            self._start_all()
            if self._max_waiting is not None and self.waiting > self._max_waiting:
                self.withdraw(refused := self._newest_of_greediest(party))
                refused.refuse()

    def withdraw(self, ticket: Ticket) -> bool:
        """False if it no longer waits."""
        party = ticket.party
        with self._lock:
            requests = self._queues.get(party.caller, {})
            if ticket not in requests.get(party, ()):
                return False
            requests[party].remove(ticket)
            self.waiting -= 1
            if not requests[party]:
                del requests[party]
            if not requests:
                del self._queues[party.caller]
            return True

    def finish(self, ticket: Ticket) -> None:
        """Frees the slot of a ticket that was started."""
        party = ticket.party
        with self._lock:
            self._count(party, -1)
            # To the back of both lines, so that equals take turns.
            if requests := self._queues.pop(party.caller, None):
                self._queues[party.caller] = requests
                if party in requests:
                    requests[party] = requests.pop(party)
            self._start_all()

    def waiting_of(self, caller: Hashable) -> int:
        with self._lock:
            return sum(map(len, self._queues.get(caller, {}).values()))

    def _start_all(self) -> None:
        while self.running < self._slots and (party := self._next_party()):
            self.withdraw(ticket := self._queues[party.caller][party][0])
            self._count(party, 1)
            ticket.start(ticket)

    def _next_party(self) -> Party | None:
        for caller in sorted(self._queues, key=self._slots_of):
            requests = self._queues[caller]
            idle = next((each for each in requests if each not in self._held), None)
            if self._may_start(party := idle or min(requests, key=self._slots_of)):
                return party
        return None

    def _may_start(self, party: Party) -> bool:
        held, free = self._slots_of(party.caller), self._slots - self.running
        if held >= (max(1, self._slots // 2) if party.is_background else self._per_caller):
            return False
        kept = self._kept_for_requests if party in self._held else self._kept_for_callers
        return not held or free > kept

    def _newest_of_greediest(self, newcomer: Party) -> Ticket:
        """On a tie the newcomer loses."""
        caller = max(self._queues, key=lambda c: (self.waiting_of(c), c == newcomer.caller))
        requests = self._queues[caller]
        party = max(reversed(requests), key=lambda r: (len(requests[r]), r == newcomer))
        return requests[party][-1]

    def _slots_of(self, holder: Hashable) -> int:
        return self._held.get(holder, 0)

    def _count(self, party: Party, change: int) -> None:
        self.running += change
        for holder in (party.caller, party):
            if held := self._held.pop(holder, 0) + change:
                self._held[holder] = held
