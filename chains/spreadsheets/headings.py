"""Tells a table's headings from the title above them and the data below."""

import re
from collections import Counter
from itertools import pairwise

from chains.spreadsheets.patterns import Kind, kind_of
from chains.spreadsheets.sheet import Sheet
from chains.spreadsheets.side_by_side import usual_kind

# How many rows are looked at to tell headings from data.
_LOOKED_AT = 60
_MAX_HEADING_ROWS = 3
_MAX_NOTES = 12
LABELLED = re.compile(r"[^:：]*[^\d:：][:：](?!//).*")
_NAMES_A_COLUMN = re.compile(
    r"(?i)(name|title|item|product|customer|client|company|firm|supplier|city|country|region|category"
    r"|type|status|text|comment|note|value|code|\bid)s?$|[名称号码别型]$|客户|城市|地区|产品|部门|备注|内容"
)
_YEAR = re.compile(r"(19|20)\d\d")
_UNIT = re.compile(r"[(（\[].*[)）\]]")


class Sample:
    """A sample of a sheet: the first non-empty rows from `start` on."""

    def __init__(self, sheet: Sheet, start: int, end: int) -> None:
        self.places: list[int] = []
        self.cells: list[list[str]] = []
        for place in range(start, end):
            if not is_blank(sheet.rows[place]) and any(cells := sheet.texts(place)):
                self.places.append(place)
                self.cells.append(cells)
                if len(self.places) == _LOOKED_AT:
                    break
        self.filled = [sum(map(bool, row)) for row in self.cells]
        self.width = max(self.filled, default=0)
        # Titles and headings are in the first half, if anywhere.
        later = self.cells[len(self.cells) // 2 :]
        self.kinds = [usual_kind(column) for column in zip(*later, strict=True)]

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


def is_blank(row: list[object]) -> bool:
    return not any(row) and row.count("") == len(row)


def headings_in(sheet: Sheet, rows: Sample) -> tuple[int, int]:
    """The first row of headings, and how many there are. With none, the first row of data."""

    def is_remark(at: int) -> bool:
        labelled = sum(bool(LABELLED.fullmatch(cell)) for cell in rows.cells[at])
        return rows.filled[at] < rows.width and 2 * labelled >= rows.filled[at]

    def is_wide(at: int) -> bool:
        if is_remark(at):
            return False
        # A pair such as "Exported, 2026-01-05" is most of the width of a narrow table.
        is_pair = rows.filled[at] == 2 < rows.width and kind_of(rows.cells[at][0]) == "text"
        if is_pair and rows.cells[at][1] and not _has_merges(sheet, rows.places[at]):
            ahead = range(at + 1, min(at + _MAX_NOTES, len(rows.cells)))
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
        # Above a row that names every column, a level leaves the first to it.
        if row[0] not in ("", below[0]) and len(set(below) - {""}) == rows.width:
            return rows.is_data(below)
        is_pair = rows.filled[at] == 2 and row[0] and row[1]
        return not is_pair or rows.is_data(below) or _has_merges(sheet, rows.places[at])

    first = next(filter(is_wide, range(len(rows.cells))), 0)
    # Notes may be as wide as a table. A row that names every column needs nothing above it.
    for at in range(first, min(first + _MAX_NOTES, len(rows.cells) - 1)):
        named = set(rows.cells[at]) - {""}
        if rows.is_data(rows.cells[at]) or rows.filled[at] == rows.width:
            if at > first + 1 and len(named) == rows.width and rows.is_heading(rows.cells[at]):
                return at, 1
            break
    last = first
    if rows.is_data(rows.cells[first]):
        # Data may begin with rows that are mostly empty.
        while first and rows.is_data(rows.cells[first - 1]) and not is_remark(first - 1):
            first -= 1
        if not may_head(first - 1):
            # Headings of sections may come between the data and a heading for its figures alone.
            above = (at for at in reversed(range(first)) if any(rows.cells[at][1:]))
            at = next(above, first)
            is_heading = not rows.cells[at][0] and rows.is_heading(rows.cells[at])
            return (at, 1) if is_heading and first - at <= _MAX_HEADING_ROWS else (first, 0)
        first = last = first - 1
    while last - first + 1 < _MAX_HEADING_ROWS and may_head(first - 1):
        first -= 1
    while last - first + 1 < _MAX_HEADING_ROWS and _heads_too(sheet, rows, last):
        last += 1
    return first, last - first + 1


def may_be_unheaded_list(rows: Sample) -> bool:
    """In a single column of words, nothing but its wording tells a heading from the first item."""
    if rows.width != 1 or len(rows.cells) < 3 or "text" not in rows.kinds:
        return False
    first, *others = map("".join, rows.cells)
    styles = Counter(map(_style, others))
    return not _NAMES_A_COLUMN.search(first) and 2 * styles[_style(first)] >= len(others)


def _style(text: str) -> tuple[bool, ...]:
    marks = (bool(re.search(each, text)) for each in (r"\d", "[@/_]"))
    return (text[0].isupper(), text.isupper(), text.isascii(), *marks)


def _heads_too(sheet: Sheet, rows: Sample, at: int) -> bool:
    """Whether the next row has more headings, or units."""
    if at + 2 >= len(rows.cells) or rows.places[at] + 1 != rows.places[at + 1]:
        return False
    upper, lower, place = rows.cells[at], rows.cells[at + 1], rows.places[at]
    if any(top <= place < bottom for (top, _), (bottom, _) in sheet.merges):
        return True
    # A lone label among no figures heads the first section.
    own = lower.index(max(lower))
    is_section = rows.filled[at + 1] == 1 and upper[own] and not _UNIT.fullmatch(lower[own])
    is_section = is_section and (rows.kinds[own] != "number" or not any(upper[:own]))
    if upper == lower or rows.is_data(lower) or is_section:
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


def spread(sheet: Sheet, rows: Sample, at: int, end: int) -> list[str]:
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
