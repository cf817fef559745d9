"""Puts each row of a table in its place: data, left out, or in doubt."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Literal

from chains.spreadsheets.choices import TableChoices
from chains.spreadsheets.rows import groups
from chains.spreadsheets.rows.arithmetic import Total
from chains.spreadsheets.rows.closing import after_closing_total, remarks_below
from chains.spreadsheets.rows.looks import BARE_TOTAL, weigh_looks
from chains.spreadsheets.rows.table import Row, Table, table_of
from chains.spreadsheets.rows.totals import DOUBTFUL, SURE, covered_by, find_totals
from chains.spreadsheets.sheet import Facts
from chains.text.characters import shorten

Reason = Literal["heading", "line", "total", "part", "after_total", "remark", "section", "chosen"]
# So many doubtful totals that nothing ties together are asked about one by one.
_ASKED_APART = 3
_LINE = re.compile(r"(?=.*,)[, ]*[-=_—─][-=_—─, ]*")


@dataclass
class Sorting:
    table: Table
    left_out: dict[Row, Reason] = field(default_factory=dict)
    # Rows that stand or fall together, and what they may be. They are kept until that is chosen.
    in_doubt: list[tuple[Reason, list[Row]]] = field(default_factory=list)
    # Rows that are only named like totals.
    namesakes: list[Row] = field(default_factory=list)
    # The rows that a sure total adds up.
    counted: set[Row] = field(default_factory=set)
    chosen: list[Row] = field(default_factory=list)
    # The rows that head others, and those of them whose label needs a column of its own.
    heads: list[groups.Section] = field(default_factory=list)
    sections: list[groups.Section] = field(default_factory=list)
    # The columns whose label is written once for a group, and whether that is sure.
    written_once: dict[int, bool] = field(default_factory=dict)


def key_of(row: Row) -> str:
    """Its label is part of it, so that a choice does not outlive the row in a file that changes."""
    return f"{row.number}:{shorten(' '.join(row.label.split()), 40)}"


def sort_rows(
    rows: list[Row],
    headings: Sequence[Sequence[str]],
    facts: Facts,
    choices: TableChoices,
    title: Row | None = None,
) -> Sorting:
    """`title` is the row right above the headings."""
    keys = choices.get("rows", {})
    numbers = {key.partition(":")[0] for key in keys}
    chosen = {
        row: choice
        for row in (each for each in rows if each.count == 1 and str(each.number) in numbers)
        if (choice := keys.get(key_of(row)) or keys.get(str(row.number)))
    }
    repeated = _repeating(headings, rows)
    # Where the headings come again under a title, it is the same one or that of another section.
    if title and groups.is_bare(title):
        titles = [a for a, b in pairwise(rows) if b in repeated and groups.is_bare(a)]
        repeated |= dict.fromkeys(each for each in titles if each.label == title.label)
        if any(each not in repeated for each in titles):
            rows = [title, *rows]
    lines = dict.fromkeys(row for row in rows if _LINE.fullmatch(",".join(row.cells)))
    rest = [row for row in rows if row not in repeated and row not in lines]
    for above, row in pairwise(rest):
        row.follows_gap = above.count == 1 and row.number > above.number + 1
    table = table_of(rest)
    weigh_looks(table, facts)
    sorting = Sorting(table, dict.fromkeys(repeated, "heading"), chosen=list(chosen))
    sorting.left_out |= dict.fromkeys(lines, "line")
    totals = _sort_totals(sorting, facts, chosen)
    _sort_the_rest(sorting, totals, facts, chosen)
    sorting.in_doubt = [
        (reason, open_rows)
        for reason, group in sorting.in_doubt
        if (
            open_rows := [row for row in group if row not in chosen and row not in sorting.left_out]
        )
    ]
    sorting.namesakes = [row for row in sorting.namesakes if row not in chosen]
    for row, choice in chosen.items():
        if choice == "keep":
            sorting.left_out.pop(row, None)
        else:
            sorting.left_out[row] = "chosen"
    return sorting


def _repeating(headings: Sequence[Sequence[str]], rows: list[Row]) -> dict[Row, None]:
    """Where a heading over several columns is repeated, it stands in the first alone."""
    levels = [level for level in headings if sum(map(bool, level)) > 1]
    words = {cell for level in levels for cell in level if cell}

    def repeats(row: Row) -> bool:
        return any(
            all(" ".join(a.split()) in ("", b) for a, b in zip(row.cells, level, strict=True))
            and 2 * len(row.texts) > len(set(level))
            for level in levels
        )

    return dict.fromkeys(row for row in rows if not words.isdisjoint(row.cells) and repeats(row))


def _sort_totals(sorting: Sorting, facts: Facts, chosen: Mapping[Row, str]) -> list[Total]:
    """Gives those that are sure, or that the person has left out."""
    table = sorting.table
    found = find_totals(table, facts)
    # With a stray row that the person has left out, the others may not have added up.
    strays = {row for row, choice in chosen.items() if choice == "leave_out" and row.has_figures}
    if strays and (strays := strays - _rows_of(table, found) - _counted(table, found)):
        rest = Table([row for row in table.rows if row not in strays], table.measures, table.labels)
        if len(found_without := find_totals(rest, facts)) > len(found):
            sorting.table, table, found = rest, rest, found_without
    if parts := groups.parts_of_others(table.rows, _rows_of(table, found), facts):
        table, found = _without_parts(sorting, found, parts, facts)
    sure = [
        each
        for each in found
        if each.evidence >= SURE or chosen.get(table.rows[each.place]) == "leave_out"
    ]
    sorting.left_out |= dict.fromkeys(_rows_of(table, sure), "total")
    linked = [table.rows[each.place] for each in found if DOUBTFUL < each.evidence < SURE]
    apart = [table.rows[each.place] for each in found if each.evidence == DOUBTFUL]
    asked = [[row] for row in apart] if len(apart) <= _ASKED_APART else [apart]
    sorting.in_doubt += (("total", group) for group in (linked, *asked))
    return sure


def _without_parts(
    sorting: Sorting, found: list[Total], parts: dict[Row, Row], facts: Facts
) -> tuple[Table, list[Total]]:
    """A total tells whether it counts them. With none, the person is asked."""
    table = sorting.table
    if set(parts) <= _counted(table, found):
        return table, found
    rest = Table([row for row in table.rows if row not in parts], table.measures, table.labels)
    found_without = find_totals(rest, facts)
    if set(parts.values()) <= _counted(rest, found_without):
        sorting.left_out |= dict.fromkeys(parts, "part")
    else:
        sorting.in_doubt.append(("part", list(parts)))
    sorting.table = rest
    return rest, found_without


def _counted(table: Table, totals: Iterable[Total]) -> set[Row]:
    covered = covered_by((each for each in totals if each.evidence >= SURE), len(table.rows))
    return {row for row, is_covered in zip(table.rows, covered, strict=True) if is_covered}


def _rows_of(table: Table, totals: Iterable[Total]) -> set[Row]:
    return {table.rows[each.place] for each in totals}


def _sort_the_rest(
    sorting: Sorting, totals: list[Total], facts: Facts, chosen: Mapping[Row, str]
) -> None:
    table, left_out = sorting.table, sorting.left_out
    sure = _rows_of(table, totals)
    doubtful = {row for _, group in sorting.in_doubt for row in group}
    below, maybe_below = after_closing_total(table, totals, facts)
    left_out |= dict.fromkeys(remarks_below(table, sure), "remark")
    left_out |= {row: "after_total" if row.has_figures else "remark" for row in below}
    sorting.in_doubt.append(("after_total", [row for row in maybe_below if row not in doubtful]))

    rest = [row for row in table.rows if row in sure or row not in left_out]
    headings, are_sure = groups.section_headings(
        Table(rest, table.measures, table.labels), sure, facts
    )
    if not (are_sure or all(chosen.get(row) == "leave_out" for row in headings)):
        sorting.in_doubt.append(("section", headings))
        headings = []
    left_out |= dict.fromkeys(headings, "section")
    data = [row for row in table.rows if row not in left_out and row not in doubtful]
    sorting.heads = found = groups.sections(table.rows, headings, totals)
    heads = [each.head for each in found]
    sorting.written_once = groups.written_once(data, heads, sure, table.rows)
    sorting.sections = groups.unlabelled(found, data, sorting.written_once)

    sorting.counted = counted = _counted(table, totals)
    sorting.namesakes = [
        row
        for row in data
        if row.name == "total" and row not in counted and BARE_TOTAL.fullmatch(row.label)
    ]
