"""What a person may say of how files are read: `reading`, in the API and in askserve.toml.

A column's own choice comes before its table's, and a table's before the one for all files.
"""

from typing import Literal

# Pydantic, which checks these where they come in, needs this one before Python 3.12.
from typing_extensions import TypedDict


class Notation(TypedDict, total=False):
    date_order: Literal["day_first", "month_first", "year_first"]
    decimal_mark: Literal[".", ","]
    # A year of two digits is in the hundred years that begin with this one.
    years_from: int


class ColumnChoices(Notation, total=False):
    type: Literal["text", "number", "date"]
    # Whether an empty cell stands for the label above it.
    fill: bool


class TableChoices(Notation, total=False):
    # These two are about a whole file, and count under the source of any of its tables.
    encoding: str
    # For rows that an unquoted separator, as in 1,200, has made longer than the headings.
    split_cells: Literal["join", "keep"]
    # This is about a whole sheet, so it counts only under its first table's source.
    side_by_side: bool
    # The row's number in its sheet, or 0 for a table with no headings.
    heading_row: int
    # By a row's number, such as "12". "12:Total" holds only while row 12 has that label.
    rows: dict[str, Literal["keep", "leave_out"]]
    # By name.
    columns: dict[str, ColumnChoices]


class Choices(Notation, total=False):
    encoding: str
    # By source: "sales.csv", "book.xlsx/Q1", or "book.xlsx/Q1/2" for a sheet's second table.
    tables: dict[str, TableChoices]


def source_of(file: str, sheet: str = "", number: int = 1) -> str:
    """Names a table by where it is. Unlike its name, that stays when other files come or go."""
    return "/".join(filter(None, (file, sheet, str(number) if number > 1 else "")))


def for_table(choices: Choices, source: str) -> TableChoices:
    common = choices.copy()
    own = common.pop("tables", {}).get(source, {})
    return {**common, **own}  # type: ignore[typeddict-unknown-key]


def for_column(choices: TableChoices, name: str) -> ColumnChoices:
    common = {key: value for key, value in choices.items() if key in Notation.__annotations__}
    return {**common, **choices.get("columns", {}).get(name, {})}  # type: ignore[typeddict-item]
