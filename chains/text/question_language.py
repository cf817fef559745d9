"""Whether a question is in English or Chinese, the two that fixed replies are written in."""

import re
from typing import Literal

from chains.text.scripts import HAN, HANGUL, KANA

_ENGLISH = re.compile(
    r"\b(the|and|of|with|which|what|who|how|when|where|list|show|find|are|have|has|many|from)\b",
    re.IGNORECASE,
)
_HAN = re.compile(f"[{HAN}]")
_KANA_OR_HANGUL = re.compile(f"[{KANA}{HANGUL}]")
_CHINESE_GRAMMAR = re.compile("[的是有哪吗呢么几个谁]|多少|查询|列出|统计")

Language = Literal["en", "zh"]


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
