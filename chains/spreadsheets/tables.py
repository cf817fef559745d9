"""From a sheet to typed tables."""

from typing import Any

import duckdb

from chains.spreadsheets.cells import UNTIDY, Cells, literal, matches, quoted
from chains.spreadsheets.choices import TableChoices
from chains.spreadsheets.column_types import read_columns
from chains.spreadsheets.extra_rows import LABEL_COLUMNS, leave_out_extra_rows
from chains.spreadsheets.layout import Block
from chains.spreadsheets.patterns import NAMED_TOTAL
from chains.spreadsheets.reading import Note, ShownRow, TableReading
from chains.spreadsheets.sheet import Sheet

_SAMPLED_ROWS = 10_000


def write_table(
    cells: Cells, table: str, block: Block, choices: TableChoices, reading: TableReading
) -> None:
    """`reading` is told how the table was read."""
    db, sheet = cells.db, cells.sheet
    notes = _written_at_once(cells, table, block, choices) if _is_long(sheet, block) else None
    if notes is None:
        cells.load()
        notes = list(map(Note, leave_out_extra_rows(cells, block.headings)))
        columns, named = read_columns(cells, block, choices)
        values = ", ".join(f"{each.value} AS {quoted(each.name)}" for each in columns)
        db.execute(f"CREATE TABLE {table} AS SELECT {values} FROM cells ORDER BY cells.n")
        for each in columns:
            notes += (Note(text, [each.name]) for text in each.notes)
            reading.doubts += each.doubts
            if each.comment:
                db.execute(
                    f"COMMENT ON COLUMN {table}.{quoted(each.name)} IS {literal(each.comment)}"
                )
        notes += named
    reading.notes += [*notes, *map(Note, (*sheet.notes, *block.notes))]
    for place in sorted({*range(block.top + 5), *range(max(block.end - 5, 0), block.end)}):
        if place < len(sheet.rows):
            number, is_data = sheet.number_of(place), place >= block.top
            role: Any = "data" if is_data else "heading" if place + 1 == block.top else "left_out"
            reading.shown.append(ShownRow(number, str(number), sheet.texts(place), role))


def _is_long(sheet: Sheet, block: Block) -> bool:
    return bool(sheet.long_file) or block.end - block.top > 2 * _SAMPLED_ROWS


def _written_at_once(
    cells: Cells, table: str, block: Block, choices: TableChoices
) -> list[Note] | None:
    """The fast path: one pass, if all rows are as plain as the first. Else it writes nothing."""
    sheet = cells.sheet
    last = sheet.long_file.last_row if sheet.long_file else sheet.texts(block.end - 1)
    if not last[0].strip() or 2 * sum(map(bool, last)) <= len(cells.names):
        return None
    cells.load(_SAMPLED_ROWS)
    columns, notes = read_columns(cells, block, choices)
    if len(columns) < len(cells.names) or not cells.is_verbatim:
        return None
    values = []
    for place, each in enumerate(columns):
        if (
            each.notes
            or each.doubts
            or not each.filled
            or (each.value != each.source and not each.plain)
        ):
            return None
        if each.plain:
            is_odd = f"NOT {matches(each.source, each.plain)}"
        else:
            label = f"|^(?:{NAMED_TOTAL})$" if place < LABEL_COLUMNS else ""
            is_odd = f"regexp_matches({each.source}, {literal(UNTIDY + label)})"
        if place == 0:
            is_odd += f" OR coalesce({', '.join(cells.names)}) IS NULL"
            is_odd += f" OR c0 = {literal(block.headings[-1][0])}" if block.headings else ""
        values.append(f"if({is_odd}, error('not plain'), {each.value}) AS {quoted(each.name)}")
    try:
        cells.db.execute(f"CREATE TABLE {table} AS SELECT {', '.join(values)} FROM {cells.source}")
    except (duckdb.InvalidInputException, duckdb.ConversionException):
        return None
    return notes
