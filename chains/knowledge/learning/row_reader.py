"""All that learning reads from the rows, within one budget of time."""

import time
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import NamedTuple

from sqlglot import exp

from chains.database import own_queries
from chains.database.view import View
from chains.knowledge.joins import Guess, inferred_join
from chains.knowledge.known_schema import KnownSchema
from chains.knowledge.learning.usage import Side
from chains.knowledge.profile.facts import Place, TableProfile
from chains.knowledge.profile.profiling import (
    SAMPLE_ROWS,
    TableSource,
    most_rows_of_a_value,
    read_profile,
    with_overlaps,
)
from chains.knowledge.retrieval.parsed_query import parse
from chains.knowledge.retrieval.survey import Findings

# The rest is for testing joins and filters.
_PROFILE_SHARE = 0.75


class FilterCounts(NamedTuple):
    """Of the rows that were read: how many pass a filter, and how many have NULL in its column."""

    rows: int
    passing: int
    nulls: int


class RowReader:
    """It reads afresh: a file that lasts should not be drafted from a profile of last week."""

    def __init__(self, view: View, schema: KnownSchema, seconds: float) -> None:
        self.tables = [name for name in schema.entries if name not in schema.clutter.originals]
        self.profiles: dict[str, TableProfile] = {}
        self.ran_out = False
        self._view = view
        self._schema = schema
        self._estimates: dict[str, int] = {}
        self._repeats: dict[Side, bool | None] = {}
        self._deadline = time.monotonic() + seconds
        self._reserve = seconds * (1 - _PROFILE_SHARE)

    def has_time(self, reserve: float = 0) -> bool:
        is_left = time.monotonic() + reserve < self._deadline
        self.ran_out |= not is_left
        return is_left

    async def profile(
        self, first: Collection[str], advance: Callable[[int, int], None]
    ) -> Findings:
        layout = self._schema.layout
        self._estimates = await self._view.row_estimates()
        for name in sorted(self.tables, key=lambda n: (n not in first, layout.entries[n].is_view)):
            if not self.has_time(self._reserve):
                break
            source = self._source(name)
            estimate = self._estimates.get(source.table.qualified_name)
            self.profiles[name] = await read_profile(source, estimate, SAMPLE_ROWS)
            await self._confirm(name, layout.guesses.get(name, []))
            advance(len(self.profiles), len(self.tables))
        guesses = list(layout.guesses_by_values(self.profiles))
        for guess in guesses:
            if self.has_time(self._reserve):
                await self._confirm(guess.rivals[0].table, [guess])
        return Findings(self.profiles, guesses)

    async def repeats(self, side: Side) -> bool | None:
        """Whether two rows have the same values there. None if the rows do not say."""
        if side not in self._repeats:
            source = self._source(side.table)
            found = await self._row(source, most_rows_of_a_value(source.table, side.columns))
            self._repeats[side] = found[0] > 1 if found and found[0] else None
        return self._repeats[side]

    async def overlap(self, many: Side, one: Side) -> float | None:
        """The share of one side's values that the other holds. None if the rows do not say."""
        profile, layout = self.profiles.get(many.table), self._schema.layout
        if not (profile and self.has_time()):
            return None
        join = inferred_join(
            layout.entries[many.table], many.columns, layout.entries[one.table], one.columns
        )
        guess = Guess((join,), is_likely=True)
        tested = await with_overlaps(self._source(many.table), profile, [guess], layout)
        return tested.overlaps.get(join.condition)

    async def kept(self, place: Place, condition: str) -> FilterCounts | None:
        """None if the test fails or there is no time for it."""
        source, profile = self._source(place[0]), self.profiles.get(place[0])
        if profile is None or not (test := parse(condition, self._view.dialect.sqlglot)):
            return None
        rows = source.whole if profile.is_whole else source.slices([place[1]], profile)
        count = own_queries.count
        passing = count(exp.case().when(test, exp.convert(1)))
        counts = exp.select(count(), passing, count() - count(own_queries.column(place[1])))
        found = await self._row(source, counts.from_(rows))
        return FilterCounts(*found) if found else None

    async def _row(self, source: TableSource, query: exp.Select) -> Sequence[int]:
        found = await source.run(query, 1) if self.has_time() else None
        return found.rows[0] if found and found.rows else ()

    async def _confirm(self, name: str, guesses: Iterable[Guess]) -> None:
        source, profile = self._source(name), self.profiles[name]
        self.profiles[name] = await with_overlaps(source, profile, guesses, self._schema.layout)

    def _source(self, name: str) -> TableSource:
        # Whatever the setting for prompts, a file that goes into git holds no personal data.
        layout = self._schema.layout
        return TableSource.of_entry(self._view, layout, name, self._estimates, masks=True)
