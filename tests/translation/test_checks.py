"""A check passes a reply, doubts it or refuses it."""

import pytest

from chains.text.languages import find_language
from chains.translation.checks.translation import check_translation
from chains.translation.document.passage import ReplyError


def verdict(source, reply, language="zh", terms=None, alone=False):
    try:
        doubts = check_translation(reply, source, find_language(language), terms or {}, alone=alone)
    except ReplyError:
        return "refused"
    return " ".join(doubt.code for doubt in doubts) or "passed"


@pytest.mark.parametrize(
    ("source", "reply", "language", "expected"),
    [
        ("It is cold.", "很冷。", "zh", "passed"),
        ("It is cold.", "", "zh", "refused"),
        ("⟦1⟧个", "⟦1⟧", "en", "empty"),
        ("One. Two.", "Un.\n\nDeux.", "fr", "paragraphs"),
        ("Jacky Cheung", "張學友", "zh", "script"),
    ],
)
def test_verdicts(source, reply, language, expected):
    assert verdict(source, reply, language) == expected
