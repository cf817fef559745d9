"""Turns questions, names and stored values into forms that can be compared."""

import re
import unicodedata
from functools import lru_cache
from itertools import pairwise
from typing import Literal

import Stemmer

# Scripts written without spaces: Han and kana.
_UNSPACED = "\u3041-\u30ff\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003134f"
_UNIT = re.compile(rf"[{_UNSPACED}]|[^\W_{_UNSPACED}]+")
_RUN = re.compile(rf"([{_UNSPACED}]+)|([^\W\d_{_UNSPACED}]+|\d+)")
_UNSPACED_START = re.compile(rf"[{_UNSPACED}]")
_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_ACCENT = re.compile("[\u0300-\u036f]")
# These letters have no decomposition, yet people type them as the plain letter.
_STROKED = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"})

STOP_WORDS = frozenset(
    """a about all also an and any are as at be been both but by can did do does each either ever
    every for from give had has have he her his how i if in into is it its many me much my no not
    of on or our per please s she so some tell than that the their them there these they this those
    to us was we were what when where whether which who whom whose why will with without you
    """.split()  # noqa: SIM905
)
_ENGLISH = re.compile(
    r"\b(the|and|of|with|which|what|who|how|when|where|list|show|find|are|have|has|many|from)\b",
    re.IGNORECASE,
)
_HAN = re.compile("[\u4e00-\u9fff]")
_KANA_OR_HANGUL = re.compile("[\u3041-\u30fa\uac00-\ud7a3]")
_CHINESE_GRAMMAR = re.compile("[的是有哪吗呢么几个谁]|多少|查询|列出|统计")

Language = Literal["en", "zh"]


def fold(text: str) -> str:
    """Remove differences of width, case and accent."""
    if text.isascii():
        return text.lower()
    bare = _ACCENT.sub("", unicodedata.normalize("NFKD", text))
    return unicodedata.normalize("NFC", bare).casefold().translate(_STROKED)


def units(text: str) -> list[str]:
    """Folded words; each character of an unspaced script is a unit of its own."""
    return _UNIT.findall(fold(text))


def is_unspaced(unit: str) -> bool:
    return _UNSPACED_START.match(unit) is not None


def words(text: str) -> list[str]:
    """Folded words, with names split at case changes and Chinese cut into overlapping pairs."""
    found = []
    for unspaced, word in _RUN.findall(fold(_CAMEL_HUMP.sub(" ", text))):
        if word:
            found.append(word)
        else:
            found += [first + second for first, second in pairwise(unspaced)] or [unspaced]
    return found


@lru_cache(maxsize=20_000)
def stem(word: str) -> str:
    # A stemmer holds state, so threads cannot share one.
    return str(Stemmer.Stemmer("english", 0).stemWord(word))


def terms(text: str) -> list[str]:
    """What lexical search compares: the stems of the words that carry meaning."""
    return [stem(word) for word in words(text) if word not in STOP_WORDS]


def language_of(question: str) -> Language | None:
    """None when it is neither clearly English nor Chinese. A quoted name does not decide."""
    english = _ENGLISH.search(question)
    if not _HAN.search(question) or _KANA_OR_HANGUL.search(question):
        return "en" if english else None
    if _CHINESE_GRAMMAR.search(question) or _HAN.match(question):
        return "zh"
    if english:
        return "en"
    return "zh" if len(_HAN.findall(question)) > len(question.split()) else None


def shorten(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"
