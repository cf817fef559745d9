"""A query's result for the terminal, or as CSV for a spreadsheet."""

import sys
from collections.abc import Mapping, Sequence
from itertools import chain, islice
from typing import Any

from app.cli.common import localised, printable
from app.replies import assumed, database_results
from chains.notices import Notice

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


def show_query(run: Mapping[str, Any]) -> None:
    """The rows, and then the SQL, which fewer people read."""
    from rich.console import Console
    from rich.syntax import Syntax
    from rich.text import Text

    console = Console()
    console.print()
    if run["columns"]:
        show_table(run)
        console.print(Text(localised(_summary(run)), "dim"))
    console.print(Syntax(printable(run["sql"]), "sql", theme="ansi_dark", word_wrap=True))


def _summary(run: Mapping[str, Any]) -> str:
    count = len(run["rows"])
    parts = [
        Notice("terminal.one_row", "1 row")
        if count == 1
        else Notice("terminal.rows", "{count:,} rows", count=count),
        run["truncated"] and Notice("terminal.rows_cut", "cut"),
        run.get("verified") and Notice("terminal.verified", "verified"),
        # A long table pushes the answer, and the doubt that opens it, off the screen.
        run.get("findings") and Notice("terminal.in_doubt", "in doubt: see above"),
    ]
    return Notice("terminal.summary", "{parts}", parts=list(filter(None, parts)))


def show_grounds(output: Mapping[str, Any]) -> None:
    """What follows an answer. `output` may be that of a stream which broke off."""
    runs = output.get("queries") or [each for each in database_results(output) if each["sql"]]
    for assumption in dict.fromkeys(each for run in runs for each in run.get("assumptions", ())):
        print(printable(localised(assumed(assumption))), flush=True)
    for run in runs:
        show_query(run)


def show_options(options: Sequence[str]) -> None:
    for number, option in enumerate(options, 1):
        print(printable(f"  {number}. {option}"), flush=True)


def write_csv(result: Mapping[str, Any]) -> None:
    """Its `rows` may be an iterator, and are then never held all at once."""
    from chains.database import QueryResult
    from chains.export.csv_file import csv_pieces

    unread = iter(result["rows"])
    parts = chain(iter(lambda: list(islice(unread, _ROWS_AT_ONCE)), []), [[]])
    sys.stdout.buffer.writelines(csv_pieces(QueryResult(result["columns"], rows) for rows in parts))
    sys.stdout.buffer.flush()
