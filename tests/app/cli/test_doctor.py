import re

import pytest
from sqlalchemy import make_url

from tests.support import database_servers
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


def test_a_sound_set_up_passes(scripted):
    scripted.say(Say(calls=[("report_ready", {"ready": True})]))
    result = run_cli("doctor", model=scripted)
    assert result.returncode == 0, result.stderr
    assert "scripted answers and calls tools" in result.stdout
    assert "Visible tables and views: 4." in result.stdout
    assert "warning" not in result.stdout


def test_a_fallback_does_not_hide_a_broken_model_nor_one_fault_the_next(scripted):
    scripted.script = lambda body: Fail(401) if body["model"] == "scripted" else "Ready."
    url = f"mysql://reader:database-secret@127.0.0.1:{free_port()}/shop"
    result = run_cli("doctor", "--database", url, model=scripted, ASKSERVE_FALLBACK_MODEL="spare")
    assert result.returncode == 1
    assert re.findall(r"(?m)^  (\w+)", result.stdout) == ["FAILED", "ok", "FAILED"]
    assert "database-secret" not in result.stdout + result.stderr


def test_it_names_what_is_out_of_date_in_a_knowledge_file(scripted, tmp_path):
    scripted.say("Ready.")
    (tmp_path / "shop.toml").write_text(KNOWLEDGE, "utf-8")
    result = run_cli("doctor", model=scripted, ASKSERVE_KNOWLEDGE=tmp_path / "shop.toml")
    assert result.returncode == 1
    assert re.search("warning .*products.colour", result.stdout)
    assert re.search("FAILED .*哪些颜色？.*no such column: colour", result.stdout)
    assert "Examples that run: 1 of 2." in result.stdout


def test_it_names_a_hidden_column_that_is_misspelt(scripted, tmp_path):
    scripted.say("Ready.")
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
    scripted.say("Ready.")
    url = request.getfixturevalue(server)
    assert "products (42 rows)" in run_cli("sample-db", url).stdout
    again = run_cli("sample-db", url)
    assert (again.returncode, "nothing was changed" in again.stderr) == (1, True)

    report = run_cli("doctor", "--database", url, model=scripted).stdout
    assert "The account can do more than read" in report
    grant = report.replace("askserve_reader", "doctors_reader")
    database_servers.run_sql(url, *re.findall(r"(?m)^ +((?:CREATE|GRANT) .*);$", grant))
    reader = make_url(url).set(username="doctors_reader", password="choose-a-password")
    result = run_cli("doctor", "--database", reader.render_as_string(False), model=scripted)
    assert (result.returncode, "warning" in result.stdout) == (0, False), result.stdout
    assert "Visible tables and views: 4." in result.stdout
