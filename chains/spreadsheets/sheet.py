"""A sheet's cells as a reader gives them, before any table is found in them."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from functools import lru_cache
from mmap import ACCESS_READ, mmap
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self

import orjson

from chains.notices import Notice
from chains.spreadsheets.reading import Doubt

# A merged range's first and last cell, as places in `rows`.
Merge = tuple[tuple[int, int], tuple[int, int]]


class LongFile(NamedTuple):
    """A UTF-8 file that DuckDB can read by itself, and the cells of its last line."""

    path: Path
    last_row: list[str]

    def count_lines(self) -> int:
        with self.path.open("rb") as file:
            return sum(block.count(b"\n") for block in iter(lambda: file.read(2**20), b""))

    def may_hold_more_tables(self, start: "Sheet") -> bool:
        """Whether, past its first rows, an empty row is followed by a row of words and by more."""
        mark = re.escape(start.separator)
        word, empty = rf'"?[^\d\s{mark}"][^\n{mark}]*', rf"[ {mark}]*\r?\n"
        heading = rf"{mark}*{word}(?:{mark}+{word})+{empty}"
        gap = re.compile(rf"\n{empty}(?:{word}{empty}){{0,3}}{heading}.".encode())
        with self.path.open("rb") as file, mmap(file.fileno(), 0, access=ACCESS_READ) as data:
            for _ in start.rows[1:]:
                data.readline()
            return bool(gap.search(data, data.tell()))


class NeedsAllRowsError(Exception):
    """The first rows of a long file do not tell its layout."""


class Formula(NamedTuple):
    """One that reads other rows of its own column, and no cell of its own row."""

    # "sum" is also for A1+A2, and "other" for any other arithmetic. SUBTOTAL is what it works out.
    kind: Literal["sum", "average", "count", "extreme", "other"]
    rows: Sequence[range]


class SheetDoubt(NamedTuple):
    """One that arose before any table was found, and so names no columns yet."""

    doubt: Doubt
    # By row, the columns of the cells that it is about. Both count from 0 at the cell A1.
    places: Mapping[int, Sequence[int]]


@dataclass
class Facts:
    """What a workbook says besides its values. Rows and columns count from 0 at the cell A1."""

    # By row, and then column.
    formulas: dict[int, dict[int, Formula]] = field(default_factory=dict)
    # By row: the indent of its first cell that has one, and its level in the outline, if not 0.
    indents: dict[int, int] = field(default_factory=dict)
    levels: dict[int, int] = field(default_factory=dict)
    # Rows with a bold cell that holds a value.
    bold_rows: set[int] = field(default_factory=set)
    hidden_rows: set[int] = field(default_factory=set)
    # By column: the rows whose formula has no saved value.
    unsaved: dict[int, list[int]] = field(default_factory=dict)
    # By column: the one currency or other unit in its formats. With more, its cells say theirs.
    currencies: dict[int, str] = field(default_factory=dict)
    # By column: what its formats divide by. Its cells are not divided.
    scales: dict[int, int] = field(default_factory=dict)

    def beside_others(self, columns: range) -> Self:
        """Those of a table in these columns. What marks a whole row may be its neighbour's."""
        formulas = {
            number: own
            for number, row in self.formulas.items()
            if (own := {place: each for place, each in row.items() if place in columns})
        }
        return replace(self, formulas=formulas, indents={}, levels={}, bold_rows=set())


@dataclass
class Sheet:
    """`rows` are equally long, with "" for an empty cell. Of a `long_file` they are the first."""

    name: str
    rows: list[list[Any]]
    # The row and column of `rows[0][0]`, from 0.
    origin: tuple[int, int] = (0, 0)
    merges: list[Merge] = field(default_factory=list)
    facts: Facts = field(default_factory=Facts)
    separator: str = ""
    long_file: LongFile | None = None
    notes: list[Notice] = field(default_factory=list)
    doubts: list[SheetDoubt] = field(default_factory=list)

    def texts(self, row: int) -> list[str]:
        cells = as_texts(self.rows[row])
        return [unicodedata.normalize("NFC", " ".join(cell.split())) for cell in cells]

    def part(self, rows: range, columns: range) -> Self:
        top, left = rows.start, columns.start
        own = range(self.origin[1] + left, self.origin[1] + columns.stop)
        is_whole = len(columns) == len(self.rows[0])
        return replace(
            self,
            facts=self.facts if is_whole else self.facts.beside_others(own),
            rows=[row[left : columns.stop] for row in self.rows[top : rows.stop]],
            origin=(self.origin[0] + top, self.origin[1] + left),
            merges=[
                ((first[0] - top, first[1] - left), (last[0] - top, last[1] - left))
                for first, last in self.merges
                if first[0] in rows and first[1] in columns
            ],
        )

    def number_of(self, row: int) -> int:
        return self.origin[0] + row + 1

    def letter_of(self, column: int) -> str:
        letters, number = "", self.origin[1] + column + 1
        while number:
            number, place = divmod(number - 1, 26)
            letters = chr(ord("A") + place) + letters
        return letters


def as_texts(cells: Sequence[Any]) -> Sequence[str]:
    """A spreadsheet shows and compares 15 digits: its 0.1 + 0.2 is 0.3."""
    kinds = set(map(type, cells))
    if kinds == {str}:
        return cells
    if kinds == {float}:
        # One call for a whole column takes a fraction of the time, and most need no rounding.
        whole = orjson.dumps(cells).decode()[1:-1] + ","
        texts = whole.replace(".0,", ",").split(",")[:-1]
        if max(map(len, texts)) <= 15 and "e" not in whole and "null" not in whole:
            return texts
        if -1e15 < min(cells) <= max(cells) < 1e15:
            return ("%.15g " * len(cells) % tuple(cells)).split()
    if kinds == {date}:
        return list(map(_day_text, cells))
    if timedelta in kinds:
        cells = [_as_hours(cell) if type(cell) is timedelta else cell for cell in cells]
    if float not in kinds:
        return list(map(str, cells))
    return [
        (str(int(cell)) if cell.is_integer() and -1e16 < cell < 1e16 else f"{cell:.15g}")
        if type(cell) is float
        else str(cell)
        for cell in cells
    ]


_day_text = lru_cache(2**14)(date.isoformat)


def _as_hours(span: timedelta) -> str:
    hours, rest = divmod(abs(span), timedelta(hours=1))
    return f"{'-' * (span < timedelta())}{hours:02}{str(rest)[1:]}"
