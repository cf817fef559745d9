"""Asks the server, on a connection of its own, what became of a session that gives no answer."""

import asyncio
import time
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Literal

from chains.database.engines.base import Activity, ConnectionLostError, Session
from chains.errors import QueryError, QueryTimeoutError
from chains.notices import Notice

Diagnosis = Activity | Literal["silent", "reading schema"]

CHECK_SECONDS = 1.5
_REUSE_SECONDS = 1
_CAUSES: dict[Diagnosis, str] = {
    "working": Notice("database.timeout_working", "Filter or aggregate more narrowly."),
    "locked": Notice(
        "database.timeout_locked",
        "It was waiting for a lock that another session holds, as a migration or a backup does. "
        "Try again when that has ended.",
    ),
    "idle": Notice(
        "database.timeout_idle",
        "The database was not working on it: the connection has stalled, or this service is "
        "overloaded. Try again.",
    ),
    "reading schema": Notice(
        "database.timeout_reading_schema", "The database's schema was still being read. Try again."
    ),
}


def timeout_error(diagnosis: Diagnosis, seconds: float) -> QueryTimeoutError:
    return QueryTimeoutError.of(
        "database.timeout",
        "The query was stopped after {seconds:g} s. {cause}",
        seconds=seconds,
        cause=_CAUSES[diagnosis],
    )


class Watchdog:
    """It opens at most two connections at a time, each for a moment."""

    def __init__(self) -> None:
        self._threads = ThreadPoolExecutor(2, thread_name_prefix="askserve-watchdog")
        self._shared: tuple[float, Future[Activity]] | None = None

    async def diagnose(self, session: Session) -> Diagnosis:
        was_reading_schema = session.reads_schema
        diagnosis = await _diagnosis(self._threads.submit(_activity, session))
        is_plain = diagnosis in ("working", "idle")
        return "reading schema" if was_reading_schema and is_plain else diagnosis

    async def server_is_silent(self, session: Session) -> bool:
        """However many ask, one check serves them."""
        started, check = self._shared or (0, None)
        if check is None or (check.done() and time.monotonic() > started + _REUSE_SECONDS):
            check = self._threads.submit(_activity, session)
            self._shared = time.monotonic(), check
        return await _diagnosis(check) == "silent"


def _activity(session: Session) -> Activity:
    try:
        return session.activity()
    except (ConnectionLostError, QueryError, QueryTimeoutError):
        return "working"  # A refusal, such as of one more connection, says nothing against it.


async def _diagnosis(check: Future[Activity]) -> Diagnosis:
    """Giving up on a check that has not begun also ends it for others who wait for it."""
    waiter = asyncio.wrap_future(check)
    await asyncio.wait([waiter], timeout=CHECK_SECONDS)
    waiter.cancel()
    return check.result() if check.done() and not check.cancelled() else "silent"
