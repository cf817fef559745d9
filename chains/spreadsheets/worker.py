"""Reads files as a process of its own, which a damaged or hostile one may crash or stall.

It is given a job as JSON, and answers in lines of JSON: the name of each file as it starts on it,
and then the reading or an error.
"""

import gc
import json
import os
import signal
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from chains.errors import AskServeError, TooLargeError
from chains.spreadsheets.limits import FileLimits, left_out


def read(files: dict[str, str], target: Path, limits: FileLimits) -> dict[str, Any]:
    """`files` has the path of each by its name. One that fails does not keep the others out."""
    from chains.spreadsheets.collection import Collection

    collection = Collection(target, list(map(Path, files.values())), limits)
    failures = []
    for name, path in files.items():
        print(json.dumps({"file": name}), flush=True)
        try:
            collection.add(Path(path), name)
        except AskServeError as error:
            failures.append(error)
    if len(failures) == len(files):
        first = failures[0]
        return {"error": left_out(first).as_json(), "too_large": isinstance(first, TooLargeError)}
    reading = collection.finish()
    reading.notes += map(left_out, failures)
    return {"reading": reading.as_json()}


def _confine(limits: FileLimits) -> None:
    os.umask(0o077)
    with suppress(ImportError, ValueError, OSError):
        import resource

        # The alarm holds if the service dies first.
        signal.alarm(int(limits.seconds) + 5)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_DATA, (limits.memory, limits.memory))
        resource.setrlimit(resource.RLIMIT_FSIZE, (2 * limits.memory, 2 * limits.memory))


def main() -> None:
    job = json.load(sys.stdin)
    limits = FileLimits(**job["limits"])
    _confine(limits)
    # Rows hold no cycles, and looking for them among millions of cells takes as long as reading.
    gc.disable()
    print(json.dumps(read(job["files"], Path(job["target"]), limits)), flush=True)
    os._exit(0)
