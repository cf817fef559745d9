"""Files that are text. Whatever their encoding, they are written as UTF-8."""

from collections.abc import Sequence

from chains.errors import TooLargeError
from chains.notices import Notice
from chains.text.decoding import decode
from chains.text.languages import Language
from chains.translation.document.asides import Asides
from chains.translation.document.open_file import OpenFile
from chains.translation.document.passage import Part, Passage
from chains.translation.formats import read
from chains.translation.schemas import Format

MAX_TEXT_BYTES = 10 * 1024 * 1024
# Each of these may open a tag or a placeholder, which takes a kilobyte while it is read.
MAX_MARKS = 500_000
_MARKS = "<{%&"
MAX_PASSAGES = 100_000


def open_text_file(
    data: bytes, suffix: str, format: Format, budget: int, language: Language, *, attributes: bool
) -> OpenFile:
    if len(data) > MAX_TEXT_BYTES:
        raise _too_large()
    name = Notice("formats.the_file", "The file")
    text = decode(data, name)
    return open_text(text, suffix, format, budget, language, attributes=attributes)


def open_text(
    text: str, suffix: str, format: Format, budget: int, language: Language, *, attributes: bool
) -> OpenFile:
    if sum(map(text.count, _MARKS)) > MAX_MARKS:
        raise _too_large()
    parts: list[Part] = []
    warnings: list[str] = []
    count = 0
    for part in read(text, format, budget, language, attributes=attributes, warn=warnings.append):
        parts.append(part)
        if (count := count + isinstance(part, Passage)) > MAX_PASSAGES:
            raise _too_large()

    def write(pieces: Sequence[str]) -> bytes:
        whole = "".join(pieces)
        placed = Asides().placed(whole) if attributes and format == "html" else whole
        # JSON can spell half of a surrogate pair, and is the only format that can.
        return placed.encode(errors="backslashreplace")

    # A template with translations in it is a catalogue.
    return OpenFile(parts, ".po" if suffix == ".pot" else suffix, write, warnings)


def _too_large() -> TooLargeError:
    return TooLargeError(
        Notice(
            "formats.text_too_large",
            "A text file may have up to {size} MB, {passages:,} passages and {marks:,} tags or "
            "placeholders. Split it.",
            marks=MAX_MARKS,
            size=MAX_TEXT_BYTES >> 20,
            passages=MAX_PASSAGES,
        )
    )
