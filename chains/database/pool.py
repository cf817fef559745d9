"""A bounded set of threads, each working with one session. Waiting callers hold no thread."""

import asyncio
import logging
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import TypeVar

from chains.database.dialects.base import ConnectionLostError, Session
from chains.database.limits import QueryLimits
from chains.errors import DatabaseUnavailableError, OverloadedError, QueryError, QueryTimeoutError

T = TypeVar("T")
logger = logging.getLogger(__name__)

# Firewalls forget idle connections without telling either end.
_MAX_IDLE_SECONDS = 240
_INTERRUPT_ATTEMPTS = 20


class _Job:
    """Lets one thread stop the statement that another is running."""

    def __init__(self) -> None:
        self.stopped = False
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
                    return
            time.sleep(0.02 * attempt)


class Pool:
    def __init__(self, name: str, connect: Callable[[], Session], limits: QueryLimits) -> None:
        self._name = name
        self._connect = connect
        self._limits = limits
        self._threads: ThreadPoolExecutor | None = None
        self._idle: deque[tuple[Session, float]] = deque()
        self._jobs: set[_Job] = set()
        self._lock = threading.Lock()

    @property
    def fully_connected_and_busy(self) -> bool:
        with self._lock:
            return sum(job.session is not None for job in self._jobs) >= self._limits.pool_size

    async def run(self, work: Callable[[Session], T], seconds: float) -> T:
        """Run `work` on a session. The deadline, or a cancellation, stops it in the server."""
        job = _Job()
        with self._lock:
            if len(self._jobs) >= self._limits.pool_size + self._limits.max_waiting:
                raise self._overloaded()
            self._threads = self._threads or ThreadPoolExecutor(
                self._limits.pool_size, thread_name_prefix="askserve-database"
            )
            future = self._threads.submit(self._serve, job, work)
            self._jobs.add(job)
        try:
            async with asyncio.timeout(seconds):
                return await asyncio.wrap_future(future)
        except TimeoutError:
            if future.cancelled():
                raise self._overloaded() from None
            if job.session is None and not future.done():
                raise self._unavailable(f"it did not answer within {seconds:g} s") from None
            raise QueryTimeoutError(
                f"The query was stopped after {seconds:g} s. Filter or aggregate more narrowly."
            ) from None
        finally:
            job.stop()
            with self._lock:
                self._jobs.discard(job)

    def close(self) -> None:
        """Stop running queries and close every connection. A later call connects again."""
        with self._lock:
            threads, self._threads = self._threads, None
            for job in self._jobs:
                job.stop()
        if threads:
            threads.shutdown(wait=False)
        self._close_idle()

    def _serve(self, job: _Job, work: Callable[[Session], T]) -> T:
        try:
            if session := self._take_idle():
                try:
                    return self._attempt(job, work, session)
                except ConnectionLostError:
                    # The server has probably restarted, and a read is safe to repeat.
                    self._close_idle()
            if job.stopped:
                raise ConnectionLostError("the query was abandoned")
            return self._attempt(job, work, self._connect())
        except ConnectionLostError as error:
            raise self._unavailable(str(error)) from None

    def _attempt(self, job: _Job, work: Callable[[Session], T], session: Session) -> T:
        job.session = session
        try:
            if job.stopped:
                raise ConnectionLostError("the query was abandoned")
            return work(session)
        except QueryError:
            raise
        except BaseException:
            session.reusable = False
            raise
        finally:
            with job.lock:
                job.session = None
            if session.reusable and not job.stopped:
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

    def _close_idle(self) -> None:
        while session := self._take_idle():
            session.close()

    def _unavailable(self, reason: str) -> DatabaseUnavailableError:
        return DatabaseUnavailableError(f"The database {self._name!r} is unavailable: {reason}")

    def _overloaded(self) -> OverloadedError:
        return OverloadedError(
            f"Every connection to the database {self._name!r} is busy. Try again shortly.",
            retry_after=1,
        )
