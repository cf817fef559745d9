"""CSV that a spreadsheet opens as it is. The page's results/csv.js keeps the same rules."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from chains.database import QueryResult, ResultColumn
from chains.export.cells import text_writer

_STARTS_A_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r]")
# Signs alone, one amount or time, or a telephone number. None can call or compute anything.
_CANNOT_RUN = re.compile(
    r" *(?:[+\-＋－]+"
    r"|[+\-＋－] ?[$¥￥€£]?[0-9.,:]+(?:[eE][+-]?[0-9]+)? ?[%％‰℃°\u4e00-\u9fff]*"
    r"|-[0-9]+ (?:year|month|day)s?(?: -?[0-9.:]+(?: (?:month|day)s?)?)*"
    r"|[+＋][0-9]+ [0-9(][0-9 ()*…\-]*)"
)
# Where the comma is the decimal mark, Excel splits at semicolons, and could start a formula there.
_NEEDS_QUOTES = re.compile(r'[",;\t\r\n]')


def csv_pieces(pages: Iterable[QueryResult]) -> Iterator[bytes]:
    for number, page in enumerate(pages):
        if not number:
            # The byte order mark makes Excel read the file as UTF-8.
            yield _lines([[_field(column["name"]) for column in page.columns]]).encode("utf-8-sig")
        columns = map(_fields, page.columns, zip(*page.rows, strict=True))
        yield _lines(zip(*columns, strict=True)).encode()


def _fields(column: ResultColumn, values: Sequence[Any]) -> list[str]:
    write = text_writer(column["type"])
    return [
        "" if value is None else str(value) if type(value) in (int, float) else _field(write(value))
        for value in values
    ]


def _field(text: str) -> str:
    if _STARTS_A_FORMULA.match(text) and not _CANNOT_RUN.fullmatch(text.rstrip()):
        text = f"'{text}"
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def _lines(rows: Iterable[Sequence[str]]) -> str:
    """A lone empty field is quoted, or readers would skip its line as blank."""
    return "".join([(",".join(fields) or '""') + "\r\n" for fields in rows])
