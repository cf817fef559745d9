"""The markup of an .xls file, whose records Microsoft's [MS-XLS] describes."""

from collections.abc import Iterator
from pathlib import Path
from struct import Struct, unpack_from

from olefile import OleFileIO

from chains.spreadsheets.markup.marks import PLAIN, Markup, Style
from chains.spreadsheets.markup.number_formats import BUILT_IN, number_format
from chains.spreadsheets.markup.tokens import Formulas, Version

_BEGIN, _END, _CODE_PAGE, _SHEET, _NAME = 0x809, 0x0A, 0x42, 0x85, 0x18
_FONT, _FORMAT, _STYLE = 0x31, 0x41E, 0xE0
_ROW, _NUMBERS, _FORMULA, _SHARED_FORMULA = 0x208, 0xBD, 0x06, 0x4BC
_CELLS = {_FORMULA, 0xD6, 0xFD, 0x203, 0x204, 0x205, 0x27E}
_HEAD, _CELL = Struct("<HH"), Struct("<HHH")
_EMPTY_RESULT, _EMPTY_TEXT = b"\x03\0\0\0\0\0\xff\xff", b"\x17\0"


class Book:
    def __init__(self, path: Path) -> None:
        with OleFileIO(str(path)) as file:
            self._data = file.openstream("Workbook" if file.exists("Workbook") else "Book").read()
        self._version: Version = 5 if self._data[4:6] == b"\0\5" else 8
        self._encoding = "cp1252"
        self._starts: list[int] = []
        self._names: list[str] = []
        codes, bold, styles = dict(BUILT_IN), list[bool](), []
        for kind, data in self._records(0):
            if kind == _CODE_PAGE and self._version == 5:
                page = int.from_bytes(data, "little")
                self._encoding = {10_000: "mac_roman", 1200: "cp1252"}.get(page, f"cp{page}")
            elif kind == _SHEET:
                self._starts += unpack_from("<I", data)
            elif kind == _NAME:
                self._names.append(self._text(data[14:], data[3]))
            elif kind == _FONT:
                # No font has the number 4.
                bold += [unpack_from("<H", data, 6)[0] >= 600] * (2 if len(bold) == 4 else 1)
            elif kind == _FORMAT:
                number, length = unpack_from("<HB" if self._version == 5 else "<HH", data)
                codes[number] = self._text(data[3 if self._version == 5 else 4 :], length)
            elif kind == _STYLE:
                styles.append((*_HEAD.unpack_from(data), data[8] & 0xF if self._version > 5 else 0))
        found = (
            Style(any(bold[font : font + 1]), indent, number_format(codes.get(code, "")))
            for font, code, indent in styles
        )
        self._styles = {number: style for number, style in enumerate(found) if style != PLAIN}

    def markup(self, title: str, place: int) -> Markup:
        markup, styles = Markup(), self._styles
        formulas = Formulas(markup, self._version, self._names, {})
        # Programs that cannot calculate save an empty text with each formula.
        unsaved, has_results = list[tuple[int, int]](), False
        for kind, data in self._records(self._starts[place]):
            if kind in _CELLS:
                row, column, style = _CELL.unpack_from(data)
                if style in styles:
                    markup.styled[column, styles[style]].append(row)
                if kind == _FORMULA:
                    formulas.add(tokens := _tokens(data, 20), row, column)
                    has_results |= data[6:14] != _EMPTY_RESULT
                    if not has_results and _EMPTY_TEXT not in tokens:
                        unsaved.append((row, column))
            elif kind == _NUMBERS:
                row, first, *numbers = unpack_from("<HH" + "H4x" * (len(data) // 6 - 1), data)
                for column, style in enumerate(numbers, first):
                    if style in styles:
                        markup.styled[column, styles[style]].append(row)
            elif kind == _ROW:
                markup.add_row(_HEAD.unpack_from(data)[0], data[12] & 7, data[12] & 0x20)
            elif kind == _SHARED_FORMULA:
                formulas.share(_tokens(data, 8))
        for row, column in () if has_results else unsaved:
            markup.add_unsaved(row, column)
        return markup

    def _records(self, at: int) -> Iterator[tuple[int, bytes]]:
        """Up to the end of the part that begins here, without those of its charts."""
        data, depth, last = self._data, 0, len(self._data) - 4
        while at <= last:
            kind, size = _HEAD.unpack_from(data, at)
            at += 4 + size
            if kind == _BEGIN:
                depth += 1
            elif kind == _END:
                if not (depth := depth - 1):
                    return
            elif depth == 1:
                yield kind, data[at - size : at]

    def _text(self, data: bytes, length: int) -> str:
        if self._version == 5:
            return data[:length].decode(self._encoding, "replace")
        if data and data[0] & 1:
            return data[1 : 1 + 2 * length].decode("utf-16-le", "replace")
        return data[1 : 1 + length].decode("latin-1")


def _tokens(data: bytes, at: int) -> bytes:
    return data[at + 2 : at + 2 + int.from_bytes(data[at : at + 2], "little")]
