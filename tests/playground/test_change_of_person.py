"""What a key sees in the page, and what is left when it goes."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.browser import ask, button, editor, open_as, send
from tests.support.scripted_model import Say, run_sql
from tests.support.service import Service
from tests.support.translating_page import open_file
from tests.support.waiting import wait_until

KEYS = """
keys.ann = { key = "ann" }
keys.bob = { key = "bob" }
keys.chat = { key = "chat", routes = ["/assistant"], token_budget = "5/month" }
keys.far = { key = "far", routes = ["/assistant"], token_budget = "5/day" }
keys.typist = { key = "typist", routes = ["/sql"] }
keys.asker = { key = "asker", routes = ["/sql-agent"] }
"""
COUNT_KEPT = """new Promise((resolve) => {
  indexedDB.open("askserve").onsuccess = ({ target }) => {
    const counting = target.result.transaction("work").objectStore("work").count();
    counting.onsuccess = () => resolve(counting.result);
  };
})"""


@pytest.fixture(scope="module")
def locked(scripted_server):
    with Service(scripted_server, toml=KEYS, ASKSERVE_TIMEZONE="UTC") as service:
        yield service


@pytest.fixture
def page(visitor, locked, scripted):
    return visitor.open(locked.url)


def type_key(page, key):
    button(page, "API key").click()
    page.get_by_role("dialog").locator("input").fill(key)
    page.keyboard.press("Enter")


def become(page, key):
    type_key(page, key)
    expect(button(page, key)).to_be_visible()


def test_another_key_finds_no_text_no_history_and_no_run(page, scripted):
    become(page, "ann")
    page.get_by_role("link", name="Translate").click()
    page.get_by_label("Source text").fill("private source")
    button(page, "Glossary and context").click()
    page.get_by_label("Glossary").fill("private = 私")
    page.get_by_label("Context").fill("private context")
    scripted.say("私下的 private 原文")
    button(page, "Translate").click()
    expect(button(page, "Save file")).to_be_enabled()
    wait_until(lambda: page.evaluate(COUNT_KEPT) == 1)
    page.get_by_role("link", name="Assistant").click()
    scripted.say("private answer", Say("private stream", fault="stall"), "Hello.")
    ask(page, "private question")
    expect(send(page, "more")).to_contain_text("private")
    become(page, "bob")
    wait_until(lambda: scripted.open_calls == 0)
    ask(page, "Hi")
    assert "private" not in str(scripted.requests[-1]["messages"][1:])
    page.get_by_role("link", name="Translate").click()
    expect(page.get_by_label("Source text")).to_have_value("")
    assert "private" not in page.content() + str(page.context.storage_state())
    assert page.evaluate(COUNT_KEPT) == 0


def test_forgetting_the_key_leaves_no_file_in_the_browser(page):
    become(page, "ann")
    page.get_by_role("link", name="Translate").click()
    open_file(page, "private.docx", b"private")
    wait_until(lambda: page.evaluate(COUNT_KEPT) == 1)
    button(page, "API key").click()
    button(page, "Forget the key").click()
    expect(button(page, "Enter a key")).to_be_visible()
    assert page.evaluate(COUNT_KEPT) == 0


def test_another_key_finds_no_list_no_pin_and_no_draft(page, scripted):
    become(page, "ann")
    button(page, "Conversations").click()
    scripted.say(run_sql("SELECT 'private cell', 'x'"), "private answer")
    turn = ask(page, "private question")
    button(turn, "Pin").click()
    expect(button(turn, "Unpin")).to_be_visible()
    expect(page.locator(".entries:visible")).to_contain_text("private question")
    editor(turn).fill("SELECT 'private edit'")
    page.get_by_label("Your question").fill("private draft")
    page.get_by_role("link", name="Board").click()
    expect(page.locator(".board")).to_contain_text("private cell")

    become(page, "bob")
    expect(page.get_by_text("Pin a result, and")).to_be_visible()
    page.go_back()
    expect(page.get_by_role("heading", name="Ask your data")).to_be_visible()
    expect(page.locator(".entries :is(li, .empty)").first).to_be_visible()
    expect(page.get_by_label("Your question")).to_have_value("")
    assert page.url.endswith("#data")
    assert "private" not in page.content() + str(page.context.storage_state())


def test_a_question_outlasts_its_askers_session(page, visitor):
    visitor.expect_console_error("status of 404")
    visitor.expect_console_error("status of 401")
    become(page, "ann")
    expect(page.locator(".starter").first).to_be_visible()
    page.context.clear_cookies()
    alert = ask(page, "Too late?").get_by_role("alert")
    expect(alert).to_contain_text("Your session has ended")
    expect(alert).not_to_contain_text("Bearer")
    type_key(page, "ann")
    expect(alert).to_have_count(0)
    expect(page.get_by_label("Your question")).to_have_value("Too late?")


def test_other_tabs_follow_a_change(page, locked, scripted):
    become(page, "ann")
    scripted.say(run_sql("SELECT 'private'"), "Done.")
    ask(page)
    other = page.context.new_page()
    other.goto(locked.url)
    become(other, "bob")
    expect(button(page, "bob")).to_be_visible()
    expect(page.locator(".turn")).to_have_count(0)


def test_a_page_that_missed_the_change_sends_nothing(page, visitor, locked, scripted):
    visitor.expect_console_error("status of 401")
    become(page, "ann")
    expect(page.locator(".starter").first).to_be_visible()
    page.request.post(f"{locked.url}/sign-in", headers={"Authorization": "Bearer bob"})
    send(page, "private question")
    expect(button(page, "bob")).to_be_visible()
    assert scripted.requests == []


def test_langserves_page_shares_the_key_and_forgets_it(page, locked, scripted):
    own_page = f"{locked.url}/translate/playground/"
    page.goto(own_page)
    type_key(page, "ann")
    scripted.say("It is cold.")
    page.get_by_role("textbox", name="Text*").fill("真冷")
    page.get_by_role("textbox", name="Language*").fill("英语")
    button(page, "Start").click()
    expect(page.get_by_text("It is cold.").first).to_be_visible()
    page.goto(locked.url)
    button(page, "API key").click()
    button(page, "Forget the key").click()
    expect(button(page, "Enter a key")).to_be_visible()
    for address in (own_page, f"{locked.url}/docs"):
        page.goto(address)
        expect(button(page, "Enter a key")).to_be_visible()


def test_a_key_whose_check_gets_no_reply_is_not_used(page, visitor):
    visitor.expect_console_error("ERR_FAILED")
    page.route("**/sign-in", lambda route: route.abort())
    type_key(page, "ann")
    expect(page.get_by_role("dialog")).to_contain_text("could not be checked")
    page.reload()
    expect(button(page, "Enter a key")).to_be_visible()


def test_the_page_offers_only_what_a_key_may_use(page, visitor, scripted):
    visitor.expect_console_error("status of 429")
    become(page, "typist")
    expect(ask(page, "SELECT 41 + 1").locator("td")).to_have_text(["42"])
    become(page, "asker")
    scripted.say(run_sql("SELECT 1"), "One.")
    expect(ask(page).locator("td")).to_have_text(["1"])
    expect(button(page, "Run")).to_have_count(0)
    become(page, "chat")
    expect(page.locator("nav a")).to_have_text(["Assistant"])
    expect(page.get_by_text("You may use no tools")).to_be_visible()
    expect(page.locator(".budget")).to_have_text("5 tokens left")
    ask(page)
    expect(page.locator(".budget")).to_have_text("0 tokens left")
    expect(ask(page).get_by_role("alert")).to_contain_text("It resets at")


@pytest.mark.parametrize(("locale", "time"), [("en-US", r", 8:00\sAM\."), ("zh-CN", "日 08:00 ")])
def test_a_spent_budget_says_when_it_resets_by_the_readers_clock(
    visitor, locked, scripted, locale, time
):
    visitor.expect_console_error("status of 429")
    scripted.say("One.")
    page = open_as(visitor, locked, "far", locale=locale, timezone_id="Asia/Shanghai")
    ask(page)
    expect(ask(page).get_by_role("alert")).to_contain_text(re.compile(time))
