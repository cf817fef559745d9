"""A bounded set of threads, each working with one session. Waiting callers hold no thread."""

import asyncio
import logging
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

from chains.database.engines.base import ABANDONED, ConnectionLostError, Session
from chains.database.execution.watchdog import CHECK_SECONDS, Watchdog, timeout_error
from chains.database.limits import QueryLimits
from chains.errors import AskServeError, DatabaseUnavailableError, OverloadedError, QueryError
from chains.notices import Notice
from chains.runtime.fair_queue import FairQueue, Party, Ticket

T = TypeVar("T")
logger = logging.getLogger(__name__)

# Firewalls forget idle connections without telling either end.
_MAX_IDLE_SECONDS = 240
_INTERRUPT_ATTEMPTS = 20


class _Job:
    """Lets one thread stop the statement that another is running."""

    def __init__(self, party: Party, work: Callable[[Session], Any]) -> None:
        self.party = party
        self.work = work
        self.outcome: Future[Any] = Future()
        # A running future cannot be cancelled, so only the pool settles it.
        self.outcome.set_running_or_notify_cancel()
        self.started = self.stopped = False
        self.session: Session | None = None
        self.lock = threading.Lock()

    def stop(self) -> None:
        self.stopped = True
        if session := self.session:
            session.abandoned = True
            threading.Thread(target=self._interrupt, name="askserve-interrupt").start()

    def _interrupt(self) -> None:
        # An interruption that lands between two statements is lost, so it is repeated.
        for attempt in range(1, _INTERRUPT_ATTEMPTS + 1):
            with self.lock:
                if self.session is None:
                    return
                try:
                    self.session.interrupt()
                except Exception as error:
                    logger.warning("A query is left to the server's own time limit: %s", error)
                    break
            time.sleep(0.02 * attempt)
        with self.lock:
            if self.session:
                self.session.sever()


class Pool:
    def __init__(
        self,
        name: str,
        connect: Callable[[], Session],
        limits: QueryLimits,
        *,
        keeps_idle: bool = True,
    ) -> None:
        self._keeps_idle = keeps_idle
        self._name = name
        self._connect = connect
        self._limits = limits
        self._threads: ThreadPoolExecutor | None = None
        self._idle: deque[tuple[Session, float]] = deque()
        self._jobs: dict[Ticket, _Job] = {}
        self._queue = FairQueue(limits.pool_size, max_waiting=limits.max_waiting, keeps_room=True)
        self._watchdog = Watchdog()
        self._lock = threading.Lock()

    @property
    def fully_connected_and_busy(self) -> bool:
        return len(self._busy_sessions()) >= self._limits.pool_size

    async def run(self, work: Callable[[Session], T], seconds: float, party: Party) -> T:
        """Run `work` on a session. The deadline, or a cancellation, stops it in the server."""
        job = _Job(party, work)
        ticket = Ticket(party, self._start, lambda: job.outcome.set_exception(self._overloaded()))
        with self._lock:
            self._jobs[ticket] = job
            self._queue.join(ticket)
        try:
            async with asyncio.timeout(seconds):
                result: T = await asyncio.wrap_future(job.outcome)
                return result
        except TimeoutError:
            self._leave_queue(ticket, job)
            raise await self._why_late(job, seconds) from None
        finally:
            self._leave_queue(ticket, job)
            job.stop()

    async def require_answer(self) -> None:
        """Raise if the server that holds our busy connections has stopped answering."""
        sessions = self._busy_sessions()
        if sessions and await self._watchdog.server_is_silent(sessions[0]):
            raise self._silent(CHECK_SECONDS)

    def close(self) -> None:
        """Stop running queries and close every connection. A later call connects again."""
        with self._lock:
            threads, self._threads = self._threads, None
            for ticket, job in self._jobs.items():
                job.stop()
                if self._queue.withdraw(ticket):
                    closing = Notice("database.closing", "it is being closed")
                    job.outcome.set_exception(self._unavailable(closing))
        if threads:
            threads.shutdown(wait=False)
        self.close_idle()

    async def _why_late(self, job: _Job, seconds: float) -> AskServeError:
        session = job.session
        if not job.started:
            sessions = [] if job.party.is_background else self._busy_sessions()
            is_silent = sessions and await self._watchdog.server_is_silent(sessions[0])
            return self._silent(seconds) if is_silent else self._overloaded()
        if session is None and not job.outcome.done():
            return self._silent(seconds)
        if session is None or job.party.is_background:
            return timeout_error("working", seconds)
        diagnosis = await self._watchdog.diagnose(session)
        if diagnosis == "silent":
            return self._silent(seconds)
        has_just_ended = diagnosis == "idle" and job.outcome.done()
        return timeout_error("working" if has_just_ended else diagnosis, seconds)

    def _busy_sessions(self) -> list[Session]:
        with self._lock:
            return [session for job in self._jobs.values() if (session := job.session)]

    def _leave_queue(self, ticket: Ticket, job: _Job) -> None:
        with self._lock:
            if not job.started:
                self._queue.withdraw(ticket)
                self._jobs.pop(ticket, None)

    def _start(self, ticket: Ticket) -> None:
        job = self._jobs[ticket]
        job.started = True
        self._threads = self._threads or ThreadPoolExecutor(
            self._limits.pool_size, thread_name_prefix="askserve-database"
        )
        self._threads.submit(self._work, ticket, job)

    def _work(self, ticket: Ticket, job: _Job) -> None:
        """The slot is held until the thread is free, however early its caller left."""
        try:
            settle = partial(job.outcome.set_result, self._serve(job, job.work))
        except BaseException as error:
            settle = partial(job.outcome.set_exception, error)
        with self._lock:
            del self._jobs[ticket]
            self._queue.finish(ticket)
        settle()

    def _serve(self, job: _Job, work: Callable[[Session], T]) -> T:
        try:
            if session := self._take_idle():
                try:
                    return self._attempt(job, work, session)
                except ConnectionLostError:
                    # The server has probably restarted, and a read is safe to repeat.
                    self.close_idle()
            if job.stopped:
                raise ConnectionLostError(ABANDONED)
            return self._attempt(job, work, self._connect())
        except ConnectionLostError as error:
            raise self._unavailable(str(error)) from None

    def _attempt(self, job: _Job, work: Callable[[Session], T], session: Session) -> T:
        job.session = session
        try:
            if job.stopped:
                raise ConnectionLostError(ABANDONED)
            return work(session)
        except QueryError:
            raise
        except BaseException:
            session.reusable = False
            raise
        finally:
            with job.lock:
                job.session = None
            if self._keeps_idle and session.reusable and not job.stopped:
                self._idle.append((session, time.monotonic()))
            else:
                session.close()

    def _take_idle(self) -> Session | None:
        with suppress(IndexError):
            while True:
                session, since = self._idle.pop()
                if time.monotonic() - since < _MAX_IDLE_SECONDS:
                    return session
                session.close()
        return None

    def close_idle(self) -> None:
        while session := self._take_idle():
            session.close()

    def _unavailable(self, reason: str) -> DatabaseUnavailableError:
        return DatabaseUnavailableError.of(
            "database.unavailable",
            "The database {name!r} is unavailable: {cause}",
            name=self._name,
            cause=reason,
        )

    def _silent(self, seconds: float) -> DatabaseUnavailableError:
        return self._unavailable(
            Notice("database.silent", "it did not answer within {seconds:g} s.", seconds=seconds)
        )

    def _overloaded(self) -> OverloadedError:
        return OverloadedError(
            Notice(
                "database.busy",
                "Every connection to the database {name!r} is busy. Try again shortly.",
                name=self._name,
            ),
            retry_after=1,
        )
