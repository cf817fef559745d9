"""LangServe's endpoints on the built-in chains."""

import re

import jsonschema
import pytest
from langserve import RemoteRunnable

from chains.runtime.base import add_up
from tests.support.scripted_model import Say, run_sql

SENTENCE = {"text": "今天天气真冷", "language": "英语"}
QUESTION = {"question": "How many products are there?"}
COUNT = "SELECT COUNT(*) AS n FROM products"


def data_of(events):
    assert events[-1][0] == "end"
    return [data for name, data in events if name == "data"]


def test_tokens_arrive_while_the_model_is_still_writing(service, scripted):
    scripted.say(Say("It is really cold today and " * 20, fault="stall"))
    events = service.events("/translate/stream", SENTENCE)
    assert next(data for name, data in events if name == "data").startswith("It")
    assert scripted.open_calls == 1
    events.close()


@pytest.mark.parametrize("mode", ["answer", "rows", "sql"])
def test_a_stream_adds_up_to_what_invoke_returns(service, scripted, mode):
    scripted.script = lambda body: run_sql(COUNT) if body.get("tools") else "There are many."
    whole = service.invoke("/sql-agent", {**QUESTION, "mode": mode})
    chunks = data_of(list(service.events("/sql-agent/stream", {**QUESTION, "mode": mode})))
    assert add_up(chunks) == whole
    assert whole["sql"] == COUNT


def test_events_show_the_models_calls_and_only_the_chains_text(service, scripted):
    scripted.say(run_sql(COUNT), "There are many.")
    events = data_of(list(service.events("/sql-agent/stream_events", QUESTION)))
    own = (e for e in events if e["event"] == "on_chain_stream" and not e["parent_ids"])
    assert "".join(e["data"]["chunk"].get("answer", "") for e in own) == "There are many."
    assert events[-1]["data"]["output"]["answer"] == "There are many."
    of_model = [e for e in events if e["event"].startswith("on_chat_model")]
    assert [e["event"] for e in of_model] == ["on_chat_model_start", "on_chat_model_end"] * 2
    assert "There are" not in str(of_model) and QUESTION["question"] in str(of_model[0])
    first, second = (e["data"]["output"] for e in of_model if e["event"] == "on_chat_model_end")
    assert first["tool_calls"][0]["args"]["sql"] == COUNT and second["usage_metadata"]


def test_the_log_stream_grows_in_step_with_the_output(service, scripted):
    def size(words):
        scripted.say(run_sql(COUNT), Say("many " * words, token_delay=0.002))
        response = service.post("/sql-agent/stream_log", QUESTION)
        assert "event: end" in response.text
        return response.text.count("many")

    assert size(800) < 40 * 800


def test_unicode_line_breaks_survive_a_stock_client(service, scripted):
    text = "a\u2028b\u2029c\u0085d"
    chunks = RemoteRunnable(f"{service.url}/sql").stream({"sql": f"SELECT '{text}'"})
    assert add_up(list(chunks))["rows"] == [[text]]


def test_null_means_absent_and_the_alias_works(service, scripted):
    scripted.say(run_sql(COUNT))
    asked = {"nl_query": "How many?", "mode": "rows", "database": None, "history": None}
    assert service.invoke("/sql-agent", asked)["sql"] == COUNT


def test_the_query_string_form_has_its_envelope(service, scripted):
    scripted.say(run_sql(COUNT), "有很多。")
    response = service.http.post("/sql-agent", params={"nl_query": "有多少产品？"})
    assert response.json() == {"code": 200, "message": "success", "data": "有很多。"}
    missing = service.http.post("/sql-agent")
    assert (missing.status_code, missing.json()["code"], missing.json()["data"]) == (422, 422, None)
    assert "nl_query" in missing.json()["message"]


@pytest.mark.parametrize("route", ["/translate", "/sql-agent", "/sql", "/assistant"])
def test_schemas_are_served_and_hold_no_null_default(service, route):
    for name in ("input_schema", "output_schema", "config_schema"):
        jsonschema.Draft202012Validator.check_schema(service.http.get(f"{route}/{name}").json())
    fields = service.http.get(f"{route}/input_schema").json()["properties"]
    assert None not in [field.get("default", "") for field in fields.values()]


@pytest.mark.slow
def test_the_openapi_document_is_whole(service):
    response = service.http.get("/openapi.json")
    document = response.json()
    assert {"/translate/invoke", "/sql-agent", "/tools/calculator/batch"} <= set(document["paths"])
    references = set(re.findall(r'"\$ref":"([^"]+)"', response.text))
    assert references <= {
        f"#/components/schemas/{name}" for name in document["components"]["schemas"]
    }
    for schema in document["components"]["schemas"].values():
        jsonschema.Draft202012Validator.check_schema(schema)
    ids = [each["operationId"] for path in document["paths"].values() for each in path.values()]
    assert len(ids) == len(set(ids))


def test_a_database_is_described_with_starter_questions(service):
    described = service.http.get("/databases/sample", params={"language": "zh"}).json()
    products = next(table for table in described["tables"] if table["name"] == "products")
    assert [column["name"] for column in products["columns"] if column["primary_key"]] == ["id"]
    assert described["questions"]
    assert service.http.get("/databases/absent").json()["code"] == "unknown_database"
