"""Each reader yields a document as passages to translate and the fixed text between them."""

from collections.abc import Callable, Iterator

from chains.translation.document.passage import Part
from chains.translation.formats.html import read_html
from chains.translation.formats.locale_file import read_locale_file
from chains.translation.formats.subtitles import read_subtitles
from chains.translation.formats.text import read_text
from chains.translation.schemas import Format


def _read_markdown(text: str, budget: int) -> Iterator[Part]:
    # Imported on first use: the parser takes longer to load than the rest of this package.
    from chains.translation.formats.markdown import read_markdown

    return read_markdown(text, budget)


_READERS: dict[Format, Callable[[str, int], Iterator[Part]]] = {
    "text": read_text,
    "markdown": _read_markdown,
    "html": read_html,
    "srt": read_subtitles,
    "json": read_locale_file,
}


def read(text: str, format: Format, budget: int) -> Iterator[Part]:
    if text.startswith("\ufeff"):
        yield "\ufeff"
    yield from filter(None, _READERS[format](text.removeprefix("\ufeff"), budget))
