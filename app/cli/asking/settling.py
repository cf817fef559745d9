"""Puts a file's doubts to the person at the terminal."""

import sys
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from app.cli import choosing
from app.cli.common import localised, note
from chains.notices import Notice
from chains.text.characters import plain

if TYPE_CHECKING:
    from app.settings import Settings

_TRIES = 5


def choose(doubts: Sequence[choosing.Doubt]) -> list[dict[str, Any]]:
    """The `reading` of each choice. Empty unless every doubt gets one."""
    if not (choosing.have_choices(doubts) and choosing.can_be_asked()):
        return []
    chosen = []
    for doubt in doubts:
        note(choosing.described(doubt, [()] * len(doubt["choices"])))
        readings = {str(n): each["reading"] for n, each in enumerate(doubt["choices"], 1)}
        if not (number := _read_one_of(list(readings))):
            return []
        chosen.append(readings[number])
    return chosen


def _read_one_of(numbers: list[str]) -> str:
    """Enter alone picks nothing: a default would be a guess."""
    prompt = Notice("terminal.which_choice", "Which is it? ({numbers:/}) ", numbers=numbers)
    sys.stdin.reconfigure(errors="replace")  # type: ignore[union-attr]
    for _ in range(_TRIES):
        print(localised(prompt), end="", file=sys.stderr, flush=True)
        if not (line := sys.stdin.readline()):
            break
        if (answer := plain(line).strip().rstrip(".。")) in numbers:
            return answer
    print(file=sys.stderr)
    return ""


def tell_how_to_keep(chosen: Mapping[str, Any], database: str, settings: "Settings") -> None:
    note(
        Notice(
            "terminal.keep_choice",
            "To keep this, add to the command:\n{flag}\nOr write in askserve.toml:\n{lines:\n}",
            flag=choosing.as_flag(chosen),
            lines=[choosing.heading_for(database, settings), *choosing.as_toml(chosen)],
        )
    )
