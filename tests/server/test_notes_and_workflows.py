"""Notes, workflows, later recalls and a skill's options, through the server and the commands."""

import asyncio
import re

import pytest
from click.testing import CliRunner

from forge_memory import AccessError, InvalidInputError, Memory
from forge_memory.cli.main import cli
from tests.postgres.helpers import command
from tests.server.story import ANSWER, READ, book_rooms, new_booking
from tests.server.test_mcp import call, over_http, refusal

pytestmark = pytest.mark.filterwarnings("ignore:The graph was not updated")

TASK = "Book one of the rooms for a meeting with Dana"


def printed(*arguments):
    done = CliRunner().invoke(cli, arguments, catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.stdout


def test_they_cross_whole_and_come_once(server, memory):
    note, workflow = book_rooms(memory)
    with Memory(url=server.url, token=server.token("agent", user="ann")) as remote:
        item = new_booking(remote)
        packet = item.recall()
        assert [(each.id, each.read, each.answer) for each in packet.notes] == [(note, READ, ANSWER)]
        assert [each.id for each in packet.workflows] == [workflow]
        told = remote.why(packet.id)
        assert told.packet == packet and {note, workflow} < {each.id for each in told.lessons}
        later = item.recall(only_new=True)
        assert later.text == ""
        item.record("ask Dana", True)
        assert [each.packets for each in remote.attempts(item="Dana")] == [[packet.id, later.id]]


def test_a_model_asks_for_what_is_new(server, memory):
    note, workflow = book_rooms(memory)
    asked = {"query": TASK, "item": "Dana", "environment": {"office": "north"}}

    async def work():
        async with over_http(server, server.token()) as client:
            first = await call(client, "recall", **asked, only_new="")
            assert (first["notes"], first["workflows"]) == ([note], [workflow])
            later = await call(client, "recall", **asked, only_new="true")
            assert later["text"] == ""
            assert "needs an item" in await refusal(client, "recall", query=TASK, only_new=True)
            await call(client, "record", task=TASK, item="Dana", actions=["ask"], packet=later["packet"])
            return [first["packet"], later["packet"]]

    served = asyncio.run(work())
    assert [each.packets for each in memory.attempts(item="Dana")] == [served]


def test_only_an_admin_of_all_users_turns_notes_off(server, memory):
    for token in (server.token("reviewer"), server.token("admin", user="ann")):
        with Memory(url=server.url, token=token) as remote, pytest.raises(AccessError):
            remote.options(notes=False)
    assert printed("skill", "options", memory.skill).startswith("Notes are on.\n")
    with Memory(url=server.url, token=server.token("admin")) as remote:
        assert remote.options(notes=False).notes is False
    assert command("skill", "options", memory.skill, "--json")["notes"] is False
    assert printed("skill", "options", memory.skill, "--notes").startswith("Notes are on.\n")


def test_the_commands_name_and_explain_them(memory):
    note, workflow = book_rooms(memory)
    asked = ("recall", TASK, "--env", "office=north", "--skill", memory.skill)
    last_line = printed(*asked).splitlines()[-1]
    assert f"Notes: {note}" in last_line and f"Workflows: {workflow}" in last_line
    assert command(*asked, "--json")["notes"] == [{"id": note, "read": READ, "answer": ANSWER, "tasks": 3}]
    assert f"`{READ}` showed “{ANSWER}”" in printed("why", note, "--skill", memory.skill)
    assert "with a slot in <>" in printed("why", workflow, "--skill", memory.skill)


def test_neither_is_published_and_each_can_be_retired_or_forgotten(memory):
    note, workflow = book_rooms(memory)
    for id in (note, workflow):
        with pytest.raises(InvalidInputError, match="cannot be published"):
            memory.publish(id)
    memory.retire(note, "It misleads")
    memory.run({"office": "north"}).item("more").record([{"command": READ, "output": "attic\ncellar"}])
    memory.dream()
    assert (memory.why(note).state, new_booking(memory).recall().notes) == ("retired", [])
    assert workflow in memory.forget(lesson=workflow).lessons_forgotten
    assert new_booking(memory).recall().text == ""
    command("verify", "--skill", memory.skill, "--no-graph")


@pytest.mark.parametrize("dreamt", [False, True])
def test_why_prints_a_tasks_own_patch_as_it_ran(memory, dreamt):
    body = "".join(f"def rate_{number}():\n\treturn {number}\n\n" for number in range(150))
    patches = {name: f"cat > app/{name}.py <<'EOF'\n{body}EOF" for name in ("redis", "nginx", "mysql")}
    for name, patch in patches.items():
        memory.run().item(name, f"Fix the rates of {name}").record([patch], True)
    if dreamt:
        memory.dream()
    for name, patch in patches.items():
        (asked,) = re.findall("`forge-memory (why .*?)` prints them", memory.run().item(name).recall().text)
        assert f"\n{patch}\n" in printed(*asked.split(), "--skill", memory.skill)
