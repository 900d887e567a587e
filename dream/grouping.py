"""Distil what is new together with the stored lessons, each of which a few witnesses stand for."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass

from dream.archive import Archive
from dream.distil import Candidate, candidates, distil
from dream.evidence import Evidence
from dream.model import Lesson
from dream.news import News
from dream.workings import Workings

LEARNED_KINDS = ("procedure", "shape", "repair", "advice")


@dataclass(frozen=True)
class Earlier:
    """A stored lesson whose evidence all still stands."""

    lesson: Lesson
    workings: Workings


@dataclass(frozen=True)
class Group:
    """One lesson's members, in order: all of them, or those that it gained since `earlier`."""

    members: list[Candidate]
    earlier: Earlier | None = None
    witnesses: tuple[Candidate, ...] = ()


class Grouping:
    def __init__(
        self, archive: Archive, evidence: Evidence, news: News, void: Collection[str] | None
    ) -> None:
        """`void` are the lessons whose workings no longer hold. None is all."""
        self._archive, self._evidence, self._news, self._void = archive, evidence, news, void
        self._earlier: dict[str, Earlier | None] = {}
        self._standing_for: dict[str, list[Candidate]] = {}
        self._owner: dict[Candidate, Lesson] = {}
        self._new: dict[str, list[Candidate]] = defaultdict(list)
        for each in news.candidates:
            for key in each.keys:
                self._new[key].append(each)

    def earlier(self, lessons: Collection[Lesson]) -> Mapping[str, Earlier | None]:
        """For each of these lessons, and maybe others."""
        missing = {each.id: each for each in lessons if each.id not in self._earlier}
        sound = [id for id in missing if self._void is not None and id not in self._void]
        found = self._archive.workings(sound) if sound else {}
        for id, lesson in missing.items():
            self._earlier[id] = Earlier(lesson, found[id]) if id in found else None
        return self._earlier

    def groups(self, affected: Collection[Lesson]) -> Iterator[Group]:
        """Of every new candidate and affected lesson, and of any lesson that these draw in."""
        for members in distil([*self._news.candidates, *self._stand_ins(affected)], self._sharing):
            old = [each for each in members if each in self._owner]
            new = [each for each in members if each not in self._owner]
            owners = {self._owner[each].id: self._owner[each] for each in old}
            earlier = self._earlier[next(iter(owners))] if len(owners) == 1 else None
            if (
                earlier
                and len(old) == len(self._standing_for[earlier.lesson.id])
                and (not new or new[0].trace.attempt.at > earlier.workings.latest)
            ):
                yield Group(new, earlier, tuple(old))
            else:
                ids = {each.id for each in old}
                rest = (each for owner in owners.values() for each in self._members(owner) if each.id in ids)
                yield Group(sorted([*new, *rest], key=lambda each: each.order))

    def _sharing(self, keys: set[str]) -> list[Candidate]:
        new = {each: None for key in keys for each in self._new.get(key, ())}
        return [*new, *self._stand_ins(list(self._archive.lessons_with(keys)))]

    def _stand_ins(self, lessons: Collection[Lesson]) -> list[Candidate]:
        """Each lesson's witnesses, or else all its members."""
        learned = [each for each in lessons if each.kind in LEARNED_KINDS]
        unread = [each for each in learned if each.id not in self._standing_for]
        earlier = self.earlier(unread)
        sound = {each.id: found.workings.witnesses for each in unread if (found := earlier[each.id])}
        self._evidence.by_id([attempt for witnesses in sound.values() for attempt, _ in witnesses])
        self._evidence.load(s.item for each in unread if each.id not in sound for s in each.sources)
        for lesson in unread:
            if lesson.id in sound:
                standing = members_among(sound[lesson.id], lesson, self._evidence)
            else:
                standing = self._members(lesson)
            self._standing_for[lesson.id] = standing
            self._owner.update(dict.fromkeys(standing, lesson))
        return [each for lesson in learned for each in self._standing_for[lesson.id]]

    def _members(self, lesson: Lesson) -> list[Candidate]:
        """But for those on rewritten items, which are new."""
        on = {source.item for source in lesson.sources} - self._news.rewritten
        sources = [(source.attempt, source.reflection) for source in lesson.sources]
        return _own(self._evidence.candidates(on), sources, lesson)


def members_among(
    sources: Collection[tuple[str, str | None]], lesson: Lesson, evidence: Evidence
) -> list[Candidate]:
    """Read by themselves, so a pass lacks any text that it took from the failure before it."""
    traces = evidence.by_id([attempt for attempt, _ in sources])
    return _own((found for each in traces for found in candidates([each])), sources, lesson)


def _own(
    found: Iterable[Candidate], sources: Iterable[tuple[str, str | None]], lesson: Lesson
) -> list[Candidate]:
    wanted, keys = set(sources), set(lesson.keys)
    return [c for c in found if (c.trace.attempt.id, c.reflection) in wanted and keys.issuperset(c.keys)]
