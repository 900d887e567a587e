"""A write that waited out an outage keeps the time at which it was made.

That time stands in for the server's clock. Unlike `at=`, it is no part of the write's content, so the
write is the same one whether it arrives on time, late, or both.
"""

import contextlib
from collections.abc import Iterator
from contextvars import ContextVar
from datetime import datetime

HEADER = "Forge-Written-At"

_written_at: ContextVar[datetime | None] = ContextVar("forge_memory_written_at", default=None)
written_at = _written_at.get


@contextlib.contextmanager
def backdated(at: datetime | None) -> Iterator[None]:
    token = _written_at.set(at)
    try:
        yield
    finally:
        _written_at.reset(token)
