"""Caches the DuckDB file that spreadsheets were read into, until they change."""

import json
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from hashlib import sha256
from pathlib import Path

from platformdirs import user_cache_path

from chains.spreadsheets.choices import Choices
from chains.spreadsheets.limits import FileLimits
from chains.spreadsheets.process import read_files
from chains.spreadsheets.reading import Reading

# A copy that no process has opened for this long is deleted.
KEPT_SECONDS = 7 * 86_400


def cache_folder(kind: str) -> Path:
    return user_cache_path("askserve") / kind


def stamp_of(path: Path) -> list[int]:
    """Includes ctime, which changes even when a replacement keeps the size and mtime."""
    found = path.stat()
    return [found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns]


@cache
def _reader_version() -> str:
    """A hash of the reader's code: another release may read the same file differently."""
    sources = sorted(Path(__file__).parent.rglob("*.py"))
    return sha256(b"".join(each.read_bytes() for each in sources)).hexdigest()[:16]


class CachedDatabase:
    """A DuckDB file that only its owner can read, replaced atomically. Its methods block."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.file = folder / "files.duckdb"
        self._record = folder / "reading.json"
        # The key of the reading that was last given out.
        self._given: list[object] = []

    def holds(self, state: str) -> bool:
        """Whether the file is still the one whose reading was last given, for that state.

        Another process may replace it at any time.
        """
        try:
            return self._given == self._key(state, self.file)
        except OSError:
            return False

    def reading_for(self, state: str) -> Reading | None:
        """None unless the file is there, and was made from sources in that state."""
        with suppress(OSError, ValueError, LookupError, TypeError):
            record = json.loads(self._record.read_bytes())
            if record["key"] == self._key(state, self.file):
                self._record.touch()
                reading, self._given = Reading.from_json(record["reading"]), record["key"]
                return reading
        return None

    @contextmanager
    def draft(
        self,
        files: Mapping[str, Path],
        state: str,
        limits: FileLimits,
        choices: Choices,
        check_wanted: Callable[[], None],
        table_names: Mapping[str, str] | None = None,
        needed: Sequence[str] = (),
    ) -> Iterator[Reading]:
        """Reads the files. What they give replaces the copy unless the block raises."""
        with self.scratch() as scratch:
            file, record = Path(scratch) / self.file.name, Path(scratch) / self._record.name
            reading = read_files(files, file, limits, choices, check_wanted, table_names, needed)
            key = self._key(state, file)
            record.touch(mode=0o600)
            record.write_text(json.dumps({"key": key, "reading": reading.as_json()}))
            yield reading
            file.replace(self.file)
            record.replace(self._record)
            self._given = key
        self._prune_others()

    def make(
        self,
        files: Mapping[str, Path],
        state: str,
        limits: FileLimits,
        choices: Choices,
        check_wanted: Callable[[], None],
        table_names: Mapping[str, str] | None = None,
    ) -> Reading:
        with self.draft(files, state, limits, choices, check_wanted, table_names) as reading:
            return reading

    def scratch(self) -> "tempfile.TemporaryDirectory[str]":
        for folder in (self.folder.parent, self.folder):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        return tempfile.TemporaryDirectory(dir=self.folder, ignore_cleanup_errors=True)

    def delete(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)

    def _key(self, state: str, file: Path) -> list[object]:
        return [_reader_version(), state, stamp_of(file)[:3]]

    def _prune_others(self) -> None:
        for folder in self.folder.parent.iterdir():
            with suppress(OSError):
                used = max(each.stat().st_mtime for each in (folder, *folder.iterdir()))
                if used < time.time() - KEPT_SECONDS:
                    CachedDatabase(folder).delete()
