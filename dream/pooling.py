"""One pitfall or requirement from what several tasks met: only what they agree on is kept."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace

from dream.actions.reader import read
from dream.changes import unproven
from dream.examples import entries
from dream.model import PLACEHOLDER, Example, Lesson, Source, Trial
from dream.words import shorten

LONGEST_ERROR = 160

_LATEST = 30
"""The way out is chosen among this many, so that a new one can take over."""


def as_pitfall(lesson: Lesson) -> Lesson:
    """It takes two tasks that met the error, or one that got past it."""
    ways = [each for each in lesson.sources if each.pattern][-_LATEST:]
    if not ways and len(lesson.sources_on) < 2:
        return unproven(lesson)
    agreeing = _most_tasks(ways, lambda each: each.pattern)
    best = _plainest(
        _most_tasks(agreeing or lesson.sources[-_LATEST:], lambda each: each.exact or each.texts)
    )
    tasks = _tasks_with(agreeing, lambda each: {step.key for step in each.steps})
    steps = [step for step in best.steps if 2 * tasks[step.key] >= len({each.item for each in agreeing})]
    way_out = tuple(general(entry, best, agreeing) for entry in entries(steps, best))
    action = shorten(general(best.summary, best, lesson.sources[-_LATEST:]), 80)
    text = f"`{action}` failed with “{shorten(best.texts[0], LONGEST_ERROR)}”."
    example = _example(best, f"{text} This got past it." if way_out else text, way_out, action)
    return replace(
        lesson,
        examples=(example,),
        uncounted=(),
        errors=best.texts,
        frame=tuple(sorted(set(best.frame))),
        needed=best.lacked,
        trials=_trials(lesson.sources, lambda each: bool(way_out) and each.pattern == best.pattern),
    )


def as_requirement(lesson: Lesson) -> Lesson:
    latest = lesson.sources[-_LATEST:]
    best = _plainest(_most_tasks(_most_tasks(latest, lambda each: each.summary), lambda e: e.steps[0].key))
    categories = {each.category for each in lesson.scopes}
    tasks = "task" if None in categories else f"{' or '.join(sorted(filter(None, categories)))} task"
    text = f"Every {shorten(tasks, 120)} needs this {best.summary} its own steps."
    step = general(best.steps[0].text, best, latest)
    example = _example(best, text, (step,), best.summary)
    return replace(lesson, examples=(example,), trials=_trials(lesson.sources, lambda _: True))


def general(step: str, source: Source, others: Sequence[Source]) -> str:
    """The step with a placeholder for each value that was seen to vary, or is known to be its task's own."""
    tasks = {each.item for each in others}
    done, pieces = 0, []
    for value in sorted({v for each in read(step) for v in each.values}, key=lambda each: each.start):
        text = step[value.start : value.end]
        holders = {e.item for e in others if text in e.summary or any(text in s.text for s in e.steps)}
        is_own = text.removeprefix("./") in source.own_values
        varies = len(tasks) > 1 and value.kind != "first word"
        if value.start >= done and (is_own or varies) and len(holders) < max(2, len(tasks) / 3):
            is_json = value.kind == "number" and value.name != "literal"
            pieces += [step[done : value.start], f'"{PLACEHOLDER}"' if is_json else PLACEHOLDER]
            done = value.end
    return "".join(pieces) + step[done:]


def _most_tasks(sources: Sequence[Source], key: Callable[[Source], Hashable]) -> list[Source]:
    """The sources with the commonest key. Of two as common, the later."""
    groups: dict[Hashable, list[Source]] = defaultdict(list)
    for each in sources:
        groups[key(each)].append(each)
    return max(groups.values(), key=lambda group: (len({e.item for e in group}), group[-1].order), default=[])


def _plainest(sources: Sequence[Source]) -> Source:
    return min(sources, key=lambda each: sum(len(step.text) for step in each.steps) + len(each.summary))


def _tasks_with(sources: Sequence[Source], keys: Callable[[Source], set[str]]) -> Counter[str]:
    return Counter(key for _, key in {(each.item, key) for each in sources for key in keys(each)})


def _example(source: Source, text: str, steps: tuple[str, ...], action: str) -> Example:
    return Example(
        item=source.item,
        attempt=source.attempt,
        environment=source.environment,
        text=text,
        procedure=steps,
        action=action,
    )


def _trials(sources: Sequence[Source], passed: Callable[[Source], bool]) -> tuple[Trial, ...]:
    chosen: dict[tuple[str, str, str], Source] = {}
    for each in sources:
        episode = each.item, each.run, each.environment
        if episode not in chosen or passed(each):
            chosen[episode] = each
    return tuple(
        Trial(attempt=e.attempt, item=e.item, run=e.run, environment=e.environment, at=e.at, passed=passed(e))
        for e in sorted(chosen.values(), key=lambda each: each.order)
    )
