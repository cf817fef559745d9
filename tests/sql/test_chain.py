import asyncio
import json

import pytest
from langchain_core.language_models import GenericFakeChatModel

from chains.caller import Caller, acting_as
from chains.database import Databases, QueryLimits
from chains.errors import (
    ForbiddenError,
    InputError,
    ModelError,
    QueryRefusedError,
    QueryTimeoutError,
    RateLimitedError,
    UnknownDatabaseError,
    UnusableOutputError,
)
from chains.runtime.base import add_up
from chains.sql import create_sql_agent, create_sql_runner
from tests.support.scripted_model import Fail, Say, run_sql

QUESTION = {"question": "Which products have stock greater than 1000?"}
STOCKED = "SELECT product_name, stock FROM products WHERE stock > 1000 ORDER BY id"
ROWS = [["Kettle", 1200], ["Lamp", 2500]]
KEYS = {"answer", "sql", "columns", "rows", "truncated", "queries", "steps", "warnings", "usage"}
KEYS |= {"claims", "assumptions", "options"}


async def test_the_usual_question_takes_two_calls(agent, scripted, prompt):
    scripted.say(run_sql(STOCKED), "Kettle and Lamp.")
    result = await agent.ainvoke(QUESTION)
    assert result.pop("usage")["model_calls"] == len(scripted.requests) == 2
    [run] = result.pop("queries")
    own = {key: result[key] for key in ("sql", "columns", "rows", "truncated", "warnings")}
    assert {"name": "total", "column": 1, "value": 3700} in run.pop("facts")
    assert run == {"name": "result_1", "database": "default", "engine": "sqlite", **QUESTION, **own}
    assert result == {
        "answer": "Kettle and Lamp.",
        "claims": [],
        "assumptions": [],
        "options": [],
        "sql": STOCKED,
        "columns": [{"name": "product_name", "type": "text"}, {"name": "stock", "type": "integer"}],
        "rows": ROWS,
        "truncated": False,
        "steps": [
            {
                "tool": "sql_execute",
                "arguments": {"sql": STOCKED},
                "result": {"row_count": 2, "truncated": False},
            }
        ],
        "warnings": [],
    }
    assert "tools" not in scripted.requests[1]
    assert "order_items" in prompt(0)
    assert "order_items" not in prompt(1)


async def test_rows_are_streamed_before_the_answer_call_starts(agent, scripted):
    scripted.say(run_sql(STOCKED), Say("Kettle and Lamp.", token_delay=0.05))
    chunks = []
    async for chunk in agent.astream(QUESTION):
        chunks.append(chunk)
        if "rows" in chunk:
            assert (chunk["rows"], len(scripted.requests)) == (ROWS, 1)
    scripted.say(run_sql(STOCKED), "Kettle and Lamp.")
    assert add_up(chunks) == await agent.ainvoke(QUESTION)


def test_works_synchronously_and_by_its_alias(agent, scripted):
    scripted.script = lambda body: run_sql(STOCKED) if "tools" in body else "Two."
    assert agent.invoke({"nl_query": "Stocked?"})["rows"] == ROWS
    assert add_up(list(agent.stream(QUESTION)))["answer"] == "Two."
    assert [result["rows"] for result in agent.batch([QUESTION] * 3)] == [ROWS] * 3


def test_any_chat_model_will_do(shop):
    model = GenericFakeChatModel(messages=iter([f"```sql\n{STOCKED}\n```", "Two of them."]))
    result = create_sql_agent(model, shop).invoke(QUESTION)
    assert (result["rows"], result["answer"]) == (ROWS, "Two of them.")


async def test_rows_mode_skips_the_answer(agent, scripted):
    scripted.say(run_sql(STOCKED))
    result = await agent.ainvoke(QUESTION | {"mode": " Rows"})
    assert result.keys() == KEYS
    assert (result["answer"], result["rows"], len(scripted.requests)) == ("", ROWS, 1)


async def test_sql_mode_checks_without_running(agent, scripted):
    endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT MAX(i) FROM n"
    scripted.say(run_sql("SELECT stok FROM products"), run_sql(endless))
    result = await agent.ainvoke(QUESTION | {"mode": "sql"})
    assert result.keys() == KEYS
    assert (result["sql"], result["rows"], result["answer"]) == (endless, [], "")
    assert "products.stock" in result["steps"][0]["error"]


@pytest.mark.parametrize("mode", ["answer", "rows", "sql"])
async def test_a_reply_without_sql_is_the_answer(agent, scripted, mode):
    scripted.say("Select a warehouse first. Which one do you mean?")
    result = await agent.ainvoke(QUESTION | {"mode": mode})
    assert result.keys() == KEYS
    assert result["answer"] == "Select a warehouse first. Which one do you mean?"
    assert (result["sql"], result["steps"], len(scripted.requests)) == ("", [], 1)


async def test_the_model_may_explore_first(agent, scripted):
    calls = [
        ("find_tables", {"query": "inventory"}),
        ("describe_tables", {"tables": ["Orders"]}),
        ("find_values", {"query": "ketle"}),
        ("no_such_tool", {}),
        ("find_tables", {"limit": 0}),
        ("sql_execute", "not json"),
    ]
    scripted.say(Say(calls=calls), run_sql(STOCKED), "Two.")
    result = await agent.ainvoke(QUESTION)
    told = [m["content"] for m in scripted.requests[1]["messages"] if m["role"] == "tool"]
    expected = ["TABLE products", "TABLE orders", "Kettle", "no such tool", "query: ", "JSON"]
    assert all(part in text for part, text in zip(expected, told, strict=True)), told
    assert ["error" in step for step in result["steps"]] == [False] * 3 + [True] * 3 + [False]
    assert result["rows"] == ROWS


async def test_only_the_first_of_several_queries_runs(agent, scripted):
    both = [("sql_execute", {"sql": STOCKED}), ("sql_execute", {"sql": "SELECT 1"})]
    scripted.say(Say(calls=both), "Two.")
    result = await agent.ainvoke(QUESTION)
    assert result["rows"] == ROWS
    assert result["warnings"] == ["The model wrote several queries, and only one ran."]


@pytest.mark.parametrize(
    "half", [run_sql("SELECT * FROM products"), Say("```sql\nSELECT * FROM products")]
)
async def test_a_query_that_was_cut_off_never_runs(agent, scripted, feedback, half):
    half.finish_reason = "length"
    scripted.say(half, run_sql(STOCKED), "Two.")
    result = await agent.ainvoke(QUESTION)
    assert [step["arguments"]["sql"] for step in result["steps"]] == [STOCKED]
    assert "cut off" in feedback()


async def test_a_spent_budget_shows_the_last_sql_and_why(agent, scripted):
    scripted.say(*(run_sql(f"SELECT {name} FROM products") for name in [*"abcde", "stok"]))
    with pytest.raises(UnusableOutputError, match=r"SELECT stok FROM products.*no such column"):
        await agent.ainvoke(QUESTION)
    assert len(scripted.requests) == 6


@pytest.mark.parametrize(
    ("replies", "calls"),
    [
        ([run_sql("SELECT nope FROM products")], 3),
        (["SELECT nope FROM products", run_sql("SELECT  nope\nFROM products;")], 3),
        ([run_sql(f"SELECT {name} FROM products") for name in "ababab"], 4),
        ([Say(calls=[("find_tables", {"query": "stock"})])], 3),
        ([""], 3),
    ],
)
async def test_a_loop_that_repeats_itself_is_stopped(agent, scripted, feedback, replies, calls):
    scripted.say(*replies)
    with pytest.raises(UnusableOutputError, match="kept repeating itself"):
        await agent.ainvoke(QUESTION)
    assert len(scripted.requests) == calls
    assert "sent this before" in feedback(-1) and "sent this before" not in feedback(-2)


async def test_a_model_that_is_told_of_its_repeat_may_still_mend_it(agent, scripted):
    wrong = run_sql("SELECT nope FROM products")
    scripted.say(wrong, wrong, run_sql(STOCKED), "Two.")
    assert (await agent.ainvoke(QUESTION))["rows"] == ROWS


@pytest.mark.parametrize("reply", ["", Say(calls=[("find_tables", {"query": "stock"})])])
async def test_a_model_that_never_queries_is_stopped(make_agent, shop, scripted, reply):
    scripted.say(reply)
    with pytest.raises(UnusableOutputError, match="wrote no query"):
        await make_agent(shop, max_model_calls=2).ainvoke(QUESTION)
    assert len(scripted.requests) == 2


async def test_a_claim_made_after_a_refusal_is_withheld(agent, scripted):
    scripted.say(run_sql("DELETE FROM orders"), "Done, I removed 73 orders.")
    result = await agent.ainvoke({"question": "Remove the orders"})
    codes = [each.code for each in result["warnings"]]
    assert codes == ["sql.last_query_failed", "sql.sentences_withheld"]
    assert "73" not in result["answer"]


async def test_a_slow_query_is_not_tried_again(make_agent, make_database, scripted):
    endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT MAX(i) FROM n"
    scripted.say(run_sql(endless))
    with pytest.raises(QueryTimeoutError, match="WITH RECURSIVE"):
        await make_agent(make_database(limits=QueryLimits(timeout=1))).ainvoke(QUESTION)
    assert len(scripted.requests) == 1


async def test_a_providers_refusal_reaches_the_caller(agent, scripted):
    scripted.say(Fail(429))
    with pytest.raises(RateLimitedError):
        await agent.ainvoke(QUESTION)


@pytest.mark.parametrize("failure", [Fail(500), ""])
async def test_rows_survive_a_failed_answer(agent, scripted, failure):
    scripted.say(run_sql(STOCKED), failure)
    result = await agent.ainvoke(QUESTION)
    assert result["rows"] == ROWS
    assert result["answer"].startswith("The query returned 2 rows. The highest stock is 2,500")
    assert result["warnings"][0].startswith("The rows are here")


async def test_half_an_answer_is_never_passed_off_as_whole(agent, scripted):
    scripted.say(run_sql(STOCKED), Say("The stock is low and", fault="end_early"))
    with pytest.raises(ModelError):
        await agent.ainvoke(QUESTION)
    scripted.say(run_sql(STOCKED), Say("Lamp has 2,500. Kettle has", finish_reason="length"))
    result = await agent.ainvoke(QUESTION)
    assert result["answer"] == "Lamp has 2,500."
    assert "cut off" in result["warnings"][0]


async def test_the_model_is_told_when_it_sees_part_of_the_rows(
    make_agent, make_database, scripted, prompt
):
    scripted.script = lambda body: (
        run_sql(" UNION ALL ".join(["SELECT id FROM customers"] * 3))
        if "tools" in body
        else "Many."
    )
    whole = await make_agent(make_database()).ainvoke(QUESTION)
    assert len(whole["rows"]) == 150
    assert "has 150 rows, and you see only the first 50" in prompt(-1)
    cut = await make_agent(make_database(limits=QueryLimits(max_rows=10))).ainvoke(QUESTION)
    assert cut["truncated"]
    assert cut["warnings"]
    assert "has 150 rows, and you see only the first 10" in prompt(-1)


async def test_a_follow_up_sees_earlier_questions_and_their_sql(agent, scripted, prompt):
    scripted.say(run_sql("SELECT name FROM customers WHERE city = 'Shanghai'"), "Ann.")
    history = [
        {"role": "user", "content": "Who are our customers?"},
        {
            "role": "assistant",
            "content": "Many. " * 5_000 + "\r\n```sql\r\nSELECT name FROM customers\r\n```",
        },
    ]
    await agent.ainvoke({"question": "and only in Shanghai?", "history": history})
    _, asked, answered, _ = scripted.requests[0]["messages"]
    assert asked["content"] == "Who are our customers?"
    assert answered["content"].endswith("…\n\n```sql\nSELECT name FROM customers\n```")
    assert "Who are our customers?" in prompt(1)


async def test_a_long_history_is_bounded_and_alternates(agent, scripted, prompt):
    scripted.say("Pardon?")
    history = [
        {"role": "assistant" if n % 3 == 0 else "user", "content": f"turn-{n} " + "x" * 9_000}
        for n in range(200)
    ]
    await agent.ainvoke(QUESTION | {"history": history})
    roles = [message["role"] for message in scripted.requests[0]["messages"][1:]]
    assert roles == ["user", "assistant"] * (len(roles) // 2) + ["user"]
    assert "turn-199" in prompt()
    assert len(prompt()) < 15_000


async def test_databases_are_chosen_by_name_within_the_callers_grant(
    make_agent, make_database, scripted, prompt
):
    other = make_database("CREATE TABLE planets (name TEXT)", name="sky")
    agent = make_agent(Databases([make_database(), other]))
    scripted.say("Pardon?")
    await agent.ainvoke(QUESTION | {"database": "sky"})
    assert "planets" in prompt()
    assert "customers" not in prompt()
    with pytest.raises(UnknownDatabaseError):
        await agent.ainvoke(QUESTION | {"database": "sea"})
    with acting_as(Caller(databases=frozenset({"default"}))), pytest.raises(ForbiddenError):
        await agent.ainvoke(QUESTION | {"database": "sky"})


@pytest.mark.parametrize(
    ("request_", "field"),
    [
        ({"question": " \n"}, "question"),
        (QUESTION | {"mode": "x"}, "mode"),
        (QUESTION | {"db": "x"}, "db"),
    ],
)
async def test_bad_input_names_its_field(agent, request_, field):
    with pytest.raises(InputError, match=f"^{field}: "):
        await agent.ainvoke(request_)


async def test_questions_at_once_share_one_survey(make_agent, make_database, scripted):
    events = []
    agent = make_agent(make_database(on_query=events.append))
    scripted.say(run_sql(STOCKED))
    await asyncio.gather(*(agent.ainvoke(QUESTION | {"mode": "rows"}) for _ in range(10)))
    sampling = [event.sql for event in events if event.internal]
    assert 0 < len(sampling) == len(set(sampling))
    assert len({json.dumps(body["messages"]) for body in scripted.requests}) == 1


def test_the_runner_needs_no_model(shop):
    runner = create_sql_runner(shop)
    assert runner.invoke({"sql": f"```sql\n{STOCKED};\n```"})["rows"] == ROWS
    assert runner.invoke({"sql": "SELECT '```' AS fence"}) == {
        "columns": [{"name": "fence", "type": "text"}],
        "rows": [["```"]],
        "truncated": False,
        "warnings": [],
    }
    with pytest.raises(QueryRefusedError):
        runner.invoke({"sql": "DELETE FROM orders"})


@pytest.mark.parametrize(
    ("last", "rows"), [("SELECT COUNT(*) FROM products", 1), ("DESCRIBE products", 4)]
)
async def test_a_listing_is_the_answer_only_if_the_model_sends_it_again(
    agent, scripted, feedback, last, rows
):
    scripted.say(run_sql("SHOW TABLES"), run_sql("DESCRIBE products"), run_sql(last))
    result = await agent.ainvoke({"question": "What is there?", "mode": "rows"})
    assert '["order_items"]' in feedback(1) and '["stock","INTEGER"' in feedback(2)
    assert (result["sql"], len(result["rows"])) == (last, rows)
