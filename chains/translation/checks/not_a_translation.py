"""Replies that are no translation into any language."""

import re

from chains.notices import Notice
from chains.text.characters import weight
from chains.translation.document.passage import ReplyError

# Human translations of a sentence this long are never under this share of its weight.
_LONG_ENOUGH_TO_COMPARE = 120
_LEAST_SHARE = 0.2
# A model that repeats itself, or answers the text, runs on far past any translation.
_MOST_TIMES, _MOST_EXTRA = 5, 300

_CODES = [
    re.compile(pattern)
    for pattern in (
        r"\\u[0-9A-Fa-f]{4}|\\u\{[0-9A-Fa-f]{2,6}\}|\\U[0-9A-Fa-f]{8}|\\x[0-9A-Fa-f]{2}",
        r"&#\d{3,7};|&#[xX][0-9A-Fa-f]{2,6};",
        r"%[C-F][0-9A-F]%[89AB][0-9A-F]",
        r"<0x[0-9A-F]{2}>|\ufffd|\?{4}",
        # UTF-8 that has been read as Windows-1252.
        r"Ã[\xa1-\xbf]|â€|(?:[\xe3-\xe9][\x80-\xbf\u0152-\u0192\u02c6\u02dc\u2013-\u2122]{1,2}){3}",
    )
]
_WRAPPED = re.compile(r"""\[?\s*+\{\s*+["'][\w ]{1,40}["']\s*+:""")
_APOLOGY = re.compile(
    r"sorry|apolog|unfortunately|\bI (?:can|am)|\bI'm|\bas an?\b|抱歉|对不起|作为|我[无不]", re.I
)
_REFUSAL = re.compile(
    r"(?:can(?:no|['’])t|unable to|not able to) (?:\w+ ){0,3}translat|as an AI\b"
    r"|(?:无法|不能).{0,6}翻译|作为(?:一个)?(?:AI|人工智能)",
    re.I,
)
_MAY_BECOME_A_REFUSAL = re.compile(
    r"translat|interpret|[译譯訳]|번역|tradu[cçzi]|übersetz|перев|(?-i:AI|IA|KI)|智能|artifici",
    re.I,
)


def check_is_a_translation(reply: str, source: str) -> None:
    """Both are without their markers. What the source has too is no fault of the reply."""
    size = weight(source)
    if size >= _LONG_ENOUGH_TO_COMPARE and weight(reply) < size * _LEAST_SHARE:
        raise ReplyError(Notice("checks.too_short", "is far too short to be the whole translation"))
    if weight(reply) > size * _MOST_TIMES + _MOST_EXTRA:
        raise ReplyError(Notice("checks.too_long", "is far too long to be a translation"))
    if any(code.search(reply) and not code.search(source) for code in _CODES):
        raise ReplyError(Notice("checks.garbled", "has escape codes or garbled characters"))
    if _WRAPPED.match(reply) and not _WRAPPED.match(source):
        raise ReplyError(Notice("checks.json", "is JSON, not the translation alone"))
    declines = _APOLOGY.search(reply[:20]) and _REFUSAL.search(reply[:200])
    if declines and not _MAY_BECOME_A_REFUSAL.search(source):
        raise ReplyError(Notice("checks.declined", "declines to translate"))
