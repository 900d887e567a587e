import json

import pytest

from benchmarks.learning import metrics
from benchmarks.learning.__main__ import main
from benchmarks.learning.interface import Advice, Packet, Pitfall, Requirement
from benchmarks.learning.metrics import Outcome, RunCounts, Tally, tally
from benchmarks.learning.report import markdown, targets


def outcome(run=0, task_id="a", passed=True, attempts=1, **rest):
    return Outcome(run=run, task_id=task_id, passed=passed, attempts=attempts, **rest)


def forecasting(confidence, *, passes, failures, **rest):
    return outcome(forecasts=((confidence, True),) * passes + ((confidence, False),) * failures, **rest)


def steady(**counts):
    return Tally(runs=[RunCounts(tasks=100, **counts) for _ in range(6)])


def test_rates_and_costs():
    counted = tally(
        [
            outcome(task_id="a", tokens=10),
            outcome(task_id="b", attempts=3, tokens=30),
            outcome(task_id="c", passed=False, attempts=4, tokens=40),
            outcome(task_id="d", passed=False, attempts=4, in_outage=True),
        ]
    )
    assert metrics.pass_rate(counted) == 2 / 4
    assert metrics.first_try_rate(counted) == 1 / 4
    assert metrics.attempts_per_pass(counted) == 12 / 2
    assert metrics.tokens_per_pass(counted) == 80 / 2
    assert metrics.in_runs(slice(0, 1))(counted) == 2 / 3


def test_tokens_are_counted_over_texts_procedures_and_dead_ends():
    packet = Packet(
        advice=(Advice(text="why", procedure=("a", "b")), Advice(procedure=("c",))), dead_ends=("d",)
    )
    assert packet.shown() == "why\na\nb\nc\nd"


def test_tokens_are_counted_over_requirements_and_pitfalls():
    packet = Packet(
        requirements=(Requirement(text="why", steps=("a", "b"), when="after"),),
        pitfalls=(Pitfall(error="c", action="d", way_out=("e",)),),
    )
    assert packet.shown() == "why\na\nb\nc\nd\ne"


def test_a_regression_is_a_failure_after_a_pass_the_last_time_the_task_ran():
    counted = tally(
        [
            *(outcome(0, task_id) for task_id in ("twice", "skips a run", "outage")),
            outcome(1, "twice", passed=False),
            outcome(1, "new", passed=False),
            outcome(1, "outage", passed=False, in_outage=True),
            outcome(2, "twice", passed=False),
            outcome(2, "skips a run", passed=False),
        ]
    )
    assert metrics.regressions_per_run(counted) == 3 / 2
    assert metrics.regressions_outside_outages(counted) == 2 / 2


def test_calibration_weighs_bins_by_size_and_leaves_outages_out():
    counted = tally(
        [
            forecasting(1.0, passes=54, failures=6),
            forecasting(0.25, passes=20, failures=20),
            forecasting(1.0, passes=0, failures=50, in_outage=True),
        ]
    )
    assert metrics.calibration_error(counted) == pytest.approx(0.6 * 0.1 + 0.4 * 0.25)
    assert metrics.worst_bin([counted]) is None
    assert metrics.worst_bin([counted] * 2) == (1.0, 0.9)
    assert metrics.worst_bin([counted] * 3) == (0.25, 0.5)


def test_intervals_use_students_t():
    assert metrics.estimate([]) is None
    assert metrics.estimate([3]) == metrics.Estimate(3, None)
    assert metrics.estimate([1, 2, 3]).margin == pytest.approx(4.303 / 3**0.5)
    assert metrics.estimate([-1, 1] * 10 + [0]).margin == pytest.approx(2.086 / 21**0.5, rel=1e-3)


def test_differences_pair_the_seeds_that_both_memories_ran():
    ours = {0: steady(passes=60), 1: steady(passes=80), 2: steady(passes=0)}
    theirs = {0: steady(passes=50), 1: steady(passes=70)}
    difference = metrics.paired_difference(metrics.pass_rate, ours, theirs)
    assert (difference.mean, difference.margin) == pytest.approx((0.1, 0))


def test_targets_are_met_missed_or_left_open():
    ours = steady(
        passes=80, first_tries=40, regressions=6, outage_regressions=1, tokens=500, framed_tokens=800
    )
    ours.runs[-1].passes = 70
    theirs = steady(passes=70, first_tries=50, regressions=10, outage_regressions=5, tokens=1000)
    verdicts = [target.met for target in targets({0: ours, 1: ours}, {0: theirs, 1: theirs})]
    assert verdicts == [True, False, True, False, True, False, False, None]


def test_a_sure_lead_of_under_three_points_is_a_miss():
    ours, theirs = steady(passes=72), steady(passes=70)
    assert next(targets({0: ours, 1: ours}, {0: theirs, 1: theirs})).met is False


def test_the_report_pairs_the_product_with_replay_by_environment_and_ablations_with_the_product():
    report = markdown(
        {
            "replay": {0: steady(passes=10, tokens=1000)},
            "replay-by-environment": {0: steady(passes=50, tokens=1000)},
            "forge-memory": {0: steady(passes=80, tokens=400, framed_tokens=640)},
            "never-dreams": {0: steady(passes=75)},
        }
    )
    assert "| forge-memory | +30.0 |" in report
    assert "| never-dreams | -5.0 |" in report
    assert "| Half the tokens per pass | 0.25 of" in report
    assert "framing | 0.40 of" in report


def test_the_command_merges_results_and_refuses_another_worlds(tmp_path, capsys):
    def run(file, *arguments):
        main(["--seeds", "2", "--runs", "2", "--tasks", "30", "--json", str(tmp_path / file), *arguments])
        return capsys.readouterr().out

    run("merged.json", "--only", "no-memory")
    merged = run("merged.json", "--only", "old-weights", "--plot", str(tmp_path / "curve.png"))
    assert merged == run("whole.json", "--only", "no-memory", "old-weights") == run("merged.json", "--only")
    assert set(json.loads((tmp_path / "merged.json").read_text())["results"]) == {"no-memory", "old-weights"}
    assert (tmp_path / "curve.png").read_bytes().startswith(b"\x89PNG")
    with pytest.raises(SystemExit):
        run("merged.json", "--only", "no-memory", "--runs", "3")
    assert "other parameters" in capsys.readouterr().err
