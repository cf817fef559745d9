"""Periods as people write them, and what each is compared with."""

from datetime import date

import pytest

from chains.errors import InputError
from chains.knowledge.file.definitions import Calendar
from chains.metrics import MeasureRequest
from chains.metrics.calendar import DAY
from chains.metrics.phrases import read_period
from chains.metrics.timeline import Timeline

# A Thursday.
TODAY, CALENDAR = date(2026, 3, 12), Calendar(fiscal_year_starts=4)


def days(period):
    return f"{period.start} {period.end - DAY}"


@pytest.mark.parametrize(
    ("phrases", "expected"),
    [
        (
            "2026-03|2026/3|March 2026|2026年3月份|this month|本月|这个月|２０２６－０３",
            "2026-03-01 2026-03-31",
        ),
        (
            "last month|Last_Month|the previous month|上个月|上月|上個月|2026年二月",
            "2026-02-01 2026-02-28",
        ),
        ("yesterday|昨天|2026-03-11|2026年3月11日", "2026-03-11 2026-03-11"),
        ("last 7 days|past seven days|最近7天|过去七天", "2026-03-05 2026-03-11"),
        ("last week|上周|上个星期", "2026-03-02 2026-03-08"),
        (
            "last 3 months|近三个月|2025-12 to 2026-02|2025年12月至2026年2月",
            "2025-12-01 2026-02-28",
        ),
        ("year to date|YTD|今年以来|年初至今|since 2026|this year so far", "2026-01-01 2026-03-12"),
        ("FY2027|fiscal year 2027|2027财年|next fiscal year", "2026-04-01 2027-03-31"),
        ("FY2027 Q1|Q2 2026|2026-Q2|2026年第二季度|今年二季度", "2026-04-01 2026-06-30"),
        ("2025|last year|去年", "2025-01-01 2025-12-31"),
        ("H2 2025|去年下半年", "2025-07-01 2025-12-31"),
        ("last fiscal quarter|last quarter|上季度", "2025-10-01 2025-12-31"),
        ("去年12月|dec of last year", "2025-12-01 2025-12-31"),
    ],
)
def test_a_period(phrases, expected):
    for phrase in phrases.split("|"):
        assert days(read_period(phrase, CALENDAR, TODAY)) == expected, phrase


@pytest.mark.parametrize(
    "phrase",
    [
        *("March", "Q1", "2026-02-30", "2026-13", "03/04/2026", "not last month", "0000", "9999"),
        *("last month and the one before", "2026-03 to 2026-01", "2026年13月", "since 2027"),
        "last year to date",
    ],
)
def test_anything_else_is_refused(phrase):
    with pytest.raises(InputError, match="is not a period"):
        read_period(phrase, CALENDAR, TODAY)


@pytest.mark.parametrize(
    ("period", "compare", "now", "before"),
    [
        ("this month", "previous", "2026-03-01 2026-03-12", "2026-02-01 2026-02-12"),
        ("year to date", "previous", "2026-01-01 2026-03-12", "2025-01-01 2025-03-12"),
        ("2026", "2024", "2026-01-01 2026-03-12", "2024-01-01 2024-03-12"),
        ("2025-02", "同比", "2025-02-01 2025-02-28", "2024-02-01 2024-02-29"),
        ("2025-01 to 2025-11", "year", "2025-01-01 2025-11-30", "2024-01-01 2024-11-30"),
        ("2025-02-28", "year", "2025-02-28 2025-02-28", "2024-02-28 2024-02-28"),
        ("2024-02-29", "year", "2024-02-29 2024-02-29", "2023-02-28 2023-02-28"),
        ("last 7 days", "previous", "2026-03-05 2026-03-11", "2026-02-26 2026-03-04"),
    ],
)
def test_a_comparison_is_like_for_like(period, compare, now, before):
    timeline = Timeline(
        MeasureRequest(metrics="m", period=period, compare=compare), CALENDAR, TODAY
    )
    assert (days(timeline.period), days(timeline.compared)) == (now, before)
