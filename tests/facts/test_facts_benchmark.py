from datetime import UTC, datetime

from benchmarks.facts import topics
from benchmarks.facts.scoring import WEIGHTS, Answer
from benchmarks.facts.stores import Hit
from benchmarks.facts.trial import Trial, play
from benchmarks.facts.workload import SCENARIOS, cases


def test_an_answer_is_right_only_if_it_asserts_the_truth_and_nothing_else():
    by_scenario = {
        case.scenario: case for case in cases(topics.load("development"), datetime.now(UTC), keys=True)
    }

    def right(scenario, *states):
        case = by_scenario[scenario]
        hits = [Hit((each.id,), state) for each, state in zip(case.statements, states, strict=True) if state]
        return Answer(case, hits, []).is_right

    assert right("better source", None, "current")
    assert right("better source", "uncertain", "current")
    assert right("conflicting statements", "disputed", "disputed")
    assert not right("better source", "current", "current")
    assert not right("better source", None, None)
    assert not right("conflicting statements", "current", "current")
    assert round(sum(WEIGHTS.values()), 9) == 1


def test_with_keys_every_scenario_is_right_where_latest_wins_is_not(skill, tmp_path, monkeypatch):
    some = topics.load("development")[::4]
    monkeypatch.setattr(topics, "load", lambda _: some)
    now = datetime.now(UTC)
    ours, _ = play(Trial("Forge Memory", "development", True, now, skill))
    plain, _ = play(Trial("SQLite, latest wins", "development", True, now, str(tmp_path / "plain.db")))
    assert [ours[name] for name in SCENARIOS] == [1] * 8
    assert ours["true facts wrongly retired"] == 0
    assert plain["out of date"] > plain["repeated misinformation"] == 0
