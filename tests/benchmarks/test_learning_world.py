from collections import Counter
from dataclasses import replace
from itertools import pairwise

import pytest

from benchmarks.learning.catalogue import FAMILIES, NAME
from benchmarks.learning.machine import Machine
from benchmarks.learning.removals import REMOVALS
from benchmarks.learning.shell import commands
from benchmarks.learning.world import World, WorldParameters

EXACT = WorldParameters(false_failure_rate=0, false_pass_rate=0)
STILL = replace(EXACT, late_family_share=0, routine_category_share=0, broken_family_share=0)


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
    assert list(Counter(task.family for task in world.runs[-1].tasks).values()) == [10] * 27
    assert list(Counter(family.category for family in world.families).values()) == [3] * 9


def test_every_run_brings_tasks_never_seen_before():
    world = World(STILL, seed=0)
    seen = {task.id for task in world.runs[0].tasks}
    for run in world.runs[1:]:
        ids = {task.id for task in run.tasks}
        assert len(ids - seen) == 27
        seen |= ids


def test_a_world_larger_than_its_vocabulary_keeps_ids_apart():
    (run,) = World(WorldParameters(runs=1, tasks=1200), seed=0).runs
    assert len({task.id for task in run.tasks}) == 1200


def test_environments_alternate_and_disagree_on_a_third_of_the_families():
    world = World(STILL, seed=0)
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
    world = World(replace(STILL, runs=1), seed=0)
    assert len(world.needing_step) == 11
    for run, position, task in solvable(world):
        solution = world.solution(run, task)
        assert len(solution) == (2 if task.family in world.needing_step else 1)
        assert world.verify(run, position, 0, ["df -h", *solution]).passed
        assert not world.verify(run, position, 0, solution[1:]).passed
        assert not world.verify(run, position, 0, solution[:-1]).passed


def test_a_fifth_of_the_families_first_appear_in_later_runs(world):
    present = [{task.family for task in run.tasks} for run in world.runs]
    assert (len(present[0]), len(present[-1])) == (22, 27)
    assert all(earlier <= later for earlier, later in pairwise(present))


def test_every_task_of_a_category_needs_its_routine_and_on_the_right_side_of_the_fix():
    world, families = World(replace(EXACT, runs=4), seed=0), set()
    for run, position, task in solvable(world):
        if routine := run.routines.get(task.category):
            families.add(task.family)
            own = [step for step in world.solution(run, task) if step not in routine.before + routine.after]
            assert world.verify(run, position, 0, [*routine.before, *own, *routine.after]).passed
            assert not world.verify(run, position, 0, own).passed
            assert not world.verify(run, position, 0, [*routine.after, *own, *routine.before]).passed
    assert list(Counter(family.category for family in families).values()) == [3] * 4


def test_routines_and_removals_hold_in_one_environment_or_in_both():
    worlds = [World(WorldParameters(runs=4, tasks=120), seed) for seed in range(5)]
    assert {len(reach.environments) for one in worlds for _, reach in one.routines.values()} == {1, 2}
    assert {len(reach.environments) for one in worlds for reach in one.removals.values()} == {1, 2}


@pytest.mark.parametrize("seed", range(5))
def test_a_removal_breaks_right_fixes_and_leaves_every_task_solvable(seed):
    world, broken = World(replace(EXACT, runs=4), seed), set()
    assert world.runs[0].machine == world.runs[1].machine == Machine()
    for run, position, task in solvable(world):
        now, once = world.solution(run, task), world.solution(replace(run, machine=Machine()), task)
        assert all(run.machine.run(step).ok for step in now)
        assert world.verify(run, position, 0, now).passed
        if not set(now) <= set(once):
            broken.add(task.family)
            assert not all(run.machine.run(step).ok for step in once)
            assert not world.verify(run, position, 0, once).passed
    assert len(broken) >= 6


def test_every_family_keeps_an_approach_whatever_is_removed():
    for family in FAMILIES:
        assert any(map(Machine(REMOVALS).equivalent, commands(*family.approaches.values())))


def test_time_only_moves_forward(world):
    times = [
        world.verify(run, position, attempt, []).at
        for run in world.runs[:2]
        for position in range(len(run.tasks))
        for attempt in range(4)
    ]
    assert all(before < after for before, after in pairwise(times))
