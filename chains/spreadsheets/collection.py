"""Writes the tables of one or more files into one DuckDB file, and names them."""

import glob
import os
import re
import sys
import unicodedata
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path

import duckdb

from chains.errors import AskServeError
from chains.notices import Notice, cause_of
from chains.spreadsheets.cells import Cells, file_literal, literal, quoted
from chains.spreadsheets.choices import Choices, TableChoices, for_table, source_of
from chains.spreadsheets.delimited import read_delimited
from chains.spreadsheets.layout import find_blocks
from chains.spreadsheets.limits import (
    WORKBOOK_STARTS,
    FileLimits,
    check_size,
    check_width,
    damaged,
    not_opened,
    out_of_memory,
    tells_of_memory,
    unreadable,
)
from chains.spreadsheets.names import as_name, unique_names
from chains.spreadsheets.reading import Note, Reading, TableReading, cited
from chains.spreadsheets.sheet import NeedsAllRowsError, Sheet
from chains.spreadsheets.tables import write_table

_SETTINGS = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "python_enable_replacements": False,
    "threads": min(os.cpu_count() or 1, 4),
}


class Collection:
    """Each table is written under a number, since its name depends on the other files."""

    def __init__(
        self, target: Path, files: Sequence[Path], limits: FileLimits, choices: Choices
    ) -> None:
        self._scratch = target.parent
        self._limits = limits
        self._choices = choices
        self._reading = Reading()
        self._written: list[str] = []
        self._count = 0
        self._db = _connect(target, files, limits)

    def add(self, path: Path, name: str, begun: Iterator[Sheet | Notice] | None = None) -> None:
        """Adds all of a file's tables, or none. `begun` is its `read_workbook`, if under way."""
        before, notes = len(self._written), list[Notice]()
        try:
            check_size(name, path.stat().st_size, self._limits.max_bytes)
            if not (tables := list(self._tables_of(path, name, begun, notes))):
                raise unreadable(Notice("files.empty", "{name} holds no table.", name=name))
        except BaseException as error:
            for table in self._written[before:]:
                self._db.execute(f"DROP TABLE IF EXISTS {table}")
            del self._written[before:]
            raise self._explained(error, name) from error
        self._reading.tables += tables
        self._reading.notes += (Note(each, is_warning=False) for each in notes)

    def finish(self, table_names: Mapping[str, str] | None = None) -> Reading:
        """`table_names` has, by source, the names that tables keep when files are added."""
        tables = self._reading.tables
        uses, sizes = Counter(t.name.lower() for t in tables), Counter(t.file for t in tables)

        def wanted(table: TableReading) -> str:
            if table_names and table.source in table_names:
                return table_names[table.source]
            stem = _table_name(Path(table.file).stem)
            if uses[table.name.lower()] == 1 or len(sizes) == 1:
                return table.name
            return stem if sizes[table.file] == 1 else f"{stem}_{table.name}"

        names = unique_names(map(wanted, tables))
        for written, table, name in zip(self._written, tables, names, strict=True):
            table.name = name
            table.columns = [
                each for each, *_ in self._db.execute(f"DESCRIBE {written}").fetchall()
            ]
            (table.rows,) = self._db.execute(f"SELECT count(*) FROM {written}").fetchall()[0]
            origin = f"From {table.file}" if table.sheet and len(sizes) > 1 else ""
            if comment := "; ".join(filter(None, (table.title, origin))):
                self._db.execute(f"COMMENT ON TABLE {written} IS {literal(comment)}")
            self._db.execute(f"ALTER TABLE {written} RENAME TO {quoted(name)}")
        self._db.close()
        return self._reading

    def _next_table(self) -> str:
        """A temporary name. It has a slash, so no file or sheet can clash with it."""
        self._count += 1
        self._written.append(f'"/{self._count}"')
        return self._written[-1]

    def _tables_of(
        self, path: Path, name: str, begun: Iterator[Sheet | Notice] | None, notes: list[Notice]
    ) -> Iterator[TableReading]:
        suffix = Path(name).suffix.lower()
        with path.open("rb") as file:
            start = file.read(512)
        if not start:
            return
        if suffix == ".parquet":
            yield self._parquet(path, name)
        elif suffix == ".duckdb":
            yield from self._duckdb(path, name, notes)
        elif start.startswith(WORKBOOK_STARTS):
            from chains.spreadsheets.workbook import read_workbook

            for each in begun or read_workbook(path, name, self._scratch, self._limits):
                if isinstance(each, Notice):
                    notes.append(each)
                else:
                    yield from self._sheet(each, name)
        elif suffix in (".csv", ".tsv") or (suffix in (".xls", ".et") and _is_tabbed_text(start)):
            yield from self._delimited(path, name)
        elif start.lstrip(b"\xef\xbb\xbf \r\n\t").startswith(b"<"):
            raise unreadable(
                Notice(
                    "files.web_page",
                    "{name} is a web page or XML under a workbook's name. Open it in a "
                    "spreadsheet program, and save it as .xlsx.",
                    name=name,
                )
            )
        else:
            raise damaged(name)

    def _delimited(self, path: Path, name: str) -> list[TableReading]:
        sheet = read_delimited(path, name, self._scratch, self._choices)
        if sheet.long_file:
            try:
                if len(find_blocks(sheet, partial(self._chosen, name, sheet))) == 1:
                    return list(self._sheet(sheet, name))
            except (duckdb.InvalidInputException, NeedsAllRowsError):
                # Rows of different lengths, mixed line ends, or another encoding or layout.
                self._written.pop()
            if _memory_for_all(sheet.rows, path.stat().st_size) > self._limits.memory:
                raise out_of_memory(name, self._limits)
            sheet = read_delimited(path, name, self._scratch, self._choices, whole=True)
        return list(self._sheet(sheet, name))

    def _sheet(self, sheet: Sheet, file: str) -> Iterator[TableReading]:
        blocks = find_blocks(sheet, partial(self._chosen, file, sheet))
        name = _table_name(sheet.name or Path(file).stem)
        for number, block in enumerate(blocks, 1):
            own, source = (
                name if number == 1 else f"{name}_{number}",
                source_of(file, sheet.name, number),
            )
            table, cells = (
                TableReading(own, file, sheet.name, source),
                Cells(self._db, block, self._scratch),
            )
            write_table(cells, self._next_table(), block, self._chosen(file, sheet, number), table)
            if len(blocks) > 1:
                note = Notice(
                    "files.several_tables",
                    "Its sheet holds {count} tables. This one begins at {cell}.",
                    count=len(blocks),
                    cell=block.corner,
                )
                table.notes.append(Note(note, is_warning=False))
            yield table

    def _chosen(self, file: str, sheet: Sheet, number: int) -> TableChoices:
        return for_table(self._choices, source_of(file, sheet.name, number))

    def _parquet(self, path: Path, name: str) -> TableReading:
        file = file_literal(path)
        # A run of one value takes no room in the file, so its values are counted too.
        size, columns = self._db.execute(
            "SELECT greatest(sum(total_uncompressed_size), sum(num_values)), "
            f"count(DISTINCT column_id) FROM parquet_metadata({file})"
        ).fetchall()[0]
        self._limits.check_unpacked(name, size or 0)
        check_width(name, columns)
        rows = f"read_parquet({file}, hive_partitioning = false)"
        self._db.execute(f"CREATE TABLE {self._next_table()} AS FROM {rows}")
        return TableReading(_table_name(Path(name).stem), name, "", name)

    def _duckdb(self, path: Path, name: str, notes: list[Notice]) -> Iterator[TableReading]:
        self._db.execute(f"ATTACH {literal(path)} AS given (TYPE duckdb, READ_ONLY)")
        try:
            found = self._db.execute(
                "SELECT table_schema, table_name, table_type = 'VIEW' FROM "
                "information_schema.tables WHERE table_catalog = 'given' ORDER BY ALL"
            ).fetchall()
            for schema, table, _ in (each for each in found if not each[2]):
                source = f"given.{quoted(schema)}.{quoted(table)}"
                self._db.execute(f"CREATE TABLE {self._next_table()} AS FROM {source}")
                full_name = table if schema == "main" else f"{schema}_{table}"
                yield TableReading(_table_name(full_name), name, table, source_of(name, full_name))
        finally:
            self._db.execute("DETACH given")
        if views := [(table, "") for _, table, is_view in found if is_view]:
            notes.append(
                Notice(
                    "files.views_left_out",
                    "The views of {name} are left out: {views}.",
                    name=name,
                    views=cited(views),
                )
            )

    def _explained(self, error: BaseException, name: str) -> BaseException:
        """An unknown failure counts as a damaged file: a reader may panic on unexpected input."""
        if isinstance(error, AskServeError | KeyboardInterrupt):
            return error
        if tells_of_memory(error):
            return out_of_memory(name, self._limits)
        if isinstance(error, OSError):
            return unreadable(not_opened(name, cause_of(error)))
        if "Could not set lock" in str(error):
            reason = Notice("cause.being_written", "another program is writing to it")
            return unreadable(not_opened(name, reason))
        return damaged(name)


def _connect(target: Path, files: Sequence[Path], limits: FileLimits) -> duckdb.DuckDBPyConnection:
    db = duckdb.connect(target, config={**_SETTINGS})
    # A DuckDB file can hold expressions, so nothing but these files is within reach.
    allowed = [each for f in map(str, files) for each in (f, f"{f}.wal", glob.escape(f))]
    db.execute(
        f"SET memory_limit = '{limits.memory // 2}B'; SET enable_progress_bar = false; "
        f"SET max_temp_directory_size = '{limits.memory}B'; "
        "SET force_compression = 'uncompressed'; "
        f"SET allowed_directories = [{literal(target.parent)}]; "
        f"SET allowed_paths = [{', '.join(map(literal, allowed))}]; "
        "SET enable_external_access = false"
    )
    return db


def _memory_for_all(first_rows: list[list[str]], size: int) -> float:
    """The least that a text file takes in Python. Running out of it would take far longer."""
    cells = [cell for row in first_rows for cell in row]
    # Python shares its shortest texts.
    taken = sum(8 + sys.getsizeof(cell) * (len(cell) > 1) for cell in cells)
    # A cell may have had quotes, and has a separator.
    return size * taken / sum(len(cell.encode()) + 3 for cell in cells)


def _is_tabbed_text(start: bytes) -> bool:
    """Many exports named .xls are really tab-separated text. Excel 4's files begin with a tab."""
    return b"\t" in start and b"<" not in start and not re.match(rb"\t[\0-\x08][\4-\x10]\0", start)


def _table_name(text: str) -> str:
    """Replaces dots, which SQL would read as following a schema's name."""
    return as_name(unicodedata.normalize("NFC", text).replace(".", "_").replace("/", "_")) or "data"
