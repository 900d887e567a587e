"""What recall has parsed, kept in process. Postgres names the version to use, so none is stale."""

import os
import threading
from collections.abc import Callable, Collection, Hashable, Mapping
from typing import Generic, TypeVar

from cachetools import LRUCache

from dream.model import Lesson
from dream.traces.steps import Trace
from forge_memory.core.observing.calls import count_cache

_T = TypeVar("_T")
_MOST_ENTRIES = 20_000


class Versioned(Generic[_T]):
    def __init__(self) -> None:
        self.clear()

    def get(
        self, versions: Mapping[str, Hashable], read: Callable[[Collection[str]], Mapping[str, _T]]
    ) -> list[_T]:
        """The wanted version of each id, by id. What `read` leaves out is left out."""
        if self._process != os.getpid():
            self.clear()  # The parent may have held the lock as it forked.
        lock, entries = self._locked_entries
        with lock:
            held = {id: entries.get(id) for id in versions}
        found = {id: entry[1] for id, entry in held.items() if entry and entry[0] == versions[id]}
        missing = versions.keys() - found.keys()
        count_cache("recall", hits=len(found), misses=len(missing))
        if missing:
            fetched = read(missing)
            found.update((id, fetched.get(id)) for id in missing)
            with lock:
                entries.update((id, (versions[id], found[id])) for id in missing)
        return [value for id in sorted(found) if (value := found[id]) is not None]

    def clear(self) -> None:
        entries: LRUCache[str, tuple[Hashable, _T | None]] = LRUCache(_MOST_ENTRIES)
        self._locked_entries, self._process = (threading.Lock(), entries), os.getpid()


class RecallCache:
    def __init__(self) -> None:
        self.lessons: Versioned[tuple[Lesson, frozenset[str]]] = Versioned()
        """Each with the keys that it is filed under."""
        self.traces: Versioned[Trace] = Versioned()

    def clear(self) -> None:
        self.lessons.clear()
        self.traces.clear()
