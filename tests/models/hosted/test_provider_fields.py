"""A provider's own fields go back to it with their turn, and to no one else."""

import json

import pytest
from langchain_core.messages import messages_from_dict, messages_to_dict

from chains.errors import ModelError
from tests.models.helpers import answered, both_ways, event, streamed, whole
from tests.support.scripted_model import Fail, Raw, Say

SUM = ("calculator", {"expression": "10+20*3"})
SIGNATURE = {"extra_content": {"google": {"thought_signature": "c2ln"}}}
DETAILS = {"reasoning_details": [{"type": "reasoning.encrypted", "data": "ZW5j", "index": 0}]}
SIGNED = Say(calls=[SUM], fields=DETAILS, call_fields=SIGNATURE)
PLAIN_TURN, PLAIN_CALL = {"role", "content", "tool_calls"}, {"id", "type", "function"}
UNSIGNED = Fail(400, "Function call is missing a thought_signature in functionCall parts.")


async def turn_sent_back(scripted, model, ask=streamed):
    await ask(model, answered(await ask(model)))
    return scripted.requests[-1]["messages"][-2]


@both_ways
async def test_fields_go_back_and_noise_does_not(scripted, hosted, ask):
    noise = {"index": 0, "unset": None, "blank": "", "hollow": {"refusal": None}}
    fields = DETAILS | {"novel": 7, "reasoning": "hm", "annotations": [], "refusal": None}
    scripted.say(Say(calls=[SUM], fields=fields | noise, call_fields=SIGNATURE | noise), "70")
    function = {"name": SUM[0], "arguments": json.dumps(SUM[1])}
    assert await turn_sent_back(scripted, hosted(), ask) == {
        "role": "assistant",
        "content": None,
        "tool_calls": [{"id": "call_1_0", "type": "function", "function": function, **SIGNATURE}],
        "novel": 7,
        "reasoning": "hm",
        **DETAILS,
    }


@pytest.mark.parametrize(
    ("fragments", "joined"),
    [
        (["ab", "cd"], "abcd"),
        (["same", "same"], "same"),
        ([{"a": {"b": 1}}, {"a": {"b": None, "c": 2}}], {"a": {"b": 1, "c": 2}}),
        ([["x"], ["x"], ["y"]], ["x", "y"]),
        (
            [
                [{"type": "t", "index": 0, "text": "ha", "signature": None}],
                [{"type": "t", "index": 0, "text": "ha"}],
                [{"type": "t", "index": 0, "signature": "s"}],
                [{"type": "t", "index": 0, "text": "next"}],
            ],
            [
                {"type": "t", "index": 0, "text": "haha", "signature": "s"},
                {"type": "t", "index": 0, "text": "next"},
            ],
        ),
        (
            [[{"index": 0, "data": "a"}], [{"index": 0, "data": "b"}]],
            [{"index": 0, "data": "a"}, {"index": 0, "data": "b"}],
        ),
    ],
    ids=["split", "repeated", "nested", "list", "signed thoughts", "sealed blocks"],
)
async def test_a_field_in_fragments_goes_back_whole(scripted, hosted, fragments, joined):
    call = {"id": "a", "function": {"name": "f", "arguments": "{}"}}
    events = [event({"own": fragment}) for fragment in fragments]
    scripted.say(Raw([*events, event({"tool_calls": [call]}, "stop")]), "70")
    assert (await turn_sent_back(scripted, hosted()))["own"] == joined


@pytest.mark.parametrize(
    "fragments",
    [
        [{"index": 0, "id": "a", "function": {"name": "f"}}, SIGNATURE],
        [{"id": "a", "function": {"name": "f"}}, {"index": 0, **SIGNATURE}],
        [{"index": 0, "id": "a", "function": {"name": "f"}}, {"id": "a", **SIGNATURE}],
        [{"index": 0, **SIGNATURE}, {"index": 0, "id": "a", "function": {"name": "f"}}],
    ],
)
async def test_a_signature_on_its_own_finds_its_call(scripted, hosted, fragments):
    scripted.say(Raw([*(event({"tool_calls": [f]}) for f in fragments), event({}, "stop")]), "70")
    [call] = (await turn_sent_back(scripted, hosted()))["tool_calls"]
    assert (call["id"], call["extra_content"]) == ("a", SIGNATURE["extra_content"])


@both_ways
async def test_a_broken_call_keeps_its_place_and_its_signature(scripted, hosted, ask):
    scripted.say(Say(calls=[("broken", '{"a'), SUM], call_fields=SIGNATURE), "70")
    await ask(hosted(), answered(await ask(hosted())))
    calls = scripted.requests[1]["messages"][1]["tool_calls"]
    assert [(call["function"]["name"], "extra_content" in call) for call in calls] == [
        ("broken", True),
        ("calculator", False),
    ]


async def test_fields_go_back_with_a_call_that_was_written_as_text(scripted, hosted):
    scripted.say(Say('{"tool": "f", "arguments": {}}', fields=DETAILS), "70")
    model = hosted(tool_calling=False).bind_tools([{"name": "f", "parameters": {}}])
    assert DETAILS.items() <= (await turn_sent_back(scripted, model)).items()


@both_ways
@pytest.mark.parametrize("options", [{}, {"provider": "deepseek", "thinking": True}])
async def test_the_fallback_gets_none_of_them(scripted, hosted, ask, options):
    thinker = Say(calls=[SUM], reasoning="private", fields=DETAILS, call_fields=SIGNATURE)
    scripted.say(thinker, Fail(402), "70")
    turn = await turn_sent_back(scripted, hosted(fallback="second", **options), ask)
    assert turn.pop("reasoning_content", "") == ""
    assert (turn.keys(), turn["tool_calls"][0].keys()) == (PLAIN_TURN, PLAIN_CALL)
    assert all(kept in json.dumps(scripted.requests[1]) for kept in ("c2ln", "ZW5j", "private"))


async def test_nor_does_the_same_model_at_another_address(scripted, hosted):
    scripted.say(SIGNED, "70")
    elsewhere = hosted(base_url=scripted.url.replace("/v1", "/openai/v1"))
    await whole(elsewhere, answered(await whole(hosted())))
    assert scripted.requests[1]["messages"][1].keys() == PLAIN_TURN


@both_ways
@pytest.mark.parametrize(
    ("refused", "kept", "complaint"),
    [
        ("reasoning_details", "extra_content", "messages.1.reasoning_details: not permitted"),
        (
            "extra_content",
            "reasoning_details",
            "Unknown: 'messages[1].tool_calls[0].extra_content'",
        ),
        ("reasoning_details", "extra_content", "Bad request"),
    ],
)
async def test_a_refused_field_stays_out(scripted, hosted, ask, refused, kept, complaint):
    scripted.script = lambda body: Fail(400, complaint) if refused in json.dumps(body) else SIGNED
    model = hosted()
    for _ in range(2):
        assert kept in json.dumps(await turn_sent_back(scripted, model, ask))
    assert len(scripted.requests) == 5


async def test_one_bad_signature_does_not_end_the_sending_of_others(scripted, hosted):
    scripted.say(SIGNED, "70", SIGNED, Fail(400, "Invalid signature"), "70", SIGNED, "70")
    model = hosted()
    turns = [await turn_sent_back(scripted, model) for _ in range(3)]
    assert ["reasoning_details" in turn for turn in turns] == [True, False, True]


async def test_a_field_left_out_on_a_wrong_guess_comes_back(scripted, hosted):
    scripted.say(SIGNED, Fail(400, "Hiccup"), "70")
    model = hosted()
    assert "reasoning_details" not in await turn_sent_back(scripted, model)
    scripted.say(SIGNED, Fail(400, "The thoughts must be passed back."), "70")
    assert "reasoning_details" in await turn_sent_back(scripted, model)


async def test_a_wrong_guess_does_not_hide_the_real_fault(scripted, hosted):
    scripted.say(SIGNED)
    model = hosted()
    turns = answered(await whole(model))
    scripted.script = lambda body: Fail(400, "Real.") if "c2ln" in json.dumps(body) else UNSIGNED
    with pytest.raises(ModelError, match="It said: Real"):
        await whole(model, turns)


async def test_a_stored_turn_holds_no_fields_and_gemini_still_takes_it(scripted, hosted):
    scripted.say(SIGNED, UNSIGNED, "70")
    model = hosted()
    stored = json.dumps(messages_to_dict(answered(await whole(model))))
    assert "c2ln" not in stored and "ZW5j" not in stored
    assert (await whole(model, messages_from_dict(json.loads(stored)))).text == "70"
    assert "skip_thought_signature_validator" in json.dumps(scripted.requests[2])
