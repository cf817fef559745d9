"""A request's glossary: finds its terms in a passage, and their renderings in the translation."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple, Protocol

import regex

from chains.errors import InputError
from chains.runtime.lanes import stop_if_abandoned
from chains.text.characters import narrow
from chains.text.languages import find_language
from chains.translation.schemas import RunOptions

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
# A word, or one character where words are not set apart or take particles.
_UNIT = regex.compile(rf"[[\p{{L}}\p{{M}}\p{{N}}_]--[{_UNSPACED}]]+|\S", regex.VERSION1)
_INFLECTED_WORD = regex.compile(r"[\p{Latin}\p{Cyrillic}\p{Greek}]{4,}")
_SHORT_WORD = regex.compile(r"\p{Latin}{1,3}")
_UMLAUTS = str.maketrans("äöüÄÖÜ", "aouAOU")


def _units(text: str) -> list[str]:
    return _UNIT.findall(narrow(text).replace("’", "'"))


def _folded(units: list[str]) -> tuple[str, ...]:
    return tuple(unit.casefold() for unit in units)


class Glossary:
    """Terms match whole words in any case, but an acronym only in capitals: IT is not "it"."""

    def __init__(self, renderings: Mapping[str, str]) -> None:
        self._renderings = renderings
        self._terms: dict[tuple[str, ...], list[str]] = {}
        self._lengths: dict[str, set[int]] = {}
        for term in renderings:
            stop_if_abandoned()
            if key := _folded(_units(term)):
                self._terms.setdefault(key, []).append(term)
                self._lengths.setdefault(key[0], set()).add(len(key))

    def required_in(self, text: str) -> dict[str, str]:
        """Where terms overlap, the longest counts."""
        if not self._terms:
            return {}
        return {term: self._renderings[term] for term in self._found(_units(text))}

    def relevant_to(self, text: str) -> dict[str, str]:
        """Also the terms that seem to be there in the plural, which is too unsure to insist on."""
        if not self._terms:
            return {}
        singulars = [u.removesuffix("s") if len(u) > 3 else u for u in _units(text)]
        plural = {term: self._renderings[term] for term in self._found(singulars)}
        return self.required_in(text) | plural

    def _found(self, units: list[str]) -> Iterator[str]:
        folded = _folded(units)
        at = 0
        while at < len(units):
            for length in sorted(self._lengths.get(folded[at], ()), reverse=True):
                terms = self._terms.get(folded[at : at + length], [])
                exact = [term for term in terms if _units(term) == units[at : at + length]]
                if matches := exact or [term for term in terms if not term.isupper()]:
                    yield matches[0]
                    at += length - 1
                    break
            at += 1


def is_rendered(rendering: str, translation: str) -> bool:
    """Allows for inflection and compounds: "policies", "базы", "Häuser", "Rathaus"."""
    pattern = r"\s?".join(map(_pattern_of, _units(rendering.translate(_UMLAUTS))))
    if _SHORT_WORD.fullmatch(rendering):
        # "AI" is not in "said", nor "cat" in "education".
        pattern = rf"\b{pattern}(?:e?[sn]|[ex])?\b"
    words = _folded(_units(translation.translate(_UMLAUTS)))
    return regex.search(pattern, " ".join(words)) is not None


def _pattern_of(unit: str) -> str:
    word = unit.casefold()
    if unit.isupper() or not _INFLECTED_WORD.fullmatch(word):
        return regex.escape(word)
    stem = regex.sub(r"[aeiouyаяоеыийь]{1,2}$", "", word)
    return regex.escape(stem if len(stem) >= 3 else word) + r"\w{0,4}"


class SavedGlossary(NamedTuple):
    language: str
    terms: dict[str, str]


class Glossaries(Protocol):
    async def find(self, name: str) -> SavedGlossary | None:
        """Looks only among the current caller's glossaries."""


async def terms_for(request: RunOptions, glossaries: Glossaries | None) -> dict[str, str]:
    if not (name := request.glossary_name.strip()):
        return request.glossary
    if not (saved := None if glossaries is None else await glossaries.find(name)):
        raise no_glossary(name)
    own, wanted = find_language(saved.language), find_language(request.language)
    if (own.code or own.name) != (wanted.code or wanted.name):
        raise InputError.of(
            "translation.glossary_language",
            "The glossary {name!r} is for {own}, not {wanted}.",
            name=name,
            own=own.name,
            wanted=wanted.name,
        )
    return saved.terms | request.glossary


def no_glossary(name: str) -> InputError:
    return InputError.of(
        "translation.no_glossary", "You have no glossary named {name!r}.", name=name
    )
