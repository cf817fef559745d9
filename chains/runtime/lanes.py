"""Threads for work that a caller can make heavy, kept off the event loop's shared executor."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import CancelledError, Future
from contextvars import Context, ContextVar, copy_context
from functools import partial
from typing import TypeVar

from chains.errors import OverloadedError
from chains.notices import Notice
from chains.runtime.fair_queue import FairQueue, Party, Ticket

T = TypeVar("T")

# Parsing this many characters takes about a tenth of a second.
LONG_TEXT = 20_000
RETRY_AFTER = 5.0


_abandoned: ContextVar[threading.Event | None] = ContextVar("abandoned", default=None)


def stop_if_abandoned() -> None:
    """A thread cannot be cancelled, so a long loop calls this. Outside a lane it does nothing."""
    if (abandoned := _abandoned.get()) and abandoned.is_set():
        raise CancelledError


class Lane:
    """At most `threads` jobs run, and `each` for one caller. Callers take turns at the rest.

    A job keeps its place until its thread is done, even if nobody waits for it any more.
    """

    def __init__(self, threads: int, each: int, max_waiting: int | None = None) -> None:
        self._queue = FairQueue(threads, per_caller=each)
        self._max_waiting = max_waiting

    async def run(self, work: Callable[[], T]) -> T:
        party, context, abandoned = Party.current(), copy_context(), threading.Event()
        if self._max_waiting and self._queue.waiting_of(party.caller) >= self._max_waiting:
            raise OverloadedError(
                Notice(
                    "input.texts_waiting",
                    "{count} long texts of yours are already waiting to be read. Try again "
                    "shortly.",
                    count=self._max_waiting,
                ),
                retry_after=RETRY_AFTER,
            )
        outcome: Future[T] = Future()
        context.run(_abandoned.set, abandoned)
        ticket = Ticket(party, partial(_start_thread, context, partial(self._serve, work, outcome)))
        try:
            self._queue.join(ticket)
            return await asyncio.wrap_future(outcome)
        finally:
            abandoned.set()
            self._queue.withdraw(ticket)
            # An error's traceback holds this frame, and these hold the error.
            del outcome, ticket

    def _serve(self, work: Callable[[], T], outcome: Future[T], ticket: Ticket) -> None:
        try:
            if outcome.set_running_or_notify_cancel():
                outcome.set_result(work())
        except StopIteration:
            # An asyncio future cannot carry this one, and would never be settled.
            outcome.set_exception(RuntimeError("The work raised StopIteration."))
        except BaseException as error:
            outcome.set_exception(error)
        finally:
            self._queue.finish(ticket)
            del outcome, ticket


def _start_thread(context: Context, serve: Callable[[Ticket], None], ticket: Ticket) -> None:
    threading.Thread(target=context.run, args=[serve, ticket], daemon=True).start()


# Python runs one thread at a time, so more of these would only slow the event loop.
_long = Lane(threads=2, each=1, max_waiting=64)
_short = Lane(threads=2, each=1)
# For work on rows and schemas, so that a question never waits behind a document.
tabular = Lane(threads=2, each=1)
# For code that mostly waits, as on a network, and that we cannot stop.
blocking = Lane(threads=64, each=32)


async def compute(work: Callable[[], T], *, characters: int) -> T:
    """Work on a short text never waits behind work on a long one."""
    return await (_long if characters > LONG_TEXT else _short).run(work)
