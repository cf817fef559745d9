"""The store's background work: delivering the audit, following changes and pruning."""

import atexit
import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from app.settings import Settings
from app.store import audit, conversations, people, translation_memory
from app.store.connection import SECONDS, Store, StoreUnavailableError
from app.store.tables import now

_ROUND_SECONDS = 0.5
_PRUNING_SECONDS = 3_600
_PRUNED_AT_ONCE = 200
_DAY = 86_400_000


class Maintenance:
    """One thread runs `jobs` in rounds, and `last_jobs` when it stops."""

    def __init__(self) -> None:
        self.jobs: list[Callable[[], None]] = []
        self.last_jobs: list[Callable[[], None]] = []
        self._thread: threading.Thread | None = None
        self._closing = threading.Event()
        self._lock = threading.Lock()

    def start(self) -> None:
        with self._lock:
            if self._thread is None:
                self._closing = threading.Event()
                self._thread = threading.Thread(
                    target=self._work, args=(self._closing,), name="askserve-store", daemon=True
                )
                self._thread.start()
                atexit.register(self.close)

    def close(self) -> None:
        """A later use starts it again."""
        with self._lock:
            thread, self._thread = self._thread, None
            self._closing.set()
        if thread:
            atexit.unregister(self.close)
            thread.join(2 * SECONDS)

    def _work(self, closing: threading.Event) -> None:
        """No job depends on another: a store too full for the audit must still be pruned."""
        while True:
            is_last, pause = closing.is_set(), _ROUND_SECONDS
            for job in self.last_jobs if is_last else self.jobs:
                try:
                    with suppress(StoreUnavailableError):
                        job()
                except Exception:
                    logging.getLogger("askserve").exception("The store's maintenance failed.")
                    pause = 10 * SECONDS
            if is_last:
                return
            closing.wait(pause)


class Pruning:
    """Deletes what is past its retention, a little each round so that the audit does not wait."""

    def __init__(self, store: Store, settings: Settings) -> None:
        self._store = store
        self._retention = [
            (conversations.delete_older, settings.retention_days),
            (translation_memory.delete_older, settings.retention_days),
            (people.delete_older, settings.retention_days),
            (audit.delete_older, settings.audit_retention_days),
        ]
        self._next_at = time.monotonic()

    def __call__(self) -> None:
        if time.monotonic() < self._next_at:
            return
        deleted = [
            self._store.run(
                partial(delete, moment=now() - days * _DAY, limit=_PRUNED_AT_ONCE), writes=True
            )
            for delete, days in self._retention
            if days
        ]
        if all(count < _PRUNED_AT_ONCE for count in deleted):
            self._next_at = time.monotonic() + _PRUNING_SECONDS
