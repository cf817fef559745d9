"""What the commands share."""

import re
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from chains.caller import UNCONFINED, acting_as
from chains.notices import Notice, in_chinese

if TYPE_CHECKING:
    from app.settings import Settings
    from app.wiring import Services

ConfigOption = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Settings file.", show_default="askserve.toml")
]
DatabaseOption = Annotated[
    str | None,
    typer.Option(
        metavar="URL_OR_FILE",
        help="A database URL, a file (SQLite, DuckDB, CSV, Excel, Parquet), a folder of files, "
        "or the name of a database in askserve.toml.",
    ),
]

_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def settings_from(config: Path | None, database: str | None = None, **flags: object) -> "Settings":
    from app.settings import load_settings

    return load_settings(config, database_url=database, **flags)


@contextmanager
def open_services(config: Path | None = None, database: str | None = None) -> Iterator["Services"]:
    """Whoever is at the terminal has the settings, and so every right."""
    from app.wiring import Services

    services = Services(settings_from(config, database), report=note)
    with closing(services), acting_as(UNCONFINED):
        yield services


def note(message: str) -> None:
    """Notices go to standard error, so that standard output can be piped."""
    print(printable(localised(message)), file=sys.stderr, flush=True)


def warn(warning: str) -> None:
    note(Notice("terminal.warning", "Warning: {warning}", warning=warning))


def report(error: Exception) -> None:
    note(Notice("terminal.error", "askserve: {problem}", problem=error))


def localised(text: str) -> str:
    from app.settings.language import reads_chinese

    return in_chinese(text) if reads_chinese() else text


def printable(text: str) -> str:
    """Cells and model output must not drive the terminal with escape sequences."""
    return _CONTROL_CHARACTERS.sub("\ufffd", text.replace("\r\n", "\n"))
