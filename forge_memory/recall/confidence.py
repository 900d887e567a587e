"""The chance that following a lesson passes here: that it applies, times that it works where it applies."""

from collections.abc import Mapping, Sequence

from dream.environments import relevance
from dream.model import Kind, Lesson, Trial

# What is expected of each kind before any trial, and how many trials that expectation is worth.
_PRIORS: Mapping[Kind, tuple[float, float]] = {
    "procedure": (0.4, 0.6),
    "shape": (0.3, 2.0),
    "repair": (0.5, 1.0),
    "advice": (0.25, 2.0),
    "imported": (0.25, 2.0),
    "incident": (0.5, 1.0),
    "taught": (0.7, 2.0),
}
_LATEST_TRIALS = 80
_FADE = 0.95
_OWN_FADE = 0.6
_PADDED_PASS = 0.3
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
    for trial in reversed(own):
        share = relevance(trial.environment, environment, lesson)
        passes += fade * share * _weight(trial) * trial.passed
        trials += fade * share * _weight(trial)
        fade *= _OWN_FADE if (share == 1 and trial.passed != own[-1].passed) or not trial.passed else 1.0
    return passes / trials


def _weight(trial: Trial) -> float:
    return trial.weight * (_PADDED_PASS if trial.padded and trial.passed else 1.0)
