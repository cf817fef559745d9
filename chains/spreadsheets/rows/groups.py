"""Labels that are written once for a group of rows, and rows that are parts of another."""

import re
from bisect import bisect_left
from collections.abc import Container, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from chains.spreadsheets.patterns import kind_of
from chains.spreadsheets.rows.arithmetic import Total
from chains.spreadsheets.rows.table import Row, Table
from chains.spreadsheets.sheet import Facts

_LABEL_COLUMNS = 4
_OF_WHICH = re.compile(r"(?i)of which\b|其中")


class Section(NamedTuple):
    """The rows that are numbered `first` to `last` stand under this row, `depth` sections deep."""

    head: Row
    first: int
    last: int
    depth: int


def section_headings(table: Table, totals: set[Row], facts: Facts) -> list[Row]:
    """Rows with a label alone that head others. A row whose figures are missing is not one."""
    rows = table.rows
    bare = [at for at, row in enumerate(rows[:-1]) if _is_bare(row) and row not in totals]
    data = [row for row in rows if row.has_figures and row.count == 1 and row not in totals]
    if not bare or bare[0] > 1 or len(data) < 2 * len(_innermost(bare)) - 1 or len(data) < 2:
        return []
    heads = [rows[at] for at in bare]
    place = heads[0].label_place
    # Its own column is empty in the rows below, or it lacks a label that they all have.
    stands_alone = not any(row.cells[place] for row in data)
    others = [at for at in table.labels if at != place and all(row.cells[at] for row in data)]
    is_complete = all(None not in row.figures and row.cells[place] for row in data)
    is_set_off = all(
        (head.number - 1 in facts.bold_rows and rows[at + 1].number - 1 not in facts.bold_rows)
        or facts.indents.get(rows[at + 1].number - 1, 0) > facts.indents.get(head.number - 1, 0)
        or (len(_innermost(bare)) > 1 and (at <= 1 or head.follows_gap or rows[at - 1] in totals))
        or head.label.endswith((":", "："))
        for at in _innermost(bare)
        if (head := rows[at])
    )
    is_headed = bare[0] == 0 or rows[0] in totals
    is_narrower = bool(others) and is_complete and len(_innermost(bare)) > 1
    return heads if is_headed and (stands_alone or is_narrower or is_set_off) else []


def sections(
    rows: Sequence[Row], headings: Sequence[Row], totals: Sequence[Total]
) -> list[Section]:
    """Those under section headings or, with none, under subtotals that lead their rows."""
    if headings:
        places = {row: at for at, row in enumerate(rows)}
        # Of two headings in a row, the first is the outer one.
        is_outer = {a: places[a] + 1 == places[b] for a, b in pairwise(headings)}
        found, ends = [], {True: rows[-1].number, False: rows[-1].number}
        for head in reversed(headings):
            outer = is_outer.get(head, False)
            found.append(
                Section(head, head.number, ends[outer], not outer and any(is_outer.values()))
            )
            ends |= dict.fromkeys({outer, False}, head.number - 1)
        return found[::-1]
    leading = [each for each in totals if each.run and each.place < each.run.start]
    # One that leads all the others is the grand total.
    leading = [each for each in leading if each.run.stop <= leading[-1].place or each.place]
    found, open_runs = [], list[range]()
    for total in leading:
        open_runs = [run for run in open_runs if total.place in run]
        head, last = rows[total.place], rows[total.run.stop - 1]
        if any(kind_of(text) in ("text", "date") for text in head.texts):
            found.append(Section(head, head.number, last.number, len(open_runs)))
        open_runs.append(total.run)
    return found if len(found) > 1 else []


def written_once(
    data: Sequence[Row], heads: Sequence[Row], totals: set[Row], rows: Sequence[Row]
) -> Iterator[tuple[int, bool]]:
    """The columns whose empty cells may stand for the label above, and whether that is sure."""
    lines = sorted((row for row in (*data, *heads) if row.count == 1), key=lambda row: row.number)
    data = [row for row in data if row.count == 1]
    if len(data) < 3:
        return
    places = [at for at in range(len(data[0].cells)) if any(row.cells[at] for row in lines)]
    after_total = {b for a, b in pairwise(rows) if a in totals and b not in totals} - set(heads)
    outer: list[int] = []
    is_leftmost = True
    for place in places[: min(_LABEL_COLUMNS, len(places) - 1)]:
        blanks = sum(not row.cells[place] for row in data)
        is_grouped = blanks and _starts_each_group(place, outer, lines, data)
        if not is_grouped:
            # A serial number may stand before the labels.
            if not (place == places[0] and all(row.cells[place].isdigit() for row in data)):
                return
            is_leftmost = False
            continue
        starts = [bool(row.cells[place]) for row in lines]
        spans = sum(a and not b for a, b in pairwise(starts))
        is_shown = bool(heads) and all(not row.cells[place] for row in data)
        is_closed = bool(after_total - {lines[0]}) and all(
            row.cells[place] for row in after_total if row in data
        )
        # Where other columns have empty cells too, these may be missing like those.
        rest = [at for at in places if at > place]
        is_full = sum(all(row.cells[at] for at in rest[-2:]) for row in data) >= 0.9 * len(data)
        has_items = any(
            all(kind_of(row.cells[at]) in ("text", "date") for row in data[:50]) for at in rest
        )
        is_regular = spans > 1 and spans >= 0.6 * sum(starts) and blanks >= 0.5 * len(data)
        is_words = kind_of(next(row.cells[place] for row in lines if row.cells[place])) != "number"
        if (
            is_shown
            or (is_closed and is_words)
            or (
                is_regular and is_full and is_leftmost and is_words and (has_items or len(data) > 9)
            )
        ):
            yield place, True
        elif blanks >= 0.3 * len(data) and (is_words or (is_regular and has_items)):
            yield place, False
        else:
            return
        outer.append(place)


def _starts_each_group(place: int, outer: list[int], lines: list[Row], data: list[Row]) -> bool:
    """Whether each label comes once within its outer group, and no row comes before the first."""
    seen, label, members = set[str](), "", set(data)
    for row in lines:
        if any(row.cells[at] for at in outer):
            seen, label = set(), ""
        cell = row.cells[place]
        if cell in seen or (row in members and not (cell or label)):
            return False
        if cell:
            seen.add(label := cell)
    return True


def parts_of_others(rows: Sequence[Row], totals: set[Row], facts: Facts) -> dict[Row, Row]:
    """Rows that are indented under a row of data, or say "of which", and are no larger than it."""
    parts: dict[Row, Row] = {}
    whole = None

    def depth(row: Row) -> int:
        return facts.indents.get(row.number - 1, 0)

    for row in rows:
        if row.count > 1 or not row.has_figures or row in totals:
            whole = None
            continue
        is_marked = any(map(_OF_WHICH.match, row.cells[:_LABEL_COLUMNS]))
        if whole and (is_marked or depth(row) > depth(whole)):
            pairs = zip(row.figures, whole.figures, strict=True)
            if all(abs(own or 0) > abs(of or 0) for own, of in pairs if own is not None):
                return {}
            parts[row] = whole
        else:
            whole = row
    return parts


def unlabelled(found: list[Section], data: Sequence[Row], filled: Container[int]) -> list[Section]:
    """The sections whose rows would not say which they are in, once their heading is left out."""
    numbers = [row.number for row in data]

    def is_told(section: Section) -> bool:
        head, at = section.head, bisect_left(numbers, section.first)
        if at == len(data) or head.label_place in filled:
            return True
        return any(len(cell) > 1 and cell in head.label for cell in data[at].cells)

    depths = {each.depth for each in found if not is_told(each)}
    return [each for each in found if each.depth in depths]


def _is_bare(row: Row) -> bool:
    texts = row.texts
    return row.count == 1 and len(texts) == 1 and kind_of(texts[0]) in ("text", "date")


def _innermost(places: list[int]) -> list[int]:
    return [at for at, following in pairwise([*places, -1]) if following != at + 1]
