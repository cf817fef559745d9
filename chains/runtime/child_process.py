"""Runs native code on untrusted input in a process that can be limited and killed.

The child has a memory limit, a deadline for each call, and none of the service's secrets in its
environment. It ends with this object. If the service dies, it ends at once or at its deadline.
"""

import marshal
import os
import select
import subprocess
import sys
import time
import weakref
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from chains.runtime import child_main

# What finds libraries, temporary folders and the local time zone.
_INHERITED = (
    *("PATH", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH", "SYSTEMROOT", "HOME", "USERPROFILE"),
    *("TMPDIR", "TEMP", "TMP", "SQLITE_TMPDIR", "TZ", "TZDIR", "LANG", "LC_ALL", "LC_CTYPE"),
)
_CHECK_SECONDS = 0.2
_KEPT_OUTPUT = 2000
# Windows cannot poll a pipe. There, the child's own timer keeps the deadline.
_CAN_POLL = hasattr(select, "poll")


def environment_without_secrets(*prefixes: str) -> dict[str, str]:
    """What any child needs of ours, and the variables whose names have one of `prefixes`."""
    names = (name for name in os.environ if name in _INHERITED or name.startswith(prefixes))
    return {name: os.environ[name] for name in names}


class ChildError(Exception):
    """The script raised an exception, whose class is named by `kind`."""

    def __init__(self, kind: str, message: str) -> None:
        super().__init__(f"{kind}: {message}")
        self.kind, self.message = kind, message


class ChildEndedError(ChildError):
    """The process crashed or was killed. `message` is the last that it printed."""


class ChildTimeoutError(ChildEndedError):
    """The process was ended at the call's deadline."""


class ChildProcess:
    """Calls `main` of a script, with values that `marshal` can write. Every call blocks.

    The process starts with the first call, and again after `close`.
    """

    def __init__(
        self,
        script: str | Path,
        *,
        memory: int,
        reserves_addresses: bool = False,
        writes_large_files: bool = False,
        check_wanted: Callable[[], None] = lambda: None,
    ) -> None:
        """`memory` also bounds the address space, and twice as much the size of a file, unless
        the script needs otherwise. `check_wanted` may raise to end a call that is waiting.
        """
        limits = f"CORE=0 {'DATA' if reserves_addresses else 'AS'}={memory}"
        if not writes_large_files:
            limits += f" FSIZE={2 * memory}"
        self._arguments = [str(script), limits]
        self._check_wanted = check_wanted
        self._child: Any = None
        self._output = b""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def call(self, *arguments: object, seconds: float) -> Any:
        return self._receive(self._send(arguments, seconds))[1]

    def stream(self, *arguments: object, seconds: float) -> Iterator[Any]:
        """For a `main` that yields. `seconds` is for all of its items."""
        deadline = self._send(arguments, seconds)
        while (reply := self._receive(deadline))[0] == "item":
            yield reply[1]

    def kill(self) -> None:
        """May be called from another thread."""
        if child := self._child:
            child.kill()

    def close(self) -> None:
        if self._child:
            self._child = None
            self._end()

    def _start(self) -> None:
        # The working folder is kept off the path: it may be the one that is being read.
        paths = [str(Path(__file__).parents[2]), *filter(None, sys.path)]
        python = [sys.executable, "-I", "-S", "-X", "utf8"]
        self._output = b""
        self._child = subprocess.Popen(
            [*python, child_main.__file__, *self._arguments, *paths],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE if _CAN_POLL else subprocess.DEVNULL,
            env=environment_without_secrets(),
            start_new_session=True,  # Ctrl-C is for the service, which finishes its requests.
        )
        self._end = weakref.finalize(self, _end, self._child)

    def _send(self, arguments: tuple[object, ...], seconds: float) -> float:
        deadline = time.monotonic() + seconds
        if not self._child:
            self._start()
        with suppress(OSError):  # It has ended, which reading the reply finds out.
            child_main.send(self._child.stdin, (seconds, arguments))
        return deadline

    def _receive(self, deadline: float) -> tuple[str, Any]:
        try:
            size = int.from_bytes(self._read(8, deadline))
            kind, value = marshal.loads(self._read(size, deadline))
        except BaseException:
            self.close()  # Or the rest of this reply would be taken for the next one.
            raise
        if kind == "error":
            raise ChildError(*value)
        return kind, value

    def _read(self, size: int, deadline: float) -> bytearray:
        data = bytearray(size)
        rest = memoryview(data)
        while rest:
            if not (self._wait(deadline) and (count := self._child.stdout.raw.readinto(rest))):
                ended = ChildTimeoutError if time.monotonic() >= deadline else ChildEndedError
                raise ended("Ended", self._output.decode(errors="replace"))
            rest = rest[count:]
        return data

    def _wait(self, deadline: float) -> bool:
        """Whether there is a reply, or its end, to read in time. Keeps what the child prints."""
        self._check_wanted()
        if not _CAN_POLL:
            return True
        replies, output = self._child.stdout.fileno(), self._child.stderr.fileno()
        pipes = select.poll()
        pipes.register(replies, select.POLLIN)
        pipes.register(output, select.POLLIN)
        while (left := deadline - time.monotonic()) > 0:
            ready = dict(pipes.poll(1000 * min(left, _CHECK_SECONDS)))
            if output in ready:
                if printed := os.read(output, 2**16):
                    self._output = (self._output + printed)[-_KEPT_OUTPUT:]
                else:
                    pipes.unregister(output)
            if replies in ready:
                return True
            self._check_wanted()
        return False


def _end(child: "subprocess.Popen[bytes]") -> None:
    child.kill()
    for pipe in filter(None, (child.stdin, child.stdout, child.stderr)):
        with suppress(OSError):
            pipe.close()
    child.wait()
