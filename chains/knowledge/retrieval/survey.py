"""Profiles a database in the background, the tables in question first."""

import asyncio
import logging
import tempfile
import threading
import time
from collections import deque
from collections.abc import Iterable, Sequence
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from platformdirs import user_cache_path
from pydantic import TypeAdapter, ValidationError

from chains.database.view import View
from chains.knowledge.joins import Guess, Layout
from chains.knowledge.profile.facts import Profiles, TableProfile, shape_of
from chains.knowledge.profile.profiling import (
    SAMPLE_ROWS,
    TableSource,
    read_names,
    read_profile,
    with_overlaps,
)
from chains.knowledge.retrieval.value_index import ValueIndex

KEPT_SECONDS = 7 * 86_400
# A smaller database is read again in moments, so its cells need not be on disk.
_MANY_TABLES, _MANY_ROWS = 30, 100_000
_FORMAT = TypeAdapter(dict[str, TableProfile])

MAX_VALUES = 100_000
TOTAL_SECONDS = 30.0
RESAMPLE_SECONDS = 900.0
# A large database's tables that nobody asks about are read again this much less often.
_UNASKED_FACTOR = 96
# A table that took a second to read is left alone for this many.
_REST_FACTOR = 1_000
_PERSONAL_SHARE, _AWAITED_SHARE = 0.15, 0.5
# A first question waits for all of a small database, up to so many times its usual wait.
_SMALL_TABLES, _SMALL_ROWS, _FIRST_WAITS = 100, 1_000_000, 5
_logger = logging.getLogger(__name__)


def is_large(profiles: Profiles) -> bool:
    rows = (profile.rows or 0 for profile in profiles.values())
    return len(profiles) >= _MANY_TABLES or sum(rows) >= _MANY_ROWS


class ProfileStore:
    """Keeps a large database's profile in the user's cache folder, for the next process.

    It is only a cache: a file that cannot be read or written is done without.
    """

    def __init__(self, key: str | None) -> None:
        """With no key, nothing is kept."""
        self._is_used = key is not None
        self._file = user_cache_path("askserve") / "profiles" / f"{key}-2.json"

    def load(self) -> dict[str, TableProfile]:
        try:
            profiles = _FORMAT.validate_json(self._file.read_bytes())
        except (OSError, ValidationError):
            return {}
        oldest = time.time() - KEPT_SECONDS
        return {name: each for name, each in profiles.items() if each.read_at > oldest}

    def save(self, profiles: Profiles) -> None:
        if not (self._is_used and is_large(profiles)):
            return
        folder = self._file.parent
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            # Only its owner may read a temporary file, and other workers never see half of one.
            with tempfile.NamedTemporaryFile(dir=folder, delete=False) as draft:
                draft.write(_FORMAT.dump_json(dict(profiles), exclude_defaults=True))
            Path(draft.name).replace(self._file)
            for file in folder.iterdir():
                if file.stat().st_mtime < time.time() - KEPT_SECONDS:
                    file.unlink()
        except OSError as error:
            _logger.info("The profile is not kept in %s: %s", folder, error.strerror)


@dataclass(frozen=True, eq=False)
class Findings:
    profiles: Profiles = field(default_factory=dict)
    guesses: Sequence[Guess] = ()
    values: ValueIndex = field(default_factory=lambda: ValueIndex({}))


def _awaitable() -> Future[None]:
    """A running future ignores the cancellation of one of its waiters."""
    future: Future[None] = Future()
    future.set_running_or_notify_cancel()
    return future


class Survey:
    """Runs one query at a time, on a thread that outlives the request and the loop that began it.

    It holds its view only while it works, so that an idle one does not keep a database alive.
    """

    def __init__(
        self, layout: Layout, earlier: "Survey | None", *, masks: bool, is_personal: bool
    ) -> None:
        """`is_personal`: it is of one person's rows, and so one of many."""
        self._share = _PERSONAL_SHARE if is_personal else 1
        self.findings = Findings()
        self.is_abandoned = False
        self.fingerprint = ""
        self.layout = layout
        self._masks = masks
        self._profiles = dict(earlier.findings.profiles) if earlier else {}
        self._estimates: dict[str, int] = {}
        self._guesses: list[Guess] = []
        self._began = self._due = self._stepped = time.monotonic()
        self._is_slow = False
        self._ready = _awaitable()
        self._wanted: deque[tuple[list[str], Future[None]]] = deque()
        self._is_working = False
        self._lock = threading.Lock()

    def has_gaps(self) -> bool:
        """If not, it makes no difference which tables are in question."""
        profiles = self.findings.profiles
        return len(profiles) < len(self.layout.entries) or is_large(profiles)

    async def wait(self, view: View, names: Sequence[str], patience: float) -> Findings:
        """Waits only for what has never been read. What is stale is read again meanwhile."""
        profiles, started = self.findings.profiles, time.monotonic()
        waits = [(self._ready, self._began + patience)]
        with self._lock:
            if stale := [name for name in names if _is_due(profiles.get(name))]:
                self._wanted.append((stale, _awaitable()))
                if not all(name in profiles for name in stale):
                    waits.append((self._wanted[-1][1], started + patience))
            if not self._is_working and (stale or started >= self._due):
                self._is_working = True
                threading.Thread(
                    target=self._work, args=(view,), name="askserve-survey", daemon=True
                ).start()
        for future, deadline in waits:
            if not future.done() and (seconds := deadline - time.monotonic()) > 0:
                with suppress(TimeoutError):
                    await asyncio.wait_for(asyncio.wrap_future(future), seconds)
        while not self._ready.done() and self._is_small():
            # It stops waiting for a database that is slow, or has stopped answering.
            deadline = min(self._stepped + patience, self._began + _FIRST_WAITS * patience)
            if (seconds := deadline - time.monotonic()) <= 0:
                break
            with suppress(TimeoutError):
                await asyncio.wait_for(asyncio.wrap_future(self._ready), seconds)
        return self.findings

    def _is_small(self) -> bool:
        if len(self.layout.entries) > _SMALL_TABLES:
            return False
        # A table with a row filter has no estimate.
        counted = {name: profile.rows or 0 for name, profile in self._profiles.copy().items()}
        return sum((counted | self._estimates).values()) <= _SMALL_ROWS

    def _work(self, view: View) -> None:
        try:
            asyncio.run(self._work_until_idle(view))
        except Exception:
            # A profile is a help, not a need. A failure is usual when the process is ending.
            _logger.info("Profiling %s stopped.", view.name, exc_info=True)
            with self._lock:
                self._due = time.monotonic() + RESAMPLE_SECONDS / 30
                while self._wanted:
                    self._wanted.popleft()[1].set_result(None)
                self._set_ready()
                self._is_working = False

    async def _work_until_idle(self, view: View) -> None:
        key = f"{view.fingerprint}{'' if self._masks else '-unmasked'}"
        store = ProfileStore(None if view.has_row_filters or view.is_private else key)
        if time.monotonic() >= self._due:
            self._due = time.monotonic() + RESAMPLE_SECONDS
            self._estimates = await view.row_estimates()
            if not self._ready.done():
                self._recall(self._profiles or store.load())
            before = dict(self._profiles)
            await self._sweep(view)
            if self._profiles != before:
                store.save(self._profiles)
            self._set_ready()
        while True:
            if await self._serve_wanted(view) and not self._wanted:
                store.save(self._profiles)
            with self._lock:
                if not self._wanted:
                    self._is_working = False
                    return

    def _recall(self, known: Profiles) -> None:
        def still_holds(name: str, profile: TableProfile) -> bool:
            if (table := self.layout.entries.get(name)) is None:
                return False
            # The server's estimates are rough, so only a great change says that it was reloaded.
            sizes = sorted((profile.rows or 0, self._estimates.get(name) or profile.rows or 0))
            is_alike = name in self.layout.clutter.families or sizes[1] <= 3 * sizes[0]
            return profile.shape == shape_of(table) and is_alike

        self._profiles = {name: each for name, each in known.items() if still_holds(name, each)}
        if self._profiles:
            self._guesses = list(self.layout.guesses_by_values(self._profiles))
            self._publish()
        is_stale = self._is_small() and any(map(_is_due, self._profiles.values()))
        if len(self._profiles) == len(self.layout.entries) and not is_stale:
            self._set_ready()

    async def _sweep(self, view: View) -> None:
        """Every table that is due, within TOTAL_SECONDS; then names; then joins by their values."""
        is_awaited = self._is_small() and not self._ready.done()
        share = max(self._share, _AWAITED_SHARE) if is_awaited else self._share
        deadline = time.monotonic() + TOTAL_SECONDS * share
        factor = _UNASKED_FACTOR if is_large(self._profiles) and not is_awaited else 1
        entries, copies = self.layout.entries, self.layout.clutter.originals

        def urgency(name: str) -> tuple[float, bool, bool]:
            known = self._profiles.get(name)
            return known.read_at if known else 0, name in copies, entries[name].is_view

        async def may_go_on() -> bool:
            await self._serve_wanted(view)
            return not (self.is_abandoned or view.is_retired) and time.monotonic() < deadline

        due = [name for name in entries if _is_due(self._profiles.get(name), factor)]
        for name in sorted(due, key=urgency):
            if await may_go_on() and _is_due(self._profiles.get(name), factor):
                await self._read(view, name)
        if not due and not self._unfinished(entries):
            return
        self._publish()
        unfinished, room = self._unfinished(entries), self._room()
        for done, (name, column) in enumerate(unfinished):
            if await may_go_on():
                room -= await self._read_names(
                    view, name, column, 2 * room // (len(unfinished) - done + 1)
                )
        self._guesses = list(self.layout.guesses_by_values(self._profiles))
        for guess in self._guesses:
            first = guess.rivals[0]
            if first.condition not in self._profiles[first.table].overlaps and await may_go_on():
                await self._confirm(view, first.table, [guess])
        self._publish()

    async def _serve_wanted(self, view: View) -> bool:
        has_read = False
        while self._wanted:
            names, waiting = self._wanted[0]
            if due := [name for name in names if _is_due(self._profiles.get(name))]:
                for name in due:
                    await self._read(view, name)
                self._publish()
                for name, column in self._unfinished(due):
                    await self._read_names(view, name, column, self._room() // 5)
                self._publish()
                has_read = True
            with self._lock:
                self._wanted.popleft()
                waiting.set_result(None)
        return has_read

    async def _read(self, view: View, name: str) -> None:
        entries = self.layout.entries
        room = max(min(int(MAX_VALUES * self._share) // (10 * len(entries)), 2 * SAMPLE_ROWS), 3)
        source = self._source(view, name)
        profile = await read_profile(source, self._estimates.get(source.table.qualified_name), room)
        self._profiles[name] = replace(profile, shape=shape_of(entries[name]))
        if source.has_timed_out and not self._is_slow:
            # A first question is about to stop waiting, and gets what has been read.
            self._is_slow = True
            self._publish()
        # Joins that only values found would be lost with the profile that this one replaces.
        by_values = [guess for guess in self._guesses if guess.rivals[0].table == name]
        await self._confirm(view, name, [*self.layout.guesses.get(name, []), *by_values])

    async def _confirm(self, view: View, name: str, guesses: list[Guess]) -> None:
        source, profile = self._source(view, name), self._profiles[name]
        self._profiles[name] = await with_overlaps(source, profile, guesses, self.layout)

    async def _read_names(self, view: View, name: str, column: str, room: int) -> int:
        """Returns how many it added."""
        profile = self._profiles[name]
        seen = await read_names(self._source(view, name), column, profile, room)
        self._profiles[name] = replace(profile, columns={**profile.columns, column: seen})
        return len(seen.names) - len(profile.columns[column].names)

    def _source(self, view: View, name: str) -> TableSource:
        if not self._is_slow:
            self._stepped = time.monotonic()
        return TableSource.of_entry(view, self.layout, name, self._estimates, masks=self._masks)

    def _unfinished(self, names: Iterable[str]) -> list[tuple[str, str]]:
        return [
            (name, column)
            for name in names
            if name in self._profiles and name not in self.layout.clutter.originals
            for column, seen in self._profiles[name].columns.items()
            if seen.has_more_names
        ]

    def _room(self) -> int:
        columns = (seen for profile in self._profiles.values() for seen in profile.columns.values())
        return max(int(MAX_VALUES * self._share) - sum(len(seen.names) for seen in columns), 0)

    def _publish(self) -> None:
        names = {
            (name, column): (*seen.names, *(seen.values if seen.is_listed and seen.names else ()))
            for name, profile in self._profiles.items()
            if name not in self.layout.clutter.originals
            for column, seen in profile.columns.items()
            if seen.names
        }
        values = ValueIndex(names, self.findings.values)
        self.findings = Findings(dict(self._profiles), self._guesses, values)

    def _set_ready(self) -> None:
        if not self._ready.done():
            self._ready.set_result(None)


def _is_due(profile: TableProfile | None, factor: int = 1) -> bool:
    if profile is None:
        return True
    # A little early, so that what one round read is due in the next.
    rest = max(0.9 * RESAMPLE_SECONDS * factor, profile.seconds * _REST_FACTOR)
    return time.time() - profile.read_at >= rest
