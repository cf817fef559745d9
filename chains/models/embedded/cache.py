"""What is worked out from a model once, kept in the user's cache folder."""

import hashlib
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout
from platformdirs import user_cache_path

from chains.errors import ModelUnavailableError
from chains.models.embedded.progress import Report
from chains.notices import Notice

_MAX_WAIT = 3600


def cache_folder() -> Path:
    return user_cache_path("askserve") / "models"


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:12]


def stamp(files: Iterable[Path]) -> str:
    """Changes when one of the files does."""
    return digest(*((f.name, f.stat().st_size, f.stat().st_mtime_ns) for f in sorted(files)))


@contextmanager
def alone_with(file: Path, report: Report) -> Iterator[None]:
    """Of several processes that start together, one makes `file` and the others wait."""
    file.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(f"{file}.lock")
    try:
        lock.acquire(timeout=1)
    except Timeout:
        report(
            Notice(
                "model.waiting_for_file",
                "Waiting for another process, which is writing {file}.",
                file=file.name,
            )
        )
        try:
            lock.acquire(timeout=_MAX_WAIT)
        except Timeout:
            raise ModelUnavailableError.of(
                "model.file_held", "Another process has held {file} for an hour.", file=file
            ) from None
    try:
        yield
    finally:
        lock.release()


@contextmanager
def written_whole(file: Path) -> Iterator[Path]:
    """Gives the path to write to. The next try overwrites what a killed process leaves there."""
    partial = file.with_name(f"{file.name}.partial")
    try:
        yield partial
        with partial.open("rb+") as written:
            os.fsync(written.fileno())
        partial.replace(file)
    finally:
        partial.unlink(missing_ok=True)
