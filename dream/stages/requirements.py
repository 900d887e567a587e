"""Which steps every task of some scope needs, however unlike the tasks are."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

from dream.archive import PassedAttempt, Window
from dream.batch import Batch, Counts
from dream.lessons.changes import tombstone_of, unproven
from dream.lessons.needs import needs_of
from dream.model import (
    GONE,
    KEYS_VERSION,
    MASK,
    Class,
    Lesson,
    Scope,
    Source,
    environment_of,
    facts_of,
    grouped,
)
from dream.rows import attempt_keys, category_key
from dream.stages.environments import with_facts
from dream.stages.rulings import rule_on

_RECENT_PASSES = 60
_FEWEST_TASKS = 3
_MOST_PLACES = 4
_FAILURES_PER_EXCEPTION = 4
_MOST_EXCEPTIONS = 0.15
"""Verifiers err, so this share of the tasks may have passed without it."""


def requirements(batch: Batch) -> Counts:
    """All are weighed again, since any pass may be an exception to one."""
    gathered = _gathered(batch)
    for lesson in gathered:
        batch.reopen(lesson)
    if gathered:
        rule_on(batch, [each.id for each in gathered])
    lessons = [each for each in batch.opened("requirement") if each.sources]
    passes = _recent_passes(batch, lessons) if lessons else []
    for lesson in lessons:
        scopes = _scopes(lesson, passes)
        proven = replace(lesson, scopes=scopes, mended_in=_refuted_in(lesson, scopes, passes))
        batch.put(proven if scopes else unproven(lesson))
    return {"weighed": len(lessons), "proven": len(batch.opened("requirement"))}


def _by_lesson(needs: Sequence[Source], stored: Sequence[Lesson]) -> dict[str, list[Source]]:
    """A requirement is named after its step, but keeps its id when a secret in that step is masked."""
    by_id = sorted(stored, key=lambda each: each.id, reverse=True)
    sources = [(each.id, source) for each in by_id for source in each.sources]
    names = {need.name for need in needs}
    renamed = {(s.attempt, s.steps[0].text): id for id, s in sources if s.name not in names}
    clues = ((need.name, (need.attempt, need.steps[0].text)) for need in needs if MASK in need.steps[0].text)
    homes = {name: renamed[clue] for name, clue in clues if clue in renamed}
    homes |= {source.name: id for id, source in sources}
    return grouped(needs, lambda need: homes.get(need.name, need.name))


def _gathered(batch: Batch) -> list[Lesson]:
    """Each with its sources, which are taken afresh from the procedures whose evidence has changed."""
    needs = (source for procedure in batch.opened("procedure") for source in needs_of(procedure))
    versions = (each for id in batch.open for each in (batch.lessons[id], batch.stored.get(id)))
    tasks = {item for each in versions if each and each.kind == "procedure" for item in each.sources_on}
    sources = _by_lesson(list(needs), batch.load_with_rows_on(batch.archive.requirements(), tasks))
    batch.load(sources)
    stored = {id: each for id, each in batch.lessons.items() if each.kind == "requirement"}
    found = []
    for id in sorted(stored.keys() | sources.keys()):
        before = stored[id].sources if id in stored else ()
        staying = [each for each in before if batch.open.isdisjoint(each.shown)]
        if now := tuple(sorted([*staying, *sources.get(id, [])], key=lambda each: each.order)):
            lesson = stored.get(id) or Lesson(
                id=id, kind="requirement", since=now[0].at, reasoning=KEYS_VERSION
            )
            state = "live" if lesson.state in GONE else lesson.state
            found.append(with_facts(replace(lesson, since=now[0].at, sources=now, state=state, trials=())))
        elif stored[id].state not in GONE or before:
            found.append(tombstone_of(stored[id], None))
    return found


def covers(scope: Scope, environment: str, category: str | None) -> bool:
    here = facts_of(environment)
    same_place = all(here.get(name) == value for name, value in facts_of(scope.environment).items())
    return same_place and scope.category in (None, category)


def _recent_passes(batch: Batch, lessons: Sequence[Lesson]) -> list[PassedAttempt]:
    """The latest of all, of each category in question, and of that category where its sources are."""
    windows = {Window(None, None)}
    for lesson in lessons:
        places = list(dict.fromkeys(each.environment for each in reversed(lesson.sources)))[:_MOST_PLACES]
        kinds = {category_key(each.category) for each in lesson.sources}
        windows |= {Window(kind, place) for kind in kinds for place in (None, *places)}
    found = list(batch.archive.recent_passes(windows, _RECENT_PASSES, batch.replaced))
    for trace in batch.traces.values():
        each = trace.attempt
        if each.passed and each.item.user is None:
            kind = category_key(each.item.category)
            found.append(
                PassedAttempt(each.id, each.at, each.item.key, each.environment, kind, attempt_keys(trace))
            )
    found.sort(key=lambda each: (each.at, each.attempt))
    seen = {
        each.attempt for window in windows for each in list(filter(window.shows, found))[-_RECENT_PASSES:]
    }
    return [each for each in found if each.attempt in seen]


def _scopes(lesson: Lesson, passes: Sequence[PassedAttempt]) -> tuple[Scope, ...]:
    """The widest that hold. None is wider than what its sources differ in."""
    scopes: list[Scope] = []
    named = sorted({each.category for each in lesson.sources if each.category})
    is_wide = len(named) > 1 or any(each.category is None for each in lesson.sources)
    for category in [None, *named] if is_wide else named:
        sources = [each for each in lesson.sources if category in (None, each.category)]
        places = sorted({each.environment for each in sources})
        for place in dict.fromkeys([_common_to(places), *places]):
            scope = Scope(environment=place, category=category)
            if not any(covers(wider, place, category) for wider in scopes) and _holds(scope, lesson, passes):
                scopes.append(scope)
    return tuple(scopes)


def _common_to(environments: Sequence[str]) -> str:
    return environment_of(dict(set.intersection(*(set(facts_of(each).items()) for each in environments))))


def task_scopes(lesson: Lesson) -> Counter[Class]:
    """Its tasks, by the category and then the environments in which they needed it."""
    return Counter(
        (sources[0].category or False, *sorted({each.environment for each in sources}))
        for sources in lesson.sources_on.values()
    )


def _holds(scope: Scope, lesson: Lesson, passes: Sequence[PassedAttempt]) -> bool:
    here = [each for each in lesson.sources if covers(scope, each.environment, each.category)]
    failed, fixes = len({each.item for each in here}), len({each.effects for each in here})
    for (category, *environments), tasks in lesson.rest.get("scopes", {}).items():
        failed += tasks * any(
            covers(scope, str(e), str(category) if category else None) for e in environments
        )
    # One kind of fix may speak for its category, but not for every task there is.
    if fixes < 2 and (scope.category is None or failed < 2):
        return False
    within = [each for each in _of_kind(scope, passes) if covers(scope, each.environment, scope.category)]
    latest = {(each.item, each.environment): here[0].pattern[0] in each.keys for each in within}
    exceptions = len(latest) - sum(latest.values())
    # Once served, a step is in most passes whether it is needed or not. So the failures without it count too.
    allowed = min(failed / _FAILURES_PER_EXCEPTION, _MOST_EXCEPTIONS * len(latest))
    return len(latest) - exceptions >= _FEWEST_TASKS and exceptions <= allowed


def _of_kind(scope: Scope, passes: Sequence[PassedAttempt]) -> list[PassedAttempt]:
    kind = scope.category and category_key(scope.category)
    return [each for each in passes if kind in (None, each.category)]


def _refuted_in(lesson: Lesson, scopes: Sequence[Scope], passes: Sequence[PassedAttempt]) -> tuple[str, ...]:
    """The environments in which such tasks are known to pass without it."""
    without: dict[str, list[bool]] = defaultdict(list)
    for scope in {replace(each, environment="{}") for each in scopes}:
        for each in _of_kind(scope, passes):
            without[each.environment].append(lesson.sources[0].pattern[0] not in each.keys)
    refuted = (
        there for there, lacks in without.items() if sum(lacks) > max(1, _MOST_EXCEPTIONS * len(lacks))
    )
    return tuple(sorted(refuted))
