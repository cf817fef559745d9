"""Formulas as .xls and .xlsb files keep them: tokens in reverse Polish order.

Microsoft's [MS-XLS] and [MS-XLSB] describe them, under "Ptg".
"""

from collections.abc import Mapping, Sequence
from struct import unpack_from
from typing import Literal

from chains.spreadsheets.markup.formulas import Table, area_text
from chains.spreadsheets.markup.marks import Markup

# The version of the Binary Interchange File Format: Excel 95, Excel 97, or .xlsb.
Version = Literal[5, 8, 12]

_SHARED, _ADD, _UNION, _LAST_OPERATOR, _MINUS, _PERCENT = 0x01, 0x03, 0x10, 0x11, 0x13, 0x14
_MISSING, _TEXT, _TABLE, _ATTRIBUTE, _INTEGER = 0x16, 0x17, 0x18, 0x19, 0x1E
_FIXED_CALL, _CALL, _NAME = 0x21, 0x22, 0x23
_CELL, _AREA, _NEAR_CELL, _NEAR_AREA = 0x24, 0x25, 0x2C, 0x2D
# A leading +, brackets, and hints of what is to come.
_WITHOUT_EFFECT = (0x12, 0x15, 0x26, 0x27, 0x28, 0x29)
# The bytes that follow a token, in each version.
_SIZES = {
    **dict.fromkeys((0x1C, 0x1D), (1, 1, 1)),
    **dict.fromkeys((_INTEGER, _FIXED_CALL, 0x29), (2, 2, 2)),
    **dict.fromkeys((_ATTRIBUTE, _CALL), (3, 3, 3)),
    **dict.fromkeys((0x26, 0x27, 0x28), (6, 6, 6)),
    **dict.fromkeys((_CELL, _NEAR_CELL, 0x2A), (3, 4, 6)),
    **dict.fromkeys((_AREA, _NEAR_AREA, 0x2B), (6, 8, 12)),
    **dict.fromkeys((0x3A, 0x3C), (17, 6, 8)),
    **dict.fromkeys((0x3B, 0x3D), (20, 10, 14)),
    0x02: (4, 4, 4),
    _TABLE: (0, 5, 13),
    0x1F: (8, 8, 8),
    0x20: (7, 7, 14),
    _NAME: (14, 4, 4),
    0x39: (24, 6, 6),
}
# Those that a total may be made of. The ones with a fixed count of arguments all have two.
_FUNCTIONS = {
    0: "COUNT",
    4: "SUM",
    5: "AVERAGE",
    6: "MIN",
    7: "MAX",
    27: "ROUND",
    169: "COUNTA",
    212: "ROUNDUP",
    213: "ROUNDDOWN",
    344: "SUBTOTAL",
    345: "SUMIF",
    346: "COUNTIF",
    361: "AVERAGEA",
    362: "MAXA",
    363: "MINA",
    480: "IFERROR",
    481: "COUNTIFS",
    482: "SUMIFS",
    483: "AVERAGEIF",
    484: "AVERAGEIFS",
}
_NAMED_FUNCTION = 255


class Formulas:
    """Adds a sheet's formulas to its markup. `names` has the newer functions, among others."""

    def __init__(
        self, markup: Markup, version: Version, names: Sequence[str], tables: Mapping[int, Table]
    ) -> None:
        self._markup = markup
        self._version = version
        self._names = names
        self._tables = tables
        self._sizes = {token: sizes[(5, 8, 12).index(version)] for token, sizes in _SIZES.items()}
        self._shared: dict[bytes, bytes] = {}
        self._last = b"", 0, 0

    def add(self, tokens: bytes, row: int, column: int, extra: bytes = b"") -> bool:
        if tokens and tokens[0] == _SHARED:
            self._last = tokens + extra, row, column
            tokens = self._shared.get(tokens + extra, b"")
        # Most begin with a cell of their own row.
        if not tokens or (
            _plain(tokens[0]) == _CELL
            and int.from_bytes(tokens[1 : 5 if self._version == 12 else 3], "little") == row
        ):
            return False
        return self._markup.add_formula(self._text(tokens, row, column), row, column)

    def share(self, tokens: bytes) -> None:
        """What the last cell pointed to, and later ones will."""
        key, row, column = self._last
        if self.add(tokens, row, column):
            self._shared[key] = tokens

    def _text(self, tokens: bytes, row: int, column: int) -> str:
        """Enough for `formula_at`: any operator but + is *, and an unknown value is ?."""
        stack: list[str] = []
        at = 0
        while at < len(tokens):
            token = _plain(tokens[at])
            data = tokens[at + 1 : (at := at + 1 + self._size(token, tokens, at + 1))]
            if _ADD <= token <= _LAST_OPERATOR:
                stack[-2:] = [{_ADD: "+", _UNION: ","}.get(token, "*").join(stack[-2:])]
            elif token in (_MINUS, _PERCENT):
                stack[-1:] = ["-" + "".join(stack[-1:])]
            elif token == _ATTRIBUTE:
                stack[-1:] = [f"SUM({stack[-1]})"] if data[0] & 0x10 else stack[-1:]
            elif token in (_CALL, _FIXED_CALL):
                self._call(stack, data)
            elif token not in _WITHOUT_EFFECT:
                stack.append(self._operand(token, data, row, column))
        return "*".join(stack)

    def _size(self, token: int, tokens: bytes, at: int) -> int:
        if token == _ATTRIBUTE and tokens[at] & 0x04:
            return 5 + 2 * int.from_bytes(tokens[at + 1 : at + 3], "little")
        if token != _TEXT:
            return self._sizes.get(token, 0)
        if self._version == 12:
            return 2 + 2 * int.from_bytes(tokens[at : at + 2], "little")
        return 1 + tokens[at] if self._version == 5 else 2 + (tokens[at] << (tokens[at + 1] & 1))

    def _call(self, stack: list[str], data: bytes) -> None:
        number = int.from_bytes(data[-2:], "little")
        # An unknown function may take too few, which still leaves all that it reads in the text.
        count = data[0] & 0x7F if len(data) == 3 else 2 * (number in _FUNCTIONS)
        arguments = stack[max(len(stack) - count, 0) :]
        del stack[len(stack) - len(arguments) :]
        name = arguments.pop(0) if number == _NAMED_FUNCTION else _FUNCTIONS.get(number, "F")
        stack.append(f"{name}({','.join(arguments)})")

    def _operand(self, token: int, data: bytes, row: int, column: int) -> str:
        if token in (_CELL, _AREA, _NEAR_CELL, _NEAR_AREA):
            count = 1 if token in (_CELL, _NEAR_CELL) else 2
            layout = {5: "HB", 8: "HH", 12: "IH"}[self._version]
            numbers = unpack_from(f"<{count}{layout[0]}{count}{layout[1]}", data)
            near = (row, column) if token in (_NEAR_CELL, _NEAR_AREA) else (0, 0)
            top, left = self._place(numbers[0], numbers[count], *near)
            bottom, right = self._place(numbers[count - 1], numbers[-1], *near)
            return area_text(range(top, bottom + 1), left, right)
        if token == _TABLE and self._version == 12:
            flags, number, first, last = unpack_from("<HIHH", data, 3)
            if table := self._tables.get(number):
                rows = range(row, row + 1) if flags & 0x40 else table.rows
                return area_text(rows, table.left + first, table.left + last)
        if token == _NAME and 0 < (place := int.from_bytes(data[:2], "little")) <= len(self._names):
            return self._names[place - 1]
        if token == _INTEGER:
            return str(int.from_bytes(data, "little"))
        return {_MISSING: "", _TEXT: '""'}.get(token, "?")

    def _place(self, row: int, column: int, down: int, right: int) -> tuple[int, int]:
        """A shared formula gives a relative place as a distance, which wraps around the sheet."""
        flags = row if self._version == 5 else column
        height, width = {5: (2**14, 2**8), 8: (2**16, 2**8), 12: (2**20, 2**14)}[self._version]
        row, column = row + down * bool(flags & 0x8000), column + right * bool(flags & 0x4000)
        return row % height, column % width


def _plain(token: int) -> int:
    """An operand has three codes: as a reference, as a value and as an array."""
    return token if token < 0x20 else token & 0x1F | 0x20
