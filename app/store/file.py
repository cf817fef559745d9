"""A SQLite store's file: who has it open, whether it is sound, and the disk space kept for it."""

import errno
import os
import sqlite3
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from chains.errors import ConfigurationError

_WAIT_SECONDS = 15
# Writers wait while a checkpoint waits for readers.
_CHECKPOINT_SECONDS = 0.3
# Several times what one transaction deletes.
MAX_RESERVE_BYTES = 32 << 20
_STEP = 256 << 10
_RESERVE_SECONDS = 5
# SQLite reports a user's quota, or a limit on a file's size, as a plain failure to write.
_NO_ROOM = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_WRITE, sqlite3.SQLITE_IOERR_SHMSIZE)


class DamagedStoreError(ConfigurationError):
    code = "store_unavailable"


class StoreFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.wal = Path(f"{path}-wal")
        self.folder = path.with_name(f"askserve-{path.name}.d")
        # The last process to close the store removes this, so a crash leaves it.
        self._opened = self.folder / "opened"
        self._suspected = self.folder / "suspected"
        self._use: sqlite3.Connection | None = None
        self._verdict: tuple[list[int], str] = [], ""

    def open(self) -> None:
        """After an unclean stop nobody gets past this until the whole file has been checked."""
        with self._gate():
            if not self.path.exists():
                self.path.touch(mode=0o600)
            try:
                hold(self.folder / "use.lock").close()
                is_unclean = self._opened.exists() or self.wal.exists()
            except LockedError:
                is_unclean = False
            if is_unclean or self._suspected.exists():
                self._check(is_alone=is_unclean)
            self._use = self._use or hold(self.folder / "use.lock", shared=True, seconds=1)
            self._opened.touch()

    def close(self) -> None:
        use, self._use = self._use, None
        if use:
            use.close()
            with suppress(OSError), closing(hold(self.folder / "use.lock")):
                self._opened.unlink()

    def suspect(self) -> None:
        """Marks the file to be checked before it is next opened."""
        with suppress(OSError):
            self._suspected.touch()

    @contextmanager
    def alone(self) -> Iterator[None]:
        """Raises LockedError if it is open anywhere, and keeps others from opening it."""
        with self._gate(), closing(hold(self.folder / "use.lock")):
            yield

    def checkpoint(self) -> bool:
        """Whether the -wal file could be emptied."""
        with (
            suppress(sqlite3.Error),
            closing(connect(self.path, "rw", _CHECKPOINT_SECONDS)) as connection,
        ):
            return not connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]
        return False

    def make_folder(self) -> None:
        for folder in (self.path.parent, self.folder):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)

    def _gate(self) -> closing[sqlite3.Connection]:
        self.make_folder()
        return closing(hold(self.folder / "gate.lock", seconds=_WAIT_SECONDS))

    def _check(self, *, is_alone: bool) -> None:
        """A damaged file is read again only once it has changed."""
        facts = self.path.stat()
        state = [facts.st_ino, facts.st_size, facts.st_mtime_ns, size_of(self.wal)]
        if state != self._verdict[0]:
            is_mixed = is_alone and self._has_foreign_wal()
            self._verdict = state, "another file's -wal" if is_mixed else damage_in(self.path)
        if damage := self._verdict[1]:
            self.suspect()
            raise DamagedStoreError.of(
                "store.damaged",
                "The store is damaged ({damage}), and is not used. Put a backup in its place "
                "with `askserve store restore FILE`.",
                damage=damage,
            )
        self._verdict = [], ""
        self._suspected.unlink(missing_ok=True)

    def _has_foreign_wal(self) -> bool:
        """A backup's header says that it has no -wal file, yet SQLite would apply one."""
        with self.path.open("rb") as file:
            return size_of(self.wal) > 0 and file.read(19)[18:] == b"\x01"


def connect(path: Path, mode: str, seconds: float = 5) -> sqlite3.Connection:
    address = f"{path.absolute().as_uri()}?mode={mode}"
    return sqlite3.connect(address, uri=True, timeout=seconds, isolation_level=None)


def damage_in(path: Path) -> str:
    """Empty if there is none. It only reads, so a stale -wal file is not merged in."""
    try:
        with closing(connect(path, "ro")) as connection:
            [found] = connection.execute("PRAGMA integrity_check(1)").fetchone()
    except sqlite3.Error as error:
        if not shows_damage(error):
            raise
        found = str(error)
    return "" if found == "ok" else str(found).rpartition("\n")[2]


def shows_damage(error: object) -> bool:
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    return code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def size_of(path: Path) -> int:
    try:
        return path.stat().st_size
    except FileNotFoundError:
        return 0


def sync_folder(folder: Path) -> None:
    """Makes the folder's entries durable. Windows cannot open a folder, and needs no such step."""
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def shows_no_room(error: BaseException) -> bool:
    cause = getattr(error, "orig", None) or error
    if isinstance(cause, OSError):
        return cause.errno in (errno.ENOSPC, errno.EDQUOT)
    return getattr(cause, "sqlite_errorcode", None) in _NO_ROOM


class Reserve:
    """Disk space held back beside the file: a delete must write before it frees anything."""

    def __init__(self, file: StoreFile) -> None:
        self._file = file
        self._path = file.folder / "reserve"

    @property
    def is_lent(self) -> bool:
        """While it is, the disk's free space is the reserve's, and others must not fill it."""
        return self._path.exists() and not size_of(self._path)

    def is_whole(self) -> bool:
        """Grows the reserve with the store, and tells whether it has its full size."""
        if self._is_short():
            with self._lock():
                self._fill()
        return not self._is_short()

    @contextmanager
    def lent(self) -> Iterator[None]:
        """What the borrower writes to the -wal file is given back afterwards."""
        with self._lock():
            self._path.write_bytes(b"")
            try:
                self._file.checkpoint()
                yield
            finally:
                self._file.checkpoint()
                self._fill()

    def _lock(self) -> closing[sqlite3.Connection]:
        self._file.make_folder()
        return closing(hold(self._file.folder / "reserve.lock", seconds=_RESERVE_SECONDS))

    def _is_short(self) -> bool:
        stored = size_of(self._file.path) + size_of(self._file.wal)
        return size_of(self._path) < min(max(stored - _STEP, _STEP), MAX_RESERVE_BYTES)

    def _fill(self) -> None:
        with suppress(OSError), self._path.open("ab", buffering=0) as file:
            while self._is_short():
                if sys.platform == "linux":
                    os.posix_fallocate(file.fileno(), size_of(self._path), _STEP)
                else:
                    file.write(os.urandom(_STEP))


class LockedError(OSError):
    pass


def hold(path: Path, *, seconds: float = 0, shared: bool = False) -> sqlite3.Connection:
    """A lock between processes, until the result is closed or its holder dies.

    SQLite's locks work on every system. The file stays empty.
    """
    lock = sqlite3.connect(path, timeout=seconds, isolation_level=None, check_same_thread=False)
    try:
        lock.execute("PRAGMA journal_mode = OFF")
        lock.execute("BEGIN" if shared else "BEGIN EXCLUSIVE")
        lock.execute("SELECT 1 FROM sqlite_master")
    except sqlite3.Error as error:
        lock.close()
        if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
            raise LockedError(f"another process holds {path}") from None
        raise OSError(f"{path}: {error}") from None
    return lock
