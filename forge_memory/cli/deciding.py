"""Decisions made at a terminal carry the name of the account. Through a server, they carry the token's."""

import contextlib
import getpass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from forge_memory import Memory
    from forge_memory.engine.requests.base import Answer, Request


def login() -> str | None:
    """A container's account may have no name."""
    with contextlib.suppress(KeyError, OSError):
        return getpass.getuser()
    return None


def decide(memory: "Memory", kind: "type[Request[Answer]]", /, **given: object) -> "Answer":
    from forge_memory.client.backends.base import call

    # The client's methods take no name, or any program could sign as anyone.
    return call(memory._backend, kind, given, decided_by=login())  # noqa: SLF001
