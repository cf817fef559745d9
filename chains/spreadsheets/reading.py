"""How files were read: the tables that they gave, and what was assumed on the way."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

from chains.notices import Notice
from chains.text.characters import shorten

EXAMPLES = 3


class Note(NamedTuple):
    """`column` is empty unless it is about that one column, and quotes no other."""

    text: Notice
    column: str = ""


@dataclass
class TableReading:
    name: str
    file: str
    sheet: str
    rows: int
    notes: list[Note]


@dataclass
class Reading:
    """`notes` are about what is in no table, such as a file that could not be read."""

    tables: list[TableReading] = field(default_factory=list)
    notes: list[Notice] = field(default_factory=list)

    def as_json(self) -> dict[str, Any]:
        tables = [
            {**vars(each), "notes": [(text.as_json(), column) for text, column in each.notes]}
            for each in self.tables
        ]
        return {"tables": tables, "notes": [each.as_json() for each in self.notes]}

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Self:
        tables = [TableReading(**each) for each in fields["tables"]]
        for table in tables:
            written: list[Any] = table.notes
            table.notes = [Note(Notice.from_json(text), column) for text, column in written]
        return cls(tables, list(map(Notice.from_json, fields["notes"])))


def cited(cells: Iterable[tuple[str, object]]) -> list[str]:
    """The first few of some cells, each with its address or row if that is known."""
    every = list(cells)
    shown = [
        f'"{shorten(" ".join(text.split()), 60)}"' + (f" ({place})" if place else "")
        for text, place in every[:EXAMPLES]
    ]
    return [*shown, "…"] if every[EXAMPLES:] else shown
