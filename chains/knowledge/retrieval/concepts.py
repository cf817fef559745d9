"""A question as concepts: each of its words, with every key that the schema has for it."""

import math
import re
from collections import Counter
from collections.abc import Collection, Iterator
from itertools import islice, pairwise, product
from typing import NamedTuple

from chains.knowledge.retrieval.keys import INITIALS, MEANT, PAIR, SPELLED, Keys
from chains.knowledge.retrieval.name_keys import NameKeys
from chains.knowledge.retrieval.stand_ins import StandIns
from chains.knowledge.retrieval.vocabulary import ASKING_TERMS, OPERATION_TERMS
from chains.text import chinese
from chains.text.business_words import FUNCTION_WORDS
from chains.text.characters import is_unspaced, narrow
from chains.text.words import STOP_WORDS, stem, words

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
        self._stand_ins = StandIns(keys, names.short_forms)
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
            if keys := self._stand_ins.in_ordinary_names(term):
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
        keys = self._stand_ins.of_english(word)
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
            written.append(Concept(term, self._stand_ins.of_english(word), share))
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
                concepts.append(Concept(word, self._stand_ins.of_chinese(word), share, True))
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
