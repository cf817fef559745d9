"""Every reply keeps a notice's code, and has nothing more for a caller who did not ask."""

import json
import re

import pytest

from chains.notices import Notice, in_chinese, with_restored
from tests.support.scripted_model import Fail, Say, run_sql

ASKING = {"X-AskServe-Notices": "true"}
WRITE = {"sql": "DELETE FROM orders"}
MANY_ROWS = {"sql": "SELECT id FROM orders"}


def documents_in(response):
    if "event-stream" not in response.headers["content-type"]:
        return [response.json()]
    lines = response.text.splitlines()
    return [json.loads(line[6:]) for line in lines if line.startswith("data: ")]


def without_notices(value):
    """And without what differs from one run to the next."""
    if isinstance(value, dict):
        varying = ("notices", "metadata", "run_id")
        return {key: without_notices(item) for key, item in value.items() if key not in varying}
    return [without_notices(item) for item in value] if isinstance(value, list) else value


def messages_in(value, is_message=False):
    """Each error and warning, in Chinese if the `notices` beside or above it allow that."""
    if isinstance(value, dict):
        for key, item in with_restored(value, value.get("notices", [])).items():
            is_text = key in ("detail", "message", "error", "warnings", "reason")
            yield from messages_in(item, is_text) if key != "notices" else ()
    elif isinstance(value, list):
        for item in value:
            yield from messages_in(item, is_message)
    # An event names an exception only by its class.
    elif is_message and isinstance(value, str) and not re.fullmatch(r"<\w+>", value):
        yield value


def assert_chinese(response):
    messages = list(messages_in(documents_in(response)))
    assert messages, response.text
    for message in messages:
        assert isinstance(message, Notice), message
        assert not re.search(r"\b[a-z]+ [a-z]+ [a-z]+\b", in_chinese(message)), in_chinese(message)


@pytest.mark.parametrize("way", ["invoke", "batch", "stream", "stream_log", "stream_events"])
@pytest.mark.parametrize("input", [WRITE, MANY_ROWS, {"sql": 1, "other": 2}])
def test_a_runnables_errors_and_warnings(service, way, input):
    body = {"inputs": [input]} if way == "batch" else {"input": input}
    asked, plain = (service.http.post(f"/sql/{way}", json=body, headers=h) for h in (ASKING, {}))
    assert "notices" not in plain.text
    if way == "stream_log" and input is MANY_ROWS:
        assert '"code":"database.first_rows"' in asked.text
        return
    assert_chinese(asked)
    assert asked.status_code == plain.status_code
    if way != "stream_events":
        assert [*messages_in(documents_in(asked))] == [*messages_in(documents_in(plain))]
    if way in ("invoke", "batch", "stream"):
        assert without_notices(documents_in(asked)) == without_notices(documents_in(plain))


@pytest.mark.slow
def test_every_route_refuses_bad_input_in_chinese(service):
    paths = service.http.get("/openapi.json").json()["paths"]
    refused = set()
    for path, methods in paths.items():
        for method in methods if not path.startswith("/v1/") else ():
            address = re.sub(r"\{\w+\}", "absent", path)
            body = {"json": {"input": {"unknown": 1}, "inputs": [1]}} if method != "get" else {}
            response = service.http.request(method, address, headers=ASKING, **body)
            if response.is_error:
                assert_chinese(response)
                refused.add(path.split("/")[1])
    assert refused >= {"sql-agent", "translate", "translate-file", "tools", "turns", "databases"}
    for response in (service.http.get(path, headers=ASKING) for path in ("/x", "/sql/invoke")):
        assert_chinese(response)


@pytest.mark.parametrize(
    ("route", "input", "script"),
    [
        ("sql-agent", {"question": "?"}, [run_sql(WRITE["sql"]), run_sql("SELECT 1"), "98765."]),
        ("sql-agent", {"question": "?"}, [run_sql("SELECT * FROM nope")] * 9),
        ("sql-agent", {"question": "?"}, [Fail(401, "")]),
        ("assistant", {"question": "?"}, [Say(calls=[("calculator", {"expression": "1/0"})]), "."]),
        ("assistant", {"question": "?"}, [Say(calls=[("absent", {})]), "No."]),
        ("translate", {"text": "Use {name} here.", "language": "zh"}, [""] * 9),
    ],
)
def test_a_models_faults_in_a_stream(service, scripted, route, input, script):
    scripted.say(*script)
    assert_chinese(service.post(f"/{route}/stream", input, headers=ASKING))


def test_a_chat_client_is_told_in_the_language_of_the_question(service):
    for question, words in (
        ("有多少订单？", "没有名为"),
        ("How many orders?", "There is no model"),
    ):
        body = {"model": "absent", "messages": [{"role": "user", "content": question}]}
        error = service.http.post("/v1/chat/completions", json=body).json()["error"]
        assert (error["code"], words in error["message"]) == ("model_not_found", True)
