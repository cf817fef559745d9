"""`askserve glossary` and `askserve memory`: what translations keep in the store."""

from pathlib import Path
from typing import Annotated

import typer

from app.cli.common import ConfigOption, note, open_services, printable, warn
from app.cli.translation.files import read_file
from chains.errors import InputError
from chains.notices import Notice
from chains.runtime.blocking import wait_for

glossary = typer.Typer(help="Save, list or delete glossaries.", no_args_is_help=True)
memory = typer.Typer(help="Clear the translation memory.", no_args_is_help=True)


@glossary.command("save")
def save(
    name: str,
    file: Annotated[Path, typer.Argument(help="A CSV, spreadsheet, JSON or text file.")],
    to: Annotated[str, typer.Option(metavar="LANG", help="The language of its translations.")],
    config: ConfigOption = None,
) -> None:
    """Save a glossary, for `askserve translate --glossary NAME`."""
    from app.records.translations import NamedGlossary
    from chains.runtime.schemas import validate

    new = validate(NamedGlossary, {"name": name, "language": to, "terms": terms_in(file)})
    with open_services(config) as services:
        wait_for(services.glossaries.save(new))
    note(Notice("translation.terms_saved", "Terms saved: {count:,}.", count=len(new.terms)))


@glossary.command("list")
def list_glossaries(config: ConfigOption = None) -> None:
    """Print each glossary's name, language and number of terms."""

    with open_services(config) as services:
        for row in wait_for(services.glossaries.outlines()):
            print(printable(f"{row.name}\t{row.language}\t{row.size}"))


@glossary.command("delete")
def delete(name: str, config: ConfigOption = None) -> None:
    """Delete a glossary."""
    from chains.translation.glossary.terms import no_glossary

    with open_services(config) as services:
        if not wait_for(services.glossaries.delete(name)):
            raise no_glossary(name)


@memory.command("clear")
def clear(config: ConfigOption = None) -> None:
    """Forget every passage that was translated or edited in the terminal, or without a key."""

    with open_services(config) as services:
        count = wait_for(services.translation_memory.clear())
    note(Notice("translation.forgotten", "Passages forgotten: {count:,}.", count=count))


def terms_in(file: Path) -> dict[str, str]:
    from chains.translation.glossary.reading import read_glossary_file

    reading = read_glossary_file(file.name, read_file(file))
    if reading["skipped"] and not reading["terms"]:
        raise InputError.of(
            "translation.no_terms", "{name} has no row with a term and its translation.", name=file
        )
    for skipped in reading["skipped"]:
        warn(
            Notice(
                "translation.row_skipped",
                'Row {row} of {name} ("{text}") is left out. {reason}',
                name=file,
                row=skipped["row"],
                text=skipped["text"],
                reason=skipped["reason"],
            )
        )
    return reading["terms"]
