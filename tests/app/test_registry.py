"""A chain is one entry of the registry, and all else follows from it."""

import re
from pathlib import Path

import pytest
from fastapi.testclient import TestClient

from app import registry
from app.server import create_app
from app.settings import Settings
from chains.sql import create_sql_agent, create_sql_runner
from tests.support.scripted_model import run_sql

ROOT = Path(__file__).parents[2]
COUNT = {"sql": "SELECT COUNT(*) FROM products"}
TALLY = registry.Entry(
    name="tally",
    build=lambda services: create_sql_runner(services.databases),
    needs_model=False,
    gives_rows=True,
    mcp_description="Counts.",
)
ANALYST = registry.Entry(
    name="analyst",
    build=lambda services: create_sql_agent(services.model, services.databases),
    needs_model=True,
    gives_rows=True,
    tool="sql_execute",
    saved_in="analyst",
    chat_model="database",
    page="data",
)
KEYS = {
    "tally": {"routes": ["/tally", "/mcp"]},
    "analyst": {"routes": ["/analyst"]},
    "translator": {"routes": ["/translate", "/mcp"]},
    "frugal": {"token_budget": "1/day"},
    "hasty": {"rate_limit": "1/day"},
}


@pytest.fixture
def call(monkeypatch, scripted, tmp_path):
    monkeypatch.setattr(registry, "CHAINS", [*registry.CHAINS, TALLY, ANALYST])
    settings = Settings(
        base_url=scripted.url,
        model="scripted",
        share_values=False,
        store_url=f"sqlite:///{tmp_path}/store",
        keys={name: {"key": name, **rights} for name, rights in KEYS.items()},
    )
    with TestClient(create_app(settings), follow_redirects=False) as client:

        def call(key, path, body=None, accept="application/json, text/event-stream"):
            headers = {"Authorization": f"Bearer {key}", "Accept": accept}
            return client.request("POST" if body else "GET", path, json=body, headers=headers)

        yield call


def test_a_new_entry_is_served_with_rights_and_limits(call):
    asked = {"input": COUNT}
    assert call("tally", "/tally/invoke", asked).json()["output"]["rows"] == [[42]]
    assert call("tally", "/me").json()["routes"] == ["/tally", "/mcp"]
    assert call("tally", "/databases/sample").status_code == 200
    assert call("translator", "/tally/invoke", asked).status_code == 403
    assert call("tally", "/tally/invoke", {"input": {}}).json()["code"] == "invalid_input"
    assert [call("hasty", "/tally/invoke", asked).status_code for _ in "12"] == [200, 429]


def test_a_new_entry_is_an_mcp_tool_that_keeps_values_from_models(call):
    params = {"name": "tally", "arguments": COUNT}
    request = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
    reply = call("tally", "/mcp", request).text
    assert '"row_count":1' in reply
    assert "[[42]]" not in reply
    assert '"error"' in call("translator", "/mcp", request).text


def test_a_new_chat_is_a_model_has_a_page_and_saves_its_turns(call, scripted):
    models = [each["id"] for each in call("analyst", "/v1/models").json()["data"]]
    assert models == ["analyst", "analyst:sample"]
    page = call("analyst", "/analyst/playground/", accept="text/html")
    assert page.headers["location"] == "../../playground#data"
    assert call("analyst", "/me").json()["tools"] == ["sql_execute"]

    scripted.say(run_sql(COUNT["sql"]))
    asked = {"question": "How many products?", "mode": "rows", "conversation": "a"}
    assert call("analyst", "/analyst/invoke", {"input": asked}).json()["output"]["turn"]
    saved = call("analyst", "/conversations/a").json()
    assert (saved["kind"], saved["turns"][0]["rows"]) == ("analyst", [[42]])


def test_a_spent_budget_refuses_only_the_entries_that_need_a_model(call, scripted):
    scripted.say(run_sql(COUNT["sql"]))
    asked = {"input": {"question": "How many products?", "mode": "rows"}}
    assert call("frugal", "/analyst/invoke", asked).status_code == 200
    assert call("frugal", "/analyst/stream", asked).status_code == 429
    assert call("frugal", "/tally/invoke", {"input": COUNT}).status_code == 200


def test_only_the_registry_spells_a_chains_name():
    """The page and the client cannot import it, so each spells the name once."""
    sources = (
        file
        for pattern in (
            "app/**/*.py",
            "app/*/js/**/*.js",
            "chains/**/*.py",
            "client/askserve_*/*.py",
        )
        for file in ROOT.glob(pattern)
        if file != Path(registry.__file__)
    )
    found = [
        file.relative_to(ROOT).as_posix()
        for file in sources
        for _ in re.findall(r"sql-agent(?!\.md)", file.read_text("utf-8"))
    ]
    assert found == ["app/playground/js/core/session.js", "client/askserve_client/_shapes.py"]
