"""`askserve translate`: text, standard input, a file or a folder."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from app.cli.common import ConfigOption, open_services, warn
from app.cli.translation.files import (
    destination,
    read_file,
    show,
    translate_file,
    translate_folder,
    translate_text,
)
from app.cli.translation.glossary import terms_in
from chains.errors import InputError
from chains.runtime.blocking import wait_for

if TYPE_CHECKING:
    from app.wiring import Services


def translate(
    to: Annotated[
        str, typer.Option(metavar="LANG", help="The target language: en, zh-TW, English, 英语...")
    ],
    text: Annotated[
        str | None, typer.Argument(help="The text. Without it or --file, standard input.")
    ] = None,
    file: Annotated[
        Path | None,
        typer.Option("--file", "-f", help="A document, a text file, or a folder of them."),
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output",
            "-o",
            help="A file, or a folder for a folder.",
            show_default="text is printed; the rest is saved beside its source",
        ),
    ] = None,
    source: Annotated[
        str, typer.Option("--from", metavar="LANG", help="The source language.")
    ] = "auto",
    format: Annotated[
        str, typer.Option(help="Such as markdown or html.", show_default="by the file's name")
    ] = "",
    glossary: Annotated[
        str,
        typer.Option(
            metavar="FILE_OR_NAME", help="A CSV, spreadsheet or JSON file, or a saved glossary."
        ),
    ] = "",
    formality: Annotated[str, typer.Option(help="default, formal or informal.")] = "default",
    context: Annotated[str, typer.Option(help="Background for the model.")] = "",
    memory: Annotated[
        bool | None,
        typer.Option(help="Use the translation memory, and add to it.", show_default="for files"),
    ] = None,
    config: ConfigOption = None,
) -> None:
    """Translate text or documents, keeping their layout, code, markup and placeholders.

    A passage that fails stays as it was and is listed. The exit status is then 1.
    """
    if text is not None and file:
        raise InputError.of(
            "translation.text_and_file", "Give either the text or --file, not both."
        )
    if text is None and not file and sys.stdin.isatty():
        raise InputError.of(
            "translation.no_text", "Give the text to translate, --file FILE, or pipe the text in."
        )
    options: dict[str, Any] = {
        "format": format or "auto",
        "language": to,
        "source_language": source,
        "formality": formality,
        "context": context,
        "memory": bool(file) if memory is None else memory,
    }

    from chains.models import traits_of
    from chains.runtime.schemas import validate
    from chains.translation import FileRequest

    # Checked before a model is loaded or paid for.
    options["source_language"] = validate(FileRequest, {**options, "name": "any"}).source_language
    with open_services(config) as services:
        if glossary and (Path(glossary).exists() or not _is_saved(services, glossary)):
            options["glossary"] = terms_in(Path(glossary))
        else:
            options["glossary_name"] = glossary
        if file:
            translate_one = translate_folder if file.is_dir() else translate_file
            is_whole = translate_one(services, options, file, output)
        else:
            is_whole = _translate_text(services, options, text, output)
        for warning in traits_of(services.model).warnings:
            warn(warning)
    if not is_whole:
        raise typer.Exit(1)


def _is_saved(services: "Services", name: str) -> bool:
    """A name that could be a file's is taken for a missing file unless it is a saved glossary's."""

    return not Path(name).suffix or wait_for(services.glossaries.find(name)) is not None


def _translate_text(
    services: "Services", options: dict[str, Any], typed: str | None, output: Path | None
) -> bool:
    from app.registry import TRANSLATE
    from chains.models import traits_of
    from chains.text.decoding import decode
    from chains.translation.pipeline.run import chinese_warnings

    text = decode(read_file(None), "Standard input") if typed is None else typed
    # As at /translate, a fragment of HTML keeps its attributes.
    options = {**options, "attributes": False}
    options = {**options, "format": "text"} if options["format"] == "auto" else options
    is_whole, warnings = True, tuple[str, ...]()
    if typed and not output and sys.stdout.isatty():
        for piece in services.chain(TRANSLATE).stream({**options, "text": text}):
            show(piece.encode())
        languages = options["language"], options["source_language"]
        warnings = chinese_warnings(traits_of(services.model), languages, [text])
    else:
        with destination(output) as write:
            is_whole = translate_text(services, options, text, write)
    if not text.endswith("\n") and not output and (typed or sys.stdout.isatty()):
        show(b"\n")
    for warning in warnings:
        warn(warning)
    return is_whole
