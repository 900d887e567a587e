"""Keep a system from reaching any host but the servers: the attempt is refused, and remembered."""

import ipaddress
from collections.abc import Iterable
from typing import Any

_HOST_AT = {"socket.getaddrinfo": 0, "socket.gethostbyname": 0, "socket.connect": 1, "socket.sendto": 1}


class Fence:
    """An audit hook, so it sees what goes through Python's sockets."""

    def __init__(self, servers: Iterable[str] = ()) -> None:
        self._servers = {"", "localhost", *servers}
        self.refused: set[str] = set()

    def __call__(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event not in _HOST_AT:
            return
        host = arguments[_HOST_AT[event]]
        if _HOST_AT[event]:
            host = host[0] if isinstance(host, tuple) else None  # Else it is the path of a local socket.
        name = host.decode() if isinstance(host, bytes) else host or ""
        if name not in self._servers and not _is_loopback(name):
            self.refused.add(name)
            raise PermissionError(f"The benchmark lets nothing reach {name}.")


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False
