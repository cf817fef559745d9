"""Whether a text is written as its language is."""

from functools import cache

import regex

from chains.text.characters import WIDE_RUN, has_letters, weight
from chains.text.languages import Language
from chains.translation.checks.doubt import Verdict
from chains.translation.checks.untranslated import may_stay

_HAN = regex.compile(r"\p{Han}")
_KANA = regex.compile(r"[\p{Hiragana}\p{Katakana}]")
_CASELESS = regex.compile(r"[\p{Lo}\p{M}]+")
# In lower case and standing alone: not a name, an acronym, or a part of a path or identifier.
_ORDINARY_WORD = regex.compile(r"(?<![\w./\\@#$=<:'’-])\p{Ll}{2,}+(?![\w/\\(=@-]|[.:]\w)")
_CAPITALISED = regex.compile(r"\W*+\p{Lu}\p{Ll}*+\b")
_FUNCTION_WORD = regex.compile(
    r"\b(?:the|an?|and|of|to|is|are|was|will|you|we|it|that|this|with|for|not|after|why)\b", regex.I
)
_QUOTED = regex.compile(r"""["“„«「『《(（][^"“”„«»「」『』《》()（）]{1,200}+["”“»」』》)）]""")


def has_script_of(language: Language, text: str) -> bool:
    return not language.scripts or _written_in(language.scripts).search(text) is not None


def judge_script(text: str, language: Language, *, alone: bool) -> Verdict:
    """`alone`: the text is all that was asked for, and so is unlikely to be a mere name."""
    verdict = _judge(text, language, alone)
    if verdict is Verdict.WRONG and (may_stay(text) or may_stay(_foreign(text, language))):
        return Verdict.DOUBTFUL
    return verdict


def _foreign(text: str, language: Language) -> str:
    return _written_in(language.scripts).sub(" ", text).strip(" ：:，。")


def _judge(text: str, language: Language, alone: bool) -> Verdict:
    if not language.scripts or (text.isascii() and "Latin" in language.scripts):
        return Verdict.RIGHT
    own = _written_in(language.scripts)
    native = sum(map(_evidence_of, own.findall(text)))
    if native >= 1:
        text = _QUOTED.sub(lambda quote: quote[0] if own.search(quote[0]) else " ", text)
    if "Han" in language.scripts and (verdict := _judge_han(text, language)) is not Verdict.RIGHT:
        return verdict
    rest = own.sub(" ", text)
    caseless = sum(weight(run) / 6 for run in _CASELESS.findall(rest) if has_letters(run))
    ordinary = len(_ORDINARY_WORD.findall(rest))
    if ordinary + caseless >= max(4, 2 * native):
        return Verdict.DOUBTFUL if (native or not alone) and _is_a_command(rest) else Verdict.WRONG
    if native:
        return Verdict.RIGHT
    sentence_like = alone and _CAPITALISED.match(text)
    headline = len(text.split()) >= 4 and _FUNCTION_WORD.search(text)
    if (sentence_like and ordinary) or (alone and (caseless >= 1 or headline)):
        return Verdict.WRONG
    return Verdict.DOUBTFUL if sentence_like or headline or ordinary or caseless else Verdict.RIGHT


def _evidence_of(run: str) -> float:
    """In words. One with a capital may be a name, which any language writes in that way."""
    if WIDE_RUN.match(run):
        return max(1, len(run) / 2)
    return 0.25 if run[0].isupper() else 1


def _is_a_command(foreign: str) -> bool:
    words = [word for word in foreign.split() if has_letters(word)]
    typed = words[0].islower() and all(map(str.isascii, words)) and words[-1][-1] not in ".!?"
    return typed and len(words) <= 8 and not _FUNCTION_WORD.search(foreign)


def _judge_han(text: str, language: Language) -> Verdict:
    """Tells apart the languages that share Han characters, by their national character sets."""
    han, kana = _HAN.findall(text), len(_KANA.findall(text))
    if language.code == "ko":
        chinese = len(han) >= 6 and not regex.search(r"\p{Hangul}", text)
        return Verdict.WRONG if chinese else Verdict.RIGHT
    if language.code == "ja":
        sentence = len(han) >= 20 and "。" in text
        chinese = not kana and (sentence or _only_in("gb2312", "cp932", han) >= 2)
        return Verdict.WRONG if chinese else Verdict.RIGHT
    if kana >= max(5, len(han)):
        return Verdict.WRONG
    if language.code not in ("zh", "zh-tw"):
        return Verdict.RIGHT
    right, wrong = _only_in("gb2312", "cp950", han), _only_in("cp950", "gb2312", han)
    if language.code == "zh-tw":
        right, wrong = wrong, right
    if wrong <= 2 * right:
        return Verdict.RIGHT
    # A name may rightly keep its own characters.
    return Verdict.WRONG if wrong >= 3 and len(han) > 4 else Verdict.DOUBTFUL


def _only_in(charset: str, other: str, characters: list[str]) -> int:
    return sum(_is_in(charset, each) and not _is_in(other, each) for each in characters)


@cache
def _is_in(charset: str, character: str) -> bool:
    return bool(character.encode(charset, errors="ignore"))


@cache
def _written_in(scripts: tuple[str, ...]) -> regex.Pattern[str]:
    letters = "".join(rf"\p{{Script={script}}}" for script in scripts)
    return regex.compile(rf"[{letters}][{letters}\p{{M}}ー]*+")
