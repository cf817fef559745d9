"""`--reading`, and doubts about a file as the terminal shows and settles them."""

import json
import re
import shlex
import sys
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from chains.errors import InputError
from chains.notices import Notice
from chains.text.characters import plain, shorten

if TYPE_CHECKING:
    from app.settings import Settings
    from chains.spreadsheets.choices import Choices

_BARE_KEY = re.compile(r"[A-Za-z0-9_-]+")
# What a terminal would not show as it is, and what ends single quotes in some shell.
_UNSAFE = re.compile("['\x7f-\x9f\u2018-\u201b\u2028-\u202e\u2066-\u2069]")

Doubt = Mapping[str, Any]


def with_flags(choices: "Choices", flags: Sequence[str]) -> "Choices":
    """Each is KEY=VALUE, with the key as in askserve.toml, or the JSON of a choice."""
    from chains.spreadsheets.given_choices import patched_choices

    for flag in flags:
        try:
            patch = json.loads(flag) if flag.lstrip().startswith("{") else _assignment(flag)
        except (ValueError, RecursionError):
            raise InputError.of(
                "terminal.bad_reading",
                "Write --reading as KEY=VALUE, such as date_order=day_first, or as JSON: {given}",
                given=shorten(flag, 200),
            ) from None
        choices = patched_choices(choices, patch)
    return choices


def _assignment(flag: str) -> dict[str, Any]:
    """A text needs no quotes, which a shell would take off."""
    key, value = re.split("[=＝](?!.*[=＝])", flag, maxsplit=1)
    value = plain(value).strip("\"' ")
    is_text = not re.fullmatch(r"-?\d+|true|false", value)
    return tomllib.loads(f"{key} = {_written(value) if is_text else value}")


def as_flag(reading: Mapping[str, Any]) -> str:
    return f"--reading {shlex.quote(_written(reading))}"


def as_toml(reading: Mapping[str, Any], keys: tuple[str, ...] = ()) -> Iterator[str]:
    """Dotted keys, so that the lines of any number of choices can stand under one heading."""
    for key, value in reading.items():
        if isinstance(value, Mapping):
            yield from as_toml(value, (*keys, key))
        else:
            yield f"{_dotted(*keys, key)} = {_written(value)}"


def heading_for(database: str, settings: "Settings") -> str:
    from app.chain_options import is_configured

    return f"[{_dotted(*('databases', database) * is_configured(database, settings), 'reading')}]"


def _dotted(*keys: str) -> str:
    return ".".join(key if _BARE_KEY.fullmatch(key) else _written(key) for key in keys)


def _written(value: object) -> str:
    """As JSON, which for a text, a number or a boolean is TOML too."""
    text = json.dumps(value, ensure_ascii=False)
    return _UNSAFE.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def as_lines(*lines: str) -> str:
    return Notice("doctor.lines", "{lines:\n}", lines=lines)


def described(doubt: Doubt, ways: Sequence[Sequence[str]]) -> str:
    """The question, the cells and the numbered choices, each above its lines in `ways`."""
    from chains.database.doubts import question_of

    lines = [question_of(doubt)]
    for number, (choice, way) in enumerate(zip(doubt["choices"], ways, strict=True), 1):
        lines.append(
            Notice("terminal.choice", "  {number}. {label}", number=number, label=choice["label"])
        )
        lines += (f"     {each}" for each in way)
    return as_lines(*lines)


def with_flags_to_add(doubts: Sequence[Doubt]) -> str:
    """For a command that cannot ask."""
    told = []
    for doubt in doubts:
        # --reading is for the default database.
        name = f"--database {doubt['database']} " * (doubt["database"] != "default")
        told.append(described(doubt, [[name + as_flag(c["reading"])] for c in doubt["choices"]]))
    advice = Notice("terminal.add_a_flag", "Run it again with the flag under your choice.")
    return as_lines(*told, advice)


def with_lines_to_paste(doubt: Doubt, heading: str) -> str:
    """For the operator."""
    ways = [list(as_toml(each["reading"])) for each in doubt["choices"]]
    advice = Notice(
        "terminal.paste_a_choice",
        "Queries that depend on this are refused until one choice is in askserve.toml, under "
        "{heading}.",
        heading=heading,
    )
    return as_lines(described(doubt, ways), advice)


def have_choices(doubts: Sequence[Doubt]) -> bool:
    """One who may not see the whole table is offered none."""
    return bool(doubts) and all(each["choices"] for each in doubts)


def can_be_asked() -> bool:
    return bool(sys.stdin) and sys.stdin.isatty() and sys.stderr.isatty()
