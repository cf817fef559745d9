"""Writes a result to a temporary file, which is handed over only once it is whole.

That way every failure comes before the first byte, and a slow reader holds no connection.
"""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from tempfile import TemporaryFile
from typing import IO, Any, Literal

from chains.database import ColumnType
from chains.database.execution.paging import WholeResult
from chains.database.view import View
from chains.errors import TooLargeError, UnavailableError
from chains.export.csv_file import csv_pieces
from chains.notices import Notice, in_chinese

Format = Literal["csv", "xlsx"]
# Each format's media type.
FORMATS: dict[Format, str] = {
    "csv": "text/csv; charset=utf-8",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}


@dataclass(frozen=True)
class Export:
    """`file` is at its start. It has no name, and is gone once it is closed."""

    file: IO[bytes]
    size: int
    rows: int
    warnings: list[str]


async def export(
    view: View,
    sql: str,
    format: Format,
    *,
    question: str = "",
    language: str = "en",
    findings: Sequence[str] = (),
    assumptions: Sequence[str] = (),
) -> Export:
    """The last four are for a workbook's second sheet. `language` is en or zh."""

    def write(result: WholeResult) -> Export:
        with ExitStack() as on_failure:
            file = on_failure.enter_context(TemporaryFile(prefix="askserve-export-"))
            if format == "csv":
                for piece in csv_pieces(result):
                    _check_size(file.tell() + len(piece), view)
                    file.write(piece)
            else:
                say = in_chinese if language == "zh" else str
                origin = _origin(view, sql, question, list(map(say, assumptions)))
                _write_workbook(file, result, view, origin, findings, say)
            size = file.seek(0, 2)
            file.seek(0)
            on_failure.pop_all()
        return Export(file, size, result.rows, list(dict.fromkeys([*findings, *result.warnings])))

    def write_or_explain(result: WholeResult) -> Export:
        try:
            return write(result)
        except OSError as error:
            raise UnavailableError.of(
                "export.not_written",
                "The export cannot be written to the service's temporary folder: {cause}.",
                cause=error.strerror,
            ) from None

    return await view.export(sql, write_or_explain)


_Fact = tuple[str, ColumnType, Any]


def _origin(view: View, sql: str, question: str, assumptions: list[str]) -> list[_Fact]:
    return [
        (Notice("export.question", "Question"), "text", question),
        *((Notice("export.assumption", "Assumption"), "text", each) for each in assumptions),
        ("SQL", "text", sql),
        (Notice("export.time", "Time"), "datetime", view.now().isoformat(timespec="seconds")),
        (Notice("export.database", "Database"), "text", view.name),
    ]


def _write_workbook(
    file: IO[bytes],
    result: WholeResult,
    view: View,
    origin: list[_Fact],
    findings: Sequence[str],
    say: Callable[[str], str],
) -> None:
    from chains.export.xlsx_file import open_workbook

    with open_workbook(file, say(Notice("export.result", "Result"))) as book:
        for page in result:
            book.add_page(page)
            _check_size(book.unpacked_bytes, view)
        facts = [*origin, (Notice("export.rows", "Rows"), "integer", result.rows)]
        notes = map(say, dict.fromkeys([*findings, *result.warnings]))
        facts += [(Notice("export.note", "Note"), "text", each) for each in notes]
        book.add_facts(
            say(Notice("export.query", "Query")),
            [(say(label), kind, value) for label, kind, value in facts],
        )


def _check_size(size: int, view: View) -> None:
    if size > view.limits.max_export_bytes:
        raise TooLargeError.of(
            "export.too_many_bytes",
            "The result takes more than {limit:,} bytes, the limit of an export. Select fewer "
            "rows or columns.",
            limit=view.limits.max_export_bytes,
        )
