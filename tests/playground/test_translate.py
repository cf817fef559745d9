import re

import pytest
from playwright.sync_api import expect

from tests.support.browser import button, copy, download
from tests.support.scripted_model import Say
from tests.support.waiting import wait_until


@pytest.fixture
def page(visitor, service):
    return visitor.open(f"{service.url}/playground#translate")


def output(page):
    return page.get_by_role("region", name="Translation")


def open_file(page, name, content):
    with page.expect_file_chooser() as chooser:
        button(page, "Open file").click()
    chooser.value.set_files({"name": name, "mimeType": "text/plain", "buffer": content})


def test_the_options_reach_the_model_and_swap_turns_the_result_round(page, scripted):
    scripted.say("Die Rechnung ist da.")
    page.get_by_label("Source text").fill("The invoice is here.")
    page.get_by_label("Target language").select_option(label="German")
    page.get_by_label("Formality").select_option("formal")
    button(page, "Glossary and context").click()
    glossary = page.get_by_role("textbox", name="Glossary")
    glossary.fill("invoice ＝ Rechnung\n\nno pair")
    page.get_by_role("textbox", name="Context").fill("A banking app")
    button(page, "Translate").click()
    expect(page.get_by_role("alert")).to_contain_text("Line 3 of the glossary")

    glossary.fill("invoice ＝ Rechnung\n\nbank\tBank")
    glossary.press("Control+Enter")
    expect(page.locator(".facts")).to_have_text(
        re.compile(r"^scripted[\d.]+ s\d+ tokens1 model call$")
    )
    [request] = scripted.requests
    for part in ("German", "formal", '"invoice": "Rechnung"', "A banking app"):
        assert part in request["messages"][0]["content"]
    assert copy(page, page) == "Die Rechnung ist da."

    button(page, "Swap languages").click()
    expect(page.get_by_label("Source text")).to_have_value("Die Rechnung ist da.")
    expect(page.get_by_label("Source language")).to_have_value("de")
    expect(page.get_by_label("Target language")).to_have_value("en")


def test_every_language_on_offer_is_named_to_the_model(page, service, scripted):
    options = page.get_by_label("Target language").locator("option")
    options.first.wait_for(state="attached")
    scripted.say("你好")
    for code in options.evaluate_all("(options) => options.map((option) => option.value)"):
        scripted.requests.clear()
        service.post("/translate/invoke", {"text": "Hello 朋友", "language": code})
        assert re.search(r"into [A-Z][a-z]{3}", scripted.requests[0]["messages"][0]["content"]), (
            code
        )


@pytest.mark.parametrize(
    ("name", "saved_name", "form"),
    [
        ("说明 v1.2.MD", "说明 v1.2.zh-Hans.MD", "\ufeff# {}\r\n\r\n```\r\nHello\r\n```\r\n"),
        ("page.html", "page.zh-Hans.html", '<p class="Hello">{}</p>\n'),
        ("note.txt", "note.zh-Hans.txt", "\r\n{}  \r\n\r\n"),
        ("film.srt", "film.zh-Hans.srt", "1\r\n00:00:01,000 --> 00:00:02,000\r\n{}\r\n"),
        ("en.json", "en.zh-Hans.json", '\ufeff{{"Hello": "{}"}}'),
    ],
    ids=["markdown", "html", "text", "srt", "json"],
)
def test_a_file_comes_back_in_its_own_form(page, scripted, name, saved_name, form):
    scripted.say("你好")
    open_file(page, name, form.format("Hello").encode())
    expect(page.locator(".size")).to_contain_text(name)
    button(page, "Translate").click()
    assert download(page, "Save file") == (saved_name, form.format("你好").encode())


def test_a_file_that_cannot_be_read_is_refused_and_the_text_is_kept(page):
    page.get_by_label("Source text").fill("Mine")
    for name, content, reason in [
        ("old.txt", "你好".encode("gbk"), "Save it as UTF-8"),
        ("report.docx", b"PK", "Paste its text"),
        ("a.constructor", b"Hello", "Paste its text"),
        ("huge.txt", b"x" * (10 * 2**20 + 1), "Split it"),
    ]:
        open_file(page, name, content)
        expect(page.get_by_role("alert")).to_contain_text(re.compile(f"{name}.*{reason}"))
        expect(page.get_by_label("Source text")).to_have_value("Mine")


@pytest.mark.parametrize("fault", ["stall", "end_early"])
def test_part_of_a_translation_cannot_be_saved_as_the_whole(page, scripted, fault):
    scripted.say(Say("今天天气真冷，" * 20, fault=fault, token_delay=0.002))
    page.get_by_label("Source text").fill("It is really cold today, " * 20)
    button(page, "Translate").click()
    expect(output(page)).to_contain_text("今天")
    if fault == "stall":
        assert scripted.open_calls == 1
        button(page, "Stop").click()
        wait_until(lambda: scripted.open_calls == 0)
        expect(page.locator(".facts")).to_contain_text("Stopped")
    else:
        expect(page.get_by_role("alert")).to_be_in_viewport()
    expect(button(page, "Save file")).to_be_disabled()
    expect(button(page, "Copy")).to_be_disabled()
