"""Queries that a curator verified: the one for the same question, and those for similar ones."""

import heapq
import math
import re
import threading
from collections import defaultdict
from itertools import islice
from typing import NamedTuple, Protocol

from chains.text.characters import UNSPACED, narrow
from chains.text.words import terms

_WORD = rf"[^\W{UNSPACED}]"
_NEEDLESS_SPACE = re.compile(rf"(?<!{_WORD}) | (?!{_WORD})")
# Without its space, "1, 200" or "1. 5" would be one number. Narrowed, 10² would be 102.
_BETWEEN_NUMBERS = re.compile(r"(?<=\d,) (?=\d{3}(?!\d))|(?<=\d\.) (?=\d)|(?<=\d) (?=\.\d)")
_POWER = re.compile(r"(?<=\d)(?=[⁰¹²³⁴-⁹])")
# A search reads no more than this many holders of a word, so its cost does not grow with them.
_HOLDERS_READ = 60
_MAX_TERMS = 12
_LEAST_LIKENESS = 0.3


class VerifiedQuery(NamedTuple):
    id: str
    revision: int
    question: str
    sql: str


def question_key(question: str) -> str:
    """The same for questions that differ only in case, spacing, width or end punctuation."""
    words = narrow(_POWER.sub("^", question)).casefold().split()
    spaced = " ".join(words).rstrip("?.!。,;:~ ")
    return _NEEDLESS_SPACE.sub("", _BETWEEN_NUMBERS.sub("\t", spaced))


class VerifiedIndex:
    """One thread may change it while others read."""

    def __init__(self) -> None:
        self._by_id: dict[str, tuple[VerifiedQuery, frozenset[str]]] = {}
        self._by_key: dict[str, VerifiedQuery] = {}
        self._holders: dict[str, dict[str, None]] = defaultdict(dict)
        self._lock = threading.Lock()

    def __len__(self) -> int:
        return len(self._by_id)

    def add(self, query: VerifiedQuery) -> None:
        words = frozenset(terms(query.question))
        with self._lock:
            self._by_id[query.id] = query, words
            self._by_key[question_key(query.question)] = query
            for word in words:
                self._holders[word][query.id] = None

    def remove(self, name: str) -> None:
        with self._lock:
            if known := self._by_id.pop(name, None):
                self._by_key.pop(question_key(known[0].question), None)
                for word in known[1]:
                    del self._holders[word][name]

    def same(self, question: str) -> VerifiedQuery | None:
        return self._by_key.get(question_key(question)) if self._by_key else None

    def similar(self, question: str, limit: int) -> list[VerifiedQuery]:
        asked = set(terms(question))
        with self._lock:
            counts = {word: len(self._holders.get(word, ())) for word in asked}
            weights = {w: math.log(1 + len(self) / count) for w, count in counts.items() if count}
            rarest = heapq.nlargest(_MAX_TERMS, weights, key=lambda word: (weights[word], word))
            names = {
                n for word in rarest for n in islice(reversed(self._holders[word]), _HOLDERS_READ)
            }
            candidates = [self._by_id[name] for name in names]
        scored = [
            (sum(weights[word] for word in shared) * likeness, query)
            for query, words in candidates
            if (likeness := len(shared := words & asked) / math.sqrt(len(words) * len(asked)))
            >= _LEAST_LIKENESS
        ]
        return [query for _, query in heapq.nlargest(limit, scored)]


class VerifiedQueries(Protocol):
    """Where the SQL agent finds them."""

    async def of(self, database: str) -> VerifiedIndex: ...

    async def set_aside(self, database: str, query: VerifiedQuery, fault: str) -> None:
        """It no longer runs."""
