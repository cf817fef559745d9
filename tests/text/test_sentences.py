import random

from chains.text.inert_markdown import inert
from chains.text.sentences import MAX_CHARACTERS, Sentences

PIECES = [*"。！？”）（*_.!?|\n\r -", "**", "East", "3.5", "Dr", "东部", "\n\n", "1. "]


def cut(*pieces):
    cutter = Sentences()
    return [*(each for piece in pieces for each in cutter.feed(piece)), *cutter.flush()]


def test_any_split_of_the_text_gives_the_same_sentences():
    chance = random.Random(1)
    for _ in range(2000):
        text = "".join(chance.choices(PIECES, k=12))
        assert cut(*text) == cut(text)
        assert "".join(cut(text)) == text.rstrip()


def test_a_long_line_is_not_cut_within_a_tag():
    text = "x" * (MAX_CHARACTERS - 1) + "<img/src=//a.example>" + "x" * 2 * MAX_CHARACTERS
    assert "<img" not in "".join(map(inert, cut(text)))
