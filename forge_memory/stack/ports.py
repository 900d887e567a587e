"""Ports on the loopback interface."""

import secrets
import socket

from forge_memory.core.errors import UnavailableError

LOOPBACK = "127.0.0.1"

# Below the ranges that systems hand to outgoing connections, which would take a stopped server's port.
_PORTS = range(20_000, 30_000)
_TRIES = 200


def is_free(port: int) -> bool:
    with socket.socket() as probe:
        # The servers set this too: connections that are closing do not occupy a port.
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            probe.bind((LOOPBACK, port))
        except (OSError, OverflowError):
            return False
    return True


def free_port() -> int:
    for _ in range(_TRIES):
        # Not `random`: a harness may have seeded it, and must not have its sequence disturbed.
        if is_free(port := secrets.choice(_PORTS)):
            return port
    raise UnavailableError(f"Cannot listen on {LOOPBACK}. Check that the loopback interface is up.")


def answers(host: str, port: int) -> bool:
    try:
        socket.create_connection((host, port), timeout=3).close()
    except (OSError, OverflowError, UnicodeError):
        return False
    return True
