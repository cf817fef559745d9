"""A PDF's paragraphs are put in a Word document, which is then translated as any other is."""

import io
from dataclasses import replace

import docx

from chains.errors import InputError
from chains.notices import Notice
from chains.runtime.lanes import stop_if_abandoned
from chains.text.characters import has_letters
from chains.translation.document.passage import Passage, named
from chains.translation.document.reader import OpenFile, ReadOptions
from chains.translation.formats import refusals
from chains.translation.formats.office import word
from chains.translation.formats.office.paragraphs import MAX_CHARACTERS, MAX_PASSAGES
from chains.translation.formats.pdf.pages import read_pages
from chains.translation.formats.pdf.prose import Block, blocks_of

# A scanner's app may stamp each page with a few words of its own.
_STAMP_CHARACTERS = 40


def open_pdf(data: bytes, suffix: str, options: ReadOptions) -> OpenFile:
    pages = read_pages(data)
    blocks = blocks_of(pages)
    text = "".join(text for block in blocks for text in block.texts)
    unread = [number for number, page in enumerate(pages, 1) if page.is_unread]
    is_stamp = len(unread) == len(pages) and len(text) < _STAMP_CHARACTERS
    if is_stamp or not text or (unread and not has_letters(text)):
        raise InputError(
            Notice(
                "documents.scan",
                "The PDF has no text that can be copied: it is a scan, or its letters are drawn as "
                "shapes. Run text recognition (OCR) on it first.",
            ),
            code="no_text",
        )
    if len(blocks) > MAX_PASSAGES:
        raise refusals.too_much_text(MAX_CHARACTERS, MAX_PASSAGES)
    opened = word.open_word(_as_word(blocks), ".docx", options)
    page_of = {word.paragraph_place(n): block.page for n, block in enumerate(blocks, 1)}
    for part in opened.parts:
        if isinstance(part, Passage):
            part.where = Notice("places.page", "Page {n}", n=page_of[named(part.where)])
    warning = Notice(
        "documents.pages_without_text",
        "These pages are scans, or have text that cannot be copied, and that is left out: {pages}. "
        "Run text recognition (OCR) on them first.",
        pages=_ranges(unread),
    )
    return replace(opened, warnings=[warning] if unread else [])


def _as_word(blocks: list[Block]) -> bytes:
    document = docx.Document()
    document.core_properties.author = document.core_properties.comments = ""
    # Adding at the end searches the whole body each time.
    end = document.add_paragraph()
    for block in blocks:
        stop_if_abandoned()
        paragraph = end.insert_paragraph_before("".join(block.texts))
        if block.level:
            paragraph._p.style = f"Heading{block.level}"
    document.element.body.remove(end._p)
    saved = io.BytesIO()
    document.save(saved)
    return saved.getvalue()


def _ranges(numbers: list[int]) -> list[str]:
    listed = set(numbers)
    starts = [number for number in numbers if number - 1 not in listed]
    ends = [number for number in numbers if number + 1 not in listed]
    return [str(a) if a == b else f"{a}–{b}" for a, b in zip(starts, ends, strict=True)]
