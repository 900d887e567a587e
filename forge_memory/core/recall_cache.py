"""What recall has read, kept in process. Postgres names the version to use, so none is stale."""

from collections.abc import Callable, Collection, Hashable, Mapping
from typing import Any, Generic, NamedTuple, TypeVar

from dream.at_hand import AttemptAtHand, ItemAtHand, LessonAtHand
from forge_memory.core.lru import SharedLru
from forge_memory.core.observing.calls import count_cache

MOST_BYTES = 96 * 2**20
"""For all the skills that the process has open."""

_T = TypeVar("_T", AttemptAtHand, ItemAtHand, LessonAtHand)
_ENTRY_BYTES = 400


class _Entry(NamedTuple):
    version: Hashable
    value: Any
    """None for what was asked for, and does not count."""


_entries: SharedLru[tuple[object, str], _Entry] = SharedLru(
    MOST_BYTES, lambda entry: _ENTRY_BYTES + (entry.value.size if entry.value else 0)
)


class Versioned(Generic[_T]):
    def get(
        self, versions: Mapping[str, Hashable], read: Callable[[Collection[str]], Mapping[str, _T]]
    ) -> list[_T]:
        """The wanted version of each id, by id. What `read` leaves out is left out."""
        held = _entries.get((self, id) for id in versions)
        found = {id: value for (_, id), (version, value) in held.items() if version == versions[id]}
        missing = versions.keys() - found.keys()
        count_cache("recall", hits=len(found), misses=len(missing))
        if missing:
            fetched = read(missing)
            found.update((id, fetched.get(id)) for id in missing)
            _entries.put({(self, id): _Entry(versions[id], found[id]) for id in missing})
        return [value for id in sorted(found) if (value := found[id]) is not None]


class RecallCache:
    def __init__(self) -> None:
        self.lessons: Versioned[LessonAtHand] = Versioned()
        self.items: Versioned[ItemAtHand] = Versioned()
        self.attempts: Versioned[AttemptAtHand] = Versioned()

    def clear(self) -> None:
        """Other skills' entries go too."""
        _entries.clear()
