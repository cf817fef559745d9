"""Stored values, indexed so that a name in a question leads to its stored spelling."""

from bisect import bisect_left
from collections.abc import Iterable, Mapping
from itertools import islice, takewhile
from typing import NamedTuple

from rapidfuzz import fuzz, process

from chains.knowledge.profile.facts import Place
from chains.knowledge.retrieval.vocabulary import OPERATION_TERMS
from chains.text.characters import is_unspaced
from chains.text.words import STOP_WORDS, stem, units

_MAX_QUESTION_UNITS = 1_000
_MAX_PER_MENTION = 4
_CHINESE_GRAMMAR = [*map(list, "是否有无的个不"), ["是", "否"]]
# A prefix that more values share than this is a common word, not a name.
_MAX_COMPLETIONS = 12


class StoredValue(NamedTuple):
    table: str
    column: str
    value: str


def key_of(text: str) -> str:
    return " ".join(units(text))


class ValueIndex:
    def __init__(
        self, values: Mapping[Place, Iterable[str]], earlier: "ValueIndex | None" = None
    ) -> None:
        """`earlier` saves working out again the keys of the values that it holds."""
        known = (
            dict(zip((v.value for v in earlier._values), earlier._keys, strict=True))
            if earlier
            else {}
        )
        entries = sorted(
            (key, StoredValue(table, column, value))
            for (table, column), held in values.items()
            for value in dict.fromkeys(held)
            if (key := known.get(value) or key_of(value))
        )
        self._keys: list[str] = [key for key, _ in entries]
        self._values: list[StoredValue] = [value for _, value in entries]

    def mentioned_in(self, question: str, limit: int) -> list[StoredValue]:
        """Values that the question names, the longest mentions first."""
        asked = units(question)[:_MAX_QUESTION_UNITS]
        mentions = []
        covered = 0
        for start in range(len(asked)):
            end, found = self._longest_mention(asked, start)
            if end > covered and _may_be_a_name(asked[start:end], found[0].value, question):
                mentions.append((len("".join(asked[start:end])), found[:_MAX_PER_MENTION]))
                covered = end
        mentions.sort(key=lambda mention: -mention[0])
        return list(dict.fromkeys(value for _, found in mentions for value in found))[:limit]

    def like(self, text: str, limit: int, table: str = "", column: str = "") -> list[StoredValue]:
        """Values that contain `text`, that it contains, or that are spelt nearly alike."""
        wanted = key_of(text)
        keys = {
            place: self._keys[place]
            for place, value in enumerate(self._values)
            if table in ("", value.table) and column in ("", value.column)
        }
        overlapping = [
            place
            for place, key in keys.items()
            if wanted in key or (len(key) > 2 and f" {key} " in f" {wanted} ")
        ]
        overlapping.sort(key=lambda place: abs(len(keys[place]) - len(wanted)))
        alike = process.extract(wanted, keys, scorer=fuzz.ratio, limit=limit, score_cutoff=70)
        places = dict.fromkeys([*overlapping[:limit], *(place for _, _, place in alike)])
        return [self._values[place] for place in places][:limit] if wanted else []

    def _longest_mention(self, asked: list[str], start: int) -> tuple[int, list[StoredValue]]:
        longest: tuple[int, list[StoredValue]] = (0, [])
        for end in range(start + 1, len(asked) + 1):
            phrase = " ".join(asked[start:end])
            longer = self._starting(f"{phrase} ")
            whole = self._equal(phrase) or self._equal(phrase.removesuffix("s"))
            # 北京 is short for 北京市, and "Acme Trading" for "Acme Trading Ltd".
            is_short_form = end - start > 1 and len(longer) <= _MAX_COMPLETIONS
            if found := whole + (longer if is_short_form else []):
                longest = end, found
            if not longer:
                break
        return longest

    def _equal(self, key: str) -> list[StoredValue]:
        start = bisect_left(self._keys, key)
        return self._values[start : start + self._keys[start : start + 50].count(key)]

    def _starting(self, prefix: str) -> list[StoredValue]:
        """Shortest first. Stops counting once there are too many."""
        start = bisect_left(self._keys, prefix)
        places = takewhile(
            lambda place: self._keys[place].startswith(prefix), range(start, len(self._keys))
        )
        found = [self._values[place] for place in islice(places, _MAX_COMPLETIONS + 1)]
        return sorted(found, key=lambda stored: len(stored.value))


def _may_be_a_name(mention: list[str], value: str, question: str) -> bool:
    """ "in" is not the country code IN, unless the question writes it so."""
    if all(unit.isdigit() for unit in mention) or mention in _CHINESE_GRAMMAR:
        return False
    ordinary = all(
        unit in STOP_WORDS or stem(unit) in OPERATION_TERMS or unit.isdigit() for unit in mention
    )
    if ordinary or (len(mention) == 1 == len(mention[0]) and not is_unspaced(mention[0])):
        return value.isupper() and len(value) > 1 and value in question
    return True
