"""Reads workbooks: the values with calamine, and the markup beside it."""

import re
import shutil
import zipfile
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, suppress
from datetime import timedelta
from functools import partial
from itertools import accumulate, chain, islice
from pathlib import Path
from typing import Any, Literal, Protocol

import python_calamine as calamine

from chains.errors import TooLargeError
from chains.notices import Notice
from chains.spreadsheets.limits import (
    MAX_SHEETS,
    FileLimits,
    check_width,
    damaged,
    out_of_memory,
    tells_of_memory,
    unreadable,
)
from chains.spreadsheets.markup.marks import Markup
from chains.spreadsheets.markup.package import Package
from chains.spreadsheets.reading import cited
from chains.spreadsheets.sheet import Merge, Sheet

_Kind = Literal[".xls", ".xlsx", ".xlsb", ".ods"]
# The least memory that reading takes for a cell: with a value, and empty within a sheet's range.
_FILLED_CELL, _EMPTY_CELL = 100, 48
# What each cell with a value has once in its sheet's XML, and the fewest bytes of such a cell.
_CELL_MARKS = {".xlsx": (b"</v>", b"</is>"), ".ods": (b"office:value-type",)}
_SHORTEST_CELL = 15


class _Book(Protocol):
    def markup(self, title: str, place: int) -> Markup: ...


def read_workbook(
    path: Path, name: str, scratch: Path, limits: FileLimits
) -> Iterator[Sheet | Notice]:
    """Its sheets, and then a note of any that are left out. A formula gives its saved value."""
    notes = list[Notice]()
    with ExitStack() as stack:
        file, archive = stack.enter_context(path.open("rb")), None
        try:
            # An .xls file may hold a zip, so only the first bytes tell.
            if file.peek(2).startswith(b"PK"):
                archive = stack.enter_context(zipfile.ZipFile(path))
                limits.check_unpacked(name, sum(each.file_size for each in archive.infolist()))
            kind = _kind_of(archive)
            if archive and _has_more_cells(archive, kind, limits.memory // _FILLED_CELL):
                raise out_of_memory(name, limits)
            # calamine goes by the suffix. Without one it tries each reader, and hides their errors.
            if path.suffix != kind:
                path = Path(shutil.copyfile(path, scratch / f"workbook{kind}"))
                stack.callback(path.unlink)
            beside = stack.enter_context(ThreadPoolExecutor(1))
            marked = beside.submit(_marked, path, archive, kind)
            book = stack.enter_context(calamine.load_workbook(path))
            for title in _visible_sheets(book, name, notes):
                markup = beside.submit(_markup_of, marked, title, book.sheet_names.index(title))
                if (sheet := _values(book, title, name, kind, limits)).rows:
                    yield _with_markup(sheet, markup.result())
            yield from notes
        except calamine.PasswordError:
            raise _locked(name) from None
        except (calamine.CalamineError, zipfile.BadZipFile) as error:
            if tells_of_memory(error):
                raise out_of_memory(name, limits) from None
            is_locked = not archive and "EncryptedPackage".encode("utf-16-le") in path.read_bytes()
            raise _locked(name) if is_locked else damaged(name) from None


def read_ahead(sheets: Iterator[Sheet | Notice]) -> Iterator[Sheet | Notice]:
    """Begins on the first at once. calamine lets other threads run while it parses."""
    thread = ThreadPoolExecutor(1)
    first = thread.submit(list, islice(sheets, 1))
    thread.shutdown(wait=False)

    def in_order() -> Iterator[Sheet | Notice]:
        while first.result():
            yield first.result().pop()
        yield from sheets

    return in_order()


def _kind_of(archive: zipfile.ZipFile | None) -> _Kind:
    if archive is None:
        return ".xls"
    names = {each.lower() for each in archive.namelist()}
    if {"mimetype", "content.xml"} <= names:
        return ".ods"
    return ".xlsb" if any(each.endswith("workbook.bin") for each in names) else ".xlsx"


def _has_more_cells(archive: zipfile.ZipFile, kind: _Kind, most: int) -> bool:
    """In one sheet. Counting them takes a tenth of the time that running out of memory would."""
    large = [each for each in archive.infolist() if each.file_size > most * _SHORTEST_CELL]
    if not large or kind not in _CELL_MARKS:
        return False
    # A hidden sheet of an .xlsx file is never read.
    unread: list[str] = []
    if kind == ".xlsx":
        from chains.spreadsheets.markup import xlsx

        with suppress(Exception):
            unread = xlsx.Book(Package(archive)).hidden_parts
    for each in (each for each in large if each.filename.lower() not in unread):
        with archive.open(each) as part:
            chunks = iter(partial(part.read, 2**20), b"")
            counts = accumulate(chunk.count(mark) for chunk in chunks for mark in _CELL_MARKS[kind])
            if any(count > most for count in counts):
                return True
    return False


def _values(
    book: calamine.CalamineWorkbook, title: str, name: str, kind: _Kind, limits: FileLimits
) -> Sheet:
    # For those of an .xlsx file, calamine would parse the sheet a second time.
    gives_merges = kind in (".xls", ".xlsb")
    try:
        found = book.get_sheet_by_name(title, load_merged_cells=gives_merges)
        merges, notes = found.merged_cell_ranges if gives_merges else [], []
    except (calamine.CalamineError, OSError):
        # The fault may be after the last cell.
        found = book.get_sheet_by_name(title, load_merged_cells=False)
        merges, notes = [], [_markup_unread()]
    if not found.start:
        return Sheet(title, [])
    check_width(name, found.width)
    if found.height * found.width * _EMPTY_CELL > limits.memory:
        raise out_of_memory(name, limits)
    rows: list[list[Any]] = found.to_python(preserve_errors=True)
    if calamine.CellError in set(map(type, chain.from_iterable(rows))):
        for row in rows:
            if calamine.CellError in map(type, row):
                row[:] = (_error_text(c) if type(c) is calamine.CellError else c for c in row)
    for row in rows if kind == ".ods" else ():
        row[:] = (_duration(c) if type(c) is str and c.endswith("S") else c for c in row)
    return Sheet(title, rows, found.start, _within(merges, *found.start), notes=notes)


def _error_text(error: calamine.CellError) -> str:
    """LibreOffice has errors of its own, such as Err:502."""
    return error.value if error.value.startswith("#") else "#ERROR!"


def _duration(text: str) -> timedelta | str:
    """calamine leaves one that is no time of day as an .ods file writes it."""
    if not (found := re.fullmatch(r"(-?)PT(\d{1,6})H(\d\d)M(\d\d(?:\.\d+)?)S", text)):
        return text
    span = timedelta(hours=int(found[2]), minutes=int(found[3]), seconds=float(found[4]))
    return -span if found[1] else span


def _within(merges: list[Merge], top: int, left: int) -> list[Merge]:
    return [
        ((first[0] - top, first[1] - left), (last[0] - top, last[1] - left))
        for first, last in merges
        if first[0] >= top and first[1] >= left
    ]


def _marked(path: Path, archive: zipfile.ZipFile | None, kind: _Kind) -> _Book:
    """Imports only what this kind of file needs, since every reading starts a process."""
    if archive is None:
        from chains.spreadsheets.markup import xls

        return xls.Book(path)
    if kind == ".ods":
        from chains.spreadsheets.markup import ods

        return ods.Book(archive)
    if kind == ".xlsb":
        from chains.spreadsheets.markup import xlsb

        return xlsb.Book(Package(archive))
    from chains.spreadsheets.markup import xlsx

    return xlsx.Book(Package(archive))


def _markup_of(book: Future[_Book], title: str, place: int) -> Markup | None:
    """None if it cannot be read, which is no reason to refuse the values."""
    try:
        return book.result().markup(title, place)
    except Exception as error:
        if tells_of_memory(error):
            raise
        return None


def _locked(name: str) -> Exception:
    return unreadable(
        Notice(
            "files.password",
            "{name} is protected by a password. Save a copy without one.",
            name=name,
        )
    )


def _visible_sheets(book: calamine.CalamineWorkbook, name: str, notes: list[Notice]) -> list[str]:
    sheets = [each for each in book.sheets_metadata if each.typ == calamine.SheetTypeEnum.WorkSheet]
    if len(sheets) > MAX_SHEETS:
        raise TooLargeError.of(
            "files.too_many_sheets",
            "{name} has {count:,} sheets, and the limit is {limit:,}. Split it.",
            name=name,
            count=len(sheets),
            limit=MAX_SHEETS,
        )
    hidden = [each.name for each in sheets if each.visible != calamine.SheetVisibleEnum.Visible]
    if hidden:
        notes.append(
            Notice(
                "files.hidden_sheets",
                "The hidden sheets of {name} are left out: {sheets}. Unhide one to have it read.",
                name=name,
                sheets=cited((each, "") for each in hidden),
            )
        )
    return [each.name for each in sheets if each.name not in hidden]


def _with_markup(sheet: Sheet, markup: Markup | None) -> Sheet:
    if markup:
        sheet.merges += _within(markup.merges, *sheet.origin)
        markup.apply_to(sheet)
    else:
        sheet.notes = [_markup_unread()]
    return sheet


def _markup_unread() -> Notice:
    return Notice(
        "files.markup_unread",
        "The values of its sheet were read, but not all the formats, formulas and merged cells. So "
        "leading zeros, mixed currencies and hidden rows may go unnoticed. Open the file in a "
        "spreadsheet program, and save it again.",
    )
