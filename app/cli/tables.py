"""A query's result for the terminal, or as CSV for a spreadsheet."""

import csv
import sys
from collections.abc import Mapping
from typing import Any

from app.cli.common import printable

NUMERIC_TYPES = ("integer", "decimal", "float")
FORMULA_STARTS = tuple("=+-@＝＋－＠")


def show_table(result: Mapping[str, Any]) -> None:
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table()
    for column in result["columns"]:
        is_number = column["type"] in NUMERIC_TYPES
        name = Text(printable(column["name"]))
        table.add_column(name, justify="right" if is_number else "left", overflow="fold")
    for row in result["rows"]:
        table.add_row(
            *(Text("NULL", "dim") if cell is None else Text(printable(str(cell))) for cell in row)
        )
    Console().print(table)


def show_query(result: Mapping[str, Any]) -> None:
    from rich.console import Console
    from rich.syntax import Syntax
    from rich.text import Text

    count = len(result["rows"])
    summary = f"{count:,} row{'' if count == 1 else 's'}{', cut' if result['truncated'] else ''}"
    console = Console()
    sql = Syntax(printable(result["sql"]), "sql", theme="ansi_dark", word_wrap=True)
    console.print(sql)
    show_table(result)
    console.print(Text(summary + ", verified" * bool(result.get("verified")), "dim"), "")


def write_csv(result: Mapping[str, Any]) -> None:
    is_number = [column["type"] in NUMERIC_TYPES for column in result["columns"]]
    # The byte order mark makes Excel read the file as UTF-8.
    sys.stdout.reconfigure(encoding="utf-8-sig", newline="")  # type: ignore[union-attr]
    writer = csv.writer(sys.stdout)
    writer.writerow(_as_text(column["name"]) for column in result["columns"])
    for row in result["rows"]:
        writer.writerow(_as_cell(*pair) for pair in zip(row, is_number, strict=True))


def _as_cell(value: object, is_number: bool) -> object:
    # SQLite keeps any text in any column, so the type alone does not make a value a number.
    if not isinstance(value, str) or (is_number and value[1:].replace(".", "", 1).isdecimal()):
        return value
    return _as_text(value)


def _as_text(text: str) -> str:
    """A leading apostrophe keeps a spreadsheet from running the cell as a formula."""
    runs = text.startswith(("\t", "\r")) or text.lstrip().startswith(FORMULA_STARTS)
    return f"'{text}" if runs else text
