"""A table's rows, with the numbers in them read well enough to add up."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from itertools import groupby
from typing import Literal

from chains.spreadsheets.patterns import POWERS, kind_of, narrowed

# Of a wider table, only so many columns of each kind are weighed: the first and the last ones.
_MAX_COLUMNS = 48
_SAMPLED_ROWS = 200
_STEPS = [each * 10.0**power for power in range(-4, 12) for each in (1, 2.5, 5)]
_DIGITS = re.compile(r"\.?\d(?:[\d.,' ]*\d)?")
_DECIMAL_COMMA = re.compile(r",(?:\d\d?|\d{4,})\D*$|\.\d{3}[.,]|^\D*0,")
HOURS = r"^(\d{1,9}):([0-5]\d)(?::([0-5]\d))?$"
_HOURS = re.compile(HOURS, re.ASCII)
_POINTS_FOR_THOUSANDS = re.compile(r"\D*(?:[1-9]\d{0,2}(?:\.\d{3})*|0)\D*")

# What a row's label suggests. A hint is a word such as "overall".
Name = Literal["", "hint", "total", "average"]


@dataclass(slots=True, eq=False)
class Row:
    """One row of the sheet or, in a long table, the `sums` by column of `count` rows of data."""

    number: int
    cells: Sequence[str]
    count: int = 1
    sums: Mapping[int, float | None] | None = None
    # One for each of the table's measures.
    figures: Sequence[float | None] = ()
    follows_gap: bool = False
    # The rest is set by `looks`. Of `look`, empty cells give `oddness`, and words `wording`.
    name: Name = ""
    look: float = 0
    oddness: float = 0
    wording: float = 0
    # Whether it has a date or a number as the others do, and whether it lacks a usual label.
    is_in_series: bool = False
    is_lacking: bool = False
    # Whether most of the rows that look like it are sure totals.
    is_like_totals: bool = False

    @property
    def texts(self) -> list[str]:
        return list(filter(None, self.cells))

    @property
    def has_figures(self) -> bool:
        return self.figures.count(None) < len(self.figures)

    @property
    def label_place(self) -> int:
        filled = [place for place, cell in enumerate(self.cells) if cell]
        return next((at for at in filled if kind_of(self.cells[at]) == "text"), filled[0])

    @property
    def label(self) -> str:
        return self.cells[self.label_place]


@dataclass
class Measure:
    """A column of numbers, and how likely a row of data is to hold a given one by chance."""

    place: int
    has_decimal_comma: bool
    # The last digit that most of its cells show, such as 0.01.
    unit: float = 1
    values: list[float] = field(default_factory=list)

    def __post_init__(self) -> None:
        # A column of few different values is asked about each of them many times.
        self.unit_of = cache(self._unit_of)
        self._roundness = cache(self._find_roundness)
        self._share = cache(self._find_share)

    def read(self, cell: str) -> float | None:
        if not cell:
            return None
        if not self.has_decimal_comma and cell[-1].isdigit():
            try:
                return value if abs(value := float(cell)) < 1e30 else None
            except ValueError:
                pass
        if kind_of(cell) != "number":
            return None
        digits, power = self._parts(cell)
        is_negative = "-" in (text := narrowed(cell)) or "(" in text
        return float(f"{'-' * is_negative}{digits[:30]}e{power}")

    def _unit_of(self, cell: str) -> float:
        digits, power = self._parts(cell)
        return 10.0 ** (power - len(digits.partition(".")[2]))

    def _parts(self, cell: str) -> tuple[str, int]:
        found = _DIGITS.search(narrowed(cell))
        whole, mark, rest = (found[0] if found else "0").rpartition(".,"[self.has_decimal_comma])
        digits = re.sub(r"\D", "", whole) + "." * bool(mark) + re.sub(r"\D", "", rest)
        return digits, sum(power for sign, power in POWERS.items() if sign in cell)

    def surprise(self, value: float, width: float) -> float:
        """The bits in its being this value, or within `width` of it. It is one of `values`."""
        others = len(self.values) - 1
        if not value or others < 1:
            return 0
        width = max(width, self._roundness(value), abs(value) * 1e-12)
        size = abs(value)
        mean, spread = _without(self._logs, math.log(size))
        # Amounts have heavy tails, and a few of them say little of the rest.
        spread = max(spread, 0.5)
        by_size = _student((math.log(size) - mean) / spread) / spread / size
        mean, spread = _without(self._moments, value)
        spread = max(spread, width)
        by_distance = math.exp(-(((value - mean) / spread) ** 2) / 2) / (2.5 * spread)
        chance = max(width * max(by_size, by_distance), (self._counts[value] - 1) / others)
        return -math.log2(min(chance, 1))

    def _find_roundness(self, value: float) -> float:
        """Where values are often round, a round one is met more often."""
        fitting = (
            step for step in _STEPS if self.unit < step <= abs(value) and _divides(step, value)
        )
        return max([self.step, *(step * self._share(step) for step in fitting)])

    def _find_share(self, step: float) -> float:
        sample = self.values[:_SAMPLED_ROWS]
        return max(sum(_divides(step, each) for each in sample) - 1, 0) / (len(sample) - 1)

    @cached_property
    def extremes(self) -> tuple[float, float]:
        return min(self.values, default=0), max(self.values, default=0)

    @property
    def is_signed(self) -> bool:
        return self.extremes[0] < 0

    @cached_property
    def step(self) -> float:
        return self.unit * max(math.gcd(*(round(each / self.unit) for each in self.values)), 1)

    @cached_property
    def _counts(self) -> Counter[float]:
        """A few in a row count once: a total may be carried over, or be its only group's too."""
        counts = Counter[float]()
        for value, run in groupby(self.values):
            counts[value] += size if (size := len(list(run))) > 4 else 1
        return counts

    @cached_property
    def _moments(self) -> tuple[int, float, float]:
        return _moments(self.values)

    @cached_property
    def _logs(self) -> tuple[int, float, float]:
        return _moments([math.log(abs(each)) for each in self.values if each])


class Hours(Measure):
    """A column of durations, such as 8:30, which a timesheet adds up."""

    def read(self, cell: str) -> float | None:
        found = _HOURS.match(cell)
        return found and sum(int(each) / 60**at for at, each in enumerate(found.groups("0")))

    def _unit_of(self, cell: str) -> float:
        return 60.0 ** -cell.count(":")


@dataclass
class Table:
    rows: list[Row]
    measures: list[Measure]
    # The places of the other columns that hold anything.
    labels: list[int]


def table_of(rows: list[Row]) -> Table:
    """Gives each row its figures."""
    spread = rows[_SAMPLED_ROWS :: max(len(rows) // _SAMPLED_ROWS, 1)]
    sample = [row.cells for row in (*rows[:_SAMPLED_ROWS], *spread)]
    measures, labels = list[Measure](), list[int]()
    for place, column in enumerate(zip(*sample, strict=True)):
        kinds = {cell: kind_of(cell) for cell in set(column)}
        numbers = [cell for cell in column if kinds[cell] == "number"]
        kind = Measure
        # In the first column, they are times of day that label the rows.
        if not numbers and labels:
            kind, numbers = Hours, list(filter(_HOURS.match, column))
        if numbers and 2 * len(numbers) >= sum(bool(kinds[cell]) for cell in column):
            measures.append(measure := kind(place, _has_decimal_comma(numbers)))
            units = sorted(map(measure.unit_of, numbers))
            measure.unit = units[len(units) // 4]
        elif any(column):
            labels.append(place)
    for each_kind in (measures, labels):
        del each_kind[_MAX_COLUMNS // 2 : -_MAX_COLUMNS // 2]
    columns = [[each.read(row.cells[each.place]) for row in rows] for each in measures]
    for measure, figures in zip(measures, columns, strict=True):
        measure.values = [each for each in figures if each is not None]
    for row, own in zip(rows, zip(*columns, strict=True), strict=False):
        row.figures = own if row.sums is None else [row.sums.get(each.place) for each in measures]
    return Table(rows, measures, labels)


def figures_of(row: Row, measures: Sequence[Measure]) -> Iterator[tuple[int, Measure, float]]:
    for at, figure in enumerate(row.figures):
        if figure is not None:
            yield at, measures[at], figure


def _has_decimal_comma(numbers: list[str]) -> bool:
    if any(map(_DECIMAL_COMMA.search, numbers)):
        return True
    # 1.200 and 950 add up only as thousands. If all have a point, they add up either way.
    pointed = sum("." in each for each in numbers)
    return 0 < pointed < len(numbers) and all(map(_POINTS_FOR_THOUSANDS.fullmatch, numbers))


def _divides(step: float, value: float) -> bool:
    return abs(math.remainder(value, step)) < abs(value) * 1e-12


def _moments(values: Sequence[float]) -> tuple[int, float, float]:
    return len(values), math.fsum(values), math.fsum(each * each for each in values)


def _without(moments: tuple[int, float, float], value: float) -> tuple[float, float]:
    """The mean and the standard deviation of the other values."""
    count, total, squares = moments[0] - 1, moments[1] - value, moments[2] - value * value
    mean = total / max(count, 1)
    return mean, math.sqrt(max(squares - total * mean, 0) / max(count - 1, 1))


def _student(distance: float) -> float:
    """The density of Student's distribution with three degrees of freedom."""
    return 0.3676 / (1 + distance * distance / 3) ** 2
