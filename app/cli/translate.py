"""`askserve translate`: text, standard input or a file."""

import json
import shutil
import sys
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, cast

import typer

from app.cli.common import ConfigOption, note, open_services, printable
from chains.errors import InputError

if TYPE_CHECKING:
    from chains.translation import Translator

FORMATS = {
    "text": ("", ".txt", ".text"),
    "markdown": (".md", ".markdown", ".mdx"),
    "html": (".html", ".htm", ".xhtml"),
    "srt": (".srt",),
    "json": (".json", ".arb"),
}


def translate(
    to: Annotated[
        str, typer.Option(metavar="LANG", help="The target language: en, zh-TW, English, 英语...")
    ],
    text: Annotated[
        str | None, typer.Argument(help="The text. Without it or --file, standard input.")
    ] = None,
    file: Annotated[
        Path | None, typer.Option("--file", "-f", help="A .txt, .md, .html, .srt or .json file.")
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Written only if all goes well.")
    ] = None,
    source: Annotated[
        str, typer.Option("--from", metavar="LANG", help="The source language.")
    ] = "auto",
    format: Annotated[
        str, typer.Option(help=f"{', '.join(FORMATS)}.", show_default="by the file's name")
    ] = "",
    glossary: Annotated[
        Path | None, typer.Option(metavar="FILE", help='A JSON object: {"term": "translation"}.')
    ] = None,
    formality: Annotated[str, typer.Option(help="default, formal or informal.")] = "default",
    context: Annotated[str, typer.Option(help="Background for the model.")] = "",
    config: ConfigOption = None,
) -> None:
    """Translate text or a document, keeping its code, markup and placeholders."""
    if text is not None and file:
        raise InputError("Give either the text or --file, not both.")
    if text is None and not file and sys.stdin.isatty():
        raise InputError("Give the text to translate, --file FILE, or pipe the text in.")
    fields = {
        "format": format or _format_of(file),
        "text": _read(file) if text is None else text,
        "language": to,
        "source_language": source,
        "glossary": _read_glossary(glossary) if glossary else {},
        "formality": formality,
        "context": context,
    }

    from chains.models import traits_of
    from chains.schemas import validate
    from chains.translation import TranslationRequest

    # Checked before a model is loaded or paid for.
    request = validate(TranslationRequest, fields)
    with _destination(output) as write, open_services(config) as services:
        if text is not None and not output and sys.stdout.isatty():
            for piece in services.translator.stream(request):
                write(piece)
        else:
            write(_with_progress(cast("Translator", services.translator), request))
        if not request.text.endswith("\n") and not output and (text or sys.stdout.isatty()):
            write("\n")
        for warning in traits_of(services.model).warnings:
            note(f"Warning: {warning}")


def _format_of(file: Path | None) -> str:
    suffix = file.suffix.lower() if file else ""
    for name, suffixes in FORMATS.items():
        if suffix in suffixes:
            return name
    raise InputError(
        f"The format of a {suffix} file is not known. Use a .txt, .md, .html, .srt or .json "
        "file, or name one of these formats with --format."
    )


def _read(file: Path | None) -> str:
    name = file or "Standard input"
    try:
        return (file.read_bytes() if file else sys.stdin.buffer.read()).decode("utf-8-sig")
    except OSError as error:
        raise InputError(f"{name} cannot be read: {error.strerror}.") from None
    except UnicodeDecodeError as error:
        raise InputError(
            f"{name} is not UTF-8 (at byte {error.start}). Save it as UTF-8."
        ) from None


def _read_glossary(file: Path) -> Any:
    try:
        return json.loads(_read(file))
    except json.JSONDecodeError as error:
        raise InputError(f"The glossary {file} is not JSON: {error}.") from None


def _with_progress(translator: "Translator", request: object) -> str:
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    from chains.blocking import wait_for

    console = Console(stderr=True)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as bar:
        task = bar.add_task("Translating", total=None)

        def show(done: int, total: int) -> None:
            bar.update(task, completed=done, total=total)

        return wait_for(translator.atranslate(request, on_progress=show))


@contextmanager
def _destination(output: Path | None) -> Iterator[Callable[[str], object]]:
    """A file is written beside its place and renamed, so it is never there in part."""
    if not output:
        yield _print
        return
    target = output.resolve()
    if target.exists() and not target.is_file():
        raise InputError(f"{output} is not a file. Give --output a file's name.")
    partial = target.with_name(f".askserve-{uuid.uuid4().hex}.tmp")
    try:
        with partial.open("x", encoding="utf-8", newline="") as stream:
            if target.exists():
                shutil.copymode(target, partial)
            yield stream.write
        partial.replace(target)
    except OSError as error:
        raise InputError(f"{output} cannot be written: {error.strerror}.") from None
    finally:
        if partial.exists():
            partial.unlink()


def _print(text: str) -> None:
    if sys.stdout.isatty():
        print(printable(text), end="", flush=True)
    else:
        sys.stdout.buffer.write(text.encode())
        sys.stdout.buffer.flush()
