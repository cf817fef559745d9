import pytest

from chains.errors import ConfigurationError
from chains.models import ModelOptions, create_model
from chains.sql import KnowledgeFiles, create_sql_agent


@pytest.fixture
def file(tmp_path):
    file = tmp_path / "shop.toml"
    file.write_text('notes = "First edition"')
    return file


async def test_an_agent_follows_edits_and_outlives_a_broken_one(
    file, shop, scripted, prompt, caplog
):
    options = ModelOptions(provider="compatible", model="m", base_url=scripted.url, retries=0)
    files = KnowledgeFiles({"default": file})
    agent = create_sql_agent(create_model(options), shop, knowledge=files)
    scripted.script = lambda _: "```sql\nSELECT COUNT(*) FROM orders\n```"

    async def warnings_with(edition):
        result = await agent.ainvoke({"question": "How many orders?", "mode": "rows"})
        assert f"{edition} edition" in prompt(-1)
        return result["warnings"]

    assert await warnings_with("First") == []
    file.write_text('notes = "Other edition"')
    assert await warnings_with("Other") == []

    file.write_text('notse = "Third edition"')
    for _ in range(2):
        [warning] = await warnings_with("Other")
        assert "last good version" in warning
        assert "notse" not in warning
    assert caplog.text.count("notse: unknown field") == 1

    file.unlink()
    assert len(await warnings_with("Other")) == 1
    file.write_text('notes = "Third edition"')
    assert await warnings_with("Third") == []


async def test_an_edit_to_a_comment_keeps_the_indexed_knowledge(file):
    files = KnowledgeFiles({"shop": file})
    first = files["shop"]
    file.write_text('# A remark\nnotes = "First edition"')
    assert (await files.refresh("shop"), await files.refresh("other")) == ((), ())
    assert files["shop"] is first


def test_a_fault_at_the_start_is_an_error(file):
    file.write_text("notes = ")
    with pytest.raises(ConfigurationError, match="not valid TOML"):
        KnowledgeFiles({"shop": file})
