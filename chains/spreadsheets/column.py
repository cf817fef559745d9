"""A column of text cells, and the type that it is given."""

from dataclasses import dataclass, field

from chains.notices import Notice
from chains.spreadsheets.cells import Cells, matches, narrow
from chains.spreadsheets.choices import ColumnChoices
from chains.spreadsheets.patterns import NOTHING
from chains.spreadsheets.reading import EXAMPLES, Cell, Doubt, cited

# Up to this share of a column, or this many of its cells, may be words among numbers or dates.
_STRAY_SHARE, _FEW_STRAYS = 0.05, 3


@dataclass(frozen=True)
class Conventions:
    """The sheet's usual decimal mark and date order, for a column that has two readings."""

    decimal_comma: bool = False
    # A file with semicolons may come from where the comma is the decimal mark.
    has_semicolons: bool = False
    day_first: bool | None = None


@dataclass
class Column:
    """`value` is its SQL over `cells`. `plain` is a pattern for cells that a bare cast reads."""

    cells: Cells
    source: str
    name: str
    filled: int
    value: str
    chosen: ColumnChoices
    plain: str = ""
    comment: str = ""
    notes: list[Notice] = field(default_factory=list)
    doubts: list[Doubt] = field(default_factory=list)

    @property
    def text(self) -> str:
        return narrow(self.source)

    def count(self, *conditions: str) -> list[int]:
        counts = ", ".join(f"count(*) FILTER ({each})" for each in conditions)
        return list(self.cells.one(f"SELECT {counts} FROM cells WHERE {self.source} IS NOT NULL"))

    def found(self, condition: str, limit: int = EXAMPLES + 1) -> list[Cell]:
        """The first cells that meet a condition, each text once."""
        found = self.cells.all(
            f"SELECT {self.source}, min(n) AS first FROM cells WHERE {self.source} IS NOT NULL "
            f"AND ({condition}) GROUP BY 1 ORDER BY first LIMIT {limit}"
        )
        return [Cell(text, self.cells.address(self.source, number)) for text, number in found]

    def examples(self, condition: str, limit: int = EXAMPLES + 1) -> list[str]:
        return cited(self.found(condition, limit))

    def admits(self, fits: str, fitting: int, *, is_key: bool = False) -> bool:
        """Whether it may take a type that only some cells fit. Either way, the user is told."""
        if fitting == self.filled:
            return True
        misfit = f"NOT ({fits})"
        (nothing,) = self.count(f"{misfit} AND {matches(self.text, NOTHING)}")
        strays = self.filled - fitting - nothing
        if not fitting or strays > fitting or (is_key and strays):
            return False
        are_few = strays <= max(_STRAY_SHARE * fitting, min(_FEW_STRAYS, fitting / 2))
        if are_few:
            note = Notice(
                "files.strays_emptied",
                "In {column}, cells that are not numbers or dates like the rest are read as "
                "empty, {count:,} in all: {cells}. Correct any that should count.",
                column=self.name,
                count=self.filled - fitting,
                cells=self.examples(misfit),
            )
        else:
            note = Notice(
                "files.strays_kept",
                "{column} is read as text, because {count:,} of its cells are not numbers or "
                "dates like the rest: {cells}. Correct or clear them to calculate with it.",
                column=self.name,
                count=self.filled - fitting,
                cells=self.examples(misfit),
            )
        self.notes.append(note)
        return are_few
