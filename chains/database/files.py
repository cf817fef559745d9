"""Files as a database: they are read into one DuckDB file, and again whenever they change."""

import asyncio
import json
import re
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from hashlib import sha256
from pathlib import Path

from rapidfuzz import fuzz
from sqlalchemy import URL

from chains.database.catalog.schema import Table
from chains.database.engines import read_url
from chains.database.engines.duckdb.process import start_ahead
from chains.errors import AskServeError, ConfigurationError, DatabaseUnavailableError
from chains.notices import Notice, cause_of
from chains.spreadsheets.cache import CachedDatabase, cache_folder, stamp_of
from chains.spreadsheets.choices import Choices
from chains.spreadsheets.limits import (
    MAX_FILES,
    SUFFIXES,
    FileLimits,
    not_opened,
    unreadable,
    wrong_kind,
)
from chains.spreadsheets.reading import Reading, TableReading

# Files that could not be read are tried again after this long, even if they have not changed.
_RETRY_SECONDS = 30
_LISTED_NAMES = 20


class Files(ABC):
    """`version` changes with what they hold. Nothing is kept on disk of those that are private."""

    is_private = False

    def __init__(self, title: str, copy: CachedDatabase) -> None:
        self.title = title
        self.copy = copy
        self.url = URL.create("duckdb", database=str(copy.file)).render_as_string()
        self.version = ""
        self.reading = Reading()
        # Those that are configured. An upload keeps its own in the store.
        self.choices: Choices = {}
        self.is_being_read = False

    @abstractmethod
    async def refresh(self) -> None:
        """Returns once `copy` holds what the files do now."""

    @abstractmethod
    def close(self) -> None:
        """Stops a reading that is under way."""

    def unmatched_choices(self) -> Iterator[str]:
        """For the operator. Such a choice changes nothing, so any doubt that it was for is open."""
        tables = {each.source: each for each in self.reading.tables}
        for source, chosen in self.choices.get("tables", {}).items():
            if (table := tables.get(source)) is None:
                yield _matches_nothing(source, tables)
            elif not table.shown:
                yield Notice(
                    "files.nothing_to_choose",
                    "reading: {file} states its own rows and types, so there is nothing to choose.",
                    file=table.file,
                )
            else:
                unknown = (name for name in chosen.get("columns", {}) if name not in table.columns)
                yield from (_matches_nothing(f"{source}: {n}", table.columns) for n in unknown)
                # A row that is chosen is always among those shown.
                keys = {each.key for each in table.shown}
                lost = chosen.get("rows", {}).keys() - keys - {str(r.number) for r in table.shown}
                yield from (_matches_nothing(f"{source}: {key}", keys) for key in sorted(lost))

    def expect_queries(self) -> None:
        """For the start of a reading. Only after the first is there no process to query it."""
        if not self.version:
            start_ahead(self.copy.file)

    def reading_of(self, table: Table) -> TableReading | None:
        return next((each for each in self.reading.tables if each.name == table.name), None)


def _matches_nothing(name: str, known: Collection[str]) -> str:
    nearest = sorted(known, key=lambda each: -fuzz.ratio(each, name.rpartition(": ")[2]))
    return Notice(
        "files.choice_unmatched",
        "reading: {name!r} matches nothing, so its choice is not used. There are: {known}.",
        name=name,
        known=[*nearest[:_LISTED_NAMES], *["…"] * (len(known) > _LISTED_NAMES)],
    )


class LocalFiles(Files):
    """A file, or those directly in a folder."""

    def __init__(self, path: Path, choices: Choices) -> None:
        # Each way to read them has a copy of its own.
        self._key = sha256(json.dumps([str(path), choices], sort_keys=True).encode()).hexdigest()
        super().__init__(str(path), CachedDatabase(cache_folder("files") / self._key[:32]))
        self.choices = choices
        self._path = path
        self._limits = FileLimits()
        self._stamp: list[int] = []
        self._failure: tuple[str, float, str] | None = None
        # A disk that hangs holds this thread, and no other.
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="askserve-files")
        self._next: Future[None] | None = None
        self._is_closed = False
        self._lock = threading.Lock()

    async def refresh(self) -> None:
        with self._lock:
            self._is_closed = False
            # A look that has begun may have missed a change that this caller has just made.
            if self._next is None or self._next.running() or self._next.done():
                self._next = self._thread.submit(self._look)
            look = asyncio.wrap_future(self._next)
        look.add_done_callback(lambda done: done.cancelled() or done.exception())
        try:
            await asyncio.wait_for(asyncio.shield(look), 2 * self._limits.seconds)
        except TimeoutError:
            late = Notice("cause.timed_out", "timed out")
            raise DatabaseUnavailableError(not_opened(self._path.name, late)) from None

    def close(self) -> None:
        self._is_closed = True

    def _check_wanted(self) -> None:
        if self._is_closed:
            closing = Notice("database.closing", "it is being closed")
            raise DatabaseUnavailableError(not_opened(self._path.name, closing))

    def _look(self) -> None:
        state = ""
        try:
            files = self._listed()
            stamps = [(name, _stamps(path)) for name, path in files.items()]
            state = sha256(ascii((self._key, stamps)).encode()).hexdigest()[:32]
            if self._failure and self._failure[0] == state and time.monotonic() < self._failure[1]:
                raise DatabaseUnavailableError(self._failure[2])
            if state != self.version or _stamps(self.copy.file) != self._stamp:
                self.is_being_read = True
                self.expect_queries()
                reading = self.copy.reading_for(state) or self.copy.make(
                    files, state, self._limits, self.choices, self._check_wanted
                )
                self.reading, self.version, self._stamp = reading, state, _stamps(self.copy.file)
        except DatabaseUnavailableError:
            raise
        except (AskServeError, OSError) as error:
            reason = str(error)
            if isinstance(error, OSError):
                reason = not_opened(Path(error.filename or self._path).name, cause_of(error))
            self._failure = state, time.monotonic() + _RETRY_SECONDS, reason
            raise DatabaseUnavailableError(reason) from None
        finally:
            self.is_being_read = False

    def _listed(self) -> dict[str, Path]:
        if not self._path.is_dir():
            self._path.stat()
            return {_name_of(self._path): self._path}
        # Excel keeps a lock named ~$FILE beside a workbook that is open.
        found = [
            each
            for each in sorted(self._path.iterdir())
            if each.suffix.lower() in SUFFIXES and not each.name.startswith((".", "~$"))
        ]
        if not 0 < len(found) <= MAX_FILES:
            raise unreadable(
                Notice(
                    "files.folder_size",
                    "The folder {name} has {count:,} files that end in {suffixes}. It needs from "
                    "1 to {limit:,}, and folders within it are not read.",
                    name=self._path.name,
                    count=len(found),
                    suffixes=SUFFIXES,
                    limit=MAX_FILES,
                )
            )
        return {_name_of(each): each for each in found if not each.is_dir()}


def _name_of(path: Path) -> str:
    return bytes(Path(path.name)).decode(errors="backslashreplace")


def _stamps(path: Path) -> list[int]:
    """Empty for a file that is gone. DuckDB writes to a log beside its file first."""
    log = path.with_name(f"{path.name}.wal")
    return [part for each in (path, log) if each.exists() for part in stamp_of(each)]


def locate(url_or_path: str, choices: Choices | None = None) -> str | LocalFiles:
    """A URL stays as it is, and the file of an engine becomes that engine's URL."""
    text = url_or_path.strip()
    if "://" in text:
        return text
    path = Path(text).expanduser()
    suffix = path.suffix.lower()
    try:
        is_folder, is_file = bool(text) and path.is_dir(), path.is_file()
    except OSError:
        is_folder = is_file = False
    if is_file and (suffix not in SUFFIXES or _is_sqlite(path)):
        _refuse_other_workbooks(path)
        return URL.create("sqlite", database=str(path.resolve())).render_as_string()
    if is_file and suffix == ".duckdb":
        return URL.create("duckdb", database=str(path.resolve())).render_as_string()
    if is_file or is_folder:
        return LocalFiles(path.absolute() if is_file else path.resolve(), choices or {})
    # Anything but a file's name may be or hold a password, and is not repeated.
    is_secret = suffix not in (*SUFFIXES, ".db", ".sqlite") or re.search("[@=]|..:", text)
    raise ConfigurationError.of(
        "files.not_a_database",
        "{name} is not a SQLite file, a spreadsheet, a folder, a name in askserve.toml, or a "
        "URL such as mysql://USER:PASSWORD@HOST/DATABASE.",
        name=Notice("files.the_database", "The database") if is_secret else repr(text),
    )


def url_of(url_or_path: str) -> str:
    place = locate(url_or_path)
    return place if isinstance(place, str) else place.url


def own_name(url_or_path: str) -> str:
    """The database's name on its server, or the path of its file or folder."""
    place = locate(url_or_path)
    return (read_url(place)[0].database or "") if isinstance(place, str) else place.title


def _is_sqlite(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            return file.read(16) == b"SQLite format 3\0"
    except OSError:
        return False


def _refuse_other_workbooks(path: Path) -> None:
    others = (".numbers", ".fods", ".txt", ".json", ".gz", ".zip")
    if path.suffix.lower() in others and not _is_sqlite(path):
        raise ConfigurationError(wrong_kind(path.name))
