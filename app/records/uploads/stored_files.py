"""One upload's files, on their way between the store and this replica's copy."""

import shutil
import threading
from collections.abc import Callable, Mapping
from functools import partial
from itertools import count
from pathlib import Path
from typing import BinaryIO

from app.store import uploads
from app.store.connection import Store
from app.store.tables import Row
from chains.database.files import Files
from chains.errors import DatabaseUnavailableError, InputError, UnknownDatabaseError
from chains.notices import Notice
from chains.runtime.lanes import Lane, stop_if_abandoned
from chains.spreadsheets.cache import CachedDatabase
from chains.spreadsheets.limits import FileLimits, not_opened

# Each of these may hold a reader's whole allowance of memory.
_readers = Lane(threads=2, each=1)


def no_such_upload(name: str) -> UnknownDatabaseError:
    """The same for someone else's."""
    return UnknownDatabaseError.of(
        "files.no_such_upload",
        "You have no upload {name!r}. It may have expired or been deleted: upload the file again.",
        name=name,
    )


def upload_is_private() -> InputError:
    return InputError(
        Notice(
            "files.upload_is_private",
            "An upload is its owner's alone, so it has no shared links, reviews or verified "
            "queries.",
        ),
        code="upload_is_private",
    )


class StoredFiles(Files):
    """The store is asked at every use, so that a deletion holds on all replicas at once."""

    is_private = True

    def __init__(
        self,
        store: Store,
        owner: str,
        folder: Path,
        limits: FileLimits,
        on_use: Callable[[], None],
    ) -> None:
        super().__init__(folder.name, CachedDatabase(folder))
        self._store = store
        self._owner = owner
        self._limits = limits
        self._on_use = on_use
        self._making = threading.Lock()

    async def find(self) -> Row | None:
        found = await self._store.read(partial(uploads.of, owner=self._owner, upload=self.title))
        return found[0] if found else None

    async def refresh(self) -> None:
        if (row := await self.find()) is None:
            raise no_such_upload(self.title)
        self._on_use()
        if not (self.version and self.copy.file.exists()):
            await self._in_turn(partial(self._fetch, row))

    async def take(self, files: Mapping[str, BinaryIO]) -> None:
        """Read first: one that is refused never reaches the store."""
        await self._in_turn(partial(self._take, files))

    def close(self) -> None:
        """A reading stops with the request that waits for it."""

    async def _in_turn(self, work: Callable[[], None]) -> None:
        try:
            await _readers.run(work)
        except OSError as error:
            raise DatabaseUnavailableError(not_opened(self.title, error.strerror)) from None

    def _take(self, files: Mapping[str, BinaryIO]) -> None:
        with self.copy.scratch() as scratch:
            paths = {name: Path(scratch, str(place)) for place, name in enumerate(files)}
            for name, path in paths.items():
                with path.open("wb") as file:
                    shutil.copyfileobj(files[name], file)
            self._read(paths)
            numbers = count()
            for path in paths.values():
                with path.open("rb") as file:
                    while data := file.read(uploads.PART_BYTES):
                        stop_if_abandoned()
                        add = partial(uploads.add_part, upload=self.title, data=data)
                        self._store.run(partial(add, number=next(numbers)), writes=True)

    def _fetch(self, row: Row) -> None:
        with self._making:
            if reading := self.copy.reading_for(self.title):
                self.reading, self.version = reading, self.title
                return
            with self.copy.scratch() as scratch:
                paths, numbers = {}, count()
                for place, each in enumerate(row.files):
                    paths[each["name"]] = path = Path(scratch, str(place))
                    with path.open("wb") as file:
                        while file.tell() < each["bytes"]:
                            file.write(self._part(next(numbers)))
                self._read(paths)

    def _part(self, number: int) -> bytes:
        stop_if_abandoned()
        wanted = partial(uploads.part, upload=self.title, number=number)
        if not (data := self._store.run(wanted, writes=False)):
            raise no_such_upload(self.title)
        return data

    def _read(self, paths: Mapping[str, Path]) -> None:
        self.reading = self.copy.make(paths, self.title, self._limits, {}, stop_if_abandoned)
        self.version = self.title
