"""What users stored with a release still opens. The files here are as 0.1.0 wrote or read them."""

import json
import shutil
from contextlib import closing
from pathlib import Path

import pytest

from chains.caller import Caller, RoleScope, acting_as
from chains.database import Database, load_sample
from chains.sql.evaluation.outcomes import Journal
from tests.support.notices import notice
from tests.support.service import Service, run_cli

HERE = Path(__file__).parent
KEY = {"ANALYST_KEY": "k"}


@pytest.fixture
def folder(tmp_path):
    shutil.copytree(HERE / "files", tmp_path, dirs_exist_ok=True)
    load_sample(f"sqlite:///{tmp_path}/shop.db")
    return tmp_path


def test_the_same_rights_have_the_digest_that_stored_results_hold():
    database = Database("mysql://u@127.0.0.1:9/d", hidden_columns=["a.b"])
    scope = RoleScope(tables=("t",), row_filters=(("t", "id IN (:ids)"),))
    caller = Caller(scopes={"default": scope}, attributes={"ids": ("华东", 1800000000000000001)})
    with acting_as(caller), closing(database):
        digest = database.view().rights_digest
    assert digest == "c9d5da473546943ab7bd288f2069c422:ae7695417628848b72ad77023b58c2c6"


def test_its_settings_and_knowledge_mean_what_they_meant(folder, scripted):
    scripted.say("SELECT id FROM orders")
    with Service(scripted, arguments=["--config", folder / "askserve.toml"], **KEY) as service:
        service.http.headers["Authorization"] = "Bearer k"
        result = service.invoke("/sql-agent", {"question": "Any open order?", "mode": "rows"})
        assert (len(result["rows"]), result["truncated"]) == (50, True)
        for sql in ("SELECT total_amount FROM orders", "SELECT * FROM customers"):
            assert service.post("/sql/invoke", {"sql": sql}).status_code == 422
        assert service.post("/translate/invoke", {"text": "a"}).status_code == 403
    [request] = scripted.requests
    sent = json.dumps(request["messages"], ensure_ascii=False)
    assert request["top_p"] == 0.9
    for part in ("in yuan", "One row an order", "1 待付款", "未完成订单", "How many open orders"):
        assert part in sent


def test_its_results_open_whole_and_are_neither_overwritten_nor_counted(folder, scripted):
    file = folder / "questions.results.jsonl"
    stored = file.read_text("utf-8")
    for line, outcome in zip(stored.splitlines(), Journal(file).finished(), strict=True):
        fields = json.loads(line)
        del fields["key"]
        assert fields.items() <= outcome.model_dump().items()
    scripted.script = lambda _: "SELECT COUNT(*) FROM orders WHERE id < 0"
    run = run_cli(
        "eval", "questions.jsonl", "--resume", "--json", model=scripted, cwd=folder, **KEY
    )
    summary = json.loads(run.stdout)
    assert (summary["correct"], summary["wrong"]) == (0, 2)
    assert notice("terminal.outcomes_not_reused", count=2).search(run.stderr)
    assert file.read_text("utf-8").startswith(stored)
