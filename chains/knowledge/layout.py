"""What a schema's names and keys say of it, before any row is read."""

from collections.abc import Iterable, Iterator, Sequence

from chains.database.catalog.schema import Table
from chains.database.catalog.shards import Clutter
from chains.knowledge.joins.finding import Guess, Join, declared_joins, settle
from chains.knowledge.joins.guessing import Guesser
from chains.knowledge.profile.facts import Profiles


class Layout:
    """`entries` are the tables by qualified name, with one for each family of shards."""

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
