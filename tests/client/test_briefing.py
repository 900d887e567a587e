"""What is served before a task starts: pitfalls, requirements and rules."""

import pytest

from tests.client.helpers import attempt, failed, recall

HERE, THERE = {"host": "a"}, {"host": "b"}
CONFIG = {
    "gzip": ("Pages load slowly", "sed -i 's/off/on/' etc/web.conf"),
    "ttl": ("Sessions expire too soon", "echo 'ttl=3600' >> etc/session.ini"),
    "ntp": ("The clock drifts", "echo 'pool time.lan' >> etc/chrony.conf"),
}


def meets_missing_python(memory, env=HERE, tasks=("parser", "cache", "mailer")):
    for name in tasks:
        steps = [failed(f"python {name}.py", "bash: python: command not found"), f"python3 {name}.py"]
        memory.run(environment=env).item(name, f"Mend the {name}").record(steps)


def config_task(memory, id, title=None, env=HERE, category="config"):
    return memory.run(environment=env).item(id, title, category=category)


def needs_push(memory):
    for id, (title, edit) in CONFIG.items():
        item = config_task(memory, id, title)
        item.record([edit], passed=False)
        item.record(["storectl open", edit, "storectl push"], passed=True)
    memory.dream()


def required(item, **options):
    return [(each.when, *each.steps) for each in item.recall(**options).requirements]


def test_an_error_of_unlike_tasks_is_foreseen_without_any_verdict(memory, settle):
    meets_missing_python(memory)
    settle()
    packet = recall(memory, "docs", "Rebuild the manual", env=HERE)
    (pitfall,) = packet.pitfalls
    assert (pitfall.error, pitfall.tasks) == ("bash: python: command not found", 3)
    assert pitfall.way_out == ["python3 <value>"]
    assert pitfall.error in packet.text and packet.lessons == []
    assert recall(memory, "docs", env=THERE).pitfalls == []


def test_an_error_is_answered_only_with_its_own_way_out(memory, settle):
    meets_missing_python(memory)
    for name in ("one", "two"):
        steps = [failed(f"sudo /usr/bin/jq . {name}", "sudo: /usr/bin/jq: command not found"), f"yq . {name}"]
        memory.run(environment=HERE).item(name).record(steps)
    settle()
    (repair,) = recall(memory, "docs", env=HERE, error="sh: 1: python: not found").lessons
    assert (repair.kind, repair.procedure) == ("repair", ["python3 <value>"])
    assert recall(memory, "docs", env=HERE, error="bash: ruby: command not found").lessons == []


def test_a_pitfall_ends_once_the_program_works_again(memory):
    meets_missing_python(memory)
    memory.dream()
    for number in range(5):
        attempt(memory, f"later{number}", [f"python tool{number}.py"], env=HERE)
    memory.dream()
    assert recall(memory, "docs", "Rebuild the manual", env=HERE).pitfalls == []


def test_what_unlike_tasks_needed_is_served_to_their_category(memory):
    needs_push(memory)
    new = config_task(memory, "pool", "The database refuses clients")
    assert required(new) == [("before", "storectl open"), ("after", "storectl push")]
    assert required(config_task(memory, "logo", "Draw a logo", category="art")) == []


def test_the_failure_and_the_pass_may_be_on_two_tasks(memory):
    for name in ("ant", "bee"):
        config_task(memory, name, f"Enable {name}").record([f"modctl enable {name}"], passed=False)
    memory.dream()
    for name in ("cow", "dog", "elk"):
        config_task(memory, name, f"Enable {name}").record([f"modctl enable {name}", "storectl push"], True)
    memory.dream()
    assert required(config_task(memory, "pool", "The database refuses clients")) == [
        ("after", "storectl push")
    ]


def test_a_habit_is_no_requirement(memory):
    for id, (title, edit) in CONFIG.items():
        config_task(memory, id, title).record(["logger starting", edit], passed=True)
    memory.dream()
    assert required(config_task(memory, "pool", "The database refuses clients")) == []


def test_a_requirement_ends_when_tasks_pass_without_it(memory):
    needs_push(memory)
    for id, (_, edit) in CONFIG.items():
        config_task(memory, id).record(["storectl open", edit], passed=True)
    memory.dream()
    assert required(config_task(memory, "pool", "The database refuses clients")) == [
        ("before", "storectl open")
    ]


def test_another_environment_gets_it_only_after_a_failure_and_until_it_is_refuted(memory):
    needs_push(memory)
    item = config_task(memory, "pool", "The database refuses clients", env=THERE)
    assert required(item) == []
    item.record(["dbctl grow"], passed=False)
    packet = item.recall()
    assert [each.elsewhere for each in packet.requirements] == [True, True]
    assert "(learned in another environment)" in packet.text
    for id, (_, edit) in CONFIG.items():
        config_task(memory, id, env=THERE).record([edit], passed=True)
    memory.dream()
    assert required(item) == []


def test_a_fix_that_only_lacked_a_requirement_is_no_dead_end(memory):
    item = config_task(memory, "pool", "The database refuses clients")
    item.record(["dbctl grow"], passed=False)
    assert [each.action for each in item.recall().dead_ends] == ["dbctl grow"]
    needs_push(memory)
    assert item.recall().dead_ends == []
    item.record(["storectl open", "dbctl grow", "storectl push"], passed=False)
    assert [(each.action, each.failures) for each in item.recall().dead_ends] == [("dbctl grow", 1)]


def test_a_retired_requirement_stays_retired_as_evidence_grows(memory):
    needs_push(memory)
    new = config_task(memory, "pool", "The database refuses clients")
    memory.retire(new.recall().requirements[0].id, "the store opens by itself")
    needs_push(memory)
    assert required(new) == [("after", "storectl push")]


def test_forgetting_its_tasks_ends_a_requirement(memory):
    needs_push(memory)
    for id in CONFIG:
        memory.forget(item=id)
    assert required(config_task(memory, "pool", "The database refuses clients")) == []


@pytest.mark.parametrize(
    ("scope", "served"),
    [
        ({"always": True}, [True, True, True]),
        ({"always": True, "environment": HERE}, [True, False, True]),
        ({"category": "config"}, [True, True, False]),
    ],
)
def test_a_rule_is_always_served_in_its_scope(memory, scope, served):
    memory.teach("Tell the owner first.", ["notify owner"], **scope)
    places = [(HERE, "config"), (THERE, "config"), (HERE, "art")]
    packets = [config_task(memory, f"t{at}", "Draw", *place).recall() for at, place in enumerate(places)]
    assert ["Tell the owner first." in each.text for each in packets] == served


def test_a_tasks_own_failure_counts_whatever_else_it_did(memory):
    for id, (title, edit) in CONFIG.items():
        item = config_task(memory, id, title)
        item.record([f"python3 probe_{id}.py", edit], passed=False)
        item.record([edit, "storectl push"], passed=True)
    memory.dream()
    assert required(config_task(memory, "pool", "Refuse fewer clients")) == [("after", "storectl push")]
