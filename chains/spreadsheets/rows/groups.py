"""Labels that are written once for a group of rows, and rows that are parts of another."""

import re
from bisect import bisect_left
from collections.abc import Container, Sequence
from itertools import pairwise
from typing import NamedTuple

from chains.spreadsheets.patterns import kind_of
from chains.spreadsheets.rows.arithmetic import Total
from chains.spreadsheets.rows.table import Row, Table
from chains.spreadsheets.rows.totals import FEW_ROWS
from chains.spreadsheets.sheet import Facts

_LABEL_COLUMNS = 6
_SAMPLED_ROWS = 50
_NUMERAL = re.compile(r"\d")
_OF_WHICH = re.compile(r"(?i)of which\b|其中")


class Section(NamedTuple):
    """The rows that are numbered `first` to `last` stand under this row, `depth` sections deep."""

    head: Row
    first: int
    last: int
    depth: int

    @property
    def label(self) -> str:
        """A mark such as "A" or 一 may stand before its name."""
        names = (text for text in self.head.texts if len(text) > 1 and kind_of(text) == "text")
        return next(names, self.head.label)


def section_headings(table: Table, totals: set[Row], facts: Facts) -> tuple[list[Row], bool]:
    """Rows with a label alone that head others, and whether they surely are not rows of data."""
    rows = table.rows
    bare = [at for at, row in enumerate(rows[:-1]) if is_bare(row) and row not in totals]
    data = [row for row in rows if row.has_figures and row.count == 1 and row not in totals]
    # Between subtotals, or among numbered items, a heading can be told from a missing figure.
    opening = [at for at in bare if not at or rows[at - 1] in totals or rows[at].follows_gap]
    unnumbered = [at for at in bare if not _NUMERAL.search(rows[at].label)]
    are_numbered = sum(row.is_in_series for row in data) > 0.9 * len(data) and all(
        _NUMERAL.search(row.cells[rows[at].label_place]) for at in bare[:1] for row in data[:5]
    )
    are_numbered &= bool(unnumbered)
    if len(opening) > 1 and not all(at + 1 in bare for at in opening[:2]):
        bare = opening
    elif are_numbered:
        bare = unnumbered
    inner = [at for at, following in pairwise([*bare, -1]) if following != at + 1]
    if not bare or bare[0] > (rows[0] in totals) or len(data) < max(2 * len(inner) - 1, 2):
        return [], False
    heads = [rows[at] for at in bare]
    place, are_several = heads[0].label_place, len(inner) > 1

    def is_set_off(at: int) -> bool:
        head, (own, below) = rows[at], (rows[each].number - 1 for each in (at, at + 1))
        return (
            (own in facts.bold_rows and below not in facts.bold_rows)
            or any(each.get(below, 0) > each.get(own, 0) for each in (facts.indents, facts.levels))
            or (are_several and (at == inner[0] or head.follows_gap or rows[at - 1] in totals))
            or head.label.endswith((":", "："))
        )

    # Its column is empty in the rows below, or holds their dates or numbers.
    kinds = {kind_of(row.cells[place]) for row in data[:_SAMPLED_ROWS]}
    if kind_of(heads[0].label) not in kinds and len(kinds) == 1 and len(data[0].texts) > 1:
        return heads, True
    if all(map(is_set_off, inner)) or (are_numbered and are_several):
        return heads, True
    columns = [*table.labels, *(each.place for each in table.measures)]
    filled = [sum(bool(row.cells[at]) for row in data) / len(data) for at in columns]
    # Where other rows lack cells, these may only lack more.
    if not are_several or len(bare) > len(inner) or any(0.7 < share < 1 for share in filled):
        return [], False
    return heads, filled.count(1) > 2 and len(data) > 5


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
    # A formula over subtotals ends at the last of them, and its section after that one's rows.
    stops = dict[int, int]()
    for each in reversed(leading):
        stops[each.place] = stops.get(each.run.stop - 1, each.run.stop)
    leading = [each._replace(run=range(each.run.start, stops[each.place])) for each in leading]
    # One that leads all the others is the grand total.
    leading = [each for each in leading if each.run.stop <= leading[-1].place or each.place]
    found, open_runs = [], list[range]()
    for total in leading:
        open_runs = [run for run in open_runs if total.place in run]
        head, last = rows[total.place], rows[total.run.stop - 1]
        if any(kind_of(text) in ("text", "date") for text in head.texts):
            found.append(Section(head, head.number, last.number, len(open_runs)))
        open_runs.append(total.run)
    # So is a lone one that leaves no row out.
    is_whole = len(found) == 1 and len(leading[-1].run) >= len(rows) - len(totals) - FEW_ROWS * (
        leading[-1].place < 2
    )
    return [] if is_whole else found


def written_once(
    data: Sequence[Row], heads: Sequence[Row], totals: set[Row], rows: Sequence[Row]
) -> dict[int, bool]:
    """The columns whose empty cells may stand for the label above, and whether that is sure."""
    lines = sorted((row for row in (*data, *heads) if row.count == 1), key=lambda row: row.number)
    data = [row for row in data if row.count == 1]
    if len(data) < 3:
        return {}
    members = set(data)
    places = [at for at in range(len(data[0].cells)) if any(row.cells[at] for row in lines)]
    after_total = {b for a, b in pairwise(rows) if a in totals and b not in totals} - set(heads)
    shares = {at: sum(bool(row.cells[at]) for row in data) / len(data) for at in places}
    is_label = {at: kind_of(_first(lines, at)) != "number" for at in places}
    outer: dict[int, bool] = {}
    for place in places[: min(_LABEL_COLUMNS, len(places) - 1)]:
        labels = (
            None if shares[place] == 1 else _labels_of_groups(place, list(outer), lines, members)
        )
        if labels is None:
            continue
        starts = [bool(row.cells[place]) for row in lines]
        spans = sum(a and not b for a, b in pairwise(starts))
        is_regular = spans > 1 and 2 * spans >= sum(starts) and shares[place] <= 0.6
        is_regular &= starts.count(False) > 2
        others = [at for at in places if is_label[at] and at != place and at not in outer]
        has_items = any(shares[at] == 1 for at in others if at > place)
        # Where other columns lack a cell here and there, this one may too.
        is_tidy = not any(0.7 < shares[at] < 1 for at in places if at > place)
        groups = [row for row in after_total if row in members]
        is_closed = bool(groups) and all(row.cells[place] for row in groups)
        is_first = place == places[len(outer)] and all(outer.values())
        heads_items = is_label[place] and has_items
        is_nested = bool(outer) and all(outer.values())
        if len(set(labels)) < len(labels):
            # A group may come again, but so does a value that is often missing.
            if heads_items and (is_closed or (is_regular and is_first)):
                outer[place] = False
        elif shares[place] == 0 or (
            heads_items and (is_closed or is_nested or (is_first and is_regular))
        ):
            outer[place] = True
        elif (is_regular and (has_items or (is_first and is_label[place] and is_tidy))) or (
            heads_items and shares[place] <= (0.85 if outer or is_tidy else 0.5)
        ):
            outer[place] = False
    return outer


def _first(rows: Sequence[Row], place: int) -> str:
    return next(row.cells[place] for row in rows if row.cells[place])


def _labels_of_groups(
    place: int, outer: list[int], lines: list[Row], data: set[Row]
) -> list[tuple[int, str]] | None:
    """Each with the number of its outer group. None if a row comes before its group's label."""
    labels, group = list[tuple[int, str]](), 0
    for row in lines:
        group += any(row.cells[at] for at in outer)
        if cell := row.cells[place]:
            labels.append((group, cell))
        elif row in data and not (labels and labels[-1][0] == group):
            return None
    return labels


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
        # Codes may be padded with spaces to line up.
        if whole and (is_marked or (depth(row) > depth(whole) and row.label[0].isalpha())):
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


def is_bare(row: Row) -> bool:
    texts = row.texts
    return row.count == 1 and len(texts) == 1 and kind_of(texts[0]) in ("text", "date")
