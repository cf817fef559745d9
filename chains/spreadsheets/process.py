"""The service's side of `worker.py`."""

import json
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from chains.errors import AskServeError, TooLargeError
from chains.notices import Notice
from chains.spreadsheets.limits import FileLimits, damaged, left_out, out_of_memory, unreadable
from chains.spreadsheets.reading import Reading

# The working folder is kept off the path: it may be the one that is being read.
_START = (
    "import sys; sys.path[:] = sys.argv[1:]; from chains.spreadsheets.worker import main; main()"
)
_MAX_CRASHES = 3
_LOOK_SECONDS = 0.2


def read_files(
    files: Mapping[str, Path], target: Path, limits: FileLimits, check_wanted: Callable[[], None]
) -> Reading:
    """It blocks. `target` is the DuckDB file to make, in a folder that is for this alone."""
    waiting, crashes = {name: str(path) for name, path in files.items()}, list[Notice]()
    while not isinstance(outcome := _attempt(waiting, target, limits, check_wanted), Reading):
        name, error = outcome
        if waiting.pop(name, None) is None or not waiting or len(crashes) == _MAX_CRASHES:
            raise error
        crashes.append(left_out(error))
        for leftover in target.parent.glob(f"{target.name}*"):
            if leftover.is_file():
                leftover.unlink()
    outcome.notes += crashes
    return outcome


def _attempt(
    files: dict[str, str], target: Path, limits: FileLimits, check_wanted: Callable[[], None]
) -> Reading | tuple[str, AskServeError]:
    """Or the file that ended the process, and why."""
    job = target.with_name("job.json")
    job.write_text(json.dumps({"files": files, "target": str(target), "limits": vars(limits)}))
    paths = [str(Path(__file__).parents[2]), *filter(None, sys.path)]
    deadline = time.monotonic() + limits.seconds
    with (
        job.open("rb") as given,
        subprocess.Popen(
            [sys.executable, "-I", "-S", "-X", "utf8", "-c", _START, *paths],
            stdin=given,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,  # Ctrl-C is for the service.
        ) as child,
    ):
        try:
            while True:
                try:
                    output, complaints = child.communicate(timeout=_LOOK_SECONDS)
                    break
                except subprocess.TimeoutExpired as late:
                    check_wanted()
                    if time.monotonic() > deadline:
                        name = _last_line(late.stdout).get("file", next(iter(files)))
                        raise _too_slow(name, limits) from None
        finally:
            child.kill()
    last = _last_line(output)
    if "reading" in last:
        return Reading.from_json(last["reading"])
    if "error" in last:
        reason = Notice.from_json(last["error"]).params["reason"]
        raise TooLargeError(reason) if last["too_large"] else unreadable(reason)
    if "file" not in last:
        raise RuntimeError(f"The reader did not start: {complaints[-500:].decode('latin-1')}")
    name = last["file"]
    is_full = b"alloc" in complaints or b"Memory" in complaints
    return name, out_of_memory(name, limits) if is_full else damaged(name)


def _last_line(output: bytes | None) -> dict[str, Any]:
    lines = [line for line in (output or b"").split(b"\n")[:-1] if line.startswith(b'{"')]
    return dict(json.loads(lines[-1])) if lines else {}


def _too_slow(name: str, limits: FileLimits) -> TooLargeError:
    return TooLargeError(
        Notice(
            "files.too_slow",
            "Reading was stopped at {name}, after the limit of {seconds:g} s. Split it, or save "
            "it as Parquet.",
            name=name,
            seconds=limits.seconds,
        )
    )
