"""Dream after a run ends, off the request path."""

import contextlib
import logging
import threading
from collections.abc import Callable, Iterator
from multiprocessing.connection import Connection

from dream.memos import clear_memos
from forge_memory.client.memory import BaseMemory
from forge_memory.core.errors import ForgeMemoryError
from forge_memory.core.observing.events import cause, event


class Dreamer:
    """One dream at a time for each skill. Requests that come during a dream share the next one."""

    def __init__(self, delay: float = 300) -> None:
        self._delay = delay
        self._timers: dict[str, threading.Timer] = {}
        self._changed = threading.Condition()
        self._wanted: dict[str, BaseMemory] = {}
        self._dreaming: set[str] = set()

    def request(self, memory: BaseMemory) -> None:
        with self._changed:
            self._wanted[memory.skill] = memory
            if memory.skill not in self._dreaming:
                # A daemon: a dream is one transaction, so one cut short leaves its evidence pending.
                threading.Thread(target=self._work, args=[memory.skill], name="dream", daemon=True).start()
                self._dreaming.add(memory.skill)

    def request_later(self, memory: BaseMemory) -> None:
        """After the delay, so that all that is recorded until then shares one dream."""
        with self._changed:
            waiting = self._timers.get(memory.skill)
            if waiting is None or not waiting.is_alive():
                self._timers[memory.skill] = timer = threading.Timer(self._delay, self.request, [memory])
                timer.daemon = True
                timer.start()

    def wait(self, timeout: float | None = None) -> bool:
        """Until no dream runs or waits. False if the time ran out first."""
        with self._changed:
            return self._changed.wait_for(lambda: not self._dreaming, timeout)

    def _work(self, skill: str) -> None:
        while (memory := self._next(skill)) is not None:
            with logged_failure(skill):
                report = memory.dream()
                if report.attempts:
                    event("dream.finished", skill=skill, dream=report.id, changes=len(report.changes))
            clear_memos()  # A process that only dreams never hears of an erasure.

    def _next(self, skill: str) -> BaseMemory | None:
        with self._changed:
            memory = self._wanted.pop(skill, None)
            if memory is None:
                self._dreaming.remove(skill)
                self._changed.notify_all()
            return memory


class RemoteDreamer(Dreamer):
    """Passes each request to the one process that dreams, so that no dream slows a process that answers."""

    def __init__(self, pipe: Connection) -> None:
        """All processes write to this pipe. A message this short is written whole or not at all."""
        super().__init__()
        self._pipe = pipe

    def request(self, memory: BaseMemory) -> None:
        self._pipe.send((memory.skill, False))

    def request_later(self, memory: BaseMemory) -> None:
        self._pipe.send((memory.skill, True))


def dream_on_request(pipe: Connection, open_skill: Callable[[str], BaseMemory]) -> None:
    """The other end of a `RemoteDreamer`."""
    dreamer = Dreamer()
    while True:
        skill, is_for_later = pipe.recv()
        with logged_failure(skill):
            (dreamer.request_later if is_for_later else dreamer.request)(open_skill(skill))


@contextlib.contextmanager
def logged_failure(skill: str) -> Iterator[None]:
    try:
        yield
    except ForgeMemoryError as error:
        event("dream.failed", logging.WARNING, skill=skill, error=type(error).__name__, cause=cause(error))
    except Exception as error:
        event("dream.failed", logging.ERROR, trace=True, skill=skill, error=type(error).__name__)
