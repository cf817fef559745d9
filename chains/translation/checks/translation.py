"""Checks a reply's length, language, glossary terms and paragraphs. `Passage` checks its markup."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Literal

from chains.notices import Notice
from chains.text import chinese
from chains.text.characters import has_letters, weight
from chains.text.chinese import dictionary
from chains.text.english import is_everyday
from chains.text.languages import Language
from chains.translation.checks.chatter import count_sentences, paragraphs
from chains.translation.checks.language import (
    Verdict,
    has_script_of,
    is_unchanged,
    judge_script,
    judge_unchanged,
)
from chains.translation.document.passage import EMPTY, MARKER, ReplyError
from chains.translation.glossary.terms import is_rendered

DoubtCode = Literal["unchanged", "glossary", "script", "empty", "paragraphs"]

# The weight of a word such as "the" or 个, which a translation may drop.
_PARTICLE_WEIGHT = 3
_UNCHANGED = Notice("checks.unchanged", "is the same as the source")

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
# A source with these words can have a true translation that reads like a refusal.
_SOURCE_OF_A_REFUSAL = re.compile(
    r"translat|interpret|[译譯訳]|번역|tradu[cçzi]|übersetz|перев|(?-i:AI|IA|KI)|智能|artifici",
    re.I,
)

_MANY_SENSES = 3
# A label such as 这些房子 gives a word no room for an idiom.
_REST_OF_A_LABEL = 2


@dataclass(frozen=True)
class Doubt:
    """A note for a person, on a translation that is kept although a check doubts it.

    `reason` completes the sentence "The reply ...", as a ReplyError's message does.
    """

    code: DoubtCode
    reason: str
    # Whether to ask once more first. A model that says the same again probably means it.
    worth_a_retry: bool = True


def check_translation(
    reply: str,
    source: str,
    language: Language,
    terms: Mapping[str, str],
    *,
    alone: bool,
    strict: bool = True,
) -> list[Doubt]:
    """Raises ReplyError if the reply cannot be used. `terms` are the glossary's, in the source.

    `strict` is for a caller who is shown no notes: a missed term is then a failure, unless it may
    well have another sense here.
    """
    prose, original = (MARKER.sub(" ", text).strip() for text in (reply, source))
    if not any(map(str.isalnum, prose)) and has_letters(original):
        if reply and weight(original) <= _PARTICLE_WEIGHT:
            return [Doubt("empty", EMPTY)]
        raise ReplyError(EMPTY)
    check_is_a_translation(prose, original)
    doubts = list(_check_terms(MARKER.sub("", reply), original, terms, strict))
    unchanged = is_unchanged(prose, original)
    for rendering in terms.values():
        prose = prose.replace(rendering, " ")
    if has_letters(prose):
        doubts += _check_language(prose, language, alone, unchanged)
    if (count := len(paragraphs(reply))) > 1:
        reason = Notice("checks.paragraphs", "adds paragraphs to the text")
        # A model may set a passage's sentences apart. Any more paragraphs are its own words.
        if count > count_sentences(source) + source.count("\n"):
            raise ReplyError(reason)
        doubts.append(Doubt("paragraphs", reason))
    return doubts


def reads_word_lists(reply: str, source: str, terms: Mapping[str, str]) -> bool:
    """Whether the check may load a word list, and so must run off the event loop."""
    return bool(terms) or is_unchanged(reply, source)


def _check_terms(
    reply: str, source: str, terms: Mapping[str, str], strict: bool
) -> Iterator[Doubt]:
    for term, rendering in terms.items():
        if not is_rendered(rendering, reply):
            reason = Notice(
                "checks.glossary",
                'does not translate the glossary term "{term}" as "{rendering}"',
                term=term,
                rendering=rendering,
            )
            if strict and not may_mean_otherwise(term, source):
                raise ReplyError(reason)
            yield Doubt("glossary", reason)


def _check_language(prose: str, language: Language, alone: bool, unchanged: bool) -> list[Doubt]:
    verdict = judge_script(prose, language, alone=alone)
    if verdict is not Verdict.RIGHT:
        reason = Notice(
            "checks.script", "is not written in the script of {language}", language=language.name
        )
        if verdict is Verdict.WRONG:
            raise ReplyError(reason)
        return [Doubt("unchanged", _UNCHANGED) if unchanged else Doubt("script", reason)]
    if not unchanged:
        return []
    in_script = has_script_of(language, prose)
    verdict = judge_unchanged(prose, language, alone=alone) if in_script else Verdict.DOUBTFUL
    if verdict is Verdict.WRONG:
        raise ReplyError(
            Notice(
                "checks.not_translated",
                "is the source sent back, which is not in {language}",
                language=language.name,
            )
        )
    return [] if verdict is Verdict.RIGHT else [Doubt("unchanged", _UNCHANGED, worth_a_retry=False)]


def check_is_a_translation(reply: str, source: str) -> None:
    """Both texts come without markers. A flaw that the source has too is not counted."""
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
    if declines and not _SOURCE_OF_A_REFUSAL.search(source):
        raise ReplyError(Notice("checks.declined", "declines to translate"))


def may_mean_otherwise(term: str, text: str) -> bool:
    """Whether the term may have another sense here, as "run" has in "the long run"."""
    rest = text.casefold().replace(term.casefold(), "")
    if not has_letters(rest):
        return False
    if not chinese.HAN_RUN.fullmatch(term):
        return not term.isupper() and all(map(is_everyday, term.lower().split()))
    word = chinese.simplified(term)
    runs = [run for run in chinese.HAN_RUN.findall(chinese.simplified(text)) if word in run]
    entries = dictionary().entries(word)
    if entries and not any(word in chinese.split(run) for run in runs):
        # 行 in 银行.
        return True
    senses = sum(not sense.startswith("CL:") for entry in entries for sense in entry.senses)
    return senses >= _MANY_SENSES and sum(map(str.isalpha, rest)) > _REST_OF_A_LABEL
