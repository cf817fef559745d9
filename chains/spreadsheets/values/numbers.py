"""Reads a column as exact numbers, however they are written."""

import re
from collections import Counter

from chains.notices import Notice
from chains.spreadsheets.cells import literal, matches
from chains.spreadsheets.patterns import DIGITS, PLAIN_INTEGER, PLAIN_NUMBER, POWERS
from chains.spreadsheets.values import codes
from chains.spreadsheets.values.column import Column
from chains.spreadsheets.values.decimal_marks import NUMBER_WITH, choose_mark
from chains.spreadsheets.values.misfits import convert, is_nothing, note_nothing

_EXPONENT = r"\d[eE]([-+]?\d+)"
_NO_UNIT = r"\d[eE][-+]?\d|[-+\d.,() ']"
_SAME_UNITS = {"¥": "元", "RMB": "元", "CNY": "元", "US$": "$", "USD": "$", "EUR": "€", "GBP": "£"}
# A plain number whose point may separate thousands, or one that has none.
_EITHER_MARK = r"-?(?:[1-9]\d{0,2}\.\d{3}|\d+)"


def read_numbers(column: Column) -> None:
    if not column.has_chosen_type and codes.are_named_codes(column):
        return
    if currency := column.cells.sheet.facts.currencies.get(column.place_from_a):
        column.comment = f"In {currency}"
    if not (column.starts_like(PLAIN_NUMBER) and _read_plain(column)):
        _read_written(column, currency or "")
    if scale := column.cells.sheet.facts.scales.get(column.place_from_a):
        # Its heading may name the unit that is shown.
        whole = f"Whole values, whatever a heading says: the sheet shows them divided by {scale:,}"
        column.comment = ". ".join(filter(None, (column.comment, whole)))


def _read_plain(column: Column) -> bool:
    cell = column.source
    point, fits = f"strpos({cell}, '.')", matches(cell, PLAIN_NUMBER)
    ((fitting, digits, scale),) = column.select(
        f"count(*), max(if({point} > 0, {point} - 1, strlen({cell}))), "
        f"max(if({point} > 0, strlen({cell}) - {point}, 0))",
        where=fits,
    )
    is_full = fitting == column.filled
    if not (fitting and (is_full or column.count(is_nothing(column)) == [column.filled - fitting])):
        return False
    plain = PLAIN_INTEGER + (rf"(?:\.\d{{1,{scale}}})?" if scale else "")
    if scale and not column.holds_fractions():
        if scale != 3 or not _allows_either_mark(column, fitting):
            column.shows["decimal_mark"] = "."
        elif choose_mark(column) == ",":
            return False
        else:
            plain = r"-?[1-9]\d{0,2}\.\d{3}"
    if is_full:
        column.value, column.plain = f"CAST({cell} AS {_type(digits, scale)})", plain
    else:
        column.value = f"CAST(CASE WHEN {fits} THEN {cell} END AS {_type(digits, scale)})"
        note_nothing(column)
    if scale == 2 and not column.has_chosen_type:
        codes.keep_counts_apart(column)
    return True


def _allows_either_mark(column: Column, fitting: int) -> bool:
    either = matches(column.source, _EITHER_MARK)
    return column.starts_like(_EITHER_MARK) and column.count(either) == [fitting]


def _type(digits: int, scale: int) -> str:
    """A SQL type wide enough that the product of two columns does not overflow."""
    scale = max(scale, 0)
    if scale > 18 or digits + scale > 36:
        return "DOUBLE"
    if not scale and digits <= 18:
        return "BIGINT"
    return f"DECIMAL({18 if scale <= 4 and digits + scale <= 11 else 38}, {scale})"


def _read_written(column: Column, currency: str) -> None:
    if not column.has_chosen_type and codes.are_written_codes(column):
        return
    if not (mark := _mark_of(column)):
        return
    fits = matches(column.text, NUMBER_WITH[mark])
    shapes = _shapes(column, fits)
    units = Counter({currency: 0} if currency else {})
    for shape, count in shapes:
        units[re.sub(_NO_UNIT, "", shape)] += count
    if not (fits := _in_one_unit(column, fits, units)):
        column.guess = None
        return
    written = "".join(shape for shape, _ in shapes)
    value, kind = _value(column, fits, mark, written)
    unit = next((each for each, _ in units.most_common() if _measure(each)), "")
    if not convert(column, value, _casts(kind, mark, unit)):
        return
    if unit == "%":
        column.comment = "A fraction: 0.12 is 12%"
    elif unit:
        column.comment = f"In {unit.lstrip('万亿')}"
    if not (column.has_chosen_type or unit):
        codes.ask_if_codes(column)


def _mark_of(column: Column) -> str:
    """Empty if the column has both, and stays text."""
    text = column.text
    by_point, by_comma = (matches(text, pattern) for pattern in NUMBER_WITH.values())
    has_mark = f"regexp_matches({text}, '[.,]')"
    kinds = column.select(f"{by_point}, {by_comma}, {has_mark}", "GROUP BY 1, 2, 3")
    fitting = [kind for kind in kinds if kind[0] or kind[1]]
    all_points, all_commas = (all(kind[at] for kind in fitting) for at in (0, 1))
    marked = any(fits_point and is_marked for fits_point, _, is_marked in fitting)
    has_own_point = marked and column.holds_fractions()
    if all_points and has_own_point:
        return "."
    if all_points and all_commas:
        return choose_mark(column) if marked else "."
    if (all_points or all_commas) and not has_own_point:
        column.shows["decimal_mark"] = "." if all_points else ","
        return column.shows["decimal_mark"]
    if column.has_chosen_type:
        return "." if has_own_point else choose_mark(column, is_mixed=True)
    usual = column.examples(f"{by_point} AND {has_mark}", 1)
    _note_mixed(column, [*usual, *column.examples(f"{by_comma} AND NOT {by_point}")])
    return ""


def _in_one_unit(column: Column, fits: str, units: Counter[str]) -> str:
    """The condition for the cells that can be added up. Empty if the column stays text."""
    text = column.text
    unit = f"regexp_replace({text}, {literal(_NO_UNIT)}, '', 'g')"
    measures = [_measure(each) for each, _ in units.most_common() if _measure(each)]
    others = [each for each in units if _measure(each) not in ("", *measures[:1])]
    if others:
        odd = f"{fits} AND {unit} IN ({', '.join(map(literal, others))})"
        # A format's currency is not in the cells.
        odd = odd if any(units[each] for each in others) else f"{fits} AND {unit} = ''"
    elif measures[:1] == ["%"]:
        # Among percentages, 0.15 is a fraction, but 15 may be either.
        odd = matches(text, "[-+(]?[1-9][0-9.,]*[)]?")
    else:
        return fits
    if column.has_chosen_type:
        return f"{fits} AND NOT ({odd})"
    if not (cells := column.examples(odd)):
        return fits
    _note_mixed(column, [*column.examples(f"{fits} AND {unit} <> '' AND NOT ({odd})", 1), *cells])
    return ""


def _value(column: Column, fits: str, mark: str, shapes: str) -> tuple[str, str]:
    """The column's SQL, with only the steps that some cell needs, and its type."""
    text = column.text
    digits = f"regexp_extract({text}, {literal(DIGITS)})"
    for between in (".", " ") if mark == "," else (",", " ", "'"):
        digits = f"replace({digits}, {literal(between)}, '')"
    digits = f"replace({digits}, ',', '.')" if mark == "," else digits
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
        f"FROM (SELECT {digits} AS digits, {power} AS power "
        f"FROM {column.cells.filled_in(column.source)} WHERE {fits})"
    )
    number, kind = f"{sign} || '0' || {digits} || 'e' || {power}", _type(whole or 0, scale or 0)
    return f"CAST(CASE WHEN {fits} THEN {number} END AS {kind})", kind


def _casts(kind: str, mark: str, unit: str) -> list[str]:
    bare = "replace({}, ',', '')" if mark == "." else "replace(replace({}, '.', ''), ',', '.')"
    # The unit of a format is any text, and is not in the cells.
    without_unit = [f"replace({bare}, '{unit}', '')"] if re.fullmatch(r"[^'{}]+", unit) else []
    return [f"TRY_CAST({each} AS {kind})" for each in ("{}", bare, *without_unit)]


def _shapes(column: Column, fits: str) -> list[tuple[str, int]]:
    """The shapes of the cells, such as (¥0) for (¥1,234.50), and how many have each."""
    shape = f"regexp_replace({column.text}, {literal(DIGITS)}, '0')"
    return column.select(f"{shape}, count(*)", "GROUP BY 1 ORDER BY min(n)", where=fits)


def _measure(unit: str) -> str:
    """The same for ¥12, 12元 and ¥1.2万元."""
    unit = unit.replace("万", "").replace("亿", "").replace("¥元", "元")
    return _SAME_UNITS.get(unit, unit)


def _note_mixed(column: Column, cells: list[str]) -> None:
    column.comment = "Text in mixed units or notations. Never add up cells that differ in them"
    column.note(
        Notice(
            "files.mixed_numbers",
            "{column} is read as text, because it mixes units or decimal marks: {cells}. Write "
            "them alike to calculate with it.",
            column=column.name,
            cells=cells,
        )
    )
