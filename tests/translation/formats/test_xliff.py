from xml.etree import ElementTree

import pytest

from chains.errors import InputError, TooLargeError
from tests.support.formats import opened, passages, translated
from tests.support.refusals import refused


def old(units, target=""):
    language = f' target-language="{target}"' * bool(target)
    return (
        '<?xml version="1.0"?>\n<!-- kept -->\n'
        '<xliff version="1.2" xmlns="urn:oasis:names:tc:xliff:document:1.2">'
        f'<file source-language="en"{language}><body>{units}</body></file></xliff>\n'
    )


def new(units, target=""):
    language = f' trgLang="{target}"' * bool(target)
    return (
        f'<xliff xmlns="urn:oasis:names:tc:xliff:document:2.0" version="2.0" srcLang="en"'
        f'{language}><file id="f">{units}</file></xliff>'
    )


def unit(content, attributes=""):
    return f'<trans-unit id="u"{attributes}>{content}</trans-unit>'


@pytest.mark.parametrize(
    ("source", "target"),
    [
        ('a <g id="1">b</g> <x id="2"/> &amp; c', 'A <g id="1">B</g> <x id="2"/> &amp; C'),
        (
            'a <bpt id="1">&lt;b&gt;</bpt>b<ept id="1">&lt;/b&gt;</ept> <ph id="2">code</ph>',
            'A <bpt id="1">&lt;b&gt;</bpt>B<ept id="1">&lt;/b&gt;</ept> <ph id="2">code</ph>',
        ),
        ('a <mrk mtype="protected">b</mrk>', 'A <mrk mtype="protected">b</mrk>'),
        ("<![CDATA[a <b>é</b> {n}]]>", "A &lt;b&gt;É&lt;/b&gt; {n}"),
        ("MMM d, yyyy", "MMM d, yyyy"),
    ],
)
def test_each_source_of_1_2_gets_a_target(source, target):
    before = f"\n  <source>{source}</source>"
    expected = old(unit(f"{before}\n  <target>{target}</target><note>d</note>"), "fr")
    assert translated("a.xlf", old(unit(f"{before}<note>d</note>"))) == expected


def test_each_segment_of_2_0_gets_a_target():
    template = (
        '<group id="g"><unit id="u"><notes><note>A greeting</note></notes>'
        '<segment state="{}"><source>a <pc id="1">b</pc></source>{}</segment>'
        "<ignorable><source> </source></ignorable>"
        '<segment><source>c <ph id="2"/></source>{}</segment></unit></group>'
        '<unit id="v" translate="no"><segment><source>d</source></segment></unit>'
    )
    source = new(template.format("initial", "", "<target/>"))
    targets = ('<target>A <pc id="1">B</pc></target>', '<target>C <ph id="2"/></target>')
    assert translated("a.xlf", source, "zh") == new(
        template.format("translated", *targets), "zh-CN"
    )
    first = passages("a.xlf", source)[0]
    assert (first.where, first.hint) == ("Unit u, line 1", "A greeting")


def test_inline_tags_move_with_their_words():
    source = old(unit('<source>the <g id="1">red</g> car</source>'))
    result = translated("a.xlf", source, reply="la voiture ⟦1⟧rouge⟦/1⟧")
    assert '<target>la voiture <g id="1">rouge</g></target>' in result


@pytest.mark.parametrize(
    ("declared", "target", "expected"),
    [
        ("fr", "<target>Oui</target>", "<target>Oui</target>"),
        ("de", "<target>Ja</target>", "<target>YES</target>"),
        ("fr", "<target>Yes</target>", "<target>YES</target>"),
        ("fr", '<target state="final">Yes</target>', '<target state="final">Yes</target>'),
        ("fr", '<target state="new"/>', '<target state="needs-review-translation">YES</target>'),
    ],
)
def test_a_finished_target_in_the_language_is_kept(declared, target, expected):
    source = old(unit(f"<source>Yes</source>{target}"), declared)
    assert translated("a.xlf", source) == old(unit(f"<source>Yes</source>{expected}"), "fr")
    assert len(opened("a.xlf", source).warnings) == (target == expected)


def test_a_reply_stays_text():
    reply = "1 < 2 & ]]> &amp;"
    result = translated("a.xlf", old(unit("<source>a</source>")), reply=reply)
    assert ElementTree.fromstring(result).find(".//{*}target").text == reply


def test_an_outside_entity_is_never_read(tmp_path):
    (secret := tmp_path / "secret").write_text("hidden")
    doctype = f'<!DOCTYPE xliff [<!ENTITY e SYSTEM "{secret.as_uri()}">]>'
    with refused(InputError, "formats.xml_entity", name="e", line=1):
        translated("a.xlf", doctype + new("<unit><segment><source>&e;</source></segment></unit>"))


@pytest.mark.parametrize(
    ("text", "error", "message"),
    [
        ("<xliff><file>", InputError, "not XML.*line 1"),
        ("<resources/>", InputError, "its root is <resources>"),
        ("<xliff>" + "<group>" * 200, TooLargeError, "nested"),
    ],
    ids=range(3),
)
def test_a_bad_file_is_refused_with_its_cause(text, error, message):
    with pytest.raises(error, match=message):
        translated("a.xlf", text)
