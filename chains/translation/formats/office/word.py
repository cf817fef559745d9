"""Word documents: the body, tables, headers, footers, notes, comments, text boxes and SmartArt."""

import re
from collections.abc import Callable, Sequence
from functools import partial

from chains.notices import Notice
from chains.translation.document.passage import Where, named
from chains.translation.document.reader import OpenFile, ReadOptions
from chains.translation.formats.office.drawing import CHARTS_LEFT, DIAGRAMS, DRAWING, Shapes
from chains.translation.formats.office.locales import Locale, locale_of
from chains.translation.formats.office.markup import find_all, next_element
from chains.translation.formats.office.package import Package, namespace_of
from chains.translation.formats.office.paragraphs import Reader, Template, fill, is_changed
from chains.translation.formats.office.word_items import TRACKED, Fields, Items, unbound
from chains.translation.formats.office.word_runs import WordRuns

_WORD = namespace_of("w", "wordprocessingml")
_STORIES = ("header", "footer", "footnotes", "endnotes", "comments")
_MARGINS = {
    "header": Notice("places.header", "Header"),
    "footer": Notice("places.footer", "Footer"),
}
_NOTES: dict[str, Callable[[int], str]] = {
    "footnote": lambda n: Notice("places.footnote", "Footnote {n}", n=n),
    "endnote": lambda n: Notice("places.endnote", "Endnote {n}", n=n),
    "comment": lambda n: Notice("places.comment", "Comment {n}", n=n),
}
_SMART_ART = Notice("places.smart_art", "SmartArt")
_TRACKED_INSERTIONS = Notice(
    "documents.tracked_insertions",
    "Tracked insertions are left in the source language. To have them translated, accept the "
    "changes in Word first.",
)
_IMPORTED_TEXT = Notice(
    "documents.imported_text",
    "Text that the document imports from an embedded file is left in the source language. To "
    "have it translated, save the document again in Word first.",
)
# Stands for a text box's paragraphs while the paragraph that holds the box is read.
_BOX = re.compile("\x02(\\d+)\x02")
_LANDMARK = re.compile(r"<(/?)w:(tbl|tr|tc|footnote|endnote|comment)(?=[\s>])([^>]*)>")


def open_word(data: bytes, suffix: str, options: ReadOptions) -> OpenFile:
    package = Package(data, suffix, "Word")
    main, body = package.main(_WORD, "w:document")
    locale = locale_of(options.language)
    reader = Reader(options.budget)
    stories = _Stories(reader, locale)
    templates = {main: stories.read(body, "")}
    shapes = Shapes(reader, locale)
    for _, kind, name in package.links(main, *_STORIES, *DIAGRAMS):
        if name in templates:
            continue
        if kind in DIAGRAMS:
            templates[name] = shapes.read(package.xml(name, DRAWING), _SMART_ART)
        else:
            templates[name] = stories.read(package.xml(name, _WORD), _MARGINS.get(kind, ""))
    styles = {
        link.name: stories.runs.styles(package.xml(link.name, _WORD))
        for link in (package.links(main, "styles") if locale.fonts else ())
    }
    warnings = [_TRACKED_INSERTIONS] if stories.items.has_insertions else []
    if package.links(main, "aFChunk"):
        warnings.append(_IMPORTED_TEXT)
    if package.links(main, "chart"):
        warnings.append(CHARTS_LEFT)
    package.check_unread_parts()

    def write(pieces: Sequence[str]) -> bytes:
        boxes = any(is_changed(box, pieces) for box in stories.boxes)
        changed = {
            name: stories.fill(template, pieces)
            for name, template in templates.items()
            if boxes or is_changed(template, pieces)
        }
        return package.write(changed and styles | changed)

    return OpenFile(reader.parts, suffix, write, warnings)


class _Stories:
    """A story is a sequence of paragraphs and tables, such as the body or a text box."""

    def __init__(self, reader: Reader, locale: Locale) -> None:
        self.runs = WordRuns(locale)
        self.items = Items()
        self.boxes: list[Template] = []
        self._reader = reader
        # Word writes each box twice, for new readers and for old. Both are one box here.
        self._numbers: dict[str, int] = {}
        self._unread: dict[int, str] = {}

    def read(self, xml: str, name: str) -> Template:
        xml = self._without_boxes(xml)
        template: Template = []
        fields, place = Fields(), _Place(name)
        position = 0
        for paragraph in find_all(xml, "w:p"):
            gap, inner = xml[position : paragraph.start], paragraph.inner
            whole, position = xml[position : paragraph.end], paragraph.end
            start = _end_of_properties(inner)
            head = unbound(gap) + paragraph.head + inner[:start]
            items = list(fields.gather(self.items.of(inner[start:]), inner))
            where = place.of(gap, has_text="</w:t>" in inner)
            template.append(self._reader.read(items, self.runs, where, whole, head, "</w:p>"))
            for item in items if "\x02" in inner else ():
                for number in map(int, _BOX.findall(item.xml) if item.text != TRACKED else ()):
                    if box := self._unread.pop(number, ""):
                        inside = Notice(
                            "places.text_box", "{holder}, text box", holder=named(where)
                        )
                        self.boxes[number] = self.read(box, inside)
        return [*template, xml[position:]]

    def fill(self, template: Template, pieces: Sequence[str]) -> str:
        xml = fill(template, pieces)
        if not self.boxes:
            return xml
        return _BOX.sub(lambda found: self.fill(self.boxes[int(found[1])], pieces), xml)

    def _without_boxes(self, xml: str) -> str:
        kept = []
        position = 0
        for box in find_all(xml, "w:txbxContent"):
            number = self._numbers.setdefault(box.inner, len(self.boxes))
            if number == len(self.boxes):
                self.boxes.append([box.inner])
                self._unread[number] = box.inner
            kept += [xml[position : box.start], box.head, f"\x02{number}\x02", box.tail]
            position = box.end
        return "".join([*kept, xml[position:]])


def _end_of_properties(paragraph: str) -> int:
    if paragraph.startswith("<w:pPr>") and "<w:pPrChange" not in paragraph:
        return paragraph.index("</w:pPr>") + len("</w:pPr>")
    first = next_element(paragraph) if "<w:pPr" in paragraph else None
    return first.end if first and first.name == "w:pPr" else 0


class _Place:
    """Names each paragraph of a story as a person would look for it. Empty ones are not counted."""

    def __init__(self, story: str) -> None:
        self._story = story
        self._paragraphs = self._notes = self._tables = self._depth = self._row = self._cell = 0

    def of(self, gap: str, *, has_text: bool) -> Where:
        """`gap` is the XML since the last paragraph."""
        for closes, name, attributes in _LANDMARK.findall(gap):
            if name == "tbl":
                self._depth += -1 if closes else 1
                if self._depth == 1 and not closes:
                    self._tables, self._row = self._tables + 1, 0
            elif closes or self._depth > 1:
                continue
            elif name == "tr":
                self._row, self._cell = self._row + 1, 0
            elif name == "tc":
                self._cell += 1
            elif "eparator" not in attributes and "continuationNotice" not in attributes:
                self._notes += 1
                self._story = _NOTES[name](self._notes)
        if self._story:
            return self._story
        if self._depth:
            return partial(_cell_place, self._tables, self._row, self._cell)
        self._paragraphs += has_text
        return partial(paragraph_place, self._paragraphs or 1)


def paragraph_place(n: int) -> str:
    return Notice("places.paragraph", "Paragraph {n}", n=n)


def _cell_place(table: int, row: int, column: int) -> str:
    return Notice(
        "places.cell",
        "Table {table}, row {row}, column {column}",
        table=table,
        row=row,
        column=column,
    )
