"""Splits a sheet between tables that stand side by side."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from itertools import islice

from chains.spreadsheets.patterns import Kind, kind_of
from chains.spreadsheets.rows.looks import name_of
from chains.spreadsheets.sheet import Sheet

_LOOKED_AT = 60
_MAX_TABLES = 10


class _Strip:
    """Some columns of a sheet, as a table that they may be."""

    def __init__(self, sheet: Sheet, sample: dict[int, list[str]], columns: range) -> None:
        self._sheet, self._cut = sheet, slice(columns.start, columns.stop)
        lines = {place: row[self._cut] for place, row in sample.items()}
        self.lines = {place: row for place, row in lines.items() if sum(map(bool, row)) > 1}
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

    def ends_in_total_beside(self, other: "_Strip") -> bool:
        """Whether its last row is named a total, where the other has an ordinary row."""
        beside = list(filter(None, other.texts(self.end)))
        is_ordinary = len(beside) >= len(other.kinds) and not any(map(name_of, beside))
        is_usual = bool(beside) and other.columns[0].count(beside[0]) > 2
        return is_ordinary and not is_usual and "total" in map(name_of, self.texts(self.end))


def usual_kind(cells: Sequence[str]) -> Kind:
    counts = Counter(filter(None, map(kind_of, cells)))
    return max(counts, key=lambda kind: (counts[kind], kind != "text"), default="")


def split(sheet: Sheet, chosen: bool | None = None) -> list[Sheet]:
    """`chosen` says whether an empty column parts two tables, or is a spacer within one."""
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
    cuts = [0]
    for at in starts:
        end = next((each for each in range(at, width) if is_gap[each]), width)
        left, right = (_Strip(sheet, sample, range(*each)) for each in ((cuts[-1], at), (at, end)))
        if (chosen and is_gap[at - 1]) or _are_apart(left, right, has_gap=is_gap[at - 1]):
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
    if left.ends_in_total_beside(right) or right.ends_in_total_beside(left):
        return True
    is_ragged = _is_ragged(left, right) if has_gap else is_repeated and not is_staggered
    return left.end != right.end and is_ragged


def _is_ragged(left: _Strip, right: _Strip) -> bool:
    """One table's closing total may be all on one side of its spacer."""
    shorter, longer = sorted((left, right), key=lambda each: each.end)
    rest = longer.texts(shorter.end + 1)
    return sum(map(bool, rest)) >= len(longer.kinds) or "number" in shorter.kinds[1:]
