"""A number with all that its sentence says of it, and the values that it may stand for."""

import re
from collections.abc import Sequence
from decimal import Decimal
from functools import cached_property
from typing import NamedTuple

from chains.database.query_run import FactName
from chains.sql.answering.claims.reading.cues import RANKS, wording
from chains.sql.answering.claims.reading.reading import Reading
from chains.sql.answering.facts.columns import Column, Measure
from chains.sql.answering.facts.meanings import power_in
from chains.sql.answering.facts.table import Rows
from chains.text.numerals import Number
from chains.text.units import unit_at

_APART = wording("off|away|within|gap|differs?", "[仅相只]差")
_SCALE_ELSEWHERE = wording("thousands|millions|cents", "单位")
# So many digits do not match a value by chance.
_SPECIFIC_DIGITS = 3


class Value(NamedTuple):
    """With no `fact`, it is a cell."""

    amount: Decimal
    rows: Rows
    column: Column | None = None
    fact: FactName | None = None
    # Whether the direction that the sentence gives it has been checked.
    is_directed: bool = False


class Figure:
    """`found` has the values of the sentence's other numbers, and `before` those of the last."""

    def __init__(
        self, number: Number, reading: Reading, found: Sequence[Value], before: Sequence[Value]
    ) -> None:
        self.number, self.reading, self.table = number, reading, reading.table
        self.found, self.before = found, before
        self.topic = reading.topics[number]
        self.rows = reading.scope(self.topic)
        self.cue, is_its_own = reading.direction(number)
        self.is_level = reading.is_level(number)
        # As in "fell 8%", where the number is how far.
        self.is_change = bool(self.cue and is_its_own and not self.is_level)
        self.named = reading.measures_of(number)
        self.has_wrong_direction = False
        self._factors: dict[Measure, list[Decimal]] = {}

    @cached_property
    def measures(self) -> list[Measure]:
        """In "revenue grew 8%", the figure may be in a column of changes."""
        if not self.named or (self.is_change and all(each.change for each in self.named)):
            return self.table.measures
        is_a_rate = self.number.kind == "percent" and not any(m.percent_factors for m in self.named)
        is_a_change = self.is_change and not any(each.change for each in self.named)
        return [
            each
            for each in self.table.measures
            if each in self.named
            or (is_a_rate and each.percent_factors)
            or (is_a_change and (each.change or each.is_difference))
        ]

    @cached_property
    def is_specific(self) -> bool:
        number = self.number
        digits = min(
            len(number.value.normalize().as_tuple().digits),
            (number.value / number.step).adjusted() + 1,
        )
        return digits >= _SPECIFIC_DIGITS and not number.is_bound

    @cached_property
    def is_a_plain_count(self) -> bool:
        """As "three" is, which does not stand for a price of 3.49."""
        number = self.number
        return number.is_bare_integer and number.value < 10 and not (number.hedge or self.named)

    @cached_property
    def has_a_rank(self) -> bool:
        return any(cue.kind in RANKS for cue in self.reading.cues)

    @property
    def words_before(self) -> str:
        """Those of its clause, since the number before it."""
        start, _ = self.reading.clause(self.number.start)
        return re.split(r"\x02|,|\band\b", self.reading.text[start : self.number.outer[0]])[-1]

    def says(self, words: re.Pattern[str]) -> bool:
        return self.reading.says(words, self.number.start)

    def gives(self, value: Decimal | None, measure: Measure) -> bool:
        """Whether it is this value of the measure, in its unit and with its direction."""
        if value is None or not any(
            self.number.fits(abs(value) * f) for f in self.factors(measure)
        ):
            return False
        if self.is_a_plain_count and value != value.to_integral_value() and not measure.aggregate:
            return False
        if self._agrees_with(value, measure):
            return True
        is_meant = (self.is_change or self.is_specific or bool(self.number.sign)) and len(
            self.rows
        ) == 1
        self.has_wrong_direction |= is_meant and measure.may_be_change
        return False

    def factors(self, measure: Measure) -> list[Decimal]:
        """What a value may be multiplied by, to be in the unit of this number."""
        if measure not in self._factors:
            self._factors[measure] = self._factors_of(measure)
        return self._factors[measure]

    def _factors_of(self, measure: Measure) -> list[Decimal]:
        number, sentence = self.number, self.reading.sentence
        if number.kind == "percent":
            return [Decimal(each) for each in measure.percent_factors]
        if number.kind == "times":
            return [Decimal(1)] * (not measure.is_integral)
        currencies = {number.currency, *measure.currencies}
        is_foreign = number.currency and measure.currencies and currencies != measure.currencies
        if is_foreign and currencies != {"CNY", "JPY"}:
            return []
        stored, said = measure.unit, unit_at(sentence.text, number.end)
        is_converted = stored and said and stored.quantity == said.quantity
        ratio = stored.size / said.size if stored and said and is_converted else Decimal(1)
        power = measure.power - power_in(sentence.heading_at(number.start))
        # Under "USD thousands", 42 is the cell and $42,000 the amount, but $42 is neither.
        is_an_amount = number.currency or (number.scale and measure.has_own_power)
        is_as_stored = not is_an_amount or _SCALE_ELSEWHERE.search(self.reading.text)
        return [ratio.scaleb(power), *[ratio] * bool(is_as_stored and power)]

    def _agrees_with(self, value: Decimal, measure: Measure) -> bool:
        cue, number, sign = self.cue, self.number, int(value.compare(0))
        if number.sign:
            return sign in (0, number.sign)
        if cue and self.is_change and measure.may_be_change:
            return not cue.sign or sign * (measure.change or 1) in (0, cue.sign)
        if cue and self.is_change and cue.kind != "sign" and self.is_next_to_its_cue():
            # A level is no change. But a lone percentage that is given as one is taken to be.
            is_lone = len(self.table.rows) == 1 and bool(measure.percent_factors)
            return is_lone and cue.sign in (0, sign)
        earlier = (each for each in self.reading.cues if each.start < number.start)
        is_a_loss = any(each.kind == "sign" and each.sign < 0 for each in earlier)
        is_at = measure.change and self.words_before.strip() == "at"
        is_lowered = cue.sign <= 0 and (is_at or not self.is_level) if cue else self.says(_APART)
        is_lowered = is_lowered or (is_a_loss and not (cue and cue.kind == "sign" and cue.sign > 0))
        return sign >= 0 or bool(is_lowered) or measure.is_never_positive

    def is_next_to_its_cue(self) -> bool:
        cue, text = self.cue, self.reading.text
        if not cue or not cue.sign or cue.start > self.number.start:
            return bool(cue and cue.sign)
        gap = text[cue.end : self.number.outer[0]].strip()
        return gap in ("", "by", "了") or (gap == "of" and cue.kind == "trend")
