"""Which tables hold each key, and how well each table fits one concept."""

import math
from array import array
from collections import defaultdict
from collections.abc import Collection, Sequence

from chains.database.catalog.schema import Table
from chains.knowledge.retrieval.concepts import Concept
from chains.knowledge.retrieval.keys import Keys, is_plain
from chains.knowledge.retrieval.name_keys import NameKeys

Scores = dict[int, float]  # by a table's position

_SATURATION = 1.2  # BM25's k1
_NAME_WEIGHT = 2.0
_WIDTH_PENALTY = 0.15  # BM25's b, for the tables that are wider than usual
_USUAL_WIDTH = 20
_DOUBT = 4  # the power of a key's sureness by which its tables count as holding the word


class _Holders:
    """The tables that hold one key, and a value for each, in a sixth of the room of a dict."""

    __slots__ = ("places", "values")

    def __init__(self) -> None:
        self.places, self.values = array("I"), array("d")

    def add(self, place: int, value: float) -> None:
        self.places.append(place)
        self.values.append(value)


class Postings:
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
