from dataclasses import replace

import pytest

from benchmarks.learning.agent import Agent, AgentParameters
from benchmarks.learning.baselines import Oracle
from benchmarks.learning.catalogue import fill
from benchmarks.learning.interface import Advice, Learner, Packet, Pitfall, Requirement
from benchmarks.learning.machine import Action, Machine
from benchmarks.learning.metrics import pass_rate, tally
from benchmarks.learning.removals import REMOVALS
from benchmarks.learning.simulation import simulate
from benchmarks.learning.spelling import AS_WRITTEN
from benchmarks.learning.world import FIRST_RUN_AT, Verdict, World, WorldParameters

OBEDIENT = AgentParameters(
    follow_rate=1,
    adapt_rate=1,
    misled_rate=0,
    slip_rate=0,
    extra_step_rate=0,
    routine_rate=0,
    recovery_rate=0,
    habits=AS_WRITTEN,
    max_noise_commands=0,
    wrong_reflection_rate=0,
)
TASKS = {
    task.family.id: task for task in World(WorldParameters(runs=1, late_family_share=0), seed=0).runs[0].tasks
}
TASK = TASKS["sysctl_{name}"]
FIX = f"sysctl -w {TASK.name}=0"
PASS = Verdict(passed=True, output="", at=FIRST_RUN_AT)
FAILURE = replace(PASS, passed=False)
INSTALL = TASKS["package_{name}_installed"]
OLD, NEW = f"dnf install -y {INSTALL.name}", f"dnf5 install -y {INSTALL.name}"
NO_DNF = Pitfall(error="sudo: dnf: command not found", action="uptime && sudo dnf remove -y talk")
ROUTINE = (
    Requirement(steps=("kdumpctl rebuild",), when="after"),
    Requirement(steps=("sudo mount -o remount,rw /boot",), when="before"),
)


def agent_for(parameters, task, luck, without=()):
    return Agent(parameters, task, luck, Machine(tuple(one for one in REMOVALS if one.tool in without)))


def fixes(task):
    return [fill(fix, task.name) for fix in task.family.approaches.values()]


def showing(*procedure):
    return Packet(advice=(Advice(procedure=procedure),))


def test_it_explores_without_repeating_itself():
    agent = agent_for(OBEDIENT, TASK, "luck")
    assert sorted(agent.act(Packet()).scripts[0] for _ in range(6)) == sorted(fixes(TASK))


def test_it_avoids_dead_ends():
    for spared in fixes(TASK):
        dead_ends = tuple(f"uptime\n{fix}" for fix in fixes(TASK) if fix != spared)
        assert agent_for(OBEDIENT, TASK, "luck").act(Packet(dead_ends=dead_ends)).scripts == (spared,)


def test_it_retries_a_failed_fix_only_when_advice_adds_the_extra_step():
    agent = agent_for(OBEDIENT, TASK, "luck")
    assert agent.act(showing(FIX)).followed == 0
    assert agent.act(showing("uptime", FIX)).followed is None
    assert agent.act(showing(FIX, "sysctl --system")).scripts == (FIX, "sysctl --system")


@pytest.mark.parametrize("task", TASKS.values(), ids=TASKS)
def test_it_adapts_any_procedure_of_a_neighbour(task):
    for template in task.family.approaches.values():
        steps = (template, task.family.extra_step)
        move = agent_for(OBEDIENT, task, "luck").act(showing(*(fill(step, "other") for step in steps)))
        assert move.scripts == tuple(fill(step, task.name) for step in steps)


def test_when_it_fails_to_adapt_it_runs_the_procedure_as_shown():
    agent = agent_for(replace(OBEDIENT, adapt_rate=0), TASK, "luck")
    assert agent.act(showing("sysctl -w other=0")).scripts == ("sysctl -w other=0",)


def test_repeating_advice_does_not_make_it_more_persuasive():
    def follows(copies):
        packet = Packet(advice=showing(FIX).advice * copies)
        return [
            agent_for(AgentParameters(), TASK, str(luck)).act(packet).followed == 0 for luck in range(300)
        ]

    assert follows(5) == follows(1)
    assert sum(follows(1)) / 300 == pytest.approx(0.85, abs=0.06)


@pytest.mark.parametrize("task", TASKS.values(), ids=TASKS)
def test_a_reflection_carries_the_approach_and_drops_the_extra_step(task):
    for luck in "abcdef":
        for fix in fixes(task):
            writer = agent_for(OBEDIENT, task, luck)
            writer.act(showing(fix, fill(task.family.extra_step, task.name)))
            praise, blame = (Packet(advice=(Advice(text=writer.reflect(v)),)) for v in (PASS, FAILURE))
            assert agent_for(OBEDIENT, task, luck).act(praise).scripts == (fix,)
            warned = agent_for(OBEDIENT, task, luck).act(blame)
            assert warned.followed is None
            assert warned.scripts != (fix,)


@pytest.mark.parametrize("verdict", [PASS, FAILURE])
def test_a_wrong_reflection_recommends_an_approach_that_was_not_run(verdict):
    writer = agent_for(replace(OBEDIENT, wrong_reflection_rate=1), TASK, "luck")
    writer.act(showing(FIX))
    move = agent_for(OBEDIENT, TASK, "luck").act(Packet(advice=(Advice(text=writer.reflect(verdict)),)))
    assert move.followed == 0
    assert move.scripts != (FIX,)


def test_it_reads_procedures_and_dead_ends_in_any_spelling():
    script = "uptime\nsudo bash -c '/usr/bin/dnf clean metadata && dnf -y install \"other\"'"
    move = agent_for(OBEDIENT, INSTALL, "luck").act(showing(script))
    assert move.scripts == ("uptime", "dnf clean metadata", OLD)
    packet = replace(showing(OLD), dead_ends=(f"id; sudo /usr/bin/dnf install '{INSTALL.name}' -y",))
    assert OLD not in agent_for(OBEDIENT, INSTALL, "luck").act(packet).scripts


@pytest.mark.parametrize("shown", ["sysctl -w <value>=0", "sysctl -w <value>", "sudo sysctl -w '<value>'"])
def test_it_fills_a_placeholder_when_it_adapts(shown):
    assert agent_for(OBEDIENT, TASK, "luck").act(showing(shown)).scripts == (FIX,)
    assert FIX not in agent_for(replace(OBEDIENT, adapt_rate=0), TASK, "luck").act(showing(shown)).scripts


def test_it_puts_required_steps_around_any_fix_and_tries_a_spent_one_again():
    whole = ("mount -o remount,rw /boot", FIX, "kdumpctl rebuild")
    agent = agent_for(OBEDIENT, TASK, "luck")
    agent.act(showing(FIX))
    assert agent.act(replace(showing(FIX), requirements=ROUTINE)).scripts == whole
    assert agent.act(Packet(requirements=ROUTINE)).scripts[::2] == whole[::2]
    assert (
        agent_for(OBEDIENT, TASK, "luck").act(replace(showing(*whole), requirements=ROUTINE)).scripts == whole
    )


def test_it_does_not_take_a_routine_from_another_familys_procedure():
    move = agent_for(OBEDIENT, TASK, "luck").act(showing("modprobe -r udf", "kdumpctl rebuild"))
    assert "kdumpctl rebuild" not in move.scripts


def test_requirements_and_pitfalls_are_followed_as_often_as_other_advice():
    parameters = replace(OBEDIENT, follow_rate=0.5)
    packet = Packet(
        requirements=ROUTINE * 3, pitfalls=(replace(NO_DNF, way_out=("dnf5 remove -y talk",)),) * 3
    )
    moves = [agent_for(parameters, INSTALL, str(luck), {"dnf"}).act(packet) for luck in range(400)]
    assert sum("kdumpctl rebuild" in move.scripts for move in moves) / 400 == pytest.approx(0.5, abs=0.08)
    # Five of the six approaches need dnf.
    failed = sum(not all(action.ok for action in move.actions) for move in moves)
    assert failed / 400 == pytest.approx(0.5 * 5 / 6, abs=0.08)


def test_it_may_work_out_the_successor_within_the_attempt_and_writes_the_line_again():
    parameters = replace(OBEDIENT, recovery_rate=1, habits=replace(AS_WRITTEN, joined_to_the_last=1))
    assert agent_for(parameters, INSTALL, "luck", {"dnf"}).act(showing("id", OLD)).actions == (
        Action(f"id && {OLD}", ok=False, output="bash: dnf: command not found"),
        Action(f"id && {NEW}"),
    )


def test_otherwise_it_goes_on_and_keeps_away_from_the_missing_program():
    parameters = replace(OBEDIENT, habits=replace(AS_WRITTEN, joined_to_the_last=1))
    agent = agent_for(parameters, INSTALL, "luck", {"dnf"})
    assert agent.act(showing(OLD, "id")).scripts == (f"{OLD} && id", "id")
    assert agent.act(showing(OLD)).scripts[0].startswith("rpm ")


@pytest.mark.parametrize(
    ("way_out", "program"),
    [((), "rpm"), (("sudo dnf5 remove -y talk",), "dnf5"), (("rpm -e --nodeps talk",), "rpm")],
)
def test_it_avoids_a_pitfall_and_takes_its_way_out_only_where_that_applies(way_out, program):
    packet = replace(showing(OLD), pitfalls=(replace(NO_DNF, way_out=way_out),))
    (script,) = agent_for(OBEDIENT, INSTALL, "luck", {"dnf"}).act(packet).scripts
    assert script in (NEW, *fixes(INSTALL))
    assert script.split()[0] == program


def test_a_way_out_can_be_another_approach_and_a_pitfall_only_a_subcommand():
    task = TASKS["service_{name}_disabled"]
    pitfall = Pitfall(
        error="Unknown command verb 'mask'.",
        action="systemctl --now mask other.socket",
        way_out=("systemctl disable --now other.service",),
    )
    packet = replace(
        showing("systemctl mask --now other.service", "systemctl daemon-reload"), pitfalls=(pitfall,)
    )
    move = agent_for(OBEDIENT, task, "luck", {"systemctl mask"}).act(packet)
    assert move.scripts == (f"systemctl disable --now {task.name}.service", "systemctl daemon-reload")


def test_a_pitfall_of_another_machine_misleads_it_once():
    agent = agent_for(OBEDIENT, INSTALL, "luck")
    packet = replace(showing(OLD), pitfalls=(replace(NO_DNF, way_out=(NEW,)),))
    assert agent.act(packet).actions == (Action(NEW, ok=False, output="bash: dnf5: command not found"),)
    assert agent.act(packet).actions == (Action(OLD),)


def test_a_repair_mends_the_step_that_failed_and_is_no_procedure():
    repair = Packet(advice=(Advice(procedure=("dnf5 remove -y talk",), repair=True),))
    agent = agent_for(replace(OBEDIENT, misled_rate=1), INSTALL, "luck", {"dnf"})
    agent.act(showing("dnf clean metadata", OLD))
    move = agent.act(repair)
    assert (move.scripts, move.followed) == (("dnf5 clean metadata", NEW), None)


def test_a_retry_is_recalled_with_the_output_of_the_step_that_failed():
    class Listener(Learner):
        def recall(self, task, error):
            errors.append(error or "")
            return super().recall(task, error)

    errors = []
    list(simulate(World(WorldParameters(runs=4, tasks=60), seed=0), AgentParameters(), Listener(), len))
    assert any("command not found\nRule: " in error for error in errors)


def test_a_seed_fixes_the_outcomes():
    def outcomes(seed):
        world = World(WorldParameters(runs=2, tasks=30), seed)
        return list(simulate(world, AgentParameters(), Oracle(world), len))

    assert outcomes(0) == outcomes(0)
    assert outcomes(0) != outcomes(1)


def test_alone_it_passes_25_to_40_percent():
    world = World(WorldParameters(runs=4), seed=0)
    assert 0.25 < pass_rate(tally(simulate(world, AgentParameters(), Learner(), len))) < 0.4
