"""Splits a sheet between tables that stand side by side."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from itertools import islice

from chains.spreadsheets.patterns import Kind, kind_of
from chains.spreadsheets.rows.arithmetic import agreement, tolerance
from chains.spreadsheets.rows.looks import ODD, name_of
from chains.spreadsheets.rows.table import Row, figures_of, table_of
from chains.spreadsheets.sheet import Sheet

_LOOKED_AT = 60
_MAX_TABLES = 10
# How many columns of a strip are looked at for a total.
_SUMMED = 12


class _Strip:
    """Some columns of a sheet, as a table that they may be."""

    def __init__(self, sheet: Sheet, sample: dict[int, list[str]], columns: range) -> None:
        self._sheet, self._cut = sheet, slice(columns.start, columns.stop)
        lines = {place: row[self._cut] for place, row in sample.items()}
        filled = {place: sum(map(bool, row)) for place, row in lines.items()}
        # A title may have a date or a unit beside it.
        top = next((at for at, count in filled.items() if 2 * count > max(filled.values())), 0)
        self.lines = {at: row for at, row in lines.items() if at >= top and filled[at] > 1}
        self.heading, *body = [*self.lines.values()] or [[]]
        self.columns = [cells for cells in zip(*body, strict=True) if any(cells)]
        self.kinds = [usual_kind(cells) for cells in self.columns]

    @property
    def is_table(self) -> bool:
        """It has columns of its own, and no holes where another table's rows go on."""
        places = list(self.lines)
        return len(self.kinds) > 1 and len(places) > 0.6 * (places[-1] - places[0] + 1)

    @property
    def is_keyed(self) -> bool:
        """Whether each row has a label of its own, and then figures."""
        labels = self.columns[0]
        is_unique = all(labels) and len(set(labels)) == len(labels)
        return self.kinds[0] in ("text", "date") and self.kinds[-1] == "number" and is_unique

    @cached_property
    def end(self) -> int:
        rows = self._sheet.rows
        if (long_file := self._sheet.long_file) and any(long_file.last_row[self._cut]):
            return len(rows)
        cells = (rows[place][self._cut] for place in reversed(range(len(rows))))
        below = next((at for at, row in enumerate(cells) if len(row) - row.count("") > 1), 0)
        return len(rows) - below - 1

    def texts(self, place: int) -> list[str]:
        return self._sheet.texts(place)[self._cut] if place < len(self._sheet.rows) else []

    def is_ordinary(self, place: int) -> bool:
        """Whether the row is full, and has a label of its own that is no name for a total."""
        texts = list(filter(None, self.texts(place)))
        is_full = len(texts) >= len(self.kinds) and not any(map(name_of, texts))
        return is_full and self.columns[0].count(texts[0]) <= 2

    def adds_up(self, place: int) -> float:
        """The bits in the row's being the sum of those above it."""
        above = [Row(at, cells[:_SUMMED]) for at, cells in self.lines.items() if at < place][1:]
        if len(above) < 2:
            return 0
        row, bits = Row(place, self.texts(place)[:_SUMMED]), 0.0
        for at, measure, figure in figures_of(row, table_of([*above, row]).measures):
            total = sum(each.figures[at] or 0 for each in above)
            if place <= max(self.lines) + 1:
                within = tolerance(measure, row, len(above))
                bits += max(agreement(measure, figure, total, within) or 0, 0)
            elif figure > total > 0 and not measure.is_signed:
                # It is past the sample, and larger than all of that together.
                bits = max(bits, ODD)
        return bits


def usual_kind(cells: Sequence[str]) -> Kind:
    counts = Counter(filter(None, map(kind_of, cells)))
    return max(counts, key=lambda kind: (counts[kind], kind != "text"), default="")


def split(sheet: Sheet, chosen: bool | None = None) -> list[Sheet]:
    """`chosen` says whether there are several: parted by empty columns, or else by new labels."""
    filled = (at for at, row in enumerate(sheet.rows) if len(row) - row.count("") > 1)
    sample = {place: sheet.texts(place) for place in islice(filled, _LOOKED_AT)}
    if chosen is False or not sample:
        return [sheet]
    width = len(sheet.rows[0])
    columns = list(zip(*sample.values(), strict=True))
    kinds = [usual_kind(cells[len(cells) // 3 :]) or usual_kind(cells[1:]) for cells in columns]
    is_gap = [not any(cells) for cells in columns]
    starts = [
        at
        for at in range(2, width - 1)
        if not is_gap[at] and (is_gap[at - 1] or kinds[at - 1 : at + 1] == ["number", "text"])
    ][: 4 * _MAX_TABLES]
    cuts, has_gaps = [0], any(is_gap[at - 1] for at in starts)
    for at in starts:
        end = next((each for each in range(at, width) if is_gap[each]), width)
        left, right = (_Strip(sheet, sample, range(*each)) for each in ((cuts[-1], at), (at, end)))
        has_gap = is_gap[at - 1]
        if (chosen and has_gap == has_gaps) or _are_apart(left, right, has_gap=has_gap):
            cuts.append(at)
    if len(cuts) == 1:
        return [sheet]
    cuts = cuts[:_MAX_TABLES]
    rows = range(len(sheet.rows))
    return [sheet.part(rows, range(a, b)) for a, b in zip(cuts, [*cuts[1:], width], strict=True)]


def _are_apart(left: _Strip, right: _Strip, *, has_gap: bool) -> bool:
    if not (left.is_table and right.is_table):
        return False
    is_repeated = bool(set(left.heading) & set(right.heading) - {""})
    is_staggered = min(left.lines) != min(right.lines)
    if set(right.kinds) == {"number"}:
        # Figures after a spacer go on with the rows to their left.
        return has_gap and bool(right.heading[0]) and right.heading[0] in left.heading[:1]
    if has_gap and (is_repeated or is_staggered or (left.is_keyed and right.is_keyed)):
        return True
    if _has_own_total(left, right, is_repeated) or _has_own_total(right, left, is_repeated):
        return True
    if has_gap:
        return left.end != right.end and _is_ragged(left, right)
    if is_repeated:
        return left.end != right.end and not is_staggered
    # Below a list that has ended, the other's rows go on. A footer would begin with a total.
    goes_on = len(left.lines) > 2 and left.end + 1 < right.end and right.is_ordinary(left.end + 1)
    # A figure with no label is a row of a group whose label is written once.
    goes_on = goes_on and "number" not in map(kind_of, left.texts(left.end + 1))
    return goes_on and left.is_keyed and right.is_keyed and right.adds_up(left.end + 1) < ODD


def _has_own_total(one: _Strip, other: _Strip, is_repeated: bool) -> bool:
    """Whether one has a total where the other has an ordinary row."""
    # Subtotals of an inner group are named in its own columns.
    if not is_repeated and sum("total" in map(name_of, row) for row in one.lines.values()) > 2:
        return False
    for place in (one.end, *(one.lines if is_repeated else ())):
        if other.is_ordinary(place):
            is_named = "total" in map(name_of, one.texts(place))
            is_hinted = is_repeated or one.end != other.end
            if is_named and is_hinted:
                return True
            # The less else there is to show two tables, the surer the sum must be.
            least = ODD * (2 - is_hinted - (abs(one.end - other.end) > 1)) * (not is_named)
            if place == one.end and one.adds_up(place) > least and not other.adds_up(place):
                return True
    return False


def _is_ragged(left: _Strip, right: _Strip) -> bool:
    """One table's closing total may be all on one side of its spacer."""
    shorter, longer = sorted((left, right), key=lambda each: each.end)
    rest = longer.texts(shorter.end + 1)
    return sum(map(bool, rest)) >= len(longer.kinds) or "number" in shorter.kinds[1:]
