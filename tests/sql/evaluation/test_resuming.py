from dataclasses import fields, replace

import pytest

from chains.database import Database, Databases, QueryLimits, sample_database_url
from chains.knowledge.file.format import Knowledge
from chains.models import ModelOptions, create_model
from chains.sql import SqlAgentOptions
from chains.sql.evaluation.cases import Case
from chains.sql.evaluation.outcomes import Journal
from chains.sql.evaluation.running import Evaluation

CASE = Case(question="How many products?", sql="SELECT COUNT(*) FROM products")
MODEL_CHANGES = {
    "provider": "openai",
    "model": "other",
    "base_url": "http://127.0.0.1:9/v1",
    "temperature": 0.7,
    "max_tokens": 99,
    "tool_calling": False,
    "thinking": True,
    "context_tokens": 9000,
    "extra_body": {"top_p": 0.5},
}
AGENT_CHANGES = {
    "schema_budget": 5000,
    "max_model_calls": 2,
    "share_values": False,
    "mask_personal_data": False,
}
# These decide only whether a question is finished.
HARMLESS = {"api_key": "another", "timeout": 9, "stall_timeout": 9, "retries": 0}


@pytest.fixture
def evaluation(scripted):
    scripted.script = lambda _: CASE.sql
    opened = []

    def make(model=(), agent=(), database=(), knowledge=None, fallback=None):
        options = ModelOptions(provider="compatible", model="m", base_url=scripted.url)
        fallback = fallback and replace(options, model=fallback)
        opened.append(Databases([Database(sample_database_url(), **dict(database))]))
        return Evaluation(
            create_model(replace(options, **dict(model)), fallback=fallback),
            opened[-1],
            SqlAgentOptions(**dict(agent)),
            {"default": knowledge} if knowledge else {},
        )

    yield make
    for each in opened:
        each.close()


async def stored(evaluation, file):
    await evaluation.run([CASE], concurrency=1, reused={}, on_outcome=Journal(file).add)
    return Journal(file).finished()


async def test_an_outcome_is_reused_only_under_the_same_settings(evaluation, tmp_path):
    finished = await stored(evaluation(), tmp_path / "results")
    assert evaluation(model=HARMLESS).reusable([CASE, CASE], finished) == {0: finished[0]}
    assert not evaluation().reusable([CASE.model_copy(update={"evidence": "a hint"})], finished)
    for change in (
        *({"model": [each]} for each in MODEL_CHANGES.items()),
        *({"agent": [each]} for each in AGENT_CHANGES.items()),
        {"fallback": "spare"},
        {"database": {"hidden_columns": ["products.stock"]}},
        {"database": {"limits": QueryLimits(timeout=1)}},
        {"knowledge": Knowledge(notes="Prices are in yuan.")},
    ):
        assert not evaluation(**change).reusable([CASE], finished), change


def test_a_new_option_is_recorded_or_known_to_be_harmless():
    assert {each.name for each in fields(ModelOptions)} == {*MODEL_CHANGES, *HARMLESS}
    # An evaluation sets its own sampling_wait.
    assert {each.name for each in fields(SqlAgentOptions)} == {*AGENT_CHANGES, "sampling_wait"}


async def test_no_secret_is_recorded(evaluation, scripted, tmp_path):
    secrets = {
        "api_key": "hush",
        "base_url": f"{scripted.url}?key=hush",
        "extra_body": {"a": "hush"},
    }
    [outcome] = await stored(evaluation(model=secrets), tmp_path / "results")
    assert outcome.status == "correct"
    assert "hush" not in (tmp_path / "results").read_text()
