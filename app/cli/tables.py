"""A query's result for the terminal, or as CSV for a spreadsheet."""

import sys
from collections.abc import Mapping
from itertools import chain, islice
from typing import Any

from app.cli.common import printable

NUMERIC_TYPES = ("integer", "decimal", "float")
_ROWS_AT_ONCE = 1000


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
    """Its `rows` may be an iterator, and are then never held all at once."""
    from chains.database import QueryResult
    from chains.export.csv_file import csv_pieces

    unread = iter(result["rows"])
    parts = chain(iter(lambda: list(islice(unread, _ROWS_AT_ONCE)), []), [[]])
    sys.stdout.buffer.writelines(csv_pieces(QueryResult(result["columns"], rows) for rows in parts))
    sys.stdout.buffer.flush()
