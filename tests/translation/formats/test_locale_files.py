"""YAML and JSON locale files, and the values in them that are not prose."""

import json

import pytest
import yaml

from chains.errors import InputError, TooLargeError
from tests.support.formats import passages, translated

RAILS = """# The shop's texts
{language}:
  base: &base
    hello: {} %{{name}}  # on the home page
    quoted: "{}\\n"
  page:
    <<: *base
    single: '{}'
    days: [{}, ~, 3]
    help: |  # shown in full
      {}

      {}
    order:
      - :day
    format: "%Y-%m-%d"
    shown: true
"""
WORDS = ("Hello", "Good day", "It''s late", "Monday", "First.", "Second.")


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_yaml_keeps_its_comments_anchors_and_layout(line_end):
    source = RAILS.format(*WORDS, language="en").replace("\n", line_end)
    expected = RAILS.format(*map(str.upper, WORDS), language="zh-CN").replace("\n", line_end)
    assert translated("en.yml", source, "zh") == expected
    assert passages("en.yml", source)[3].where == "en.page.days[0]"


def test_norwegian_is_not_false():
    assert yaml.safe_load(translated("a.yml", "en:\n  a: b\n", "no")) == {"no": {"a": "B"}}


@pytest.mark.parametrize("budget", [4, 1800])
@pytest.mark.parametrize("value", ["x", '"x"', "'x'", "|-\n  x", ">-\n  x", "!!str &n x"])
@pytest.mark.parametrize(
    "reply", ["a: b", "a #b", "- a", "*a", "no", "1.5", "'a\"", "[a]", "a\\", "@ a", "2024-01-02"]
)
def test_any_reply_is_read_back_as_that_string(reply, value, budget):
    result = translated("a.yml", f"k: {value}\nl: [y, 1]\n", reply=reply, budget=budget)
    assert yaml.safe_load(result) == {"k": reply, "l": [reply, 1]}


@pytest.mark.parametrize(
    ("text", "error", "message"),
    [
        ("a: b\nc: d: e\n", InputError, "not YAML.*line 2"),
        ("[" * 200 + "]" * 200, TooLargeError, "nested"),
    ],
    ids=range(2),
)
def test_bad_yaml_is_refused_with_its_cause(text, error, message):
    with pytest.raises(error, match=message):
        translated("a.yml", text)


@pytest.mark.parametrize("name", ["a.json", "a.yml"])
@pytest.mark.parametrize(
    "value",
    [
        *("MMM d, yyyy", "DD/MM/YYYY", "h:mm a", "EEEE, d 'de' MMMM", "F j, Y", "%b %d, %Y"),
        *("ltr", "en-US", "#ff00aa", "12px", "/img/logo.png", "https://example.com", "user.name"),
    ],
)
def test_a_value_that_is_not_prose_is_not_sent(name, value):
    text = json.dumps({"a": value})
    assert passages(name, text) == []
    assert translated(name, text) == text


@pytest.mark.parametrize("value", ["Add", "Y/N", "I am", "May", "e.g.", "AM", "Days", "and/or"])
def test_a_short_label_is_prose(value):
    assert [passage.source for passage in passages("a.json", json.dumps([value]))] == [value]


@pytest.mark.parametrize(("language", "direction"), [("fr", "ltr"), ("ar", "rtl")])
def test_settings_follow_the_language(language, direction):
    text = '{"dir": "ltr", "@@locale": "en", "icon": "home", "title": "home"}'
    expected = {"dir": direction, "@@locale": language, "icon": "home", "title": "HOME"}
    assert json.loads(translated("a.arb", text, language)) == expected
