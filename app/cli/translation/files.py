"""Sends files to the translator, shows its progress, and writes what comes back."""

import base64
import os
import shutil
import sys
import uuid
from collections.abc import Callable, Container, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any

from app.cli.common import localised, note, printable, progress_bars, warn
from chains.errors import InputError, TooLargeError, UnusableOutputError
from chains.notices import NO_PERMISSION, Notice, cause_of
from chains.runtime.blocking import wait_for

if TYPE_CHECKING:
    from app.wiring import Services

_MOST_LISTED = 50
_NOT_DOCUMENTS = (".", "~$", "node_modules", "__MACOSX")

Options = dict[str, Any]
Result = dict[str, Any]
Write = Callable[[bytes], object]


def translate_text(services: "Services", options: Options, text: str, write: Write) -> bool:
    """Each of these three returns whether everything was translated."""
    result = _translated(services, {**options, "text": text, "name": "text"}, "")
    if len(problems := result["problems"]) == result["progress"][-1]["total"] > 0:
        raise UnusableOutputError(_remark("", problems[0]))
    write(result.get("text", "").encode())
    return _report(result, "")


def translate_file(services: "Services", options: Options, file: Path, output: Path | None) -> bool:
    from chains.translation.formats import TEXT_FORMATS, format_of

    request = _request_for(file, options)
    if output or options["format"] != "auto" or format_of(file.name) in TEXT_FORMATS:
        with destination(output) as write:
            result = _translated(services, request, file.name)
            write(base64.b64decode(result["file"]))
        return _report(result, "")
    if not os.access(file.parent, os.W_OK):
        raise _unwritable(file.parent, NO_PERMISSION)
    result = _translated(services, request, file.name)
    # Someone may have worked on an earlier translation.
    wanted = file.with_name(result["name"])
    names = (wanted.with_stem(f"{wanted.stem} ({n})") if n > 1 else wanted for n in count(1))
    _save(result, next(name for name in names if not name.exists()))
    return _report(result, "")


def translate_folder(
    services: "Services", options: Options, folder: Path, output: Path | None
) -> bool:
    """A file that cannot be read is passed over, but a fault of the service ends the run."""
    from chains.models import traits_of
    from chains.translation import FileRequest
    from chains.translation.file_names import tag_of
    from chains.translation.glossary.terms import terms_for

    wait_for(terms_for(FileRequest(**options, name="any"), services.glossaries))
    own = folder.resolve()
    output = output or own.with_name(f"{own.name}.{tag_of(options['language'])}")
    if own.is_relative_to(output.resolve()) or (output.exists() and not output.is_dir()):
        raise InputError.of(
            "translation.not_a_folder", "Give --output a folder of its own, for a folder."
        )
    files, others = _files_in(folder, output, options["language"])
    if not files:
        raise InputError.of(
            "translation.no_files", "{folder} has no file to translate.", folder=folder
        )
    with _writing(output):
        output.mkdir(parents=True, exist_ok=True)
    taken: set[Path] = set()
    whole, said = 0, set[str]()
    for number, file in enumerate(files, 1):
        inner = file.relative_to(folder)
        try:
            label = f"{number}/{len(files)} {inner}"
            result = _translated(services, _request_for(file, options), label)
        except (InputError, TooLargeError) as error:
            note(Notice("translation.in_file", "{file}: {problem}", file=inner, problem=error))
            continue
        target = _place_for(file, result["name"], output / inner.parent, options, taken)
        with _writing(target):
            target.parent.mkdir(parents=True, exist_ok=True)
        _save(result, target)
        whole += _report(result, str(inner), said)
        said |= {*result["warnings"]} & {*traits_of(services.model).chinese_warnings}
    note(
        Notice(
            "translation.folder_done",
            "{whole:,} of {count:,} files are fully translated. {others:,} others were left out.",
            whole=whole,
            count=len(files),
            others=others,
        )
    )
    return whole == len(files)


def _files_in(folder: Path, output: Path, language: str) -> tuple[list[Path], int]:
    """Those to translate, and how many are of another kind or named as translated already."""
    from chains.text.languages import find_language
    from chains.translation.file_names import language_in
    from chains.translation.formats import SUFFIXES

    def is_wanted(file: Path) -> bool:
        named = language_in(file.name)
        is_done = named and find_language(named["tag"]).code == find_language(language).code
        return file.suffix.lower() in SUFFIXES and file.is_file() and not is_done

    found = []
    for place, folders, names in os.walk(folder):
        folders[:] = sorted(
            name
            for name in folders
            if not name.startswith(_NOT_DOCUMENTS)
            and Path(place, name).resolve() != output.resolve()
        )
        found += [
            Path(place, name) for name in sorted(names) if not name.startswith(_NOT_DOCUMENTS)
        ]
    wanted = list(filter(is_wanted, found))
    return wanted, len(found) - len(wanted)


def _place_for(file: Path, name: str, folder: Path, options: Options, taken: set[Path]) -> Path:
    """A file keeps its name, so that links to it hold, unless that names its language."""
    from chains.translation.file_names import language_in

    suffix = Path(name).suffix
    own = name if language_in(file.name, options["source_language"]) else file.stem + suffix
    # As for report.pdf beside report.docx, and fr.json beside en.json.
    is_converted = suffix != file.suffix and file.with_suffix(suffix).exists()
    is_anothers = is_converted or folder / own in taken
    taken.add(target := folder / (file.name + suffix if is_anothers else own))
    return target


def _request_for(file: Path, options: Options) -> Options:
    return {**options, "name": file.name, "file": base64.b64encode(read_file(file)).decode()}


def _translated(services: "Services", request: Options, label: str) -> Result:
    from rich.markup import escape

    from app.registry import TRANSLATE_FILE
    from chains.runtime.base import add_up

    translator = services.chain(TRANSLATE_FILE)
    title = localised(Notice("translation.translating", "Translating {name}", name=label))
    chunks = []
    with progress_bars(transient=True) as bar:
        task = bar.add_task(escape(printable(title)), total=None)
        for chunk in translator.stream(request):
            chunks.append(chunk)
            for progress in chunk.get("progress", ()):
                bar.update(task, completed=progress["done"], total=progress["total"])
    return dict(add_up(chunks))


def _report(result: Result, file: str, said: Container[str] = ()) -> bool:
    problems, notes = result["problems"], result["notes"]
    for warning in result["warnings"]:
        if warning not in said:
            warn(warning)
    for remark in notes[:_MOST_LISTED]:
        note(Notice("translation.note", "Check: {remark}", remark=_remark(file, remark)))
    for remark in problems[:_MOST_LISTED]:
        note(
            Notice("translation.problem", "Not translated: {remark}", remark=_remark(file, remark))
        )
    if more := sum(len(each[_MOST_LISTED:]) for each in (problems, notes)):
        note(Notice("translation.more", "And {count:,} more.", count=more))
    if problems:
        note(
            Notice(
                "translation.left",
                "Passages left in the source language: {count:,}. Run again to retry.",
                count=len(problems),
            )
        )
    return not problems


def _remark(file: str, remark: dict[str, str]) -> str:
    from chains.text.characters import shorten

    return Notice(
        "translation.remark",
        '{place}, "{text}": {reason}',
        place=list(filter(None, (file, remark["where"]))),
        text=shorten(" ".join(remark["text"].split()), 80),
        reason=remark["reason"],
    )


def read_file(file: Path | None) -> bytes:
    try:
        return file.read_bytes() if file else sys.stdin.buffer.read()
    except OSError as error:
        raise InputError.of(
            "translation.unreadable",
            "{name} cannot be read: {cause}.",
            name=file or Notice("terminal.standard_input", "Standard input"),
            cause=cause_of(error),
        ) from None


def _save(result: Result, target: Path) -> None:
    with destination(target) as write:
        write(base64.b64decode(result["file"]))
    note(Notice("translation.saved", "Saved {name}", name=target))


@contextmanager
def destination(output: Path | None) -> Iterator[Write]:
    """A file is written beside its place and renamed, so it is never there in part."""
    if not output:
        yield show
        return
    target = output.resolve()
    if target.exists() and not target.is_file():
        raise InputError.of(
            "translation.not_a_file",
            "{name} is not a file. Give --output a file's name.",
            name=output,
        )
    partial = target.with_name(f".askserve-{uuid.uuid4().hex}.tmp")
    try:
        with _writing(output):
            with partial.open("xb") as stream:
                if target.exists():
                    shutil.copymode(target, partial)
                yield stream.write
            partial.replace(target)
    finally:
        if partial.exists():
            partial.unlink()


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise _unwritable(path, cause_of(error)) from None


def _unwritable(path: Path, cause: str | None) -> InputError:
    return InputError.of(
        "translation.unwritable", "{name} cannot be written: {cause}.", name=path, cause=cause
    )


def show(data: bytes) -> None:
    if sys.stdout.isatty():
        print(printable(data.decode(errors="replace")), end="", flush=True)
    else:
        sys.stdout.buffer.write(data)
        sys.stdout.buffer.flush()
