"""No caller can keep the others from a connection."""

import asyncio

import pytest

from chains.caller import Caller, acting_as
from chains.errors import OverloadedError
from tests.database.helpers import SLOW, on
from tests.support.waiting import eventually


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
