"""A file that cannot be read is refused with its cause."""

import io
import os
import sys
import zipfile
from contextlib import nullcontext
from dataclasses import replace

import pytest
from msoffcrypto.format.ooxml import OOXMLFile

from chains.errors import InputError, TooLargeError
from chains.runtime.child_process import ChildError
from chains.spreadsheets import process
from chains.spreadsheets.limits import MAX_COLUMNS, MAX_SHEETS, MEGABYTE, FileLimits
from chains.spreadsheets.process import read_files
from chains.spreadsheets.workbook import read_workbook
from tests.support.spreadsheets import read_all, workbook
from tests.support.workbooks import ods_of

BOOK = workbook({"s": [["a", "b"], [1, 2]]})
SMALL = FileLimits(max_bytes=MEGABYTE, max_unpacked_bytes=2 * MEGABYTE, memory=1024 * MEGABYTE)


def locked():
    file = io.BytesIO()
    OOXMLFile(io.BytesIO(BOOK)).encrypt("secret", file)
    return file.getvalue()


def with_a_cell_at(address):
    return workbook({"s": [["a"]]}, lambda book: book.worksheets()[0].write(address, 1))


def repeated(rows, columns):
    return ods_of(
        f'<table:table-row table:number-rows-repeated="{rows}"><table:table-cell office:value="1" '
        f'office:value-type="float" table:number-columns-repeated="{columns}"/></table:table-row>'
    )


def padded():
    file = io.BytesIO(BOOK)
    with zipfile.ZipFile(file, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/padding.xml", b" " * 3 * MEGABYTE)
    return file.getvalue()


@pytest.mark.parametrize(
    ("name", "make", "cause"),
    [
        ("a.xlsx", locked, "protected by a password"),
        ("a.xlsx", lambda: BOOK[:-200], "damaged"),
        ("a.xlsx", lambda: b"just words", "damaged"),
        ("a.xls", lambda: b"<html><table></table></html>", "web page"),
        ("a.parquet", lambda: b"PAR1 and no more", "damaged"),
        ("a.duckdb", lambda: b"x" * 9000, "damaged"),
        ("a.csv", lambda: bytes(range(1, 128)) * 20, "damaged"),
        ("a.csv", lambda: b"", "holds no table"),
        ("a.csv", lambda: b"\n ,\n", "holds no table"),
        ("a.csv", lambda: b'a,b\n"x,1\ny,2\nz,3\n', "quotation mark in row 2"),
        ("a.csv", lambda: b"a,b\n" * MEGABYTE, "limit of 1 MB"),
        ("a.csv", lambda: b"a," * MAX_COLUMNS + b"a\n", "2,001 columns"),
        ("a.xlsx", lambda: with_a_cell_at("XFD1048576"), "stray cells"),
        ("a.ods", lambda: repeated(10**6, 1000), "1,024 MB of memory"),
        ("a.xlsx", padded, "unpacks to more than the limit of 2 MB"),
        ("a.xlsx", lambda: workbook({f"s{n}": [] for n in range(MAX_SHEETS + 1)}), "201 sheets"),
    ],
)
def test_the_cause_is_named(name, make, cause):
    with pytest.raises((InputError, TooLargeError), match=f"^{name} .*{cause}"):
        read_all({name: make()}, SMALL)


def in_its_own_process(tmp_path, files, limits):
    for name, data in files.items():
        (tmp_path / name).write_bytes(data)
    (tmp_path / "out").mkdir()
    paths = {name: tmp_path / name for name in files}
    return read_files(paths, tmp_path / "out/files.duckdb", limits, {}, lambda: None)


def test_a_file_that_exhausts_its_reader_leaves_the_others_readable(tmp_path):
    far = with_a_cell_at("CA1000000")
    reading = in_its_own_process(tmp_path, {"far.xlsx": far, "good.xlsx": BOOK}, SMALL)
    assert [table.file for table in reading.tables] == ["good.xlsx"]
    assert "far.xlsx is too large: it cannot be read in 1,024 MB" in reading.notes[0].text


@pytest.mark.skipif(sys.platform != "linux", reason="Memory is capped on Linux")
@pytest.mark.parametrize(
    ("name", "make", "megabytes"),
    [
        ("a.csv", lambda: b"a,b\n1,2\n", 40),
        ("a.csv", lambda: b"a,b\n" + b"xy,zz\n" * 10**6 + b"1,2,3\n", 200),
        ("a.ods", lambda: repeated(10**6, 40), 512),
    ],
    ids=["at the start", "in Python", "in calamine"],
)
def test_a_lack_of_memory_is_called_that(tmp_path, name, make, megabytes):
    with pytest.raises(TooLargeError, match=f"^{name} .* in {megabytes} MB of memory"):
        in_its_own_process(tmp_path, {name: make()}, FileLimits(memory=megabytes * MEGABYTE))


def test_a_text_file_is_weighed_before_python_reads_all_its_rows():
    data = b"a,b\n" + b"xy,zz\n" * 10**6 + b"1,2,3\n"
    with pytest.raises(TooLargeError, match="memory") as refusal:
        read_all({"a.csv": data}, FileLimits(memory=64 * MEGABYTE))
    assert isinstance(refusal.value.__cause__, TooLargeError), "It ran out instead"


def test_a_thread_that_cannot_start_is_no_damage(monkeypatch):
    def refuse(*_):
        raise RuntimeError("can't start new thread")

    monkeypatch.setattr("concurrent.futures.ThreadPoolExecutor.submit", refuse)
    with pytest.raises(TooLargeError, match="memory"):
        read_all({"a.xlsx": BOOK})


@pytest.mark.parametrize("is_hidden", [False, True])
def test_cells_are_counted_before_they_are_read(tmp_path, is_hidden):
    sheets = {"small": [["a"]], "large": [[1] * 20] * 60}
    data = workbook(sheets, lambda book: is_hidden and book.worksheets()[1].hide())
    (path := tmp_path / "a.xlsx").write_bytes(data)
    found = read_workbook(path, "a.xlsx", tmp_path, FileLimits(memory=100_000))
    with nullcontext() if is_hidden else pytest.raises(TooLargeError):
        assert next(found).name == "small"
    found.close()


@pytest.mark.skipif(sys.platform != "linux", reason="Memory is capped on Linux")
def test_a_reader_that_stays_at_its_limit_is_stopped(monkeypatch):
    monkeypatch.setattr(process, "_SECONDS_AT_THE_LIMIT", 0)
    process._MemoryGauge(2**50).check(os.getpid())
    with pytest.raises(ChildError, match="MemoryError"):
        process._MemoryGauge(10 * MEGABYTE).check(os.getpid())


def test_reading_has_a_deadline(tmp_path):
    with pytest.raises(TooLargeError, match=r"stopped at a\.csv"):
        in_its_own_process(
            tmp_path, {"a.csv": b"a,b\n" + b"x\n" * 10**6}, replace(FileLimits(), seconds=0.01)
        )
