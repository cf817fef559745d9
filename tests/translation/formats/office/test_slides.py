import io

import pptx

from chains.translation.formats import open_file
from tests.support.documents import passages, translated
from tests.support.office_files import deck, saved

SENTENCE = "Open ⟦1⟧two⟦/1⟧ shops near ⟦3⟧the river⟦/3⟧."


def read(data):
    return open_file("a.pptx", data, 1800, "zh")


def test_notes_tables_and_groups_are_found_and_a_layouts_prompts_are_not():
    assert passages(read(deck())) == [
        ("Slide 1", "Our plan"),
        ("Slide 1", SENTENCE),
        ("Slide 1, notes", "Speak slowly."),
        *(("Slide 2", text) for text in ("City", "Shops", "Old town", "Next steps")),
    ]


def test_bold_and_links_follow_their_words():
    reply = "在⟦3⟧河边⟦/3⟧开⟦1⟧两家⟦/1⟧店。"
    written = translated(read(deck()), lambda text: reply if text == SENTENCE else text)
    runs = pptx.Presentation(io.BytesIO(written)).slides[0].shapes[1].text_frame.paragraphs[0].runs
    assert [(each.text, each.font.bold, each.hyperlink.address) for each in runs] == [
        ("在", None, None),
        ("河边", None, "https://example.com/"),
        ("开", None, None),
        ("两家", True, None),
        ("店。", None, None),
    ]


def test_slides_are_numbered_as_they_are_shown():
    slides = pptx.Presentation(io.BytesIO(deck()))
    order = slides.slides._sldIdLst
    order.append(order[0])
    assert ("Slide 2, notes", "Speak slowly.") in passages(read(saved(slides)))


def test_a_charts_text_is_said_to_be_left():
    assert read(deck()).warnings == ["The text in charts is left in the source language."]
