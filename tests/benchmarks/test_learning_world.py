from collections import Counter
from dataclasses import replace
from itertools import pairwise

import pytest

from benchmarks.learning.catalogue import FAMILIES, NAME
from benchmarks.learning.world import World, WorldParameters


@pytest.fixture(scope="module")
def world():
    return World(WorldParameters(), seed=0)


def solvable(world):
    for run in world.runs:
        for position, task in enumerate(run.tasks):
            if position not in run.outage and not world.is_hopeless(task):
                yield run, position, task


def test_a_seed_fixes_the_world(world):
    assert World(WorldParameters(), seed=0).runs == world.runs
    assert World(WorldParameters(), seed=1).runs != world.runs


def test_ten_runs_of_270_tasks_in_27_families_and_9_categories(world):
    assert len(world.runs) == 10
    for run in world.runs:
        assert len({task.id for task in run.tasks}) == len({task.title for task in run.tasks}) == 270
        assert list(Counter(task.family for task in run.tasks).values()) == [10] * 27
    assert list(Counter(family.category for family in world.families).values()) == [3] * 9


def test_every_run_brings_tasks_never_seen_before(world):
    seen = {task.id for task in world.runs[0].tasks}
    for run in world.runs[1:]:
        ids = {task.id for task in run.tasks}
        assert len(ids - seen) == 27
        seen |= ids


def test_a_world_larger_than_its_vocabulary_keeps_ids_apart():
    (run,) = World(WorldParameters(runs=1, tasks=1200), seed=0).runs
    assert len({task.id for task in run.tasks}) == 1200


def test_environments_alternate_and_disagree_on_a_third_of_the_families(world):
    first, second = world.runs[:2]
    assert first.environment != second.environment
    assert [run.environment for run in world.runs] == [first.environment, second.environment] * 5
    disputed = {t.family for t in first.tasks if world.solution(first, t) != world.solution(second, t)}
    assert len(disputed) == 9


def test_a_third_of_the_families_have_fixes_without_the_tasks_name():
    named = Counter(sum(NAME in fix for fix in family.approaches.values()) for family in FAMILIES)
    assert named == {6: 18, 0: 9}


def test_outages_fail_forty_tasks_in_a_row_whatever_is_done(world):
    assert sorted(len(run.outage) for run in world.runs) == [0] * 7 + [40] * 3
    for run in world.runs:
        for position in run.outage:
            verdict = world.verify(run, position, 0, world.solution(run, run.tasks[position]))
            assert not verdict.passed
            assert run.tasks[position].id not in verdict.output


def test_hopeless_tasks_never_pass(world):
    verdicts = [
        world.verify(run, position, 0, world.solution(run, task)).passed
        for run in world.runs
        for position, task in enumerate(run.tasks)
        if world.is_hopeless(task)
    ]
    assert 0.05 < len(verdicts) / 2700 < 0.15
    assert not any(verdicts)


def test_the_verifier_errs_both_ways_at_its_stated_rates(world):
    right = [world.verify(run, at, 0, world.solution(run, task)).passed for run, at, task in solvable(world)]
    wrong = [world.verify(run, at, 0, ["uptime"]).passed for run, at, _ in solvable(world)]
    assert sum(right) / len(right) == pytest.approx(0.95, abs=0.015)
    assert sum(wrong) / len(wrong) == pytest.approx(0.01, abs=0.007)


def test_a_fix_fails_without_its_needed_step_and_noise_is_harmless():
    world = World(replace(WorldParameters(runs=1), false_failure_rate=0, false_pass_rate=0), seed=0)
    assert len(world.needing_step) == 11
    for run, position, task in solvable(world):
        solution = world.solution(run, task)
        assert len(solution) == (2 if task.family in world.needing_step else 1)
        assert world.verify(run, position, 0, ["df -h", *solution]).passed
        assert not world.verify(run, position, 0, solution[1:]).passed
        assert not world.verify(run, position, 0, solution[:-1]).passed


def test_time_only_moves_forward(world):
    times = [
        world.verify(run, position, attempt, []).at
        for run in world.runs[:2]
        for position in range(len(run.tasks))
        for attempt in range(4)
    ]
    assert all(before < after for before, after in pairwise(times))
