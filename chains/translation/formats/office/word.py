"""Word documents."""

import io
import zipfile
from collections.abc import Sequence

from lxml import etree

from chains.errors import InputError
from chains.text.languages import Language
from chains.translation.document.open_file import OpenFile
from chains.translation.document.passage import Part, Passage
from chains.translation.formats.text import read_text

_W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_BODY = "word/document.xml"


def open_document(data: bytes, suffix: str, budget: int, language: Language) -> OpenFile:
    try:
        archive = zipfile.ZipFile(io.BytesIO(data))
        root = etree.fromstring(archive.read(_BODY), etree.XMLParser(resolve_entities=False))
    except (zipfile.BadZipFile, KeyError, etree.XMLSyntaxError):
        raise InputError("The file is damaged. Open it in Word and save it again.") from None
    parts: list[Part] = []
    places = []
    for number, paragraph in enumerate(root.iter(f"{_W}p"), 1):
        texts = paragraph.findall(f"{_W}r/{_W}t")
        first = len(parts)
        parts += filter(None, read_text("".join(text.text or "" for text in texts), budget))
        places.append((texts, first, len(parts)))
        for part in parts[first:]:
            if isinstance(part, Passage):
                part.where = f"Paragraph {number}"

    def write(pieces: Sequence[str]) -> bytes:
        for texts, first, end in places:
            for text in texts:
                text.text = "".join(pieces[first:end]) if text is texts[0] else ""
        written = io.BytesIO()
        with zipfile.ZipFile(written, "w", zipfile.ZIP_DEFLATED) as copy:
            for name in archive.namelist():
                copy.writestr(name, etree.tostring(root) if name == _BODY else archive.read(name))
        return written.getvalue()

    return OpenFile(parts, suffix, write)
