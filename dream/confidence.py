"""The chance that following a lesson passes, as a product of named factors. Nothing else computes one."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from dream.model import Breakage, Kind, Lesson, Trial
from dream.stages.environments import relevance
from dream.traces.steps import Trace, steps_in

LATEST_TRIALS = 80
"""No earlier one moves a lesson's pass rate."""

# What is expected of each kind before any trial, and how many trials that expectation is worth.
_PRIORS: Mapping[Kind, tuple[float, float]] = {
    "procedure": (0.45, 0.55),
    "workflow": (0.45, 1.0),
    "note": (0.5, 1.0),
    "shape": (0.3, 2.0),
    "pitfall": (0.5, 1.0),
    "repair": (0.5, 1.0),
    "requirement": (0.5, 1.0),
    "advice": (0.11, 2.0),
    "imported": (0.25, 2.0),
    "incident": (0.5, 1.0),
    "taught": (0.7, 2.0),
}
_FADE = 0.95
_OWN_FADE = 0.6
_PASS_WITH_EXTRA_STEPS = 0.3
_NEVER_CERTAIN = 0.95
_ELSEWHERE_CAP = 3.0
_MISSING_STEP = 0.08
_WITH_WAY_ROUND = 0.45
_ONE_FIX = 0.6
_FAILING_STEP = 0.6
"""For each run of it that failed."""
_WRONG_GUESS, _LET_DOWN, _LEAST_SOLVABLE = 0.05, 0.8, 0.15


class Factor(NamedTuple):
    name: str
    value: float
    reason: str


@dataclass(frozen=True, slots=True, kw_only=True)
class Situation:
    """Where a lesson would be followed."""

    environment: str = "{}"
    item: str | None = None
    nearness: float = 1.0
    """The chance that it applies to the task."""
    closeness: Mapping[str, float] = field(default_factory=dict)
    """Of other tasks to this one."""
    solvable: float = 1.0
    retries: int = 0
    """Its failures on this task that no trial counts."""
    required: frozenset[str] = frozenset()
    """The steps that every task needs here. A failure that went without one says nothing of the lesson."""
    ways_round: frozenset[str] = frozenset()
    """The programs and subcommands that are gone, and whose work a pitfall shows another way to do."""


def confidence(factors: Iterable[Factor]) -> float:
    return math.prod(each.value for each in factors)


def factors_of(lesson: Lesson, situation: Situation) -> list[Factor]:
    here, is_pooled = situation.environment, lesson.kind in ("pitfall", "requirement", "note")
    informative = _informative(lesson, situation)
    own = [] if is_pooled else [each for each in informative if each.item == situation.item]
    has_passed = any(trial.passed for trial in own)
    closeness = {} if has_passed or is_pooled else situation.closeness
    rate = pass_rate(lesson, here, closeness, situation.item if own else None, informative)
    others = _record(lesson, informative, own)
    found = [Factor("record", rate, f"{others}; recent trials here count most" if informative else others)]
    if situation.nearness < 1 and not has_passed:
        found.insert(0, Factor("task", situation.nearness, "how surely it applies to this task"))
    if (share := _untried_from_elsewhere(lesson, here)) < 1:
        found.append(Factor("environment", share, "it has never passed, and comes from another environment"))
    if lesson.kind == "requirement" and len({each.effects for each in lesson.sources}) < 2:
        found.append(Factor("variety", _ONE_FIX, "it has been needed with one kind of fix only"))
    if situation.solvable < 1 and lesson.procedure and not is_pooled:
        found.append(Factor("solvable", situation.solvable, "nothing has passed on this task yet"))
    if own:
        passes = sum(trial.passed for trial in own)
        value = _on_own_item(lesson, here, own, confidence(found), situation.retries)
        found = [Factor("record", value, f"it passed {passes} of {len(own)} times on this task; {others}")]
    if breakage := worst_breakage(lesson, here):
        why = "is not there any more" if breakage.missing else f"failed the last {breakage.failures} times"
        value = _health(breakage, lesson, here)
        if breakage.key in situation.ways_round:
            value, why = _WITH_WAY_ROUND, f"{why}, but a way round it is known"
        found.append(Factor("steps", value, f"`{breakage.step}` {why}"))
    return found


def _untried_from_elsewhere(lesson: Lesson, environment: str) -> float:
    """With no pass to go by, what counts is where it was written."""
    if any(each.passes for each in lesson.stats) or lesson.scopes:
        return 1.0
    written = {e.environment for e in lesson.examples} | {s.environment for s in lesson.sources if s.name}
    return 1.0 if "{}" in written else max(relevance(each, environment, lesson) for each in written)


def _informative(lesson: Lesson, situation: Situation) -> Sequence[Trial]:
    """Its trials, but for the failures that have another explanation."""
    lacking = situation.required.difference(*lesson.patterns) if lesson.patterns else frozenset()
    if lacking:
        lacking -= {step.exact for step in steps_in(lesson.procedure)}
    gone = lesson.kind != "pitfall" and any(e.key in situation.ways_round for e in lesson.breakages)
    if not (lacking or gone):
        return lesson.trials

    def is_explained(trial: Trial) -> bool:
        is_here = relevance(trial.environment, situation.environment, lesson) == 1
        return is_here and ((gone and trial.broke) or not lacking.issubset((*trial.beside, *trial.looks)))

    return [trial for trial in lesson.trials if trial.passed or not is_explained(trial)]


def at_its_last_pass(lesson: Lesson) -> list[Factor]:
    """For when no task is in question: as recall would weigh it on the one that it last passed."""
    last = next((trial for trial in reversed(lesson.trials) if trial.passed), None)
    if not lesson.examples:
        return []
    environment = last.environment if last else lesson.examples[0].environment
    return factors_of(lesson, Situation(environment=environment, item=last.item if last else None))


def worst_breakage(lesson: Lesson, environment: str) -> Breakage | None:
    felt = (each for each in lesson.breakages if _health(each, lesson, environment) < 1)
    return min(felt, key=lambda each: _health(each, lesson, environment), default=None)


def _health(breakage: Breakage, lesson: Lesson, environment: str) -> float:
    """What is broken in one environment says nothing of another."""
    if relevance(breakage.environment, environment, lesson) < 1:
        return 1.0
    return _MISSING_STEP if breakage.missing else max(_FAILING_STEP**breakage.failures, _MISSING_STEP)


def _record(lesson: Lesson, informative: Sequence[Trial], own: Sequence[Trial]) -> str:
    unloaded = lesson.rest.get("outcomes", {})
    passes = sum(each.passed for each in informative) - sum(each.passed for each in own)
    passes += sum(times for (_, passed, *_), times in unloaded.items() if passed)
    trials, where = len(informative) + sum(unloaded.values()) - len(own), " on other tasks" if own else ""
    if lesson.kind == "pitfall":
        return f"it was the way out {passes} of the {trials} times that the error was met"
    if lesson.kind == "note":
        return f"{passes} reads gave this answer"
    if lesson.kind == "requirement":
        return f"{trials} times, an attempt failed without it and another passed with it"
    said = f"it passed {passes} of {trials} times{where}" if trials else f"it has not been tried{where}"
    explained = len(lesson.trials) - len(informative)
    return f"{said}, apart from {explained} failures with another cause" if explained else said


def pass_rate(
    lesson: Lesson,
    environment: str,
    closeness: Mapping[str, float],
    own: str | None,
    among: Sequence[Trial] | None = None,
) -> float:
    """Among other items that the lesson applies to. Near, recent trials in this environment count most."""
    expected, worth = _PRIORS[lesson.kind]
    by_place: dict[str, list[Trial]] = defaultdict(list)
    for trial in reversed((lesson.trials if among is None else among)[-LATEST_TRIALS:]):
        if trial.item != own:
            by_place[lesson.place(trial.environment)].append(trial)
    passes, trials = expected * worth, worth
    for latest_first in by_place.values():
        passed, tried = _tally(latest_first, closeness)
        share = relevance(latest_first[0].environment, environment, lesson)
        # Any number of trials elsewhere cannot show that a lesson holds here.
        share *= 1.0 if share == 1 or not tried else min(1.0, _ELSEWHERE_CAP / tried)
        passes, trials = passes + share * passed, trials + share * tried
    return passes / trials


def _tally(latest_first: Sequence[Trial], closeness: Mapping[str, float]) -> tuple[float, float]:
    passed, tried, fade = 0.0, 0.0, 1.0
    for trial in latest_first:
        near = closeness.get(trial.item, 0.0)
        weight = _weight(trial) * fade * (0.7 + 0.5 * near if trial.similar_task else near**2)
        passed, tried = passed + weight * trial.passed, tried + weight
        fade *= _FADE if trial.similar_task else 1.0
    return passed, tried


def _on_own_item(lesson: Lesson, environment: str, own: Sequence[Trial], prior: float, retries: int) -> float:
    """Update by the item's own trials, oldest first."""
    expected_worth = _PRIORS[lesson.kind][1]
    passes, trials = prior * expected_worth, expected_worth + retries
    fades: dict[str, float] = defaultdict(lambda: 1.0)
    for trial in reversed(own):
        share, place = relevance(trial.environment, environment, lesson), lesson.place(trial.environment)
        weight = fades[place] * share * _weight(trial)
        passes, trials = passes + weight * trial.passed, trials + weight
        # Only an unbroken run of passes in this environment keeps adding up.
        if share < 1 or not (trial.passed and own[-1].passed):
            fades[place] *= _OWN_FADE
    return min(passes / trials, _NEVER_CERTAIN)


def solvable(own: Sequence[Trace], lessons: Iterable[Lesson]) -> float:
    """An item that has only ever failed may be one that nothing passes.

    A wrong guess says little about that. The failure of what works for its like says a lot.
    """
    judged = [each.attempt for each in own if each.attempt.passed is not None]
    if not judged or any(each.passed for each in judged):
        return 1.0
    let_downs = set()
    for lesson in lessons:
        proven = {each.environment for each in lesson.stats if each.passes >= max(2, 2 * each.failures)}
        tried = lesson.trials_on.get(judged[0].item.key, ()) if lesson.patterns else ()
        let_downs |= {each.attempt for each in tried if lesson.place(each.environment) in proven}
    return max(1 / (1 + _WRONG_GUESS * len(judged) + _LET_DOWN * len(let_downs)), _LEAST_SOLVABLE)


def _weight(trial: Trial) -> float:
    return trial.weight * (_PASS_WITH_EXTRA_STEPS if trial.had_extra_steps and trial.passed else 1.0)
