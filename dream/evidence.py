"""The attempts that a pass reads: on demand, each once, and without those that were part of an incident."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence

from dream.archive import Archive
from dream.distil import Candidate, candidates
from dream.model import Attempt, digest
from dream.steps import Trace, trace


def attempt_keys(each: Trace) -> set[str]:
    """What an attempt is found by: its steps, the lessons that it was shown, and where it failed."""
    keys = {*each.keys, *each.attempt.shown}
    return keys if each.attempt.passed else keys | {_failed_at(each.attempt)}


def _failed_at(attempt: Attempt) -> str:
    return digest("failed", attempt.item.key, attempt.environment)


def in_order(traces: Iterable[Trace]) -> list[Trace]:
    return sorted(traces, key=lambda each: each.attempt.order)


class Evidence:
    def __init__(self, archive: Archive) -> None:
        self._archive = archive
        self.excused: Collection[str] = ()
        self._by_id: dict[str, Trace] = {}
        self._by_key: dict[str, set[Trace]] = defaultdict(set)
        self._whole: dict[str, list[Trace]] = {}
        self._candidates: dict[str, list[Candidate]] = {}

    def by_id(self, ids: Collection[str]) -> list[Trace]:
        """In order, excused or not."""
        if missing := [id for id in ids if id not in self._by_id]:
            self._parse(self._archive.attempts_by_id(missing))
        return in_order(self._by_id[id] for id in set(ids) if id in self._by_id)

    def load(self, items: Iterable[str]) -> None:
        if missing := {item for item in items if item not in self._whole}:
            self._whole.update((item, []) for item in missing)
            for each in in_order(self._parse(self._archive.attempts(missing))):
                self._whole[each.attempt.item.key].append(each)

    def take_as_whole(self, item: str, traces: list[Trace]) -> None:
        """An item with no past need not be asked about."""
        self._whole.setdefault(item, traces)

    def everything_on(self, item: str) -> Sequence[Trace]:
        self.load([item])
        return self._whole[item]

    def history(self, item: str) -> list[Trace]:
        return self.counting(self.everything_on(item))

    def counting(self, traces: Iterable[Trace]) -> list[Trace]:
        return [each for each in traces if each.attempt.id not in self.excused]

    def candidates(self, items: Collection[str]) -> list[Candidate]:
        self.load(items)
        for item in items:
            if item not in self._candidates:
                self._candidates[item] = candidates(self.history(item))
        return [candidate for item in items for candidate in self._candidates[item]]

    def having(self, key_sets: Iterable[Sequence[str]], on: Collection[str]) -> set[Trace]:
        """The attempts on these items that have all the keys of any of the sets."""
        found: set[Trace] = set()
        unread = [item for item in on if item not in self._whole]
        for keys in key_sets if on else ():
            if unread:
                self.by_id(list(self._archive.attempts_with(keys, unread)))
            found.update(each for each in self.having_among([keys]) if each.attempt.item.key in on)
        return set(self.counting(found))

    def having_among(self, key_sets: Iterable[Sequence[str]], *among: set[Trace]) -> set[Trace]:
        """The same, of the attempts that were read already."""
        found: set[Trace] = set()
        for keys in key_sets:
            found |= set.intersection(*sorted([*among, *(self._by_key[key] for key in keys)], key=len))
        return found

    def failures_beside(self, attempt: Attempt) -> set[Trace]:
        """On the same item and environment."""
        return self.having([[_failed_at(attempt)]], [attempt.item.key])

    def _parse(self, attempts: Iterable[Attempt]) -> list[Trace]:
        traces = []
        for attempt in attempts:
            if attempt.id not in self._by_id:
                self._by_id[attempt.id] = parsed = trace(attempt)
                for key in attempt_keys(parsed):
                    self._by_key[key].add(parsed)
            traces.append(self._by_id[attempt.id])
        return traces
