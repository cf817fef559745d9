"""Reviewing a translation passage by passage, and its glossaries."""

import io
import json
import re

import docx
import openpyxl
import pytest
from playwright.sync_api import expect

from tests.playground.test_accessibility import findings
from tests.support.browser import button, dialog, download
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

# ruff: noqa: F811


def rows(page):
    return page.locator(".passages li")


def glossary(page):
    if not (box := page.get_by_role("textbox", name="Glossary")).is_visible():
        page.get_by_role("button", name="Glossary and context").click()
    return box


def as_read(page):
    return page.locator(".as-read td")


def report():
    document, saved = docx.Document(), io.BytesIO()
    document.add_paragraph("first words")
    document.add_paragraph("a ").add_run("bold claim").bold = True
    document.add_paragraph("stubborn words")
    document.save(saved)
    return saved.getvalue()


def saved_paragraphs(page):
    name, content = download(page, "Save file")
    paragraphs = docx.Document(io.BytesIO(content)).paragraphs
    return name, ["".join(f"*{r.text}*" if r.bold else r.text for r in p.runs) for p in paragraphs]


def test_problems_come_first_and_edits_reach_the_file_and_the_memory(page, visitor, scripted):
    scripted.script = lambda body: shout(body).replace("STUBBORN WORDS", "")
    open_file(page, "r.docx", report())
    expect(page.locator(".pane").first).to_contain_text("r.docx")
    translate(page)
    expect(rows(page).locator(".original p")).to_have_text(
        ["stubborn words", "first words", "a ⟦1⟧bold claim⟦/1⟧"]
    )
    failed, first, bold = rows(page).all()
    expect(failed).to_contain_text(re.compile("Not translated.*reply is empty"))
    assert saved_paragraphs(page) == (
        "r.fr.partial.docx",
        ["FIRST WORDS", "A *BOLD CLAIM*", "stubborn words"],
    )

    visitor.expect_console_error("status of 422")
    bold.get_by_role("textbox").fill("une affirmation")
    button(page, "Save file").click()
    expect(bold.get_by_role("alert")).to_contain_text("loses the marker")
    expect(bold.get_by_role("textbox")).to_be_focused()
    expect(bold.get_by_role("textbox")).to_have_value("une affirmation")
    bold.get_by_role("textbox").fill("⟦1⟧une⟦/1⟧ affirmation")
    scripted.say("premiers mots")
    button(first, "Translate again").click()
    expect(first.get_by_role("textbox")).to_have_value("premiers mots")
    # Save is pressed straight from the box.
    failed.get_by_role("textbox").fill("mots têtus")
    expected = ("r.fr.docx", ["premiers mots", "*une* affirmation", "mots têtus"])
    assert saved_paragraphs(page) == expected

    scripted.reset()
    button(page, "Clear").click()
    open_file(page, "r.docx", report())
    expect(page.locator(".pane").first).to_contain_text("r.docx")
    translate(page)
    assert saved_paragraphs(page) == expected and not scripted.requests
    button(page, "Glossary and context").click()
    button(page, "Clear the memory").click()
    expect(dialog(page)).to_contain_text("3 passages will be forgotten")
    button(page, "Forget").click()
    expect(dialog(page)).to_have_count(0)
    scripted.script = shout
    translate(page)
    assert asked(scripted) == ["first words"]


def test_a_doubt_is_accepted_with_the_keyboard_alone(page, scripted):
    def tab_to(target):
        for _ in range(30):
            page.keyboard.press("Tab")
            if target.evaluate("(element) => element === document.activeElement"):
                return
        pytest.fail(f"Tab never reaches {target}")

    scripted.say("从长远来看，这很好。")
    page.get_by_label("Target language").select_option("zh-Hans")
    glossary(page).fill("run = 运行")
    source(page).fill("In the long run, it is good.")
    page.keyboard.press("Control+Enter")
    expect(rows(page)).to_contain_text(re.compile('To check.*"run" as "运行"'))
    tab_to(button(page, "Accept"))
    page.keyboard.press("Enter")
    expect(rows(page)).to_contain_text("Reviewed")
    expect(page.get_by_text(re.compile("to check", re.I))).to_have_count(0)
    page.keyboard.insert_text("错")
    page.keyboard.press("Escape")
    expect(rows(page).get_by_role("textbox")).to_have_value("从长远来看，这很好。")
    page.keyboard.press("Control+A")
    page.keyboard.insert_text("长远看很好。")
    page.keyboard.press("Control+Enter")
    expect(output(page)).to_have_text("长远看很好。")
    assert len(scripted.requests) == 2


def test_a_review_in_chinese_on_a_phone_outlasts_a_reload(visitor, service, scripted):
    service.http.delete("/translation-memory")
    scripted.script = lambda body: "" if "stubborn" in body["messages"][-1]["content"] else "好"
    options = {"locale": "zh-CN", "viewport": {"width": 360, "height": 700}, "has_touch": True}
    page = visitor.open(f"{service.url}/playground#translate", **options)
    page.get_by_label("目标语言").select_option("zh-Hans")
    button(page, "术语表与背景").tap()
    page.get_by_role("textbox", name="术语表").fill(f"{'long' * 40} = 长\nalone")
    page.get_by_label("原文", exact=True).fill(f"fine\n\nstubborn {'word' * 40} {{name}}")
    button(page, "翻译").tap()
    for _ in "ab":
        expect(rows(page).first).to_contain_text(re.compile("第 3 行未能翻译.*模型的回复", re.S))
        expect(page.locator(".target")).to_contain_text("未译完：1/2 段")
        expect(button(page, "继续")).to_be_visible()
        too_wide = """[...document.querySelectorAll("main *")]
          .filter((each) => each.getBoundingClientRect().right > innerWidth)
          .map((each) => `${each.tagName}.${each.className}`)"""
        assert (page.evaluate(too_wide), findings(page)) == ([], [])
        reload(page)


def test_a_pasted_glossary_is_shown_as_it_was_read_and_is_used(page, scripted):
    for number, text in enumerate(
        [
            '"Term","Translation"\n"invoice","F{}"',
            "- invoice: F{}",
            '{{"invoice": "F{}"}}',
            "English\tFrench\tNotes\ninvoice\tF{}\ta bill",
        ]
    ):
        glossary(page).fill(text.format(number))
        expect(as_read(page)).to_have_text(["invoice", f"F{number}"])
    scripted.say("la F3")
    translate(page, "the invoice")
    assert '{"invoice": "F3"}' in scripted.requests[0]["messages"][0]["content"]


def test_a_bad_row_of_a_glossary_is_shown_and_can_be_gone_to(page):
    lines = [f"term {number}\tmot {number}\ta note" for number in range(1, 201)]
    lines[186] = "ledger\t\ta note"
    glossary(page).fill("\n".join(lines))
    expect(page.locator(".skipped")).to_contain_text("Row 187 is left out: ledger | a note. It has")
    expect(page.locator(".settings")).to_contain_text("199 terms1 row left out")
    button(page, "Go to it").click()
    selected = "(box) => [box.value.slice(box.selectionStart, box.selectionEnd), box.scrollTop > 0]"
    assert glossary(page).evaluate(selected) == [lines[186], True]


def test_a_glossary_belongs_to_its_language(page, scripted):
    # As the released page kept it.
    page.evaluate("(text) => localStorage.setItem('askserve.glossary', text)", json.dumps("a = B"))
    reload(page)
    expect(source(page)).to_be_visible()
    expect(glossary(page)).to_have_value("a = B")
    target = page.get_by_label("Target language")
    target.select_option("zh-Hans")
    glossary(page).fill("invoice = 发票")
    target.select_option("fr")
    translate(page, "the invoice")
    assert "发票" not in str(scripted.requests)
    target.select_option("zh-Hans")
    expect(as_read(page)).to_have_text(["invoice", "发票"])


@pytest.mark.parametrize("language", ["zh-Hans", "zh-Hant"])
def test_a_glossary_loads_from_a_spreadsheet_and_is_saved_by_name(page, service, language):
    workbook, saved = openpyxl.Workbook(), io.BytesIO()
    for row in (["英文", "中文"], ["source", "源"], ['"5" disk', "盘"], ["ledger"]):
        workbook.active.append(row)
    workbook.save(saved)
    terms = ["source", "源", '"5" disk', "盘"]
    target = page.get_by_label("Target language")
    target.select_option(language)
    glossary(page).fill("mine = 我的")
    open_file(page, "财务 #1.xlsx", saved.getvalue(), by="Load a file")
    # The pause after typing ends, and must not draw over the file's rows.
    page.wait_for_timeout(400)
    expect(page.locator(".skipped")).to_contain_text("Row 4 is left out: ledger")
    expect(as_read(page)).to_have_text(terms)
    button(page, "Save by name").click()
    button(dialog(page), "Save").click()
    expect(dialog(page)).to_have_count(0)
    button(page, "Bring back").click()
    expect(as_read(page)).to_have_text(["mine", "我的"])

    target.select_option("fr")
    button(page, "Open saved").click()
    expect(dialog(page)).to_contain_text("You have saved none")
    page.keyboard.press("Escape")
    target.select_option(language)
    button(page, "Open saved").click()
    button(page, "财务 #1").click()
    expect(as_read(page)).to_have_text(terms)
    button(page, "Open saved").click()
    button(page, "Delete 财务 #1?").click()
    button(page, "Delete").click()
    expect(dialog(page).first).to_contain_text("You have saved none")
    assert service.http.get("/glossaries").json()["glossaries"] == []
