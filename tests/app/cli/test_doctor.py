import re
from types import SimpleNamespace

import pytest
from sqlalchemy import make_url

from app.cli.checkup.models import check_models
from chains.models import ModelOptions, ModelTraits, create_model
from chains.models.calls.base_model import ManagedModel
from chains.runtime.blocking import wait_for
from tests.support import database_servers
from tests.support.notices import notice
from tests.support.scripted_model import Fail, Say
from tests.support.service import run_cli
from tests.support.waiting import free_port

KNOWLEDGE = """
[tables.products]
columns.colour = "gone"
[[examples]]
question = "How many products?"
sql = "SELECT COUNT(*) FROM products"
[[examples]]
question = "哪些颜色？"
sql = 'SELECT "colour" FROM products'
"""
CALL = Say(calls=[("get_weather", {"city": "Paris"})], call_fields={"signature": "c2ln"})
THOUGHTS_ONLY = Say(reasoning="Let me see", finish_reason="length")


def sound(body):
    return CALL if "tools" in body and len(body["messages"]) == 1 else "Hello."


def findings_of(model):
    services = SimpleNamespace(model=model)

    async def collect():
        return [f"{verdict} {text}" async for verdict, text in check_models(services)]

    return wait_for(collect())


def options_for(scripted, **changes):
    defaults = {"provider": "compatible", "model": "m", "base_url": scripted.url, "retries": 0}
    return ModelOptions(**defaults | changes)


@pytest.mark.parametrize(
    ("replies", "options", "expected"),
    [
        ([Fail(401)], {}, ["FAILED.*streaming.*ASKSERVE_MODEL_KEY"]),
        ([Fail(401)], {"provider": "deepseek"}, ["FAILED.*DEEPSEEK_API_KEY"]),
        ([Fail(404)], {}, ["FAILED.*ASKSERVE_MODEL and ASKSERVE_BASE_URL"]),
        ([Say("He", fault="end_early"), CALL, "Sun"], {}, ["FAILED.*ASKSERVE_BASE_URL", "ok"]),
        (["", CALL, "Sun"], {}, ["FAILED.*empty.*ASKSERVE_THINKING", "ok"]),
        (["Hi"], {}, ["ok", "FAILED.*made no call.*ASKSERVE_TOOL_CALLING=false"]),
        (["Hi", Say(calls=[("get_weather", "{")])], {}, ["ok", "FAILED.*broken.*CALLING=false"]),
        (["Hi", Fail(400, "m does not support tools")], {}, ["ok", "FAILED.*CALLING=false"]),
        (["Hi", CALL, Fail(400)], {}, ["ok", "FAILED.*tool's result.*CALLING=false"]),
        (["Hi", CALL, ""], {}, ["ok", "FAILED.*tool's result.*empty"]),
        ([THOUGHTS_ONLY], {"thinking": True}, ["FAILED.*MAX_TOKENS.*THINKING=false"] * 2),
        ([Say("Hi", reasoning="hm"), CALL, "Sun"], {}, ["ok", "warning.*THINKING=true", "ok"]),
        (["Hi"], {"tool_calling": False}, ["ok", "warning.*made no call.*ASKSERVE_MODEL"]),
        (
            ["Hi", '{"tool": "get_weather", "arguments": {"city": "Paris"}}', "Sun"],
            {"tool_calling": False},
            ["ok", "ok.*through the prompt"],
        ),
    ],
)
def test_it_names_the_setting_to_change(scripted, replies, options, expected):
    scripted.say(*replies)
    findings = findings_of(create_model(options_for(scripted, **options)))
    for finding, pattern in zip(findings, expected, strict=True):
        assert re.match(pattern, finding, re.DOTALL), finding


def test_a_broken_fallback_gets_its_own_settings_named(scripted):
    scripted.script = lambda body: Fail(404) if body["model"] == "spare" else sound(body)
    model = create_model(options_for(scripted), fallback=options_for(scripted, model="spare"))
    assert "ASKSERVE_FALLBACK_MODEL and ASKSERVE_FALLBACK_BASE_URL" in findings_of(model)[-1]


def test_an_embedded_model_is_made_to_call_and_kept_brief():
    asked = []

    class Untrained(ManagedModel):
        _llm_type = "untrained"

        def bind_tools(self, tools, **kwargs):
            return self.bind(tools=tools, **kwargs)

        async def _attempt(self, messages, arguments, draft):
            asked.append(arguments)
            draft.calls_in_text = must_call = arguments.get("tool_choice") == "required"
            call = '{"tool": "get_weather", "arguments": {"city": "Paris"}}'
            draft.add({"content": call if must_call else "Well, as I"})
            draft.finish_reason = "stop" if must_call else "length"

    traits = ModelTraits(name="tiny", tool_calling=False, warnings=("Too small.",))
    assert findings_of(Untrained(options=ModelOptions(), traits=traits)) == [
        "ok tiny streams an answer.",
        "ok tiny calls a tool through the prompt and reads its result.",
        "warning Too small.",
    ]
    assert sum(arguments["max_tokens"] for arguments in asked) < 100


def test_a_sound_set_up_passes(scripted):
    scripted.script = sound
    result = run_cli("doctor", model=scripted)
    assert result.returncode == 0, result.stderr
    assert notice("doctor.streams", model="scripted").search(result.stdout)
    assert notice("doctor.calls_tools", model="scripted").search(result.stdout)
    assert not notice("doctor.through_prompt").search(result.stdout)
    assert [request["stream"] for request in scripted.requests] == [True, False, False]
    assert scripted.requests[2]["messages"][1]["tool_calls"][0]["signature"] == "c2ln"
    assert notice("doctor.visible", count=4).search(result.stdout)
    assert "warning" not in result.stdout


def test_a_fallback_does_not_hide_a_broken_model_nor_one_fault_the_next(scripted):
    scripted.script = lambda body: Fail(401) if body["model"] == "scripted" else sound(body)
    url = f"mysql://reader:database-secret@127.0.0.1:{free_port()}/shop"
    result = run_cli("doctor", "--database", url, model=scripted, ASKSERVE_FALLBACK_MODEL="spare")
    assert result.returncode == 1
    assert re.findall(r"(?m)^  (\w+)", result.stdout) == ["FAILED", "ok", "ok", "FAILED", "ok"]
    assert "database-secret" not in result.stdout + result.stderr


def test_it_names_what_is_out_of_date_in_a_knowledge_file(scripted, tmp_path):
    scripted.script = sound
    (tmp_path / "shop.toml").write_text(KNOWLEDGE, "utf-8")
    result = run_cli("doctor", model=scripted, ASKSERVE_KNOWLEDGE=tmp_path / "shop.toml")
    assert result.returncode == 1
    assert re.search("warning .*products.colour", result.stdout)
    assert re.search("FAILED .*哪些颜色？.*no such column: colour", result.stdout)
    assert notice("doctor.examples", ran=1, total=2).search(result.stdout)


def test_it_names_a_hidden_column_that_is_misspelt(scripted, tmp_path):
    scripted.script = sound
    assert run_cli("sample-db", f"sqlite:///{tmp_path}/shop.db").returncode == 0
    (tmp_path / "askserve.toml").write_text(
        '[databases.shop]\nurl = "sqlite:///shop.db"\nhidden_columns = ["customers.cty"]'
    )
    # From another folder: the database's path is relative to the file.
    result = run_cli("doctor", "--config", tmp_path / "askserve.toml", model=scripted)
    assert result.returncode == 1
    assert re.search("FAILED .*customers.cty", result.stdout)


@pytest.mark.parametrize("server", ["mariadb_url", "postgres_url"])
def test_the_grant_that_it_prints_ends_its_warning(scripted, request, server):
    scripted.script = sound
    url = request.getfixturevalue(server)
    assert "products (42 rows)" in run_cli("sample-db", url).stdout
    again = run_cli("sample-db", url)
    assert again.returncode == 1 and notice("database.sample_tables_taken").search(again.stderr)

    report = run_cli("doctor", "--database", url, model=scripted).stdout
    assert notice("doctor.account_can_write").search(report)
    grant = report.replace("askserve_reader", "doctors_reader")
    database_servers.run_sql(url, *re.findall(r"(?m)^ +((?:CREATE|GRANT) .*);$", grant))
    reader = make_url(url).set(username="doctors_reader", password="choose-a-password")
    result = run_cli("doctor", "--database", reader.render_as_string(False), model=scripted)
    assert (result.returncode, "warning" in result.stdout) == (0, False), result.stdout
    assert notice("doctor.visible", count=4).search(result.stdout)
