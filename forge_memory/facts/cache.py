"""Keep indexes in process. Each use first asks Postgres for the user's version, so none is ever stale."""

import os
import threading
import weakref
from collections import Counter, OrderedDict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import TypeVar

from forge_memory._errors import ForgeMemoryError
from forge_memory._skill import Skill
from forge_memory.facts.index import Index
from forge_memory.postgres.connections import Connection
from forge_memory.postgres.facts import log, projection
from forge_memory.postgres.facts.log import Stamp

_T = TypeVar("_T")

MOST_FACTS = 120_000
"""Beyond this, the users who were asked about longest ago are dropped."""
_MOST_USERS = 2_000


@dataclass
class _Held:
    index: Index = field(default_factory=Index)
    epoch: str | None = None
    version: int = 0
    lock: threading.Lock = field(default_factory=threading.Lock)


class IndexCache:
    def __init__(self) -> None:
        self.outcomes: Counter[str] = Counter()
        """How many uses were a hit, an update, a load or a repair."""
        self.clear()

    def clear(self) -> None:
        self._users: OrderedDict[str, _Held] = OrderedDict()
        self._lock = threading.Lock()
        self._process = os.getpid()

    def use(self, connection: Connection, user: str, stamp: Stamp, work: Callable[[Index], _T]) -> _T:
        """Run `work` on an index at least as new as the stamp; if that fails, on one loaded afresh."""
        held = self._held(user)
        with held.lock:
            try:
                self._refresh(held, connection, user, stamp)
                return work(held.index)
            except ForgeMemoryError:
                raise
            except Exception as error:
                held.epoch = None
                if type(error).__module__.startswith("psycopg"):
                    raise
                self.outcomes["repair"] += 1
                self._refresh(held, connection, user, stamp)
                return work(held.index)

    def written(self, user: str, before: Stamp, version: int, rows: Iterable[projection.Row]) -> None:
        """Take in this process's own committed write, which saves reading it back."""
        held = self._held(user)
        with held.lock:
            if (held.epoch, held.version) == before[:2]:
                held.epoch = None  # Until it is whole again.
                for row in rows:
                    held.index.put(*row)
                held.epoch, held.version = before.epoch, version

    def drop(self, user: str) -> None:
        with self._lock:
            self._users.pop(user, None)

    def _held(self, user: str) -> _Held:
        if self._process != os.getpid():
            self.clear()  # The parent may have held a lock as it forked.
        with self._lock:
            held = self._users.get(user) or self._users.setdefault(user, _Held())
            self._users.move_to_end(user)
            return held

    def _refresh(self, held: _Held, connection: Connection, user: str, stamp: Stamp) -> None:
        if held.epoch is not None and held.version > stamp.version:
            # Another thread has read a later write, or the database was restored.
            stamp = stamp if stamp.locked else log.stamp(connection, user)
        if (held.epoch, held.version) == stamp[:2]:
            self.outcomes["hit"] += 1
            return
        if held.epoch != stamp.epoch or held.version > stamp.version:
            held.index, held.version = Index(), 0
        self.outcomes["update" if held.version else "load"] += 1
        held.epoch = None
        for row in projection.since(connection, user, held.version):
            held.index.put(*row)
        held.epoch, held.version = stamp.epoch, stamp.version
        self._evict()

    def _evict(self) -> None:
        with self._lock:
            total = sum(len(held.index.facts) for held in self._users.values())
            while len(self._users) > 1 and (total > MOST_FACTS or len(self._users) > _MOST_USERS):
                total -= len(self._users.popitem(last=False)[1].index.facts)


_caches: weakref.WeakKeyDictionary[Skill, IndexCache] = weakref.WeakKeyDictionary()


def indexes_of(skill: Skill) -> IndexCache:
    return _caches.get(skill) or _caches.setdefault(skill, IndexCache())
