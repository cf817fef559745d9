"""Callers take turns at the store."""

import asyncio
import threading
from contextlib import closing

import pytest

from app.store.connection import Store
from chains.caller import Caller, acting_as
from tests.app.store.writing import beat


@pytest.mark.parametrize("verb", ["read", "write"])
async def test_one_callers_pile_of_work_does_not_come_before_anothers(tmp_path, verb):
    permits = threading.Semaphore(0)
    with closing(Store(f"sqlite:///{tmp_path}/s")) as store:
        await store.write(beat)
        use = getattr(store, verb)
        with acting_as(Caller(name="greedy")):
            pile = [asyncio.create_task(use(lambda _: permits.acquire())) for _ in range(50)]
        other = asyncio.create_task(use(lambda _: "served"))
        await asyncio.sleep(0)
        permits.release(2)
        try:
            assert await other == "served"
        finally:
            permits.release(50)
            await asyncio.gather(*pile, return_exceptions=True)
