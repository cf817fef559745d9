"""A translated page works in place of its original."""

import pytest

from tests.support.formats import opened, passages, translated


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ('<p>a <img alt="b" src="c.png"> d', '<p>A <img alt="B" src="c.png"> D'),
        ("<a title='a' href=b aria-label=c>d</a>", "<a title='A' href=b aria-label=\"C\">D</a>"),
        ('<input placeholder="a" value="b">', '<input placeholder="A" value="b">'),
        ('<textarea placeholder="a">b</textarea>', '<textarea placeholder="A">b</textarea>'),
        ('<input type="submit" value="a">', '<input type="submit" value="A">'),
        ('<button name="a" value="b">c</button>', '<button name="a" value="b">C</button>'),
        ('<meta name="description" content="a">', '<meta name="description" content="A">'),
        ('<meta name="robots" content="all">', '<meta name="robots" content="all">'),
        ("<option> a\n b </option>", '<option value="a b"> A\n B </option>'),
        (
            "<option value=1>a<option>b &amp; c",
            '<option value=1>A<option value="b &amp; c">B &amp; C',
        ),
        ('<img translate="no" alt="a">', '<img translate="no" alt="a">'),
        ('<p translate="no"><img alt="a"></p>', '<p translate="no"><img alt="a"></p>'),
        ('<b title="a">b</b> \ufdd3', '<b title="A">B</b> &#64979;'),
    ],
)
def test_what_people_read_is_translated_and_what_is_sent_is_not(source, expected):
    assert translated("a.html", source) == expected


@pytest.mark.parametrize(
    ("source", "language", "expected"),
    [
        ('<html lang="en"><meta charset=utf-8>', "zh", '<html lang="zh-CN"><meta charset=utf-8>'),
        ("<!DOCTYPE html><p>", "fr", '<!DOCTYPE html><html lang="fr"><meta charset="utf-8"/><p>'),
        ("<html><head>", "ar", '<html lang="ar" dir="rtl"><head><meta charset="utf-8"/>'),
        (
            '<html lang=en><meta charset="iso-8859-1"><i lang=la></i>',
            "fr",
            '<html lang="fr"><meta charset="utf-8"><i lang=la></i>',
        ),
        (
            '<meta http-equiv="Content-Type" content="text/html; charset=gb2312">',
            "fr",
            '<meta http-equiv="Content-Type" content="text/html; charset=utf-8">',
        ),
    ],
)
def test_a_page_declares_its_new_language_and_encoding(source, language, expected):
    assert translated("a.html", source, language) == expected


def test_a_reply_cannot_leave_its_attribute():
    result = translated("a.html", '<img alt="a">', reply='" onerror="x')
    assert result == '<img alt="&quot; onerror=&quot;x">'


def test_a_sentence_stays_whole_around_an_attribute():
    found = passages("a.html", '<p>Read <a title="The guide">this</a> first.')
    assert [each.source for each in found] == ["The guide", "Read ⟦1⟧this⟦/1⟧ first."]


def test_a_button_that_submits_its_label_is_kept_with_a_warning():
    source = '<input type="submit" name="action" value="Save">'
    assert translated("a.html", source) == source
    [warning] = opened("a.html", source).warnings
    assert "sends their labels: Save." in warning
