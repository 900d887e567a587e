"""A fix that has stopped working takes with it the lessons that only add customary steps to it.

Each of those may belong to a task or two, and so never fail often enough to be superseded by itself.
"""

from collections.abc import Iterator, Sequence, Set
from datetime import datetime
from itertools import takewhile

from dream.model import NEVER, Lesson, Trial
from dream.stages.environments import differences
from dream.stages.supersede import supersessions_in


def without_outdated(lessons: Sequence[Lesson], environment: str, customary: Set[str]) -> list[Lesson]:
    procedures = [each for each in lessons if each.kind == "procedure"]
    ended: dict[frozenset[str], datetime] = {}
    for lesson in procedures:
        if any(each.regressed for each in supersessions_in(lesson, environment)):
            for approach in _approaches(lesson, customary):
                ended[approach] = max(_slump_began(lesson, environment), ended.get(approach, NEVER))
    outdated = {
        lesson.id
        for lesson in (procedures if ended else ())
        for approach in ended.keys() & _approaches(lesson, customary)
        if _last_pass(lesson, environment) < ended[approach]
    }
    return [each for each in lessons if each.id not in outdated]


def _approaches(lesson: Lesson, customary: Set[str]) -> set[frozenset[str]]:
    return {frozenset(pattern) - customary or frozenset(pattern) for pattern in lesson.patterns}


def _last_pass(lesson: Lesson, environment: str) -> datetime:
    return next((each.at for each in _latest_first(lesson, environment) if each.passed), NEVER)


def _slump_began(lesson: Lesson, environment: str) -> datetime:
    passed = _last_pass(lesson, environment)
    since = takewhile(lambda each: each.at > passed, _latest_first(lesson, environment))
    return min((each.at for each in since), default=passed)


def _latest_first(lesson: Lesson, environment: str) -> Iterator[Trial]:
    places = (each.environment for each in lesson.stats)
    if lesson.stats and all(differences(place, environment) for place in places):
        return iter(())
    return (each for each in reversed(lesson.trials) if not differences(each.environment, environment))
