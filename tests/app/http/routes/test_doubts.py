"""A doubt about a file reaches the person by every way to rows, and no model works around it."""

import asyncio
import json

import pytest
from mcp import Client

from askserve_client import AmbiguousFileError, AskServe
from tests.support.quick_reader import SERVE
from tests.support.scripted_model import Say, run_sql
from tests.support.service import Service

pytestmark = pytest.mark.slow

SALES = "USD thousands\n\nday,amount,rate\n01/02/2026,10,1%\n01/03/2026,25,4%\n01/04/2026,7,2%\n"
TOML = """
[databases.open]
url = "sales.csv"
[databases.settled]
url = "sales.csv"
reading.tables."sales.csv".columns.day.date_order = "day_first"
reading.tables."sale.csv".heading_row = 1
"""
SQL = "SELECT sum(amount) FROM sales WHERE month(day) = 2"
ASKED = {"question": "How much in February?"}
ASK = Say(calls=[("ask_database", ASKED)])


@pytest.fixture(scope="module")
def files(scripted_server):
    with Service(scripted_server, command=SERVE, toml=TOML, files={"sales.csv": SALES}) as service:
        yield service


@pytest.fixture(scope="module")
def doubts(files):
    (table,) = files.http.get("/databases/open").json()["tables"]
    assert table["source"] == "sales.csv" and len(table["doubts"][0]["choices"]) == 2
    return table["doubts"]


def test_the_configuration_settles_it_and_the_start_tells_what_is_open(files):
    assert files.invoke("/sql", {"sql": SQL, "database": "settled"})["rows"] == [[10]]
    assert files.http.get("/databases/settled").json()["tables"][0]["doubts"] == []
    log = files.log()
    assert 'tables."sales.csv".columns.day.date_order = "month_first"' in log
    assert "[databases.open.reading]" in log and "'sale.csv' matches nothing" in log


def test_replies_streams_batches_and_exports_have_the_doubts(files, doubts):
    reply = files.post("/sql/invoke", {"sql": SQL}, headers={"X-AskServe-Notices": "true"})
    body = reply.json()
    assert (reply.status_code, body["code"], body["doubts"]) == (422, "ambiguous_file", doubts)
    assert "01/02/2026" in body["detail"] and '"day_first"' in body["detail"]
    noted = {each["text"] for each in body["notices"]}
    assert {doubts[0]["question"], doubts[0]["choices"][0]["label"]} <= noted
    assert files.http.post("/export", json={"sql": SQL}).json()["doubts"] == doubts

    async def stream(client):
        return [chunk async for chunk in client.sql.astream({"sql": SQL})]

    client = AskServe(files.url)
    for call in (
        lambda: client.sql.invoke({"sql": SQL}),
        lambda: list(client.sql.stream({"sql": SQL})),
        lambda: client.sql.batch([{"sql": SQL}]),
        lambda: asyncio.run(client.sql.ainvoke({"sql": SQL})),
        lambda: asyncio.run(stream(client)),
    ):
        with pytest.raises(AmbiguousFileError) as refused:
            call()
        assert refused.value.doubts == doubts
    inputs = [{"sql": SQL}, {"sql": "SELECT sum(amount) FROM sales"}]
    failed, ran = client.sql.batch(inputs, return_exceptions=True)
    assert failed.doubts == doubts and ran["rows"] == [[42]] and ran["warnings"] == []


@pytest.mark.parametrize(
    ("path", "body", "replies"),
    [
        ("/sql-agent/invoke", {"input": ASKED | {"conversation": "a"}}, [run_sql(SQL)]),
        ("/sql-agent/invoke", {"input": ASKED}, [run_sql("SHOW TABLES"), run_sql(SQL)]),
        ("/sql-agent?nl_query=February", None, [run_sql(SQL)]),
        ("/assistant/invoke", {"input": ASKED}, [ASK, run_sql(SQL)]),
    ],
)
def test_no_model_is_told_of_it(files, doubts, scripted, path, body, replies):
    scripted.say(*replies, run_sql("SELECT sum(amount) FROM sales"), "It is 42.")
    reply = files.http.post(path, json=body)
    assert (reply.status_code, reply.json()["doubts"]) == (422, doubts)
    assert len(scripted.requests) == len(replies)
    assert "2026-01-0" not in json.dumps([each["messages"][-2:] for each in scripted.requests])


def test_a_chat_client_and_an_mcp_client_get_the_choices_as_text(files, doubts, scripted):
    async def over_mcp():
        async with Client(f"{files.url}/mcp") as client:
            return await client.call_tool("sql_execute", {"sql": SQL})

    scripted.say(run_sql(SQL))
    chat = {"model": "sql-agent", "messages": [{"role": "user", "content": "February?"}]}
    message = files.http.post("/v1/chat/completions", json=chat).json()["error"]["message"]
    result = asyncio.run(over_mcp())
    assert result.is_error and result.structured_content["doubts"] == doubts
    for told in (message, result.content[0].text):
        assert all(each["label"] in told for each in doubts[0]["choices"]) and "`reading`" in told


def test_a_query_is_not_verified_on_a_guess(files, doubts):
    reply = files.http.post("/databases/open/verified", json=ASKED | {"sql": SQL})
    assert (reply.status_code, reply.json()["doubts"]) == (422, doubts)


def test_both_model_calls_are_told_the_title_and_the_units(files, scripted):
    scripted.say(run_sql("SELECT sum(amount), max(rate) FROM sales"), "It is 42 thousand dollars.")
    assert files.invoke("/sql-agent", ASKED)["warnings"] == []
    for request in scripted.requests:
        assert "USD thousands" in str(request["messages"]) and "12%" in str(request["messages"])
    assert len(scripted.requests) == 2


def test_a_pin_asks_again_once_its_choice_is_taken_back(files, scripted):
    upload = files.http.post("/uploads", files={"file": ("sales.csv", SALES)}).json()["id"]

    def choose(order):
        files.http.patch(f"/uploads/{upload}", json={"reading": {"date_order": order}})

    choose("day_first")
    scripted.say(run_sql(SQL))
    asked = ASKED | {"database": upload, "conversation": "pinned", "mode": "rows"}
    turn = files.invoke("/sql-agent", asked)["turn"]
    pin = f"/pins/{files.http.post(f'/turns/{turn}/pin').json()['id']}"
    assert files.http.get(pin).json()["rows"] == [[10]]
    choose(None)
    refused = files.http.get(pin).json()
    assert refused["doubts"][0]["database"] == upload and f"/uploads/{upload}" in refused["detail"]
