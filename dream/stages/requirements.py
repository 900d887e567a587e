"""Which steps every task of some scope needs, however unlike the tasks are."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from dream.archive import Pass
from dream.batch import Batch, Counts
from dream.changes import departed, unproven
from dream.model import GONE, VERSION, Lesson, Scope, Source, State, environment_of, facts_of
from dream.needs import needs_of
from dream.rows import attempt_keys, category_key
from dream.stages.rulings import rule_on

_RECENT_PASSES = 60
_FEWEST_TASKS = 3
_MOST_EXCEPTIONS = 0.2
"""Verifiers err, so this share of the tasks may have passed without it."""


def requirements(batch: Batch) -> Counts:
    """All are weighed again, since any pass may be an exception to one."""
    gathered = _gathered(batch)
    for lesson in gathered:
        batch.reopen(lesson)
    if gathered:
        rule_on(batch, [each.id for each in gathered])
    lessons = [each for each in batch.opened("requirement") if each.sources]
    categories = {category_key(source.category) for each in lessons for source in each.sources}
    passes = _recent_passes(batch, categories) if categories else {}
    for lesson in lessons:
        scopes = _scopes(lesson, passes)
        proven = replace(lesson, scopes=scopes, mended_in=_refuted_in(lesson, scopes, passes))
        batch.put(proven if scopes else unproven(lesson))
    return {"weighed": len(lessons), "proven": len(batch.opened("requirement"))}


def _gathered(batch: Batch) -> list[Lesson]:
    """Each with its sources, which are taken afresh from the procedures whose evidence has changed."""
    sources: dict[str, list[Source]] = defaultdict(list)
    for procedure in batch.opened("procedure"):
        for source in needs_of(procedure):
            sources[source.name].append(source)
    batch.load({*batch.archive.requirements(), *sources})
    stored = {id: each for id, each in batch.lessons.items() if each.kind == "requirement"}
    found = []
    for id in sorted(stored.keys() | sources.keys()):
        before = stored[id].sources if id in stored else ()
        staying = [each for each in before if batch.open.isdisjoint(each.shown)]
        if now := tuple(sorted([*staying, *sources[id]], key=lambda each: each.order)):
            lesson = stored.get(id) or Lesson(id=id, kind="requirement", since=now[0].at, reasoning=VERSION)
            found.append(replace(lesson, since=now[0].at, sources=now, state=_revived(lesson.state)))
        elif stored[id].state not in GONE or before:
            found.append(departed(stored[id], None))
    return found


def _revived(state: State) -> State:
    return "live" if state in GONE else state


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


def _refuted_in(
    lesson: Lesson, scopes: Sequence[Scope], passes: dict[str | None, list[Pass]]
) -> tuple[str, ...]:
    """The other environments in which such tasks are known to pass without it."""
    (key,) = lesson.sources[0].pattern
    had: dict[str, list[bool]] = defaultdict(list)
    for category in {each.category for each in scopes}:
        for each in passes.get(category and category_key(category), []):
            had[each.environment].append(key in each.keys)
    return tuple(
        sorted(there for there, all_ in had.items() if all_.count(False) > _MOST_EXCEPTIONS * len(all_))
    )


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
