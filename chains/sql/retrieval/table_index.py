"""Finds the tables that a question needs, by the words of their names and comments."""

import heapq
import math
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import takewhile

from chains.database.catalog import Table
from chains.sql.retrieval.vocabulary import OPERATION_TERMS, SYNONYMS
from chains.sql.schema.join_graph import JoinGraph
from chains.text.scripts import is_unspaced
from chains.text.words import STOP_WORDS, stem, terms, words

_SATURATION = 1.2  # BM25's k1
_NAME_WEIGHT = 2.0
_NEIGHBOUR_SHARE = 0.7  # of a word's score, for each join away from the table that has the word
_RELATED_SHARE = 0.6  # for a synonym, an abbreviation or a longer form
_OPERATION_SHARE = 0.3
_WORTH_A_TABLE = 0.35  # of what one word adds where it fits best
_MAX_JOINS = 2
_MAX_TERMS = 100
_SHORTEST_PREFIX = 4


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
        self._neighbours = [
            {self._positions[other.qualified_name] for other in joins.neighbours(table)}
            for table in tables
        ]
        self._postings = _postings(tables)
        self._vocabulary = sorted(self._postings)

    def search(self, query: str, limit: int) -> Ranking:
        wanted = [term for term in dict.fromkeys(terms(query)) if not term.isdigit()][:_MAX_TERMS]
        totals: dict[int, float] = defaultdict(float)
        matched = set()
        for term in wanted:
            share = _OPERATION_SHARE if term in OPERATION_TERMS else 1.0
            for place, score in self._spread(self._scores(term)).items():
                totals[place] += share * score * self._discounts[place]
                matched.add(term)
        best = heapq.nlargest(limit, totals, key=lambda place: (totals[place], -place))
        return Ranking([self._tables[place] for place in best], _is_weak(wanted, matched))

    def cover(self, query: str, certain: Sequence[Table], limit: int) -> list[Table]:
        """The fewest tables that account for the query's words, after those that are certain."""
        wanted = [term for term in dict.fromkeys(terms(query)) if not term.isdigit()][:_MAX_TERMS]
        fits: list[dict[int, float]] = []
        for term in wanted:
            if scores := self._scores(term):
                share = (_OPERATION_SHARE if term in OPERATION_TERMS else 1) / max(scores.values())
                fits.append({place: share * score for place, score in scores.items()})
        chosen = [self._positions[table.qualified_name] for table in certain]
        while len(chosen) < limit:
            gains: dict[int, float] = defaultdict(float)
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
        """The table's columns that the query's words touch, best first."""
        wanted = {
            other for term in terms(query)[:_MAX_TERMS] for other in (term, *self._related(term))
        }
        scores = {
            column.name: sum(
                map(self._rarity, wanted.intersection(terms(f"{column.name} {column.comment}")))
            )
            for column in table.columns
        }
        return sorted(filter(scores.__getitem__, scores), key=lambda name: -scores[name])

    def _rarity(self, term: str) -> float:
        holders = len(self._postings.get(term, ()))
        return math.log(1 + (len(self._tables) - holders + 0.5) / (holders + 0.5))

    def _related(self, term: str) -> Iterator[str]:
        yield from SYNONYMS.get(term, ())
        if len(term) >= _SHORTEST_PREFIX:
            yield from (term[:end] for end in range(_SHORTEST_PREFIX, min(len(term), 20)))
            start = bisect_left(self._vocabulary, term)
            following = self._vocabulary[start : start + 20]
            yield from takewhile(lambda other: other.startswith(term), following)

    def _scores(self, term: str) -> dict[int, float]:
        rarity = self._rarity(term)
        scores = {place: rarity * count for place, count in self._postings.get(term, {}).items()}
        for other in self._related(term):
            weight = _RELATED_SHARE * min(rarity, self._rarity(other))
            for place, count in self._postings.get(other, {}).items():
                scores[place] = max(scores.get(place, 0), weight * count)
        return scores

    def _spread(self, scores: dict[int, float]) -> dict[int, float]:
        frontier = dict(scores)
        for _ in range(_MAX_JOINS):
            raised = {}
            for place, score in frontier.items():
                passed_on = score * _NEIGHBOUR_SHARE
                for neighbour in self._neighbours[place]:
                    if passed_on > scores.get(neighbour, 0):
                        scores[neighbour] = raised[neighbour] = passed_on
            frontier = raised
        return scores


def _postings(tables: Sequence[Table]) -> dict[str, dict[int, float]]:
    """For each term, the tables that hold it and its saturated count in each."""
    known = Counter(
        word
        for table in tables
        for name in (table.name, *(column.name for column in table.columns))
        for word in words(name)
    )

    def terms_of(name: str) -> set[str]:
        parts = (part for word in words(name) for part in (word, *_halves(word, known)))
        return {stem(part) for part in parts if part not in STOP_WORDS}

    names = [terms_of(table.qualified_name) for table in tables]
    usual_length = sum(map(len, names)) / max(len(names), 1)
    postings: dict[str, dict[int, float]] = defaultdict(dict)
    for place, (table, name) in enumerate(zip(tables, names, strict=True)):
        counts: dict[str, float] = defaultdict(float)
        for term in name:
            # "orders" is more about orders than "order_item_history" is.
            counts[term] += _NAME_WEIGHT / (0.5 + 0.5 * len(name) / usual_length)
        for term in set(terms(table.comment)):
            counts[term] += _NAME_WEIGHT
        for column in table.columns:
            for term in terms_of(column.name).union(terms(column.comment)):
                counts[term] += 1
        for term, count in counts.items():
            postings[term][place] = count * (_SATURATION + 1) / (count + _SATURATION)
    return dict(postings)


def _halves(word: str, known: Counter[str]) -> tuple[str, ...]:
    """Splits a run-together name such as `orderline` into two words that the schema uses."""
    splits = [
        (word[:cut], word[cut:])
        for cut in range(3, len(word) - 1)
        if known[word[:cut]] and known[word[cut:]] and (len(word) - cut > 2 or word[cut:] == "id")
    ]
    return max(splits, key=lambda pair: known[pair[0]] * known[pair[1]], default=())


def _is_weak(wanted: list[str], matched: set[str]) -> bool:
    # Most pairs of Chinese characters straddle two words, so one match is all that can be asked.
    if unspaced := [term for term in wanted if is_unspaced(term)]:
        return matched.isdisjoint(unspaced)
    content = set(wanted) - OPERATION_TERMS
    return 2 * len(content & matched) < max(len(content), 1)
