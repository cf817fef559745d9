"""The markup of an .xlsx file.

Parsing a sheet's XML would take several times as long as calamine takes over its values, so it is
searched as bytes. One that is not written as Excel writes it is first parsed and rewritten so.
"""

import html
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import IO
from xml.etree.ElementTree import Element, iterparse

from chains.spreadsheets.markup.formulas import Table, column_of, letters_of, without_tables
from chains.spreadsheets.markup.marks import PLAIN, Markup, Style
from chains.spreadsheets.markup.number_formats import BUILT_IN, number_format
from chains.spreadsheets.markup.package import Package
from chains.spreadsheets.sheet import Merge

_CHUNK, _SAMPLE = 2**20, 2**14
_ADDRESS = re.compile(r"([A-Z]+)\$?(\d+)")
_CELL = rb'<c r="([A-Z]++)(\d++)"'
_NO_ADDRESS = re.compile(rb'<c(?! r=")[\s>/]')
_UNUSUAL_CELL = re.compile(rb'<c(?! r="[A-Z]++\d++"(?: \w++="\w*+")*+ ?/?>(?!\s))[\s>/]')
_ROW = re.compile(rb'<row ([^>]*(?:hidden="[1t]|outlineLevel="[1-9])[^>]*)')
_ATTRIBUTE = re.compile(rb'(\w+)="([^"]*)"')
_FORMULA = re.compile(
    _CELL + rb"[^>]*+><f\b([^>]*+)>(?:(?<=/>)"
    # Most are passed over here: they read their own row, or nothing that may be their own column.
    rb"|(?=[^<]*?[A-Z]IFS?\(|(?![^<]*?(?:[A-Z$]\2(?![\w(])|This Row)))"
    rb"(?=[^<]*?(?:[:[]|\b\1\$?\d))([^<]++))"
)
_MERGE = re.compile(rb"""<mergeCell\s[^>]*?ref=["']([^"']*)""")
_SHARED = re.compile(rb'si="(\d+)"')
_NO_VALUE = re.compile(rb"<f[^>]*+>(?:[^<]*+</f>)?(?:<v ?/>|<v></v>)?</c>")
# An empty text is a value.
_UNSAVED = re.compile(
    _CELL + rb'(?![^>]*"str"><f[^>]*+>(?:[^<]*+</f>)?<v)[^>]*+>' + _NO_VALUE.pattern
)
_ZERO = re.compile(_CELL + rb"[^>]*+><f[^>]*+>[^<]*+</f><v>0</v>")
_WORKED_OUT = re.compile(rb"</f><v>(?!0?<)")


class _UnusualXmlError(Exception):
    pass


class Book:
    def __init__(self, package: Package) -> None:
        self._package = package
        book, links = package.xml(package.workbook), package.links(package.workbook)
        self._parts = {
            sheet.get("name"): links[value].part
            for sheet in book.iterfind("{*}sheets/{*}sheet")
            for key, value in sheet.items()
            if key.endswith("}id") and value in links
        }
        self.hidden_parts = [
            self._parts.get(sheet.get("name"), "")
            for sheet in book.iterfind("{*}sheets/{*}sheet")
            if sheet.get("state", "visible") != "visible"
        ]
        self._styles = {
            b"%d" % number: style
            for part in package.linked(package.workbook, "styles")
            for number, style in enumerate(_styles(package.xml(part)))
            if style != PLAIN
        }
        self._awaits_calculation = any(
            _is_true(each.get("fullCalcOnLoad")) for each in book.iterfind("{*}calcPr")
        )

    def markup(self, title: str, place: int) -> Markup:
        part = self._parts[title]
        tables = [_table(self._package.xml(each)) for each in self._package.linked(part, "table")]
        try:
            with self._package.open(part) as file:
                return self._searched(_as_written(file), tables)
        except _UnusualXmlError:
            with self._package.open(part) as file:
                return self._searched(_rewritten(file), tables)

    def _searched(self, chunks: Iterable[bytes], tables: list[Table]) -> Markup:
        markup, shared = Markup(), dict[bytes, tuple[str, int, int]]()
        numbers = b"|".join(self._styles)
        # A cell that names no style has the first.
        unnamed = rb"|(?![^>]* s=)" if b"0" in self._styles else b""
        styled = re.compile(_CELL + rb'(?:(?: t="\w++")? s="(%b)"%b)' % (numbers, unnamed))
        cells = defaultdict[tuple[bytes, bytes], list[int]](list)
        # Programs that cannot calculate save a 0 with each formula, and ask Excel to calculate.
        zeros: list[tuple[bytes, bytes]] | None = [] if self._awaits_calculation else None
        unsaved = []
        for chunk in chunks:
            for row in _ROW.findall(chunk) if b"hidden=" in chunk or b"Level=" in chunk else ():
                found = dict(_ATTRIBUTE.findall(row))
                level, hidden = int(found.get(b"outlineLevel", 0)), found.get(b"hidden", b"")
                markup.add_row(int(found[b"r"]) - 1, level, _is_true(hidden.decode()))
            for letters, number, style in styled.findall(chunk) if numbers else ():
                cells[letters, style].append(int(number) - 1)
            markup.merges += map(_merge, _MERGE.findall(chunk))
            if b"<f" in chunk:
                _add_formulas(markup, chunk, shared, tables)
                if _NO_VALUE.search(chunk):
                    unsaved += _UNSAVED.findall(chunk)
                if zeros is not None and _WORKED_OUT.search(chunk):
                    zeros = None
                elif zeros is not None:
                    zeros += _ZERO.findall(chunk)
        for letters, number in unsaved + (zeros or []):
            markup.add_unsaved(int(number) - 1, column_of(letters.decode()))
        for (letters, style), rows in cells.items():
            markup.styled[column_of(letters.decode()), self._styles[style or b"0"]] += rows
        return markup


def _merge(written: bytes) -> Merge:
    first, *others = (
        (int(n) - 1, column_of(c)) for c, n in _ADDRESS.findall(written.decode().upper())
    )
    return first, others[-1] if others else first


def _add_formulas(
    markup: Markup, chunk: bytes, shared: dict[bytes, tuple[str, int, int]], tables: list[Table]
) -> None:
    """`shared` has the formulas that later cells repeat, and where each was written."""
    for letters, number, attributes, written in _FORMULA.findall(chunk):
        if not (written or shared):
            continue
        row, column = int(number) - 1, column_of(letters.decode())
        key = found[1] if attributes and (found := _SHARED.search(attributes)) else b""
        if written:
            text = without_tables(html.unescape(written.decode()), row, column, tables)
            if markup.add_formula(text, row, column) and key:
                shared[key] = text, row, column
        elif key in shared:
            text, top, left = shared[key]
            markup.add_formula(text, row, column, row - top, column - left)


def _as_written(file: IO[bytes]) -> Iterator[bytes]:
    """Whole rows, some thousands at a time."""
    rest = file.read(_CHUNK)
    if b'<row r="' not in rest:
        raise _UnusualXmlError
    while rest:
        more = file.read(max(_CHUNK, len(rest)))
        end = rest.rfind(b"</row>") + 1 if more else len(rest)
        chunk, rest = rest[:end], rest[end:] + more
        # A program spaces and quotes all its cells alike, but may leave out some addresses.
        if _UNUSUAL_CELL.search(chunk[:_SAMPLE].rpartition(b"<")[0]) or _NO_ADDRESS.search(chunk):
            raise _UnusualXmlError
        yield chunk


def _rewritten(file: IO[bytes]) -> Iterator[bytes]:
    number, parts = 0, []
    for _, row in iterparse(file):
        if (tag := row.tag.rpartition("}")[2]) == "mergeCell":
            parts.append(f'<mergeCell ref="{html.escape(row.get("ref", ""))}"/>')
        if tag != "row":
            continue
        number, column = int(row.get("r", number + 1)), -1
        level, hidden = row.get("outlineLevel", 0), row.get("hidden", 0)
        parts.append(f'<row r="{number}" outlineLevel="{level}" hidden="{hidden}">')
        for cell in row:
            address = _ADDRESS.search(cell.get("r", "").upper())
            column = column_of(address[1]) if address else column + 1
            place = address[0] if address else f"{letters_of(column)}{number}"
            parts.append(f'<c r="{place}" s="{cell.get("s", 0)}" t="{cell.get("t", "n")}">')
            for formula in cell.findall("{*}f") if len(cell) else ():
                key = f' si="{formula.get("si")}"' if "si" in formula.attrib else ""
                text, value = html.escape(formula.text or ""), cell.findtext("{*}v")
                parts.append(f"<f{key}>{text}</f>" if text else f"<f{key}/>")
                parts.append("" if value is None else f"<v>{html.escape(value)}</v>")
            parts.append("</c>")
        row.clear()
        if len(parts) > 10_000:
            yield "".join(parts).encode()
            parts = []
    yield "".join(parts).encode()


def _styles(root: Element) -> Iterator[Style]:
    codes = BUILT_IN | {
        int(each.get("numFmtId", 0)): each.get("formatCode", "")
        for each in root.iterfind("{*}numFmts/{*}numFmt")
    }
    bold = {
        number
        for number, font in enumerate(root.iterfind("{*}fonts/*"))
        if any(_is_true(each.get("val", "1")) for each in font.iterfind(".//{*}b"))
    }
    for style in root.iterfind("{*}cellXfs/*"):
        indent = sum(int(each.get("indent", 0)) for each in style.iterfind("{*}alignment"))
        code = codes.get(int(style.get("numFmtId", 0)), "")
        yield Style(int(style.get("fontId", 0)) in bold, indent, number_format(code))


def _table(root: Element) -> Table:
    corners = _ADDRESS.findall(root.get("ref", ""))
    top = int(corners[0][1]) - 1 + int(root.get("headerRowCount", 1))
    rows = range(top, int(corners[-1][1]) - int(root.get("totalsRowCount", 0)))
    headings = [each.get("name", "").lower() for each in root.iterfind("{*}tableColumns/*")]
    return Table(root.get("displayName", "").lower(), rows, column_of(corners[0][0]), headings)


def _is_true(value: str | None) -> bool:
    return value in ("1", "true")
