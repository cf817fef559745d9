"""What a question's wording shows: its language, and whether its period depends on today."""

import re
from collections.abc import Iterable
from itertools import islice
from typing import Literal

from chains.text.characters import HAN, HANGUL, KANA
from chains.text.english import is_word

_ENGLISH = re.compile(
    r"\b(the|and|of|with|which|what|who|how|when|where|list|show|find|are|have|has|many|from)\b",
    re.IGNORECASE,
)
_HAN = re.compile(f"[{HAN}]")
_KANA_OR_HANGUL = re.compile(f"[{KANA}{HANGUL}]")
_CHINESE_GRAMMAR = re.compile("[的是有哪吗呢么几个谁]|多少|查询|列出|统计")
_SAMPLED_PIECES, _SAMPLED_CHARACTERS = 50, 400

Language = Literal["en", "zh"]

_RELATIVE_TIME = re.compile(
    r"\b(today|yesterday|tomorrow|now|ago|recently|to[ -]date|[ymq]td"
    r"|(this|last|past|next|previous|current) (\w+ )?(day|week|month|quarter|year)s?)\b"
    r"|[今昨去明前][天年日]|[本上下这]一?个?([周月季]|星期|礼拜)"
    r"|最近|过去|近[\d一二两三四五六七八九十半]|本年|当[天日月年]",
    re.IGNORECASE,
)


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


def has_chinese(text: str) -> bool:
    return bool(_HAN.search(text)) and not _KANA_OR_HANGUL.search(text)


def is_mostly_chinese(data: Iterable[object]) -> bool:
    """By its first pieces, such as rows. A character says about as much as three letters."""
    text = " ".join(str(each)[:_SAMPLED_CHARACTERS] for each in islice(data, _SAMPLED_PIECES))
    characters = len(_HAN.findall(text))
    return has_chinese(text) and 3 * characters > sum(map(str.isalpha, text)) - characters


def is_foreign(question: str) -> bool:
    """Whether it is surely neither English nor Chinese. A terse one may be either."""
    if language_of(question) or (_HAN.search(question) and not _KANA_OR_HANGUL.search(question)):
        return False
    words = re.findall(r"[^\W\d_]{3,}", question[:500].lower())
    return 2 * sum(map(is_word, words)) < len(words)


def names_a_relative_time(question: str) -> bool:
    return _RELATIVE_TIME.search(question) is not None
