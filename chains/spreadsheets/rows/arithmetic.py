"""Whether a row is the sum or the mean of a run of other rows, and how telling that is."""

import math
from array import array
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

from chains.spreadsheets.rows.looks import ODD
from chains.spreadsheets.rows.table import Measure, Row, Table, figures_of


class Total(NamedTuple):
    """Row `place` sums up the rows of data in `run`, which may hold other totals."""

    place: int
    run: range
    evidence: float
    is_mean: bool = False
    # How many rows of data it sums up.
    summed: float = 2
    # False if it only roughly adds up, or has a figure that no total would have.
    is_plain: bool = True

    @property
    def gain(self) -> float:
        """Its evidence, less the chances that it had: any row of its run might have added up."""
        return self.evidence - 1 - min(math.log2(self.summed + 1), 4)

    def support(self, row: Row) -> float:
        """A row that repeats another may be a group's total, but never shows that there are any."""
        return min(self.gain, max(row.look - 2 * ODD, 0)) if self.summed == 1 else self.gain


class Mark(NamedTuple):
    """A place between two rows, and what the totals before it come to."""

    place: int
    taken: tuple[float, ...]


def tolerance(measure: Measure, row: Row, count: float) -> float:
    """How far `count` rounded values may be from their rounded total. Most errors cancel out."""
    parts = min(count / 2, 1.2 * math.sqrt(count)) * measure.unit if count > 1 else 0
    return parts + measure.unit_of(row.cells[measure.place]) / 2


def agreement(measure: Measure, figure: float, wanted: float, within: float) -> float | None:
    """The bits in a figure's being what is wanted. None if it is not."""
    distance = abs(figure - wanted) - 1e-11 * abs(figure)
    if distance <= measure.unit / 1000:
        return max(measure.surprise(figure, 0), 1 if figure else 0)
    if distance > within or not figure:
        return None
    # Whole numbers are mostly counted, not rounded.
    return measure.surprise(figure, 2 * within) - (5 if measure.unit >= 1 else 1)


class Runs:
    """The sum of any run of `rows`, less the totals in it, in constant time."""

    def __init__(self, table: Table, rows: Sequence[Row]) -> None:
        self._table, self._rows = table, rows
        self._width = width = len(table.measures)
        figures = list(zip(*(row.figures for row in rows), strict=True))
        counts = [row.count * row.has_figures for row in rows]
        # Running sums: of each measure, of how many cells each has, and of rows.
        self._sums = [
            array("d", accumulate(column, initial=0))
            for column in (
                *((each or 0 for each in column) for column in figures),
                *(
                    (count * (each is not None) for each, count in zip(column, counts, strict=True))
                    for column in figures
                ),
                counts,
            )
        ]
        self._usable = [at for at in range(width) if not _is_recurrence(figures[at])]
        self.top = Mark(0, (0.0,) * len(self._sums))

    def after_total(self, mark: Mark) -> Mark:
        """The next place, if the row at this one is a total."""
        own = (sums[mark.place + 1] - sums[mark.place] for sums in self._sums)
        return Mark(mark.place + 1, tuple(map(sum, zip(mark.taken, own, strict=True))))

    def may_add_up(self, place: int, last: Mark, openings: Sequence[Mark]) -> bool:
        """A quick look at an ordinary row, where nearly all of them end."""
        figures, taken, first = self._rows[place].figures, last.taken, last.place
        for at in self._usable:
            if figure := figures[at]:
                sums, near = self._sums[at], abs(figure) / 25
                rest = sums[place] - figure
                if abs(rest - sums[first]) <= near:
                    return True
                for opening in openings:
                    if abs(rest - taken[at] - sums[opening.place]) <= near:
                        return True
        return False

    def is_past(self, place: int, start: Mark, end: Mark) -> bool:
        """Whether a longer run could only be further from the row's figures."""
        return all(
            not measure.is_signed and self._sum(at, start, end) > figure
            for at, measure, figure in figures_of(self._rows[place], self._table.measures)
        )

    def _sum(self, at: int, start: Mark, end: Mark) -> float:
        sums = self._sums[at]
        return sums[end.place] - sums[start.place] - end.taken[at] + start.taken[at]

    def total(self, place: int, start: Mark, end: Mark, *, may_be_mean: bool) -> Total | None:
        row, count = self._rows[place], self._sum(-1, start, end)
        if count < 1:
            # The rows of its group may all be without figures.
            is_nil = start.place < end.place and not any(row.figures) and row.look >= 2 * ODD
            return (
                Total(place, range(start.place, end.place), row.look, summed=1) if is_nil else None
            )
        if not self._is_near(row, start, end, count, may_be_mean=may_be_mean):
            return None
        sums, means, misses = self._compared(place, start, end, count)
        if not (sums or (means and may_be_mean)):
            return None
        if not sums:
            bits = max(means) + (sum(means) - max(means)) / 2 - 4 * misses
            bits -= {"average": 0, "total": 9}.get(row.name, 5)
        else:
            # A total may hold a rate or a serial number too, but a row of data is likelier to.
            bits = sum(sums) - (min(3 * misses, 6) if row.look >= 2 * ODD else min(4 * misses, 12))
            if count == 2 == self._sums[-1][-1] - 1 and row.look < ODD:
                bits -= 3
        # Standing out is no substitute for adding up.
        if bits < 0 and not (row.name and (row.oddness or row.is_lacking or not misses)):
            return None
        look = row.look if any(row.figures) or row.look >= 2 * ODD else 0
        is_plain = (bits >= 0 or bool(misses)) and not (misses and self._is_off(row, start, end))
        return Total(place, range(start.place, end.place), bits + look, not sums, count, is_plain)

    def _is_off(self, row: Row, start: Mark, end: Mark) -> bool:
        """Whether it has a figure that is no sum, and is too high or too low to be a rate."""
        count = self._sum(-1, start, end)
        return any(
            figure in measure.extremes
            and abs(figure - self._sum(at, start, end)) > tolerance(measure, row, count)
            for at, measure, figure in figures_of(row, self._table.measures)
        )

    def _is_near(
        self, row: Row, start: Mark, end: Mark, count: float, *, may_be_mean: bool
    ) -> bool:
        """Most of its figures must be. Among many columns, one or two add up by chance."""
        figures, measures = row.figures, self._table.measures
        sums = {at: self._sum(at, start, end) for at in self._usable if figures[at] is not None}
        tried = [at for at, total in sums.items() if figures[at] or abs(total) > 1e-9]
        spare, is_named = len(tried) // 2, row.name in ("total", "hint") and row.look >= 2 * ODD
        spare += len(tried) == 3
        for at in tried:
            figure, unit, total = figures[at] or 0, measures[at].unit, sums[at]
            slack = min((count + 2) * max(unit, 0.5), abs(figure) / (5 if is_named else 25))
            if abs(figure - total) <= slack + 1e-9:
                # A row that is called a total may sum one column, and give rates in the rest.
                if is_named and (len(tried) < 4 or measures[at].surprise(figure, 0) > 10):
                    return True
            elif not (
                may_be_mean
                and abs(figure - total / (self._sum(self._width + at, start, end) or 1))
                <= max(unit, 0.5)
            ):
                spare -= 1
                if spare < 0 and not is_named:
                    return False
        return spare >= 0 and (bool(tried) or row.look >= ODD)

    def _compared(
        self, place: int, start: Mark, end: Mark, count: float
    ) -> tuple[list[float], list[float], int]:
        """The bits of each figure that is the run's sum or mean, and how many are neither."""
        sums, means, shares, misses = list[float](), list[float](), list[float](), 0
        is_exact = is_off = False
        row, last = self._rows[place], self._rows[end.place - 1]
        beside = self._rows[place - 1 if place >= end.place else place + 1]
        # The tolerance counts the totals in the run too, or taking one for data would narrow it.
        span = self._sums[-1][end.place] - self._sums[-1][start.place] if count > 1 else 1
        for at, measure, figure in figures_of(row, self._table.measures):
            total, cells = self._sum(at, start, end), self._sum(self._width + at, start, end)
            within = tolerance(measure, row, span)
            bits = agreement(measure, figure, total, within) if at in self._usable else None
            # Rows of data repeat their neighbours, however rare the number is otherwise.
            is_repeated = figure == beside.figures[at]
            if bits is not None:
                # Columns in proportion, such as an amount and its tax, add up for one reason.
                share = 1 if is_repeated else (last.figures[at] or 0) / (total or 1)
                if is_repeated:
                    bits = min(measure.surprise(figure, 0) / 3, 3)
                if any(math.isclose(share, each, rel_tol=0.02) for each in shares):
                    bits = 0
                shares += [share] if figure else []
                is_exact |= bool(figure) and math.isclose(figure, total, rel_tol=1e-11)
                sums.append(bits)
            elif cells > 1 and abs(figure - total / cells) <= (half := tolerance(measure, row, 1)):
                # A mean is often shown with more decimals than the data has.
                is_finer = abs(math.remainder(figure, measure.unit)) > half
                finer = math.log2(max(measure.unit / half / 2, 1)) * is_finer
                means.append(0 if is_repeated else measure.surprise(figure, 2 * half) + 2 * finer)
            else:
                misses += 1
                is_off |= count > 2 and abs(figure - total) < abs(total) / 4
        # Rounding is no excuse for a small number, or where another figure is near its sum and off.
        if not is_exact and (is_off or (not row.name and 0 < sum(sums) < 3)):
            return [], [], misses
        has_sums = any(sums) or not (any(means) or misses)
        return sums if has_sums else [], means if any(means) else [], misses


def _is_recurrence(figures: Sequence[float | None]) -> bool:
    """In 1, 2, 3, 5, 8 or 1, 1, 2, 4, 8 nearly every number is a sum, and none is a total."""
    values = figures[:60]
    steps = [
        (a, b, c) for a, b, c in zip(values, values[1:], values[2:], strict=False) if a and b and c
    ]
    fibonacci = sum(c == a + b or a == b + c for a, b, c in steps)
    doubling = sum(c == 2 * b or a == 2 * b for a, b, c in steps)
    return len(steps) > 2 and max(fibonacci, doubling) > 0.8 * len(steps)
