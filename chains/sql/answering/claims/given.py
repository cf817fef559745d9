"""Numbers and dates that come from elsewhere than the rows: the question, the SQL, or a text."""

import re
from contextlib import suppress
from dataclasses import replace
from datetime import date, timedelta
from decimal import Decimal
from typing import Literal, NamedTuple

from sqlglot import exp

from chains.sql.answering.claims.reading.cues import NEGATION, wording
from chains.sql.answering.claims.reading.sentence import Sentence
from chains.sql.answering.facts.columns import spaced
from chains.text.dates import Period, dates_in
from chains.text.numerals import Hedge, Number, levelled, numbers_in
from chains.text.periods import periods_in
from chains.text.words import stem, terms

Source = Literal["question", "sql", "notes", "tool", "history"]

_THRESHOLD = wording(
    r"threshold|limit|cut-?off|mark|target|minimum|maximum|criteri\w+|between|rang\w+",
    "阈值|标准|门槛|[上下]限|线|目标|之间|区间|范围",
)
DURATION = re.compile(
    r"[- ]?(?:minute|hour|day|week|month|quarter|year)| ?个?(?:分钟|小时|[天日周月季年])"
)
_CONDITIONS = (exp.Where, exp.Having, exp.Join, exp.Case, exp.If, exp.Qualify)
_BOUNDS: dict[type[exp.Expr], Hedge] = {
    exp.GT: "over",
    exp.GTE: "over",
    exp.LT: "under",
    exp.LTE: "under",
}
_EMPTY_WORDS = frozenset(
    ["the", "a", "of", "is", "are", "was", "were", "and", "in", "with", "的", "是", "为", "有"]
)
_COMPARED = re.compile(r"\b(?:above|below|over|under|than) [a-z ]{1,20}\Z")
_WORD_BEFORE = re.compile(r"([a-z]+|[^\x00-\x7f])(?: (?:is|are|was|of)|[是为])?[- #(=:]*\Z")
_OUT_OF = re.compile(r"(?:out of|/|满分为?) *\Z")
_RANGE_BEFORE = re.compile(r"(?:\bto|[-~到至])\W{0,3}\Z")
_RANGE_AFTER = re.compile(r".{0,3}?(?:to\b|[-~到至])")


class Origin(NamedTuple):
    source: Source
    value: Decimal | str
    step: int | None = None


class _Given(NamedTuple):
    number: Number
    origin: Origin
    # The words that it stood beside. It is the same number only beside one of them.
    words: frozenset[str]
    is_a_limit: bool
    # As the 0 of `WHERE stock = 0` is.
    is_of_all_rows: bool = False


class Givens:
    def __init__(self, today: date) -> None:
        self._today = today
        self._numbers: list[_Given] = []
        self._periods: dict[Period, Origin] = {}
        self._texts: list[str] = []
        # Whether a statement may rest on something else than a result.
        self.has_other_sources = False

    @property
    def text(self) -> str:
        return " ; ".join(self._texts)

    @property
    def has_dates(self) -> bool:
        return bool(self._periods)

    def add_text(self, written: str, source: Source, step: int | None = None) -> None:
        text = levelled(written)
        self._texts.append(text)
        self.has_other_sources |= source in ("tool", "history")
        for number in numbers_in(text):
            origin = Origin(source, number.value * (number.sign or 1), step)
            self._numbers.append(_Given(number, origin, _neighbours(number, text), number.is_bound))
        self.add_dates(text, source, step)
        for span in periods_in(written, self._today) if source == "question" else ():
            for day in (span.start, span.end - timedelta(1)):
                self._periods.setdefault(Period.of_day(day), Origin(source, day.isoformat()))

    def add_background(self, written: str, source: Source) -> None:
        """Its dates and names may be repeated, but none of its figures."""
        text = levelled(written)
        self._texts.append(text)
        self.add_dates(text, source)

    def add_dates(self, text: str, source: Source, step: int | None = None) -> None:
        written = [(each.readings, text[each.start : each.end]) for each in dates_in(text)]
        written += (
            ((Period(int(year)),), year)
            for year in re.findall(r"(?<![\d.,])(?:19|20)\d\d(?![\d])", text)
        )
        for readings, words in written:
            for period in readings:
                self._periods.setdefault(period, Origin(source, words, step))

    def add_today(self) -> None:
        self._periods.setdefault(
            Period.of_day(self._today), Origin("notes", self._today.isoformat())
        )

    def add_query(self, tree: exp.Expr) -> None:
        """Only what chooses rows. The 2 of `ROUND(x, 2)` is no figure."""
        for name in tree.find_all(exp.Identifier):
            self.add_dates(spaced(name.name), "sql")
            self._texts.append(spaced(name.name))
        for literal in tree.find_all(exp.Literal):
            self._texts.append(levelled(literal.name))
            if literal.find_ancestor(*_CONDITIONS):
                self._add_literal(literal)

    def of_date(self, readings: tuple[Period, ...]) -> Origin | None:
        for period in readings:
            for given, origin in self._periods.items():
                if period.includes(given) or _is_an_end_of(period, given):
                    return origin
        return None

    def has_limit(self, number: Number | None) -> bool:
        """Whether a query chose its rows by this bound, or with None by any."""
        limits = (
            each.number for each in self._numbers if each.is_a_limit and each.origin.source == "sql"
        )
        return any(not number or (_is_equal(number, n) and n.hedge == number.hedge) for n in limits)

    def has(self, number: Number) -> bool:
        return any(_is_quoted(replace(number, sign=0), each.number, 0) for each in self._numbers)

    def of_number(
        self, number: Number, sentence: Sentence, is_of_a_row: bool, direction: int
    ) -> Origin | None:
        """`direction` is that of a change which the number is said to be."""
        for given in self._numbers:
            if given.origin.source in ("tool", "history"):
                is_it = _is_quoted(number, given.number, direction)
            else:
                is_it = _is_equal(number, given.number) and (
                    _keeps_its_sense(number, sentence.text, given, is_of_a_row or bool(direction))
                    or (given.is_of_all_rows and is_of_a_row and number.is_bare_integer)
                )
            if is_it:
                return given.origin
        return None

    def _add_literal(self, literal: exp.Literal) -> None:
        text, test = levelled(literal.name), literal.find_ancestor(exp.Predicate) or literal
        self._add_date_of_query(text, is_past_the_end=isinstance(test, exp.LT))
        words = {term for each in test.find_all(exp.Column) for term in terms(spaced(each.name))}
        is_compared = literal is test.args.get("expression")
        hedge = _BOUNDS.get(type(test), "") if is_compared else ""
        is_a_limit = bool(hedge) or isinstance(test, exp.Between)
        is_of_all = is_compared and isinstance(test, exp.EQ) and bool(test.find_ancestor(exp.Where))
        for found in [] if dates_in(text) else numbers_in(text):
            number, origin = replace(found, hedge=hedge), Origin("sql", found.value)
            self._numbers.append(_Given(number, origin, frozenset(words), is_a_limit, is_of_all))

    def _add_date_of_query(self, text: str, *, is_past_the_end: bool) -> None:
        with suppress(ValueError, OverflowError):
            day = date.fromisoformat(text[:10])
            # Of `< '2025-04-01'`, the last day is 31 March.
            last = day - timedelta(is_past_the_end and not text[10:].strip(" t0:"))
            self._periods.setdefault(Period.of_day(last), Origin("sql", last.isoformat()))
            return
        self.add_dates(text, "sql")


def _neighbours(number: Number, text: str) -> frozenset[str]:
    start, end = number.outer
    before = _WORD_BEFORE.search(text[max(start - 32, 0) : start])
    after = re.match(r"[- ]*([a-z]+|[^\x00-\x7f])", text[end : end + 24])
    found = (each[1] for each in (before, after) if each)
    return frozenset(stem(word) for word in found if word.isalpha()) - _EMPTY_WORDS


def _is_equal(number: Number, given: Number) -> bool:
    """A rate may be a fraction in the SQL."""
    return number.value == given.value or (
        number.kind == "percent" and number.value == given.value * 100
    )


def _keeps_its_sense(number: Number, text: str, given: _Given, is_a_figure: bool) -> bool:
    """The 1000 of "stock over 1000" is a threshold. It is nobody's stock, and no count."""
    if DURATION.match(text, number.end) and not is_a_figure:
        return True
    if number.is_bound:
        return given.number.hedge in (number.hedge, "") or NEGATION.search(text) is not None
    if given.is_a_limit:
        start, end = number.outer
        is_in_a_range = _RANGE_BEFORE.search(text[:start]) or _RANGE_AFTER.match(text, end)
        is_called_so = _COMPARED.search(text[:start]) and not given.words.isdisjoint(
            _neighbours(number, text)
        )
        return bool(_THRESHOLD.search(text) or is_in_a_range or is_called_so)
    if given.origin.source == "notes" and _OUT_OF.search(text[: number.outer[0]]):
        return True
    is_no_figure = not is_a_figure or NEGATION.search(text) or _THRESHOLD.search(text)
    return bool(is_no_figure) and not given.words.isdisjoint(_neighbours(number, text))


def _is_quoted(number: Number, given: Number, direction: int) -> bool:
    is_opposed = given.sign * (number.sign or direction) < 0 or (number.sign < 0 and not given.sign)
    may_be_a_fraction = number.kind == "percent" and given.kind == "amount"
    is_it = number.fits(given.value) or (may_be_a_fraction and number.fits(given.value * 100))
    return is_it and not is_opposed


def _is_an_end_of(period: Period, given: Period) -> bool:
    """January and 31 December are as good as given with 2025."""
    if not period.month or not given.includes(period._replace(year=period.year or given.year)):
        return False
    first, last = given.month or 1, (given.month + given.months - 1) if given.month else 12
    return (period.month == first and period.day <= 1) or (
        period.month + period.months - 1 == last and (not period.day or period.day >= 28)
    )
