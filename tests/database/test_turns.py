"""No caller can keep the others from a connection."""

import asyncio
import random
from collections import Counter

import pytest

from chains.caller import Caller, acting_as
from chains.database.execution.turns import Party, Turns
from chains.errors import OverloadedError
from tests.database.helpers import SLOW, on
from tests.support.waiting import eventually


def started(turns):
    return list(iter(turns.start_next, None))


def queue(turns, party, count):
    for _ in range(count):
        turns.add(party, party)


@pytest.mark.parametrize(("size", "shares"), [(1, [1, 0, 0]), (2, [1, 0, 1]), (8, [5, 1, 1])])
def test_a_batch_leaves_room_for_its_callers_next_request_and_for_others(size, shares):
    turns, taken = Turns(size), []
    for party in (Party("a", 1), Party("a", 2), Party("b", 1)):
        queue(turns, party, 16)
        taken.append(len(started(turns)))
    assert taken == shares


def test_waiting_callers_take_turns_however_much_each_has_sent():
    turns, order = Turns(1), ""
    queue(turns, Party("a", 1), 5)
    queue(turns, Party("b", 1), 2)
    queue(turns, Party("c", 1), 2)
    while party := turns.start_next():
        order += party.name
        turns.finish(party)
    assert order == "abcabcaaa"


def test_background_work_is_one_party_with_half_at_most():
    turns = Turns(8)
    for name in "abcdefgh":
        with acting_as(Caller(name=name)):
            queue(turns, Party.current(internal=True), 3)
    assert len(started(turns)) == 4


def test_in_any_order_of_events_all_work_is_done_and_no_name_holds_everything():
    chance = random.Random(5)
    for size in range(2, 12):
        turns, running, done = Turns(size), [], 0
        for step in range(1200):
            if step < 300:
                queue(turns, Party(chance.choice("aaab"), chance.randrange(9)), 1)
            running += started(turns)
            assert len(running) <= size
            assert size not in Counter(party.name for party in running).values()
            if running and chance.random() < 0.6:
                turns.finish(running.pop(chance.randrange(len(running))))
                done += 1
        assert (done, turns.free, turns.waiting) == (300, size, 0)


@pytest.mark.parametrize("internal", [False, True])
async def test_another_caller_is_answered_while_a_batch_runs(engine, office, opened, internal):
    database = opened(office, pool_size=2)
    with acting_as(Caller(name="a", request_id="batch")):
        batch = [asyncio.create_task(database.query(SLOW, internal=internal)) for _ in range(16)]
    await eventually(database._pool._busy_sessions)
    with acting_as(Caller(name="a" if internal else "b")):
        assert (await database.query("SELECT 1", timeout=20)).rows == [[1]]
    assert all(task.cancel() for task in batch)
    await asyncio.wait(batch)


@on("sqlite")
async def test_a_full_queue_drops_the_greediest_callers_work(office, opened):
    database = opened(office, pool_size=1, max_waiting=2)
    with acting_as(Caller(name="a", request_id="batch")):
        running, waiting, last = [asyncio.create_task(database.query(SLOW)) for _ in range(3)]
    with acting_as(Caller(name="b")):
        other = asyncio.create_task(database.query("SELECT 1"))
    with pytest.raises(OverloadedError):
        await last
    waiting.cancel()
    running.cancel()
    assert (await other).rows == [[1]]
