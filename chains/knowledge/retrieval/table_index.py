"""Finds the tables that a question needs, by the words of their names and comments."""

import heapq
import math
from array import array
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass
from itertools import chain, islice, permutations
from operator import mul

from chains.database.catalog.schema import Table
from chains.knowledge.joins import JoinGraph
from chains.knowledge.retrieval.concepts import Concept, ConceptReader
from chains.knowledge.retrieval.echoes import Echoes
from chains.knowledge.retrieval.name_keys import Keys, NameKeys, is_plain
from chains.text.words import words

Scores = dict[int, float]  # by a table's position

_SATURATION = 1.2  # BM25's k1
_NAME_WEIGHT = 2.0
_WIDTH_PENALTY = 0.15  # BM25's b, for the tables that are wider than usual
_USUAL_WIDTH = 20
_DOUBT = 4  # the power of a key's sureness by which its tables count as holding the word

_JOIN_SHARE = 0.7  # of a word's score, for each join away from the table that has the word
_INFERRED_SHARE = 0.3  # for a join that no foreign key declares
_MAX_JOINS = 2
_MOST_SOURCES = 100  # of a word's tables; the others add too little to be worth the time
_FEW_NEIGHBOURS = 4
_THINNING = 0.3  # a table with more neighbours says less about each
_KEY_ENDINGS = frozenset(["id", "uuid", "key", "code", "no", "sn"])
_MOST_HOLDERS = 12  # a key in more tables, such as a tenant's, says little about any two
_KEYLESS = 0.1  # the share of tables with foreign keys, below which a schema declares none

_NAMED_IN_FULL = 0.3  # added to the factor of a table whose whole name is in the question
_FADING = 0.25  # what a word loses when the table that fits it best is chosen
_NAME_FACTOR = 0.6  # added to the factor of a word that is a table's whole name
_SHORT_QUESTION, _LONG_QUESTION = 2, 10  # words that the schema holds
_CONTENDERS = 60
_WORTH_A_TABLE = 0.35  # of what one word adds where it fits best


class _Holders:
    """The tables that hold one key, and a value for each, in a sixth of the room of a dict."""

    __slots__ = ("places", "values")

    def __init__(self) -> None:
        self.places, self.values = array("I"), array("d")

    def add(self, place: int, value: float) -> None:
        self.places.append(place)
        self.values.append(value)


class Postings:
    """Which tables hold each key, and how well each table fits one concept."""

    def __init__(self, tables: Sequence[Table], keys: NameKeys) -> None:
        self._size = len(tables)
        self._counts = _counts(tables, keys)
        self._name_shares: dict[str, _Holders] = defaultdict(_Holders)
        for place, table in enumerate(tables):
            for key, share in keys.of_title(table).items():
                self._name_shares[key].add(place, share)
        self._width_factors = [
            1 / (1 + _WIDTH_PENALTY * max(0, len(table.columns) / _USUAL_WIDTH - 1))
            for table in tables
        ]

    @property
    def keys(self) -> Collection[str]:
        return self._counts.keys()

    def rarity(self, key: str) -> float:
        holders = self._counts.get(key)
        return self._rarity_among(len(holders.places) if holders else 0)

    def scores(self, concept: Concept) -> Scores:
        """BM25 of the best of the concept's keys. None counts as rarer than the word itself."""
        ceiling = (
            self._rarity_of_all(concept.keys)
            if concept.is_translated
            else self.rarity(concept.text)
        )
        weights = {key: sure * min(ceiling, self.rarity(key)) for key, sure in concept.keys.items()}
        return _best(self._counts, weights)

    def name_shares(self, concept: Concept) -> Scores:
        """How much of each table's name the concept accounts for."""
        return _best(self._name_shares, concept.keys)

    def favouring_names(self, scores: Scores, name_shares: Scores, factor: float) -> Scores:
        """Many tables have a `term_code`, few are called `terms`; a wide one has every word."""
        return {
            place: score
            * (
                1 + factor * name_shares[place]
                if place in name_shares
                else self._width_factors[place]
            )
            for place, score in scores.items()
        }

    def _rarity_of_all(self, keys: Keys) -> float:
        """As if the keys were one word, of which a table holds a part by a doubtful key."""
        held: Scores = {}
        for key in sorted(keys, key=keys.__getitem__):
            held |= dict.fromkeys(self._counts[key].places, keys[key] ** _DOUBT)
        return self._rarity_among(sum(held.values()))

    def _rarity_among(self, holders: float) -> float:
        return math.log(1 + (self._size - holders + 0.5) / (holders + 0.5))


def _best(postings: dict[str, _Holders], weights: Keys) -> Scores:
    best: Scores = {}
    for key, weight in weights.items():
        if holders := postings.get(key):
            for place, value in zip(holders.places, holders.values, strict=True):
                if (score := weight * value) > best.get(place, 0):
                    best[place] = score
    return best


def _counts(tables: Sequence[Table], keys: NameKeys) -> dict[str, _Holders]:
    """For each key, the tables that hold it and its saturated count in each."""
    names = [keys.of_name(table.qualified_name) for table in tables]
    lengths = [sum(map(is_plain, name)) for name in names]
    usual_length = sum(lengths) / max(len(names), 1) or 1
    postings: dict[str, _Holders] = defaultdict(_Holders)
    for place, table in enumerate(tables):
        counts: Keys = defaultdict(float)
        for key, weight in names[place].items():
            # "orders" is more about orders than "order_item_history" is.
            counts[key] += weight * _NAME_WEIGHT / (0.5 + 0.5 * lengths[place] / usual_length)
        for key, weight in keys.of_comment(table.comment).items():
            counts[key] += weight * _NAME_WEIGHT
        for column in table.columns:
            for key, weight in keys.of_column(column).items():
                counts[key] += weight
        for key, count in counts.items():
            postings[key].add(place, count * (_SATURATION + 1) / (count + _SATURATION))
    return dict(postings)


class Neighbours:
    """Passes a table's score on to the tables that it joins."""

    def __init__(self, tables: Sequence[Table], joins: JoinGraph, key_words: Set[str]) -> None:
        positions = {table.qualified_name: place for place, table in enumerate(tables)}
        declared: list[set[int]] = [set() for _ in tables]
        every: list[set[int]] = [set() for _ in tables]
        for one, other in _sharing_a_key(tables, key_words):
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


def _sharing_a_key(tables: Sequence[Table], key_words: Set[str]) -> Iterator[tuple[int, ...]]:
    """A warehouse declares no keys; its tables join on columns of the same name."""
    if sum(bool(table.foreign_keys) for table in tables) > _KEYLESS * len(tables):
        return
    holders = defaultdict(list)
    for place, table in enumerate(tables):
        for column in table.columns:
            holders[column.name].append(place)
    for name, places in holders.items():
        if 1 < len(places) <= _MOST_HOLDERS and not key_words.isdisjoint(words(name)[1:][-1:]):
            yield from permutations(places, 2)


@dataclass(frozen=True)
class Ranking:
    """`weak` means that the question shares too few words with the schema to trust the order."""

    tables: list[Table]
    weak: bool


class TableIndex:
    """BM25 in which a table also counts, at a discount, the words of the tables it joins."""

    def __init__(
        self,
        tables: Sequence[Table],
        joins: JoinGraph,
        discounts: Mapping[str, float] = {},
        key_words: Set[str] = frozenset(),
    ) -> None:
        """`discounts` holds a factor on a table's final score, by qualified name.

        `key_words` are those that this schema ends the names of its keys in.
        """
        self._tables = tables
        self._discounts = [discounts.get(table.qualified_name, 1.0) for table in tables]
        self._positions = {table.qualified_name: place for place, table in enumerate(tables)}
        self._neighbours = Neighbours(tables, joins, _KEY_ENDINGS | key_words)
        self.echoes = Echoes(tables)
        self._keys = NameKeys(tables)
        self._postings = Postings(tables, self._keys)
        self._reader = ConceptReader(self._postings.keys, self._keys)

    def search(self, query: str, limit: int) -> Ranking:
        reading = self._reader.read(query)
        weights = [concept.share for concept in reading.concepts]
        # A long question touches many columns by chance and needs many tables, so in it the
        # tables' own names count for more, and so does variety.
        length = min(1, max(0, sum(weights) - _SHORT_QUESTION) / (_LONG_QUESTION - _SHORT_QUESTION))
        own, reached = [], []
        named: Scores = defaultdict(float)
        totals: Scores = defaultdict(float)
        for concept in reading.concepts:
            scores = self._postings.scores(concept)
            names = self._postings.name_shares(concept)
            own.append(self._postings.favouring_names(scores, names, _NAME_FACTOR * length))
            reached.append(self._neighbours.spread(own[-1]))
            for place, share in names.items():
                named[place] += concept.share * share
            for place, score in reached[-1].items():
                totals[place] += concept.share * score
        factors = {place: self._discounts[place] for place in totals}
        for place in named.keys() & factors:
            factors[place] *= 1 + _NAMED_IN_FULL * length * min(named[place], 1) ** 2
        best = heapq.nlargest(
            max(limit, _CONTENDERS), totals, key=lambda p: (totals[p] * factors[p], -p)
        )
        contenders = {
            place: [factors[place] * scores.get(place, 0) for scores in reached]
            for place in best[:_CONTENDERS]
        }
        varied = _varied(contenders, own, weights, _FADING * length)
        order = islice(chain(varied, best[_CONTENDERS:]), max(limit, 0))
        return Ranking([self._tables[place] for place in order], reading.is_weak)

    def cover(self, query: str, certain: Sequence[Table], limit: int) -> list[Table]:
        """The fewest tables that account for the query's words, after those that are certain."""
        fits = [self._fit(concept) for concept in self._reader.read_closely(query)]
        chosen = [self._positions[table.qualified_name] for table in certain]
        while len(chosen) < limit:
            gains: Scores = defaultdict(float)
            for fit in fits:
                reached = max((fit.get(place, 0) for place in chosen), default=0)
                for place, score in fit.items():
                    gains[place] += max(score - reached, 0) * self._discounts[place]
            best = max(gains, key=lambda place: (gains[place], -place), default=None)
            if best is None or gains[best] < _WORTH_A_TABLE:
                break
            chosen.append(best)
        return [self._tables[place] for place in chosen]

    def matching_columns(self, query: str, table: Table) -> list[str]:
        """The table's columns that the query's words or their translations touch, best first."""
        worth: dict[str, list[tuple[int, float]]] = defaultdict(list)
        for number, concept in enumerate(self._reader.read(query).concepts):
            for key, sureness in concept.keys.items():
                worth[key].append((number, concept.share * sureness * self._postings.rarity(key)))
        scores = {}
        for column in table.columns:
            keys = self._keys.of_column(column)
            by_concept: Scores = defaultdict(float)
            for key in worth.keys() & keys:
                for number, value in worth[key]:
                    by_concept[number] = max(by_concept[number], value * keys[key])
            if by_concept:
                scores[column.name] = (sum(sorted(by_concept.values())), -len(column.name))
        return sorted(scores, key=scores.__getitem__, reverse=True)

    def _fit(self, concept: Concept) -> Scores:
        scores = self._postings.scores(concept)
        scale = concept.share / max(scores.values())
        return {place: scale * score for place, score in scores.items()}


def _varied(
    contenders: dict[int, list[float]], own: list[Scores], weights: list[float], fading: float
) -> Iterator[int]:
    """Best first, but each choice lowers the words that it holds, so the others get their turn."""
    peaks = [max(scores.values()) for scores in own]
    while contenders:
        totals = {place: sum(map(mul, weights, fits)) for place, fits in contenders.items()}
        best = max(totals, key=totals.__getitem__)
        yield best
        del contenders[best]
        weights = [
            weight * (1 - fading * scores.get(best, 0) / peak)
            for weight, scores, peak in zip(weights, own, peaks, strict=True)
        ]
