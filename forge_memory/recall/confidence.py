"""The chance that following a lesson passes here: that it applies, times that it works where it applies."""

import itertools
from collections.abc import Mapping, Sequence

from dream.environments import differences, relevance
from dream.model import Kind, Lesson, Trial
from dream.steps import Trace

# What is expected of each kind before any trial, and how many trials that expectation is worth.
_PRIORS: Mapping[Kind, tuple[float, float]] = {
    "procedure": (0.4, 0.6),
    "shape": (0.3, 2.0),
    "repair": (0.5, 1.0),
    "advice": (0.15, 2.0),
    "imported": (0.25, 2.0),
    "incident": (0.5, 1.0),
    "taught": (0.7, 2.0),
}
_LATEST_TRIALS = 80
_FADE = 0.95
_OWN_FADE = 0.6
_PADDED_PASS = 0.3
_NEVER_CERTAIN = 0.95
_ELSEWHERE_CAP = 3.0


def pass_rate(lesson: Lesson, environment: str, closeness: Mapping[str, float], own: str | None) -> float:
    """Among other items that the lesson applies to. Near, recent trials in this environment count most."""
    expected, worth = _PRIORS[lesson.kind]
    by_environment: dict[str, list[float]] = {}
    for trial in reversed(lesson.trials[-_LATEST_TRIALS:]):
        if trial.item == own:
            continue
        tally = by_environment.setdefault(trial.environment, [0.0, 0.0, 1.0])
        near = closeness.get(trial.item, 0.0)
        weight = _weight(trial) * tally[2] * (0.7 + 0.5 * near if trial.kin else near**2)
        tally[0] += weight * trial.passed
        tally[1] += weight
        tally[2] *= _FADE if trial.kin else 1.0
    passes, trials = expected * worth, worth
    for there, (passed, tried, _) in by_environment.items():
        share = relevance(there, environment, lesson)
        # Any number of trials elsewhere cannot show that a lesson holds here.
        share *= 1.0 if share == 1 or not tried else min(1.0, _ELSEWHERE_CAP / tried)
        passes, trials = passes + share * passed, trials + share * tried
    return passes / trials


def on_own_item(lesson: Lesson, environment: str, own: Sequence[Trial], prior: float, retries: int) -> float:
    """Update by the item's own trials, oldest first. `retries` are failures beyond the one that a trial counts."""
    expected_worth = _PRIORS[lesson.kind][1]
    passes, trials, fade = prior * expected_worth, expected_worth + retries, 1.0
    if own and own[-1].passed:
        # If it has since failed on other items time after time, the target has probably changed.
        fade = _OWN_FADE ** (2 * max(_losing_streak(lesson, own[-1]) - 1, 0))
    for trial in reversed(own):
        share = relevance(trial.environment, environment, lesson)
        passes += fade * share * _weight(trial) * trial.passed
        trials += fade * share * _weight(trial)
        # A failure, and anything before a change of fortune, fades behind what came after it.
        if share == 1 and not (trial.passed and own[-1].passed):
            fade *= _OWN_FADE
    return min(passes / trials, _NEVER_CERTAIN)


def _losing_streak(lesson: Lesson, since: Trial) -> int:
    later = itertools.takewhile(lambda trial: trial.at > since.at, reversed(lesson.trials))
    alike = (trial for trial in later if trial.kin and trial.environment == since.environment)
    return sum(1 for _ in itertools.takewhile(lambda trial: not trial.passed, alike))


def difficulty(own: Sequence[Trace], environment: str) -> float:
    """An item that has only ever failed may be one that nothing passes."""
    outcomes = [each.attempt.passed for each in own if not differences(each.attempt.environment, environment)]
    return 1.0 if any(outcomes) else max(1 / (1 + 0.1 * len(outcomes)), 0.5)


def _weight(trial: Trial) -> float:
    return trial.weight * (_PADDED_PASS if trial.padded and trial.passed else 1.0)
