"""Leaves out the rows that are not data: repeated headings, totals and closing remarks."""

import math
import re
from itertools import takewhile
from typing import Any, NamedTuple

from chains.notices import Notice
from chains.spreadsheets.cells import Cells, literal, matches, narrow
from chains.spreadsheets.patterns import KEY, NAMED_TOTAL, TOTAL, kind_of
from chains.spreadsheets.reading import cited

# A total's label is in one of a table's first columns.
LABEL_COLUMNS = 4
_LAST_ROWS = 12
_MAX_TOTALS = 20_000
_REMARK = re.compile(r"(?i)\*|(notes?|sources?|注|备注|说明|数据来源|制表人?|审核人?) ?[:：]")


class _Row(NamedTuple):
    number: int
    cells: list[str]

    @property
    def texts(self) -> list[str]:
        return list(filter(None, self.cells))

    def label(self, pattern: str) -> int | None:
        """The place of the cell that says it is a total."""
        cells = enumerate(self.cells[:LABEL_COLUMNS])
        return next((place for place, cell in cells if re.fullmatch(pattern, cell)), None)


def leave_out_extra_rows(cells: Cells, headings: list[list[str]]) -> list[Notice]:
    return [*_repeated_headings(cells, headings), *_remarks(cells), *_totals(cells, headings)]


def _rows(cells: Cells, rest: str) -> list[_Row]:
    found = cells.all(f"FROM cells {rest}")
    return [_Row(number, [cell or "" for cell in row]) for number, *row in found]


def _cite(cells: Cells, rows: list[_Row]) -> list[str]:
    def cite(row: _Row) -> tuple[str, str]:
        place = row.label(NAMED_TOTAL)
        place = row.cells.index(row.texts[0]) if place is None else place
        return row.cells[place], cells.address(f"c{place}", row.number)

    return cited(map(cite, rows[:10]))


def _repeated_headings(cells: Cells, headings: list[list[str]]) -> list[Notice]:
    named = [
        f"c{place} = {literal(text)}"
        for place, text in enumerate(headings[-1] if headings else ())
        if text
    ]
    if len(named) < 2 or not (rows := _rows(cells, f"WHERE {' AND '.join(named[:50])}")):
        return []
    cells.leave_out([row.number for row in rows])
    return [
        Notice(
            "files.repeated_headings",
            "Rows that repeat the headings are left out, {count:,} in all: {cells}.",
            count=len(rows),
            cells=_cite(cells, rows),
        )
    ]


def _remarks(cells: Cells) -> list[Notice]:
    """Leaves out remarks below the table: after a gap or a total, or worded as a note."""
    last = _rows(cells, f"ORDER BY n DESC LIMIT {_LAST_ROWS}")

    def may_be_remark(row: _Row) -> bool:
        is_signed = all(re.search("[:：]", text) for text in row.texts)
        are_words = all(kind_of(text) == "text" for text in row.texts)
        return are_words and (len(row.texts) == 1 or is_signed) and row.label(TOTAL) is None

    closing = list(takewhile(may_be_remark, last))
    while closing and len(closing) < len(last):
        first, above = closing[-1], last[len(closing)]
        is_apart = first.number > above.number + 1 or above.label(TOTAL) is not None
        if len(above.texts) > 1 and (is_apart or _REMARK.match(first.texts[0])):
            cells.leave_out([row.number for row in closing])
            return [
                Notice(
                    "files.rows_below",
                    "What is below the table is left out: {cells}.",
                    cells=_cite(cells, closing[::-1]),
                )
            ]
        closing.pop()
    return []


def _totals(cells: Cells, headings: list[list[str]]) -> list[Notice]:
    last = _rows(cells, f"ORDER BY n DESC LIMIT {_LAST_ROWS}")
    if len(last) < 2:
        return []
    tests = (matches(name, NAMED_TOTAL) for name in cells.names[:LABEL_COLUMNS])
    labelled = _rows(cells, f"WHERE {' OR '.join(tests)} ORDER BY n LIMIT {_MAX_TOTALS}")
    suspects = [row for row in labelled if "number" in map(kind_of, row.cells)]
    # A closing total may have no label: only an empty cell, where every other row has a name.
    first = last[1].cells.index(last[1].texts[0])
    is_bare = set(map(kind_of, last[0].texts)) == {"number"} and not last[0].cells[first]
    # Or it has only its label, as when a program wrote its formulas and saved no values.
    is_blank = len(last[0].texts) == 1 < len(last[1].texts) and last[0].label(TOTAL) is not None
    if (is_bare and len(last) > 2) or is_blank:
        suspects.append(last[0])
    if not suspects:
        return []
    keys = {at for level in headings for at, text in enumerate(level) if KEY.search(text)}
    totals = _adding_up(cells, suspects, keys)
    if last[0] in suspects and last[0] not in totals and _is_plainly_total(last[0], suspects):
        totals.append(last[0])
    gone = {row.number for row in totals}
    kept = [row for row in suspects if row.number not in gone and row.label(TOTAL) is not None]
    notes = []
    if totals:
        cells.leave_out(sorted(gone))
        notes.append(
            Notice(
                "files.totals_left_out",
                "Rows of totals are left out, so that sums do not count twice; {count:,} in all: "
                "{cells}.",
                count=len(totals),
                cells=_cite(cells, totals),
            )
        )
    if kept:
        notes.append(
            Notice(
                "files.totals_kept",
                "Rows that are labelled as totals, but are not the sum of those above, are kept; "
                "{count:,} in all: {cells}. If they are totals, delete them, or sums count twice.",
                count=len(kept),
                cells=_cite(cells, kept),
            )
        )
    return notes


def _is_plainly_total(row: _Row, suspects: list[_Row]) -> bool:
    """Its figures may be out of date, or averages. A firm named Total has other words beside it."""
    words = [text for text in row.texts if kind_of(text) in ("text", "date")]
    is_only_one = sum(words[0] in each.cells for each in suspects) == 1 if words else False
    return len(words) == 1 and row.label(TOTAL) is not None and is_only_one


def _adding_up(cells: Cells, suspects: list[_Row], keys: set[int]) -> list[_Row]:
    """The suspects that equal the sum of the rows since an earlier total, or since the top."""
    seen = (each for row in suspects[:50] for each in enumerate(row.cells))
    places = sorted({at for at, text in seen if kind_of(text) == "number"} - keys)[:20]
    if not places:
        return []
    figures = ", ".join(f"sum({_figure(f'c{place}')})" for place in places)
    numbers = [row.number for row in suspects]
    found = cells.all(
        f"SELECT mark, n = mark, count(*), {figures} FROM cells ASOF JOIN "
        f"(SELECT unnest({numbers}) AS mark) ON n <= mark GROUP BY ALL"
    )
    sums: dict[tuple[int, bool], Any] = {(mark, own): rest for mark, own, *rest in found}
    totals: list[_Row] = []
    # The count and the sums of the rows of data, from the top down to each total.
    running = [0.0] * (len(places) + 1)
    marks = [running]
    for row in suspects:
        running = _plus(running, sums.get((row.number, False)))
        own = sums[row.number, True]
        is_labelled = row.label(TOTAL) is not None
        for start in (marks[0], *marks[-50:]):
            count, *above = (now - then for now, then in zip(running, start, strict=True))
            agree = [
                math.isclose(figure, total, rel_tol=1e-9, abs_tol=0.011)
                for figure, total in zip(own[1:], above, strict=True)
                if figure
            ]
            is_named = row.label(NAMED_TOTAL) is not None
            is_enough = any(agree) if is_labelled else 2 * sum(agree) > len(agree)
            if count >= (1 if is_named else 2) and is_enough:
                totals.append(row)
                marks.append(running)
                break
        else:
            if is_labelled:
                marks.append(running)
            else:
                running = _plus(running, own)
    return totals


def _plus(sums: list[float], more: list[float | None] | None) -> list[float]:
    return [a + (b or 0) for a, b in zip(sums, more, strict=True)] if more else sums


def _figure(name: str) -> str:
    """SQL for a cell's approximate number, good enough to recognise a sum."""
    text = narrow(name)
    pointed = f"regexp_replace({text}, '(?:\\.(\\d{{3}}))?,(\\d\\d?)$', '\\1.\\2')"
    digits = f"try_cast(regexp_replace({pointed}, '[^0-9.]', '', 'g') AS DOUBLE)"
    signed = f"{digits} * if(regexp_matches({text}, '[-(]'), -1, 1)"
    return f"coalesce(try_cast({name} AS DOUBLE), {signed})"
