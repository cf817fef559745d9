from dataclasses import replace

import pytest

from chains.knowledge.retrieval.index_cache import IndexCache
from chains.models import ModelOptions, create_model
from chains.sql import SqlAgentOptions, create_sql_agent

PATIENT = SqlAgentOptions(sampling_wait=60)


@pytest.fixture
def make_guided(scripted):
    """An agent whose scripted model passes for an embedded one of this many parameters."""

    def make(database, *, parameters=1_700_000_000, thinking=False, knowledge=None, **options):
        model = create_model(ModelOptions(provider="compatible", model="m", base_url=scripted.url))
        traits = replace(
            model.traits, parameters=parameters, needs_examples=True, thinking=thinking
        )
        return create_sql_agent(
            model.model_copy(update={"traits": traits}),
            database,
            options=replace(PATIENT, **options),
            knowledge=knowledge and {"default": knowledge},
        )

    return make


@pytest.fixture
async def schema(shop):
    return (await IndexCache(shop, PATIENT, None).open("")).schema
