"""What is shown belongs together, and nothing that was typed is lost."""

import re
import threading

import pytest
from playwright.sync_api import expect

from tests.support.browser import ENDLESS, ask, button, editor, send
from tests.support.scripted_model import Fail, Say, run_sql
from tests.support.waiting import wait_until


def city(name):
    return f"SELECT '{name}' AS city, 'x' AS note"


def last_question(scripted):
    return scripted.requests[-1]["messages"][-1]["content"]


@pytest.fixture
def assistant(visitor, service):
    return visitor.open(f"{service.url}/playground#assistant")


def test_try_again_runs_the_sql_that_is_shown(page, visitor, scripted):
    visitor.expect_console_error("status of 422")
    visitor.expect_console_error("ERR_INTERNET_DISCONNECTED")
    scripted.say(run_sql(city("广州")), "There.")
    turn = ask(page)
    editor(turn).fill("SELECT cty FROM customers")
    button(turn, "Run").click()
    expect(turn.get_by_role("alert")).to_contain_text("cty")
    editor(turn).fill(city("深圳"))
    button(turn, "Try again").click()
    expect(turn.locator("td").first).to_have_text("深圳")

    page.context.set_offline(True)
    editor(turn).fill(city("Shanghai"))
    button(turn, "Run").click()
    expect(turn.get_by_role("alert")).to_contain_text("cannot be reached")
    expect(turn.locator("table")).to_be_hidden()
    page.context.set_offline(False)
    editor(turn).fill(city("北京"))
    button(turn, "Try again").click()
    expect(turn.locator("td").first).to_have_text("北京")


def test_sql_that_was_not_run_is_marked_and_there_is_a_way_back(page, scripted):
    scripted.say(run_sql(city("上海")), "There.")
    turn = ask(page)
    notes = turn.get_by_role("note")
    editor(turn).fill(city("北京"))
    expect(notes).to_have_text([re.compile("edited and not run")])
    expect(turn.locator(".answer.stale")).to_be_visible()
    expect(button(turn, "Download CSV")).to_be_disabled()
    expect(button(turn, "Share")).to_be_hidden()
    button(turn, "Run").click()
    expect(turn.locator("td").first).to_have_text("北京")
    expect(notes).to_have_text([re.compile("before your edit")])
    expect(turn.locator(".answer")).to_be_hidden()

    button(turn, "Back to the original SQL").click()
    expect(editor(turn)).to_have_value(city("上海"))
    expect(turn.locator("td").first).to_have_text("上海")
    expect(notes).to_have_count(0)
    expect(button(turn, "Download CSV")).to_be_enabled()
    button(turn, "Back to your edit").click()
    expect(editor(turn)).to_have_value(city("北京"))


def test_an_answer_is_folded_away_when_the_same_sql_gives_other_rows(page, scripted):
    scripted.say(run_sql("SELECT hex(randomblob(16)) AS a, 'b' AS b"), "It is random.")
    turn = ask(page)
    editor(turn).press("Control+Enter")
    expect(turn.get_by_role("note")).to_contain_text(["rows have changed"])
    expect(turn.locator(".answer")).to_be_hidden()
    turn.get_by_text("rows have changed").click()
    expect(turn.locator(".answer")).to_be_visible()


def test_the_status_tells_writing_from_running(page, scripted):
    written = threading.Event()
    scripted.say(run_sql(ENDLESS, held_until=written))
    turn = send(page, "Slow?")
    expect(turn.locator(".progress")).to_contain_text("Writing the query")
    written.set()
    expect(turn.locator(".progress")).to_contain_text("Running the query")


def test_a_question_comes_back_after_a_stop_and_is_tried_as_corrected(page, scripted):
    box = page.get_by_label("Your question")
    scripted.say(Say(delay=600))
    box.fill("Most stok?")
    button(page, "Send").dblclick()
    wait_until(lambda: scripted.open_calls == 1)
    button(page, "Stop").dblclick()
    wait_until(lambda: scripted.open_calls == 0)
    expect(box).to_have_value("Most stok?")

    button(page, "Try again").click()
    wait_until(lambda: scripted.open_calls == 1)
    expect(box).to_have_value("")
    page.keyboard.press("Escape")
    expect(box).to_have_value("Most stok?")
    expect(page.locator(".turn")).to_have_count(1)

    scripted.say("Pens.")
    box.fill("Most stock?")
    button(page, "Try again").click()
    expect(page.locator(".answer").last).to_have_text("Pens.")
    assert "Most stock?" in last_question(scripted)


def test_a_question_comes_back_when_it_is_too_long_or_its_tool_fails(assistant, visitor, scripted):
    visitor.expect_console_error("status of 422")
    box = assistant.get_by_label("Your question")
    long = "长" * 20_001
    expect(button(ask(assistant, long), "Try again")).to_be_visible()
    expect(box).to_have_value(long)

    scripted.say(Say(calls=[("calculator", {"expression": "1 / 0"})]), "It failed.", "Better.")
    turn = ask(assistant, "Divide")
    expect(box).to_have_value("Divide")
    button(turn, "Try again").click()
    expect(assistant.locator(".answer").last).to_have_text("Better.")
    assert last_question(scripted) == "Divide"


def test_a_new_conversation_can_be_undone_and_loses_no_answer(assistant, scripted):
    scripted.say(Fail(401))
    ask(assistant, "Never saved")
    button(assistant, "New conversation").click()
    assistant.get_by_role("link", name="Back to “Never saved”").click()
    expect(assistant.locator(".question")).to_have_text("Never saved")

    answered = threading.Event()
    scripted.say(Say("Late.", held_until=answered))
    turn = send(assistant, "Slow")
    expect(button(assistant, "Try again")).to_be_disabled()
    button(assistant, "New conversation").click()
    expect(button(assistant, "Send")).to_be_visible()
    answered.set()
    assistant.go_back()
    expect(turn.locator(".answer")).to_have_text("Late.")


def test_a_preview_works_while_an_answer_is_written(page, scripted):
    scripted.say(Say(delay=600))
    send(page, "Slow?")
    page.locator(".tables summary", has_text="products").click()
    button(page, "Preview rows").click()
    expect(page.locator(".result .bar")).to_contain_text("42 rows")
    expect(button(page, "Stop")).to_be_visible()


def test_a_running_tool_is_shown_and_steps_behind_it_outlast_a_stop(assistant, scripted):
    calls = [("ask_database", {"question": "Slow?"}), ("calculator", {"expression": "6 * 7"})]
    scripted.say(Say(calls=calls), Say(delay=600))
    turn = send(assistant, "Both")
    slow, quick = (turn.locator(".step", has_text=name) for name, _ in calls)
    expect(slow).to_contain_text("Running…")
    expect(turn.locator(".progress")).to_contain_text("Running ask_database…")
    quick.locator("summary").click()
    expect(quick).to_contain_text("42")
    turn.locator(".question").click()
    assistant.keyboard.press("Escape")
    expect(slow).to_contain_text("Stopped")
    expect(quick).to_contain_text("42")


def test_ask_database_shows_what_ask_data_does(assistant, scripted):
    sql = "SELECT status, COUNT(*) AS n FROM orders GROUP BY 1"
    scripted.say(Say(calls=[("ask_database", {"question": "Orders?"})]), run_sql(sql), "Done.")
    step = ask(assistant).locator(".step")
    expect(editor(step)).to_have_value(sql)
    for part in (step.locator("table"), step.locator("canvas"), button(step, "Download CSV")):
        expect(part).to_be_visible()
    expect(step).not_to_contain_text("model_calls")
