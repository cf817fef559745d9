"""The keys under which a schema's names and comments are indexed.

A key is a stem, a pair of Chinese characters, or one of the marked kinds below.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import groupby, pairwise

from chains.database.catalog.schema import Column, Table
from chains.knowledge.retrieval.vocabulary import NAME_WORDS
from chains.text import chinese, english, pinyin
from chains.text.business_words import BUSINESS_WORDS
from chains.text.chinese import dictionary
from chains.text.words import STOP_WORDS, stem, terms, words

MEANT = "="  # the stem of an English word for something written in Chinese or pinyin
SPELLED = "~"  # one or two syllables of pinyin
INITIALS = "^"  # the first letters of syllables
PART = "+"  # the stem of a word in a name that runs words together
PAIR = "&"  # two stems in a row

Keys = dict[str, float]  # each with a weight from 0 to 1

_LEAST_SURENESS = 0.5
_MOST_MEANINGS = 6

_ENGLISH_ENDING = re.compile(r"(?<=..)(?:id|no|name|code|type)$")
_SHARE_THAT_IS_A_HABIT = 0.25
_SOME_HABIT = 0.4
_CHANCE_OF_INITIALS = 0.3
_RARER_WORD = 0.6  # for a dictionary's word, beside a business word
_MOST_MEANINGS_OF_A_SPELLING = 8

_LONGEST_KNOWN_PART = 8
_LONGEST_PREFIX = 4
_PREFIX_SHARE = 0.25  # of a word, in the length of a table's name
_LONGEST_COMMENT = 300  # characters that are translated
_MOSTLY = 0.7
_REMEMBERED = 1_024


def is_plain(key: str) -> bool:
    return not key.startswith((MEANT, SPELLED, INITIALS, PART, PAIR))


def spellings(word: str) -> Iterator[str]:
    """The keys of the names that spell a Chinese word in pinyin or by its initials."""
    for reading in chinese.readings(word):
        yield SPELLED + "".join(reading[:2])
        if len(reading) > 1:
            yield INITIALS + "".join(syllable[0] for syllable in reading)


@lru_cache(maxsize=8_192)
def meanings(word: str) -> tuple[tuple[str, float], ...]:
    """The keys of a Chinese word's likeliest translations."""
    likeliest = sorted(chinese.in_english(word).items(), key=lambda pair: -pair[1])
    return tuple(
        (MEANT + stem(english), sureness)
        for english, sureness in likeliest[:_MOST_MEANINGS]
        if sureness >= _LEAST_SURENESS
    )


def translated(text: str) -> Iterator[tuple[str, float]]:
    for run in chinese.HAN_RUN.findall(text):
        for word in chinese.split(chinese.simplified(run)):
            yield from meanings(word)


class PinyinNames:
    """Keys for names in pinyin (`dingdan`) or its initials (`ddje`).

    `date` could be pinyin and `sms` initials, so each counts by how usual that is here.
    """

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
            key: sorted(keys.items(), key=lambda pair: -pair[1])[:_MOST_MEANINGS_OF_A_SPELLING]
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


class NameKeys:
    """Reads each name by the habits of the whole schema."""

    def __init__(self, tables: Sequence[Table]) -> None:
        names = [words(name) for t in tables for name in (t.name, *(c.name for c in t.columns))]
        self._counts = Counter(word for name in names for word in name)
        latin = [word for word in self._counts if word.isascii() and word.isalpha()]
        known = NAME_WORDS.union(word for word in latin if len(word) <= _LONGEST_KNOWN_PART)
        self._parts = {word: parts for word in latin if (parts := english.parts_of(word, known))}
        pieces = {piece for word in latin for piece in (word, *self._parts.get(word, ()))}
        self.short_forms = {piece for piece in pieces if not english.is_word(piece)}
        self._pinyin = PinyinNames(names, self._is_english)
        self.are_english = self._pinyin.english_share >= _MOSTLY
        # Schemas repeat their names, but the keys of them all would outweigh the index.
        self.of_name = lru_cache(_REMEMBERED)(self._of_name)
        self.of_comment = lru_cache(_REMEMBERED)(_of_comment)

    def of_column(self, column: Column) -> Keys:
        of_name = self.of_name(column.name)
        if not column.comment:
            return of_name
        keys = self.of_comment(column.comment)
        return keys | {key: max(weight, keys.get(key, 0)) for key, weight in of_name.items()}

    def of_title(self, table: Table) -> Keys:
        """The share of the table's name that each key makes up. A short comment is a name too."""
        found = words(table.name)
        sequence = self._sequence(found)
        length = sum(map(self._pinyin.word_count, dict.fromkeys(sequence)))
        if sequence[1:] and 1 < len(found[0]) <= _LONGEST_PREFIX and found[0] in self.short_forms:
            length -= 1 - _PREFIX_SHARE
        keys = {
            key: weight / max(length, 1)
            for key, weight in self.of_name(table.name).items()
            if not key.startswith(PAIR)
        }
        length = max(len(words(table.comment.removesuffix("表"))), 1)
        for key, weight in self.of_comment(table.comment).items():
            keys[key] = max(keys.get(key, 0), weight / length)
        return keys

    def _of_name(self, name: str) -> Keys:
        found = words(chinese.simplified(name))
        halves = (part for word in found for part in (word, *self._halves(word)))
        keys = {stem(part): 1.0 for part in halves if part not in STOP_WORDS}
        sequence = self._sequence(found)
        keys |= {PART + term: 1.0 for term in sequence if term not in keys}
        keys |= {f"{PAIR}{one} {other}": 1.0 for one, other in pairwise(sequence)}
        for key, weight in (*self._pinyin.keys_of(found), *translated(name)):
            keys[key] = max(keys.get(key, 0), weight)
        return keys

    def _sequence(self, found: list[str]) -> list[str]:
        """The stems that say something, in order."""
        parts = (part for word in found for part in self._parts.get(word) or [word])
        return [stem(p) for p in parts if len(p) > 1 and p not in STOP_WORDS and not p.isdigit()]

    def _is_english(self, word: str) -> bool:
        if parts := self._parts.get(word):
            return all(map(english.is_word, parts))
        return word in NAME_WORDS or (english.is_listed if len(word) > 2 else english.is_word)(word)

    def _halves(self, word: str) -> tuple[str, ...]:
        """Splits even a true word, such as `airport`, into two that the schema uses."""
        known = self._counts
        splits = [
            (word[:cut], word[cut:])
            for cut in range(3, len(word) - 1)
            if word[:cut] in known and word[cut:] in known
            if len(word) - cut > 2 or word[cut:] == "id"
        ]
        return max(splits, key=lambda pair: known[pair[0]] * known[pair[1]], default=())


def _of_comment(comment: str) -> Keys:
    meant = sorted(translated(comment[:_LONGEST_COMMENT]), key=lambda pair: pair[1])
    return dict(meant) | dict.fromkeys(terms(chinese.simplified(comment)), 1.0)
