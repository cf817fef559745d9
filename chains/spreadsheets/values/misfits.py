"""What becomes of cells that do not fit their column's type, and how the person is told."""

from collections.abc import Sequence

from chains.notices import Notice
from chains.spreadsheets.cells import matches, quoted
from chains.spreadsheets.patterns import ERROR, KEY, NOTHING, kind_of
from chains.spreadsheets.reading import cited
from chains.spreadsheets.values.column import Column


def is_error(cell: str) -> str:
    return f"(starts_with({cell}, '#') AND {matches(cell, ERROR)})"


def is_nothing(column: Column) -> str:
    return matches(column.text, NOTHING)


def convert(column: Column, value: str, casts: Sequence[str] = ()) -> bool:
    """Gives the column `value`, unless a cell that says something would be lost by it.

    `value` is NULL for a cell that does not fit. `casts` are short forms of it, any of which may
    be wrong for these cells.
    """
    misfit = f"({value}) IS NULL"
    nothing = is_nothing(column)
    misfits, nothings = column.count(misfit, nothing)
    if strays := misfits - nothings:
        stray = f"{misfit} AND NOT {nothing}"
        if not column.has_chosen_type:
            _note_kept(column, value, casts, stray, strays)
            return False
        column.note(
            Notice(
                "files.strays_emptied",
                "In {column}, cells that do not fit the chosen type are read as empty, {count:,} "
                "in all: {cells}.",
                column=column.name,
                count=strays,
                cells=column.examples(stray),
            )
        )
    if nothings:
        note_nothing(column)
    column.value = value
    return True


def note_nothing(column: Column) -> None:
    """No warning, since an empty cell would give the same result."""
    if cells := column.examples(f"{is_nothing(column)} AND NOT {is_error(column.source)}"):
        note = Notice(
            "files.no_value",
            "In {column}, cells that stand for no value are read as empty: {cells}.",
            column=column.name,
            cells=cells,
        )
        column.note(note, is_warning=False)


def note_errors(column: Column) -> None:
    (count,) = column.count(is_error(column.source))
    if not count:
        return
    if column.value == column.source:
        column.value = f"CASE WHEN NOT {is_error(column.source)} THEN {column.source} END"
    column.note(
        Notice(
            "files.error_cells",
            "In {column}, cells that show an error are read as empty, {count:,} in all: {cells}.",
            column=column.name,
            count=count,
            cells=column.examples(is_error(column.source)),
        )
    )


def note_unsaved(column: Column, numbers: Sequence[int]) -> None:
    addresses = [column.cells.address(column.source, number) for number in numbers[:4]]
    column.note(
        Notice(
            "files.unsaved_formulas",
            "In {column}, formulas with no saved value are read as empty, {count:,} in all: "
            "{cells}. Open the file in a spreadsheet program, and save it again.",
            column=column.name,
            count=len(numbers),
            cells=cited((each, "") for each in addresses),
        )
    )


def _note_kept(column: Column, value: str, casts: Sequence[str], stray: str, count: int) -> None:
    """Nobody expects to calculate with a key, or with a column that is mostly words."""
    words = sum(kind_of(text) == "text" for text in column.sample)
    if KEY.search(column.name) or 2 * words > len(column.sample):
        return
    wrong = column.count(
        *(f"{cast.format(column.source)} IS DISTINCT FROM ({value})" for cast in casts), "true"
    )
    if cast := next((cast for cast, times in zip(casts, wrong, strict=False) if not times), ""):
        sql = cast.format(quoted(column.name))
        advice = Notice(
            "files.cast_the_rest",
            "To calculate with the rest, set the column's type, or use {sql}.",
            sql=sql,
        )
        column.comment = f"Text. To calculate, use {sql}, which passes over the odd cells"
    else:
        advice = Notice(
            "files.set_the_type",
            "To calculate with the rest, set the column's type. A cast would misread them.",
        )
        column.comment = "Text, which a cast misreads. The user must set its type to calculate"
    column.note(
        Notice(
            "files.strays_kept",
            "{column} is read as text, because some cells are not numbers or dates like the "
            "rest, {count:,} in all: {cells}. {advice}",
            column=column.name,
            count=count,
            cells=column.examples(stray),
            advice=advice,
        )
    )
