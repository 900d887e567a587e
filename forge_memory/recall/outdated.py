"""A fix that has stopped working takes with it the lessons that only add customary steps to it.

Each of those may belong to a task or two, and so never fail often enough to be superseded by itself.
"""

from collections.abc import Sequence, Set
from datetime import datetime

from dream.model import NEVER, Lesson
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
        if any(_last_pass(lesson, environment) < ended.get(e, NEVER) for e in _approaches(lesson, customary))
    }
    return [each for each in lessons if each.id not in outdated]


def _approaches(lesson: Lesson, customary: Set[str]) -> set[frozenset[str]]:
    return {frozenset(pattern) - customary or frozenset(pattern) for pattern in lesson.patterns}


def _last_pass(lesson: Lesson, environment: str) -> datetime:
    passes = (each for each in lesson.trials if each.passed)
    return max((each.at for each in passes if not differences(each.environment, environment)), default=NEVER)


def _slump_began(lesson: Lesson, environment: str) -> datetime:
    passed = _last_pass(lesson, environment)
    since = (each for each in lesson.trials if each.at > passed)
    return min((each.at for each in since if not differences(each.environment, environment)), default=passed)
