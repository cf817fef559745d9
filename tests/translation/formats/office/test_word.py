import io

import docx
import pytest
from lxml import etree

from chains.translation.formats import open_file
from tests.support.documents import in_chinese, members, passages, reading, translated
from tests.support.office_files import (
    DATE,
    DELETION,
    INSERTION,
    field,
    repacked,
    report,
    run,
    word_file,
)

BODY = "word/document.xml"
SENTENCE = "Read the ⟦1⟧new⟦/1⟧ price list on ⟦3⟧our site⟦/3⟧ ⟦5⟧today⟦/5⟧."


def read(data, language="zh"):
    return open_file("a.docx", data, 1800, language)


def paragraphs(data):
    return docx.Document(io.BytesIO(data)).paragraphs


def test_every_kind_of_text_is_found_with_its_place():
    assert passages(read(report())) == [
        ("Paragraph 1", "Annual report"),
        ("Paragraph 2", SENTENCE),
        ("Paragraph 3", "Printed in ⟦1⟧ for you."),
        ("Paragraph 4", "Pay within ⟦1⟧⟦2⟧ days."),
        ("Paragraph 5", "Sales rose⟦1⟧ in spring."),
        ("Paragraph 5, text box", "Key facts"),
        ("Table 1, row 1, column 1", "Product"),
        ("Table 1, row 1, column 2", "Price"),
        ("Table 1, row 2, column 1", "Green tea"),
        ("Paragraph 6", "Thank you."),
        ("Header", "Private copy"),
        ("Footer", "Tea company"),
        ("Footnote 1", "Before tax."),
        ("Endnote 1", "Our data."),
        ("Comment 1", "Is this enough?"),
    ]


def test_bold_italics_and_links_follow_their_words():
    reply = "请⟦5⟧今天⟦/5⟧在⟦3⟧我们的网站⟦/3⟧上阅读⟦1⟧新⟦/1⟧价目表。"
    written = translated(read(report()), lambda text: reply if text == SENTENCE else text)
    paragraph = paragraphs(written)[1]
    assert paragraph.text == "请今天在我们的网站上阅读新价目表。"
    assert [each.text for each in paragraph.runs if each.bold] == ["新"]
    assert [each.text for each in paragraph.runs if each.italic] == ["今天"]
    [link] = paragraph.hyperlinks
    assert (link.text, link.url) == ("我们的网站", "https://example.com/")


def test_fields_tracked_changes_and_pictures_come_back_untouched():
    data = report()
    opened = read(data)
    written = translated(opened, in_chinese)
    for kept in (DATE, DELETION, INSERTION):
        assert kept.encode() in members(written)[BODY]
    assert reading(written).rest == reading(data).rest
    assert [warning.code for warning in opened.warnings] == ["documents.tracked_insertions"]


def test_a_link_that_is_a_field_keeps_its_address_and_has_its_words_translated():
    link = field(' HYPERLINK "https://example.com/a" ', "the manual")
    opened = read(word_file(run("See ") + link + run(" first.")))
    assert passages(opened) == [("Paragraph 1", "See ⟦1⟧the manual⟦/1⟧ first.")]
    written = translated(opened, lambda _: "先看⟦1⟧手册⟦/1⟧。")
    steps = etree.fromstring(members(written)[BODY]).iter("{*}t", "{*}fldChar", "{*}instrText")
    assert [step.text or step.values()[0] for step in steps] == [
        *("先看", "begin", ' HYPERLINK "https://example.com/a" '),
        *("separate", "手册", "end", "。"),
    ]


@pytest.mark.parametrize(
    ("xml", "sources"),
    [
        (run("Good mor") + '<w:bookmarkEnd w:id="1"/>' + run("ning"), ["Good ⟦1⟧morning"]),
        (run("Good", '<w:lang w:val="en-GB"/>') + run(" day"), ["Good day"]),
        (run("Good", "<w:b/>") + run(" ") + run("day", "<w:b/>"), ["Good day"]),
        (run("It goes") + "<w:r><w:br/></w:r>" + run("on."), ["It goes⟦1⟧on."]),
        (run("Ann Lee") + "<w:r><w:br/></w:r>" + run("High Street"), ["Ann Lee", "High Street"]),
        (run("Name") + "<w:r><w:tab/></w:r>" + run("Date"), ["Name", "Date"]),
        (run("R&amp;D &#x4E2D;"), ["R&D 中"]),
        (run("12.50"), []),
    ],
)
def test_where_a_sentence_ends(xml, sources):
    assert [source for _, source in passages(read(word_file(xml)))] == sources


def test_a_reply_stays_text():
    reply = '</w:t><w:br/> & "x" \x01\x020\x02'
    written = translated(read(word_file(run("Hello"))), lambda _: reply)
    assert paragraphs(written)[0].text == '</w:t><w:br/> & "x" 0'


def test_a_file_can_be_written_again_with_other_replies():
    opened = read(word_file(run("Good morning")))
    for change in (str.upper, str.lower):
        assert paragraphs(translated(opened, change))[0].text == change("Good morning")


@pytest.mark.parametrize(
    ("language", "expected"),
    [
        ("zh", ['w:eastAsia="zh-CN"', 'w:hint="eastAsia"']),
        ("fr", ['<w:lang w:val="fr-FR"/>']),
        ("ar", ["<w:bidi/>", "<w:rtl/>", "<w:bCs/>"]),
    ],
)
def test_word_is_told_the_language_and_its_direction(language, expected):
    written = translated(read(word_file(run("Hello", "<w:b/>")), language), str.upper)
    assert all(each.encode() in members(written)[BODY] for each in expected)


@pytest.mark.parametrize(
    "respell",
    [
        lambda xml: xml.replace(b"w:", b"ns0:").replace(b"xmlns:w=", b"xmlns:ns0="),
        lambda xml: xml.replace(b"Good day", b"Good<!-- <w:p> --> <![CDATA[day]]>"),
        lambda xml: xml.decode().replace("UTF-8", "UTF-16").encode("utf-16"),
        lambda xml: b"\xef\xbb\xbf" + xml.replace(b"><w:", b">\r\n  <w:"),
    ],
    ids=["prefix", "comment and CDATA", "UTF-16", "BOM and indented"],
)
def test_xml_as_other_programs_spell_it(respell):
    opened = read(repacked(word_file(run("Good day")), {BODY: respell}))
    assert passages(opened) == [("Paragraph 1", "Good day")]
    assert paragraphs(translated(opened, str.upper))[0].text == "GOOD DAY"
