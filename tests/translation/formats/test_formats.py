import json
import re

import pytest
import yaml

from chains.errors import InputError, TooLargeError, UnusableOutputError
from chains.translation import create_translator
from tests.support.translating import FunctionModel, saying, structure

CUE = "1\n00:00:01,000 --> 00:00:02,000\n"


def translate(text, format, model=None, language="fr"):
    model = model or FunctionModel(function=str.upper)
    return create_translator(model).invoke({"text": text, "language": language, "format": format})


@pytest.mark.parametrize("format", ["text", "markdown", "html"])
@pytest.mark.parametrize(
    "kept",
    [
        *("{name}", "{{a.b}}", "{{ user_name | e }}", "%(x)s", "%1$d", "${x}", "%s", "%.2f", "{}"),
        *("{0:>5}", "{% if x %}", "%{count}", "$t(key)", "⟦7⟧", "me@example.com", "<br/>"),
        *(":name", ":Name", ":first_name", "%count%", "%#@files@", "@:a.b", "@user"),
        *("$userName", "%L1", "{ $name }"),
        *("https://example.com/a_b_/(c)?d=e&amp;f=g#h", "https://example.com/wiki/中文"),
    ],
)
def test_placeholders_and_addresses_survive(kept, format):
    assert translate(f"See {kept}, then go.", format) == f"SEE {kept}, THEN GO."


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("  one \r\n\r\n\ttwo\rthree\n\n\n", "  ONE \r\n\r\n\tTWO\rTHREE\n\n\n"),
        ("\ufeffone\u2028two", "\ufeffONE\u2028TWO"),
        ("run `ls -a`\n```sh\nls\n\npwd\n```\nok", "RUN `ls -a`\n```sh\nls\n\npwd\n```\nOK"),
        ("\x1b[1;32mdone\x1b[0m now", "\x1b[1;32mDONE\x1b[0m NOW"),
        ("%<n>d of %<all>.1f left", "%<n>d OF %<all>.1f LEFT"),
        ("50% sure, a <b and c> d {not this one}", "50% SURE, A <B AND C> D {NOT THIS ONE}"),
        ("{n, plural, one {# day} other {{n} days}}", "{n, plural, one {# DAY} other {{n} DAYS}}"),
    ],
)
def test_text(text, expected):
    assert translate(text, "text") == expected


@pytest.mark.parametrize(
    "text", ["note:this at 10:30", "a :) b :D", "%dx%d px", "50%off%", "std::vector", "姓名:Tom"]
)
def test_what_only_looks_like_a_placeholder_is_translated(text):
    assert translate(text, "text") == text.upper().replace("%D", "%d")


@pytest.mark.parametrize(
    "expected",
    [
        "{n, plural, one {# FILE} other {# FILES}} IN {folder}",
        "{a} HAS {n, plural, offset:1 =0 {NONE} one {ONE} other {{b} AND # MORE}} {d, date, long}",
        "{g, select, male {HE {n, plural, one {IS} other {ARE #}}} other {THEY}} TO {place}",
        "{ n , selectordinal ,\n  one {#ST}\n  other {#TH}\n} OF {total}",
        "{n, plural, one {IT''S '{braces}'} other {<b>#</b> DAYS}} {x}",
        "{n, plural, one {NEVER CLOSED {name}",
    ],
)
def test_icu_messages(expected):
    text = re.sub(r"[A-Z]+", lambda word: word[0].lower(), expected)
    assert json.loads(translate(json.dumps([text]), "json")) == [expected]


def test_an_icu_message_may_be_reordered_but_not_broken():
    text = "{n, plural, one {# file} other {# files}} in {folder}"
    good = "Dans l'⟦6⟧, ⟦1⟧⟦2⟧ fichier⟦3⟧⟦4⟧ fichiers⟦5⟧"
    expected = "Dans l’{folder}, {n, plural, one {# fichier} other {# fichiers}}"
    for bad in ("⟦2⟧ ⟦1⟧fichier⟦3⟧⟦4⟧ fichiers⟦5⟧ ⟦6⟧", "⟦1⟧⟦2⟧ fichier}⟦3⟧⟦4⟧ fichiers⟦5⟧ ⟦6⟧"):
        assert translate(text, "text", saying(bad, good)) == expected


def test_chinese_after_an_address_is_translated():
    model = saying("Visit ⟦1⟧ for more.")
    assert (
        translate("访问https://a.cn/b了解详情。", "text", model) == "Visit https://a.cn/b for more."
    )
    assert model.texts == ["访问⟦1⟧了解详情。"]


@pytest.mark.parametrize("reply", ["一二三四五六", "一\n二三\n四五六"])
def test_a_wrapped_paragraph_is_one_passage_and_keeps_its_line_ends(reply):
    model = saying(reply)
    text = "This sentence is long enough to be wrapped and\r\n  so it goes on."
    assert translate(text, "text", model, "zh") == "一二三\r\n  四五六"
    assert len(model.calls) == 1


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("# a `b` #\n\nc\n===\n\n    d\n", "# A `b` #\n\nC\n===\n\n    d\n"),
        ("> a\r\n> *b*  \r\nc\r\n\r\n1. d\r\n\te", "> A\r\n> *B*  \r\nC\r\n\r\n1. D\r\n\tE"),
        ('[a](/b "c") ![d](e) <http://f> ~~g~~', '[A](/b "c") ![d](e) <http://f> ~~G~~'),
        ("[a], [a][] [b][a]\n\n[a]: /u", "[A][a], [A][a] [B][a]\n\n[a]: /u"),
        (
            "| a | b |\n|---|:-:|\n| `c\\|d` | e \\| f |",
            "| A | B |\n|---|:-:|\n| `c\\|d` | E \\| F |",
        ),
        ("a[^n]\n\n[^n]: b\n[^o]: c", "A[^n]\n\n[^n]: B\n[^o]: C"),
        ("- [x] a\n- [ ] b", "- [x] A\n- [ ] B"),
        ("> [!note]\n> a[^n]\n\n[^n]: b c", "> [!note]\n> A[^n]\n\n[^n]: B C"),
        ("## a {#b}\n\n$c_d$ e $5 f $6\n\n$$\ng\n$$", "## A {#b}\n\n$c_d$ E $5 F $6\n\n$$\ng\n$$"),
        (":::tip\na :smile:\n:::", ":::tip\nA :smile:\n:::"),
        ("a \\* &copy; &nbsp;b", "A \\* &copy; &nbsp;B"),
        ("a <kbd>b</kbd> <i translate=no>c</i> d", "A <kbd>b</kbd> <i translate=no>c</i> D"),
        ("a <code> b\n\nc", "A <code> B\n\nC"),
        ("<div translate=no>\n\na\n\n</div>\n\nb", "<div translate=no>\n\na\n\n</div>\n\nB"),
        ("> <p>a\n> b</p>", "> <p>A\n> B</p>"),
        ("---\ntitle: a\nslug: b\n---\nc", "---\ntitle: A\nslug: b\n---\nC"),
        ('+++\ntitle = "a"\nslug = "b"\n+++\n', '+++\ntitle = "A"\nslug = "b"\n+++\n'),
        ("---\rid: a\rtitle: >\r  b\r---\rc", "---\rid: a\rtitle: >\r  B\r---\rC"),
        ("---\na\n---\nb", "---\nA\n---\nB"),
    ],
)
def test_markdown(text, expected):
    assert translate(text, "markdown") == expected


@pytest.mark.parametrize("value", ["a b", '"a b"', "'a b'", ">-\n  a b"])
def test_front_matter_stays_valid(value):
    reply = 'L\'été: "x" #1'
    result = translate(f"---\ntitle: {value}\nid: 1\n---\n", "markdown", saying(reply))
    assert yaml.safe_load(result.split("---")[1]) == {"title": reply, "id": 1}


@pytest.mark.parametrize(
    ("reply", "expected"),
    [("很⟦1⟧重要⟦/1⟧的", "很 _重要_ 的"), ("很⟦1⟧ 重要 ⟦/1⟧的", "很 _重要_ 的")],
)
def test_emphasis_still_works_in_chinese(reply, expected):
    assert translate("A _big_ one", "markdown", saying(reply), "zh") == expected


@pytest.mark.parametrize(
    "reply",
    [
        *("# a", "- a", "1. a", "> a", "```a", "a\n===", "a\n    b", "[a]: /b", "a | b", "a\\"),
        *("<script>a</script>", "<div a", "[a](/b)", "![a](/b)", "`a`", "*a*", "a #", "a  \nb"),
    ],
)
def test_a_reply_cannot_add_markdown(reply):
    text = "one\ntwo\n\n# three\n\n- four\n\nfive | six\n-|-\nseven|eight\n"
    assert structure(translate(text, "markdown", saying(reply))) == structure(text)


def test_an_html_block_keeps_its_opening_tag_first():
    assert translate("<img src=a>\nb", "markdown", saying("c")) == "<img src=a>\nc"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            '<!doctype html><title>a</title><P id="x">b',
            '<!doctype html><title>A</title><P id="x">B',
        ),
        (
            "<p>a <a href='x>y'>b</a><br>c<!-- d --></p>",
            "<p>A <a href='x>y'>B</a><br>C<!-- d --></p>",
        ),
        ("<script>a<b</script>c<style>d{}</style>", "<script>a<b</script>C<style>d{}</style>"),
        ("<pre>a <b>b</b></pre>c <code>d</code> e", "<pre>a <b>b</b></pre>C <code>d</code> E"),
        ("<div translate=NO><div>a</div>b</div>c", "<div translate=NO><div>a</div>b</div>C"),
        ("<ul><li class=notranslate>a<li>b</ul>", "<ul><li class=notranslate>a<li>B</ul>"),
        (
            "<html translate=no>a &amp; b&nbsp;&lt;c&gt;",
            "<html translate=no>A &amp; B&nbsp;&lt;C&gt;",
        ),
        ("caf&eacute; <![if x]> a <b c", "CAFÉ <![if x]> A <b c"),
        ("a &amp b", "A &AMP B"),
    ],
)
def test_html(text, expected):
    assert translate(text, "html") == expected


def test_html_inline_tags_move_with_their_words():
    model = saying("la voiture ⟦1⟧rouge⟦/1⟧")
    assert translate("<p>the <b>red</b> car</p>", "html", model) == "<p>la voiture <b>rouge</b></p>"


def test_a_reply_cannot_add_html():
    result = translate("<p>a</p>", "html", saying("<img src=x> &lt;"))
    assert result == "<p>&lt;img src=x> &amp;lt;</p>"


def test_subtitles():
    text = f"{CUE}{{\\an8}}<i>a\nb</i>\n\n2\n00:00:03,000 --> 00:00:04,000 X1:1\n- c\n- d"
    expected = f"{CUE}{{\\an8}}<i>A\nB</i>\n\n2\n00:00:03,000 --> 00:00:04,000 X1:1\n- C\n- D"
    assert translate(text, "srt") == expected


def test_a_reply_cannot_split_a_cue():
    assert translate(f"{CUE}a\nb\n", "srt", saying("c\n\nd")) == f"{CUE}c\nd\n"


@pytest.mark.parametrize(
    ("text", "format", "reply"),
    [
        (f"{CUE}a\nb", "srt", "c\n00:00:05,000 --> 00:00:06,000"),
        (f"{CUE}a", "srt", "<font color=red>a"),
        ('["a"]', "json", "<img src=x onerror=y"),
        ('["a"]', "json", "a {secret}"),
    ],
)
def test_structure_that_cannot_be_escaped_is_refused(text, format, reply):
    with pytest.raises(UnusableOutputError, match="that the text does not"):
        translate(text, format, saying(reply))


def test_locale_file():
    text = (
        '{ "a" : "b {c}\\nd",\r\n"e": [1.0, "caf\\u00e9", {"f": ""}], "@a": {"g": "h"}, "i": "j"}'
    )
    expected = text.replace("b {c}\\nd", "B {c}\\nD").replace("caf\\u00e9", "CAF\\u00c9")
    assert translate(text, "json") == expected.replace('"j"', '"J"')


def test_a_reply_cannot_add_a_key():
    reply = 'x", "b": "y\\'
    assert json.loads(translate('{"a": "z"}', "json", saying(reply))) == {"a": reply}


@pytest.mark.parametrize(
    ("text", "format", "error", "message"),
    [
        ('{"a": b}', "json", InputError, "line 1 column 7"),
        ("[" * 100_000, "json", InputError, "nested"),
        ("no cues", "srt", InputError, "not SRT"),
        (">" * 200 + " a", "markdown", TooLargeError, "nested"),
        ("*" * 500_000, "markdown", TooLargeError, "lines and marks"),
    ],
    ids=range(5),
)
def test_a_bad_document_is_refused_with_its_cause(text, format, error, message):
    with pytest.raises(error, match=message):
        translate(text, format)
