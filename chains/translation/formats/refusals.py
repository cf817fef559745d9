"""Why a file is refused, or some of it left out, and what to do about it."""

from chains.errors import InputError, TooLargeError
from chains.notices import Notice

TRACKED_INSERTIONS = Notice(
    "documents.tracked_insertions",
    "Tracked insertions are left in the source language. To have them translated, accept the "
    "changes in Word first.",
)
IMPORTED_TEXT = Notice(
    "documents.imported_text",
    "Text that the document imports from an embedded file is left in the source language. To "
    "have it translated, save the document again in Word first.",
)
CHARTS = Notice("documents.charts", "The text in charts is left in the source language.")


def cells_that_formulas_name(count: int, first: str) -> Notice:
    return Notice(
        "documents.cells_kept",
        "Texts that formulas, drop-down lists or pivot tables look for are left as they are, so "
        "that results do not change: {count:,}, the first in {first}.",
        count=count,
        first=first,
    )


def pages_without_text(pages: list[str]) -> Notice:
    return Notice(
        "documents.pages_without_text",
        "These pages are scans, or have text that cannot be copied, and that is left out: {pages}. "
        "Run text recognition (OCR) on them first.",
        pages=pages,
    )


def unknown_suffix(suffix: str, known: list[str]) -> InputError:
    return InputError(
        Notice(
            "documents.unknown_suffix",
            "A {suffix} file cannot be translated. Use one of {known}.",
            suffix=suffix,
            known=known,
        )
    )


def scan() -> InputError:
    return InputError(
        Notice(
            "documents.scan",
            "The PDF has no text that can be copied: it is a scan, or its letters are drawn as "
            "shapes. Run text recognition (OCR) on it first.",
        ),
        code="no_text",
    )


def damaged(program: str, suffix: str) -> InputError:
    return InputError(
        Notice(
            "documents.damaged",
            "The file is damaged, or is not a {suffix} file. Open it in {program} and save it "
            "again as {suffix}.",
            program=program,
            suffix=suffix,
        ),
        code="damaged_file",
    )


def has_doctype() -> InputError:
    return InputError(
        Notice(
            "documents.doctype",
            "The file's XML has a DOCTYPE, which Office never writes and which could read other "
            "files. Open it in Office and save it again.",
        ),
        code="damaged_file",
    )


def locked() -> InputError:
    return InputError(
        Notice(
            "documents.locked",
            "The file is password-protected. Open it, and save a copy without the password.",
        ),
        code="password_protected",
    )


def old_binary(program: str, suffix: str) -> InputError:
    return InputError(
        Notice(
            "documents.old_binary",
            "The file is in a format that cannot be translated. Open it in {program}, WPS or "
            "LibreOffice, and use Save As to make a {suffix} file. Renaming it is not enough.",
            program=program,
            suffix=suffix,
        ),
        code="old_format",
    )


def too_large(limit: int) -> TooLargeError:
    return TooLargeError(
        Notice(
            "documents.too_large",
            "The file is over the limit of {megabytes:,} MB. Split it, or compress its pictures.",
            megabytes=limit >> 20,
        )
    )


def unpacks_too_large(limit: int) -> TooLargeError:
    return TooLargeError(
        Notice(
            "documents.unpacks_too_large",
            "Unpacked, the file is over the limit of {megabytes:,} MB. Split it.",
            megabytes=limit >> 20,
        )
    )


def too_much_xml(limit: int) -> TooLargeError:
    return TooLargeError(
        Notice(
            "documents.too_much_xml",
            "Unpacked, the file's text and tables are over the limit of {megabytes:,} MB. "
            "Split it.",
            megabytes=limit >> 20,
        )
    )


def too_many_members(limit: int) -> TooLargeError:
    return TooLargeError(
        Notice(
            "documents.too_many_members",
            "The file holds more than {limit:,} slides, pictures and other parts. Split it.",
            limit=limit,
        )
    )


def too_much_text(characters: int, passages: int) -> TooLargeError:
    return TooLargeError(
        Notice(
            "documents.too_much_text",
            "The file has more than {characters:,} characters or {passages:,} passages. Split it.",
            characters=characters,
            passages=passages,
        )
    )


def pdf_too_heavy(pages: int, seconds: int, memory: int) -> TooLargeError:
    return TooLargeError(
        Notice(
            "documents.pdf_too_heavy",
            "The PDF has more than {pages:,} pages, or takes more than {seconds} s or "
            "{megabytes:,} MB of memory to read. Split it, or print it to a new PDF.",
            pages=pages,
            seconds=seconds,
            megabytes=memory >> 20,
        )
    )


def text_too_large(size: int, passages: int, marks: int) -> TooLargeError:
    return TooLargeError(
        Notice(
            "formats.text_too_large",
            "A text file may have up to {size} MB, {passages:,} passages and {marks:,} tags or "
            "placeholders. Split it.",
            marks=marks,
            size=size >> 20,
            passages=passages,
        )
    )


def too_deep(limit: int) -> TooLargeError:
    return TooLargeError(
        Notice("formats.too_deep", "It is nested more than {limit} deep.", limit=limit)
    )
