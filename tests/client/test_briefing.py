"""What is served before a task starts: pitfalls, requirements and rules."""

import pytest

from tests.client.helpers import attempt, call, failed, recall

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


def test_a_call_on_each_tasks_own_record_is_a_requirement(memory):
    for number, tool in enumerate(("refund", "reroute", "cancel")):
        order = f"W{number}771"
        item = memory.run().item(tool, description=f"About order {order}")
        item.record([call(tool, order_id=order)], passed=False)
        item.record([call(tool, order_id=order), call("log_case", order_id=order, note=tool)], passed=True)
    memory.dream()
    assert required(memory.run().item("split")) == [
        ("after", 'log_case({"note": "<value>", "order_id": "<value>"})')
    ]


def test_one_kind_of_call_on_many_records_does_not_speak_for_every_task(memory):
    for number in range(3):
        refund = call("refund", order_id=f"W{number}771")
        item = memory.run().item(f"t{number}")
        item.record([refund], passed=False)
        item.record([refund, call("tell_bank")], passed=True)
    memory.dream()
    assert required(memory.run().item("split")) == []


def test_a_command_with_each_tasks_own_id_is_a_requirement(memory):
    for number, (id, (title, edit)) in enumerate(CONFIG.items()):
        change = f"CHG-{number}45"
        item = memory.run().item(id, title, description=f"Approved as {change}")
        item.record([edit], passed=False)
        item.record([f"chg open {change}", edit, f"chg close {change}"], passed=True)
    memory.dream()
    assert required(memory.run().item("pool")) == [
        ("before", "chg open <value>"),
        ("after", "chg close <value>"),
    ]


def test_a_repair_holds_no_record_of_the_task_that_met_the_error(memory, settle):
    refused = call("close", "Error: case A-1001 of ann@example.org has no owner", case="A-1001")
    attempt(memory, "one", [refused, call("set_owner", case="A-1001"), call("close", case="A-1001")], None)
    settle()
    packet = recall(memory, "two", error="Error: case B-2002 of bo@example.org has no owner")
    assert packet.lessons[0].procedure == ['set_owner({"case": "<value>"})', 'close({"case": "<value>"})']
    assert "case <value> of <value> has no owner" in packet.text


def test_a_value_inside_another_tasks_value_is_not_shared(memory, settle):
    for name in ("ini", "iniconfig"):
        steps = [failed(f"pip install {name}", "pip: command not found"), f"uv pip install {name}"]
        attempt(memory, name, steps, None)
    settle()
    assert [each.way_out for each in recall(memory, "docs").pitfalls] == [["uv pip install <value>"]]


def test_a_value_that_varies_among_those_who_met_the_error_is_not_in_the_way_out(memory, settle):
    for name in ("auth", "mail", "admin"):
        way_out = [f"runner --utf8 -k {name}"] if name == "admin" else []
        attempt(
            memory,
            f"t{len(name)}{name[0]}",
            [failed(f"runner -k {name}", "error: bad locale"), *way_out],
            None,
        )
    settle()
    assert [each.way_out for each in recall(memory, "docs").pitfalls] == [["runner --utf8 -k <value>"]]


def test_an_error_without_spaces_is_known_whatever_id_it_holds(memory, settle):
    refused = call("send", "顧客1234は承認されていません", customer_id="1234")
    attempt(memory, "one", [refused, call("approve"), call("send", customer_id="1234")], None)
    settle()
    (repair,) = recall(memory, "two", error="顧客9876は承認されていません").lessons
    assert repair.procedure == ["approve()", 'send({"customer_id": "<value>"})']


def test_a_rule_whose_steps_do_not_fit_is_still_said(memory):
    long = memory.teach("Snapshot first.", [f"snapshot volume{n}" for n in range(40)], always=True)
    memory.teach("Tell the owner.", ["notify owner"], always=True)
    packet = recall(memory, "pool", max_tokens=80)
    assert [(each.text, each.steps) for each in packet.requirements] == [
        (f"Snapshot first. (steps too long to show: `forge-memory why {long.id}` prints them)", []),
        ("Tell the owner.", ["notify owner"]),
    ]


def test_other_tasks_show_that_a_build_id_hides_no_dead_end(memory, settle):
    for build in range(4):
        attempt(memory, f"site{build}", ["make site"], title="Deploy a site", env={"build": f"b{build}"})
    settle()
    attempt(memory, "shop", ["make shop"], False, title="Deploy a shop site", env={"build": "b4"})
    packet = recall(memory, "shop", env={"build": "b5"})
    assert [each.action for each in packet.dead_ends] == ["make shop"]


def test_tasks_that_keep_meeting_an_error_do_not_discredit_its_way_out(memory, settle):
    refused = failed("storectl push", "error: store is closed")
    attempt(memory, "first", [refused, "storectl open", "storectl push"])
    for name in ("one", "two", "three"):
        attempt(memory, name, [refused], None)
    settle()
    assert [each.way_out for each in recall(memory, "docs").pitfalls] == [["storectl open", "storectl push"]]


def test_another_tasks_id_in_a_url_is_a_placeholder(memory, settle):
    url, error = (
        "https://shop.example/orders/55123/refund",
        "curl: (22) The requested URL returned error: 401",
    )
    steps = [failed(f"curl -f -X POST {url}", error), f"curl -f --netrc -X POST {url}"]
    attempt(memory, "lamp", steps, title="Refund the order of a lamp")
    settle()
    for asked in ({"error": error}, {}):
        packet = recall(memory, "chair", "Refund the order of a chair", **asked)
        assert "orders/<value>/refund" in packet.text and "55123" not in packet.text


def test_a_step_that_only_prepared_the_work_is_no_dead_end(memory):
    attempt(memory, "login", ["git checkout -b fix", "sed -i s/a/b/ app.py"], False)
    assert [each.action for each in recall(memory, "login").dead_ends] == ["sed -i s/a/b/ app.py"]


def test_a_serial_number_that_no_task_text_gave_is_still_not_served_to_another(memory):
    attempt(memory, "lamp", [call("refund", ticket="ZD-88123", port="8080")], title="Refund a broken lamp")
    (lesson,) = recall(memory, "chair", "Refund a broken chair").lessons
    assert lesson.procedure == ['refund({"port": "8080", "ticket": "<value>"})']


def test_an_error_met_once_before_a_dream_and_once_after_is_foreseen_at_once(memory):
    steps = [failed("python app.py", "bash: python: command not found")]
    attempt(memory, "parser", steps, None)
    memory.dream()
    attempt(memory, "cache", steps, None)
    assert [each.tasks for each in recall(memory, "docs", "Rebuild the manual").pitfalls] == [2]
