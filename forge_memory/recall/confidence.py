"""The chance that following a lesson passes here: that it applies, times that it works where it applies."""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from dream.environments import relevance
from dream.model import Kind, Lesson, Trial
from dream.steps import Trace

# What is expected of each kind before any trial, and how many trials that expectation is worth.
_PRIORS: Mapping[Kind, tuple[float, float]] = {
    "procedure": (0.45, 0.55),
    "shape": (0.3, 2.0),
    "repair": (0.5, 1.0),
    "advice": (0.11, 2.0),
    "imported": (0.25, 2.0),
    "incident": (0.5, 1.0),
    "taught": (0.7, 2.0),
}
_LATEST_TRIALS = 80
_FADE = 0.95
_OWN_FADE = 0.6
_STREAK_FADE = 0.4
_PADDED_PASS = 0.3
_NEVER_CERTAIN = 0.95
_ELSEWHERE_CAP = 3.0


def pass_rate(lesson: Lesson, environment: str, closeness: Mapping[str, float], own: str | None) -> float:
    """Among other items that the lesson applies to. Near, recent trials in this environment count most."""
    expected, worth = _PRIORS[lesson.kind]
    by_environment: dict[str, list[Trial]] = defaultdict(list)
    for trial in reversed(lesson.trials[-_LATEST_TRIALS:]):
        if trial.item != own:
            by_environment[trial.environment].append(trial)
    passes, trials = expected * worth, worth
    for there, latest_first in by_environment.items():
        passed, tried = _tally(latest_first, closeness)
        share = relevance(there, environment, lesson)
        # Any number of trials elsewhere cannot show that a lesson holds here.
        share *= 1.0 if share == 1 or not tried else min(1.0, _ELSEWHERE_CAP / tried)
        passes, trials = passes + share * passed, trials + share * tried
    return passes / trials


def _tally(latest_first: Sequence[Trial], closeness: Mapping[str, float]) -> tuple[float, float]:
    passed = tried = 0.0
    fade, before_streak = 1.0, _before_streak(latest_first)
    for trial in latest_first:
        near = closeness.get(trial.item, 0.0)
        if trial.kin and trial.passed and not passed:
            fade *= before_streak
        weight = _weight(trial) * fade * (0.7 + 0.5 * near if trial.kin else near**2)
        passed, tried = passed + weight * trial.passed, tried + weight
        fade *= _FADE if trial.kin else 1.0
    return passed, tried


def _before_streak(latest_first: Iterable[Trial]) -> float:
    """What earlier passes are still worth. After failure upon failure, the target has probably changed."""
    alike = (trial for trial in latest_first if trial.kin)
    streak = sum(1 for _ in itertools.takewhile(lambda trial: not trial.passed, alike))
    return _STREAK_FADE ** max(streak - 2, 0)


def on_own_item(lesson: Lesson, environment: str, own: Sequence[Trial], prior: float, retries: int) -> float:
    """Update by the item's own trials, oldest first. `retries` are failures that no trial counts."""
    expected_worth = _PRIORS[lesson.kind][1]
    passes, trials, fade = prior * expected_worth, expected_worth + retries, 1.0
    if own and own[-1].passed:
        since = itertools.takewhile(lambda trial: trial.at > own[-1].at, reversed(lesson.trials))
        fade = _before_streak(trial for trial in since if trial.environment == own[-1].environment) ** 2
    fades = dict.fromkeys((trial.environment for trial in own), fade)
    for trial in reversed(own):
        share = relevance(trial.environment, environment, lesson)
        weight = fades[trial.environment] * share * _weight(trial)
        passes, trials = passes + weight * trial.passed, trials + weight
        # Only an unbroken run of passes in this environment keeps adding up.
        if share < 1 or not (trial.passed and own[-1].passed):
            fades[trial.environment] *= _OWN_FADE
    return min(passes / trials, _NEVER_CERTAIN)


def solvable(own: Sequence[Trace], lessons: Iterable[Lesson]) -> float:
    """An item that has only ever failed may be one that nothing passes.

    A wrong guess says little about that. The failure of what works for its like says a lot.
    """
    if not own or any(each.attempt.passed for each in own):
        return 1.0
    attempts, let_downs = {each.attempt.id for each in own}, set()
    for lesson in lessons:
        proven = {each.environment for each in lesson.standings if each.passes >= max(2, 2 * each.failures)}
        if lesson.procedure and proven:
            let_downs |= {
                t.attempt for t in lesson.trials if t.attempt in attempts and t.environment in proven
            }
    return max(1 / (1 + 0.05 * len(own) + 0.8 * len(let_downs)), 0.15)


def _weight(trial: Trial) -> float:
    return trial.weight * (_PADDED_PASS if trial.padded and trial.passed else 1.0)
