"""Each kind of workbook gives the same cells and the same facts."""

import io
import re
import struct
import tempfile
from datetime import timedelta
from decimal import Decimal
from pathlib import Path

import pytest
import xlsxwriter

from chains.spreadsheets.limits import FileLimits
from chains.spreadsheets.markup.formulas import formula_at
from chains.spreadsheets.markup.marks import Markup
from chains.spreadsheets.markup.number_formats import number_format
from chains.spreadsheets.markup.tokens import Formulas
from chains.spreadsheets.sheet import Facts, Formula, as_texts
from chains.spreadsheets.workbook import read_workbook
from tests.support.spreadsheets import read, workbook
from tests.support.workbooks import WRITERS, Cell, ods_of, unzipped, xls, xlsx, zipped

each_kind = pytest.mark.parametrize("kind", WRITERS)
SHEET = "xl/worksheets/sheet1.xml"
THREE = [["item", "amount"], ["a", 10], ["b", 20], ["c", 30]]
REPORT = [
    [],
    ["", Cell("item", bold=True), "zip", "price", "weight", "balance"],
    ["", Cell("a", indent=1), Cell(2134, "00000"), Cell(1.255, '"$"0.00'), Cell(2, '0"kg"'), 1],
    [
        *("", Cell("b", indent=2), Cell(90210, "000-0000"), Cell(-7, '0"元"'), Cell(3, '0"kg"')),
        Cell(4, formula="F3+E4"),
    ],
    [
        *("", Cell("all", bold=True), Cell("#REF!", formula="A1"), Cell(9, formula="D3*0.2")),
        *(Cell(5, '0"kg"', "ROUND(SUM(E3:E4),2)"), Cell(2.5, "0.0,", "SUBTOTAL(101,F3:F4)")),
    ],
]
LAYOUT = {"levels": [0, 0, 1, 2, 0], "hidden": {3}, "merge": (1, 4, 1, 5)}
ROWS = [
    ["item", "zip", "price", "weight", "balance"],
    ["a", "02134", "$1.255", 2, 1],
    ["b", "009-0210", "-7元", 3, 4],
    ["all", "#REF!", 9, 5, 2.5],
]
FACTS = Facts(
    formulas={
        4: {
            3: Formula("other", [range(2, 3)]),
            4: Formula("sum", [range(2, 4)]),
            5: Formula("average", [range(2, 4)]),
        }
    },
    indents={2: 1, 3: 2},
    levels={2: 1, 3: 2},
    bold_rows={1, 4},
    hidden_rows={3},
    currencies={4: "kg"},
    scales={5: 1000},
)


def sheet_of(data):
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "given")).write_bytes(data)
        (sheet,) = read_workbook(path, "a", Path(folder), FileLimits())
        assert list(Path(folder).iterdir()) == [path]
    return sheet


def edited(data, part, *replacements):
    parts = unzipped(data)
    for pattern, new in zip(replacements[::2], replacements[1::2], strict=True):
        parts[part], count = re.subn(pattern, new, parts[part])
        assert count
    return zipped(parts)


@each_kind
def test_cells_and_facts(kind):
    sheet = sheet_of(WRITERS[kind](REPORT, **LAYOUT))
    assert (sheet.rows, sheet.origin, sheet.merges) == (ROWS, (1, 1), [((0, 3), (0, 4))])
    assert (sheet.facts, sheet.notes) == (FACTS, [])


def moved(data):
    parts = {name.replace("xl/", "book/"): text for name, text in unzipped(data).items()}
    return zipped({name: text.replace("xl/", "book/") for name, text in parts.items()})


def strict(data):
    old = r"schemas.openxmlformats.org/(spreadsheetml|officeDocument)/2006"
    return zipped({n: re.sub(old, r"purl.oclc.org/ooxml/\1", t) for n, t in unzipped(data).items()})


@pytest.mark.parametrize(
    "change",
    [
        moved,
        strict,
        lambda data: edited(data, SHEET, r"<(/?)(?=\w)", r"<\1x:", "xmlns=", "xmlns:x="),
        lambda data: edited(data, SHEET, r' r="([C-F]\d|[3-5])"', ""),
        lambda data: edited(data, SHEET, r'<c (r="\w+") (s="\d+")', r"<c \2 \1"),
        lambda data: edited(data, SHEET, r'(s="\d+") (t="\w+")', r"\2 \1"),
        lambda data: edited(data, SHEET, r's="(\d+)"', r"s='\1'"),
        lambda data: edited(data, SHEET, "><", ">\n  <"),
    ],
)
def test_however_another_program_writes_its_xml(change):
    sheet = sheet_of(change(xlsx(REPORT, **LAYOUT)))
    assert (sheet.rows, sheet.facts, sheet.notes) == (ROWS, FACTS, [])


def test_facts_are_found_throughout_a_long_sheet(monkeypatch):
    monkeypatch.setattr("chains.spreadsheets.markup.xlsx._CHUNK", 700)
    monkeypatch.setattr("chains.spreadsheets.markup.ods._CHUNK", 50)
    rows = [[Cell(number, "000")] for number in range(60)]
    for kind in (".xlsx", ".ods"):
        assert sheet_of(WRITERS[kind](rows)).rows == [[f"{number:03}"] for number in range(60)]


@pytest.mark.parametrize(
    ("name", "make"),
    [
        *((f"a{kind}", lambda write=write: write(THREE)) for kind, write in WRITERS.items()),
        ("a.xls", lambda: WRITERS[".ods"](THREE)),
        ("a.et", lambda: xls(THREE)),
        # Excel keeps a theme in it as a zip.
        ("a.xls", lambda: xls(THREE) + zipped({"theme.xml": "<a/>"}).ljust(512, b"\0")),
        (
            "a.xlsx",
            lambda: zipped({n: t for n, t in unzipped(xlsx(THREE)).items() if "styles" not in n}),
        ),
    ],
)
def test_it_opens_by_its_content(name, make):
    table = read(make(), name)
    assert (table.column("amount"), table.notes) == ([10, 20, 30], {})


@pytest.mark.parametrize(
    "fault",
    [
        ("xl/styles.xml", 'fontId="0"', 'fontId="x"'),
        (SHEET, "</sheetData>", '</sheetData><mergeCells><mergeCell ref="?"/></mergeCells>'),
    ],
)
def test_markup_that_cannot_be_read_is_told_of(fault):
    table = read(edited(xlsx(THREE), *fault), "a.xlsx")
    assert (table.column("amount"), list(table.notes)) == ([10, 20, 30], ["markup_unread"])


def column_in(*formats):
    rows = [
        [name, Cell(value, code)]
        for name, value, code in zip("abc", (12, 34567, 8.125), formats, strict=False)
    ]
    return read(xlsx([THREE[0], *rows]), "a.xlsx")


def test_what_formats_make_of_a_column():
    assert column_in("00000", "00000").column("amount") == ["00012", "34567"]
    assert column_in('"$"0', "[$¥-804]0", "0 [$€-407]").column("amount") == [
        "$12",
        "¥34567",
        "8.125€",
    ]
    assert column_in('0"kg"', '0"lb"').column("amount") == ["12kg", "34567lb"]
    assert column_in('0"万元"', '0"元"').column("amount") == [120_000, 34567]
    for same in (
        ['"¥"0', '0"元"', "0"],
        ["[$USD]0", "[$$-409]0", "$0"],
        ['0!.0,"万"', "0.00", "#,##0"],
    ):
        assert column_in(*same).column("amount") == [12, 34567, Decimal("8.125")]


def test_a_headings_unit_is_not_its_columns():
    assert not sheet_of(xlsx([[Cell(3, '0"月"')], [10], [20]])).facts.currencies


@pytest.mark.parametrize(
    ("code", "before", "after", "scale"),
    [
        (r'_("$"* #,##0.00_);_("$"* \(#,##0.00\);_("$"* "-"??_)', "$", "", 1),
        (r"#,##0.00\ [$€-407];[Red]\-#,##0.00", "", "€", 1),
        ("[$$-1009]0", "CA$", "", 1),
        ("[$$-en-AU]0", "AU$", "", 1),
        ("[$￥-411]0", "JP¥", "", 1),
        ('"￥"00', "¥", "", 1),
        ('General"元"', "", "元", 1),
        ('0"%"', "", "%", 1),
        ('0"万"0000', "", "", 1),
        ('"$"0.0,,"M"', "$", "", 10**6),
        ('0!.0,"万元"', "元", "", 10**4),
        (r'0\.0000"万"', "", "", 10**4),
        *((code, "", "", 1) for code in ("00.00", "0,000", "00%", "00E+00", '"▲"0', "@", "0_ ")),
    ],
)
def test_a_formats_unit(code, before, after, scale):
    assert number_format(code) == (before, after, scale, ())


@pytest.mark.parametrize(
    ("code", "number", "shown"),
    [
        (r"[<=99999]00000;00000\-0000", 2134, "02134"),
        (r"[<=99999]00000;00000\-0000", 21340001, "02134-0001"),
        ('"INV-"0000', 123456, "INV-123456"),
        ("00000", 21.5, 21.5),
        ("00000", -3, -3),
        ("[<10]00;0.00", 1234, 1234),
        ('[=0]"-";00000', 0, 0),
        ('[=0]"-";00000', 5, "00005"),
    ],
)
def test_padding_never_changes_a_digit(code, number, shown):
    assert number_format(code).padded(number) == shown


@pytest.mark.parametrize(
    ("text", "kind", "rows"),
    [
        ("SUM($B$2:B4,B7)", "sum", [1, 2, 3, 6]),
        ("+B2+B3", "sum", [1, 2]),
        ("IFERROR(ROUND(SUBTOTAL(9,A2:C3),-1),0)", "sum", [1, 2]),
        ("_xlfn.AGGREGATE(4,6,B2:B3)", "extreme", [1, 2]),
        ("COUNTA(B11:B12)", "count", [10, 11]),
        ("SUMIF(A2:A3,A10,B2:B3)", "sum", [1, 2]),
        ('AVERAGEIFS(B2:B3,A2:A3,"B10")', "average", [1, 2]),
        ("B2-B3", "other", [1, 2]),
        ("B9+A9", "other", [8]),
        ("B9+'Q 1'!B2", "other", [8]),
        ("MAX(B2:B3)+1", "other", [1, 2]),
        ("LOG10(B2)", "other", [1]),
        ("B9", "other", [8]),
        *(
            (text, None, [])
            for text in ("B9+A10", "SUM(A2:A9)", "SUM(Q1!B2:B9)", "SUM(A$2:A10)+B2")
        ),
    ],
)
def test_a_formula_in_b10(text, kind, rows):
    found = formula_at(text, 9, 1) or Formula(None, [])
    assert (found.kind, [row for span in found.rows for row in span]) == (kind, rows)
    facts = sheet_of(xlsx([*[[1, 1]] * 9, [1, Cell(1, formula=text)], [1], [1]])).facts
    assert facts.formulas == ({9: {1: found}} if kind else {})


def test_a_whole_column_ends_with_the_sheet():
    facts = sheet_of(xlsx([[Cell(3, formula="SUM(A:A)")], [1], [2]])).facts
    assert facts.formulas == {0: {0: Formula("sum", [range(1, 3)])}}


def test_a_shared_formula_moves_with_its_cell():
    data = xlsx([[1, 2], [3, 4], [Cell(4, formula="SUM(A1:A2)"), Cell(6, formula="X")]])
    data = edited(
        data,
        SHEET,
        "<f>X</f>",
        '<f t="shared" si="0"/>',
        "<f>",
        '<f t="shared" ref="A3:B3" si="0">',
    )
    expected = {2: dict.fromkeys((0, 1), Formula("sum", [range(2)]))}
    assert sheet_of(data).facts.formulas == expected
    # The same as tokens: from two rows up to one row up, and a sum.
    for version, area in ((8, "<2h2H"), (12, "<2i2H")):
        formulas = Formulas(markup := Markup(), version, [], {})
        formulas.add(b"\x01\x02\0\0\0", 2, 0)
        formulas.share(b"\x2d" + struct.pack(area, -2, -1, 0xC000, 0xC000) + b"\x19\x10\0\0")
        formulas.add(b"\x01\x02\0\0\0", 2, 1)
        assert markup.facts.formulas == expected


def test_a_tables_totals_row():
    columns = [{"header": "k"}, {"header": "Net #", "total_function": "sum", "total_value": 3}]
    options = {"data": [["a", 1], ["b", 2]], "total_row": True, "columns": columns}
    data = workbook({"s": []}, lambda book: book.worksheets()[0].add_table("B2:C5", options))
    assert sheet_of(data).facts.formulas == {4: {2: Formula("sum", [range(2, 4)])}}


@pytest.mark.parametrize("counter", ["A{0}+1", "COUNTA(A$1:A{0})"])
def test_a_formula_that_is_filled_down_makes_no_total(counter):
    rows = [[Cell(n, formula=counter.format(n)), n * n + 6] for n in range(1, 6)]
    table = read(xlsx([["no", "amount"], *rows]), "a.xlsx")
    assert (table.column("amount"), table.notes) == ([7, 10, 15, 22, 31], {})


@pytest.mark.parametrize("kind", [".xlsx", ".xls", ".ods"])
def test_formulas_that_were_never_calculated(kind):
    sheet = sheet_of(WRITERS[kind]([["a", "b"], [1, Cell(None, formula="A2*2")]]))
    assert (sheet.rows[1], sheet.facts.unsaved) == ([1, ""], {1: [1]})


@pytest.mark.parametrize(("second", "cells"), [(0, ["", ""]), (4, [0, 4])])
def test_zeros_that_await_calculation_are_not_values(second, cells):
    with xlsxwriter.Workbook(file := io.BytesIO(), {"in_memory": True}) as book:
        (written := book.add_worksheet()).write_row(0, 0, [2, "=A1*3"])
        written.write_formula("C1", "=A1*2", None, second)
    assert sheet_of(file.getvalue()).rows == [[2, *cells]]


def test_an_empty_text_is_a_saved_value():
    data = xlsx([["a", Cell("x", formula='""')]])
    assert not sheet_of(edited(data, SHEET, "<v>x</v>", "<v></v>")).facts.unsaved


def test_repeated_cells_and_a_columns_own_style_in_an_ods_file():
    styles = (
        '<number:number-style style:name="n"><number:number number:min-integer-digits="3"/>'
        '</number:number-style><style:style style:name="p" style:family="table-cell" '
        'style:data-style-name="n"/><style:style style:name="c" style:family="table-cell" '
        'style:parent-style-name="p"/>'
    )
    table = (
        '<table:table-column/><table:table-column table:default-cell-style-name="c"/>'
        '<table:table-row table:number-rows-repeated="2"><table:table-cell office:value="7" '
        'table:number-columns-repeated="3" office:value-type="float"/></table:table-row>'
        '<table:table-row table:number-rows-repeated="1048574" table:visibility="collapse">'
        '<table:table-cell table:number-columns-repeated="1024"/></table:table-row>'
    )
    sheet = sheet_of(ods_of(table, styles))
    assert (sheet.rows, sheet.facts) == ([[7, "007", 7]] * 2, Facts())


def test_durations_can_be_added_up():
    hours = [["k", "worked"], ["a", Cell(0.25, "[h]:mm")], ["b", Cell(0.5, "[h]:mm")]]
    assert read(xlsx(hours), "a.xlsx").column("worked") == [timedelta(hours=h) for h in (6, 12)]
    cell = '<table:table-cell office:value-type="time" office:time-value="{}"/>'
    cells = "".join(map(cell.format, ("PT36H00M00S", "-PT01H30M00S")))
    sheet = sheet_of(ods_of(f"<table:table-row>{cells}</table:table-row>", ""))
    assert sheet.rows == [[timedelta(hours=36), timedelta(minutes=-90)]]


def test_numbers_are_written_to_15_digits():
    assert as_texts((10.0, -0.5, 100.01)) == ["10", "-0.5", "100.01"]
    assert as_texts((0.1 + 0.2, 2.0)) == ["0.3", "2"]


def test_a_row_may_be_longer_than_duckdbs_buffer():
    long = [f"{place}表" * 10_000 for place in range(10, 40)]
    table = read(workbook({"s": [[f"c{place}" for place in range(30)], long]}), "a.xlsx")
    assert table.rows == [tuple(long)]
