"""The speed benchmark's own logic. No peer is installed here."""

import itertools
import json

import numpy as np
import pytest

from benchmarks.speed import figures, lessons, prose, report, results, starting, stores, tenfold
from benchmarks.speed.__main__ import parse
from benchmarks.speed.offline import Fence
from benchmarks.speed.processes import NotRunError
from benchmarks.speed.vectors import Embedder
from forge_memory import Memory
from forge_memory.postgres.lessons import by_id, ids_with
from forge_memory.postgres.skills import drop_skill


def timed(milliseconds, embedding=0):
    return figures.summary([(milliseconds / 1000, embedding / 1000)])


def rows_about(measure, found):
    return [each.row(found)[1:] for each in report.TARGETS if each.measure == measure]


@pytest.mark.parametrize("arguments", starting.LIGHT.values())
def test_the_import_and_the_help_load_nothing_heavy(arguments):
    assert starting.heavy_modules(*arguments) == []


def test_a_heavy_import_is_noticed():
    assert starting.heavy_modules("-c", "import onnxruntime") == ["onnxruntime"]


def test_rounds_take_turns_and_leave_out_the_warm_up_and_whoever_failed():
    order = []

    def step(name):
        def take(number):
            order.append(name)
            if name == "broken" and number == 3:
                raise NotRunError("it broke")
            return {"search": [(9 if number < 2 else 0.004, 0.001)]}

        return take

    found, failures = figures.interleaved({name: step(name) for name in ("a", "b", "broken")}, rounds=8)
    assert failures == {"broken": "it broke"}
    assert found == {name: {"search": {**timed(4, 1), "calls": 8}} for name in "ab"}
    assert found["a"]["search"]["own_p95"] == 3
    pairs = [name for name in order if name != "broken"]
    assert set(zip(pairs[::2], pairs[1::2], strict=True)) == {("a", "b"), ("b", "a")}


def test_a_write_is_held_against_the_fastest_peer_that_ran():
    found = {
        "timing": {
            "forge": {"held": 100, "write": timed(6, 2), "search": timed(2, 1)},
            "langgraph": {"held": 100, "write": timed(8, 2), "search": timed(4, 1)},
            "mem0": {"held": 100, "write": timed(4, 2)},
            "hindsight": {"not_run": "it could not\nbe | installed"},
        }
    }
    assert rows_about("`remember` p50", found) == [["6 ms", "4 ms, mem0", "1.5", "≤ 1", "**missed**", "2"]]
    assert [row[4] for row in rows_about("`facts.search` p50", found)] == ["met", "not run"]
    assert r"| Hindsight | not run: it could not be \| installed |" in report.markdown(found)


def test_no_target_is_met_by_having_no_results():
    assert {each.row({})[5] for each in report.TARGETS} == {"not run"}


def test_scores_add_up_and_times_of_two_runs_never_mix(skill, tmp_path):
    path = tmp_path / "results.json"
    for section, system in itertools.product(("locomo", "timing"), ("mem0", "forge")):
        results.take(path, section, lambda system=system: {system: {}})
    found = json.loads(path.read_text())
    assert (list(found["locomo"]), list(found["timing"])) == (["mem0", "forge"], ["forge"])
    path.write_text("[]")
    with pytest.raises(SystemExit, match="--results"):
        results.read(path)


def test_only_chooses_sections_and_systems():
    options = parse(["--only", "mem0"])
    assert (options.sections, options.systems) == (["locomo", "timing"], ["mem0"])
    options = parse(["--only", "cold", "timing"])
    assert (options.sections, len(options.systems)) == (["timing", "cold"], 5)


def test_the_fence_lets_only_the_servers_through():
    # The hook is called by hand: no socket is opened.
    fence = Fence(["db.invalid"])
    fence("socket.getaddrinfo", ("db.invalid", 5432))
    fence("socket.connect", (None, ("127.0.0.1", 5432)))
    fence("socket.connect", (None, "/run/postgresql/socket"))
    with pytest.raises(PermissionError):
        fence("socket.getaddrinfo", (b"telemetry.invalid", 443))
    assert fence.refused == {"telemetry.invalid"}


def test_vectors_are_kept_only_while_loading(tmp_path):
    embedder = Embedder(tmp_path)
    with embedder.loading():
        kept = embedder.embed(["a text"])
    assert embedder.seconds == 0
    assert np.array_equal(embedder.embed(["a text"]), kept)
    assert embedder.seconds > 0


def test_the_workloads_repeat_by_seed_and_ask_nothing_twice():
    assert list(lessons.attempts(range(20))) == list(lessons.attempts(range(20)))
    tasks = list(itertools.islice(lessons.tasks(20, "seed"), 100))
    known = {each["item"] for each in lessons.attempts(range(20))}
    assert len({task.id for task in tasks}) == 100
    assert sum(task.id in known for task in tasks) == 20
    assert len(set(itertools.islice(prose.questions(5, "seed"), 300))) == 300


def test_mirrored_vectors_keep_their_distances_and_are_not_the_originals():
    vectors = np.random.default_rng(0).normal(size=(200, 64)).astype("f4")
    first, second = tenfold.mirror(vectors, 3)
    assert np.allclose(first @ first.T, vectors @ vectors.T, atol=1e-2)
    assert min(np.linalg.norm(first - other, axis=1).min() for other in (vectors, second)) > 1


def test_the_history_teaches_lessons_and_each_copy_has_its_own_items(memory, postgres_url):
    lessons.learn(memory, range(12))
    large = Memory(f"{memory.skill}_large")
    try:
        tenfold.multiply(memory.skill, large.skill, 3)
        assert stores.live_lessons(large) == 3 * stores.live_lessons(memory) >= 36
        task = lessons.task(0, 0)
        served = task.item(large.run(lessons.ENVIRONMENTS[0])).recall().lessons
        assert task.fix[-1] in served[0].procedure
        with large._skill.database.transaction() as connection:
            (original,) = by_id(connection, [served[0].id[:18]])
            (copy,) = by_id(connection, [f"{original.id}x2"])
            assert copy.items == {f"{key}x2" for key in original.items}
            assert (len(copy.sources), len(copy.trials)) == (len(original.sources), len(original.trials))
            assert copy.id in ids_with(connection, copy.items)
        assert tenfold._share_found(large, 12, 4)["share_found"] == 1
    finally:
        drop_skill(postgres_url, large.skill)
