"""Runs `extract.py` within limits, and tidies the text that it finds."""

import json
import re
import unicodedata
from pathlib import Path
from typing import NamedTuple

from chains.errors import TooLargeError
from chains.runtime.child_process import ChildEndedError, ChildError, ChildProcess
from chains.runtime.lanes import stop_if_abandoned
from chains.translation.formats import refusals
from chains.translation.formats.office.paragraphs import MAX_CHARACTERS, MAX_PASSAGES

MAX_PAGES = 3_000
MAX_SECONDS = 120
MAX_MEMORY_BYTES = 2 * 1024 * 1024 * 1024

# Ligatures, the radicals that many Chinese PDFs have for characters, and Arabic's joined forms.
_STAND_INS = re.compile("[\u2e80-\u2fdf\ufb00-\ufdff\ufe70-\ufefc]+")
_UNREADABLE = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffd-\uffff]")
_PRIVATE = re.compile("[\ue000-\uf8ff]")
_PRIVATE_BULLET = re.compile("^[\uf000-\uf0ff](?= |$)")


class Fragment(NamedTuple):
    """Some of a line. `order` is its place in the order in which the page is drawn."""

    left: float
    top: float
    right: float
    bottom: float
    size: float
    is_bold: bool
    text: str
    order: int = 0


class Page(NamedTuple):
    """`aside` is text at an angle to the rest. `is_unread` marks a scan, or garbled text."""

    fragments: list[Fragment]
    aside: str
    is_unread: bool


def read_pages(data: bytes) -> list[Page]:
    script = Path(__file__).with_name("extract.py")
    try:
        with ChildProcess(script, memory=MAX_MEMORY_BYTES, check_wanted=stop_if_abandoned) as child:
            lines = child.stream(data, MAX_PAGES, MAX_CHARACTERS, seconds=MAX_SECONDS)
            return [_page(line) for line in lines]
    except ChildError as error:
        if error.kind == "LockedError":
            raise refusals.locked() from None
        if error.kind == "PdfiumError":
            raise refusals.damaged("Acrobat Reader", ".pdf") from None
        if error.kind == "TooMuchTextError":
            raise refusals.too_much_text(MAX_CHARACTERS, MAX_PASSAGES) from None
        if isinstance(error, ChildEndedError) or error.kind in ("TooManyPagesError", "MemoryError"):
            raise TooLargeError.of(
                "documents.pdf_too_heavy",
                "The PDF has more than {pages:,} pages, or takes more than {seconds} s or "
                "{megabytes:,} MB of memory to read. Split it, or print it to a new PDF.",
                pages=MAX_PAGES,
                seconds=MAX_SECONDS,
                megabytes=MAX_MEMORY_BYTES >> 20,
            ) from None
        raise


def _page(line: str) -> Page:
    found, aside, is_picture = json.loads(line)
    fragments = [Fragment(*each)._replace(order=order) for order, each in enumerate(found)]
    text = "".join(fragment.text for fragment in fragments)
    # A font with no map back to characters gives the numbers of its glyphs.
    if len(_UNREADABLE.findall(text)) * 10 + len(_PRIVATE.findall(text)) * 2 > len(text) + 20:
        return Page([], "", is_unread=True)
    tidied = (each._replace(text=_tidy(each.text), size=each.size or 1) for each in fragments)
    return Page([each for each in tidied if each.text], _tidy(aside), is_picture)


def _tidy(text: str) -> str:
    text = _STAND_INS.sub(lambda found: unicodedata.normalize("NFKC", found[0]), text)
    return " ".join(_UNREADABLE.sub("", _PRIVATE_BULLET.sub("•", text)).split())
