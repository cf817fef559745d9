"""Chooses between a decimal point and a decimal comma, where a column's cells allow both."""

import re

from chains.notices import Notice
from chains.spreadsheets.patterns import (
    COMMA_NUMBER,
    DIGITS,
    POINT_NUMBER,
    narrowed,
)
from chains.spreadsheets.values.column import Column, Guess

NUMBER_WITH = {".": POINT_NUMBER, ",": COMMA_NUMBER}
# Few percentages are in the thousands, and English puts a currency first.
_AFTER_DECIMAL_COMMA = r"\d ?(?:%|€|zł|Kč)"


def choose_mark(column: Column, *, is_mixed: bool = False) -> str:
    """For cells such as 1.200 or 1,200. If it `is_mixed`, each mark leaves some cells unread."""
    if chosen := column.chosen.get("decimal_mark"):
        return chosen
    marked = rf"regexp_matches({column.text}, '\d[.,]\d')"
    cells = column.found(marked, 3)
    labels = {mark: _label(cells[0].text, mark) for mark in NUMBER_WITH}
    column.guess = Guess("decimal_mark", labels, cells, not is_mixed and _is_point_safe(column))
    return "."


def _is_point_safe(column: Column) -> bool:
    text = column.text
    points, commas, wholes, continental = column.count(
        rf"regexp_matches({text}, '\d\.\d')",
        rf"regexp_matches({text}, '\d,\d')",
        f"regexp_full_match({text}, '[^.,]*[1-9][^.,]*')",
        f"regexp_matches({text}, '{_AFTER_DECIMAL_COMMA}')",
    )
    if column.has_cjk_headings:
        # Measurements with three decimals have no whole numbers among them. Thousands have a 950.
        return not (points and (commas or wholes))
    # Spreadsheets save with semicolons where the comma is the decimal mark.
    return not (points or continental or column.cells.sheet.separator == ";")


def _label(cell: str, mark: str) -> Notice:
    text = narrowed(cell)
    if not re.fullmatch(NUMBER_WITH[mark], text):
        return Notice(
            "files.as_no_number",
            'Decimals follow "{mark}": {cell} is read as empty',
            mark=mark,
            cell=cell,
        )

    def bare(digits: re.Match[str]) -> str:
        whole, _, part = re.sub(rf"[^\d{mark}]", "", digits[0]).partition(mark)
        return f"{whole}.{part.rstrip('0')}".removesuffix(".")

    value = re.sub(DIGITS, bare, text, count=1)
    if mark in text:
        return Notice("files.as_decimals", "Decimals: {cell} is {value}", cell=cell, value=value)
    return Notice("files.as_thousands", "Thousands: {cell} is {value}", cell=cell, value=value)
