"""Drop a file on Ask data, see how it was read, ask it, and delete it."""

import tomllib
from datetime import date

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.support.browser import ask, button, copy, dialog, editor, open_as
from tests.support.quick_reader import SERVE
from tests.support.scripted_model import run_sql
from tests.support.service import Service
from tests.support.spreadsheets import workbook

SETTINGS = """
max_upload_bytes = 1048576
roles.guest.uploads = false
[keys]
ann = { key = "ann" }
li = { key = "li" }
bo = { key = "bo" }
cy = { key = "cy" }
guest = { key = "guest", role = "guest" }
ops = { key = "ops", databases = ["days"] }
"""
DAYS = b"day,n\n01/02/2026,5\n01/03/2026,9\n01/04/2026,2\n"
MARKUP = "<img src=x onerror=alert(1)>"
BOOK = workbook(
    {
        "Orders": [
            ["Sales in 2026"],
            ["code", "day", "amount", MARKUP],
            ["0012", date(2026, 1, 5), 0.1, MARKUP],
            ["0013", date(2026, 1, 6), 0.2, "plain"],
            ["Total", None, 0.3],
        ],
        "Staff": [["name", "age"], ["Ann", 41]],
    }
)


@pytest.fixture(scope="module")
def host(scripted_server, tmp_path_factory):
    place = tmp_path_factory.mktemp("uploads")
    own = {"ASKSERVE_STORE_URL": f"sqlite:///{place}/store.sqlite", "XDG_CACHE_HOME": place}
    (place / "my days.csv").write_bytes(DAYS)
    days = f'[databases.days]\nurl = "{place}/my days.csv"'
    with Service(scripted_server, command=SERVE, toml=SETTINGS + days, **own) as service:
        yield service


def drag(page, name, data, *events):
    carried = page.evaluate_handle(
        """([name, bytes]) => {
          const carried = new DataTransfer();
          carried.items.add(new File([new Uint8Array(bytes)], name));
          return carried;
        }""",
        [name, data if isinstance(data, int) else list(data)],
    )
    for event in events or ("dragover", "drop"):
        page.locator(".composer:visible").dispatch_event(event, {"dataTransfer": carried})


def chosen(page):
    return page.locator(".picker option:checked")


def serious_faults(page):
    violations = Axe().run(page).response["violations"]
    return [each["id"] for each in violations if each["impact"] in ("serious", "critical")]


def test_a_dropped_file_is_shown_asked_kept_and_deleted(visitor, host, scripted):
    page = open_as(visitor, host, "ann")
    expect(page.locator(".invitation")).to_contain_text("up to 1 MB")
    drag(page, "销售.xlsx", BOOK, "dragover")
    expect(page.get_by_text("Drop to ask this file")).to_be_visible()
    drag(page, "销售.xlsx", BOOK, "drop")
    orders, staff = (dialog(page).locator("section").nth(n) for n in range(2))
    expect(orders.locator("header")).to_contain_text("销售.xlsx, sheet Orders2 rows")
    expect(orders.locator("th small")).to_have_text(["text", "date", "exact decimal", "text"])
    expect(orders.locator("tbody tr").first.locator("td")).to_have_text(
        ["0012", "2026-01-05", "0.1", MARKUP]
    )
    expect(orders.locator(".warning")).to_contain_text('"Total" (A5)')
    expect(orders.locator(".entry span[translate]")).to_have_text(["Sales in 2026", "Total · 0.3"])
    expect(staff.locator("h3")).to_have_text("Staff")
    assert serious_faults(page) == []

    button(page, "Ask about it").click()
    expect(page.locator(".composer textarea:visible")).to_be_focused()
    expect(chosen(page)).to_have_text("销售.xlsx")
    expect(page.locator(".tables summary:visible")).to_have_text(
        ["OrdersSales in 20262 notes", "Staff"]
    )
    scripted.say(run_sql("SELECT sum(amount) AS total FROM Orders"), "That much.")
    turn = ask(page, "How much?")
    expect(turn.locator("td")).to_have_text("0.3")
    expect(turn).to_contain_text("Rows of totals are left out")
    expect(button(turn, "Pin")).to_be_visible()
    expect(button(turn, "Share").or_(button(turn, "This is right"))).to_have_count(0)

    conversation = page.url
    page.reload()
    expect(chosen(page)).to_have_text("销售.xlsx")
    button(page, "How it was read").click()
    expect(dialog(page).locator("h3")).to_have_text(["Orders", "Staff"])
    button(dialog(page), "Delete").click()
    button(page.get_by_role("dialog", name="Delete 销售.xlsx?"), "Delete").click()
    expect(page.locator(".picker option")).to_have_text(["days · DuckDB"])
    expect(dialog(page)).to_have_count(0)

    # Its conversation does not go on about another database.
    visitor.expect_console_error("status of 422")
    page.goto(conversation)
    expect(chosen(page)).to_have_text("An earlier upload")
    expect(page.locator(".schema:visible")).to_contain_text("expired or been deleted")


def test_a_doubt_is_settled_by_a_click_wherever_it_stops_a_query(visitor, host, scripted):
    page = open_as(visitor, host, "bo")
    visitor.expect_console_error("status of 422")
    drag(page, "days.csv", DAYS)
    expect(dialog(page).locator(".doubt")).to_contain_text("How are the dates in day written?")
    button(page, "Ask about it").click()
    latest = "SELECT max(day) AS latest FROM days"
    scripted.say(run_sql(latest), run_sql(latest), "Then.")
    turn = ask(page, "When?")
    expect(turn.locator(".cells li").first).to_have_text("A201/02/2026")
    turn.get_by_role("button", name="Day first").press("Enter")
    expect(turn.locator("td")).to_have_text("2026-04-01")
    expect(turn).to_contain_text("Then.")
    expect(page.locator(".turn")).to_have_count(1)
    expect(page.locator(".composer textarea:visible")).to_have_value("")

    def undo():
        button(page, "How it was read").click()
        button(dialog(page), "Undo").click()
        expect(dialog(page).locator(".doubt")).to_be_visible()
        page.keyboard.press("Escape")

    page.reload()
    undo()
    editor(turn).fill("SELECT min(day) AS earliest FROM days")
    editor(turn).press("Control+Enter")
    turn.get_by_role("button", name="Month first").click()
    expect(turn.locator("td")).to_have_text("2026-01-02")
    undo()
    button(turn, "Download Excel").click()
    with page.expect_download():
        turn.get_by_role("button", name="Month first").click()


def test_a_reading_is_corrected_undone_added_to_and_renamed(visitor, host):
    page = open_as(visitor, host, "cy")
    amounts = [3, 8, 21, 55, 17, 40, 9, 62, 14, 27, 71, 6]
    lines = ["item,amount", *(f"i{n},{n}" for n in amounts), f"Total,{sum(amounts)}"]
    drag(page, "a.csv", "\n".join(lines).encode())
    table = dialog(page).locator("section").first
    expect(table.locator("tbody th")).to_have_text([*"23456", "9", "10", "11", "12", "13"])
    expect(table.locator("tbody tr").nth(5)).to_have_text("⋯ 2 more rows")

    button(table.get_by_role("group", name="Row 14"), "Restore").press("Enter")
    expect(table.locator("tbody tr").last).to_have_text("14Total333")
    expect(table).to_be_focused()
    table.get_by_text("Correct this table").click()
    visitor.expect_console_error("status of 422")
    for number, outcome in (("99", "has no row 99"), ("7", "row 7 is left out")):
        table.get_by_role("spinbutton", name="Row number").fill(number)
        page.keyboard.press("Enter")
        expect(dialog(page)).to_contain_text(outcome)
    table.get_by_role("combobox", name="Column").select_option("amount")
    button(table, "Set the type").click()
    expect(table.locator("th small")).to_have_text(["text", "text"])
    button(table, "No headings").click()
    expect(table.locator("tbody tr").first).to_have_text("1itemamount")
    button(dialog(page).get_by_role("group", name="it has no headings"), "Undo").click()
    expect(table.locator("thead")).to_have_text("1itemtextamounttext")

    with page.expect_file_chooser() as chooser:
        button(dialog(page), "Add a file").click()
    chooser.value.set_files({"name": "days.csv", "mimeType": "", "buffer": DAYS})
    expect(dialog(page).locator("section h3")).to_have_text(["a", "days"])
    button(dialog(page), "Rename").click()
    page.keyboard.type("Both\n")
    expect(chosen(page)).to_have_text("Both")
    expect(page.locator(".tables summary .name:visible")).to_have_text(["a", "days"])
    assert serious_faults(page) == []


def test_a_configured_files_doubt_is_for_its_operator(visitor, host):
    page = open_as(visitor, host, "ops")
    visitor.expect_console_error("status of 422")
    page.locator(".tables summary", has_text="needs a choice").click()
    button(page, "Preview rows").click()
    doubts = page.locator(".turn .doubts")
    expect(doubts).to_contain_text("Only whoever runs this service")
    doubts.get_by_text("Day first").click()
    chosen = {"tables": {"my days.csv": {"columns": {"day": {"date_order": "day_first"}}}}}
    assert tomllib.loads(copy(page, doubts)) == {"databases": {"days": {"reading": chosen}}}


def test_refusals_and_notes_are_in_chinese_on_a_phone(visitor, host):
    phone = {"viewport": {"width": 360, "height": 700}, "locale": "zh-CN"}
    page = open_as(visitor, host, "li", **phone)
    expect(page.locator(".invitation")).to_contain_text("最大 1 MB")
    visitor.expect_console_error("status of 422")
    for name, data, cause in (
        ("a.xlsx", BOOK[:99], "a.xlsx 已损坏"),
        ("a.pdf", b"%PDF", "无法查询 a.pdf"),
        ("a.csv", 2**20 + 1, "上限为 1 MB"),
    ):
        drag(page, name, data)
        expect(dialog(page).get_by_role("alert")).to_contain_text(cause)
        page.keyboard.press("Escape")

    with page.expect_file_chooser() as chooser:
        button(page.locator(".invitation"), "上传文件").click()
    files = {"a.csv": "名称,金额\n甲,1\n乙,2\n合计,3\n".encode(), "b.xlsx": BOOK}
    chooser.value.set_files([{"name": n, "mimeType": "", "buffer": b} for n, b in files.items()])
    expect(dialog(page).locator("h3")).to_have_count(3)
    expect(dialog(page)).to_contain_text("合计行没有读入")
    expect(button(page, "开始提问")).to_be_in_viewport()
    assert dialog(page).evaluate("(each) => each.scrollWidth <= each.clientWidth")


def test_a_role_that_may_not_upload_is_not_invited_to(visitor, host):
    page = open_as(visitor, host, "guest")
    expect(chosen(page)).to_have_text("days · DuckDB")
    expect(button(page, "Upload a file")).to_have_count(0)
    drag(page, "a.xlsx", BOOK)
    expect(dialog(page)).to_contain_text("You may not upload files")
