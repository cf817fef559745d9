"""Shared links, the board, feedback and verified queries, as a team uses them."""

import json
import tomllib

import pytest
from playwright.sync_api import expect

from tests.app.records.team import TOTAL, Team, change
from tests.support.browser import ask, button, copy, dialog, download, editor, open_as
from tests.support.scripted_model import Say, run_sql

BUYERS = "SELECT buyer, amount FROM orders ORDER BY id"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("team")


@pytest.fixture(scope="module")
def team(scripted_server, folder):
    with Team(scripted_server, folder) as team:
        yield team


def test_a_link_outlasts_a_sign_in_shows_the_viewers_rows_and_is_revoked(visitor, team, scripted):
    page = open_as(visitor, team, "boss")
    scripted.say(run_sql(BUYERS), "Zebra Mining leads.")
    turn = ask(page, "Who buys?")
    button(turn, "Share").click()
    dialog(page).get_by_label("Title").fill("买家")
    button(page, "Create link").click()
    link = copy(page, dialog(page))

    scripted.reset()
    colleague = visitor.open(link)
    button(colleague, "Enter a key").click()
    dialog(colleague).locator("input").fill("east")
    colleague.keyboard.press("Enter")
    expect(colleague.get_by_role("heading", name="买家")).to_be_visible()
    expect(colleague.locator("main")).to_contain_text("Shared by boss")
    expect(colleague.locator("td").first).to_have_text("Lotus Tea")
    expect(button(colleague, "Revoke")).to_have_count(0)
    assert "Zebra" not in colleague.content() and scripted.requests == []

    page.reload()
    button(turn, "Shared").click()
    button(page, "Revoke the link").click()
    expect(button(turn, "Share")).to_be_visible()
    visitor.expect_console_error("status of 404")
    button(colleague, "Refresh").click()
    expect(colleague.get_by_role("heading", name="This link leads nowhere")).to_be_visible()


def test_the_board_has_todays_rows_and_the_authors_links(visitor, team, folder, scripted):
    change(folder, "CREATE TABLE stock (item, n INT); INSERT INTO stock VALUES ('a', 1), ('b', 2)")
    page = open_as(visitor, team, "boss", "#assistant")
    asks = Say(calls=[("ask_database", {"question": "Stock?"})])
    scripted.say(asks, run_sql("SELECT item, n FROM stock"), "Two items.")
    turn = ask(page)
    button(turn, "Pie").click()
    button(turn, "Pin").click()
    expect(button(turn, "Unpin")).to_be_visible()
    button(turn, "Share").click()
    button(page, "Create link").click()
    expect(page.get_by_label("Link", exact=True)).to_be_focused()
    page.keyboard.press("Escape")

    change(folder, "INSERT INTO stock VALUES ('today', 3)")
    page.get_by_role("link", name="Board").click()
    pin = page.locator(".board > li")
    expect(pin.locator("table")).to_contain_text("today")
    expect(button(pin, "Pie")).to_have_attribute("aria-pressed", "true")
    with page.expect_response(lambda reply: reply.request.method == "PATCH"):
        button(pin, "Bar").click()
    button(pin, "Rename").click()
    page.keyboard.insert_text("库存")
    page.keyboard.press("Enter")
    expect(dialog(page)).to_have_count(0)
    with page.expect_response("**/pins/*"):
        button(page, "Refresh").click()
    expect(pin.get_by_role("heading")).to_have_text("库存")
    expect(button(pin, "Bar")).to_have_attribute("aria-pressed", "true")
    button(pin, "Unpin").click()
    button(dialog(page), "Unpin").click()
    expect(page.get_by_text("Pin a result, and")).to_be_visible()

    page.get_by_role("link", name="Shared links").click()
    button(page, "Revoke").click()
    button(dialog(page), "Revoke").click()
    expect(page.get_by_text("You have shared no links")).to_be_visible()
    page.get_by_role("link", name="Assistant").click()
    expect(turn.locator(".links")).to_have_text("PinShare")


def test_a_correction_becomes_a_verified_query_and_is_mended(visitor, team, folder, scripted):
    question, fixed = "Total last month?", f"{TOTAL} WHERE '2026-01-01' > ''"
    page = open_as(visitor, team, "east")
    expect(page.locator("nav a")).to_have_text(["Ask data", "Translate", "Assistant", "Board"])
    scripted.say(run_sql(BUYERS), "There.")
    turn = ask(page, question)
    editor(turn).fill(fixed)
    button(turn, "This is wrong").click()
    dialog(page).get_by_label("Comment").fill("要的是合计")
    button(page, "Send for review").click()
    expect(turn).to_contain_text("Sent for review")
    page.reload()
    expect(button(turn, "This is wrong")).to_have_attribute("aria-pressed", "true")

    curator = open_as(visitor, team, "boss", "#review")
    entry = curator.locator(".records > li:visible")
    expect(entry).to_contain_text("要的是合计")
    expect(entry.get_by_label("Corrected SQL")).to_have_value(fixed)
    button(entry, "Verify…").click()
    button(curator, "Verify").click()
    expect(dialog(curator).get_by_role("note")).to_contain_text("fixes a date (2026)")
    assert team.call("boss", "GET", "/databases/shop/verified")["verified"] == []
    change(folder, "CREATE TABLE totals (total INT); INSERT INTO totals VALUES (77)")
    editor(dialog(curator)).fill("SELECT total FROM totals")
    button(curator, "Run").click()
    expect(dialog(curator).locator(".result")).to_contain_text("77")
    button(curator, "Verify").click()
    expect(curator.get_by_text("Nothing is waiting")).to_be_visible()

    scripted.reset()
    button(page, "New conversation").click()
    page.get_by_label("What to return").select_option("rows")
    turn = ask(page, "total LAST month")
    expect(turn.get_by_text("Verified", exact=True)).to_be_visible()
    assert scripted.requests == []
    editor(turn).fill(TOTAL)
    expect(turn.get_by_text("Verified", exact=True)).to_be_hidden()

    change(folder, "DROP TABLE totals")
    team.ask("boss", question)
    curator.reload()
    expect(entry).to_contain_text("no longer runs")
    button(entry, "Mend…").click()
    editor(dialog(curator)).fill(fixed)
    button(curator, "Verify").click()
    button(curator, "Verify anyway").click()
    expect(entry).to_have_count(0)
    assert team.ask("boss", question, None)["verified"]


def test_a_right_answer_takes_one_click_and_can_be_dismissed(visitor, team, scripted):
    page = open_as(visitor, team, "boss")
    scripted.say(run_sql(TOTAL), "There.")
    button(ask(page, "Plain total?"), "This is right").click()
    expect(button(page, "Add a comment")).to_be_visible()
    page.get_by_role("link", name="Review").click()
    entry = page.locator(".records > li", has_text="Plain total?")
    expect(entry.locator(".tag")).to_have_text("Right")
    button(entry, "Dismiss").click()
    expect(entry).to_have_count(0)
    assert "Plain total?" not in str(team.call("boss", "GET", "/databases/shop/review"))


def test_verified_queries_are_imported_searched_changed_and_exported(visitor, team):
    examples = {
        "买家有哪些？": BUYERS,
        "Broken?": "SELECT nothing",
        "Goods?": "SELECT * FROM goods",
    }
    text = "".join(
        f'[[examples]]\r\nquestion = "{q}"\r\nsql = "{s}"\r\n' for q, s in examples.items()
    )
    page = open_as(visitor, team, "boss", "#review/verified")
    button(page, "Import…").click()
    for encoding, outcome in [
        ("gbk", "Save it as UTF-8"),
        ("utf-8-sig", "2 queries were imported"),
    ]:
        file = {"name": "k.toml", "mimeType": "text/plain", "buffer": text.encode(encoding)}
        dialog(page).locator("input").set_input_files(file)
        button(page, "Import").click()
        expect(page.locator("dialog[open]")).to_contain_text(outcome)
    expect(dialog(page).locator("dt")).to_have_text(["Broken?"])
    button(page, "Done").click()

    entries = page.locator(".records > li:visible")
    search = page.get_by_label("Search questions and SQL")
    search.fill("ＧＯＯＤＳ")
    expect(entries.get_by_role("heading")).to_have_text(["Goods?"])
    button(entries, "Delete").click()
    button(dialog(page), "Delete").click()
    expect(entries).to_have_count(0)
    search.fill("买家")
    button(entries, "Change…").click()
    dialog(page).get_by_label("Question").fill("买家是谁？")
    button(page, "Verify").click()
    expect(entries.get_by_role("heading")).to_have_text(["买家是谁？"])

    def export(form):
        button(page, "Export…").click()
        dialog(page).get_by_role("combobox").select_option(form)
        return download(page, "Download")[1].decode()

    exported = {each["question"] for each in tomllib.loads(export("knowledge"))["examples"]}
    assert exported - {"Total last month?"} == {"买家是谁？"}
    assert json.loads(export("eval").splitlines()[-1])["sql"] == BUYERS
