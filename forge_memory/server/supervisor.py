"""Fork the server's processes, replace any that ends, and keep for them what must be counted only once.

The supervisor has one thread and no connection to Postgres, which is what makes it safe to fork again.
"""

import contextlib
import logging
import multiprocessing
import os
import signal
import socket
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from typing import Any

from forge_memory.core.errors import UnavailableError
from forge_memory.core.observing import tallies
from forge_memory.core.observing.events import event, failure
from forge_memory.server.rates import RateLimiter

_TICK = 0.2
_SECONDS_BETWEEN_STARTS = 1
_SECONDS_BETWEEN_REPORTS = 1


class Link:
    """A forked process's line to the supervisor."""

    def __init__(self, pipe: Connection) -> None:
        self._pipe, self._turn = pipe, threading.Lock()

    def wait_for(self, caller: str, most: int) -> int:
        """As `RateLimiter.wait_for`, over the requests that reach any process."""
        with self._speaking() as pipe:
            pipe.send(("rate", caller, most))
            return int(pipe.recv())

    def all_tallies(self) -> tallies.Totals:
        """This process's as they stand, and each other's as it last reported them."""
        with self._speaking() as pipe:
            pipe.send(("tallies", tallies.totals()))
            totals: tallies.Totals = pipe.recv()
        return totals

    def keep_reporting(self) -> None:
        """And stop this process if the supervisor is gone, or it would hold the port for good."""
        with contextlib.suppress(UnavailableError):
            while True:
                time.sleep(_SECONDS_BETWEEN_REPORTS)
                self.all_tallies()
        os.kill(os.getpid(), signal.SIGTERM)

    @contextlib.contextmanager
    def _speaking(self) -> Iterator[Connection]:
        try:
            with self._turn:
                yield self._pipe
        except (EOFError, OSError) as error:
            raise UnavailableError("The server is stopping. Try again once it has started.") from error


@dataclass(frozen=True)
class Job:
    """What one process does, until SIGTERM."""

    name: str
    run: Callable[[Link], None]
    listener: socket.socket | None = None
    """It stays open while the process is replaced, so that new connections wait and are not refused."""


@dataclass
class _Child:
    job: Job
    process: BaseProcess
    started: float = field(default_factory=time.monotonic)
    totals: tallies.Totals = field(default_factory=tallies.Totals)


class Supervisor:
    def __init__(self, jobs: Sequence[Job], seconds_to_stop: float) -> None:
        self._jobs, self._seconds_to_stop = jobs, seconds_to_stop
        self._children: dict[Connection, _Child] = {}
        self._due = dict.fromkeys(jobs, 0.0)
        """The jobs that have no process, and when each may start."""
        self._rates = RateLimiter()
        self._of_the_ended = tallies.Totals()
        self._is_stopping = False

    def run(self) -> None:
        """Until SIGINT or SIGTERM, and then until every process has ended."""
        before = {each: signal.signal(each, self._note_signal) for each in (signal.SIGINT, signal.SIGTERM)}
        try:
            while not self._is_stopping:
                for job in [job for job, due in self._due.items() if due <= time.monotonic()]:
                    self._start(job)
                self._listen()
        finally:
            self._stop()
            for each, handler in before.items():
                signal.signal(each, handler)

    def _note_signal(self, *_: object) -> None:
        self._is_stopping = True

    def _start(self, job: Job) -> None:
        ours, theirs = multiprocessing.Pipe()
        others = [each.listener for each in self._jobs if each is not job and each.listener]
        arguments = job, Link(theirs), [ours, *self._children, *others]
        process = multiprocessing.get_context("fork").Process(target=_as_child, args=arguments)
        with theirs:
            process.start()
        self._children[ours] = _Child(job, process)
        del self._due[job]
        event("process.started", logging.DEBUG, job=job.name, pid=process.pid)

    def _listen(self) -> None:
        ready: list[Any] = wait(list(self._children), _TICK)
        for pipe in ready:
            try:
                pipe.send(self._answer(self._children[pipe], *pipe.recv()))
            except (EOFError, OSError):
                self._bury(pipe)

    def _answer(self, child: _Child, kind: str, *given: Any) -> object:
        if kind == "rate":
            return self._rates.wait_for(*given)
        (child.totals,) = given
        return sum((each.totals for each in self._children.values()), self._of_the_ended)

    def _bury(self, pipe: Connection) -> None:
        child = self._children.pop(pipe)
        pipe.close()
        child.process.join()
        self._of_the_ended += child.totals
        self._due[child.job] = child.started + _SECONDS_BETWEEN_STARTS
        if not self._is_stopping:
            ended = child.process
            event("process.ended", logging.ERROR, job=child.job.name, pid=ended.pid, status=ended.exitcode)

    def _stop(self) -> None:
        self._is_stopping, give_up = True, time.monotonic() + self._seconds_to_stop
        for listener in filter(None, (job.listener for job in self._jobs)):
            listener.close()
        while self._children:
            # Again and again, as one that was only just forked may miss it.
            for process in (each.process for each in self._children.values()):
                (process.terminate if time.monotonic() < give_up else process.kill)()
            self._listen()


def _as_child(job: Job, link: Link, inherited: Iterable[Connection | socket.socket]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    for each in inherited:
        each.close()
    threading.Thread(target=link.keep_reporting, name="report", daemon=True).start()
    try:
        job.run(link)
    except Exception as error:
        # Python's own report would print the message, which may quote what a caller gave.
        failure("process.failed", error, job=job.name)
        raise SystemExit(1) from None
