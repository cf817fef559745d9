"""Runs `extract.py` within limits, and tidies the text that it finds."""

import json
import re
import subprocess
import sys
import time
import unicodedata
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import NamedTuple

from chains.runtime.lanes import stop_if_abandoned
from chains.translation.formats import refusals
from chains.translation.formats.office.paragraphs import MAX_CHARACTERS, MAX_PASSAGES

MAX_PAGES = 3_000
MAX_SECONDS = 120
MAX_MEMORY_BYTES = 2 * 1024 * 1024 * 1024

_BROKEN, _LOCKED, _DAMAGED, _TOO_MUCH_TEXT = 1, 10, 11, 13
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
    return [_page(line) for line in _extracted(data).splitlines()]


def _extracted(data: bytes) -> bytes:
    limits = map(str, (MAX_PAGES, MAX_CHARACTERS, MAX_MEMORY_BYTES, MAX_SECONDS))
    command = [sys.executable, "-P", str(Path(__file__).with_name("extract.py")), *limits]
    deadline = time.monotonic() + MAX_SECONDS
    output, complaint = None, b""
    with TemporaryFile() as source:
        source.write(data)
        source.seek(0)
        with subprocess.Popen(
            command, stdin=source, stdout=subprocess.PIPE, stderr=subprocess.PIPE
        ) as child:
            try:
                while output is None and time.monotonic() < deadline:
                    stop_if_abandoned()
                    with suppress(subprocess.TimeoutExpired):
                        output, complaint = child.communicate(timeout=0.2)
            finally:
                child.kill()
    if child.returncode == _BROKEN and output is not None:
        raise RuntimeError(f"Reading a PDF failed: {complaint[-2000:].decode(errors='replace')}")
    if child.returncode == _LOCKED:
        raise refusals.locked()
    if child.returncode == _DAMAGED:
        raise refusals.damaged("Acrobat Reader", ".pdf")
    if child.returncode == _TOO_MUCH_TEXT:
        raise refusals.too_much_text(MAX_CHARACTERS, MAX_PASSAGES)
    if child.returncode or output is None:
        raise refusals.pdf_too_heavy(MAX_PAGES, MAX_SECONDS, MAX_MEMORY_BYTES)
    return output


def _page(line: bytes) -> Page:
    stop_if_abandoned()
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
