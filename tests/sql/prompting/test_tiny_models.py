"""The real embedded model, taught only by examples made from the schema."""

from contextlib import closing

import pytest

from chains.database import Database, sample_database_url
from chains.models import ModelOptions, create_model
from chains.sql import SqlAgentOptions, create_sql_agent

pytest.importorskip("xllamacpp", reason="the `local` extra is not installed")

PATIENT = SqlAgentOptions(sampling_wait=60)


@pytest.fixture(scope="module")
def model():
    return create_model(ModelOptions(model="HuggingFaceTB/SmolLM2-135M-Instruct", timeout=600))


@pytest.mark.parametrize(
    ("question", "mode"),
    [
        ("Which products have stock greater than 1000?", "answer"),
        ("查询库存大于1000的产品信息", "rows"),
    ],
)
async def test_the_sample_shop(model, question, mode):
    with closing(Database(sample_database_url())) as shop:
        agent = create_sql_agent(model, shop, options=PATIENT)
        result = await agent.ainvoke({"question": question, "mode": mode})
        expected = await shop.query("SELECT * FROM products WHERE stock > 1000")
    assert result["rows"] == expected.rows != []
    assert (str(len(expected.rows)) in result["answer"]) == (mode == "answer")
    assert "too small to trust" in result["warnings"][0]


async def test_another_schema_and_wording(model, make_database):
    database = make_database(
        """CREATE TABLE teams (id INTEGER PRIMARY KEY, budget INTEGER);
        CREATE TABLE employees (id INTEGER PRIMARY KEY, age INTEGER, salary INTEGER);
        INSERT INTO employees VALUES (1, 30, 9000), (2, 55, 5000)"""
    )
    agent = create_sql_agent(model, database, options=PATIENT)
    result = await agent.ainvoke(
        {"question": "Find staff with a salary under 6000", "mode": "rows"}
    )
    assert result["rows"] == [[2, 55, 5000]]
