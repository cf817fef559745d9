"""From a sheet to typed tables."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

import duckdb

from chains.notices import Notice
from chains.spreadsheets import dates, numbers
from chains.spreadsheets.cells import UNTIDY, Cells, literal, matches, quoted
from chains.spreadsheets.column import Column, Conventions
from chains.spreadsheets.extra_rows import LABEL_COLUMNS, leave_out_extra_rows
from chains.spreadsheets.layout import Block
from chains.spreadsheets.patterns import BOOLEAN, NAMED_TOTAL, NOTHING, kind_of, narrowed
from chains.spreadsheets.reading import Note, cited
from chains.spreadsheets.sheet import Sheet

_SAMPLED_CELLS = 200
_SAMPLED_ROWS = 10_000
_LONGEST_NAME = 120


def write_table(
    db: duckdb.DuckDBPyConnection, table: str, sheet: Sheet, block: Block, scratch: Path
) -> list[Note]:
    cells = Cells(db, sheet, block, scratch)
    conventions = _conventions(sheet, block)
    notes = _written_at_once(cells, table, block, conventions) if _is_long(sheet, block) else None
    if notes is None:
        cells.load()
        notes = list(map(Note, leave_out_extra_rows(cells, block.headings)))
        columns, named = _columns(cells, block, conventions)
        values = ", ".join(f"{each.value} AS {quoted(each.name)}" for each in columns)
        db.execute(f"CREATE TABLE {table} AS SELECT {values} FROM cells ORDER BY cells.n")
        for each in columns:
            notes += (Note(text, each.name) for text in each.notes)
            if each.comment:
                db.execute(
                    f"COMMENT ON COLUMN {table}.{quoted(each.name)} IS {literal(each.comment)}"
                )
        notes += named
    return [*notes, *map(Note, (*sheet.notes, *block.notes))]


def unique_names(names: Iterable[str]) -> Iterator[str]:
    """A name that is taken gets a number, and never one that a later name has of its own."""
    every = list(names)
    reserved, taken = {name.lower() for name in every}, set[str]()
    for name in every:
        free, number = name, 1
        while free.lower() in taken or (number > 1 and free.lower() in reserved):
            number += 1
            free = f"{name}_{number}"
        taken.add(free.lower())
        yield free


def as_name(text: str) -> str:
    return " ".join(re.sub(r"[\x00-\x1f\x7f\u200b\ufeff]", " ", text).split())[:_LONGEST_NAME]


def _is_long(sheet: Sheet, block: Block) -> bool:
    return bool(sheet.long_file) or block.end - block.top > 2 * _SAMPLED_ROWS


def _written_at_once(
    cells: Cells, table: str, block: Block, conventions: Conventions
) -> list[Note] | None:
    """The fast path: one pass, if all rows are as plain as the first. Else it writes nothing."""
    sheet = cells.sheet
    last = sheet.long_file.last_row if sheet.long_file else sheet.texts(block.end - 1)
    if not last[0].strip() or 2 * sum(map(bool, last)) <= len(cells.names):
        return None
    cells.load(_SAMPLED_ROWS)
    columns, notes = _columns(cells, block, conventions)
    if len(columns) < len(cells.names) or not cells.is_verbatim:
        return None
    values = []
    for place, each in enumerate(columns):
        if each.notes or not each.filled or (each.value != each.source and not each.plain):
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


def _conventions(sheet: Sheet, block: Block) -> Conventions:
    places = range(block.top, min(block.top + 200, block.end))
    text = "\n".join(cell for row in places for cell in sheet.rows[row] if type(cell) is str)
    found = [
        bool(re.search(pattern, text, re.MULTILINE))
        for pattern in (
            r"^-?[\d.]+,\d\d?$",
            r"^(1[3-9]|[23]\d)[-/.]\d\d?[-/.]\d{4}",
            r"^\d\d?[-/.](1[3-9]|[23]\d)[-/.]\d{4}",
        )
    ]
    has_semicolons = sheet.separator == ";"
    day_first = None if found[1] == found[2] else found[1]
    return Conventions(found[0] and sheet.separator in (";", "\t"), has_semicolons, day_first)


def _columns(
    cells: Cells, block: Block, conventions: Conventions
) -> tuple[list[Column], list[Note]]:
    """Names and types the columns, dropping any with neither a heading nor a cell."""
    counts = cells.one(f"SELECT {', '.join(f'count({name})' for name in cells.names)} FROM cells")
    headings = {}
    for place, count in enumerate(counts):
        levels = dict.fromkeys(level[place] for level in block.headings)
        if (heading := as_name(" ".join(levels))) or count:
            headings[place] = heading
    letter = cells.sheet.letter_of
    names = unique_names(text or f"column_{letter(at).lower()}" for at, text in headings.items())
    columns, renamed = [], []
    for (place, heading), name in zip(headings.items(), names, strict=True):
        columns.append(column := Column(cells, f"c{place}", name, counts[place], f"c{place}"))
        _give_type(column, conventions)
        if block.headings and name != heading:
            renamed.append((name, letter(place)))
    if not renamed:
        return columns, []
    note = Notice(
        "files.renamed_columns",
        "Columns whose heading is empty or repeated are named {names}. If a row has more cells "
        "than the headings, check it for a stray separator.",
        names=cited(renamed),
    )
    return columns, [Note(note)]


def _give_type(column: Column, conventions: Conventions) -> None:
    """Picks a type from the column's first cells, then checks it against all of them."""
    cell = column.source
    found = column.cells.all(
        f"SELECT {cell} FROM cells WHERE NOT {matches(cell, NOTHING)} LIMIT {_SAMPLED_CELLS}"
    )
    kinds = {text: kind_of(text) for (text,) in found}
    counts = Counter(kinds[text] for (text,) in found)
    if found and 3 * counts["date"] >= len(found) and counts["date"] >= counts["number"]:
        sample = next(text for text, kind in kinds.items() if kind == "date")
        dates.read_dates(column, conventions, narrowed(sample))
    elif found and 3 * counts["number"] >= len(found):
        if not dates.read_digits_as_dates(column):
            numbers.read_numbers(column, conventions)
    elif (
        found
        and all(re.fullmatch(BOOLEAN, text) for text in kinds)
        and column.count(matches(cell, BOOLEAN)) == [column.filled]
    ):
        column.value, column.plain = f"CAST({cell} AS BOOLEAN)", BOOLEAN
