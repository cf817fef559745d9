import pytest

from tests.support.scripted_model import Fail, Say
from tests.support.service import Service
from tests.support.waiting import free_port

KEY = "sk-provider-secret"
SENTENCE = {"text": "今天天气真冷", "language": "英语"}
FAULTS = [
    (Fail(429, code="limit_requests", headers={"Retry-After": "90"}), 429),
    (Fail(500), 502),
    (Fail(401, f"Incorrect API key provided: {KEY}", code="invalid_api_key"), 502),
    (Fail(400, code="data_inspection_failed"), 422),
    (Say("It is", fault="end_early"), 502),
    (Say("It is", fault={"message": "broken", "code": "internal_error"}), 502),
    (Say("It is", fault="stall"), 504),
    (Say(fault="keep_alive"), 504),
]


@pytest.fixture(scope="module")
def impatient(scripted_server):
    """Its database is down, and its model has short deadlines."""
    with Service(
        scripted_server,
        ASKSERVE_MODEL_KEY=KEY,
        ASKSERVE_MODEL_RETRIES=0,
        ASKSERVE_MODEL_TIMEOUT=2,
        ASKSERVE_DATABASE_URL=f"mysql://reader:database-secret@127.0.0.1:{free_port()}/shop",
    ) as service:
        yield service
        assert KEY not in service.log()
        assert "database-secret" not in service.log()
        assert "Traceback" not in service.log()


@pytest.mark.parametrize(("reply", "status"), FAULTS)
def test_a_providers_fault_ends_a_stream_with_its_status(impatient, scripted, reply, status):
    scripted.say(reply)
    events = list(impatient.events("/translate/stream", SENTENCE))
    assert [name for name, _ in events if name in ("error", "end")] == ["error"]
    error = events[-1][1]
    assert (error["status_code"], KEY in error["message"]) == (status, False)
    assert error["code"]


@pytest.mark.parametrize(("reply", "status"), FAULTS[:4])
def test_a_providers_fault_is_the_status_of_an_invoke(impatient, scripted, reply, status):
    scripted.say(reply)
    response = impatient.post("/translate/invoke", SENTENCE)
    assert (response.status_code, set(response.json())) == (status, {"detail", "code"})
    assert KEY not in response.text
    assert response.headers.get("Retry-After") == ("90" if status == 429 else None)


@pytest.mark.parametrize("endpoint", ["stream", "stream_events", "stream_log"])
def test_every_kind_of_stream_carries_the_true_error(impatient, scripted, endpoint):
    scripted.say(FAULTS[0][0])
    name, error = list(impatient.events(f"/translate/{endpoint}", SENTENCE))[-1]
    assert (name, error["status_code"], error["retry_after"]) == ("error", 429, 90)


def test_the_service_starts_while_its_database_is_down(impatient):
    assert "Warning" in impatient.log()
    for response in (
        impatient.http.get("/readyz"),
        impatient.post("/sql/invoke", {"sql": "SELECT 1"}),
        impatient.post("/sql-agent/invoke", {"question": "How many?"}),
    ):
        assert (response.status_code, response.json()["code"]) == (503, "database_unavailable")
        assert "database-secret" not in response.text
    assert impatient.http.post("/sql-agent?nl_query=x").json()["code"] == 503


@pytest.mark.parametrize("endpoint", ["invoke", "stream", "stream_events", "stream_log"])
@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b'{"input": {"text": "a"}}', "language: Field required"),
        (b'{"input": {"text": "a", "language": "en", "tone": 1}}', "tone: unknown field"),
        (b'{"text": "a", "language": "en"}', "input: Field required"),
        (b'{"input": ', "not valid UTF-8 JSON"),
        ('{"input": "冷"}'.encode("gbk"), "not valid UTF-8 JSON"),
        (rb'{"input": "\ud800"}', "not valid UTF-8 JSON"),
        (b"[]", "must be a JSON object"),
        (b"", "not valid UTF-8 JSON"),
    ],
)
def test_bad_input_is_422_and_names_the_cause(service, endpoint, body, cause):
    response = service.http.post(f"/translate/{endpoint}", content=body)
    assert (response.status_code, response.json()["code"]) == (422, "invalid_input")
    assert cause in response.json()["detail"]


def test_a_body_saved_with_a_byte_order_mark_is_read(service):
    body = '\ufeff{"input": {"sql": "SELECT 1"}}\r\n'.encode()
    assert service.http.post("/sql/invoke", content=body).json()["output"]["rows"] == [[1]]


def test_refused_and_failed_sql_are_422(service):
    for sql, code in (("DROP TABLE products", "sql_refused"), ("SELECT absent", "sql_failed")):
        response = service.post("/sql/invoke", {"sql": sql})
        assert (response.status_code, response.json()["code"]) == (422, code)


def test_wrong_addresses_have_the_error_shape(service):
    assert service.http.get("/absent").json()["code"] == "not_found"
    assert service.http.get("/sql/invoke").json()["code"] == "method_not_allowed"
    assert service.post("/sql/c/broken/invoke", {"sql": "SELECT 1"}).status_code == 400
    for name in ("assets", "index.html/x", "a%00b", "x" * 300):
        assert service.http.get(f"/sql/playground/{name}").status_code == 404
