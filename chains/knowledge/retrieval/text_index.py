"""Finds the short texts, such as example questions, that are nearest to a question."""

import heapq
import math
from collections import defaultdict
from collections.abc import Sequence
from itertools import islice

from chains.text.chinese import simplified
from chains.text.words import terms

_MAX_TERMS = 100


class TextIndex:
    """Ranks by cosine similarity of their rarer words."""

    def __init__(self, texts: Sequence[str]) -> None:
        self._holders = defaultdict(list)
        term_sets = [set(terms(simplified(text))) for text in texts]
        for place, held in enumerate(term_sets):
            for term in held:
                self._holders[term].append(place)
        self._weights = {
            term: math.log(1 + len(texts) / len(holders)) ** 2
            for term, holders in self._holders.items()
        }
        self._lengths = [math.sqrt(sum(map(self._weights.__getitem__, held))) for held in term_sets]

    def nearest(self, query: str, limit: int) -> list[int]:
        scores: dict[int, float] = defaultdict(float)
        asked = terms(simplified(query)) if self._weights else []
        shared = (term for term in dict.fromkeys(asked) if term in self._weights)
        for term in islice(shared, _MAX_TERMS):
            for place in self._holders[term]:
                scores[place] += self._weights[term] / self._lengths[place]
        return heapq.nlargest(limit, scores, key=lambda place: (scores[place], -place))
