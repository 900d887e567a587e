"""The first release's own code, taken from the repository's history, runs on while its skill is upgraded."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from forge_memory import Memory
from tests.client.helpers import attempt, procedures, recall
from tests.postgres.helpers import command

pytestmark = pytest.mark.filterwarnings("ignore:The graph was not updated")

RELEASE = "ee4f4cc"
# Evaluates each line that it reads, and answers with the value or the error.
HARNESS = """
import json, sys
from forge_memory import ForgeMemoryError, Memory
skill = sys.argv[1]
memory = Memory(skill)
def record(item, step): return memory.run().item(item).record([step], True).id
def recall(item): return memory.run().item(item).recall().lessons[0].procedure
for line in sys.stdin:
    try:
        print(json.dumps(eval(line)), flush=True)
    except ForgeMemoryError as error:
        print(json.dumps(f"{type(error).__name__}: {error}"), flush=True)
"""


@pytest.fixture
def released(skill, tmp_path):
    archive = subprocess.run(
        ["git", "archive", RELEASE, "forge_memory", "dream", "migrations"],
        cwd=Path(__file__).parents[2],
        capture_output=True,
    )
    if archive.returncode:
        pytest.skip(f"needs a clone whose history has the commit {RELEASE}")
    subprocess.run(["tar", "-x"], input=archive.stdout, cwd=tmp_path, check=True)
    with subprocess.Popen(
        [sys.executable, "-Wignore", "-c", HARNESS, skill],
        cwd=tmp_path,
        env={**os.environ, "PYTHONPATH": str(tmp_path)},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as process:

        def evaluate(expression):
            print(expression, file=process.stdin, flush=True)
            return json.loads(process.stdout.readline())

        yield evaluate


def test_it_keeps_working_through_an_upgrade_but_not_a_change_of_model(released, skill, remote):
    # Often enough for its statements to be prepared against the old tables.
    assert released("[record('before', 'first') and recall('before') for _ in range(7)]") == [["first"]] * 7
    assert released("memory.facts('ann').remember('The car is red', id='red', key='car').state") == "current"
    assert command("upgrade", "--skill", skill, "--json")["skills"][0]["from"] == "0002"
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
    command("upgrade", "--skill", skill, "--to", "0002")
    assert released("len(list(Memory(skill).attempts()))") == 10
    assert released("recall('ours')") == ["third"]
