"""Which steps every task of some scope needs, however unlike the tasks are."""

from collections.abc import Sequence
from dataclasses import replace

from dream.archive import Pass
from dream.batch import Batch, Counts
from dream.changes import unproven
from dream.model import Lesson, Scope, Source, environment_of, facts_of
from dream.rows import attempt_keys, category_key

_RECENT_PASSES = 60
_FEWEST_TASKS = 3
_MOST_EXCEPTIONS = 0.2
"""Verifiers err, so this share of the tasks may have passed without it."""


def requirements(batch: Batch) -> Counts:
    lessons = [each for each in batch.opened("requirement") if each.sources]
    categories = {category_key(source.category) for each in lessons for source in each.sources}
    passes = _recent_passes(batch, categories) if categories else {}
    for lesson in lessons:
        scopes = _scopes(lesson, passes)
        batch.put(replace(lesson, scopes=scopes) if scopes else unproven(lesson))
    return {"weighed": len(lessons), "proven": len(batch.opened("requirement"))}


def covers(scope: Scope, environment: str, category: str | None) -> bool:
    here = facts_of(environment)
    same_place = all(here.get(name) == value for name, value in facts_of(scope.environment).items())
    return same_place and scope.category in (None, category)


def _recent_passes(batch: Batch, categories: set[str]) -> dict[str | None, list[Pass]]:
    """Of each category, and under None of all."""
    found = list(batch.archive.recent_passes(categories, _RECENT_PASSES, batch.replaced))
    for trace in batch.traces.values():
        each = trace.attempt
        if each.passed and each.item.user is None:
            kind = category_key(each.item.category)
            found.append(Pass(each.id, each.at, each.item.key, each.environment, kind, attempt_keys(trace)))
    found.sort(key=lambda each: (each.at, each.attempt))
    return {
        kind: [each for each in found if kind in (None, each.category)][-_RECENT_PASSES:]
        for kind in (None, *categories)
    }


def _scopes(lesson: Lesson, passes: dict[str | None, list[Pass]]) -> tuple[Scope, ...]:
    """The widest that hold. None is wider than what its sources differ in."""
    scopes: list[Scope] = []
    categories = sorted({each.category for each in lesson.sources}, key=str)
    for category in [None] * (len(categories) > 1 or categories == [None]) + [*filter(None, categories)]:
        sources = [each for each in lesson.sources if category in (None, each.category)]
        places = sorted({each.environment for each in sources})
        for place in dict.fromkeys([_common_to(places), *places]):
            scope = Scope(environment=place, category=category)
            recent = passes.get(category and category_key(category), [])
            if not any(covers(wider, place, category) for wider in scopes) and _holds(scope, sources, recent):
                scopes.append(scope)
    return tuple(scopes)


def _common_to(environments: Sequence[str]) -> str:
    return environment_of(dict(set.intersection(*(set(facts_of(each).items()) for each in environments))))


def _holds(scope: Scope, sources: Sequence[Source], recent: Sequence[Pass]) -> bool:
    here = [each for each in sources if covers(scope, each.environment, each.category)]
    tasks, fixes = len({each.item for each in here}), len({each.effects for each in here})
    # One kind of fix may speak for its category, but not for every task there is.
    if not here or (fixes < 2 and scope.category is None):
        return False
    (key,) = here[0].pattern
    latest = {
        each.item: key in each.keys for each in recent if covers(scope, each.environment, scope.category)
    }
    exceptions = len(latest) - sum(latest.values())
    has_enough = len(latest) - exceptions >= _FEWEST_TASKS or (not latest and tasks >= _FEWEST_TASKS)
    # Once served, a step is in most passes whether it is needed or not. So the failures without it count too.
    return has_enough and exceptions <= min((tasks + 1) / 2, _MOST_EXCEPTIONS * len(latest))
