"""A column of text cells, and the type that it is given."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any, Literal, NamedTuple

from chains.notices import Notice
from chains.spreadsheets.cells import Cells, narrow
from chains.spreadsheets.choices import ColumnChoices
from chains.spreadsheets.reading import EXAMPLES, Cell, Choice, Doubt, Note, cited

Convention = Literal["decimal_mark", "date_order"]


class Guess(NamedTuple):
    """A convention that a column's own cells leave open. Its table's others may show it."""

    convention: Convention
    # By each value that fits the cells. The column is read with the first.
    labels: dict[str, Notice]
    cells: Sequence[Cell]
    # Whether the first is so usual that it needs no question, unless the table speaks against it.
    is_safe: bool = False


@dataclass
class Column:
    """`value` is its SQL over `cells`.

    `plain` is a pattern for cells that `value` reads, and that would change nothing that was
    decided or noted, however many more of them the column had.
    """

    cells: Cells
    source: str
    name: str
    filled: int
    value: str
    chosen: ColumnChoices
    # Its first cells that hold a value.
    sample: Sequence[str] = ()
    # Chinese, Japanese and Korean have a decimal point, and often put the year first.
    has_cjk_headings: bool = False
    plain: str = ""
    comment: str = ""
    notes: list[Note] = field(default_factory=list)
    doubts: list[Doubt] = field(default_factory=list)
    shows: dict[Convention, str] = field(default_factory=dict)
    guess: Guess | None = None

    @property
    def text(self) -> str:
        return narrow(self.source)

    @property
    def place(self) -> int:
        """In its sheet's `rows`."""
        return int(self.source[1:])

    @property
    def place_from_a(self) -> int:
        """In its sheet's `facts`."""
        return self.cells.sheet.origin[1] + self.place

    @property
    def has_chosen_type(self) -> bool:
        return "type" in self.chosen

    def holds_fractions(self) -> bool:
        """Whether a workbook has them as numbers, whose point is ours and not its writer's."""
        sheet, place = self.cells.sheet, self.place
        return not sheet.separator and any(
            type(row[place]) is float and not row[place].is_integer() for row in sheet.rows
        )

    def holds_durations(self) -> bool:
        place = self.place
        return any(type(row[place]) is timedelta for row in self.cells.sheet.rows)

    def starts_like(self, pattern: str) -> bool:
        return all(map(re.compile(pattern, re.ASCII).fullmatch, self.sample))

    def select(self, values: str, rest: str = "", *, where: str = "true") -> list[Any]:
        """Over the cells that are not empty, and their `n`."""
        own = self.cells.filled_in(self.source)
        return self.cells.all(f"SELECT {values} FROM {own} WHERE {where} {rest}")

    def count(self, *conditions: str) -> list[int]:
        return list(self.select(", ".join(f"count(*) FILTER ({each})" for each in conditions))[0])

    def found(self, condition: str, limit: int = EXAMPLES + 1) -> list[Cell]:
        """The first cells that meet a condition, each text once."""
        firsts = f"GROUP BY 1 ORDER BY 2 LIMIT {limit}"
        found = self.select(f"{self.source}, min(n)", firsts, where=condition)
        return [Cell(text, self.cells.address(self.source, number)) for text, number in found]

    def examples(self, condition: str, limit: int = EXAMPLES + 1) -> list[str]:
        return cited(self.found(condition, limit))

    def note(self, text: Notice, *, is_warning: bool = True) -> None:
        self.notes.append(Note(text, [self.name], is_warning))

    def ask(
        self, question: Notice, cells: Sequence[Cell], key: str, labels: dict[Any, Notice]
    ) -> None:
        self.doubts.append(doubt_about([self.name], question, cells, key, labels))


def doubt_about(
    names: list[str], question: Notice, cells: Sequence[Cell], key: str, labels: dict[Any, Notice]
) -> Doubt:
    """`labels` are by the values that `key` may have among the columns' choices."""
    choices = []
    for value, label in labels.items():
        columns: dict[str, Any] = {name: {key: value} for name in names}
        choices.append(Choice(label, {"columns": columns}))
    return Doubt(question, names, cells, choices)
