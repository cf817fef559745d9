"""Writes laid-out tables as a CSV file or a workbook."""

import csv
import io
from dataclasses import dataclass, field
from datetime import date, datetime
from decimal import ROUND_HALF_UP, Decimal
from functools import cache

import xlsxwriter
from xlsxwriter.utility import xl_rowcol_to_cell


@dataclass
class Column:
    heading: str
    places: int = 0
    has_thousands: bool = False
    currency: str = ""
    has_brackets: bool = False
    is_percent: bool = False
    date_form: str = "{0:%Y-%m-%d}"
    # For rows of data, over the roles of other columns: "{quantity}*{price}".
    formula: str = ""


@dataclass(eq=False)
class Line:
    """`cells` are by their column's role. A Decimal is shown in its column's format."""

    cells: dict = field(default_factory=dict)
    is_data: bool = False
    is_bold: bool = False
    indent: int = 0
    level: int = 0
    # Over the cells of `sources` in the same column: {0} and so on, {ranges}, or {span}.
    formula: str = ""
    sources: list = field(default_factory=list)
    formula_roles: tuple = ()
    # By role: how many more rows and columns its cell covers in a workbook.
    merges: dict = field(default_factory=dict)


@dataclass
class Placed:
    # By role, from left to right.
    columns: dict
    lines: list
    top: int = 0
    left: int = 0

    def cells(self):
        for row, line in enumerate(self.lines, self.top):
            for place, role in enumerate(self.columns, self.left):
                if line.cells.get(role) is not None:
                    yield row, place, line, role


def rounded(value, places):
    return value.quantize(Decimal(1).scaleb(-places), ROUND_HALF_UP) + 0


def as_csv(tables, *, decimal_mark=".", is_ragged=False, indents=False, line_end="\n"):
    height = max(table.top + len(table.lines) for table in tables)
    width = max(table.left + len(table.columns) for table in tables)
    rows = [[""] * width for _ in range(height)]
    for table in tables:
        for row, place, line, role in table.cells():
            margin = "  " * line.indent * (indents and role == "item")
            rows[row][place] = margin + _text(line.cells[role], table.columns[role], decimal_mark)
    for row in rows:
        while is_ragged and row and not row[-1]:
            row.pop()
    file = io.StringIO()
    separator = ";" if decimal_mark == "," else ","
    csv.writer(file, delimiter=separator, lineterminator=line_end).writerows(rows)
    return file.getvalue().encode()


def _text(value, column, decimal_mark):
    if isinstance(value, date):
        return column.date_form.format(value)
    if not isinstance(value, Decimal):
        return str(value)
    shown = rounded(value * 100 if column.is_percent else value, column.places)
    text = f"{abs(shown):{',' * column.has_thousands}f}" + "%" * column.is_percent
    if decimal_mark == ",":
        text = f"{text.translate(str.maketrans('.,', ',.'))} {column.currency}".strip()
    else:
        text = column.currency + text
    return text if shown >= 0 else f"({text})" if column.has_brackets else f"-{text}"


def as_workbook(tables, facts):
    """`facts` are those to write, of "formulas", "bold", "indents", "levels" and "merges"."""
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"in_memory": True}) as book:
        book.set_properties({"created": datetime(2026, 1, 1)})
        sheet = book.add_worksheet("Report")
        style = cache(lambda **properties: book.add_format(properties))
        for table in tables:
            for row, place, line, role in table.cells():
                value, column = line.cells[role], table.columns[role]
                look = style(
                    num_format=_number_format(value, column),
                    bold=line.is_bold and "bold" in facts,
                    indent=line.indent * (role == "item" and "indents" in facts),
                )
                if line.level and "levels" in facts:
                    sheet.set_row(row, None, None, {"level": line.level})
                down, across = line.merges.get(role, (0, 0))
                if (down or across) and "merges" in facts:
                    sheet.merge_range(row, place, row + down, place + across, "", look)
                if isinstance(value, Decimal):
                    value = float(rounded(value, column.places + 2 * column.is_percent))
                if "formulas" in facts and (formula := _formula(table, line, role, row, place)):
                    sheet.write_formula(row, place, formula, look, value)
                else:
                    sheet.write(row, place, value, look)
    return file.getvalue()


def _number_format(value, column):
    if not isinstance(value, Decimal):
        return "yyyy-mm-dd" if isinstance(value, date) else "General"
    digits = ("#,##0" if column.has_thousands else "0") + f".{'0' * column.places}".rstrip(".")
    form = (f'"{column.currency}"' if column.currency else "") + digits + "%" * column.is_percent
    return f"{form};({form})" if column.has_brackets else form


def _formula(table, line, role, row, place):
    if line.is_data:
        own = {
            name: xl_rowcol_to_cell(row, at) for at, name in enumerate(table.columns, table.left)
        }
        return table.columns[role].formula.format(**own)
    if role not in line.formula_roles:
        return ""
    rows = [table.top + table.lines.index(source) for source in line.sources]
    cell = {each: xl_rowcol_to_cell(each, place) for each in rows}
    firsts = [cell[each] for each in rows if each - 1 not in cell]
    lasts = [cell[each] for each in rows if each + 1 not in cell]
    ranges = (a if a == b else f"{a}:{b}" for a, b in zip(firsts, lasts, strict=True))
    span = f"{firsts[0]}:{lasts[-1]}"
    return line.formula.format(*cell.values(), ranges=",".join(ranges), span=span)
