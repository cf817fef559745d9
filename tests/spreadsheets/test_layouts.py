"""Files as people save them give the table of a clean one, and nothing is left out in silence."""

import io
from datetime import date, datetime, time
from decimal import Decimal

import duckdb
import pytest
import xlwt

from chains.spreadsheets.delimited import LONG_FILE
from tests.support.spreadsheets import read, read_all, workbook

HEADINGS = ["订单号", "客户", "日期", "金额"]
ROWS = [
    ("0012", "北京华联商厦", date(2026, 1, 5), Decimal("1234.5")),
    ("0013", "上海第一百货", date(2026, 1, 16), Decimal("0.1")),
    ("0014", "广州友谊商店", date(2026, 2, 27), Decimal("-30")),
]
HEAD, *LINES = (",".join(map(str, row)) + "\n" for row in (HEADINGS, *ROWS))
CLEAN = HEAD + "".join(LINES)
CELLS = [HEADINGS, *([*row[:3], float(row[3])] for row in ROWS)]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("data", "told"),
    [
        (CLEAN, []),
        (CLEAN.encode("utf-8-sig"), []),
        (CLEAN.encode("gbk"), []),
        (CLEAN.replace(",", "\t").encode("utf-16"), []),
        (CLEAN.replace("\n", "\r\n"), []),
        (CLEAN.replace("\n", "\r"), []),
        (CLEAN.replace(",", ";"), []),
        (CLEAN.replace(",", ";").replace(".", ","), []),
        ("sep=;\n" + CLEAN.replace(",", ";"), []),
        (CLEAN.replace(",", " , "), []),
        (CLEAN.replace("\n", ",,\n"), []),
        (CLEAN.replace("0012", '"=""0012"""'), []),
        ("\n,,,\n" + CLEAN + "\n\n", []),
        (HEAD + "\n".join(LINES), []),
        ("2026年销售明细\n\n" + CLEAN, ["rows_above"]),
        ("销售明细,,,\n单位：元,,,制表：财务部\n" + CLEAN, ["rows_above"]),
        ("Exported,2026-03-01\nBy,Finance\n\n" + CLEAN, ["rows_above"]),
        (CLEAN + "合计,,,1204.6\n", ["totals_left_out"]),
        (CLEAN + ',Total,,"1,204.60"\n', ["totals_left_out"]),
        (CLEAN + ",,,1204.6\n", ["totals_left_out"]),
        (CLEAN + "\n注：不含税\n", ["rows_below"]),
        (HEAD + LINES[0] + HEAD + "".join(LINES[1:]), ["repeated_headings"]),
    ],
)
def test_a_csv_however_it_is_saved(data, told):
    table = read(data)
    assert (list(table.types), table.rows, list(table.notes)) == (HEADINGS, ROWS, told)


def test_a_workbook_with_a_merged_title_and_a_margin():
    rows = [[], [], [], *([None, *row] for row in CELLS), [None, "合计", None, None, 1204.6]]
    data = workbook({"订单": rows}, lambda b: b.worksheets()[0].merge_range("B2:E2", "销售明细"))
    table = read(data, "a.xlsx")
    assert (list(table.types), table.rows) == (HEADINGS, ROWS)
    assert '"合计" (B8)' in table.notes["totals_left_out"]
    assert "row 4" in table.notes["rows_above"]


def test_the_old_kind_of_workbook():
    book, file = xlwt.Workbook(), io.BytesIO()
    sheet, day = book.add_sheet("订单"), xlwt.easyxf(num_format_str="yyyy-mm-dd")
    for number, row in enumerate(CELLS):
        for place, cell in enumerate(row):
            sheet.write(number, place, cell, *([day] if isinstance(cell, date) else []))
    book.save(file)
    assert read(file.getvalue(), "a.xls").rows == ROWS
    assert read(workbook({"订单": CELLS}), "named wrongly.xls").rows == ROWS
    assert read(CLEAN.replace(",", "\t"), "exported.xls").rows == ROWS


def test_parquet_and_duckdb_keep_their_types(tmp_path):
    with duckdb.connect(tmp_path / "shop.duckdb") as db:
        db.execute("CREATE TABLE items AS SELECT '007' AS code, 1.50 AS price")
        db.execute(f"CREATE VIEW cheap AS FROM items; COPY items TO '{tmp_path}/prices.parquet'")
    tables, notes = read_all({each.name: each.read_bytes() for each in tmp_path.iterdir()})
    assert tables["items"].rows == tables["prices"].rows == [("007", Decimal("1.50"))]
    assert '"cheap"' in notes["views_left_out"]


def test_headings_that_are_merged_doubled_or_empty():
    def merge(book):
        sheet = book.worksheets()[0]
        for cells, text in (("A1:A2", "Region"), ("B1:C1", "Sales"), ("A3:A4", "East")):
            sheet.merge_range(cells, text)

    rows = [[], [None, "Q1", "Q2"], [None, 1, 2], [None, 3, 4], ["West", 5, 6]]
    table = read(workbook({"s": rows}, merge), "a.xlsx")
    assert list(table.types) == ["Region", "Sales Q1", "Sales Q2"]
    assert table.rows == [("East", 1, 2), ("East", 3, 4), ("West", 5, 6)]
    assert set(table.notes) == {"joined_headings", "merged_labels"}

    table = read("name,amount,,Amount\na,1,2,3\nb,4,5,6\n")
    assert list(table.types) == ["name", "amount", "column_c", "Amount_2"]
    assert table.rows == [("a", 1, 2, 3), ("b", 4, 5, 6)]
    assert list(table.notes) == ["renamed_columns"]


def test_a_merged_amount_is_not_summed_twice():
    rows = [["item", "fee"], ["a"], ["b"], ["c", 2]]
    table = read(
        workbook({"s": rows}, lambda b: b.worksheets()[0].merge_range("B2:B3", 5)), "a.xlsx"
    )
    assert (table.column("fee"), list(table.notes)) == ([5, None, 2], ["merged_numbers"])


def test_years_are_headings_and_a_first_row_of_data_is_not():
    assert list(read("region,2024,2025\nEast,10,20\nWest,30,45\n").types)[1:] == ["2024", "2025"]
    table = read("".join(LINES))
    assert (table.rows, list(table.notes)) == (ROWS, ["no_headings"])


def test_a_cell_beyond_the_headings_is_kept():
    table = read("name,city\nAnn,Paris\nBob,Rome,Italy\nCy,Oslo\n")
    assert table.rows == [("Ann", "Paris", None), ("Bob", "Rome", "Italy"), ("Cy", "Oslo", None)]


def test_quotes_line_ends_and_one_column():
    assert read('a,b\n"x, ""y""","1\n2"\nz,w\n').rows == [('x, "y"', "1\n2"), ("z", "w")]
    assert read("amount\n1,234\n56\n").rows == [(1234,), (56,)]
    assert read("a,b\n").types == {"a": "VARCHAR", "b": "VARCHAR"}


def test_subtotals_go_and_a_firm_named_total_stays():
    table = read("shop,n\na,1\nb,2\nEast Total,3\nc,4\nd,5\nWest Total,9\nGrand Total,12\n")
    assert table.column("shop") == list("abcd")
    table = read("firm,n\nShell,10\nTotal,7\nEni,5\n")
    assert (table.column("n"), list(table.notes)) == ([10, 7, 5], ["totals_kept"])


def test_a_closing_total_with_no_figures_is_not_counted_as_a_row():
    table = read("shop,n\na,1\nb,2\n合计,\n")
    assert (table.column("shop"), list(table.notes)) == (["a", "b"], ["rows_below"])
    assert read("firm\nShell\nTotal\n").column("firm") == ["Shell", "Total"]


def test_formulas_give_their_saved_values():
    def finish(book):
        for number, saved in enumerate([0.1 + 0.2, "#DIV/0!", ""], 1):
            book.worksheets()[0].write_formula(number, 1, "=1/C1", None, saved)

    table = read(workbook({"s": [["a", "b"], ["x"], ["y"], ["z"]]}, finish), "a.xlsx")
    assert table.column("b") == [Decimal("0.3"), None, None]


def test_a_workbooks_own_types():
    row = (datetime(2026, 1, 5, 9, 30), time(9, 30), True, "110101199003074514", 2**40)
    assert read(workbook({"s": [list("abcde"), row, row]}), "a.xlsx").rows == [row, row]


def test_sheets_and_files_are_named_apart():
    sheets = {"Sheet1": CELLS, "客户": CELLS, "Empty": [], "Old": CELLS}
    tables, notes = read_all(
        {
            "jan.xlsx": workbook(sheets, lambda book: book.worksheets()[3].hide()),
            "feb.xlsx": workbook({"Sheet1": CELLS}),
            "2026.03 sales.csv": CLEAN,
        }
    )
    assert list(tables) == ["jan_Sheet1", "客户", "feb", "2026_03 sales"]
    assert '"Old"' in notes["hidden_sheets"]


def test_two_tables_in_one_sheet():
    tables, _ = read_all({"a.csv": CLEAN + "\nregion,target,staff\nEast,5,1\nWest,6,2\n"})
    assert tables["a"].rows == ROWS
    assert tables["a_2"].rows == [("East", 5, 1), ("West", 6, 2)]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("late", "row", "told"),
    [
        ("7,late,2.25", (7, "late", Decimal("2.25")), []),
        ("7,late,2.255", (7, "late", Decimal("2.255")), []),
        ("7,late,123456789012.5", (7, "late", Decimal("123456789012.5")), []),
        ('7, late ,"1,000"', (7, "late", 1000), []),
        ('7, "la,te",1', (7, "la,te", 1), []),
        ("007,late,1", ("007", "late", 1), []),
        ("7,late,soon", (7, "late", "soon"), ["strays_kept"]),
        ("7,late", (7, "late", None), []),
        ("7,late,1,more", (7, "late", 1, "more"), ["renamed_columns"]),
        ("n,name,amount\n\n7,late,1", (7, "late", 1), ["repeated_headings"]),
    ],
)
def test_what_comes_late_in_a_long_file_counts(late, row, told):
    line = f"1,{'x' * 80},1.25\n"
    count = LONG_FILE // len(line) + 1
    table = read(f"n,name,amount\n{line * count}{late}\n{line}")
    assert (len(table.rows), table.rows[-2], list(table.notes)) == (count + 2, row, told)


def test_a_long_file_in_gbk_with_a_title_and_a_total():
    count = LONG_FILE // len("".join(LINES)) + 1
    text = f"销售明细\n\n{HEAD}{''.join(LINES) * count}合计,,,{Decimal('1204.6') * count}\n"
    table = read(text.encode("gbk"))
    assert table.rows == ROWS * count
    assert set(table.notes) == {"rows_above", "totals_left_out"}
