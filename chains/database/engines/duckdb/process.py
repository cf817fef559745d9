"""Starts the process of `worker.py`, ahead of time for a file that is still being written."""

import threading
from contextlib import suppress
from pathlib import Path

from chains.database.engines.duckdb import worker
from chains.runtime.child_process import ChildError, ChildProcess

MEMORY_MB = 512
# For the program itself, and its threads' stacks.
_OWN_MB = 384
_LOADING_SECONDS = 30
# At most one, so that a file that is never asked keeps no process for long.
_ahead: dict[tuple[Path, int], tuple[ChildProcess, threading.Thread]] = {}


def start_ahead(path: Path) -> None:
    """Loading DuckDB takes a fifth as long as reading a large file, so both are done at once."""
    child = _new(MEMORY_MB)

    def load() -> None:
        # Its first query tries again, and tells why.
        with suppress(ChildError, OSError):
            child.call(None, seconds=_LOADING_SECONDS)

    loading = threading.Thread(target=load, name="askserve-duckdb", daemon=True)
    loading.start()
    _ahead.clear()
    _ahead[path, MEMORY_MB] = child, loading


def process_for(path: Path, memory_mb: int) -> ChildProcess:
    """It blocks."""
    if not (started := _ahead.pop((path, memory_mb), None)):
        return _new(memory_mb)
    started[1].join()
    return started[0]


def _new(memory_mb: int) -> ChildProcess:
    memory = (memory_mb + _OWN_MB) * 2**20
    return ChildProcess(worker.__file__, memory=memory, reserves_addresses=True)
