"""Audit records on local disk, on their way to the store. Processes may share the folder.

A process appends to `SLOT.open` while it holds `SLOT.lock`. That file is sealed by renaming it, by
its writer or by whoever finds the lock free. A sealed file is deleted once the store has it all.
"""

import errno
import io
import json
import logging
import os
import sqlite3
import threading
import time
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from typing import Any

from app.store import audit
from app.store.connection import Store, StoreUnavailableError
from app.store.file import LockedError, hold, sync_folder

Record = dict[str, Any]

_FILE_BYTES = 1 << 20
_SLOTS = 1_000
_logger = logging.getLogger("askserve")
# What may wait in memory while nothing can be written. No rows were sent for any of it.
_MAX_WAITING_BYTES = 50_000_000
_AT_ONCE = 500


class Journal:
    """Every method blocks, and raises OSError."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._slot: tuple[Path, sqlite3.Connection] | None = None
        self._file: io.FileIO | None = None
        self._sealed: Path | None = None
        self._lock = threading.Lock()

    def append(self, records: Iterable[Record], *, sync: bool) -> None:
        """All of them or none. They outlast the process, and with `sync` the machine too."""
        lines = memoryview("".join(f"{json.dumps(each)}\n" for each in records).encode())
        with self._lock:
            file = self._file = self._file or self._open()
            size = file.tell()
            try:
                while lines:
                    lines = lines[file.write(lines) :]
                if sync:
                    os.fsync(file.fileno())
            except OSError:
                with suppress(OSError):
                    file.truncate(size)
                self._seal()
                raise
            if file.tell() > _FILE_BYTES:
                self._seal()

    def deliver(self, put: Callable[[list[Record]], None], seconds: float) -> None:
        """After a crash `put` may be given a record again."""
        with self._lock:
            # An outage would otherwise make a file for each attempt.
            if not (self._sealed and self._sealed.exists()):
                self._seal()
        if not any(each.suffix in (".open", ".jsonl") for each in self.folder.glob("*")):
            return
        until = time.monotonic() + seconds
        with suppress(LockedError), closing(hold(self.folder / "delivery.lock", seconds=0.1)):
            for left in self.folder.glob("*.open"):
                with suppress(LockedError), closing(hold(left.with_suffix(".lock"))):
                    _seal_file(left)
            for path in sorted(self.folder.glob("*.jsonl")):
                if time.monotonic() > until:
                    return
                _deliver_file(path, put)

    def close(self) -> None:
        with self._lock:
            self._seal()
            if self._slot:
                self._slot[1].close()
            self._slot = None

    def _open(self) -> io.FileIO:
        for folder in (self.folder.parent.parent, self.folder.parent, self.folder):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._slot = self._slot or self._free_slot()
        _seal_file(path := self._slot[0])
        path.touch(mode=0o600)
        sync_folder(self.folder)
        return io.FileIO(path, "a")

    def _free_slot(self) -> tuple[Path, sqlite3.Connection]:
        for number in range(_SLOTS):
            with suppress(LockedError):
                return self.folder / f"{number}.open", hold(self.folder / f"{number}.lock")
        raise OSError(f"{_SLOTS} processes are writing to {self.folder}")

    def _seal(self) -> None:
        file, self._file = self._file, None
        if file and self._slot:
            # If this fails, the next `_open` does it.
            with suppress(OSError):
                file.close()
                self._sealed = _seal_file(self._slot[0])


def _seal_file(path: Path) -> Path | None:
    with suppress(FileNotFoundError):
        if path.stat().st_size:
            return path.rename(path.with_name(f"{time.time_ns()}-{path.stem}.jsonl"))
        path.unlink()
    return None


def _deliver_file(path: Path, put: Callable[[list[Record]], None]) -> None:
    # A last line with no end was cut short by a crash, before anyone was told of it.
    lines, records = path.read_bytes().split(b"\n")[:-1], []
    for line in lines:
        with suppress(ValueError):
            if isinstance(record := json.loads(line), dict):
                records.append(record)
    put(records)
    if damaged := len(lines) - len(records):
        kept = path.rename(path.with_suffix(".damaged"))
        _logger.error("%d lines of the audit's journal cannot be read. See %s.", damaged, kept)
    else:
        path.unlink()


class AuditWriter:
    """Writes to the journal, or to the store if that fails, and delivers from one to the other.

    Records that come while one write is under way share the next.
    """

    def __init__(self, store: Store) -> None:
        self._store = store
        self._journal = Journal(store.local_folder / "audit")
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="askserve-audit")
        self._batch: list[Record] = []
        self._written: Future[bool] = Future()
        self._unwritten: list[Record] = []
        self._bytes = self._dropped = 0
        self._journal_works = True
        self._lock = threading.Lock()

    def add(self, record: Record) -> Future[bool]:
        """Whether the record is on disk. If not, it is retried. Do not cancel the future."""
        with self._lock:
            if self._bytes > _MAX_WAITING_BYTES:
                if not self._dropped:
                    _logger.error("Nothing can be written, and refusals no longer fit in memory.")
                self._dropped += 1
                return _settled(False)
            self._bytes += _size(record)
            self._batch.append(record)
            try:
                if len(self._batch) == 1:
                    self._written = self._thread.submit(self._write_batch)
                return self._written
            except RuntimeError:
                # Python is exiting, and has stopped the thread.
                pass
        return _settled(self._write_batch())

    def deliver(self, seconds: float = 1) -> None:
        """Blocking. What the store cannot take waits for the next time."""
        with self._lock:
            again, self._unwritten = self._unwritten, []
        if again:
            self._write(again)
        try:
            self._journal.deliver(self._put, seconds)
        except OSError as error:
            self._note_fault(error)

    def close(self, seconds: float) -> None:
        """Blocking. A later `add` still works."""
        if self._batch or self._written.running():
            self._written.result(seconds)
        self._journal.close()
        self.deliver(seconds)

    def _write_batch(self) -> bool:
        with self._lock:
            records, self._batch = self._batch, []
        return self._write(records)

    def _write(self, records: list[Record]) -> bool:
        try:
            if not self._append(records):
                self._put(records)
        except StoreUnavailableError:
            with self._lock:
                self._unwritten += records
            return False
        with self._lock:
            self._bytes -= sum(map(_size, records))
            dropped, self._dropped = self._dropped, 0
        if dropped:
            _logger.error("%d refusals went unrecorded while nothing could be written.", dropped)
        return True

    def _append(self, records: list[Record]) -> bool:
        # No rows follow from a query's start, so that waits for the sync of its end.
        sync = any(record["outcome"] != audit.STARTED for record in records)
        try:
            if self._store.reserve and self._store.reserve.is_lent:
                raise OSError(errno.ENOSPC, "the disk is full")
            self._journal.append(records, sync=sync)
            self._journal_works = True
        except OSError as error:
            self._note_fault(error)
            return False
        return True

    def _note_fault(self, error: OSError) -> None:
        if self._journal_works:
            _logger.error(
                "The audit's journal in %s cannot be used, so queries need the store: %s",
                *(self._journal.folder, error),
            )
        self._journal_works = False

    def _put(self, records: list[Record]) -> None:
        for start in range(0, len(records), _AT_ONCE):
            some = records[start : start + _AT_ONCE]
            self._store.run(partial(audit.put, records=some), writes=True)


def _size(record: Record) -> int:
    return 1_000 + len(record["sql"]) + len(record["question"])


def _settled(is_written: bool) -> Future[bool]:
    future: Future[bool] = Future()
    future.set_result(is_written)
    return future
