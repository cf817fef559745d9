"""Breaks a connection on which one huge message is arriving.

Rows are cut by the server, but an error may quote a value of any size, and libpq reads a message
whole without returning. Only Linux counts a TCP connection's bytes, so elsewhere this does nothing.
"""

import os
import socket
import struct
import sys
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from typing import TypeVar

T = TypeVar("T")
_POLL_SECONDS = 0.005
_POLLS_BEFORE_RESTING = 200
_BYTES_RECEIVED = struct.Struct("128xQ")  # In Linux's struct tcp_info.


class Wire:
    """A second handle on a connection's socket."""

    def __init__(self, descriptor: int) -> None:
        self._socket = socket.socket(fileno=socket.dup(descriptor))
        self._start = self._messages_seen = self._most = 0
        self._messages = 0
        self.flooded = False

    @contextmanager
    def limited_to(self, size: int) -> Iterator[None]:
        self._start, self._most = self._received(), size
        watcher = _watcher(os.getpid())
        watcher.wires.add(self)
        watcher.has_work.set()
        try:
            yield
        finally:
            watcher.wires.discard(self)

    def counted(self, rows: Iterable[T]) -> Iterator[T]:
        """The limit is for one message, so it starts afresh with each row."""
        for row in rows:
            self._messages += 1
            yield row

    def check(self) -> None:
        received = self._received()
        if self._messages != self._messages_seen:
            self._start, self._messages_seen = received, self._messages
        elif received - self._start > self._most:
            self.flooded = True
            self.sever()

    def sever(self) -> None:
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        self._socket.close()

    def _received(self) -> int:
        if sys.platform == "linux":
            with suppress(OSError, struct.error):
                info = self._socket.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, 256)
                return int(_BYTES_RECEIVED.unpack_from(info)[0])
        return 0


class _Watcher(threading.Thread):
    def __init__(self) -> None:
        super().__init__(name="askserve-wire", daemon=True)
        self.wires: set[Wire] = set()
        self.has_work = threading.Event()
        self.start()

    def run(self) -> None:
        while self.wires or self.has_work.wait():
            self.has_work.clear()
            for _ in range(_POLLS_BEFORE_RESTING):
                time.sleep(_POLL_SECONDS)
                for wire in self.wires.copy():
                    wire.check()


@cache
def _watcher(process: int) -> _Watcher:
    """One for each process: a fork has none of its parent's threads."""
    return _Watcher()
