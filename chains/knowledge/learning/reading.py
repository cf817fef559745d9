"""All that learning reads from the rows, within one budget of time."""

import time
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from chains.database.catalog.schema import Table
from chains.database.view import View
from chains.knowledge.joins.finding import Guess, inferred_join
from chains.knowledge.joins.overlaps import read_overlaps
from chains.knowledge.known_schema import KnownSchema
from chains.knowledge.learning.usage import Side
from chains.knowledge.profile.facts import Place, TableProfile
from chains.knowledge.profile.profiling import SAMPLE_ROWS, read_profile
from chains.knowledge.profile.table_source import SCANNED_ROWS, TableSource
from chains.knowledge.retrieval.survey import Findings

# The rest is for testing joins and filters.
_PROFILE_SHARE = 0.75


class Kept(NamedTuple):
    """Of the rows that were read: how many pass a filter, and how many have NULL in its column."""

    rows: int
    passing: int
    nulls: int


class Reading:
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
            names = list(map(source.quote, side.columns))
            listed, filled = ", ".join(names), " AND ".join(f"{n} IS NOT NULL" for n in names)
            rows = f"SELECT {listed} FROM {source.name} WHERE {filled} LIMIT {SCANNED_ROWS}"
            groups = f"SELECT COUNT(*) AS n FROM ({rows}) AS s GROUP BY {listed}"
            found = await self._row(source, f"SELECT MAX(n) FROM ({groups}) AS g")
            self._repeats[side] = found[0] > 1 if found and found[0] else None
        return self._repeats[side]

    async def overlap(self, many: Side, one: Side) -> float | None:
        """The share of one column's values that the other holds. None if the rows do not say."""
        profile, entries = self.profiles.get(many.table), self._schema.layout.entries
        is_whole = len(many.columns) == 1 and one.table not in self._schema.clutter.families
        if not (profile and is_whole and self.has_time()):
            return None
        join = inferred_join(entries[many.table], many.columns[0], one.table, one.columns[0])
        guess = Guess((join,), is_likely=True)
        found = await read_overlaps(self._source(many.table), [guess], entries, profile)
        return found.get(join.condition)

    async def kept(self, place: Place, condition: str) -> Kept | None:
        """None if the test fails or there is no time for it."""
        source, profile = self._source(place[0]), self.profiles.get(place[0])
        if profile is None:
            return None
        column = source.quote(place[1])
        rows = source.name if profile.is_whole else f"({source.slices(column, profile)}) AS s"
        counts = f"COUNT(*), COUNT(CASE WHEN {condition} THEN 1 END), COUNT(*) - COUNT({column})"
        found = await self._row(source, f"SELECT {counts} FROM {rows}")
        return Kept(*found) if found else None

    async def _row(self, source: TableSource, sql: str) -> Sequence[int]:
        found = await source.run(sql, 1) if self.has_time() else None
        return found.rows[0] if found and found.rows else ()

    async def _confirm(self, name: str, guesses: Iterable[Guess]) -> None:
        profile, families = self.profiles[name], self._schema.clutter.families
        # A miss in one shard would prove nothing.
        plain = [g for g in guesses if not any(j.key.target_table in families for j in g.rivals)]
        found = await read_overlaps(self._source(name), plain, self._schema.layout.entries, profile)
        self.profiles[name] = replace(profile, overlaps={**profile.overlaps, **found})

    def _source(self, name: str) -> TableSource:
        table: Table = self._schema.entries[name]
        family = self._schema.clutter.families.get(name)
        members = family.members if family else ()
        filled = [member for member in members if self._estimates.get(member.qualified_name)]
        # Whatever the setting for prompts, a file that goes into git holds no personal data.
        return TableSource(self._view, filled[-1] if filled else table, masks=True)
