"""Names a table's columns, and gives each its type."""

import re
from collections import Counter, defaultdict
from dataclasses import replace
from typing import Any, get_args

from chains.notices import Notice
from chains.spreadsheets.cells import Cells, matches, narrow
from chains.spreadsheets.choices import TableChoices, for_column
from chains.spreadsheets.layout import Block
from chains.spreadsheets.names import as_name, unique_names
from chains.spreadsheets.patterns import BOOLEAN, NO_VALUE, NOTHING, kind_of
from chains.spreadsheets.reading import Note, cited
from chains.spreadsheets.values import dates, misfits, numbers
from chains.spreadsheets.values.column import Column, Convention, Guess, doubt_about

_SAMPLED_CELLS = 200
_CJK = re.compile(r"[\u3040-\u30ff\u4e00-\u9fff\uac00-\ud7af]")


def read_columns(
    cells: Cells, block: Block, choices: TableChoices
) -> tuple[list[Column], list[Note]]:
    """Names and types the columns, dropping any with neither a heading nor a cell."""
    summaries = ", ".join(f"(count({c}), bool_or(starts_with({c}, '#')))" for c in cells.names)
    counts, have_hashes = zip(*cells.one(f"SELECT {summaries} FROM cells"), strict=True)
    headings = {}
    for place, count in enumerate(counts):
        levels = dict.fromkeys(level[place] for level in block.headings)
        if (heading := as_name(" ".join(levels))) or count:
            headings[place] = heading
    letter = cells.sheet.letter_of
    names = unique_names(text or f"column_{letter(at).lower()}" for at, text in headings.items())
    first_rows = cells.all(f"SELECT {', '.join(cells.names)} FROM cells LIMIT {_SAMPLED_CELLS}")
    is_cjk = bool(_CJK.search("".join(headings.values())))
    untyped = []
    for place, name in zip(headings, names, strict=True):
        source, count = f"c{place}", counts[place]
        sample = _sample(cells, source, count, [row[place] for row in first_rows])
        untyped.append(
            Column(cells, source, name, count, source, for_column(choices, name), sample, is_cjk)
        )
    columns = [_typed(each) for each in untyped]
    for convention in get_args(Convention):
        _settle(convention, columns, untyped)
    for column in columns:
        _note_lost_values(column, block, may_have_errors=have_hashes[column.place])
    _pass_on_doubts(columns, block)
    return columns, _renamed(columns, headings) if block.headings else []


def _sample(cells: Cells, source: str, filled: int, first: list[str | None]) -> list[str]:
    written = [text for text in first if text]
    has_value = {text: bool(kind_of(text)) for text in set(written)}
    sample = [text for text in written if has_value[text]]
    if len(written) == filled or 2 * len(sample) > _SAMPLED_CELLS:
        return sample
    found = cells.all(
        f"SELECT {source} FROM {cells.filled_in(source)} "
        f"WHERE NOT {matches(narrow(source), NOTHING)} LIMIT {_SAMPLED_CELLS}"
    )
    return [text for (text,) in found]


def _typed(untyped: Column, **settled: Any) -> Column:
    """Picks a type from the column's first cells, then checks it against all of them."""
    chosen: Any = {**untyped.chosen, **settled}
    column = replace(untyped, chosen=chosen, notes=[], doubts=[], shows={})
    cell, size = column.source, len(column.sample)
    kinds = Counter[str]()
    for text, count in Counter(column.sample).items():
        kinds[kind_of(text)] += count
    if kind := column.chosen.get("type"):
        if kind != "text":
            (dates.read_dates if kind == "date" else numbers.read_numbers)(column)
    elif not size:
        column.plain = NO_VALUE
    elif 3 * kinds["date"] >= size and kinds["date"] >= kinds["number"]:
        dates.read_dates(column)
    elif 3 * kinds["number"] >= size:
        if not dates.read_digits_as_dates(column):
            numbers.read_numbers(column)
    elif column.starts_like(BOOLEAN):
        value = f"CASE WHEN {matches(cell, BOOLEAN)} THEN {cell} END::BOOLEAN"
        if misfits.convert(column, value) and not column.notes:
            column.plain = BOOLEAN
    return column


def _settle(convention: Convention, columns: list[Column], untyped: list[Column]) -> None:
    """Columns that leave a convention open follow those that show it. With none, they ask."""
    shown = {each.shows[convention] for each in columns if convention in each.shows}
    alike: dict[object, list[tuple[str, Guess]]] = defaultdict(list)
    for at, column in enumerate(columns):
        if not (guess := column.guess) or guess.convention != convention:
            continue
        fitting = [value for value in guess.labels if value in shown]
        if len(fitting) > 1:
            # The table has both, so each column has its own answer.
            alike[at].append((column.name, guess._replace(is_safe=False)))
        elif not fitting:
            alike[tuple(guess.labels)].append((column.name, guess))
        elif fitting[0] != next(iter(guess.labels)):
            columns[at] = _typed(untyped[at], **{convention: fitting[0]})
    by_name = {each.name: each for each in columns}
    for group in alike.values():
        if asked := next((guess for _, guess in group if not guess.is_safe), None):
            names = [name for name, _ in group]
            question = _question(convention, names)
            doubt = doubt_about(names, question, asked.cells, convention, asked.labels)
            by_name[names[0]].doubts.insert(0, doubt)


def _question(convention: Convention, names: list[str]) -> Notice:
    if convention == "date_order":
        return Notice(
            "files.which_date_order", "How are the dates in {columns} written?", columns=names
        )
    return Notice(
        "files.which_decimal_mark", "How are the numbers in {columns} written?", columns=names
    )


def _note_lost_values(column: Column, block: Block, *, may_have_errors: bool) -> None:
    sheet = column.cells.sheet
    if may_have_errors and column.chosen.get("type") != "text":
        misfits.note_errors(column)
    if unsaved := sheet.facts.unsaved.get(column.place_from_a):
        own = range(sheet.number_of(block.top), sheet.number_of(block.end))
        left_out = set(column.cells.left_out)
        if found := [row + 1 for row in unsaved if row + 1 in own and row + 1 not in left_out]:
            misfits.note_unsaved(column, found)


def _pass_on_doubts(columns: list[Column], block: Block) -> None:
    """A doubt that arose in reading the file holds for the columns that have its cells."""
    sheet = columns[0].cells.sheet
    top, end = (sheet.origin[0] + row for row in (block.top - len(block.headings), block.end))
    for doubt, places in sheet.doubts:
        touched = {place for row in places if top <= row < end for place in places[row]}
        if names := [each.name for each in columns if each.place_from_a in touched]:
            columns[0].doubts.insert(0, doubt._replace(columns=names))


def _renamed(columns: list[Column], headings: dict[int, str]) -> list[Note]:
    renamed = [each for each in columns if each.name != headings[each.place]]
    if not renamed:
        return []
    sheet, last = columns[0].cells.sheet, columns[-1]
    repeated = {headings[each.place].lower() for each in renamed} - {""}
    # A query may take the wrong one of two namesakes, or miss what spilled out of the last column.
    unclear = [each.name for each in columns if headings[each.place].lower() in repeated]
    if sheet.separator and not headings[last.place] and 2 * last.filled < columns[0].filled:
        unclear += (each.name for each in columns[-2:])
    note = Notice(
        "files.renamed_columns",
        "Columns whose heading is empty or repeated are named {names}. If a row has more cells "
        "than the headings, check it for a stray separator.",
        names=cited((each.name, sheet.letter_of(each.place)) for each in renamed),
    )
    return [Note(note, unclear or [each.name for each in renamed], is_warning=bool(unclear))]
