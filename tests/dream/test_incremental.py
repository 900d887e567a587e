"""A pass goes on from what earlier ones worked out: it reads little, and ends where reading all would."""

import itertools
import random
from dataclasses import replace

import pytest

from benchmarks.dreaming.workload import Workload
from dream import batch
from dream.lessons import identity
from dream.lessons.sources import findings
from dream.text.reflections import advice_id, same_advice
from dream.traces.steps import trace
from tests.dream.world import World, item

ADVICE = (
    "Check the lock file of the worker first",
    "Always check the lock file of the main worker first",
    "Check the lock file of the busy worker first",
    "Use newctl for {}",
    "Run whoami before newctl",
    None,
    None,
)


def at_once(world):
    fresh = World()
    for attempt in world.counting():
        fresh.put(attempt)
    return fresh.present()


@pytest.fixture
def parsed(monkeypatch):
    found = []
    monkeypatch.setattr(batch, "trace", lambda attempt: found.append(attempt) or trace(attempt))
    return found


@pytest.mark.parametrize("seed", range(25))
def test_a_history_that_only_grows_is_dreamt_step_by_step_as_at_once(seed):
    dice, world, served = random.Random(seed), World(), [advice_id(ADVICE[1], None)]
    for step in range(12):
        for _ in range(dice.randint(1, 7)):
            name = dice.choice(("ant", "bee", "cow", "dog"))
            actions = [*dice.sample(("whoami", "ls"), dice.randint(0, 2))]
            actions += [dice.choice(("newctl {}", "newctl {}", "newctl ant", "oldctl")).format(name)]
            actions += ["touch stamp"] * (dice.random() < 0.3)
            said = dice.choice(ADVICE)
            attempt = world.record(
                item(
                    name, f"{'Mend' if name < 'd' else 'Tune up'} {name}", user="u" if name == "cow" else None
                ),
                actions,
                dice.random() < (0.8 if "whoami" in actions else 0.2),
                run=f"run-{step // 2}",
                env={"os": dice.choice("112")},
                reflection=said and said.format(name),
                score=dice.choice((None, None, 0.5)),
                shown=(dice.choice(served),),
            )
            served += [each.source.name for each in findings(trace(attempt), (), None)]
        world.dream()
    assert world.present() == at_once(world)


def test_the_simulated_history_is_dreamt_run_by_run_as_at_once():
    world = World()
    for run in Workload(items=34, runs=5).runs():
        for attempt in run:
            world.put(attempt)
        world.dream()
    assert world.present("incident")
    assert world.present() == at_once(world)


@pytest.mark.parametrize("seed", range(30))
def test_incidents_are_the_same_wherever_dreams_fall(seed, monkeypatch):
    monkeypatch.setattr("dream.stages.incidents.RECENT", 8)
    dice, world = random.Random(seed), World()
    for _ in range(8):
        output = dice.choice(("disk is full", "the widget error", "the gadget error"))
        failing = dice.choice((0.1, 0.4, 1))
        for _ in range(dice.randint(2, 12)):
            world.record(
                f"t{dice.randrange(9)}", [f"fix {dice.random()}"], dice.random() > failing, output=output
            )
            if dice.random() < 0.3:
                world.dream()
    assert world.present() == at_once(world)


def steady(runs):
    world = World()
    for run in range(runs):
        for name in ("ant", "bee", "cow"):
            on, fields = item(name, f"Mend {name}"), {"run": f"run-{run}"}
            world.record(on, [f"oldctl {name}"], False, reflection=f"Check job {run} first", **fields)
            world.record(
                on, ["ls", f"newctl {name}"], True, reflection=f"newctl mended it, take {run}", **fields
            )
        if run == runs - 2:
            world.dream()
    return world


def test_ten_times_the_runs_are_no_more_to_read(parsed, monkeypatch):
    counts = []
    for runs in (5, 50):
        world = steady(runs)
        parsed.clear()
        monkeypatch.setattr(world, "timeline", None)
        assert {change.what for change in world.dream()} >= {"created"}
        counts.append(len(parsed))
        assert len(world.with_step("newctl").trials) == 3 * runs
    assert counts[1] <= counts[0] + 1 < 20


def test_a_late_verdict_takes_credit_back_from_a_lesson_that_went_on():
    world = steady(5)
    world.dream()
    first_pass = world.recorded["a0002"]
    world.put(replace(first_pass, passed=False))
    assert [trial.passed for trial in world.with_step("newctl").trials] == [False] + [True] * 14
    assert world.present() == at_once(world)


def test_deriving_everything_again_takes_in_what_is_pending_too():
    world = steady(5)
    world.read_again()
    assert world.present() == at_once(world)


def test_texts_of_one_mould_are_not_each_compared_with_each(monkeypatch):
    compared, names = [], ["".join(each) for each in itertools.product("bcdfgh", "aeiou", "klmnp")]
    monkeypatch.setattr(identity, "same_advice", lambda *texts: compared.append(texts) or same_advice(*texts))
    world = World()
    for name in names:
        world.record("t", [], False, reflection=f"Check the lock file of the busy {name}x worker queue first")
    assert len(world.present()) == len(names)
    assert len(compared) < len(names)
