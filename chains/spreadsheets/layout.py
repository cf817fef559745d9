"""Finds the tables in a sheet: where each begins and ends, and which rows are its headings."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise

from chains.notices import Notice
from chains.spreadsheets.patterns import KEY, NAMED_TOTAL, Kind, kind_of
from chains.spreadsheets.reading import cited
from chains.spreadsheets.sheet import Sheet

# How many rows are looked at to tell headings from data.
_LOOKED_AT = 60
_MAX_TABLES = 20
_MAX_GAPS = 200
_MAX_HEADING_ROWS = 3
_LABELLED = re.compile(r"[^:：]*[^\d:：][:：](?!//).*")
_YEAR = re.compile(r"(19|20)\d\d")
_UNIT = re.compile(r"[(（\[].*[)）\]]")


@dataclass
class Block:
    """Rows `top` to `end` are data. `headings` has a row for each level, from the uppermost."""

    headings: list[list[str]]
    top: int
    end: int
    notes: list[Notice]


class _Rows:
    """A sample of a sheet: the first non-empty rows from `start` on."""

    def __init__(self, sheet: Sheet, start: int, end: int) -> None:
        self.places: list[int] = []
        self.cells: list[list[str]] = []
        for place in range(start, end):
            if not _is_blank(sheet.rows[place]) and any(cells := sheet.texts(place)):
                self.places.append(place)
                self.cells.append(cells)
                if len(self.places) == _LOOKED_AT:
                    break
        self.filled = [sum(map(bool, row)) for row in self.cells]
        self.width = max(self.filled, default=0)
        # Titles and headings are in the first half, if anywhere.
        later = self.cells[len(self.cells) // 2 :]
        self.kinds = [_usual_kind(column) for column in zip(*later, strict=True)]

    def typed_cells(self, row: list[str]) -> list[tuple[str, Kind, Kind]]:
        """Its cells in columns of numbers or dates, each with its kind and the column's."""
        return [
            (cell, kind, usual)
            for cell, usual in zip(row, self.kinds, strict=True)
            if usual in ("number", "date") and (kind := kind_of(cell))
        ]

    def is_data(self, row: list[str]) -> bool:
        typed = self.typed_cells(row)
        alike = [cell for cell, kind, usual in typed if kind == usual]
        return 2 * len(alike) > len(typed) and not self._are_periods(alike, row)

    def is_heading(self, row: list[str]) -> bool:
        """Whether the row is all text, some of it above numbers or dates."""
        kinds = set(map(kind_of, row)) - {""}
        return kinds == {"text"} and bool(self.typed_cells(row))

    def _are_periods(self, cells: list[str], row: list[str]) -> bool:
        """Years or months that head columns run in steps of one."""
        if not all(cell.isascii() and cell.isdigit() and len(cell) < 7 for cell in cells):
            return False
        steps = {int(b) - int(a) for a, b in pairwise(cells)}
        if not all(map(_YEAR.fullmatch, cells)):
            return len(cells) > 3 and steps == {1}
        below = self.cells[-1][row.index(cells[0])]
        return not _YEAR.fullmatch(below) or steps in ({1}, {-1})


def find_blocks(sheet: Sheet) -> list[Block]:
    starts = _starts(sheet)
    blocks: list[Block] = []
    start = 0
    for end, following in pairwise([*starts[1:], len(sheet.rows), len(sheet.rows)]):
        rows = _Rows(sheet, start, end)
        # A few pairs such as "Exported, 2026-01-05" above a wider table are its preamble.
        is_preamble = end < len(sheet.rows) and (
            len(rows.cells) < 2 or rows.width <= 2 < _Rows(sheet, end, following).width
        )
        if rows.cells and not (is_preamble and not blocks and len(rows.cells) < 15):
            above = _Rows(sheet, 0, start).cells if not blocks else []
            blocks.append(_block(sheet, rows, end, above))
        start = end
    return blocks


def _is_blank(row: list[object]) -> bool:
    return not any(row) and row.count("") == len(row)


def _usual_kind(cells: tuple[str, ...]) -> Kind:
    counts = Counter(filter(None, map(kind_of, cells)))
    return max(counts, key=lambda kind: (counts[kind], kind != "text"), default="")


def _starts(sheet: Sheet) -> list[int]:
    """A table starts after an empty row, if new headings follow it."""
    starts = [0]
    gaps = [place for place, row in enumerate(sheet.rows) if row[0] == "" and _is_blank(row)]
    ends = [gap + 1 for gap, following in pairwise([*gaps, -1]) if following != gap + 1]
    for place in ends[:_MAX_GAPS]:
        near = [sheet.texts(row) for row in range(place, min(place + 4, len(sheet.rows)))]
        first = next((at for at, row in enumerate(near) if sum(map(bool, row)) > 1), None)
        if first is None or set(map(kind_of, near[first])) - {""} != {"text"}:
            continue
        heading, before = near[first], _Rows(sheet, starts[-1], place)
        if place + first in starts or not before.cells or heading in before.cells:
            continue
        if any(
            _LABELLED.fullmatch(cell) or re.fullmatch(NAMED_TOTAL, cell) for cell in heading[:1]
        ):
            continue
        below = _Rows(sheet, place + first + 1, min(place + first + 6, len(sheet.rows)))
        if not (below.cells and below.is_heading(heading)):
            continue
        # One row of data may have words for its numbers. Headings have no other kind of cell.
        is_same_shape = below.kinds == before.kinds and len(below.typed_cells(heading)) < 2
        if not is_same_shape and len(starts) < _MAX_TABLES and before.width > 1:
            starts.append(place)
    return starts


def _block(sheet: Sheet, rows: _Rows, end: int, above: list[list[str]]) -> Block:
    first, count = _headings_in(sheet, rows)
    top = rows.places[first + count - 1] + 1 if count else rows.places[first]
    headings = [_spread(sheet, rows, at, first + count) for at in range(first, first + count)]
    block = Block(headings, top, end, [])
    if skipped := [*above, *rows.cells[:first]]:
        block.notes.append(
            Notice(
                "files.rows_above",
                "The table starts in row {row}. What is above it is left out: {cells}.",
                row=sheet.number_of(rows.places[first]),
                cells=cited((" ".join(row), "") for row in skipped),
            )
        )
    if not count:
        block.notes.append(
            Notice(
                "files.no_headings",
                "Row {row} looks like data, so the columns are named by their letters. Add a row "
                "of headings to name them.",
                row=sheet.number_of(top),
            )
        )
    elif count > 1:
        block.notes.append(
            Notice(
                "files.joined_headings",
                "Rows {first} to {last} are read together as the headings.",
                first=sheet.number_of(rows.places[first]),
                last=sheet.number_of(top - 1),
            )
        )
    _fill_merged(sheet, block)
    return block


def _headings_in(sheet: Sheet, rows: _Rows) -> tuple[int, int]:
    """The first row of headings, and how many there are. With none, the first row of data."""

    def is_remark(at: int) -> bool:
        labelled = sum(bool(_LABELLED.fullmatch(cell)) for cell in rows.cells[at])
        return rows.filled[at] < rows.width and 2 * labelled >= rows.filled[at]

    def is_wide(at: int) -> bool:
        if is_remark(at):
            return False
        # A pair such as "Exported, 2026-01-05" is most of the width of a narrow table.
        is_pair = rows.filled[at] == 2 < rows.width and kind_of(rows.cells[at][0]) == "text"
        if is_pair and rows.cells[at][1] and not _has_merges(sheet, rows.places[at]):
            ahead = range(at + 1, min(at + 12, len(rows.cells)))
            if any(rows.filled[k] == rows.width and rows.is_heading(rows.cells[k]) for k in ahead):
                return False
        return 2 * rows.filled[at] > rows.width

    def may_head(at: int) -> bool:
        """Whether a row with gaps is a heading for the full row right below it."""
        if at < 0 or rows.places[at] + 1 != rows.places[at + 1] or is_remark(at):
            return False
        row, below = rows.cells[at], rows.cells[at + 1]
        if rows.filled[at] == 1:
            margin = next(place for place, cell in enumerate(below) if cell)
            is_title = any(row[: margin + 1])
            return not is_title and (rows.is_data(below) or _has_merges(sheet, rows.places[at]))
        is_pair = rows.filled[at] == 2 and row[0] and row[1]
        return not is_pair or rows.is_data(below) or _has_merges(sheet, rows.places[at])

    first = next(filter(is_wide, range(len(rows.cells))), 0)
    last = first
    if rows.is_data(rows.cells[first]) and len(rows.cells) > 1:
        # Data may begin with rows that are mostly empty.
        while first and rows.is_data(rows.cells[first - 1]) and not is_remark(first - 1):
            first -= 1
        if not may_head(first - 1):
            return first, 0
        first = last = first - 1
    while last - first + 1 < _MAX_HEADING_ROWS and may_head(first - 1):
        first -= 1
    while last - first + 1 < _MAX_HEADING_ROWS and _heads_too(sheet, rows, last):
        last += 1
    return first, last - first + 1


def _heads_too(sheet: Sheet, rows: _Rows, at: int) -> bool:
    """Whether the next row has more headings, or units."""
    if at + 2 >= len(rows.cells) or rows.places[at] + 1 != rows.places[at + 1]:
        return False
    upper, lower, place = rows.cells[at], rows.cells[at + 1], rows.places[at]
    if any(top <= place < bottom for (top, _), (bottom, _) in sheet.merges):
        return True
    if upper == lower or rows.is_data(lower):
        return False
    fills_gaps = any(b and not a for a, b in zip(upper, lower, strict=True))
    if _has_merges(sheet, place) and fills_gaps:
        return bool(rows.typed_cells(lower))
    if not rows.is_heading(lower):
        return False
    named = list(filter(None, upper))
    has_words = any(cell and kind == "text" for cell, kind in zip(lower, rows.kinds, strict=True))
    are_units = all(map(_UNIT.fullmatch, filter(None, lower))) or (
        not has_words and len(rows.cells) > 3
    )
    return fills_gaps or are_units or (len(set(named)) < len(named) and len(set(lower)) > 1)


def _has_merges(sheet: Sheet, place: int) -> bool:
    return any(top == place for (top, _), _ in sheet.merges)


def _spread(sheet: Sheet, rows: _Rows, at: int, end: int) -> list[str]:
    """A heading over several columns is given to each. CSV keeps no merges, only their gaps."""
    row = list(rows.cells[at])
    for (top, left), (_, right) in sheet.merges:
        if top == rows.places[at] and left < len(row):
            row[left : right + 1] = [row[left]] * len(row[left : right + 1])
    if at + 1 < end and not _has_merges(sheet, rows.places[at]):
        lower = rows.cells[at + 1]
        for place in range(1, len(row)):
            if lower[place] and lower[place - 1] and not row[place]:
                row[place] = row[place - 1]
    return row


def _fill_merged(sheet: Sheet, block: Block) -> None:
    """Copies a merged label to each of its rows, but not an amount, which would sum twice."""
    filled, single = [], []
    for (top, left), (bottom, _) in sheet.merges:
        if not (block.top <= top < min(bottom, block.end) and left < len(sheet.rows[top])):
            continue
        value, place = sheet.rows[top][left], f"{sheet.letter_of(left)}{sheet.number_of(top)}"
        is_key = any(KEY.search(level[left]) for level in block.headings)
        if type(value) in (int, float) and not is_key:
            single.append((f"{value:.15g}", place))
        elif value != "":
            filled.append((str(value).removesuffix(".0"), place))
            for row in sheet.rows[top + 1 : min(bottom + 1, block.end)]:
                row[left] = value if row[left] == "" and not _is_blank(row) else row[left]
    if filled:
        block.notes.append(
            Notice(
                "files.merged_labels",
                "A label that is merged over several rows is given to each: {cells}.",
                cells=cited(filled),
            )
        )
    if single:
        block.notes.append(
            Notice(
                "files.merged_numbers",
                "A number that is merged over several rows counts once, in the first: {cells}.",
                cells=cited(single),
            )
        )
