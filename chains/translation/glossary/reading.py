"""A glossary as people type, paste or save it: a term and its translation to a row."""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any

from typing_extensions import TypedDict

from chains.errors import InputError, TooLargeError
from chains.notices import Notice
from chains.runtime.lanes import stop_if_abandoned
from chains.text.characters import plain, shorten
from chains.text.decoding import decode
from chains.text.languages import find_language
from chains.translation.formats import suffix_of
from chains.translation.glossary.sheet import rows_of_sheet
from chains.translation.schemas import MAX_TERM, MAX_TERMS

# The separator on most lines is tried first. Ties go by this order.
_SEPARATORS = ("\t", r"\|", "=>|->|→", "[=＝]", ",", "，", ";", "[:：]", " [-–—] ")
_OF_TABLES = ("\t", ",", ";")
_QUOTED = re.compile(r'"[^"\n]*"|,\s*$')
_BULLET = re.compile(r"(?:[-*+•·]|\d{1,5}[.)])\s+|\d{1,5}、")
_RULE = re.compile(r"[-|:=\s]+")
_JSON = re.compile(r'\s*(?:\{\s*["}]|\[\s*[\[\]{])')
_HEADING_WORD = re.compile(
    r"\b(?:source|target|terms?|translations?|translated|original|text|word|phrase|language|key"
    r"|value|from|to|src|tgt)\b|原文|译文|譯文|术语|術語|翻译|翻譯|源|目标|语言|词条|词汇|译名|译法|名称"
)
_SPREADSHEETS = (".xlsx", ".xlsm", ".xls", ".ods")
_MAX_SKIPPED = 1_000

Row = tuple[int, Sequence[str]]


class SkippedRow(TypedDict):
    row: int
    text: str
    reason: str


class Reading(TypedDict):
    """`headings` is the first row, if that names the columns."""

    terms: dict[str, str]
    headings: list[str]
    skipped: list[SkippedRow]


def read_glossary_file(name: str, data: bytes) -> Reading:
    if suffix_of(name) in _SPREADSHEETS:
        if (rows := rows_of_sheet(data, MAX_TERMS + _MAX_SKIPPED + 1)) is None:
            raise InputError.of(
                "translation.glossary_sheet",
                "The spreadsheet {name} cannot be read. Remove any password and far-off "
                "cells, or save it as CSV.",
                name=name,
            )
        return _reading_of(rows)
    return read_glossary(decode(data, name))


def read_glossary(text: str) -> Reading:
    text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    if _JSON.match(text):
        is_table = text.lstrip().startswith("[")
        return _reading_of(enumerate(_rows_of_json(text), 1), may_have_headings=is_table)
    return _reading_of(_rows_of_text(text))


def _rows_of_json(text: str) -> Iterator[list[str]]:
    try:
        document = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError.of(
            "translation.glossary_json", "The glossary is not JSON: {cause}.", cause=error
        ) from None
    for entry in document.items() if isinstance(document, dict) else document:
        cells: Any = entry.values() if isinstance(entry, dict) else entry
        is_row = isinstance(cells, Iterable) and not isinstance(cells, str)
        yield [cell if isinstance(cell, str) else "" for cell in (cells if is_row else [cells])]


def _rows_of_text(text: str) -> Iterator[Row]:
    lines = text.split("\n")
    sample = [_QUOTED.sub("", line[:2_000]) for line in lines[:500]]
    separators = sorted(
        _SEPARATORS, key=lambda each: -sum(1 for line in sample if re.search(each, line))
    )
    rows: Iterable[Row] = ((number, [line]) for number, line in enumerate(lines, 1))
    if separators[0] in _OF_TABLES and not _BULLET.match(text.lstrip()):
        # A stray quotation mark would swallow the rows after it.
        with suppress(csv.Error):
            rows = list(_rows_of_table(text, separators[0]))
    for number, cells in rows:
        yield number, _cells_of(cells[0], separators) if len(cells) == 1 else cells


def _rows_of_table(text: str, delimiter: str) -> Iterator[Row]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
    first_line = 1
    for cells in reader:
        stop_if_abandoned()
        if cells:
            yield first_line, cells
        first_line = reader.line_num + 1


def _cells_of(line: str, separators: list[str]) -> list[str]:
    if _RULE.fullmatch(line := line.strip()):
        return []
    if bullet := _BULLET.match(line):
        line = line[bullet.end() :]
        separators = sorted(separators, key=lambda each: each in ",，;")
    line = line.removesuffix(",") if line.endswith('",') else line
    masked = _QUOTED.sub(lambda quoted: "x" * len(quoted[0]), line)
    separator = next((each for each in separators if re.search(each, masked)), None)
    # A translation may hold a colon, as an address does.
    cuts = list(re.finditer(separator, masked))[: 1 if ":" in separator else 4] if separator else []
    starts, ends = [0, *(cut.end() for cut in cuts)], [*(cut.start() for cut in cuts), len(line)]
    return [_unquoted(line[start:end].strip()) for start, end in zip(starts, ends, strict=True)]


def _unquoted(cell: str) -> str:
    is_quoted = len(cell) > 1 and cell[0] + cell[-1] in ('""', "''", "“”")
    return cell[1:-1] if is_quoted else cell


def _reading_of(rows: Iterable[Row], *, may_have_headings: bool = True) -> Reading:
    reading = Reading(terms={}, headings=[], skipped=[])
    terms = reading["terms"]
    for number, cells in _from_first_column_of_words(_filled(rows)):
        term, translation, *_ = *cells, "", ""
        if may_have_headings and not terms and _is_heading(term) and _is_heading(translation):
            reading["headings"], may_have_headings = [term, translation], False
        elif reason := _fault(term, translation, terms):
            text = shorten(" | ".join(filter(None, cells)), MAX_TERM)
            reading["skipped"].append(SkippedRow(row=number, text=text, reason=reason))
        else:
            terms[term] = translation
    if len(terms) > MAX_TERMS:
        raise _too_long()
    return reading


def _filled(rows: Iterable[Row]) -> list[Row]:
    filled: list[Row] = []
    for number, cells in rows:
        stop_if_abandoned()
        if any(cleaned := [" ".join(cell.split()) for cell in cells[:8]]):
            filled.append((number, cleaned))
        if len(filled) > MAX_TERMS + _MAX_SKIPPED:
            raise _too_long()
    return filled


def _from_first_column_of_words(rows: list[Row]) -> list[Row]:
    """A table may begin with an empty column, or one that numbers the rows below its heading."""
    while wide := [cells for _, cells in rows if sum(map(bool, cells)) > 1]:
        is_empty = not any(cells[0] for cells in wide)
        is_count = len(wide) > 1 and all(
            cells[0].isdigit() and any(cells[2:]) for cells in wide[1:]
        )
        if not (is_empty or is_count):
            break
        rows = [(number, cells[1:] if any(cells[1:]) else cells) for number, cells in rows]
    return rows


def _is_heading(cell: str) -> bool:
    """Such as "Source term", "译文", "en-US" and "中文术语"."""
    rest = _HEADING_WORD.sub("", plain(cell).replace("_", " ")).strip(" ()/-:")
    try:
        return bool(cell) and (not rest or bool(find_language(rest).scripts))
    except ValueError:
        return False


def _fault(term: str, translation: str, terms: dict[str, str]) -> str:
    if not term:
        return Notice("translation.row_no_term", "It has no term.")
    if not translation:
        return Notice("translation.row_no_translation", "It has no translation.")
    if max(len(term), len(translation)) > MAX_TERM:
        return Notice("translation.row_too_long", "It is over {n} characters long.", n=MAX_TERM)
    if terms.get(term, translation) != translation:
        return Notice(
            "translation.row_repeats", "An earlier row gives {earlier!r}.", earlier=terms[term]
        )
    return ""


def _too_long() -> TooLargeError:
    return TooLargeError.of(
        "translation.glossary_too_long",
        "The glossary has more than {limit:,} terms. Split it by subject.",
        limit=MAX_TERMS,
    )
