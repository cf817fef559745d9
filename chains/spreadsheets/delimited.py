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
from chains.spreadsheets.limits import check_width, damaged, unreadable
from chains.spreadsheets.reading import cited
from chains.spreadsheets.sheet import LongFile, Sheet
from chains.text.decoding import decode

# Past this, Python reads only the first rows, and DuckDB the rest.
LONG_FILE = 2**20
_FIRST_ROWS = 300
_SAMPLE = 2**16
_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?[\r\n]', re.IGNORECASE)
_FENCE = re.compile(r"```\w*")
_UTF8_MARK = b"\xef\xbb\xbf"


def read_delimited(path: Path, name: str, scratch: Path, *, whole: bool = False) -> Sheet:
    """With `whole`, every row is read here, however long the file is."""
    if not whole and (sheet := _long_sheet(path, name)):
        return sheet
    data = path.read_bytes()
    text = _decoded(data, name)
    in_utf8 = text.encode()
    if whole or len(data) <= LONG_FILE or in_utf8 == data.removeprefix(_UTF8_MARK):
        sheet = _sheet(text, name, is_start=False)
    else:
        (copy := scratch / "as-utf-8.csv").write_bytes(in_utf8)
        sheet = _long_sheet(copy, name) or _sheet(text, name, is_start=False)
    is_guessed = not data.endswith(in_utf8) and b"\0" not in data[:200]
    if is_guessed and (word := re.search(r"[^\0-\x7f]\w{0,20}", text)):
        sheet.notes.append(
            Notice(
                "files.encoding_guessed",
                "The file is not UTF-8, so its encoding was guessed. If {example} is garbled, "
                "save it as CSV UTF-8.",
                example=cited([(word[0], "")]),
            )
        )
    return sheet


def _decoded(data: bytes, name: str) -> str:
    try:
        return decode(data, name)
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
    sheet = _sheet(text, name, is_start=True)
    # DuckDB would skip lines where rows are meant.
    if len(sheet.rows) < _FIRST_ROWS or any("\n" in "".join(row) for row in sheet.rows[:20]):
        return None
    sheet.long_file = LongFile(path, last.split(sheet.separator))
    return sheet


def _sheet(text: str, name: str, *, is_start: bool) -> Sheet:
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
    width = max(map(len, rows), default=0)
    check_width(name, width)
    for row in rows:
        if len(row) < width:
            row += [""] * (width - len(row))
    return Sheet("", rows, separator=separator)


def _reader(text: str, separator: str, *, strict: bool = False) -> Iterator[list[str]]:
    csv.field_size_limit(2**30)
    lines = io.StringIO(text, newline="")
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _separator_of(start: str) -> str:
    """The separator that splits most lines alike. A comma may be decimal, so it loses ties."""

    def score(separator: str) -> int:
        rows = [row for row in islice(_reader(start, separator), 100) if "".join(row).strip()]
        widths = Counter(len(row) for row in rows if len(row) > 1)
        split = sum(widths.values())
        is_one_column = 2 * split < len(rows) - 10 or (
            split and len(rows[0]) == 1 and _is_cut_number(rows, separator)
        )
        return 0 if is_one_column else split + max(widths.values(), default=0)

    scores = {separator: score(separator) for separator in "\t;,|"}
    best = max(scores, key=scores.__getitem__)
    return best if scores[best] else "\x1f"


def _is_cut_number(rows: list[list[str]], separator: str) -> bool:
    return separator == "," and all(
        re.fullmatch(r"\W?\d{1,3}(,\d{3})*(\.\d+)?", ",".join(row)) for row in rows[1:]
    )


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
