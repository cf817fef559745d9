"""Everyone's uploads: each is a database that only its owner can name."""

import asyncio
import re
import secrets
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from hashlib import sha256
from typing import cast
from weakref import WeakValueDictionary

from app import registry
from app.records.uploads.changes import check_files
from app.records.uploads.stored_files import Received, StoredFiles, listing
from app.settings import Settings
from app.store import uploads
from app.store.connection import Store, StoreUnavailableError
from app.store.tables import Row, now
from chains.caller import current_caller
from chains.database import Database
from chains.database.files import Files
from chains.errors import ForbiddenError, InputError
from chains.notices import Notice
from chains.spreadsheets.cache import CachedDatabase, cache_folder
from chains.spreadsheets.limits import FileLimits

NAME = re.compile(r"upload-[0-9a-f]{24}")
READING_SECONDS = 120
# A workbook's XML is about ten times its size.
_UNPACKED_TIMES = 20
_HOUR = 3_600_000
# Each open connection is a process, so only the latest few uploads keep theirs, and not for long.
_KEPT_OPEN, _OPEN_SECONDS = 8, 300
_REMEMBERED_SECONDS = 3_600
_SWEEP_SECONDS = 60


class Uploads:
    def __init__(
        self, store: Store, settings: Settings, open_database: Callable[[Files], Database]
    ) -> None:
        self.limits = FileLimits(
            max_bytes=settings.max_upload_bytes,
            max_unpacked_bytes=_UNPACKED_TIMES * settings.max_upload_bytes,
            memory=settings.upload_memory_bytes,
            seconds=READING_SECONDS,
        )
        self._store = store
        self._most = settings.max_uploads
        self._lifetime = int(settings.upload_hours * _HOUR)
        self._open_database = open_database
        # Another service on this machine may have another store.
        self._folder = cache_folder(f"uploads-{sha256(store.safe_url.encode()).hexdigest()[:16]}")
        # By owner and name. Weak, so that a made-up name lasts no longer than its request.
        self._named = WeakValueDictionary[tuple[str, str], Database]()
        self._used: dict[Database, float] = {}
        self._sweep_at = 0.0
        self._lock = threading.Lock()

    @property
    def are_allowed(self) -> bool:
        caller = current_caller()
        is_confined = caller.databases is not None or caller.routes is not None
        is_granted = not is_confined if caller.uploads is None else caller.uploads
        can_ask = any(each.gives_rows for each in registry.usable_by(caller))
        return self._most > 0 and is_granted and can_ask

    def require_allowed(self) -> None:
        if not self.are_allowed:
            raise ForbiddenError(
                Notice("files.uploads_denied", "You may not upload files. Ask the operator."),
                code="uploads_denied",
            )

    def database(self, name: str) -> Database | None:
        """None unless the name is an upload's. Its owner is checked when it is used."""
        if not NAME.fullmatch(name):
            return None
        self.require_allowed()
        key = current_caller().id, name
        with self._lock:
            if (database := self._named.get(key)) is None:
                on_use = partial(self._note_use, key)
                files = StoredFiles(self._store, key[0], self._folder / name, self.limits, on_use)
                database = self._named[key] = self._open_database(files)
            return database

    async def listed(self, name: str | None = None) -> list[Row]:
        return await self._store.read(partial(uploads.of, owner=current_caller().id, upload=name))

    async def add(self, files: Mapping[str, Received]) -> str:
        name, owner = f"upload-{secrets.token_hex(12)}", current_caller().id
        database = cast(Database, self.database(name))
        check_files(listing(files), self.limits.max_bytes)
        upload = {"id": name, "owner": owner, "files": listing(files)}
        try:
            await self._store.write(partial(uploads.begin, upload=upload))
            if await self._store.read(partial(uploads.count, owner=owner)) > self._most:
                raise InputError(
                    Notice(
                        "files.too_many_uploads",
                        "You have the limit of {limit:,} uploads. Delete one first.",
                        limit=self._most,
                    ),
                    code="too_many_uploads",
                )
            await cast(StoredFiles, database.files).take(files)
            expires = now() + self._lifetime
            await self._store.write(partial(uploads.finish, upload=name, expires=expires))
        except BaseException:
            # Its reader may still be at work, so a later sweep erases it.
            with suppress(StoreUnavailableError):
                await self._store.write(partial(uploads.expire, owner=owner, upload=name))
            raise
        return name

    async def change(self, name: str, patch: object, added: Mapping[str, Received]) -> None:
        """Patches its reading and adds files. If it raises, nothing has changed."""
        database = cast(Database, self.database(name))
        await cast(StoredFiles, database.files).change(patch, added)

    async def rename(self, name: str, title: str) -> None:
        owner = current_caller().id
        await self._store.write(partial(uploads.rename, owner=owner, upload=name, name=title))

    async def delete(self, name: str) -> bool:
        owner = current_caller().id
        if not (rows := await self._store.write(partial(uploads.expire, owner=owner, upload=name))):
            return False
        await asyncio.to_thread(self._forget, name)
        # What is left if the store fails now is out of reach, and a later sweep erases it.
        with suppress(StoreUnavailableError):
            for row in rows:
                while await self._store.write(partial(uploads.erase_some, upload=row)):
                    pass
            await self._store.forget_deleted()
        return True

    def maintain(self) -> None:
        """Closes idle connections and erases what has expired. It blocks."""
        with self._lock:
            latest_first = sorted(self._used.items(), key=lambda each: -each[1])
        for place, (database, used) in enumerate(latest_first):
            idle = time.monotonic() - used
            if place >= _KEPT_OPEN or idle > _OPEN_SECONDS:
                database.close_idle()
            if idle > _REMEMBERED_SECONDS:
                with self._lock:
                    self._used.pop(database, None)
        if time.monotonic() >= self._sweep_at:
            self._sweep_at = time.monotonic() + min(_SWEEP_SECONDS, self._lifetime / 1000)
            self._sweep()

    def close(self) -> None:
        with self._lock:
            used, self._used = self._used, {}
        for database in used:
            database.close()

    def _note_use(self, key: tuple[str, str]) -> None:
        with self._lock:
            if database := self._named.get(key):
                self._used[database] = time.monotonic()

    def _sweep(self) -> None:
        """Erases what has expired from the store, and this replica's copies of all that is gone."""
        with self._lock:
            here = {each.name for each in self._used}
        here |= {each.name for each in self._folder.glob("upload-*")}
        if here:
            for name in here - self._store.run(partial(uploads.live_among, ids=here), writes=False):
                self._forget(name)
        expired, until = self._store.run(uploads.expired, writes=False), time.monotonic() + 1
        for name in expired:
            while self._store.run(partial(uploads.erase_some, upload=name), writes=True):
                # The audit waits for this thread, so the rest is for its next round.
                if time.monotonic() > until:
                    self._sweep_at = 0
                    return
        self._store.tidy(has_deleted=bool(expired))

    def _forget(self, name: str) -> None:
        with self._lock:
            gone = [each for each in self._used if each.name == name]
            for database in gone:
                del self._used[database]
        for database in gone:
            database.close()
        CachedDatabase(self._folder / name).delete()
