"""Finds the tables that a question needs, by the words of their names and comments."""

import heapq
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from operator import mul

from chains.database.catalog.schema import Table
from chains.knowledge.joins.graph import JoinGraph
from chains.knowledge.retrieval.concepts import Concept, ConceptReader
from chains.knowledge.retrieval.name_keys import NameKeys
from chains.knowledge.retrieval.neighbours import Neighbours
from chains.knowledge.retrieval.postings import Postings, Scores

_NAMED_IN_FULL = 0.3  # added to the factor of a table whose whole name is in the question
_FADING = 0.25  # what a word loses when the table that fits it best is chosen
_NAME_FACTOR = 0.6  # added to the factor of a word that is a table's whole name
_SHORT_QUESTION, _LONG_QUESTION = 2, 10  # words that the schema holds
_CONTENDERS = 60
_WORTH_A_TABLE = 0.35  # of what one word adds where it fits best


@dataclass(frozen=True)
class Ranking:
    """`weak` means that the question shares too few words with the schema to trust the order."""

    tables: list[Table]
    weak: bool


class TableIndex:
    """BM25 in which a table also counts, at a discount, the words of the tables it joins."""

    def __init__(
        self, tables: Sequence[Table], joins: JoinGraph, discounts: Mapping[str, float] = {}
    ) -> None:
        """`discounts` holds a factor on a table's final score, by qualified name."""
        self._tables = tables
        self._discounts = [discounts.get(table.qualified_name, 1.0) for table in tables]
        self._positions = {table.qualified_name: place for place, table in enumerate(tables)}
        self._neighbours = Neighbours(tables, joins)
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
