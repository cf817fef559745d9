from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from chains.models.calls.partial_reply import ThinkFilter

CASES = [
    ("<think>plan</think>\n\nAnswer", "Answer"),
    ("\n <think>a < b </thin k></think>答案 ", "答案 "),
    ("<think></think><think>again</think> Answer", "Answer"),
    ("<think>never closed", ""),
    ("Write <think>x</think> to reason.", "Write <think>x</think> to reason."),
    ("Like so:\n<think>\nx\n</think>\nend", "Like so:\n<think>\nx\n</think>\nend"),
    ("Close it with </think> again.", "Close it with </think> again."),
    ("  <thing>indented</thing>", "  <thing>indented</thing>"),
    ("<thi", "<thi"),
    ("\n", "\n"),
]


def visible(text, cuts, **options):
    thoughts = ThinkFilter(**options)
    edges = [0, *sorted(cuts), len(text) + 60]
    pieces = [text[start:end] for start, end in pairwise(edges)]
    return "".join(map(thoughts.feed, pieces)) + thoughts.flush()


@settings(derandomize=True, deadline=None, max_examples=300, database=None)
@given(st.sampled_from(CASES), st.lists(st.integers(0, 50)), st.booleans())
def test_the_answer_is_the_same_wherever_chunks_end(case, cuts, may_be_open):
    assert visible(case[0], cuts, may_be_open=may_be_open) == case[1]


@pytest.mark.parametrize(("text", "answer"), CASES)
def test_one_character_at_a_time(text, answer):
    assert visible(text, range(len(text))) == answer


@pytest.mark.parametrize("cuts", [[], range(40)])
def test_a_thought_opened_by_the_chat_template_is_hidden(cuts):
    assert visible("Let me see.\r\n</think>\r\n\r\nAnswer", cuts, may_be_open=True) == "Answer"


def test_ordinary_text_is_not_held():
    assert ThinkFilter().feed("Hi") == "Hi"
