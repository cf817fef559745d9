"""Reads Excel workbooks. A formula gives the value that was saved with it."""

import re
import zipfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from xml.etree import ElementTree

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
from chains.spreadsheets.reading import EXAMPLES, cited
from chains.spreadsheets.sheet import Sheet

_ERROR = re.compile(rb'r="(\w+)"[^<>]* t="e"[^<>]*>.*?<v>([^<]*)')
_UNSAVED = re.compile(rb"</f>(?:<v ?/>|<v></v>)?</c>")
_CHUNK = 2**22


def read_workbook(
    path: Path, name: str, limits: FileLimits, notes: list[Notice]
) -> Iterator[Sheet]:
    """`notes` is told of the sheets that are left out."""
    try:
        is_packed = zipfile.is_zipfile(path)
        if is_packed:
            with zipfile.ZipFile(path) as archive:
                limits.check_unpacked(name, sum(each.file_size for each in archive.infolist()))
        # Given a file and no name, the reader goes by content: an .xls may be an .xlsx.
        with path.open("rb") as file, ThreadPoolExecutor(1) as beside:
            book = calamine.load_workbook(file)
            for title in _visible_sheets(book, name, notes):
                blanks = beside.submit(_blanks_in, path, title) if is_packed else None
                sheet = _sheet(book.get_sheet_by_name(title, load_merged_cells=True), name)
                sheet.notes += blanks.result() if blanks else ()
                yield sheet
    except calamine.PasswordError:
        raise _locked(name) from None
    except (calamine.CalamineError, zipfile.BadZipFile, ElementTree.ParseError, KeyError) as error:
        if "Cell limit exceeded" in str(error):
            raise out_of_memory(name, limits) from None
        is_locked = not is_packed and "EncryptedPackage".encode("utf-16-le") in path.read_bytes()
        raise _locked(name) if is_locked else damaged(name) from None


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


def _sheet(found: calamine.CalamineSheet, name: str) -> Sheet:
    top, left = found.start or (0, 0)
    check_width(name, found.width)
    merges = [
        ((first[0] - top, first[1] - left), (last[0] - top, last[1] - left))
        for first, last in found.merged_cell_ranges or ()
        if first[0] >= top and first[1] >= left
    ]
    return Sheet(found.name, found.to_python(), (top, left), merges)


def _blanks_in(path: Path, title: str) -> list[Notice]:
    """Notes error cells and formulas with no saved value, which the reader gives as empty."""
    errors: list[tuple[str, str]] = []
    error_count, unsaved = 0, 0
    with zipfile.ZipFile(path) as archive, archive.open(_part_of(archive, title)) as part:
        rest = b""
        while chunk := part.read(_CHUNK):
            cells, _, rest = (rest[-_CHUNK:] + chunk).rpartition(b"</row>")
            error_count += (count := cells.count(b' t="e"'))
            if count and len(errors) <= EXAMPLES:
                at = cells.rfind(b"<", 0, cells.find(b' t="e"'))
                found = _ERROR.findall(cells[at : at + 5_000])
                errors += ((text.decode(errors="replace"), at.decode()) for at, text in found)
            for match in _UNSAVED.finditer(cells):
                # A formula whose saved value is an empty text is as empty as it looks.
                opening = cells.rfind(b"<c ", max(match.start() - 9_000, 0), match.start())
                unsaved += b't="str"' not in cells[opening : match.start()].partition(b">")[0]
    notes = []
    if error_count:
        notes.append(
            Notice(
                "files.error_cells",
                "Cells that show an error are read as empty, {count:,} in all: {cells}.",
                count=error_count,
                cells=cited(errors),
            )
        )
    if unsaved:
        notes.append(
            Notice(
                "files.unsaved_formulas",
                "Formulas with no saved value are read as empty, {count:,} in all. Open the file "
                "in a spreadsheet program, and save it again.",
                count=unsaved,
            )
        )
    return notes


def _part_of(archive: zipfile.ZipFile, title: str) -> str:
    sheets = ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
    links = {
        each.get("name"): value
        for each in sheets
        for key, value in each.items()
        if key.endswith("}id")
    }
    relations = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    target = {each.get("Id"): each.get("Target", "") for each in relations}[links[title]]
    return target[1:] if target.startswith("/") else f"xl/{target}"
