"""Each column gets the type that a person means, and what is unclear is told."""

import csv
import io
from datetime import date, datetime, time, timedelta
from decimal import Decimal

import duckdb
import pytest

from chains.spreadsheets.values.days import century_starts, full_year
from tests.support.spreadsheets import read, workbook


def table_of(cells, heading="value", separator=",", **chosen):
    text = io.StringIO()
    rows = [("name", heading), *((f"item {n}", cell) for n, cell in enumerate(cells))]
    csv.writer(text, delimiter=separator).writerows(rows)
    return read(text.getvalue(), choices={"tables": {"sales.csv": {"columns": {heading: chosen}}}})


def column(cells, heading="value", separator=",", **chosen):
    table = table_of(cells, heading, separator, **chosen)
    assert table.reading.doubts == []
    return table.column(heading), table.notes


def exactly(*numbers):
    return [None if each is None else Decimal(each) for each in numbers]


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1,234.50", "12", "(30)"], exactly("1234.5", "12", "-30")),
        (["¥12", "￥1,200.5", "-¥3", "4元"], exactly("12", "1200.5", "-3", "4")),
        (["$1,000", "($5.25)", "$-1"], exactly("1000", "-5.25", "-1")),
        (["１２３", "４．５", "−6"], exactly("123", "4.5", "-6")),
        (["1.2万", "3亿", "500"], exactly("12000", "300000000", "500")),
        (["1e3", "2.5E-2", "+7"], exactly("1000", "0.025", "7")),
        ([" 12 ", "1\u00a0234", "30-"], exactly("12", "1234", "-30")),
        (["0.1", "0.2", ""], exactly("0.1", "0.2", None)),
        (["12345678901234.56", "0.01"], exactly("12345678901234.56", "0.01")),
        (["2026-01-05", "2026/1/6", "2026.1.7"], [date(2026, 1, day) for day in (5, 6, 7)]),
        (["2026年1月5日", "2026年12月31号"], [date(2026, 1, 5), date(2026, 12, 31)]),
        (["5 Jan 2026", "January 6, 2026", "7-Jan-26"], [date(2026, 1, d) for d in (5, 6, 7)]),
        (["03/04/2026", "25/04/2026"], [date(2026, 4, 3), date(2026, 4, 25)]),
        (["03/04/2026", "04/25/2026"], [date(2026, 3, 4), date(2026, 4, 25)]),
        (
            ["2026/1/5 9:30", "2026年1月5日 下午3:04", "2026-01-06"],
            [datetime(2026, 1, 5, 9, 30), datetime(2026, 1, 5, 15, 4), datetime(2026, 1, 6)],
        ),
        (["9:30", "1:05 PM"], [time(9, 30), time(13, 5)]),
        (["36:00:00", "1:30:00"], [timedelta(hours=36), timedelta(minutes=90)]),
        (["TRUE", "false"], [True, False]),
        (["1,200", "950"], [1200, 950]),
        (["1,5", "1.234,5"], exactly("1.5", "1234.5")),
        (["1.200", "950", "0.125"], exactly("1.2", "950", "0.125")),
        (["1.200", "950", "1.25"], exactly("1.2", "950", "1.25")),
        (["1.200", "950", "1234.567"], exactly("1.2", "950", "1234.567")),
        (["1.200", "950", "1.200.000"], [1200, 950, 1200000]),
        (["12%", "3.5%", "0.2"], exactly("0.12", "0.035", "0.2")),
        (["-1:30:00", "2:00:00"], [timedelta(minutes=-90), timedelta(hours=2)]),
        (["5 Sept. 2026", "March 3rd, 2026"], [date(2026, 9, 5), date(2026, 3, 3)]),
        (["1.5", "1.50", "2"], exactly("1.5", "1.5", "2")),
        (["01/01/2026", "02/02/2026"], [date(2026, 1, 1), date(2026, 2, 2)]),
        (["25/04/88", "13/05/99"], [date(1988, 4, 25), date(1999, 5, 13)]),
        (["2026/1/5 24:00", "2026/1/6 1:00"], [datetime(2026, 1, 6), datetime(2026, 1, 6, 1)]),
    ],
)
def test_values_as_people_write_them(cells, values):
    assert column(cells) == (values, {})


@pytest.mark.parametrize(
    ("heading", "cells"),
    [
        ("value", ["0012", "345", "7"]),
        ("value", ["110101199003074514", "110101199003074515"]),
        ("value", ["11010119900307451X", "110101199003074515"]),
        ("value", ["+8613800138000", "+8613800138001"]),
        ("手机号", ["13800138000", "13900139000"]),
        ("version", ["1.2.3", "1.10.0"]),
        ("version", ["1.10", "1.1", "1.2"]),
        ("month", ["2025.1", "2025.10"]),
        ("month", ["2025.11", "2025.12", "2026.1"]),
        ("part_no", ["1E5", "12e3"]),
        ("order_id", ["1.23457E+11", "123456789013"]),
        ("dial code", ["+44", "+1"]),
        ("sort code", ["10-11-12", "20-10-05"]),
        ("value", ["1-2", "3/4"]),
        ("country", ["NA", "US", "None"]),
        ("order_no", ["1001", "1002", "1003", "1004", "A1005"]),
    ],
)
def test_codes_stay_as_they_are_written(heading, cells):
    assert column(cells, heading)[0] == cells


def test_measurements_under_a_heading_for_codes_are_numbers():
    assert column(["1", "0.472"], "word_number")[0] == exactly("1", "0.472")
    assert column(["1500.5", "120"], "Mobile")[0] == exactly("1500.5", "120")


def test_only_a_heading_makes_dates_of_eight_digits():
    assert column(["20260105"], "日期")[0] == [date(2026, 1, 5)]
    assert column(["20260105"], "amount")[0] == [20260105]


@pytest.mark.parametrize(
    ("cells", "values", "code", "told"),
    [
        (["25/04/2026", "04/26/2026"], None, "mixed_dates", "(B"),
        (["2026-01-04", "2026-02-04", "2026-12-04", "13/04/2026"], None, "swapped_dates", "(B2)"),
        (["38", "40", "42", "44", "XL"], None, "strays_kept", '"XL" (B6)'),
        (["1", "N/A", "-", "无"], [1, None, None, None], "no_value", '"N/A" (B3)'),
        (["1", "#REF!", "4"], [1, None, 4], "error_cells", '"#REF!" (B3)'),
        (["a", "#BEZUG!", "#4"], ["a", None, "#4"], "error_cells", "1 in all"),
        (["2026-01-05", "2026-02-30", "2026-03-01"], None, "strays_kept", '"2026-02-30" (B3)'),
        (["(5)", "2", "3", "low"], None, "strays_kept", "A cast would misread"),
        (["$5", "€6"], None, "mixed_numbers", '"€6" (B3)'),
        (["12%", "1", "20%"], None, "mixed_numbers", '"1" (B3)'),
        (["1.5", "2,5", "3.25"], None, "mixed_numbers", '"2,5" (B3)'),
        (["1.10101E+17", "3.2E+17"], None, "rounded_codes", "digits are lost"),
    ],
)
def test_what_is_assumed_is_told(cells, values, code, told):
    found, notes = column(cells)
    assert found == (values or cells)
    assert list(notes) == [code]
    assert told in notes[code]


def test_semicolons_go_with_decimal_commas():
    assert column(["1.234,50", "0,5"], separator=";") == (exactly("1234.5", "0.5"), {})
    assert column(["1234.50", "0.5"], separator=";") == (exactly("1234.5", "0.5"), {})


@pytest.mark.parametrize(
    ("cells", "is_warning"),
    [
        (["1", "N/A"], False),
        (["1", "#N/A"], True),
        (["1", "2", "soon"], True),
        (["2026-01-05T01:00:00+08:00"], True),
    ],
)
def test_a_note_is_on_its_column_and_warns_only_if_a_number_may_mislead(cells, is_warning):
    (note,) = table_of(cells).reading.notes
    assert (note.columns, note.is_warning) == (["value"], is_warning)


def test_the_cast_that_a_note_offers_gives_the_true_sum():
    cells = ["$1,200", "7.5", "pending", "N/A"]
    cast = column(cells)[1]["strays_kept"].partition("or use ")[2].removesuffix(".")
    query = f"SELECT sum({cast}) FROM unnest(?) AS cells(value)"
    assert duckdb.execute(query, [cells]).fetchall() == [(Decimal("1207.5"),)]


@pytest.mark.parametrize(
    ("cells", "separator", "readings"),
    [
        (
            ["01/02/2026", "01/03/2026"],
            ",",
            {
                "Month first: 01/02/2026 is 2 January 2026": [date(2026, 1, 2), date(2026, 1, 3)],
                "Day first: 01/02/2026 is 1 February 2026": [date(2026, 2, 1), date(2026, 3, 1)],
            },
        ),
        (
            ["26-01-05", "26-01-06"],
            ",",
            {
                "Year first: 26-01-05 is 5 January 2026": [date(2026, 1, 5), date(2026, 1, 6)],
                "Day first: 26-01-05 is 26 January 2005": [date(2005, 1, 26), date(2006, 1, 26)],
            },
        ),
        (
            ["1.200", "950", "12.500"],
            ",",
            {
                "Decimals: 1.200 is 1.2": exactly("1.2", "950", "12.5"),
                "Thousands: 1.200 is 1200": [1200, 950, 12500],
            },
        ),
        (
            ["1,234", "2,500"],
            ";",
            {
                "Thousands: 1,234 is 1234": [1234, 2500],
                "Decimals: 1,234 is 1.234": exactly("1.234", "2.5"),
            },
        ),
        (
            ["1.1", "1.10"],
            ",",
            {
                "Codes: 1.10 stays as it is": ["1.1", "1.10"],
                "Numbers: 1.10 is 1.1": exactly("1.1", "1.1"),
            },
        ),
        (
            ["1E5", "12"],
            ",",
            {"Codes: 1E5 stays as it is": ["1E5", "12"], "Numbers: 1E5 is 100000": [100000, 12]},
        ),
    ],
)
def test_two_readings_are_a_question_and_each_choice_does_as_it_says(cells, separator, readings):
    (doubt,) = table_of(cells, separator=separator).reading.doubts
    assert doubt.columns == ["value"]
    assert readings == {
        each.label: column(cells, separator=separator, **each.reading["columns"]["value"])[0]
        for each in doubt.choices
    }


@pytest.mark.parametrize(
    ("heading", "cells", "is_asked"),
    [
        ("value", ["1.200", "12.500"], True),
        ("value", ["€1.234", "€2.345"], True),
        ("amount", ["1.234", "2.345"], True),
        ("Einwohner", ["1.234", "22.567", "313.751"], True),
        ("value", ["1,234%", "2,567%"], True),
        ("value", ["1,234 €", "2,567 €"], True),
        ("value", ["€1,234", "€2,567"], False),
        ("class", ["01.10", "02.20"], True),
        ("price", ["01.10", "02.20"], False),
        ("month", [f"{date.today():%y}/01/01", f"{(date.today().year - 3) % 100}/06/01"], True),
        ("重量", ["1.200", "12.500"], False),
        ("price", ["1.1", "1.10"], False),
    ],
)
def test_what_a_column_holds_breaks_ties(heading, cells, is_asked):
    assert bool(table_of(cells, heading).reading.doubts) == is_asked


def test_a_tables_columns_settle_each_other_or_are_asked_about_together():
    table = read("a;b;c;d\n01/02/2026;25/04/2026;1.200;1,5\n01/03/2026;01/04/2026;950;2\n")
    assert table.rows[0] == (date(2026, 2, 1), date(2026, 4, 25), 1200, Decimal("1.5"))
    assert table.reading.doubts == []
    (doubt,) = read("a,b\n01/02/2026,03/04/2026\n01/03/2026,01/04/2026\n").reading.doubts
    assert doubt.columns == list(doubt.choices[0].reading["columns"]) == ["a", "b"]
    (doubt,) = read("a,b,c\n01/02/2026,25/04/2026,04/25/2026\n").reading.doubts
    assert doubt.columns == ["a"]


def test_a_workbooks_numbers_are_no_question_and_answer_none():
    rows = [["amount", "typed", "mixed"], [1.125, "1.200", 1.125], [950, "950", "1,5"]]
    table = read(workbook({"s": rows}), "a.xlsx")
    assert table.column("amount") == exactly("1.125", "950")
    assert table.column("mixed") == ["1.125", "1,5"]
    assert [doubt.columns for doubt in table.reading.doubts] == [["typed"]]


@pytest.mark.parametrize(
    ("written", "are_births", "readings"),
    [
        ([-1, 0, 1], False, [[-1, 0, 1]]),
        ([-69], False, [[-69]]),
        ([-69, 0], True, [[-69, 0]]),
        ([-85], True, [[-85]]),
        ([15], False, [[-85], [15]]),
        ([0, 18, 30], False, [[0, -82, -70], [0, 18, 30]]),
        ([-102, -96, -80], True, [[-2, -96, -80], [-102, -96, -80]]),
    ],
)
def test_a_century_is_asked_only_if_both_are_possible(written, are_births, readings):
    """Years count from this one."""
    now = date.today().year
    years = [(now + each) % 100 for each in written]
    starts = century_starts(years, are_births=are_births)
    assert [[full_year(year, start) - now for year in years] for start in starts] == readings


@pytest.mark.parametrize(
    ("chosen", "cells", "values", "emptied"),
    [
        ({"type": "text"}, ["1.50", "N/A"], ["1.50", "N/A"], None),
        ({"type": "number"}, ["007", "XL", "1,200"], [7, None, 1200], '"XL" (B3)'),
        ({"type": "number"}, ["$5", "€6", "$7"], [5, None, 7], '"€6" (B3)'),
        (
            {"type": "date"},
            ["46027", "20260105", "2026-01-05", "soon"],
            [*[date(2026, 1, 5)] * 3, None],
            '"soon" (B5)',
        ),
        ({"years_from": 1900}, ["25/04/26"], [date(1926, 4, 25)], None),
        ({"date_order": "month_first"}, ["25/04/2026"], [date(2026, 4, 25)], None),
    ],
)
def test_what_the_person_chooses(chosen, cells, values, emptied):
    found, notes = column(cells, **chosen)
    assert found == values
    assert emptied in notes["strays_emptied"] if emptied else not notes


@pytest.mark.parametrize(
    ("usual", "late", "asked", "last"),
    [
        ("7.412", "0.5", False, Decimal("0.5")),
        ("950", "1.200", True, Decimal("1.2")),
        ("01/02/2026", "25/04/2026", False, date(2026, 4, 25)),
        ("2025.10", "2025.1", False, "2025.1"),
        ("word", "#REF!", False, None),
    ],
)
def test_a_late_cell_counts_in_a_long_file_as_in_a_short_one(usual, late, asked, last):
    table = read("name,value\n" + f"a,{usual}\n" * 21_000 + f"b,{late}\n")
    assert (bool(table.reading.doubts), table.rows[-1][1]) == (asked, last)
