"""/translate-file in the service, with each person's memory and glossaries."""

import asyncio
import base64
import io
import json
import random
import zipfile

import docx
import pytest

from app.records.translations import NamedGlossary, StoredGlossaries, StoredMemory
from app.store import tables, translation_memory
from app.store.connection import Store
from askserve_client import AskServe, ForbiddenError, InputError, NotFoundError, TooLargeError
from chains.caller import UNCONFINED, acting_as
from tests.app.records.team import Team
from tests.app.store.conftest import url  # noqa: F401

ASKED = {"file": b"one\n\ntwo", "name": "a.en.txt", "language": "fr"}


@pytest.fixture(scope="module")
def team(scripted_server, folder):
    with Team(scripted_server, folder, ASKSERVE_MAX_DOCUMENT_BYTES=6_000_000) as team:
        yield team


@pytest.fixture
def words(team, scripted):
    """Its key was made for /translate alone."""
    scripted.script = lambda body: body["messages"][-1]["content"].upper()
    with AskServe(team.url, api_key="words", trust_env=False) as client:
        client.clear_translation_memory()
        yield client


@pytest.fixture
def boss(team):
    with AskServe(team.url, api_key="boss", trust_env=False) as client:
        yield client


def test_the_memory_is_private_outlasts_a_crash_and_can_be_cleared(words, boss, team, scripted):
    words.translate.invoke({"text": "one", "language": "fr"})
    assert words.count_translation_memory() == 0
    result = words.translate_file.invoke(ASKED)
    assert (result["file"], result["name"]) == (b"ONE\n\nTWO", "a.fr.txt")
    assert boss.translate_file.invoke(ASKED)["remembered"] == 0
    assert boss.clear_translation_memory() == 2
    with Team(scripted, team.folder, team.store) as replica:
        other = AskServe(replica.url, api_key="words", trust_env=False)
        assert other.translate_file.invoke(ASKED)["usage"]["model_calls"] == 0
        other.translate_file.invoke({**ASKED, "file": b"three"})
        replica.process.kill()
    assert words.translate_file.invoke({**ASKED, "file": b"three\n\none"})["remembered"] == 2
    assert words.clear_translation_memory() == 3
    assert words.translate_file.invoke(ASKED)["remembered"] == 0


def test_a_glossary_is_its_owners_and_its_languages(words, boss, scripted):
    terms = words.read_glossary("Term,Translation\r\none,ONE\r\n".encode("utf-16"), "t.csv")[
        "terms"
    ]
    words.save_glossary("Légal v1.2", "法语", terms)
    assert words.get_glossary("légal V1.2") == {"language": "法语", "terms": {"one": "ONE"}}
    assert [(each["code"], each["size"]) for each in words.list_glossaries()] == [("fr", 1)]
    asked = {**ASKED, "glossary_name": "Légal v1.2"}
    words.translate_file.invoke(asked)
    assert '{\\"one\\": \\"ONE\\"}' in json.dumps(scripted.requests)
    with pytest.raises(InputError, match="is for French, not German"):
        words.translate_file.invoke({**asked, "language": "de"})
    with pytest.raises(InputError, match="no glossary named"):
        boss.translate_file.invoke(asked)
    assert boss.list_glossaries() == []
    with pytest.raises(NotFoundError):
        boss.delete_glossary("Légal v1.2")
    words.delete_glossary("Légal v1.2")
    assert words.list_glossaries() == []


def test_a_key_that_may_not_translate_reaches_none_of_it(team):
    asker = AskServe(team.url, api_key="asker", trust_env=False)
    for call in (
        lambda: asker.translate_file.invoke(ASKED),
        lambda: asker.read_glossary(b"a,b", "t.csv"),
        asker.list_glossaries,
        asker.clear_translation_memory,
    ):
        with pytest.raises(ForbiddenError):
            call()


def with_picture(size):
    document, saved = docx.Document(), io.BytesIO()
    document.add_paragraph("hello")
    document.save(saved)
    with zipfile.ZipFile(saved, "a") as archive:
        archive.writestr("word/media/a.jpeg", random.Random(0).randbytes(size))
    return {**ASKED, "name": "a.docx", "file": saved.getvalue()}


def test_a_file_may_be_larger_than_other_bodies_up_to_its_own_limit(words, team):
    asked = with_picture(5_000_000)
    chunks = list(words.translate_file.stream(asked))
    streamed = b"".join(chunk.get("file", b"") for chunk in chunks)
    assert docx.Document(io.BytesIO(streamed)).paragraphs[0].text == "HELLO"
    assert len(streamed) > 5_000_000 and chunks[0]["progress"] == [{"done": 0, "total": 1}]
    # As base64(1) wraps it, and as PHP escapes it.
    wrapped = json.dumps({"input": {**asked, "file": base64.encodebytes(asked["file"]).decode()}})
    reply = team.http.post(
        "/translate-file/invoke",
        content=wrapped.replace("/", "\\/"),
        headers={"Authorization": "Bearer words"},
    )
    assert len(base64.b64decode(reply.json()["output"]["file"])) == len(streamed)
    with pytest.raises(TooLargeError, match="6,000,000 bytes"):
        words.translate_file.invoke(with_picture(6_000_000))


def test_a_remembered_doubt_can_still_be_said_in_chinese(words, team, scripted):
    scripted.say("从长远来看，这很好。")
    asked = {"text": "In the long run.", "language": "zh", "glossary": {"run": "运行"}}
    headers = {"Authorization": "Bearer words", "X-AskServe-Notices": "true"}
    for remembered in (0, 1):
        reply = team.post("/translate-file/invoke", asked, headers=headers)
        assert reply.json()["output"]["remembered"] == remembered
        assert "checks.glossary" in reply.text


def test_each_engine_holds_the_memory_and_glossaries(url):  # noqa: F811
    store = Store(url)
    memory, glossaries = (
        StoredMemory(lambda: store, ["a"], lambda: None),
        StoredGlossaries(lambda: store),
    )
    entries = {
        str(n): {"translation": "你好😀", "is_edited": False, "doubts": []} for n in range(600)
    }

    async def use():
        await asyncio.gather(memory.keep(entries), memory.keep(entries))
        assert await memory.recall([*entries, "absent"]) == entries
        assert (
            await StoredMemory(lambda: store, ["another model"], lambda: None).recall(list(entries))
            == {}
        )
        for terms in ({"a": "b"}, {"smile": "😀"}):
            await glossaries.save(NamedGlossary(name="术语", language="zh", terms=terms))
        assert (await glossaries.find("术语")).terms == {"smile": "😀"}
        later = tables.now() + 1
        await store.write(lambda each: translation_memory.delete_older(each, later, 100))
        assert await memory.clear() == 500

    try:
        with acting_as(UNCONFINED):
            asyncio.run(use())
    finally:
        store.close()
