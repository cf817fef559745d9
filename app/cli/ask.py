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
    show_prompt: Annotated[
        bool, typer.Option("--show-prompt", help="Print what the model would be sent, and stop.")
    ] = False,
    database: DatabaseOption = None,
    config: ConfigOption = None,
) -> None:
    """Ask a database a question; print the SQL, the rows and the answer."""
    if as_csv and (as_json or show_prompt):
        raise InputError(f"Choose either {'--json' if as_json else '--show-prompt'} or --csv.")
    with open_services(config, database) as services:
        agent = services.sql_agent
        if show_prompt:
            _show_prompt(agent, question, as_json=as_json)
        elif as_json:
            print(json.dumps(agent.invoke({"question": question}), ensure_ascii=False, indent=2))
        elif as_csv:
            _export(agent.invoke({"question": question, "mode": "rows"}))
        else:
            _show(agent.stream({"question": question}))


def _show_prompt(agent: Any, question: str, *, as_json: bool) -> None:
    from langchain_core.messages import convert_to_openai_messages

    from chains.blocking import wait_for

    messages = convert_to_openai_messages(wait_for(agent.afirst_prompt({"question": question})))
    if as_json:
        print(
            json.dumps({"messages": messages, "tools": agent.tools}, ensure_ascii=False, indent=2)
        )
        return
    for message in messages:
        print(printable(f"=== {message['role']} ===\n{message['content']}\n"))
    tools = ", ".join(tool["function"]["name"] for tool in agent.tools) or "none"
    note(f"{sum(len(each['content']) for each in messages):,} characters. Tools: {tools}.")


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
