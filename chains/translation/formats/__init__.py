"""Each reader yields a document as passages to translate and the fixed text between them."""

from collections.abc import Callable, Iterator
from importlib import import_module

from chains.text.languages import Language
from chains.translation.document.passage import Part
from chains.translation.formats.html import read_html
from chains.translation.formats.text import read_text
from chains.translation.schemas import Format

# The module and function of each reader that takes the text, a budget and the target language.
# They are imported on first use: their parsers take longer to load than the rest of this package.
_READERS: dict[Format, tuple[str, str]] = {
    "markdown": ("markdown", "read_markdown"),
    "html": ("web_page", "read_web_page"),
    "srt": ("subtitles", "read_srt"),
    "vtt": ("subtitles", "read_vtt"),
    "json": ("locale_file", "read_locale_file"),
    "yaml": ("yaml_file", "read_yaml"),
    "po": ("gettext.catalogue", "read_po"),
    "xliff": ("xliff", "read_xliff"),
}
_MAY_WARN = ("html", "po", "xliff")
_ANY_LANGUAGE = Language("")


def read(
    text: str,
    format: Format,
    budget: int,
    language: Language = _ANY_LANGUAGE,
    *,
    attributes: bool = False,
    warn: Callable[[str], None] = lambda _: None,
) -> Iterator[Part]:
    """`language` is the target. With `attributes`, the pieces of HTML go through `Asides`.

    `warn` is told of text that a reader leaves alone, where a person might expect otherwise.
    """
    if text.startswith("\ufeff"):
        yield "\ufeff"
    text = text.removeprefix("\ufeff")
    if format == "text":
        parts = read_text(text, budget)
    elif format == "html" and not attributes:
        parts = read_html(text, budget)
    else:
        module, reader = _READERS[format]
        function = getattr(import_module(f"{__name__}.{module}"), reader)
        options = {"warn": warn} if format in _MAY_WARN else {}
        parts = function(text, budget, language, **options)
    yield from filter(None, parts)
