"""Which rows are data: by arithmetic, by a sheet's own facts, or by asking."""

import random
from decimal import Decimal
from itertools import pairwise

import pytest

from chains.errors import InputError
from chains.spreadsheets.delimited import LONG_FILE
from tests.support.spreadsheets import read, read_all, workbook


def lines(text):
    return text.replace(" / ", "\n") + "\n"


def labels(table):
    return " ".join(str(row[0]) for row in table.rows)


def choosing(**choices):
    return {"tables": {"sales.csv": choices}}


# fmt: off
SURE = [
    ("months, quarters and a half",
     "m,n / Jan,100 / Feb,120 / Mar,130 / Q1,350 / Apr,90 / May,110 / Jun,140 / Q2,340 / H1,690",
     "Jan Feb Mar Apr May Jun"),
    ("profits, which are differences",
     "line,n / a,1200 / b,430 / Revenue,1630 / c,400 / d,310 / Cost of sales,710 / Gross,920"
     " / e,120 / f,85 / Overheads,205 / Result,715", "a b c d e f"),
    ("a total carried over a page",
     "ref,n / R1,40.65 / R2,272.98 / Vortrag,313.63 / ref,n / Übertrag,313.63 / R3,16.68"
     " / R4,48.62 / Saldo,378.93", "R1 R2 R3 R4"),
    ("totals both ways",
     "area,sex,n / N,M,120 / N,F,131 / N,Total,251 / S,M,88 / S,F,97 / S,Total,185"
     " / Total,M,208 / Total,F,228 / Total,Total,436", "N N S S"),
    ("a total with a rate", "area,n,rate / N,100,0.2 / S,300,0.1 / Total,400,0.125", "N S"),
    ("a total of nothing", "k,n / a,-10 / b,20 / c,-10 / Total,0", "a b c"),
    ("points for thousands", "k;n / a;1.200,50 / b;950 / c;12.500 / Alles;14.650,50", "a b c"),
    ("statistics", "k,n / ab,13 / cd,41 / ef,27 / Total,81 / Mittel,27 / Höchst,41", "ab cd ef"),
    ("a row added below the total", "k,n / a,10 / b,20 / c,30 / Total,60 / d,5", "a b c d"),
    ("parts that the total does not count", "k,n / a,1000 / 其中：b,600 / c,50 / 合计,1050", "a c"),
    ("a line of dashes", "k,n / ---,--- / a,1 / b,5 / ===,===", "a b"),
    ("a figure that equals the subtotal above it",
     "k,n / a,12 / N Total,12 / b,12 / E Total,12 / c,12 / d,2 / e,10 / f,4 / W Total,28",
     "a b c d e f"),
    ("one, two, three", "k,n / apples,10 / pears,20 / plums,30", "apples pears plums"),
    ("a series that adds up", "k,n / a,10 / b,20 / c,30 / d,60", "a b c d"),
    ("Fibonacci's numbers", "k,n / ab,89 / cd,144 / ef,233 / gh,377 / ij,610 / kl,987",
     "ab cd ef gh ij kl"),
    ("a grade named average",
     "k,grade,n / a,good,10 / b,poor,30 / c,average,20 / d,average,7 / e,good,9 / f,average,3"
     " / g,average,40", "a b c d e f g"),
    ("one column of many", "k,a,b,c,d / w,131,5,7,2 / x,252,3,1,9 / y,374,4,2,6 / z,757,1,8,3",
     "w x y z"),
    ("durations", "k,n / ab,12:30:00 / cd,8:15:00 / ef,20:00:10 / Alles,40:45:10", "ab cd ef"),
    ("statistics and no sum", "k,n / ab,71 / cd,88 / ef,93 / gh,64 / ij,75 / Max,93 / Min,64"
     " / Average,78.2", "ab cd ef gh ij"),
    ("a last row of 0", "k,n / ab,713 / cd,88 / ef,935 / gh,0 / ij,0 / Total,1736",
     "ab cd ef gh ij"),
    ("a count for each group", "g,k,n / E,a,120 / E,b,340 / E Count,,2 / W,c,150 / W,d,410 / W,e,90"
     " / W Count,,3 / Grand Count,,5", "E E W W W"),
    ("sums by label", "k,by,n / a,Cash,120 / b,Card,341 / c,Cash,205 / d,Card,150 / ,Cash,325"
     " / ,Card,491", "a b c d"),
    ("accounts and subaccounts", "code,k,n / 1001,现金,1500.10 / 1002,银行,21400.25"
     " / 100201,工行,15000.05 / 100202,建行,6400.20 / 2202,应付,4100.00 / 6602,费用,4450.50"
     " / 660201,办公,820.50 / 660202,房租,3630.00", "1001 100201 100202 2202 660201 660202"),
    ("a row that equals the subtotal above it", "g,k,n / N,a,7 / N,b,8 / Total N,,15 / E,a,15"
     " / E,b,11 / E,c,7 / Total E,,33", "N N E E E"),
    ("shares below the total", "k,a,b / x,120,10 / y,340,25 / Total,460,35 / Share,93%,7%", "x y"),
]
IN_DOUBT = [
    ("a sum, where a firm has such a name too", "k,n / Sum Ltd,2 / Eni,1 / BP,4 / Total,7",
     "Sum Ltd Eni BP"),
    ("a total that is out of date", "k,n / a,10 / b,20 / c,30 / Total,65", "a b c"),
    ("small numbers and no name", "k,n / apples,10 / pears,20 / plums,30 / Firm,60",
     "apples pears plums"),
    ("a payment of three invoices",
     "ref,day,n / I-1,2026-01-02,123.45 / I-2,2026-01-03,200.10 / I-3,2026-01-04,77.77"
     " / P-1,2026-01-31,401.32", "I-1 I-2 I-3"),
    ("a label that equals all the others",
     "k,year,n / A,2020,1234 / A,2021,1250 / B,2020,5678 / B,2021,5702 / C,2020,910 / C,2021,933"
     " / World,2020,7822 / World,2021,7885", "A A B B C C"),
    ("a part, and no total", "k,n / a,1000 / of which b,600 / c,50", "a c"),
    ("a figure below the total", "k,n / ab,13 / cd,41 / ef,27 / Total,81 / Post,5", "ab cd ef"),
    ("a firm named Total, by chance a sum", "k,n / Shell,4 / Aral,1 / Total,5 / BP,2 / Jet,9"
     " / Eni,3 / Esso,7 / OMV,4", "Shell Aral BP Jet Eni Esso OMV"),
    ("a mean with no known name", "k,n / ab,71 / cd,88 / ef,93 / gh,64 / ij,75 / Mittel,78.2",
     "ab cd ef gh ij"),
    ("a rounded sum with no known name", "k,n / ab,11 / cd,6 / ef,11 / Kaikki,27", "ab cd ef"),
    ("the total of a longer list", "k,n / ab,620 / cd,340 / ef,200 / ,4870", "ab cd ef"),
]
# fmt: on


@pytest.mark.parametrize(("text", "kept"), [pytest.param(*c, id=name) for name, *c in SURE])
def test_the_rows_of_data_are_kept_and_no_others(text, kept):
    table = read(lines(text))
    assert (labels(table), table.reading.doubts) == (kept, [])


@pytest.mark.parametrize(("text", "kept"), [pytest.param(*c, id=name) for name, *c in IN_DOUBT])
def test_a_doubtful_row_stays_until_the_person_chooses(text, kept):
    table = read(lines(text))
    (doubt,) = table.reading.doubts
    assert doubt.is_about_rows
    assert "n" in doubt.columns
    as_data, left_out = (read(lines(text), choices=choosing(**c.reading)) for c in doubt.choices)
    assert as_data.rows == table.rows != left_out.rows
    assert labels(left_out) == kept
    assert as_data.reading.doubts == left_out.reading.doubts == []


def test_a_choice_does_not_outlive_its_row():
    chosen = choosing(rows={"4:Total": "leave_out"})
    assert labels(read("k,n\na,1\nb,7\nTotal,9\n", choices=chosen)) == "a b"
    assert labels(read("k,n\na,1\nb,7\nc,9\n", choices=chosen)) == "a b c"


def test_leaving_out_a_row_or_restoring_one_changes_no_other():
    text = lines("k,n / a,11 / b,23 / X Total,34 / c,5 / d,8 / Y Total,13 / Total,47")
    table = read(text, choices=choosing(rows={"2": "leave_out", "7": "keep"}))
    assert labels(table) == "b c d Y Total"
    reasons = {row.number: row.reason.code for row in table.reading.shown if row.reason}
    assert reasons == {2: "files.row_chosen", 4: "files.row_total", 8: "files.row_total"}


def test_leaving_out_a_stray_row_shows_the_total_that_it_hid():
    text = lines("k,n / ab,10.17 / cd,25.40 / note,999 / ef,41.06 / gh,18.22 / Firma,94.85")
    assert labels(read(text, choices=choosing(rows={"4": "leave_out"}))) == "ab cd ef gh"


def test_figures_too_large_to_add_up_are_data():
    assert labels(read("k,n\na,1.5e40\nb,3.5e40\n")) == "a b"


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        (
            "k,n,j,m / ab,131.17,p,50 / cd,257.45,q,61 / Yht,388.62,r,92 / ,,s,13 / ,,t,4",
            ["ab cd", "p q r s t"],
        ),
        ("k,n,j,m / a,1,pp,507.19 / b,7,qq,211.43 / c,4,Yht,718.62 / d,9,,", ["a b c d", "pp qq"]),
        ("k,n,j,m / a,1,p,5 / b,7,q,6 / ,,r,2 / ,,s,9", ["a b", "p q r s"]),
        ("k,n,firm,m / a,1,Shell,50 / b,7,BP,61 / c,4,Total,18", ["a b c"]),
        ("k,n,unit,m / a,1,box,50.17 / b,7,kg,161.43 / ,,Net,211.60 / ,,VAT 10%,21.16", ["a b"]),
        (
            "编制单位：甲,,,单位：元,, / 资产,期末,年初,负债,期末,年初 / 现金,520,480,借款,200,250"
            " / 存货,315,270,应付,183,142 / 房屋,730,760,负债合计,383,392"
            " / 设备,120,130,资本,1302,1248 / 资产总计,1685,1640,总计,1685,1640",
            ["现金 存货 房屋 设备", "借款 应付 资本"],
        ),
    ],
)
def test_tables_side_by_side_with_no_gap(text, kept):
    assert list(map(labels, read_all({"sales.csv": lines(text)})[0].values())) == kept


def test_tables_with_no_gap_are_split_by_choice():
    files = {"sales.csv": lines("k,n,j,m / a,1,p,5 / b,2,q,6")}
    tables = read_all(files, choices=choosing(side_by_side=True))[0]
    assert list(map(labels, tables.values())) == ["a b", "p q"]


def test_titles_above_repeated_headings_are_sections_unless_they_repeat_too():
    text = "May, / k,n / a,120 / b,340 / , / {}, / k,n / a,150 / b,410"
    table = read(lines(text.format("June")))
    assert (table.column("section"), table.comment) == (["May", "May", "June", "June"], None)
    table = read(lines(text.format("May")))
    assert (labels(table), list(table.types), table.comment) == ("a b a b", ["k", "n"], "May")


def test_a_heading_for_the_figures_alone_may_stand_above_a_section():
    text = ",Total / Income, / a,225 / b,144 / Total Income,369 / Costs, / c,74 / d,12 / Total,86"
    table = read(lines(text))
    assert table.column("Total") == [225, 144, 74, 12]
    assert table.column("section") == ["Income", "Income", "Costs", "Costs"]


def test_a_second_table_late_in_a_long_file():
    line = f"{'x' * 200},7,1.25\n"
    count = LONG_FILE // len(line) + 1
    text = f"k,n,amount\n{line * count},,\nstaff,hours,\nAmy,12,\nBen,31,\n"
    first, second = read_all({"sales.csv": text})[0].values()
    assert (len(first.rows), second.rows) == (count, [("Amy", 12), ("Ben", 31)])


def test_the_heading_row_can_be_chosen():
    text = lines("Stock,, / code,2,7 / a,5,6 / b,9,4")
    assert list(read(text, choices=choosing(heading_row=2)).types) == ["code", "2", "7"]
    assert labels(read("k,v\na,b\n", choices=choosing(heading_row=0))) == "k a"
    with pytest.raises(InputError, match="Row 9"):
        read(text, choices=choosing(heading_row=9))


def test_a_lone_column_asks_only_if_its_first_word_may_be_an_item():
    (doubt,) = read("Acme\nBolt\nCore\n").reading.doubts
    answers = (read("Acme\nBolt\nCore\n", choices=choosing(**c.reading)) for c in doubt.choices)
    assert list(map(labels, answers)) == ["Acme Bolt Core", "Bolt Core"]
    assert read("lieferant\nAcme\nBolt\n").reading.doubts == []


def test_a_formula_tells_a_total_whose_figure_is_out_of_date():
    def finish(book):
        book.worksheets()[0].write_formula("B5", "=SUM(B2:B4)", None, 7)

    rows = [["k", "n", None, "city", "staff"]]
    rows += ([k, n, None, k * 2, n + 1] for k, n in zip("wxyzuv", (4, 9, 2, 0, 0, 0), strict=True))
    for row in rows[5:]:
        row[:2] = None, None
    left, right = read_all({"a.xlsx": workbook({"s": rows}, finish)})[0].values()
    assert (labels(left), len(right.rows)) == ("w x y", 6)


def test_a_pivot_tables_groups_become_a_column():
    text = "k,n / North,317 / apples,105 / pears,212 / South,128 / apples,51 / pears,77"
    assert [row[::2] for row in read(lines(text)).rows] == [
        (fruit, area) for area in ("North", "South") for fruit in ("apples", "pears")
    ]
    text = "k,day,n / North,, / a,2026-01-05,1 / b,2026-01-06,5 / South,, / c,2026-01-07,2"
    text += " / d,2026-01-08,9 / e,2026-01-09,4 / f,2026-01-10,7"
    assert read(lines(text)).column("section") == ["North"] * 2 + ["South"] * 4


def test_formulas_over_leading_subtotals_give_nested_sections():
    def finish(book):
        for number, formula in ((2, "B3+B6"), (3, "SUM(B4:B5)"), (6, "SUM(B7:B8)")):
            book.worksheets()[0].write_formula(f"B{number}", formula, None, 1)
        for number, formula in ((9, "SUM(B10:B10)"), (10, "SUM(B11:B12)")):
            book.worksheets()[0].write_formula(f"B{number}", formula, None, 1)

    names = ["East", "Web", "a", "b", "Shop", "c", "d", "West", "Fair", "e", "f"]
    rows = [["k", "n"], *([name, 7] for name in names)]
    table = read(workbook({"s": rows}, finish), "a.xlsx")
    assert table.column("section") == ["East"] * 4 + ["West"] * 2
    assert table.column("section_2") == ["Web", "Web", "Shop", "Shop", "Fair", "Fair"]


def test_empty_labels_are_filled_only_where_they_form_groups():
    text = lines("area,who,n / E,Amy,1 / ,Ben,7 / W,Cy,4 / N,Di,9 / S,Ed,2")
    table = read(text)
    (doubt,) = table.reading.doubts
    assert (labels(table), doubt.columns) == ("E None W N S", ["area"])
    assert labels(read(text, choices=choosing(**doubt.choices[1].reading))) == "E E W N S"
    table = read(lines("area,who,n / E,Amy,1 / ,Ben,7 / ,Cy,4 / W,Di,9 / ,Ed,2 / E,Flo,3"))
    assert table.column("area").count(None) == 3
    assert [doubt.columns for doubt in table.reading.doubts] == [["area"]]
    table = read(lines("area,who,n / E,Amy,1 / W,Ben,7 / ,Cy,4 / W,Di,9 / E,Ed,2 / E,Flo,3"))
    assert (table.column("area").count(None), table.reading.doubts) == (1, [])


def test_a_spacer_does_not_split_a_table_unless_that_is_chosen():
    text = lines("k,q1,q2,,year,plan / a,1,7,,8,9 / b,4,2,,6,5")
    assert len(read(text).types) == 5
    assert len(read_all({"sales.csv": text}, choices=choosing(side_by_side=True))[0]) == 2


def test_labels_written_once_do_not_end_a_table_early():
    text = "area,n,firm,qty / A,453,w,14 / ,598,x,16 / B,675,y,1 / ,503,z,11 / ,2229,Group,42"
    assert read(lines(text)).column("n") == [453, 598, 675, 503]


def test_a_lone_column_of_figures_above_a_wider_table_is_a_table():
    tables, _ = read_all({"a.csv": lines("n,, / 4,, / 9,, / 2,, / ,, / k,x,y / a,1,5 / b,7,3")})
    assert [each.rows[0] for each in tables.values()] == [(4,), ("a", 1, 5)]


def test_the_title_has_units_but_no_figures():
    above = "Sales 2026, / In $000, / Best month: 91240, / ,"
    table = read(lines(f"{above} / k,n / a,1 / b,5 / , / Source: ledger,"))
    assert table.comment == "Sales 2026; In $000; Source: ledger"


def test_notes_as_wide_as_the_table_are_not_read():
    above, below = "some,,,words / that,are,,here / and,more,,words", "end,,, / ,,of,"
    table = read(lines(f"{above} / k,city,n,m / a,Oslo,1,4 / b,Rome,5,3 / c,Graz,9,2 / {below}"))
    assert (list(table.types), labels(table)) == (["k", "city", "n", "m"], "a b c")


@pytest.mark.slow
@pytest.mark.parametrize("ends", [(), (0,), (1,), (0.5, 0.502, 1, 1), (0.001, 0.5, 1)])
def test_totals_with_no_name_in_a_long_file(ends):
    """`ends` says how far down each group's total is. The same twice adds a grand total."""
    chance, count = random.Random(1), LONG_FILE // 60
    amounts = [Decimal(chance.randrange(100, 99_999)) / 100 for _ in range(count)]
    rows = [f"{chance.choice('xyz') * 60},{amount}" for amount in amounts]
    places = [0, *(int(each * count) for each in ends)]
    for start, end in reversed(list(pairwise(places))):
        rows.insert(end, f"w,{sum(amounts[start:end] or amounts)}")
    table = read("\n".join(["k,n", *rows]))
    assert (table.column("n"), table.reading.doubts) == (amounts, [])
    assert table.reading.shown[-1].number == len(rows) + 1
