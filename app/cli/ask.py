"""`askserve ask`: one question, one answer."""

import json
from collections.abc import Iterable, Mapping
from typing import Annotated, Any

import typer

from app.cli.common import ConfigOption, DatabaseOption, note, open_services, printable
from app.cli.tables import show_query, write_csv
from chains.errors import InputError, UnusableOutputError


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
            _export(agent.invoke({"question": question, "mode": "rows"}))
        else:
            _show(agent.stream({"question": question}))


def _show(chunks: Iterable[Mapping[str, Any]]) -> None:
    warnings: list[str] = []
    for chunk in chunks:
        if chunk.get("sql"):
            show_query(chunk)
        print(printable(chunk.get("answer", "")), end="", flush=True)
        warnings += chunk.get("warnings", [])
    print()
    for warning in warnings:
        note(f"Warning: {warning}")


def _export(result: Mapping[str, Any]) -> None:
    if not result["sql"]:
        raise UnusableOutputError(
            f"No query was run. The model said: {printable(result['answer'])}"
        )
    write_csv(result)
    for warning in result["warnings"]:
        note(f"Warning: {warning}")
