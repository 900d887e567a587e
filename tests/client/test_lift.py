import random

import pytest

from benchmarks.lift import simulate
from forge_memory.core.records import Arm
from forge_memory.engine.lift import estimate
from tests.client.helpers import attempt


def test_items_are_withheld_at_random_for_the_whole_run_and_counted_once(memory):
    assert memory.report().conclusion == "too few to tell"
    attempt(memory, "t", ["fix"], title="Mend it")
    memory.dream()
    withheld = 0
    with memory.run(id="r", holdout=0.5) as run:
        for number in range(70):
            item = run.item(f"t{number}", "Mend it")
            packet = item.recall()
            assert packet.withheld == (not packet.text) == memory.run(id="r").item(item.id).recall().withheld
            withheld += packet.withheld
            item.record(["guess"], False)
            item.record(["fix"] if packet.text else ["guess again"], not packet.withheld)
    report = memory.report()
    assert 25 <= withheld <= 45
    assert (report.served, report.withheld) == (
        Arm(items=70 - withheld, passed=70 - withheld),
        Arm(items=withheld, passed=0),
    )
    assert (report.lift, report.conclusion) == (1, "helps")


def test_a_few_items_are_too_few_to_tell():
    report = estimate({0.2: (Arm(items=40, passed=40), Arm(items=5, passed=0))})
    assert report.lift is None
    assert str(report).endswith("too few to tell. Each arm needs more items.")
    assert "holdout=0.2" in str(estimate({}))


@pytest.mark.parametrize("lift", [0.0, 0.2])
def test_the_interval_covers_the_true_lift_at_its_stated_rate(lift):
    dice = random.Random(1)
    outcomes = [simulate(dice, items=100, lift=lift) for _ in range(600)]
    assert 0.93 <= sum(report.low <= lift <= report.high for report in outcomes) / 600 <= 0.995
    helps = sum(report.conclusion == "helps" for report in outcomes) / 600
    assert helps > 0.5 if lift else helps < 0.04
