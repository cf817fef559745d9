import asyncio
import random

import pytest

from chains.caller import Caller, acting_as
from chains.errors import OverloadedError
from chains.models import CallGate
from tests.models.helpers import whole
from tests.support.scripted_model import Say


async def line_up(gate, callers):
    """Queue the callers behind a held slot. Gives the order served, and each one's outcome."""
    served = []

    async def call(caller):
        name, request = caller.split("/")
        with acting_as(Caller(name=name, request_id=request)):
            async with gate.slot():
                served.append(caller)

    async with gate.slot():
        tasks = [asyncio.create_task(call(caller)) for caller in callers]
        await asyncio.sleep(0)
    outcomes = await asyncio.gather(*tasks, return_exceptions=True)
    assert gate.running == gate.waiting == 0
    return served, outcomes


async def test_a_batch_does_not_starve_another_request():
    served, _ = await line_up(CallGate(1, 99), ["a/batch"] * 20 + ["a/single"])
    assert served.index("a/single") == 1


async def test_many_requests_of_one_key_do_not_starve_another_key():
    served, _ = await line_up(CallGate(1, 99), [f"a/{n}" for n in range(20)] + ["b/1", "b/2"])
    assert served[:5] == ["a/0", "b/1", "a/1", "b/2", "a/2"]


async def test_a_full_queue_refuses_the_newcomer_among_equals():
    served, outcomes = await line_up(CallGate(1, 2), ["a/1", "a/2", "a/3"])
    assert served == ["a/1", "a/2"]
    assert isinstance(outcomes[2], OverloadedError) and outcomes[2].retry_after > 0


@pytest.mark.parametrize("other", ["a/single", "b/single"])
async def test_a_batch_that_fills_the_queue_gives_up_a_place(other):
    served, outcomes = await line_up(CallGate(1, 3), ["a/batch"] * 3 + [other])
    assert other in served
    assert [isinstance(outcome, OverloadedError) for outcome in outcomes] == [0, 0, 1, 0]


async def test_the_wait_is_bounded():
    gate = CallGate(1, 1, max_wait=0.01)
    async with gate.slot():
        with pytest.raises(OverloadedError):
            async with gate.slot():
                pass
    assert gate.running == gate.waiting == 0


async def test_no_slot_is_lost_to_cancellation_at_any_moment():
    chance, gate = random.Random(1), CallGate(3, 40)

    async def call():
        async with gate.slot():
            assert gate.running <= 3
            await asyncio.sleep(0)

    tasks = []
    for _ in range(2000):
        tasks.append(asyncio.create_task(call()))
        if chance.random() < 0.5:
            chance.choice(tasks[-12:]).cancel()
        if chance.random() < 0.8:
            await asyncio.sleep(0)
    outcomes = await asyncio.gather(*tasks, return_exceptions=True)
    assert {type(o) for o in outcomes} <= {type(None), asyncio.CancelledError, OverloadedError}
    assert gate.running == gate.waiting == 0


async def test_one_cap_holds_across_event_loops(scripted, hosted):
    scripted.say(Say("ok", delay=0.02))
    model = hosted(gate=CallGate(2, 20))
    blocking = [asyncio.to_thread(model.invoke, "hi") for _ in range(5)]
    await asyncio.gather(*blocking, *(whole(model) for _ in range(5)))
    assert len(scripted.requests) == 10
    assert scripted.most_open_calls <= 2
