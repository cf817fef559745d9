"""A turn's order: doubts, the answer and its assumptions, the chart and rows, and the SQL."""

import threading

import pytest
from playwright.sync_api import expect

from tests.app.records.team import TOTAL, Team
from tests.support.browser import ask, button, editor, open_as, send
from tests.support.scripted_model import Say, run_sql

BUYERS = "SELECT buyer, amount FROM orders ORDER BY id"
ASKED = {"question": "Total?", "conversation": "traced"}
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
    assumed = "I take a `buyer` to be a company."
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
    expect(turn.locator(".assumptions li")).to_have_text([assumed.replace("`", "")])

    turn.locator(".claim").tap()
    expect(turn.locator("td.marked")).to_have_text("987654")
    expect(turn.locator("td.marked")).to_be_in_viewport()
    button(turn, "Back to the answer").tap()
    expect(turn.locator(".claim")).to_be_in_viewport()

    sql = turn.get_by_role("textbox", name="SQL")
    expect(sql).to_be_hidden()
    button(turn, "SQL").tap()
    page.reload()
    expect(sql).to_be_visible()
    button(turn, "SQL").tap()
    scripted.say(run_sql(TOTAL), "There.")
    expect(button(ask(page, "In all?"), "SQL")).to_have_attribute("aria-expanded", "false")


def test_rows_that_are_being_read_hold_still_under_a_long_answer(visitor, team, scripted):
    page = open_as(visitor, team, "boss", **PHONE)
    written = threading.Event()
    scripted.say(run_sql(BUYERS), Say("The buyers are listed below. " * 12, held_until=written))
    turn = send(page, "Who buys?")
    button(turn, "Pie").tap()
    before = top(turn.locator(".result"))
    written.set()
    expect(turn.locator(".summary")).to_be_visible()
    assert turn.locator(".answer").bounding_box()["height"] > 150
    page.evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")
    assert top(turn.locator(".result")) == pytest.approx(before, abs=2)


def test_a_number_leads_to_its_cell_when_saved_or_shared_but_not_after_an_edit(
    visitor, team, scripted
):
    scripted.say(run_sql(TOTAL), "🎉 The total is **987,664**.")
    saved = team.call("boss", "POST", "/sql-agent/invoke", {"input": ASKED})["output"]["turn"]
    page = open_as(visitor, team, "boss", team.call("boss", "POST", f"/turns/{saved}/share")["url"])
    for _ in ("shared", "saved"):
        button(page, "987,664, show its source").click()
        expect(page.get_by_role("figure").locator("td.marked")).to_have_text("987,664")
        page.goto(f"{team.url}/playground#data/traced")
        expect(page.locator(".question")).to_be_visible()
    turn = page.locator(".turn")
    editor(turn).fill(BUYERS)
    button(turn, "Run").click()
    expect(turn.locator("td").first).to_have_text("Lotus Tea")
    expect(turn.locator(".answer")).to_be_hidden()
    expect(turn.locator(".claim, .marked, .source")).to_have_count(0)
    button(turn, "Back to the original SQL").click()
    turn.locator(".claim").click()
    expect(turn.locator("td.marked")).to_have_text("987,664")


def test_the_assistants_numbers_lead_into_their_steps(visitor, team, scripted):
    page = open_as(visitor, team, "boss", "#assistant")
    first, second = (Say(calls=[("ask_database", {"question": q, "mode": "rows"})]) for q in "AB")
    tripled = Say(calls=[("calculator", {"expression": "25 * 3"})])
    answer = "The total is 987,665. Lotus Tea bought for 10. The product is 75."
    scripted.say(
        first,
        run_sql("SELECT SUM(amount) + 1 AS total FROM orders"),
        tripled,
        second,
        run_sql(BUYERS),
        answer,
    )
    turn = ask(page, "Sales, and 25 times 3?")
    steps = turn.locator(".step")
    assert top(turn.locator(".answer")) < top(steps.first)
    steps.last.locator("summary").click()
    for number, step in [("10", 2), ("987,665", 0)]:
        button(turn, f"{number}, show its source").click()
        expect(steps.nth(step).locator("td.marked")).to_have_text(number)
        expect(turn.locator("td.marked")).to_be_in_viewport()
    button(turn, "75, show its source").click()
    expect(steps.nth(1).locator(".source")).to_be_in_viewport()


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
