"""Runs Python programs as forks of one process that has the product imported already.

A new interpreter spends four seconds on imports. A fork is still a real process, with its own
environment, folder, streams, signals and exit status.
"""

import atexit
import gc
import importlib
import json
import os
import re
import runpy
import select
import selectors
import signal
import socket
import subprocess
import sys
import threading
from contextlib import suppress
from functools import cache
from pathlib import Path

ROOT = Path(__file__).parents[2]
# Python and its libraries read these as they load, so another value needs a new interpreter.
_READ_AT_START = re.compile(r"PYTHON|LC_|LANG$|TZ$|TMPDIR$|SSL_|PROMETHEUS_")
# These start threads, which a fork would lose, or are programs of their own.
_NOT_LOADED = re.compile(r"\.(embedded|migrations)\.|\.__main__$")
# What the product imports on first use.
_LIBRARIES = (
    *("alembic.command", "fastapi_offline", "httptools", "langchain_openai", "mcp.server"),
    *("openai.resources.chat", "pint", "psycopg", "pymysql", "redis.asyncio", "uvicorn", "uvloop"),
    *(f"sqlalchemy.dialects.{name}" for name in ("mysql", "postgresql", "sqlite")),
    *(f"sqlglot.dialects.{name}" for name in ("duckdb", "mysql", "postgres", "sqlite")),
)
_asking = threading.Lock()


def start(command, *, env, cwd, stdin=None, stdout, stderr):
    """As `subprocess.Popen`, with open files for streams. It forks if that makes no difference."""
    command = list(map(str, command))
    is_python = command[0] == sys.executable and (command[1] == "-m" or command[1][0] != "-")
    # The benchmarks start services too, and must measure them as they are deployed.
    if not (is_python and "PYTEST_VERSION" in os.environ and _starts_alike(env)):
        return subprocess.Popen(
            command, env=env, cwd=cwd, stdin=stdin, stdout=stdout, stderr=stderr
        )
    with open(os.devnull) as nothing:  # noqa: PTH123
        return Fork(command, env, cwd, (stdin or nothing, stdout, stderr))


def _at_start(env):
    return {name: value for name, value in env.items() if _READ_AT_START.match(name)}


_USUAL = dict(os.environ)


def _starts_alike(env):
    return _at_start(env) == _at_start(_USUAL)


class Fork:
    """The part of `subprocess.Popen` that tests use."""

    def __init__(self, command, env, cwd, streams):
        self.args, self.returncode = command, None
        self._line, theirs = socket.socketpair()
        with theirs, _asking:
            socket.send_fds(_parent(), [b"."], [each.fileno() for each in (theirs, *streams)])
        self._line.sendall(json.dumps([command[1:], env, str(cwd)]).encode() + b"\n")
        self.pid = self._number()

    def poll(self):
        with suppress(subprocess.TimeoutExpired):
            return self.wait(0)

    def wait(self, timeout=None):
        if self.returncode is None:
            with selectors.DefaultSelector() as waiting:
                waiting.register(self._line, selectors.EVENT_READ)
                if not waiting.select(timeout):
                    raise subprocess.TimeoutExpired(self.args, timeout)
            self.returncode = self._number()
            self._line.close()
        return self.returncode

    def send_signal(self, number):
        if self.poll() is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)

    def _number(self):
        received = self._line.recv(4, socket.MSG_WAITALL)
        assert received, "the process that forks has ended: see its error output"
        return int.from_bytes(received, signed=True)


@cache
def _parent():
    """A socket to the process that forks, which ends when that socket closes."""
    ours, theirs = socket.socketpair()
    command = [sys.executable, "-P", __file__, str(theirs.fileno())]
    with theirs:
        process = subprocess.Popen(command, env=_USUAL, cwd=ROOT, pass_fds=[theirs.fileno()])
    atexit.register(lambda: (ours.close(), process.wait(60)))
    return ours


def _load():
    gc.disable()
    for package in map(importlib.import_module, ("app", "chains")):
        for file in sorted(Path(package.__path__[0]).rglob("*.py")):
            name = ".".join(file.relative_to(ROOT).with_suffix("").parts)
            if not _NOT_LOADED.search(name):
                # A module that is broken or gone then fails only the tests that need it.
                with suppress(ImportError):
                    importlib.import_module(name.removesuffix(".__init__"))
    for name in _LIBRARIES:
        with suppress(ImportError):
            importlib.import_module(name)
    # Most questions need this dictionary, and reading it takes longer than all else in a start.
    importlib.import_module("chains.text.chinese").dictionary()
    assert threading.active_count() == 1, threading.enumerate()
    gc.freeze()
    gc.enable()


def _serve(requests):
    """Returns only in a fork, with its request."""
    lines = {}

    def report_ends():
        for pid in list(lines):
            ended, status = os.waitpid(pid, os.WNOHANG)
            if ended:
                with lines.pop(pid) as line, suppress(OSError):
                    line.sendall(os.waitstatus_to_exitcode(status).to_bytes(4, signed=True))

    signal.signal(signal.SIGCHLD, lambda *_: None)
    woken, waking = socket.socketpair()
    waking.setblocking(False)
    signal.set_wakeup_fd(waking.fileno())
    while True:
        if woken in select.select([requests, woken], [], [])[0]:
            woken.recv(1024)
            report_ends()
            continue
        _, descriptors, *_ = socket.recv_fds(requests, 1, 4)
        if not descriptors:
            for pid in lines:
                os.kill(pid, signal.SIGKILL)
            sys.exit()
        line = socket.socket(fileno=descriptors[0])
        with line.makefile() as text:
            request = json.loads(text.readline())
        if (pid := os.fork()) == 0:
            signal.set_wakeup_fd(-1)
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            for each in (requests, woken, waking, line, *lines.values()):
                each.close()
            return descriptors[1:], *request
        lines[pid] = line
        line.sendall(pid.to_bytes(4))
        for descriptor in descriptors[1:]:
            os.close(descriptor)


def _become(descriptors, arguments, env, cwd):
    """Run the program as `python ARGUMENTS` would."""
    for number, descriptor in enumerate(descriptors):
        os.dup2(descriptor, number)
        os.close(descriptor)
    os.environ.clear()
    os.environ.update(env)
    os.chdir(cwd)
    if arguments[0] == "-m":
        sys.argv = arguments[1:]
        sys.path.insert(0, cwd)
        runpy.run_module(arguments[1], run_name="__main__", alter_sys=True)
    else:
        sys.argv = arguments
        sys.path.insert(0, str(Path(arguments[0]).parent))
        runpy.run_path(arguments[0], run_name="__main__")


def _main():
    status = 1

    @atexit.register
    def leave():
        """Last of the exit handlers. Taking every module apart would cost more than most runs."""
        for stream in (sys.stdout, sys.stderr):
            with suppress(OSError, ValueError):
                stream.flush()
        os._exit(status)

    _load()
    try:
        _become(*_serve(socket.socket(fileno=int(sys.argv[1]))))
        status = 0
    except SystemExit as end:
        status = end.code if isinstance(end.code, int) else int(end.code is not None)
        raise


if __name__ == "__main__":
    _main()
