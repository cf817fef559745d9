"""Seeded messages and replies, made of the pieces that are most likely to go wrong."""

import html
import io
import json
import random
from xml.etree import ElementTree

import pytest
import yaml
from babel.messages.pofile import escape, read_po

from chains.translation.document.passage import ReplyError
from tests.support.formats import echo, translated

PIECES = [
    *("word", "Two words. ", " ", "  ", "\n", "\n\n", "\t", "é", "中", "1", ": ", " #", "- ", "|"),
    *('"', "'", "\\", "&", "&amp;", "<", ">", "<b>", "</b>", "]]>", "{a}", "%s", "[", ",", "*"),
]


def in_yaml(style):
    def write(text):
        return yaml.safe_dump({"k": text}, default_style=style, allow_unicode=True, width=30)

    return "a.yml", write, lambda text: yaml.safe_load(text)["k"]


# A file's name, how a message is written into one, and how its translation is read.
FORMATS = {
    **{f"yaml {style}": in_yaml(style) for style in (None, "'", '"', "|", ">")},
    "json": ("a.json", lambda text: json.dumps([text]), lambda text: json.loads(text)[0]),
    "po": (
        "a.po",
        lambda text: f'msgid {escape(text)}\nmsgstr ""\n',
        lambda text: list(read_po(io.StringIO(text), abort_invalid=True))[1].string,
    ),
    "xliff": (
        "a.xlf",
        lambda text: (
            f"<xliff><trans-unit><source>{html.escape(text)}</source></trans-unit></xliff>"
        ),
        lambda text: ElementTree.fromstring(text).findtext(".//target"),
    ),
}


def messages(seed):
    choose = random.Random(seed)
    return ["".join(choose.choices(PIECES, k=choose.randint(1, 14))) for _ in range(120)]


@pytest.mark.slow
@pytest.mark.parametrize("budget", [12, 1800])
@pytest.mark.parametrize("format", FORMATS)
def test_only_the_words_of_a_message_change(format, budget):
    name, write, read = FORMATS[format]
    for text in (f"{each}word" for each in messages(1)):
        assert read(translated(name, write(text), reply=echo, budget=budget)) == text
        result = translated(name, write(text), reply=lambda s: s.replace("o", "0o"), budget=budget)
        assert read(result).replace("0o", "o").split() == text.split()


@pytest.mark.parametrize("format", FORMATS)
def test_a_reply_is_read_back_as_it_was_given_or_is_refused(format):
    name, write, read = FORMATS[format]
    accepted = 0
    for reply in (" ".join(f"{each}é".split()) for each in messages(2)):
        try:
            result = translated(name, write("Hello"), reply=reply)
        except ReplyError:
            continue
        accepted += 1
        assert read(result) == reply
    assert accepted > 40
