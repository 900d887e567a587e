"""What is new to a pass, and what that makes true of each item."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence

from dream.archive import Archive
from dream.distil import Candidate, candidates, led_to
from dream.evidence import Evidence
from dream.model import Item, Lesson
from dream.steps import Trace


class News:
    """An item either *grew*, by attempts that come after its others, or was *rewritten*.

    Of the first only the added attempts are new. Of the second all are, and what rested on it is void.
    """

    def __init__(
        self, archive: Archive, evidence: Evidence, rewritten: Iterable[str], added: Iterable[Trace]
    ) -> None:
        self._archive, self._evidence = archive, evidence
        self.rewritten = set(rewritten)
        self._on = self._grown(added)
        evidence.load(self.rewritten)
        self._on |= {item: evidence.history(item) for item in self.rewritten}
        self.traces = {each for traces in self._on.values() for each in traces}
        self.candidates: list[Candidate] = [c for each in self._on.values() for c in candidates(each)]

        self.item_keys = {item: _item_keys(traces) for item, traces in self._on.items()}
        """For each item with news, the keys that it is to be found under from now on."""
        for key, item in archive.keys_of(self._on.keys() - self.rewritten):
            self.item_keys[item].add(key)
        self._filed: dict[str, set[str]] = defaultdict(set)
        for item, keys in self.item_keys.items():
            for key in keys:
                self._filed[key].add(item)
        self._holders: dict[str, set[str]] = {}

        self._items: dict[str, Item] = {}
        self._solved: set[str] = set()
        self.items(self._on)
        passed = {each.attempt.item.key for each in self.traces if each.attempt.passed}
        self.first_solved = passed - self._solved
        self._solved = (self._solved - self.rewritten) | passed

    def _grown(self, added: Iterable[Trace]) -> dict[str, list[Trace]]:
        """The added attempts by item. An item whose past they change counts as rewritten."""
        evidence, by_item = self._evidence, defaultdict(list)
        for each in added:
            if each.attempt.item.key not in self.rewritten:
                by_item[each.attempt.item.key].append(each)
        last = {each.item: each for each in self._archive.last_ticks(by_item, evidence.excused)}
        grown = {item: evidence.counting(traces) for item, traces in by_item.items()}
        firsts = {item: traces[0] for item, traces in grown.items() if traces and item in last}
        self.rewritten.update(item for item, first in firsts.items() if first.attempt.at <= last[item].at)
        # A pass with no reflection takes the one before it, which then is no advice of its own.
        wordless = (
            i for i, first in firsts.items() if first.attempt.passed and not first.attempt.reflections
        )
        for before in evidence.by_id([last[item].attempt for item in wordless if not last[item].passed]):
            if led_to(firsts[before.attempt.item.key], before):
                self.rewritten.add(before.attempt.item.key)
        for item in by_item.keys() - last.keys() - self.rewritten:
            evidence.take_as_whole(item, by_item[item])
        return grown

    def on(self, items: Iterable[str]) -> list[Trace]:
        """Item by item, each in order."""
        return [each for item in items for each in self._on.get(item, ())]

    def having(self, key_sets: Iterable[Sequence[str]]) -> set[Trace]:
        return self._evidence.having_among(key_sets, self.traces)

    def items(self, keys: Collection[str]) -> dict[str, Item]:
        if missing := [key for key in keys if key not in self._items]:
            for item, solved in self._archive.items(missing):
                self._items[item.key] = item
                if solved:
                    self._solved.add(item.key)
        return {key: self._items[key] for key in keys if key in self._items}

    def solved(self, keys: Collection[str]) -> dict[str, Item]:
        return {key: item for key, item in self.items(keys).items() if key in self._solved}

    def holders(self, keys: Iterable[str]) -> Mapping[str, set[str]]:
        """The items filed under each of these keys, and maybe others."""
        if missing := {key for key in keys if key not in self._holders}:
            self._holders.update((key, set(self._filed.get(key, ()))) for key in missing)
            for key, item in self._archive.items_with(missing):
                if item not in self.item_keys:
                    self._holders[key].add(item)
        return self._holders

    def reach(self, lesson: Lesson, patterns: Sequence[Sequence[str]], *, of_news: bool = False) -> set[str]:
        """The items that a lesson was shown on or may have run on; or just those of them that have news."""
        key_sets = [*patterns, *shown_as(lesson)]
        holders = self._filed if of_news else self.holders(key for keys in key_sets for key in keys)
        found: set[str] = set()
        for keys in key_sets:
            found |= set.intersection(*sorted((holders[key] for key in keys), key=len))
        if lesson.user is None:
            return found
        return {key for key, item in self.items(found).items() if item.user == lesson.user}

    def attempted(self, items: Collection[str]) -> set[str]:
        """Those that have an attempt that counts."""
        old = [item for item in items if item not in self.rewritten]
        ticks = self._archive.last_ticks(old, self._evidence.excused) if old else ()
        return {each.item for each in ticks}.union(item for item in items if self._on.get(item))


def shown_as(lesson: Lesson) -> list[tuple[str]]:
    """The keys of attempts that were shown the lesson, if that is how one is known to have followed it."""
    by_name = not lesson.patterns or lesson.kind == "shape"
    return [(name,) for name in (lesson.id, *lesson.aliases)] if by_name else []


def _item_keys(traces: Iterable[Trace]) -> set[str]:
    keys: set[str] = set()
    for each in traces:
        keys.update(each.attempt.shown)
        for step in each.steps:
            keys.update((step.literal, step.template))
            if each.attempt.item.user is not None:
                keys.add(step.shape)
    return keys
