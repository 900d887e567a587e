from dataclasses import replace

import pytest

from benchmarks.learning.agent import Agent, AgentParameters
from benchmarks.learning.baselines import Oracle
from benchmarks.learning.catalogue import fill
from benchmarks.learning.interface import Advice, Learner, Packet
from benchmarks.learning.metrics import pass_rate, tally
from benchmarks.learning.simulation import simulate
from benchmarks.learning.world import FIRST_RUN_AT, Verdict, World, WorldParameters

OBEDIENT = AgentParameters(
    follow_rate=1,
    adapt_rate=1,
    misled_rate=0,
    slip_rate=0,
    extra_step_rate=0,
    max_noise_commands=0,
    wrong_reflection_rate=0,
)
TASKS = {task.family.id: task for task in World(WorldParameters(runs=1), seed=0).runs[0].tasks}
TASK = TASKS["sysctl_{name}"]
FIX = f"sysctl -w {TASK.name}=0"
PASS = Verdict(passed=True, output="", at=FIRST_RUN_AT)
FAILURE = replace(PASS, passed=False)


def fixes(task):
    return [fill(fix, task.name) for fix in task.family.approaches.values()]


def showing(*procedure):
    return Packet(advice=(Advice(procedure=procedure),))


def test_it_explores_without_repeating_itself():
    agent = Agent(OBEDIENT, TASK, "luck")
    assert sorted(agent.act(Packet()).actions[0] for _ in range(6)) == sorted(fixes(TASK))


def test_it_avoids_dead_ends():
    for spared in fixes(TASK):
        dead_ends = tuple(f"uptime\n{fix}" for fix in fixes(TASK) if fix != spared)
        assert Agent(OBEDIENT, TASK, "luck").act(Packet(dead_ends=dead_ends)).actions == (spared,)


def test_it_retries_a_failed_fix_only_when_advice_adds_the_extra_step():
    agent = Agent(OBEDIENT, TASK, "luck")
    assert agent.act(showing(FIX)).followed == 0
    assert agent.act(showing("uptime", FIX)).followed is None
    assert agent.act(showing(FIX, "sysctl --system")).actions == (FIX, "sysctl --system")


@pytest.mark.parametrize("task", TASKS.values(), ids=TASKS)
def test_it_adapts_any_procedure_of_a_neighbour(task):
    for template in task.family.approaches.values():
        steps = (template, task.family.extra_step)
        move = Agent(OBEDIENT, task, "luck").act(showing(*(fill(step, "other") for step in steps)))
        assert move.actions == tuple(fill(step, task.name) for step in steps)


def test_when_it_fails_to_adapt_it_runs_the_procedure_as_shown():
    agent = Agent(replace(OBEDIENT, adapt_rate=0), TASK, "luck")
    assert agent.act(showing("sysctl -w other=0")).actions == ("sysctl -w other=0",)


def test_repeating_advice_does_not_make_it_more_persuasive():
    def follows(copies):
        packet = Packet(advice=showing(FIX).advice * copies)
        return [Agent(AgentParameters(), TASK, str(luck)).act(packet).followed == 0 for luck in range(300)]

    assert follows(5) == follows(1)
    assert sum(follows(1)) / 300 == pytest.approx(0.85, abs=0.06)


@pytest.mark.parametrize("task", TASKS.values(), ids=TASKS)
def test_a_reflection_carries_the_approach_and_drops_the_extra_step(task):
    for luck in "abcdef":
        for fix in fixes(task):
            writer = Agent(OBEDIENT, task, luck)
            writer.act(showing(fix, fill(task.family.extra_step, task.name)))
            praise, blame = (Packet(advice=(Advice(text=writer.reflect(v)),)) for v in (PASS, FAILURE))
            assert Agent(OBEDIENT, task, luck).act(praise).actions == (fix,)
            warned = Agent(OBEDIENT, task, luck).act(blame)
            assert warned.followed is None
            assert warned.actions != (fix,)


@pytest.mark.parametrize("verdict", [PASS, FAILURE])
def test_a_wrong_reflection_recommends_an_approach_that_was_not_run(verdict):
    writer = Agent(replace(OBEDIENT, wrong_reflection_rate=1), TASK, "luck")
    writer.act(showing(FIX))
    move = Agent(OBEDIENT, TASK, "luck").act(Packet(advice=(Advice(text=writer.reflect(verdict)),)))
    assert move.followed == 0
    assert move.actions != (FIX,)


def test_a_seed_fixes_the_outcomes():
    def outcomes(seed):
        world = World(WorldParameters(runs=2, tasks=30), seed)
        return list(simulate(world, AgentParameters(), Oracle(world), len))

    assert outcomes(0) == outcomes(0)
    assert outcomes(0) != outcomes(1)


def test_alone_it_passes_35_to_50_percent():
    world = World(WorldParameters(runs=4), seed=0)
    assert 0.35 < pass_rate(tally(simulate(world, AgentParameters(), Learner(), len))) < 0.5
