"""Tools that look inside the service. It loads them through ASKSERVE_TOOLS."""

import asyncio
import gc
import threading
import time

from langchain_core.tools import tool

_ticks = {"longest": 0.0}


@tool
async def probe() -> dict:
    """What is alive inside the service."""
    gc.collect()
    return {
        "tasks": len(asyncio.all_tasks()),
        "threads": threading.active_count(),
        "objects": len(gc.get_objects()),
    }


@tool
async def longest_turn() -> float:
    """The most CPU time, in ms, that the process spent between two turns of its event loop."""

    async def watch():
        while True:
            before = time.process_time()
            await asyncio.sleep(0.002)
            _ticks["longest"] = max(_ticks["longest"], time.process_time() - before)

    if "task" not in _ticks:
        _ticks["task"] = asyncio.create_task(watch())
    longest, _ticks["longest"] = _ticks["longest"], 0.0
    return round(longest * 1000)
