"""Holds each sentence of an answer against all that the model was given."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property

from sqlglot import exp

from chains.sql.answering.claims import tracing
from chains.sql.answering.claims.cues import EVERY, NEGATION, Cue, wording
from chains.sql.answering.claims.given import Givens, constants_of
from chains.sql.answering.claims.measures import Measures
from chains.sql.answering.claims.mentions import Mention, Mentions, as_year, squeezed
from chains.sql.answering.claims.reading import Reading
from chains.sql.answering.claims.relations import Relations
from chains.sql.answering.claims.sentence import Sentence, covers
from chains.sql.answering.claims.strangers import has_a_stranger
from chains.sql.answering.claims.values import Resolver, Value
from chains.sql.answering.facts.columns import number_of
from chains.sql.answering.facts.table import ResultTable, Rows
from chains.sql.schemas import Claim
from chains.text.dates import WrittenDate
from chains.text.numerals import Number, levelled
from chains.text.words import terms

_NOTHING = wording(
    r"there (?:are|were|is|was) no|no \w+(?: \w+)? (?:(?:was|were) found|match\w*)|nothing (?:was found|match\w*)",
    "没有(?:找到|查到|查询到|符合|任何)|未(?:找到|查到|查询到)",
)
_PER_GROUP = wording("each|every|per|by", "每|各|分别")


class UnsupportedError(Exception):
    """Why a sentence fails, for tests and benchmarks. It may quote the sentence."""


@dataclass(eq=False)
class _Result:
    """A result, and what the answer has said of it so far."""

    table: ResultTable
    # Its own question and SQL.
    givens: Givens
    question: str
    shown: int
    carried: list[Mention] = field(default_factory=list)
    earlier: list[Mention] = field(default_factory=list)
    named: list[Mention] = field(default_factory=list)
    ranks: list[Cue] = field(default_factory=list)

    @cached_property
    def known(self) -> str:
        titles = (each.title for each in self.table.columns)
        return levelled(" ; ".join([self.question, *titles]))

    @cached_property
    def mentions(self) -> Mentions:
        return Mentions(self.table, self.known)

    @cached_property
    def measures(self) -> Measures:
        return Measures(self.table)

    @cached_property
    def asked(self) -> Sentence:
        return Sentence(self.question)

    @cached_property
    def constants(self) -> list[str]:
        return list(map(levelled, constants_of(self.table.sql.tree)))


class Checker:
    """For one answer, whose sentences it reads in turn."""

    def __init__(self, questions: Sequence[str], today: date) -> None:
        self.givens = Givens(today)
        self._today = today
        self._results: list[_Result] = []
        self._doubted: list[_Result] = []
        self._questions = " ; ".join(questions)
        for question in reversed(questions):
            self.givens.add_text(question, "question")

    def add_result(self, table: ResultTable, shown: int = 0) -> None:
        """`shown` is how many of its rows the model saw."""
        run, own = table.run, Givens(self._today)
        own.add_text(run["question"], "question")
        for givens in (own, self.givens):
            givens.add_query(table.sql.tree)
        for note in run.get("notes", ()):
            self.givens.add_text(note, "notes")
        if table.sql.tree.find(exp.CurrentDate, exp.CurrentTimestamp) or "'now'" in run["sql"]:
            self.givens.add_today()
        result = _Result(table, own, f"{self._questions} ; {run['question']}", shown)
        result.carried = result.mentions.in_sentence(Sentence(run["question"]))
        (self._doubted if "findings" in run else self._results).append(result)

    def claims(
        self, written: str, headings: Sequence[str] = (), *, is_heading: bool = False
    ) -> list[Claim]:
        """With their places in the sentence. Raises UnsupportedError."""
        sentence = Sentence(written, headings)
        readings = {each: self._read(sentence, each) for each in reversed(self._results)}
        values: dict[_Result, dict[Number, Value]] = {each: {} for each in readings}
        claims = [
            *(self._of_date(each, sentence, readings) for each in sentence.dates),
            *(
                claim
                for each in sentence.codes
                for claim in self._of_code(each, sentence, readings)
            ),
            *(self._of_number(each, sentence, readings, values) for each in sentence.numbers),
        ]
        for doubted in self._doubted:
            own = (m for m in doubted.mentions.in_sentence(sentence) if m not in doubted.carried)
            known = [m for reading in readings.values() for m in reading.mentions if m.rows]
            if (sentence.cues and not readings) or any(
                not any(covers(k, m) for k in known) for m in own if m.period is None
            ):
                raise UnsupportedError("in doubt")
        if not is_heading:
            self._check_words(sentence, readings, values)
        for result, reading in readings.items():
            _remember(result, reading)
        return sorted(claims, key=lambda claim: claim["start"])

    @property
    def has_no_result(self) -> bool:
        return not self._results

    @property
    def names_a_row(self) -> bool:
        return any(each.named for each in self._results)

    def knows(self, number: Number, *, is_round: bool) -> bool:
        """Whether it is any figure that is in no doubt. One that `is_round` need only be in none."""

        def has(result: _Result) -> bool:
            table = result.table
            cells = (
                *(cell for row in table.rows for cell in row),
                *(f["value"] for f in table.facts),
            )
            sizes = (abs(value) for value in map(number_of, cells) if value is not None)
            return any(number.fits(size) or number.fits(size * 100) for size in sizes)

        if any(map(has, self._results)) or self.givens.has(number):
            return True
        return (is_round or as_year(number) is not None) and not any(map(has, self._doubted))

    def _read(self, sentence: Sentence, result: _Result) -> Reading:
        mentions = result.mentions.in_sentence(sentence)
        mentions += (
            m
            for m in self._of_other_queries(sentence, result)
            if not any(covers(each, m) for each in mentions)
        )
        mentions.sort(key=lambda each: each.start)
        reading = Reading(sentence, result.table, result.mentions, mentions, result.carried)
        reading.earlier, reading.named, reading.ranks, reading.shown = (
            result.earlier,
            result.named,
            result.ranks,
            result.shown,
        )
        return reading

    def _of_other_queries(self, sentence: Sentence, result: _Result) -> Iterator[Mention]:
        """What another query was asked about has no row in this one, whose figures are not its."""
        others = [each for each in self._results if each is not result]
        nothing: Rows = frozenset()
        for constant in (
            {each for other in others for each in other.constants} if result.constants else ()
        ):
            for found in (
                re.finditer(rf"(?<![a-z\d]){re.escape(constant)}(?![a-z\d])", sentence.text)
                if len(constant) > 1 and not constant.isdigit() and constant not in result.constants
                else ()
            ):
                yield Mention(*found.span(), "asked about", nothing)
        for constant in result.constants if others else ():
            for found in (
                re.finditer(rf"(?<![a-z\d]){re.escape(constant)}(?![a-z\d])", sentence.text)
                if len(constant) > 1
                and not constant.isdigit()
                and not all(constant in other.constants for other in others)
                else ()
            ):
                yield Mention(*found.span(), "asked about", result.table.body, is_telling=True)
        dates = (*sentence.dates, *filter(None, map(as_year, sentence.numbers)))
        for each in dates if others and result.givens.has_dates else ():
            is_own = result.givens.of_date(each.readings) is not None
            is_others = [other.givens.of_date(each.readings) is not None for other in others]
            if is_own != all(is_others) if is_own else any(is_others):
                yield Mention(
                    each.start,
                    each.end,
                    "asked when",
                    result.table.body if is_own else nothing,
                    is_telling=True,
                )

    def _of_date(
        self, date: WrittenDate, sentence: Sentence, readings: dict[_Result, Reading]
    ) -> Claim:
        for result, reading in readings.items():
            mention = next(
                (m for m in reading.mentions if covers(m, date) and m.column is not None), None
            )
            is_given = mention and len(mention.rows) > 1 and self.givens.of_date(date.readings)
            if mention and not is_given:
                return tracing.of_mention(date, sentence, mention, result.table)
        if origin := self.givens.of_date(date.readings):
            return tracing.of_origin(date, sentence, origin)
        for result, reading in readings.items():
            # A period with no row may be named to say so.
            for time in result.table.times if NEGATION.search(reading.text) else ():
                periods = sorted(filter(None, time.periods))
                if (
                    periods
                    and periods[0]
                    < date.readings[0]._replace(year=date.readings[0].year or periods[0].year)
                    < periods[-1]
                ):
                    return tracing.placed(
                        date,
                        sentence,
                        source="fact",
                        fact="count",
                        value=0,
                        query=result.table.run["name"],
                        column=time.index,
                    )
        raise UnsupportedError(f"date {sentence.written[date.start : date.end]}")

    def _of_code(
        self, span: tuple[int, int], sentence: Sentence, readings: dict[_Result, Reading]
    ) -> Iterator[Claim]:
        place, code = WrittenDate(*span, ()), sentence.text[slice(*span)]
        for result, reading in readings.items():
            if any(covers(each, place) for each in reading.mentions):
                return
            hour = int(code[:-3]) if re.fullmatch(r"\d\d?:00", code) else None
            for column in (*result.table.labels, *result.table.times):
                for row, cell in enumerate(column.cells):
                    if code in str(cell).lower() or (
                        hour is not None and str(cell).lstrip("0") == str(hour).lstrip("0")
                    ):
                        yield tracing.of_mention(
                            place,
                            sentence,
                            Mention(*span, None, frozenset([row]), column.index),
                            result.table,
                        )
                        return
            if code in squeezed(result.known):
                return
        if not self.givens.of_code(code) and code not in _ORDINARY:
            raise UnsupportedError(f"name {code}")

    def _of_number(
        self,
        number: Number,
        sentence: Sentence,
        readings: dict[_Result, Reading],
        values: dict[_Result, dict[Number, Value]],
    ) -> Claim:
        year = as_year(number)
        given_year = year and self.givens.of_date(year.readings)
        for result, reading in readings.items():
            mention = next(
                (m for m in reading.mentions if covers(m, number) and m.column is not None), None
            )
            if mention and not (given_year and len(mention.rows) > 1):
                return tracing.of_mention(number, sentence, mention, result.table)
        if given_year:
            return tracing.of_origin(number, sentence, given_year)
        for result, reading in readings.items():
            if number in reading.numbers and (
                value := Resolver(number, reading, result.measures, values[result]).resolve()
            ):
                values[result][number] = value
                return tracing.of_value(number, sentence, value, result.table)
        own = [each for each in readings.values() if number in each.numbers]
        reading = own[0] if own else None
        is_of_a_row = bool(reading and reading.topics[number].own)
        cue, is_directed = reading.direction(number) if reading else _direction_in(sentence, number)
        direction = (
            cue.sign if cue and is_directed and not (reading and reading.is_level(number)) else 0
        )
        if origin := self.givens.of_number(
            number, sentence, is_of_a_row=is_of_a_row, direction=direction
        ):
            return tracing.of_origin(number, sentence, origin)
        raise UnsupportedError(f"number {sentence.written[number.start : number.end]}")

    def _check_words(
        self,
        sentence: Sentence,
        readings: dict[_Result, Reading],
        values: dict[_Result, dict[Number, Value]],
    ) -> None:
        """By the results that it names or quotes, or else by all."""
        about = [
            each
            for each, reading in readings.items()
            if values[each] or any(m.rows for m in reading.mentions)
        ]
        has_other_sources = any(
            origin.source in ("tool", "history") for _, origin in self.givens.texts
        )
        if not about and has_other_sources:
            return
        relations = [
            Relations(
                readings[each],
                each.measures,
                values[each],
                each.asked.cues,
                bool(_PER_GROUP.search(each.asked.text)) and _is_one_a_group(each.table),
            )
            for each in about or readings
        ]
        for cue in sentence.cues:
            verdicts = {each.holds(cue) for each in relations}
            is_across = len(about) > 1 or has_other_sources
            if verdicts and True not in verdicts and (False in verdicts or not is_across):
                raise UnsupportedError(f"{cue.kind} {sentence.written[cue.start : cue.end]}")
        if len(readings) != 1 or has_other_sources:
            return
        [(result, reading)] = readings.items()
        known = " ; ".join([result.known, *(text for text, _ in self.givens.texts)])
        if has_a_stranger(reading, known, set(terms(known))):
            raise UnsupportedError("unknown name")
        table = result.table
        is_first = not (
            result.named or reading.mentions or sentence.numbers or EVERY.search(reading.text)
        )
        is_full = table.rows and all(cell for row in table.rows[:50] for cell in row)
        if (
            is_first
            and is_full
            and (found := _NOTHING.search(reading.text))
            and found.start() < 3
            and not re.search("other|more|further|其他", reading.text)
        ):
            raise UnsupportedError("nothing")


_ORDINARY = frozenset(["b2b", "b2c", "m2", "m3", "co2", "utf8"])


def _is_one_a_group(table: ResultTable) -> bool:
    """Whether each row may be the best of its own group."""
    return len(table.labels) + len(table.times) > 1 or any(
        each.aggregate in ("max", "min") for each in table.measures
    )


def _direction_in(sentence: Sentence, number: Number) -> tuple[Cue | None, bool]:
    near = (
        cue
        for cue in sentence.cues
        if cue.kind == "trend"
        and sentence.text[cue.end : number.outer[0]].strip() in ("", "by", "了")
        and cue.end <= number.start
    )
    return next(near, None), True


def _remember(result: _Result, reading: Reading) -> None:
    named = [
        each for group in reading.groups if not group.is_base for each in group.members if each.rows
    ]
    if named:
        result.carried = [*named, *(each for each in reading.carried if len(each.rows) > 1)]
        result.earlier = named
    result.named += reading.mentions
    result.ranks += (cue for cue in reading.cues if cue.kind in ("extreme", "merit"))
