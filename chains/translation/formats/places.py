"""Names for places in an Office file or a PDF, as a person would look for them."""

from chains.notices import Notice

HEADER = Notice("places.header", "Header")
FOOTER = Notice("places.footer", "Footer")
SMART_ART = Notice("places.smart_art", "SmartArt")
MASTER = Notice("places.master", "Slide master")


def paragraph(n: int) -> str:
    return Notice("places.paragraph", "Paragraph {n}", n=n)


def cell(table: int, row: int, column: int) -> str:
    return Notice(
        "places.cell",
        "Table {table}, row {row}, column {column}",
        table=table,
        row=row,
        column=column,
    )


def text_box(holder: str) -> str:
    return Notice("places.text_box", "{holder}, text box", holder=holder)


def footnote(n: int) -> str:
    return Notice("places.footnote", "Footnote {n}", n=n)


def endnote(n: int) -> str:
    return Notice("places.endnote", "Endnote {n}", n=n)


def comment(n: int) -> str:
    return Notice("places.comment", "Comment {n}", n=n)


def slide(n: int) -> str:
    return Notice("places.slide", "Slide {n}", n=n)


def slide_notes(n: int) -> str:
    return Notice("places.slide_notes", "Slide {n}, notes", n=n)


def page(n: int) -> str:
    return Notice("places.page", "Page {n}", n=n)
