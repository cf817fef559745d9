"""Reads workbooks: the values with calamine, and the markup beside it."""

import zipfile
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from itertools import chain
from pathlib import Path
from typing import Any, Protocol

import python_calamine as calamine

from chains.errors import TooLargeError
from chains.notices import Notice
from chains.spreadsheets.limits import (
    MAX_SHEETS,
    FileLimits,
    check_width,
    damaged,
    out_of_memory,
    unreadable,
)
from chains.spreadsheets.markup.marks import Markup
from chains.spreadsheets.markup.package import Package
from chains.spreadsheets.reading import cited
from chains.spreadsheets.sheet import Merge, Sheet


class _Book(Protocol):
    def markup(self, title: str, place: int) -> Markup: ...


def read_workbook(
    path: Path, name: str, limits: FileLimits, notes: list[Notice]
) -> Iterator[Sheet]:
    """`notes` is told of the sheets that are left out. A formula gives its saved value."""
    with ExitStack() as stack:
        file, archive = stack.enter_context(path.open("rb")), None
        try:
            # An .xls file may hold a zip, so only the first bytes tell.
            if file.peek(2).startswith(b"PK"):
                archive = stack.enter_context(zipfile.ZipFile(path))
                limits.check_unpacked(name, sum(each.file_size for each in archive.infolist()))
            beside = stack.enter_context(ThreadPoolExecutor(1))
            marked = beside.submit(_marked, path, archive)
            # Given a file and no name, the reader goes by content: an .xls may be an .xlsx.
            book = calamine.load_workbook(file)
            for title in _visible_sheets(book, name, notes):
                markup = beside.submit(_markup_of, marked, title, book.sheet_names.index(title))
                found = book.get_sheet_by_name(title, load_merged_cells=not _is_ods(archive))
                if found.start:
                    merges = [] if _is_ods(archive) else found.merged_cell_ranges
                    yield _sheet(found, name, merges, markup)
        except calamine.PasswordError:
            raise _locked(name) from None
        except (calamine.CalamineError, zipfile.BadZipFile) as error:
            if "Cell limit exceeded" in str(error):
                raise out_of_memory(name, limits) from None
            is_locked = not archive and "EncryptedPackage".encode("utf-16-le") in path.read_bytes()
            raise _locked(name) if is_locked else damaged(name) from None


def _is_ods(archive: zipfile.ZipFile | None) -> bool:
    return archive is not None and {"mimetype", "content.xml"} <= archive.NameToInfo.keys()


def _marked(path: Path, archive: zipfile.ZipFile | None) -> _Book:
    """Imports only what this kind of file needs, since every reading starts a process."""
    if archive is None:
        from chains.spreadsheets.markup import xls

        return xls.Book(path)
    if _is_ods(archive):
        from chains.spreadsheets.markup import ods

        return ods.Book(archive)
    if (package := Package(archive)).workbook.endswith(".bin"):
        from chains.spreadsheets.markup import xlsb

        return xlsb.Book(package)
    from chains.spreadsheets.markup import xlsx

    return xlsx.Book(package)


def _markup_of(book: Future[_Book], title: str, place: int) -> Markup | None:
    """None if it cannot be read, which is no reason to refuse the values."""
    try:
        return book.result().markup(title, place)
    except MemoryError:
        raise
    except Exception:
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


def _sheet(
    found: calamine.CalamineSheet, name: str, merges: list[Merge], marks: Future[Markup | None]
) -> Sheet:
    top, left = found.start or (0, 0)
    check_width(name, found.width)
    rows: list[list[Any]] = found.to_python(preserve_errors=True)
    if calamine.CellError in set(map(type, chain.from_iterable(rows))):
        for row in rows:
            row[:] = (cell.value if type(cell) is calamine.CellError else cell for cell in row)
    sheet, markup = Sheet(found.name, rows, (top, left)), marks.result()
    sheet.merges = [
        ((first[0] - top, first[1] - left), (last[0] - top, last[1] - left))
        for first, last in (*merges, *(markup.merges if markup else ()))
        if first[0] >= top and first[1] >= left
    ]
    if markup:
        markup.apply_to(sheet)
    else:
        sheet.notes.append(
            Notice(
                "files.markup_unread",
                "Only the values of its sheet could be read, not the formats and formulas. So "
                "leading zeros, mixed currencies and hidden rows may go unnoticed. Open the file "
                "in a spreadsheet program, and save it again.",
            )
        )
    return sheet
