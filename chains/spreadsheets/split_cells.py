"""Finds rows that an unquoted separator has made longer than their headings, as 1,200 does."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from itertools import islice, pairwise

from chains.notices import Notice
from chains.spreadsheets.patterns import CURRENCY, kind_of
from chains.spreadsheets.reading import EXAMPLES, Cell, Choice, Doubt
from chains.spreadsheets.sheet import SheetDoubt
from chains.text.characters import shorten

_BEFORE, _AFTER = rf"(?:[-+( ]|{CURRENCY})*", r"[^\d,]{0,3}"
_THOUSANDS = re.compile(rf"{_BEFORE}\d{{1,3}},\d{{3}}(\.\d+)?{_AFTER}")
_DECIMALS = re.compile(rf"{_BEFORE}[\d.]+,\d\d?{_AFTER}")
# One question settles this many rows by their numbers. Any more are asked about next.
_ROWS_IN_A_CHOICE = 500
_ROWS_AHEAD = 10


def find_split_cells(
    rows: list[list[str]], separator: str, chosen: str | None, chosen_rows: Collection[str]
) -> list[SheetDoubt]:
    """Joins the pieces in `rows`, unless "keep" is `chosen`. Rows are not yet padded."""
    long = dict(_long_rows(rows))
    # If no row is like its headings, it is more likely that one heading is missing.
    widths = set(long.values())
    like = sum(len(row) in widths and _has_figures(row) for row in rows) if long else 0
    thousands = {at for at in long if _places(rows[at], _THOUSANDS, separator)}
    if like + len(thousands) < len(long) - len(thousands):
        return []
    shifted = [at for at in long if at in thousands or _has_figures(rows[at][long[at] :])]
    cuts = {at: _cuts(rows[at], len(rows[at]) - long[at], separator) for at in shifted}
    decided = {key.partition(":")[0] for key in chosen_rows}
    joinable = {at: range(cuts[at][0], len(rows[at])) for at in shifted if cuts[at]}
    others = {at: range(len(rows[at])) for at in shifted if not cuts[at]}
    others = {at: places for at, places in others.items() if str(at + 1) not in decided}
    doubts = [_ask_to_leave_out(rows, others, separator)] if others else []
    if joinable and not chosen:
        first = next(iter(joinable))
        doubts.insert(0, _ask_to_join(rows, joinable, separator, cuts[first]))
    if chosen != "keep":
        for at in joinable:
            rows[at] = _joined(rows[at], cuts[at], separator)
    return doubts


def _has_figures(cells: list[str]) -> bool:
    return any(kind_of(cell.strip()) in ("number", "date") for cell in cells)


def _long_rows(rows: list[list[str]]) -> Iterator[tuple[int, int]]:
    """Each row's place, and the width of the headings above it, or else of most rows."""
    width, is_at_top = 0, True
    for at, row in enumerate(rows):
        if len(row) < 2:
            is_at_top = is_at_top or not row
        elif is_at_top and _are_headings(row):
            width = len(row) if at == 0 or len(rows[at - 1]) < 2 else max(width, len(row))
        else:
            is_at_top = False
            if len(row) <= width:
                continue
            below = Counter(len(each) for each in rows[at : at + _ROWS_AHEAD] if len(each) > 1)
            usual = min(below, key=lambda size: (-below[size], size))
            # Headings may also follow a narrower preamble with no empty line between.
            if not width or (len(row) == usual and _are_headings(row)):
                width = usual
            if len(row) > width:
                yield at, width


def _are_headings(row: list[str]) -> bool:
    return not _has_figures([cell for cell in row if not re.fullmatch(r"20\d\d", cell)])


def _places(row: list[str], pattern: re.Pattern[str], separator: str) -> list[int]:
    pairs = (separator.join(pair) for pair in pairwise(row))
    return [at for at, pair in enumerate(pairs) if pattern.fullmatch(pair)]


def _cuts(row: list[str], extra: int, separator: str) -> list[int]:
    """The places of the cells to join to the next, if only one way makes the row fit."""
    thousands = _places(row, _THOUSANDS, separator)
    words = [at for at, pair in enumerate(pairwise(map(kind_of, row))) if pair == ("text", "text")]
    found = thousands or sorted([*_places(row, _DECIMALS, separator), *words])
    return found if len(found) == extra else []


def _joined(row: list[str], cuts: list[int], separator: str) -> list[str]:
    row = list(row)
    for at in reversed(cuts):
        space = " " * (kind_of(row[at + 1]) == "text")
        row[at : at + 2] = [f"{row[at]}{separator}{space}{row[at + 1]}"]
    return row


def _shown(row: list[str], between: str = " | ") -> str:
    return shorten(between.join(row), 120)


def _doubt(
    rows: list[list[str]], places: Mapping[int, range], separator: str, *choices: Choice
) -> SheetDoubt:
    question = Notice(
        "files.long_rows",
        "Some rows have more cells than the headings, {count:,} in all, so their figures may be "
        "in the wrong columns. The first is row {row}. How should they be read?",
        count=len(places),
        row=min(places) + 1,
    )
    cells = [Cell(_shown(rows[at], separator), f"A{at + 1}") for at in islice(places, EXAMPLES)]
    return SheetDoubt(Doubt(question, [], cells, choices), places)


def _as_written(row: list[str]) -> Notice:
    return Notice("files.keep_split", "As they are: {row}", row=_shown(row))


def _ask_to_join(
    rows: list[list[str]], places: dict[int, range], separator: str, cuts: list[int]
) -> SheetDoubt:
    row = rows[min(places)]
    whole = _shown(_joined(row, cuts, separator))
    join = Notice("files.join_split", "Join what a separator has split: {row}", row=whole)
    choices = (
        Choice(join, {"split_cells": "join"}),
        Choice(_as_written(row), {"split_cells": "keep"}),
    )
    return _doubt(rows, places, separator, *choices)


def _ask_to_leave_out(
    rows: list[list[str]], places: dict[int, range], separator: str
) -> SheetDoubt:
    numbers = [str(at + 1) for at in islice(places, _ROWS_IN_A_CHOICE)]
    leave_out = Notice(
        "files.leave_out_split", "Leave them out. To count them, correct the file instead"
    )
    choices = (
        Choice(_as_written(rows[min(places)]), {"rows": dict.fromkeys(numbers, "keep")}),
        Choice(leave_out, {"rows": dict.fromkeys(numbers, "leave_out")}),
    )
    return _doubt(rows, places, separator, *choices)
