"""A release's own code, taken from the repository's history, runs on while its skill is upgraded."""

import pytest

from forge_memory import Memory
from tests.client.helpers import attempt, procedures, recall
from tests.postgres.helpers import command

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
