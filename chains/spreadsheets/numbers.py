"""Reads a column as exact numbers, however they are written."""

import re

from chains.notices import Notice
from chains.spreadsheets.cells import literal, matches
from chains.spreadsheets.column import Column, Conventions
from chains.spreadsheets.patterns import (
    COMMA_NUMBER,
    KEY,
    NEVER_AMOUNT,
    PLAIN_INTEGER,
    PLAIN_NUMBER,
    POINT_NUMBER,
    POWERS,
)

# Leading zeros, more digits than a spreadsheet keeps, or a country's calling code.
_CODE = r"0\d+|\d{16,}|\+\d{8,}|\+\d{1,3}(?: \d+){2,}"
# What a spreadsheet makes of a long identity number.
_ROUNDED_CODE = r"\d(?:\.\d+)?[eE]\+?(?:1[5-9]|2\d)"
# Version 1.10 is not version 1.1.
_DOTTED_CODE = r"\d+\.\d*[1-9]\d*"
_EXPONENT = r"\d[eE]([-+]?\d+)"
_DIGITS = r"\.?\d(?:[\d.,' ]*\d)?"
_NO_UNIT = r"\d[eE][-+]?\d|[-+\d.,() ']"
_SAME_UNITS = {"¥": "元", "RMB": "元", "CNY": "元", "US$": "$", "USD": "$", "EUR": "€", "GBP": "£"}


def read_numbers(column: Column, conventions: Conventions) -> None:
    if NEVER_AMOUNT.search(column.name):
        _note_rounded_codes(column)
    elif KEY.search(column.name) and column.count(matches(column.source, _DOTTED_CODE))[0]:
        return
    elif conventions.has_semicolons or conventions.decimal_comma:
        if not _read_plain(column, PLAIN_INTEGER):
            _read_written(column, conventions)
    elif not _read_plain(column, PLAIN_NUMBER):
        _read_written(column, conventions)


def _read_plain(column: Column, pattern: str) -> bool:
    cell = column.source
    point = f"strpos({cell}, '.')"
    fitting, digits, scale = column.cells.one(
        f"SELECT count(*) FILTER ({matches(cell, pattern)}), "
        f"max(if({point} > 0, {point} - 1, strlen({cell}))), "
        f"max(if({point} > 0, strlen({cell}) - {point}, 0)) FROM cells"
    )
    if fitting < column.filled:
        return False
    column.value = f"CAST({cell} AS {_type(digits, scale)})"
    column.plain = PLAIN_INTEGER + (rf"(?:\.\d{{1,{scale}}})?" if scale else "")
    return True


def _type(digits: int, scale: int) -> str:
    """A SQL type wide enough that the product of two columns does not overflow."""
    if scale > 18 or digits + scale > 36:
        return "DOUBLE"
    if scale <= 0 and digits <= 18:
        return "BIGINT"
    return f"DECIMAL({18 if scale <= 4 and digits + scale <= 11 else 38}, {max(scale, 0)})"


def _read_written(column: Column, conventions: Conventions) -> None:
    text = column.text
    by_point, by_comma = matches(text, POINT_NUMBER), matches(text, COMMA_NUMBER)
    has_mark = f"regexp_matches({text}, '[.,]')"
    codes, points, commas, marked = column.count(
        matches(text, _CODE), by_point, by_comma, f"{by_point} AND {has_mark}"
    )
    if _note_rounded_codes(column) or codes:
        if 0 < codes <= column.filled / 20 and marked:
            column.notes.append(
                Notice(
                    "files.codes_among_numbers",
                    "{column} is read as text, because some cells look like codes: {cells}.",
                    column=column.name,
                    cells=column.examples(matches(text, _CODE)),
                )
            )
        return
    is_unclear = points == commas and marked > 0
    has_comma = commas > points or (is_unclear and conventions.decimal_comma)
    fits = by_comma if has_comma else by_point
    if max(points, commas) < column.count(f"{by_point} OR {by_comma}")[0]:
        _note_mixed(column, column.examples(f"{fits} AND {has_mark}", 1), f"NOT {fits}")
        return
    shapes = _shapes(column, fits)
    units = sorted({re.sub(_NO_UNIT, "", shape) for shape in shapes})
    if len(measures := {_measure(unit) for unit in units} - {""}) > 1:
        _note_mixed(column, [], f"{fits} AND {_unit(text)} <> ''", by=_unit(text))
        return
    # Among percentages, 0.15 is a fraction, but 15 may be either.
    bare = f"{matches(text, '[-+(]?[1-9][0-9.,]*[)]?')} AND {text} <> '1'"
    if measures == {"%"} and column.count(bare)[0]:
        _note_mixed(column, column.examples(f"contains({text}, '%')", 1), bare)
        return
    if not column.admits(fits, max(points, commas), is_key=bool(KEY.search(column.name))):
        return
    _convert(column, fits, has_comma, "".join(shapes))
    column.comment = (
        f"In {next(u for u in units if _measure(u)).lstrip('万亿')}" if measures else ""
    )
    if measures == {"%"}:
        column.comment = "A fraction: 0.12 is 12%"
        column.notes.append(
            Notice(
                "files.percentages",
                "In {column}, percentages are read as fractions: 12% is 0.12.",
                column=column.name,
            )
        )
    if (has_comma and not conventions.has_semicolons) or (
        is_unclear and (conventions.has_semicolons or has_comma)
    ):
        unclear = f"{fits} AND {has_mark}"
        (value,) = column.cells.one(
            f"SELECT {column.value}::VARCHAR FROM cells WHERE {unclear} ORDER BY n LIMIT 1"
        )
        column.notes.append(
            Notice(
                "files.decimal_mark",
                "In {column}, {cell} is read as {value}. If that is wrong, write the numbers "
                "with a decimal point and no other marks.",
                column=column.name,
                cell=column.examples(unclear, 1),
                value=value,
            )
        )


def _convert(column: Column, fits: str, has_comma: bool, shapes: str) -> None:
    """Builds the column's SQL, with only the steps that some cell needs."""
    text = column.text
    digits = f"regexp_extract({text}, {literal(_DIGITS)})"
    for mark in (".", " ") if has_comma else (",", " ", "'"):
        digits = f"replace({digits}, {literal(mark)}, '')"
    digits = f"replace({digits}, ',', '.')" if has_comma else digits
    sign = "''"
    if re.search("[-(]", shapes):
        sign = f"if(regexp_matches({text}, '(?:^|[^eE])-|[(]'), '-', '')"
    shifts = [f"if(contains({text}, '{m}'), {n}, 0)" for m, n in POWERS.items() if m in shapes]
    if re.search(_EXPONENT, shapes):
        exponent = f"regexp_extract({text}, '{_EXPONENT}', 1)"
        shifts.append(f"coalesce(try_cast({exponent} AS INTEGER), 0)")
    power = f"({' + '.join(shifts) or 0})"
    whole, scale = column.cells.one(
        "SELECT max(strlen(split_part(digits, '.', 1)) + power), "
        "max(strlen(split_part(digits, '.', 2)) - power) "
        f"FROM (SELECT {digits} AS digits, {power} AS power FROM cells WHERE {fits})"
    )
    number = f"{sign} || '0' || {digits} || 'e' || {power}"
    column.value = f"CAST(CASE WHEN {fits} THEN {number} END AS {_type(whole, scale)})"


def _unit(text: str) -> str:
    return f"regexp_replace({text}, {literal(_NO_UNIT)}, '', 'g')"


def _shapes(column: Column, fits: str) -> list[str]:
    """The distinct shapes of the cells, such as (¥0) for (¥1,234.50)."""
    shape = f"regexp_replace({column.text}, {literal(_DIGITS)}, '0')"
    return [
        each for (each,) in column.cells.all(f"SELECT DISTINCT {shape} FROM cells WHERE {fits}")
    ]


def _measure(unit: str) -> str:
    """The same for ¥12, 12元 and ¥1.2万元."""
    unit = unit.replace("万", "").replace("亿", "").replace("¥元", "元")
    return _SAME_UNITS.get(unit, unit)


def _note_mixed(column: Column, usual: list[str], condition: str, by: str = "") -> None:
    if by:
        condition = f"n IN (SELECT min(n) FROM cells WHERE {condition} GROUP BY {by})"
    column.notes.append(
        Notice(
            "files.mixed_numbers",
            "{column} is read as text, because it mixes units or decimal marks: {cells}. Write "
            "them alike to calculate with it.",
            column=column.name,
            cells=[*usual, *column.examples(condition)],
        )
    )


def _note_rounded_codes(column: Column) -> bool:
    rounded = matches(column.source, _ROUNDED_CODE)
    is_code = KEY.search(column.name) or NEVER_AMOUNT.search(column.name)
    digits = r"\d+[Xx]?|" + _ROUNDED_CODE
    count, alike = column.count(rounded, matches(column.source, digits))
    if not (count and (is_code or alike == column.filled)):
        return False
    column.notes.append(
        Notice(
            "files.rounded_codes",
            "{column} is read as text. A spreadsheet has rounded its long numbers, and their last "
            "digits are lost: {cells}. Format the column as text, and enter them again.",
            column=column.name,
            cells=column.examples(rounded),
        )
    )
    return True
