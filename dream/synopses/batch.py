"""A batch that loads widely shared lessons in part, and can tell afterwards whether that was enough."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace

from dream.archive import Archive
from dream.batch import Batch, DreamScope
from dream.filing import is_linkable
from dream.model import Lesson, grouped
from dream.stages.supersede import is_informative, slump_in
from dream.synopses.parts import Part
from dream.synopses.witnesses import order_of

MOST_ITEMS = 300
"""A dream that reads more items than this would load much of each lesson anyway."""


def batch_for(archive: Archive, scope: DreamScope, before_erasure: Iterable[Lesson] = ()) -> Batch:
    """If it is not exact once the stages have run, they must run again on a plain batch."""
    if len({*scope.attempts.values(), *scope.items}) > MOST_ITEMS or len(scope.lessons) > MOST_ITEMS:
        return Batch(archive, scope)
    return PartialBatch(archive, scope, before_erasure)


def parts_in(batch: Batch) -> Mapping[str, Part]:
    return batch.parts if isinstance(batch, PartialBatch) else {}


class PartialBatch(Batch):
    def __init__(self, archive: Archive, scope: DreamScope, before_erasure: Iterable[Lesson] = ()) -> None:
        super().__init__(archive, scope)
        self.parts: dict[str, Part] = {}
        self._before_erasure = {each.id: each for each in before_erasure}
        self._found_under: dict[str, set[str]] = defaultdict(set)

    def items_at_hand(self, id: str) -> Collection[str] | None:
        return self.parts[id].items if id in self.parts else None

    def load_with_rows_on(self, ids: Iterable[str], items: Collection[str]) -> list[Lesson]:
        wanted = set(ids)
        self.load(wanted)
        lacking = [id for id in wanted & self.parts.keys() if not self.parts[id].items.issuperset(items)]
        for lesson in self._in_part(lacking, self.items_read.union(items)) if lacking else ():
            del self.lessons[lesson.id]
            self._hold(lesson)
        return self.load(wanted)

    def _fetch(self, ids: Collection[str]) -> Iterable[Lesson]:
        return self._in_part(ids, self.items_read)

    def _in_part(self, ids: Collection[str], items: Collection[str]) -> list[Lesson]:
        found, unsound = [], []
        for lesson in self.archive.lessons_in_part(ids, items):
            self.parts.pop(lesson.id, None)
            if lesson.synopsis is None:
                found.append(lesson)
            elif lesson.synopsis.is_contested_throughout:
                unsound.append(lesson.id)
            elif (
                part := Part(self._as_counted(lesson), lesson.synopsis, items)
            ).is_sound and part.lesson.rest:
                self.parts[lesson.id] = part
                found.append(replace(lesson, rest=part.lesson.rest))
            else:
                unsound.append(lesson.id)
        return [*found, *(self.archive.lessons(unsound) if unsound else ())]

    def _as_counted(self, lesson: Lesson) -> Lesson:
        """With the rows that went with erased attempts, which the totals still count."""
        if (before := self._before_erasure.get(lesson.id)) is None:
            return lesson
        gone = before.attempts - lesson.attempts
        rows = {
            name: [*getattr(lesson, name), *(e for e in getattr(before, name) if e.attempt in gone)]
            for name in ("sources", "trials", "uncounted")
        }
        sources, trials, uncounted = (tuple(sorted(each, key=order_of)) for each in rows.values())
        return replace(lesson, sources=sources, trials=trials, uncounted=uncounted)

    def _filed(self, keys: Collection[str], most: int | None) -> Mapping[str, Collection[str]]:
        found = super()._filed(keys, most)
        for key, ids in found.items():
            for id in ids:
                self._found_under[id].add(key)
        return found

    def is_exact(self) -> bool:
        return all(self._is_exact(part, self.lessons[id]) for id, part in self.parts.items())

    def _is_exact(self, part: Part, now: Lesson) -> bool:
        if now.id in self.open and not (self.items_read <= part.items and part.decides(now)):
            return False
        if now.kind == "note":
            return self.items_read.isdisjoint(part.synopsis.contested) and self._all_agree(now)
        if now.kind == "requirement":
            return True
        return self._is_one_lesson(part, now) and (not is_linkable(now) or self._knows_its_rivals(part, now))

    def _all_agree(self, note: Lesson) -> bool:
        """Whether each new read of its kind is one of its sources."""
        key, agreeing = note.sources[0].keys[0], {each.attempt for each in note.sources}
        reads = [each for each in self.accesses if each.key == key]
        return len({each.answer for each in reads}) <= 1 and all(each.attempt in agreeing for each in reads)

    def _is_one_lesson(self, part: Part, now: Lesson) -> bool:
        """Whether no row that is not loaded could join it to another lesson, or keep it filed under a key."""
        keys = self._found_under[now.id].union(*(each.keys for each in part.lesson.sources))
        others = (self.lessons[id] for id in self.open if id != now.id)
        if any(not keys.isdisjoint(s.keys) for each in others if each.kind == now.kind for s in each.sources):
            return False
        held = {key for each in now.sources for key in each.keys}
        lost = {each.exact for each in part.lesson.sources if not held.issuperset(each.keys)}
        if now.kind != "procedure" or not lost:
            return True
        return set(self.archive.holding(lost)) <= self.replaced | now.attempts

    def _knows_its_rivals(self, part: Part, now: Lesson) -> bool:
        """Whether each item that it shares is loaded, and no slump of it could replace or spare a lesson."""
        versions = (e for id in self.lessons if id != now.id for e in (self.lessons[id], self.stored.get(id)))
        shared = self._found_under[now.id] | now.items
        rivals = [
            each
            for each in versions
            if each and is_linkable(each) and self.open & {each.id, now.id} and each.items & shared
        ]
        if not rivals:
            return True
        if "failures" in now.rest or any(each.items & shared - part.items for each in rivals):
            return False
        trials = list(filter(is_informative, now.trials))
        views = {each.facts: each for each in (now, *rivals)}.values()
        by_place = (grouped(trials, lambda t, each=each: each.place(t.environment)) for each in views)  # type: ignore[misc]
        return not any(slump_in(here) for groups in by_place for here in groups.values())
