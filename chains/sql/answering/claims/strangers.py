"""Names that a sentence has, and that are nowhere in what the model was given."""

import re
from functools import cached_property

from chains.sql.answering.claims.reading.cues import RANKS
from chains.sql.answering.claims.reading.groups import HAN
from chains.sql.answering.claims.reading.labels import is_a_proper_name, is_nameable
from chains.sql.answering.claims.reading.reading import Reading, Subject
from chains.text import chinese
from chains.text.business_words import FUNCTION_WORDS
from chains.text.english import is_everyday, is_listed
from chains.text.numerals import levelled
from chains.text.words import STOP_WORDS, stem, terms

_NAME = re.compile(r"(?<![A-Za-z])[A-Z][a-z]+(?: [A-Z][a-z]+)*(?![A-Za-z])")
_AS_A_SUBJECT = re.compile(r" *(?:'s|(?:is|was|has|had|led|leads|ranks|ranked|tops)\b)")
_AFTER_A_LABEL = re.compile(
    r"\x01{4}(?:[ '\"]|\([^()]*\))*(?:, and|,|and|、|和)[ '\"]*(?:the +)?\Z"
)
_WITH_A_FIGURE = re.compile(r" +(?:has|had|made|sold|spent|earned) +\x02")
_WITHIN_A_SENTENCE = re.compile(r"(?:[a-z\x01\x02][, ]*|[^\x00-\x7f])[ '\"(]*\Z")
# Where Chinese puts a name: in a list with a label, and after "is".
_HAN_NAME = re.compile(
    rf"\x01[ 》)]*[、和与及] *({HAN}{{2,8}})|(?P<listed>{HAN}{{2,8}}) *[、和与及] *\x01"
    rf"|(?:[是为]|来自) *({HAN}{{2,8}})"
)
_HAN_SUBJECT = re.compile(rf" *({HAN}{{2,8}})")
_EVERYONE_KNOWS = """monday tuesday wednesday thursday friday saturday sunday revenue sales total
    overall average spending growth none nothing only most note dollars yuan euros"""
_SAMPLED_ROWS, _REMARK_CHARACTERS, _CHARACTERS = 50, 40, 200_000


class Strangers:
    """`given` is what the model read besides the result, `levelled`."""

    def __init__(self, subject: Subject, given: str) -> None:
        self._subject, self._given = subject, given
        columns = (each.cells[:_SAMPLED_ROWS] for each in subject.table.labels if not each.numbers)
        texts = (cell for cells in columns for cell in cells if isinstance(cell, str))
        self._labels = {each for each in texts if len(each) <= _REMARK_CHARACTERS}

    def are_in(self, reading: Reading) -> bool:
        # A code or a foreign label may be put in other words, which only look like a new name.
        is_as_written = all(
            is_nameable(each, reading.text) or (each.isascii() and len(each) > 4)
            for each in self._labels
        )
        is_named = len(reading.table.body) > 1 and any(
            is_nameable(each, reading.text) for each in self._labels
        )
        for found in _NAME.finditer(reading.sentence.written):
            if unknown := self._unknown_words(found, reading):
                is_listed_with_one = _AFTER_A_LABEL.search(reading.text[: found.start()])
                is_of_a_clause = _AS_A_SUBJECT.match(reading.text, found.end())
                if is_listed_with_one and not is_of_a_clause:
                    return True
                has_a_figure = _WITH_A_FIGURE.match(reading.text, found.end())
                if (
                    has_a_figure
                    and is_named
                    and not reading.within(found.start(), reading.mentions)
                ):
                    return True
                if is_as_written and _is_a_name(found, unknown, reading):
                    return True
        return any(not each.isascii() for each in self._labels) and self._has_one_in_han(reading)

    @cached_property
    def _known(self) -> str:
        table = self._subject.table
        cells = " ; ".join(c for each in table.labels for c in each.cells if isinstance(c, str))
        return " ; ".join([self._subject.known, self._given, levelled(cells[:_CHARACTERS])])

    @cached_property
    def _known_terms(self) -> set[str]:
        return set(terms(f"{self._known} {_EVERYONE_KNOWS}"))

    def _unknown_words(self, name: re.Match[str], reading: Reading) -> list[str]:
        words = re.findall("[a-z]+", reading.text[name.start() : name.end()])
        is_a_cue = any(name.start() <= cue.start < name.end() for cue in reading.cues)
        is_a_heading = re.match("[a-z ]*:", reading.text[name.end() :]) and all(
            map(is_listed, words)
        )
        unknown = (
            each for each in words if each not in STOP_WORDS and not (is_a_cue or is_a_heading)
        )
        return [each for each in unknown if stem(each) not in self._known_terms]

    def _has_one_in_han(self, reading: Reading) -> bool:
        for found in _HAN_NAME.finditer(reading.text):
            run = next(filter(None, found.groups()))
            # The name is at the end of the run that touches the label.
            words = chinese.split(run)[-3:] if found["listed"] else chinese.split(run)
            word = words[-1] if found["listed"] else words[0]
            is_a_person = len(words) > 1 and _is_a_surname(words[0]) and word not in FUNCTION_WORDS
            if self._is_unknown(run, word) or (
                is_a_person and "".join(words[:2]) not in self._known
            ):
                return True
        subject = _HAN_SUBJECT.match(reading.text)
        return subject is not None and self._is_unknown(subject[1], chinese.split(subject[1])[0])

    def _is_unknown(self, run: str, word: str) -> bool:
        """A proper name, or one that is formed like a label, as 滨江店 is like 西湖店."""
        if word in FUNCTION_WORDS or word in self._known:
            return False
        is_like_a_label = any(
            run[: len(each)].endswith(each[-1]) or (2 < len(run) < 7 and run.endswith(each[-2:]))
            for each in self._labels
            if len(each) > 2
        )
        return is_like_a_label or (len(word) > 1 and is_a_proper_name(word))


def _is_a_name(name: re.Match[str], unknown: list[str], reading: Reading) -> bool:
    """Any word has a capital at the start of a sentence, and a title has several."""
    words = name[0].lower().split()
    is_common = all(map(is_everyday, unknown))
    if _WITHIN_A_SENTENCE.search(reading.text[: name.start()]):
        return len(words) == 1 or not is_common
    is_a_subject = _AS_A_SUBJECT.match(reading.text, name.end()) and not reading.groups
    if is_a_subject and reading.table.labels and any(cue.kind in RANKS for cue in reading.cues):
        return True
    is_only_the_first = unknown == words[:1] and is_listed(words[0])
    is_on_a_label = "\1" in reading.text[name.start() : name.end()]
    return (
        len(words) > 1
        and not is_common
        and bool(not is_only_the_first or is_a_subject or is_on_a_label)
    )


def _is_a_surname(word: str) -> bool:
    entries = chinese.dictionary().entries(word) if len(word) == 1 else []
    return any(sense.startswith("surname") for entry in entries for sense in entry.senses)
