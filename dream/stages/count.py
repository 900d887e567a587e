"""Which trials count, what they add up to in each environment, and which facts separate those."""

import itertools
import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from dream.batch import Batch, Counts
from dream.memos import memoized
from dream.model import EnvironmentStats, Item, Lesson, Trial, facts_of, grouped
from dream.text.names import terms_of

_GRID = 400
_SIMILAR_SHARE = 0.75


def count(batch: Batch) -> Counts:
    lessons = batch.opened()
    strangers = {key for each in lessons if each.shared_terms for key in each.items - each.quoted_items}
    items = {each.key: each for each in batch.archive.items(strangers)} if strangers else {}
    items |= {each.attempt.item.key: each.attempt.item for each in batch.traces.values()}
    for lesson in lessons:
        batch.put(_counted(lesson, items))
    lessons = batch.opened()
    return {
        "counted": sum(len(e.trials) for e in lessons),
        "left out": sum(len(e.uncounted) for e in lessons),
    }


def _counted(lesson: Lesson, items: Mapping[str, Item]) -> Lesson:
    every = sorted(lesson.trials + lesson.uncounted, key=lambda each: (each.at, each.attempt))
    every = [_with_similarity(each, lesson, items) for each in every]
    lead: dict[str, int] = defaultdict(int)
    for trial in every:
        if trial.similar_task and not trial.had_extra_steps and not _strayed(trial, lesson):
            lead[lesson.place(trial.environment)] += 1 if trial.passed else -1
    counted: list[Trial] = []
    rest: list[Trial] = []
    for trial in every:
        # A pass that also did other things speaks for the lesson only where it is known to work alone.
        is_borrowed = trial.had_extra_steps and trial.passed and lead[lesson.place(trial.environment)] <= 0
        (rest if _strayed(trial, lesson) or (is_borrowed and lesson.kind != "taught") else counted).append(
            trial
        )
    stats = stats_of(lesson, counted)
    separating, travels = _facts(stats)
    return replace(
        lesson,
        trials=tuple(counted),
        uncounted=tuple(rest),
        stats=stats,
        separating_facts=separating,
        travels_across=travels,
    )


def _with_similarity(trial: Trial, lesson: Lesson, items: Mapping[str, Item]) -> Trial:
    if trial.item in lesson.sources_on or not lesson.shared_terms:
        similar_task = True
    elif trial.item in items:
        similar_task = len(
            terms_of(items[trial.item]).intersection(lesson.shared_terms)
        ) >= _SIMILAR_SHARE * len(lesson.shared_terms)
    else:
        return trial
    return trial if trial.similar_task == similar_task else replace(trial, similar_task=similar_task)


def _strayed(trial: Trial, lesson: Lesson) -> bool:
    """A failure without a step or a needed look, or in a spelling known to fail, did not follow it."""
    if trial.passed or lesson.kind == "pitfall":
        return False
    if trial.match == "part":
        return True
    return trial.spelling in lesson.parted or not (trial.broke or set(trial.looks).issuperset(lesson.needed))


def stats_of(lesson: Lesson, trials: Sequence[Trial]) -> tuple[EnvironmentStats, ...]:
    by_place = grouped(trials, lambda trial: lesson.place(trial.environment))
    return tuple(_stats_in(place, here) for place, here in sorted(by_place.items()))


def _stats_in(place: str, trials: Sequence[Trial]) -> EnvironmentStats:
    passes = sum(trial.passed for trial in trials)
    failures = len(trials) - passes
    mean, low, high = posterior(
        round(sum(trial.weight for trial in trials if trial.passed), 2),
        round(sum(trial.weight for trial in trials if not trial.passed), 2),
    )
    return EnvironmentStats(
        environment=place,
        passes=passes,
        failures=failures,
        unverified=sum(not trial.verified for trial in trials),
        mean=mean,
        low=low,
        high=high,
        verdict="holds" if passes > failures else "fails" if failures >= 2 and mean < 0.35 else "unclear",
    )


def _facts(stats: Sequence[EnvironmentStats]) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Those whose values split where it holds from where it fails, and those that it holds across."""
    holds = [facts_of(each.environment) for each in stats if each.verdict == "holds"]
    fails = [facts_of(each.environment) for each in stats if each.verdict == "fails"]
    separating, travels = [], []
    for fact in sorted({fact for facts in holds for fact in facts}):
        good = {facts[fact] for facts in holds if fact in facts}
        bad = {facts[fact] for facts in fails if fact in facts}
        if bad and not good & bad:
            separating.append(fact)
        elif len(good) > 1:
            travels.append(fact)
    return tuple(separating), tuple(travels)


@memoized(8192)
def posterior(passes: float, failures: float) -> tuple[float, float, float]:
    """The mean and central 90% interval of Beta(1 + passes, 1 + failures)."""
    total = passes + failures + 2
    mean = (passes + 1) / total
    reach = 8 * math.sqrt(mean * (1 - mean) / (total + 1))
    start, end = max(mean - reach, 0.0), min(mean + reach, 1.0)
    points = [start + (end - start) * (index + 0.5) / _GRID for index in range(_GRID)]
    logs = [passes * math.log(x / mean) + failures * math.log((1 - x) / (1 - mean)) for x in points]
    mass = list(itertools.accumulate(map(math.exp, logs)))
    low, high = (
        next(x for x, m in zip(points, mass, strict=True) if m >= q * mass[-1]) for q in (0.05, 0.95)
    )
    return round(mean, 3), round(low, 3), round(high, 3)
