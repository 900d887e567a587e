"""Whether the store answers, and the thread that waits for it to and then replays the spool."""

import atexit
import logging
import os
import threading
import weakref
from collections.abc import Callable
from dataclasses import replace
from time import monotonic
from typing import TypeVar

from forge_memory.client.backends.base import Backend
from forge_memory.client.backends.replay import replay
from forge_memory.client.backends.stores import Store
from forge_memory.core.deadlines import deadline
from forge_memory.core.errors import UnavailableError
from forge_memory.core.observing.calls import count_outage
from forge_memory.core.observing.events import cause, event
from forge_memory.spool.writes import Write

_T = TypeVar("_T")

_MOMENT = 0.5
"""The longest that a call waits for the store to be found again, or for the writes before it."""
_GLANCE = 0.05
"""How long to wait for another process that is replaying, before looking whether anything is left."""
_PAUSE = 1.0
_LONGEST_PAUSE = 30.0

_links: "weakref.WeakSet[Link]" = weakref.WeakSet()


class Link:
    _thread: threading.Thread | None

    def __init__(self, store: Store, timeout: float) -> None:
        self._store, self._timeout = store, timeout
        self._moment = min(_MOMENT, timeout / 2)
        self._has_waiting = store.spool.has_waiting
        self._problem: str | None = None
        self._hangs = False
        """The last failure was a slow one, so no call waits for the next try."""
        self._pause = _PAUSE
        self._relapses = 0
        self._rounds = 0
        self._may_adopt = True
        self.forget_thread()
        _links.add(self)
        began = monotonic()
        try:
            store.reach(timeout)
            self._may_adopt = bool(store.adopted())
        except UnavailableError as error:
            self._failed(error, began)
        if self._is_behind():
            self._wait_for_round(0 if self._problem else timeout)

    def read(self, ask: Callable[[Backend], _T], otherwise: Callable[[str], _T]) -> _T:
        began = monotonic()
        if self._is_behind():
            self._wait_for_round(self._moment)
        if (problem := self._problem) is None:
            try:
                return self._ask(ask, began + self._timeout)
            except UnavailableError as error:
                problem = self._failed(error, began)
                self._wait_for_round(0)
        empty = otherwise(problem)
        count_outage("empty_recall")
        return empty

    def write(
        self, send: Callable[[Backend], _T], keep: Callable[[], tuple[Write | None, _T]], extra: float = 0.0
    ) -> _T:
        """`keep` gives the write for the spool, and what to return. `extra` is added to the deadline."""
        began = monotonic()
        if not self._is_behind() or self._wait_for_round(self._moment):
            try:
                return self._ask(send, began + self._timeout + extra)
            except UnavailableError as error:
                self._failed(error, began)
        write, result = keep()
        if write is not None:
            self._store.spool.append(replace(write, instance=self._store.instance))
            count_outage("spooled")
            self._wait_for_round(0)
        return result

    def caught_up(self) -> Backend:
        """For calls that cannot do without the store. They come after all that was written, or raise."""
        if self._is_behind():
            self._catch_up()
        return self._store.reached

    def close(self) -> None:
        """What does not arrive within the timeout is left for a later process."""
        if self._has_waiting():
            self._hangs = False  # It may have come back since.
            if not self._wait_for_round(self._timeout):
                event("spool.left", logging.WARNING, spool=self._store.spool.name)
        self._stop_thread()
        self._store.close()

    def is_recovering(self) -> bool:
        return self._thread is not None

    def _is_behind(self) -> bool:
        return self._problem is not None or self._may_adopt or self._has_waiting()

    def _ask(self, ask: Callable[[Backend], _T], until: float) -> _T:
        with deadline(until - monotonic()):
            answer = ask(self._store.reached)
        self._relapses = 0
        return answer

    def _failed(self, error: Exception, began: float) -> str:
        problem = cause(error) or f"{type(error).__name__}: {error}"
        with self._changed:
            self._hangs = monotonic() - began > self._moment
            if self._problem is None:
                event("outage.began", logging.WARNING, skill=self._store.spool.skill, cause=cause(error))
                # Where the store says that it is back and calls still hang, fewer and fewer of them try.
                self._pause = min(_PAUSE * 2 ** min(self._relapses, 10), _LONGEST_PAUSE)
                self._relapses += self._hangs
            self._problem = problem
        return problem

    def _answered(self) -> None:
        with self._changed:
            if self._problem is not None:
                event("outage.ended", logging.WARNING, skill=self._store.spool.skill)
            self._problem, self._hangs, self._pause = None, False, _PAUSE

    def _wait_for_round(self, seconds: float) -> bool:
        """Have the thread try now, and wait for it unless the store hangs. True if nothing is behind."""
        with self._changed:
            if self._thread is None:
                self._thread = threading.Thread(target=self._recover, name="forge-memory-spool", daemon=True)
                self._thread.start()
            if seconds and not self._hangs:
                seen, self._is_wanted = self._rounds, True
                self._changed.notify_all()
                if not self._changed.wait_for(lambda: self._rounds > seen, seconds):
                    self._hangs = self._problem is not None
            return not self._is_behind()

    def _recover(self) -> None:
        me = threading.current_thread()
        if self._hangs:
            self._rest(me)
        while self._thread is me:
            began, self._is_wanted = monotonic(), False
            try:
                self._catch_up(wanted=lambda: self._thread is me)
            except Exception as error:  # Whatever it is, the writes are safe, and a later round may pass.
                self._failed(error, began)
            with self._changed:
                self._rounds += 1
                if self._thread is me and not self._is_behind():
                    self._thread = None
                self._changed.notify_all()
            if self._problem is not None:
                self._rest(me)

    def _rest(self, me: threading.Thread) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self._is_wanted or self._thread is not me, self._pause)

    def _catch_up(self, wanted: Callable[[], bool] = lambda: True) -> None:
        store = self._store
        store.reach(self._timeout)
        for spool in [*(store.adopted() if self._may_adopt else ()), store.spool]:
            while spool.has_waiting():
                with spool.replaying(_GLANCE) as is_ours:
                    for _ in replay(store, spool) if is_ours else [None]:
                        self._answered()
                        if not wanted():
                            return
        self._may_adopt = False
        self._answered()

    def _stop_thread(self) -> None:
        with self._changed:
            thread, self._thread = self._thread, None
            self._changed.notify_all()
        if thread is not None and not self._hangs:
            thread.join(self._moment)

    def forget_thread(self) -> None:
        self._changed = threading.Condition()
        self._thread = None
        self._is_wanted = False


@atexit.register
def _close_links() -> None:
    for link in list(_links):
        if link.is_recovering():
            link.close()


def _after_fork() -> None:
    for link in _links:
        link.forget_thread()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
