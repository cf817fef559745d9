from dataclasses import replace

import pytest

from chains.caller import Caller, RoleScope, acting_as
from chains.models import ModelOptions, create_model
from chains.notices import in_chinese
from chains.sql import Knowledge, create_sql_agent, create_sql_runner, create_sql_tools
from tests.support.scripted_model import run_sql

SHOP = """
CREATE TABLE orders (
    id INTEGER PRIMARY KEY, region TEXT, buyer TEXT, status TEXT, is_test INT, total INT,
    cancelled_at TEXT);
CREATE TABLE labels (code TEXT PRIMARY KEY, label TEXT);
INSERT INTO labels VALUES ('paid', 'Paid'), ('open', 'Open');
INSERT INTO orders VALUES
    (1, 'east', 'Ann', 'paid', 0, 10, NULL), (2, 'east', 'Bo', 'paid', 1, 200, NULL),
    (3, 'east', 'Ann', 'open', 0, 3000, NULL), (4, 'east', 'Cy', 'cancelled', 0, 40000, 'May'),
    (5, 'west', 'Zebra Mining', 'paid', 0, 5, NULL), (6, 'west', 'Di', 'cancelled', 1, 7, 'May')
"""
USUAL = "status = 'paid' AND is_test = 0"
TOTAL = "SELECT SUM(total) FROM orders"
CANCELLED = "SELECT COUNT(*) FROM orders WHERE status = 'cancelled'"
HOLDS = "A standing filter keeps only the rows of orders where status is 'paid' and is_test is 0."


def knowing(condition=USUAL):
    return Knowledge(tables={"orders": {"filter": condition}})


def codes(result):
    return [each.code.removeprefix("sql.") for each in result["queries"][0].get("findings", ())]


@pytest.fixture
def shop(make_database):
    return make_database(SHOP)


@pytest.fixture
def ask(make_agent, shop, scripted):
    """A model that is given a second look sends its last reply again."""

    async def answer(*replies, question="How much?", mode="rows", condition=USUAL, **options):
        said = iter(replies)
        scripted.script = lambda _: next(said, replies[-1])
        agent = make_agent(shop, knowledge=knowing(condition), **options)
        return await agent.ainvoke({"question": question, "mode": mode})

    return answer


@pytest.mark.parametrize("mode", ["rows", "sql"])
async def test_it_holds_beside_another_test_of_its_column(ask, shop, scripted, mode):
    sql = f"{TOTAL} WHERE status <> 'cancelled'"
    result = await ask(run_sql(sql, text="I take sales as gross."), mode=mode)
    assert result["sql"] == f"{sql} AND {USUAL}"
    assert result["rows"] == ([[15]] if mode == "rows" else [])
    assert result["assumptions"] == ["I take sales as gross.", HOLDS]
    assert "status 为 'paid' 且 is_test 为 0" in in_chinese(result["assumptions"][1])
    assert (result["warnings"], len(scripted.requests)) == ([], 1)


@pytest.mark.parametrize("form", ["```sql\n{}\n{}\n```", "{}\n{};", "{}\n```sql\n{}\n```"])
async def test_a_contradiction_gets_a_second_look_and_a_way_out(ask, prompt, feedback, form):
    line = "-- unfiltered: orders.status"
    result = await ask(CANCELLED, form.format(line, CANCELLED), tool_calling=False)
    assert "-- unfiltered: table.column" in prompt() and f"`{line}`" in feedback()
    assert (result["rows"], result["warnings"]) == ([[1]], [])
    assert result["assumptions"] == [
        "The standing filter on orders is set aside: it would keep only the rows where status is "
        "'paid'.",
        "A standing filter keeps only the rows of orders where is_test is 0.",
    ]


@pytest.mark.parametrize(
    ("sql", "found"),
    [
        (CANCELLED, "conflict"),
        (f"{TOTAL} WHERE status IN ('paid', 'open')", "conflict"),
        (f"{TOTAL} WHERE NOT status = 'paid'", "conflict"),
        (f"{TOTAL} WHERE is_test", "conflict"),
        ("SELECT SUM(CASE status WHEN 'open' THEN total END) FROM orders", "conflict"),
        ("WITH o AS (SELECT * FROM orders) SELECT id FROM o WHERE status LIKE 'c%'", "conflict"),
        ("SELECT status, COUNT(*) FROM orders GROUP BY 1", "hides_kinds"),
        ("SELECT label FROM orders JOIN labels ON code = status GROUP BY label", "hides_kinds"),
        ("SELECT DISTINCT status FROM orders", "hides_kinds"),
        ("SELECT AVG(status = 'paid') FROM orders", "hides_kinds"),
        (f"SELECT 1.0 * ({TOTAL} WHERE status = 'paid') / ({TOTAL})", "hides_kinds"),
        ("SELECT COUNT(*) FROM orders WHERE cancelled_at IS NOT NULL", "leaves_nothing"),
        ("SELECT total FROM orders WHERE id = 3", "leaves_nothing"),
        ("SELECT total FROM orders WHERE id = 99", None),
        (f"{TOTAL} WHERE status = 'paid'", None),
        ("SELECT SUM(CASE WHEN status = 'paid' THEN total END) FROM orders", None),
        ("SELECT id, status, SUM(total) FROM orders GROUP BY id, status", None),
        (f"SELECT region, 1.0 * SUM(total) / ({TOTAL}) FROM orders GROUP BY region", None),
        ("-- unfiltered: orders\nSELECT status, COUNT(*) FROM orders GROUP BY 1", None),
        ("-- unfiltered: o.status\nSELECT status, COUNT(*) FROM orders o GROUP BY 1", None),
    ],
)
async def test_no_silent_zero_or_single_group(ask, shop, sql, found):
    result = await ask(run_sql(sql))
    assert codes(result) == [f"filter_{found}"] * bool(found)
    # A link, a pin or an export runs the reply's SQL as a person's.
    runner = create_sql_runner(shop, knowledge={"default": knowing()})
    again = await runner.run_checked(result["sql"], "", "How much?")
    assert again == result["queries"][0]


@pytest.mark.parametrize(
    ("condition", "is_found"),
    [("status = 'paid' OR status = 'open'", True), ("status NOT LIKE 'c%'", False)],
)
async def test_only_a_group_that_is_not_excluded_by_name_is_missed(ask, condition, is_found):
    result = await ask(run_sql("SELECT status FROM orders GROUP BY 1"), condition=condition)
    assert codes(result) == ["filter_hides_kinds"] * is_found


@pytest.mark.parametrize(
    ("question", "is_found"),
    [
        ("Total, including cancelled orders", True),
        ("总金额，包括测试订单", True),
        ("Total regardless of status", True),
        ("Total, not including test orders", False),
        ("List paid orders, including their status", False),
    ],
)
async def test_a_question_that_asks_for_more(ask, question, is_found):
    result = await ask(run_sql(TOTAL), question=question)
    assert codes(result) == ["filter_against_question"] * is_found


async def test_a_small_model_gets_the_filter_or_a_finding(scripted, shop):
    model = create_model(ModelOptions(provider="compatible", model="m", base_url=scripted.url))
    model = model.model_copy(update={"traits": replace(model.traits, parameters=10**9)})
    agent = create_sql_agent(model, shop, knowledge={"default": knowing()})
    scripted.say(TOTAL, CANCELLED)
    asked = {"question": "How many orders?", "mode": "rows"}
    assert (await agent.ainvoke(asked))["rows"] == [[15]]
    assert codes(await agent.ainvoke(asked)) == ["filter_conflict"]


@pytest.mark.parametrize(
    ("condition", "total"),
    [
        ("gone = 0 AND status = 'paid'", 215),
        ("status = 'paid", 43222),
        ("1 = 1 UNION SELECT 1", 43222),
        ("abs(total, 2) > 0", 43222),
        ("id IN (SELECT id FROM nowhere)", 43222),
    ],
)
async def test_a_broken_filter_is_told(ask, scripted, condition, total):
    result = await ask(run_sql(TOTAL), condition=condition)
    assert (result["rows"], codes(result)) == ([[total]], ["filter_not_applied"])
    assert len(scripted.requests) == 1


@pytest.mark.parametrize(
    ("condition", "added", "found"),
    [
        ("buyer <> 'Zebra Mining'", " AND buyer <> '(withheld)'", []),
        ("is_test = 0", "", ["filter_not_applied"]),
        ("SUBSTR(buyer, 1, 5) <> 'Zebra'", "", ["filter_not_applied"]),
    ],
)
async def test_a_role_is_told_nothing_hidden(ask, prompt, condition, added, found):
    role = RoleScope(
        row_filters=(("orders", "region = 'east'"),), hidden_columns=("orders.is_test",)
    )
    with acting_as(Caller(scopes={"default": role})):
        result = await ask(run_sql(TOTAL), condition=f"status = 'paid' AND {condition}")
    assert result["sql"] == f"{TOTAL} WHERE status = 'paid'{added}"
    assert (result["rows"], codes(result)) == ([[210]], found)
    assert not any(each in f"{result}{prompt()}" for each in ("Zebra", "is_test"))


@pytest.mark.parametrize(
    ("sql", "question", "left_out"),
    [
        (TOTAL, "Total?", 2),
        (f"{TOTAL} WHERE status <> 'cancelled' AND is_test <> 1", "Total?", 1),
        (f"{TOTAL} WHERE status = 'open' AND is_test = 0", "Open?", 0),
        (f"{TOTAL} WHERE status = 'paid'", "Total, including test orders", 0),
        (f"{TOTAL} WHERE id = 1", "The first?", 0),
        (f"{TOTAL} -- unfiltered: orders", "Total?", 0),
        ("SELECT 1 FROM orders a JOIN orders b ON a.status = b.status AND a.id = 1", "Alike?", 2),
    ],
)
async def test_a_persons_sql_is_not_rewritten(shop, sql, question, left_out):
    runner = create_sql_runner(shop, knowledge={"default": knowing()})
    run = await runner.run_checked(sql, "", question)
    assert (run["sql"], run["rows"]) == (sql, (await shop.query(sql)).rows)
    assert [each.code for each in run["warnings"]] == ["sql.filter_left_out"] * left_out


async def test_the_tool_applies_it_and_says_so(shop):
    tool = create_sql_tools(shop, knowledge={"default": knowing()})[0]
    result = await tool.ainvoke({"sql": TOTAL})
    assert (result["rows"], result["sql"]) == ([[15]], f"{TOTAL} WHERE {USUAL}")
    assert result["assumptions"] == [HOLDS] and "-- unfiltered:" in tool.description
    [warning] = (await tool.ainvoke({"sql": CANCELLED}))["warnings"]
    assert warning.code == "sql.filter_conflict"
