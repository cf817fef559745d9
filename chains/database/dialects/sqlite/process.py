"""The service's side of `worker.py`."""

import marshal
import subprocess
import sys
import time
import weakref
from contextlib import suppress
from typing import Any

from chains.database import capping
from chains.database.dialects.base import ConnectionLostError
from chains.database.dialects.sqlite import worker
from chains.database.limits import QueryLimits
from chains.errors import QueryTimeoutError

_LEAST_MEMORY = 128 * 2**20


class Process:
    """Started by its first query, and ended with this object."""

    def __init__(self, uri: str, lock_seconds: float, limits: QueryLimits) -> None:
        self.memory = max(_LEAST_MEMORY, 8 * limits.max_result_bytes)
        self._file = uri, lock_seconds, self.memory
        self._child: Any = None

    def ask(self, sql: str, rows: int, limits: QueryLimits) -> dict[str, Any]:
        # The pool's deadline comes first.
        seconds = limits.timeout + 0.5
        sizes = capping.cell_limit(limits), limits.max_result_bytes, capping.LEAST_CELL_BYTES
        request = {"file": self._file, "seconds": seconds, "query": (sql, rows, *sizes)}
        started = time.monotonic()
        try:
            self._child = self._child or self._start()
            worker.send(self._child.stdin, request)
            data = worker.receive(self._child.stdout)
        except OSError as error:
            raise ConnectionLostError(f"the process that reads it: {error.strerror}") from None
        if not data:
            self.close()
            if time.monotonic() - started >= seconds:
                raise QueryTimeoutError("The database stopped the query: it ran too long.")
            raise ConnectionLostError("the process that reads it has ended")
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
            [sys.executable, "-I", "-S", worker.__file__],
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
