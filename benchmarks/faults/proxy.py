"""A TCP proxy on loopback that can refuse, hang, and cut a connection between a commit and its reply."""

import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Literal, Self
from urllib.parse import urlsplit

_LOOPBACK = "127.0.0.1"


def is_commit(reply: bytes) -> bool:
    """Whether Postgres is saying that it has ended a transaction well, and is idle."""
    return reply.endswith(b"Z\0\0\0\5I") and (b"COMMIT\0" in reply or b"INSERT 0 " in reply)


class Tripwire:
    """Calls `action` at the nth event, once."""

    def __init__(self, nth: int = 0, action: Callable[[], object] = lambda: None) -> None:
        self.count = 0
        self.tripped = threading.Event()
        self._nth, self._action, self._lock = nth, action, threading.Lock()

    def step(self) -> bool:
        with self._lock:
            self.count += 1
            if self.count != self._nth:
                return False
            self._action()
            self.tripped.set()
            return True

    def disarm(self) -> bool:
        """Whether it had tripped."""
        with self._lock:
            self._nth = 0
            return self.tripped.is_set()


class Proxy:
    def __init__(self, url: str) -> None:
        """`url` is that of a server of the caller's own. `self.url` is the same through the proxy."""
        parts = urlsplit(url)
        self._server = (parts.hostname or _LOOPBACK, parts.port or 5432)
        self._listener = socket.create_server((_LOOPBACK, 0), backlog=256)
        login, at, _ = parts.netloc.rpartition("@")
        self.url = parts._replace(netloc=f"{login}{at}{_LOOPBACK}:{self._listener.getsockname()[1]}").geturl()
        self.requests = Tripwire()
        """Steps as each request has gone to the server."""
        self.commits = Tripwire()
        """Steps before each reply that `is_commit`. The one that trips it is lost with its connection."""
        self.is_commit = is_commit
        self._state = "open"
        self._sockets: set[socket.socket] = set()
        threading.Thread(target=self._accept, daemon=True).start()

    def become(self, state: Literal["open", "refusing", "hanging"]) -> None:
        was, self._state = self._state, state
        if state == "refusing" or (was, state) == ("hanging", "open"):
            _end(*self._sockets)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        _end(self._listener, *self._sockets)
        self._listener.close()

    def _accept(self) -> None:
        with suppress(OSError):
            while True:
                threading.Thread(target=self._serve, args=[self._listener.accept()[0]], daemon=True).start()

    def _serve(self, client: socket.socket) -> None:
        with client, suppress(OSError), socket.create_connection(self._server) as server:
            self._sockets.add(client)
            if self._state != "refusing":
                for each in (client, server):
                    each.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                replies = threading.Thread(target=self._carry, args=[server, client, False], daemon=True)
                replies.start()
                self._carry(client, server, True)
                replies.join()
        self._sockets.discard(client)

    def _carry(self, source: socket.socket, sink: socket.socket, is_request: bool) -> None:
        with suppress(OSError):
            while data := source.recv(1 << 16):
                if self._state == "hanging":
                    continue
                if not is_request and self.is_commit(data) and self.commits.step():
                    break
                sink.sendall(data)
                if is_request:
                    self.requests.step()
        _end(source, sink)


def _end(*sockets: socket.socket) -> None:
    for each in sockets:
        with suppress(OSError):
            each.shutdown(socket.SHUT_RDWR)
