"""The markup of an .xlsb file, whose records Microsoft's [MS-XLSB] describes."""

import re
from collections.abc import Iterator
from struct import Struct, unpack_from

from chains.spreadsheets.markup.formulas import Table
from chains.spreadsheets.markup.marks import PLAIN, Markup, Style
from chains.spreadsheets.markup.number_formats import BUILT_IN, number_format
from chains.spreadsheets.markup.package import Package
from chains.spreadsheets.markup.tokens import Formulas

_NAME, _SHEET, _TABLE = 39, 156, 343
_FONT, _FORMAT, _STYLE, _CELL_STYLES = 43, 44, 47, 617
_ROW, _RICH_TEXT, _TEXT_FORMULA, _SHARED_FORMULA = 0, 62, 8, 427
# The other formulas, and the size of the result that is saved with each.
_FORMULAS = {9: 8, 10: 1, 11: 1}
_CELL = Struct("<IH")
_NOTHING = re.compile(b"")


class Book:
    def __init__(self, package: Package) -> None:
        self._package = package
        self._parts: dict[str, str] = {}
        self._names: list[str] = []
        links = package.links(package.workbook)
        for kind, data in _records(package.read(package.workbook)):
            if kind == _SHEET and (link := _text(data, 8)) in links:
                self._parts[_text(data, 12 + 2 * len(link))] = links[link].part
            elif kind == _NAME:
                self._names.append(_text(data, 9))
        self._styles = {
            number: style
            for part in package.linked(package.workbook, "styles")
            for number, style in enumerate(_styles(package.read(part)))
            if style != PLAIN
        }
        # Most records are blank cells, or numbers and texts in a plain style.
        marked = b"|".join(re.escape(number.to_bytes(2, "little")) for number in self._styles)
        plain = b"....(?!%b)" % (marked or b"(?!)")
        self._passed_over = re.compile(
            rb"(?s)(?:\x01\x08.{8}|[\x02\x07]\x0c%b.{8}|\x05\x10%b.{12})*+" % (plain, plain)
        )

    def markup(self, title: str, place: int) -> Markup:
        part, markup, styles, row = self._parts[title], Markup(), self._styles, 0
        formulas = Formulas(markup, 12, self._names, dict(self._tables(part)))
        for kind, data in _records(self._package.read(part), self._passed_over):
            if kind == _ROW:
                row = int.from_bytes(data[:4], "little")
                markup.add_row(row, data[11] & 7, data[11] & 0x10)
            elif kind < 12 or kind == _RICH_TEXT:
                column, style = _CELL.unpack_from(data)
                if style in styles:
                    markup.styled[column, styles[style]].append(row)
                if kind in _FORMULAS or kind == _TEXT_FORMULA:
                    result = _FORMULAS.get(kind) or 4 + 2 * unpack_from("<I", data, 8)[0]
                    tokens, extra = _tokens(data, 10 + result)
                    formulas.add(tokens, row, column, extra)
            elif kind == _SHARED_FORMULA:
                formulas.share(_tokens(data, 16)[0])
        return markup

    def _tables(self, sheet: str) -> Iterator[tuple[int, Table]]:
        for part in self._package.linked(sheet, "table"):
            for kind, data in _records(self._package.read(part)):
                if kind == _TABLE:
                    top, bottom, left, _, _, number, headings, totals = unpack_from("<8I", data)
                    yield number, Table("", range(top + headings, bottom + 1 - totals), left, [])


def _records(data: bytes, passed_over: re.Pattern[bytes] = _NOTHING) -> Iterator[tuple[int, bytes]]:
    at = 0
    while (at := passed_over.match(data, at).end()) < len(data):  # type: ignore[union-attr]
        kind, size = data[at], data[at + 1]
        at += 2
        if (kind | size) & 0x80:
            kind, at = _number(data, at - 2)
            size, at = _number(data, at)
        yield kind, data[at : (at := at + size)]


def _number(data: bytes, at: int) -> tuple[int, int]:
    """Seven bits a byte, while the eighth says that more follow. Also gives where it ends."""
    number = 0
    for place, byte in enumerate(data[at : at + 4]):
        number |= (byte & 0x7F) << 7 * place
        if byte < 0x80:
            return number, at + place + 1
    raise ValueError("A record's head has no end")


def _text(data: bytes, at: int) -> str:
    return data[at + 4 : at + 4 + 2 * unpack_from("<I", data, at)[0]].decode("utf-16-le", "replace")


def _tokens(data: bytes, at: int) -> tuple[bytes, bytes]:
    end = at + 4 + unpack_from("<I", data, at)[0]
    return data[at + 4 : end], data[end:]


def _styles(part: bytes) -> Iterator[Style]:
    codes, bold, is_of_cells = dict(BUILT_IN), [], False
    for kind, data in _records(part):
        if kind == _FORMAT:
            codes[unpack_from("<H", data)[0]] = _text(data, 2)
        elif kind == _FONT:
            bold.append(unpack_from("<H", data, 4)[0] >= 600)
        elif kind == _CELL_STYLES:
            is_of_cells = True
        elif kind == _STYLE and is_of_cells:
            code, font, indent = unpack_from("<2xHH5xB", data)
            yield Style(any(bold[font : font + 1]), indent, number_format(codes.get(code, "")))
