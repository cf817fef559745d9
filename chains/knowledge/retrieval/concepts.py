"""A question as concepts: each of its words, with every key that the schema has for it."""

import math
import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from itertools import islice, pairwise, product, takewhile
from typing import NamedTuple

from chains.knowledge.retrieval.name_keys import (
    INITIALS,
    MEANT,
    PAIR,
    PART,
    SPELLED,
    Keys,
    NameKeys,
    is_plain,
    spellings,
)
from chains.knowledge.retrieval.vocabulary import ASKING_TERMS, OPERATION_TERMS, SYNONYMS
from chains.text import chinese
from chains.text.business_words import FUNCTION_WORDS
from chains.text.characters import is_unspaced, narrow
from chains.text.words import STOP_WORDS, stem, words

_RELATED_SHARE = 0.6  # for a synonym, a longer form or a likely abbreviation
_MEANT_SHARE = 0.8
_SAME_MEANING_SHARE = 0.5  # for another Chinese word with the same English
_INNER_WORD_SHARE = 0.6
_LAST_CHARACTER_SHARE = 0.4
_WORD_INITIALS_SHARE = 0.8
_SHORTEST_PREFIX = 4
_LONGEST_SHORT_FORM = 10
_LONGEST_WORD = 30
_VOWEL = re.compile("[aeiou]")

_Found = Iterator[tuple[str, float]]

_OPERATION_SHARE = 0.3
_ONE_CHARACTER_SHARE = 0.7
_PAIR_SHARE = 0.3
_INITIALS_SHARE = 0.6
_REPETITION = 0.5
_SURE_ENOUGH = 0.5
_CLEAR = 0.8
_MAX_TERMS = 100
_MAX_CHINESE_CHARACTERS = 200
_MAX_CHARACTERS = 20_000
_IDENTIFIER = re.compile(r"\b[0-9a-f]{8}(?:-?[0-9a-f]{4}){4}[0-9a-f]{8}\b", re.I | re.A)
# After one of these, or in the plural, "list" or "return" is a thing and not an order.
_AS_A_NOUN = re.compile(
    r"\b(?:the|each|a|per|\w{3,}ing) (list|return|show|display)|\b(list|return|show)s\b"
)


class Equivalents:
    """The keys that may stand for a word: synonyms, short forms, translations and pinyin.

    It gives only keys that the schema holds, each with how surely it stands for the word.
    """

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
                yield key, _WORD_INITIALS_SHARE if key.startswith(INITIALS) else 1.0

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


class Concept(NamedTuple):
    """`keys` says how surely each stands for `text`, and `share` how much the concept counts."""

    text: str
    keys: Keys
    share: float
    is_translated: bool = False

    @property
    def sureness(self) -> float:
        return max(self.keys.values(), default=0)


class Reading(NamedTuple):
    concepts: list[Concept]
    is_weak: bool


class ConceptReader:
    def __init__(self, keys: Collection[str], names: NameKeys) -> None:
        self._keys = keys
        self._short_forms = names.short_forms
        self._names_are_english = names.are_english
        self._equivalents = Equivalents(keys, names.short_forms)
        self._last: tuple[str, Reading] | None = None

    def read(self, query: str) -> Reading:
        """Everything that may help to rank. A prompt asks again for each table that it details."""
        last = self._last
        if last is None or last[0] != query:
            last = self._last = query, self._read(_cleaned(query))
        return last[1]

    def read_closely(self, query: str) -> list[Concept]:
        """For choosing few tables: a guess is used only where the words as written fall short."""
        query = _cleaned(query)
        written, guessed = [], []
        for term, word in _words_by_term(query).items():
            share = _OPERATION_SHARE if term in OPERATION_TERMS else 1.0
            if keys := self._equivalents.in_ordinary_names(term):
                written.append(Concept(term, keys, share))
            else:
                guessed.append(Concept(term, self._likely_keys(word), share))
        guessed += self._needed_translations(query)
        return written + [c._replace(share=c.share * c.sureness) for c in guessed if c.keys]

    def _needed_translations(self, query: str) -> list[Concept]:
        """None where the schema has the question's own words, or too few of them translate."""
        translated = self._translated(query)
        missing = [concept for concept in translated if not self._is_written(concept.text)]
        if len(missing) < len(translated):
            missing = [concept for concept in missing if len(concept.text) > 1]
            is_needed = len(missing) > sum(self._is_written(c.text) for c in translated)
        else:
            is_needed = not _is_mostly_unknown(translated)
        return missing if is_needed else []

    def _likely_keys(self, word: str) -> Keys:
        """Where names are English, a word that they lack is more often a value than a name."""
        keys = self._equivalents.of_english(word)
        if not self._names_are_english:
            return keys
        return {key: sure for key, sure in keys.items() if sure >= _CLEAR and key[0] != MEANT}

    def _read(self, query: str) -> Reading:
        found = words(query)
        times = Counter(map(stem, found))
        nouns = {"".join(groups) for groups in _AS_A_NOUN.findall(query.lower())}
        written = []
        for term, word in _words_by_term(query).items():
            is_operation = (term in OPERATION_TERMS or term in ASKING_TERMS) and term not in nouns
            share = _OPERATION_SHARE if is_operation else 1.0
            share *= 1 + _REPETITION * math.log(times[term])
            written.append(Concept(term, self._equivalents.of_english(word), share))
        translated = self._translated(query)
        phrases = dict([*self._english_phrases(found[: 2 * _MAX_TERMS]), *_spelled_phrases(query)])
        concepts = [
            *written,
            *translated,
            *(
                Concept(key, {key: 1.0}, share)
                for key, share in phrases.items()
                if key in self._keys
            ),
        ]
        return Reading([c for c in concepts if c.keys], _is_weak(written, translated))

    def _translated(self, query: str) -> list[Concept]:
        concepts = []
        for word in dict.fromkeys(word for run in _chinese_words(query) for word in run):
            if word not in FUNCTION_WORDS:
                usual = stem(next(iter(chinese.in_english(word)), ""))
                share = _OPERATION_SHARE if usual in OPERATION_TERMS else 1.0
                share *= _ONE_CHARACTER_SHARE if len(word) == 1 else 1.0
                concepts.append(Concept(word, self._equivalents.of_chinese(word), share, True))
        return concepts

    def _is_written(self, word: str) -> bool:
        return any(pair in self._keys for pair in words(word))

    def _english_phrases(self, found: list[str]) -> Iterator[tuple[str, float]]:
        """Words in a row that one name has in a row, or by their initials: `gdp`."""
        for one, other in pairwise(stem(word) for word in found if word not in STOP_WORDS):
            yield f"{PAIR}{one} {other}", _PAIR_SHARE
        for length, start in product((3, 4), range(len(found))):
            phrase = found[start : start + length]
            initials = "".join(word[0] for word in phrase)
            if (
                len(phrase) == length
                and initials in self._short_forms
                and STOP_WORDS.isdisjoint(phrase)
            ):
                yield stem(initials), _INITIALS_SHARE


def _spelled_phrases(query: str) -> Iterator[tuple[str, float]]:
    """Two Chinese words in a row as one name spells them: `ddje` for 订单金额."""
    for run in _chinese_words(query):
        for pair in pairwise(word for word in run if word != "的"):
            if FUNCTION_WORDS.isdisjoint(pair):
                for one, other in product(*map(chinese.readings, pair)):
                    yield INITIALS + "".join(sound[0] for sound in one + other), _INITIALS_SHARE
                    yield SPELLED + "".join(one[-1:] + other[:1]), _PAIR_SHARE


def _is_weak(written: list[Concept], translated: list[Concept]) -> bool:
    # Most pairs of Chinese characters straddle two words, so one match is all that can be asked.
    pairs = [concept for concept in written if is_unspaced(concept.text)]
    if any(pair.keys for pair in pairs):
        return False
    return _is_mostly_unknown(translated if pairs else written)


def _is_mostly_unknown(concepts: list[Concept]) -> bool:
    content = _content(concepts)
    return 2 * sum(concept.sureness >= _SURE_ENOUGH for concept in content) < max(len(content), 1)


def _content(concepts: list[Concept]) -> list[Concept]:
    """Those that say where the data is. Pairs of characters are counted as the words they form."""
    return [
        concept
        for concept in concepts
        if concept.share >= _ONE_CHARACTER_SHARE
        and (concept.is_translated or not is_unspaced(concept.text))
    ]


def _cleaned(query: str) -> str:
    return chinese.simplified(_IDENTIFIER.sub(" ", narrow(query[:_MAX_CHARACTERS])))


def _words_by_term(query: str) -> dict[str, str]:
    by_term = {stem(w): w for w in words(query) if w not in STOP_WORDS and not w.isdigit()}
    return dict(islice(by_term.items(), _MAX_TERMS))


def _chinese_words(query: str) -> list[tuple[str, ...]]:
    runs = " ".join(chinese.HAN_RUN.findall(query))[:_MAX_CHINESE_CHARACTERS]
    return [chinese.split(run) for run in runs.split()]
