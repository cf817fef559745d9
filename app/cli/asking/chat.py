"""`askserve chat`: a conversation with the assistant in the terminal."""

import json
import sys
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Annotated, Any

import typer

from app.cli.common import (
    ConfigOption,
    DatabaseOption,
    ReadingOption,
    localised,
    note,
    open_services,
    printable,
    report,
    warn,
)
from app.cli.tables import show_grounds, show_options
from app.replies import options_of, unsaid
from chains.errors import AskServeError
from chains.notices import Notice
from chains.text.characters import plain

if TYPE_CHECKING:
    from langchain_core.runnables import Runnable

    from chains.assistant.schemas import AssistantStep

_LEAVE = {"quit", "exit", "退出", "/quit", "/exit"}
_MAX_SHOWN_CHARACTERS = 300


@dataclass
class _Reply:
    question: str = ""
    answer: str = ""
    is_private: bool = True
    held: list["AssistantStep"] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    options: list[str] = field(default_factory=list)


def chat(
    database: DatabaseOption = None,
    reading: ReadingOption = None,
    config: ConfigOption = None,
    conversation: Annotated[
        str, typer.Option(metavar="ID", help="Go on with a saved conversation, or begin one.")
    ] = "",
) -> None:
    """Talk to the assistant. /clear forgets the conversation; quit, exit, 退出 or Ctrl-D leaves.

    A number picks a choice that was offered.
    /approve runs a call that was held, and /approve 2 the second of several.
    """
    from app.registry import ASSISTANT
    from chains.models import traits_of
    from chains.runtime.schemas import MAX_HISTORY_TURNS, MAX_TURN_CHARACTERS

    with open_services(config, database, reading) as services:
        assistant = services.chain(ASSISTANT)
        history: list[dict[str, Any]] = []
        last = _Reply()
        warned: set[str] = set()
        _prepare_input()
        while (question := _read_line()) is not None:
            command = plain(question)
            if command in _LEAVE:
                break
            if command == "/clear":
                history, last = [], _Reply()
                left, conversation = conversation, ""
                note(
                    Notice(
                        "terminal.left_conversation",
                        "{name} is kept, and what follows is not saved.",
                        name=left,
                    )
                    if left
                    else Notice("terminal.forgotten", "The conversation is forgotten.")
                )
            elif request := _request_for(question, last):
                request |= {"conversation": conversation, "history": history}
                last = _answer(assistant, request, warned)
                # Those about the model are said once. Any other belongs to its own reply.
                traits = traits_of(services.model)
                warned |= {*last.warnings} & {*traits.warnings, *traits.chinese_warnings}
                if last.answer and not conversation:
                    reply = {
                        "content": last.answer[:MAX_TURN_CHARACTERS],
                        "private": last.is_private,
                    }
                    history.append({"role": "user", "content": last.question})
                    history.append({"role": "assistant", **reply})
                    del history[:-MAX_HISTORY_TURNS]


def _request_for(line: str, last: _Reply) -> dict[str, Any]:
    """Empty if there is nothing to ask."""
    command, *numbers = plain(line).replace(",", " ").split() or [""]
    if command != "/approve":
        return {"question": _chosen(line, last.options)} if line else {}
    held = {str(number): step for number, step in enumerate(last.held, 1)}
    chosen = dict.fromkeys(numbers or (held if len(held) == 1 else ()))
    if chosen and chosen.keys() <= held.keys():
        return {"question": last.question, "approved": [held[number] for number in chosen]}
    note(
        Notice(
            "terminal.approve_which", "Say which: /approve and any of {numbers}.", numbers=[*held]
        )
        if held
        else Notice("terminal.nothing_held", "No call of the last reply waits for approval.")
    )
    return {}


def _chosen(line: str, options: list[str]) -> str:
    """The option of that number. The numbers on the screen come before an option's own text."""
    numbered = {str(number): option for number, option in enumerate(options, 1)}
    if option := numbered.get(plain(line).rstrip(".。)")):
        note(f"> {option}")
    return option or line


def _prepare_input() -> None:
    # Deleting half of a Chinese character leaves bytes that are not text.
    sys.stdin.reconfigure(errors="replace")  # type: ignore[union-attr]
    if sys.stdin.isatty():
        note(
            Notice(
                "terminal.chat_greeting",
                "Ask anything. /clear forgets the conversation; quit or Ctrl-D leaves.",
            )
        )
        with suppress(ImportError):
            import readline  # noqa: F401  Gives input() line editing.


def _read_line() -> str | None:
    try:
        return input("> " if sys.stdin.isatty() else "").lstrip("\ufeff").strip()
    except (EOFError, KeyboardInterrupt):
        if sys.stdin.isatty():
            print()
        return None


def _answer(assistant: "Runnable[Any, Any]", request: dict[str, Any], warned: set[str]) -> _Reply:
    """Print a reply as it comes. If it fails or Ctrl-C stops it, the conversation goes on."""
    from chains.runtime.base import add_up

    reply, line_is_open = _Reply(request["question"]), False
    sent: list[dict[str, Any]] = [{"answer": "", "warnings": []}]
    failure: AskServeError | KeyboardInterrupt | None = None
    try:
        for chunk in assistant.stream(request):
            sent.append(chunk)
            for step in chunk.get("steps", []):
                if line_is_open:
                    print()
                if step.get("held"):
                    reply.held.append(step)
                    _show_held(step, len(reply.held))
                else:
                    _show_step(step)
                line_is_open = False
            if text := chunk.get("answer"):
                print(printable(text if line_is_open else text.lstrip()), end="", flush=True)
                line_is_open = True
    except (AskServeError, KeyboardInterrupt) as error:
        failure = error
    if line_is_open:
        print(flush=True)
    output = add_up(sent)
    # The rows are shown whole: the model may have seen only some of them, or none.
    show_grounds(output)
    reply.is_private = output.get("private", True)
    reply.warnings = [each for each in output["warnings"] if each not in warned]
    for warning in unsaid(reply.warnings, output["answer"]):
        # Its step has said so.
        if getattr(warning, "code", "") != "assistant.held":
            warn(warning)
    if not failure:
        reply.answer, reply.options = output["answer"], _offer_options(output)
    if isinstance(failure, AskServeError):
        report(failure)
    elif failure:
        note(Notice("terminal.stopped", "Stopped."))
    return reply


def _offer_options(output: dict[str, Any]) -> list[str]:
    """Those in the assistant's own words come first, since it may have numbered them."""
    from chains.sql.prompting.options import options_in

    if options := options_in(output["answer"]) or options_of(output):
        print(localised(Notice("terminal.type_a_number", "Type a number to choose:")))
        show_options(options)
    return options


def _show_held(step: "AssistantStep", number: int) -> None:
    """The arguments are shown whole, since they are what the person approves."""
    held = Notice(
        "terminal.step_held",
        "  {tool} {arguments} -> not sent. {reason} To send it, type /approve {number}",
        tool=step["tool"],
        arguments=json.dumps(step["arguments"], ensure_ascii=False),
        reason=step["error"],
        number=number,
    )
    typer.secho(printable(localised(held)), fg="yellow")


def _show_step(step: "AssistantStep") -> None:
    call = printable(f"  {step['tool']} {_brief(step['arguments'])} ->")
    if "error" in step:
        problem = printable(_brief(localised(step["error"])))
        failed = Notice(
            "terminal.step_failed", "{call} error: {problem}", call=call, problem=problem
        )
        typer.secho(localised(failed), fg="red")
    elif step["tool"] == "ask_database":
        # Its rows follow the answer.
        typer.secho(call.removesuffix(" ->"), fg="cyan")
    else:
        typer.secho(f"{call} {printable(_brief(step['result']))}", fg="cyan")


def _brief(value: object) -> str:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    text = " ".join(text.split())
    return text if len(text) <= _MAX_SHOWN_CHARACTERS else f"{text[:_MAX_SHOWN_CHARACTERS]}…"
