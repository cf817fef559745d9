"""Asks the server, on a connection of its own, what became of a session that gives no answer."""

import asyncio
import time
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Literal

from chains.database.engines.base import Activity, ConnectionLostError, Session
from chains.errors import QueryError, QueryTimeoutError
from chains.notices import Notice

Finding = Activity | Literal["silent", "reading schema"]

LOOK_SECONDS = 1.5
_REUSE_SECONDS = 1
_CAUSES: dict[Finding, str] = {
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


def timeout_error(finding: Finding, seconds: float) -> QueryTimeoutError:
    return QueryTimeoutError(
        Notice(
            "database.timeout",
            "The query was stopped after {seconds:g} s. {cause}",
            seconds=seconds,
            cause=_CAUSES[finding],
        )
    )


class Lookout:
    """It opens at most two connections at a time, each for a moment."""

    def __init__(self) -> None:
        self._threads = ThreadPoolExecutor(2, thread_name_prefix="askserve-lookout")
        self._shared: tuple[float, Future[Activity]] | None = None

    async def at_session(self, session: Session) -> Finding:
        was_reading_schema = session.reads_schema
        finding = await _finding(self._threads.submit(_activity, session))
        is_plain = finding in ("working", "idle")
        return "reading schema" if was_reading_schema and is_plain else finding

    async def server_is_silent(self, session: Session) -> bool:
        """However many ask, one look serves them."""
        started, look = self._shared or (0, None)
        if look is None or (look.done() and time.monotonic() > started + _REUSE_SECONDS):
            look = self._threads.submit(_activity, session)
            self._shared = time.monotonic(), look
        return await _finding(look) == "silent"


def _activity(session: Session) -> Activity:
    try:
        return session.activity()
    except (ConnectionLostError, QueryError, QueryTimeoutError):
        return "working"  # A refusal, such as of one more connection, says nothing against it.


async def _finding(look: Future[Activity]) -> Finding:
    """Giving up on a look that has not begun also ends it for others who wait for it."""
    waiter = asyncio.wrap_future(look)
    await asyncio.wait([waiter], timeout=LOOK_SECONDS)
    waiter.cancel()
    return look.result() if look.done() and not look.cancelled() else "silent"
