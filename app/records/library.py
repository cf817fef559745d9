"""The verified queries, held in memory so that no question waits for the store."""

import asyncio
import logging
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from contextlib import suppress
from functools import partial

from app.store import verified
from app.store.connection import SECONDS, Store, StoreUnavailableError
from chains.knowledge.retrieval.verified import VerifiedIndex, VerifiedQuery

# Only the first questions of a process wait, and only this long, for what is in the store.
_FIRST_LOAD_SECONDS = 1.5
_AT_ONCE = 2_000
_logger = logging.getLogger("askserve")


class Library:
    def __init__(self, store: Store, shelves: Mapping[str, str], wake: Callable[[], None]) -> None:
        self._store = store
        self._shelves = shelves
        self._wake = wake
        self._indexes: dict[str, VerifiedIndex] = defaultdict(VerifiedIndex)
        self._revision = 0
        self._refreshing = threading.Lock()
        self._loaded: Future[None] = Future()
        self._loaded.set_running_or_notify_cancel()
        self._patient_until: float | None = None

    async def of(self, database: str) -> VerifiedIndex:
        if database not in self._shelves:
            return VerifiedIndex()
        if not self._loaded.done():
            self._wake()
            self._patient_until = self._patient_until or time.monotonic() + _FIRST_LOAD_SECONDS
            if not self._store.is_new and (seconds := self._patient_until - time.monotonic()) > 0:
                with suppress(TimeoutError):
                    await asyncio.wait_for(asyncio.wrap_future(self._loaded), seconds)
        return self._indexes[self._shelves[database]]

    async def set_aside(self, database: str, query: VerifiedQuery, fault: str) -> None:
        self._indexes[self._shelves[database]].remove(query.id)
        _logger.warning(
            "The verified query %s of %s no longer runs, and is set aside.", query.id, database
        )
        with suppress(StoreUnavailableError):
            await self._store.write(
                partial(verified.set_aside, name=query.id, revision=query.revision, fault=fault)
            )

    async def refreshed(self) -> None:
        """After a change here, so that the next question sees it."""
        with suppress(StoreUnavailableError, TimeoutError):
            await asyncio.wait_for(asyncio.to_thread(self.refresh), SECONDS)

    def refresh(self) -> None:
        """It blocks."""
        with self._refreshing:
            try:
                while rows := self._store.run(
                    partial(verified.changed_since, revision=self._revision, limit=_AT_ONCE),
                    writes=False,
                ):
                    for row in rows:
                        self._indexes[row.database].remove(row.id)
                        if not (row.is_deleted or row.fault):
                            self._indexes[row.database].add(
                                VerifiedQuery(row.id, row.revision, row.question, row.sql)
                            )
                    self._revision = rows[-1].revision
            finally:
                if not self._loaded.done():
                    self._loaded.set_result(None)
