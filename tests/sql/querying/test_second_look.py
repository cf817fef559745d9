from dataclasses import replace
from datetime import date

import pytest
import sqlglot

from chains.models import ModelOptions, create_model
from chains.sql import SqlAgentOptions, create_sql_agent, create_sql_tools
from chains.sql.querying.checks import review
from chains.sql.querying.checks.case import Case, Probe, Suspicion
from tests.support.scripted_model import Fail, run_sql

ASK = {"question": "What share of products is dear?", "mode": "rows"}
CUT = "SELECT SUM(price > 10) / COUNT(*) FROM products"
RIGHT = "SELECT SUM(price > 10) * 1.0 / COUNT(*) FROM products"
NOT_CHECKED = review.NOT_CHECKED.text
WARNING = "The query divides whole numbers and drops the fraction, as if 7 ÷ 2 were 3."


@pytest.mark.parametrize("mode", ["rows", "sql"])
async def test_a_corrected_query_has_no_warning(agent, scripted, feedback, mode):
    scripted.say(run_sql(CUT), run_sql(RIGHT))
    result = await agent.ainvoke(ASK | {"mode": mode})
    assert f"- {WARNING} Multiply" in feedback()
    assert (result["sql"], result["warnings"]) == (RIGHT, [])


@pytest.mark.parametrize(
    "second", [run_sql(f"{CUT.replace(' ', '  ')};"), run_sql("SELECT nil"), "It is so.", Fail(500)]
)
async def test_otherwise_the_first_result_stands(make_agent, make_database, scripted, second):
    events = []
    scripted.say(run_sql(CUT), second, run_sql(RIGHT))
    result = await make_agent(make_database(on_query=events.append)).ainvoke(ASK)
    assert (result["sql"], result["rows"], result["warnings"]) == (CUT, [[0]], [WARNING])
    assert len(scripted.requests) == 2
    assert sum("price" in event.sql for event in events if not event.internal) == 1


async def test_a_second_query_is_checked_and_is_the_last(agent, scripted):
    scripted.say(run_sql(CUT), run_sql(f"{CUT} WHERE id > 0"), run_sql(RIGHT))
    result = await agent.ainvoke(ASK)
    assert (result["warnings"], len(scripted.requests)) == ([WARNING], 2)


@pytest.mark.parametrize("traits", [{"parameters": 1_700_000_000}, {"parameters": 135_000_000}])
@pytest.mark.parametrize(
    ("sql", "warning"),
    [(CUT, WARNING), ("SELECT id FROM customers WHERE city = 'Atlantis'", "No row of customers")],
)
async def test_a_small_model_is_not_asked_again(scripted, shop, traits, sql, warning):
    model = create_model(ModelOptions(provider="compatible", model="m", base_url=scripted.url))
    model = model.model_copy(update={"traits": replace(model.traits, **traits)})
    scripted.say(sql)
    result = await create_sql_agent(model, shop).ainvoke(ASK)
    assert result["warnings"][-1].startswith(warning)
    assert len(scripted.requests) == 1


async def test_a_limit_of_the_models_own_is_told_to_it(agent, scripted, feedback):
    listing = "SELECT id FROM customers"
    scripted.say(run_sql(f"{listing} LIMIT 20"), run_sql(listing))
    result = await agent.ainvoke({"question": "List the customers", "mode": "rows"})
    assert "only 20 of 50 rows" in feedback() and "Remove LIMIT 20." in feedback()
    assert result["sql"] == listing and "findings" not in result["queries"][0]


async def test_the_tool_warns(shop):
    tools = {t.name: t for t in create_sql_tools(shop, options=SqlAgentOptions(share_values=False))}
    assert WARNING in (await tools["sql_execute"].ainvoke({"sql": CUT}))["warnings"]


async def test_a_check_that_crashes_costs_only_its_own_finding(agent, scripted, monkeypatch):
    monkeypatch.setitem(review.CHECKS, "fan-out", lambda case: 1 / 0)
    scripted.say(run_sql(CUT), run_sql(CUT))
    assert (await agent.ainvoke(ASK))["warnings"] == [WARNING, NOT_CHECKED]


async def test_a_query_too_long_to_check_says_so_and_gets_no_second_look(agent, scripted):
    scripted.say(run_sql(RIGHT.replace(" FROM ", " " * 20_000 + "FROM ", 1)))
    assert (await agent.ainvoke(ASK))["warnings"] == [NOT_CHECKED]
    assert len(scripted.requests) == 1


async def test_a_probe_that_fails_is_logged_and_told(agent, scripted, monkeypatch, caplog):
    failing = sqlglot.parse_one("SELECT 1 FROM customers WHERE JSON_EXTRACT('{}', city)", "sqlite")
    doubt = Suspicion("It repeats rows.", "", (Probe(failing),))
    monkeypatch.setitem(review.CHECKS, "fan-out", lambda case: iter([doubt]))
    scripted.say(run_sql(RIGHT))
    [warning] = (await agent.ainvoke(ASK))["warnings"]
    assert (warning.code, len(scripted.requests)) == ("sql.not_proved", 1)
    [logged] = [each.getMessage() for each in caplog.records if "own_queries" in each.name]
    # The server quotes the cell after these words.
    assert "customers" in logged
    assert "JSON path" in logged
    assert logged.endswith("…")


async def test_slow_probes_share_one_deadline_and_prove_nothing(
    make_agent, make_database, scripted, monkeypatch, caplog
):
    endless = (
        "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT 1 FROM n WHERE i ="
    )
    probes = [Probe(sqlglot.parse_one(f"{endless} -{n}"), must_find=False) for n in range(8)]
    slow = [Suspicion(f"{n}", "", (probe,)) for n, probe in enumerate(probes)]
    monkeypatch.setitem(review.CHECKS, "fan-out", lambda case: iter(slow))
    monkeypatch.setattr(review, "SECONDS", 0.2)
    events = []
    scripted.say(run_sql(RIGHT))
    result = await make_agent(make_database(on_query=events.append)).ainvoke(ASK)
    assert [warning.code for warning in result["warnings"]] == ["sql.not_proved"]
    assert "failed" not in caplog.text
    assert 1 <= sum(endless in event.sql for event in events) <= 2


async def test_a_query_that_doubles_at_each_step_is_given_up(known, shop, caplog):
    steps = [f"t{n + 1} AS (SELECT * FROM t{n} UNION ALL SELECT * FROM t{n})" for n in range(60)]
    sql = f"WITH t0 AS (SELECT * FROM customers), {', '.join(steps)} SELECT 1 FROM t60 WHERE id = 1"
    [(kind, _)] = review.suspicions(Case(sql, await known(shop), [], date.today(), None))
    assert kind == review.UNCHECKED
    assert "RecursionError" in caplog.text
