import csv
import io
from datetime import datetime, time, timedelta

import openpyxl
import pytest

from chains.database import QueryResult
from chains.errors import TooLargeError
from chains.export import xlsx_file
from chains.export.csv_file import csv_pieces
from tests.export.cases import CELLS, GUARDED
from tests.export.files import read_csv

MORNING = datetime(2024, 2, 29, 8, 30)
TYPED = [
    ("integer", -999_999_999_999_999, -999_999_999_999_999, "0"),
    ("decimal", "19.90", 19.9, "0.00"),
    ("decimal", "0.000123456789012345000", 0.000123456789012345, "0." + "0" * 21),
    ("float", 0.1, 0.1, "General"),
    ("unknown", 7, 7, "0"),
    ("boolean", True, True, "General"),
    ("date", "1900-03-01", datetime(1900, 3, 1), "yyyy-mm-dd"),
    ("datetime", "2024-02-29T08:30:00", MORNING, "yyyy-mm-dd hh:mm:ss"),
    (
        "datetime",
        "2024-02-29T08:30:00.25+08:00",
        MORNING + timedelta(seconds=0.25),
        'yyyy-mm-dd hh:mm:ss.000"+08:00"',
    ),
    ("time", "08:30:00", time(8, 30), "hh:mm:ss"),
    ("duration", "PT9H30M", time(9, 30), "hh:mm:ss"),
    ("duration", "P1DT2H", timedelta(hours=26), "[h]:mm:ss"),
]
TEXTS = [
    ("integer", 10**15),
    ("integer", "110101199003070011"),
    ("decimal", "12345678901234.56"),
    ("decimal", "NaN"),
    ("float", "-Infinity"),
    ("float", 1.7976931348623157e308),
    ("date", "0000-00-00"),
    ("date", "1899-12-31"),
    ("time", "08:30:00+05:30"),
    *(("text", each) for each in ("0012", "{=1+1}", "http://example.com", " 😀 ", "2024-02-29")),
    ("text", "<r><t>a</t></r></is><f>1+1</f><is><r></r>"),
    *(("text", each) for each in GUARDED if "\r" not in each),
]


def one_row(cases, name="c"):
    return QueryResult([{"name": name, "type": c[0]} for c in cases], [[c[1] for c in cases]])


def sheets_of(*pages, facts=()):
    file = io.BytesIO()
    with xlsx_file.open_workbook(file, "Result") as book:
        for page in pages:
            book.add_page(page)
        book.add_facts("Query", facts)
    return openpyxl.load_workbook(file).worksheets


def test_csv_shows_what_the_database_holds_and_guards_what_could_run():
    header, row = read_csv(b"".join(csv_pieces([one_row(CELLS, "@name")])))
    assert (header[0], row) == ("'@name", [field for _, _, field in CELLS])


def test_csv_starts_no_formula_where_semicolons_separate():
    text = b"".join(csv_pieces([one_row([("text", "x;=1+1")])])).decode("utf-8-sig")
    assert list(csv.reader(io.StringIO(text), delimiter=";")) == [["c"], ["x;=1+1"]]


def test_csv_has_one_header_and_keeps_a_row_that_is_one_null():
    null = one_row([("text", None)])
    pages = [null, null, QueryResult(null.columns, [])]
    assert read_csv(b"".join(csv_pieces(pages))) == [["c"], [""], [""]]


def test_numbers_and_dates_have_their_types():
    cells = sheets_of(one_row(TYPED))[0][2]
    assert [(cell.value, cell.number_format) for cell in cells] == [case[2:] for case in TYPED]


def test_text_and_what_excel_would_change_are_text():
    header, cells = sheets_of(one_row(TEXTS, "=A1"))[0]
    assert [cell.value for cell in cells] == [str(value) for _, value in TEXTS]
    assert {(cell.data_type, cell.hyperlink) for cell in (*header, *cells)} == {("s", None)}


def test_a_long_query_is_whole_on_the_second_sheet():
    sql = "=😀" * 20_000
    [[label, *parts]] = sheets_of(one_row(TYPED), facts=[("SQL", "text", sql)])[1].values
    assert (label, "".join(parts)) == ("SQL", sql)


def test_what_excel_cannot_hold_is_refused(monkeypatch):
    monkeypatch.setattr(xlsx_file, "MAX_ROWS", 2)
    longest = one_row([("text", "x" * 32_767)])
    assert sheets_of(longest, longest)[0].max_row == 3
    for pages, cause in [
        ([longest] * 3, "2 rows"),
        ([longest, one_row([("text", "😀" * 16_384)])], "32,767 characters .* row 2 of 'c'"),
        ([one_row([("integer", 1)] * 16_385)], "16,384 columns"),
    ]:
        with pytest.raises(TooLargeError, match=f"{cause}.* as CSV"):
            sheets_of(*pages)
