"""What a recall reads, parses and keeps is bounded, and the bounds lose nothing that it would serve."""

import gc
import random
import subprocess
import sys
import tracemalloc

import pytest

import forge_memory
from dream import memos
from dream.at_hand import AttemptAtHand
from dream.fitting.slots import fitted
from dream.model import NEVER, Action, Attempt, Item
from dream.patterns import regex
from forge_memory.core.lru import SharedLru
from forge_memory.postgres import history, neighbours
from tests.client.helpers import attempt, procedures, recall


@pytest.fixture
def read(monkeypatch):
    """The ids of the attempts that recalls have read."""
    ids, for_recall = set(), history.for_recall
    monkeypatch.setattr(history, "for_recall", lambda c, wanted: ids.update(wanted) or for_recall(c, wanted))
    return ids


def test_of_a_near_tasks_backlog_the_latest_attempts_and_the_last_pass_are_read(memory, read):
    near = memory.run().item("nginx", "Start nginx at boot")
    for number in range(14):
        near.record(
            ["systemctl enable nginx" if number < 2 else f"try {number}"], number < 2, id=f"n{number}"
        )
    other = memory.run().item("redis", "Start redis at boot")
    with memory._skill.database.transaction() as connection:  # Out of the skill's latest, as others' would.
        connection.execute("INSERT INTO pending (lesson_id) SELECT 'other' FROM generate_series(1, 32)")
    assert procedures(other.recall()) == [["systemctl enable redis"]]
    assert read == {f"n{number}" for number in (1, *range(4, 14))}


def test_attempts_elsewhere_do_not_crowd_out_a_dead_end_here(memory, read):
    attempt(memory, "disk", ["rm -r /srv"], False, env={"os": "a"}, id="here")
    elsewhere = memory.run({"os": "b"}).item("disk")
    for number in range(18):
        elsewhere.record(["df"], False, id=f"e{number}")
    memory.dream(graph=False)
    assert [each.action for each in recall(memory, "disk", env={"os": "a"}).dead_ends] == ["rm -r /srv"]
    assert read == {"here", *(f"e{number}" for number in range(10, 18))}


def test_where_attempts_are_very_long_the_tasks_own_latest_comes_first(memory, read, monkeypatch):
    for id, item in (("older", "disk"), ("own", "disk"), ("other", "mail")):
        attempt(memory, item, [f"fix {id}"], id=id)
    monkeypatch.setattr(neighbours, "_MOST_STORED_BYTES", 1)
    assert procedures(recall(memory, "disk")) == [["fix own"]]
    assert read == {"own"}


def test_beside_a_sure_fix_of_its_own_no_other_lesson_is_fitted(memory):
    for name in ("nginx", "nginx", "nginx", "redis"):
        steps = ["systemctl enable nginx"] if name == "nginx" else ["update-rc.d redis defaults"]
        attempt(memory, name, steps, title=f"Start {name} at boot")
    memory.dream(graph=False)
    fitted.cache_clear()
    assert procedures(recall(memory, "nginx")) == [["systemctl enable nginx"]]
    assert fitted.cache_info().misses == 0
    recall(memory, "cron", "Start cron at boot")
    assert fitted.cache_info().misses == 2


def test_a_recall_for_a_known_task_loads_only_what_it_uses(memory):
    attempt(memory, "disk", ["df -h"])
    code = (
        f"import sys, forge_memory; item = forge_memory.Memory({memory.skill!r}).run().item('disk');"
        "assert item.recall().lessons; print(*sys.modules)"
    )
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert not loaded & {"onnxruntime", "tenacity", "forge_memory.facts", "forge_memory.engine.explain"}


def test_a_cache_keeps_to_its_size_and_passes_over_what_is_too_large():
    cache = SharedLru(10, len)
    cache.put({"a": "1234", "b": "1234", "huge": "x" * 11, "c": "1234"})
    assert list(cache.get(["a", "b", "c", "huge"])) == ["b", "c"]


def test_memos_start_afresh_once_they_hold_their_limit(monkeypatch):
    monkeypatch.setattr(memos, "MOST_BYTES", 1_000_000)
    monkeypatch.setattr(memos, "_clearers", [])
    memos.clear_memos()
    padded, held = memos.memoized(10_000)(lambda number: ({"text": str(number) * 2500},)), []
    for number in range(1000, 2000):
        padded(number)
        held.append(padded.cache_info().currsize * 10_000)
    assert 700_000 < max(held) < 1_400_000


@pytest.mark.parametrize(
    "action",
    [
        lambda n: Action(command=f"grep -rn name{n} src/{n}.py | head", output=f"{n}行" * 300),
        lambda n: Action(command=f"cat > {n}.py <<'E'\n" + f"x = {n}\n" * 200 + "E"),
        lambda n: Action(tool="book", args={"id": n, "seats": [f"{n}{row}" for row in "abc"]}, ok=True),
    ],
)
def test_an_attempts_size_is_not_underrated(action):
    numbers = random.Random(0).sample(range(10**6), 100)
    tracemalloc.start()
    try:
        given = {"item": Item(key="k", id="i"), "run": "r", "environment": "{}", "at": NEVER, "passed": True}
        at_hand = AttemptAtHand(Attempt(id="a", actions=tuple(map(action, numbers)), **given))
        assert len(at_hand.trace.steps) == 100
        memos.clear_memos()
        gc.collect(0)
        taken = tracemalloc.get_traced_memory()[0]
    finally:
        tracemalloc.stop()
    assert taken < at_hand.size < 8 * taken


def test_a_pattern_is_compiled_at_its_first_use():
    broken = regex("(")
    with pytest.raises(Exception, match="unterminated"):
        broken.search("")
    assert regex("a+", 2).findall("Aa b a") == ["Aa", "a"]


def test_every_public_name_is_found_at_its_first_use():
    assert [getattr(forge_memory, name).__name__ for name in forge_memory.__all__] == forge_memory.__all__
