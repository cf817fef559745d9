"""Workbooks for tests, and what the product reads from a file."""

import io
import tempfile
from dataclasses import dataclass
from datetime import date, datetime, time
from functools import cache
from pathlib import Path
from unittest.mock import patch

import duckdb
import xlsxwriter

from chains.spreadsheets.collection import Collection
from chains.spreadsheets.limits import FileLimits
from chains.spreadsheets.reading import TableReading

_FORMATS = {date: "yyyy-mm-dd", datetime: "yyyy-mm-dd hh:mm:ss", time: "hh:mm:ss"}


def workbook(sheets, finish=None):
    """`sheets` has rows by name. `finish` is given xlsxwriter's workbook, to add anything else."""
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"in_memory": True}) as book:
        formats = {kind: book.add_format({"num_format": f}) for kind, f in _FORMATS.items()}
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                for place, cell in enumerate(row):
                    sheet.write(number, place, cell, formats.get(type(cell)))
        if finish:
            finish(book)
    return file.getvalue()


@dataclass
class ReadTable:
    types: dict
    rows: list
    # By the part of its code after "files.".
    notes: dict
    reading: TableReading
    comment: str | None

    def column(self, name):
        return [row[list(self.types).index(name)] for row in self.rows]


def read_all(files, limits=FileLimits(), choices=None, connect=duckdb.connect):  # noqa: B008
    """In this process, which is quicker. Gives the tables by name, and the notes on none."""
    with tempfile.TemporaryDirectory() as given, tempfile.TemporaryDirectory() as scratch:
        paths = {name: Path(given, name) for name in files}
        target = Path(scratch, "files.duckdb")
        for name, data in files.items():
            paths[name].write_bytes(data.encode() if isinstance(data, str) else data)
        collection = Collection(target, list(paths.values()), limits, choices or {})
        for name, path in paths.items():
            collection.add(path, name)
        reading = collection.finish()
        with connect(target) as db:
            tables = {}
            for each in reading.tables:
                found = db.table('"' + each.name.replace('"', '""') + '"')
                types = dict(zip(found.columns, map(str, found.types), strict=True))
                rows = found.fetchall()
                (comment,) = db.execute(
                    "SELECT comment FROM duckdb_tables() WHERE table_name = ?", [each.name]
                ).fetchall()[0]
                tables[each.name] = ReadTable(types, rows, _by_code(each.notes), each, comment)
                assert each.rows == len(tables[each.name].rows)
    return tables, _by_code(reading.notes)


def read(data, name="sales.csv", choices=None):
    """Opening a database costs more than reading a small file, so these readings share one."""

    def connect(*_):
        return _shared().cursor().execute("USE files")

    _shared().execute("DETACH DATABASE IF EXISTS files; ATTACH ':memory:' AS files")
    with patch("chains.spreadsheets.collection._connect", connect):
        (table,) = read_all({name: data}, choices=choices, connect=connect)[0].values()
    return table


@cache
def _shared():
    return duckdb.connect(config={"threads": 2})


def _by_code(notes):
    return {each.text.code.removeprefix("files."): str(each.text) for each in notes}
