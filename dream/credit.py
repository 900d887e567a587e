"""Stage 4: what came of following each lesson, per environment."""

import functools
import itertools
import math
import operator
from collections import defaultdict
from collections.abc import Container, Iterable, Sequence
from dataclasses import replace

from dream.errors import shows
from dream.model import Item, Lesson, Standing, Trial
from dream.names import terms_of
from dream.steps import Trace

_GRID = 400
_IN_ORDER = operator.attrgetter("at", "attempt")


def credit(lesson: Lesson, traces: Iterable[Trace]) -> Lesson:
    """Add the trials among `traces` to those that the lesson has."""
    return credit_and_rest(lesson, traces)[0]


def credit_and_rest(lesson: Lesson, traces: Iterable[Trace]) -> tuple[Lesson, tuple[Trial, ...]]:
    """Also the passes that do not count yet, as the lesson is not known to work alone where they were."""
    sources = {source.item for source in lesson.sources}
    passed_with_it = {source.attempt for source in lesson.sources}
    found = (_trial(lesson, trace, sources, passed_with_it) for trace in traces)
    chosen = _once_each(lesson, [*lesson.trials, *filter(None, found)])
    lead: dict[str, int] = defaultdict(int)
    for trial in chosen:
        if trial.kin and not trial.padded:
            lead[trial.environment] += 1 if trial.passed else -1
    counted: list[Trial] = []
    rest: list[Trial] = []
    for trial in chosen:
        # A pass that also did other things speaks for the lesson only where it is known to work alone.
        (rest if trial.padded and trial.passed and lead[trial.environment] <= 0 else counted).append(trial)
    return replace(lesson, trials=tuple(counted), standings=_standings(counted)), tuple(rest)


def is_kin(item: Item, lesson: Lesson, learned_on: Container[str]) -> bool:
    return item.key in learned_on or len(terms_of(item).intersection(lesson.frame)) >= 0.75 * len(
        lesson.frame
    )


def _trial(lesson: Lesson, trace: Trace, sources: set[str], learned_from: set[str]) -> Trial | None:
    attempt = trace.attempt
    if lesson.user not in (None, attempt.item.user):
        return None
    shown = lesson.id in attempt.shown or any(each in lesson.aliases for each in attempt.shown)
    passed, padded = attempt.passed, False
    if not lesson.patterns:
        if not (shown or (attempt.passed and attempt.id in learned_from)):
            return None
    elif lesson.kind == "repair":
        outcome = _repair_outcome(lesson, trace, attempt.id in learned_from)
        if outcome is None:
            return None
        passed = outcome
    else:
        pattern = next(filter(trace.holds, lesson.patterns), None)
        if pattern is None or (lesson.kind == "shape" and attempt.item.user is None and not shown):
            return None
        own = set(pattern)
        padded = any(
            step.acts and own.isdisjoint((step.literal, step.template, step.shape)) for step in trace.core
        )
        padded = padded and attempt.id not in learned_from and lesson.kind != "taught"
    return Trial(
        attempt=attempt.id,
        item=attempt.item.key,
        run=attempt.run,
        environment=attempt.environment,
        at=attempt.at,
        passed=passed,
        verified=attempt.verified,
        padded=padded,
        kin=is_kin(attempt.item, lesson, sources),
    )


def _repair_outcome(lesson: Lesson, trace: Trace, learned_here: bool) -> bool | None:
    """A repair promises that one step works after one error, not that the task passes."""
    met = (action.output for action in trace.attempt.actions if action.ok is False)
    if not (learned_here or any(shows(error, output) for output in met for error in lesson.errors)):
        return None
    runs = [step for step in trace.steps if any(step.matches(key) for (key,) in lesson.patterns)]
    return not runs[-1].failed if runs else None


def _once_each(lesson: Lesson, trials: list[Trial]) -> list[Trial]:
    """Retries are not independent, so one trial stands for an item in a run and environment.

    For steps it is the last, which says whether they worked in the end. For bare advice it is the first, as a
    later pass may be due to anything that the agent learned in between.
    """
    in_order = sorted(trials, key=_IN_ORDER)
    chosen: dict[tuple[str, str, str], Trial] = {}
    for trial in in_order if lesson.patterns else reversed(in_order):
        key = trial.item, trial.run, trial.environment
        if not trial.padded or key not in chosen or chosen[key].padded:
            chosen[key] = trial
    return sorted(chosen.values(), key=_IN_ORDER)


def _standings(trials: Sequence[Trial]) -> tuple[Standing, ...]:
    by_environment: dict[str, list[Trial]] = defaultdict(list)
    for trial in trials:
        by_environment[trial.environment].append(trial)
    standings = []
    for environment, here in sorted(by_environment.items()):
        passes = [trial for trial in here if trial.passed]
        mean, low, high = posterior(
            round(sum(trial.weight for trial in passes), 2),
            round(sum(trial.weight for trial in here if not trial.passed), 2),
        )
        standings.append(
            Standing(
                environment=environment,
                passes=len(passes),
                failures=len(here) - len(passes),
                unverified=sum(not trial.verified for trial in here),
                mean=mean,
                low=low,
                high=high,
            )
        )
    return tuple(standings)


@functools.lru_cache(maxsize=8192)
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
