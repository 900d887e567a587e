import math

import pytest

from benchmarks.live.differences import in_means, in_passes
from benchmarks.live.interface import spread


@pytest.mark.parametrize(("win", "loss"), [(0.05, 0.05), (0.2, 0.1), (0.4, 0.02)])
def test_the_interval_for_passes_covers_the_truth_about_95_times_in_100(win, loss):
    tasks, covered = 30, 0.0
    for wins in range(tasks + 1):
        for losses in range(tasks - wins + 1):
            low, high = in_passes(wins, losses, tasks).interval
            ways = math.comb(tasks, wins) * math.comb(tasks - wins, losses)
            chance = ways * win**wins * loss**losses * (1 - win - loss) ** (tasks - wins - losses)
            covered += chance * (low <= win - loss <= high)
    assert 0.92 < covered < 0.995


def test_arms_that_always_agree_still_leave_doubt():
    difference = in_passes(0, 0, 30)
    assert (difference.mean, difference.interval) == (0, pytest.approx((-0.061, 0.061), abs=0.001))


def test_costs_are_compared_task_by_task():
    difference = in_means([11, 102, 1003], [10, 100, 1000])
    assert (difference.mean, difference.interval) == (2, pytest.approx((-0.48, 4.48), abs=0.01))
    assert in_means([3], [1]).interval is None


@pytest.mark.parametrize(("limit", "kept"), [(None, "abcdef"), (9, "abcdef"), (3, "bdf"), (1, "d")])
def test_a_limit_keeps_tasks_from_all_over(limit, kept):
    assert spread("abcdef", limit) == list(kept)
