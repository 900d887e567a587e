"""What recall has parsed, kept in process. Postgres names the version to use, so none is stale."""

from collections.abc import Callable, Collection, Hashable, Mapping
from typing import Generic, TypeVar

from dream.model import Lesson
from dream.traces.steps import Trace
from forge_memory.core.lru import SharedLru
from forge_memory.core.observing.calls import count_cache

_T = TypeVar("_T")
_MOST_ENTRIES = 20_000


class Versioned(Generic[_T]):
    def __init__(self) -> None:
        self._entries: SharedLru[str, tuple[Hashable, _T | None]] = SharedLru(_MOST_ENTRIES)

    def get(
        self, versions: Mapping[str, Hashable], read: Callable[[Collection[str]], Mapping[str, _T]]
    ) -> list[_T]:
        """The wanted version of each id, by id. What `read` leaves out is left out."""
        held = self._entries.get(versions)
        found = {id: value for id, (version, value) in held.items() if version == versions[id]}
        missing = versions.keys() - found.keys()
        count_cache("recall", hits=len(found), misses=len(missing))
        if missing:
            fetched = read(missing)
            found.update((id, fetched.get(id)) for id in missing)
            self._entries.put({id: (versions[id], found[id]) for id in missing})
        return [value for id in sorted(found) if (value := found[id]) is not None]

    def clear(self) -> None:
        self._entries.clear()


class RecallCache:
    def __init__(self) -> None:
        self.lessons: Versioned[tuple[Lesson, frozenset[str]]] = Versioned()
        """Each with the keys that it is filed under."""
        self.traces: Versioned[Trace] = Versioned()

    def clear(self) -> None:
        self.lessons.clear()
        self.traces.clear()
