"""A limit on how long the calls in a block may wait for a server."""

import contextlib
import time
from collections.abc import Iterator
from contextvars import ContextVar

_ends_at: ContextVar[float | None] = ContextVar("forge_memory_deadline", default=None)


@contextlib.contextmanager
def deadline(seconds: float) -> Iterator[None]:
    """Within this, connecting, waiting for a connection and each statement give up when the time is up."""
    token = _ends_at.set(time.monotonic() + seconds)
    try:
        yield
    finally:
        _ends_at.reset(token)


def time_left() -> float | None:
    """None where there is no deadline."""
    end = _ends_at.get()
    return None if end is None else max(end - time.monotonic(), 0.0)
