"""Conversations outlast the page, and each has an address."""

import re
import sqlite3
import threading
from contextlib import closing

import pytest
from playwright.sync_api import expect

from tests.app.records.team import TOTAL, Team
from tests.support.browser import ask, button, dialog, editor, open_as, send
from tests.support.scripted_model import Say, run_sql
from tests.support.waiting import wait_until

BUYERS = "SELECT buyer, amount FROM orders ORDER BY id"
SAVED_AT = re.compile(r"As of .*20\d\d")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("team")


@pytest.fixture(scope="module")
def team(scripted_server, folder):
    with Team(scripted_server, folder) as team:
        yield team


def said_before(scripted):
    """The history that the latest question's first model call was sent."""
    return [each["content"] for each in scripted.requests[0]["messages"][1:-1]]


def test_another_browser_finds_the_edit_the_rows_and_the_chart(visitor, team, scripted):
    page = open_as(visitor, team, "boss")
    scripted.say(run_sql(TOTAL), "一共 987,664。")
    turn = ask(page, "总金额是多少？")
    editor(turn).fill(BUYERS)
    button(turn, "Run").click()
    with page.expect_response(lambda reply: reply.request.method == "PATCH"):
        button(turn, "Pie").click()
    assert re.search(r"#data/\w+$", page.url)

    scripted.reset()
    other = open_as(visitor, team, "boss", page.url)
    turn = other.locator(".turn")
    expect(turn.locator(".question")).to_have_text("总金额是多少？")
    expect(editor(turn)).to_have_value(BUYERS)
    expect(turn.locator("td").first).to_have_text("Lotus Tea")
    expect(button(turn, "Pie")).to_have_attribute("aria-pressed", "true")
    expect(turn.locator(".foot")).to_contain_text(SAVED_AT)
    expect(turn.get_by_role("note")).to_contain_text(["before your edit"])
    expect(turn.locator(".answer")).to_be_hidden()
    assert scripted.requests == []

    scripted.say(run_sql(TOTAL), "There.")
    ask(other, "And in all?")
    assert said_before(scripted) == ["总金额是多少？", f"```sql\n{BUYERS}\n```"]
    with other.expect_response(lambda reply: reply.request.method == "DELETE"):
        button(turn.first, "Back to the original SQL").click()
    other.reload()
    expect(editor(turn.first)).to_have_value(TOTAL)
    expect(turn.first.get_by_text("一共 987,664。")).to_be_visible()


def test_a_preview_is_kept_and_opens_in_the_right_tab(visitor, team, scripted):
    page = open_as(visitor, team, "boss")
    page.locator(".tables summary", has_text="goods").click()
    button(page, "Preview rows").click()
    expect(button(page, "Share")).to_be_visible()
    address = page.url
    page.goto("about:blank")
    page.goto(address.replace("#data", "#assistant"))
    expect(page.locator(".turn:visible .result")).to_contain_text("Kettle")
    assert page.url == address


def test_the_list_is_searched_paged_renamed_and_deleted(visitor, team, scripted):
    for number in range(51):
        asked = {"sql": "SELECT 1", "question": f"Question {number}"}
        team.call("kim", "POST", f"/conversations/周报 {number}/turns", asked)
    for number in range(21):
        asked = {"sql": f"SELECT 'cell {number}', 'a'", "question": f"Café {number}"}
        team.call("kim", "POST", "/conversations/周报 7/turns", asked)
    page = open_as(visitor, team, "kim")
    button(page, "Conversations").click()
    titles = page.locator(".entries .name")
    expect(titles).to_have_count(50)
    button(page, "Show more").click()
    expect(titles).to_have_count(51)
    page.get_by_label("Search conversations").fill("ＣＡＦＥ")
    expect(titles).to_have_text(["Question 7"])
    titles.click()
    expect(page.locator(".question")).to_have_count(20)
    button(page, "Show earlier questions").click()
    expect(page.locator(".question").first).to_have_text("Question 7")

    button(page, "Rename").click()
    page.keyboard.insert_text("<b>季度")
    page.keyboard.press("Enter")
    expect(titles).to_have_text(["<b>季度"])
    assert team.call("kim", "GET", "/conversations/周报 7")["title"] == "<b>季度"
    address = page.url
    button(page, "Delete").click()
    button(dialog(page), "Delete").click()
    expect(page.get_by_role("heading", name="Ask your data")).to_be_visible()
    expect(titles).to_have_count(0)
    visitor.expect_console_error("status of 404")
    page.goto(address)
    expect(page.get_by_role("note")).to_contain_text("no such conversation")


def test_the_assistants_steps_come_back(visitor, team, scripted):
    page = open_as(visitor, team, "boss", "#assistant")
    calls = [("calculator", {"expression": "6 * 7"}), ("ask_database", {"question": "Buyers?"})]
    scripted.say(Say(calls=calls), run_sql(BUYERS), "Two.", "Tea and mining.")
    turn = ask(page, "Who buys?")
    with page.expect_response(lambda reply: reply.request.method == "PATCH"):
        button(turn, "Pie").click()
    button(page, "New conversation").click()
    page.get_by_role("link", name=re.compile(r"^Who buys")).click()
    expect(turn.locator(".step > summary code")).to_have_text(["calculator", "ask_database"])
    expect(button(turn, "Pie")).to_have_attribute("aria-pressed", "true")
    expect(turn.locator(".answer")).to_have_text("Tea and mining.")
    scripted.reset()
    scripted.say("Yes.")
    ask(page, "Sure?")
    assert said_before(scripted) == ["Who buys?", "Tea and mining."]


def test_an_answer_ends_in_a_conversation_that_was_left(visitor, team, scripted):
    team.call("steward", "POST", "/conversations/earlier/turns", {"sql": "SELECT 1"})
    page = open_as(visitor, team, "steward")
    button(page, "Conversations").click()
    written = threading.Event()
    scripted.say(run_sql(TOTAL, held_until=written), "Late.")
    send(page, "Slow?")
    slow, earlier = (page.locator(".entries a", has_text=text) for text in ("Slow?", "SELECT 1"))
    expect(slow).to_contain_text("Running…")
    earlier.press("Enter")
    written.set()
    expect(slow).to_contain_text(re.compile(r"20\d\d"))
    expect(earlier).to_be_focused()
    slow.click()
    expect(page.locator(".answer:visible")).to_have_text("Late.")


def test_drafts_survive_a_reload_but_not_a_change_of_person(visitor, team, scripted):
    visitor.expect_console_error("status of 404")
    page = open_as(visitor, team, "boss")
    box = page.get_by_label("Your question")
    box.fill("private draft")
    page.reload()
    expect(box).to_have_value("private draft")

    scripted.say(Say(delay=600))
    send(page, "private question")
    wait_until(lambda: scripted.open_calls)
    page.reload()
    expect(box).to_have_value("private question")
    scripted.say(run_sql(TOTAL), "There.")
    turn = ask(page, "Total?")
    editor(turn).fill("SELECT 'private edit'")
    box.fill("private follow-up")
    page.reload()
    expect(editor(turn)).to_have_value("SELECT 'private edit'")
    expect(turn).to_contain_text("edited and not run")
    expect(box).to_have_value("private follow-up")

    page.request.post(f"{team.url}/sign-in", headers={"Authorization": "Bearer east"})
    page.reload()
    expect(page.get_by_role("heading", name="Ask your data")).to_be_visible()
    expect(box).to_have_value("")
    assert "private" not in page.content() + str(page.context.storage_state())


def test_while_the_store_is_down_the_page_supplies_the_history(visitor, team, folder, scripted):
    visitor.expect_console_error("status of 503")
    page = open_as(visitor, team, "east")
    scripted.say(run_sql(TOTAL), "First.")
    first = ask(page, "One?")

    def rename(old, new):
        with closing(sqlite3.connect(folder / "store.sqlite", timeout=60)) as store:
            store.execute(f"ALTER TABLE {old} RENAME TO {new}")

    rename("askserve_store_turns", "away")
    try:
        scripted.reset()
        scripted.say(run_sql(TOTAL), "Second.")
        second = ask(page, "Two?")
        assert said_before(scripted) == ["One?", f"First.\n\n```sql\n{TOTAL}\n```"]
        expect(second.get_by_role("note").last).to_have_text(re.compile("not saved.*just now.$"))
        expect(button(second, "Share")).to_have_count(0)
        editor(first).fill(BUYERS)
        button(first, "Run").click()
        expect(first.locator("td").first).to_have_text("Lotus Tea")
        expect(first.locator(".foot")).to_contain_text("Not saved")
    finally:
        rename("away", "askserve_store_turns")
    scripted.reset()
    scripted.say(run_sql(TOTAL), "Third.")
    expect(button(ask(page, "Three?"), "Share")).to_be_visible()
    assert said_before(scripted)[::2] == ["One?", "Two?"]


def test_after_a_restart_with_other_rights_a_turn_is_withheld(visitor, team, folder, scripted):
    with Team(scripted, folder, east="west") as before:
        before.ask("east", "Buyers?", BUYERS, "Zebra Mining.", conversation="moved")
    page = open_as(visitor, team, "east", "#data/moved")
    expect(page.get_by_role("note")).to_contain_text("withheld: your access to its data")
    expect(editor(page)).to_have_value(BUYERS)
    button(page, "Run it with your rights now").click()
    expect(page.locator("td").first).to_have_text("Lotus Tea")
    assert "Zebra" not in page.content()
