"""The names in cells that a role may not see all of, so that prose which holds one is known."""

import asyncio
import logging
import re
import threading
import time
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import suppress
from weakref import WeakKeyDictionary

from sqlglot import exp

from chains.database import own_queries
from chains.database.access.withheld import cells_withheld
from chains.database.catalog.schema import Catalog
from chains.database.view import View
from chains.errors import QueryError, QueryTimeoutError, TooLargeError
from chains.knowledge.own_rows.probing import LEAST_TRUST, trusted_until
from chains.knowledge.own_rows.values import DATE, Citation, Place, Value, places_in
from chains.knowledge.profile.codes import dictionary_columns
from chains.knowledge.profile.facts import MAX_VALUE_CHARACTERS, is_sampled
from chains.text.characters import UNSPACED, fold
from chains.text.words import STOP_WORDS, stem, units

MAX_NAMES, NAMES_A_COLUMN = 200_000, 50_000
# A column that is too slow to read the first of these from is read to the second.
_ROWS = (200_000, 5_000)
_SECONDS, _PATIENCE = 30.0, 10.0
_PHONE_DIGITS = 7
_UNIT = re.compile(rf"[{UNSPACED}]|(?:[^\W_{UNSPACED}]|[\u0300-\u036f])+")
# Any question may hold these, whatever a cell does.
_COMMON = re.compile(
    r"january|february|march|april|may|june|july|august|september|october|november|december"
    r"|(mon|tues|wednes|thurs|fri|satur|sun)?day|week|month|quarter|year|total|average|null|none"
)
_logger = logging.getLogger(__name__)


class Names:
    def __init__(self, catalog: Catalog) -> None:
        self.count = 0
        self._values: dict[str, tuple[Value, ...]] = {}
        self._lengths: dict[str, int] = {}
        named = (n for t in catalog.tables for n in (t.name, *(c.name for c in t.columns)))
        # The caller is shown these as names, whatever a row holds.
        self._schema_words = {stem(" ".join(units(each))) for each in named}

    def add(self, place: Place, cell: str) -> None:
        parts = units(cell)
        key = " ".join(parts)
        is_name = any(map(str.isalpha, key)) or sum(map(str.isdigit, key)) >= _PHONE_DIGITS
        if len(key) < 2 or not is_name or DATE.fullmatch(cell):
            return
        if not (key in STOP_WORDS or _COMMON.fullmatch(key) or stem(key) in self._schema_words):
            self.count += 1
            self._values[key] = (*self._values.get(key, ()), Value(place, cell))
            self._lengths[parts[0]] = max(self._lengths.get(parts[0], 0), len(parts))

    def mentioned_in(self, text: str) -> Iterator[Citation]:
        """Whatever the case, accents and punctuation. A name within a longer one is not counted."""
        found = list(_UNIT.finditer(text))
        parts = [fold(each[0]) for each in found]
        reached = 0
        for first, part in enumerate(parts):
            furthest = min(first + self._lengths.get(part, 0), len(parts))
            for end in range(furthest, max(first, reached), -1):
                if values := self._values.get(" ".join(parts[first:end])):
                    yield Citation(found[first].start(), found[end - 1].end(), values, "name")
                    reached = end
                    break


class _Loader:
    """It runs on a thread of its own, so that it outlives the request that began it."""

    def __init__(self, view: View, version: str, earlier: Names | None) -> None:
        self.version = version
        self.names = earlier
        self.started, self.until = time.monotonic(), float("inf")
        self.done: Future[None] = Future()
        # A running future ignores the cancellation of one of its waiters.
        self.done.set_running_or_notify_cancel()
        threading.Thread(target=self._run, args=[view], name="askserve-names", daemon=True).start()

    def _run(self, view: View) -> None:
        try:
            self.names = asyncio.run(_read(view, self.started + _SECONDS))
            self.until = trusted_until(self.started)
        except Exception:
            _logger.info("The names in %s could not be read.", view.name, exc_info=True)
            self.until = time.monotonic() + LEAST_TRUST
        self.done.set_result(None)


async def names_for(view: View, catalog: Catalog) -> Names | None:
    """None until they have first been read. All views of one role share them."""
    version = view.whole.fingerprint
    with _lock:
        loader = _loaders.get(catalog)
        if loader is None or loader.version != version or time.monotonic() >= loader.until:
            earlier = loader.names if loader and loader.version == version else None
            loader = _loaders[catalog] = _Loader(view, version, earlier)
    # While they are read again, the last ones stand in after a moment.
    seconds = loader.started + (0.5 if loader.names else _PATIENCE) - time.monotonic()
    if not loader.done.done() and seconds > 0:
        with suppress(TimeoutError):
            await asyncio.wait_for(asyncio.wrap_future(loader.done), seconds)
    return loader.names


async def _read(view: View, deadline: float) -> Names:
    names = Names(await view.catalog())
    # `learn` copies a dictionary's labels into notes on other tables, so those come first.
    tables = sorted(
        await cells_withheld(view), key=lambda t: (t.is_view, not dictionary_columns(t))
    )
    places = [
        (place, table.is_view)
        for table in tables
        for place in places_in([table])
        if place.column.type in ("text", "unknown") and is_sampled(place.column)
    ]
    for done, (place, is_view) in enumerate(places):
        room = min(NAMES_A_COLUMN, 4 * (MAX_NAMES - names.count) // (len(places) - done + 3))
        if time.monotonic() < deadline and room > 0:
            for cell in await _distinct(view.whole, place, room, is_view=is_view):
                if cell and len(cell) <= MAX_VALUE_CHARACTERS:
                    names.add(place, cell)
    return names


async def _distinct(whole: View, place: Place, room: int, *, is_view: bool) -> list[str]:
    cut = own_queries.beginning(own_queries.as_text(place.column.name), MAX_VALUE_CHARACTERS + 1)
    cells = exp.select(cut.as_("cell")).from_(own_queries.table(*place.namespace, place.table))
    for rows in _ROWS:
        query = exp.select("cell").distinct().from_(cells.limit(rows).subquery("first_rows"))
        try:
            return [cell for (cell,) in (await own_queries.run(whole, query, room)).rows]
        except QueryTimeoutError:
            # A view may compute every row before its first. A table that gives none is locked.
            if rows == _ROWS[-1] and not is_view:
                raise
        except (QueryError, TooLargeError):
            continue
    return []


_loaders: WeakKeyDictionary[Catalog, _Loader] = WeakKeyDictionary()
_lock = threading.Lock()
