"""The store's connections. Nothing is opened before its first use, and every use has a deadline."""

import asyncio
import errno
import logging
import os
import sqlite3
import threading
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, closing, nullcontext, suppress
from functools import partial
from hashlib import sha256
from pathlib import Path
from typing import Any, TypeVar

import sqlalchemy as sa
from platformdirs import user_data_path

from app.store import migrating
from app.store.file import DamagedStoreError, Reserve, StoreFile, shows_damage, shows_no_room
from chains.database.engines import read_url
from chains.errors import ConfigurationError, UnavailableError
from chains.notices import Notice
from chains.runtime.lanes import Lane

T = TypeVar("T")

SECONDS = 5.0
_SECONDS_BETWEEN_LOGS = 60
_FAULTS = (
    *(sa.exc.SQLAlchemyError, sqlite3.Error, OSError),
    *(migrating.NewerStoreError, DamagedStoreError),
)
_UNAVAILABLE = Notice(
    "store.unavailable", "The store cannot be used just now. The log has the cause."
)
SILENT = Notice("store.silent", "The store did not answer in time.")
_FULL = Notice("store.full", "The store is full. Delete what you no longer need.")
_logger = logging.getLogger("askserve")


class StoreUnavailableError(UnavailableError):
    code = "store_unavailable"


class StoreFullError(StoreUnavailableError):
    pass


def default_url() -> str:
    return sa.URL.create(
        "sqlite", database=str(user_data_path("askserve") / "store.sqlite")
    ).render_as_string()


class Store:
    def __init__(self, url: str, quota_bytes: int = 0) -> None:
        try:
            self.address, self.connector = read_url(url or default_url())
        except ConfigurationError as error:
            raise ConfigurationError.of(
                "store.bad_url", "ASKSERVE_STORE_URL: {problem}", problem=error
            ) from None
        if not self.connector.can_hold_the_store:
            raise ConfigurationError.of(
                "store.bad_engine",
                "ASKSERVE_STORE_URL: {engine} cannot hold the store. "
                "Use SQLite, PostgreSQL or MySQL.",
                engine=self.connector.dialect.title,
            )
        self.safe_url = self.address.set(query={}).render_as_string(hide_password=True)
        is_file = self.connector.database_is_a_path
        self.file = Path(str(self.address.database)).expanduser().absolute() if is_file else None
        # A file that is not there yet holds nothing to wait for.
        self.is_new = self.file is not None and not os.path.exists(self.file)  # noqa: PTH110
        self.on_disk = StoreFile(Path(os.path.realpath(self.file))) if self.file else None
        self.reserve = Reserve(self.on_disk) if self.on_disk else None
        # Set by a write that fails, and cleared by a probe that shows there is room again.
        self.has_refused = False
        self._quota_bytes = quota_bytes
        self._holds_deleted = False
        self._engine: sa.Engine | None = None
        self._opening = threading.Lock()
        # Callers take turns, and a write never waits behind a read. Work on a file keeps a core
        # busy, so a second thread for one caller would only slow the event loop.
        self._readers = Lane(threads=4, each=1 if is_file else 2)
        self._writers = Lane(threads=1, each=1) if is_file else Lane(threads=4, each=2)
        # Checking and ending sessions, which every page waits for, queues behind no other work.
        self._urgent = {False: Lane(threads=2, each=2), True: Lane(threads=2, each=1)}
        # A file takes one writer at a time. Left to SQLite, `run` would poll, and might never win.
        self._writing: AbstractContextManager[Any] = threading.Lock() if is_file else nullcontext()
        self._logged_at = float("-inf")

    @property
    def local_folder(self) -> Path:
        """For what this machine keeps on the store's behalf."""
        if self.on_disk:
            return self.on_disk.folder
        place = repr((self.address.host, self.address.port, self.address.database))
        return user_data_path("askserve") / f"store-{sha256(place.encode()).hexdigest()[:16]}"

    async def read(self, work: Callable[[sa.Connection], T], *, urgent: bool = False) -> T:
        return await self._in_time(work, writes=False, urgent=urgent)

    async def write(self, work: Callable[[sa.Connection], T], *, urgent: bool = False) -> T:
        """One transaction, which is on disk when this returns."""
        return await self._in_time(work, writes=True, urgent=urgent)

    def run(self, work: Callable[[sa.Connection], T], *, writes: bool, urgent: bool = False) -> T:
        """Blocking. A failure tells the caller no cause; the log has it."""
        try:
            try:
                return self._attempt(work, writes, urgent)
            except sa.exc.DBAPIError as error:
                # The server has restarted, or another request made the same row first.
                if not (error.connection_invalidated or isinstance(error, sa.exc.IntegrityError)):
                    raise
                return self._attempt(work, writes, urgent)
        except _FAULTS as error:
            self.has_refused |= writes
            raise self._failure(error) from None

    async def forget_deleted(self) -> None:
        """SQLite's -wal file would keep a copy of what was deleted until it is written over."""
        self._holds_deleted = True
        with suppress(TimeoutError):
            await asyncio.wait_for(self._writers.run(self.tidy), SECONDS)

    def tidy(self, *, has_deleted: bool = False) -> None:
        """Blocking. Finishes `forget_deleted`, which a long read can hold up."""
        if (has_deleted or self._holds_deleted) and self.on_disk and self._engine:
            with self._writing:
                self._holds_deleted = not self.on_disk.checkpoint()

    def close(self) -> None:
        """A later use opens it again."""
        engine, self._engine = self._engine, None
        if engine:
            engine.dispose()
            if self.on_disk:
                self.on_disk.close()

    def _failure(self, error: Exception) -> StoreUnavailableError:
        original = getattr(error, "orig", None) or error
        if self.on_disk and shows_damage(original):
            self.on_disk.suspect()
            self.close()
        cause = str(original).partition("\n")[0][:300]
        if time.monotonic() > self._logged_at + _SECONDS_BETWEEN_LOGS:
            self._logged_at = time.monotonic()
            _logger.error("The store at %s cannot be used: %s", self.safe_url, cause)
        failure = StoreUnavailableError(_UNAVAILABLE, retry_after=5)
        if shows_no_room(error):
            failure = StoreFullError(_FULL, retry_after=5)
        failure.add_note(cause)
        return failure

    async def _in_time(
        self, work: Callable[[sa.Connection], T], *, writes: bool, urgent: bool
    ) -> T:
        is_late = threading.Event()

        def unless_late(connection: sa.Connection) -> T:
            """What the caller was told has failed must not happen afterwards."""
            done = work(connection)
            if is_late.is_set():
                raise TimeoutError("it answered too late")
            return done

        try:
            async with asyncio.timeout(SECONDS if self._engine else 3 * SECONDS):
                lane = self._writers if writes else self._readers
                lane = self._urgent[writes] if urgent else lane
                return await lane.run(partial(self.run, unless_late, writes=writes, urgent=urgent))
        except TimeoutError:
            is_late.set()
            raise StoreUnavailableError(SILENT, retry_after=5) from None

    def _attempt(self, work: Callable[[sa.Connection], T], writes: bool, urgent: bool) -> T:
        """On a full disk, work that does not make the file larger is lent the reserve.

        So is urgent work, or nobody could sign in to delete anything.
        """
        if not self.reserve:
            return _transact(self._opened(), work, writes)
        try:
            engine = self._opened()
            with self._writing if writes else nullcontext():
                if not writes or self.reserve.is_whole():
                    return _transact(engine, work, writes)
        except _FAULTS as error:
            if not shows_no_room(error):
                raise
        work = work if urgent else partial(_without_growing, work)
        with self._writing, self.reserve.lent():
            return _transact(self._opened(), work, writes)

    def _opened(self) -> sa.Engine:
        with self._opening:
            if (engine := self._engine) is None:
                engine = self.connector.open_for_loading(self.address)
                engine.update_execution_options(quota_bytes=self._quota_bytes)
                try:
                    self._prepare(engine)
                except BaseException:
                    engine.dispose()
                    if self.on_disk:
                        self.on_disk.close()
                    raise
                self._engine = engine
            return engine

    def _prepare(self, engine: sa.Engine) -> None:
        if self.on_disk:
            self.on_disk.open()
            sa.event.listen(engine, "connect", _set_up_file)
            sa.event.listen(engine, "begin", _begin_on_file)
        with engine.connect() as connection:
            is_current = migrating.is_current(connection.execution_options(only_reads=True))
        if self.file:
            with closing(engine.raw_connection()) as raw:
                raw.cursor().execute("PRAGMA journal_mode = WAL")
        if not is_current:
            migrating.migrate(engine, has_one_writer=self.file is not None)


def _transact(engine: sa.Engine, work: Callable[[sa.Connection], T], writes: bool) -> T:
    with (
        engine.connect() as connection,
        connection.execution_options(only_reads=not writes).begin(),
    ):
        return work(connection)


def _without_growing(work: Callable[[sa.Connection], T], connection: sa.Connection) -> T:
    pages = connection.exec_driver_sql("PRAGMA page_count").scalar_one()
    done = work(connection)
    if connection.exec_driver_sql("PRAGMA page_count").scalar_one() > pages:
        raise OSError(errno.ENOSPC, "the disk is full")
    return done


def _set_up_file(connection: Any, _: object) -> None:
    connection.isolation_level = None
    connection.executescript("PRAGMA synchronous = FULL; PRAGMA secure_delete = ON")


def _begin_on_file(connection: sa.Connection) -> None:
    """A transaction that begins by reading could not wait for another writer."""
    only_reads = connection.get_execution_options().get("only_reads")
    connection.exec_driver_sql("BEGIN" if only_reads else "BEGIN IMMEDIATE")
