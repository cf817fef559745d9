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
        pytest.param("notes = " + "[" * 2_000, "nest", id="deep"),
        ("[[joins]]\nfrom = 'id'\nto = 'a.id'", r"joins\.0: .*table\.column"),
        ("[[joins]]\nfrom = ['a.x', 'a.y']\nto = 'b.x'", "lists of one length"),
        ("[[joins]]\nfrom = ['a.x', 'c.y']\nto = ['b.x', 'b.y']", r"table\.column"),
        ("[[joins]]\nto = 'a.id'", r"joins\.0\.from: Field required"),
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


@pytest.mark.parametrize("source", ["orders.status", "`Orders` . `STATUS`", "orders．status"])
async def test_a_stated_join_and_filter_reach_the_prompt(saved, shop, first_prompt, source):
    text = f"""
        tables.ORDERS.filter = "WHERE status <> 9;"
        joins = [
            {{ from = "{source}", to = "products.stock", one_to_one = true }},
            {{ from = "orders.gone", to = "products.id" }},
        ]"""
    knowledge = load_knowledge(saved(text))
    assert knowledge.unknown_join_columns(await shop.catalog()) == ["orders.gone"]
    prompt = await first_prompt(shop, "How many orders?", knowledge=knowledge)
    assert "status INTEGER -> products.stock (one to one)" in prompt
    assert "keep only: status <> 9\n" in prompt
    assert "gone" not in prompt


async def test_a_stated_join_replaces_a_guess(saved, make_database, known):
    database = make_database(
        """CREATE TABLE users (id INTEGER PRIMARY KEY); CREATE TABLE staff (id INTEGER PRIMARY KEY);
        CREATE TABLE posts (id INTEGER PRIMARY KEY, user_id INTEGER)"""
    )
    knowledge = load_knowledge(saved("[[joins]]\nfrom = 'posts.user_id'\nto = 'staff.id'"))
    for given, target in ((None, "users"), (knowledge, "staff")):
        [join] = (await known(database, given)).joins.held_by("posts")
        assert join.key.target_table == target


async def test_a_pattern_speaks_for_every_shard(saved, make_database, known):
    database = make_database("CREATE TABLE log_2024 (ok INT); CREATE TABLE log_2025 (ok INT)")
    knowledge = load_knowledge(saved("[tables.'log_*']\nfilter = 'ok = 1'\ncolumns.ok = 'Passed'"))
    assert knowledge.unknown_names(await database.catalog()) == []
    filters = (await known(database, knowledge)).filters
    assert filters == {"log_2024": "ok = 1", "log_2025": "ok = 1"}
