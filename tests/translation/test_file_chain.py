"""Whole files: what is finished is delivered and remembered, and the rest is listed."""

import base64
import functools
import operator

import pytest

from chains.errors import InputError, ModelError, UnavailableError, UnusableOutputError
from chains.translation import TranslationLimits, create_file_translator, create_translator
from chains.translation.file_names import translated_name
from tests.support.refusals import refused
from tests.support.translating import FunctionModel, Memory

PARAGRAPHS = [f"paragraph number {number}" for number in range(300)]
TEXT = "\n\n".join(PARAGRAPHS)


@pytest.fixture
def model():
    return FunctionModel(function=str.upper)


@pytest.fixture
def memory():
    return Memory()


@pytest.fixture
def chain(model, memory):
    return create_file_translator(model, memory=memory)


def request(text=TEXT, name="a.txt", **options):
    file = base64.b64encode(text.encode()).decode()
    return {"file": file, "name": name, "language": "fr", **options}


def text_of(result):
    return base64.b64decode(result["file"]).decode()


def dropping(words):
    return lambda text: text.replace(words, "").upper()


def raising(code, on=""):
    def reply(text):
        if on in text:
            raise ModelError("Refused.", code=code)
        return text.upper()

    return reply


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        (dropping(PARAGRAPHS[187]), "The model's reply is empty, even after a retry."),
        (raising("content_filtered", PARAGRAPHS[187]), "Refused."),
        (raising("model_timeout", PARAGRAPHS[187]), "Refused."),
    ],
)
def test_one_failure_in_300_is_listed_and_then_costs_one_call(chain, model, fault, reason):
    model.function = fault
    result = chain.invoke(request())
    assert text_of(result) == TEXT.upper().replace(PARAGRAPHS[187].upper(), PARAGRAPHS[187])
    assert result["problems"] == [{"where": "Line 375", "text": PARAGRAPHS[187], "reason": reason}]
    assert result["usage"]["model_calls"] > 15
    model.function, model.calls = str.upper, []
    result = chain.invoke(request())
    assert (text_of(result), result["problems"]) == (TEXT.upper(), [])
    assert (model.texts, result["remembered"]) == ([PARAGRAPHS[187]], 299)


@pytest.mark.parametrize("code", ["model_auth", "model_failed"])
@pytest.mark.parametrize("text", [TEXT, "short"], ids=["long", "short"])
def test_a_fault_of_the_whole_service_is_an_error_and_ends_soon(chain, model, code, text):
    model.function = raising(code)
    with pytest.raises(ModelError):
        chain.invoke(request(text))
    assert len(model.calls) < 100


def test_what_was_done_before_an_error_or_a_stop_is_not_paid_for_again(chain, model, memory):
    model.function = raising("model_auth", PARAGRAPHS[250])
    with pytest.raises(ModelError):
        chain.invoke(request())
    model.function, model.calls = str.upper, []
    assert chain.invoke(request())["remembered"] >= 240
    memory.clear()
    stream = chain.stream(request())
    done = next(n for chunk in stream for each in chunk.get("progress", ()) if (n := each["done"]))
    stream.close()
    assert chain.invoke(request())["remembered"] >= done


def test_an_edit_of_the_document_costs_only_what_changed(chain, model):
    chain.invoke(request())
    model.calls = []
    result = chain.invoke(request(f"{TEXT}\n\nnew words", name="b.md"))
    assert model.texts == ["new words"] and text_of(result).endswith("299\n\nNEW WORDS")


@pytest.mark.parametrize(
    ("change", "asked"),
    [
        ({"language": "法语", "glossary": {"absent": "X"}}, []),
        ({"glossary": {"bank": "BANK"}}, ["the bank"]),
        *(
            (change, ["the cat", "the bank"])
            for change in (
                {"language": "de"},
                {"source_language": "en"},
                {"formality": "formal"},
                {"context": "Money"},
                {"memory": False},
            )
        ),
    ],
)
def test_the_memory_is_keyed_by_all_that_changes_a_translation(chain, model, change, asked):
    chain.invoke(request("the cat\n\nthe bank"))
    model.calls = []
    chain.invoke(request("the cat\n\nthe bank", **change))
    assert sorted(model.texts) == sorted(asked)


def test_plain_translation_stores_nothing_and_is_all_or_error_unless_asked(model, memory):
    plain = create_translator(model, memory=memory)
    model.function = dropping("two")
    asked = {"text": "one\n\ntwo", "language": "fr"}
    with pytest.raises(UnusableOutputError):
        plain.invoke(asked)
    assert "".join(plain.stream({**asked, "on_failure": "keep"})) == "ONE\n\ntwo"
    assert not memory
    plain.invoke({**asked, "on_failure": "keep", "memory": True})
    assert [entry["translation"] for entry in memory.values()] == ["ONE"]


def test_a_memory_that_is_down_is_a_warning(chain, memory):
    async def down(_):
        raise UnavailableError("Down.")

    memory.keep = down
    result = chain.invoke(request())
    assert text_of(result) == TEXT.upper() and "memory could not be used" in result["warnings"][0]


def test_a_stream_counts_up_and_adds_up_to_the_whole(model):
    chain = create_file_translator(model, limits=TranslationLimits(max_concurrency=1))
    whole = functools.reduce(operator.add, chain.stream(request(memory=False)))
    done = [each["done"] for each in whole.pop("progress") if each["total"] == 300]
    assert done == sorted(done) and (done[0], done[-1]) == (0, 300) and len(done) > 2
    assert whole == chain.invoke(request(memory=False))


def test_an_edit_goes_into_the_file_and_the_memory_and_must_keep_its_markers(chain, model):
    asked = request("see [the guide](/g)\n\nend", "a.md", review=True)
    first, _ = chain.invoke(asked)["passages"]
    assert (first["source"], first["where"]) == ("see ⟦1⟧the guide⟦/1⟧", "Line 1")
    model.calls = []
    with refused(InputError, "translation.bad_edit", "checks.marker_lost"):
        chain.invoke({**asked, "edits": {first["id"]: "voir le guide"}})
    edited = chain.invoke({**asked, "edits": {first["id"]: "⟦1⟧le guide⟦/1⟧ *ici*"}})
    assert text_of(edited) == text_of(chain.invoke(asked)) == "[le guide](/g) \\*ici\\*\n\nEND"
    assert not model.calls


def test_a_passage_is_asked_for_again_and_keeps_what_it_had_if_that_fails(chain, model):
    asked = request("one\n\ntwo", review=True)
    again = {**asked, "again": [chain.invoke(asked)["passages"][1]["id"]]}
    model.function, model.calls = lambda _: "deux", []
    assert text_of(chain.invoke(again)) == "ONE\n\ndeux"
    [(rules, text)] = model.calls
    assert text == "two" and '"TWO"' in rules
    model.function = lambda _: ""
    result = chain.invoke(again)
    assert text_of(result) == "ONE\n\ndeux" and "empty" in result["notes"][0]["reason"]


def test_finished_passages_make_a_file_with_no_memory_and_no_call(chain, model, memory):
    asked = request("one\n\ntwo", review=True, memory=False, translate_rest=False)
    first, _ = chain.invoke(asked)["passages"]
    result = chain.invoke({**asked, "finished": {first["id"]: "un"}})
    assert text_of(result) == "un\n\ntwo" and result["problems"][0]["text"] == "two"
    assert not model.calls and not memory


def test_a_doubt_is_a_note_that_lasts_until_it_is_accepted(chain, model):
    model.function = lambda _: "从长远来看，这很好。"
    asked = request("In the long run, it is good.", language="zh", glossary={"run": "运行"})
    for _ in "ab":
        result = chain.invoke({**asked, "review": True})
        assert not result["problems"] and '"运行"' in result["notes"][0]["reason"]
    [passage] = result["translations"]
    chain.invoke({**asked, "edits": {passage["id"]: passage["translation"]}})
    assert chain.invoke(asked)["notes"] == []


def test_the_same_words_in_other_contexts_are_translated_apart(chain, model):
    entries = (f'msgctxt "{each}"\nmsgid "open"\nmsgstr ""\n' for each in ("a verb", "a state"))
    result = chain.invoke(request("\n".join(entries), "a.po", review=True))
    assert [each["hint"] for each in result["passages"]] == ["a verb", "a state"]
    [(rules, text)] = model.calls
    assert text == "open\n\nopen" and '{"1": "a verb", "2": "a state"}' in rules


def test_attributes_are_translated_in_a_file_and_in_a_text_if_asked(chain, model):
    page, expected = '<p>see <img alt="a cat"> here</p>', '<p>SEE <img alt="A CAT"> HERE</p>'
    plain, asked = create_translator(model), {"text": page, "language": "fr", "format": "html"}
    assert 'alt="a cat"' in plain.invoke(asked)
    assert "".join(plain.stream({**asked, "attributes": True})) == expected
    assert chain.invoke(asked)["text"] == text_of(chain.invoke(request(page, "a.htm"))) == expected


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"file": "not base64!"}, "not base64"),
        ({"name": ""}, "file's name"),
        ({"name": "a.exe"}, "cannot be translated"),
        ({"glossary_name": "legal"}, "no glossary named"),
    ],
)
def test_bad_input_names_its_cause_and_costs_nothing(chain, model, fields, message):
    with pytest.raises(InputError, match=message):
        chain.invoke({**request(), **fields})
    assert not model.calls


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("en.json", "zh-Hans.json"),
        ("movie.en.srt", "movie.zh-Hans.srt"),
        ("movie.en-US.SRT", "movie.zh-Hans.SRT"),
        ("app_en.arb", "app_zh_Hans.arb"),
        ("user_id.txt", "user_id.zh-Hans.txt"),
        ("说明 v1.2.md", "说明 v1.2.zh-Hans.md"),
        ("../up\\kitchen.txt", "kitchen.zh-Hans.txt"),
    ],
)
def test_the_new_language_replaces_the_old_in_a_name(name, expected):
    suffix = f".{name.rpartition('.')[2].lower()}"
    assert translated_name(name, suffix, "zh-Hans") == expected
