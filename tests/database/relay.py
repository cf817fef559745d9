"""A loopback relay in front of a test's own server, which can stall or alter what passes."""

import socket
import threading
from contextlib import suppress

from sqlalchemy import make_url


class Relay:
    """`to_server` and `to_client` get each piece of data and its number, and return what passes.

    With a `first_reply`, the relay answers the client's first message itself.
    """

    def __init__(self, url, to_server=None, to_client=None, first_reply=b""):
        self._address = make_url(url)
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._sockets = [self._listener]
        self._changes = to_server, to_client
        self._first_reply = first_reply
        self._stalled = set()
        self._frozen = False
        self.sent = bytearray()
        port = self._listener.getsockname()[1]
        self.url = self._address.set(port=port).render_as_string(hide_password=False)

    def __enter__(self):
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_):
        for each in self._sockets:
            with suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)
            each.close()

    def stall_open_connections(self):
        self._stalled.update(self._sockets)

    def freeze(self):
        self._frozen = True
        self.stall_open_connections()

    def thaw(self):
        """For new connections only."""
        self._frozen = False

    def _accept(self):
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                self._sockets.append(client)
                if self._frozen:
                    continue
                if self._first_reply:
                    self.sent += client.recv(2**16)
                    client.sendall(self._first_reply)
                server = socket.create_connection(("127.0.0.1", self._address.port))
                self._sockets.append(server)
                for way in ((client, server, 0), (server, client, 1)):
                    threading.Thread(target=self._pass, args=way, daemon=True).start()

    def _pass(self, source, target, way):
        change, number = self._changes[way], 0
        with suppress(OSError):
            while data := source.recv(2**16):
                if way == 0:
                    self.sent += data
                if source not in self._stalled:
                    target.sendall(change(data, number) if change else data)
                number += 1
            target.shutdown(socket.SHUT_RDWR)
