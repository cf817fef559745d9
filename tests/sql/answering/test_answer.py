import asyncio
import json
import threading

import pytest

from chains.database import QueryLimits
from chains.notices import in_chinese
from chains.sql import Knowledge
from chains.sql.answering.facts import whole
from tests.support.scripted_model import Raw, Say, run_sql

SALES = """
CREATE TABLE sales (region TEXT, revenue REAL, phone TEXT);
INSERT INTO sales VALUES ('East', 174094.8, '13812345678'), ('West', 133000, '13912345678'),
    ('North', 90500.25, NULL), ('South', 61200, NULL);
CREATE TABLE visits (day DATE, visits INTEGER);
WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < 364)
INSERT INTO visits SELECT date('2025-01-01', '+' || i || ' days'),
    CASE i WHEN 243 THEN 900 WHEN 30 THEN 500 ELSE 100 + i % 7 END FROM n
"""
BY_REGION = "SELECT region, SUM(revenue) AS revenue FROM sales GROUP BY region ORDER BY 2 DESC"
BY_DAY = "SELECT day, visits FROM visits ORDER BY day"
ALL_VISITS = sum({243: 900, 30: 500}.get(day, 100 + day % 7) for day in range(365))


@pytest.fixture
def ask(make_agent, make_database, scripted):
    async def ask(sql, prose, question="What is the revenue by region?", limits=None, **options):
        scripted.script = lambda body: run_sql(sql) if "tools" in body else prose
        database = make_database(SALES, limits=limits or QueryLimits())
        result = await make_agent(database, **options).ainvoke({"question": question})
        for claim in result["claims"]:
            assert result["answer"][claim["start"] : claim["end"]] == claim["text"]
        return result

    return ask


def codes(result):
    return [each.code for each in result["warnings"]]


async def test_each_number_is_traced_to_its_source(ask):
    prose = "🎉 **East** led with 174,094.80, or 38%. All 4 regions made 458,795.05 in 2025."
    result = await ask(BY_REGION, prose, "What was the revenue by region in 2025?")
    assert (result["answer"], result["warnings"]) == (prose, [])
    found = [
        {key: each[key] for key in each.keys() - {"start", "end", "query"}}
        for each in result["claims"]
    ]
    of_revenue = {"source": "fact", "column": 1}
    assert found == [
        {"text": "174,094.80", "source": "cell", "row": 0, "column": 1, "value": 174094.8},
        {"text": "38%", **of_revenue, "fact": "share", "rows": [0], "value": "37.946094"},
        {"text": "4", "source": "fact", "fact": "row_count", "value": 4},
        {"text": "458,795.05", **of_revenue, "fact": "total", "value": "458795.05"},
        {"text": "2025", "source": "question", "value": "2025"},
    ]


async def test_a_false_sentence_is_nowhere_in_the_reply(ask):
    result = await ask(BY_REGION, "East made 174,094.80. West made 777,777.\n\nSouth is last.")
    assert result["answer"] == "East made 174,094.80.\n\nSouth is last."
    assert codes(result) == ["sql.sentences_withheld"]
    assert "777" not in json.dumps(result)


@pytest.mark.parametrize(
    ("question", "prose", "plain"),
    [
        (
            "What is the revenue by region?",
            "Here are the figures:\n- West led with 174,094.80.\n\nAsk me for more.",
            "Ask me for more.\n\nThe query returned 4 rows. The highest revenue is 174,094.8 "
            "(East), and the lowest is 61,200 (South). Their total is 458,795.05.",
        ),
        (
            "各地区的收入是多少？",
            "West 以174,094.80领先。",
            "查询到 4 行结果。其中 revenue 最高为 174,094.8（East），最低为 61,200（South）。"
            "这些行合计 458,795.05。",
        ),
    ],
)
async def test_code_answers_if_nothing_of_the_answer_is_left(ask, question, prose, plain):
    result = await ask(BY_REGION, prose, question)
    assert result["answer"] == plain
    assert [each["source"] for each in result["claims"]] == ["fact", "cell", "cell", "fact"]


async def test_a_sentence_goes_out_before_the_next_is_written(make_agent, make_database, scripted):
    def frame(text, reason=None):
        choice = {"index": 0, "delta": {"content": text}, "finish_reason": reason}
        return f"data: {json.dumps({'choices': [choice]})}\n\n".encode()

    async def wait():
        await asyncio.to_thread(seen.wait, 20)

    seen = threading.Event()
    pieces = [frame("East made 174,"), frame("094.80. West"), wait, frame(" made 133,000.", "stop")]
    scripted.say(run_sql(BY_REGION), Raw([*pieces, b"data: [DONE]\n\n"]))
    chunks = []
    async for chunk in make_agent(make_database(SALES)).astream({"question": "By region?"}):
        if chunk.get("answer"):
            chunks.append((chunk["answer"], len(chunk["claims"]), seen.is_set()))
            seen.set()
    assert chunks == [("East made 174,094.80.", 1, False), (" West made 133,000.", 1, True)]


@pytest.mark.parametrize("max_rows", [1000, 100])
async def test_facts_are_of_rows_that_the_model_cannot_see(ask, prompt, max_rows):
    wrong, right = "The best day was 31 January.", "The best day was 1 September, with 900."
    prose = f"{wrong} {right} The 365 days had {ALL_VISITS:,} visits."
    result = await ask(BY_DAY, prose, "How were the visits?", QueryLimits(max_rows=max_rows))
    assert result["answer"] == prose.removeprefix(f"{wrong} ")
    assert "visits, largest: 900 (day = '2025-09-01')" in prompt(-1)
    assert f"visits, total: {ALL_VISITS:,}" in prompt(-1)
    best = result["claims"][1]
    assert best.get("row", best.get("fact")) == (243 if max_rows > 365 else "largest")
    # The day is not the largest of all days.
    assert [claim.get("rows") for claim in result["claims"][:2]] == [
        None if max_rows > 365 else [],
        None,
    ]


async def test_a_groups_total_is_not_put_down_to_the_rows_before_a_cut(ask):
    sql = "SELECT IIF(visits = 101, 'Rain', 'Sun') AS sky, visits FROM visits"
    result = await ask(sql, "Rain has a total of 5,252.", "By sky?", QueryLimits(max_rows=100))
    assert [(claim["fact"], claim["rows"]) for claim in result["claims"]] == [("total", [])]


async def test_a_result_too_large_to_read_has_only_its_count(ask, prompt, monkeypatch):
    monkeypatch.setattr(whole, "MAX_ROWS", 200)
    prose = "The best day was 31 January. There are 100 days. There are 365 days."
    result = await ask(BY_DAY, prose, "How were the visits?", QueryLimits(max_rows=100))
    assert result["answer"] == "There are 365 days."
    assert "largest" not in prompt(-1)


async def test_the_model_and_the_check_have_the_units(ask, prompt):
    knowledge = Knowledge(
        notes="The year starts in April.",
        tables={"sales": {"columns": {"revenue": "In thousands of euros", "phone": "Unrelated"}}},
    )
    prose = "West made €133,000. West made €133 million. West made $133 million."
    result = await ask(BY_REGION, prose, knowledge=knowledge)
    assert result["answer"] == "West made €133 million."
    assert "The year starts in April.\nrevenue: In thousands of euros" in prompt(-1)
    assert "Unrelated" not in prompt(-1)


async def test_facts_are_masked_like_rows(ask, prompt):
    sql = "SELECT phone, revenue FROM sales WHERE phone IS NOT NULL"
    result = await ask(sql, "<PHONE_1> made 174,094.80.")
    assert result["answer"] == "13812345678 made 174,094.80."
    assert "largest: 174094.8 (phone = '<PHONE_1>')" in prompt(-1)
    assert "138" not in prompt(-1)


@pytest.mark.parametrize("question", ["What is the total revenue?", "总收入是多少？"])
async def test_a_finding_opens_the_answer_which_gives_no_figure(ask, scripted, question):
    sql = "SELECT SUM(revenue) FROM sales WHERE region IN ('East', 'Wset')"
    result = await ask(sql, "Revenue is 174,094.80.", question)
    [finding] = result["queries"][0]["findings"]
    assert result["answer"].startswith(finding if question.isascii() else in_chinese(finding))
    assert "174" not in result["answer"]
    assert len(scripted.requests) == 2


async def test_with_values_kept_back_the_answer_has_no_cell(ask):
    result = await ask(BY_DAY, "", limits=QueryLimits(max_rows=10), share_values=False)
    assert result["answer"] == "The query returned 365 rows, of which the first 10 are shown."
    assert result["queries"][0]["facts"] == [{"name": "row_count", "value": 365}]


async def test_a_figure_with_no_query_is_withheld_and_a_question_is_not(agent, scripted):
    asks = "Which do you mean?\n- The top 10\n- The top 25"
    scripted.say(f"There are 1,234 orders. {asks}")
    result = await agent.ainvoke({"question": "Who buys most?"})
    assert (result["answer"], result["options"]) == (asks, ["The top 10", "The top 25"])


async def test_an_assumption_cannot_smuggle_a_figure(make_agent, make_database, scripted):
    assumed = ["Large means over 100,000.", "I take Q1 as 3 months.", "I assume 777 in all."]
    arguments = {"sql": "SELECT region FROM sales WHERE revenue > 100000", "assumptions": assumed}
    scripted.say(Say(calls=[("sql_execute", arguments)]), "East and West.")
    result = await make_agent(make_database(SALES)).ainvoke({"question": "Which are large?"})
    assert result["assumptions"] == assumed[:2]


@pytest.mark.parametrize(
    "prose",
    [
        "```sql\n-- West made 777\n```",
        "```sql West made 777```\nWest made 777.",
        "## West is the best region",
        "77.",
        "77. That is all.",
        "Did you know that West made 777?",
    ],
)
async def test_no_form_lets_a_false_sentence_through(ask, prose):
    answer = (await ask(BY_REGION, prose))["answer"]
    assert "77" not in answer
    assert "best" not in answer


async def test_titles_and_numbered_items_pass(ask):
    prose = "## Top regions\n1. East: 174,094.80\n2. West: 133,000"
    assert (await ask(BY_REGION, prose))["answer"] == prose


@pytest.mark.parametrize(
    ("remark", "passes"),
    [
        ("Do you mean the top 10, or those over 1,000?", True),
        ("您指的是前10名，还是金额超过1000的？", True),
        ("There are 50 orders, do you want them by region?", False),
        ("共有50个订单，需要按地区细分吗？", False),
        ("Shall I list the 1,234 orders?", False),
    ],
)
async def test_a_question_may_offer_a_number_and_state_none(agent, scripted, remark, passes):
    scripted.say(remark)
    result = await agent.ainvoke({"question": "Who buys most?"})
    assert (result["answer"] == remark) is passes
    assert passes or not result["options"]


async def test_no_fact_is_computed_from_masked_numbers(ask, prompt):
    await ask("SELECT region, CAST(phone AS INTEGER) AS contact FROM sales", "Two have one.")
    assert "<PHONE_1>" in prompt(-1)
    assert "345,678" not in prompt(-1)


async def test_a_choice_cannot_smuggle_a_figure(agent, scripted):
    scripted.say("Which do you mean?\n- The top 10\n- The top 25\n- All 7,771 buyers")
    result = await agent.ainvoke({"question": "Who buys most?"})
    assert result["options"] == ["The top 10", "The top 25"]
    assert "7,771" not in result["answer"]


async def test_a_column_of_codes_is_not_summed(ask):
    knowledge = Knowledge(tables={"visits": {"columns": {"visits": "100=quiet, 101=busy"}}})
    sql = "SELECT day, visits FROM visits WHERE visits < 102"
    [run] = (await ask(sql, "Here they are.", knowledge=knowledge))["queries"]
    assert all(each.get("column") != 1 for each in run["facts"])
