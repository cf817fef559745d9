"""Tells which formulas work on other rows of their own column, as a total does."""

import re
from functools import lru_cache
from typing import Any, NamedTuple

from chains.spreadsheets.sheet import Formula

_LAST_ROW = 2**20 - 1
_TEXT = re.compile(r'"[^"]*"')
_ELSEWHERE = re.compile(r"(?:'[^']*'|[\w.\[\]]+)![$\w:]+")
_CELL, _COLUMN = r"(\$?[A-Z]{1,3})(\$?\d+)", r"(\$?[A-Z]{1,3})"
_AREA = re.compile(rf"(?<![\w.$])(?:{_CELL}(?::{_CELL})?|{_COLUMN}:{_COLUMN})(?![\w(\[])")
_FUNCTION = re.compile(r"[A-Z][A-Z\d._]*(?=\()")
_BY_NUMBER = re.compile(r"SUBTOTAL\((\d+),|AGGREGATE\((\d+),\d,")
_NUMBERED = {"1": "AVERAGE", "2": "COUNT", "3": "COUNT", "4": "MAX", "5": "MIN", "9": "SUM"}
_WRAPPED = re.compile(r'(?:ROUND(?:UP|DOWN)?|IFERROR)\((.*),(?:-?\d+|""|)\)')
_CONDITIONAL = re.compile(r"(SUM|AVERAGE|COUNT|MIN|MAX)IFS?\([^()]*\)")
_KINDS: dict[str, Any] = {
    "SUM": "sum",
    **dict.fromkeys(("AVERAGE", "AVERAGEA"), "average"),
    **dict.fromkeys(("COUNT", "COUNTA"), "count"),
    **dict.fromkeys(("MIN", "MAX", "MINA", "MAXA"), "extreme"),
}


class Table(NamedTuple):
    """A range that formulas name, as in Sales[Amount]. `rows` are those of its data."""

    name: str
    rows: range
    left: int
    headings: list[str]


class _Area(NamedTuple):
    """As written: $B, 2, $B, 9. A whole column has no rows."""

    left: str
    top: str
    right: str
    bottom: str


@lru_cache(4096)
def column_of(letters: str) -> int:
    return ord(letters[-1]) - 65 + (26 * (column_of(letters[:-1]) + 1) if letters[1:] else 0)


def letters_of(column: int) -> str:
    return (letters_of(column // 26 - 1) if column > 25 else "") + chr(65 + column % 26)


def area_text(rows: range, left: int, right: int) -> str:
    return f"${letters_of(left)}${rows.start + 1}:${letters_of(right)}${rows.stop}"


def without_tables(text: str, row: int, column: int, tables: list[Table]) -> str:
    """Writes Sales[Amount] as its cells. Within a table, [Amount] is enough."""

    def cells(match: re.Match[str]) -> str:
        heading = re.sub("'(.)", r"\1", match[2]).lower()
        for name, rows, left, headings in tables:
            is_within = rows.start <= row <= rows.stop and 0 <= column - left < len(headings)
            if heading in headings and (match[1].lower() == name if match[1] else is_within):
                return area_text(rows, *[left + headings.index(heading)] * 2)
        return match[0]

    return re.sub(r"([\w.]*)\[((?:'.|[^][])+)\]", cells, text) if "[" in text else text


def formula_at(text: str, row: int, column: int, down: int = 0, right: int = 0) -> Formula | None:
    """`down` and `right` are how far the cell is from the one that `text` was written for."""
    kind, areas, has_criteria = _parsed(text)
    spans: list[range] = []
    for area in areas:
        first, last = sorted(
            column_of(each[1:]) if each[0] == "$" else column_of(each) + right
            for each in (area.left, area.right)
        )
        top, bottom = 0, _LAST_ROW
        if area.top:
            top, bottom = sorted(
                int(each[1:]) - 1 if each[0] == "$" else int(each) - 1 + down
                for each in (area.top, area.bottom)
            )
        is_whole = bottom - top >= 2**16 - 1
        # The label that a SUMIF looks for is not a figure of its row.
        if top <= row <= bottom and not is_whole and not (has_criteria and top == bottom):
            return None
        if first <= column <= last:
            parts = range(top, min(bottom + 1, row)), range(max(top, row + 1), bottom + 1)
            spans += filter(None, parts)
        elif not has_criteria:
            kind = "other"
    return Formula(kind, spans) if spans else None


@lru_cache(256)
def _parsed(text: str) -> tuple[Any, list[_Area], bool]:
    """Its kind, what it reads of its own sheet, and whether it is one SUMIF or the like."""
    text = _TEXT.sub('""', text).upper()
    if "THIS ROW]" in text or "[@" in text:
        return "other", [], False
    text = _ELSEWHERE.sub("?", text) if "!" in text else text
    areas = [
        _Area(left or first, top, right or left or last, bottom or top)
        for left, top, right, bottom, first, last in _AREA.findall(text)
    ]
    kind, has_criteria = _kind_of(_AREA.sub("@", text))
    return kind, areas, has_criteria


@lru_cache(256)
def _kind_of(shape: str) -> tuple[str, bool]:
    """`shape` has @ for each area."""
    shape = re.sub(r"\s|_XLFN\.", "", shape).lstrip("=+")
    while wrapped := _WRAPPED.fullmatch(shape):
        shape = wrapped[1]
    if conditional := _CONDITIONAL.fullmatch(shape):
        return _KINDS[conditional[1]], True
    shape = _BY_NUMBER.sub(lambda m: _NUMBERED.get(str(int(m[1] or m[2]) % 100), "F") + "(", shape)
    kinds = {_KINDS.get(name, "other") for name in _FUNCTION.findall(shape)}
    kinds |= {"sum"} if "+" in shape else set()
    is_plain = re.fullmatch("[@(),+]*", _FUNCTION.sub("", shape))
    return (kinds.pop() if is_plain and len(kinds) == 1 else "other"), False
