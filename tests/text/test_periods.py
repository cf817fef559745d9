from datetime import date

import pytest

from chains.text.periods import periods_in


@pytest.mark.parametrize(
    ("questions", "spans"),
    [
        ("in 2024|last year|去年|２０２４年|2024年度", "2024-01-01 2025-01-01"),
        ("this year|今年|year to date", "2025-01-01 2026-01-01"),
        ("March 2024|2024年3月|去年三月份|2024-03|202403|March last year", "2024-03-01 2024-04-01"),
        ("last month|上个月|in March|3月", "2025-03-01 2025-04-01"),
        ("in December|十二月", "2024-12-01 2025-01-01"),
        (
            "Q1|2025 Q1|2025Q1|first quarter of 2025|一季度|last quarter|上季度",
            "2025-01-01 2025-04-01",
        ),
        ("2025年1-3月|1月到3月|between January and March|Jan to Mar 2025", "2025-01-01 2025-04-01"),
        ("H1 2024|去年上半年|the first half of last year", "2024-01-01 2024-07-01"),
        ("2024年前三季度", "2024-01-01 2024-10-01"),
        ("the last 3 months|past three months|最近三个月|近3个月", "2025-02-01 2025-04-01"),
        ("last 30 days|过去30天|近三十天", "2025-03-22 2025-04-20"),
        ("2024-03-05|March 5, 2024|5th of March 2024|2024年3月5日", "2024-03-05 2024-03-06"),
        ("yesterday|昨天", "2025-04-19 2025-04-20"),
        ("since November 2024|2024年11月以来", "2024-11-01 2025-04-21"),
        ("from Nov 2024 to Feb 2025|2024年11月至2025年2月", "2024-11-01 2025-03-01"),
        ("2023-2024|2023年到2024年", "2023-01-01 2025-01-01"),
        ("March 2024 and March 2025", "2024-03-01 2024-04-01 2025-03-01 2025-04-01"),
        ("May I see the market?|over $2024|order 120245|每个月|by month|目前年龄|日本月销量", ""),
    ],
)
def test_periods(questions, spans):
    for question in questions.split("|"):
        found = periods_in(question, date(2025, 4, 20))
        assert " ".join(str(day) for span in found for day in span) == spans, question
