"""A check passes a reply, doubts it or refuses it."""

import pytest

from chains.errors import UnusableOutputError
from chains.text.languages import find_language
from chains.translation import create_translator
from chains.translation.checks.translation import check_translation
from chains.translation.document.passage import ReplyError
from tests.support.translating import saying


def verdict(source, reply, language="zh", terms=None, alone=False, strict=True):
    try:
        doubts = check_translation(
            reply, source, find_language(language), terms or {}, alone=alone, strict=strict
        )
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


CITATIONS = [
    "Vaswani, A., Shazeer, N., et al. (2017). Attention is all you need. NeurIPS, 30, 5998–6008.",
    '[3] J. Doe and R. Roe, "On the size of things," in Proc. of the Fair, 2019, pp. 1–9.',
    "Doe J, Roe R. A study of the common cold. Lancet. 2020;12(3):45-67.",
    "Knuth, Donald. The art of computer programming. Addison-Wesley, 1968.",
]
LISTS = [
    "numpy, pandas, scipy, requests, flask and django",
    "numpy pandas scipy requests flask django celery redis pytest black",
]
FILLER = [
    "Lorem ipsum dolor sit amet, consectetur adipiscing elit, sed do eiusmod tempor.",
    "Vestibulum ante ipsum primis in faucibus orci luctus et ultrices posuere cubilia.",
]


@pytest.mark.parametrize("alone", [False, True])
@pytest.mark.parametrize("language", ["zh", "fr", "ru"])
@pytest.mark.parametrize("text", [*CITATIONS, *LISTS, *FILLER, "NASA", "iPhone 15"])
def test_what_may_rightly_stay_is_noted(text, language, alone):
    assert verdict(text, text, language, alone=alone) == "unchanged"


def test_a_list_may_stay_within_a_translation():
    assert verdict(f"Needs {LISTS[0]}", f"需要：{LISTS[0]}") == "script"


@pytest.mark.parametrize(
    ("text", "language", "expected"),
    [
        ("The shop is closed.", "fr", "refused"),
        ("Please save your work before you leave", "de", "refused"),
        ("Smith denied the report.", "fr", "refused"),
        ("The Lord of the Rings", "fr", "unchanged"),
        ("Hello, how are you?", "fr-CA", "refused"),
        ("The shop is closed.", "French (Canada)", "refused"),
        ("Le magasin est fermé.", "en", "refused"),
        ("Das Geschäft ist heute nicht geöffnet.", "fr", "refused"),
        ("Это очень хороший магазин, если он открыт.", "uk", "refused"),
        ("Le magasin est fermé.", "fr", "passed"),
        ("Il a lu The Lord of the Rings dans le train.", "fr", "passed"),
        ("They flew from Rio de Janeiro to La Paz.", "en", "passed"),
        ("Save", "en", "passed"),
        ("保存", "zh", "passed"),
        ("Save", "fr", "unchanged"),
        ("Speichern", "en", "unchanged"),
        ("The shop is closed.", "Plain English", "unchanged"),
    ],
)
def test_the_source_sent_back(text, language, expected):
    assert verdict(text, text, language) == expected


def test_an_echo_with_french_punctuation_is_still_an_echo():
    assert verdict("Is the shop closed?", "Is the shop closed ?", "fr") == "refused"


@pytest.mark.parametrize(
    ("source", "reply", "terms", "language", "if_strict"),
    [
        ("In the long run", "从长远来看", {"run": "运行"}, "zh", "glossary"),
        ("去银行", "Go to the bank", {"行": "row"}, "en", "glossary"),
        ("这部电影真有意思", "This film is fun", {"意思": "meaning"}, "en", "glossary"),
        ("Run", "跑", {"run": "运行"}, "zh", "refused"),
        ("Pay the invoice", "支付账单", {"invoice": "发票"}, "zh", "refused"),
        ("请寄发票给我们", "Send us the bill", {"发票": "fapiao"}, "en", "refused"),
    ],
)
def test_a_missed_term_is_a_note_unless_nobody_would_see_it(
    source, reply, terms, language, if_strict
):
    assert verdict(source, reply, language, terms, strict=False) == "glossary"
    assert verdict(source, reply, language, terms) == if_strict


@pytest.mark.parametrize("language", ["ja", "fr"])
@pytest.mark.parametrize(
    "reply",
    [
        *(
            r"\u958b\u3051\u308d",
            r"Ouvr\xe9",
            "&#38283;&#x3051;",
            "%E9%96%8B",
            "開<0xE3>",
            "開\ufffd",
        ),
        *("開けろ".encode().decode("cp1252", "ignore"), "OuvrÃ©", "????", "...", "開けろ" * 80),
        *('{"translation": "開けろ"}', "I'm sorry, but I can't translate that."),
    ],
    ids=lambda reply: ascii(reply[:20]),
)
def test_a_reply_that_is_no_translation_is_asked_for_again_then_reported(reply, language):
    model = saying(reply)
    with pytest.raises(UnusableOutputError):
        create_translator(model).invoke({"text": "Open up", "language": language})
    assert len(model.calls) == 2


@pytest.mark.parametrize(
    ("source", "reply"),
    [
        (r"写成 \u00e9", r"Write it as \u00e9"),
        ("抱歉，这个词我翻译不了", "Sorry, I can't translate this word"),
        ("抱歉，我帮不了你", "I'm sorry, I can't help you"),
    ],
)
def test_what_the_source_says_too_is_no_fault(source, reply):
    assert verdict(source, reply, "en") == "passed"


@pytest.mark.parametrize(
    ("reply", "language"), [("The shop is closed.", "fr"), (r"\u958b\u3051\u308d", "fr")]
)
def test_such_a_reply_is_never_streamed(reply, language):
    translator = create_translator(saying(reply, "C'est fermé."))
    fields = {"text": "The shop is closed.", "language": language}
    assert "".join(translator.stream(fields)) == "C'est fermé."
