"""Which trials count, what they add up to in each environment, and which facts separate those."""

import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple, cast

from dream.batch import Batch, Counts
from dream.memos import memoized
from dream.model import Class, EnvironmentStats, Item, Lesson, Match, Trial, facts_of, weight_of
from dream.text.names import terms_of

_GRID = 400
_SIMILAR_SHARE = 0.75


class _Outcome(NamedTuple):
    passed: bool
    verified: bool
    times: int
    weight: float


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
    alone = works_alone_in(lesson, every)
    counted: list[Trial] = []
    rest: list[Trial] = []
    for trial in every:
        # A pass that also did other things speaks for the lesson only where it is known to work alone.
        is_borrowed = trial.had_extra_steps and trial.passed and lesson.place(trial.environment) not in alone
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


def outcomes_alone(lesson: Lesson, trials: Iterable[Trial]) -> Counter[Class]:
    """By place and outcome, the trials that did nothing else."""
    return Counter(
        (lesson.place(trial.environment), trial.passed)
        for trial in trials
        if trial.similar_task and not trial.had_extra_steps and not _strayed(trial, lesson)
    )


def works_alone_in(lesson: Lesson, trials: Iterable[Trial]) -> set[object]:
    counts = lesson.with_rest("outcomes alone", outcomes_alone(lesson, trials))
    return {place for place, _ in counts if counts[place, True] > counts[place, False]}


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


def outcomes(lesson: Lesson, trials: Iterable[Trial]) -> Counter[Class]:
    return Counter((lesson.place(e.environment), e.passed, e.verified, e.match) for e in trials)


def stats_of(lesson: Lesson, trials: Sequence[Trial]) -> tuple[EnvironmentStats, ...]:
    by_place: dict[str, list[_Outcome]] = defaultdict(list)
    for (place, passed, verified, match), times in lesson.with_rest(
        "outcomes", outcomes(lesson, trials)
    ).items():
        weight = times * weight_of(bool(verified), cast(Match, match))
        by_place[str(place)].append(_Outcome(bool(passed), bool(verified), times, weight))
    return tuple(_stats_in(place, here) for place, here in sorted(by_place.items()))


def _stats_in(place: str, here: Sequence[_Outcome]) -> EnvironmentStats:
    passes = sum(each.times for each in here if each.passed)
    failures = sum(each.times for each in here) - passes
    mean, low, high = posterior(
        round(sum(each.weight for each in here if each.passed), 2),
        round(sum(each.weight for each in here if not each.passed), 2),
    )
    return EnvironmentStats(
        environment=place,
        passes=passes,
        failures=failures,
        unverified=sum(each.times for each in here if not each.verified),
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
