"""The service's side of `worker.py`."""

import json
import re
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from chains.errors import AskServeError, TooLargeError
from chains.notices import Notice
from chains.runtime.child_process import (
    ChildEndedError,
    ChildError,
    ChildProcess,
    ChildTimeoutError,
)
from chains.spreadsheets.choices import Choices
from chains.spreadsheets.limits import (
    MEGABYTE,
    FileLimits,
    damaged,
    left_out,
    out_of_memory,
    tells_of_memory,
    unreadable,
)
from chains.spreadsheets.reading import Note, Reading

_MAX_CRASHES = 3
_SECONDS_AT_THE_LIMIT = 1


class _MemoryGauge:
    """Watches the reader on Linux. At its limit it may crawl, as each allocation is tried again."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._had_room = time.monotonic()
        self.peak = 0

    def check(self, process: int | None) -> None:
        used = 0
        with suppress(OSError):
            if found := re.search(r"VmData:\s*(\d+)", Path(f"/proc/{process}/status").read_text()):
                used = int(found[1]) * 1024
        self.peak = max(self.peak, used)
        if used < self._limit - 2 * MEGABYTE:
            self._had_room = time.monotonic()
        elif time.monotonic() - self._had_room > _SECONDS_AT_THE_LIMIT:
            raise ChildError("MemoryError", "It stays at its limit")


def read_files(
    files: Mapping[str, Path],
    target: Path,
    limits: FileLimits,
    choices: Choices,
    check_wanted: Callable[[], None],
    table_names: Mapping[str, str] | None = None,
    needed: Sequence[str] = (),
) -> Reading:
    """It blocks. `target` is the DuckDB file to make, in a folder that is for this alone.

    A file that cannot be read is left out, unless it is `needed`.
    """
    waiting, crashes = {name: str(path) for name, path in files.items()}, list[Notice]()
    attempt = partial(_attempt, waiting, target, limits, choices, check_wanted, table_names, needed)
    while not isinstance(outcome := attempt(), Reading):
        name, error = outcome
        if name in needed or len(crashes) == _MAX_CRASHES:
            raise error
        if waiting.pop(name, None) is None or not waiting:
            raise error
        crashes.append(left_out(error))
        for leftover in target.parent.glob(f"{target.name}*"):
            if leftover.is_file():
                leftover.unlink()
    outcome.notes += map(Note, crashes)
    return outcome


def _attempt(
    files: dict[str, str],
    target: Path,
    limits: FileLimits,
    choices: Choices,
    check_wanted: Callable[[], None],
    table_names: Mapping[str, str] | None,
    needed: Sequence[str],
) -> Reading | tuple[str, AskServeError]:
    """Or the file that ended the process, and why."""
    script, last = Path(__file__).with_name("worker.py"), dict[str, Any]()
    gauge, first = _MemoryGauge(limits.memory), next(iter(files))

    def check() -> None:
        check_wanted()
        gauge.check(last.get("process"))

    try:
        with ChildProcess(
            script, memory=limits.memory, reserves_addresses=True, check_wanted=check
        ) as child:
            given = files, str(target), vars(limits), choices, table_names, needed
            for line in child.stream(*given, seconds=limits.seconds):
                last |= json.loads(line)
    except ChildTimeoutError:
        raise _too_slow(last.get("file", first), limits) from None
    except ChildError as error:
        name = last.get("file", first)
        if tells_of_memory(error) or _was_starved(error, name, gauge, limits):
            return name, out_of_memory(name, limits)
        if "file" not in last and not ("process" in last and isinstance(error, ChildEndedError)):
            raise
        return name, damaged(name)
    if "error" in last:
        reason = Notice.from_json(last["error"]).params["reason"]
        raise TooLargeError(reason) if last["too_large"] else unreadable(reason)
    return Reading.from_json(last["reading"])


def _was_starved(error: ChildError, name: str, gauge: _MemoryGauge, limits: FileLimits) -> bool:
    """For want of memory, a process may end without a word, as when the system kills it.

    Of damaged files, only those that DuckDB decodes could end it so.
    """
    is_decoded_by_duckdb = name.lower().endswith((".parquet", ".duckdb"))
    return not error.message and (gauge.peak > limits.memory / 2 or not is_decoded_by_duckdb)


def _too_slow(name: str, limits: FileLimits) -> TooLargeError:
    return TooLargeError.of(
        "files.too_slow",
        "Reading was stopped at {name}, after the limit of {seconds:g} s. Split it, or save "
        "it as Parquet.",
        name=name,
        seconds=limits.seconds,
    )
