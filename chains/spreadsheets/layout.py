"""Finds the tables in a sheet: where each begins and ends, and what stands above it."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

from chains.notices import Notice
from chains.spreadsheets import side_by_side
from chains.spreadsheets.choices import TableChoices
from chains.spreadsheets.headings import (
    LABELLED,
    Sample,
    headings_in,
    is_blank,
    may_be_unheaded_list,
    spread,
)
from chains.spreadsheets.limits import unreadable
from chains.spreadsheets.names import as_name, unique_names
from chains.spreadsheets.patterns import KEY, kind_of
from chains.spreadsheets.reading import Cell, Choice, Doubt, Note, ShownRow, as_shown, cited
from chains.spreadsheets.rows.looks import name_of
from chains.spreadsheets.rows.table import Row
from chains.spreadsheets.sheet import Sheet
from chains.text.characters import shorten

_MAX_TABLES = 20
_MAX_GAPS = 200
_LONGEST_TITLE = 300
# Digits that are no year, no part of a date and no scale, such as "in 1,000" or "$000".
_FIGURE = re.compile(r"\d[\d,.']{2,}")
_NO_FIGURE = re.compile(
    r"(?:19|20)\d\d(?:\.\d\d?){0,2}[.,]?|1?[,.']?000(?:[,.']?000)*[.,]?|\d\d?[.,]"
)
_ABOVE = Notice("files.row_above", "It is above the table.")


@dataclass
class Block:
    """Rows `top` to `end` are data. `headings` has a row for each level, from the uppermost."""

    sheet: Sheet
    headings: list[list[str]]
    top: int
    end: int
    # Its headings and what stands above them, as they are written.
    above: list[ShownRow] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)
    doubts: list[Doubt] = field(default_factory=list)

    @property
    def corner(self) -> str:
        first = next((row.number for row in self.above if row.role == "heading"), None)
        return f"{self.sheet.letter_of(0)}{first or self.sheet.number_of(self.top)}"

    def column_names(self) -> list[str]:
        def name(place: int) -> str:
            heading = as_name(" ".join(dict.fromkeys(level[place] for level in self.headings)))
            return heading or f"column_{self.sheet.letter_of(place).lower()}"

        return list(unique_names(map(name, range(len(self.sheet.rows[0])))))

    @property
    def last_title(self) -> Row | None:
        titles = [Row(row.number, row.cells) for row in self.above if row.role == "left_out"]
        return titles[-1] if titles else None

    def title(self, left_out: Mapping[Row, str]) -> str:
        """Its title and units. All who see the table see this, so it has none of its figures."""
        sections = {row.number for row, reason in left_out.items() if reason == "section"}
        remarks = (row.cells for row, reason in left_out.items() if reason == "remark")
        above = (r.cells for r in self.above if r.role == "left_out" and r.number not in sections)
        lines = (
            " ".join(filter(None, cells))
            for cells in (*above, *remarks)
            if "number" not in map(kind_of, cells)
        )
        plain = (line for line in lines if all(map(_NO_FIGURE.fullmatch, _FIGURE.findall(line))))
        return shorten("; ".join(plain), _LONGEST_TITLE)


class _Region(NamedTuple):
    """Rows `start` to `end` hold one table. Those from `preamble` on stand above it."""

    sheet: Sheet
    preamble: int
    start: int
    end: int


def find_blocks(sheet: Sheet, chosen: Callable[[int], TableChoices]) -> list[Block]:
    """`chosen` gives the choices for a table, by its number from 1."""
    is_split, regions = chosen(1).get("side_by_side"), list[_Region]()
    stacked = list(_stacked(sheet))
    for region in stacked:
        rows, columns = range(region.preamble, region.end), range(len(sheet.rows[0]))
        parts = side_by_side.split(sheet.part(rows, columns) if stacked[1:] else sheet, is_split)
        regions += (each for part in parts for each in _stacked(part)) if parts[1:] else [region]
    return [_block(region, chosen(at).get("heading_row")) for at, region in enumerate(regions, 1)]


def _stacked(sheet: Sheet) -> Iterator[_Region]:
    start, is_first = 0, True
    for end, following in pairwise([*_starts(sheet)[1:], len(sheet.rows), len(sheet.rows)]):
        rows = Sample(sheet, start, end)
        # A few pairs such as "Exported, 2026-01-05" above a wider table are its preamble.
        is_preamble = end < len(sheet.rows) and (
            len(rows.cells) < 2 or rows.width <= 2 < Sample(sheet, end, following).width
        )
        is_preamble &= len(rows.cells) < 15 and not _is_list_of_figures(rows)
        if rows.cells and not (is_preamble and is_first):
            yield _Region(sheet, 0 if is_first else start, start, end)
            is_first = False
        start = end


def _is_list_of_figures(rows: Sample) -> bool:
    """A heading with numbers below it is a table, however narrow."""
    full = (cells for cells in rows.cells if sum(map(bool, cells)) >= min(rows.width, 2))
    kinds = [set(map(kind_of, cells)) - {""} for cells in full]
    figures = sum("number" in each for each in kinds)
    return figures > 1 and kinds[0] == {"text"} and figures >= 0.6 * (len(kinds) - 1)


def _starts(sheet: Sheet) -> list[int]:
    """A table starts after an empty row, if new headings follow it."""
    starts = [0]
    gaps = [place for place, row in enumerate(sheet.rows) if row[0] == "" and is_blank(row)]
    ends = [gap + 1 for gap, following in pairwise([*gaps, -1]) if following != gap + 1]
    for place in ends[:_MAX_GAPS]:
        near = [sheet.texts(row) for row in range(place, min(place + 4, len(sheet.rows)))]
        first = next((at for at, row in enumerate(near) if sum(map(bool, row)) > 1), None)
        if first is None or set(map(kind_of, near[first])) - {""} != {"text"}:
            continue
        heading, before = near[first], Sample(sheet, starts[-1], place)
        if place + first in starts or not before.cells or heading in before.cells:
            continue
        if any(LABELLED.fullmatch(cell) or name_of(cell) == "total" for cell in heading[:1]):
            continue
        below = Sample(sheet, place + first + 1, min(place + first + 6, len(sheet.rows)))
        if not (below.cells and below.is_heading(heading)):
            continue
        # Where gaps are usual, this may be a row of data with a word for its number.
        is_same_shape = below.kinds == before.kinds and len(below.typed_cells(heading)) < 2
        is_same_shape &= not first and 4 * len(ends) > len(sheet.rows)
        if (
            not is_same_shape
            and len(starts) < _MAX_TABLES
            and (before.width > 1 or _is_list_of_figures(before))
        ):
            starts.append(place)
    return starts


def _block(region: _Region, heading_row: int | None) -> Block:
    sheet, end = region.sheet, region.end
    is_in_doubt = False
    if heading_row:
        rows, first, count = Sample(sheet, _place_of(heading_row, region), end), 0, 1
    else:
        rows = Sample(sheet, region.start, end)
        first, count = headings_in(sheet, rows)
        is_in_doubt = heading_row is None and may_be_unheaded_list(rows)
        if heading_row == 0 or is_in_doubt:
            count = 0
    begin = rows.places[first]
    top = rows.places[first + count - 1] + 1 if count else begin
    headings = [spread(sheet, rows, at, first + count) for at in range(first, first + count)]
    block = Block(sheet, headings, top, end)
    skipped = Sample(sheet, region.preamble, begin)
    for place in (*skipped.places, *rows.places[first : first + count]):
        number, cells = sheet.number_of(place), as_shown(sheet.texts(place))
        row = ShownRow(number, str(number), cells, "heading")
        block.above.append(row._replace(role="left_out", reason=_ABOVE) if place < begin else row)
    if skipped.cells:
        text = Notice(
            "files.rows_above",
            "The table starts in row {row}. What is above it is left out: {cells}.",
            row=sheet.number_of(begin),
            cells=cited((" ".join(row), "") for row in skipped.cells),
        )
        # A title changes no result. A row with figures may have been data.
        has_figures = any(
            "number" in map(kind_of, row[1:]) and rows.is_data(row) for row in skipped.cells
        )
        block.notes.append(Note(text, is_warning=has_figures))
    if not count:
        text = Notice(
            "files.no_headings",
            "The table has no headings, so its columns are named by their letters. It starts in "
            "row {row}.",
            row=sheet.number_of(top),
        )
        block.notes.append(Note(text, is_warning=False))
    elif count > 1:
        text = Notice(
            "files.joined_headings",
            "Rows {first} to {last} are read together as the headings.",
            first=sheet.number_of(begin),
            last=sheet.number_of(top - 1),
        )
        block.notes.append(Note(text, is_warning=False))
    if is_in_doubt:
        block.doubts.append(_ask_if_heading(sheet, begin))
    _fill_merged(sheet, block)
    return block


def _ask_if_heading(sheet: Sheet, place: int) -> Doubt:
    number, texts = sheet.number_of(place), as_shown(sheet.texts(place))
    cell = Cell(max(texts), f"{sheet.letter_of(texts.index(max(texts)))}{number}")
    question = Notice(
        "files.ask_heading",
        "Is {cell} the first item of the list, or its heading?",
        cell=cited([cell]),
    )
    choices = [
        Choice(Notice("files.first_item", "The first item"), {"heading_row": 0}),
        Choice(Notice("files.its_heading", "Its heading"), {"heading_row": number}),
    ]
    return Doubt(question, [], [cell], choices, is_about_rows=True)


def _place_of(heading_row: int, region: _Region) -> int:
    place = heading_row - region.sheet.number_of(0)
    if not (region.preamble <= place < region.end and any(region.sheet.texts(place))):
        raise unreadable(
            Notice(
                "files.no_such_heading",
                "Row {row} is chosen for the headings, but is empty or outside the table.",
                row=heading_row,
            )
        )
    return place


def _fill_merged(sheet: Sheet, block: Block) -> None:
    """Copies a merged label to each of its rows, but not an amount, which would sum twice."""
    filled, single = list[tuple[str, str]](), list[tuple[str, str]]()
    names, columns = block.column_names() if sheet.merges else [], set[str]()
    for (top, left), (bottom, _) in sheet.merges:
        if not (block.top <= top < min(bottom, block.end) and left < len(sheet.rows[top])):
            continue
        value, place = sheet.rows[top][left], f"{sheet.letter_of(left)}{sheet.number_of(top)}"
        is_key = any(KEY.search(level[left]) for level in block.headings)
        if type(value) in (int, float) and not is_key:
            columns.add(names[left])
            single.append((f"{value:.15g}", place))
        elif value != "":
            filled.append((str(value).removesuffix(".0"), place))
            for row in sheet.rows[top + 1 : min(bottom + 1, block.end)]:
                row[left] = value if row[left] == "" and not is_blank(row) else row[left]
    if filled:
        text = Notice(
            "files.merged_labels",
            "A label that is merged over several rows is given to each: {cells}.",
            cells=cited(filled),
        )
        block.notes.append(Note(text, is_warning=False))
    if single:
        text = Notice(
            "files.merged_numbers",
            "A number that is merged over several rows counts once, in the first: {cells}.",
            cells=cited(single),
        )
        block.notes.append(Note(text, sorted(columns)))
