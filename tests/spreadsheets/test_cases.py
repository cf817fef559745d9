"""Files that are easy to misread: each gives the right value, or asks."""

import io
import struct
import zipfile
from collections import Counter
from collections.abc import Callable
from datetime import date
from decimal import Decimal
from typing import Any, Literal, NamedTuple

import pytest
import xlwt

from tests.support.reading_verdicts import doubts_on, tables_of, with_choice
from tests.support.spreadsheets import workbook

HEAD, LINES = "item,amount\n", "a,10\nb,20\nc,30\n"
THREE = HEAD + LINES
CELLS = [["item", "amount"], ["a", 10], ["b", 20], ["c", 30]]


class Query(NamedTuple):
    """What is asked of a file's tables, and the columns whose doubts would stop it."""

    work: Callable
    columns: tuple = ()


def total(name):
    return Query(lambda tables: sum(filter(None, tables[0].column(name))), (name,))


def total_by(label, name):
    def work(tables):
        sums = Counter()
        for key, value in zip(tables[0].column(label), tables[0].column(name), strict=True):
            sums[key] += value
        return dict(sums)

    return Query(work, (label, name))


def values(name):
    return Query(lambda tables: tables[0].column(name), (name,))


def warns_of(text):
    def work(tables):
        warnings = [str(note.text) for note in tables[0].reading.notes if note.is_warning]
        return text.lower() in " ".join(warnings).lower()

    return Query(work)


def tells_the_model(text):
    return Query(lambda tables: text in (tables[0].comment or ""))


ROWS = Query(lambda tables: [table.rows for table in tables])
IS_TEXT = Query(lambda tables: tables[0].types["amount"] == "VARCHAR", ("amount",))


class Case(NamedTuple):
    name: str
    # A CSV file, or a function that makes a workbook.
    data: str | bytes | Callable
    right: Any
    query: Query = total("amount")
    # Where it asks, one of the choices must give the right value.
    asks: Literal["never", "may", "must"] = "never"


def xls(finish=lambda sheet: None, record=b""):
    """`record` goes among the workbook's own."""
    book, file = xlwt.Workbook(), io.BytesIO()
    book._Workbook__palette_rec = lambda: record
    sheet = book.add_sheet("Sales")
    for number, row in enumerate(CELLS):
        for place, cell in enumerate(row):
            sheet.write(number, place, cell)
    finish(sheet)
    book.save(file)
    return file.getvalue()


def xls_with_a_theme():
    """Excel keeps a workbook's theme in a THEME record, as a whole zip file."""
    with zipfile.ZipFile(theme := io.BytesIO(), "w") as archive:
        archive.writestr("[Content_Types].xml", "<Types/>")
        archive.writestr("theme/theme/theme1.xml", "<theme/>")
    body = struct.pack("<HH8xI", 0x0896, 0, 0) + theme.getvalue()
    data = xls(record=struct.pack("<HH", 0x0896, len(body)) + body)
    assert zipfile.is_zipfile(io.BytesIO(data))
    return data


def xlsx_with_parts_in(folder):
    with (
        zipfile.ZipFile(io.BytesIO(workbook({"Sales": CELLS}))) as source,
        zipfile.ZipFile(file := io.BytesIO(), "w") as target,
    ):
        for name in source.namelist():
            part = source.read(name)
            for start in ('"xl/', '"/xl/'):
                part = part.replace(start.encode(), start.replace("xl/", folder).encode())
            target.writestr(name.replace("xl/", folder), part)
    return file.getvalue()


def formatted(heading, *cells):
    """A workbook whose second column has these numbers, each with its format."""

    def finish(book):
        for row, (value, form) in enumerate(cells, 1):
            book.worksheets()[0].write(row, 1, value, book.add_format({"num_format": form}))

    return lambda: workbook({"Sales": [["item", heading], ["a"], ["b"], ["c"]]}, finish)


def xlsx_with_a_hidden_row():
    return workbook({"S": CELLS}, lambda b: b.worksheets()[0].set_row(2, options={"hidden": True}))


def write_an_error(sheet):
    sheet.write(4, 0, "d")
    sheet.row(4).set_cell_error(1, "#REF!")


def hide_a_row(sheet):
    sheet.row(2).hidden = True


LABELS = ["Overall", "All regions", "全国", "总金额", "Gesamtergebnis"]
LABELLED_ONCE = "region,rep,amount\nEast,Amy,100\n,Ben,120\n,Cy,80\nWest,Di,60\n,Ed,40\n"
TWO_WAY_DATES = "day,amount\n01/02/2026,1\n01/03/2026,5\n01/04/2026,2\n"
# fmt: off
CASES = [
    Case("an xls that holds a zip", xls_with_a_theme, 60),
    Case("an xlsx with its parts in another folder", lambda: xlsx_with_parts_in("book/"), 60),
    Case("an xlsx with its parts at the top", lambda: xlsx_with_parts_in(""), 60),

    Case("a total labelled beside its amount",
         "date,who,kind,city,memo,amount\n2026-01-05,Amy,Taxi,Oslo,Airport,10\n"
         "2026-01-16,Ben,Meal,Lyon,Client,20\n2026-01-27,Cy,Hotel,Graz,Fair,30\n"
         ",,,,Total,60\n", 60),
    *(Case(f"{label} last", f"{THREE}{label},60\n", 60) for label in LABELS),
    *(Case(f"{label} first", f"{HEAD}{label},60\n{LINES}", 60) for label in LABELS),
    Case("an average after the total", THREE + "Total,60\nAverage,20\n", 60),
    Case("an average and a count after the total", THREE + "合计,60\n平均,20\n笔数,3\n", 60),
    Case("tax after a subtotal", THREE + "Subtotal,60\nVAT 20%,12\nTotal,72\n", 60),
    Case("a discount and tax", THREE + "Subtotal,60\nDiscount,-10\nTax,5\nAmount due,55\n", 60),
    Case("a pivot table",
         HEAD + "North,30\napples,10\npears,20\nSouth,12\napples,5\npears,7\nGrand Total,42\n", 42),
    Case("rounded subtotals",
         "region,item,amount\nN,a,10.4\nN,b,20.4\nN Total,,30.9\nS,a,5.1\nS,b,6.1\nS Total,,11.3\n",
         Decimal("42.0")),
    Case("a customer named Total", "customer,amount\nShell,100\nBP,130\nEsso,90\nTotal,75\n", 395),
    Case("the same among others", "customer,amount\nShell,100\nTotal,75\nBP,130\nEsso,90\n", 395),
    Case("labels written once", LABELLED_ONCE + "Americas,,400\n", {"East": 300, "West": 100},
         total_by("region", "amount")),
    Case("tables side by side",
         "item,amount,,city,staff\na,10,,Oslo,4\nb,20,,Lyon,9\nc,30,,Graz,2\n"
         "Total,60,,Cork,7\n,,,Pune,5\n",
         [[("a", 10), ("b", 20), ("c", 30)],
          [("Oslo", 4), ("Lyon", 9), ("Graz", 2), ("Cork", 7), ("Pune", 5)]], ROWS),

    Case("a format that pads", formatted("code", (2134, "00000"), (501, "00000"), (90210, "00000")),
         ["02134", "00501", "90210"], values("code")),
    Case("formats in three currencies",
         formatted("amount", (10, '"$"#,##0'), (20, "[$¥-804]#,##0"), (30, "#,##0 [$€-407]")),
         True, IS_TEXT, "may"),
    Case("formats in one currency", formatted("amount", *((n, '"$"0') for n in (10, 20, 35))), 65),
    Case("a birth in the last century", "name,born\nAmy,25/04/58\nBen,13/11/91\n",
         [date(1958, 4, 25), date(1991, 11, 13)], values("born")),
    Case("points that may mark thousands", HEAD + "a,1.200\nb,950\nc,12.500\n", 14650, asks="may"),
    *(Case(f"dates that may be {order} first", TWO_WAY_DATES, days, values("day"), "must")
      for order, days in (("day", [date(2026, n, 1) for n in (2, 3, 4)]),
                          ("month", [date(2026, 1, n) for n in (2, 3, 4)]))),
    Case("a sum beside such dates", TWO_WAY_DATES, 8),
    Case("January and October", "month,amount\n2025.1,10\n2025.10,25\n", 2,
         Query(lambda tables: len(set(tables[0].column("month"))), ("month",))),
    Case("a word among numbers", "item,size\na,38\nb,40\nc,42\nd,44\ne,XL\n",
         ["38", "40", "42", "44", "XL"], values("size")),
    Case("a word that means no value", THREE + "d,N/A\ne,7\n", 67),

    Case("one column with a comma", "Acme\nBolt, Inc.\nCore\nDelta\n",
         [[("Acme",), ("Bolt, Inc.",), ("Core",), ("Delta",)]], ROWS),
    Case("the same under a heading", "customer\nAcme\nBolt, Inc.\nCore\nDelta\n",
         ["Acme", "Bolt, Inc.", "Core", "Delta"], values("customer")),
    Case("one row and no headings", "Acme,2026-01-05,10\n",
         [[("Acme", date(2026, 1, 5), 10)]], ROWS),
    Case("one letter of Windows-1252", "city,amount\nTromsø,10\nOslo,25\n".encode("cp1252"),
         ["Tromsø", "Oslo"], values("city"), "may"),
    Case("two short words of GBK", "region,amount\n华东,10\n华北,25\n".encode("gbk"),
         ["华东", "华北"], values("region"), "may"),

    Case("an error cell in an xls", lambda: xls(write_an_error), True, warns_of("#REF!")),
    Case("a hidden row in an xls", lambda: xls(hide_a_row), True, warns_of("hidden")),
    Case("a hidden row in an xlsx", xlsx_with_a_hidden_row, True, warns_of("hidden")),
    Case("a unit in the title", "USD thousands\n\n" + THREE, True,
         tells_the_model("USD thousands")),
    Case("a unit under the title", "销售明细,\n,单位：万元\n" + THREE, True,
         tells_the_model("万元")),
]
# fmt: on


def outcomes(files, query, choices, depth=3):
    """The query's value under each way of answering what it is asked."""
    tables = tables_of(files, choices)
    if not (doubts := doubts_on(tables[0], *query.columns)):
        return [query.work(tables)]
    assert depth, f"Still asked, after {choices}: {doubts[0].question}"
    answers = (with_choice(choices, tables[0], choice) for choice in doubts[0].choices)
    return [value for each in answers for value in outcomes(files, query, each, depth - 1)]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_a_file_gives_the_right_value_or_asks(case):
    if callable(case.data):
        data = case.data()
        files = {"sales.xlsx" if data.startswith(b"PK") else "sales.xls": data}
    else:
        files = {"sales.csv": case.data}
    found = outcomes(files, case.query, {})
    if case.asks == "never":
        assert found == [case.right]
    else:
        assert case.right in found
        assert len(found) > 1 or case.asks == "may"
