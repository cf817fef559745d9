"""Whole files. A file's name gives its format."""

from importlib import import_module
from pathlib import PurePath

from chains.text.languages import find_language
from chains.translation.document.open_file import OpenFile
from chains.translation.formats import refusals
from chains.translation.formats.text_file import open_text_file
from chains.translation.schemas import Format

MAX_FILE_BYTES = 200 * 1024 * 1024

TEXT_FORMATS: dict[str, Format] = {
    **dict.fromkeys(("", ".txt", ".text"), "text"),
    **dict.fromkeys((".md", ".markdown", ".mdx"), "markdown"),
    **dict.fromkeys((".html", ".htm", ".xhtml"), "html"),
    **dict.fromkeys((".json", ".arb"), "json"),
    **dict.fromkeys((".yml", ".yaml"), "yaml"),
    **dict.fromkeys((".po", ".pot"), "po"),
    **dict.fromkeys((".xlf", ".xliff"), "xliff"),
    ".srt": "srt",
    ".vtt": "vtt",
}
# Each module has an `open_document`, and is imported on first use.
_DOCUMENT_FORMATS = {
    **dict.fromkeys((".docx", ".docm", ".dotx"), "office.word"),
    **dict.fromkeys((".pptx", ".pptm", ".ppsx", ".potx"), "office.slides"),
    **dict.fromkeys((".xlsx", ".xlsm", ".xltx"), "office.workbook"),
    ".pdf": "pdf.document",
}
_SAVED_AS = {
    **dict.fromkeys((".doc", ".dot", ".rtf", ".odt", ".wps"), ("Word", ".docx")),
    **dict.fromkeys((".ppt", ".pps", ".odp", ".dps"), ("PowerPoint", ".pptx")),
    **dict.fromkeys((".xls", ".xlsb", ".ods", ".et"), ("Excel", ".xlsx")),
}
SUFFIXES = (*_DOCUMENT_FORMATS, *filter(None, TEXT_FORMATS))


def open_file(
    name: str, data: bytes, budget: int, language: str, *, attributes: bool = True
) -> OpenFile:
    """`budget` is the greatest weight of a passage, and `language` the target, as people write it.

    The same arguments give the same parts. This and `write` are heavy: run them in a lane.
    """
    suffix = PurePath(name.strip()).suffix.lower()
    if len(data) > MAX_FILE_BYTES:
        raise refusals.too_large(MAX_FILE_BYTES)
    if suffix in _SAVED_AS:
        raise refusals.old_binary(*_SAVED_AS[suffix])
    if suffix in _DOCUMENT_FORMATS:
        module = import_module(f"{__package__}.{_DOCUMENT_FORMATS[suffix]}")
        opened: OpenFile = module.open_document(data, suffix, budget, find_language(language))
        return opened
    if suffix in TEXT_FORMATS:
        format, target = TEXT_FORMATS[suffix], find_language(language)
        return open_text_file(data, suffix, format, budget, target, attributes=attributes)
    raise refusals.unknown_suffix(suffix, list(SUFFIXES))
