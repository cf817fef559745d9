"""What every benchmark shares: its command line, its size, its verdicts and its measures.

A script lists its parts in `run`. A part is a function, sync or async, whose docstring is its help.
"""

import argparse
import asyncio
import inspect
import os
import re
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from unittest import mock

import psutil

ENGINES = ["mysql", "postgresql", "sqlite", "duckdb"]
_OWN_SETTING = re.compile(
    r"(ASKSERVE|MYSQL|TAVILY|WEATHERAPI|LANGSMITH|LANGCHAIN|OTEL)_|\w+_PROXY$", re.IGNORECASE
)

options = argparse.Namespace()
_verdicts = []


class SkippedError(Exception):
    """A part lacks the data or the program that it needs."""


def run(*parts, **flags):
    """Exits with 1 if a target is missed. `flags` are the script's own, as for `add_argument`."""
    by_name = {part.__name__: part for part in parts}
    parser = argparse.ArgumentParser(
        description=sys.modules["__main__"].__doc__,
        epilog="\n\n".join(f"{name}: {inspect.getdoc(part)}" for name, part in by_name.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("parts", nargs="*", metavar="PART", help="see below; all by default")
    parser.add_argument("--scale", type=float, default=1, help="of the full size, such as 0.01")
    parser.add_argument("--data", type=Path, help="public data: see benchmarks/rig/datasets.py")
    for flag, details in flags.items():
        parser.add_argument(f"--{flag.replace('_', '-')}", **details)
    parser.parse_args(namespace=options)
    if not by_name.keys() >= set(options.parts) or not 0 < options.scale <= 1:
        parser.error(f"The parts are {', '.join(by_name)}, and --scale is above 0 and at most 1.")
    for name in options.parts or by_name:
        print(f"\n# {name}", flush=True)
        try:
            _run_apart(by_name[name])
        except SkippedError as reason:
            print(f"Skipped: {reason}")
            _verdicts.append(not options.parts)
    sys.exit(not all(_verdicts))


def _run_apart(part):
    """No part may reach the developer's own provider, database or store, nor another part's."""
    with mock.patch.dict(os.environ), tempfile.TemporaryDirectory() as options.scratch:
        for name in filter(_OWN_SETTING.match, list(os.environ)):
            del os.environ[name]
        os.environ["XDG_DATA_HOME"] = str(folder := scratch())
        os.environ["ASKSERVE_STORE_URL"] = f"sqlite:///{folder}/store.sqlite"
        if inspect.iscoroutine(work := part()):
            asyncio.run(work)


def check(claim, holds):
    print(f"{'ok    ' if holds else 'MISSED'} {claim}", flush=True)
    _verdicts.append(bool(holds))


def table(*headings):
    print(f"| {' | '.join(headings)} |\n{'| --- ' * len(headings)}|")


def scaled(full, least=1):
    return max(round(full * options.scale), least)


def sampled(cases):
    """Evenly spread, and all of them at full size."""
    return list(cases)[:: round(1 / options.scale)]


def scratch():
    """A new folder, which lasts until the part ends."""
    return Path(tempfile.mkdtemp(dir=options.scratch))


def data(name=""):
    if not (options.data and (options.data / name).exists()):
        raise SkippedError(f"it needs --data FOLDER{f', with {name} in it' if name else ''}.")
    return options.data.resolve() / name


def megabytes(field, *pids):
    """VmRSS is the resident memory now, and VmHWM its peak. By default, this process's."""
    total = 0
    for pid in pids or ["self"]:
        with suppress(OSError, IndexError):
            status = Path(f"/proc/{pid}/status").read_text()
            total += int(re.findall(rf"{field}:\s*(\d+)", status)[0])
    return round(total * 1024 / 1e6, 3)


def family(process):
    return [process.pid, *(each.pid for each in psutil.Process(process.pid).children(True))]


def reset_peaks(process):
    for pid in family(process):
        Path(f"/proc/{pid}/clear_refs").write_text("5")


def cpu_seconds(process, *, with_children=False):
    return sum(psutil.Process(process.pid).cpu_times()[: 4 if with_children else 2])
