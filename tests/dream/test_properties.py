"""A dream depends on the evidence alone: not on its order, its batches, or the process."""

import os
import random
import subprocess
import sys
from datetime import timedelta

from hypothesis import given, settings
from hypothesis import strategies as st

from tests.dream.world import START, World, item

NAMES = ("ant", "bee", "cow", "dog", "elk", "fox", "gnu")
FIXES = ("oldctl {}", "newctl {}", "restart", "oldctl ant", "touch stamp")
LOOKS = ("whoami", "ls")
REFLECTIONS = (
    None,
    None,
    "Check the lock file of the worker first",
    "Always check the lock file of the main worker first",
    "Check the lock file of the busy worker first",
    "You should not check the lock file of the worker first",
    "oldctl failed",
)


def history(seed):
    """Runs of attempts with outages, late arrivals, repairs, private items and revised verdicts."""
    dice, scribe, runs = random.Random(seed), World(), []
    for run in range(dice.randint(2, 5)):
        env, events = {"os": dice.choice("12")}, []
        outage = dice.random() < 0.3
        for _ in range(dice.randint(3, 12)):
            name = dice.choice(NAMES)
            actions = [step.format(name) for step in dice.sample(FIXES + LOOKS, dice.randint(0, 3))]
            if dice.random() < 0.1:
                actions += [{"command": f"get {name}", "ok": False, "output": "bad flag"}, f"get -f {name}"]
            late = (
                {"at": START + timedelta(minutes=dice.random() * scribe.count)}
                if dice.random() < 0.15
                else {}
            )
            attempt = scribe.record(
                item(name, f"Mend {name}", user="u" if dice.random() < 0.1 else None),
                actions,
                not outage and dice.random() < 0.55,
                run=f"run-{run}",
                env=env,
                output="disk is full" if outage else "check failed",
                reflection=dice.choice(REFLECTIONS),
                verified=dice.random() < 0.9,
                **late,
            )
            events.append((attempt, attempt.passed))
        revised = dice.sample(list(scribe.recorded.values()), dice.randint(0, 2))
        runs.append(events + [(attempt, dice.choice([True, False, None])) for attempt in revised])
    return runs


def live_through(runs, *, dream_each_run):
    world = World()
    for events in runs:
        for attempt, passed in events:
            world.revise(attempt, passed)
        if dream_each_run:
            world.dream()
    return world


seeded = settings(max_examples=150, derandomize=True, deadline=None, database=None)


@seeded
@given(st.integers(0, 10**9))
def test_dreaming_after_each_run_ends_like_dreaming_once(seed):
    runs = history(seed)
    assert (
        live_through(runs, dream_each_run=True).present()
        == live_through(runs, dream_each_run=False).present()
    )


@seeded
@given(st.integers(0, 10**9))
def test_the_order_of_reading_does_not_matter_and_reading_again_changes_nothing(seed):
    world, shuffled = live_through(history(seed), dream_each_run=False), World()
    for attempt in random.Random(seed).sample(world.counting(), len(world.counting())):
        shuffled.put(attempt)
    assert world.dream() == shuffled.dream()
    world.read_again()
    assert world.dream() == []


def test_two_processes_reach_the_same_lessons():
    code = (
        "from tests.dream.test_properties import *\n"
        "for seed in range(25): print(live_through(history(seed), dream_each_run=True).present())"
    )
    root = __file__.removesuffix("tests/dream/test_properties.py")
    one, other = (
        subprocess.check_output(
            [sys.executable, "-c", code], cwd=root, env=os.environ | {"PYTHONHASHSEED": each}
        )
        for each in "12"
    )
    assert b"Lesson(" in one
    assert one == other
