"""Reads CSV and TSV."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from chains.errors import InputError
from chains.notices import Notice
from chains.spreadsheets.choices import Choices, TableChoices
from chains.spreadsheets.limits import check_width, damaged, unreadable
from chains.spreadsheets.patterns import kind_of
from chains.spreadsheets.sheet import Facts, LongFile, Sheet
from chains.spreadsheets.spellings import ask_for_spelling, likely_encodings
from chains.spreadsheets.split_cells import find_split_cells
from chains.text.decoding import decode

# Past this, Python reads only the first rows, and DuckDB the rest.
LONG_FILE = 2**20
_FIRST_ROWS = 300
_SAMPLE = 2**16
_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?[\r\n]', re.IGNORECASE)
_FENCE = re.compile(r"```\w*")
_SPACES = " \xa0\u3000"


def read_delimited(
    path: Path, name: str, scratch: Path, choices: Choices, *, whole: bool = False
) -> Sheet:
    """With `whole`, every row is read here, however long the file is."""
    chosen = _own_choices(choices, name)
    if not (whole or "encoding" in chosen) and (sheet := _long_sheet(path, name)):
        return sheet
    data = path.read_bytes()
    encodings = likely_encodings(data)
    # Unicode says what it is, so a choice for all files is not meant for it.
    common = None if encodings[0].startswith("utf") else choices.get("encoding")
    if encoding := chosen.get("encoding", common):
        text, encodings = _as_chosen(data, name, encoding), []
    else:
        text = _decoded(data, name, encodings[0])
    if not (whole or len(data) <= LONG_FILE or encodings[1:] or encodings == ["utf-8"]):
        (copy := scratch / "as-utf-8.csv").write_bytes(text.encode())
        if sheet := _long_sheet(copy, name):
            return sheet
    sheet = _sheet(text, name, chosen, is_start=False)
    if encodings[1:]:
        sheet.doubts += ask_for_spelling(sheet, encodings)
    return sheet


def _own_choices(choices: Choices, name: str) -> TableChoices:
    """A doubt about the whole file is answered under whichever of its tables was asked."""
    chosen: TableChoices = {}
    for source, own in choices.get("tables", {}).items():
        if source.partition("/")[0] == name:
            chosen = {**chosen, **own, "rows": {**chosen.get("rows", {}), **own.get("rows", {})}}
    return chosen


def _as_chosen(data: bytes, name: str, encoding: str) -> str:
    try:
        return decode(data, name, encoding)
    except InputError:
        raise unreadable(
            Notice(
                "files.wrong_encoding",
                "{name} is not text in {encoding}. Choose another encoding.",
                name=name,
                encoding=encoding,
            )
        ) from None


def _decoded(data: bytes, name: str, encoding: str) -> str:
    try:
        return decode(data, name, encoding)
    except InputError as error:
        raise unreadable(str(error)) from None


def _long_sheet(path: Path, name: str) -> Sheet | None:
    """The first rows of a file that DuckDB can read by itself. It refuses what is not UTF-8."""
    if path.stat().st_size <= LONG_FILE:
        return None
    with path.open("rb") as file:
        start = file.read(LONG_FILE).rpartition(b"\n")[0]
        file.seek(-_SAMPLE, io.SEEK_END)
        last = file.read().rstrip(b"\r\n").rpartition(b"\n")[2].decode(errors="replace")
    text = start.decode("utf-8-sig", errors="replace")
    if "\ufffd" in text or "\0" in text:
        return None
    sheet = _sheet(text, name, {}, is_start=True)
    if sheet.doubts:
        return None
    # DuckDB would skip lines where rows are meant.
    if len(sheet.rows) < _FIRST_ROWS or any("\n" in "".join(row) for row in sheet.rows[:20]):
        return None
    sheet.long_file = LongFile(path, last.split(sheet.separator))
    return sheet


def _sheet(text: str, name: str, chosen: TableChoices, *, is_start: bool) -> Sheet:
    start = text[:_SAMPLE]
    if len(re.findall(r"[\x00-\x08\x0e-\x1a]", start)) > 2 + len(start) // 20:
        raise damaged(name)
    if not re.search(r"[^\s,;]", text):
        return Sheet("", [])
    declared = _SEPARATOR_LINE.match(text)
    separator = declared[1] if declared else _separator_of(start)
    rows = _rows(text, separator, name, is_start=is_start)
    for row in (*rows[:1], *rows[-2:]):
        if row and ((declared and row is rows[0]) or _FENCE.fullmatch("".join(row))):
            row.clear()
    check_width(name, max(map(len, rows), default=0))
    doubts = find_split_cells(rows, separator, chosen.get("split_cells"), chosen.get("rows", ()))
    width = max(map(len, rows), default=0)
    for row in rows:
        if len(row) < width:
            row += [""] * (width - len(row))
    facts = Facts(indents={} if is_start else _indents(text, separator, rows))
    return Sheet("", rows, facts=facts, separator=separator, doubts=doubts)


def _indents(text: str, separator: str, rows: list[list[str]]) -> dict[int, int]:
    """By row, the spaces before its first words. A report is short, so a long file has none."""
    start = rf'(?:^|[\r\n{re.escape(separator)}])"?[{_SPACES}]'
    if len(text) > LONG_FILE or not re.search(start, text):
        return {}
    spaced = csv.reader(io.StringIO(text, newline=""), delimiter=separator)
    indents = {}
    for at, (row, written) in enumerate(zip(rows, spaced, strict=False)):
        # Some files have a space after every separator.
        is_spaced = all(cell.startswith(" ") for cell in written[1:])
        for place, (cell, whole) in enumerate(zip(row, written, strict=False)):
            if kind_of(cell.strip()) == "text":
                if indent := len(whole) - len(whole.lstrip(_SPACES)) - bool(place and is_spaced):
                    indents[at] = indent
                break
    return indents


def _reader(text: str, separator: str, *, strict: bool = False) -> Iterator[list[str]]:
    csv.field_size_limit(2**30)
    lines = io.StringIO(text, newline="")
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _separator_of(start: str) -> str:
    """The separator that splits most lines alike. Commas between digits may be decimal."""

    def score(separator: str) -> float:
        rows = [row for row in islice(_reader(start, separator), 100) if "".join(row).strip()]
        widths = Counter(len(row) for row in rows if len(row) > 1)
        if not widths or _is_one_column(start, rows, separator):
            return 0
        return widths.total() + max(widths.values())

    scores = {separator: score(separator) for separator in "\t;,|"}
    if len(re.findall(r"\d,\d", start)) > 0.8 * start.count(","):
        scores[","] /= 2
    best = max(scores, key=scores.__getitem__)
    return best if scores[best] else "\x1f"


def _is_one_column(start: str, rows: list[list[str]], separator: str) -> bool:
    """Whether the separators in these rows are a part of their cells, as in "Bolt, Inc."."""
    split = [row for row in rows if len(row) > 1]
    first, whole = rows.index(split[0]), len(rows) - len(split)
    if separator == "," and whole and _are_cut_figures(rows[1:] if first else rows):
        return True
    is_prose = separator in ",;" and not re.search(rf"{separator}\S", start)
    if 2 * len(split) < len(rows) - 10:
        return bool(first) or is_prose
    with_figures = sum(any(kind_of(c) in ("number", "date") for c in row[1:]) for row in split)
    if split[1:] and 2 * with_figures >= len(split):
        return False
    # Titles stand above a table, often with an empty line between. They are not among its rows.
    is_scattered = whole > first and whole >= len(split)
    if is_prose:
        return is_scattered or bool(first and not re.search(r"\n\r?\n.", start))
    return bool(first) and (is_scattered or not split[1:])


def _are_cut_figures(rows: list[list[str]]) -> bool:
    return all(any(kind_of(comma.join(row)) != "text" for comma in (",", ", ")) for row in rows)


def _rows(text: str, separator: str, name: str, *, is_start: bool) -> list[list[str]]:
    if is_start:
        return list(islice(_reader(text, separator), _FIRST_ROWS + 1))[:-1]
    try:
        return list(_reader(text, separator, strict=True))
    except csv.Error:
        pass
    # Text after a closing quote is harmless, unless the quotes have swallowed whole rows.
    rows = list(_reader(text, separator))
    width = Counter(map(len, rows)).most_common(1)[0][0]
    for number, row in enumerate(rows, 1):
        for cell in row:
            later_lines = cell.splitlines()[1:]
            if any(line.count(separator) >= width - 1 for line in later_lines):
                raise unreadable(
                    Notice(
                        "files.open_quote",
                        "{name} has a quotation mark in row {row} that is never closed. "
                        "Close it, or remove it.",
                        name=name,
                        row=number,
                    )
                )
    return rows
