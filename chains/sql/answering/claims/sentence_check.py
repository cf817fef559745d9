"""Finds a source for each part of one sentence, or says which has none."""

import re
from collections.abc import Iterator, Sequence

from chains.sql.answering.claims import figures, relations, tracing
from chains.sql.answering.claims.figures.figure import Figure, Value
from chains.sql.answering.claims.given import Givens
from chains.sql.answering.claims.reading.binding import Tie
from chains.sql.answering.claims.reading.cues import NEGATION
from chains.sql.answering.claims.reading.labels import Mention, squeezed
from chains.sql.answering.claims.reading.reading import Reading
from chains.sql.answering.claims.reading.sentence import Sentence, Spanned, covers
from chains.sql.answering.claims.relations.statement import Statement
from chains.sql.answering.facts.table import ResultTable
from chains.sql.schemas import Claim
from chains.text.dates import WrittenDate
from chains.text.numerals import Number

_ORDINARY_CODES = frozenset(["b2b", "b2c", "m2", "m3", "co2", "utf8"])


class UnsupportedError(Exception):
    """Why a sentence fails, for tests and benchmarks. It may quote the sentence."""


class SentenceCheck:
    def __init__(self, sentence: Sentence, readings: list[Reading]) -> None:
        self.readings = readings
        self._sentence = sentence
        self._values: dict[Reading, dict[Number, Value]] = {each: {} for each in readings}

    @property
    def found(self) -> list[Value]:
        placed = (each for values in self._values.values() for each in values.items())
        return [value for _, value in sorted(placed, key=lambda each: each[0].start)]

    def claims(self, givens: Givens, before: Sequence[Value]) -> list[Claim]:
        sentence = self._sentence
        claims = [self._of_date(each, givens) for each in sentence.dates]
        claims += (self._of_place(each, givens) for each in sentence.places)
        for name in list[Spanned]((*sentence.clocks, *sentence.codes)):
            claims += self._of_name(name, givens)
        # A change may be given before the two figures that it is between.
        waiting = []
        for number in sentence.numbers:
            claim = self._of_number(number, givens, before)
            claims += [claim] if claim else []
            waiting += [] if claim else [number]
        for number in waiting:
            claims.append(self._of_number(number, givens, before) or self._as_given(number, givens))
        return claims

    def relations(self, *, has_other_sources: bool) -> None:
        """By the results that it names or quotes, or else by all."""
        about = [r for r in self.readings if self._values[r] or any(m.rows for m in r.mentions)]
        for cue in self._sentence.cues if about or not has_other_sources else ():
            statements = (
                Statement(cue, each, self._values[each]) for each in about or self.readings
            )
            verdicts = set(map(relations.holds, statements))
            may_hold_elsewhere = len(about) > 1 or has_other_sources
            if verdicts and True not in verdicts and (False in verdicts or not may_hold_elsewhere):
                raise self._unsupported(cue.kind, cue)

    def _mention_of(self, place: Spanned) -> tuple[Mention, ResultTable] | None:
        for reading in self.readings:
            for each in reading.mentions:
                if covers(each, place) and each.column is not None:
                    return each, reading.table
        return None

    def _of_date(self, written: WrittenDate, givens: Givens) -> Claim:
        origin = givens.of_date(written.readings)
        if (found := self._mention_of(written)) and not (origin and len(found[0].rows) > 1):
            return tracing.of_mention(self._place(written), *found)
        if origin:
            return tracing.of_origin(self._place(written), origin)
        # A period with no row may be named to say so.
        for reading in (each for each in self.readings if NEGATION.search(each.text)):
            for time in reading.table.times:
                periods, period = sorted(filter(None, time.periods)), written.readings[0]
                if periods[0] < period._replace(year=period.year or periods[0].year) < periods[-1]:
                    return tracing.of_fact(self._place(written), reading.table, "count", 0)
        raise self._unsupported("date", written)

    def _of_place(self, number: Number, givens: Givens) -> Claim:
        """The 3 of "the top 3", or of "No. 3"."""
        if found := self._mention_of(number):
            return tracing.of_mention(self._place(number), *found)
        for table in (each.table for each in self.readings):
            if number.value <= max(table.row_count or 0, table.delivered):
                return tracing.of_fact(self._place(number), table, "rank", int(number.value))
        return self._as_given(number, givens)

    def _of_name(self, name: Spanned, givens: Givens) -> Iterator[Claim]:
        """A time of day, or a name with digits in it. It is a claim only if it is a cell."""
        text = self._sentence.text[name.start : name.end]
        if found := self._mention_of(name):
            yield from [tracing.of_mention(self._place(name), *found)] * text[0].isdigit()
            return
        cells = (str(c) for each in self.readings for key in each.table.keys for c in key.cells)
        known = (givens.text, *(squeezed(each.subject.known) for each in self.readings))
        if text not in _ORDINARY_CODES and not any(
            text in each.lower() for each in (*known, *cells)
        ):
            raise self._unsupported("name", name)

    def _of_number(self, number: Number, givens: Givens, before: Sequence[Value]) -> Claim | None:
        if found := self._mention_of(number):
            return tracing.of_mention(self._place(number), *found)
        if number.is_bound and givens.has_limit(number):
            return self._as_given(number, givens)
        for reading in (each for each in self.readings if number in each.numbers):
            if value := figures.resolve(Figure(number, reading, self.found, before)):
                self._values[reading][number] = value
                return tracing.of_value(self._place(number), value, reading.table)
        return None

    def _as_given(self, number: Number, givens: Givens) -> Claim:
        reading = next((each for each in self.readings if number in each.numbers), None)
        if reading:
            figure = Figure(number, reading, (), ())
            # Asked if it is over 1000, the model must not say so unless it is.
            is_open = number.is_bound and reading.table.measures and not givens.has_limit(None)
            if is_open and not (figure.says(NEGATION) or givens.has_other_sources):
                raise self._unsupported("bound", number)
            is_of_a_row = bool(figure.topic.tied(Tie.OWN).groups)
            direction = figure.cue.sign if figure.cue and figure.is_change else 0
        else:
            is_of_a_row, direction = False, _direction_before(number, self._sentence)
        if origin := givens.of_number(number, self._sentence, is_of_a_row, direction):
            return tracing.of_origin(self._place(number), origin)
        raise self._unsupported("number", number)

    def _place(self, part: Spanned) -> tracing.Place:
        return tracing.Place.of(part, self._sentence)

    def _unsupported(self, kind: str, place: Spanned) -> UnsupportedError:
        return UnsupportedError(f"{kind} {self._place(place).text}")


def _direction_before(number: Number, sentence: Sentence) -> int:
    for cue in (
        each for each in sentence.cues if each.kind == "trend" and each.end <= number.start
    ):
        if re.fullmatch(" *(?:by|了)? *", sentence.text[cue.end : number.outer[0]]):
            return cue.sign
    return 0
