"""Removes the differences that people do not mean when they type."""

import re
import unicodedata

_ACCENT = re.compile("[\u0300-\u036f]")
# These letters have no decomposition, yet people type them as the plain letter.
_STROKED = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"})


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
