"""Asks a view whether values occur in it."""

import threading
import time
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from decimal import Decimal
from itertools import chain
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from sqlglot import exp

from chains.database import own_queries
from chains.database.view import View
from chains.errors import AskServeError, QueryError
from chains.knowledge.own_rows.values import NUMERIC, Place, Value, number_in
from chains.text.characters import fold

TOTAL_SECONDS = 3.0
# What took a second to find is trusted for 100, within these bounds.
LEAST_TRUST, _MOST_TRUST, _TRUST_FACTOR = 10.0, 900.0, 100
_KEPT = 20_000
_VALUES_AT_ONCE, _ROWS = 100, 200


class Answer(NamedTuple):
    """`spelling` is the view's own, which the server may equate with another. None if absent."""

    spelling: str | None = None
    is_known: bool = True
    until: float = 0


Answers = Mapping[Value, Answer]
UNKNOWN = Answer(is_known=False)


def trusted_until(started: float) -> float:
    now = time.monotonic()
    return now + min(max(_TRUST_FACTOR * (now - started), LEAST_TRUST), _MOST_TRUST)


async def look_up(view: View, values: Collection[Value], *, fresh: bool = False) -> Answers:
    """What it has no time for has its last answer or is UNKNOWN. The next call goes on with it.

    `fresh`: that a value is absent is not taken from an earlier call.
    """
    started = time.monotonic()
    with _lock:
        version, kept = _answers.get(view, ("", {}))
        if version != view.fingerprint or len(kept) > _KEPT:
            _answers[view] = _, kept = view.fingerprint, {}
    answers = {value: kept.get(value, UNKNOWN) for value in values}
    groups: dict[tuple[Place, str], list[Value]] = defaultdict(list)
    # The longest unasked first, so that none waits for ever.
    for value, known in sorted(answers.items(), key=lambda pair: pair[1].until):
        if known.until <= started or (fresh and known.spelling != value.text):
            if fresh or known.until + _MOST_TRUST <= started:
                answers[value] = UNKNOWN
            groups[value.place, value.text * value.is_pattern].append(value)

    probe = _Probe(view, started + TOTAL_SECONDS)
    with suppress(_OutOfTimeError):
        for group in groups.values():
            for start in range(0, len(group), _VALUES_AT_ONCE):
                await probe.find(group[start : start + _VALUES_AT_ONCE])
    until = trusted_until(started)
    found = {value: answer._replace(until=until) for value, answer in probe.found.items()}
    kept.update(found)
    return answers | found


class _OutOfTimeError(Exception):
    pass


class _Probe:
    def __init__(self, view: View, deadline: float) -> None:
        self.found: dict[Value, Answer] = {}
        self._view = view
        self._deadline = deadline

    async def find(self, values: Sequence[Value]) -> None:
        """They are of one column, and a pattern comes alone."""
        try:
            await (self._match(values[0]) if values[0].is_pattern else self._equal(values))
        except AskServeError as error:
            waiting = [value for value in values if value not in self.found]
            # One text that is no UUID, or is not in the column's charset, fails them all.
            if isinstance(error, QueryError) and (half := len(waiting) // 2):
                await self.find(waiting[:half])
                await self.find(waiting[half:])
            else:
                self.found |= dict.fromkeys(waiting, UNKNOWN)

    async def _equal(self, values: Sequence[Value]) -> None:
        """The server finds the cells, by any index, and they are compared exactly here.

        With no DISTINCT, a common value is found at once, and no spelling stands in for another.
        """
        place = values[0].place
        is_numeric = place.column.type in NUMERIC

        def exact(cell: Any) -> object:
            return number_in(str(cell)) if is_numeric else str(cell).rstrip(" ")

        def written(value: Value) -> list[exp.Expr]:
            # A column with no type, as SQLite allows, may hold either.
            is_number = is_numeric or (not place.column.declared_type and value.text.isdecimal())
            number = [exp.Literal.number(f"{Decimal(value.text):f}")] if is_number else []
            return [*number, *([] if is_numeric else [exp.Literal.string(value.text)])]

        self.found |= {value: Answer() for value in values if exact(value.text) is None}
        named = own_queries.as_text if place.column.type == "json" else own_queries.column
        subject = named(place.column.name)
        while waiting := [value for value in values if value not in self.found]:
            cells = await self._cells(place, subject.isin(*chain(*map(written, waiting))), _ROWS)
            held = set(map(exact, cells))
            alike = {fold(str(cell)).rstrip(): str(cell) for cell in cells}
            found = {value: Answer(value.text) for value in waiting if exact(value.text) in held}
            found = found or {
                value: Answer(spelling)
                for value in waiting
                if (spelling := alike.get(fold(value.text).rstrip()))
            }
            self.found |= found or dict.fromkeys(waiting, UNKNOWN if cells else Answer())

    async def _match(self, value: Value) -> None:
        pattern = exp.Lower(this=exp.Literal.string(value.text))
        test = exp.Lower(this=own_queries.as_text(value.place.column.name)).like(pattern)
        self.found[value] = Answer(value.text if await self._cells(value.place, test, 1) else None)

    async def _cells(self, place: Place, test: exp.Expr, limit: int) -> list[Any]:
        if time.monotonic() >= self._deadline:
            raise _OutOfTimeError
        cells = exp.select(own_queries.column(place.column.name))
        query = cells.from_(own_queries.table(*place.namespace, place.table)).where(test)
        return [cell for (cell,) in (await own_queries.run(self._view, query, limit)).rows]


_answers: WeakKeyDictionary[View, tuple[str, dict[Value, Answer]]] = WeakKeyDictionary()
_lock = threading.Lock()
