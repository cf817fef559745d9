"""What the commands share."""

import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from app.cli.choosing import have_choices, with_flags, with_flags_to_add
from chains.caller import UNCONFINED, acting_as
from chains.errors import AmbiguousFileError, InputError, UnavailableError
from chains.notices import Notice, in_chinese

if TYPE_CHECKING:
    from rich.progress import Progress

    from app.settings import Settings
    from app.store.connection import Store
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
ReadingOption = Annotated[
    list[str] | None,
    typer.Option(
        metavar="KEY=VALUE",
        help="How to read a spreadsheet, such as date_order=day_first, or a choice as JSON. "
        "It may be given several times.",
    ),
]

_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def settings_from(
    config: Path | None,
    database: str | None = None,
    reading: Sequence[str] | None = None,
    **flags: object,
) -> "Settings":
    from app.settings import load_settings

    settings = load_settings(config, database_url=database, **flags)
    return settings.model_copy(update={"reading": with_flags(settings.reading, reading or ())})


@contextmanager
def open_services(
    config: Path | None = None, database: str | None = None, reading: Sequence[str] | None = None
) -> Iterator["Services"]:
    """Whoever is at the terminal has the settings, and so every right."""
    from app.wiring import Services

    services = Services(settings_from(config, database, reading), report=note)
    with closing(services), acting_as(UNCONFINED):
        yield services


@contextmanager
def open_store(config: Path | None) -> Iterator["Store"]:
    """An operator is told the cause of a failure, which callers are not."""
    from app.store.connection import Store, StoreUnavailableError

    with closing(Store(settings_from(config).store_url.get_secret_value())) as store:
        try:
            yield store
        except StoreUnavailableError as error:
            raise UnavailableError.of(
                "terminal.store_down",
                "The store at {url} cannot be used: {cause}",
                url=store.safe_url,
                cause=error.__notes__[0],
            ) from None


def allow_only_one(options: Mapping[str, object]) -> None:
    """Of these options, by name, with their values."""
    if len(given := [name for name, value in options.items() if value]) > 1:
        raise InputError.of(
            "terminal.either", "Choose either {one} or {other}.", one=given[0], other=given[1]
        )


def progress_bars(*, transient: bool = False) -> "Progress":
    """A transient one is only for a person who is watching."""
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns, console = (*Progress.get_default_columns(), MofNCompleteColumn()), Console(stderr=True)
    is_hidden = transient and not console.is_terminal
    return Progress(*columns, console=console, transient=transient, disable=is_hidden)


def note(message: str) -> None:
    """Notices go to standard error, so that standard output can be piped."""
    print(printable(localised(message)), file=sys.stderr, flush=True)


def warn(warning: str) -> None:
    note(Notice("terminal.warning", "Warning: {warning}", warning=warning))


def report(error: Exception) -> None:
    doubts = error.doubts if isinstance(error, AmbiguousFileError) else []
    problem = with_flags_to_add(doubts) if have_choices(doubts) else str(error)
    note(Notice("terminal.error", "askserve: {problem}", problem=problem))


def localised(text: str) -> str:
    from app.settings.standard import reads_chinese

    return in_chinese(text) if reads_chinese() else text


def printable(text: str) -> str:
    """Cells and model output must not drive the terminal with escape sequences."""
    return _CONTROL_CHARACTERS.sub("\ufffd", text.replace("\r\n", "\n"))
