"""Tells the person what became of a table's rows: as notes, as questions, and row by row."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice

from chains.notices import Notice
from chains.spreadsheets.cells import Cells
from chains.spreadsheets.choices import TableChoices
from chains.spreadsheets.reading import (
    SHOWN_ROWS,
    Cell,
    Choice,
    Doubt,
    Note,
    ShownRow,
    as_shown,
    cited,
)
from chains.spreadsheets.rows.sorting import Reason, Sorting, key_of
from chains.spreadsheets.rows.table import Row

# How many rows that are left out, or in doubt, are shown. All that the person chose are.
_SHOWN_APART = 200
_QUOTED_CELLS = 10

REASONS: dict[Reason, Notice] = {
    "heading": Notice("files.row_heading", "It repeats the headings."),
    "line": Notice("files.row_line", "It is only a line of dashes."),
    "total": Notice("files.row_total", "It is worked out from other rows, as a total is."),
    "part": Notice("files.row_part", "It is a part of the row above, which is counted."),
    "after_total": Notice("files.row_after_total", "It follows the closing total."),
    "remark": Notice("files.row_remark", "It is a remark below the table."),
    "section": Notice("files.row_section", "It heads a section, and labels that section's rows."),
    "chosen": Notice("files.row_chosen", "It was left out by choice."),
}


class Teller:
    """`names` has each column's name by its place."""

    def __init__(self, sorting: Sorting, cells: Cells, names: Mapping[int, str]) -> None:
        self._sorting, self._cells, self._names = sorting, cells, names

    def notes(self) -> Iterator[Note]:
        by_reason: dict[Reason, list[Row]] = {}
        for row, reason in self._sorting.left_out.items():
            by_reason.setdefault(reason, []).append(row)
        for reason, rows in by_reason.items():
            rows.sort(key=lambda row: row.number)
            text = _left_out(reason, len(rows), self._cited(rows))
            yield Note(text, is_warning=reason not in ("heading", "line", "remark", "section"))
        if rows := self._sorting.namesakes:
            text = Notice(
                "files.totals_kept",
                "Rows that are named like totals, but add up no other rows, are counted as data; "
                "{count:,} in all: {cells}.",
                count=len(rows),
                cells=self._cited(rows),
            )
            yield Note(text, self._columns_of(rows))
        yield from (self._filled(at) for at, is_sure in self._written_once() if is_sure)

    def doubts(self) -> Iterator[Doubt]:
        for reason, rows in self._sorting.in_doubt:
            quoted = self._quoted(rows)
            figures = [self._quoted_figure(row) for row in rows[:_QUOTED_CELLS]]
            keep, leave_out = (
                TableChoices(rows=dict.fromkeys(map(key_of, rows), each))
                for each in ("keep", "leave_out")
            )
            choices = [
                Choice(Notice("files.count_rows", "Count as data"), keep),
                Choice(Notice("files.leave_out_rows", "Leave out"), leave_out),
            ]
            question = _question(reason, len(rows), cited(quoted))
            cells = list(
                dict.fromkeys(c for pair in zip(quoted, figures, strict=True) for c in pair)
            )
            columns = self._columns_of(rows)
            unaffected = [] if columns else self._measures()
            yield Doubt(
                question, columns, cells, choices, is_about_rows=True, unaffected=unaffected
            )
        yield from (self._ask_to_fill(at) for at, is_sure in self._written_once() if not is_sure)

    def _written_once(self) -> Iterator[tuple[int, bool]]:
        return (each for each in self._sorting.written_once.items() if each[0] in self._names)

    def _filled(self, place: int) -> Note:
        text = Notice(
            "files.labels_filled",
            "In {column}, a label that is written once for a group is given to each of its rows.",
            column=self._names[place],
        )
        return Note(text, [self._names[place]])

    def _ask_to_fill(self, place: int) -> Doubt:
        name, rows = self._names[place], [row for row in self._sorting.table.rows if row.count == 1]
        first = next(at for at, row in enumerate(rows) if row.cells[place])
        at = next(at for at, row in enumerate(rows) if at > first and not row.cells[place])
        cells = [self._cell(rows[at - 1], place), self._cell(rows[at], place)]
        question = Notice(
            "files.ask_filling",
            "{column} has empty cells below its labels, as below {cell}. Do they stand for the "
            "label above?",
            column=name,
            cell=cited(cells[:1]),
        )
        choices = [
            Choice(
                Notice("files.keep_empty", "No, they are empty"),
                {"columns": {name: {"fill": False}}},
            ),
            Choice(
                Notice("files.fill_in", "Yes, fill them in"), {"columns": {name: {"fill": True}}}
            ),
        ]
        return Doubt(question, [name], cells, choices)

    def shown(self) -> list[ShownRow]:
        sorting, left_out = self._sorting, self._sorting.left_out
        doubtful = [row for _, group in sorting.in_doubt for row in group]
        data = [row for row in sorting.table.rows if row.count == 1 and row not in left_out]
        apart = sorted(left_out, key=lambda row: row.number)
        rows = {
            *data[:SHOWN_ROWS],
            *data[-SHOWN_ROWS:],
            *apart[: _SHOWN_APART - SHOWN_ROWS],
            *apart[-SHOWN_ROWS:],
            *islice((*doubtful, *sorting.namesakes), _SHOWN_APART),
            *sorting.chosen,
        }
        return [
            ShownRow(
                row.number,
                key_of(row),
                as_shown(row.cells),
                "left_out" if row in left_out else "data",
                REASONS[left_out[row]] if row in left_out else None,
            )
            for row in sorted(rows, key=lambda row: row.number)
        ]

    def _columns_of(self, rows: Sequence[Row]) -> list[str]:
        """Those in which the rows have figures."""
        places = (each.place for each in self._sorting.table.measures)
        return [self._names[at] for at in places if any(row.cells[at] for row in rows)]

    def _measures(self) -> list[str]:
        """But for those whose empty cells are filled."""
        places = {each.place for each in self._sorting.table.measures}
        places -= self._sorting.written_once.keys()
        return [name for at, name in self._names.items() if at in places]

    def _cell(self, row: Row, place: int) -> Cell:
        text = as_shown([row.cells[place]])[0]
        return Cell(text, self._cells.address(f"c{place}", row.number))

    def _quoted(self, rows: Sequence[Row]) -> list[Cell]:
        return [self._cell(row, row.label_place) for row in rows[:_QUOTED_CELLS]]

    def _quoted_figure(self, row: Row) -> Cell:
        places = (each.place for each in reversed(self._sorting.table.measures))
        return self._cell(row, next((at for at in places if row.cells[at]), row.label_place))

    def _cited(self, rows: Sequence[Row]) -> list[str]:
        return cited(self._quoted(rows))


def _left_out(reason: Reason, count: int, cells: list[str]) -> Notice:
    match reason:
        case "heading":
            return Notice(
                "files.repeated_headings",
                "Rows that repeat the headings are left out, {count:,} in all: {cells}.",
                count=count,
                cells=cells,
            )
        case "line":
            return Notice(
                "files.lines",
                "Lines of dashes are left out, {count:,} in all: {cells}.",
                count=count,
                cells=cells,
            )
        case "total":
            return Notice(
                "files.totals_left_out",
                "Rows of totals are left out, so that sums do not count twice; {count:,} in all: "
                "{cells}.",
                count=count,
                cells=cells,
            )
        case "part":
            return Notice(
                "files.parts_left_out",
                "Rows that are parts of the row above are left out, as they are of the table's "
                "own total; {count:,} in all: {cells}.",
                count=count,
                cells=cells,
            )
        case "after_total":
            return Notice(
                "files.after_total",
                "Figures that follow the closing total, such as tax, are left out: {cells}.",
                cells=cells,
            )
        case "remark":
            return Notice(
                "files.rows_below", "What is below the table is left out: {cells}.", cells=cells
            )
        case "section":
            return Notice(
                "files.sections",
                "Headings of sections are not rows. Each labels the rows below it: {cells}.",
                cells=cells,
            )
        case "chosen":
            return Notice(
                "files.rows_chosen",
                "Rows are left out by choice, {count:,} in all: {cells}.",
                count=count,
                cells=cells,
            )


def _question(reason: Reason, count: int, cells: list[str]) -> Notice:
    if reason == "part":
        return Notice(
            "files.ask_parts",
            "Are these rows parts of the row above them, which would count them twice? {count:,} "
            "in all: {cells}.",
            count=count,
            cells=cells,
        )
    if reason == "section":
        return Notice(
            "files.ask_sections",
            "{count:,} rows have a label and nothing else: {cells}. Are they data, or headings "
            "of sections that should not be counted?",
            count=count,
            cells=cells,
        )
    if reason == "after_total":
        return Notice(
            "files.ask_after_total",
            "{cells} stands below the total. Is it more data, or a figure such as tax?",
            cells=cells,
        )
    if count == 1:
        return Notice(
            "files.ask_total",
            "Is the row of {cells} a total of other rows, which would count them twice?",
            cells=cells,
        )
    return Notice(
        "files.ask_totals",
        "Are these {count:,} rows totals of other rows, which would count them twice? {cells}.",
        count=count,
        cells=cells,
    )
