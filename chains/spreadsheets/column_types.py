"""Names a table's columns, and gives each its type."""

import re
from collections import Counter

from chains.notices import Notice
from chains.spreadsheets import dates, numbers
from chains.spreadsheets.cells import Cells, matches
from chains.spreadsheets.choices import TableChoices, for_column
from chains.spreadsheets.column import Column, Conventions
from chains.spreadsheets.layout import Block
from chains.spreadsheets.names import as_name, unique_names
from chains.spreadsheets.patterns import BOOLEAN, NOTHING, kind_of, narrowed
from chains.spreadsheets.reading import Note, cited
from chains.spreadsheets.sheet import Sheet

_SAMPLED_CELLS = 200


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


def read_columns(
    cells: Cells, block: Block, choices: TableChoices
) -> tuple[list[Column], list[Note]]:
    """Names and types the columns, dropping any with neither a heading nor a cell."""
    conventions = _conventions(cells.sheet, block)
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
        source, chosen = f"c{place}", for_column(choices, name)
        columns.append(column := Column(cells, source, name, counts[place], source, chosen))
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
