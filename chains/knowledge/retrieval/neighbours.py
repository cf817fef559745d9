"""Passes a table's score on to the tables that it joins."""

import heapq
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import permutations

from chains.database.catalog.schema import Table
from chains.knowledge.joins.graph import JoinGraph
from chains.knowledge.retrieval.postings import Scores
from chains.text.words import words

_JOIN_SHARE = 0.7  # of a word's score, for each join away from the table that has the word
_INFERRED_SHARE = 0.3  # for a join that no foreign key declares
_MAX_JOINS = 2
_MOST_SOURCES = 100  # of a word's tables; the others add too little to be worth the time
_FEW_NEIGHBOURS = 4
_THINNING = 0.3  # a table with more neighbours says less about each
_KEY_ENDINGS = frozenset(["id", "uuid", "key", "code", "no", "sn"])
_MOST_HOLDERS = 12  # a key in more tables, such as a tenant's, says little about any two
_KEYLESS = 0.1  # the share of tables with foreign keys, below which a schema declares none


class Neighbours:
    def __init__(self, tables: Sequence[Table], joins: JoinGraph) -> None:
        positions = {table.qualified_name: place for place, table in enumerate(tables)}
        declared: list[set[int]] = [set() for _ in tables]
        every: list[set[int]] = [set() for _ in tables]
        for one, other in _sharing_a_key(tables):
            every[one].add(other)
        for place, table in enumerate(tables):
            names = (joined.qualified_name for joined in joins.neighbours(table))
            every[place].update(positions[name] for name in names if name in positions)
            for key in table.foreign_keys:
                if (target := positions.get(key.target_table, place)) != place:
                    declared[place].add(target)
                    declared[target].add(place)
        self._shares = [
            _shared_out(_INFERRED_SHARE, likely) | _shared_out(_JOIN_SHARE, sure)
            for likely, sure in zip(every, declared, strict=True)
        ]

    def spread(self, own: Scores) -> Scores:
        frontier, scores = own, dict(own)
        for _ in range(_MAX_JOINS):
            raised = {}
            for place in heapq.nlargest(_MOST_SOURCES, frontier, key=frontier.__getitem__):
                score = frontier[place]
                for neighbour, share in self._shares[place].items():
                    if score * share > scores.get(neighbour, 0):
                        scores[neighbour] = raised[neighbour] = score * share
            frontier = raised
        return scores


def _shared_out(share: float, neighbours: set[int]) -> Scores:
    factor = (_FEW_NEIGHBOURS / max(len(neighbours), _FEW_NEIGHBOURS)) ** _THINNING
    return dict.fromkeys(sorted(neighbours), share * factor)


def _sharing_a_key(tables: Sequence[Table]) -> Iterator[tuple[int, ...]]:
    """A warehouse declares no keys; its tables join on columns of the same name."""
    if sum(bool(table.foreign_keys) for table in tables) > _KEYLESS * len(tables):
        return
    holders = defaultdict(list)
    for place, table in enumerate(tables):
        for column in table.columns:
            holders[column.name].append(place)
    for name, places in holders.items():
        if 1 < len(places) <= _MOST_HOLDERS and _KEY_ENDINGS.intersection(words(name)[1:][-1:]):
            yield from permutations(places, 2)
