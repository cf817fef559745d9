"""The service's side of an engine that runs in a process of its own, which can be killed."""

import marshal
import subprocess
import sys
import time
import weakref
from contextlib import suppress
from typing import Any

from chains.database.engines.base import ConnectionLostError
from chains.errors import QueryTimeoutError
from chains.notices import Notice, cause_of


class Process:
    """Started by its first request, and ended with this object.

    A message is its length in 8 bytes, then a marshalled dictionary. `file` goes with each request.
    """

    def __init__(self, program: list[str], file: tuple[object, ...]) -> None:
        self._program = program
        self._file = file
        self._child: Any = None

    def ask(self, timeout: float, **request: object) -> dict[str, Any]:
        # The pool's deadline comes first.
        seconds = timeout + 0.5
        message = marshal.dumps({"file": self._file, "seconds": seconds, **request})
        started = time.monotonic()
        try:
            child: Any = self._child or self._start()
            self._child = child
            child.stdin.write(len(message).to_bytes(8) + message)
            child.stdin.flush()
            size = int.from_bytes(child.stdout.read(8))
            data = child.stdout.read(size)
        except OSError as error:
            raise ConnectionLostError(
                Notice(
                    "database.reader_failed",
                    "the process that reads it: {cause}",
                    cause=cause_of(error),
                )
            ) from None
        if not data or len(data) < size:
            self.close()
            if time.monotonic() - started >= seconds:
                raise QueryTimeoutError(
                    Notice(
                        "database.ran_too_long", "The database stopped the query: it ran too long."
                    )
                )
            raise ConnectionLostError(
                Notice("database.reader_ended", "the process that reads it has ended")
            )
        reply: dict[str, Any] = marshal.loads(data)
        return reply

    def kill(self) -> None:
        if child := self._child:
            child.kill()

    def close(self) -> None:
        if self._child:
            self._child = None
            self._end()

    def _start(self) -> "subprocess.Popen[bytes]":
        child = subprocess.Popen(
            [sys.executable, "-I", "-S", *self._program],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,  # Ctrl-C is for the service, which finishes its requests.
        )
        self._end = weakref.finalize(self, _end, child)
        return child


def _end(child: "subprocess.Popen[bytes]") -> None:
    child.kill()
    for pipe in filter(None, (child.stdin, child.stdout)):
        with suppress(OSError):
            pipe.close()
    child.wait()
