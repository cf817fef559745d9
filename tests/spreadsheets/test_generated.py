"""A sample of the generated files. `python -m benchmarks.layouts` reads them all, or shows one."""

from datetime import date

import pytest

from tests.support.plain_tables import PlainTable, plain_table
from tests.support.reading_verdicts import judge_plain_table, judge_report, tables_of, verdicts
from tests.support.report_layouts import Report, Truth, report


@pytest.mark.slow
def test_a_report_gives_its_true_sums_or_asks_and_few_ask():
    found = verdicts(report, judge_report, range(50))
    assert [str(each) for each in found if each.fault] == []
    # The target is 5% of them all, and a sample this small may have twice its share.
    assert sum(each.asks for each in found) <= len(found) / 10


@pytest.mark.slow
def test_a_plain_table_is_read_cell_for_cell():
    found = verdicts(plain_table, judge_plain_table, range(75))
    assert [str(each) for each in found if each.fault] == []


@pytest.mark.parametrize(
    ("total", "last_day", "fault"),
    [
        (6, date(2026, 3, 1), ""),
        (6, date(2026, 3, 2), "asks, but no choice gives the truth"),
        (7, date(2026, 3, 1), "amount is 6, not 7"),
    ],
)
def test_the_judge_of_reports_tries_each_choice(total, last_day, fault):
    truth = Truth("amount", 2, total, {"day": {date(2026, 2, 1): 1, last_day: 5}})
    file = Report("a.csv", b"day,amount\n01/02/2026,1\n01/03/2026,5\n", [], [truth])
    assert judge_report(file, tables_of({file.name: file.data})) == (fault, True, False)


def test_the_judge_of_plain_tables_sees_a_lost_row_and_a_filled_label():
    tables = tables_of({"a.csv": "item,amount\na,1\na,5\n"})
    for rows, fault in (
        ([("a", 1), ("a", 5)], ""),
        ([("a", 1), (None, 5)], "row 3 is filled in with a"),
        ([("a", 1), ("a", 5), ("b", 6)], "has 2 rows of 3"),
    ):
        truth = PlainTable("a.csv", b"", [], ["item", "amount"], rows)
        assert judge_plain_table(truth, tables)[0] == fault
