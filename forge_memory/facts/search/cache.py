"""Keep indexes in process. Each use first asks Postgres for the user's version, so none is ever stale."""

import os
import threading
import weakref
from collections import Counter, OrderedDict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from forge_memory.core.errors import ForgeMemoryError
from forge_memory.core.observing.calls import count_cache
from forge_memory.facts.search.index import Index
from forge_memory.facts.search.packing import pack
from forge_memory.postgres.connections import Connection
from forge_memory.postgres.context import Skill
from forge_memory.postgres.facts import log, projection
from forge_memory.postgres.facts.log import Stamp

_T = TypeVar("_T")

MOST_BYTES = 256 * 2**20
"""Beyond this, the users who were asked about longest ago are dropped."""
_MOST_USERS = 2_000


@dataclass
class _Held:
    index: Index = field(default_factory=Index)
    epoch: str | None = None
    version: int = 0
    size: int = 0
    """As counted in the cache's total."""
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
        self._size = 0

    def use(
        self,
        connection: Connection,
        user: str,
        work: Callable[[Index, Stamp], _T],
        locked: Stamp | None = None,
    ) -> _T:
        """Run `work` on an index of just what the connection sees; if that fails, on one loaded afresh.

        The connection either holds the user's lock, and `locked` is its stamp, or is a snapshot that has read
        nothing yet. That snapshot is taken here, while no other thread can move the index past it.
        """
        held = self._held(user)
        with held.lock:
            stamp = locked or log.stamp(connection, user)
            try:
                self._refresh(held, connection, user, stamp)
                return work(held.index, stamp)
            except ForgeMemoryError:
                raise
            except Exception as error:
                if type(error).__module__.startswith("psycopg"):
                    raise
                held.epoch = None
                self.outcomes["repair"] += 1
                self._refresh(held, connection, user, stamp)
                return work(held.index, stamp)
            finally:
                self._weigh(user, held)

    def written(self, user: str, before: Stamp, version: int, rows: Sequence[projection.FactRow]) -> None:
        """Take in this process's own committed write, which saves reading it back."""
        held = self._held(user)
        with held.lock:
            if (held.epoch, held.version) == before[:2]:
                held.epoch = None  # Until it is whole again.
                if rows:
                    slots = held.index.put([row.fact.id for row in rows], [row.packed for row in rows])
                    for slot, row in zip(slots.tolist(), rows, strict=True):
                        held.index.keep(slot, row.fact)
                held.epoch, held.version = before.epoch, version
            self._weigh(user, held)

    def drop(self, user: str) -> None:
        with self._lock:
            if held := self._users.pop(user, None):
                self._size -= held.size

    def _held(self, user: str) -> _Held:
        if self._process != os.getpid():
            self.clear()  # The parent may have held a lock as it forked.
        with self._lock:
            held = self._users.get(user) or self._users.setdefault(user, _Held())
            self._users.move_to_end(user)
            return held

    def _refresh(self, held: _Held, connection: Connection, user: str, stamp: Stamp) -> None:
        if (held.epoch, held.version) == stamp[:2]:
            self.outcomes["hit"] += 1
            count_cache("facts", hits=1)
            return
        if held.epoch != stamp.epoch or held.version > stamp.version:  # The database may have been restored.
            held.index, held.version = Index(), 0
        self.outcomes["update" if held.version else "load"] += 1
        count_cache("facts", hits=int(held.version > 0), misses=int(held.version == 0))
        held.epoch = None
        packed = projection.packed_since(connection, user, held.version)
        if unpacked := [id for id, each in packed.items() if not each]:
            for row in projection.by_id(connection, user, unpacked):
                packed[row.fact.id] = pack(row.fact, row.filed, row.vector, stamp.version)
        if packed:
            held.index.put([*packed], [*packed.values()])
        held.epoch, held.version = stamp.epoch, stamp.version

    def _weigh(self, user: str, held: _Held) -> None:
        size = 0 if held.epoch is None else held.index.size
        with self._lock:
            if self._users.get(user) is held:
                self._size, held.size = self._size + size - held.size, size
            while len(self._users) > 1 and (self._size > MOST_BYTES or len(self._users) > _MOST_USERS):
                self._size -= self._users.popitem(last=False)[1].size


_caches: weakref.WeakKeyDictionary[Skill, IndexCache] = weakref.WeakKeyDictionary()


def indexes_of(skill: Skill) -> IndexCache:
    return _caches.get(skill) or _caches.setdefault(skill, IndexCache())
