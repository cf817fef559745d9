"""Each column gets the type that a person means, and what is unclear is told."""

import csv
import io
from datetime import date, datetime, time, timedelta
from decimal import Decimal

import pytest

from tests.support.spreadsheets import read


def column(cells, heading="value", separator=","):
    text = io.StringIO()
    rows = [("name", heading), *((f"item {n}", cell) for n, cell in enumerate(cells))]
    csv.writer(text, delimiter=separator).writerows(rows)
    table = read(text.getvalue())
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
        ("country", ["NA", "US", "None"]),
        ("order_no", ["1001", "1002", "1003", "1004", "A1005"]),
    ],
)
def test_codes_stay_as_they_are_written(heading, cells):
    assert column(cells, heading)[0] == cells


def test_only_a_heading_makes_dates_of_eight_digits():
    assert column(["20260105"], "日期")[0] == [date(2026, 1, 5)]
    assert column(["20260105"], "amount")[0] == [20260105]


@pytest.mark.parametrize(
    ("cells", "values", "code", "told"),
    [
        (["12%", "3.5%"], exactly("0.12", "0.035"), "percentages", "12% is 0.12"),
        (["25/04/2026", "04/26/2026"], None, "mixed_dates", "(B"),
        (["1", "2", "pending", "4"], [1, 2, None, 4], "strays_emptied", '"pending" (B4)'),
        (["1", "N/A", "-", "4"], [1, None, None, 4], "strays_emptied", "2 in all"),
        (
            ["2026-01-05", "2026-02-30", "2026-03-01"],
            [date(2026, 1, 5), None, date(2026, 3, 1)],
            "strays_emptied",
            '"2026-02-30" (B3)',
        ),
        (["1", "2", "3", "low", "high"], None, "strays_kept", '"low" (B5)'),
        (["$5", "€6"], None, "mixed_numbers", '"€6" (B3)'),
        (["12%", "15", "20%"], None, "mixed_numbers", '"15" (B3)'),
        (["1.5", "2,5", "3.25"], None, "mixed_numbers", '"2,5" (B3)'),
        (["1,5", "1.234,5"], exactly("1.5", "1234.5"), "decimal_mark", "is read as 1.5"),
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
    assert "decimal_mark" in column(["1.234", "2.500"], separator=";")[1]


def test_the_order_of_dates_is_asked():
    data = "day,n\n01/02/2026,1\n01/03/2026,5\n"
    (doubt,) = read(data).reading.doubts
    assert doubt.choices[1].label == "Day first: 01/02/2026 is 1 February 2026"
    table = read(data, choices={"tables": {"sales.csv": doubt.choices[1].reading}})
    assert (table.column("day"), table.reading.doubts) == ([date(2026, 2, 1), date(2026, 3, 1)], [])
