"""With too little memory for a model that can be trusted, all that needs none is served."""

import subprocess

import pytest

from chains.models import ModelOptions, create_model
from tests.support.local_models import SHORT_OF_MEMORY
from tests.support.service import Service, environment

pytest.importorskip("xllamacpp", reason="the `local` extra is not installed")

from chains.models.embedded import model as embedded

pytestmark = pytest.mark.slow

COUNT = "SELECT COUNT(*) FROM products"


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    store = f"sqlite:///{tmp_path_factory.mktemp('store')}/store.sqlite"
    with Service(command=[*SHORT_OF_MEMORY, "serve"], ASKSERVE_STORE_URL=store) as started:
        yield started


def test_it_is_ready_and_says_what_to_do(service):
    report = service.http.get("/readyz")
    model = report.json()["model"]
    assert (report.status_code, model["available"]) == (200, False)
    [warning] = model["warnings"]
    assert "1.50 GB" in warning and "DASHSCOPE_API_KEY" in warning
    assert warning in service.log()


@pytest.mark.parametrize(
    ("route", "input"),
    [
        ("/sql-agent", {"question": "Which orders are open?"}),
        ("/translate", {"text": "Good day", "language": "zh"}),
        ("/assistant", {"question": "Hello"}),
    ],
)
def test_what_needs_a_model_is_refused(service, route, input):
    response = service.post(f"{route}/invoke", input)
    assert (response.status_code, response.json()["code"]) == (503, "no_model"), response.text


def test_the_rest_is_served(service):
    rows = service.invoke("/sql", {"sql": COUNT})["rows"]
    assert service.invoke("/tools/calculator", {"expression": "6*7"}) == 42
    verified = {"question": "How many products?", "sql": COUNT}
    service.http.post("/databases/sample/verified", json=verified).raise_for_status()
    result = service.invoke("/sql-agent", {"question": verified["question"]})
    assert (result["rows"], result["verified"]) == (rows, True)


def test_the_doctor_fails_the_model_in_the_users_language(tmp_path):
    command, variables = [*SHORT_OF_MEMORY, "doctor"], environment(LANGUAGE="zh")
    run = subprocess.run(command, env=variables, cwd=tmp_path, capture_output=True, text=True)
    [failure] = [line for line in run.stdout.splitlines() if "FAILED" in line]
    assert run.returncode == 1 and "内存" in failure and "DASHSCOPE_API_KEY" in failure


@pytest.mark.parametrize("order", [1, -1], ids=["embedded first", "embedded as the fallback"])
def test_with_a_fallback_the_model_that_there_is_serves(scripted, monkeypatch, order):
    monkeypatch.setattr(embedded, "free_memory", lambda: 0)
    hosted = ModelOptions(provider="compatible", model="m", base_url=scripted.url)
    first, second = [ModelOptions(), hosted][::order]
    said = []
    model = create_model(first, fallback=second, report=said.append)
    scripted.say("Hello")
    assert (model.invoke("Hi").content, model.fallback) == ("Hello", None)
    assert [notice.code for notice in said] == ["model.too_little_memory"]
