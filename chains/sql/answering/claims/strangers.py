"""Names that a sentence has and the result does not, and names that share no row."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

from chains.sql.answering.claims.reading.cues import NEGATION, RANKS, wording
from chains.sql.answering.claims.reading.groups import HAN, Group
from chains.sql.answering.claims.reading.labels import is_a_proper_name, is_nameable
from chains.sql.answering.claims.reading.reading import Reading, Subject
from chains.text import chinese
from chains.text.business_words import FUNCTION_WORDS
from chains.text.english import is_everyday, is_listed
from chains.text.numerals import levelled
from chains.text.words import STOP_WORDS, stem, terms

_NAME = re.compile(r"(?<![A-Za-z'’])[A-Z][a-z]+(?: [A-Z][a-z]+)*(?![A-Za-z])")
_AS_A_SUBJECT = re.compile(r" *(?:'s|(?:is|was|has|had|led|leads|ranks|ranked|tops)\b)")
_AFTER_A_LABEL = re.compile(r"\x01[^\x01]{0,20}?(?:,| and|、|和) *(?:the +)?\Z")
# Where Chinese puts a name: in a list with a label, in bold, after "is", and as the subject.
_HAN_NAME = re.compile(
    rf"\x01[ 》)]*[、和与及] *({HAN}{{2,8}})|({HAN}{{2,8}}) *[、和与及] *\x01"
    rf"|(?:[是为]|来自) *({HAN}{{2,8}})"
)
_HAN_SUBJECT = re.compile(rf"^ *({HAN}{{2,8}})")
_EVERYONE_KNOWS = """monday tuesday wednesday thursday friday saturday sunday revenue sales total
    overall average spending growth none nothing only most note dollars yuan euros"""
_NO_DATA = wording(
    r"no (?:[a-z]+ ){0,3}(?:data|available|recorded)",
    "(?:没有|[暂尚]无|缺少)[^;,。]{0,6}(?:数据|记录)",
)
_CHARACTERS = 200_000


class Strangers:
    """`given` is what the model read besides the result, `levelled`."""

    def __init__(self, subject: Subject, given: str) -> None:
        self._subject, self._given = subject, given

    def are_in(self, reading: Reading) -> bool:
        labels = [each for each in reading.table.labels if not each.numbers]
        cells = [cell for each in labels for cell in each.cells[:20] if isinstance(cell, str)]
        if not all(is_nameable(each, reading.text) or len(each) > 40 for each in cells):
            # A code or a foreign label may be put in other words. Latin names may still be wrong.
            is_latin = all(each.isascii() and len(each) > 4 for each in cells)
            return is_latin and any(self._in_latin_letters(reading))
        return any(self._in_latin_letters(reading)) or (bool(cells) and any(self._in_han(reading)))

    @cached_property
    def _known(self) -> str:
        table = self._subject.table
        cells = " ; ".join(c for each in table.labels for c in each.cells if isinstance(c, str))
        return " ; ".join([self._subject.known, self._given, levelled(cells[:_CHARACTERS])])

    @cached_property
    def _known_terms(self) -> set[str]:
        return set(terms(f"{self._known} {_EVERYONE_KNOWS}"))

    def _in_latin_letters(self, reading: Reading) -> Iterator[bool]:
        text = reading.text
        has_rank = any(cue.kind in RANKS for cue in reading.cues)
        for found in _NAME.finditer(reading.sentence.written):
            words = re.findall("[a-z]+", text[found.start() : found.end()])
            unknown = [w for w in words if w not in STOP_WORDS and stem(w) not in self._known_terms]
            is_a_cue = any(found.start() <= cue.start < found.end() for cue in reading.cues)
            before = text[: found.start()].rstrip(" \"'(")
            is_a_heading = re.match(r"[a-z ]*:", text[found.end() :]) and all(map(is_listed, words))
            if not unknown or is_a_cue or is_a_heading:
                continue
            if not re.search(r"[a-z\x01\x02][, ]*\Z|[^\x00-\x7f]\Z", before) and found[0].istitle():
                # Any word has a capital at the start, so there it must show that it is a name.
                is_a_subject = _AS_A_SUBJECT.match(text, found.end()) and not reading.groups
                is_of_several = " " in found[0] and not all(map(is_everyday, unknown))
                is_first = unknown[0] == found[0].lower().split()[0]
                is_rare = not is_everyday(unknown[0]) and not is_listed(unknown[0])
                yield bool(
                    (
                        is_of_several
                        and (
                            not is_first
                            or unknown[1:]
                            or is_a_subject
                            or is_rare
                            or "\1" in text[slice(*found.span())]
                        )
                    )
                    or (is_a_subject and has_rank and bool(reading.table.labels))
                )
            else:
                is_a_title = len(words) > 1 and all(map(is_everyday, words))
                yield not is_a_title or _AFTER_A_LABEL.search(text[: found.start()]) is not None

    def _in_han(self, reading: Reading) -> Iterator[bool]:
        labels = {
            c for each in reading.table.labels for c in each.cells[:200] if isinstance(c, str)
        }
        for found in (*_HAN_NAME.finditer(reading.text), *_HAN_SUBJECT.finditer(reading.text)):
            run = next(filter(None, found.groups()))
            words, is_before = list(chinese.split(run)), found.lastindex == 2
            # The name is at the end of the run that touches the label or the verb.
            words = words[-3:] if is_before else words[:3]
            word = words[-1] if is_before else words[0]
            if word in FUNCTION_WORDS or run in self._known:
                continue
            is_a_name = len(word) > 1 and word not in self._known and is_a_proper_name(word)
            is_a_person = _is_a_surname(words[0]) and "".join(words[:2]) not in self._known
            # As 滨江店 is like 西湖店.
            likes = (
                run[: len(each)]
                for each in labels
                if len(each) > 2 and run[: len(each)].endswith(each[-1])
            )
            ends = (
                run for each in labels if len(each) > 2 < len(run) < 7 and run.endswith(each[-2:])
            )
            is_like_a_label = word not in self._known and any(
                each not in self._known for each in (*likes, *ends)
            )
            yield (
                is_a_name
                or (is_a_person and len(words) > 1 and found.re is _HAN_NAME)
                or is_like_a_label
            )


def are_of_different_rows(reading: Reading) -> bool:
    """As in "Ann lives in Oslo", where Oslo is another's city."""
    table = reading.table
    if table.is_crossed or NEGATION.search(reading.text):
        return False
    clauses: dict[tuple[int, int], list[Group]] = defaultdict(list)
    for group in (each for each in reading.groups if not each.is_base):
        clauses[reading.clause(group.start)].append(group)
    for groups in clauses.values():
        groups = [*groups, *(reading.topics_carried if len(clauses) == 1 else ())]
        is_one_of_each = len({each.dimension for each in groups}) == len(groups) > 1
        if is_one_of_each and not table.body.intersection(*map(reading.rows_of, groups)):
            return True
    return False


def denies_a_cell(reading: Reading) -> bool:
    """As in "there is no data for East", where it is another row that has none."""
    table, found = reading.table, _NO_DATA.search(reading.text)
    empty = {row for row in table.body if None in table.rows[row]}
    groups = reading.within(found.start(), reading.groups) if found and empty else []
    return any(empty.isdisjoint(reading.rows_of(each)) for each in groups if not each.is_exception)


def _is_a_surname(word: str) -> bool:
    entries = chinese.dictionary().entries(word) if len(word) == 1 else []
    return any(sense.startswith("surname") for entry in entries for sense in entry.senses)
