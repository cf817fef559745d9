"""A workbook: the result on its first sheet, in Excel's own types, and its origin on the second."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any
from unicodedata import east_asian_width

import xlsxwriter
from xlsxwriter.exceptions import FileCreateError

from chains.database import ColumnType, QueryResult
from chains.errors import TooLargeError
from chains.export.cells import text_writer
from chains.notices import Notice

MAX_ROWS, MAX_COLUMNS, MAX_CHARACTERS = 1_048_575, 16_384, 32_767
_TEXT_WAS_CUT = -2
_NARROWEST, _WIDEST, _ROWS_MEASURED = 8, 60, 200

# A number and its format.
Number = tuple[float, str]

_DIGITS = 15
_MOST_PLACES = 30
_DAY = timedelta(days=1)
_DAY_ZERO = datetime(1899, 12, 30)
# Before this, Excel counts a 29 February 1900 that other programs do not.
_FIRST_DAY, _LAST_SECOND = datetime(1900, 3, 1), datetime(9999, 12, 31, 23, 59, 59)
_DECIMAL = re.compile(r"-?([0-9]+)(?:\.([0-9]+))?")
_MOMENT = re.compile(r"(\d{4}-\d\d-\d\d)( \d\d:\d\d(?::\d\d(\.\d+)?)?)?(Z|[+-][\d:]+)?")
_CLOCK = re.compile(r"([0-9]{2,7}):([0-5][0-9])(?::([0-5][0-9](\.[0-9]+)?))?")


@contextmanager
def open_workbook(file: IO[bytes], result_title: str) -> Iterator["Workbook"]:
    """Rows wait in a temporary folder, and are packed into `file` at the end."""
    with TemporaryDirectory(prefix="askserve-export-") as folder:
        options = {"constant_memory": True, "tmpdir": folder, "use_zip64": True}
        book: Any = xlsxwriter.Workbook(file, options)
        try:
            yield Workbook(book, Path(folder), result_title)
            book.close()
        except FileCreateError as error:
            raise error.args[0] from None
        finally:
            # The library has no way to give up a workbook.
            for sheet in book.worksheets():
                with suppress(OSError):
                    sheet.row_data_fh.close()


class Workbook:
    def __init__(self, book: Any, folder: Path, result_title: str) -> None:
        self._book = book
        self._folder = folder
        self._sheet = book.add_worksheet(result_title)
        self._rows = 0
        self._names: list[str] | None = None
        # The mark keeps a cell as text even after someone has edited it.
        self._text = book.add_format({"quote_prefix": True})
        self._heading = book.add_format({"quote_prefix": True, "bold": True, "valign": "top"})
        self._format: Callable[[str], Any] = cache(
            lambda pattern: book.add_format({"num_format": pattern})
        )

    @property
    def unpacked_bytes(self) -> int:
        return sum(each.stat().st_size for each in self._folder.iterdir())

    def add_page(self, page: QueryResult) -> None:
        if self._names is None:
            self._begin(page)
        if self._rows + len(page.rows) > MAX_ROWS:
            raise _too_large(Notice("export.xlsx_rows", "{limit:,} rows", limit=MAX_ROWS))
        makers = [cell_maker(column["type"]) for column in page.columns]
        for row in page.rows:
            self._rows += 1
            for place, value in enumerate(row):
                if value is not None:
                    self._write(self._rows, place, makers[place](value))

    def add_facts(self, title: str, facts: Iterable[tuple[str, ColumnType, Any]]) -> None:
        """A text that is too long for one cell goes on in those to its right."""
        self._sheet.autofilter(0, 0, self._rows, max(len(self._names or ()) - 1, 0))
        sheet = self._book.add_worksheet(title)
        wrapped = self._book.add_format({"quote_prefix": True, "text_wrap": True})
        sheet.set_column(0, 0, 12)
        sheet.set_column(1, 1, 100)
        step = MAX_CHARACTERS // 2
        for row, (label, kind, value) in enumerate(facts):
            sheet.write_string(row, 0, label, self._heading)
            if isinstance(cell := cell_maker(kind)(value), tuple):
                style = self._book.add_format({"num_format": cell[1], "align": "left"})
                sheet.write_number(row, 1, cell[0], style)
                continue
            for place, start in enumerate(range(0, len(value), step), 1):
                sheet.write_string(row, place, value[start : start + step], wrapped)

    def _begin(self, page: QueryResult) -> None:
        self._names = [column["name"] for column in page.columns]
        if len(self._names) > MAX_COLUMNS:
            raise _too_large(Notice("export.xlsx_columns", "{limit:,} columns", limit=MAX_COLUMNS))
        for place, column in enumerate(page.columns):
            write = text_writer(column["type"])
            shown = [write(row[place]) for row in page.rows[:_ROWS_MEASURED]]
            self._sheet.set_column(place, place, _width([f"{column['name']}  ", *shown]))
            self._sheet.write_string(0, place, column["name"], self._heading)
        self._sheet.freeze_panes(1, 0)

    def _write(self, row: int, place: int, cell: Number | bool | str) -> None:
        sheet = self._sheet
        if isinstance(cell, tuple):
            sheet.write_number(row, place, cell[0], self._format(cell[1]))
        elif isinstance(cell, bool):
            sheet.write_boolean(row, place, cell)
        elif sheet.write_string(row, place, cell, self._text) == _TEXT_WAS_CUT:
            raise _too_large(
                Notice(
                    "export.xlsx_characters",
                    "{limit:,} characters in a cell, as in row {row:,} of {column!r}",
                    limit=MAX_CHARACTERS,
                    row=row,
                    column=(self._names or [])[place][:80],
                )
            )


def _width(texts: Sequence[str]) -> int:
    """With room to spare, since a number that does not fit is shown as ####."""
    widest = max(sum(1 + (east_asian_width(c) in "WF") for c in text[:_WIDEST]) for text in texts)
    return min(max(widest, _NARROWEST) + 4, _WIDEST)


def _too_large(what: str) -> TooLargeError:
    return TooLargeError.of(
        "export.past_excel",
        "The result has more than Excel's limit of {what}. Export it as CSV.",
        what=what,
    )


def _number(value: Any) -> Number | None:
    if type(value) is int:
        return (value, "0") if abs(value) < 10**_DIGITS else None
    if type(value) is float and (not value or 1e-307 < abs(value) < 1e308):
        return value, "General"
    return None


def _decimal(text: str) -> Number | None:
    if not (match := _DECIMAL.fullmatch(text)):
        return None
    whole, places = match.groups("")
    if len((whole + places.rstrip("0")).lstrip("0")) > _DIGITS or len(places) > _MOST_PLACES:
        return None
    return float(text), f"0.{'0' * len(places)}".rstrip(".")


def _moment(text: str) -> Number | None:
    """Excel has no zones, so an offset is shown by the format."""
    if not (match := _MOMENT.fullmatch(text)):
        return None
    day, time, fraction, zone = match.groups("")
    with suppress(ValueError):
        if _FIRST_DAY <= (moment := datetime.fromisoformat(day + time)) <= _LAST_SECOND:
            clock = f" hh:mm:ss{_places(fraction)}" if time else ""
            return (moment - _DAY_ZERO) / _DAY, f"yyyy-mm-dd{clock}" + (zone and f'"{zone}"')
    return None


def _clock(text: str) -> Number | None:
    if not (match := _CLOCK.fullmatch(text)):
        return None
    hours, minutes, seconds, fraction = match.groups("")
    total = int(hours) * 3600 + int(minutes) * 60 + float(seconds or 0)
    return total / 86_400, f"{'hh' if int(hours) < 24 else '[h]'}:mm:ss{_places(fraction)}"


def _places(fraction: str) -> str:
    return ".000" if fraction.strip(".0") else ""


_READERS: dict[ColumnType, Callable[[str], Number | None]] = {
    "date": _moment,
    "datetime": _moment,
    "decimal": _decimal,
    "duration": _clock,
    "time": _clock,
}


def cell_maker(kind: ColumnType) -> Callable[[Any], Number | bool | str]:
    """The function for a column's values, which is never given NULL."""
    write, read = text_writer(kind), _READERS.get(kind)

    def make(value: Any) -> Number | bool | str:
        if isinstance(value, bool):
            return value
        if not isinstance(value, str):
            return _number(value) or str(value)
        text = write(value)
        return (read and read(text)) or text

    return make
