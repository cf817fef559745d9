"""The keys that may stand for a word in a schema: synonyms, short forms, translations, pinyin."""

import re
from bisect import bisect_left
from collections.abc import Collection, Iterable, Iterator
from itertools import takewhile

from chains.knowledge.retrieval.keys import INITIALS, MEANT, PART, Keys, is_plain, spellings
from chains.knowledge.retrieval.vocabulary import SYNONYMS
from chains.text import chinese
from chains.text.business_words import FUNCTION_WORDS
from chains.text.words import stem

_RELATED_SHARE = 0.6  # for a synonym, a longer form or a likely abbreviation
_MEANT_SHARE = 0.8
_SAME_MEANING_SHARE = 0.5  # for another Chinese word with the same English
_INNER_WORD_SHARE = 0.6
_LAST_CHARACTER_SHARE = 0.4
_INITIALS_SHARE = 0.8
_SHORTEST_PREFIX = 4
_LONGEST_SHORT_FORM = 10
_LONGEST_WORD = 30
_VOWEL = re.compile("[aeiou]")

_Found = Iterator[tuple[str, float]]


class StandIns:
    """Gives only keys that the schema holds, each with how surely it stands for the word."""

    def __init__(self, keys: Collection[str], short_forms: Collection[str]) -> None:
        self._keys = keys
        self._plain_keys = sorted(filter(is_plain, keys))
        self._short_forms = short_forms
        self._beginnings = {
            form[:end]
            for form in short_forms
            if len(form) <= _LONGEST_SHORT_FORM
            for end in range(1, len(form) + 1)
        }

    def in_ordinary_names(self, term: str) -> Keys:
        return self._held(self._related(term))

    def of_english(self, word: str) -> Keys:
        return self._held(self._english(word, _MEANT_SHARE))

    def of_chinese(self, word: str) -> Keys:
        keys = list(self._chinese(word))
        for inner in chinese.inner_words(word):
            keys += [(key, _INNER_WORD_SHARE * sure) for key, sure in self._chinese(inner)]
        if len(word) > 1:
            # A compound ends in its kind: 货车 is a 车.
            last = chinese.in_english(word[-1]).items()
            keys += [(stem(english), _LAST_CHARACTER_SHARE * sure) for english, sure in last]
        return self._held(keys)

    def _chinese(self, word: str) -> _Found:
        for english, sureness in chinese.in_english(word).items():
            for key, weight in self._english(english, _SAME_MEANING_SHARE):
                yield key, sureness * weight
        if word not in FUNCTION_WORDS:
            for key in spellings(word):
                yield key, _INITIALS_SHARE if key.startswith(INITIALS) else 1.0

    def _english(self, word: str, meant_share: float) -> _Found:
        term = stem(word)
        for key, weight in (*self._related(term), *self._abbreviations(word)):
            yield from ((key, weight), (PART + key, weight))
        yield MEANT + term, meant_share
        yield from (
            (MEANT + other, meant_share * _RELATED_SHARE) for other in SYNONYMS.get(term, ())
        )

    def _related(self, term: str) -> _Found:
        yield term, 1.0
        related = [*SYNONYMS.get(term, ())]
        if len(term) >= _SHORTEST_PREFIX:
            related += (term[:end] for end in range(_SHORTEST_PREFIX, min(len(term), 20)))
            start = bisect_left(self._plain_keys, term)
            following = self._plain_keys[start : start + 20]
            related += takewhile(lambda other: other.startswith(term), following)
        yield from ((other, _RELATED_SHARE) for other in related)

    def _abbreviations(self, word: str) -> _Found:
        """The schema's short forms that begin `word` (`emp`) or skip through it (`bldg`)."""
        forms = {word[0]}
        for letter in word[1:_LONGEST_WORD]:
            forms |= self._beginnings.intersection([form + letter for form in forms])
        singular = re.sub("(?<=...)ies$", "y", word).removesuffix("s")
        consonants = singular[:1] + _VOWEL.sub("", singular[1:])
        for form in sorted(forms):
            if len(form) < 3 or form not in self._short_forms:
                continue
            if form == consonants:
                yield stem(form), 0.9
            elif word.startswith(form):
                yield stem(form), _RELATED_SHARE if len(form) == 3 else 0.8
            elif consonants.startswith(form):
                yield stem(form), _RELATED_SHARE
            elif _is_contraction(form, singular):
                yield stem(form), 0.5

    def _held(self, keys: Iterable[tuple[str, float]]) -> Keys:
        held: Keys = {}
        for key, weight in keys:
            if key in self._keys and weight > held.get(key, 0):
                held[key] = weight
        return held


def _is_contraction(form: str, word: str) -> bool:
    """A beginning, then consonants: `dept`, `acct`. Three letters must reach the end: `mgr`."""
    kept = sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], zip(form, word, strict=False)))
    return not _VOWEL.search(form[kept:]) and (len(form) > 3 or word.rstrip("e")[-1:] == form[-1])
