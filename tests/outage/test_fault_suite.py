"""The quick form of the fault suite, and proof that its checks can fail."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from benchmarks.faults import checks
from benchmarks.faults.faults import FAULTS
from benchmarks.faults.ledger import Ledger, Pen
from benchmarks.faults.workers import Writer
from forge_memory.graph.sync import drop_group


@pytest.fixture(scope="module")
def result():
    done = subprocess.run(
        [sys.executable, "-m", "benchmarks.faults", "--faults", "20", "--seed", "7", "--json"],
        cwd=Path(__file__).parents[2],
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr[-5000:]
    return json.loads(done.stdout)


def test_every_kind_of_fault_loses_and_doubles_nothing(result):
    assert result["problems"] == []
    assert {*result["faults"], *result["skipped"]} == FAULTS.keys()
    assert result["calls"]["acknowledged"] > 100


def test_the_faults_include_full_disks(result):
    if result["skipped"]:
        pytest.skip(f"cannot fill a disk here: {result['skipped']}")
    assert [kind for kind in result["faults"] if "full disk" in kind]


def test_the_checks_pass_on_a_whole_skill_and_fail_on_each_kind_of_harm(graph_memory, tmp_path, monkeypatch):
    writer = Writer(graph_memory, Pen(tmp_path / "ledger"), "w", spools=False)
    for _ in range(25):
        writer.step()
    ledger = Ledger.read(tmp_path / "ledger")
    assert checks.problems(graph_memory, ledger) == []

    drop_group(graph_memory._skill.settings, graph_memory.skill)
    monkeypatch.setattr(checks, "update_graph", lambda _: False)
    first, *_, last = (each for each in graph_memory.attempts() if each.score is None)
    graph_memory.run(id=first.run).item(first.item).record(first.actions, output=first.output)
    graph_memory.run(id=first.run).item(first.item).record(first.actions, output="unasked")
    with graph_memory._skill.database.transaction(all_users=True) as connection:
        connection.execute("UPDATE attempts SET output = 'unasked too' WHERE id = %s", [last.id])
        # The earlier of two verdicts moves to the end, and no dream is told.
        connection.execute(
            """UPDATE verdicts SET seq = DEFAULT WHERE seq IN (
               SELECT min(seq) FROM verdicts GROUP BY attempt_id HAVING count(*) > 1)"""
        )
    found = "\n".join(checks.problems(graph_memory, ledger))
    for harm in (
        f"doubled: the attempt {first.output}",
        f"lost: the attempt {last.output}",
        "invented: unasked",
        "out of order",
        "only in an undisturbed dream",
        "differs: Difference(part='graph'",
    ):
        assert harm in found
