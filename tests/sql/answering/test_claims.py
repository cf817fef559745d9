import random
from datetime import date, timedelta
from pathlib import Path

import pytest

from tests.support.answers import faults, rates, table_of, verdicts

REGIONS = {
    "question": "How did each region do?",
    "sql": "SELECT region, SUM(total) AS revenue, COUNT(*) AS orders FROM orders GROUP BY 1",
    "columns": ["region", "revenue", "orders"],
    "rows": [
        ["East", 174094.8, 120],
        ["West", 133000.0, 150],
        ["North", 90500.0, 7],
        ["华南", 61200.0, 44],
    ],
}
IN_GERMAN = REGIONS | {"question": "Wie hoch ist der Umsatz pro Region?"}
ORDERS = {"question": "List the orders.", "sql": "SELECT * FROM orders", "columns": ["id", "total"]}
ORDERS["rows"] = [[number, number * 7 + 0.5] for number in range(1, 401)]
CHEAPEST = {
    "question": "Which product is the cheapest?",
    "sql": "SELECT name FROM products WHERE price = (SELECT MIN(price) FROM products)",
    "columns": ["name"],
    "rows": [["Pen"], ["Clip"]],
}
CHANGE = {
    "question": "How did revenue change in 2025?",
    "sql": "SELECT ROUND(100.0 * (b - a) / a, 1) AS change FROM years WHERE year = 2025",
    "columns": ["change"],
    "rows": [[-8.4]],
}
MARCH = {
    "question": "Show the visits in March.",
    "sql": "SELECT day, COUNT(*) AS visits FROM visits GROUP BY 1",
    "columns": ["day", "visits"],
    "rows": [[day, 700 + day * 37 % 90] for day in range(1, 32)],
}
YEAR = {
    "question": "Show the daily sales.",
    "sql": "SELECT day, SUM(total) AS sales FROM orders GROUP BY 1",
    "columns": ["day", "sales"],
    "rows": [
        [str(date(2025, 1, 1) + timedelta(day)), {243: 900, 30: 500}.get(day, 100 + day % 7)]
        for day in range(365)
    ],
}
STOCK = {
    "question": "Which products have stock over 1000?",
    "sql": "SELECT name, ROUND(stock, 2) AS stock FROM products WHERE stock > 1000",
    "columns": ["name", "stock"],
    "rows": [["Kettle", 1200], ["Lamp", 2500], ["Desk Fan", 1800]],
}
WAIT = {
    "question": "Is the average wait over 60 minutes?",
    "sql": "SELECT AVG(wait_minutes) FROM visits",
    "columns": ["AVG(wait_minutes)"],
    "rows": [[45.0]],
}
# A result, a true sentence, and a false one that differs from it as little as it can.
PAIRS = [
    (CHANGE, "Revenue fell 8.4% in 2025.", "Revenue grew 8.4% in 2025."),
    (CHANGE, "Revenue fell 8.4% in 2025.", "Revenue fell 8.4% in 2024."),
    (CHANGE, "The change was -8.4%.", "The change was 8.4%."),
    (CHANGE, "收入下降了8.4%。", "收入增长了8.4%。"),
    (CHANGE, "Revenue declined.", "Revenue rose."),
    (REGIONS, "East led with 174,094.80.", "West led with 174,094.80."),
    (REGIONS, "East had the highest revenue.", "West had the highest revenue."),
    (REGIONS, "West had the most orders.", "East had the most orders."),
    (REGIONS, "There are 4 regions.", "West is down 4%."),
    (REGIONS, "They made 458,794.80 in all.", "East made 458,794.80 in all."),
    (REGIONS, "East had 120 orders.", "East had 174,094.80 orders."),
    (REGIONS, "East made 174k and West 133k.", "East made 133k and West 174k."),
    (REGIONS, "East and West had 120 and 150 orders.", "East and West had 150 and 120 orders."),
    (REGIONS, "133,000 came from West.", "133,000 came from North."),
    (
        REGIONS,
        "East's revenue is 31% higher than West's.",
        "West's revenue is 31% higher than East's.",
    ),
    (REGIONS, "East has 38% of revenue.", "West has 38% of revenue."),
    (REGIONS, "华南的收入为6.12万。", "华南的收入为6.12亿。"),
    (REGIONS, "东部的收入最高。", "西部的收入最高。"),
    (
        REGIONS,
        "East leads on revenue, followed by West.",
        "East leads on revenue, followed by North.",
    ),
    (REGIONS, "Two regions have over 100 orders.", "Three regions have over 100 orders."),
    (MARCH, "There were 31 days with visits.", "Visits rose 12%."),
    (YEAR, "The best day was 1 September.", "The best day was 31 January."),
    (YEAR, "9月1日最高，为900。", "1月31日最高，为500。"),
    (STOCK, "3 products have stock over 1,000.", "1,000 products have stock."),
    (STOCK, "Lamp has over 1,000.", "Lamp has 1,000."),
    (STOCK, "Lamp has 2,500.", "Lamp has 2."),
    (STOCK, "They are Kettle, Lamp and Desk Fan.", "They are Kettle, Lamp and Toaster."),
    (WAIT, "No, it is not over 60 minutes.", "Yes, it is over 60 minutes."),
    (
        IN_GERMAN,
        "Der Umsatz von East lag bei 174.094,80.",
        "Der Umsatz von West lag bei 174.094,80.",
    ),
    (IN_GERMAN, "East : 174 094,80.", "East : 174,09."),
    (ORDERS, "There are 400 orders, and order 385 is one.", "There are 385 orders."),
    (REGIONS, "North had 7 orders.", "Poetry had 44 orders."),
    (CHEAPEST, "The cheapest are Pen and Clip.", "The cheapest is Pen."),
    (WAIT, "The wait is 0.75 hours.", "The wait is 45 hours."),
]


@pytest.mark.parametrize(("case", "true", "false"), PAIRS, ids=[each[2] for each in PAIRS])
def test_a_true_sentence_passes_and_its_false_twin_does_not(case, true, false):
    table = table_of(case)
    assert next(faults(table, [true])) == ""
    assert next(faults(table, [false]))


def test_no_day_of_a_month_passes_for_a_percentage():
    table = table_of(MARCH)
    # Over the month they rose 4.1%, and a day has about 3% of them.
    assert [day for day in range(1, 32) if not next(faults(table, [f"Visits grew {day}%."]))] == [4]


FORMS = [
    "{a} made {x}, and {b} made {y}.",
    "{a} ({x}) and {b} ({y}) are two of them.",
    "Sales were {x} in {a} and {y} in {b}.",
    "{a} and {b} made {x} and {y}, respectively.",
    "With {x}, {a} is one; {b} has {y}.",
    "- **{a}**: {x}; **{b}**: {y}",
    "{a}为{x}，{b}为{y}。",
    "{a}和{b}分别为{x}和{y}。",
    "{a}（{x}）、{b}（{y}）。",
    "销售额{x}的{a}，以及销售额{y}的{b}。",
]


@pytest.mark.parametrize("form", FORMS)
def test_a_figure_passes_only_with_its_own_label(form):
    draw = random.Random(form)
    names = ["Oslo", "New York", "Store 14", "R&D", "北京市", "高一(2)班", "São Paulo", "0-17"]
    for _ in range(12):
        labels = draw.sample(names, 4)
        rows = [[each, draw.randrange(10**5, 10**8) / 100] for each in labels]
        case = {"question": "Sales?", "sql": "SELECT place, SUM(x) AS sales FROM t GROUP BY 1"}
        table = table_of(case | {"columns": ["place", "sales"], "rows": rows})
        (a, x), (b, y), (c, _) = rows[:3]
        style = draw.choice(["{:,.2f}", "{:.2f}", "${:,.0f}"]).format
        true = form.format(a=a, b=b, x=style(x), y=style(y))
        false = [
            form.format(a=b, b=a, x=style(x), y=style(y)),
            form.format(a=a, b=c, x=style(x), y=style(y)),
            form.format(a=a, b=b, x=style(x + 70), y=style(y)),
        ]
        assert next(faults(table, [true])) == "", true
        assert [each for each in false if not next(faults(table, [each]))] == []


def test_the_labelled_answers_meet_their_targets():
    labelled = verdicts(Path(__file__).parents[3] / "benchmarks/answers/main.jsonl")
    (passed, true), (withheld, false) = rates(labelled)
    assert passed >= 0.98 * true
    assert withheld >= 0.95 * false
