"""A cue with all that its sentence says of it."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from chains.sql.answering.claims.figures.figure import Value
from chains.sql.answering.claims.reading.binding import Topic
from chains.sql.answering.claims.reading.cues import EVERY, Cue, wording
from chains.sql.answering.claims.reading.groups import bases_in
from chains.sql.answering.claims.reading.measure_words import MeasureWord, most_named
from chains.sql.answering.claims.reading.reading import Reading
from chains.sql.answering.facts.columns import Measure
from chains.sql.answering.facts.table import ResultTable
from chains.text.numerals import Number

_BESIDE_A_NUMBER = re.compile(r"\x02+的")
_BUT_SOME = wording("except|apart|but", "除")
_LESS_IS_BETTER = wording(
    r"""(?:cost|time|duration|delay|day|hour|minute|second|error|defect|churn|return|refund
    |complaint|late|wait|rank|position|loss|absen|cancel|fail|price|crash|risk|npl)\w*""",
    "成本|时[长间效]|耗时|天数|延[误迟]|错误|缺陷|流失|退[货款]|投诉|排名|缺勤|不良|价格|故障",
)


@dataclass
class Statement:
    cue: Cue
    reading: Reading
    # Of the sentence's numbers.
    values: Mapping[Number, Value]
    # One of several measures that it is said of together.
    only: list[Measure] | None = None

    @property
    def table(self) -> ResultTable:
        return self.reading.table

    @cached_property
    def topic(self) -> Topic:
        return self.reading.topic_at(self.cue)

    @cached_property
    def near(self) -> dict[Number, Value]:
        """The values that its clause gives."""
        return {
            each: self.values[each] for each in self.reading.within(self.cue.start, self.values)
        }

    @cached_property
    def is_of_all(self) -> bool:
        return self.says(EVERY) and (
            "the rest" in self.topic.groups or not _BUT_SOME.search(self.reading.text)
        )

    @cached_property
    def words(self) -> tuple[list[MeasureWord], list[MeasureWord]]:
        """The measures that its clause names: before what they are compared with, and from it."""
        reading, cue = self.reading, self.cue
        start, end = reading.clause(cue.start)
        words = [
            w
            for w in reading.within(cue.start, reading.measure_words)
            if w.start != cue.start or cue.kind != "extreme"
        ]
        base = min((at for at in bases_in(reading.text) if start <= at < end), default=end)
        # In Chinese the base comes before the cue: 比去年高.
        stop = cue.start if base < cue.start else end
        is_base = [base <= word.start < stop for word in words]
        return (
            [word for word, of_base in zip(words, is_base, strict=True) if not of_base],
            [word for word, of_base in zip(words, is_base, strict=True) if of_base],
        )

    @cached_property
    def named(self) -> list[Measure]:
        """Not by a word that belongs to a number, as in "with 143 waiting for its 180 seats"."""
        text = self.reading.text
        free = [
            word
            for word in self.words[0]
            if not _BESIDE_A_NUMBER.match(text, word.end)
            and not text[: word.start].rstrip().endswith("\2")
        ]
        return self.only or most_named(free, self.table.measures)

    @cached_property
    def measures(self) -> list[Measure]:
        """By its words, or else by the numbers beside it. With neither, any may be meant."""
        given = [each.column for each in self.near.values() if isinstance(each.column, Measure)]
        rates = [each for each in given if each.change or each.percent_factors]
        end = self.reading.clause(self.cue.start)[1]
        # In "the most stock, 18,400 units", the figure shows which measure is meant.
        beside = (
            v
            for n, v in self.values.items()
            if re.fullmatch("[,;] *[达为]?", self.reading.text[end : n.outer[0]])
        )
        shown = [each.column for each in beside if isinstance(each.column, Measure)]
        if self.named:
            return [
                *([each for each in given if each in self.named] or [*self.named, *rates]),
                *shown,
            ]
        ordering = self.table.sql.ordering if self.cue.place > 1 else None
        given += (each for each in self.table.measures if ordering and each.index == ordering[0])
        return list(dict.fromkeys(given)) or self.table.ranked_by

    def sign_for(self, measure: Measure) -> int:
        """To be faster is to take less time."""
        word = self.reading.text[self.cue.start : self.cue.end]
        if self.cue.sign or not (measure.unit and measure.unit.quantity == "time"):
            return self.cue.sign
        return bool(re.search("slow|慢", word)) - bool(re.search("fast|quick|快", word))

    def says(self, words: re.Pattern[str]) -> bool:
        return self.reading.says(words, self.cue.start)

    def is_asked(self, sign: int) -> bool:
        """Whether the question has a cue of its kind in that direction."""
        kinds = {"extreme", "merit"} if self.cue.kind in ("extreme", "merit") else {self.cue.kind}
        return any(
            each.kind in kinds and each.sign == sign for each in self.reading.subject.asked.cues
        )

    def by_measure(self) -> Iterator["Statement"]:
        """In 订单量和客单价均上升, each must have risen."""
        listed = re.search(
            "[、和与及]", self.reading.text[slice(*self.reading.clause(self.cue.start))]
        )
        words = [word for word in self.words[0] if word.is_sure and not word.is_time]
        sets = {
            word.measures for word in words if not any(w.measures < word.measures for w in words)
        }
        if not (listed and self.is_of_all and len(sets) > 1):
            yield self
            return
        for each in sets:
            yield replace(
                self, only=[measure for measure in self.table.measures if measure in each]
            )


def may_be_better_low(measure: Measure) -> bool:
    return measure.change < 0 or _LESS_IS_BETTER.search(measure.title) is not None
