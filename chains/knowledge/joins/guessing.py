"""Guesses the joins that no key declares: from names, or from values that are distinctive."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice

from chains.database.catalog.references import References, split_key_word, undeclared
from chains.database.catalog.schema import Table
from chains.knowledge.joins.finding import Guess, inferred_join
from chains.knowledge.profile.facts import Profiles

_MAX_RIVALS = 4
_MAX_DISTINCTIVE_KEYS = 200


class Guesser:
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
