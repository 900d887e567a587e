"""Keep to a deadline with a Postgres that hangs, and does not refuse."""

import threading
import time
from collections.abc import Callable, Generator
from concurrent.futures import Future
from typing import Any, TypeVar

import psycopg

from forge_memory.core.deadlines import time_left

_T = TypeVar("_T")


class DeadlinePassed(psycopg.OperationalError):
    def __init__(self) -> None:
        super().__init__("it did not answer before the deadline")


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
        left = time_left()
        steps = gen if left is None else self._until(time.monotonic() + left, gen)
        return super().wait(steps, *args, **kwargs)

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
