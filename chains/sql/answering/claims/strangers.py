"""A name that a sentence gives a rank or a figure to, and that is nowhere in the result."""

import re

from chains.sql.answering.claims.mentions import is_nameable
from chains.sql.answering.claims.reading import Reading
from chains.text import chinese
from chains.text.english import is_everyday
from chains.text.words import STOP_WORDS, stem

_NAME = re.compile(r"(?<![\w'])[A-Z][a-z]+(?: [A-Z][a-z]+)*")
_AS_A_SUBJECT = re.compile(
    r"'s| (?:[a-z]+ )?(?:is|was|has|had|led|leads|spent|sold|earns|ranks|ranked|tops)\b"
)
_HAN_SUBJECT = re.compile(
    r"最[^;,]{1,8}[是为] *([^\x00-\x7f。、]{2,8})|^ *([^\x00-\x7f。、]{2,8}?)(?:以|的)"
)
_LISTED = re.compile(r"(?:\x01[^\x01]{0,20}?(?:,| and|、|和) *)\Z")


def has_a_stranger(reading: Reading, known: str, known_terms: set[str]) -> bool:
    """`known` is all the text that the model was given, `levelled`."""
    sentence, table = reading.sentence, reading.table
    is_nameless = not any(
        is_nameable(c.cells[0], sentence) for c in table.labels if c.cells and not c.numbers
    )
    if is_nameless:
        return False
    is_labelled = any(each.period is None for each in reading.mentions)
    has_rank = any(cue.kind in ("extreme", "merit") for cue in reading.cues)
    for found in _NAME.finditer(sentence.written):
        words = found[0].lower().split()
        if "\1" in reading.text[found.start() : found.end()] or all(
            w in STOP_WORDS or stem(w) in known_terms for w in words
        ):
            continue
        if any(found.start() <= cue.start < found.end() for cue in reading.cues):
            continue
        before = reading.text[: found.start()]
        opens = not before.strip(" -#>|") or (before.rstrip().endswith(":") and not has_rank)
        is_subject = _AS_A_SUBJECT.match(reading.text, found.end())
        if opens:
            is_a_name = (
                is_subject
                and (has_rank or not is_everyday(words[0]) or words[1:])
                and words[0] not in _COMMON
            )
            if is_a_name and not is_labelled:
                return True
        elif (
            (_LISTED.search(before) and before.rstrip()[-1:] != ",")
            or (re.search(r"\x01\)?, *\Z", before) and not is_subject)
            or (not is_labelled and re.search(r"\b(?:is|was|are|were) (?:the )?\Z", before))
        ):
            return True
    if has_rank and not is_labelled:
        names = (found[1] or found[2] for found in _HAN_SUBJECT.finditer(reading.text))
        return any(_is_unknown(name, known) for name in names)
    return False


_COMMON = frozenset(
    [
        "revenue",
        "sales",
        "spending",
        "total",
        "overall",
        "average",
        "none",
        "nothing",
        "only",
        "most",
        "growth",
    ]
)


def _is_unknown(name: str, known: str) -> bool:
    words = [
        word
        for word in chinese.split(name)
        if word not in known and word not in chinese.FUNCTION_WORDS
    ]
    is_name = any(
        entry.is_name
        for word in words
        if len(word) > 1
        for entry in chinese.dictionary().entries(word)
    )
    return is_name or sum(len(word) == 1 for word in words) > 1
