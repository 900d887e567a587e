from dataclasses import replace

import numpy as np
import pytest

from benchmarks.learning.baselines import NearestTexts, Replay, ReplayByEnvironment, RunningReward
from benchmarks.learning.interface import Attempt
from benchmarks.learning.machine import Action
from benchmarks.learning.old_rankings import CategoryCredit, Tips, Weights, prefix_similarity
from benchmarks.learning.world import FIRST_RUN_AT, World, WorldParameters

RUNS = World(WorldParameters(runs=3, tasks=3), seed=0).runs


def task(id="a_b_c", category="kernel", title="0"):
    return replace(RUNS[0].tasks[0], id=id, category=category, title=title)


def attempt(reflection="0", *, passed, number=0, actions=()):
    actions = tuple(Action(one) if isinstance(one, str) else one for one in actions)
    return Attempt(
        number=number, actions=actions, passed=passed, output="", reflection=reflection, at=FIRST_RUN_AT
    )


def embed_angle(text):
    angle = np.radians(float(text))
    return np.array([np.cos(angle), np.sin(angle)], dtype=np.float32)


def texts(memory, for_task):
    return [advice.text for advice in memory.recall(for_task, None).packet.advice]


def procedures(memory):
    return [advice.procedure for advice in memory.recall(task(), None).packet.advice]


def weights(memory):
    return {lesson.text: lesson.weight for lesson in memory.ranked("kernel")}


def test_a_win_saves_then_boosts_and_an_escalation_decays_then_saves():
    memory = Weights()
    memory.end_task(task(), [attempt("won", passed=True)])
    assert weights(memory) == {"won": 0.6}
    memory.end_task(task(), [attempt(text, passed=False) for text in ("once", "twice", "twice")])
    assert weights(memory) == {"twice": 0.6, "won": 0.55, "once": 0.5}
    assert texts(memory, task()) == ["twice", "won", "once"]
    assert texts(memory, task(category="audit")) == []


def test_an_outcome_moves_only_the_top_fifty_and_five_are_shown():
    memory = Weights()
    memory.end_task(task(), [attempt(str(n), passed=False) for n in range(60)])
    memory.end_task(task(), [attempt("0", passed=True)])
    assert list(weights(memory).values()) == [0.7] + [0.6] * 49 + [0.5] * 10
    assert texts(memory, task()) == list("01234")


def test_a_lesson_is_shown_cut_and_only_down_to_a_weight_of_a_fifth():
    memory = Weights()
    for n in range(7):
        memory.end_task(task(), [attempt("x" * 200 if n == 0 else "again", passed=False)])
    assert "x" * 150 in texts(memory, task())
    memory.end_task(task(), [attempt("again", passed=False)])
    assert texts(memory, task()) == ["again"]


def test_category_credit_starts_at_the_signal_and_then_adds_three_tenths_of_it():
    memory = CategoryCredit()
    for passed in (True, True, True, False):
        memory.end_task(task(), [attempt("won" if passed else "lost", passed=passed)])
    lost = memory.lessons["kernel"]["lost"]
    assert memory.score(lost) == 0.5 * (0 + 1) / 2
    memory.end_run()
    assert memory.score(lost) == 0.5 * (0.5 + 1) / 2
    memory.end_task(task(), [attempt("new", passed=False)])
    memory.end_run()
    assert memory.score(lost) == pytest.approx(0.45 * (0.5 - 0.3 + 1) / 2)
    assert memory.lessons["kernel"]["new"].category_credit == -1


def test_prefix_similarity_counts_leading_tokens_over_the_longer_id():
    assert prefix_similarity("a_b_c", "a_b_x_c") == 2 / 4
    assert prefix_similarity("x_b_c", "a_b_c") == 0


def test_a_tip_is_scored_by_its_written_formula():
    memory, neighbour = Tips(), task("a_b_x")
    memory.begin_run(RUNS[0])
    memory.record(task(), attempt("tip", passed=True))
    (tip,) = memory.tips
    assert memory.score(tip, neighbour) == pytest.approx((2 / 3 + 0.3 + 0.15) * 0.5)
    memory.begin_run(RUNS[1])
    for number, passed in enumerate((False, True)):
        memory.recall(neighbour, None)
        memory.record(neighbour, attempt(f"try {number}", passed=passed, number=number))
    assert memory.score(tip, neighbour) == pytest.approx(2 / 3 + 0.3 + 0.5 * 0.5 + 0.15)
    assert texts(memory, neighbour) == ["tip", "try 0"]
    assert texts(memory, task("z", category="audit")) == ["tip"]


def test_a_tip_is_evicted_after_three_poor_outcomes():
    memory = Tips()
    memory.begin_run(RUNS[0])
    for number in range(4):
        memory.recall(task(), None)
        memory.record(task(), attempt(f"try {number}", passed=False, number=number))
    memory.end_run()
    assert [tip.text for tip in memory.tips] == ["try 1", "try 2", "try 3"]


def test_nearest_texts_are_distinct_and_nearest_first():
    memory = NearestTexts(embed_angle)
    for angle in (60, 10, 10, 50, 20, 40, 30):
        memory.record(task(), attempt(str(angle), passed=False))
    assert texts(memory, task()) == ["10", "20", "30", "40", "50"]


def test_a_running_reward_outranks_a_little_similarity_and_follows_verdicts():
    memory = RunningReward(embed_angle)
    memory.record(task(), attempt("0", passed=False))
    memory.record(task(), attempt("20", passed=True))
    assert texts(memory, task()) == ["20", "0"]
    memory.record(task(), attempt("0", passed=False))
    assert memory.recall(task(), None).confidences == pytest.approx((0.8, 0))


def test_replay_serves_the_last_pass_of_the_five_nearest_tasks():
    memory = Replay(embed_angle)
    memory.begin_run(RUNS[0])
    for angle in (50, 40, 30, 20, 10, 0):
        memory.record(task(title=str(angle)), attempt(passed=True, actions=(f"fix {angle}",)))
    memory.record(task(), attempt(passed=True, actions=("newer",)))
    memory.record(task(), attempt(passed=False, actions=("failed",)))
    assert procedures(memory) == [("newer",), ("fix 10",), ("fix 20",), ("fix 30",), ("fix 40",)]


def test_replay_leaves_out_the_actions_that_failed():
    memory = ReplayByEnvironment(embed_angle)
    memory.begin_run(RUNS[0])
    memory.record(task(), attempt(passed=True, actions=(Action("old", ok=False, output="gone"), "new")))
    assert procedures(memory) == [("new",)]


@pytest.mark.parametrize(("kind", "served"), [(Replay, "there"), (ReplayByEnvironment, "here")])
def test_only_replay_by_environment_prefers_an_older_pass_here(kind, served):
    memory = kind(embed_angle)
    for run, action in zip(RUNS, ("here", "there"), strict=False):
        memory.begin_run(run)
        memory.record(task(), attempt(passed=True, actions=(action,)))
    memory.begin_run(RUNS[2])
    assert procedures(memory) == [(served,)]
