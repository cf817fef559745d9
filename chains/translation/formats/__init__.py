"""The table of formats, and the way into their readers.

A reader gives a document as passages to translate and the fixed text between them.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from pkgutil import resolve_name
from typing import Literal, NamedTuple

from chains.errors import InputError, TooLargeError
from chains.notices import Notice
from chains.text.decoding import decode
from chains.text.languages import find_language
from chains.translation.document.passage import Part, Passage
from chains.translation.document.reader import OpenFile, ReadOptions
from chains.translation.document.subflows import Subflows
from chains.translation.formats import refusals

MAX_FILE_BYTES = 200 * 1024 * 1024
MAX_TEXT_BYTES = 10 * 1024 * 1024
MAX_TEXT_PASSAGES = 100_000
# Each of these may open a tag or a placeholder, which takes a kilobyte while it is read.
MAX_MARKS = 500_000
_MARKS = "<{%&"


class Format(NamedTuple):
    """`reader` is a function under this package, imported on first use: parsers are slow to load.

    A binary format's reader takes the bytes, the suffix and `ReadOptions`, and gives an `OpenFile`.
    Any other takes the text and `ReadOptions`, and yields parts.
    """

    kind: Literal["binary", "text", "locale"]
    reader: str
    suffixes: tuple[str, ...]


FORMATS = {
    "word": Format("binary", "office.word:open_word", (".docx", ".docm", ".dotx")),
    "slides": Format("binary", "office.slides:open_slides", (".pptx", ".pptm", ".ppsx", ".potx")),
    "workbook": Format("binary", "office.workbook:open_workbook", (".xlsx", ".xlsm", ".xltx")),
    "pdf": Format("binary", "pdf.document:open_pdf", (".pdf",)),
    "text": Format("text", "plain_text:read_plain_text", (".txt", ".text")),
    "markdown": Format("text", "markdown.reader:read_markdown", (".md", ".markdown", ".mdx")),
    "html": Format("text", "web.page:read_html", (".html", ".htm", ".xhtml")),
    "srt": Format("text", "subtitles:read_srt", (".srt",)),
    "json": Format("locale", "locale_files.json_file:read_json", (".json", ".arb")),
    "vtt": Format("text", "subtitles:read_vtt", (".vtt",)),
    "yaml": Format("locale", "locale_files.yaml_file:read_yaml", (".yml", ".yaml")),
    "po": Format("locale", "locale_files.po_file:read_po", (".po", ".pot")),
    "xliff": Format("locale", "locale_files.xliff:read_xliff", (".xlf", ".xliff")),
}
SUFFIXES = {suffix: name for name, each in FORMATS.items() for suffix in each.suffixes}
TEXT_FORMATS = tuple(name for name, each in FORMATS.items() if each.kind != "binary")

# Formats with no reader, and the program and suffix to save them with.
_SAVE_AS = {
    **dict.fromkeys((".doc", ".dot", ".rtf", ".odt", ".wps"), ("Word", ".docx")),
    **dict.fromkeys((".ppt", ".pps", ".odp", ".dps"), ("PowerPoint", ".pptx")),
    **dict.fromkeys((".xls", ".xlsb", ".ods", ".et"), ("Excel", ".xlsx")),
}


def split_name(name: str) -> tuple[str, str]:
    """A file's stem and suffix, without any folder."""
    name = re.split(r"[/\\]", name.strip())[-1]
    stem, dot, suffix = name.rpartition(".")
    return (stem, dot + suffix) if stem else (name, "")


def suffix_of(name: str) -> str:
    return split_name(name)[1].lower().rstrip(".")


def format_of(name: str) -> str:
    suffix = suffix_of(name) or ".txt"
    if suffix in _SAVE_AS:
        raise refusals.old_binary(*_SAVE_AS[suffix])
    if suffix not in SUFFIXES:
        raise InputError.of(
            "documents.unknown_suffix",
            "A {suffix} file cannot be translated. Use one of {known}.",
            suffix=suffix,
            known=list(SUFFIXES),
        )
    return SUFFIXES[suffix]


def read(text: str, format: str, options: ReadOptions) -> Iterator[Part]:
    """Reads lazily. The translated pieces go through `assembler`."""
    if text.startswith("\ufeff"):
        yield "\ufeff"
    reader = resolve_name(f"{__name__}.{FORMATS[format].reader}")
    yield from filter(None, reader(text.removeprefix("\ufeff"), options))


def assembler(format: str, attributes: bool) -> Callable[[str], str]:
    """Makes one document's final text of its translated pieces, which it is given in order."""
    return Subflows().placed if attributes and format == "html" else str


def open_file(
    name: str,
    content: bytes | str,
    budget: int,
    language: str,
    *,
    attributes: bool = True,
    format: str = "",
) -> OpenFile:
    """`language` is the target, as people write it. The name gives the format by default.

    The same arguments give the same parts. This and `write` are heavy: run them in a lane.
    """
    if len(content) > MAX_FILE_BYTES:
        raise TooLargeError.of(
            "documents.too_large",
            "The file is over the limit of {megabytes:,} MB. Split it, or compress its pictures.",
            megabytes=MAX_FILE_BYTES >> 20,
        )
    format, suffix = format or format_of(name), suffix_of(name)
    kind, reader, suffixes = FORMATS[format]
    suffix = suffix if suffix in suffixes else suffixes[0]
    options = ReadOptions(budget, find_language(language), attributes)
    if kind != "binary":
        return _open_text(content, suffix, format, options)
    opened: OpenFile = resolve_name(f"{__name__}.{reader}")(content, suffix, options)
    return opened


def _open_text(content: bytes | str, suffix: str, format: str, options: ReadOptions) -> OpenFile:
    """Whatever a text file's encoding, it is written as UTF-8."""
    if isinstance(content, bytes):
        if len(content) > MAX_TEXT_BYTES:
            raise _text_too_large()
        content = decode(content, Notice("formats.the_file", "The file"))
    if sum(map(content.count, _MARKS)) > MAX_MARKS:
        raise _text_too_large()
    parts: list[Part] = []
    count = 0
    for part in read(content, format, options):
        parts.append(part)
        if (count := count + isinstance(part, Passage)) > MAX_TEXT_PASSAGES:
            raise _text_too_large()

    def write(pieces: Sequence[str]) -> bytes:
        text = assembler(format, options.attributes)("".join(pieces))
        # JSON can spell half of a surrogate pair, and is the only format that can.
        return text.encode(errors="backslashreplace")

    # A template with translations in it is a catalogue.
    return OpenFile(parts, ".po" if suffix == ".pot" else suffix, write, options.warnings)


def _text_too_large() -> TooLargeError:
    return TooLargeError.of(
        "formats.text_too_large",
        "A text file may have up to {size} MB, {passages:,} passages and {marks:,} tags or "
        "placeholders. Split it.",
        marks=MAX_MARKS,
        size=MAX_TEXT_BYTES >> 20,
        passages=MAX_TEXT_PASSAGES,
    )
