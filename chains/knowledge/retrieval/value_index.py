"""Stored values, indexed so that a name in a question leads to its stored spelling."""

from bisect import bisect_left
from collections.abc import Iterable, Mapping
from itertools import islice, takewhile
from typing import NamedTuple

from rapidfuzz import fuzz, process

from chains.knowledge.profile.facts import Place
from chains.text.words import units

_MAX_QUESTION_UNITS = 1_000
# A prefix that more values share than this is a common word, not a name.
_MAX_COMPLETIONS = 12


class StoredValue(NamedTuple):
    table: str
    column: str
    value: str


class Mention(NamedTuple):
    """`asked` is the whole question, in units."""

    asked: list[str]
    start: int
    end: int
    values: list[StoredValue]

    @property
    def said(self) -> list[str]:
        return self.asked[self.start : self.end]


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

    def mentions(self, question: str) -> list[Mention]:
        """Where the question has the words of stored values, the longest first."""
        asked = units(question)[:_MAX_QUESTION_UNITS]
        mentions = []
        covered = 0
        for start in range(len(asked)):
            end, found = self._longest_mention(asked, start)
            if end > covered and not all(unit.isdigit() for unit in asked[start:end]):
                mentions.append(Mention(asked, start, end, found))
                covered = end
        return sorted(mentions, key=lambda mention: -len("".join(mention.said)))

    def spelt(self, text: str) -> list[StoredValue]:
        return self._equal(key_of(text))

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
