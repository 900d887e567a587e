"""Pitfalls, requirements, rules and confidence, as the commands tell them."""

import json

import pytest
from click.testing import CliRunner

from forge_memory.cli.main import cli
from tests.server.story import ERROR, NEEDED, UNLIKE_TASK, WAY_OUT, new_task, stumble


@pytest.fixture
def run(memory):
    def invoke(*arguments):
        done = CliRunner().invoke(cli, [*arguments, "--skill", memory.skill], catch_exceptions=False)
        assert done.exit_code == 0, done.output
        return done

    return invoke


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["Take a snapshot."], ""),
        (["Always take a snapshot.", "--no-always"], ""),
        (["Take a snapshot.", "--always"], "It is a rule, served to every task.\n"),
        (
            ["Take a snapshot.", "--always", "--category", "chores", "--env", "os=rocky"],
            "It is a rule, served to every task of the category chores in os=rocky.\n",
        ),
        (
            ["Always take a snapshot."],
            "It is a rule, served to every task. "
            "To have it served only where it fits, teach it again with --no-always.\n",
        ),
    ],
)
def test_teach_says_when_it_made_a_rule(run, memory, arguments, said):
    done = run("teach", *arguments)
    assert done.stderr == said
    rules = [each.id for each in new_task(memory).recall().requirements]
    assert rules == ([done.stdout.strip()] if said else [])


def test_teaching_it_again_ends_a_rule(run, memory):
    run("teach", "Always take a snapshot.")
    assert run("teach", "Always take a snapshot.", "--no-always").stderr == ""
    assert new_task(memory).recall().requirements == []


def test_why_tells_where_a_rule_is_served_until_it_is_retired(run, memory):
    rule = memory.teach("Ask the on-call engineer.", category="storage")
    assert "It is a rule, served to every task of the category storage.\n" in run("why", rule.id).stdout
    told = json.loads(run("why", rule.id, "--json").stdout)
    assert told["scopes"] == [{"environment": {}, "category": "storage"}]
    memory.retire(rule.id)
    assert "served to" not in run("why", rule.id).stdout


def test_recall_lists_every_id(run, memory):
    pitfall, _ = stumble(memory)
    rule = memory.teach("Take a snapshot.", always=True)
    assert run("recall", UNLIKE_TASK).stdout.endswith(
        f"tokens. Requirements: {rule.id} Pitfalls: {pitfall}\n"
    )
    packet = json.loads(run("recall", UNLIKE_TASK, "--json").stdout)
    assert (packet["pitfalls"][0]["way_out"], packet["requirements"][0]["id"]) == ([WAY_OUT], rule.id)


def test_why_tells_each_kind_in_its_own_words(run, memory):
    pitfall, requirement = stumble(memory)
    told = run("why", pitfall).stdout
    assert ERROR in told and f"The way out:\n  {WAY_OUT}\n" in told
    assert "os=rocky: met 3 times; this way out got past it in 3 of them" in told
    assert "pass rate" not in told
    told = run("why", requirement).stdout
    assert NEEDED in told
    assert "os=rocky: 3 times an attempt passed with it, and a like one failed without it" in told
    assert "It is served to every task of the category chores in os=rocky.\n" in told
    assert "pass rate" not in told
    assert run("why", new_task(memory).recall().id).stdout.count(", as served.") == 2


def test_a_pitfall_without_a_way_out_claims_no_confidence(run, memory):
    for name in ("one", "two"):
        memory.run().item(name).record([{"command": "pytest", "ok": False, "output": ERROR}])
    (change,) = memory.dream(graph=False).changes
    told = run("why", change.lesson).stdout
    assert "No way out is known" in told and "met 2 times\n" in told and "Confidence" not in told


def test_why_shows_the_step_that_lowered_a_lesson(run, memory):
    memory.run().item("clock", "Set the clock").record("ntpdate pool", True)
    (change,) = memory.dream(graph=False).changes
    gone = {"command": "ntpdate -q other", "ok": False, "output": "bash: ntpdate: command not found"}
    memory.run().item("drift", "Measure the drift").record([gone])
    memory.dream(graph=False)
    told, explained = run("why", change.lesson).stdout, memory.why(change.lesson)
    assert f"Confidence: {explained.confidence:.0%} that following it passes" in told
    assert [each.name for each in explained.factors] == ["record", "steps"]
    for each in explained.factors:
        assert f"{each.value:.0%} {each.name}: {each.reason}\n" in told
