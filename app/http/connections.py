"""Closes connections whose other end has gone quiet. An application never sees these sockets."""

import asyncio
import socket
from contextlib import suppress

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from app.http.scopes import SOCKET_PEER
from app.settings.service import CLIENT_TIMEOUT

MAX_HEAD_BYTES = 1 << 20
# The system would take megabytes of a reply, and then tell nothing of a slow reader for minutes.
_MAX_UNSENT_BYTES = 128 << 10
_CHECKS_IN_A_TIMEOUT = 12


class Connection(HttpToolsProtocol):
    """A caller has `client_timeout` to send a request's head, and to take more of a reply.

    While the service works and has nothing to send, the caller owes nothing, and no time runs.
    """

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        with suppress(AttributeError, OSError):
            sock = transport.get_extra_info("socket")
            sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NOTSENT_LOWAT, _MAX_UNSENT_BYTES)
        self._timeout: float = self.app_state.get("client_timeout", CLIENT_TIMEOUT)
        self._head_bytes: int | None = None
        self._unsent = self._checks_unread = self._checks_without_request = 0
        self._check_later()

    def connection_lost(self, exc: Exception | None) -> None:
        self._next_check.cancel()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        super().data_received(data)
        if self._head_bytes is not None and not self.transport.is_closing():
            self._head_bytes += len(data)
            if self._head_bytes > MAX_HEAD_BYTES:
                self.send_400_response(f"The headers are larger than {MAX_HEAD_BYTES:,} bytes.")

    def on_message_begin(self) -> None:
        self._head_bytes = 0
        super().on_message_begin()
        self.scope[SOCKET_PEER] = self.client  # type: ignore[literal-required]

    def on_headers_complete(self) -> None:
        self._head_bytes, self._checks_without_request = None, 0
        super().on_headers_complete()

    def resume_writing(self) -> None:
        self._checks_unread = 0
        super().resume_writing()

    def _check_later(self) -> None:
        self._next_check = self.loop.call_later(self._timeout / _CHECKS_IN_A_TIMEOUT, self._check)

    def _check(self) -> None:
        before, self._unsent = self._unsent, self.transport.get_write_buffer_size()
        self._checks_unread = self._checks_unread + 1 if self._unsent >= before > 0 else 0
        # uvicorn times the pause between two requests, but any stray byte stops its clock.
        is_working = self.cycle is not None and not self.cycle.response_complete
        if not (is_working or self._unsent or self.timeout_keep_alive_task):
            self._checks_without_request += 1
        if max(self._checks_unread, self._checks_without_request) >= _CHECKS_IN_A_TIMEOUT:
            # `close` would wait for the caller to read.
            self.transport.abort()
        else:
            self._check_later()
