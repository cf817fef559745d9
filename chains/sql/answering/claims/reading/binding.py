"""Gives each number of a sentence the labels and the measures that it is said of."""

import re
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from enum import IntEnum

from chains.sql.answering.claims.reading.cues import RANGE
from chains.sql.answering.claims.reading.groups import HAN, UNIT, Group, bases_in, follows_from
from chains.sql.answering.claims.reading.measure_words import MeasureWord, most_named
from chains.sql.answering.facts.columns import Measure
from chains.text.numerals import Number

Clause = Callable[[int], tuple[int, int]]
_PREPOSITION = "in|for|at|by|on|during|(?:came |comes |coming )?from|(?:went|paid) to"
_ATTACHING = re.compile(
    rf"{UNIT}(?:(?:{_PREPOSITION}) +(?:the +)?[\x01 ]*(?:[a-z]+ +)?"
    r"|(?P<bracket>\()[\x01 ,、]*|(?:的|来自) *)[\"']?"
)
_BESIDE = re.compile(rf" *(?:(?:are|were|is|was|have been) )?{HAN}?[为是]? *")
# The figure of a base comes straight after it: "ahead of West's 133", "than West (133)".
_OF_THE_BASE = re.compile(
    rf"(?:'s(?: [a-z]+){{0,3}}| *{HAN}{{0,6}}的"
    rf"|(?: [a-z]+){{0,2}}?,? (?:at|on|of|with|(?:which|who) \w+)"
    rf"|(?: [a-z]+)? *{HAN}{{0,2}} *\(|:)?[ (]*"
)
_IN_APPOSITION = re.compile(r" *(?:with|at|[达为]到?|还?有) *")
_NO_NAME = "and|to|from|with|at|on|for|per|across|while|but|by|was|were|are|is"
_ITS_MEASURE = re.compile(
    rf"(?: +(?:in|of|on))?(?: +(?!(?:{_NO_NAME})\b)[-a-z\x01]+){{0,2}} *"
    rf"|[ 多余]*(?:的|(?:(?!的){HAN}){{0,4}}?) *"
)


class Tie(IntEnum):
    """How surely a label is meant for a number."""

    # It has had its number already, or is of an earlier sentence.
    LEFT_OVER = 0
    # It stands in another clause, as in "East led, with 174".
    APART = 1
    OWN = 2


@dataclass
class Topic:
    """What a number or a cue is about, by dimension."""

    groups: dict[Hashable, Group] = field(default_factory=dict)
    ties: dict[Hashable, Tie] = field(default_factory=dict)

    def give(self, group: Group, tie: Tie) -> None:
        self.groups[group.dimension], self.ties[group.dimension] = group, tie

    def tied(self, least: Tie) -> "Topic":
        return self.keeping(lambda group: self.ties[group.dimension] >= least)

    def keeping(self, test: Callable[[Group], object]) -> "Topic":
        groups = {dimension: group for dimension, group in self.groups.items() if test(group)}
        return Topic(groups, {dimension: self.ties[dimension] for dimension in groups})

    def with_only(self, group: Group) -> "Topic":
        return Topic(self.groups | {group.dimension: group}, self.ties | {group.dimension: Tie.OWN})


class LabelBinder:
    """For the groups of one dimension."""

    def __init__(self, text: str, clause: Clause, groups: Sequence[Group]) -> None:
        self._text, self._clause, self._groups = text, clause, groups
        self._used: set[Group] = set()

    def bind(self, run: list[Number], topics: dict[Number, Topic]) -> None:
        first, last = run[0], run[-1]
        earlier = [each for each in self._groups if each.end <= first.start]
        later = next((each for each in self._groups if each.start >= last.end), None)
        attached = later if later and self._is_attached(last, later, earlier) else None
        free = [attached] if attached else [each for each in earlier if each not in self._used]
        if (
            not attached
            and len(earlier) == len(run)
            and earlier[-1].is_base
            and not follows_from(self._text, first.outer[0])
        ):
            free = earlier
        members = [member for group in free for member in group.members][-len(run) :]
        is_a_spread = RANGE.search(self._text[: first.start].replace("between \1", ""))
        if len(members) == len(run) > 1 and not is_a_spread:
            self._used.update(free)
            for number, member in zip(run, members, strict=True):
                topics[number].give(Group([member]), Tie.OWN)
            return
        for number in run:
            # In "up 8% from January", January is not what the 8% is of.
            is_own = attached and (not attached.is_origin or follows_from(self._text, first.start))
            if attached and is_own and number is last:
                group, tie = attached, Tie.OWN
            elif found := self._nearest(number, earlier, later):
                group, tie = found
            else:
                continue
            topics[number].give(group, tie)
            self._used.add(group)

    def _is_attached(self, number: Number, group: Group, earlier: list[Group]) -> bool:
        """As in "133,000 in West", "133,000 (West)" and "120 paid orders"."""
        gap, after = self._text[number.outer[1] : group.start], self._text[group.end :]
        if group.is_base and not group.is_origin:
            return False
        if found := _ATTACHING.fullmatch(gap):
            if found["bracket"]:
                return re.match(r"[\x01 ,、]*[^\x02]{0,8}\)", after) is not None
            return not re.match(r"(?:'s| *的) *\x02", after)
        start, _ = self._clause(number.start)
        is_taken = any(each.start >= start and each not in self._used for each in earlier)
        has_its_own = re.match(r" *[:(]? *\x02", after)
        return not is_taken and not has_its_own and _BESIDE.fullmatch(gap) is not None

    def _is_free(self, later: Group, number: Number) -> bool:
        """Whether a number may be of a label that comes after it, having none of its own."""
        between = re.sub(r"\([^()]*\)", "", self._text[number.outer[1] : later.start])
        after = self._text[later.end : self._clause(later.start)[1]]
        return not (later.is_base or "\2" in between + after or ":" in between)

    def _nearest(
        self, number: Number, earlier: list[Group], later: Group | None
    ) -> tuple[Group, Tie] | None:
        text, (start, end) = self._text, self._clause(number.start)
        group = earlier[-1] if earlier else None
        if group and group.is_base:
            gap = text[group.end : number.outer[0]].replace("\1", "")
            is_a_multiple = number.kind == "times" and gap.rstrip().endswith("的")
            if group in self._used or is_a_multiple or not _OF_THE_BASE.fullmatch(gap):
                group = next((each for each in reversed(earlier) if not each.is_base), None)
        if later and not self._is_free(later, number):
            later = None
        if group is None or (
            later and later.start < end and (group in self._used or group.end <= start)
        ):
            return (later, Tie.APART) if later else None
        if group in self._used:
            return group, Tie.LEFT_OVER
        is_near = group.end > start or not text[start : number.outer[0]].strip()
        return group, Tie.OWN if is_near else Tie.APART


def measures_by_number(
    text: str,
    clause: Clause,
    runs: Sequence[list[Number]],
    words: Sequence[MeasureWord],
    measures: Sequence[Measure],
) -> dict[Number, list[Measure]]:
    """By the words after each, which say what it counts, and those before that none has taken."""
    found, taken, bases = {}, 0, bases_in(text)
    for run in runs:
        start, _ = clause(run[0].start)
        before = [
            w for w in words if taken <= w.start < run[0].start and (w.is_time or w.start >= start)
        ]
        before = [
            w
            for w in before
            if not _is_a_base(w, words, bases)
            or _OF_THE_BASE.fullmatch(text, _end_of_name(w, words), run[0].outer[0])
        ]
        if not before and _IN_APPOSITION.fullmatch(text, start, run[0].outer[0]) and start:
            # In "has the longest waitlist, with 143", the measure was named in the clause before.
            before = [w for w in words if max(taken, clause(start - 2)[0]) <= w.start < start]
        listed = _as_list(before, text)
        for place, number in enumerate(run):
            own = listed[place] if len(listed) == len(run) > 1 else before
            is_origin = follows_from(text, run[0].outer[0])
            if is_origin:
                # In "this year rose from 100", the 100 is not this year's.
                own = [
                    w for w in own if not w.is_time or (follows_from(text, w.start) == (place == 0))
                ]
            after = _following(number, words, text)
            possible = [each for each in measures if _could_be(number, each)]
            named = most_named(after, possible) or most_named(after, measures)
            found[number] = most_named([*own, *after], named or possible)
            taken = max([number.end, *(each.end for each in after)])
    return found


def _following(number: Number, words: Sequence[MeasureWord], text: str) -> list[MeasureWord]:
    """Not those that lead to a number of their own, as in 发放50万张核销9万张."""
    found: list[MeasureWord] = []
    for word in (each for each in words if each.start >= number.end):
        goes_on = found and not text[found[-1].end : word.start].strip()
        if goes_on or _ITS_MEASURE.fullmatch(text, number.outer[1], word.start):
            found.append(word)
    stop = re.compile(r"[\x02,;。]|\band\b|$").search(text, number.outer[1])
    # As in "4,110 students in fall 2024".
    later = (
        each for each in words if each.is_time and stop and number.end <= each.start < stop.start()
    )
    found += (
        each
        for each in later
        if each not in found and re.search(r"\b(?:in|for) [a-z ]*$", text[number.end : each.start])
    )
    leads_on = found and re.match(rf" *(?:of |at |{HAN}?[为是达:]?) *\x02", text[found[-1].end :])
    return [] if leads_on else found


def _is_a_base(word: MeasureWord, words: Sequence[MeasureWord], bases: set[int]) -> bool:
    earlier = (each for each in words if each.start < word.start <= each.end + 1)
    return word.start in bases or any(_is_a_base(each, words, bases) for each in earlier)


def _end_of_name(word: MeasureWord, words: Sequence[MeasureWord]) -> int:
    end = word.end
    for each in words:
        end = max(end, each.end) if word.start <= each.start <= end + 1 else end
    return end


def _as_list(words: Sequence[MeasureWord], text: str) -> list[list[MeasureWord]]:
    """As in "revenue and cost were 100 and 60"."""
    items: list[list[MeasureWord]] = []
    for word in words:
        if not items or re.search(r"\band\b|[,、和与及]", text[items[-1][-1].end : word.start]):
            items.append([])
        items[-1].append(word)
    return items


def _could_be(number: Number, measure: Measure) -> bool:
    """Money is no count and no rate, whatever word stands before it."""
    is_a_count = measure.aggregate == "count" or "count" in measure.title.split()
    if measure.percent_factors and number.kind == "amount":
        return not (number.currency or number.scale) and number.value <= 1_000
    return not (is_a_count and number.kind == "amount" and (number.currency or number.step < 1))
