"""The keys under which a schema's names and comments are indexed."""

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise

from chains.database.catalog.schema import Column, Table
from chains.knowledge.retrieval.keys import PAIR, PART, Keys, translated
from chains.knowledge.retrieval.pinyin_names import PinyinNames
from chains.knowledge.retrieval.vocabulary import NAME_WORDS
from chains.text import chinese, english
from chains.text.words import STOP_WORDS, stem, terms, words

_LONGEST_KNOWN_PART = 8
_LONGEST_PREFIX = 4
_PREFIX_SHARE = 0.25  # of a word, in the length of a table's name
_LONGEST_COMMENT = 300  # characters that are translated
_MOSTLY = 0.7
_REMEMBERED = 1_024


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
