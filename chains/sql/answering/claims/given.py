"""Numbers and dates that come from elsewhere than the rows: the question, the SQL, or a text."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import date, timedelta
from decimal import Decimal
from typing import Literal, NamedTuple

from sqlglot import exp

from chains.sql.answering.claims.cues import NEGATION, wording
from chains.sql.answering.claims.sentence import Sentence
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


class Origin(NamedTuple):
    source: Source
    value: Decimal | str
    step: int | None = None


class _Given(NamedTuple):
    number: Number
    origin: Origin
    # The words that it stood beside. It is the same number only beside one of them.
    words: frozenset[str]


class Givens:
    def __init__(self, today: date) -> None:
        self._today = today
        self._numbers: list[_Given] = []
        self._periods: dict[Period, Origin] = {}
        self.texts: list[tuple[str, Origin]] = []

    @property
    def has_dates(self) -> bool:
        return bool(self._periods)

    def add_text(self, written: str, source: Source, step: int | None = None) -> None:
        text = levelled(written)
        self.texts.append((text, Origin(source, "", step)))
        for number in numbers_in(text):
            origin = Origin(source, number.value * (number.sign or 1), step)
            self._numbers.append(_Given(number, origin, _neighbours(number, text)))
        self.add_dates(text, source, step)
        for span in periods_in(written, self._today) if source == "question" else ():
            for day in (span.start, span.end - timedelta(1)):
                self._periods.setdefault(Period.of_day(day), Origin(source, day.isoformat()))

    def add_background(self, written: str, source: Source) -> None:
        """Its dates and names may be repeated, but none of its figures."""
        text = levelled(written)
        self.texts.append((text, Origin(source, "")))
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
            self.texts.append((levelled(name.name), Origin("sql", "")))
        for literal in tree.find_all(exp.Literal):
            if not literal.find_ancestor(*_CONDITIONS):
                continue
            test = literal.find_ancestor(exp.Predicate)
            text = levelled(literal.name)
            self.texts.append((text, Origin("sql", "")))
            self._add_date_of_query(text, is_past_the_end=isinstance(test, exp.LT))
            names = [spaced(each.name) for each in (test or literal).find_all(exp.Column)]
            words = frozenset(term for name in names for term in terms(name))
            for number in [] if dates_in(text) else numbers_in(text):
                hedge = (
                    _BOUNDS.get(type(test), "")
                    if literal.parent is test and literal.arg_key == "expression"
                    else ""
                )
                is_a_range = isinstance(test, exp.Between) or hedge
                number = Number(0, 0, number.value, number.step, hedge=hedge)
                self._numbers.append(
                    _Given(
                        number,
                        Origin("sql", number.value),
                        words | ({"~"} if is_a_range else set()),
                    )
                )

    def of_date(self, readings: tuple[Period, ...]) -> Origin | None:
        for period in readings:
            for given, origin in self._periods.items():
                if period.includes(given) or _is_an_end_of(period, given):
                    return origin
        return None

    def has(self, number: Number) -> bool:
        return any(_is_quoted(replace(number, sign=0), each.number, 0) for each in self._numbers)

    def of_code(self, code: str) -> Origin | None:
        return next(
            (origin._replace(value=code) for text, origin in self.texts if code in text), None
        )

    def of_number(
        self, number: Number, sentence: Sentence, *, is_of_a_row: bool, direction: int
    ) -> Origin | None:
        """`direction` is that of a change which the number is said to be."""
        for given, origin, words in self._numbers:
            if origin.source in ("tool", "history"):
                if _is_quoted(number, given, direction):
                    return origin
            elif _is_equal(number, given) and _keeps_its_sense(
                number, sentence, given, words, is_of_a_row or bool(direction)
            ):
                return origin
        return None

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
    before = re.search(r"([a-z]+|[^\x00-\x7f])[- #(]*\Z", text[max(start - 24, 0) : start])
    after = re.match(r"[- ]*([a-z]+|[^\x00-\x7f])", text[end : end + 24])
    found = (each[1] for each in (before, after) if each)
    return frozenset(stem(word) for word in found if word.isalpha()) - _EMPTY_WORDS


_EMPTY_WORDS = frozenset(
    ["the", "a", "of", "is", "are", "was", "were", "and", "in", "with", "的", "是", "为", "有"]
)


def _is_equal(number: Number, given: Number) -> bool:
    """A rate may be a fraction in the SQL."""
    return number.value == given.value or (
        number.kind == "percent" and number.value == given.value * 100
    )


def _keeps_its_sense(
    number: Number, sentence: Sentence, given: Number, words: frozenset[str], is_a_figure: bool
) -> bool:
    """The 1000 of "stock over 1000" is a threshold. It is nobody's stock, and no count."""
    text = sentence.text
    if DURATION.match(text, number.end) and not is_a_figure:
        return True
    if number.is_bound:
        return given.hedge in (number.hedge, "") or NEGATION.search(text) is not None
    is_beside = not words.isdisjoint(_neighbours(number, text))
    if given.is_bound or "~" in words:
        is_in_a_range = re.search(
            r"(?:\bto|[-~到至])\W{0,3}\Z", text[: number.outer[0]]
        ) or re.match(r".{0,3}?(?:to\b|[-~到至])", text[number.outer[1] :])
        return bool(_THRESHOLD.search(text) or is_in_a_range)
    return (
        (is_beside and not is_a_figure)
        or (is_beside and NEGATION.search(text) is not None)
        or bool(_THRESHOLD.search(text) and is_beside)
    )


def _is_quoted(number: Number, given: Number, direction: int) -> bool:
    sizes = [
        given.value,
        *([given.value * 100] if number.kind == "percent" and given.kind == "amount" else []),
    ]
    is_opposed = given.sign * (number.sign or direction) < 0 or (number.sign < 0 and not given.sign)
    return not is_opposed and any(
        number.fits(each) if not number.is_bound or each != number.value else True for each in sizes
    )


def _is_an_end_of(period: Period, given: Period) -> bool:
    """January and 31 December are as good as given with 2025."""
    if not period.month or not given.includes(period._replace(year=period.year or given.year)):
        return False
    first, last = given.month or 1, (given.month + given.months - 1) if given.month else 12
    return (period.month == first and period.day <= 1) or (
        period.month + period.months - 1 == last and (not period.day or period.day >= 28)
    )


def constants_of(tree: exp.Expr) -> Iterator[str]:
    """The texts that a query's rows were chosen by, such as the East of `region = 'East'`."""
    for test in tree.find_all(exp.EQ):
        if (
            test.find_ancestor(exp.Where)
            and isinstance(test.right, exp.Literal)
            and test.right.is_string
        ):
            yield test.right.name
