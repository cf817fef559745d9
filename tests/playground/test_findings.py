"""The page shows no rows without their findings."""

import re

import pytest
from playwright.sync_api import expect

from tests.app.records.team import TOTAL, Team, change
from tests.app.records.test_findings import INSISTS, LINES, TRIPLED
from tests.support.browser import ask, button, dialog, editor, open_as
from tests.support.scripted_model import Say, run_sql

FINDING = re.compile("counted more than once")


@pytest.fixture(scope="module")
def team(scripted_server, tmp_path_factory):
    folder = tmp_path_factory.mktemp("findings")
    team = Team(scripted_server, folder)
    change(folder, LINES)
    with team:
        yield team


def finding_in(part):
    return part.get_by_role("note").filter(has_text=FINDING)


def test_rows_keep_their_finding_while_other_sql_is_typed(visitor, team, scripted):
    page = open_as(visitor, team, "boss")
    page.get_by_label("What to return").select_option("rows")
    scripted.say(*INSISTS)
    turn = ask(page, "Sales")
    editor(turn).fill(TOTAL)
    expect(turn.get_by_text("edited and not run")).to_be_visible()
    expect(finding_in(turn)).to_have_count(1)
    button(turn, "Run").click()
    expect(turn.locator(".result")).to_contain_text("987,664")
    expect(finding_in(turn)).to_have_count(0)


def test_a_doubt_is_said_once_and_first_and_no_figure_is_large(visitor, team, scripted):
    page = open_as(visitor, team, "boss")
    scripted.say(*INSISTS)
    # The answer is in the question's language, and the page's notices are in English.
    turn = ask(page, "销售额是多少？")
    expect(turn.get_by_role("note")).to_have_text([re.compile("[一-鿿]")])
    expect(turn.locator(".doubt .answer")).to_be_visible()
    expect(turn.get_by_role("figure")).to_have_count(0)
    button(turn, "Pin").click()
    expect(button(turn, "Unpin")).to_be_visible()
    page.get_by_role("link", name="Board").click()
    pin = page.locator(".board .card")
    expect(finding_in(pin)).to_have_count(1)
    assert finding_in(pin).bounding_box()["y"] < pin.locator(".result").bounding_box()["y"]
    expect(pin.get_by_role("figure")).to_have_count(0)


def test_an_edit_that_cannot_be_saved_is_checked(visitor, team, scripted):
    page = open_as(visitor, team, "boss")
    scripted.say(run_sql(TOTAL), "There.")
    turn = ask(page, "Income")
    team.call("boss", "DELETE", f"/conversations/{page.url.rpartition('/')[2]}")
    visitor.expect_console_error("status of 404")
    editor(turn).fill(TRIPLED)
    button(turn, "Run").click()
    expect(turn.locator(".foot")).to_contain_text("Not saved")
    expect(finding_in(turn)).to_have_count(1)


def test_of_two_steps_the_one_with_the_finding_is_marked(visitor, team, scripted):
    page = open_as(visitor, team, "boss", "#assistant")
    first, second = (Say(calls=[("ask_database", {"question": each})]) for each in "AB")
    scripted.say(first, *INSISTS[:2], second, run_sql(TOTAL), "Less.", "Both are there.")
    turn = ask(page, "Compare")
    expect(finding_in(turn)).to_have_count(1)
    expect(finding_in(turn.locator(".step").first)).to_have_count(1)
    expect(turn.locator(".step").first.get_by_text("In doubt")).to_have_attribute("title", FINDING)
    expect(turn.locator(".step").last.get_by_text("In doubt")).to_have_count(0)


def test_a_curator_who_tries_a_query_is_told_once(visitor, team):
    turn = team.ask("boss", "Takings", conversation="reviewed")["turn"]
    team.call("boss", "POST", f"/turns/{turn}/feedback", {"correct": False, "sql": TRIPLED})
    page = open_as(visitor, team, "boss", "#review")
    button(page, "Verify…").click()
    button(page, "Run").click()
    expect(dialog(page).locator(".result")).to_contain_text("In doubt")
    expect(dialog(page).locator("td")).to_have_text("987684")
    expect(finding_in(dialog(page))).to_have_count(1)
    button(page, "Verify").click()
    expect(button(page, "Verify anyway")).to_be_visible()
    expect(finding_in(dialog(page))).to_have_count(1)
