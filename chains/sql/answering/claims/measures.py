"""Which measure of a result some words name."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache

from sqlglot import exp

from chains.knowledge.retrieval.vocabulary import SYNONYMS
from chains.sql.answering.claims.cues import AVERAGE, wording
from chains.sql.answering.claims.reading import Reading
from chains.sql.answering.facts.columns import Column, Measure, spaced
from chains.sql.answering.facts.table import ResultTable
from chains.text import chinese
from chains.text.numerals import Number
from chains.text.words import stem, terms

_AGGREGATES = {
    "avg": AVERAGE,
    "max": wording("max|maximum|highest|largest|longest|most expensive", "最[高大长贵]"),
    "min": wording("min|minimum|lowest|smallest|shortest|cheapest", "最[低小短]|最便宜"),
}
# Any column may be called by these.
_VAGUE = frozenset(terms("number num count cnt value n total sum pct percent"))
_ALSO = {
    "单": "order",
    "笔": "order",
    "件": "quantity",
    "units": "quantity",
    "sold": "quantity",
    "销量": "quantity",
    "spent": "spend",
}
_STOP_AFTER = re.compile(
    r"[,;|—。()\x02]|\b(?:and|but|while|to|from|with|at|on|across|over|for|vs|than|which|that|per)\b|[而但和与、]",
    re.ASCII,
)
_LIKELY_SENSE = 0.6


@lru_cache(maxsize=4_096)
def _terms(text: str) -> frozenset[str]:
    found = set(terms(text))
    for run in chinese.HAN_RUN.findall(text):
        for word in chinese.split(run):
            senses = chinese.in_english(word) if len(word) > 1 else {}
            found |= {stem(each) for each, sure in senses.items() if sure >= _LIKELY_SENSE}
    found |= {name for name, words in _AGGREGATES.items() if words.search(text)}
    return frozenset(found - _VAGUE - {"averag"})


class Measures:
    def __init__(self, table: ResultTable) -> None:
        self._own = {each: _terms(f"{each.title} {each.aggregate}") for each in table.measures}
        counted = table.sql.tree.find(exp.From)
        stored = (
            spaced(counted.this.name) if counted and isinstance(counted.this, exp.Table) else ""
        )
        self._near = {}
        for each, own in self._own.items():
            near = _terms(f"{each.made_of} {stored if each.aggregate == 'count' else ''}") - {"id"}
            self._near[each] = near | {other for term in own for other in SYNONYMS.get(term, ())}

    def named_in(self, text: str, among: Iterable[Measure] | None = None) -> list[Measure]:
        """Those that have most of its words. Empty if it names none."""
        extra = (
            also
            for word, also in _ALSO.items()
            if re.search(rf"(?<![a-z订客]){word}(?![a-z价位])", text)
        )
        words = _terms(" ".join([text, *extra]))
        # Each word counts once, for the best that it does.
        scores = {
            each: 2 * len(words & self._own[each]) + len(words & self._near[each] - self._own[each])
            for each in (self._own if among is None else among)
        }
        best = max(scores.values(), default=0)
        return [each for each, score in scores.items() if best and score == best]

    def is_about(self, text: str, column: Column) -> bool:
        return not _terms(text).isdisjoint(_terms(column.title))

    def meant_by(self, number: Number, reading: Reading) -> list[Measure]:
        """By the words after it, which say what it counts, or else by those before."""
        sentence, run = reading.sentence, reading.run_of(number)
        possible = [each for each in self._own if _could_be(number, each)]
        if heading := sentence.heading_at(number.start):
            return self.named_in(heading)
        start, _ = reading.clause(number.start)
        earlier = [each for each in reading.numbers if start <= each.start < run[0].start]
        start = _end_of_unit(earlier[-1], reading) if earlier else start
        before = self._words(reading, start, run[0].outer[0])
        after = self._words(reading, number.outer[1], _end_of_unit(number, reading))
        named_before = self.named_in(before, possible)
        if not (named := self.named_in(after)):
            return self._in_turn(number, run, before) or named_before
        # In "the average is 5 orders", both sides name it.
        return self.named_in(f"{before} {after}", named)

    def _in_turn(self, number: Number, run: Sequence[Number], before: str) -> list[Measure]:
        """As in "revenue and cost were 100 and 60"."""
        listed = [self.named_in(each) for each in re.split(r"\band\b|[、和与及]", before)]
        return listed[run.index(number)] if len(listed) == len(run) > 1 and all(listed) else []

    def _words(self, reading: Reading, start: int, end: int) -> str:
        """A date stays, since a column may be named for one."""
        dates = (d for d in reading.sentence.dates if start <= d.start < end)
        years = (n for n in reading.numbers if start <= n.start < end)
        written = (reading.sentence.text[each.start : each.end] for each in (*dates, *years))
        return " ".join([re.sub("[\1\2]", " ", reading.text[start:end]), *written])


def _end_of_unit(number: Number, reading: Reading) -> int:
    """Of the words that follow a number and belong to it."""
    text, start = reading.text, number.outer[1]
    stop = _STOP_AFTER.search(text, start)
    words = re.compile(r"(?: +[-a-z\x01]+){1,3}| *[^\x00-\x7f]{1,5}|").match(
        text, start, stop.start() if stop else len(text)
    )
    end = words.end() if words else start
    # Those of "100 in 2024" and 2024年为100 may name a column.
    year = re.compile(r" in \x02{4}(?!\x02)").match(text, start)
    return year.end() if year else end


def _could_be(number: Number, measure: Measure) -> bool:
    if number.kind == "percent":
        return True
    is_a_count = measure.aggregate == "count" or (
        measure.is_integral and not measure.aggregate and "count" in measure.title
    )
    return not (is_a_count and (number.currency or number.step < 1))
