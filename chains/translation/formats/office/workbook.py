"""Excel workbooks. A text cell is only ever written as text, so it cannot become a formula."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

from chains.notices import Notice
from chains.runtime.lanes import stop_if_abandoned
from chains.text.characters import has_letters
from chains.translation.document.reader import OpenFile, ReadOptions
from chains.translation.formats.office.formula_terms import FormulaTerms
from chains.translation.formats.office.items import Item, Style, text_items
from chains.translation.formats.office.markup import (
    attribute,
    children,
    escape,
    find,
    find_all,
    unescape,
    with_attribute,
)
from chains.translation.formats.office.package import Package, namespace_of
from chains.translation.formats.office.paragraphs import (
    Paragraph,
    Reader,
    Template,
    changed_parts,
    is_changed,
)

_SHEETS = namespace_of(None, "spreadsheetml")
_TEXT_CELL = re.compile(
    r"""<c(\s[^>]*?(?<=\s)t\s*=\s*["'](?:s|inlineStr|str)["'][^>]*+)(?<!/)>\s*+"""
    r"<(v|is)(?:\s[^>]*+)?(?<!/)>"
)
_TABLE_COLUMN = re.compile(r"""<tableColumn\s(?:[^>"']++|"[^"]*+"|'[^']*+')*+>""")
# A table repeats these cells' texts, and Excel calls the file damaged if they differ.
_LABELS = ("name", "totalsRowLabel")
_LINE_FEED = re.compile("_x000a_", re.IGNORECASE)
_INVISIBLE = {"charset", "family", "scheme", "rFont", "name"}


def open_workbook(data: bytes, suffix: str, options: ReadOptions) -> OpenFile:
    package = Package(data, suffix, "Excel")
    main, book = package.main(_SHEETS, "workbook")
    listed = {link.id: link.name for link in package.links(main, "worksheet")}
    titles = {
        listed[id]: attribute(sheet.head, "name")
        for sheet in find_all(book, "sheet")
        if (id := attribute(sheet.head, r"\w+:id")) in listed
    }
    sheets = {name: package.xml(name, _SHEETS) for name in titles}
    tables = {
        link.name: package.xml(link.name, _SHEETS)
        for name in titles
        for link in package.links(name, "table")
    }
    terms = FormulaTerms()
    for xml in (book, *sheets.values(), *tables.values()):
        terms.learn(xml)
    for link in package.links(main, "pivotCacheDefinition"):
        terms.learn_pivot_cache(package.xml(link.name, _SHEETS))
    shared = {
        link.name: package.xml(link.name, _SHEETS) for link in package.links(main, "sharedStrings")
    }
    reader = Reader(options.budget)
    fonts = _cell_fonts(package, main)
    cells = _Cells(reader, terms, "".join(shared.values()), "".join(tables.values()), fonts)
    templates = {name: cells.read_sheet(xml, titles[name]) for name, xml in sheets.items()}
    templates |= {name: cells.shared_strings(xml) for name, xml in shared.items()}
    package.check_unread_parts()

    def write(pieces: Sequence[str]) -> bytes:
        pieces, labels = cells.with_distinct_labels(pieces)
        changed = changed_parts(templates, pieces)
        if labels:
            changed |= {name: _relabelled(xml, labels) for name, xml in tables.items()}
        if changed and terms.has_formulas and (calculation := find(book, "calcPr")):
            # A formula that shows another cell's text has the old text saved as its value.
            anew = with_attribute(calculation.head, "fullCalcOnLoad", "1")
            changed[main] = book.replace(calculation.head, anew, 1)
        return package.write(changed)

    if not cells.kept:
        return OpenFile(reader.parts, suffix, write)
    warning = Notice(
        "documents.cells_kept",
        "Texts that formulas, drop-down lists or pivot tables look for are left as they are, so "
        "that results do not change: {count:,}, the first in {first}.",
        count=len(cells.kept),
        first=cells.kept[0],
    )
    return OpenFile(reader.parts, suffix, write, [warning])


def _cell_fonts(package: Package, main: str) -> dict[str, str]:
    """The XML of each cell format's font, by the format's index."""
    styles = "".join(package.xml(link.name, _SHEETS) for link in package.links(main, "styles"))
    listed, formats = find(styles, "fonts"), find(styles, "cellXfs")
    if not listed or not formats:
        return {}
    fonts = {str(n): font.xml for n, font in enumerate(find_all(listed.inner, "font"))}
    return {
        str(n): fonts.get(attribute(each.head, "fontId"), "")
        for n, each in enumerate(find_all(formats.inner, "xf"))
    }


class _Cells:
    """Each different text is read once, at the first cell that has it."""

    def __init__(
        self, reader: Reader, terms: FormulaTerms, shared: str, tables: str, fonts: dict[str, str]
    ) -> None:
        self.kept: list[str] = []
        self._fonts = fonts
        self._reader = reader
        self._terms = terms
        self._shared = {str(n): each.inner for n, each in enumerate(find_all(shared, "si"))}
        self._read: dict[str, Paragraph | str] = {}
        self._labels: dict[str, Paragraph | str] = {
            _label(column, name): "" for column in _TABLE_COLUMN.findall(tables) for name in _LABELS
        }
        self._style = lru_cache(maxsize=None)(_style_of)

    def read_sheet(self, xml: str, title: str) -> Template:
        template: Template = []
        position = 0
        for cell in _TEXT_CELL.finditer(xml):
            stop_if_abandoned()
            end = xml.index(f"</{cell[2]}>", cell.end())
            content = xml[cell.end() : end]
            is_value = cell[2] == "v" and attribute(cell[1], "t") == "str"
            is_shared = cell[2] == "v" and not is_value
            inner = self._shared.get(content.strip(), "") if is_shared else content
            inner = f"<t>{inner}</t>" if is_value else inner
            if inner not in self._read:
                where = f"{title}!{attribute(cell[1], 'r')}".removesuffix("!")
                font = self._fonts.get(attribute(cell[1], "s") or "0")
                self._read[inner] = self._read_text(inner, where, font or "<font/>")
            if not is_shared and isinstance(text := self._read[inner], Paragraph):
                if is_value:
                    # Some programs save text as a formula's value, with no formula.
                    head = with_attribute(f"<c{cell[1]}>", "t", "inlineStr") + "<is>"
                    whole = xml[cell.start() : end + len("</v>")]
                    text = text._replace(xml=whole, head=head, tail="</is>")
                start, end = (cell.start(), end + len("</v>")) if is_value else (cell.end(), end)
                template += [xml[position:start], text]
                position = end
        return [*template, xml[position:]]

    def shared_strings(self, xml: str) -> Template:
        template: Template = []
        position = 0
        for found in find_all(xml, "si"):
            if isinstance(text := self._read.get(found.inner), Paragraph):
                template += [xml[position : found.start] + found.head, text]
                position = found.end - len(found.tail)
        return [*template, xml[position:]]

    def _read_text(self, inner: str, where: str, font: str) -> Paragraph | str:
        text = _text_of(inner)
        if not has_letters(text):
            return inner
        if text in self._terms:
            self.kept.append(where)
            return inner
        if text not in self._labels:
            return self._reader.read(self._items(inner, font), self, where, inner, "", "")
        if not self._labels[text]:
            items = text_items(text, Style(), self)
            self._labels[text] = self._reader.read(items, self, where, inner, "", "")
        label = self._labels[text]
        return label._replace(xml=inner) if isinstance(label, Paragraph) else inner

    def _items(self, inner: str, font: str) -> Iterator[Item]:
        # Excel omits the cell's own font in the first run, and writes it out in the others.
        plain = self._style(font)._replace(xml="")
        for child in children(inner):
            if child.name == "t":
                yield from text_items(unescape(child.inner), plain, self)
            elif child.name == "r" and (text := find(child.inner, "t")):
                properties = find(child.inner, "rPr")
                style = self._style(properties.xml) if properties else plain
                yield from text_items(unescape(text.inner), style, self)

    def with_distinct_labels(self, pieces: Sequence[str]) -> tuple[list[str], dict[str, str]]:
        """The pieces, with spaces added where two columns would get one name, and the new names."""
        pieces = list(pieces)
        changed = {
            old: label
            for old, label in self._labels.items()
            if isinstance(label, Paragraph) and is_changed([label], pieces)
        }
        owners = {old.casefold(): old.casefold() for old in self._labels if old not in changed}
        labels = {}
        for old, label in changed.items():
            new = _text_of(label.write(pieces))
            while owners.setdefault(new.casefold(), old.casefold()) != old.casefold():
                pieces[label.first + len(label.untranslated) - 1] += " "
                new += " "
            labels[old] = new
        return pieces, labels

    def run(self, style: Style, text: str) -> str:
        return f'<r>{style.xml}<t xml:space="preserve">{escape(text)}</t></r>'

    def paragraph(self, head: str, runs: str, tail: str) -> str:
        if "<rPr" not in runs:
            runs = f'<t xml:space="preserve">{escape(_text_of(runs))}</t>'
        return head + runs + tail


def _style_of(xml: str) -> Style:
    inside = [each for each in children(next(children(xml)).inner) if each.name not in _INVISIBLE]
    return Style(xml, frozenset(each.xml for each in inside), "<u" in xml)


def _text_of(inner: str) -> str:
    """A cell's text, without the pronunciation guide that may follow it."""
    return "".join(unescape(each.inner) for each in find_all(inner.partition("<rPh")[0], "t"))


def _label(column: str, name: str) -> str:
    return _LINE_FEED.sub("\n", attribute(column, name))


def _relabelled(table: str, labels: dict[str, str]) -> str:
    def relabel(found: re.Match[str]) -> str:
        column = found[0]
        for name in _LABELS:
            if new := labels.get(_label(column, name)):
                column = with_attribute(column, name, new.replace("\n", "_x000a_"))
        return column

    return _TABLE_COLUMN.sub(relabel, table)
