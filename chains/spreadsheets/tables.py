"""From a block of a sheet to a typed table."""

import duckdb

from chains.notices import Notice
from chains.spreadsheets.cells import UNTIDY, Cells, literal, matches, quoted
from chains.spreadsheets.choices import TableChoices, for_column
from chains.spreadsheets.layout import Block
from chains.spreadsheets.names import unique_names
from chains.spreadsheets.patterns import ERROR
from chains.spreadsheets.reading import Note, TableReading, cited
from chains.spreadsheets.rows.fetching import LAST_ROWS, Rows
from chains.spreadsheets.rows.looks import NAMED, name_of
from chains.spreadsheets.rows.sorting import Sorting, sort_rows
from chains.spreadsheets.rows.telling import Teller
from chains.spreadsheets.sheet import NeedsAllRowsError
from chains.spreadsheets.values.column import Column
from chains.spreadsheets.values.column_types import read_columns

_SAMPLED_ROWS = 10_000
# Up to this many, every row is weighed by itself.
_WEIGHED_ROWS = 1_000


def write_table(
    cells: Cells, table: str, block: Block, choices: TableChoices, reading: TableReading
) -> None:
    """`reading` is told how the table was read."""
    sheet = cells.sheet
    is_long = bool(sheet.long_file) or block.end - block.top > 2 * _SAMPLED_ROWS
    written = _written_at_once(cells, table, block, choices) if is_long else None
    sorting, columns, notes = written or _written_with_care(cells, table, block, choices)
    names = {int(each.source[1:]): each.name for each in columns}
    teller = Teller(sorting, cells, names)
    for each in columns:
        notes += each.notes
        reading.doubts += each.doubts
        if each.comment:
            cells.db.execute(
                f"COMMENT ON COLUMN {table}.{quoted(each.name)} IS {literal(each.comment)}"
            )
    reading.notes += [*teller.notes(), *notes, *_hidden_rows(cells, block, sorting)]
    reading.notes += [*map(Note, sheet.notes), *block.notes]
    reading.doubts += [*block.doubts, *teller.doubts()]
    shown = {row.number: row for row in (*block.above, *teller.shown())}
    reading.shown = list(shown.values())
    reading.left_out = len(sorting.left_out)
    reading.title = block.title(sorting.left_out)


def _written_with_care(
    cells: Cells, table: str, block: Block, choices: TableChoices
) -> tuple[Sorting, list[Column], list[Note]]:
    long_file = cells.sheet.long_file
    cells.load()
    rows = Rows(cells.db, "cells", len(cells.names))
    is_short = not long_file and block.end - block.top <= _WEIGHED_ROWS
    sorting = None if is_short else _summarised(rows, block, choices)
    if sorting and _may_hide_more(sorting):
        sorting = None
    if long_file and (not sorting or long_file.may_hold_more_tables(cells.sheet)):
        raise NeedsAllRowsError
    facts = block.sheet.facts
    sorting = sorting or sort_rows(rows.fetch(), block.headings, facts, choices, block.last_title)
    for place, name in enumerate(block.column_names()):
        if (fill := for_column(choices, name).get("fill")) is not None:
            sorting.written_once[place] = True
            if not fill:
                del sorting.written_once[place]
    heads = {each.head for each in sorting.heads}
    apart = [row.number for row in sorting.left_out if row not in heads]
    for place, is_sure in sorting.written_once.items():
        if is_sure:
            cells.fill_down(f"c{place}", apart)
    cells.leave_out([row.number for row in sorting.left_out])
    columns, notes = read_columns(cells, block, choices)
    values = [f"{each.value} AS {quoted(each.name)}" for each in columns]
    depths = sorted({each.depth for each in sorting.sections})
    names = list(unique_names([*(each.name for each in columns), *["section"] * len(depths)]))
    for depth, name in zip(depths, names[len(columns) :], strict=True):
        spans = [(s.first, s.last, s.label) for s in sorting.sections if s.depth == depth]
        values.append(f"{cells.labelled(spans, f'section_{depth}')} AS {quoted(name)}")
    cells.db.execute(
        f"CREATE TABLE {table} AS SELECT {', '.join(values)} FROM cells ORDER BY cells.n"
    )
    return sorting, columns, notes


def _written_at_once(
    cells: Cells, table: str, block: Block, choices: TableChoices
) -> tuple[Sorting, list[Column], list[Note]] | None:
    """The fast path: one pass, if all rows are as plain as the first. Else it writes nothing."""
    sheet = cells.sheet
    last = sheet.long_file.last_row if sheet.long_file else sheet.texts(block.end - 1)
    is_chosen = "rows" in choices or any("fill" in c for c in choices.get("columns", {}).values())
    if not last[0].strip() or 2 * sum(map(bool, last)) <= len(cells.names) or is_chosen:
        return None
    cells.load(_SAMPLED_ROWS)
    columns, notes = read_columns(cells, block, choices)
    if len(columns) < len(cells.names) or not cells.is_verbatim:
        return None
    values = []
    for place, each in enumerate(columns):
        if (
            (each.notes and not each.plain)
            or each.doubts
            or not each.filled
            or (each.value != each.source and not each.plain)
        ):
            return None
        if each.plain:
            is_odd = f"NOT {matches(each.source, each.plain)}"
        else:
            # A name such as "Total" is no news in a column whose first rows have it.
            named = "" if any(map(name_of, each.sample)) else f"|(?:{NAMED})"
            is_odd = f"regexp_matches({each.source}, {literal(f'{UNTIDY}|^{ERROR}${named}')})"
        if place == 0:
            is_odd += f" OR coalesce({', '.join(cells.names)}) IS NULL"
            is_odd += f" OR c0 = {literal(block.headings[-1][0])}" if block.headings else ""
        values.append(f"if({is_odd}, error('not plain'), {each.value}) AS {quoted(each.name)}")
    try:
        cells.db.execute(f"CREATE TABLE {table} AS SELECT {', '.join(values)} FROM {cells.source}")
    except (duckdb.InvalidInputException, duckdb.ConversionException):
        return None
    renamed = f"{table} AS written({', '.join(cells.names)})"
    numbered = f"(SELECT written.rowid + {sheet.number_of(block.top)} AS n, * FROM {renamed})"
    rows = Rows(cells.db, numbered, len(columns), is_typed=True)
    sorting = _summarised(rows, block, choices)
    if sorting.left_out or sorting.in_doubt or sorting.written_once:
        cells.db.execute(f"DROP TABLE {table}")
        return None
    return sorting, columns, notes


def _summarised(rows: Rows, block: Block, choices: TableChoices) -> Sorting:
    facts = block.sheet.facts
    sums = (
        at + 1 for at, row in facts.formulas.items() if {f.kind for f in row.values()} - {"other"}
    )
    chosen = (int(key.partition(":")[0]) for key in choices.get("rows", ()))
    found = rows.summarised([*sums, *chosen], block.headings[-1] if block.headings else [])
    return sort_rows(found, block.headings, facts, choices, block.last_title)


def _may_hide_more(sorting: Sorting) -> bool:
    """Where there is one subtotal, there may be others among the rows that were only summed."""
    rows = sorting.table.rows
    if not (summed := {row for row in rows if row.count > 1}):
        return False
    doubtful = (row for _, group in sorting.in_doubt for row in group)
    found = {**dict.fromkeys(doubtful, "doubt"), **sorting.left_out}
    inner = {
        why for row, why in found.items() if rows[1].number < row.number < rows[-LAST_ROWS].number
    }
    # Had one been among the rows of a total, that would not have added up.
    return bool(inner - {"chosen", "total"}) or ("total" in inner and not summed <= sorting.counted)


def _hidden_rows(cells: Cells, block: Block, sorting: Sorting) -> list[Note]:
    """A spreadsheet's own SUM counts them too."""
    sheet, gone = cells.sheet, {row.number for row in sorting.left_out}
    places = (each - sheet.origin[0] for each in sorted(sheet.facts.hidden_rows))
    hidden = [
        place
        for place in places
        if block.top <= place < block.end
        and sheet.number_of(place) not in gone
        and any(cell != "" for cell in sheet.rows[place])
    ]
    if not hidden:
        return []
    text = Notice(
        "files.hidden_rows",
        "Rows that are hidden or filtered out in the sheet are counted, {count:,} in all: {cells}.",
        count=len(hidden),
        cells=cited(
            (next(filter(None, sheet.texts(place)), ""), sheet.number_of(place))
            for place in hidden[:5]
        ),
    )
    return [Note(text)]
