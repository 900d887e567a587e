"""What recall has parsed, kept in process. Postgres names the version to use, so none is stale."""

from collections.abc import Callable, Collection, Hashable, Mapping
from typing import Generic, TypeVar

from dream.model import Lesson
from dream.traces.steps import Trace
from forge_memory.core.observing.calls import count_cache

_T = TypeVar("_T")
_MOST_ENTRIES = 20_000


class Versioned(Generic[_T]):
    def __init__(self) -> None:
        self._entries: dict[str, tuple[Hashable, _T | None]] = {}

    def get(
        self, versions: Mapping[str, Hashable], read: Callable[[Collection[str]], Mapping[str, _T]]
    ) -> list[_T]:
        """The wanted version of each id, by id. What `read` leaves out is left out."""
        held = {id: self._entries.get(id) for id in versions}
        found = {id: entry[1] for id, entry in held.items() if entry and entry[0] == versions[id]}
        missing = versions.keys() - found.keys()
        count_cache("recall", hits=len(found), misses=len(missing))
        if missing:
            if len(self._entries) > _MOST_ENTRIES:
                self.clear()
            fetched = read(missing)
            for id in missing:
                found[id] = fetched.get(id)
                self._entries[id] = versions[id], found[id]
        return [value for id in sorted(found) if (value := found[id]) is not None]

    def clear(self) -> None:
        self._entries = {}


class RecallCache:
    def __init__(self) -> None:
        self.lessons: Versioned[tuple[Lesson, frozenset[str]]] = Versioned()
        """Each with the keys that it is filed under."""
        self.traces: Versioned[Trace] = Versioned()

    def clear(self) -> None:
        self.lessons.clear()
        self.traces.clear()
