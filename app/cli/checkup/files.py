"""How files were read, as `doctor` and the start of `serve` tell the operator."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from app.cli.checkup.findings import Finding, ok, warning
from app.cli.choosing import heading_for, with_lines_to_paste
from chains.database import Database
from chains.database.doubts import in_full, on_table
from chains.notices import Notice

if TYPE_CHECKING:
    from app.settings import Settings


def check_files(database: Database, settings: "Settings") -> Iterator[Finding]:
    """As they were last read."""
    if not ((files := database.files) and files.version):
        return
    for table in files.reading.tables:
        yield ok(
            Notice(
                "files.table_read",
                "{table}: {count:,} rows, from {file}.",
                table=table.name,
                count=table.rows,
                file=table.file,
            )
        )
        for note in table.notes:
            yield (warning if note.is_warning else ok)(on_table(table.name, note.text))
        for doubt in table.doubts:
            heading = heading_for(database.name, settings)
            yield warning(with_lines_to_paste(in_full(doubt, table, database.name), heading))
    for note in files.reading.notes:
        yield (warning if note.is_warning else ok)(note.text)
    yield from map(warning, files.unmatched_choices())
