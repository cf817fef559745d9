"""The memory and the cores that this process may use, inside a container too."""

import os
from collections.abc import Iterator
from contextlib import suppress
from math import ceil
from pathlib import Path

import psutil

CGROUPS = Path("/sys/fs/cgroup")
OWN_CGROUPS = Path("/proc/self/cgroup")

# For each version of cgroups: the limit, the use, and the part of the use that can be dropped.
_MEMORY_FILES = (
    ("memory.max", "memory.current", ("active_file", "inactive_file")),
    (
        "memory.limit_in_bytes",
        "memory.usage_in_bytes",
        ("total_active_file", "total_inactive_file"),
    ),
)


def free_memory() -> int:
    free = [psutil.virtual_memory().available]
    for group in _groups("memory"):
        for limit, use, droppable in _MEMORY_FILES:
            with suppress(OSError, ValueError, KeyError):
                counts = dict(map(str.split, (group / "memory.stat").read_text().splitlines()))
                held = _number(group / use) - sum(int(counts[name]) for name in droppable)
                free.append(_number(group / limit) - held)
    return max(min(free), 0)


def usable_cores() -> int:
    """A thread too many slows all the others, since they wait for each other at every step."""
    cores = [psutil.cpu_count(logical=False) or os.cpu_count() or 1]
    if hasattr(os, "sched_getaffinity"):
        cores.append(len(os.sched_getaffinity(0)))
    for group in _groups("cpu"):
        for files in (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):
            with suppress(OSError, ValueError):
                quota, period = (int(n) for f in files for n in (group / f).read_text().split())
                cores += [ceil(quota / period)] if quota > 0 else []
    return min(cores)


def _groups(controller: str) -> Iterator[Path]:
    """This process's control groups and those above them, since each may set a limit."""
    with suppress(OSError):
        for line in OWN_CGROUPS.read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            if not controllers or controller in controllers.split(","):
                own = Path(path.lstrip("/"))
                yield from (CGROUPS / controllers / each for each in (own, *own.parents))


def _number(file: Path) -> int:
    return int(file.read_text())
