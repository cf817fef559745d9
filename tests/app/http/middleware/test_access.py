import re
from contextlib import closing

import httpx
import pytest
from fastapi.routing import iter_route_contexts
from starlette.testclient import TestClient

from app.http.middleware.access import PROBES
from app.http.routes.runnables.mounting import mounted_in
from app.server import create_app
from app.settings import Settings
from app.wiring import Services
from chains.database import sample_database_url
from tests.support.scripted_model import Say
from tests.support.service import Service
from tests.support.waiting import free_port

PUBLIC = {"/", "/healthz", "/readyz", "/docs", "/docs/assets", "/playground", "/playground/N4Ig"}
PUBLIC |= {"/playground/notices/zh.json", "/sign-out"}
COUNT = {"sql": "SELECT COUNT(*) FROM products"}
SITE = "https://dashboard.example"


def bearer(key):
    return {"Authorization": f"Bearer {key}"}


@pytest.fixture(scope="module")
def locked(scripted_server):
    toml = f"""
    [databases.sales]
    url = "{sample_database_url()}"
    [databases.payroll]
    url = "{sample_database_url()}"
    [keys.seller]
    key = "seller-key"
    databases = ["sales"]
    [keys.writer]
    key = "writer-key"
    routes = ["/translate", "/assistant", "/mcp", "/tools/calculator"]
    """
    variables = {"ASKSERVE_API_KEYS": "first-key,second-key", "ASKSERVE_CORS_ORIGINS": SITE}
    with Service(scripted_server, toml=toml, **variables) as service:
        yield service


@pytest.fixture(scope="module")
def application(scripted_server):
    with closing(Services(Settings(base_url=scripted_server.url, model="scripted"))) as services:
        yield create_app(services.settings, services)


def test_every_route_needs_a_key_unless_it_is_listed_as_public(locked, application):
    tables = [application.routes, *(each.router().routes for each in mounted_in(application))]
    routes = {
        (method, re.sub(r"\{.*?\}", "N4Ig", route.path))
        for table in tables
        for route in iter_route_contexts(table)
        for method in getattr(route, "methods", None) or ("GET", "POST")
    }
    paths = {path for _, path in routes}
    assert {"/mcp", "/metrics", "/sql/c/N4Ig/invoke", "/tools/python/batch"} <= paths
    for headers in ({}, bearer("wrong")):
        left_open = {
            path
            for method, path in routes
            if locked.http.request(method, path, headers=headers).status_code != 401
        }
        assert left_open == PUBLIC


@pytest.mark.parametrize(
    "path", ["/playground/%2e%2e/metrics", "/docs/assets/%2e%2e/%2e%2e/metrics", "/docs/x"]
)
def test_a_public_prefix_leads_nowhere_else(locked, path):
    assert locked.http.get(path).status_code == 404


def test_each_key_works_as_a_bearer_token_or_a_basic_password(locked):
    for options in ({"headers": bearer("first-key")}, {"auth": ("anyone", "second-key")}):
        assert locked.invoke("/sql", COUNT, **options)["rows"]
    for value in (b"Basic !!!", b"Bearer", b"first-key", "Bearer 密钥".encode()):
        refused = locked.post("/sql/invoke", COUNT, headers={"Authorization": value})
        assert (refused.status_code, refused.json()["code"]) == (401, "unauthenticated")


def test_a_browser_is_sent_to_the_pages_sign_in_and_never_to_its_password_box(locked):
    sent = locked.http.get("/sql/playground/", headers={"Accept": "text/html"})
    assert sent.headers["Location"] == "../../playground?next=sql/playground/"
    assert "Bearer" in locked.http.get("/openapi.json").headers["WWW-Authenticate"]
    assert "Bearer" in locked.post("/sql/stream", COUNT).headers["WWW-Authenticate"]


def test_another_site_cannot_use_credentials_that_the_browser_remembers(locked):
    options = {"auth": ("", "first-key"), "headers": {"Origin": "https://other.example"}}
    assert locked.post("/sql/invoke", COUNT, **options).json()["code"] == "foreign_origin"


def test_a_key_is_confined_to_its_databases(locked):
    headers, payroll = bearer("seller-key"), {**COUNT, "database": "payroll"}
    assert locked.invoke("/sql", COUNT, headers=headers)["rows"]
    assert locked.invoke("/sql", payroll, headers=bearer("first-key"))["rows"]
    assert [each["name"] for each in locked.http.get("/databases", headers=headers).json()] == [
        "sales"
    ]
    for refused in (
        locked.post("/sql/invoke", payroll, headers=headers),
        locked.post("/tools/sql_execute/invoke", payroll, headers=headers),
        locked.post("/sql-agent/invoke", {"question": "?", "database": "payroll"}, headers=headers),
        locked.http.post("/sql/batch", json={"inputs": [payroll]}, headers=headers),
        locked.http.post("/sql-agent?nl_query=x&database=payroll", headers=headers),
        locked.http.get("/databases/payroll", headers=headers),
    ):
        assert refused.status_code == 403
    assert list(locked.events("/sql/stream", payroll, headers=headers))[-1][1]["status_code"] == 403


def test_a_key_is_confined_to_its_routes(locked):
    headers = bearer("writer-key")
    assert locked.invoke("/tools/calculator", {"expression": "1+1"}, headers=headers)
    listed = locked.http.get("/tools", headers=headers).json()
    assert [tool["name"] for tool in listed] == ["calculator", "translate"]
    for path in ("/sql/invoke", "/sql/c/N4Ig/invoke", "/tools/sql_execute/invoke"):
        assert locked.post(path, COUNT, headers=headers).status_code == 403
    for path in ("/metrics", "/databases/sales"):
        assert locked.http.get(path, headers=headers).status_code == 403


@pytest.mark.parametrize("key", ["seller-key", "writer-key"])
def test_confinement_holds_through_the_assistant_and_mcp(locked, scripted, key):
    question = {"question": "salaries?", "database": "payroll"}
    scripted.say(Say(calls=[("ask_database", question)]), "I could not.")
    [step] = locked.invoke("/assistant", {"question": "salaries?"}, headers=bearer(key))["steps"]
    assert "error" in step
    call = {"name": "sql_execute", "arguments": {**COUNT, "database": "payroll"}}
    message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}
    accept = {"Accept": "application/json, text/event-stream"}
    allowed = locked.http.post("/mcp", json=message, headers=bearer("first-key") | accept)
    refused = locked.http.post("/mcp", json=message, headers=bearer(key) | accept)
    assert "rows" in allowed.text
    assert "rows" not in refused.text


def test_readiness_names_databases_only_to_a_key(locked):
    assert locked.http.get("/readyz").json()["databases"] == {}
    report = locked.http.get("/readyz", headers=bearer("seller-key")).json()
    assert (report["databases"], report["key_required"]) == ({"sales": "ok"}, True)


def test_a_listed_origin_gets_cors_headers_on_errors_too(locked):
    asking = {"Origin": SITE, "Access-Control-Request-Method": "POST"}
    assert locked.http.options("/sql/invoke", headers=asking).status_code == 200
    refused = locked.post("/sql/invoke", COUNT, headers={"Origin": SITE})
    assert (refused.status_code, refused.headers["Access-Control-Allow-Origin"]) == (401, SITE)
    other = locked.post("/sql/invoke", COUNT, headers={"Origin": "https://other.example"})
    assert "Access-Control-Allow-Origin" not in other.headers


@pytest.mark.parametrize(
    ("headers", "code"),
    [
        ({"X-Forwarded-For": "203.0.113.9"}, "foreign_caller"),
        ({"X-Forwarded-For": "testclient", "Host": "testserver"}, "foreign_caller"),
        ({"X-Forwarded-For": "127.0.0.1"}, "foreign_caller"),
        ({"X-Forwarded-Proto": "https"}, "foreign_caller"),
        ({"X-Real-IP": "203.0.113.9"}, "foreign_caller"),
        ({"Forwarded": "for=203.0.113.9"}, "foreign_caller"),
        ({"Via": "1.1 gateway"}, "foreign_caller"),
        ({"Host": "rebound.example"}, "foreign_host"),
        ({"Host": "localhost.rebound.example"}, "foreign_host"),
        ({"Host": "[broken"}, "foreign_host"),
        ({"Origin": "https://other.example"}, "foreign_origin"),
        ({"Origin": "http://localhost:1"}, "foreign_origin"),
        ({"Origin": "null"}, "foreign_origin"),
    ],
)
def test_with_no_keys_only_this_machine_is_served(service, headers, code):
    refused = service.post("/sql/invoke", COUNT, headers=headers)
    assert (refused.status_code, refused.json()["code"]) == (403, code)
    assert service.http.get("/healthz", headers=headers).status_code == 200


def test_with_no_keys_a_bare_proxy_does_not_make_everyone_local(service, nginx, tmp_path):
    port = free_port()
    site = f"server {{ listen 127.0.0.1:{port}; location / {{ proxy_pass {service.url}; }} }}"
    url = f"http://127.0.0.1:{port}"
    with nginx(site, port, tmp_path), httpx.Client(trust_env=False) as visitor:
        refused = visitor.post(f"{url}/sql/invoke", json={"input": COUNT})
        assert (refused.status_code, refused.json()["code"]) == (403, "foreign_caller")
        assert re.search("HTTP/1.0 shows .* Set ASKSERVE_API_KEYS", refused.json()["detail"])
        assert [visitor.get(url + path).status_code for path in PROBES] == [200, 200]


def test_with_no_keys_local_names_work(service, application):
    for host in ("localhost:8000", "LOCALHOST", "[::1]:8000"):
        assert service.invoke("/sql", COUNT, headers={"Host": host, "Origin": f"http://{host}"})
    assert TestClient(application).post("/sql/invoke", json={"input": COUNT}).status_code == 200


def test_listening_on_every_address_makes_a_key(scripted):
    with Service(scripted, arguments=["--host", "0.0.0.0"]) as service:
        key = re.search(r"API key: +(\S+)", service.log())[1]
        assert service.post("/sql/invoke", COUNT).status_code == 401
        assert service.invoke("/sql", COUNT, headers=bearer(key))["rows"]


def test_the_operator_can_opt_out_of_keys(scripted):
    with Service(scripted, arguments=["--host", "0.0.0.0"], ASKSERVE_ALLOW_ANONYMOUS=1) as service:
        assert "API key" not in service.log()
        remote = {"X-Forwarded-For": "203.0.113.9", "Host": "askserve.example"}
        assert service.invoke("/sql", COUNT, headers=remote)["rows"]
        foreign = {"Origin": "https://other.example"}
        assert service.post("/sql/invoke", COUNT, headers=foreign).status_code == 403
