"""A whole file of each text format, through the service and through the real small model."""

import base64
import io
import re
from xml.etree import ElementTree

import pytest
import yaml
from babel.messages.pofile import read_po

from chains.errors import TooLargeError
from chains.models import ModelOptions, create_model
from chains.translation import create_file_translator
from tests.support.local_models import SMALL
from tests.support.refusals import refused
from tests.support.scripted_model import Say
from tests.support.translating import FunctionModel, Memory

XLIFF = '<xliff xmlns="urn:oasis:names:tc:xliff:document:{0}" version="{0}"'


def cues(text):
    return re.findall(r"^<v Ann>(.*)", text, re.MULTILINE)


def messages(text):
    _, plain, plural = read_po(io.StringIO(text), abort_invalid=True)
    return [plain.string, plural.string[0]]


def targets(text):
    return [each.text for each in ElementTree.fromstring(text).iterfind(".//{*}target")]


def values(text):
    [section] = yaml.safe_load(text).values()
    return list(section.values())


# The file, with room for two passages, and a reader of those. Each holds a comment.
FILES = {
    "a.vtt": (
        "WEBVTT\n\nNOTE Keep me\n\n00:01.000 --> 00:02.000\n<v Ann>{0}\n\n"
        "last\n00:03.000 --> 00:04.000\n<v Ann>{1}\n",
        cues,
    ),
    "a.po": (
        '# Keep me\nmsgid "{0}"\nmsgstr ""\n\n'
        'msgid "{1}"\nmsgid_plural "{1}"\nmsgstr[0] ""\nmsgstr[1] ""\n',
        messages,
    ),
    "old.xlf": (
        XLIFF.format("1.2") + '><!-- Keep me --><file source-language="en"><body>'
        '<trans-unit id="a"><source>{0}</source></trans-unit>'
        '<trans-unit id="b"><source>{1}</source></trans-unit></body></file></xliff>',
        targets,
    ),
    "new.xlf": (
        XLIFF.format("2.0") + ' srcLang="en"><!-- Keep me --><file id="f"><unit id="a">'
        "<segment><source>{0}</source></segment><segment><source>{1}</source></segment>"
        "</unit></file></xliff>",
        targets,
    ),
    "a.yml": ("en:\n  # Keep me\n  a: {0}\n  b: '{1}'\n", values),
    "a.html": (
        "<html><!-- Keep me --><p>{0}</p><img alt='{1}'/></html>",
        lambda text: [(page := ElementTree.fromstring(text)).findtext("p"), page[-1].get("alt")],
    ),
    "a.md": (
        "<!-- Keep me -->\n\n!!! note\n\n    {0}\n\n    {1}\n",
        lambda text: re.findall(r"^    (.+)", text, re.MULTILINE),
    ),
}
ENGLISH = ["The shop is closed.", "Thank you very much."]
CHINESE = ["商店已经关门了，请明天再来。", "非常感谢你的帮助。"]


def request(name, data, language):
    return {"file": base64.b64encode(data).decode(), "name": name, "language": language}


def read_back(name, result):
    text = base64.b64decode(result["file"]).decode()
    assert "Keep me" in text
    return FILES[name][1](text)


def replying(translations):
    def reply(text):
        return "\n\n".join(translations.get(each, each) for each in text.split("\n\n"))

    return reply


@pytest.mark.parametrize("name", FILES)
def test_the_service_delivers_the_file_though_a_passage_comes_back_unchanged(
    service, scripted, name
):
    reply = replying({ENGLISH[1]: "Merci beaucoup."})
    scripted.script = lambda body: Say(reply(body["messages"][-1]["content"]))
    fields = request(name, FILES[name][0].format(*ENGLISH).encode(), "fr")
    result = service.invoke("/translate-file", fields | {"memory": False})
    assert read_back(name, result) == [ENGLISH[0], "Merci beaucoup."]
    [problem] = result["problems"]
    assert problem["text"] == ENGLISH[0]
    assert "the source sent back" in problem["reason"]


@pytest.mark.parametrize("encoding", ["gbk", "utf-16", "utf-8-sig"])
@pytest.mark.parametrize("name", FILES)
def test_a_file_as_windows_saves_it(name, encoding):
    data = FILES[name][0].format(*CHINESE).replace("\n", "\r\n").encode(encoding)
    model = FunctionModel(function=replying(dict(zip(CHINESE, ENGLISH, strict=True))))
    result = create_file_translator(model).invoke(request(name, data, "en-GB"))
    assert [each.removesuffix("\r") for each in read_back(name, result)] == ENGLISH


@pytest.mark.parametrize(("piece", "count"), [(b"a", 11 << 20), (b"<b>", 500_001)])
def test_a_file_past_the_limits_is_refused(piece, count):
    with refused(TooLargeError, "formats.text_too_large", size=10):
        create_file_translator(FunctionModel()).invoke(request("a.html", piece * count, "fr"))


def test_right_replies_that_a_check_doubts_are_notes():
    stays = [
        "Doe J, Roe R. A study of the common cold. Lancet. 2020;12(3):45-67.",
        "numpy, pandas, scipy, requests, flask and django",
        "Lorem ipsum dolor sit amet, consectetur adipiscing elit.",
        "Wi-Fi",
    ]
    model = FunctionModel(function=replying({"In the long run": "从长远来看"}))
    fields = request("a.txt", "\n\n".join([*stays, "In the long run"]).encode(), "zh")
    result = create_file_translator(model).invoke(fields | {"glossary": {"run": "运行"}})
    assert base64.b64decode(result["file"]).decode().split("\n\n") == [*stays, "从长远来看"]
    assert result["problems"] == []
    assert [note["text"] for note in result["notes"]] == [*stays, "In the long run"]


@pytest.fixture(scope="module")
def real_translator(embedded_engine):
    """Every file has the same sentences, so with one memory the slow model says each once."""
    patience = {"timeout": 600, "stall_timeout": 600}
    options = ModelOptions(provider="local", model=SMALL, max_tokens=24, **patience)
    model = create_model(options)
    yield create_file_translator(model, memory=Memory())
    model.close()


@pytest.mark.parametrize("name", FILES)
def test_the_real_models_words_land_in_a_valid_file(real_translator, name):
    fields = request(name, FILES[name][0].format(*ENGLISH).encode(), "fr")
    result = real_translator.invoke(fields | {"review": True})
    said = {each["id"]: each["translation"] for each in result["translations"]}
    expected = {said[each["id"]] or each["source"] for each in result["passages"]}
    assert set(read_back(name, result)) == expected != set(ENGLISH)
