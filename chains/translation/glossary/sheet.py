"""A spreadsheet's first rows, read in a process of its own.

The reader lays a sheet out as a full grid, so one stray cell in a far corner asks for more memory
than there is, and that ends the process. This file is also what that process runs.
"""

import io
from contextlib import suppress

from chains.runtime.child_process import ChildError, ChildProcess

_SECONDS = 30
_MEMORY_BYTES = 1 << 30
_COLUMNS = 8
_CELL_CHARACTERS = 1_000


def rows_of_sheet(data: bytes, most: int) -> list[tuple[int, list[str]]] | None:
    """The numbered rows that hold anything, of the first sheet with any. None if unreadable."""
    with suppress(ChildError), ChildProcess(__file__, memory=_MEMORY_BYTES) as child:
        return list(child.call(data, most, seconds=_SECONDS))
    return None


def main(data: bytes, most: int) -> list[tuple[int, list[str]]]:
    from python_calamine import CalamineWorkbook, SheetVisibleEnum

    workbook = CalamineWorkbook.from_filelike(io.BytesIO(data))
    rows: list[tuple[int, list[str]]] = []
    for sheet in workbook.sheets_metadata:
        if sheet.visible == SheetVisibleEnum.Visible and not rows:
            cells = workbook.get_sheet_by_name(sheet.name, load_merged_cells=False).to_python(
                skip_empty_area=False
            )
            texts = (list(map(_text_of, row[:_COLUMNS])) for row in cells)
            rows = [(number, row) for number, row in enumerate(texts, 1) if any(row)]
    return rows[:most]


def _text_of(cell: object) -> str:
    is_whole = isinstance(cell, float) and cell.is_integer()
    return (f"{cell:.0f}" if is_whole else str(cell))[:_CELL_CHARACTERS]
