"""What each test needs besides Python, as its fixtures tell. `--quick` runs those with no need.

A test that starts such a program without one of its fixtures fails, so the selection stays true.
"""

import re
import subprocess
from dataclasses import dataclass

import pytest


@dataclass(frozen=True)
class Need:
    name: str
    fixtures: set[str]
    # Matches a word of the command that starts it.
    command: str
    # Parameters by which a test picks one of the fixtures as it runs.
    parameters: str = "(?!)"


# The longest tests come first, so that no worker is left with them at the end.
NEEDS = [
    Need("a browser", {"chromium"}, r"playwright/driver/node$"),
    Need("a model", {"embedded_engine"}, r"models[./]embedded[./]|llama-server$"),
    Need("LibreOffice", {"soffice"}, r"(^|/)soffice$"),
    Need("nginx", {"nginx"}, r"(^|/)nginx$"),
    Need("Redis", {"redis_at"}, r"(^|/)redis-server$", "redis_url"),
    Need(
        "a database server",
        {"mariadb_server", "postgres_server"},
        r"(^|/)(mariadbd|mariadb-install-db|mysqld|initdb|postgres|pgbouncer)$",
        r"(mariadb|mysql|postgres|postgresql)([_-]\w+)?",
    ),
]
_running = None


def _words_of(item):
    values = getattr(getattr(item, "callspec", None), "params", {}).values()
    return [value for value in values if isinstance(value, str)]


def needs_of(item):
    # Only through `request` can a parameter turn into a fixture.
    words = _words_of(item) if "request" in item.fixturenames else []
    # With `server_of`, a test opens any engine that it likes, unless it is one of a file engine.
    if "server_of" in item.fixturenames and not {"sqlite", "duckdb"}.intersection(words):
        words.append("postgresql")
    return [
        need
        for need in NEEDS
        if need.fixtures.intersection(item.fixturenames)
        or any(re.fullmatch(need.parameters, word) for word in words)
    ]


def is_quick(item):
    """A test of every engine runs on SQLite alone, since DuckDB's process is slow to start."""
    return not (needs_of(item) or "duckdb" in _words_of(item) or item.get_closest_marker("slow"))


def uses(name):
    """Fails the running test unless it has declared this need."""
    [need] = [need for need in NEEDS if need.name == name]
    if _running and need not in needs_of(_running):
        fixtures = " or ".join(sorted(need.fixtures))
        pytest.fail(f"This test uses {name}, so it must ask for the fixture {fixtures}.")


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="no browser, model, server or slow test")


def pytest_configure(config):
    config.addinivalue_line("markers", "slow: needs nothing, but takes too long for --quick")
    start = subprocess.Popen.__init__

    def start_if_declared(self, args, *more, **options):
        words = list(map(str, args)) if isinstance(args, list | tuple) else str(args).split()
        for need in NEEDS:
            if any(re.search(need.command, word) for word in words):
                uses(need.name)
        start(self, args, *more, **options)

    patch = pytest.MonkeyPatch()
    patch.setattr(subprocess.Popen, "__init__", start_if_declared)
    config.add_cleanup(patch.undo)


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config, items):
    if config.getoption("quick"):
        kept, left = [], []
        for item in items:
            (kept if is_quick(item) else left).append(item)
        config.hook.pytest_deselected(items=left)
        items[:] = kept
    ranks = {}
    for item in items:
        rank = min(map(NEEDS.index, needs_of(item)), default=len(NEEDS))
        ranks[item.path] = min(rank, ranks.get(item.path, rank))
    items.sort(key=lambda item: (ranks[item.path], item.path))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item):
    global _running
    _running = item
    try:
        return (yield)
    finally:
        _running = None
