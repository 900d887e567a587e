"""The steps of a lesson that failures went without: the evidence for a requirement."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import replace

from dream.model import Class, KeptStep, Lesson, Source, Trial, digest
from dream.traces.steps import only_key, steps_in

_LONGEST = 6
"""A lesson with more steps is not taken apart."""
MOST_SOURCES = 8


def parts_of(lesson: Lesson) -> dict[str, frozenset[str]]:
    """For each stretch of its steps, the key of an attempt that ran only those, and the steps left out."""
    if lesson.kind != "procedure" or lesson.user is not None:
        return {}
    found = {}
    for pattern, effects in sorted({(e.pattern, e.effects) for e in lesson.sources if not e.explored}):
        for start, end in _stretches(len(pattern)) if len(pattern) <= _LONGEST else ():
            for keys in (effects, pattern) if len(effects) == len(pattern) else (pattern,):
                found[only_key(keys[start:end])] = frozenset(pattern[:start] + pattern[end:])
    return found


def _stretches(length: int) -> list[tuple[int, int]]:
    return [(a, b) for a in range(length) for b in range(a + 1, length + 1) if b - a < length]


def contrasts_of(lesson: Lesson) -> dict[str, list[Trial | Source]]:
    """By place, the attempts which tell of a failure that went without some of its steps."""
    lacking: dict[str, dict[str, Trial | Source]] = defaultdict(dict)
    retries = (each for each in lesson.sources if each.lacked and _kept_its_fix(each))
    contrasts: list[Trial | Source] = [*retries, *lesson.trials, *lesson.uncounted]
    for contrast in contrasts if lesson.user is None else ():
        if contrast.lacked:
            lacking[lesson.place(contrast.environment)][contrast.attempt] = contrast
    return {place: list(by_attempt.values()) for place, by_attempt in sorted(lacking.items())}


def lacks(contrasts: Mapping[str, Sequence[Trial | Source]]) -> Counter[Class]:
    """By place and step."""
    return Counter((place, key) for place, here in contrasts.items() for each in here for key in each.lacked)


def first_with(lesson: Lesson, place: str, key: str) -> list[Source]:
    """Each task's first pass in that place which had the step, in order."""
    passes = (each for each in reversed(lesson.sources) if lesson.place(each.environment) == place)
    return sorted({each.item: each for each in passes if _serves(each, key)}.values(), key=lambda e: e.order)


def needs_of(lesson: Lesson) -> Iterator[Source]:
    """For each task that failed without a step, one of the passes that had it, in the same place."""
    contrasts = contrasts_of(lesson)
    counts = lesson.with_rest("lacks", lacks(contrasts))
    for place, trials in contrasts.items():
        around = _around(
            lesson, Counter({str(key): n for (there, key), n in counts.items() if there == place})
        )
        for key in sorted(around):
            tasks = min(len({each.item for each in trials if key in each.lacked}), MOST_SOURCES)
            chosen = first_with(lesson, place, key)
            # A word of the step may happen to be in these tasks' titles. It is a slot only if it varies.
            as_run = {exact_of(each, key) for each in chosen}
            known_by = as_run.pop() if len(as_run) == 1 else key
            for source in chosen[:tasks]:
                yield from _need(lesson, source, key, _without_ids(source, key) or known_by, around)


def _kept_its_fix(source: Source) -> bool:
    """Whether the task's own failure had this pass's main step, whatever else it did."""
    acting = [each for each in source.steps if each.key in source.pattern]
    return bool(acting) and _main(acting).key not in source.lacked and not source.explored


def _main(steps: Sequence[KeptStep]) -> KeptStep:
    return max(steps, key=lambda each: len(each.text.split()))


def _around(lesson: Lesson, lacked: Counter[str]) -> set[str]:
    """The steps around the task's own fix, which is the one that most of the failures did run."""
    steps = {key for pattern in lesson.patterns for key in pattern}
    fewest = min((lacked[key] for key in steps), default=0)
    return {key for key, times in lacked.items() if key not in steps or times > fewest}


def exact_of(source: Source, key: str) -> str:
    is_aligned = key in source.pattern and len(source.pattern) == len(source.exact)
    return source.exact[source.pattern.index(key)] if is_aligned else key


def _without_ids(source: Source, key: str) -> str | None:
    """A call, or a command with the task's id, is one step whatever it is about. Not if the pass has two."""
    keys = [
        (kept.key, step.without_ids)
        for kept in source.steps
        for step in steps_in((kept.text,))
        if step.operation.is_call or not set(source.own_values).isdisjoint(step.operation.arguments)
    ]
    found = dict(keys).get(key)
    return found if all(other == key for other, alike in keys if alike == found) else None


def _serves(source: Source, key: str) -> bool:
    return not source.explored and any(step.key == key and step.look != "browse" for step in source.steps)


def _need(lesson: Lesson, source: Source, key: str, known_by: str, around: Set[str]) -> Iterator[Source]:
    step = next(each for each in source.steps if each.key == key)
    own = [each for each in source.steps if each.key in source.pattern and each.key not in around]
    if own:
        fix = _main(own)
        name = digest("requirement", known_by)
        yield replace(
            Source(attempt=source.attempt, item=source.item, at=source.at, run=source.run),
            environment=source.environment,
            category=source.category,
            name=f"L-{name}",
            keys=(name,),
            summary="before" if source.steps.index(step) < source.steps.index(fix) else "after",
            steps=(KeptStep(text=_alone(step.text, known_by), key=known_by),),
            pattern=(known_by,),
            effects=(_without_ids(source, fix.key) or fix.key,),
            own_values=source.own_values,
            shown=(lesson.id,),
        )


def _alone(text: str, key: str) -> str:
    """Without the others that ran in the same `bash -c`."""
    found = (each for each in steps_in((text,)) if key in (each.exact, each.without_ids))
    return next((each.operation.inner or text for each in found), text)
