"""Workflows, and the files that like tasks changed, as an agent is served them."""

import json

from tests.client.helpers import attempt, procedures, recall


def call(tool, output="done", **args):
    return {"tool": tool, "args": args, "output": json.dumps(output)}


def invites(memory, *names):
    for day, name in enumerate(names, 10):
        address = f"{name.lower()}.{day}@example.org"
        steps = [
            call("get_time", "noon"),
            call("find_email", [address], name=name),
            call("create_event", email=address, room="Oak", start=f"2026-03-{day} 09:00"),
        ]
        attempt(memory, name, steps, title=f"Book a meeting with {name} tomorrow")
    memory.dream(graph=False)


def test_slots_say_where_their_values_come_from(memory):
    invites(memory, "Ann", "Bob", "Cem")
    packet = recall(memory, "new", "Book a meeting with Dana tomorrow")
    (workflow,) = packet.workflows
    assert (workflow.tasks, workflow.lesson) == (3, packet.lessons[0].id)
    assert packet.text.splitlines()[-3:-1] == [
        'find_email(name="Dana")',
        'create_event(email="<from step 1>", room="Oak", start="<as YYYY-MM-DD hh:mm>")',
    ]
    assert "example.org" not in packet.text and len(packet.lessons) == 1
    why = memory.why(workflow.id)
    assert why.procedure[0] == 'find_email({"name": "<from the task>"})' and len(why.attempts) == 3


def test_an_address_that_holds_the_tasks_name_still_comes_from_its_step(memory):
    for name in ("ida", "joe"):
        steps = [
            call("find_email", f"{name}@example.org", name=name),
            call("invite", to=f"{name}@example.org"),
        ]
        attempt(memory, name, steps, title=f"Invite {name} to the party")
    memory.dream(graph=False)
    assert 'invite(to="<from step 1>")' in recall(memory, "kim", "Invite kim to the party").text


def test_an_id_in_a_url_comes_from_its_step(memory):
    for id, name in enumerate(("Ann", "Bob"), 100):
        steps = [call("find_ticket", {"id": f"T-{id}"}, who=name), call("post", url=f"/tickets/T-{id}/close")]
        attempt(memory, name, steps, title=f"Close the ticket of {name}")
    memory.dream(graph=False)
    assert recall(memory, "new", "Close the ticket of Dana").text.splitlines()[-3:-1] == [
        'find_ticket(who="Dana")',
        'post(url="/tickets/<from step 1>/close")',
    ]


def test_a_task_gets_its_own_values_back(memory):
    invites(memory, "Ann", "Bob", "Cem")
    packet = recall(memory, "Ann")
    assert packet.workflows == [] and "ann.10@example.org" in packet.text


def test_a_retired_workflow_takes_its_cases_with_it(memory):
    invites(memory, "Ann", "Bob", "Cem")
    memory.retire(recall(memory, "new", "Book a meeting with Dana tomorrow").workflows[0].id)
    assert recall(memory, "new").text == ""


def test_an_id_that_a_command_printed_is_a_slot(memory):
    for id, trouble in (("T311", "slow checkout"), ("T842", "late refund")):
        listing = {"command": "desk tickets", "ok": True, "output": f"T100 typo\n{id} {trouble}"}
        attempt(memory, id.lower() + "x", [listing, f"desk close {id}"], title=f"Close the {trouble} ticket")
    memory.dream(graph=False)
    (workflow,) = recall(memory, "new", "Close the lost parcel ticket").workflows
    assert workflow.steps == ["desk tickets", "desk close <from step 1>"]


def test_one_pass_shows_which_step_supplies_a_value(memory):
    listing = {"command": "desk keys", "ok": True, "output": "K494 priya\nK900 bruno"}
    attempt(memory, "one", [listing, "desk revoke K900 --log var/audit"], title="Revoke the key of bruno")
    memory.dream(graph=False)
    (workflow,) = recall(memory, "new", "Revoke the key of omar").workflows
    assert workflow.steps == ["desk keys", "desk revoke <from step 1> --log var/audit"]


def test_a_search_keeps_the_filters_of_the_nearest_task(memory):
    tasks = [(f"Drop the last event in {room}", {"room": room}) for room in ("Oak", "Elm", "Ash")]
    for number, (title, filters) in enumerate([*tasks, ("Cancel all meetings with Raj", {"guest": "Raj"})]):
        id = f"0000010{number}"
        attempt(memory, title, [call("search", [id], **filters), call("delete", event_id=id)], title=title)
    memory.dream(graph=False)
    (workflow,) = recall(memory, "new", "Cancel all meetings with Yuki").workflows
    assert workflow.tasks == 4 and '"guest"' in workflow.steps[0]


def test_a_pass_that_did_nothing_is_no_recipe(memory, settle):
    attempt(memory, "ann", [call("search_events", [], query="Ann")], title="Cancel my meetings with Ann")
    settle()
    assert recall(memory, "bob", "Cancel my meetings with Bob").lessons == []


def test_a_try_that_a_later_one_replaced_is_left_out(memory, settle):
    tries = [call("set_status", board="north", value=each) for each in ("Shut", "Closed")]
    attempt(memory, "north", tries, title="Close the north board")
    settle()
    assert procedures(recall(memory, "north")) == [['set_status({"board": "north", "value": "Closed"})']]


def patches(memory, id, title, file):
    looks = [f"grep -rn word{number} ." for number in range(14)]
    body = "\n".join(f"def {id}_{number}(): return {number}" for number in range(150))
    steps = [*looks, "echo 'print(1)' > reproduce.py", f"cat > {file} <<'EOF'\n{body}\nEOF"]
    attempt(memory, id, steps, title=title)
    return steps[-1]


def test_like_tasks_name_their_files_without_their_patches(memory, settle):
    patches(memory, "slash", "URL validator accepts a trailing newline", "web/validators.py")
    patches(memory, "tax", "Invoices round the tax down", "billing/tax.py")
    settle()
    packet = recall(memory, "new", "URL validator rejects a port")
    assert [each.path for each in packet.files] == ["web/validators.py"]
    assert packet.text.splitlines()[2:-1] == ["Files that like tasks changed:", "- web/validators.py"]
    memory.forget(item="slash")
    assert memory.why(packet.id).state == "forgotten"


def test_a_tasks_own_patch_comes_whole_or_with_the_way_to_fetch_it(memory, settle):
    patch = patches(memory, "slash", "URL validator accepts a trailing newline", "web/validators.py")
    settle()
    assert patch in recall(memory, "slash", max_tokens=4000).text
    brief = recall(memory, "slash")
    (lesson,) = brief.lessons
    assert f"`forge-memory why {lesson.id}`" in brief.text and "def " not in brief.text
    assert patch in memory.why(lesson.id).procedure
