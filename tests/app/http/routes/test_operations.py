import json

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.support.scripted_model import run_sql
from tests.support.service import PLAIN, Service
from tests.support.waiting import wait_until


def total(service, name, **labels):
    families = text_string_to_metric_families(service.http.get("/metrics").text)
    return sum(
        sample.value
        for family in families
        for sample in family.samples
        if sample.name == f"askserve_{name}" and labels.items() <= sample.labels.items()
    )


def test_every_reply_and_its_log_line_carry_a_request_id(service):
    replies = [
        service.http.get("/absent"),
        service.http.get("/metrics", headers={"Host": "other.example"}),
        service.post("/sql/stream", {"sql": "SELECT 1"}),
        service.http.get("/databases", headers={"X-Request-ID": "not plain text"}),
        service.http.get("/databases", headers={"X-Request-ID": "from-the-proxy"}),
    ]
    ids = [reply.headers["X-Request-ID"] for reply in replies]
    assert len(set(ids)) == 5
    assert (ids[3].isalnum(), ids[4]) == (True, "from-the-proxy")
    wait_until(lambda: all(f"[{each}] request" in service.log() for each in ids))


def test_each_query_has_an_audit_line_with_no_cell_values(scripted):
    toml = "log_format = 'json'\n[keys.analyst]\nkey = 'analyst-key'"
    sql = "SELECT upper('x') || 'yzzy'\nFROM products LIMIT 3"
    with Service(scripted, toml=toml) as service:
        headers = {"Authorization": "Bearer analyst-key", "X-Request-ID": "r1"}
        assert service.invoke("/sql", {"sql": sql}, headers=headers)["rows"][0] == ["Xyzzy"]
        service.post("/sql/invoke", {"sql": "DROP TABLE products"}, headers=headers)
        log = service.log()
    lines = [json.loads(line) for line in log.splitlines() if line.startswith("{")]
    ran, refused = [line for line in lines if line["message"] == "query"]
    assert (ran["key"], ran["request_id"], ran["sql"], ran["rows"]) == ("analyst", "r1", sql, 3)
    assert ran["seconds"] > 0
    assert refused["error"] == "sql_refused"
    assert "Xyzzy" not in log
    assert "analyst-key" not in log


@pytest.mark.slow
def test_metrics_add_up_across_workers(scripted):
    scripted.script = lambda body: run_sql("SELECT 1") if body.get("tools") else "One."
    with Service(scripted, arguments=["--workers", "2"]) as service:
        wait_until(lambda: service.log().count("Application startup complete") == 2, seconds=120)
        tokens = 0
        for _ in range(20):
            # A new connection each time, so that both workers take some.
            reply = httpx.post(
                f"{service.url}/sql-agent/invoke",
                json={"input": {"question": "?"}},
                timeout=60,
                **PLAIN,
            )
            tokens += reply.json()["output"]["usage"]["total_tokens"]
        service.post("/sql/invoke", {"sql": "DROP TABLE products"})
        list(service.events("/translate/stream", {"text": "一个", "language": "en"}))
        service.http.get("/invented/path")
        wait_until(lambda: total(service, "requests_total", route="other") == 1)
        assert total(service, "requests_total", route="/sql-agent/invoke", status="200") == 20
        assert total(service, "model_calls_total") == 41
        assert total(service, "first_token_seconds_count") >= 1
        assert tokens < total(service, "tokens_total") < tokens * 1.1
        assert total(service, "queries_total", outcome="ok") == 20
        assert total(service, "refusals_total", code="sql_refused") == 1
