"""How files were read: the tables that they gave, what was assumed, and what must be asked."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, Self

from chains.notices import Notice
from chains.spreadsheets.choices import TableChoices
from chains.text.characters import shorten

EXAMPLES = 3
# How many of a table's first and last rows of data are shown.
SHOWN_ROWS = 5
_LONGEST_CELL = 200


class Note(NamedTuple):
    """It bears on results that use one of `columns`, or on all of its table's if there are none."""

    text: Notice
    columns: Sequence[str] = ()
    # False for one that only tells of the layout, and changes no result.
    is_warning: bool = True


class Cell(NamedTuple):
    text: str
    # Such as B4. Empty if it is not known.
    address: str


class Choice(NamedTuple):
    label: Notice
    # What settles the doubt this way, under its table's source.
    reading: TableChoices


class Doubt(NamedTuple):
    """Two or more readings of `columns`. Until one is chosen, the table holds the first."""

    question: Notice
    columns: Sequence[str]
    cells: Sequence[Cell]
    choices: Sequence[Choice]
    # Whether the readings differ in their rows, and so in any count of them.
    is_about_rows: bool = False
    # Columns of numbers whose sums, least and greatest are the same in every reading.
    unaffected: Sequence[str] = ()


class ShownRow(NamedTuple):
    """A row of the sheet as it is written there. `key` names it in a table's chosen `rows`."""

    number: int
    key: str
    cells: Sequence[str]
    role: Literal["heading", "data", "left_out"]
    reason: Notice | None = None


@dataclass
class TableReading:
    name: str
    file: str
    sheet: str
    # Its key among the chosen `tables`.
    source: str
    rows: int = 0
    notes: list[Note] = field(default_factory=list)
    doubts: list[Doubt] = field(default_factory=list)
    # In order: what is above the data, its first and last rows, and those left out or in doubt.
    # Empty for a Parquet or DuckDB table, which has one reading only.
    shown: list[ShownRow] = field(default_factory=list)
    # All the rows that are left out, of which `shown` may have only some.
    left_out: int = 0
    columns: list[str] = field(default_factory=list)
    # What is written above and below it, such as its units.
    title: str = ""


@dataclass
class Reading:
    """`notes` are about what is in no table, such as a file that could not be read."""

    tables: list[TableReading] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)

    def as_json(self) -> dict[str, Any]:
        return _encoded(self)  # type: ignore[no-any-return]

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Self:
        return _decoded(fields)  # type: ignore[no-any-return]


_PARTS = {each.__name__: each for each in (Note, Cell, Choice, Doubt, ShownRow)} | {
    each.__name__: each for each in (TableReading, Reading)
}


def _encoded(value: Any) -> Any:
    """Anything but a list or a plain value becomes `{its class: its fields}`."""
    kind = type(value).__name__
    if isinstance(value, Notice):
        return {kind: value.as_json()}
    if kind in _PARTS:
        parts = value if isinstance(value, tuple) else vars(value).values()
        return {kind: list(map(_encoded, parts))}
    if isinstance(value, list | tuple):
        return list(map(_encoded, value))
    return {kind: value} if isinstance(value, dict) else value


def _decoded(value: Any) -> Any:
    if not isinstance(value, dict):
        return list(map(_decoded, value)) if isinstance(value, list) else value
    ((kind, fields),) = value.items()
    if kind in _PARTS:
        return _PARTS[kind](*map(_decoded, fields))
    return Notice.from_json(fields) if kind == Notice.__name__ else fields


def as_shown(cells: Iterable[str]) -> list[str]:
    return [shorten(cell, _LONGEST_CELL) for cell in cells]


def cited(cells: Iterable[tuple[str, object]]) -> list[str]:
    """The first few of some cells, each with its address or row if that is known."""
    every = list(cells)
    shown = [
        f'"{shorten(" ".join(text.split()), 60)}"' + (f" ({place})" if place else "")
        for text, place in every[:EXAMPLES]
    ]
    return [*shown, "…"] if every[EXAMPLES:] else shown
