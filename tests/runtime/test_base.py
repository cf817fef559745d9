import asyncio

import pytest
from langchain_core.runnables import AddableDict

from chains.caller import Caller, acting_as, current_caller
from chains.errors import InputError
from chains.runtime.base import Chain
from chains.runtime.schemas import Request
from tests.support.waiting import wait_until


class Words(Request):
    text: str


class Speller(Chain):
    request_type = Words
    output_type = dict
    closed = False

    async def run(self, request, config):
        try:
            yield AddableDict(caller=current_caller().name, done=False)
            for letter in request.text:
                yield AddableDict(text=letter, letters=[letter])
        finally:
            self.closed = True


SPELLED = {"caller": "local", "done": False, "text": "ab", "letters": ["a", "b"]}


def test_one_generator_gives_every_calling_style():
    chain = Speller()
    assert chain.invoke({"text": "ab"}) == SPELLED
    assert chain.batch([{"text": "ab"}] * 2) == [SPELLED] * 2
    assert sum(chain.stream({"text": "ab"}), AddableDict()) == SPELLED
    assert asyncio.run(chain.ainvoke({"text": "ab"})) == SPELLED


async def test_the_sync_side_works_inside_a_running_loop_and_keeps_the_caller():
    with acting_as(Caller(name="analyst")):
        assert Speller().invoke({"text": "a"})["caller"] == "analyst"
        assert next(Speller().stream({"text": "a"}))["caller"] == "analyst"


async def test_events_carry_each_chunk():
    events = [event["event"] async for event in Speller().astream_events({"text": "ab"})]
    assert events == ["on_chain_start", *["on_chain_stream"] * 3, "on_chain_end"]


def test_leaving_a_stream_early_closes_the_run():
    chain = Speller()
    stream = chain.stream({"text": "abc"})
    next(stream)
    stream.close()
    assert wait_until(lambda: chain.closed)


def test_a_wrong_input_names_its_fields():
    with pytest.raises(InputError, match="text: Field required; txet: unknown field"):
        Speller().invoke({"txet": "ab"})
