"""Tells codes from amounts: cells that look like numbers, and would lose something as numbers."""

import re
from decimal import Decimal

from chains.notices import Notice
from chains.spreadsheets.cells import matches
from chains.spreadsheets.patterns import AMOUNT_HEADING, KEY, NEVER_AMOUNT, PLAIN_INTEGER
from chains.spreadsheets.reading import EXAMPLES, Cell
from chains.spreadsheets.values.column import Column
from chains.spreadsheets.values.misfits import is_nothing
from chains.text.characters import shorten

# Leading zeros, more digits than a spreadsheet keeps, or a country's calling code.
_CODE = r"0\d+|\d{16,}|\+\d{8,}|\+\d{1,3}(?: \d+){2,}"
# What a spreadsheet makes of a long identity number.
_ROUNDED_CODE = r"\d(?:\.\d+)?[eE]\+?(?:1[5-9]|2\d)"
# It saves one of 12 digits so too, but an amount may be that large.
_ROUNDED_KEY = r"\d(?:\.\d+)?[eE]\+?(?:1[1-9]|2\d)"
# Programs write a power of ten with a point or a sign.
_BARE_POWER = r"\d+[eE]\d+"
# Under a key's heading: version 1.10 is not version 1.1, nor is +44 the same as 44.
_KEY_CODE = rf"\d+\.\d*[1-9]\d*|\+\d+|{_BARE_POWER}|{_ROUNDED_KEY}"
# No code is written so, whatever its heading says.
_MEASUREMENT = re.compile(r"-?0\.\d{3,}")
_AMOUNT = re.compile(r"-?(?:\d{1,3}|\d{1,3}(?:,\d{3})+(?:\.\d+)?|\d+\.(?:[1-9]|\d\d))")
# Two counts, as in section 3.10. A count has no leading zero.
_COUNTS = r"\d+(?:\.[1-9]\d?)?"
_YEAR = r"(?:19|20)\d\d"


def are_named_codes(column: Column) -> bool:
    cell = column.source
    if NEVER_AMOUNT.search(column.name):
        # "Mobile" may also head the sales of a channel.
        is_named = 2 * sum(bool(_AMOUNT.fullmatch(c)) for c in column.sample) < len(column.sample)
    else:
        is_named = bool(KEY.search(column.name) and column.count(matches(cell, _KEY_CODE))[0])
    if not is_named or any(map(_MEASUREMENT.fullmatch, column.sample)):
        return False
    _note_rounded(column)
    return True


def are_written_codes(column: Column) -> bool:
    text = column.text
    codes, rounded, amounts = column.count(
        matches(text, _CODE), matches(text, _ROUNDED_CODE), matches(text, r".*\d[.,]\d.*")
    )
    if rounded and _note_rounded(column):
        return True
    if 0 < codes <= column.filled / 20 and amounts:
        column.note(
            Notice(
                "files.codes_among_numbers",
                "{column} is read as text, because some cells look like codes: {cells}. Set its "
                "type to calculate with it.",
                column=column.name,
                cells=column.examples(matches(text, _CODE)),
            )
        )
    return bool(codes)


def ask_if_codes(column: Column) -> None:
    """1E5 may be a seat and 01.10 a class of goods, unless the column shows that it measures."""
    cell = column.source
    if AMOUNT_HEADING.search(column.name):
        return
    power, padded = matches(cell, r"\d+[eE]\d{1,3}"), matches(cell, r"0\d+\.\d\d?")
    powers, measured, pads = column.count(power, matches(cell, r".*(\.|[eE][-+]).*"), padded)
    if pads or (powers and not measured):
        found = column.found(padded if pads else power, EXAMPLES)
        _ask(column, found, shorten(f"{Decimal(found[0].text).normalize():f}", 40))


def keep_counts_apart(column: Column) -> None:
    """Makes a column with two decimals text again, if its 1 and 10 count months or sections."""
    if (
        AMOUNT_HEADING.search(column.name)
        or not column.starts_like(_COUNTS)
        or column.holds_fractions()
    ):
        return
    cell = column.source
    counts, weeks, months, nothings, short, long, zeros = column.count(
        matches(cell, _COUNTS),
        matches(cell, rf"{_YEAR}\.(?:[1-4]?\d|5[0-3])"),
        matches(cell, rf"{_YEAR}\.(?:\d|1[0-2])"),
        is_nothing(column),
        *(matches(cell, rf"\d+\.{ending}") for ending in (r"\d", r"\d\d", r"\d0")),
    )
    if counts + nothings < column.filled:
        return
    if column.plain:
        ending = r"\d\d" if not short else r"\d?[1-9]"
        is_open = weeks == counts or (short and zeros)
        column.plain = "" if is_open else rf"{PLAIN_INTEGER}(?:\.{ending})?"
    if short and ((months == counts and long) or (weeks == counts and zeros)):
        _keep_as_text(column)
    elif short and zeros:
        ones = (
            f"SELECT {cell} || '0' FROM {column.cells.filled_in(cell)} WHERE suffix({cell}, '.1')"
        )
        for ten in column.found(f"{cell} IN ({ones})", 1):
            _ask(column, [ten, *column.found(f"{cell} = '{ten.text[:-1]}'", 1)], ten.text[:-1])


def _keep_as_text(column: Column) -> None:
    column.value, column.plain, column.notes, column.shows = column.source, "", [], {}


def _ask(column: Column, cells: list[Cell], number: str) -> None:
    _keep_as_text(column)
    cell = cells[0].text
    labels = {
        "text": Notice("files.as_code", "Codes: {cell} stays as it is", cell=cell),
        "number": Notice("files.as_number", "Numbers: {cell} is {value}", cell=cell, value=number),
    }
    question = Notice(
        "files.code_or_number", "Does {column} hold codes or numbers?", column=column.name
    )
    column.ask(question, cells, "type", labels)


def _note_rounded(column: Column) -> bool:
    is_code = KEY.search(column.name) or NEVER_AMOUNT.search(column.name)
    rounded = matches(column.source, _ROUNDED_KEY if is_code else _ROUNDED_CODE)
    count, alike = column.count(rounded, matches(column.source, r"\d+[Xx]?|" + _ROUNDED_CODE))
    if not (count and (is_code or alike == column.filled)):
        return False
    column.note(
        Notice(
            "files.rounded_codes",
            "{column} is read as text. A spreadsheet has rounded its long numbers, and their last "
            "digits are lost: {cells}. Format the column as text, and enter them again.",
            column=column.name,
            cells=column.examples(rounded),
        )
    )
    return True
