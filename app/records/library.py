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
from pathlib import PurePath

from app.records.uploads.stored_files import upload_is_private
from app.settings import DatabaseSettings
from app.store import verified
from app.store.connection import SECONDS, Store, StoreUnavailableError
from chains.database.files import own_name
from chains.knowledge.retrieval.verified import VerifiedIndex, VerifiedQuery

# Only the first questions of a process wait, and only this long, for what is in the store.
_FIRST_LOAD_SECONDS = 1.5
_AT_ONCE = 2_000
_logger = logging.getLogger("askserve")


class Library:
    def __init__(
        self, store: Store, databases: Mapping[str, DatabaseSettings], wake: Callable[[], None]
    ) -> None:
        self.store = store
        self._keys = {name: _key(name, entry) for name, entry in databases.items()}
        self._wake = wake
        self._indexes: dict[str, VerifiedIndex] = defaultdict(VerifiedIndex)
        self._revision = 0
        self._refreshing = threading.Lock()
        self._loaded: Future[None] = Future()
        self._loaded.set_running_or_notify_cancel()
        self._wait_until: float | None = None

    def key_of(self, database: str) -> str:
        """What its verified queries and reviews are stored under. An upload has none."""
        if database not in self._keys:
            raise upload_is_private()
        return self._keys[database]

    async def of(self, database: str) -> VerifiedIndex:
        if database not in self._keys:
            return VerifiedIndex()
        if not self._loaded.done():
            self._wake()
            self._wait_until = self._wait_until or time.monotonic() + _FIRST_LOAD_SECONDS
            if not self.store.is_new and (seconds := self._wait_until - time.monotonic()) > 0:
                with suppress(TimeoutError):
                    await asyncio.wait_for(asyncio.wrap_future(self._loaded), seconds)
        return self._indexes[self._keys[database]]

    async def set_aside(self, database: str, query: VerifiedQuery, fault: str) -> None:
        self._indexes[self._keys[database]].remove(query.id)
        _logger.warning(
            "The verified query %s of %s no longer runs, and is set aside.", query.id, database
        )
        with suppress(StoreUnavailableError):
            await self.store.write(
                partial(verified.set_aside, name=query.id, revision=query.revision, fault=fault)
            )

    async def refreshed(self) -> None:
        """After a change here, so that the next question sees it."""
        with suppress(StoreUnavailableError, TimeoutError):
            await asyncio.wait_for(asyncio.to_thread(self.refresh), SECONDS)

    def refresh(self) -> None:
        """Blocking. Reads what has changed in the store."""
        with self._refreshing:
            try:
                while rows := self.store.run(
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


def _key(name: str, entry: DatabaseSettings) -> str:
    """The name alone would not do, as any database may be "default". Hosts change."""
    return f"{name[:90]}/{PurePath(own_name(entry.url.get_secret_value())).name[:90]}"
