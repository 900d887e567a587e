"""What a pass may ask about the past."""

from collections.abc import Collection, Iterable, Mapping
from typing import Protocol

from dream.incidents import Tick
from dream.model import Attempt, Item, Lesson, Note
from dream.workings import Workings


class Archive(Protocol):
    """The past as plain data, unchanging for the length of a pass. Attempts are those passed or failed."""

    def attempts(self, items: Collection[str]) -> Iterable[Attempt]:
        """Every attempt on these items."""

    def attempts_by_id(self, ids: Collection[str]) -> Iterable[Attempt]: ...

    def notes(self, lessons: Collection[str]) -> Iterable[Note]: ...

    def holds(self) -> Mapping[str, Collection[str]]:
        """For each lesson, the kinds of change that a person reverted and has not released."""

    # The rest is what earlier passes returned.

    def timeline(self) -> Iterable[Tick]: ...

    def recent_ticks(self, targets: Collection[str], count: int) -> Iterable[Tick]:
        """The latest on each target."""

    def errors_in(self, attempts: Collection[str]) -> Collection[str]:
        """Those of these attempts' ticks."""

    def last_ticks(self, items: Collection[str], but: Collection[str]) -> Iterable[Tick]:
        """Each item's latest, leaving some attempts out."""

    def attempts_with(self, keys: Collection[str], items: Collection[str]) -> Iterable[str]:
        """The ids of at least those attempts on the items that have all of the keys."""

    def items(self, keys: Collection[str]) -> Iterable[tuple[Item, bool]]:
        """Each with whether any of its ticks is a pass."""

    def items_with(self, keys: Collection[str]) -> Iterable[tuple[str, str]]:
        """(key, item) for the items filed under these keys."""

    def keys_of(self, items: Collection[str]) -> Iterable[tuple[str, str]]:
        """(key, item) for the keys that these items are filed under."""

    def lessons_with(self, keys: Collection[str]) -> Iterable[Lesson]:
        """The lessons filed under any of these keys."""

    def filed(self, keys: Collection[str], most: int) -> Mapping[str, Collection[str]]:
        """Under each key that has any, the ids of up to `most` lessons."""

    def lessons(self, ids: Collection[str]) -> Iterable[Lesson]: ...

    def workings(self, ids: Collection[str]) -> Mapping[str, Workings]: ...
