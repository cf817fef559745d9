"""Counts of a text, right for scripts that put no spaces between words."""

import regex
from pydantic import Field

from chains.schemas import Request

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー"
_LETTER = rf"[[\p{{L}}\p{{N}}\p{{M}}]--[{_UNSPACED}\ufe0f]]"
_WORD = rf"(?V1)[{_UNSPACED}]|{_LETTER}+(?:(?:['’_-]|\.(?=\d)|(?<=\d),(?=\d{{3}})){_LETTER}+)*"


class Arguments(Request):
    """Count the characters, words and lines of a text. Each Chinese character is one word."""

    text: str = Field(max_length=1_000_000)


def count_text(text: str) -> dict[str, int]:
    """A character is what a reader sees as one: an accented letter, an emoji, a line break."""
    text = text.removeprefix("\ufeff")
    characters = regex.findall(r"\X", text)
    return {
        "characters": len(characters),
        "characters_without_spaces": sum(not character.isspace() for character in characters),
        "chinese_characters": len(regex.findall(r"\p{Han}", text)),
        "words": len(regex.findall(_WORD, text)),
        "lines": len(text.splitlines()),
    }
