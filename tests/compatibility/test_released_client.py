"""A release's own code, taken from the repository's history, runs on while its skill is upgraded."""

import pytest

from forge_memory import Memory
from forge_memory.core.settings import Settings
from forge_memory.graph.sync import drop_group
from forge_memory.server import redaction
from tests.client.helpers import attempt, procedures, recall
from tests.postgres.helpers import command
from tests.server.conftest import serving
from tests.server.story import ERROR, WAY_OUT, book_rooms, new_booking

pytestmark = pytest.mark.filterwarnings("ignore:The graph was not updated")


@pytest.mark.parametrize(
    ("released", "format"), [("ee4f4cc", "0002"), ("6d5961f", "0005")], indirect=["released"]
)
def test_it_keeps_working_through_an_upgrade_but_not_a_change_of_model(released, format, skill, remote):
    # Often enough for its statements to be prepared against the old tables.
    assert released("[record('before', 'first') and recall('before') for _ in range(7)]") == [["first"]] * 7
    assert released("memory.facts('ann').remember('The car is red', id='red', key='car').state") == "current"
    assert command("upgrade", "--skill", skill, "--json")["skills"][0]["from"] == format
    assert "VersionError" in released("Memory(skill)")

    memory = Memory(skill)
    attempt(memory, "ours", ["third"])
    memory.dream()
    assert procedures(recall(memory, "before"))[0] == ["first"]
    assert released("record('before', 'first') and record('during', 'second') and recall('ours')") == [
        "third"
    ]
    assert released("memory.facts('ann').correct('red', 'The car is blue').state") == "current"
    assert procedures(recall(memory, "during"))[0] == ["second"]
    assert released("memory.dream().attempts") == 2
    assert procedures(memory.recall("during"))[0] == ["second"]
    assert len(memory.why(recall(memory, "before").lessons[0].id).attempts) == 8
    assert [fact.text for fact in memory.facts("ann").search("car")] == ["The car is blue"]
    command("verify", "--skill", skill, "--no-graph")

    remote()
    command("reembed", "--skill", skill)
    for call in ("recall('before')", "record('unseen', 'fix')", "memory.facts('ann').search('car')"):
        assert "was changed while this program was running" in released(call)
    remote(False)
    command("reembed", "--skill", skill)
    command("upgrade", "--skill", skill, "--to", format)
    assert released("len(list(Memory(skill).attempts()))") == 10
    assert released("recall('ours')") == ["third"]


@pytest.mark.parametrize("released", ["6d5961f"], indirect=True)
def test_it_serves_no_note_or_workflow_as_advice(released, skill):
    memory = Memory(skill)
    ids = book_rooms(memory)
    asked = "[e.id for q in ('ls rooms', 'Workflow: find_email') for e in memory.recall(q, limit=9).lessons]"
    assert set(ids).isdisjoint(released(asked))
    packet = new_booking(memory).recall()
    assert released(f"memory.why({packet.id!r}).text") == packet.text

    assert released("record('during', 'second') and memory.dream().attempts") == 1
    assert set(ids).isdisjoint(released(asked))
    memory.dream()
    again = new_booking(memory).recall()
    assert (again.notes, again.workflows[0].steps) == (packet.notes, packet.workflows[0].steps)
    command("verify", "--skill", skill, "--no-graph")


@pytest.mark.parametrize("released", ["60f4123"], indirect=True)
def test_it_reads_a_newer_servers_packets(released, skill):
    book_rooms(Memory(skill))
    with serving(skill, auto_dream=False) as server:
        remote = f"Memory(url={server.url!r}, token={server.token('admin')!r})"
        item = f"{remote}.run({{'office': 'north'}}).item('Ann')"
        assert "ann.10@example.org" in released(f"{item}.recall().text")
        id = released(f"{remote}.recall('Book one of the rooms for a meeting with Dana').id")
        assert "<from step 1>" in released(f"str({remote}.why({id!r}))")
        assert released(f"len(list({remote}.attempts()))") == 3


def supersede(job):
    """What makes a shared lesson give way to another, in the environment of one of Bob's private items."""
    return f"""[
        [memory.teach(f'{job} skis with {{t}}.', [f'{{t}} --{job} skis']).id for t in ('iron', 'cork')],
        [memory.run().item('{job}', '{job} skis', environment={{'shop': 'secret: lair'}}, user='bob')
            .record(f'{{tool}} --{job} skis', passed)
         for tool, passed in [('iron', True)] + [('iron', False), ('cork', True)] * 4],
        memory.dream()][0]""".replace("\n", "")


@pytest.mark.parametrize("released", ["60f4123"], indirect=True)
def test_what_it_supersedes_before_or_after_an_upgrade_names_no_private_environment(released, skill):
    before = released(supersede("wax"))
    memory = Memory(skill)
    after = released(supersede("sharpen"))

    def told_to_ann(id):
        whole = memory.why(id)
        with memory._skill.database.transaction(user="ann") as connection:
            versions = redaction.explanation(connection, whole, "ann").versions
        return [each.why for each in versions if each.what == "superseded"]

    for old, new in (before, after):
        assert "secret: lair" in released(f"memory.why({old!r}).versions[-1].why")
        assert told_to_ann(old) == [f"replaced by {new}: {memory.why(old).replaced_by[0].reason}"]
    command("verify", "--skill", skill, "--no-graph")

    assert released(f"memory.forget(lesson={before[0]!r}).lessons_forgotten") == before[:1]
    assert told_to_ann(before[0]) == ["erased"]
    memory.forget(lesson=after[0])
    assert told_to_ann(after[0]) == ["erased"]
    command("verify", "--skill", skill, "--no-graph")


@pytest.mark.parametrize("released", ["60f4123"], indirect=True)
def test_a_graph_that_one_record_stopped_catches_up_after_the_upgrade(
    released, skill, neo4j_url, monkeypatch
):
    monkeypatch.setenv("FORGE_MEMORY_NEO4J_URL", neo4j_url)
    released(f"__import__('os').environ.update(FORGE_MEMORY_NEO4J_URL={neo4j_url!r})")
    packages = {f"package-{number:03}": f"{number}.0-1.el9_4.x86_64+{'b' * 30}" for number in range(190)}
    try:
        steps = [{"command": "pytest", "ok": False, "output": ERROR}, {"command": WAY_OUT, "ok": True}]
        released(f"memory.run().item('suite').record({steps}, True).id")
        released("record('canary', 'refund canary') and Memory(skill).dream().id")
        released(f"memory.run({packages}).item('disk', 'The disk is full').record('vacuum', True).id")
        released("Memory(skill).dream().id")
        assert released("Memory(skill).forget(item='canary').graph_updated") is False
        assert "UnavailableError" in released("Memory(skill).search('disk')")

        memory = Memory(skill)
        assert [lesson.procedure for lesson in memory.search("the disk is full")] == [["vacuum"]]
        nodes = command("cypher", f"MATCH (n {{group_id: '{skill}'}}) RETURN properties(n)", "--json")
        assert "vacuum" in str(nodes) and "canary" not in str(nodes)
        ways = "MATCH (o:Operation)-[{name: 'GOT_PAST'}]->(e:Error {group_id: $skill}) RETURN o.name, e.name"
        assert command("cypher", ways, "--skill", skill, "--json") == [{"o.name": WAY_OUT, "e.name": ERROR}]
        command("verify", "--skill", skill)
    finally:
        drop_group(Settings.from_environment(), skill)
