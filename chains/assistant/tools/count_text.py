"""Counts of a text, right for scripts that put no spaces between words."""

from collections.abc import Iterator

import regex
from pydantic import Field

from chains.runtime.lanes import stop_if_abandoned
from chains.runtime.schemas import Request

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー"
_LETTER = rf"[[\p{{L}}\p{{N}}\p{{M}}]--[{_UNSPACED}\ufe0f]]"
_WORD = rf"(?V1)[{_UNSPACED}]|{_LETTER}+(?:(?:['’_-]|\.(?=\d)|(?<=\d),(?=\d{{3}})){_LETTER}+)*"


class Arguments(Request):
    """Count the characters, words and lines of a text. Each Chinese character is one word."""

    text: str = Field(max_length=1_000_000)


def count_text(text: str) -> dict[str, int]:
    """A character is what a reader sees as one: an accented letter, an emoji, a line break."""
    text = text.removeprefix("\ufeff")
    return {
        "characters": sum(1 for _ in _find(r"\X", text)),
        "characters_without_spaces": sum(not each.isspace() for each in _find(r"\X", text)),
        "chinese_characters": sum(1 for _ in _find(r"\p{Han}", text)),
        "words": sum(1 for _ in _find(_WORD, text)),
        "lines": len(text.splitlines()),
    }


def _find(pattern: str, text: str) -> Iterator[str]:
    for found in regex.finditer(pattern, text):
        stop_if_abandoned()
        yield found[0]
