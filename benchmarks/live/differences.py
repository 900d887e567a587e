"""Differences between two arms on the same tasks, with 95% intervals."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from benchmarks.learning.metrics import estimate


@dataclass(frozen=True)
class Difference:
    mean: float
    interval: tuple[float, float] | None


def in_passes(wins: int, losses: int, tasks: int) -> Difference:
    """Of pass rates. `wins` and `losses` are the tasks that only one of the arms passed.

    The interval is Agresti and Min's, which adds half a task to each of the four cells. The plain one has no
    width where the arms always agree.
    """
    count = tasks + 2
    centre = (wins - losses) / count
    margin = 1.96 * math.sqrt(wins + losses + 1 - (wins - losses) ** 2 / count) / count
    return Difference((wins - losses) / tasks, (max(centre - margin, -1), min(centre + margin, 1)))


def in_means(ours: Sequence[float], theirs: Sequence[float]) -> Difference:
    """By Student's t on each task's difference."""
    found = estimate([first - second for first, second in zip(ours, theirs, strict=True)])
    assert found, "there are no tasks"
    mean, margin = found.mean, found.margin
    return Difference(mean, None if margin is None else (mean - margin, mean + margin))
