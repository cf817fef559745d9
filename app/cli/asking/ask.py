"""`askserve ask`: one question, one answer."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from app.cli.asking.exporting import rows_for, write_output
from app.cli.asking.settling import choose, tell_how_to_keep
from app.cli.choosing import with_flags
from app.cli.common import (
    ConfigOption,
    DatabaseOption,
    ReadingOption,
    allow_only_one,
    note,
    open_services,
    printable,
    warn,
)
from app.cli.tables import show_grounds, show_options, write_csv
from app.replies import assumed, unsaid
from chains.caller import UNCONFINED, Caller, acting_as
from chains.errors import AmbiguousFileError, InputError
from chains.notices import NONE, Notice
from chains.runtime.blocking import wait_for

if TYPE_CHECKING:
    from app.settings import Settings
    from app.wiring import Services


def ask(
    question: Annotated[str, typer.Argument(help="The question, in any language.")],
    as_json: Annotated[
        bool, typer.Option("--json", help="Print the whole result as JSON.")
    ] = False,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print only the rows, as CSV.")] = False,
    show_prompt: Annotated[
        bool, typer.Option("--show-prompt", help="Print what the model would be sent, and stop.")
    ] = False,
    as_whom: Annotated[
        str,
        typer.Option("--as", metavar="KEY_OR_ROLE", help="Ask with a key's or a role's rights."),
    ] = "",
    attribute: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=VALUE", help="For --as. Give a name twice for a list."),
    ] = None,
    database: DatabaseOption = None,
    reading: ReadingOption = None,
    config: ConfigOption = None,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output", "-o", metavar="FILE", help="Write the whole result to a .csv or .xlsx file."
        ),
    ] = None,
) -> None:
    """Ask a database a question; print the answer, the rows and the SQL."""
    shown = "--json" if as_json else "--show-prompt"
    allow_only_one({shown: as_json or show_prompt, "--csv": as_csv, "--output": output})

    def answer(services: "Services") -> None:
        agent = services.sql_agent
        if show_prompt:
            _show_prompt(agent, question, as_json=as_json)
        elif as_json:
            _print_json(agent.invoke({"question": question}))
        elif as_csv:
            _print_csv(rows_for(services, question))
        elif output:
            write_output(services, question, output)
        else:
            _show(agent.stream({"question": question}))

    chosen: list[str] = []
    while True:
        with open_services(config, database, [*(reading or ()), *chosen]) as services:
            opened = services.databases.get()
            if opened.files and opened.files.choices and not chosen:
                wait_for(opened.files.refresh())
                for each in opened.files.unmatched_choices():
                    warn(each)
            try:
                with acting_as(_caller(services.settings, as_whom, attribute or [])):
                    answer(services)
                break
            except AmbiguousFileError as error:
                if not (more := choose(error.doubts)):
                    raise
                chosen += map(json.dumps, more)
                # A key's default database may not be the first, which is the one that takes flags.
                if (asked := error.doubts[0]["database"]) != opened.name:
                    database = asked
    if chosen:
        tell_how_to_keep(with_flags({}, chosen), opened.name, services.settings)


def _caller(settings: "Settings", name: str, attributes: list[str]) -> Caller:
    """A key's name comes before a role's."""
    if not name:
        if attributes:
            raise InputError.of("terminal.attribute_needs_as", "--attribute needs --as.")
        return UNCONFINED
    from app.identity.keys import caller_of_key
    from app.identity.roles import caller_of_role

    if name not in settings.keys and name not in settings.roles:
        known = ", ".join([*settings.keys, *settings.roles]) or NONE
        raise InputError.of(
            "terminal.unknown_as",
            "--as takes the name of a key or a role; there are: {known}.",
            known=known,
        )
    given: dict[str, tuple[str, ...]] = {}
    for key, equals, value in (each.replace("＝", "=").partition("=") for each in attributes):
        if not equals:
            raise InputError.of("terminal.bad_attribute", "Write --attribute as NAME=VALUE.")
        given[key.strip()] = (*given.get(key.strip(), ()), value.strip())
    caller = (caller_of_key if name in settings.keys else caller_of_role)(settings, name)
    # The rights are borrowed, but the audit must not put the query down to their holder.
    who = replace(caller, id=UNCONFINED.id, name=f"{UNCONFINED.name} as {name}")
    return replace(who, attributes={**caller.attributes, **given})


def _show_prompt(agent: Any, question: str, *, as_json: bool) -> None:
    from langchain_core.messages import convert_to_openai_messages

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


def _print_json(result: Mapping[str, Any]) -> None:
    from chains.database.query_run import answer_first

    print(json.dumps(answer_first(result), ensure_ascii=False, indent=2))


def _show(chunks: Iterable[Mapping[str, Any]]) -> None:
    """A terminal cannot write above what it has shown, so the rows wait for the answer."""
    from chains.runtime.base import add_up

    sent: list[Mapping[str, Any]] = [{"answer": "", "options": [], "warnings": []}]
    try:
        for chunk in chunks:
            sent.append(chunk)
            print(printable(chunk.get("answer", "")), end="", flush=True)
    finally:
        # The rows are shown even if the answer fails or is stopped.
        output = add_up(sent)
        if answer := output["answer"]:
            print(flush=True)
        if unsaid(output["options"], answer):
            show_options(output["options"])
        show_grounds(output)
        for warning in unsaid(output["warnings"], answer):
            warn(warning)


def _print_csv(result: Mapping[str, Any]) -> None:
    write_csv(result)
    for assumption in result["assumptions"]:
        note(assumed(assumption))
    for warning in result["warnings"]:
        warn(warning)
    if result["truncated"]:
        note(Notice("export.use_output", "For the whole result, use --output FILE.csv."))
