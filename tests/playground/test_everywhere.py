"""What the views share: Stop, errors, the keyboard, languages, themes and narrow screens."""

import json
import re

import pytest
from playwright.sync_api import expect

from tests.support.browser import ENDLESS, ask, button, editor, send
from tests.support.local_models import SHORT_OF_MEMORY
from tests.support.scripted_model import Fail, Say, run_sql
from tests.support.service import ROOT, Service
from tests.support.waiting import wait_until

SCRIPTS = ROOT / "app/playground/js"


@pytest.mark.parametrize("view", ["data", "assistant"])
def test_stop_and_escape_end_the_model_call(visitor, service, scripted, view):
    page = visitor.open(f"{service.url}/playground#{view}")
    scripted.say(Say("Never", delay=600))
    for stop in (button(page, "Stop").click, lambda: page.keyboard.press("Escape")):
        turn = send(page, "Slow?")
        wait_until(lambda: scripted.open_calls == 1)
        stop()
        wait_until(lambda: scripted.open_calls == 0)
        expect(turn.locator(".facts")).to_contain_text("Stopped")
        expect(turn.get_by_role("alert")).to_have_count(0)


def test_stop_ends_a_running_query(page, service, scripted):
    scripted.say(run_sql("SELECT 1"), "One.")
    turn = ask(page)
    editor(turn).fill(ENDLESS)
    with page.expect_request("**/run"):
        button(turn, "Run").click()
    expect(turn.locator(".clock")).to_have_text(re.compile(r"^(0\.[5-9]|[1-9])"))
    button(page, "Stop").click()
    line = wait_until(lambda: re.search(r".*endless.*", service.log()))[0]
    assert "cancelled" in line


def test_enter_does_not_send_while_an_input_method_is_composing(page, scripted):
    scripted.say("你好")
    box = page.get_by_label("Your question")
    box.focus()
    devtools = page.context.new_cdp_session(page)
    composition = {"text": "ni", "selectionStart": 2, "selectionEnd": 2}
    devtools.send("Input.imeSetComposition", composition)
    enter = {"type": "rawKeyDown", "key": "Enter", "windowsVirtualKeyCode": 13}
    devtools.send("Input.dispatchKeyEvent", enter)
    devtools.send("Input.insertText", {"text": "你"})
    # Safari's Enter comes after the composition, with this key code.
    devtools.send("Input.dispatchKeyEvent", enter | {"windowsVirtualKeyCode": 229})
    page.keyboard.press("Shift+Enter")
    page.keyboard.insert_text("好")
    expect(box).to_have_value("你\n好")
    expect(page.locator(".turn")).to_have_count(0)
    page.keyboard.press("Enter")
    expect(page.locator(".answer")).to_have_text("你好")


def test_a_failure_says_what_to_do_and_can_be_tried_again(page, visitor, scripted):
    scripted.say(Fail(401, "Incorrect API key"))
    alert = ask(page).get_by_role("alert")
    expect(alert).to_contain_text(re.compile("The model failed.*Check the key"))

    visitor.expect_console_error("ERR_INTERNET_DISCONNECTED")
    page.context.set_offline(True)
    button(alert, "Try again").click()
    expect(alert).to_contain_text("The service cannot be reached")
    page.context.set_offline(False)

    cut = 'event: data\ndata: {"answer": "Half"}\n\n'
    page.route("**/sql-agent/stream", lambda route: route.fulfill(body=cut), times=1)
    button(alert, "Try again").click()
    expect(alert).to_contain_text("What is shown is incomplete")

    scripted.say(run_sql("SELECT 98765"), "It is 98765.")
    button(alert, "Try again").click()
    expect(page.locator(".answer")).to_have_text("It is 98765.")
    expect(alert).to_have_count(0)


def test_the_banner_stays_until_the_service_is_ready(page, visitor):
    expect(page.locator(".banner")).to_be_empty()
    visitor.expect_console_error("status of 503")
    page.clock.install()
    page.route("**/readyz", lambda route: route.fulfill(status=503, body="<h1>Down</h1>"))
    page.reload()
    expect(page.locator(".banner")).to_contain_text("The service is not ready")
    page.unroute("**/readyz")
    page.clock.fast_forward(6000)
    expect(page.locator(".banner")).to_be_empty()
    expect(page.locator(".model")).to_have_text("scripted")


def test_a_model_that_is_too_small_has_a_banner(visitor, embedded_engine):
    with Service(ASKSERVE_MODEL="local:HuggingFaceTB/SmolLM2-135M-Instruct") as service:
        [warning] = service.http.get("/readyz").json()["model"]["warnings"]
        page = visitor.open(service.url)
        expect(page.locator(".model")).to_contain_text("SmolLM2-135M")
        expect(page.locator(".banner")).to_contain_text(warning)
        expect(page.locator(".starter").first).to_be_visible()
        with page.expect_response("**/databases/*"):
            button(page, "中文").click()
        expect(page.locator(".banner")).to_contain_text("太小")
        expect(page.locator(".banner")).not_to_contain_text("中文能力较弱")


def test_with_no_model_the_banner_says_what_to_do(visitor, embedded_engine):
    with Service(command=[*SHORT_OF_MEMORY, "serve"]) as service:
        [warning] = service.http.get("/readyz").json()["model"]["warnings"]
        page = visitor.open(service.url)
        expect(page.locator(".model")).to_have_text("No model")
        expect(page.locator(".banner")).to_contain_text(warning)
        expect(page.locator(".starter").first).to_be_visible()
        with page.expect_response("**/databases/*"):
            button(page, "中文").click()
        expect(page.locator(".banner")).to_contain_text("内存")


def test_the_keyboard_alone_asks_sorts_and_changes_view(page, scripted):
    def press(target):
        for _ in range(60):
            page.keyboard.press("Tab")
            if target.evaluate("(element) => element === document.activeElement"):
                expect(target).to_have_css("outline-style", "solid")
                return page.keyboard.press("Enter")
        pytest.fail(f"Tab never reaches {target}")

    scripted.say(run_sql("SELECT 2 AS n UNION ALL SELECT 1"), "Two.")
    press(page.locator(".starter").first)
    expect(page.locator(".summary")).to_be_visible()
    expect(page.get_by_label("Your question")).to_be_focused()
    press(button(page, "n"))
    expect(page.locator("td")).to_have_text(["1", "2"])
    press(page.get_by_role("link", name="Translate"))
    expect(page.get_by_label("Source text")).to_be_visible()


def test_language_and_theme_follow_the_browser_and_a_choice_is_kept(visitor, service, scripted):
    page = visitor.open(service.url, locale="zh-CN", color_scheme="dark")
    expect(page.locator(".starter").first).to_contain_text(re.compile("[一-鿿]"))
    expect(page.locator("html")).to_have_attribute("lang", "zh-CN")
    expect(page.locator("html")).to_have_css("color-scheme", "dark")
    scripted.say(run_sql("SELECT 1"), "一。")
    turn = ask(page)
    expect(button(turn, "下载 CSV")).to_be_visible()
    button(page, "切换浅色与深色").click()
    button(page, "English").click()
    expect(button(turn, "Download CSV")).to_be_visible()
    page.reload()
    expect(button(turn, "Download CSV")).to_be_visible()
    expect(page.locator("html")).to_have_css("color-scheme", "light")


def test_every_phrase_has_chinese_with_the_same_blanks(page):
    chinese = page.evaluate("import('./playground/js/core/zh.js').then((zh) => zh.default)")
    source = "".join(path.read_text("utf-8") for path in SCRIPTS.rglob("*.js"))
    text = r'("(?:[^"\\]|\\.)*")'
    plurals = re.findall(rf'\bcount\([^"]*{text},\s*{text}', source)
    found = [*re.findall(rf"\bt\(\s*{text}", source), *(each for pair in plurals for each in pair)]
    assert set(chinese) == set(map(json.loads, found))
    for english, translation in chinese.items():
        assert sorted(re.findall(r"{\w+}", english)) == sorted(re.findall(r"{\w+}", translation))
        assert re.search("[一-鿿]", english + translation), english


def test_nothing_sticks_out_of_a_phones_screen(visitor, service, scripted):
    page = visitor.open(service.url, viewport={"width": 360, "height": 700}, has_touch=True)

    def too_wide():
        return page.evaluate(
            """[...document.querySelectorAll("body *")]
              .filter((each) => !each.closest(".table *, .gist, .answer table *"))
              .filter((each) => each.getBoundingClientRect().right > innerWidth)
              .map((each) => `${each.tagName}.${each.className}`)"""
        )

    button(page, "Tables").tap()
    page.locator(".tables summary", has_text="order_items").tap()
    button(page, "Preview rows").tap()
    expect(page.locator(".sidebar")).to_be_hidden()
    expect(page.locator(".summary")).to_be_visible()
    scripted.say(run_sql("SELECT * FROM products"), "long" * 60)
    expect(ask(page, "word" * 60).locator("canvas")).to_be_visible()
    assert too_wide() == []
    page.get_by_role("link", name="Assistant").tap()
    expect(page.get_by_role("heading", name="How can I help?")).to_be_visible()
    scripted.say("|wide" * 30 + "\n" + "|-" * 30)
    expect(ask(page).locator("table")).to_be_visible()
    assert too_wide() == []
    page.get_by_role("link", name="Translate").tap()
    expect(button(page, "Save file")).to_be_in_viewport()
    assert too_wide() == []
