"""A sheet's markup, whatever the kind of workbook, and what it makes of the sheet's cells."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from chains.spreadsheets.markup.formulas import formula_at
from chains.spreadsheets.markup.number_formats import NumberFormat
from chains.spreadsheets.sheet import Facts, Formula, Merge, Sheet


class Style(NamedTuple):
    is_bold: bool = False
    indent: int = 0
    number: NumberFormat = NumberFormat()


PLAIN = Style()
_NUMBERS = (float, int)


@dataclass
class Markup:
    """Rows and columns count from 0 at the cell A1."""

    facts: Facts = field(default_factory=Facts)
    # The rows of the cells that are not plain, by column and style.
    styled: dict[tuple[int, Style], list[int]] = field(default_factory=lambda: defaultdict(list))
    # Only where calamine is not asked for them.
    merges: list[Merge] = field(default_factory=list)

    def add_row(self, row: int, level: int, is_hidden: object) -> None:
        if level:
            self.facts.levels[row] = level
        if is_hidden:
            self.facts.hidden_rows.add(row)

    def add_unsaved(self, row: int, column: int) -> None:
        self.facts.unsaved.setdefault(column, []).append(row)

    def add_formula(self, text: str, row: int, column: int, down: int = 0, right: int = 0) -> bool:
        """Whether it is one that `Facts` keeps."""
        if formula := formula_at(text, row, column, down, right):
            self.facts.formulas.setdefault(row, {})[column] = formula
        return bool(formula)

    def apply_to(self, sheet: Sheet) -> None:
        sheet.facts = facts = self.facts
        rows, (top, left) = sheet.rows, sheet.origin
        end, right = top + len(rows), left + len(rows[0])
        for column, found in facts.unsaved.items():
            for row in found if left <= column < right else ():
                if top <= row < end:
                    rows[row - top][column - left] = ""
        _forget_series(facts.formulas)
        for formulas in facts.formulas.values():
            for column, (kind, spans) in formulas.items():
                if any(span.stop > end for span in spans):
                    within = [range(span.start, min(span.stop, end)) for span in spans]
                    formulas[column] = Formula(kind, list(filter(None, within)))
        formats = defaultdict[int, list[tuple[NumberFormat, list[int]]]](list)
        for column, style in sorted(self.styled, key=lambda each: each[0]):
            place, found = column - left, self.styled[column, style]
            if not (found and left <= column < right):
                continue
            if min(found) < top or max(found) >= end:
                found = [row for row in found if top <= row < end]
            if style.is_bold or style.indent:
                found = [row for row in found if rows[row - top][place] != ""]
            if style.is_bold:
                facts.bold_rows.update(found)
            for row in found if style.indent else ():
                facts.indents.setdefault(row, style.indent)
            if style.number != PLAIN.number and (
                numbers := [row - top for row in found if type(rows[row - top][place]) in _NUMBERS]
            ):
                formats[place].append((style.number, numbers))
        for place, used in formats.items():
            _apply_formats(sheet, place, used)


def _forget_series(formulas: dict[int, dict[int, Formula]]) -> None:
    """A formula that is filled down, as a counter or a moving average is, makes no total.

    In three rows or more, it reads up to the row above, from the same start or from one row on.
    """
    starts = {
        (row, column): min(each.start for each in spans)
        for row, found in formulas.items()
        for column, (_, spans) in found.items()
        if max(each.stop for each in spans) == row
    }
    repeats = {
        (row, column)
        for (row, column), start in starts.items()
        if starts.get((row - 1, column)) in (start, start - 1)
        and formulas[row][column].kind == formulas[row - 1][column].kind
    }
    middles = [(row, column) for row, column in repeats if (row + 1, column) in repeats]
    series = {(row + step, column) for row, column in middles for step in (-1, 0, 1)}
    for row, column in series:
        del formulas[row][column]
        if not formulas[row]:
            del formulas[row]


def _apply_formats(sheet: Sheet, place: int, used: list[tuple[NumberFormat, list[int]]]) -> None:
    rows = sheet.rows
    units = {format.unit for format, _ in used} - {""}
    for format, found in used:
        if format.padding or (format.unit and len(units) > 1):
            show = format.padded if format.padding else format.with_unit
            for row in found:
                rows[row][place] = show(rows[row][place])
    if scales := {format.scale for format, _ in used} - {1}:
        sheet.facts.scales[sheet.origin[1] + place] = max(scales)
    if len(units) == 1:
        # The unit of a heading such as 3月 is not that of the amounts below it.
        count = sum(len(found) for format, found in used if format.unit)
        if 2 * count > len(rows) or 2 * count > sum(type(row[place]) in _NUMBERS for row in rows):
            sheet.facts.currencies[sheet.origin[1] + place] = units.pop()
