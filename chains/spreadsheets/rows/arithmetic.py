"""Finds the rows whose numbers are the sum or the mean of a run of other rows.

Taking one row for a total changes what every later one must add up to. So a few readings are
carried down the table side by side, and the best supported one is kept: a beam search.
"""

import math
from array import array
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, islice
from typing import NamedTuple

from chains.spreadsheets.rows.looks import ODD
from chains.spreadsheets.rows.table import Measure, Row, Table, figures_of

_BEAM, _MARGIN = 8, 30
# A reading that has gained nothing is given up after this many rows with no total, or this many
# totals.
_IDLE_ROWS, _IDLE_TOTALS = 60, 20
_OPENING_ROWS = 12
_DEEPEST = 400
# With so many bits for each row of the table, a reading has no rival.
_DECISIVE = 3


class Total(NamedTuple):
    """Row `place` sums up the rows of data in `run`, which may hold other totals."""

    place: int
    run: range
    evidence: float
    is_mean: bool = False
    # How many rows of data it sums up.
    summed: float = 2

    @property
    def gain(self) -> float:
        """Its evidence, less the chances that it had: any row of its run might have added up."""
        return self.evidence - 1 - min(math.log2(self.summed + 1), 4)

    def support(self, row: Row) -> float:
        """A row that repeats another may be a group's total, but never shows that there are any."""
        return min(self.gain, max(row.look - 2 * ODD, 0)) if self.summed == 1 else self.gain


class _Mark(NamedTuple):
    """A place between two rows, and what the totals before it come to."""

    place: int
    taken: tuple[float, ...]


@dataclass(slots=True, eq=False)
class _Parse:
    """A reading, as its last total and the reading before that."""

    score: float
    end: _Mark
    start: _Mark
    # Where the first of its runs begins.
    opening: int
    total: Total | None = None
    before: "_Parse | None" = None
    # Its score without the rows that only repeat another, and how many totals it has.
    support: float = 0
    length: int = 0

    def is_promising(self, place: int) -> bool:
        is_young = place < self.end.place + _IDLE_ROWS and self.length <= _IDLE_TOTALS
        return is_young or self.support > ODD + self.length / 2

    def chain(self) -> Iterator["_Parse"]:
        parse: _Parse | None = self
        while parse and parse.total:
            yield parse
            parse = parse.before


def adding_up(table: Table) -> list[Total]:
    """Totals follow their rows, or lead them. The grand total may be at either end."""
    size = len(table.rows)
    score, after = _Search(table, table.rows).best()
    if score > _DECISIVE * max(size, 300):
        return after
    reversed_score, before = _Search(table, table.rows[::-1], is_reversed=True).best()
    if score >= reversed_score:
        return after
    return [
        each._replace(
            place=size - 1 - each.place, run=range(size - each.run.stop, size - each.run.start)
        )
        for each in before
    ]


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


class _Search:
    def __init__(self, table: Table, rows: Sequence[Row], *, is_reversed: bool = False) -> None:
        self._table, self._rows, self._is_reversed = table, rows, is_reversed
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
        self._none = (0.0,) * (2 * width + 1)
        figured = [at for at, row in enumerate(rows) if row.has_figures]
        self._last = figured[-1]
        # A grand total may stand above everything, so a run may begin below it.
        self._leaders, ordinary = figured[:1], 0
        for at in figured[1:_OPENING_ROWS]:
            ordinary += rows[at].look < ODD
            if rows[at].look >= ODD and ordinary < 3 and rows[figured[0]].look >= ODD:
                self._leaders.append(at)
        self._openings = [_Mark(at + 1, self._none) for at in (-1, *self._leaders)]

    def best(self) -> tuple[float, list[Total]]:
        top = self._openings[0]
        beam = [plain := _Parse(0, top, top, len(self._rows))]
        for place, row in enumerate(self._rows):
            if row.count > 1 or not row.has_figures:
                continue
            grown = [each for parse in beam if (each := self._with_total(parse, place))]
            if grown and row.look >= ODD and row.figures == self._rows[place - 1].figures:
                # A total that is given twice, as for the first month and the year so far.
                twice = [
                    before
                    for each in grown
                    if (before := each.before)
                    and (before.end.place, before.start) == (place, each.start)
                ]
                beam = [each for each in beam if each not in twice or each is plain]
            if grown or len(beam) > 1:
                alive = (
                    each
                    for each in (*beam, *grown)
                    if each is not plain and each.is_promising(place)
                )
                beam = sorted(alive, key=lambda each: -each.score)[:_BEAM]
                # Once a table's pattern is known, its rivals need not be carried far.
                margin = _MARGIN if not beam or beam[0].length <= _IDLE_TOTALS * 5 else ODD
                least = beam[0].score - margin if beam else 0
                beam = [each for each in (*beam, plain) if each.score >= least]
        score, parse, leader = max(map(self._finished, beam), key=lambda each: each[0])
        return score, [*leader, *(each.total for each in parse.chain() if each.total)]

    def _finished(self, parse: _Parse) -> tuple[float, _Parse, list[Total]]:
        """With the grand total above it, if there is one."""
        end = _Mark(len(self._rows), parse.end.taken)
        for place in reversed(self._leaders):
            if place < parse.opening and self._rows[place].count == 1:
                total = self._total(place, _Mark(place + 1, self._none), end, may_be_mean=False)
                if total and total.evidence > 1:
                    return parse.score + total.evidence - 1, parse, [total]
        return parse.score, parse, []

    def _with_total(self, parse: _Parse, place: int) -> _Parse | None:
        row, here = self._rows[place], _Mark(place, parse.end.taken)
        follows_total = bool(parse.total) and parse.end.place == place
        may_be_mean = row.look >= ODD or follows_total or place == self._last
        if not (may_be_mean or self._may_add_up(parse, place)):
            return None
        found = [
            (total._replace(evidence=total.evidence - cost), start)
            for start, cost in self._starts(parse, place, follows_total)
            if (total := self._total(place, start, here, may_be_mean=may_be_mean))
        ]
        if follows_total and not (found or self._is_reversed):
            found = [(total, here) for total in self._differences(parse, place)]
        if not found:
            return None
        total, start = max(found, key=lambda each: each[0].evidence)
        if (inner := parse.total) and follows_total and inner.summed > 1 and start == parse.start:
            # A group with one group in it has the same total, and it is nearly as telling.
            total = total._replace(
                evidence=max(total.evidence, 0.8 * min(inner.evidence, 12) * (not total.is_mean))
            )
        own = (sums[place + 1] - sums[place] for sums in self._sums)
        end = _Mark(place + 1, tuple(map(sum, zip(here.taken, own, strict=True))))
        score = parse.score + (total.evidence - 1 if place >= self._last else total.gain)
        opening, support = min(parse.opening, start.place), parse.support + total.support(row)
        return _Parse(score, end, start, opening, total, parse, support, parse.length + 1)

    def _may_add_up(self, parse: _Parse, place: int) -> bool:
        """A quick look at an ordinary row, where nearly all of them end."""
        figures, taken, first = self._rows[place].figures, parse.end.taken, parse.end.place
        for at in self._usable:
            if figure := figures[at]:
                sums, near = self._sums[at], abs(figure) / 25
                rest = sums[place] - figure
                if abs(rest - sums[first]) <= near:
                    return True
                for opening in self._openings:
                    if abs(rest - taken[at] - sums[opening.place]) <= near:
                        return True
        return False

    def _differences(self, parse: _Parse, place: int) -> Iterator[Total]:
        """Such as a profit, right below the costs, which is the revenue's total less theirs."""
        row = self._rows[place]
        last, *earlier = (self._rows[each.end.place - 1] for each in islice(parse.chain(), 4))
        for first in earlier:
            bits = 0.0
            for at, measure, figure in figures_of(row, self._table.measures):
                wanted = (first.figures[at] or 0) - (last.figures[at] or 0)
                found = agreement(measure, figure, wanted, tolerance(measure, row, 2))
                bits += -4 if found is None else found
            if bits > ODD:
                yield Total(place, range(0), bits + row.look)

    def _starts(
        self, parse: _Parse, place: int, follows_total: bool
    ) -> Iterator[tuple[_Mark, int]]:
        """Where its run may begin, and what it costs to assume so."""
        if parse.total:
            yield parse.end, 0
        for opening in self._openings:
            if opening.place <= min(parse.opening, place):
                yield opening, min(opening.place, 1)
        stands_out = self._rows[place].look >= ODD
        if stands_out:
            for first in self._group_starts(parse.end.place, place):
                yield _Mark(first, parse.end.taken), 2
        if stands_out or follows_total:
            here, last = _Mark(place, parse.end.taken), place
            for inner in islice(parse.chain(), _DEEPEST):
                for start in (inner.start, (inner.before or inner).end):
                    if start.place < last:
                        yield start, 0
                        last = start.place
                if self._is_past(place, inner.start, here):
                    return

    def _group_starts(self, first: int, place: int) -> set[int]:
        """Where a group began that no total led up to: at a gap, an odd row, or a new label."""
        rows, starts = self._rows, set[int]()
        above = range(place - 1, max(first, place - _DEEPEST), -1)
        for at in above:
            before = rows[at - 1]
            is_apart = (before if self._is_reversed else rows[at]).follows_gap
            if is_apart or before.look >= ODD or not before.has_figures:
                starts.add(at)
                if len(starts) == 3:
                    break
        for column in self._table.labels[:4]:
            label = ""
            for at in above:
                cell = rows[at].cells[column] if rows[at].count == 1 else ""
                if cell and cell != (label or cell):
                    starts.add(at + 1)
                    break
                if cell and not label and at < place - 1:
                    starts.add(at)
                label = label or cell
        return starts - {place - 1} if len(starts) > 1 or not self._rows[place].oddness else starts

    def _is_past(self, place: int, start: _Mark, end: _Mark) -> bool:
        """Whether a longer run could only be further from the row's figures."""
        return all(
            not measure.is_signed and self._sum(at, start, end) > figure
            for at, measure, figure in figures_of(self._rows[place], self._table.measures)
        )

    def _sum(self, at: int, start: _Mark, end: _Mark) -> float:
        sums = self._sums[at]
        return sums[end.place] - sums[start.place] - end.taken[at] + start.taken[at]

    def _total(self, place: int, start: _Mark, end: _Mark, *, may_be_mean: bool) -> Total | None:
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
        if bits < 0 and not row.name:
            return None
        look = row.look if any(row.figures) or row.look >= 2 * ODD else 0
        return Total(place, range(start.place, end.place), bits + look, not sums, count)

    def _is_near(
        self, row: Row, start: _Mark, end: _Mark, count: float, *, may_be_mean: bool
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
        self, place: int, start: _Mark, end: _Mark, count: float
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
                    bits = min(max(measure.surprise(figure, 0, is_repeat=True) / 3, 0), 3)
                if any(math.isclose(share, each, rel_tol=0.02) for each in shares):
                    bits = 0
                shares += [share] if figure else []
                is_exact |= bool(figure) and math.isclose(figure, total, rel_tol=1e-11)
                sums.append(bits)
            elif cells > 1 and abs(figure - total / cells) <= (half := tolerance(measure, row, 1)):
                means.append(0 if is_repeated else measure.surprise(figure, 2 * half))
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
