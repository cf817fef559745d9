import pytest

from chains.errors import ConfigurationError
from chains.sql import load_knowledge, starter_questions

FILE = '''
notes = "Amounts are in yuan."

[tables.Orders]
notes = "订单"
columns.status = "1 未完成"
columns.colour = "Gone."

[tables.refunds]

[[glossary]]
term = "未完成订单"
aliases = ["open order"]
meaning = "orders.status = 1"

[[examples]]
question = "有多少未完成订单？"
sql = """
SELECT COUNT(*)
FROM orders WHERE status = 1
"""
'''


@pytest.fixture
def saved(tmp_path):
    def save(content):
        file = tmp_path / "shop.toml"
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        return file

    return save


async def test_a_file_reads_the_same_however_it_was_saved(saved, shop):
    knowledge = load_knowledge(saved(FILE))
    assert knowledge.examples[0].sql == "SELECT COUNT(*)\nFROM orders WHERE status = 1"
    assert knowledge.unknown_names(await shop.catalog()) == ["Orders.colour", "refunds"]
    assert load_knowledge(saved("\ufeff" + FILE.replace("\n", "\r\n"))) == knowledge


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (FILE.replace("aliases", "alias"), r"glossary\.0\.alias: unknown field"),
        (FILE.replace("meaning =", "# "), r"glossary\.0\.meaning: Field required"),
        ("[tables.订单]", "line 1.*needs quotes"),
        ("notes = 'a\nb'", "not valid TOML.*line 1"),
        (FILE.encode("gbk"), "save it as UTF-8"),
    ],
)
def test_a_fault_is_named(saved, content, message):
    with pytest.raises(ConfigurationError, match=rf"shop\.toml: .*{message}"):
        load_knowledge(saved(content))


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(ConfigurationError, match=r"absent\.toml: No such file"):
        load_knowledge(tmp_path / "absent.toml")


async def test_starter_questions_come_from_knowledge_and_the_schema(saved, shop, make_database):
    chinese = await starter_questions(shop, load_knowledge(saved(FILE)), language="zh")
    assert chinese[:2] == ["有多少未完成订单？", "一共有多少订单？"]
    planets = make_database("CREATE TABLE planets (id INTEGER PRIMARY KEY, MoonCount INTEGER)")
    assert await starter_questions(planets) == [
        "How many planets are there?",
        "Show the 5 planets with the highest moon count.",
        "What is the average moon count of planets?",
    ]
    assert await starter_questions(make_database("")) == []
