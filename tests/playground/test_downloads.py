"""Every result can be taken away whole, and a part never passes for the whole."""

import pytest
from playwright.sync_api import expect

from tests.app.records.team import Team
from tests.database.helpers import product
from tests.export.cases import CELLS
from tests.export.files import read_csv, read_workbook
from tests.support.browser import ENDLESS, ask, button, copy, dialog, download, open_as
from tests.support.scripted_model import Say, run_sql
from tests.support.waiting import wait_until

# 100 rows for each order that the caller may see.
MANY = product("buyer, d0.n", 2) + ", orders"


@pytest.fixture(scope="module")
def team(scripted_server, tmp_path_factory):
    limits = {"ASKSERVE_MAX_ROWS": 5, "ASKSERVE_MAX_EXPORT_ROWS": 200}
    with Team(scripted_server, tmp_path_factory.mktemp("team"), **limits) as team:
        yield team


def test_the_pages_csv_is_the_services(visitor, team):
    text = open_as(visitor, team, "boss").evaluate(
        """async (cells) => (await import("/playground/js/results/csv.js")).toCsv(
            cells.map(([type]) => ({ name: "@name", type })), [cells.map(([, value]) => value)])""",
        [list(each) for each in CELLS],
    )
    header, row = read_csv(text.encode())
    assert (header[0], row) == ("'@name", [field for _, _, field in CELLS])


def test_a_cut_result_its_link_and_its_pin_download_whole(visitor, team, scripted):
    page = open_as(visitor, team, "boss", "#assistant")
    scripted.say(Say(calls=[("ask_database", {"question": "All?"})]), run_sql(MANY), "Many.")
    turn = ask(page)
    name, saved = download(page, "Download CSV")
    assert (name, len(read_csv(saved))) == ("result.csv", 201)
    name, saved = download(page, "Download Excel")
    sheets = read_workbook(saved)
    assert (name, len(sheets["Result"]), sheets["Query"][0][1]) == ("result.xlsx", 201, "All?")

    button(turn, "Pin").click()
    expect(button(turn, "Unpin")).to_be_visible()
    button(turn, "Share").click()
    button(page, "Create link").click()
    colleague = open_as(visitor, team, "east", copy(page, dialog(page)))
    rows = read_csv(download(colleague, "Download CSV")[1])[1:]
    assert [buyer for buyer, _ in rows] == ["Lotus Tea"] * 100
    board = open_as(visitor, team, "boss", "#board")
    assert len(read_csv(download(board, "Download CSV")[1])) == 201


def test_without_the_right_to_export_the_name_says_that_it_is_cut(visitor, team, scripted):
    page = open_as(visitor, team, "asker")
    scripted.say(run_sql(MANY), "Many.")
    ask(page)
    name, saved = download(page, "Download CSV")
    assert (name, len(read_csv(saved))) == ("result-incomplete-5-rows.csv", 6)
    expect(button(page, "Download Excel")).to_have_count(0)


def test_an_export_that_fails_breaks_or_is_stopped_saves_nothing(visitor, team, scripted):
    page, saved = open_as(visitor, team, "boss"), []
    page.on("download", lambda file: saved.append(file.suggested_filename))
    scripted.say(run_sql(f"{MANY}, d more"), "Many.")
    turn = ask(page)
    visitor.expect_console_error("status of 413")
    button(turn, "Download CSV").click()
    expect(turn.get_by_role("alert")).to_contain_text("more than 200 rows")
    download(page, "Download only the rows shown")

    slow = {"sql": ENDLESS}
    page.route("**/export", lambda route: route.continue_(post_data=slow), times=1)
    button(turn, "Try again").click()
    # The checks come first, and a stop among them would leave no query to cancel.
    wait_until(lambda: "AS endless" in team.command("audit", "--json").stdout)
    button(turn, "Stop").click()
    expect(button(turn, "Download CSV")).to_be_focused()
    assert team.audit("--outcome", "cancelled")[0]["sql"] == ENDLESS

    page.evaluate(
        """() => { window.fetch = async () => new Response(new ReadableStream({
            start: (body) => body.enqueue(new Uint8Array(9)), pull: (body) => body.error() })) }"""
    )
    button(turn, "Download Excel").click()
    expect(turn.get_by_role("alert")).to_contain_text("No file was saved")
    assert saved == ["result-incomplete-5-rows.csv"]
