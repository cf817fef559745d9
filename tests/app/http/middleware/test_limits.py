import json
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

from app.http.middleware.intake import check_json_size
from tests.support.scripted_model import Fail, Say
from tests.support.service import Service
from tests.support.waiting import free_port, wait_until

pytestmark = pytest.mark.slow

ONE = {"sql": "SELECT 1"}
KEEP_GOING = {"X-Return-Exceptions": "true"}


def sentences(*texts):
    return {"inputs": [{"text": text, "language": "English"} for text in texts]}


def test_a_declared_size_is_refused_before_the_body_is_sent(service):
    with socket.create_connection(("127.0.0.1", service.port), timeout=30) as connection:
        head = "POST /sql/invoke HTTP/1.1\r\nHost: localhost\r\nContent-Length: 50000000\r\n\r\n"
        connection.sendall(head.encode())
        assert connection.recv(4096).startswith(b"HTTP/1.1 413")


def test_a_chunked_body_has_the_same_limit(service):
    response = service.http.post("/sql/invoke", content=(b" " * 65536 for _ in range(33)))
    assert (response.status_code, response.json()["code"]) == (413, "too_large")
    assert "2,097,152 bytes" in response.json()["detail"]


@pytest.mark.parametrize(
    ("path", "body", "status", "cause"),
    [
        ("/sql/batch", json.dumps({"inputs": [ONE] * 257}), 413, "257 items"),
        ("/sql/invoke", '{"input":' + "[" * 5000 + "]" * 5000 + "}", 422, "nested"),
        ("/sql/invoke", json.dumps({"input": [0] * 200_000}), 413, "JSON values"),
        (f"/sql/c/{'A' * 3000}/invoke", "{}", 413, "path"),
        (
            "/sql-agent/invoke",
            json.dumps(
                {"input": {"question": "?", "history": [{"role": "user", "content": ""}] * 201}}
            ),
            422,
            "history: List should have at most 200",
        ),
    ],
    ids=["batch", "depth", "values", "path", "history"],
)
def test_each_limit_refuses_by_name(service, scripted, path, body, status, cause):
    response = service.http.post(path, content=body)
    assert (response.status_code, cause in response.json()["detail"]) == (status, True)
    assert scripted.requests == []


def test_brackets_and_commas_inside_strings_are_only_text():
    assert check_json_size(json.dumps({"a": "\\", "b": '\\"[{,' * 200_000}).encode()) is None


def test_a_batch_keeps_its_order_and_bounds_its_calls(service, scripted):
    scripted.script = lambda body: Say(f"Cold {body['messages'][-1]['content'][2:]}", delay=0.05)
    reply = service.http.post("/translate/batch", json=sentences(*(f"很冷{n}" for n in range(60))))
    assert reply.json()["output"] == [f"Cold {n}" for n in range(60)]
    assert len(set(reply.json()["metadata"]["run_ids"])) == 60
    assert 1 < scripted.most_open_calls <= 16
    assert service.http.post("/sql/batch", json={"inputs": []}).json()["output"] == []


def test_an_invalid_item_fails_the_batch_before_any_call(service, scripted):
    body = sentences("很冷", "很热")
    del body["inputs"][1]["language"]
    response = service.http.post("/translate/batch", json=body)
    assert response.status_code == 422
    assert response.json() == {
        "detail": "Item 1: language: Field required",
        "code": "invalid_input",
        "index": 1,
    }
    assert scripted.requests == []


def test_a_failing_item_gives_its_status_and_stops_the_others(service, scripted):
    throttled = Fail(429, headers={"Retry-After": "900"})
    scripted.script = lambda body: (
        throttled if "热" in str(body["messages"][-1]) else Say(delay=600)
    )
    response = service.http.post("/translate/batch", json=sentences("很冷", "很凉", "很热"))
    assert (response.status_code, response.json()["index"]) == (429, 2)
    assert response.headers["Retry-After"] == "900"
    wait_until(lambda: scripted.open_calls == 0)


def test_good_items_are_kept_on_request(service):
    body = {"inputs": [ONE, {"sql": "DELETE FROM orders"}, {}, ONE]}
    output = service.http.post("/sql/batch", json=body, headers=KEEP_GOING).json()["output"]
    assert output[0]["rows"] == output[3]["rows"] == [[1]]
    assert (output[1]["error"]["status_code"], output[1]["error"]["code"]) == (422, "sql_refused")
    assert output[2] == {
        "error": {"status_code": 422, "detail": "sql: Field required", "code": "invalid_input"}
    }


def test_past_the_queue_a_caller_is_told_when_to_return(scripted):
    scripted.say(Say("Cold", delay=600))
    limits = {"ASKSERVE_MAX_MODEL_CALLS": 1, "ASKSERVE_MAX_WAITING_CALLS": 0}
    sentence = {"text": "很冷", "language": "en"}
    with ThreadPoolExecutor() as pool, Service(scripted, **limits) as service:
        pool.submit(service.post, "/translate/invoke", sentence, timeout=5)
        wait_until(lambda: scripted.open_calls)
        refused = service.post("/translate/invoke", sentence)
        assert (refused.status_code, refused.json()["code"]) == (503, "overloaded")
        assert int(refused.headers["Retry-After"]) >= 1
        wait_until(lambda: scripted.open_calls == 0)


def test_rates_are_counted_for_each_key_and_each_batch_item_and_outlast_a_kill(scripted, tmp_path):
    toml = "[keys.small]\nkey = 'small-key'\nrate_limit = '1/hour'"
    variables = {"ASKSERVE_API_KEYS": "a-key,b-key", "ASKSERVE_RATE_LIMIT": "3/hour"}
    variables["ASKSERVE_STORE_URL"] = f"sqlite:///{tmp_path}/store.sqlite"
    with Service(scripted, toml=toml, **variables) as service:

        def spend(key, items=None):
            headers = {"Authorization": f"Bearer {key}"}
            if items:
                return service.http.post(
                    "/sql/batch", json={"inputs": [ONE] * items}, headers=headers
                )
            return service.post("/sql/invoke", ONE, headers=headers)

        assert [spend("small-key").status_code for _ in range(2)] == [200, 429]
        assert [spend("a-key", items).status_code for items in (4, 2, 2, 1)] == [413, 200, 429, 200]
        refused = spend("a-key")
        assert refused.json()["code"] == "rate_limited"
        assert 3000 < int(refused.headers["Retry-After"]) <= 3600
        assert spend("b-key").status_code == 200
        service.process.kill()
    with Service(scripted, toml=toml, **variables) as service:
        assert [spend(key).status_code for key in ("a-key", "b-key")] == [429, 200]


def test_a_rate_that_cannot_be_counted_is_503(scripted):
    redis = f"redis://127.0.0.1:{free_port()}"
    with Service(scripted, ASKSERVE_RATE_LIMIT="3/hour", ASKSERVE_REDIS_URL=redis) as service:
        response = service.post("/sql/invoke", ONE)
        assert (response.status_code, "Redis" in response.json()["detail"]) == (503, True)
