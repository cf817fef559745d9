"""Holds each sentence of an answer against all that the model was given."""

from collections.abc import Sequence
from datetime import date
from functools import cache

from sqlglot import exp

from chains.sql.answering.claims.figures.figure import Value
from chains.sql.answering.claims.given import Givens
from chains.sql.answering.claims.reading.reading import Reading, Subject
from chains.sql.answering.claims.reading.sentence import Sentence, covers
from chains.sql.answering.claims.relations import presence
from chains.sql.answering.claims.sentence_check import SentenceCheck, UnsupportedError
from chains.sql.answering.claims.several_queries import Filters, mentions_of_filters
from chains.sql.answering.claims.strangers import Strangers
from chains.sql.answering.facts.table import ResultTable
from chains.sql.schemas import Claim
from chains.text.numerals import in_english_digits
from chains.text.questions import is_foreign


class Checker:
    """For one answer, whose sentences it reads in turn."""

    def __init__(self, questions: Sequence[str], today: date) -> None:
        self.givens = Givens(today)
        self.subjects: list[Subject] = []
        self.doubted: list[Subject] = []
        self._today, self._questions = today, questions
        self._filters = cache(lambda subject: Filters.of(subject.table, today))
        self._strangers: Strangers | None = None
        self._is_foreign = is_foreign(questions[-1])
        self._before: list[Value] = []
        for question in reversed(questions):
            self.givens.add_text(question, "question")

    @property
    def names_a_row(self) -> bool:
        return any(each.named for each in self.subjects)

    def add_result(self, table: ResultTable, shown: int = 0) -> None:
        """`shown` is how many of its rows the model saw. Nothing may rest on one in doubt."""
        run = table.run
        questions = " ; ".join(dict.fromkeys([*self._questions, run["question"]]))
        subject = Subject(table, questions, shown)
        subject.carried = subject.mentions.in_sentence(Sentence(run["question"]))
        (self.doubted if "findings" in run else self.subjects).append(subject)
        self.givens.add_query(table.sql.tree)
        for note in run.get("notes", ()):
            self.givens.add_text(note, "notes")
        if table.sql.tree.find(exp.CurrentDate, exp.CurrentTimestamp) or "'now'" in run["sql"]:
            self.givens.add_today()

    def claims(
        self, written: str, headings: Sequence[str] = (), *, is_heading: bool = False
    ) -> list[Claim]:
        """With their places in the sentence. Raises UnsupportedError."""
        if not self._is_foreign:
            return self._claims(written, headings, is_heading)
        try:
            return self._claims(in_english_digits(written), headings, is_heading)
        except UnsupportedError:
            # The model may have copied a cell as it is.
            return self._claims(written, headings, is_heading)

    def _claims(self, written: str, headings: Sequence[str], is_heading: bool) -> list[Claim]:
        sentence = Sentence(written, headings, self.givens.of_date)
        # The latest query is the likeliest source.
        check = SentenceCheck(
            sentence, [self._read(sentence, each) for each in reversed(self.subjects)]
        )
        claims = check.claims(self.givens, self._before)
        self._check_doubts(sentence, check.readings)
        if not is_heading:
            check.relations(has_other_sources=self.givens.has_other_sources)
            # In German, every noun would look like a name.
            if len(check.readings) == 1 and not (self._is_foreign or self.givens.has_other_sources):
                self._check_names(check.readings[0])
        for reading in check.readings:
            reading.subject.hear(reading)
        self._before = check.found or self._before
        return sorted(claims, key=lambda claim: claim["start"])

    def _read(self, sentence: Sentence, subject: Subject) -> Reading:
        own = subject.mentions.in_sentence(sentence)
        if others := [self._filters(each) for each in self.subjects if each is not subject]:
            filters = mentions_of_filters(sentence, subject.table, self._filters(subject), others)
            own += [each for each in filters if not any(covers(other, each) for other in own)]
        return Reading(sentence, subject, sorted(own, key=lambda each: each.start))

    def _check_doubts(self, sentence: Sentence, readings: list[Reading]) -> None:
        """A rank or a name may come from a doubted result as well as a number may."""
        sound = [each for reading in readings for each in reading.mentions if each.rows]
        for subject in self.doubted:
            own = [each for each in subject.mentions.in_sentence(sentence) if not each.period]
            is_named = any(not any(covers(other, each) for other in sound) for each in own)
            if is_named or (sentence.cues and not readings):
                raise UnsupportedError("in doubt")

    def _check_names(self, reading: Reading) -> None:
        self._strangers = self._strangers or Strangers(reading.subject, self.givens.text)
        if self._strangers.are_in(reading):
            raise UnsupportedError("unknown name")
        if presence.is_wrong(reading):
            raise UnsupportedError("rows")
