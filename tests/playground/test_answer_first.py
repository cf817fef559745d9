"""A turn's order: doubts, the answer and its assumptions, the chart and rows, and the SQL."""

import threading

import pytest
from playwright.sync_api import expect

from tests.app.records.team import TOTAL, Team
from tests.support.browser import ask, button, open_as, send
from tests.support.scripted_model import Say, run_sql

BUYERS = "SELECT buyer, amount FROM orders ORDER BY id"
PHONE = {"viewport": {"width": 360, "height": 640}, "has_touch": True}


@pytest.fixture(scope="module")
def team(scripted_server, tmp_path_factory):
    with Team(scripted_server, tmp_path_factory.mktemp("answers")) as team:
        yield team


def top(part):
    return part.bounding_box()["y"]


def test_the_answer_leads_and_moves_no_row_and_the_sql_stays_as_left(visitor, team, scripted):
    page = open_as(visitor, team, "boss", **PHONE)
    written = threading.Event()
    assumed = "I take a buyer to be a company."
    answer = Say("Zebra Mining bought for 987,654.", held_until=written)
    scripted.say(run_sql(BUYERS, text=assumed), answer)
    turn = send(page, "Who buys?")
    expect(turn.locator("canvas")).to_be_visible()
    before = top(turn.locator(".result"))
    written.set()
    expect(turn.locator(".summary")).to_be_visible()
    expect(turn.locator(".answer")).to_be_in_viewport(ratio=1)
    assert top(turn.locator(".result")) == before
    parts = (".answer", ".assumptions li", "canvas", ".table", ".sql")
    tops = [top(turn.locator(part)) for part in parts]
    assert tops == sorted(tops)
    expect(turn.locator(".assumptions li")).to_have_text([assumed])

    sql = turn.get_by_role("textbox", name="SQL")
    expect(sql).to_be_hidden()
    button(turn, "SQL").tap()
    page.reload()
    expect(sql).to_be_visible()
    button(turn, "SQL").tap()
    scripted.say(run_sql(TOTAL), "There.")
    expect(button(ask(page, "In all?"), "SQL")).to_have_attribute("aria-expanded", "false")


def test_options_outlast_a_reload_and_ask_the_next_question(visitor, team, scripted):
    page = open_as(visitor, team, "boss")
    scripted.say("Which region do you mean?\n\n- East\n- West")
    ask(page, "Sales there?")
    page.reload()
    options = page.get_by_role("group", name="Choices").get_by_role("button")
    expect(options).to_have_text(["East", "West"])
    scripted.say(run_sql(TOTAL), "There.")
    options.last.click()
    expect(page.locator(".question")).to_have_text(["Sales there?", "West"])
    expect(page.locator(".answer").last).to_have_text("There.")
    expect(options).to_have_count(0)


def test_the_pages_own_history_is_what_the_store_would_tell(visitor, team, scripted):
    page = open_as(visitor, team, "boss")
    scripted.say(run_sql(TOTAL, text="I take sales to be the amounts."), "There.")
    ask(page, "Sales?")
    scripted.reset()
    scripted.say("No.")
    with page.expect_request("**/stream") as sent:
        ask(page, "More?")
    told = sent.value.post_data_json["input"]["fallback_history"][1]["content"]
    assert "Assumption: I take sales" in told
    assert told in [message["content"] for message in scripted.requests[0]["messages"]]
