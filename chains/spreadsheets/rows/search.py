"""Finds the rows that add up.

Taking one row for a total changes what every later one must add up to. So a few readings are
carried down the table side by side, and the best supported one is kept: a beam search.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from chains.spreadsheets.rows.arithmetic import Mark, Runs, Total, agreement, tolerance
from chains.spreadsheets.rows.looks import ODD
from chains.spreadsheets.rows.table import Row, Table, figures_of

_BEAM, _MARGIN = 8, 30
# A reading that has gained nothing is given up after this many rows with no total, or this many
# totals.
_IDLE_ROWS, _IDLE_TOTALS = 60, 20
_OPENING_ROWS = 12
_DEEPEST = 400
# With so many bits for each row of the table, a reading has no rival.
_DECISIVE = 3


@dataclass(slots=True, eq=False)
class _Parse:
    """A reading, as its last total and the reading before that."""

    score: float
    end: Mark
    start: Mark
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


class _Search:
    def __init__(self, table: Table, rows: Sequence[Row], *, is_reversed: bool = False) -> None:
        self._table, self._rows, self._is_reversed = table, rows, is_reversed
        self._runs = Runs(table, rows)
        figured = [at for at, row in enumerate(rows) if row.has_figures]
        self._last = figured[-1]
        # A grand total may stand above everything, so a run may begin below it.
        self._leaders, ordinary = figured[:1], 0
        for at in figured[1:_OPENING_ROWS]:
            ordinary += rows[at].look < ODD
            if rows[at].look >= ODD and ordinary < 3 and rows[figured[0]].look >= ODD:
                self._leaders.append(at)
        self._openings = [Mark(at + 1, self._runs.top.taken) for at in (-1, *self._leaders)]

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
        end = Mark(len(self._rows), parse.end.taken)
        for place in reversed(self._leaders):
            if place < parse.opening and self._rows[place].count == 1:
                total = self._runs.total(
                    place, Mark(place + 1, self._runs.top.taken), end, may_be_mean=False
                )
                if total and total.evidence > 1:
                    return parse.score + total.evidence, parse, [total]
        return parse.score, parse, []

    def _with_total(self, parse: _Parse, place: int) -> _Parse | None:
        row, here = self._rows[place], Mark(place, parse.end.taken)
        follows_total = bool(parse.total) and parse.end.place == place
        may_be_mean = row.look >= ODD or follows_total or place == self._last
        if not (may_be_mean or self._runs.may_add_up(place, parse.end, self._openings)):
            return None
        found = [
            (total._replace(evidence=total.evidence - cost), start)
            for start, cost in self._starts(parse, place, follows_total)
            if (total := self._runs.total(place, start, here, may_be_mean=may_be_mean))
        ]
        if follows_total and not (found or self._is_reversed):
            found = [(total, here) for total in self._differences(parse, place)]
        if not found:
            return None
        total, start = max(found, key=lambda each: each[0].evidence)
        # Where totals stand out, a plain row that equals one of a single row only has its value.
        is_again = total.summed == 1 and start.place < parse.end.place
        if is_again and row.look < ODD <= self._rows[parse.end.place - 1].look - ODD:
            return None
        is_twin = follows_total and start == parse.start
        # Totals look alike, so an ordinary row amid the data is no twin of one that stands out.
        is_twin &= row.look >= ODD or place == self._last or self._rows[place - 1].look < 2 * ODD
        if (inner := parse.total) and is_twin and inner.summed > 1:
            # A group with one group in it has the same total, and it is nearly as telling.
            total = total._replace(
                evidence=max(total.evidence, 0.8 * min(inner.evidence, 12) * (not total.is_mean))
            )
        end = self._runs.after_total(here)
        score = parse.score + (total.evidence if place >= self._last else total.gain)
        opening, support = min(parse.opening, start.place), parse.support + total.support(row)
        return _Parse(score, end, start, opening, total, parse, support, parse.length + 1)

    def _differences(self, parse: _Parse, place: int) -> Iterator[Total]:
        """Such as a profit, right below the costs, which is the revenue's total less theirs."""
        row = self._rows[place]
        last, *earlier = (self._rows[each.end.place - 1] for each in islice(parse.chain(), 4))
        if parse.total and not parse.total.run and row.figures == last.figures:
            yield parse.total._replace(place=place)
        for first in earlier:
            bits = 0.0
            for at, measure, figure in figures_of(row, self._table.measures):
                wanted = (first.figures[at] or 0) - (last.figures[at] or 0)
                found = agreement(measure, figure, wanted, tolerance(measure, row, 2))
                bits += -4 if found is None else found
            if bits > ODD:
                yield Total(place, range(0), bits + row.look)

    def _starts(self, parse: _Parse, place: int, follows_total: bool) -> Iterator[tuple[Mark, int]]:
        """Where its run may begin, and what it costs to assume so."""
        if parse.total:
            yield parse.end, 0
        for opening in self._openings:
            if opening.place <= min(parse.opening, place):
                yield opening, min(opening.place, 1)
        stands_out = self._rows[place].look >= ODD
        if stands_out or place == self._last:
            for first in self._group_starts(parse.end.place, place):
                yield Mark(first, parse.end.taken), 2
        if stands_out or follows_total:
            here, last = Mark(place, parse.end.taken), place
            for inner in islice(parse.chain(), _DEEPEST):
                for start in (inner.start, (inner.before or inner).end):
                    if start.place < last:
                        yield start, 0
                        last = start.place
                if self._runs.is_past(place, inner.start, here):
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
        for column in self._table.labels[:4] if rows[place].look >= ODD else ():
            label = ""
            for at in above:
                cell = rows[at].cells[column] if rows[at].count == 1 else ""
                if cell and cell != (label or cell):
                    starts.add(at + 1)
                    break
                if cell and not label and at < place - 1:
                    starts.add(at)
                label = label or cell
        # A total would add up just as well with an earlier total in place of that one's rows.
        starts = {at for at in starts if rows[at].look < 2 * ODD}
        may_be_of_one = rows[place].oddness or rows[place].is_like_totals
        return starts if may_be_of_one else starts - {place - 1}
