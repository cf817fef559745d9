import io

import openpyxl
import pytest

from chains.translation.formats import open_file
from tests.support.documents import members, passages, translated
from tests.support.office_files import workbook, workbook_of


def read(data):
    return open_file("a.xlsx", data, 1800, "zh")


def sheet_of(data, **options):
    return openpyxl.load_workbook(io.BytesIO(data), **options)["Orders"]


def test_each_text_is_found_once_with_its_cell():
    assert passages(read(workbook())) == [
        ("Orders!A1", "Product"),
        ("Orders!B1", "Price"),
        ("Orders!C1", "Status"),
        ("Orders!A2", "Green tea"),
        ("Orders!A3", "Black tea"),
        ("Orders!C3", "Late"),
        ("Orders!A8", "Prices ⟦1⟧include⟦/1⟧ tax"),
        ("Notes!B2", "Thank you."),
    ]


def test_formulas_numbers_and_charts_stay():
    data = workbook()
    opened = read(data)
    written = translated(opened, str.upper)
    assert list(sheet_of(written).values)[1:6] == [
        ("GREEN TEA", 12.5, "Paid"),
        ("BLACK TEA", 7, "LATE"),
        ("GREEN TEA", 3, "Paid"),
        (None, None, None),
        (None, "=SUM(B2:B4)", '=COUNTIF(C2:C4,"Paid")'),
    ]
    assert members(written)["xl/charts/chart1.xml"] == members(data)["xl/charts/chart1.xml"]
    assert "1, the first in Orders!C2" in opened.warnings[0]


def test_bold_follows_its_words():
    written = translated(read(workbook()), lambda text: "价格⟦1⟧含⟦/1⟧税" if "⟦" in text else text)
    pieces = sheet_of(written, rich_text=True)["A8"].value
    assert str(pieces) == "价格含税"
    assert [str(each) for each in pieces if not isinstance(each, str) and each.font.b] == ["含"]


@pytest.mark.parametrize("inline", [False, True])
@pytest.mark.parametrize("reply", ["=1+1", "+SUM(A2)", "@A2", "</t><f>1</f>", "12"])
def test_a_translation_never_becomes_a_formula(reply, inline):
    data = workbook_of(lambda _, sheet: sheet.write("A1", "Total"), constant_memory=inline)
    cell = sheet_of(translated(read(data), lambda _: reply))["A1"]
    assert (cell.value, cell.data_type) == (reply, "s")


def test_a_tables_columns_keep_distinct_names_that_match_their_cells():
    sheet = sheet_of(translated(read(workbook()), lambda text: "同" if len(text) < 8 else text))
    names = [column.name for column in sheet.tables["Table1"].tableColumns]
    assert names == [cell.value for cell in sheet[1]] == ["同", "同 ", "同  "]


@pytest.mark.parametrize(
    ("formula", "is_kept"),
    [
        ('=IF(A1="paid late",1,0)', True),
        ('=VLOOKUP("Paid late",A1:B1,2,0)', True),
        ('=COUNTIF(A1:A9,"Paid*")', True),
        ('=SEARCH("late",A1)', True),
        ('=IF(B1>0,"Paid late","")', False),
    ],
)
def test_text_that_a_formula_looks_for_is_kept(formula, is_kept):
    opened = read(workbook_of(lambda _, sheet: sheet.write_row("A1", ["Paid late", 1, formula])))
    assert (not passages(opened)) == bool(opened.warnings) == is_kept


def test_a_drop_down_lists_choices_are_kept():
    def fill(_, sheet):
        sheet.write_row("A1", ["Yes", "Agreed"])
        sheet.data_validation("A1", {"validate": "list", "source": ["Yes", "No"]})

    assert passages(read(workbook_of(fill))) == [("Orders!B1", "Agreed")]
