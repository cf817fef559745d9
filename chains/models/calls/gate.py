"""A cap on concurrent model calls, with a bounded queue that is fair to each caller."""

import asyncio
import threading
from collections.abc import AsyncIterator
from concurrent.futures import Future
from contextlib import asynccontextmanager

from chains.caller import current_caller
from chains.errors import ConfigurationError, OverloadedError
from chains.notices import Notice

RETRY_AFTER = 2.0

# True grants a slot and False refuses one. It is thread-safe, so any event loop can wait on it.
Ticket = Future[bool]


class CallGate:
    """Freed slots go to each caller's name in turn, and within a name to each request in turn.

    When the queue is full, whoever holds most of it loses its newest place.
    """

    def __init__(self, max_calls: int, max_waiting: int, *, max_wait: float = 120.0) -> None:
        if max_calls < 1 or max_waiting < 0:
            raise ConfigurationError(
                Notice(
                    "model.bad_gate",
                    "Allow at least 1 model call at a time, and 0 or more waiting.",
                )
            )
        self.max_calls = max_calls
        self.max_waiting = max_waiting
        self.max_wait = max_wait
        self.running = 0
        self.waiting = 0
        self._queues: dict[str, dict[str, list[Ticket]]] = {}
        self._lock = threading.RLock()

    @asynccontextmanager
    async def slot(self) -> AsyncIterator[None]:
        caller = current_caller()
        if ticket := self._enter(caller.id, caller.request_id):
            await self._wait(ticket, caller.id, caller.request_id)
        try:
            yield
        finally:
            self._release()

    def _enter(self, name: str, request: str) -> Ticket | None:
        with self._lock:
            if self.running < self.max_calls:
                self.running += 1
                return None
            ticket = Ticket()
            # A running future cannot be cancelled, so only this class settles it, under the lock.
            ticket.set_running_or_notify_cancel()
            self._queues.setdefault(name, {}).setdefault(request, []).append(ticket)
            self.waiting += 1
            if self.waiting > self.max_waiting:
                self._refuse_greediest(name, request)
            return ticket

    async def _wait(self, ticket: Ticket, name: str, request: str) -> None:
        try:
            async with asyncio.timeout(self.max_wait):
                granted = await asyncio.wrap_future(ticket)
        except BaseException as error:
            with self._lock:
                if not ticket.done():
                    self._remove(name, request, ticket)
                elif ticket.result():
                    self._release()
            if not isinstance(error, TimeoutError):
                raise
            granted = False
        if not granted:
            raise OverloadedError(
                Notice(
                    "model.overloaded",
                    "Too many requests are waiting for the model. Try again shortly.",
                ),
                retry_after=RETRY_AFTER,
            )

    def _release(self) -> None:
        with self._lock:
            if not self._queues:
                self.running -= 1
                return
            name = next(iter(self._queues))
            requests = self._queues[name] = self._queues.pop(name)
            request = next(iter(requests))
            tickets = requests[request] = requests.pop(request)
            self._remove(name, request, tickets[0]).set_result(True)

    def _refuse_greediest(self, new_name: str, new_request: str) -> None:
        """On a tie the newcomer loses."""
        queues = self._queues
        name = max(queues, key=lambda n: (sum(map(len, queues[n].values())), n == new_name))
        requests = queues[name]
        request = max(reversed(requests), key=lambda r: (len(requests[r]), r == new_request))
        self._remove(name, request, requests[request][-1]).set_result(False)

    def _remove(self, name: str, request: str, ticket: Ticket) -> Ticket:
        requests = self._queues[name]
        requests[request].remove(ticket)
        if not requests[request]:
            del requests[request]
        if not requests:
            del self._queues[name]
        self.waiting -= 1
        return ticket
