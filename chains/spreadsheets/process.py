"""The service's side of `worker.py`."""

import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from chains.errors import AskServeError, TooLargeError
from chains.notices import Notice
from chains.runtime.child_process import ChildError, ChildProcess, ChildTimeoutError
from chains.spreadsheets.choices import Choices
from chains.spreadsheets.limits import FileLimits, damaged, left_out, out_of_memory, unreadable
from chains.spreadsheets.reading import Note, Reading

_MAX_CRASHES = 3


def read_files(
    files: Mapping[str, Path],
    target: Path,
    limits: FileLimits,
    choices: Choices,
    check_wanted: Callable[[], None],
    table_names: Mapping[str, str] | None = None,
) -> Reading:
    """It blocks. `target` is the DuckDB file to make, in a folder that is for this alone."""
    waiting, crashes = {name: str(path) for name, path in files.items()}, list[Notice]()
    while not isinstance(
        outcome := _attempt(waiting, target, limits, choices, check_wanted, table_names), Reading
    ):
        name, error = outcome
        if waiting.pop(name, None) is None or not waiting or len(crashes) == _MAX_CRASHES:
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
) -> Reading | tuple[str, AskServeError]:
    """Or the file that ended the process, and why."""
    script, last = Path(__file__).with_name("worker.py"), dict[str, Any]()
    try:
        with ChildProcess(
            script, memory=limits.memory, reserves_addresses=True, check_wanted=check_wanted
        ) as child:
            for line in child.stream(
                files, str(target), vars(limits), choices, table_names, seconds=limits.seconds
            ):
                last = json.loads(line)
    except ChildTimeoutError:
        raise _too_slow(last.get("file", next(iter(files))), limits) from None
    except ChildError as error:
        if not (name := last.get("file")):
            raise
        is_full = "alloc" in str(error) or "Memory" in str(error)
        return name, out_of_memory(name, limits) if is_full else damaged(name)
    if "error" in last:
        reason = Notice.from_json(last["error"]).params["reason"]
        raise TooLargeError(reason) if last["too_large"] else unreadable(reason)
    return Reading.from_json(last["reading"])


def _too_slow(name: str, limits: FileLimits) -> TooLargeError:
    return TooLargeError.of(
        "files.too_slow",
        "Reading was stopped at {name}, after the limit of {seconds:g} s. Split it, or save "
        "it as Parquet.",
        name=name,
        seconds=limits.seconds,
    )
