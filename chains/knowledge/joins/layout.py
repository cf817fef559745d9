"""What a schema's names and keys say of it, and which of its guessed joins stand."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from chains.database.catalog.schema import Table
from chains.database.catalog.shards import Clutter
from chains.knowledge.joins.by_names import NameGuesser
from chains.knowledge.joins.by_values import ValueGuesser
from chains.knowledge.joins.guess import Guess, Join, declared_joins, settle
from chains.knowledge.profile.facts import Profiles


class Layout:
    """Built before any row is read.

    `entries` are the tables by qualified name, with one for each family of shards.
    """

    def __init__(self, tables: Sequence[Table]) -> None:
        self.clutter = Clutter(tables)
        self.entries = {t.qualified_name: t for t in tables if self.clutter.entry_for(t) is t}
        live = [t for name, t in self.entries.items() if name not in self.clutter.originals]
        self._names = NameGuesser(live)
        self.key_words = frozenset(self._names.naming.endings)
        self.guesses = {t.qualified_name: self._names.guesses(t) for t in live}
        self._declared = list(declared_joins(self.entries.values()))

    def rests_on_values(self, join: Join) -> bool:
        """Whether neither a key nor its names would have given it."""
        named = (
            guess.rivals[0].key for guess in self.guesses.get(join.table, ()) if guess.is_likely
        )
        return join.basis == "values" and join.key not in named

    def guesses_by_values(self, profiles: Profiles) -> Iterator[Guess]:
        return ValueGuesser(self._names, profiles, self.joins(profiles)).guesses()

    def joins(
        self, profiles: Profiles, by_values: Iterable[Guess] = (), stated: Iterable[Join] = ()
    ) -> list[Join]:
        """A team's word comes before a declared key, and either before a guess."""
        certain = {
            (_place(join), join.key.target_table): join for join in (*self._declared, *stated)
        }
        taken = {place for place, _ in certain}
        by_names = (guess for guesses in self.guesses.values() for guess in guesses)
        guessed = filter(None, (settle(guess, profiles) for guess in (*by_values, *by_names)))
        by_place = {_place(join): join for join in guessed if _place(join) not in taken}
        return [*certain.values(), *_needed(list(certain.values()), list(by_place.values()))]


def _place(join: Join) -> tuple[str, frozenset[str]]:
    return join.table, frozenset(join.key.columns)


def _equalities(join: Join) -> frozenset[frozenset[tuple[str, str]]]:
    """The same whichever way it points."""
    pairs = zip(join.key.columns, join.key.target_columns, strict=True)
    return frozenset(frozenset([(join.table, a), (join.key.target_table, b)]) for a, b in pairs)


def _needed(certain: Sequence[Join], guessed: Sequence[Join]) -> Iterator[Join]:
    """Where one join is a part of another, the fewest columns that pick out one row stand."""
    kept = defaultdict(list)
    for join in certain:
        kept[frozenset((join.table, join.key.target_table))].append(_equalities(join))
    for join in sorted(guessed, key=lambda join: (join.target_repeats, len(join.key.columns))):
        others, own = kept[frozenset((join.table, join.key.target_table))], _equalities(join)
        if not any(own <= other or other <= own for other in others):
            others.append(own)
            yield join
