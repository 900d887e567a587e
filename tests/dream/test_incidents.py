from datetime import timedelta

import pytest

from tests.dream.world import START, item

NAMES = ["api", "auth", "blog", "cart", "docs", "edge", "feed", "geo"]


def fail_all(world, output, **fields):
    return [
        world.record(
            item(name, category=name), [f"deploy-{name[::-1]}"], False, output=output.format(n), **fields
        )
        for n, name in enumerate(NAMES)
    ]


def some_passes(world):
    for name in ("x", "y", "z"):
        world.record(name, [f"make {name}"], True)


@pytest.mark.parametrize("output", ["Connection refused (pid {})", "the frobnicator is wedged at {}"])
def test_a_burst_of_one_new_error_is_one_note_and_no_advice(world, output):
    some_passes(world)
    failures = fail_all(world, output, reflection="Always rebuild the index first.")
    (note,) = world.present("incident")
    assert [source.attempt for source in note.sources] == [each.id for each in failures]
    assert "rebuild the index" in note.text
    assert world.present("advice") == []


@pytest.mark.parametrize("output", ["Answer is INCORRECT", "1 test failed", ""])
def test_a_plain_no_is_no_incident(world, output):
    some_passes(world)
    fail_all(world, output)
    assert world.present("incident") == []


def test_an_error_that_also_comes_between_passes_is_the_usual_no(world):
    for name in ("p", "q", "r"):
        world.record(name, ["guess"], False, output="Antwort leider falsch")
        some_passes(world)
        some_passes(world)
    fail_all(world, "Antwort leider falsch")
    assert world.present("incident") == []


def test_one_approach_failing_on_one_kind_of_item_is_that_approachs_fault(world):
    some_passes(world)
    for name in NAMES:
        world.record(item(name, category="web"), [f"oldctl {name}"], False, output="unknown directive")
    assert world.present("incident") == []


@pytest.mark.parametrize("apart", ["time", "target"])
def test_failures_far_apart_are_no_burst(world, apart):
    for n, name in enumerate(NAMES):
        where = {"at": START + timedelta(days=n)} if apart == "time" else {"target": name}
        world.record(name, ["deploy"], False, output="Connection refused", **where)
    assert world.present("incident") == []


def test_retries_of_one_item_are_no_burst(world):
    for _ in range(10):
        world.record("api", ["deploy"], False, output="Connection refused")
    assert world.present("incident") == []


def test_an_incident_found_later_takes_its_failures_back(world):
    world.record("a", ["sync-all"], True)
    for name in NAMES[:3]:
        world.record(name, ["sync-all"], False, output="No space left on device")
    assert world.with_step("sync-all").stats[0].failures == 3
    for name in NAMES[3:]:
        world.record(name, ["other"], False, output="No space left on device")
    assert world.with_step("sync-all").stats[0].failures == 0
