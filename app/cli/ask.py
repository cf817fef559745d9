"""`askserve ask`: one question, one answer."""

import csv
import json
import sys
from collections.abc import Iterable, Mapping
from typing import Annotated, Any

import typer

from app.cli.common import ConfigOption, DatabaseOption, note, open_services, printable
from chains.errors import InputError, UnusableOutputError

NUMERIC_TYPES = ("integer", "decimal", "float")
FORMULA_STARTS = tuple("=+-@＝＋－＠")


def ask(
    question: Annotated[str, typer.Argument(help="The question, in any language.")],
    as_json: Annotated[
        bool, typer.Option("--json", help="Print the whole result as JSON.")
    ] = False,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print only the rows, as CSV.")] = False,
    database: DatabaseOption = None,
    config: ConfigOption = None,
) -> None:
    """Ask a database a question; print the SQL, the rows and the answer."""
    if as_json and as_csv:
        raise InputError("Choose either --json or --csv.")
    with open_services(config, database) as services:
        agent = services.sql_agent
        if as_json:
            print(json.dumps(agent.invoke({"question": question}), ensure_ascii=False, indent=2))
        elif as_csv:
            _write_csv(agent.invoke({"question": question, "mode": "rows"}))
        else:
            _show(agent.stream({"question": question}))


def _show(chunks: Iterable[Mapping[str, Any]]) -> None:
    warnings: list[str] = []
    for chunk in chunks:
        if chunk.get("sql"):
            _show_query(chunk)
        print(printable(chunk.get("answer", "")), end="", flush=True)
        warnings += chunk.get("warnings", [])
    print()
    for warning in warnings:
        note(f"Warning: {warning}")


def _show_query(result: Mapping[str, Any]) -> None:
    from rich.console import Console
    from rich.syntax import Syntax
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
    count = len(result["rows"])
    summary = f"{count:,} row{'' if count == 1 else 's'}{', cut' if result['truncated'] else ''}"
    console = Console()
    sql = Syntax(printable(result["sql"]), "sql", theme="ansi_dark", word_wrap=True)
    console.print(sql, table, Text(summary, "dim"), "")


def _write_csv(result: Mapping[str, Any]) -> None:
    if not result["sql"]:
        raise UnusableOutputError(
            f"No query was run. The model said: {printable(result['answer'])}"
        )
    is_number = [column["type"] in NUMERIC_TYPES for column in result["columns"]]
    # The byte order mark makes Excel read the file as UTF-8.
    sys.stdout.reconfigure(encoding="utf-8-sig", newline="")  # type: ignore[union-attr]
    writer = csv.writer(sys.stdout)
    writer.writerow(_as_text(column["name"]) for column in result["columns"])
    for row in result["rows"]:
        writer.writerow(_as_cell(*pair) for pair in zip(row, is_number, strict=True))
    for warning in result["warnings"]:
        note(f"Warning: {warning}")


def _as_cell(value: object, is_number: bool) -> object:
    # SQLite keeps any text in any column, so the type alone does not make a value a number.
    if not isinstance(value, str) or (is_number and value[1:].replace(".", "", 1).isdecimal()):
        return value
    return _as_text(value)


def _as_text(text: str) -> str:
    """A leading apostrophe keeps a spreadsheet from running the cell as a formula."""
    runs = text.startswith(("\t", "\r")) or text.lstrip().startswith(FORMULA_STARTS)
    return f"'{text}" if runs else text
