"""A limit on how long a call waits for Postgres, even for one that hangs and does not refuse."""

import contextlib
import threading
import time
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Future
from contextvars import ContextVar
from typing import Any, TypeVar

import psycopg

_T = TypeVar("_T")
_ends_at: ContextVar[float | None] = ContextVar("forge_memory_deadline", default=None)


class DeadlinePassed(psycopg.OperationalError):
    def __init__(self) -> None:
        super().__init__("it did not answer before the deadline")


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


def in_time(work: Callable[[], _T]) -> _T:
    """For a call that cannot be interrupted, such as a name's lookup: it is left to finish in a thread."""
    left = time_left()
    if left is None:
        return work()
    outcome: Future[_T] = Future()

    def run() -> None:
        try:
            outcome.set_result(work())
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    try:
        return outcome.result(left)
    except TimeoutError:
        raise DeadlinePassed from None


class TimedConnection(psycopg.Connection[Any]):
    idle_since = 0.0

    def wait(self, gen: Generator[Any, Any, _T], *args: Any, **kwargs: Any) -> _T:
        end = _ends_at.get()
        return super().wait(gen if end is None else self._until(end, gen), *args, **kwargs)

    def _until(self, end: float, steps: Generator[Any, Any, _T]) -> Generator[Any, Any, _T]:
        # The driver resumes this ten times a second, whether or not the socket is ready.
        try:
            awaited = next(steps)
            while (ready := (yield awaited)) or time.monotonic() < end:
                awaited = steps.send(ready)
        except StopIteration as done:
            result: _T = done.value
            return result
        self.pgconn.finish()  # Its answer may still come, so it can serve no other statement.
        raise DeadlinePassed
