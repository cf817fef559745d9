"""How tables join: by their keys, by their team's word, or by names that values then confirm."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from typing import Literal, NamedTuple

from chains.database.catalog.references import References, split_key_word, undeclared
from chains.database.catalog.schema import ForeignKey, Table
from chains.database.catalog.shards import Clutter, Family
from chains.knowledge.profile.facts import Profiles

CONFIRMED, _REFUTED = 0.8, 0.3

_MAX_RIVALS = 4
_MAX_DISTINCTIVE_KEYS = 200


class Join(NamedTuple):
    """Many rows of `table`, which holds `key`, go with one row of the key's target."""

    table: str
    key: ForeignKey
    basis: Literal["declared", "stated", "values", "names"] = "declared"
    is_one_to_one: bool = False

    @property
    def condition(self) -> str:
        return "|".join([*self.key.columns, self.key.target_table, *self.key.target_columns])


class Guess(NamedTuple):
    """Rival joins for one column. `is_likely` if its name alone points to the first."""

    rivals: tuple[Join, ...]
    is_likely: bool


def declared_joins(tables: Iterable[Table]) -> Iterator[Join]:
    for table in tables:
        for key in table.foreign_keys:
            yield Join(table.qualified_name, key, "declared", table.is_unique(key.columns))


def inferred_join(table: Table, column: str, target: str, key: str) -> Join:
    held = ForeignKey((column,), target, (key,))
    return Join(table.qualified_name, held, "names", table.is_unique([column]))


def settle(guess: Guess, profiles: Profiles) -> Join | None:
    """Values overrule names. With no values to go by, a likely name stands."""
    first = guess.rivals[0]
    overlaps = profile.overlaps if (profile := profiles.get(first.table)) else {}
    held = [join for join in guess.rivals if overlaps.get(join.condition, 0) >= CONFIRMED]
    if first in held and guess.is_likely:
        return first._replace(basis="values")
    is_standing = guess.is_likely and overlaps.get(first.condition, 1) >= _REFUTED
    if len(held) == 1 and not is_standing:
        return held[0]._replace(basis="values")
    return first if is_standing else None


class Guesser:
    """Guesses the joins that no key declares: from names, or from values that are distinctive."""

    def __init__(self, targets: Sequence[Table]) -> None:
        self._tables = {table.qualified_name: table for table in targets}
        self._references = References(targets)
        self._keys = self._references.keys

    def by_names(self, table: Table) -> Iterator[Guess]:
        for column in undeclared(table):
            ranked = [
                (rank, inferred_join(table, column.name, target.qualified_name, key.name))
                for rank, target, key in self._references.of(table, column)
            ]
            if ranked:
                best = {join for rank, join in ranked if rank == ranked[0][0]}
                rivals = tuple(dict.fromkeys(join for _, join in ranked))[:_MAX_RIVALS]
                yield Guess(rivals, is_likely=len(best) == 1 and ranked[0][0].is_likely)

    def by_values(self, profiles: Profiles, named: set[tuple[str, str]]) -> Iterator[Guess]:
        """For columns that are not `named`. Small numbers are in every key, so prove nothing."""
        holders: dict[str, list[str]] = defaultdict(list)
        spans: dict[str, tuple[int, int]] = {}
        for name, key in self._keys.items():
            if (profile := profiles.get(name)) and (seen := profile.columns.get(key.name)):
                for text in seen.names:
                    holders[text].append(name)
                is_number = isinstance(seen.low, int) and isinstance(seen.high, int)
                if is_number and seen.low > 100 and len(spans) < _MAX_DISTINCTIVE_KEYS:
                    spans[name] = seen.low, seen.high
        for name, table in self._tables.items():
            for column in undeclared(table) if name in profiles else ():
                seen = profiles[name].columns.get(column.name)
                if not seen or (name, column.name) in named or column is self._keys.get(name):
                    continue
                if isinstance(seen.low, int) and isinstance(seen.high, int):
                    is_reference = split_key_word(column.name)[1] and seen.low < seen.high
                    targets = [
                        target
                        for target, (low, high) in (spans.items() if is_reference else ())
                        if low <= seen.low and seen.high <= high
                    ]
                else:
                    hits = Counter(t for text in seen.names[:50] for t in holders.get(text, ())[:9])
                    targets = [target for target, count in hits.most_common() if count >= 3]
                rivals = (
                    inferred_join(table, column.name, target, self._keys[target].name)
                    for target in targets
                )
                if targets:
                    yield Guess(tuple(islice(rivals, _MAX_RIVALS)), is_likely=False)


class Layout:
    """What a schema's names and keys say of it, before any row is read.

    `entries` are the tables by qualified name, with one for each family of shards.
    """

    def __init__(self, tables: Sequence[Table]) -> None:
        self.clutter = Clutter(tables)
        self.entries = {t.qualified_name: t for t in tables if self.clutter.entry_for(t) is t}
        live = [t for name, t in self.entries.items() if name not in self.clutter.originals]
        self._guesser = Guesser(live)
        self.guesses = {t.qualified_name: list(self._guesser.by_names(t)) for t in live}
        self._declared = list(declared_joins(self.entries.values()))

    def guesses_by_values(self, profiles: Profiles) -> Iterator[Guess]:
        named = {_place(join) for join in self._settled(self._by_names(), profiles)}
        return self._guesser.by_values(profiles, named)

    def joins(
        self, profiles: Profiles, by_values: Iterable[Guess] = (), stated: Iterable[Join] = ()
    ) -> list[Join]:
        """A team's word comes before a declared key, and either before a guess."""
        certain = {
            (_place(join), join.key.target_table): join for join in (*self._declared, *stated)
        }
        taken = {place for place, _ in certain}
        guessed = self._settled([*by_values, *self._by_names()], profiles)
        by_place = {_place(join): join for join in guessed if _place(join) not in taken}
        return [*certain.values(), *by_place.values()]

    def _by_names(self) -> Iterator[Guess]:
        return (guess for guesses in self.guesses.values() for guess in guesses)

    def _settled(self, guesses: Iterable[Guess], profiles: Profiles) -> Iterator[Join]:
        return (join for guess in guesses if (join := settle(guess, profiles)))


def _place(join: Join) -> tuple[str, str]:
    return join.table, ",".join(join.key.columns)


class JoinGraph:
    """Every shard of a family has the joins of its entry, the one that stands for it."""

    def __init__(
        self,
        tables: Sequence[Table],
        joins: Iterable[Join],
        families: Mapping[str, Family] | None = None,
    ) -> None:
        self._tables = tables
        self._positions = {table.qualified_name: place for place, table in enumerate(tables)}
        for name, family in (families or {}).items():
            self._positions[name] = self._positions[family.newest.qualified_name]
        self._neighbours: list[set[int]] = [set() for _ in tables]
        self._held: dict[int, list[Join]] = defaultdict(list)
        for join in joins:
            one, other = self._positions[join.table], self._positions.get(join.key.target_table)
            if other is not None:
                self._held[one].append(join)
            if other is not None and other != one:
                self._neighbours[one].add(other)
                self._neighbours[other].add(one)

    def held_by(self, name: str) -> list[Join]:
        """The joins on whose many side this table is."""
        return [join._replace(table=name) for join in self._held.get(self._positions[name], ())]

    def most_joined(self) -> list[Table]:
        """Every table, those at the centre of the schema first."""
        order = sorted(range(len(self._tables)), key=lambda place: -len(self._neighbours[place]))
        return [self._tables[place] for place in order]

    def neighbours(self, table: Table) -> list[Table]:
        places = sorted(self._neighbours[self._positions[table.qualified_name]])
        return [self._tables[place] for place in places]

    def bridge(self, table: Table, chosen: Iterable[str]) -> list[Table]:
        """The one or two tables through which `table` joins the nearest of `chosen`, if needed."""
        goals = {self._positions[name] for name in chosen}
        start = self._positions[table.qualified_name]
        routes: dict[int, list[int]] = {start: []}
        frontier = [start]
        for _ in range(3):
            reached = []
            for place in frontier:
                if not goals.isdisjoint(self._neighbours[place]):
                    return [self._tables[step] for step in routes[place]]
                for neighbour in sorted(self._neighbours[place] - routes.keys()):
                    routes[neighbour] = [*routes[place], neighbour]
                    reached.append(neighbour)
            frontier = reached
        return []

    def joins_between(self, one: str, other: str) -> list[Join]:
        return [
            join._replace(key=replace(join.key, target_table=target))
            for holder, target in ((one, other), (other, one))
            for join in self.held_by(holder)
            if self._positions[join.key.target_table]
            == self._positions[target]
            != self._positions[holder]
        ]
