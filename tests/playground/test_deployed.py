"""The page as a team meets it: under nginx's path prefix, with keys and several databases."""

import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from playwright.sync_api import expect

from tests.support.browser import ask, button, copy
from tests.support.scripted_model import run_sql
from tests.support.service import Service, environment
from tests.support.waiting import free_port

SETTINGS = """
root_path = "/team/ask"
[databases.wide]
url = "sqlite:///{folder}/wide.db"
[databases."销售"]
url = "sqlite:///{folder}/sales.db"
[databases.shards]
url = "sqlite:///{folder}/shards.db"
[keys.all]
key = "key-for-all"
[keys.words]
key = "key-for-words"
routes = ["/translate"]
rate_limit = "1/hour"
"""
SCHEMAS = {
    "wide.db": "".join(f"CREATE TABLE t{number:03} (c{number} INT);" for number in range(150)),
    "shards.db": "".join(
        f"CREATE TABLE {name} (id INT);" for name in ("a_log_bak", "a_log", "s_202412", "s_202501")
    ),
    "sales.db": 'CREATE TABLE "<b>订 单" ("<i>金额" INT); INSERT INTO "<b>订 单" VALUES (77);',
}
SITE = """
server {{
  listen 127.0.0.1:{port};
  location / {{ return 404; }}
  location /team/ask/ {{
    proxy_pass {upstream}/; proxy_set_header Host $http_host; proxy_buffering off;
  }}
}}
"""


@pytest.fixture(scope="module")
def url(scripted_server, nginx, tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("deployed"), free_port()
    for name, script in SCHEMAS.items():
        with closing(sqlite3.connect(folder / name)) as database:
            database.executescript(f"BEGIN; {script} COMMIT;")
    with (
        Service(scripted_server, toml=SETTINGS.format(folder=folder)) as service,
        nginx(SITE.format(port=port, upstream=service.url), port, folder),
    ):
        yield f"http://127.0.0.1:{port}/team/ask/"


def enter_key(page, key):
    button(page, "API key").click()
    page.get_by_role("dialog").locator("input").fill(key)
    page.keyboard.press("Enter")


@pytest.fixture
def page(visitor, url):
    page = visitor.open(url)
    expect(button(page, "Enter a key")).to_be_visible()
    return page


def test_a_wrong_key_is_refused_and_a_good_one_is_not_stored(page, visitor, url):
    visitor.expect_console_error("status of 401")
    enter_key(page, "wrong")
    expect(page.get_by_role("dialog")).to_contain_text("did not accept")
    page.keyboard.press("Escape")
    enter_key(page, " Bearer ｋｅｙ-for-all ")
    expect(page.get_by_text("150 tables")).to_be_visible()
    page.goto(f"{url}playground/")
    expect(page.get_by_text("150 tables")).to_be_visible()
    assert page.url == f"{url}playground"
    assert "key-for-all" not in str(page.context.storage_state())
    button(page, "API key").click()
    button(page, "Forget the key").click()
    expect(button(page, "Enter a key")).to_be_visible()


def test_each_database_has_its_tables_and_its_conversation(page):
    enter_key(page, "key-for-all")
    tables = page.locator(".tables summary:visible")
    button(page, "Show more").click()
    expect(tables).to_have_count(150)
    database = page.get_by_role("combobox", name="Database")
    database.select_option("销售")
    expect(tables).to_have_text(["<b>订 单"])
    tables.click()
    button(page, "Preview rows").click()
    expect(page.locator(":is(th, td):visible")).to_have_text(["<i>金额", "77"])
    database.select_option("wide")
    expect(page.locator(".turn")).to_be_hidden()
    database.select_option("销售")
    expect(page.locator(".turn")).to_contain_text("77")
    address = page.url
    database.select_option("wide")
    page.goto(address)
    expect(database).to_have_value("销售")


def test_shards_are_one_entry_and_a_copy_comes_last(page):
    enter_key(page, "key-for-all")
    page.get_by_role("combobox", name="Database").select_option("shards")
    tables = page.locator(".tables summary:visible")
    expect(tables).to_have_text(["a_log", "s_*2 shards", "a_log_bakcopy"])
    page.get_by_role("searchbox").fill("202412")
    tables.click()
    expect(page.get_by_text("s_202412 to s_202501. Query several with UNION ALL.")).to_be_visible()


def test_a_confined_key_is_told_its_limits(page, visitor, scripted):
    visitor.expect_console_error("status of 429")
    enter_key(page, "key-for-words")
    expect(page.locator("nav a")).to_have_text(["Translate"])
    scripted.say("你好")
    page.get_by_label("Source text").fill("Hello")
    button(page, "Translate").click()
    expect(page.locator(".output")).to_have_text("你好")
    button(page, "Translate").click()
    expect(page.get_by_role("alert")).to_contain_text("Try again in")


@pytest.mark.parametrize(
    ("language", "program"), [("curl", "bash"), ("Python", sys.executable)], ids=["curl", "python"]
)
def test_copied_code_sends_the_same_request(page, scripted, tmp_path, language, program):
    enter_key(page, "key-for-all")
    expect(page.get_by_text("150 tables")).to_be_visible()
    question = 'It\'s "$HOME" `pwd` \\n\nJSON\n多少？😀'
    scripted.say(run_sql("SELECT COUNT(*) FROM t001"), "None at all.")
    ask(page, question)
    button(page, "Copy as curl / Python").click()
    button(page, language).click()
    code = copy(page, page.get_by_role("dialog"))
    assert "key-for-all" not in code

    scripted.reset()
    scripted.say(run_sql("SELECT COUNT(*) FROM t001"), "None at all.")
    variables = environment(ASKSERVE_API_KEY="key-for-all", no_proxy="127.0.0.1")
    result = subprocess.run(
        [program, "-c", code],
        env=variables,
        cwd=tmp_path,
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert "None at all." in result.stdout, result.stderr
    assert question in scripted.requests[0]["messages"][-1]["content"]
