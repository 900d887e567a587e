"""What a pass may ask about the past, and a reader that asks for each thing once."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Protocol

from dream.distil import Candidate, candidates
from dream.incidents import Tick
from dream.model import Attempt, Lesson, Note
from dream.steps import Trace, trace


class Archive(Protocol):
    """The past as plain data, unchanging for the length of a pass."""

    def attempts(self, items: Collection[str]) -> Iterable[Attempt]:
        """Every passed or failed attempt on these items."""

    def timeline(self) -> Iterable[Tick]:
        """The ticks that earlier passes returned."""

    def items_with(self, keys: Collection[str]) -> Iterable[tuple[str, str]]:
        """(key, item) for each of these keys that an earlier pass returned for an item."""

    def lessons_with(self, keys: Collection[str], crowd: int | None = None) -> Iterable[Lesson]:
        """The lessons filed under any of these keys, leaving out keys that more than `crowd` share."""

    def lessons(self, ids: Collection[str]) -> Iterable[Lesson]: ...

    def notes(self, lessons: Collection[str]) -> Iterable[Note]: ...

    def holds(self) -> Mapping[str, Collection[str]]:
        """For each lesson, the kinds of change that a person reverted and has not released."""


class Evidence:
    """Items' histories, read on demand, without the attempts that were part of an incident."""

    def __init__(self, archive: Archive) -> None:
        self._archive = archive
        self.excused: Collection[str] = ()
        self._traces: dict[str, list[Trace]] = {}
        self._candidates: dict[str, list[Candidate]] = {}
        self._holders: dict[str, set[str]] = {}
        self._fresh_holders: dict[str, set[str]] = defaultdict(set)
        self._fresh: set[str] = set()

    def load(self, items: Iterable[str]) -> None:
        missing = set(items) - self._traces.keys()
        self._traces.update((item, []) for item in missing)
        for attempt in sorted(self._archive.attempts(missing) if missing else (), key=lambda a: a.order):
            self._traces[attempt.item.key].append(trace(attempt))

    def everything_on(self, item: str) -> Sequence[Trace]:
        self.load([item])
        return self._traces[item]

    def history(self, item: str) -> list[Trace]:
        return [each for each in self.everything_on(item) if each.attempt.id not in self.excused]

    def candidates(self, items: Iterable[str]) -> list[Candidate]:
        wanted = set(items)
        self.load(wanted)
        for item in wanted - self._candidates.keys():
            self._candidates[item] = candidates(self.history(item))
        return [candidate for item in wanted for candidate in self._candidates[item]]

    def refile(self, item: str) -> set[str]:
        """The keys that an item with new evidence is to be found under, from now on."""
        keys = {key for candidate in self.candidates([item]) for key in candidate.keys}
        for each in self.history(item):
            keys.update(each.attempt.shown)
            for step in each.steps:
                keys.update((step.literal, step.template))
                if each.attempt.item.user is not None:
                    keys.add(step.shape)
        self._fresh.add(item)
        for key in keys:
            self._fresh_holders[key].add(item)
        return keys

    def holders(self, keys: Iterable[str]) -> dict[str, set[str]]:
        """The items filed under each key."""
        wanted = set(keys)
        missing = wanted - self._holders.keys()
        self._holders.update((key, set(self._fresh_holders.get(key, ()))) for key in missing)
        for key, item in self._archive.items_with(missing) if missing else ():
            if item not in self._fresh:
                self._holders[key].add(item)
        return {key: self._holders[key] for key in wanted}

    def sharing(self, keys: set[str]) -> list[Candidate]:
        return self.candidates(item for items in self.holders(keys).values() for item in items)
