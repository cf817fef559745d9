"""The client, and a stock RemoteRunnable, against the real service."""

import asyncio
import json
import operator
from decimal import Decimal
from functools import reduce

import pytest
from langchain_core.messages import AIMessage, HumanMessage
from langchain_core.runnables import RunnableLambda, RunnablePassthrough
from langchain_core.tracers.context import collect_runs
from langserve import RemoteRunnable

import askserve_client
from askserve_client import AskServe, turns
from tests.support.scripted_model import Fail, Say, run_sql
from tests.support.waiting import wait_until

COLD = {"text": "今天天气真冷", "language": "英语"}
TRANSLATION = "It is really cold today"
PRICES = "SELECT id, price FROM products WHERE id < 3 ORDER BY id"


@pytest.fixture
def client(service):
    with AskServe(service.url, trust_env=False) as client:
        yield client


def answer_with_prices(body):
    return run_sql(PRICES) if body.get("tools") else "Two products."


@pytest.mark.parametrize("kind", ["typed", "stock"])
def test_a_translation_goes_through_invoke_batch_and_stream(service, client, scripted, call, kind):
    def route():
        if kind == "typed":
            return client.translate
        # One for each call, since a stock client cannot outlive its first event loop.
        return RemoteRunnable(
            f"{service.url}/translate",
            headers={"Connection": "close"},
            client_kwargs={"trust_env": False},
        )

    scripted.say(TRANSLATION)
    assert isinstance(route(), RemoteRunnable)
    assert call.invoke(route(), COLD) == TRANSLATION
    assert call.batch(route(), [COLD, COLD]) == [TRANSLATION] * 2
    assert "".join(call.stream(route(), COLD)) == TRANSLATION
    assert all(COLD["text"] in str(body["messages"]) for body in scripted.requests)


def test_the_sql_agent_gives_the_same_typed_result_every_way(client, scripted, call):
    scripted.script = answer_with_prices
    result = call.invoke(client.sql_agent, "What do things cost?")
    assert result.keys() == askserve_client.SqlAgentOutput.__required_keys__
    assert (result["sql"], result["answer"]) == (PRICES, "Two products.")
    assert [type(cell) for cell in result["rows"][0]] == [int, Decimal]
    assert call.batch(client.sql_agent, ["What do things cost?"]) == [result]
    assert reduce(operator.add, call.stream(client.sql_agent, "What do things cost?")) == result


def test_a_stock_client_gets_the_same_rows_as_json(service, client, scripted):
    scripted.script = answer_with_prices
    stock = RemoteRunnable(f"{service.url}/sql-agent", client_kwargs={"trust_env": False})
    streamed = reduce(operator.add, stock.stream({"question": "Prices?"}))
    typed = client.sql.invoke(PRICES)["rows"]
    assert streamed["rows"] == [[number, str(price)] for number, price in typed]


def test_a_failed_item_loses_no_other(client, call):
    inputs = ["SELECT 1", "DROP TABLE products", {"query": "x"}, "SELECT nothing FROM products"]
    good, refused, invalid, failed = call.batch(client.sql, inputs, return_exceptions=True)
    assert good["rows"] == [[1]]
    assert [(type(error), error.code, error.status) for error in (refused, invalid, failed)] == [
        (askserve_client.QueryRefusedError, "sql_refused", 422),
        (askserve_client.InputError, "invalid_input", 422),
        (askserve_client.QueryFailedError, "sql_failed", 422),
    ]
    with pytest.raises(askserve_client.QueryRefusedError, match="Item 1"):
        call.batch(client.sql, inputs[:2])


def test_a_batch_may_be_longer_than_the_services_limit(client):
    results = client.tool("calculator").batch([{"expression": f"{n} * 2"} for n in range(260)])
    assert results == list(range(0, 520, 2))


@pytest.mark.parametrize("method", ["invoke", "stream", "batch"])
def test_an_error_can_be_waited_out_and_found_in_the_log(service, client, scripted, method):
    scripted.say(Fail(429, headers={"Retry-After": "3600"}))
    if method == "batch":
        [error] = client.translate.batch([COLD], return_exceptions=True)
    else:
        with pytest.raises(askserve_client.RateLimitedError) as caught:
            list(getattr(client.translate, method)(COLD))
        error = caught.value
    assert (error.status, error.code, error.retry_after) == (429, "rate_limited", 3600)
    wait_until(lambda: error.request_id in service.log())


def test_routes_compose_and_are_traced(client, scripted, call):
    scripted.say(TRANSLATION)
    chain = (
        client.sql
        | RunnableLambda(lambda result: {"text": result["rows"][0][0]})
        | RunnablePassthrough.assign(language=lambda _: "英语")
        | client.translate
    )
    query = "SELECT '今天天气真冷'"
    with collect_runs() as collected:
        assert "".join(call.stream(chain, query)) == TRANSLATION
    [run] = collected.traced_runs
    last = run.child_runs[-1]
    assert (last.name, last.inputs, last.outputs) == (
        "RemoteTranslator",
        COLD,
        {"output": TRANSLATION},
    )
    assert call.batch(chain, [query] * 2) == [TRANSLATION] * 2


def test_a_follow_up_shows_the_model_the_earlier_query(client, scripted):
    scripted.script = answer_with_prices
    history = turns("Prices?", client.sql_agent.invoke("Prices?"))
    assert history == [
        {"role": "user", "content": "Prices?"},
        {"role": "assistant", "content": f"Two products.\n\n```sql\n{PRICES}\n```"},
    ]
    client.sql_agent.invoke({"question": "Only the first", "history": history, "mode": "rows"})
    assert PRICES in json.dumps(scripted.requests[-1]["messages"])


@pytest.mark.parametrize(
    ("result", "content"),
    [
        ({"answer": "Which year?", "sql": ""}, "Which year?"),
        ({"answer": "Sunny."}, "Sunny."),
        ({"answer": "", "sql": "SELECT `a```"}, "````sql\nSELECT `a```\n````"),
    ],
)
def test_a_turn_holds_what_the_result_has(result, content):
    assert turns("?", result)[1]["content"] == content


def test_the_assistant_takes_messages_and_its_steps_hold_typed_rows(client, scripted):
    asking = Say(calls=[("ask_database", {"question": "Prices?"})])
    scripted.say(asking, run_sql(PRICES), "Two products.")
    history = [HumanMessage("Hello"), AIMessage([{"type": "text", "text": "Hello there"}])]
    result = client.assistant.invoke({"question": "Prices?", "history": history})
    assert result.keys() == askserve_client.AssistantOutput.__required_keys__
    assert result["steps"][0]["result"]["rows"] == client.sql.invoke(PRICES)["rows"]
    assert {"role": "assistant", "content": "Hello there"} in scripted.requests[0]["messages"]


async def test_events_and_logs_come_from_the_service(client, scripted):
    scripted.say(TRANSLATION)
    events = client.translate.astream_events(COLD, version="v2", include_types=["chat_model"])
    chunks = [e["data"]["chunk"] async for e in events if e["event"] == "on_chat_model_stream"]
    assert "".join(chunk.content for chunk in chunks) == TRANSLATION
    patches = [patch async for patch in client.translate.astream_log(COLD)]
    assert reduce(operator.add, patches).state["final_output"] == TRANSLATION


def test_tools_are_listed_and_called(client):
    tools = {tool["name"]: tool for tool in client.list_tools()}
    assert asyncio.run(client.alist_tools()) == list(tools.values())
    assert tools["calculator"].keys() == askserve_client.ToolInfo.__required_keys__
    assert client.tool("calculator").invoke({"expression": "6 * 7"}) == 42
    rows = client.tool("sql_execute").invoke({"sql": PRICES})["rows"]
    assert rows == client.sql.invoke(PRICES)["rows"]
    with pytest.raises(askserve_client.NotFoundError):
        client.tool("no_such_tool").invoke({})


@pytest.mark.parametrize(
    ("route", "shape"),
    [
        ("translate", askserve_client.TranslateInput),
        ("sql", askserve_client.SqlInput),
        ("sql-agent", askserve_client.SqlAgentInput),
        ("assistant", askserve_client.AssistantInput),
    ],
)
def test_the_input_types_have_the_services_fields(service, route, shape):
    schema = service.http.get(f"/{route}/input_schema").json()
    assert shape.__annotations__.keys() == schema["properties"].keys()
