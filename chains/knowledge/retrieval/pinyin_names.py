"""Keys for names in pinyin (`dingdan`) or its initials (`ddje`)."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from itertools import groupby

from chains.knowledge.retrieval.keys import INITIALS, SPELLED, Keys, meanings, spellings
from chains.text import pinyin
from chains.text.business_words import BUSINESS_WORDS
from chains.text.chinese import dictionary

_ENGLISH_ENDING = re.compile(r"(?<=..)(?:id|no|name|code|type)$")
_SHARE_THAT_IS_A_HABIT = 0.25
_SOME_HABIT = 0.4
_CHANCE_OF_INITIALS = 0.3
_RARER_WORD = 0.6  # for a dictionary's word, beside a business word
_MOST_MEANINGS = 8


class PinyinNames:
    """`date` could be pinyin and `sms` initials, so each counts by how usual that is here."""

    def __init__(self, names: Iterable[list[str]], is_english: Callable[[str], bool]) -> None:
        """Each of `names` is given as its words."""
        found = {word for name in names for word in _with_syllables_joined(name) if word.isalpha()}
        latin = set(filter(str.isascii, found))
        self._foreign = foreign = {word for word in latin if not is_english(word)}
        self.english_share = (len(latin) - len(foreign)) / max(len(found), 1)
        self._pinyin_habit = _habit(sum(bool(_pairs(word)) for word in foreign), len(latin))
        self._initials_habit = _habit(sum(map(pinyin.look_like_initials, foreign)), len(latin))
        self._meanings = self._read_meanings(latin)

    def keys_of(self, name: list[str]) -> Iterator[tuple[str, float]]:
        for key, weight in (*self._syllables(name), *self._initials(name)):
            yield key, weight
            for meant, sureness in self._meanings.get(key, ()):
                yield meant, weight * sureness

    def word_count(self, term: str) -> float:
        """A Chinese word has about two characters, however they are written."""
        if self._pinyin_habit == 1 and term.isascii():
            return max(1, (len(_pairs(term)) + 1) / 2)
        if self._initials_habit == 1 and pinyin.may_be_initials(term):
            return max(1, len(term) / 2)
        return 1

    def _syllables(self, name: list[str]) -> Iterator[tuple[str, float]]:
        for word in _with_syllables_joined(name):
            if word in self._foreign or self._pinyin_habit == 1:
                yield from ((SPELLED + pair, 1.0) for pair in _pairs(word))
            if self._pinyin_habit > _SOME_HABIT and pinyin.is_syllable(word):
                yield SPELLED + word, self._pinyin_habit

    def _initials(self, name: list[str]) -> Iterator[tuple[str, float]]:
        trust = max(self._initials_habit, _CHANCE_OF_INITIALS)
        for word in name:
            if word not in self._foreign and (self._initials_habit < 1 or len(word) > 4):
                continue
            if not pinyin.may_be_initials(letters := _ENGLISH_ENDING.sub("", word)):
                continue
            # Two letters fit many words by chance; four seldom do.
            yield INITIALS + letters, max(trust, min(1, len(letters) / 4))
            for length in range(2, min(len(letters), 5)):
                for start in range(len(letters) - length + 1):
                    rest = len(letters) - start - length
                    # Most words have two characters, and few have one.
                    likelihood = 0.5 if 1 in (start, rest) else 1 if start % 2 == 0 else 0.7
                    yield INITIALS + letters[start : start + length], trust * likelihood

    def _read_meanings(self, latin: Collection[str]) -> dict[str, list[tuple[str, float]]]:
        """English for the keys. Only a schema that is written this way loads the dictionary."""
        if self._pinyin_habit <= _SOME_HABIT and self._initials_habit < 1:
            return {}
        # Any two initials fit hundreds of the dictionary's words, so only these are tried.
        candidates = [(key, word, 1.0) for word in BUSINESS_WORDS for key in spellings(word)]
        if self._pinyin_habit > _SOME_HABIT:
            open_keys = {SPELLED + pair for word in latin for pair in _pairs(word)}
            open_keys -= {key for key, _, _ in candidates}
            spelled = ((SPELLED + letters, word) for letters, word in dictionary().spellings())
            candidates += [(key, word, _RARER_WORD) for key, word in spelled if key in open_keys]
        found: dict[str, Keys] = defaultdict(dict)
        for key, word, likelihood in candidates:
            for meant, sureness in meanings(word):
                found[key][meant] = max(found[key].get(meant, 0), likelihood * sureness)
        return {
            key: sorted(keys.items(), key=lambda pair: -pair[1])[:_MOST_MEANINGS]
            for key, keys in found.items()
        }


def _habit(count: int, among: int) -> float:
    """From 0 to 1. One name is no habit, however small the schema."""
    return min(1, count / among / _SHARE_THAT_IS_A_HABIT) if count > 1 else 0


def _pairs(word: str) -> list[str]:
    return pinyin.syllable_pairs(word) or pinyin.syllable_pairs(_ENGLISH_ENDING.sub("", word))


def _with_syllables_joined(name: list[str]) -> Iterator[str]:
    """`ding_dan` as `dingdan`."""
    for is_syllable, run in groupby(name, pinyin.is_syllable):
        found = list(run)
        yield from ["".join(found)] if is_syllable else found
