"""Seeded documents and replies, made of the pieces that are most likely to go wrong."""

import random
import re

import pytest

from chains.errors import UnusableOutputError
from chains.translation import TranslationLimits, create_translator
from chains.translation.document import placeholders
from tests.support.translating import FunctionModel, rewrite, saying, structure

pytestmark = pytest.mark.slow

WORDS = ["word", "Two words. ", " ", " ", "\n", "\n\n", "\r\n", "\t", "é", "1", ".", "!", "(", ")"]
MARKDOWN = [
    *("*", "**", "_", "`", "```", "[", "]", "](/u)", "[ref]", "\n\n[ref]: /u\n\n", "\\", "  \n"),
    *("\n> ", "\n- ", "\n1. ", "\n# ", "\n---\n", "|", "\n-|-\n", "~~", "&amp;", "<b>", "</b>"),
]
OTHER = ["<p>", "<pre>", "<", "&", "{a}", "%s", "⟦1⟧", "\0", "\r", "\u2028", "\xa0", "http://a.b"]
REMARKS = ["Here is the translation:", "Note: ", "(Note: a)", '"', "The ", "翻译：", "\n---\n"]


def texts(seed, pieces, count=150):
    choose = random.Random(seed)
    return ["".join(choose.choices(pieces, k=choose.randint(1, 25))) for _ in range(count)]


async def translate(model, text, format, chunk_tokens=600):
    translator = create_translator(model, limits=TranslationLimits(chunk_tokens=chunk_tokens))
    return await translator.ainvoke({"text": text, "language": "fr", "format": format})


@pytest.mark.parametrize("chunk_tokens", [5, 600])
@pytest.mark.parametrize("format", ["text", "markdown", "html"])
async def test_an_identity_model_changes_nothing(format, chunk_tokens):
    model = FunctionModel(function=lambda text: text)
    for text in texts(1, WORDS + MARKDOWN + OTHER, 100):
        assert await translate(model, text, format, chunk_tokens) == text


async def test_rewriting_every_word_keeps_markdowns_structure():
    for text in texts(2, WORDS + MARKDOWN, 300):
        result = await translate(FunctionModel(function=rewrite), text, "markdown")
        assert structure(result) == structure(text), text


async def test_no_reply_changes_markdowns_structure():
    replies = iter(texts(3, WORDS + MARKDOWN, 5000))

    def unruly(text):
        return "\n\n".join(
            re.sub("[Ww]ords?", lambda _: "a" + " ".join(next(replies).split()), paragraph)
            for paragraph in text.split("\n\n")
        )

    finished = 0
    for text in texts(4, WORDS + MARKDOWN):
        try:
            result = await translate(FunctionModel(function=unruly), text, "markdown")
        except UnusableOutputError:
            continue
        finished += 1
        assert structure(result) == structure(text), text
    assert finished > 100


async def test_a_stream_adds_up_to_what_invoke_returns_or_fails():
    fields = {"text": "今天天气真冷", "language": "en"}
    finished = 0
    for reply in texts(5, WORDS + REMARKS, 360):
        translator = create_translator(saying(reply))
        try:
            pieces = [piece async for piece in translator.astream(fields)]
        except UnusableOutputError:
            continue
        finished += 1
        assert "".join(pieces) == await translator.ainvoke(fields), reply
    assert finished > 200


def test_skipping_plain_words_misses_nothing_that_is_protected():
    pieces = [
        *"{}%$@:\\.,<>#()⟦\x01/1sdLn   ",
        "www.",
        "http://",
        "name",
        "AB_C",
        "<% ",
        " %>",
        "12",
    ]
    for text in texts(1, pieces, 5000):
        expected = [found.span() for found in placeholders._PROTECTED.finditer(text)]
        assert [span[:2] for span in placeholders.protected_spans(text)] == expected, text
