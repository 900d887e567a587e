"""Decoded lessons, kept in process. Postgres names the journal position to serve, so none is ever stale."""

from collections.abc import Callable, Collection, Iterable, Mapping

from dream.model import Lesson

_MOST_LESSONS = 20_000


class LessonCache:
    def __init__(self) -> None:
        self._lessons: dict[str, tuple[int, Lesson]] = {}

    def get(
        self, positions: Mapping[str, int], read: Callable[[Collection[str]], Iterable[Lesson]]
    ) -> list[Lesson]:
        held = {id: self._lessons.get(id) for id in positions}
        found = {id: entry[1] for id, entry in held.items() if entry and entry[0] == positions[id]}
        if missing := positions.keys() - found.keys():
            if len(self._lessons) > _MOST_LESSONS:
                self.clear()
            for lesson in read(missing):
                found[lesson.id] = lesson
                self._lessons[lesson.id] = positions[lesson.id], lesson
        return [found[id] for id in sorted(found)]

    def clear(self) -> None:
        self._lessons = {}
