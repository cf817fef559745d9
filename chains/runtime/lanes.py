"""Threads for work that a caller can make heavy, kept off the event loop's shared executor."""

import asyncio
import threading
from collections import Counter
from collections.abc import Callable
from concurrent.futures import CancelledError, Future
from contextvars import Context, ContextVar, copy_context
from dataclasses import dataclass, field
from typing import Any, TypeVar

from chains.caller import current_caller
from chains.errors import OverloadedError
from chains.notices import Notice

T = TypeVar("T")

# Parsing this many characters takes about a tenth of a second.
LONG_TEXT = 20_000
RETRY_AFTER = 5.0


@dataclass(eq=False)
class _Job:
    work: Callable[[], Any]
    caller: str
    context: Context = field(default_factory=copy_context)
    outcome: Future[Any] = field(default_factory=Future)
    is_abandoned: bool = False

    def run(self) -> None:
        if self.outcome.set_running_or_notify_cancel():
            _job.set(self)
            try:
                self.outcome.set_result(self.work())
            except StopIteration:
                # An asyncio future cannot carry this one, and would never be settled.
                self.outcome.set_exception(RuntimeError("The work raised StopIteration."))
            except BaseException as error:
                self.outcome.set_exception(error)
            finally:
                _job.set(None)


_job: ContextVar[_Job | None] = ContextVar("job", default=None)


def stop_if_abandoned() -> None:
    """A thread cannot be cancelled, so a long loop calls this. Outside a lane it does nothing."""
    if (job := _job.get()) and job.is_abandoned:
        raise CancelledError


class Lane:
    """At most `threads` jobs run, and `each` for one caller. Callers take turns at the rest.

    A job keeps its place until its thread is done, even if nobody waits for it any more.
    """

    def __init__(self, threads: int, each: int, max_waiting: int | None = None) -> None:
        self._threads = threads
        self._each = each
        self._max_waiting = max_waiting
        self._running: Counter[str] = Counter()
        self._waiting: dict[str, list[_Job]] = {}
        self._lock = threading.Lock()

    async def run(self, work: Callable[[], T]) -> T:
        job = _Job(work, current_caller().id)
        with self._lock:
            if len(self._waiting.get(job.caller, ())) == self._max_waiting:
                raise OverloadedError(
                    Notice(
                        "input.texts_waiting",
                        "{count} long texts of yours are already waiting to be read. Try again "
                        "shortly.",
                        count=self._max_waiting,
                    ),
                    retry_after=RETRY_AFTER,
                )
            self._waiting.setdefault(job.caller, []).append(job)
            first = self._take_next()
        try:
            if first:
                threading.Thread(target=self._serve, args=[[first]], daemon=True).start()
            result: T = await asyncio.wrap_future(job.outcome)
            return result
        finally:
            job.is_abandoned = True
            with self._lock:
                if job in self._waiting.get(job.caller, ()):
                    self._remove(job)
            # An error's traceback holds this frame, and the job holds the error.
            del job, first

    def _serve(self, jobs: list[_Job]) -> None:
        while jobs:
            job = jobs.pop()
            job.context.run(job.run)
            with self._lock:
                self._running -= Counter([job.caller])
                if job.caller in self._waiting:
                    self._waiting[job.caller] = self._waiting.pop(job.caller)
                jobs += filter(None, [self._take_next()])

    def _take_next(self) -> _Job | None:
        ready = (jobs for name, jobs in self._waiting.items() if self._running[name] < self._each)
        if self._running.total() == self._threads or not (jobs := next(ready, None)):
            return None
        self._remove(job := jobs[0])
        self._running[job.caller] += 1
        return job

    def _remove(self, job: _Job) -> None:
        self._waiting[job.caller].remove(job)
        if not self._waiting[job.caller]:
            del self._waiting[job.caller]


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
