"""Texts and files in the Translate view. Finished work is not lost, and is not mistaken."""

import io
import re

import docx
import openpyxl
import pptx
import pytest
from playwright.sync_api import expect

from chains.translation.formats import SUFFIXES
from tests.support.browser import button, copy, download
from tests.support.scripted_model import Fail, Say
from tests.support.translating_page import (  # noqa: F401
    asked,
    open_file,
    output,
    page,
    reload,
    shout,
    source,
    translate,
)
from tests.support.waiting import wait_until

# ruff: noqa: F811
SRT = "1\n00:00:01,000 --> 00:00:02,000\n{}\n"


def test_the_options_reach_the_model_and_swap_turns_the_result_round(page, scripted):
    scripted.say("Die Rechnung ist da.")
    page.get_by_label("Source text").fill("The invoice is here.")
    page.get_by_label("Target language").select_option(label="German")
    page.get_by_label("Formality").select_option("formal")
    button(page, "Glossary and context").click()
    glossary = page.get_by_role("textbox", name="Glossary")
    page.get_by_role("textbox", name="Context").fill("A banking app")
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
        ("movie.en.srt", "movie.zh-Hans.srt", SRT),
        ("en.json", "zh-Hans.json", '\ufeff{{"Hello": "{}"}}'),
        ("talk.vtt", "talk.zh-Hans.vtt", "WEBVTT\n\nNOTE Hello\n\n00:01.000 --> 00:02.000\n{}\n"),
        ("en.yml", "zh-Hans.yml", "# Hello\nHello: {}\n"),
    ],
    ids=["markdown", "html", "text", "srt", "named srt", "json", "vtt", "yaml"],
)
def test_a_file_comes_back_in_its_own_form(page, scripted, name, saved_name, form):
    scripted.say("你好")
    page.get_by_label("Target language").select_option("zh-Hans")
    open_file(page, name, form.format("Hello").encode())
    expect(page.locator(".size")).to_contain_text(name)
    button(page, "Translate").click()
    assert download(page, "Save file") == (saved_name, form.format("你好").encode())


def saved(write):
    write(file := io.BytesIO())
    return file.getvalue()


def word_file():
    (document := docx.Document()).add_paragraph("good morning")
    return saved(document.save)


def slides():
    deck = pptx.Presentation()
    deck.slides.add_slide(deck.slide_layouts[5]).shapes.title.text = "good morning"
    return saved(deck.save)


def workbook():
    (book := openpyxl.Workbook()).active["A1"] = "good morning"
    return saved(book.save)


PDF = b"""%PDF-1.4
1 0 obj <</Type/Catalog/Pages 2 0 R>> endobj
2 0 obj <</Type/Pages/Kids[3 0 R]/Count 1>> endobj
3 0 obj <</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]/Contents 4 0 R
/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>>> endobj
4 0 obj <</Length 44>> stream
BT /F 12 Tf 72 400 Td (good morning) Tj ET
endstream endobj
trailer <</Root 1 0 R>>
%%EOF"""
XLIFF = (
    '<xliff version="1.2" xmlns="urn:oasis:names:tc:xliff:document:1.2"><file original="a" '
    'source-language="en" datatype="plaintext"><body><trans-unit id="1">'
    "<source>good morning</source></trans-unit></body></file></xliff>"
)


def test_documents_and_catalogues_of_each_format(page):
    def words(file):
        return " ".join(each.text for each in docx.Document(file).paragraphs)

    def text(file):
        return file.read().decode()

    assert set(page.locator(".pane input").get_attribute("accept").split(",")) == set(SUFFIXES)
    for name, content, new_name, read in [
        ("报告.docx", word_file(), "报告.fr.docx", words),
        ("a.pptx", slides(), "a.fr.pptx", lambda f: pptx.Presentation(f).slides[0].shapes[0].text),
        ("a.xlsx", workbook(), "a.fr.xlsx", lambda f: openpyxl.load_workbook(f).active["A1"].value),
        ("a.pdf", PDF, "a.fr.docx", words),
        ("a.pot", b'msgid "good morning"\nmsgstr ""\n', "a.fr.po", text),
        ("a.xlf", XLIFF.encode(), "a.fr.xlf", text),
        ("b.srt", SRT.format("good morning").encode("utf-16"), "b.fr.srt", text),
    ]:
        open_file(page, name, content)
        expect(page.locator(".pane").first).to_contain_text(name)
        translate(page)
        saved_name, translation = download(page, "Save file")
        assert saved_name == new_name and "GOOD MORNING" in read(io.BytesIO(translation))


def test_a_file_that_cannot_be_read_is_refused_and_nothing_is_lost(page, visitor):
    translate(page, "mine")
    for name in ("old.doc", "a.constructor"):
        open_file(page, name, b"Hello")
        expect(page.get_by_role("alert")).to_contain_text(re.compile(f"{name}.*Save it as .docx"))
        expect(source(page)).to_have_value("mine")
    visitor.expect_console_error("status of 422")
    open_file(page, "cut.docx", word_file()[:900])
    expect(page.locator(".pane").first).to_contain_text("cut.docx")
    translate(page)
    expect(page.get_by_role("alert")).to_contain_text("damaged")
    button(page, "Undo").click()
    expect(source(page)).to_have_value("mine")
    expect(output(page)).to_have_text("MINE")


@pytest.mark.parametrize("fault", ["stall", "end_early"])
def test_part_of_a_passage_cannot_be_saved(page, scripted, fault):
    scripted.say(Say("Il fait très froid, " * 20, fault=fault, token_delay=0.002))
    source(page).fill("It is really cold today, " * 20)
    button(page, "Translate").click()
    expect(output(page)).to_contain_text("Il fait")
    if fault == "stall":
        button(page, "Stop").click()
        wait_until(lambda: scripted.open_calls == 0)
        expect(page.locator(".facts")).to_contain_text("Stopped")
    else:
        expect(page.get_by_role("alert")).to_be_in_viewport()
    expect(button(page, "Save file")).to_be_disabled()
    expect(button(page, "Copy")).to_be_disabled()


@pytest.mark.parametrize("has_memory", [True, False])
def test_a_stop_keeps_what_is_done_and_goes_on_from_there(page, service, scripted, has_memory):
    paragraphs = [f"paragraph number {number}" for number in range(200)]
    # The first goes alone, and the others 20 to a call: four of the calls are answered.
    done = [*paragraphs[:41], *paragraphs[101:121]]
    scripted.script = lambda body: Say(
        shout(body), delay=0 if shout(body).lower().split("\n")[0] in done else 600
    )
    button(page, "Glossary and context").click()
    page.get_by_label("Use the translation memory").set_checked(has_memory)
    source(page).fill("\n\n".join(paragraphs))
    button(page, "Translate").click()
    expect(page.locator(".outcome")).to_contain_text("61 of 200 passages")
    button(page, "Stop").click()
    expect(page.locator(".target")).to_contain_text("Partial: 61 of 200 passages")
    partial = "\n\n".join(each.upper() if each in done else each for each in paragraphs)
    assert download(page, "Save file") == ("translation.fr.partial.txt", partial.encode())
    assert copy(page, page) == partial
    assert service.http.get("/translation-memory").json()["passages"] == 61 * has_memory

    reload(page)
    scripted.reset()
    scripted.script = shout
    translate(page, by="Continue")
    assert sorted(asked(scripted)) == sorted(set(paragraphs) - set(done))
    assert download(page, "Save file") == ("translation.fr.txt", partial.upper().encode())


def test_a_reload_keeps_text_translation_context_and_a_file(page, scripted):
    button(page, "Glossary and context").click()
    page.get_by_label("Context").fill("A bank")
    translate(page, "one")
    reload(page)
    expect(source(page)).to_have_value("one")
    expect(page.locator(".target")).to_have_text("ONECopySave file")
    expect(page.get_by_label("Context")).to_have_value("A bank")
    open_file(page, "a.docx", word_file())
    expect(page.locator(".pane").first).to_contain_text("a.docx")
    translate(page)
    before = download(page, "Save file")
    reload(page)
    assert download(page, "Save file") == before


def test_a_finished_result_stays_or_can_be_brought_back(page, visitor, scripted):
    def expect_as_it_was():
        expect(source(page)).to_have_value("one")
        expect(page.locator(".target")).to_have_text("ONECopySave file")
        expect(page.get_by_label("Target language")).to_have_value("fr")
        expect(button(page, "Save file")).to_be_enabled()

    button(page, "Glossary and context").click()
    page.get_by_label("Use the translation memory").uncheck()
    scripted.say(Say("ONE", delay=0.3))
    source(page).fill("one")
    button(page, "Translate").dblclick()
    expect_as_it_was()
    for name, left in [("Clear", ""), ("Swap languages", "ONE")]:
        button(page, name).click()
        expect(source(page)).to_have_value(left)
        expect(output(page)).to_be_empty()
        button(page, "Undo").click()
        expect_as_it_was()

    visitor.expect_console_error("ERR_INTERNET_DISCONNECTED")
    page.context.set_offline(True)
    translate(page)
    expect(page.get_by_role("alert")).to_contain_text("cannot be reached")
    expect_as_it_was()
    assert download(page, "Save file")[1] == b"ONE"
    page.context.set_offline(False)

    for reply in (Fail(401), Say("Un peu de tout, " * 9, fault="end_early")):
        scripted.say(reply)
        translate(page)
        expect(page.get_by_role("alert")).to_contain_text("The model failed")
        expect_as_it_was()
    scripted.say("Un")
    translate(page)
    expect(output(page)).to_have_text("Un")
    button(page, "Undo").click()
    expect_as_it_was()


def test_a_translation_of_another_text_or_language_is_marked_out_of_date(page, scripted):
    mark = page.get_by_text("Out of date")
    translate(page, "one")
    source(page).fill("one\n\ntwo")
    expect(mark).to_be_visible()
    assert download(page, "Save file") == ("translation.fr.outdated.txt", b"ONE")
    translate(page)
    expect(mark).to_be_hidden()
    assert asked(scripted) == ["one", "two"]
    page.get_by_label("Target language").select_option("de")
    expect(mark).to_be_visible()


def test_the_format_and_the_name_follow_the_text(page, scripted):
    chosen = page.get_by_label("Format", exact=True).locator(":checked")
    translate(page, "see [the guide](docs/start.md)")
    expect(chosen).to_have_text("Detected: Markdown")
    assert download(page, "Save file") == ("translation.fr.md", b"SEE [THE GUIDE](docs/start.md)")

    open_file(page, "movie.srt", SRT.format("hello").encode())
    expect(chosen).to_have_text("Detected: Subtitles (SRT)")
    source(page).press("Control+End")
    page.keyboard.type("again")
    expect(page.locator(".size")).to_contain_text("movie.srt")
    page.keyboard.press("Control+A")
    page.keyboard.insert_text("dear Ann")
    translate(page)
    assert download(page, "Save file") == ("translation.fr.txt", b"DEAR ANN")

    page.get_by_label("Format", exact=True).select_option("srt")
    for text, format in [
        ("To: Ann\n\n- 3 < 4, *so* [1] #2", "Plain text"),
        ('{"a": "# b"}', "JSON"),
        ("<p>Hello</p>", "HTML"),
        ('# Use\n```\nmsgid "a"\n```', "Markdown"),
    ]:
        source(page).fill(text)
        expect(chosen).to_have_text(f"Detected: {format}")
