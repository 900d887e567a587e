import pytest

from dream.text.reflections import is_advice, same_advice
from tests.dream.world import examples, item

BASE = "Restart the worker pool after you change the queue settings in the shared config"


def test_a_pass_with_no_reflection_is_a_lesson(world):
    world.record(item("t", "Rotate the logs"), ["logrotate -f /etc/logrotate.conf"], True)
    (lesson,) = world.present()
    assert (lesson.text, lesson.procedure) == (
        "Worked for: Rotate the logs",
        ("logrotate -f /etc/logrotate.conf",),
    )


def test_passes_that_differ_by_their_items_names_are_one_lesson(world):
    for name in ("redis", "memcached-tools"):
        world.record(f"drop_{name}", [f"apt purge {name}"], True)
    (lesson,) = world.present()
    assert [each.procedure for each in examples(lesson)] == [
        ("apt purge redis",),
        ("apt purge memcached-tools",),
    ]


def test_the_same_steps_are_one_lesson_even_if_one_title_happens_to_name_them(world):
    world.record(item("a", "The cache is stale"), ["rm -r /var/cache/app"], True)
    world.record(item("b", "Pages look old"), ["rm -r /var/cache/app"], True)
    assert len(world.present()) == 1


def test_opposite_verbs_are_not_names(world):
    world.record(item("a", "Install redis"), ["apt install redis"], True)
    world.record(item("b", "Remove redis"), ["apt remove redis"], True)
    assert len(world.present()) == 2


def test_rewordings_of_one_reflection_merge(world):
    for n, text in enumerate([BASE, f"Always {BASE.lower()}.", f"**Lesson:** {BASE}!"]):
        world.record(f"t{n}", [], False, reflection=text)
    (lesson,) = world.present()
    assert len(lesson.sources) == 3


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (BASE, f"Do not {BASE}"),
        (f"{BASE}. " * 9 + "Wait 2 minutes", f"{BASE}. " * 9 + "Wait 3 minutes"),
        (f"{BASE} 2 times", f"{BASE} 3 times"),
        (f"{BASE} /etc/a", f"{BASE} /etc/b"),
        (f"{BASE} with --force", f"{BASE} with --soft"),
        (f"{BASE} with -R", f"{BASE} with -r"),
        (BASE, BASE.replace("after", "before")),
        (BASE, BASE.replace("worker", "database")),
        ("Copy the source over the target", "Copy the target over the source"),
    ],
)
def test_texts_that_differ_in_substance_never_merge(world, one, other):
    assert not same_advice(one, other)
    world.record("a", [], True, reflection=f"{one}; check first")
    world.record("b", [], True, reflection=f"{other}; check first")
    assert len(world.present()) == 2


@pytest.mark.parametrize(
    ("text", "advice"),
    [("sed failed.", False), ("Never use sed here", False), ("sed failed; use augtool instead", True)],
)
def test_a_report_of_failure_is_not_advice(text, advice):
    assert is_advice(text) is advice


@pytest.mark.parametrize(
    ("written", "adopted"), [("Keep your own access.", True), ("Try `visudo -f`.", False)]
)
def test_the_reflection_before_a_pass_names_it_unless_the_pass_did_otherwise(world, written, adopted):
    world.record("t", ["wrong"], False, reflection=written)
    world.record("t", ["right"], True)
    assert (world.with_step("right").text == written) is adopted


def test_a_void_attempt_does_not_part_a_pass_from_the_reflection_before_it(world):
    world.record("t", ["wrong"], False, reflection="Keep your own access.")
    world.revise(world.record("t", ["crashed"], False), None)
    world.record("t", ["right"], True)
    assert world.with_step("right").text == "Keep your own access."


def test_a_step_that_only_reads_stays_and_is_marked_when_failures_lack_it(world):
    world.record("t", ["sed -i s/a/b/ f"], False)
    world.record(
        "t", ["ls", "whoami", "sed -i s/a/b/ f"], True, reflection="Use sed, and keep your identity."
    )
    world.record("t", ["whoami", "pwd", "sed -i s/a/b/ f"], True)
    (lesson,) = world.present()
    example = lesson.examples[0]
    assert example.procedure == ("whoami", "sed -i s/a/b/ f")
    assert example.recovered == example.matters == ("whoami",)
    assert lesson.stats[0].failures == 0


def test_one_flaky_pass_does_not_drop_a_needed_step(world):
    for passed in (False, False, False, False, True):
        world.record("t", ["apply"], passed)
    for _ in range(4):
        world.record("t", ["whoami", "apply"], True)
    assert world.with_step("apply").procedure == ("whoami", "apply")


def test_a_script_is_served_as_it_ran(world):
    script = "# why\nset -e\nfor f in *.log; do\n  gzip $f\ndone\n"
    world.record("t", [script], True)
    assert world.present()[0].procedure == (script,)


def test_a_long_exploration_keeps_only_its_lasting_changes(world):
    probe = "cat > repro.py <<'EOF'\nimport app\nprint(app.f())\nEOF"
    edit = "sed -i s/a/b/ src/app.py"
    looks = [f"grep -n x{n} src/app.py" for n in range(15)]
    broken = {"command": "patch -p9 < nothing", "ok": False}
    world.record(
        "t", [*looks, probe, "python repro.py", broken, edit, "python repro.py", "rm repro.py"], True
    )
    (example,) = world.present()[0].examples
    assert (example.procedure, example.abridged) == ((edit,), True)
    assert "src/app.py" in example.text


def test_a_way_out_inside_a_failed_attempt_is_a_lesson(world):
    broke = {"command": "pip install lxml", "ok": False, "output": "error: externally-managed-environment"}
    world.record("t", [broke, {"command": "pip install --user lxml", "ok": True}, "run-it"], False)
    (pitfall,) = world.present()
    assert (pitfall.kind, pitfall.procedure) == ("pitfall", ("pip install --user lxml",))
    assert pitfall.stats[0].passes == 1


def test_a_step_matters_on_every_task_if_a_failure_on_one_lacked_it(world):
    world.record("ant", ["edit ant", "reload ant"], True)
    world.record("bee", ["edit bee"], False)
    world.record("bee", ["edit bee", "reload bee"], True)
    assert [each.matters for each in examples(world.with_step("edit"))] == [("reload ant",), ("reload bee",)]
