"""One upload's files, on their way between the store and this replica's copy."""

import secrets
import shutil
import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from app.records.uploads.changes import by_number, check_all_found, check_files, with_patch
from app.store import uploads
from app.store.connection import Store, StoreUnavailableError
from app.store.tables import Row
from chains.database.files import Files
from chains.errors import DatabaseUnavailableError, InputError, UnknownDatabaseError
from chains.notices import Notice
from chains.runtime.lanes import RETRY_AFTER, Lane, stop_if_abandoned
from chains.spreadsheets.cache import CachedDatabase
from chains.spreadsheets.choices import Choices
from chains.spreadsheets.limits import FileLimits, not_opened

# Each of these may hold a reader's whole allowance of memory.
_readers = Lane(threads=2, each=1)
# Each attempt but the last has lost to a change that was stored by another replica.
_ATTEMPTS = 10


class Received(NamedTuple):
    file: BinaryIO
    bytes: int


def listing(files: Mapping[str, Received]) -> list[dict[str, Any]]:
    return [{"name": name, "bytes": each.bytes} for name, each in files.items()]


def version_of(upload: Row) -> str:
    return f"{upload.id}{upload.version}"


def choices_of(upload: Row) -> Choices:
    return upload.reading or Choices()


def keeps_changing() -> DatabaseUnavailableError:
    return DatabaseUnavailableError(
        Notice("files.keeps_changing", "The upload is being changed elsewhere. Try again shortly."),
        retry_after=RETRY_AFTER,
    )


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
    """The store is asked at every use, so a change or a deletion holds on all replicas at once."""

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
        if self.version != version_of(row) or not self.copy.holds(self.version):
            await self._in_turn(self._catch_up)

    async def take(self, files: Mapping[str, Received]) -> None:
        """Read first: one that is refused never reaches the store."""
        await self._in_turn(partial(self._take, files))

    async def change(self, patch: object, added: Mapping[str, Received]) -> None:
        """`patch` is a merge patch for its reading. A change is stored only if it can be read."""
        await self._in_turn(partial(self._change, patch, added))

    def close(self) -> None:
        """A reading stops with the request that waits for it."""

    async def _in_turn(self, work: Callable[[], object]) -> None:
        def alone() -> None:
            with self._making:
                work()

        try:
            await _readers.run(alone)
        except OSError as error:
            raise DatabaseUnavailableError(not_opened(self.title, error.strerror)) from None

    def _take(self, files: Mapping[str, Received]) -> None:
        self.expect_queries()
        with self._on_disk([], files) as paths:
            self.reading = self.copy.make(paths, self.title, self._limits, {}, stop_if_abandoned)
            self.version = self.title
            self._store_parts(self.title, paths.values())

    def _catch_up(self) -> Row:
        """It asks the store again, or one who has waited here could bring an older version back."""
        wanted = partial(uploads.of, owner=self._owner, upload=self.title)
        if not (found := self._store.run(wanted, writes=False)):
            raise no_such_upload(self.title)
        row, version = found[0], version_of(found[0])
        if self.version == version and self.copy.holds(version):
            return row
        if not (reading := self.copy.reading_for(version)):
            with self._on_disk(row.files, {}) as paths:
                choices, names = by_number(choices_of(row)), row.table_names
                reading = self.copy.make(
                    paths, version, self._limits, choices, stop_if_abandoned, names
                )
        self.reading, self.version = reading, version
        return row

    def _change(self, patch: object, added: Mapping[str, Received]) -> None:
        for _ in range(_ATTEMPTS):
            with suppress(_OvertakenError):
                return self._change_once(self._catch_up(), patch, added)
        raise keeps_changing()

    def _change_once(self, row: Row, patch: object, added: Mapping[str, Received]) -> None:
        earlier = choices_of(row)
        choices = with_patch(earlier, patch)
        if choices == earlier and not added:
            return
        # Random, so that no copy passes for another's once the store is restored from a backup.
        token = secrets.token_hex(12)
        holder, version = f"added-{token}" if added else "", f"{row.id}{token}"
        files = [*row.files, *({**each, "holder": holder} for each in listing(added))]
        names = row.table_names
        if added:
            check_files(files, self._limits.max_bytes)
            names = {table.source: table.name for table in self.reading.tables}
        values = {"files": files, "reading": choices, "table_names": names, "version": token}
        change = partial(uploads.change, before=row, values=values, holder=holder)
        # A file that could not be read at the start stays a note, and stops no change.
        needed = list({*added, *(table.file for table in self.reading.tables)})
        with (
            self._on_disk(row.files, added) as paths,
            self.copy.draft(
                paths, version, self._limits, by_number(choices), stop_if_abandoned, names, needed
            ) as read,
        ):
            check_all_found(earlier, choices, read)
            with self._held_by(holder, [paths[name] for name in added]):
                stop_if_abandoned()
                if not self._store.run(change, writes=True):
                    raise _OvertakenError
        self.reading, self.version = read, version

    @contextmanager
    def _held_by(self, holder: str, paths: list[Path]) -> Iterator[None]:
        """Stores added files, and has a sweep erase them if the block raises."""
        try:
            if holder:
                row = {"id": holder, "owner": self.title, "files": []}
                self._store.run(partial(uploads.begin, upload=row), writes=True)
                self._store_parts(holder, paths)
            yield
        except BaseException:
            with suppress(StoreUnavailableError):
                self._store.run(partial(uploads.abandon, holder=holder), writes=True)
            raise

    @contextmanager
    def _on_disk(
        self, stored: Iterable[Mapping[str, Any]], received: Mapping[str, Received]
    ) -> Iterator[dict[str, Path]]:
        with self.copy.scratch() as scratch:
            paths, numbers = dict[str, Path](), defaultdict[str, Iterator[int]](count)
            for each in stored:
                holder = each.get("holder", self.title)
                paths[each["name"]] = path = Path(scratch, str(len(paths)))
                with path.open("wb") as file:
                    while file.tell() < each["bytes"]:
                        file.write(self._part(holder, next(numbers[holder])))
            for name, (source, _) in received.items():
                paths[name] = path = Path(scratch, str(len(paths)))
                with path.open("wb") as file:
                    source.seek(0)
                    shutil.copyfileobj(source, file)
            yield paths

    def _store_parts(self, holder: str, paths: Iterable[Path]) -> None:
        numbers = count()
        for path in paths:
            with path.open("rb") as file:
                while data := file.read(uploads.PART_BYTES):
                    stop_if_abandoned()
                    add = partial(uploads.add_part, upload=holder, data=data)
                    self._store.run(partial(add, number=next(numbers)), writes=True)

    def _part(self, holder: str, number: int) -> bytes:
        stop_if_abandoned()
        wanted = partial(uploads.part, upload=holder, number=number)
        if not (data := self._store.run(wanted, writes=False)):
            raise no_such_upload(self.title)
        return data


class _OvertakenError(Exception):
    """Another replica has stored a change while this one was being read."""
