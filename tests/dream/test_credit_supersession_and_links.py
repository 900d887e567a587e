import pytest

from dream.model import environment_of
from dream.stages.count import posterior
from dream.stages.environments import relevance
from dream.text.reflections import advice_id
from tests.dream.world import item

OLD, NEW = {"os": "12", "arch": "arm"}, {"os": "13", "arch": "arm"}


def record_of(lesson):
    return [(each.passes, each.failures) for each in lesson.stats]


def test_credit_goes_only_to_attempts_that_followed_the_lesson(world):
    world.record("a", ["reindex"], True)
    lesson = world.with_step("reindex")
    world.record("b", ["ls", "reindex"], False)
    world.record("c", ["vacuum"], False, shown=(lesson.id,))
    assert record_of(world.with_step("reindex")) == [(1, 1)]


def test_retries_count_once(world):
    world.record("a", ["reindex"], True)
    for _ in range(5):
        world.record("b", ["reindex"], False, run="same")
    assert record_of(world.with_step("reindex")) == [(1, 1)]


def test_a_step_gets_no_credit_for_a_pass_where_it_fails_alone(world):
    world.record("a", ["restart"], True, env=OLD)
    world.record("a", ["migrate", "restart"], True, env=NEW)
    assert record_of(world.present()[0]) == [(1, 0)]


def test_a_late_verdict_takes_credit_back(world):
    only = world.record("a", ["reindex"], True)
    id = world.with_step("reindex").id
    world.revise(only, False)
    assert world.present() == []
    assert world.stored[id].state == "withdrawn"


def test_advice_without_steps_is_credited_from_being_shown(world):
    text = "Look in the drawers first."
    world.record("a", [], False, reflection=text)
    world.record("b", [], True, shown=(advice_id(text, None),))
    world.record("c", [], True)
    assert record_of(world.present()[0]) == [(1, 0)]


def test_an_unverified_pass_weighs_less(world):
    world.record("a", ["one"], True)
    world.record("b", ["other"], True, verified=False)
    assert world.with_step("other").stats[0].mean < world.with_step("one").stats[0].mean


@pytest.mark.parametrize("passes", [0, 1, 9, 5000])
def test_the_interval_matches_the_closed_form_for_no_failures(passes):
    _, low, high = posterior(passes, 0)
    assert (low, high) == pytest.approx([q ** (1 / (passes + 1)) for q in (0.05, 0.95)], abs=0.004)


def test_the_fact_that_separates_where_it_holds_from_where_it_fails(world):
    for name, env, passed in [
        ("a", OLD, True),
        ("b", OLD | {"arch": "x86"}, True),
        ("c", NEW, False),
        ("d", NEW, False),
    ]:
        world.record(name, ["oldctl"], passed, env=env)
    lesson = world.with_step("oldctl")
    assert (lesson.separating_facts, lesson.travels_across) == (("os",), ("arch",))

    def share(facts):
        return relevance(environment_of(OLD), environment_of(facts), lesson)

    assert share(OLD | {"added": "key"}) == share({}) == 1 > share(OLD | {"arch": "mips"}) > share(NEW) == 0


def change_of_target(world, env, names=("a", "b")):
    for name in names:
        world.record(name, ["oldctl"], False, env=env)
        world.record(name, ["newctl"], True, env=env)


def test_a_lesson_is_superseded_only_where_it_fails(world):
    for name in "ab":
        world.record(name, ["oldctl"], True, env=OLD)
    change_of_target(world, NEW)
    old, new = world.with_step("oldctl"), world.with_step("newctl")
    assert [(each.environment, each.by) for each in old.superseded] == [(environment_of(NEW), new.id)]
    assert (old.state, new.superseded) == ("live", ())
    assert [(link.kind, link.to) for link in old.links] == [("CONFLICTS_WITH", new.id)]


def test_neither_one_flaky_failure_nor_age_supersedes(world):
    for name in "ab":
        world.record(name, ["oldctl"], True)
    change_of_target(world, {}, ["a"])
    for name in "abcd":
        world.record(name, ["newctl"], True)
    assert world.with_step("oldctl").superseded == ()


def test_new_evidence_brings_a_lesson_back_as_a_new_version(world):
    world.record("a", ["oldctl"], True)
    change_of_target(world, {})
    old = world.with_step("oldctl")
    assert old.state == "superseded"
    world.record("a", ["oldctl"], True)
    (change,) = [each for each in world.dream() if each.lesson.id == old.id]
    assert (change.what, change.new_version, change.lesson.state) == ("revived", True, "live")


def test_failing_on_another_kind_of_task_supersedes_nothing(world):
    for name in ("ant", "bee", "cow"):
        world.record(item(name, f"Ensure package {name} is present"), ["sync-packages"], True)
    for name in ("dog", "elk", "fox"):
        world.record(item(name, f"Ensure package {name} is pinned"), ["sync-packages"], False)
        world.record(item(name, f"Ensure package {name} is pinned"), ["pin-packages"], True)
    assert world.with_step("sync-packages").superseded == ()


def test_a_procedure_gives_way_to_a_shorter_one_that_passes(world):
    world.record("a", ["touch stamp", "reindex"], True)
    world.record("a", ["reindex"], True)
    longer, shorter = world.present()
    assert (longer.state, longer.superseded[0].by, shorter.state) == ("superseded", shorter.id, "live")


@pytest.mark.parametrize(
    ("other", "kind"),
    [
        ("Flush the session cache on every web node after a release", "SIMILAR_TO"),
        ("You should not flush the page cache on every web node after a release", "CONFLICTS_WITH"),
    ],
)
def test_texts_are_linked_both_ways(world, other, kind):
    world.record("a", [], False, reflection="Flush the page cache on every web node after a release")
    world.dream()
    world.record("b", [], False, reflection=other)
    one, two = world.present()
    assert [(link.kind, link.to) for link in (*one.links, *two.links)] == [(kind, two.id), (kind, one.id)]
