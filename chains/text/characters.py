"""Text as characters: their scripts, their width, case and accents, and their number."""

import re
import unicodedata

# For use inside a pattern's brackets.
HAN = "\u3005\u3007\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U000323af"
KANA = "\u3041-\u30fa\u30fc-\u30ff\u31f0-\u31ff\uff66-\uff9d"
HANGUL = "\u1100-\u11ff\u3131-\u318e\uac00-\ud7a3"
UNSPACED = HAN + KANA

WIDE_RUN = re.compile(f"[{UNSPACED}{HANGUL}]+")
_UNSPACED = re.compile(f"[{UNSPACED}]")
_SET_TIGHT = re.compile(f"[{UNSPACED}\u3000-\u303f\uff00-\uff65]")

_ACCENT = re.compile("[\u0300-\u036f]")
# These letters have no decomposition, yet people type them as the plain letter.
_STROKED = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"})


def is_unspaced(unit: str) -> bool:
    return _UNSPACED.match(unit) is not None


def has_letters(text: str) -> bool:
    return any(map(str.isalpha, text))


def takes_no_spaces(character: str) -> bool:
    """Chinese and Japanese put no spaces between words or sentences."""
    return _SET_TIGHT.match(character) is not None


def weight(text: str) -> int:
    """A length that is about the same in every language: three units are about one token."""
    return len(text) if text.isascii() else len(text) + 2 * sum(map(len, WIDE_RUN.findall(text)))


def narrow(text: str) -> str:
    """Full-width letters, digits and punctuation as their plain forms."""
    return unicodedata.normalize("NFKC", text)


def plain(text: str) -> str:
    """Remove differences of width and case, and the space at the ends."""
    return narrow(text).strip().casefold()


def fold(text: str) -> str:
    """Remove differences of width, case and accent."""
    if text.isascii():
        return text.lower()
    bare = _ACCENT.sub("", unicodedata.normalize("NFKD", text))
    return unicodedata.normalize("NFC", bare).casefold().translate(_STROKED)


def shorten(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"
