"""Operations, errors and notes."""

from datetime import UTC, datetime, timedelta

import pytest

from dream.lessons.operations import operations_in
from forge_memory.admin.health.verifying import verify
from forge_memory.graph import writer
from forge_memory.postgres import graph_feed
from tests.graph.conftest import MARCH, Group
from tests.server.story import book_rooms

SPANS = """MATCH (operation:Operation {group_id: $skill})-[e:RELATES_TO {name: $name}]->(other)
           RETURN [coalesce(other.answer, operation.name), e.environment, e.valid_at.day, e.invalid_at.day]
           ORDER BY e.valid_at, e.environment"""


def ran(command, output="", ok=True):
    return {"command": command, "ok": ok, "output": output}


def record(memory, day, task, *steps, passed=None, user=None, **environment):
    item = memory.run(environment).item(task, user=user)
    return item.record(list(steps), passed, at=MARCH + timedelta(days=day - 1))


def assert_equals_a_rebuild(group):
    before = group.contents()
    group.sync(rebuild=True)
    assert group.contents() == before


@pytest.mark.parametrize(
    ("step", "names"),
    [
        ("sudo git -C /srv push origin main", ["git push"]),
        ("cat okapi.json | jq .name && python -m pytest -x", ["cat", "jq", "python -m pytest"]),
        ("refund zelda", ["refund"]),
        ("git checkout <from step 1>", ["git checkout"]),
        ('create_event({"email": "<from step 1>"})', ["create_event"]),
        ('editor({"command": "view", "path": "a"})', ["editor view"]),
        ("DESCRIBE singer", ["DESCRIBE"]),
        ("<value> --all", []),
        ("x" * 9000, []),
    ],
    ids=lambda each: str(each)[:30],
)
def test_an_operation_is_a_program_and_its_subcommand_and_no_value(step, names):
    assert [each.name for each in operations_in([step])] == names


def test_search_finds_an_error_and_the_note_that_held_on_a_day(upgraded_host):
    def notes(**when):
        found = upgraded_host.search("what is in /srv/app", **when)
        return [each.text.partition("showed ")[2] for each in found if each.kind == "note"]

    assert upgraded_host.search("command not found")[0].kind == "repair"
    old, new = ["“docker-compose.yml, secrets”."], ["“compose.yaml, secrets”."]
    assert (notes(), notes(valid_at="2025-03-03"), notes(valid_at="2025-03-01")) == (new, old, [])
    assert notes(valid_at="2025-03-03", known_at=datetime.now(UTC)) == old
    # The tasks that happened to make a read are not what its note is about.
    assert "note" not in [each.kind for each in upgraded_host.search("start mailer")]


def test_search_marks_a_workflows_slots_and_finds_no_note_once_they_are_off(graph_memory):
    def found():
        return {each.kind: each for each in graph_memory.search("ls rooms attic find_email create_event")}

    book_rooms(graph_memory)
    assert found()["workflow"].incomplete == found()["workflow"].procedure != []
    assert found()["note"].procedure == []
    graph_memory.options(notes=False)
    assert found().keys() == {"procedure", "workflow"}


def test_a_note_ends_and_comes_back_in_each_environment(graph_memory, group):
    def look(day, host):
        for task in ("one", "two"):
            record(graph_memory, day, task, ran("ls /srv/app", "okapi.yml\nsecrets"), host=host)

    def spans():
        graph_memory.dream()
        return [each[1:] for each in group.column(SPANS, name="SHOWED")]

    look(1, "a")
    look(1, "b")
    graph_memory.dream(graph=False)
    record(graph_memory, 3, "tidy", ran("touch /srv/app/new"), host="a")
    assert spans() == [["host=a", 1, 3], ["host=b", 1, None]]
    record(graph_memory, 5, "tidy", ran("touch /srv/app/new"), host="b")
    graph_memory.dream(graph=False)
    look(7, "b")
    assert spans()[1:] == [["host=b", 1, 5], ["host=b", 7, None]]
    held = [bool(graph_memory.search("okapi", valid_at=f"2025-03-0{day}")) for day in (2, 6, 8)]
    assert held == [True, False, True]
    assert_equals_a_rebuild(group)

    graph_memory.forget(item="one")
    assert "okapi.yml, secrets" not in group.text()
    assert group.column("MATCH (n:Operation {group_id: $skill}) RETURN n.name") == []


def test_an_error_has_a_way_out_in_each_environment_and_ends_where_it_is_mended(graph_memory, group):
    missing = ran("make -s | jq .", "bash: jq: command not found", ok=False)
    for task in ("one", "two"):
        record(graph_memory, 1, task, missing, ran("apt-get install jq"), ran("make -s | jq ."), os="deb")
        record(graph_memory, 2, task, missing, ran("dnf install jq"), ran("make -s | jq ."), os="rpm")
        for day in (3, 4):
            record(graph_memory, day, task, ran("yq a", "bash: yq: command not found", ok=False), os="deb")
    graph_memory.dream()
    assert group.column(SPANS, name="GOT_PAST") == [
        ["apt-get install", "os=deb", 1, None],
        ["dnf install", "os=rpm", 2, None],
    ]
    for number in range(5):
        record(graph_memory, 6, f"later-{number}", ran("yq a"), os="deb")
    graph_memory.dream(graph=False)
    (jq,) = group.column("MATCH (e:Error {group_id: $skill}) WHERE e.name CONTAINS 'jq' RETURN e.lesson")
    assert not verify(graph_memory._skill).damage
    graph_memory.retire(jq)
    group.sync()
    assert group.column(SPANS, name="FAILED_WITH") == [
        ["jq", "os=deb", 1, None],
        ["jq", "os=rpm", 2, None],
        ["yq", "os=deb", 3, 4],
    ]
    assert [end is None for *_, end in group.column(SPANS, name="GOT_PAST")] == [False, False]
    assert verify(graph_memory._skill).same


def test_an_entity_holds_nothing_private_and_goes_with_its_last_support(graph_memory, group):
    def refused(tool):
        return {"tool": tool, "args": {"id": 7}, "ok": False, "output": "Error: the ledger is locked"}

    for task, tool in (("one", "pay_bill"), ("two", "pay_bill"), ("three", "feedOkapi")):
        record(graph_memory, 1, task, refused(tool))
    for task in ("zelda-1", "zelda-2"):
        steps = ran("ls /srv/zelda", "zelda.txt"), refused("zelda_tool"), ran("tar xf zelda.tar")
        record(graph_memory, 2, task, *steps, passed=True, user="zelda", home="zelda")
    graph_memory.dream()
    operations = "MATCH (n:Operation {group_id: $skill}) RETURN n.name ORDER BY n.name"
    assert group.column(operations) == ["feedOkapi", "pay_bill"]
    assert "zelda" not in group.text()
    (pitfall,) = graph_memory.search("okapi")
    assert "pay_bill" in pitfall.text

    graph_memory.forget(item="three")
    assert "okapi" not in group.text().lower() and "ledger" in group.text()
    graph_memory.forget(item="two")
    assert "ledger" not in group.text() and group.column(operations) == []


def test_a_new_attempt_writes_its_own_edges_and_not_those_of_the_past(graph_memory, monkeypatch):
    steps = ran("ls /srv/app", "secrets"), ran("pytest", "bash: pytest: command not found", ok=False)
    save, fetch, edges, fetched = writer.save, graph_feed.actions, [], []
    monkeypatch.setattr(writer, "save", lambda *given: (edges.append(len(given[1].edges)), save(*given)))
    monkeypatch.setattr(graph_feed, "actions", lambda *given: fetched.append(len(given[1])) or fetch(*given))
    for tasks in ("abc", "d", "efghijklm", "n"):
        for task in tasks:
            record(graph_memory, ord(task) - 96, f"task-{task}", *steps, ran("python -m pytest"), passed=True)
        graph_memory.dream()
    assert edges[-1] == edges[-3] < edges[-2]
    assert fetched == [3, 1, 9, 1]
    assert_equals_a_rebuild(Group(graph_memory))
