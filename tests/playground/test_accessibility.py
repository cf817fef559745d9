"""axe-core on every view in both themes, and the way to the question box."""

import pytest
from axe_playwright_python.base import AXE_SCRIPT
from playwright.sync_api import expect

from tests.app.records.team import DATA, Team, change
from tests.support.browser import ask, button, dialog, editor, open_as
from tests.support.scripted_model import Fail, Say, run_sql

BUYERS = "SELECT buyer, amount FROM orders"
VIOLATIONS = """async (options) =>
  (await axe.run({ resultTypes: ["violations"], ...options })).violations"""
# A theme changes nothing but colours.
THEMES = {"dark": {"runOnly": ["color-contrast", "link-in-text-block"]}, "light": {}}


@pytest.fixture(scope="module")
def team(scripted_server, tmp_path_factory):
    folder = tmp_path_factory.mktemp("team")
    many = "".join(f"CREATE TABLE t{number:03}x (c{number} INT);" for number in range(900))
    change(folder, f"BEGIN; {DATA} {many} COMMIT;")
    with Team(scripted_server, folder) as team:
        yield team


def findings(page):
    found = []
    if not page.evaluate("'axe' in window"):
        page.evaluate(AXE_SCRIPT)
    for theme, options in THEMES.items():
        page.emulate_media(color_scheme=theme)
        expect(page.locator("html")).to_have_attribute("data-theme", theme)
        for violation in page.evaluate(VIOLATIONS, options):
            if violation["impact"] in ("serious", "critical"):
                found += [(theme, violation["id"], node["html"]) for node in violation["nodes"]]
    return found


def test_no_view_has_a_serious_finding(visitor, team, scripted):
    assert findings_of_sign_in(visitor, team) == []
    page = open_as(visitor, team, "boss")
    page.get_by_label("Search tables and columns").fill("buyer")
    page.locator(".tables summary").click()
    expect(page.locator(".starter").first).to_be_visible()
    assert findings(page) == []

    scripted.say(
        run_sql("SELECT nothing"), run_sql(BUYERS), "Zebra Mining has **987,654**.", Fail(401)
    )
    turn = ask(page)
    turn.locator(".step summary").click()
    turn.locator(".claim").click()
    button(turn, "Pin").click()
    ask(page)
    button(page, "Conversations").click()
    expect(page.locator(".entries li")).to_have_count(1)
    assert findings(page) == []
    button(turn, "Share").click()
    button(page, "Create link").click()
    link = page.get_by_label("Link", exact=True).input_value()
    page.keyboard.press("Escape")
    editor(turn).fill("SELECT 1")
    assert findings(page) == []
    button(turn, "This is wrong").click()
    assert findings(page) == []
    button(page, "Send for review").click()
    expect(dialog(page)).to_have_count(0)

    page.get_by_role("link", name="Assistant").click()
    expect(page.get_by_role("heading", name="How can I help?")).to_be_visible()
    calls = [("calculator", {"expression": "1 / 0"}), ("ask_database", {"question": "Who?"})]
    scripted.say(
        Say(calls=calls),
        run_sql(BUYERS),
        "# Who\n\n- [a](https://a.test)\n\n|buyer|amount|\n|-|-|\n|Lotus Tea|10|",
    )
    expect(ask(page).locator(".answer td .claim")).to_have_text("10")
    assert findings(page) == []

    team.call("boss", "POST", "/databases/shop/verified", {"question": "Who?", "sql": BUYERS})
    for address, part in [
        ("#translate", "textarea"),
        ("#board", "canvas"),
        ("#board/links", ".records li"),
        (link[link.index("#") :], "canvas"),
        ("#review", ".records li"),
        ("#review/verified", ".records li"),
    ]:
        page.goto(f"{team.url}/playground{address}")
        expect(page.locator(f"main {part}:visible").first).to_be_visible()
        assert findings(page) == [], address


def findings_of_sign_in(visitor, team):
    page = visitor.open(team.url)
    expect(button(page, "Enter a key")).to_be_visible()
    return findings(page)


def test_the_question_box_is_a_few_keys_away_from_900_tables(visitor, team):
    page = open_as(visitor, team, "boss")
    tables, box = page.locator(".tables summary"), page.get_by_label("Your question")
    expect(tables).to_have_count(100)
    page.keyboard.press("Tab")
    expect(button(page, "Skip to the content")).to_be_in_viewport()
    page.keyboard.press("Enter")
    expect(box).to_be_focused()

    page.get_by_label("Search tables and columns").focus()
    for key, reached in [("Tab", 0), ("ArrowDown", 1), ("End", 99), ("ArrowUp", 98)]:
        page.keyboard.press(key)
        expect(tables.nth(reached)).to_be_focused()
    # "Show more", the starters, and "Upload a file".
    for _ in range(3 + page.locator(".starter").count()):
        page.keyboard.press("Tab")
    expect(box).to_be_focused()
