"""The three roles that a column of a result may have: a label, a time or a measure."""

import re
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal, InvalidOperation
from functools import cached_property
from typing import Any

from chains.text.dates import Period
from chains.text.numerals import levelled
from chains.text.units import Unit

_LARGEST_EXPONENT = 400


@dataclass(eq=False)
class Column:
    index: int
    name: str
    cells: list[Any]
    # What the knowledge file and the comments say of it, `levelled`.
    notes: str

    @cached_property
    def title(self) -> str:
        return spaced(self.name)


@dataclass(eq=False)
class Label(Column):
    """`numbers` are those of a key, or of another column of numbers that names a row."""

    numbers: list[Decimal | None] | None = None


@dataclass(eq=False)
class Time(Column):
    periods: list[Period | None]


@dataclass(eq=False)
class Measure(Column):
    values: list[Decimal | None]
    # The name of the function that made it, such as "sum". Empty for a stored value.
    aggregate: str = ""
    # The words of the stored columns that it is made from.
    made_of: str = ""
    is_additive: bool = False
    # 1 if it is named as a change, and -1 if as a fall, which is then positive.
    change: int = 0
    is_difference: bool = False
    # What to multiply it by for a percentage. Empty if it is none.
    percent_factors: tuple[int, ...] = ()
    # The power of ten that a cell counts in: 3 for thousands.
    power: int = 0
    # Whether that is said of this very column, and not of amounts in general.
    has_own_power: bool = False
    unit: Unit | None = None
    currencies: frozenset[str] = frozenset()

    @cached_property
    def is_integral(self) -> bool:
        return all(each == each.to_integral_value() for each in self.values if each is not None)

    @cached_property
    def has_negatives(self) -> bool:
        return any(each < 0 for each in self.values if each is not None)

    @cached_property
    def is_never_positive(self) -> bool:
        """As a drawdown or an outflow is, whose sign goes without saying."""
        filled = [each for each in self.values if each is not None]
        return len(filled) > 2 and max(filled) <= 0 and not self.change

    @property
    def may_be_change(self) -> bool:
        return bool(self.change) or self.is_difference or self.has_negatives


def named(english: str, chinese: str) -> re.Pattern[str]:
    """For the words of a `spaced` name."""
    return re.compile(rf"(?<![a-z])(?:{english})s?(?![a-z])|{chinese}")


def spaced(name: str) -> str:
    return levelled(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))


def number_of(cell: Any) -> Decimal | None:
    if cell is None or isinstance(cell, bool):
        return None
    with suppress(InvalidOperation):
        # A float's last digits are noise, as in 0.30000000000000004.
        value = Decimal(f"{cell:.15g}" if isinstance(cell, float) else cell)
        return value if value.is_finite() and abs(value.adjusted()) < _LARGEST_EXPONENT else None
    return None
