"""Whole Office files and PDFs through the service, the command, the real model and LibreOffice."""

import base64
import io
import re

import docx
import pptx
import pytest

from chains import notices
from chains.models import ModelOptions, create_model
from chains.translation import create_file_translator
from chains.translation.formats import open_file
from tests.support import libreoffice
from tests.support.documents import in_chinese, members, passages, reading, translated
from tests.support.local_models import SMALL
from tests.support.office_files import (
    DATE,
    SCANNED,
    WHOLE_FILES,
    add_paragraph,
    line,
    pdf,
    report,
    run,
    saved,
    word_file,
    workbook_of,
)
from tests.support.service import run_cli
from tests.support.translating import FunctionModel


def request(name, data, language="zh"):
    file = base64.b64encode(data).decode()
    return {"file": file, "name": name, "language": language, "memory": False}


def into_chinese(body):
    return "\n\n".join(map(in_chinese, body["messages"][-1]["content"].split("\n\n")))


def as_echoed(name, data):
    """For a PDF, the Word file of its own text."""
    return translated(open_file(name, data, 1800, "zh"), str) if name.endswith(".pdf") else data


def sources(name, data):
    return [source for _, source in passages(open_file(name, data, 1800, "zh"))]


@pytest.mark.parametrize("name", WHOLE_FILES)
def test_a_model_that_echoes_gives_the_same_content(name):
    data, model = WHOLE_FILES[name](), FunctionModel(function=str)
    result = create_file_translator(model).invoke(request(name, data, "en"))
    assert model.calls and not result["problems"]
    assert members(base64.b64decode(result["file"])) == members(as_echoed(name, data))


@pytest.mark.parametrize("name", WHOLE_FILES)
def test_the_service_changes_every_passage_and_nothing_else(service, scripted, name):
    scripted.script = into_chinese
    data = WHOLE_FILES[name]()
    result = service.invoke("/translate-file", request(name, data))
    written = base64.b64decode(result["file"])
    assert result["name"] == name.replace(".", ".zh.").replace(".pdf", ".docx")
    assert result["problems"] == []
    after = sources(result["name"], written)
    assert after and not re.search("[a-z]", "".join(after))
    assert reading(written).rest == reading(as_echoed(name, data)).rest


def test_a_passage_that_fails_keeps_its_words_and_is_listed_with_its_place(service, scripted):
    scripted.script = lambda body: (
        "" if "Before tax." in body["messages"][-1]["content"] else into_chinese(body)
    )
    result = service.invoke("/translate-file", request("a.docx", report()))
    assert [(p["where"], p["text"]) for p in result["problems"]] == [("Footnote 1", "Before tax.")]
    after = sources("a.docx", base64.b64decode(result["file"]))
    assert [text for text in after if re.search("[a-z]", text)] == ["Before tax."]


def test_problems_show_markup_as_tags_and_have_their_places_in_chinese():
    translator = create_file_translator(FunctionModel(function=lambda _: ""))
    problems = translator.invoke(request("a.docx", report()))["problems"]
    assert [(notices.in_chinese(each["where"]), each["text"]) for each in problems[1:7]] == [
        ("第 2 段", "Read the <b>new</b> price list on <link>our site</link> <i>today</i>."),
        ("第 3 段", "Printed in <field> for you."),
        ("第 4 段", "Pay within <tracked change><tracked change> days."),
        ("第 5 段", "Sales rose<footnote> in spring."),
        ("第 5 段的文本框", "Key facts"),
        ("表 1，第 1 行，第 1 列", "Product"),
    ]


def test_a_model_that_drops_markers_loses_no_link_field_or_note():
    data = report()
    model = FunctionModel(
        function=lambda text: re.sub(r"[A-Za-z]+", "文", re.sub("⟦.*?⟧", "", text))
    )
    result = create_file_translator(model).invoke(request("a.docx", data))
    written = base64.b64decode(result["file"])
    assert not result["problems"] and reading(written).rest == reading(data).rest
    assert docx.Document(io.BytesIO(written)).paragraphs[1].hyperlinks[0].text == "文 文"


@pytest.mark.parametrize(
    ("name", "data", "code"),
    [
        ("a.doc", b"old", "old_format"),
        ("a.pptx", b"PK", "damaged_file"),
        ("a.pdf", pdf(SCANNED), "no_text"),
    ],
    ids=["old", "damaged", "scan"],
)
def test_a_refusal_costs_no_call(service, scripted, name, data, code):
    response = service.post("/translate-file/invoke", request(name, data))
    assert (response.status_code, response.json()["code"]) == (422, code)
    assert not scripted.requests


def test_libreoffice_shows_what_the_command_writes(soffice, scripted, tmp_path):
    scripted.script = into_chinese
    (tmp_path / "in").mkdir()
    for name, make in WHOLE_FILES.items():
        (tmp_path / "in" / name).write_bytes(make())
    done = run_cli("translate", "--to", "zh", "--file", "in", model=scripted, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    written = {file.name: file.read_bytes() for file in (tmp_path / "in.zh").iterdir()}
    shown = {n: libreoffice.text_of(d) for n, d in libreoffice.converted(written, "pdf").items()}
    assert shown.keys() == {"report.docx", "deck.pptx", "book.xlsx", "news.docx"}
    assert all("译文" in text for text in shown.values())
    assert "12.50" in shown["report.docx"] and "Green tea" not in shown["report.docx"]
    assert "22.5" in shown["book.xlsx"]


def test_a_chinese_pdf_in_two_columns_gives_back_its_paragraphs(soffice):
    sentence = "港口在春天开放，北方各个城镇的船只都来这里交易货物，价格很快就降了下来。"
    texts = [f"第{number}段说明。{sentence * 5}结束。" for number in range(1, 16)]
    document = docx.Document()
    document.sections[0]._sectPr.find("{*}cols").set(docx.oxml.ns.qn("w:num"), "2")
    for text in texts:
        add_paragraph(document, run(text, '<w:rFonts w:eastAsia="Noto Sans CJK SC"/>'))
    data = libreoffice.converted({"a.docx": saved(document)}, "pdf")["a.docx"]
    found = passages(open_file("a.pdf", data, 1800, "en"))
    assert [source.replace(" ", "") for _, source in found] == texts
    assert found[-1][0] != "Page 1"


@pytest.fixture(scope="module")
def small_model(embedded_engine):
    patient = {"timeout": 600, "stall_timeout": 600}
    model = create_model(ModelOptions(provider="local", model=SMALL, max_tokens=40, **patient))
    yield model
    model.close()


def short_deck():
    slides = pptx.Presentation()
    slide = slides.slides.add_slide(slides.slide_layouts[5])
    slide.shapes.title.text, slide.notes_slide.notes_text_frame.text = "Good morning", "Thank you."
    return saved(slides)


SHORT_FILES = {
    "a.docx": lambda: word_file(run("Good morning"), run("I like ") + run("tea", "<w:b/>") + DATE),
    "a.pptx": short_deck,
    "a.xlsx": lambda: workbook_of(lambda _, sheet: sheet.write_row(0, 0, ["Thank you.", 2, "=B1"])),
    "a.pdf": lambda: pdf(line(50, 90, "Good morning", 20) + line(50, 130, "Thank you.")),
}


@pytest.mark.parametrize("name", SHORT_FILES)
def test_whatever_the_real_small_model_says_the_file_is_whole(small_model, name):
    """It translates badly, and loses markers. Each passage is either replaced or listed."""
    data = SHORT_FILES[name]()
    result = create_file_translator(small_model).invoke(request(name, data, "fr"))
    file = base64.b64decode(result["file"])
    original, written = reading(as_echoed(name, data)), reading(file)
    assert written.rest == original.rest
    assert written.text != original.text
    after = sources(result["name"], file)
    listed = {each["where"] for each in (*result["problems"], *result["notes"])}
    for where, source in passages(open_file(name, data, 1800, "fr")):
        assert source not in after or where in listed
