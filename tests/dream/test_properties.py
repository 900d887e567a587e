"""A dream depends on the evidence alone: not on its order, its batches, or the process."""

import os
import random
import subprocess
import sys
from dataclasses import replace
from datetime import timedelta

import pytest

from tests.dream.world import START, World, failed, item

NAMES = ("ant", "bee", "cow", "dog", "elk", "fox", "gnu")
FIXES = ("oldctl {}", "newctl {}", "restart", "oldctl ant", "touch stamp")
LOOKS = ("whoami", "ls")
REFLECTIONS = (
    None,
    None,
    "Check the lock file of the worker first",
    "Always check the lock file of the main worker first",
    "You should not check the lock file of the worker first",
    "oldctl failed",
)
# Like the first of those, and not like the second. Which two are one lesson depends on which came first.
THIRD_WORDING = "Check the lock file of the busy worker first"
SEEDS = range(80)


def history(seed, reflections=(*REFLECTIONS, THIRD_WORDING)):
    """Runs of attempts with outages, late arrivals, repairs, private items and revised verdicts."""
    dice, scribe, runs = random.Random(seed), World(), []
    for run in range(dice.randint(2, 5)):
        env, events = {"os": dice.choice("12")}, []
        outage = dice.random() < 0.3
        for _ in range(dice.randint(3, 12)):
            name = dice.choice(NAMES)
            actions = [step.format(name) for step in dice.sample(FIXES + LOOKS, dice.randint(0, 3))]
            if dice.random() < 0.1:
                actions += [failed(f"get {name}", "bad flag"), f"get -f {name}"]
            if dice.random() < 0.1:
                actions += [failed(f"oldctl {name}", "bash: oldctl: command not found"), f"newctl {name}"]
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
                reflection=dice.choice(reflections),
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


def but_for_ids(lessons):
    """A lesson keeps the id that it was first given, so only that may depend on when dreams fell."""
    ids = {each.id: each.sources[0].name + each.sources[0].attempt for each in lessons}
    return {
        ids[each.id]: replace(
            each,
            id="",
            aliases=(),
            links=sorted(replace(link, to=ids[link.to]) for link in each.links),
            superseded=sorted(replace(one, by=ids[one.by]) for one in each.superseded),
        )
        for each in lessons
    }


@pytest.mark.parametrize("seed", SEEDS)
def test_dreaming_after_each_run_ends_like_dreaming_once(seed):
    runs = history(seed, REFLECTIONS)
    often, once = (live_through(runs, dream_each_run=each) for each in (True, False))
    assert but_for_ids(often.present()) == but_for_ids(once.present())
    often.read_again()
    assert often.dream() == []


@pytest.mark.parametrize("seed", SEEDS)
def test_every_id_ever_given_resolves_and_no_source_is_lost(seed):
    world, given = World(), set()
    for events in history(seed):
        for attempt, passed in events:
            world.revise(attempt, passed)
        given |= {each.id for each in world.present()}
    for id in given:
        passed_through = set()
        while id:
            assert id not in passed_through
            passed_through.add(id)
            id = world.stored[id].merged_into
    often, once = (
        sorted((source.order, source.name) for lesson in each.present() for source in lesson.sources)
        for each in (world, live_through(history(seed), dream_each_run=False))
    )
    assert often == once


@pytest.mark.parametrize("seed", SEEDS)
def test_the_order_of_reading_does_not_matter_and_reading_again_changes_nothing(seed):
    world, shuffled = live_through(history(seed), dream_each_run=False), World()
    for attempt in random.Random(seed).sample(world.counting(), len(world.counting())):
        shuffled.put(attempt)
    assert world.dream() == shuffled.dream()
    world.read_again()
    assert world.dream() == []


@pytest.mark.parametrize("seed", SEEDS)
def test_erasing_an_item_ends_as_if_it_had_never_been(seed):
    runs = history(seed, REFLECTIONS)
    erased = runs[0][0][0].item
    world = live_through(runs, dream_each_run=True)
    world.erase(erased)
    others = [[event for event in events if event[0].item.key != erased.key] for events in runs]
    assert but_for_ids(world.present()) == but_for_ids(live_through(others, dream_each_run=False).present())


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
