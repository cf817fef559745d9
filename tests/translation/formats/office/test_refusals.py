import io
import random
import zipfile

import pytest
from msoffcrypto.format.ooxml import OOXMLFile

from chains.errors import AskServeError, InputError, TooLargeError
from chains.translation import formats
from chains.translation.formats import open_file
from chains.translation.formats.office import package, paragraphs
from tests.support.documents import in_chinese, members, translated
from tests.support.office_files import deck, repacked, report, run, word_file, workbook

BODY = "word/document.xml"
WHOLE = {".docx": report, ".pptx": deck, ".xlsx": workbook}
COMPOUND_FILE = bytes.fromhex("d0cf11e0a1b11ae1") + bytes(504)


def refusal(name, data, kind=InputError):
    with pytest.raises(kind) as raised:
        open_file(name, data, 1800, "zh")
    return raised.value.code, raised.value.args[0]


@pytest.mark.parametrize("suffix", WHOLE)
def test_an_old_binary_file_is_told_what_to_become_even_if_renamed(suffix):
    for name in (f"a{suffix}", f"A{suffix[:-1].upper()}"):
        code, message = refusal(name, COMPOUND_FILE)
        assert code == "old_format" and message.params["suffix"] == suffix


@pytest.mark.parametrize("suffix", WHOLE)
def test_a_password_is_named(suffix):
    locked = io.BytesIO()
    OOXMLFile(io.BytesIO(WHOLE[suffix]())).encrypt("secret", locked)
    code, message = refusal(f"a{suffix}", locked.getvalue())
    assert code == "password_protected" and message.code == "documents.locked"


@pytest.mark.parametrize("suffix", WHOLE)
def test_damage_is_named(suffix):
    whole = WHOLE[suffix]()
    other = deck() if suffix == ".docx" else report()
    for data in (b"", b"<html>Sign in</html>", whole[: len(whole) // 2], other):
        code, message = refusal(f"a{suffix}", data)
        assert code == "damaged_file" and message.params["suffix"] == suffix


@pytest.mark.parametrize("text", [b"<w:b>", b"&nbsp;", b"\xff", b"&#1;"])
def test_broken_xml_is_damage(text):
    data = repacked(word_file(run("Hello")), {BODY: lambda xml: xml.replace(b"Hello", text)})
    assert refusal("a.docx", data)[0] == "damaged_file"


def test_a_damaged_picture_is_refused_before_any_translation():
    data = repacked(report(), {}, zipfile.ZIP_STORED).replace(b"IHDR", b"XXXX")
    assert refusal("a.docx", data)[0] == "damaged_file"


@pytest.mark.parametrize("encoding", ["UTF-8", "UTF-16"])
def test_no_entity_is_read(tmp_path, encoding):
    (tmp_path / "private.txt").write_text("private words")
    doctype = f'<!DOCTYPE a [<!ENTITY e SYSTEM "{(tmp_path / "private.txt").as_uri()}">]>'

    def with_entity(xml):
        text = xml.decode().replace("<w:document", f"{doctype}<w:document").replace("Hello", "&e;")
        return text.replace("UTF-8", encoding).encode(encoding)

    data = repacked(word_file(run("Hello")), {BODY: with_entity})
    assert refusal("a.docx", data)[1].code == "documents.doctype"


@pytest.mark.parametrize(
    ("module", "limit", "value", "code"),
    [
        (formats, "MAX_FILE_BYTES", 1000, "too_large"),
        (package, "MAX_UNPACKED_BYTES", 100_000, "unpacks_too_large"),
        (package, "MAX_XML_BYTES", 1000, "too_much_xml"),
        (package, "MAX_MEMBERS", 5, "too_many_members"),
        (paragraphs, "MAX_CHARACTERS", 50, "too_much_text"),
        (paragraphs, "MAX_PASSAGES", 5, "too_much_text"),
    ],
)
def test_limits(monkeypatch, module, limit, value, code):
    monkeypatch.setattr(module, limit, value)
    message = refusal("a.docx", report(), TooLargeError)[1]
    assert message.code == f"documents.{code}"
    assert (value >> 20 if limit.endswith("BYTES") else value) in message.params.values()


@pytest.mark.parametrize(("declared", "code"), [(2**31, "too_large"), (10, "damaged_file")])
def test_nothing_is_unpacked_past_the_size_that_it_declares(declared, code):
    data = repacked(word_file(run("Hello")), {"word/media/a.bin": bytes(100_000)})
    size = data.rindex(b"PK\x01\x02") + 24
    data = data[:size] + declared.to_bytes(4, "little") + data[size + 4 :]
    assert refusal("a.docx", data, AskServeError)[0] == code


@pytest.mark.slow
@pytest.mark.parametrize("suffix", WHOLE)
def test_a_file_with_random_damage_is_refused_or_written(suffix):
    chance, whole = random.Random(1), WHOLE[suffix]()
    outcomes = set()
    for _ in range(60):
        data = bytearray(whole)
        data[-chance.randrange(1, 3000)] = chance.randrange(256)
        try:
            opened = open_file(f"a{suffix}", bytes(data), 1800, "zh")
        except AskServeError as error:
            outcomes.add(error.code)
        else:
            assert members(translated(opened, in_chinese))
            outcomes.add("written")
    assert outcomes >= {"written", "damaged_file"}
