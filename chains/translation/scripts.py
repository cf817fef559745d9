"""Writing systems: how much a text says, and whether it is written as its language is."""

from enum import Enum, auto
from functools import cache

import regex

from chains.translation.languages import Language

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー"
_WIDE = regex.compile(rf"[{_UNSPACED}\p{{Hangul}}]+")
_SET_TIGHT = regex.compile(rf"[{_UNSPACED}\u3000-\u303f\uff00-\uff65]")
_LETTER = regex.compile(r"\p{L}")
_HAN = regex.compile(r"\p{Han}")
_KANA = regex.compile(r"[\p{Hiragana}\p{Katakana}]")
_CASELESS = regex.compile(r"[\p{Lo}\p{M}]+")
# In lower case and standing alone: not a name, an acronym, or a part of a path or identifier.
_ORDINARY_WORD = regex.compile(r"(?<![\w./\\@#$=<:'’-])\p{Ll}{2,}+(?![\w/\\(=@-]|[.:]\w)")
_CAPITALISED = regex.compile(r"\W*+\p{Lu}\p{Ll}*+\b")
_QUOTED = regex.compile(r"""["“„«「『《(（][^"“”„«»「」『』《》()（）]{1,200}+["”“»」』》)）]""")


class Verdict(Enum):
    RIGHT = auto()
    # So short that it may be a name or a command, which rightly stays as it is.
    DOUBTFUL = auto()
    WRONG = auto()


def has_letters(text: str) -> bool:
    return _LETTER.search(text) is not None


def is_set_tight(character: str) -> bool:
    """Chinese and Japanese put no spaces between words or sentences."""
    return _SET_TIGHT.match(character) is not None


def weight(text: str) -> int:
    """A length that is about the same for a text and its translation. Three make a token."""
    return len(text) if text.isascii() else len(text) + 2 * sum(map(len, _WIDE.findall(text)))


def has_script_of(language: Language, text: str) -> bool:
    return not language.scripts or _written_in(language.scripts).search(text) is not None


def judge_script(text: str, language: Language, *, alone: bool) -> Verdict:
    """`alone`: the text is all that was asked for, and so is unlikely to be a mere name."""
    if not language.scripts or (text.isascii() and "Latin" in language.scripts):
        return Verdict.RIGHT
    own = _written_in(language.scripts)
    if own.search(text):
        text = _QUOTED.sub(lambda quote: quote[0] if own.search(quote[0]) else " ", text)
    if _mistakes_chinese_for_japanese_or_back(text, language):
        return Verdict.WRONG
    rest = own.sub(" ", text)
    native = sum(max(1, len(run) / 2) if _WIDE.match(run) else 1 for run in own.findall(text))
    caseless = sum(weight(run) / 6 for run in _CASELESS.findall(rest) if has_letters(run))
    ordinary = len(_ORDINARY_WORD.findall(rest))
    if ordinary + caseless >= max(4, 2 * native):
        return Verdict.WRONG
    if native:
        return Verdict.RIGHT
    sentence_like = alone and _CAPITALISED.match(text)
    if (sentence_like and ordinary) or (alone and caseless >= 1):
        return Verdict.WRONG
    return Verdict.DOUBTFUL if sentence_like or ordinary or caseless else Verdict.RIGHT


def _mistakes_chinese_for_japanese_or_back(text: str, language: Language) -> bool:
    if "Han" not in language.scripts:
        return False
    han, kana = len(_HAN.findall(text)), len(_KANA.findall(text))
    if language.code == "ja":
        return han >= 20 and not kana and "。" in text
    if language.code == "ko":
        return han >= 6 and not regex.search(r"\p{Hangul}", text)
    return kana >= max(5, han)


@cache
def _written_in(scripts: tuple[str, ...]) -> regex.Pattern[str]:
    letters = "".join(rf"\p{{Script={script}}}" for script in scripts)
    return regex.compile(rf"[{letters}][{letters}\p{{M}}ー]*+")
