import re
import sqlite3
from contextlib import closing

import pytest

from chains.sql import load_knowledge
from tests.support.notices import notice
from tests.support.service import run_cli

SHOP = """
CREATE TABLE members (id INTEGER PRIMARY KEY, name TEXT);
CREATE TABLE orders (id INTEGER PRIMARY KEY, member_id INTEGER, deleted INTEGER);
INSERT INTO members VALUES (1, 'Ann'), (2, 'Bo');
INSERT INTO orders VALUES (1, 1, 0), (2, 1, 0), (3, 2, 1);
"""
PAST = "-- 有多少订单？\nSELECT COUNT(*) FROM orders;\nSELECT name FROM members;\nDROP TABLE orders"


@pytest.fixture
def folder(tmp_path):
    with closing(sqlite3.connect(tmp_path / "shop.db")) as connection:
        connection.executescript(SHOP)
    (tmp_path / "past.sql").write_text(PAST, "utf-8")
    return tmp_path


def test_it_drafts_a_file_with_no_model_and_says_how_to_use_it(folder, scripted):
    arguments = "learn", "--database", "shop.db", "--queries", "past.sql"
    file = folder / "shop.knowledge.toml"
    trial = run_cli(*arguments, "--dry-run", cwd=folder, model=scripted)
    assert '+filter = "deleted = 0"' in trial.stdout
    assert (file.exists(), scripted.requests) == (False, [])

    result = run_cli(*arguments, cwd=folder)
    assert result.returncode == 0, result.stderr
    assert "1 filter, 1 join, 1 example." in result.stderr
    assert re.search(f"1 {notice('learn.not_a_query').pattern}", result.stderr)
    assert f"ASKSERVE_KNOWLEDGE={file}" in result.stderr
    assert load_knowledge(file).examples[0].question == "有多少订单？"


def test_it_makes_the_configured_file_with_a_model(folder, scripted):
    scripted.script = lambda _: "Who is there?"
    settings = '[databases.shop]\nurl = "sqlite:///shop.db"\nknowledge = "ours.toml"'
    (folder / "askserve.toml").write_text(settings)
    result = run_cli("learn", "--queries", "past.sql", "--with-model", cwd=folder, model=scripted)
    assert (result.returncode, "To use it" in result.stderr) == (0, False), result.stderr
    assert load_knowledge(folder / "ours.toml").examples[1].question == "Who is there?"


def test_a_folder_that_is_missing_is_named_before_any_work(folder):
    result = run_cli("learn", "--database", "shop.db", "--output", "absent/a.toml", cwd=folder)
    assert (result.returncode, "Learning" in result.stderr) == (1, False)
    assert notice("terminal.no_folder", folder="absent").search(result.stderr)


def test_doctor_checks_stated_joins_and_standing_filters(folder, scripted):
    scripted.script = lambda _: "Hello."
    (folder / "ours.toml").write_text(
        """tables.orders.filter = "deleted = 7 AND rowid > 0"
        tables.members.filter = '"gone" = 0'
        joins = [{ from = "orders.buyer", to = "members.id" }]"""
    )
    report = run_cli(
        "doctor",
        "--database",
        "shop.db",
        cwd=folder,
        model=scripted,
        ASKSERVE_KNOWLEDGE="ours.toml",
    ).stdout
    assert re.search("FAILED .*joins .*: orders.buyer\n", report)
    assert re.search("FAILED .*filter of members .*no such column: gone", report)
    assert re.search("warning .*filter of orders keeps none", report)
    assert notice("doctor.filter_unusable", table="orders").search(report)
    assert notice("doctor.filters", ran=1, total=2).search(report)
