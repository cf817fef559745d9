import re

import pytest

from chains.errors import ConfigurationError, InputError
from chains.knowledge.learning.learner import LearningOptions, learn
from chains.sql import load_knowledge

QUERIES = '-- 多少订单？\nSELECT COUNT(*), \'\\"""\'\nFROM t_order JOIN t_member ON name = buyer'
OWN_JOIN = 'from = "visits_2025_01.who", to = "t_member.id"'
LAYOUTS = {
    "interleaved": """# Ours
[[examples]]
question = "Q"  # kept
sql = '''
[tables.t_order]
# no comment'''

[tables.T_Order]
notes = "Mine"

[[glossary]]
term = "a"
meaning = "b"

[tables.T_Order.columns]
total = "Yuan"
""",
    "only columns": '[tables.t_order.columns]\ntotal = "Yuan"',
    "dotted": 'tables.t_order.columns.total = "Yuan" # end',
    "under tables": '[tables]\n"t_order".columns = {total="Yuan"}\n',
    "inline": '[tables]\nt_order = { notes = "{", columns = { total = "Yuan" } }\n',
    "all inline": 'tables = {t_order = {columns.total = "Yuan"}}\nexamples = []\n'
    f"joins = [\n  {{ {OWN_JOIN} }}  # ours\n]\n",
    "one line": f'joins = [{{ {OWN_JOIN} }}]\n[tables.t_order]\ncolumns.total = "Yuan"',
}


def is_within(old, new):
    remaining = iter(new)
    return all(byte in remaining for byte in old)


@pytest.mark.slow
@pytest.mark.parametrize("windows", [False, True])
@pytest.mark.parametrize("layout", LAYOUTS)
async def test_every_byte_stays_and_a_second_run_adds_none(store, learnt, file, layout, windows):
    text = LAYOUTS[layout]
    old = ("\ufeff" + text.replace("\n", "\r\n") if windows else text).encode()
    file.write_bytes(old)
    before = load_knowledge(file)
    knowledge = await learnt(store, QUERIES)
    new = file.read_bytes()
    assert is_within(old, new)
    assert new.count(b"\r\n") == (new.count(b"\n") if b"\r\n" in old else 0)
    [orders] = (notes for name, notes in knowledge.tables.items() if name.lower() == "t_order")
    assert (orders.filter, orders.columns["total"]) == ("is_deleted = 0", "Yuan")
    assert set(orders.columns) == {"total", "order_status", "created_at"}
    assert "UNION ALL" in knowledge.tables["visits_*"].notes
    assert (knowledge.joins[:-2], knowledge.examples[:-1]) == (before.joins, before.examples)
    assert knowledge.examples[-1].sql == QUERIES.partition("\n")[2]
    await learnt(store, QUERIES)
    assert file.read_bytes() == new


async def test_what_a_person_changes_or_deletes_stays_so(make_store, learnt, file):
    await learnt(make_store(), QUERIES)
    text = file.read_text("utf-8").replace("Unix time", "Epoch").replace("COUNT(*)", "COUNT(1)")
    text = re.sub(r"filter = .*|\[\[joins]]\n.*\n.*|notes = .*", "", text)
    file.write_text(text, "utf-8")
    next_month = "CREATE TABLE visits_2025_03 (id INTEGER PRIMARY KEY, who INTEGER, page TEXT)"
    assert (await learnt(make_store(next_month), QUERIES)).joins == ()
    assert file.read_text("utf-8") == text

    file.write_text(re.sub("# offered: .*", "", text), "utf-8")
    knowledge = await learnt(make_store(), QUERIES)
    assert (len(knowledge.joins), len(knowledge.examples)) == (2, 1)
    assert knowledge.tables["t_order"].columns["created_at"] == "Epoch in milliseconds"


@pytest.mark.parametrize(
    ("own", "suggested"),
    [
        ("", None),
        ("IS_DELETED <> 1", None),
        ("id = 1 OR id = 2", "(id = 1 OR id = 2) AND is_deleted = 0"),
    ],
)
async def test_a_persons_filter_and_join_stand(store, learnt, file, own, suggested):
    file.write_text(
        f'[tables.t_order]\nfilter = "{own}"\n'
        '[[joins]]\nfrom = "T_MEMBER.id"\nto = "t_order.member_id"\n'
    )
    knowledge = await learnt(store)
    assert (knowledge.tables["t_order"].filter, len(knowledge.joins)) == (own, 1)
    found = re.search('# filter = "(.*)"', file.read_text("utf-8"))
    assert (found and found[1]) == suggested


async def test_a_suggestion_works_once_it_is_uncommented(make_store, learnt, file):
    many_to_many = "SELECT 1 FROM t_order o JOIN visits_2025_02 v ON v.who = o.is_test"
    before = await learnt(make_store("UPDATE t_order SET is_deleted = id > 1"), many_to_many)
    file.write_text(re.sub(r"# (\[\[|\w+ = )", r"\1", file.read_text("utf-8")), "utf-8")
    after = load_knowledge(file)
    assert (before.tables["t_order"].filter, len(before.joins)) == ("", 1)
    assert (after.tables["t_order"].filter, len(after.joins)) == ("is_deleted = 0", 2)


async def test_saving_keeps_a_link_and_its_mode_and_yields_to_an_edit(store, file, tmp_path):
    folder = tmp_path / "git"
    folder.mkdir()
    (real := folder / "real.toml").touch(0o640)
    file.symlink_to(real)
    (await learn(store.view(), file, LearningOptions())).file.save()
    assert (file.is_symlink(), real.stat().st_mode & 0o777) == (True, 0o640)
    assert load_knowledge(real).joins

    lesson = await learn(store.view(), file, LearningOptions())
    real.write_text("# Just typed")
    with pytest.raises(InputError, match="has just been changed"):
        lesson.file.save()
    assert (real.read_text(), list(folder.iterdir())) == ("# Just typed", [real])


async def test_a_broken_file_is_left_alone(store, learnt, file):
    file.write_text("notes = ")
    with pytest.raises(ConfigurationError, match="not valid TOML"):
        await learnt(store)
    assert file.read_text() == "notes = "


async def test_odd_characters_in_cells_and_queries_stay_text(make_store, learnt):
    database = make_store("UPDATE sys_dict_data SET dict_label = char(27, 127, 34, 92) || id")
    sql = "SELECT '''', '\x1b'\nFROM t_order"
    knowledge = await learnt(database, f"-- Odd\n{sql}")
    assert knowledge.tables["t_order"].columns["order_status"].startswith('1=\x1b\x7f"\\1')
    assert knowledge.examples[0].sql == sql
