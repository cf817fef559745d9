"""A user's own Runnable, served by plain uvicorn."""

import sys

import pytest
from fastapi import FastAPI
from langchain_core.runnables import RunnableLambda

from app.server import mount
from chains.errors import ConfigurationError
from tests.support.service import Service

pytestmark = pytest.mark.slow

OWN_SERVER = """
import time
from datetime import timedelta
from decimal import Decimal

from langchain_core.prompts import PromptTemplate
from langchain_core.runnables import ConfigurableField, RunnableLambda

from app.http.routes.runnables import event_stream
from app.server import app, mount

event_stream.SECONDS_BETWEEN_PINGS = 0.05


def values(kind: str) -> dict:
    if kind == "crash":
        raise RuntimeError("cannot sign in with " + "-".join(["own", "key"]))
    return {"all": [Decimal("1.10"), b"ab", timedelta(hours=1), {1}, 2**64, float("nan")]}


def callbacks(_: str, config) -> list[str]:
    return [type(each).__name__ for each in config["callbacks"].handlers]


greeting = PromptTemplate.from_template("Hi {name}").configurable_fields(
    template=ConfigurableField(id="template")
)
mount(app, RunnableLambda(values), "/values")
mount(app, RunnableLambda(lambda _: time.sleep(1) or "late"), "/slow")
mount(app, RunnableLambda(callbacks), "/callbacks")
mount(app, greeting | (lambda prompt: prompt.text), "/greeting")
"""


@pytest.fixture(scope="module")
def own(scripted_server):
    with Service(
        scripted_server,
        files={"own.py": OWN_SERVER},
        command=[sys.executable, "-m", "uvicorn", "own:app"],
        ASKSERVE_API_KEYS="own-key",
    ) as service:
        service.http.headers["Authorization"] = "Bearer own-key"
        yield service


def test_a_silent_stream_is_kept_open_by_comments_between_its_events(own):
    frames = own.post("/slow/stream", "").text.split("\r\n\r\n")
    assert ": ping" in frames
    assert [frame for frame in frames if frame != ": ping"][-3:] == [
        'event: data\r\ndata: "late"',
        "event: end",
        "",
    ]


def test_it_has_the_same_access_and_limits(own):
    assert own.post("/values/invoke", "", headers={"Authorization": ""}).status_code == 401
    assert own.http.post("/values/batch", json={"inputs": [""] * 257}).status_code == 413
    assert own.post("/values/invoke", 5).status_code == 422
    assert "/values/invoke" in own.http.get("/openapi.json").json()["paths"]


def test_values_that_json_lacks_are_written_exactly(own):
    expected = {"all": ["1.10", "YWI=", "PT1H", [1], 2**64, "NaN"]}
    assert own.invoke("/values", "") == expected
    assert own.http.post("/values/batch", json={"inputs": [""]}).json()["output"] == [expected]
    assert ("data", expected) in list(own.events("/values/stream", ""))


def test_a_plain_stream_feeds_no_callback(own):
    assert ("data", []) in list(own.events("/callbacks/stream", ""))


def test_each_batch_item_keeps_its_own_config(own):
    configs = [{}, {"configurable": {"template": "Bye {name}"}}]
    body = {"inputs": [{"name": "A"}, {"name": "B"}], "config": configs}
    assert own.http.post("/greeting/batch", json=body).json()["output"] == ["Hi A", "Bye B"]


@pytest.mark.parametrize("endpoint", ["invoke", "stream", "stream_events", "stream_log"])
def test_a_null_config_is_no_config(own, endpoint):
    response = own.http.post(f"/greeting/{endpoint}", json={"input": {"name": "A"}, "config": None})
    assert (response.status_code, '"Hi A"' in response.text) == (200, True)


@pytest.mark.parametrize("config", [None, [None]])
def test_a_null_config_in_a_batch_is_no_config(own, config):
    body = {"inputs": [{"name": "A"}], "config": config}
    assert own.http.post("/greeting/batch", json=body).json()["output"] == ["Hi A"]


@pytest.mark.parametrize("config", [5, "x", [5], {"configurable": 5}, [{"configurable": []}]])
def test_a_config_of_the_wrong_type_is_refused(own, config):
    body = {"input": {"name": "A"}, "inputs": [{"name": "A"}], "config": config}
    for endpoint in ("invoke", "batch"):
        assert own.http.post(f"/greeting/{endpoint}", json=body).status_code == 422


def test_a_crash_goes_to_the_log_with_secrets_hidden_and_not_to_the_caller(own):
    response = own.post("/values/invoke", "crash")
    assert (response.status_code, response.json()["code"]) == (500, "internal_error")
    assert response.headers["X-Request-ID"] in response.json()["detail"]
    for endpoint in ("invoke", "stream", "stream_events", "stream_log"):
        text = own.post(f"/values/{endpoint}", "crash").text
        assert "internal_error" in text
        assert "sign in" not in text
    assert "cannot sign in with ***" in own.log()
    assert "own-key" not in own.log()


@pytest.mark.parametrize("path", ["summarize", "/", "/a/", "/docs/mine", "/playground", "/taken"])
def test_a_path_that_cannot_work_is_refused(path):
    application = FastAPI()
    application.state.batches = None
    mount(application, RunnableLambda(str), "/taken")
    with pytest.raises(ConfigurationError, match="Cannot mount"):
        mount(application, RunnableLambda(str), path)
